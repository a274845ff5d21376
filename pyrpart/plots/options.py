"""The options of the pictures: how one is declared, their defaults, and which picture takes which."""

import inspect
import math
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Annotated, Any, NamedTuple, TypedDict, cast, get_args

import numpy as np

from pyrpart.common.errors import Function, keywords, suggestion
from pyrpart.plots.canvas import R_DEVICES, R_SPACING, WARM
from pyrpart.rbase.colours import is_rgb
from pyrpart.text.labels import NodeFun, SplitFun, captions

# How an option of a picture is declared: once, with its type, its default and its meaning.
# A group of options is a ``TypedDict``, which editors and type checkers read through ``Unpack``. Each
# annotation carries an `Option`, from which come the defaults, the checks, and what ``help()`` shows.

#: One of R's names or numbers, or anything that matplotlib knows. 0 is no colour.
Colour = str | int | tuple[float, ...]
#: Each of these is one value, or a list with an item for each node.
Colours = Colour | Iterable[Colour] | None
Fonts = int | Iterable[int] | None
LineTypes = int | str | Iterable[int | str]
LineWidths = float | Iterable[float]
#: A palette is a name, or a list of colours.
Palettes = Colour | Iterable[Colours] | None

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


class Option(NamedTuple):
    default: Any
    meaning: str
    #: The least and greatest value of a number.
    limits: tuple[float, float] | None = None

    def check(self, name: str, value: Any) -> None:
        if self.limits is not None and value is not None:
            low, high = self.limits
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}.")


def declared(group: type) -> dict[str, Option]:
    """The options of a group, by name."""
    return {name: hint.__metadata__[0] for name, hint in group.__annotations__.items()}


def _type_name(hint: Any) -> str:
    name = _TYPE_NAMES.get(hint) or inspect.formatannotation(hint)
    return name.replace("collections.abc.", "").replace("typing.", "")


def takes(
    group: type,
    preset: Mapping[str, Any] | None = None,
    unlisted: Collection[str] = (),
    instead: Mapping[str, str] | None = None,
) -> Callable[[Function], Function]:
    """Spell out a function's ``**options`` in its signature and docstring, and refuse any other keyword.

    Parameters
    ----------
    group
        The ``TypedDict`` of its options.
    preset
        The defaults that it changes.
    unlisted
        Keywords that it accepts without showing them.
    instead
        What to write for each of R's arguments that it lacks.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        lines = ["Other Parameters", "----------------"]
        for name, hint in group.__annotations__.items():
            kind, option = get_args(hint)
            default = (preset or {}).get(name, option.default)
            shown = _type_name(kind)
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=shown)
            )
            lines += [f"{name} : {shown}, default {default!r}", textwrap.indent(option.meaning, "    ")]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        parts = [inspect.cleandoc(function.__doc__ or ""), "\n".join(lines), inspect.cleandoc(_CONVENTIONS)]
        function.__doc__ = "\n\n".join(parts)
        return keywords(*unlisted, ignored=R_SPACING, instead={**R_DEVICES, **(instead or {})})(function)

    return decorate


# The options for a tree's shape, size, style and words. The defaults are those of R's rpart.plot.

#: Limits far beyond any use, which keep a slip from laying out an endless picture.
_FACTOR = (0.01, 100)
_LENGTH = (0, 100)


class Titles(TypedDict, total=False):
    main: Annotated[str | None, Option(None, "The title.")]
    sub: Annotated[str | None, Option(None, "Text under the tree.")]


class Shape(TypedDict, total=False):
    uniform: Annotated[
        bool, Option(True, "Space the levels evenly. If not, a branch's length shows its split's gain.")
    ]
    branch: Annotated[
        float | None,
        Option(
            None,
            "From 0 for V shapes to 1 for square shoulders. None is 1 with fallen leaves, or 0.2.",
            (0, 1),
        ),
    ]
    compress: Annotated[bool, Option(True, "Let a leaf stand above other nodes, for a narrower tree.")]


class Leaves(TypedDict, total=False):
    fallen_leaves: Annotated[bool, Option(False, "Line the leaves up at the bottom.")]


class Spacing(TypedDict, total=False):
    max_depth: Annotated[
        int | None,
        Option(None, "Draw only this many levels of splits, and count the leaves cut off.", (0, math.inf)),
    ]
    minbranch: Annotated[
        float, Option(0.3, "With uniform=False, the shortest branch relative to the average.", _LENGTH)
    ]
    xflip: Annotated[bool, Option(False, "Swap left and right.")]
    yflip: Annotated[bool, Option(False, "Put the root at the bottom.")]
    gap: Annotated[
        float | None,
        Option(None, "The least space between neighbours, in characters. None chooses.", _LENGTH),
    ]
    wrap: Annotated[
        int | None, Option(None, "Characters in a line of a label. None chooses; 0 never wraps.", (0, 10_000))
    ]
    figsize: Annotated[
        tuple[float, float] | None, Option(None, "The size of a new figure in inches. None fits the tree.")
    ]
    grow: Annotated[
        bool | None, Option(None, "Resize the figure to fit the tree. None does so without ax and figsize.")
    ]


class Lettering(TypedDict, total=False):
    cex: Annotated[
        float | None,
        Option(None, "The size of text, with 1 for 11 points. None chooses. It never outgrows ax.", _FACTOR),
    ]
    tweak: Annotated[float, Option(1, "A factor on the size of all text.", _FACTOR)]
    family: Annotated[
        str | None,
        Option(None, 'The name of an installed font, or "serif" or "mono". None is matplotlib\'s.'),
    ]
    cex_main: Annotated[float, Option(1.2, "The relative size of the title.", _FACTOR)]
    col_main: Annotated[Colours, Option(None, "The colour of the title. None is matplotlib's for text.")]


class NodeLook(TypedDict, total=False):
    col: Annotated[Colours, Option(None, "The colour of a node's text. None is black, or white on dark.")]
    font: Annotated[Fonts, Option(1, "The font of a node's text.")]
    border_col: Annotated[Colours, Option(None, "The colour of a box's border. None is col.")]
    lty: Annotated[LineTypes, Option(1, "The line type of that border.")]
    lwd: Annotated[LineWidths, Option(1, "The width of that border.")]
    round: Annotated[float, Option(1, "How round a box's corners are. 0 is square.", _LENGTH)]
    leaf_round: Annotated[float | None, Option(None, "The same for leaves. None is round.", _LENGTH)]
    space: Annotated[float, Option(1, "The space on either side of the text in a box.", _LENGTH)]
    yspace: Annotated[float | None, Option(None, "The space above and below it. None is space.", _LENGTH)]
    shadow_col: Annotated[Colours, Option(0, "The colour of a box's shadow.")]
    shadow_offset: Annotated[float, Option(0.4, "How far a shadow falls, in characters.", (0, 10))]
    under_cex: Annotated[float, Option(0.8, "The relative size of text under a box.", _FACTOR)]
    under_col: Annotated[Colours, Option(None, "Its colour. None is matplotlib's for text.")]
    under_font: Annotated[Fonts, Option(None, "Its font. None is font.")]


class SplitLook(TypedDict, total=False):
    split_cex: Annotated[float, Option(1, "The relative size of a split's label.", _FACTOR)]
    split_col: Annotated[Colours, Option(None, "Its colour. None contrasts with what is behind it.")]
    split_font: Annotated[Fonts, Option(2, "Its font.")]
    split_family: Annotated[str | None, Option(None, "Its font family. None is family.")]
    split_box_col: Annotated[Colours, Option(0, "The colour of a box round a split's label.")]
    split_border_col: Annotated[Colours, Option(0, "The colour of that box's border.")]
    split_shadow_col: Annotated[Colours, Option(0, "The colour of that box's shadow.")]
    split_lty: Annotated[LineTypes, Option(1, "The line type of that box's border.")]
    split_lwd: Annotated[LineWidths, Option(1, "The width of that box's border.")]
    split_round: Annotated[float, Option(0, "How round that box's corners are.", _LENGTH)]


class BranchLook(TypedDict, total=False):
    branch_col: Annotated[
        Colours, Option(None, "The colour of the branch into a node. None is black or grey.")
    ]
    branch_lty: Annotated[LineTypes, Option(1, "Its line type.")]
    branch_lwd: Annotated[LineWidths, Option(1, "Its width.")]
    branch_type: Annotated[
        int | Callable[[Any], Any],
        Option(
            0,
            "What a branch's width shows: 0 nothing, 1 the deviance, 2 its root, 3 the deviance per row,\n"
            "4 its root, 5 the weight, 6 the complexity, 7 abs(yval), 8 yval - min(yval), 9 a constant.\n"
            "Or a function of the fit that returns a width for each node.",
        ),
    ]
    branch_tweak: Annotated[float, Option(1, "A factor on those widths.", _FACTOR)]


class Tags(TypedDict, total=False):
    nn: Annotated[bool, Option(False, "Tag each node with its number.")]
    ni: Annotated[bool, Option(False, "Tag each node with its position in fit.frame, from 0.")]
    nn_cex: Annotated[float, Option(0.75, "The relative size of text in tags, yes and no included.", _FACTOR)]
    nn_col: Annotated[Colours, Option(None, "Its colour. None contrasts with the tag.")]
    nn_font: Annotated[Fonts, Option(3, "Its font.")]
    nn_family: Annotated[str | None, Option(None, "Its font family. None is family.")]
    nn_box_col: Annotated[Colours, Option(0, "The colour of a tag. 0 is white.")]
    nn_border_col: Annotated[Colours, Option(None, "The colour of a tag's border. None is nn_col.")]
    nn_lty: Annotated[LineTypes, Option(1, "The line type of that border.")]
    nn_lwd: Annotated[LineWidths, Option(1, "The width of that border.")]
    nn_round: Annotated[float, Option(0.3, "How round a tag's corners are.", _LENGTH)]


class Answers(TypedDict, total=False):
    yesno: Annotated[int, Option(1, "Where yes and no stand: 0 nowhere, 1 at the root, 2 at every split.")]
    yes_text: Annotated[str, Option("yes", "The word for yes.")]
    no_text: Annotated[str, Option("no", "The word for no.")]
    left: Annotated[bool, Option(True, "Word each split so that yes goes left. For types 0 to 2.")]


class Legend(TypedDict, total=False):
    legend: Annotated[bool, Option(True, "Name the colours of the classes, where they need it.")]
    legend_x: Annotated[
        float | None,
        Option(None, "The legend's left edge, from 0 to 1 across the tree. None is 0; NaN hides it."),
    ]
    legend_y: Annotated[float | None, Option(None, "Its top, from 0 to 1 up the tree. None is 1.")]
    legend_cex: Annotated[float, Option(1, "The relative size of its text.", _FACTOR)]


class Fills(TypedDict, total=False):
    box_palette: Annotated[
        Palettes,
        Option(
            0,
            'Colours the boxes by fitted value: "auto", a palette such as "Blues" or "RdBu", which a\n'
            'leading "-" reverses, a list of colours or palettes, or 0 for white. With three classes or\n'
            "more, a list has an item for each class that the tree predicts.",
        ),
    ]
    pal_thresh: Annotated[
        float | None,
        Option(
            None, "Where a palette of two hues divides. None is the decision of two classes, or the median."
        ),
    ]
    pal_node_fun: Annotated[bool, Option(False, "Colour by the first number in each node's label.")]
    box_col: Annotated[Colours, Option(0, "The colour of each box, in place of box_palette.")]


class Highlight(TypedDict, total=False):
    highlight: Annotated[
        Any,
        Option(None, "One case, as a dict or a row of data. Marks its path and any surrogate that it took."),
    ]
    highlight_col: Annotated[Colours, Option(WARM, "The colour of that path.")]


class Kind(TypedDict, total=False):
    type: Annotated[int, Option(2, "Where the labels go, from 0 to 5, as in `rpart_plot`.")]
    extra: Annotated[int | str, Option("auto", "What a node shows besides its value, as in `rpart_plot`.")]


class Conditions(TypedDict, total=False):
    digits: Annotated[
        int | None,
        Option(
            None,
            "Significant digits. A negative number never writes 16e+3. None is 2, with more for a cut\n"
            "that would mislead.",
        ),
    ]
    varlen: Annotated[
        int, Option(0, "The length of names: 0 in full, above 0 to abbreviate, below 0 to truncate.")
    ]
    faclen: Annotated[int, Option(0, "The same for a factor's levels, but 1 writes them as letters.")]
    roundint: Annotated[bool, Option(True, "Round the cuts of predictors that hold only whole numbers.")]
    facsep: Annotated[str, Option(",", "What stands between levels.")]
    eq: Annotated[str, Option(" = ", "What stands between a factor and its levels.")]
    lt: Annotated[str, Option(" < ", 'The sign for "less than".')]
    ge: Annotated[str, Option(" >= ", 'The sign for "at least".')]


class Wording(Conditions, total=False):
    event: Annotated[
        Any, Option(None, "The class whose probability is shown and, of two, shaded. None is the second.")
    ]
    clip_facs: Annotated[bool, Option(False, "Leave the variable's name out of a split on a factor.")]
    clip_right_labs: Annotated[
        bool | Sequence[bool], Option(True, "For types 3 to 5, leave it out of right branches.")
    ]
    clip_left_labs: Annotated[
        bool | Sequence[bool] | None, Option(None, "The same for left branches. None does so for type 5.")
    ]
    under: Annotated[bool, Option(False, "Put what extra adds under the box.")]
    under_percent: Annotated[
        int, Option(2, "Where the percentage goes: 0 on the line before, 1 on its own line, 2 as suits.")
    ]
    xsep: Annotated[
        str | None, Option(None, 'What stands between the figures of extra. None is two spaces or " / ".')
    ]
    prefix: Annotated[str | Sequence[str], Option("", "Text before a node's label.")]
    suffix: Annotated[str | Sequence[str], Option("", "Text after a node's label.")]
    split_prefix: Annotated[str, Option("", "Text before a split's label.")]
    split_suffix: Annotated[str, Option("", "Text after a split's label.")]
    right_split_prefix: Annotated[
        str | None, Option(None, "Text before a right branch's label. None is split_prefix.")
    ]
    right_split_suffix: Annotated[
        str | None, Option(None, "Text after a right branch's label. None is split_suffix.")
    ]
    node_fun: Annotated[
        NodeFun | None,
        Option(
            None,
            "node_fun(fit, labs, digits, varlen) gets each node's label and returns as many. Text after\n"
            "a blank line goes under the box.",
        ),
    ]
    split_fun: Annotated[
        SplitFun | None,
        Option(
            None, "split_fun(fit, labs, digits, varlen, faclen) does the same for the branch into each node."
        ),
    ]
    add_labs: Annotated[bool, Option(True, "Draw the labels. False leaves bare branches.")]


# Which options each picture of a tree takes, and how they are read.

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

#: The arguments that tune the layout of R's trees. Scripts may pass them, to no effect.
IGNORED = frozenset(
    """
    Fallen_yspace Margin accept_cex boxes_include_gap do_par margin max_auto_cex min_auto_cex
    min_branch_width min_inter_height nn_adj nn_space nn_yshift nn_yspace nspace shift_amounts snip split_adj
    split_space split_yshift split_yspace trace under_ygap xcompact xcompact_ratio ycompact ycompress
    ycompress_cex yesno_yshift ygap yshift adj offset pos
    """.split()  # noqa: SIM905
)

#: What to write for those of R's that we lack.
INSTEAD = {
    "fun": "Draw on the Axes that it returns, or word the labels with node_fun=.",
    "label": "Word the labels with rpart_plot(fit, node_fun=).",
    "snip_fun": "Draw snip_rpart(fit, nodes) instead.",
    "fam_main": "family= sets the font of the title too.",
    "branch_fill": "branch_col= fills wide branches too.",
    "split_shadow_offset": "shadow_offset= moves every shadow.",
    "pointsize": "Give cex=, of which 1 is 11 points.",
}

#: The arguments that shape the labels' text.
WORDING = tuple(inspect.signature(captions).parameters)[2:]


class _Style(Spacing, Lettering, NodeLook, SplitLook, BranchLook, Tags, total=False):
    """What every picture of a tree takes."""


class _Coloured(Wording, Fills, Legend, Answers, Highlight, total=False):
    """What only rpart.plot's pictures take."""


# A function's positional arguments cannot be among its options too, so each leaves out their group.
class DendrogramOptions(Titles, Leaves, _Style, total=False):
    """The options of `plot_rpart`."""


class ClassicOptions(Titles, Shape, Leaves, _Style, total=False):
    """The options of `text_rpart` and `post`."""


class TreeOptions(Titles, _Coloured, Shape, Leaves, _Style, total=False):
    """The options of `rpart_plot` and `prp`."""


class FancyOptions(Kind, _Coloured, Shape, Leaves, _Style, total=False):
    """The options of `fancy_rpart_plot`."""


class PartyOptions(Titles, Conditions, Legend, Highlight, Shape, _Style, total=False):
    """The options of `plot_party`."""


class Options(Kind, TreeOptions, total=False):
    """Every option of a tree's picture."""


_DECLARED = declared(Options)


def settled(given: Mapping[str, Any]) -> Options:
    """Every option, checked. None, like R's NULL, asks for the default."""
    if given.get("snip"):
        raise ValueError("Trees cannot be snipped with the mouse. Draw snip_rpart(fit, nodes) instead.")
    options: dict[str, Any] = {}
    for name, option in _DECLARED.items():
        option.check(name, given.get(name))
        options[name] = option.default if given.get(name) is None else given[name]
    for name, allowed in (("type", range(6)), ("yesno", range(3))):
        if options[name] not in allowed:
            raise ValueError(f"{name} must be a whole number from 0 to {allowed[-1]}, not {options[name]!r}.")
    size = options["figsize"]
    is_pair = np.shape(size) == (2,)
    if size is not None and not (
        is_pair and all(isinstance(each, Real) and float(each) > 0 for each in size)
    ):
        raise ValueError(f"figsize must be a width and a height in inches, such as (8, 5), not {size!r}.")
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


def per_node(value: Any) -> Callable[[int], Any]:
    """Look up a setting by a node's position. A list is recycled, as in R."""
    if isinstance(value, str) or not np.iterable(value) or is_rgb(value):
        return lambda position: value
    items = list(value) or [None]
    return lambda position: items[position % len(items)]


def line_style(lty: Any) -> Any:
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
