"""R's pictures of a tree, which are six sets of defaults for one drawing.

They are rpart.plot's ``rpart.plot`` and ``prp``, rattle's ``fancyRpartPlot``, and rpart's own ``plot``,
``text`` and ``post``.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes

from pyrpart.common.errors import require
from pyrpart.common.writing import FilePath, output_path, write_figure
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import WHITE, Colouring, class_levels, node_colours
from pyrpart.plots.canvas import figure_of
from pyrpart.plots.options import (
    IGNORED,
    ClassicOptions,
    Colour,
    DendrogramOptions,
    FancyOptions,
    Options,
    TreeOptions,
    recycled,
    takes,
    wording_of,
)
from pyrpart.plots.tree.artists import Branches
from pyrpart.plots.tree.boxes import Labels, ends
from pyrpart.plots.tree.drawing import FULL_SIZE, MOST_LISTED, draw, options_for
from pyrpart.plots.tree.highlight import route_of
from pyrpart.rbase.colours import to_hex
from pyrpart.text.labels import captions, labels, plain_labels

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")

#: The defaults that each picture changes.
_RPART_PLOT = {"fallen_leaves": True, "box_palette": "auto"}
_PRP = {"varlen": -8, "faclen": 3}
_FANCY = _RPART_PLOT | {"nn": True, "shadow_col": "gray", "branch_lty": 3}
_DENDROGRAM = {"type": 1, "uniform": False, "branch": 1, "compress": False, "split_font": 1}
_POST = _DENDROGRAM | {"type": 4, "uniform": True, "branch": 0.2, "compress": True}
#: Arguments of R's ``postscript`` device, to which its ``post`` passes them. Only ``file`` counts here.
_POSTSCRIPT = ("file", "append", "colormodel", "encoding", "horizontal", "onefile", "pagecentre", "paper")
#: In inches: a side of the figure that is not given, as for R's ``pdf``.
_USUAL_SIDE = 7


def _first_number(label: str) -> float:
    found = _NUMBER.search(label)
    require(found or not label, f"pal_node_fun=True needs a number in every label, and {label!r} has none.")
    return float(found[0]) if found else np.nan


def _colouring(fit: Model, options: Options, nodes: list[str]) -> Colouring:
    given = [to_hex(colour, "box_col") for colour in recycled(options["box_col"], len(nodes))]
    if any(given):
        return Colouring([colour or WHITE for colour in given], {})
    values = np.array([_first_number(label) for label in nodes]) if options["pal_node_fun"] else None
    return node_colours(fit, options["box_palette"], options["pal_thresh"], values, options["event"])


def _picture(fit: Model, ax: Axes | None, arguments: Mapping[str, Any]) -> Axes:
    tree = fit.tree
    options = options_for(fit, arguments)
    text = captions(fit, **wording_of(options))
    nodes = text.node
    splits = [(text.right if tree.number[at] & 1 else text.left)[up] for at, up in enumerate(tree.parent)]
    fill, colours = _colouring(fit, options, nodes)
    is_end = ends(fit, options["max_depth"])
    if options["type"] == 5:
        fill = [colour if end else WHITE for colour, end in zip(fill, is_end, strict=True)]
    if options["type"] in (0, 3, 5) and (is_end & ~tree.is_leaf).any():
        # These types label only leaves, and a node at max_depth stands for one.
        whole = captions(fit, **wording_of({**options, "type": 1})).node
        nodes = [(whole if end else nodes)[at] for at, end in enumerate(is_end)]
    if not options["add_labs"]:
        nodes = splits = [""] * len(tree)
    levels = class_levels(fit)
    # A long legend leaves out the classes that no node predicts.
    listed = range(len(levels)) if colours and len(levels) <= MOST_LISTED else colours
    legend = [(levels[at] if at in colours else f"{levels[at]} (unused)", colours.get(at)) for at in listed]
    route = route_of(fit, options["highlight"])
    return draw(fit, Labels(nodes, splits, fill, route=route, legend=legend), options, ax)[0]


@takes(TreeOptions, _RPART_PLOT)
def rpart_plot(
    fit: Model,
    type: int = 2,
    extra: int | str = "auto",
    *,
    ax: "Axes | None" = None,
    **options: Unpack[TreeOptions],
) -> "Axes":
    """Draw a tree as R's ``rpart.plot`` does, with nothing overlapping.

    Without ``ax`` the figure grows to fit the tree. With it, the text shrinks to fit the axes.

    Parameters
    ----------
    fit : Rpart
    type : int
        0 labels the splits and the leaves. 1 labels every node, with the split above it, and 2 with the split
        below it. 3 labels both branches and the leaves, and 4 both branches and every node. 5 is 3 with the
        variable's name at each fork.
    extra : int or "auto"
        What a node shows besides its fitted value. 0 nothing, 1 counts, 2 the right and 3 the wrong
        classifications, 4 and 5 each class's probability, 6 and 7 the second class's, 8 the fitted class's,
        and 9 to 11 probabilities out of all rows, as 4, 6 and 7. 5 and 7 leave out the fitted class.
        For rates, 2 is the number of events. Add 100 for the percentage of rows.
    ax : matplotlib.axes.Axes, optional
    **options
        The other arguments of R's ``prp``, with underscores for dots, and a few of our own, such as
        ``max_depth`` and ``highlight``. Other Parameters lists them all.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If there are more than 500 leaves to draw, or an option has no meaning for this tree.

    See Also
    --------
    plot_party : A chart in each leaf, and the client's labels.
    prp, fancy_rpart_plot : The same drawing with other defaults.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, rpart_plot
    >>> fit = rpart("Kyphosis ~ Age + Number + Start", datasets.load("kyphosis"))
    >>> ax = rpart_plot(fit, extra=101, main="Kyphosis")
    >>> ax.get_title()
    'Kyphosis'
    """
    return _picture(fit, ax, {"type": type, "extra": extra, **_RPART_PLOT, **options})


@takes(TreeOptions, _PRP)
def prp(
    fit: Model,
    type: int = 0,
    extra: int | str = 0,
    *,
    ax: "Axes | None" = None,
    **options: Unpack[TreeOptions],
) -> "Axes":
    """Draw a tree with the spare defaults of R's ``prp``.

    It takes the arguments of `rpart_plot`. The defaults that differ are ``type=0``, ``extra=0``,
    ``fallen_leaves=False``, ``varlen=-8``, ``faclen=3`` and ``box_palette=0``.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If there are more than 500 leaves to draw, or an option has no meaning for this tree.

    See Also
    --------
    rpart_plot : Coloured boxes, with the leaves at the bottom.

    Examples
    --------
    >>> from pyrpart import datasets, prp, rpart
    >>> fit = rpart("survived ~ sex", datasets.load("ptitanic"))
    >>> [text.get_text() for text in prp(fit).texts]
    ['sex = mal', 'yes', 'no', 'died', 'survived']
    """
    return _picture(fit, ax, {"type": type, "extra": extra, **_PRP, **options})


@takes(FancyOptions, _FANCY)
def fancy_rpart_plot(
    fit: Model,
    main: str | None = None,
    sub: str | None = None,
    *,
    caption: str | None = None,
    palettes: str | Sequence[str] | None = None,
    ax: "Axes | None" = None,
    **options: Unpack[FancyOptions],
) -> "Axes":
    """Draw a tree in the style of rattle's ``fancyRpartPlot``: node numbers, shadows and dotted branches.

    Parameters
    ----------
    fit : Rpart
    main, sub : str, optional
        The title, and text under the tree, for which ``caption`` is another name.
    palettes : list of str, optional
        A palette for each class, such as ``["Greys", "Oranges"]``, or one for a regression tree.
    ax : matplotlib.axes.Axes, optional
    **options
        Any argument of `rpart_plot`. Here ``extra="auto"`` is 104 for classes and else 101, and
        ``box_palette="auto"`` takes ``palettes`` or else rattle's colours.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If there are more than 500 leaves to draw, or an option has no meaning for this tree.

    See Also
    --------
    rpart_plot : The same without numbers and shadows.

    Examples
    --------
    >>> from pyrpart import datasets, fancy_rpart_plot, rpart
    >>> fit = rpart("survived ~ sex", datasets.load("ptitanic"))
    >>> print(fancy_rpart_plot(fit).texts[1].get_text())
    died
    .62  .38
    100%
    """
    arguments: dict[str, Any] = {"main": main, "sub": caption or sub, **_FANCY, **options}
    if arguments.get("extra", "auto") == "auto" and arguments.get("event") is None:
        arguments["extra"] = 104 if class_levels(fit) else 101
    if isinstance(arguments["box_palette"], str) and arguments["box_palette"] == "auto":
        arguments["box_palette"] = _rattle_palette(fit, palettes)
    return _picture(fit, ax, arguments)


def _rattle_palette(fit: Model, palettes: str | Sequence[str] | None) -> str | list[str]:
    n_classes = len(class_levels(fit))
    names = [palettes] if isinstance(palettes, str) else list(() if palettes is None else palettes)
    if n_classes > 2:
        classic = ["Greens", "Blues", "Oranges", "Purples", "Reds", "Greys"]
        return names or (classic if len(set(fit.tree.value[:, 0])) <= len(classic) else "auto")
    if n_classes == 2 and not fit.splitter.predicts_probabilities:
        return [f"-{names[0]}", names[1 % len(names)]] if names else "GnBu"
    return names[0] if names else "Greens"


def _plain_nodes(fit: Model, digits: int, use_n: bool) -> list[str]:
    # R pads class names to one width, which would push them off centre.
    return ["\n".join(map(str.strip, text.split("\n"))) for text in plain_labels(fit, digits, use_n)]


@takes(DendrogramOptions, _DENDROGRAM)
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
    bare = Labels(nothing, nothing, [None] * len(fit.tree), classic=True)
    ax, branches = draw(fit, bare, options_for(fit, arguments), ax)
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


@takes(ClassicOptions, _DENDROGRAM, [*IGNORED, "fwidth", "fheight"])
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
    look = options_for(fit, arguments)

    fill = (to_hex(bg, "bg") or WHITE) if fancy else None
    is_shown = ends(fit, look["max_depth"]) | bool(all or fancy)
    nodes = [
        text if shown else "" for text, shown in zip(_plain_nodes(fit, digits, use_n), is_shown, strict=True)
    ]
    into = list(labels(fit, digits=None, minlength=minlength, pretty=pretty)) if splits else [""] * len(nodes)

    target: Any = before.axes if before else ax
    ax, branches = draw(fit, Labels(nodes, into, [fill] * len(nodes), classic=True), look, target)
    branches.arguments = before.arguments if before else {}
    for artist in before.drawing if before else ():
        artist.remove()
    return ax


@takes(ClassicOptions, _POST, [*IGNORED, *_POSTSCRIPT])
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
    look = options_for(fit, arguments)
    nodes = _plain_nodes(fit, digits, use_n)
    into = list(labels(fit, digits=None, pretty=pretty))
    ax = draw(fit, Labels(nodes, into, [WHITE] * len(nodes), classic=True), look, ax)[0]
    if path:
        write_figure(path, figure_of(ax))
    return ax
