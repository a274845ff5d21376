"""The pictures of R's rpart.plot and rattle packages: three sets of defaults for one drawing."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.errors import keywords
from pyrpart.model.model import Model
from pyrpart.plots.drawing import check_size, draw
from pyrpart.plots.margins import legend_entries
from pyrpart.plots.options import IGNORED, LOOK, WORDING, Options, chosen, per_node
from pyrpart.plots.palettes import WHITE, Colouring, class_levels, node_colours
from pyrpart.plots.stacks import Labels, ends
from pyrpart.rbase.colours import to_hex
from pyrpart.text.captions import Captions, captions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")


def _first_numbers(texts: list[str]) -> Floats:
    found = [_NUMBER.search(text) for text in texts]
    for text, number in zip(texts, found, strict=True):
        if text and number is None:
            raise ValueError(f"pal_node_fun=True needs a number in every label, and {text!r} has none.")
    return np.array([float(number[0]) if number else np.nan for number in found])


def _colouring(fit: Model, options: Options, text: Captions) -> Colouring:
    given = [to_hex(colour, "box_col") for colour in map(per_node(options.box_col), range(len(fit.tree)))]
    if any(given):
        return Colouring([colour or WHITE for colour in given])
    values = _first_numbers(text.node) if options.pal_node_fun else None
    return node_colours(fit, options.box_palette, options.pal_thresh, values)


def _picture(fit: Model, ax: "Axes | None", arguments: dict[str, Any]) -> "Axes":
    options, wording = Options(**chosen(arguments, LOOK)), chosen(arguments, WORDING)
    check_size(fit, options)
    text = captions(fit, **wording)
    colouring = _colouring(fit, options, text)
    fill: list[str | None] = list(colouring.nodes)
    is_end = ends(fit, options.max_depth)
    if options.type == 5:
        fill = [colour if end else WHITE for colour, end in zip(fill, is_end, strict=True)]
    if options.type in (0, 3, 5) and (is_end & ~fit.tree.is_leaf).any():
        # These types label only leaves, and a node at max_depth stands for one.
        whole = captions(fit, **{**wording, "type": 1}).node
        text = Captions(
            [(whole if end else text.node)[at] for at, end in enumerate(is_end)], text.left, text.right
        )
    if not options.add_labs:
        text = Captions(*[[""] * len(fit.tree)] * 3)
    labels = Labels(text, fill, separator=wording.get("facsep", ","))
    return draw(fit, labels, options, ax, legend_entries(class_levels(fit), colouring.legend))[0]


@keywords(*LOOK, *WORDING, *IGNORED)
def rpart_plot(
    fit: Model,
    type: int = 2,
    extra: int | str = "auto",
    *,
    under: bool = False,
    fallen_leaves: bool = True,
    digits: int = 2,
    varlen: int = 0,
    faclen: int = 0,
    roundint: bool = True,
    cex: float | None = None,
    tweak: float = 1,
    clip_facs: bool = False,
    clip_right_labs: bool = True,
    box_palette: Any = "auto",
    shadow_col: Any = 0,
    main: str | None = None,
    max_depth: int | None = None,
    ax: "Axes | None" = None,
    **options: Any,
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
        and 9 to 11 probabilities out of all rows. Add 100 for the percentage of rows.
    under : bool
        Put the extra text under the box.
    fallen_leaves : bool
        Line the leaves up at the bottom.
    digits : int
        Significant digits.
    varlen, faclen : int
        Length of the names of variables and levels: 0 in full, positive to abbreviate, negative to truncate.
    roundint : bool
        Round the cuts of predictors that hold only whole numbers.
    cex, tweak : float
        The text size, and a factor on the automatic size. Text never outgrows the axes that it is given.
    clip_facs, clip_right_labs : bool
        Leave the variable's name out of factor splits, and out of right branches.
    box_palette : str, list or 0
        ``"auto"``, a palette such as ``"Blues"`` or ``"RdBu"``, which a leading ``"-"`` reverses, a list of
        colours or palettes, or 0 for white. With three classes or more, a list has an item for each.
    shadow_col : colour
        Colours are R's, such as ``"gray90"`` or 2, or matplotlib's.
    main : str, optional
        The title.
    max_depth : int, optional
        Draw only this many levels of splits, and mark how many leaves are cut off.
    ax : matplotlib.axes.Axes, optional
    **options
        The other arguments of R's ``prp``, with underscores for dots, such as ``nn``, ``yesno``, ``branch``,
        ``uniform``, ``box_col``, ``split_col``, ``border_col``, ``node_fun`` and ``split_fun``. Also ``wrap``
        (characters in a line, 0 for no wrapping), ``figsize``, and ``grow=True`` to resize the figure that
        ``ax`` is in.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from pyrpart import datasets, rpart, rpart_plot
    >>> fit = rpart("Kyphosis ~ Age + Number + Start", datasets.load("kyphosis"))
    >>> ax = rpart_plot(fit, extra=101, main="Kyphosis")
    >>> ax.get_title()
    'Kyphosis'
    """
    named = {name: value for name, value in locals().items() if name not in ("fit", "ax", "options")}
    return _picture(fit, ax, named | options)


@keywords(*LOOK, *WORDING, *IGNORED)
def prp(
    fit: Model, type: int = 0, extra: int | str = 0, *, ax: "Axes | None" = None, **options: Any
) -> "Axes":
    """Draw a tree with the spare defaults of R's ``prp``.

    It takes the arguments of `rpart_plot`. The defaults that differ are ``type=0``, ``extra=0``,
    ``fallen_leaves=False``, ``varlen=-8``, ``faclen=3`` and ``box_palette=0``.

    Examples
    --------
    >>> from pyrpart import datasets, prp, rpart
    >>> fit = rpart("survived ~ sex", datasets.load("ptitanic"))
    >>> [text.get_text() for text in prp(fit).texts]
    ['sex = mal', 'yes', 'no', 'died', 'survived']
    """
    return _picture(fit, ax, {"type": type, "extra": extra, "varlen": -8, "faclen": 3, **options})


@keywords(*LOOK, *WORDING, *IGNORED)
def fancy_rpart_plot(
    fit: Model,
    main: str | None = None,
    sub: str | None = None,
    *,
    caption: str | None = None,
    palettes: Any = None,
    ax: "Axes | None" = None,
    **options: Any,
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
        Any argument of `rpart_plot`.

    Examples
    --------
    >>> from pyrpart import datasets, fancy_rpart_plot, rpart
    >>> fit = rpart("survived ~ sex", datasets.load("ptitanic"))
    >>> print(fancy_rpart_plot(fit).texts[1].get_text())
    died
    .62  .38
    100%
    """
    n_classes = len(class_levels(fit))
    names = [palettes] if isinstance(palettes, str) else list(() if palettes is None else palettes)
    palette: Any
    if n_classes > 2:
        classic = ["Greens", "Blues", "Oranges", "Purples", "Reds", "Greys"]
        palette = names or (classic if len(set(fit.tree.value[:, 0])) <= len(classic) else "auto")
    elif n_classes == 2:
        palette = [f"-{names[0]}", names[1 % len(names)]] if names else "GnBu"
    else:
        palette = names[0] if names else "Greens"
    preset = {"type": 2, "extra": 104 if n_classes else 101, "box_palette": palette, "fallen_leaves": True}
    preset |= {"nn": True, "shadow_col": "gray", "branch_lty": 3, "main": main, "sub": caption or sub}
    return _picture(fit, ax, preset | options)
