"""The pictures of R's rpart.plot and rattle packages: three sets of defaults for one drawing."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import WHITE, Colouring, class_levels, node_colours
from pyrpart.plots.options import (
    IGNORED,
    INSTEAD,
    FancyOptions,
    Options,
    TreeOptions,
    per_node,
    settled,
    takes,
    wording_of,
)
from pyrpart.plots.tree.boxes import Labels, ends
from pyrpart.plots.tree.drawing import check_size, draw, legend_entries
from pyrpart.plots.tree.highlight import route_of
from pyrpart.rbase.colours import to_hex
from pyrpart.text.labels import Captions, captions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")

#: The defaults that each picture changes.
RPART_PLOT = {"fallen_leaves": True, "box_palette": "auto"}
_PRP = {"varlen": -8, "faclen": 3}
_FANCY = RPART_PLOT | {"nn": True, "shadow_col": "gray", "branch_lty": 3}


def _first_numbers(texts: list[str]) -> Floats:
    found = [_NUMBER.search(text) for text in texts]
    for text, number in zip(texts, found, strict=True):
        if text and number is None:
            raise ValueError(f"pal_node_fun=True needs a number in every label, and {text!r} has none.")
    return np.array([float(number[0]) if number else np.nan for number in found])


def _colouring(fit: Model, options: Options, text: Captions) -> Colouring:
    given = [to_hex(colour, "box_col") for colour in map(per_node(options["box_col"]), range(len(fit.tree)))]
    if any(given):
        return Colouring([colour or WHITE for colour in given])
    values = _first_numbers(text.node) if options["pal_node_fun"] else None
    return node_colours(fit, options["box_palette"], options["pal_thresh"], values, options["event"])


def _picture(fit: Model, ax: "Axes | None", arguments: Mapping[str, Any]) -> "Axes":
    options = settled(arguments)
    wording = wording_of(options)
    check_size(fit, options)
    fit.splitter.event_position(options["event"])  # Refuses one that is no class of this tree.
    text = captions(fit, **wording)
    colouring = _colouring(fit, options, text)
    fill: list[str | None] = list(colouring.nodes)
    is_end = ends(fit, options["max_depth"])
    if options["type"] == 5:
        fill = [colour if end else WHITE for colour, end in zip(fill, is_end, strict=True)]
    if options["type"] in (0, 3, 5) and (is_end & ~fit.tree.is_leaf).any():
        # These types label only leaves, and a node at max_depth stands for one.
        whole = captions(fit, **{**wording, "type": 1}).node
        text = Captions(
            [(whole if end else text.node)[at] for at, end in enumerate(is_end)], text.left, text.right
        )
    if not options["add_labs"]:
        text = Captions(*[[""] * len(fit.tree)] * 3)
    labels = Labels(text, fill, route=route_of(fit, options))
    return draw(fit, labels, options, ax, legend_entries(class_levels(fit), colouring.legend))[0]


@takes(TreeOptions, RPART_PLOT, IGNORED, INSTEAD)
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
    return _picture(fit, ax, {"type": type, "extra": extra, **RPART_PLOT, **options})


@takes(TreeOptions, _PRP, IGNORED, INSTEAD)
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


@takes(FancyOptions, _FANCY, IGNORED, INSTEAD)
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
