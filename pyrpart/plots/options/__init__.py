"""Which options each picture of a tree takes, and how they are read."""

import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, cast

import numpy as np

from pyrpart.common.errors import suggestion
from pyrpart.plots.options import look
from pyrpart.plots.options.declaring import declared
from pyrpart.rbase.colours import is_rgb
from pyrpart.text.picture_labels import captions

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


class _Style(
    look.Spacing, look.Lettering, look.NodeLook, look.SplitLook, look.BranchLook, look.Tags, total=False
):
    """What every picture of a tree takes."""


class _Coloured(look.Wording, look.Fills, look.Legend, look.Answers, look.Highlight, total=False):
    """What only rpart.plot's pictures take."""


# A function's positional arguments cannot be among its options too, so each leaves out their group.
class DendrogramOptions(look.Titles, look.Leaves, _Style, total=False):
    """The options of `plot_rpart`."""


class ClassicOptions(look.Titles, look.Shape, look.Leaves, _Style, total=False):
    """The options of `text_rpart` and `post`."""


class TreeOptions(look.Titles, _Coloured, look.Shape, look.Leaves, _Style, total=False):
    """The options of `rpart_plot` and `prp`."""


class FancyOptions(look.Kind, _Coloured, look.Shape, look.Leaves, _Style, total=False):
    """The options of `fancy_rpart_plot`."""


class PartyOptions(
    look.Titles, look.Conditions, look.Legend, look.Highlight, look.Shape, _Style, total=False
):
    """The options of `plot_party`."""


class Options(look.Kind, TreeOptions, total=False):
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
