"""The options of the pictures: their defaults, which picture takes which, and those of R's that we lack.

An option is declared once, as ``Annotated[type, default, meaning]``, and for a number then its least and
greatest value. Editors and type checkers read the ``TypedDict`` that holds it. `takes` shows it in
``help()``, and `settled` checks it. The defaults are those of R's rpart.plot.
"""

import inspect
import math
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from inspect import Parameter
from itertools import cycle, islice
from numbers import Real
from typing import Annotated, Any, TypedDict, cast, get_args

import numpy as np

from pyrpart.common.errors import Function, keywords, require, suggestion
from pyrpart.plots.canvas import WARM
from pyrpart.rbase.colours import is_rgb
from pyrpart.text.labels import NodeFun, SplitFun, captions

#: One of R's names or numbers, or anything that matplotlib knows. 0 is no colour.
Colour = str | int | tuple[float, ...]
#: Each of these is one value, or a list with an item for each node.
Colours = Colour | Iterable[Colour] | None
Fonts = int | Iterable[int] | None
LineTypes = int | str | Iterable[int | str]
LineWidths = float | Iterable[float]
#: A palette is a name, or a list of colours.
Palettes = Colour | Iterable[Colours] | None

#: Limits far beyond any use, which keep a slip from laying out an endless picture.
_FACTOR = (0.01, 100)
_LENGTH = (0, 100)


class _Titles(TypedDict, total=False):
    main: Annotated[str | None, None, "The title."]
    sub: Annotated[str | None, None, "Text under the tree."]


class _Kind(TypedDict, total=False):
    type: Annotated[int, 2, "Where the labels go, from 0 to 5, as in `rpart_plot`."]
    extra: Annotated[int | str, "auto", "What a node shows besides its value, as in `rpart_plot`."]


class _Shape(TypedDict, total=False):
    uniform: Annotated[
        bool, True, "Space the levels evenly. If not, a branch's length shows its split's gain."
    ]
    branch: Annotated[
        float | None,
        None,
        "From 0 for V shapes to 1 for square shoulders. None is 1 with fallen leaves, or 0.2.",
        (0, 1),
    ]
    compress: Annotated[bool, True, "Let a leaf stand above other nodes, for a narrower tree."]


class _Fallen(TypedDict, total=False):
    fallen_leaves: Annotated[bool, False, "Line the leaves up at the bottom."]


class _Style(TypedDict, total=False):
    """What every picture of a tree takes."""

    max_depth: Annotated[
        int | None, None, "Draw only this many levels of splits, and count the leaves cut off.", (0, math.inf)
    ]
    minbranch: Annotated[
        float, 0.3, "With uniform=False, the shortest branch relative to the average.", _LENGTH
    ]
    xflip: Annotated[bool, False, "Swap left and right."]
    yflip: Annotated[bool, False, "Put the root at the bottom."]
    gap: Annotated[
        float | None, None, "The least space between neighbours, in characters. None chooses.", _LENGTH
    ]
    wrap: Annotated[
        int | None, None, "Characters in a line of a label. None chooses; 0 never wraps.", (0, 10_000)
    ]
    figsize: Annotated[
        tuple[float, float] | None, None, "The size of a new figure in inches. None fits the tree."
    ]
    grow: Annotated[
        bool | None, None, "Resize the figure to fit the tree. None does so without ax and figsize."
    ]

    cex: Annotated[
        float | None,
        None,
        "The size of text, with 1 for 11 points. None chooses. It never outgrows ax.",
        _FACTOR,
    ]
    tweak: Annotated[float, 1, "A factor on the size of all text.", _FACTOR]
    family: Annotated[
        str | None, None, 'The name of an installed font, or "serif" or "mono". None is matplotlib\'s.'
    ]
    cex_main: Annotated[float, 1.2, "The relative size of the title.", _FACTOR]
    col_main: Annotated[Colours, None, "The colour of the title. None is matplotlib's for text."]

    col: Annotated[Colours, None, "The colour of a node's text. None is black, or white on dark."]
    font: Annotated[Fonts, 1, "The font of a node's text."]
    border_col: Annotated[Colours, None, "The colour of a box's border. None is col."]
    lty: Annotated[LineTypes, 1, "The line type of that border."]
    lwd: Annotated[LineWidths, 1, "The width of that border."]
    round: Annotated[float, 1, "How round a box's corners are. 0 is square.", _LENGTH]
    leaf_round: Annotated[float | None, None, "The same for leaves. None is round.", _LENGTH]
    space: Annotated[float, 1, "The space on either side of the text in a box.", _LENGTH]
    yspace: Annotated[float | None, None, "The space above and below it. None is space.", _LENGTH]
    shadow_col: Annotated[Colours, 0, "The colour of a box's shadow."]
    shadow_offset: Annotated[float, 0.4, "How far a shadow falls, in characters.", (0, 10)]
    under_cex: Annotated[float, 0.8, "The relative size of text under a box.", _FACTOR]
    under_col: Annotated[Colours, None, "Its colour. None is matplotlib's for text."]
    under_font: Annotated[Fonts, None, "Its font. None is font."]

    split_cex: Annotated[float, 1, "The relative size of a split's label.", _FACTOR]
    split_col: Annotated[Colours, None, "Its colour. None contrasts with what is behind it."]
    split_font: Annotated[Fonts, 2, "Its font."]
    split_family: Annotated[str | None, None, "Its font family. None is family."]
    split_box_col: Annotated[Colours, 0, "The colour of a box round a split's label."]
    split_border_col: Annotated[Colours, 0, "The colour of that box's border."]
    split_shadow_col: Annotated[Colours, 0, "The colour of that box's shadow."]
    split_lty: Annotated[LineTypes, 1, "The line type of that box's border."]
    split_lwd: Annotated[LineWidths, 1, "The width of that box's border."]
    split_round: Annotated[float, 0, "How round that box's corners are.", _LENGTH]

    branch_col: Annotated[Colours, None, "The colour of the branch into a node. None is black or grey."]
    branch_lty: Annotated[LineTypes, 1, "Its line type."]
    branch_lwd: Annotated[LineWidths, 1, "Its width."]
    branch_type: Annotated[
        int | Callable[[Any], Any],
        0,
        "What a branch's width shows: 0 nothing, 1 the deviance, 2 its root, 3 the deviance per row,\n"
        "4 its root, 5 the weight, 6 the complexity, 7 abs(yval), 8 yval - min(yval), 9 a constant.\n"
        "Or a function of the fit that returns a width for each node.",
    ]
    branch_tweak: Annotated[float, 1, "A factor on those widths.", _FACTOR]

    nn: Annotated[bool, False, "Tag each node with its number."]
    ni: Annotated[bool, False, "Tag each node with its position in fit.frame, from 0."]
    nn_cex: Annotated[float, 0.75, "The relative size of text in tags, yes and no included.", _FACTOR]
    nn_col: Annotated[Colours, None, "Its colour. None contrasts with the tag."]
    nn_font: Annotated[Fonts, 3, "Its font."]
    nn_family: Annotated[str | None, None, "Its font family. None is family."]
    nn_box_col: Annotated[Colours, 0, "The colour of a tag. 0 is white."]
    nn_border_col: Annotated[Colours, None, "The colour of a tag's border. None is nn_col."]
    nn_lty: Annotated[LineTypes, 1, "The line type of that border."]
    nn_lwd: Annotated[LineWidths, 1, "The width of that border."]
    nn_round: Annotated[float, 0.3, "How round a tag's corners are.", _LENGTH]


class _Explained(TypedDict, total=False):
    """What rpart.plot's pictures and `plot_party` take."""

    digits: Annotated[
        int | None,
        None,
        "Significant digits. A negative number never writes 16e+3. None is 2, with more for a cut\n"
        "that would mislead.",
    ]
    varlen: Annotated[int, 0, "The length of names: 0 in full, above 0 to abbreviate, below 0 to truncate."]
    faclen: Annotated[int, 0, "The same for a factor's levels, but 1 writes them as letters."]
    roundint: Annotated[bool, True, "Round the cuts of predictors that hold only whole numbers."]
    facsep: Annotated[str, ",", "What stands between levels."]
    eq: Annotated[str, " = ", "What stands between a factor and its levels."]
    lt: Annotated[str, " < ", 'The sign for "less than".']
    ge: Annotated[str, " >= ", 'The sign for "at least".']

    legend: Annotated[bool, True, "Name the colours of the classes, where they need it."]
    legend_x: Annotated[
        float | None, None, "The legend's left edge, from 0 to 1 across the tree. None is 0; NaN hides it."
    ]
    legend_y: Annotated[float | None, None, "Its top, from 0 to 1 up the tree. None is 1."]
    legend_cex: Annotated[float, 1, "The relative size of its text.", _FACTOR]

    highlight: Annotated[
        Any, None, "One case, as a dict or a row of data. Marks its path and any surrogate that it took."
    ]
    highlight_col: Annotated[Colours, WARM, "The colour of that path."]


class _Coloured(_Explained, total=False):
    """What rpart.plot's pictures take."""

    event: Annotated[
        Any, None, "The class whose probability is shown and, of two, shaded. None is the second."
    ]
    clip_facs: Annotated[bool, False, "Leave the variable's name out of a split on a factor."]
    clip_right_labs: Annotated[
        bool | Sequence[bool], True, "For types 3 to 5, leave it out of right branches."
    ]
    clip_left_labs: Annotated[
        bool | Sequence[bool] | None, None, "The same for left branches. None does so for type 5."
    ]
    under: Annotated[bool, False, "Put what extra adds under the box."]
    under_percent: Annotated[
        int, 2, "Where the percentage goes: 0 on the line before, 1 on its own line, 2 as suits."
    ]
    xsep: Annotated[
        str | None, None, 'What stands between the figures of extra. None is two spaces or " / ".'
    ]
    prefix: Annotated[str | Sequence[str], "", "Text before a node's label."]
    suffix: Annotated[str | Sequence[str], "", "Text after a node's label."]
    split_prefix: Annotated[str, "", "Text before a split's label."]
    split_suffix: Annotated[str, "", "Text after a split's label."]
    right_split_prefix: Annotated[
        str | None, None, "Text before a right branch's label. None is split_prefix."
    ]
    right_split_suffix: Annotated[
        str | None, None, "Text after a right branch's label. None is split_suffix."
    ]
    node_fun: Annotated[
        NodeFun | None,
        None,
        "node_fun(fit, labs, digits, varlen) gets each node's label and returns as many. Text after\n"
        "a blank line goes under the box.",
    ]
    split_fun: Annotated[
        SplitFun | None,
        None,
        "split_fun(fit, labs, digits, varlen, faclen) does the same for the branch into each node.",
    ]
    add_labs: Annotated[bool, True, "Draw the labels. False leaves bare branches."]

    box_palette: Annotated[
        Palettes,
        0,
        'Colours the boxes by fitted value: "auto", a palette such as "Blues" or "RdBu", which a\n'
        'leading "-" reverses, a list of colours or palettes, or 0 for white. With three classes or\n'
        "more, a list has an item for each class that the tree predicts.",
    ]
    pal_thresh: Annotated[
        float | None,
        None,
        "Where a palette of two hues divides. None is the decision of two classes, or the median.",
    ]
    pal_node_fun: Annotated[bool, False, "Colour by the first number in each node's label."]
    box_col: Annotated[Colours, 0, "The colour of each box, in place of box_palette."]

    yesno: Annotated[int, 1, "Where yes and no stand: 0 nowhere, 1 at the root, 2 at every split."]
    yes_text: Annotated[str, "yes", "The word for yes."]
    no_text: Annotated[str, "no", "The word for no."]
    left: Annotated[bool, True, "Word each split so that yes goes left. For types 0 to 2."]


# A function's positional arguments cannot be among its options too, so each leaves out their group.
class DendrogramOptions(_Titles, _Fallen, _Style, total=False):
    """The options of `plot_rpart`."""


class ClassicOptions(_Titles, _Shape, _Fallen, _Style, total=False):
    """The options of `text_rpart` and `post`."""


class TreeOptions(_Titles, _Coloured, _Shape, _Fallen, _Style, total=False):
    """The options of `rpart_plot` and `prp`."""


class FancyOptions(_Kind, _Coloured, _Shape, _Fallen, _Style, total=False):
    """The options of `fancy_rpart_plot`."""


class PartyOptions(_Titles, _Explained, _Shape, _Style, total=False):
    """The options of `plot_party`."""


class Options(_Kind, TreeOptions, total=False):
    """Every option of a tree's picture."""


#: The options that shape the labels' text.
WORDING = tuple(inspect.signature(captions).parameters)[2:]

#: Arguments by which R's users work round collisions and clipping. Scripts may pass them, to no effect.
R_SPACING = frozenset({"las", "mai", "mar", "mgp", "oma", "xpd"})
#: The same for the layout of R's trees.
IGNORED = frozenset(
    """
    Fallen_yspace Margin accept_cex boxes_include_gap do_par margin max_auto_cex min_auto_cex
    min_branch_width min_inter_height nn_adj nn_space nn_yshift nn_yspace nspace shift_amounts snip split_adj
    split_space split_yshift split_yspace trace under_ygap xcompact xcompact_ratio ycompact ycompress
    ycompress_cex yesno_yshift ygap yshift adj offset pos
    """.split()  # noqa: SIM905
)

_STYLE = "Style the Axes that it returns, as in ax.tick_params(labelsize=8), or set matplotlib's rcParams."
_SIZE = "Give ax=plt.subplots(figsize=(8, 5))[1], in inches. A tree also takes figsize= itself."
_SAVE = 'Save the figure of the Axes that it returns: ax.figure.savefig("tree.png", dpi=300).'
#: What to write for the arguments of R's devices, and of its ``par``.
R_DEVICES = {
    **dict.fromkeys(("width", "height", "units"), _SIZE),
    **dict.fromkeys(("file", "filename", "res", "dpi"), _SAVE),
    **dict.fromkeys(("mfrow", "mfcol", "add", "new"), "Make panels with plt.subplots, and give each as ax=."),
    **dict.fromkeys(("bty", "cex_axis", "cex_lab", "cex_sub", "col_axis", "col_lab", "col_sub"), _STYLE),
    **dict.fromkeys(("bg", "fg", "font_main", "pch", "pointsize", "srt", "xaxt", "xlim", "yaxt"), _STYLE),
}
#: What to write for those of R's trees.
_R_TREES = {
    "fun": "Draw on the Axes that it returns, or word the labels with node_fun=.",
    "label": "Word the labels with rpart_plot(fit, node_fun=).",
    "snip_fun": "Draw snip_rpart(fit, nodes) instead.",
    "fam_main": "family= sets the font of the title too.",
    "branch_fill": "branch_col= fills wide branches too.",
    "split_shadow_offset": "shadow_offset= moves every shadow.",
    "pointsize": "Give cex=, of which 1 is 11 points.",
}
#: What to write for ``data=``, which in every verb means only the rows to fit on.
NEW_ROWS = {"data": "Rows to send down the tree are newdata=."}
#: Checks the keywords of a chart that is not a tree.
chart_keywords = keywords(ignored=R_SPACING, instead=R_DEVICES)

_TYPE_NAMES: dict[Any, str] = {
    Colours: "colour or list",
    Palettes: "palette or list",
    Fonts: "font or list",
    LineTypes: "line type or list",
    LineWidths: "float or list",
}

_CONVENTIONS = """
    Notes
    -----
    A colour is one of R's, such as ``"gray90"`` or 2, or matplotlib's, and 0 is none. A font is 1 (plain),
    2 (bold), 3 (italic) or 4 (both). A line type is one of R's, 0 to 6 or a name such as ``"dashed"``, or
    matplotlib's. A list has an item for each row of ``fit.frame``, and is repeated if it is short.
    Arguments that tune R's own layout, such as ``ycompress``, are accepted and have no effect.

    A figure grows to at most 200 inches a side and 4,000 square inches, and then its text shrinks. In given
    axes, the text follows when they are resized or zoomed. To draw without pyplot, give the axes of a bare
    ``Figure`` and ``grow=True``. A label is cut short at 800 characters.
"""


def takes(
    group: type,
    preset: Mapping[str, Any],
    unlisted: Collection[str] = IGNORED,
    instead: Mapping[str, str] = _R_TREES,
) -> Callable[[Function], Function]:
    """Spell out a function's ``**options`` in its signature and docstring, and refuse any other keyword.

    ``group`` declares the options, and ``preset`` has the defaults that the function changes. It accepts the
    ``unlisted`` keywords without showing them. ``instead`` says what to write for R's that it lacks.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        lines = ["Other Parameters", "----------------"]
        for name, hint in group.__annotations__.items():
            kind, default, meaning, *_ = get_args(hint)
            default = preset.get(name, default)
            shown = _TYPE_NAMES.get(kind) or inspect.formatannotation(kind)
            shown = shown.replace("collections.abc.", "").replace("typing.", "")
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=shown))
            lines += [f"{name} : {shown}, default {default!r}", textwrap.indent(meaning, "    ")]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        parts = [inspect.cleandoc(function.__doc__ or ""), "\n".join(lines), inspect.cleandoc(_CONVENTIONS)]
        function.__doc__ = "\n\n".join(parts)
        return keywords(*unlisted, ignored=R_SPACING, instead={**R_DEVICES, **instead})(function)

    return decorate


def settled(given: Mapping[str, Any]) -> Options:
    """Every option, checked. None, like R's NULL, asks for the default."""
    if given.get("snip"):
        raise ValueError("Trees cannot be snipped with the mouse. Draw snip_rpart(fit, nodes) instead.")
    options: dict[str, Any] = {}
    for name, hint in Options.__annotations__.items():
        _, default, _, *limits = get_args(hint)
        value = options[name] = default if given.get(name) is None else given[name]
        for low, high in limits:
            if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}.")
    for name, allowed in (("type", range(6)), ("yesno", range(3))):
        if options[name] not in allowed:
            raise ValueError(f"{name} must be a whole number from 0 to {allowed[-1]}, not {options[name]!r}.")
    if (size := options["figsize"]) is not None:
        is_size = np.shape(size) == (2,) and all(isinstance(each, Real) and float(each) > 0 for each in size)
        require(is_size, f"figsize must be a width and a height in inches, such as (8, 5), not {size!r}.")
    return cast(Options, options)


def wording_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for `captions`."""
    return {name: options[name] for name in WORDING if options.get(name) is not None}


def shoulder(options: Options) -> float:
    """How far a branch runs sideways before it descends, as a share of the way to the child."""
    share = options["branch"]
    if share is None:
        share = 1 if options["fallen_leaves"] else 0.2
    return float(share > 0.5) if options["branch_type"] else share


def recycled(value: Any, count: int) -> list[Any]:
    """One setting or a list of them, repeated as in R for each of ``count`` nodes or classes."""
    items = list(value) if is_list(value) else [value]
    return list(islice(cycle(items or [None]), count))


def is_list(value: Any) -> bool:
    """Whether it is several settings. A name is one, and so are the red, green and blue of a colour."""
    return np.iterable(value) and not isinstance(value, str) and not is_rgb(value)


#: R's line types by number.
_LINE_TYPES: dict[str, Any] = {
    "blank": "none",
    "solid": "-",
    "dashed": (0, (4, 4)),
    "dotted": (0, (1, 3)),
    "dotdash": (0, (1, 3, 4, 3)),
    "longdash": (0, (7, 3)),
    "twodash": (0, (2, 2, 6, 2)),
}


def line_type(lty: Any) -> Any:
    """One of R's line types, by number or name, or one of matplotlib's, as matplotlib's."""
    if isinstance(lty, Real) and lty in range(len(_LINE_TYPES)):
        return list(_LINE_TYPES.values())[int(float(lty))]
    if lty in ("-", "--", ":", "-."):
        return lty
    if lty not in _LINE_TYPES:
        raise ValueError(
            f"A line type is a number from 0 to 6 or a name such as 'dashed', not {lty!r}."
            + suggestion(lty, _LINE_TYPES)
        )
    return _LINE_TYPES[lty]
