"""The tree pictures of R's rpart package itself: ``plot``, ``text`` and ``post``."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from pyrpart.common.writing import FilePath, output_path, write_figure
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import WHITE
from pyrpart.plots.canvas import figure_of
from pyrpart.plots.options import (
    IGNORED,
    INSTEAD,
    ClassicOptions,
    Colour,
    DendrogramOptions,
    Options,
    settled,
    takes,
)
from pyrpart.plots.tree.artists import Branches
from pyrpart.plots.tree.boxes import Labels, ends
from pyrpart.plots.tree.drawing import FULL_SIZE, check_size, draw
from pyrpart.rbase.colours import to_hex
from pyrpart.text.labels import Captions, labels, plain_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The defaults that each picture changes.
_DENDROGRAM = {"type": 1, "uniform": False, "branch": 1, "compress": False, "split_font": 1}
_POST = _DENDROGRAM | {"type": 4, "uniform": True, "branch": 0.2, "compress": True}
#: Arguments of R's ``postscript`` device, to which its ``post`` passes them. Only ``file`` counts here.
_POSTSCRIPT = ("file", "append", "colormodel", "encoding", "horizontal", "onefile", "pagecentre", "paper")
#: In inches: a side of the figure that is not given, as for R's ``pdf``.
_USUAL_SIDE = 7


def _options(fit: Model, arguments: Mapping[str, Any]) -> Options:
    options = settled(arguments)
    check_size(fit, options)
    return options


def _labels(
    fit: Model,
    look: Options,
    splits: bool,
    inner: bool,
    digits: int,
    use_n: bool,
    fill: str | None,
    **length: Any,
) -> Labels:
    tree = fit.tree
    # R pads class names to one width, which would push them off centre.
    nodes = [
        "\n".join(line.strip() for line in text.split("\n")) if inner or is_end else ""
        for text, is_end in zip(plain_labels(fit, digits, use_n), ends(fit, look["max_depth"]), strict=True)
    ]
    into = list(labels(fit, digits=None, **length)) if splits else [""] * len(tree)
    left = [*into[1:], ""]
    right = [into[child] for child in tree.right]
    text = Captions(nodes, right if look["xflip"] and look["type"] < 3 else left, right)
    return Labels(text, [fill] * len(tree), classic=True)


@takes(DendrogramOptions, _DENDROGRAM, IGNORED, INSTEAD)
def plot_rpart(
    fit: Model,
    uniform: bool = False,
    branch: float = 1,
    compress: bool = False,
    *,
    ax: "Axes | None" = None,
    **options: Unpack[DendrogramOptions],
) -> "Axes":
    """Draw a tree's bare branches, as R's ``plot(fit)`` does. `text_rpart` adds the labels.

    Parameters
    ----------
    fit : Rpart
    uniform : bool
        Space the levels evenly. By default a branch's length shows how much its split improves the fit.
    branch : float
        From 0 for V shapes to 1 for square shoulders.
    compress : bool
        Let a leaf stand above other nodes, for a narrower tree.
    ax : matplotlib.axes.Axes, optional
    **options
        ``main``, ``branch_col``, ``branch_lty``, ``branch_lwd``, ``max_depth`` and so on, as in `rpart_plot`.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If there are more than 500 leaves to draw.

    See Also
    --------
    text_rpart : Adds the labels.
    rpart_plot : A labelled tree in one call.

    Examples
    --------
    >>> from pyrpart import datasets, plot_rpart, rpart
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> len(plot_rpart(fit, uniform=True).texts)
    0
    """
    shape = {"uniform": uniform, "branch": branch, "compress": compress}
    arguments = {**_DENDROGRAM, **shape, "grow": ax is None and options.get("figsize") is None, **options}
    nothing = [""] * len(fit.tree)
    bare = Labels(Captions(nothing, nothing, nothing), [None] * len(fit.tree), classic=True)
    ax, branches = draw(fit, bare, _options(fit, arguments), ax)
    branches.arguments = arguments
    return ax


def _drawn_before(ax: "Axes | None") -> Branches | None:
    """What `plot_rpart` drew on these axes, or on pyplot's current ones."""
    if ax is None:
        import matplotlib.pyplot as plt

        if not plt.get_fignums() or not plt.gcf().axes:
            return None
        ax = plt.gca()
    return next((each for each in ax.collections if isinstance(each, Branches) and each.arguments), None)


@takes(ClassicOptions, _DENDROGRAM, [*IGNORED, "fwidth", "fheight"], INSTEAD)
def text_rpart(
    fit: Model,
    splits: bool = True,
    *,
    all: bool = False,
    pretty: int | None = None,
    digits: int = 4,
    use_n: bool = False,
    fancy: bool = False,
    bg: Colour = WHITE,
    minlength: int | None = None,
    ax: "Axes | None" = None,
    **options: Unpack[ClassicOptions],
) -> "Axes":
    """Label the tree that `plot_rpart` drew, as R's ``text(fit)`` does. The branches move to make room.

    Parameters
    ----------
    fit : Rpart
    splits : bool
        Label the splits.
    all : bool
        Label the inner nodes as well as the leaves.
    pretty, minlength : int
        How levels are shown, as in `labels`. The default is letters; ``pretty=0`` gives full names.
    digits : int
        Significant digits of the fitted values. Cuts have four, as in R, or more if four would mislead.
    use_n : bool
        Add the number of rows, or of each class.
    fancy : bool
        Draw ellipses and boxes, filled with ``bg``, and label both branches.
    ax : matplotlib.axes.Axes, optional
        By default the current axes if `plot_rpart` drew on them, and else a new figure.
    **options
        ``cex``, ``col``, ``font`` and so on, as in `rpart_plot`.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If there are more than 500 leaves to draw.

    See Also
    --------
    plot_rpart : Draws the branches.
    labels : The splits as text.

    Examples
    --------
    >>> from pyrpart import datasets, plot_rpart, rpart, text_rpart
    >>> fit = rpart("survived ~ sex", datasets.load("ptitanic"))
    >>> ax = plot_rpart(fit)
    >>> [text.get_text() for text in text_rpart(fit, pretty=0).texts]
    ['sex=male', 'died', 'survived']
    """
    before = _drawn_before(ax)
    arguments = dict(before.arguments) if before else dict(_DENDROGRAM)
    shared = {f"split_{name}": options.get(name) for name in ("col", "font") if name in options}
    arguments |= {"type": 4 if fancy else 1, **shared, **options}
    look = _options(fit, arguments)

    fill = (to_hex(bg, "bg") or WHITE) if fancy else None
    text = _labels(fit, look, splits, all or fancy, digits, use_n, fill, minlength=minlength, pretty=pretty)

    target: Any = before.axes if before else ax
    ax, branches = draw(fit, text, look, target)
    branches.arguments = before.arguments if before else {}
    for artist in before.drawing if before else ():
        artist.remove()
    return ax


@takes(ClassicOptions, _POST, [*IGNORED, *_POSTSCRIPT], INSTEAD)
def post(
    fit: Model,
    title: str | None = None,
    filename: FilePath | None = None,
    *,
    digits: int = 5,
    pretty: int | None = True,
    use_n: bool = True,
    width: float | None = None,
    height: float | None = None,
    pointsize: float | None = None,
    ax: "Axes | None" = None,
    **options: Unpack[ClassicOptions],
) -> "Axes":
    """Draw a tree of ellipses and boxes, as R's ``post`` does.

    Parameters
    ----------
    fit : Rpart
    title : str, optional
        By default it names the response.
    filename : str or path, optional
        Save the picture here, in the format of the extension, such as ``.ps`` or ``.pdf``. Unlike R, no file
        is written unless one is named.
    width, height : float, optional
        The size of the figure in inches. If only one is given, the other is 7. By default it fits the tree.
    pointsize : float, optional
        The size of the text, if the figure has room for it.
    digits, pretty, use_n, ax, **options
        As in `text_rpart`.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If there are more than 500 leaves to draw, or ``filename`` is of no format that matplotlib writes.

    See Also
    --------
    rpart_plot : A tree in colour.

    Examples
    --------
    >>> from pyrpart import datasets, post, rpart
    >>> post(rpart("Mileage ~ Weight", datasets.load("car.test.frame"))).get_title()
    'Endpoint = Mileage'
    """
    arguments: dict[str, Any] = {**_POST, **options}
    if width is not None or height is not None:
        arguments["figsize"] = tuple(_USUAL_SIDE if side is None else side for side in (width, height))
    if pointsize is not None:
        arguments["cex"] = (arguments.get("cex") or 1) * pointsize / FULL_SIZE
    if arguments.get("main") is None:
        arguments["main"] = f"Endpoint = {fit.recipe.response_label}" if title is None else title
    filename = arguments.get("file", filename)
    path = output_path(filename) if filename else None
    look = _options(fit, arguments)
    ax = draw(fit, _labels(fit, look, True, True, digits, use_n, WHITE, pretty=pretty), look, ax)[0]
    if path:
        write_figure(path, figure_of(ax))
    return ax
