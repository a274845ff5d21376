"""The arguments of the tree pictures, with the defaults of R's ``prp``."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from pyrpart.errors import suggestion
from pyrpart.rbase.colours import is_rgb
from pyrpart.text.captions import captions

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

#: Arguments by which R's users work round collisions and clipping. Scripts may pass them, to no effect.
IGNORED = frozenset(
    """
    Fallen_yspace Margin accept_cex boxes_include_gap do_par mar margin max_auto_cex min_auto_cex
    min_branch_width min_inter_height nn_adj nn_space nn_yshift nn_yspace nspace shift_amounts split_adj
    split_space split_yshift split_yspace trace under_ygap xcompact xcompact_ratio xpd ycompact ycompress
    ycompress_cex yesno_yshift ygap yshift
    """.split()  # noqa: SIM905
)

#: The arguments that shape the labels' text.
WORDING = tuple(inspect.signature(captions).parameters)[1:]


@dataclass(frozen=True)
class Options:
    """How a tree looks. A colour, line type, line width or font may be a list with an item for each node."""

    type: int = 0
    fallen_leaves: bool = False
    uniform: bool = True
    compress: bool = True
    minbranch: float = 0.3
    left: bool = True
    xflip: bool = False
    yflip: bool = False
    max_depth: int | None = None
    wrap: int | None = None
    add_labs: bool = True
    snip: bool = False

    cex: float | None = None
    tweak: float = 1
    gap: float | None = None
    space: float = 1
    yspace: float | None = None
    figsize: tuple[float, float] | None = None
    grow: bool | None = None

    main: str | None = None
    cex_main: float = 1.2
    col_main: Any = None
    sub: str | None = None
    legend: bool = True
    legend_x: float | None = None
    legend_y: float | None = None
    legend_cex: float = 1

    box_palette: Any = 0
    pal_thresh: float | None = None
    pal_node_fun: bool = False
    box_col: Any = 0
    border_col: Any = None
    shadow_col: Any = 0
    shadow_offset: float = 0.4
    col: Any = None
    font: Any = 1
    family: str | None = None
    lty: Any = 1
    lwd: Any = 1
    round: float = 1
    leaf_round: float | None = None

    under_cex: float = 0.8
    under_col: Any = None
    under_font: Any = None

    split_cex: float = 1
    split_col: Any = None
    split_font: Any = 2
    split_family: str | None = None
    split_box_col: Any = 0
    split_border_col: Any = 0
    split_shadow_col: Any = 0
    split_lty: Any = 1
    split_lwd: Any = 1
    split_round: float = 0

    branch: float | None = None
    branch_col: Any = None
    branch_lty: Any = 1
    branch_lwd: Any = 1
    branch_type: Any = 0
    branch_tweak: float = 1

    nn: bool = False
    ni: bool = False
    yesno: int = 1
    yes_text: str = "yes"
    no_text: str = "no"
    nn_cex: float = 0.75
    nn_col: Any = None
    nn_font: Any = 3
    nn_family: str | None = None
    nn_box_col: Any = 0
    nn_border_col: Any = None
    nn_lty: Any = 1
    nn_lwd: Any = 1
    nn_round: float = 0.3

    def __post_init__(self) -> None:
        if self.snip:
            raise ValueError("Trees cannot be snipped with the mouse. Draw snip_rpart(fit, nodes) instead.")
        for name, allowed in (("type", range(6)), ("yesno", range(3))):
            if getattr(self, name) not in allowed:
                raise ValueError(
                    f"{name} must be a whole number from 0 to {allowed[-1]}, not {getattr(self, name)!r}."
                )
        for name in (
            "cex",
            "tweak",
            "cex_main",
            "legend_cex",
            "under_cex",
            "split_cex",
            "nn_cex",
            "branch_tweak",
        ):
            self._check(name, 0.01, 100)
        for name in ("gap", "space", "yspace", "minbranch", "round", "leaf_round", "split_round", "nn_round"):
            self._check(name, 0, 100)
        self._check("shadow_offset", 0, 10)
        self._check("branch", 0, 1)
        self._check("max_depth", 0, np.inf)
        self._check("wrap", 0, 10_000)
        size = self.figsize
        is_pair = size is not None and np.iterable(size) and len(size) == 2
        if size is not None and not (is_pair and all(isinstance(each, Real) and each > 0 for each in size)):
            raise ValueError(f"figsize must be a width and a height in inches, such as (8, 5), not {size!r}.")

    def _check(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
            raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}.")

    @property
    def shoulder(self) -> float:
        """How far a branch runs sideways before it descends, as a share of the way to the child."""
        share = (1 if self.fallen_leaves else 0.2) if self.branch is None else self.branch
        return float(share > 0.5) if self.branch_type else share


#: The arguments that shape everything but the labels' text.
LOOK = tuple(field.name for field in fields(Options))


def chosen(arguments: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Those of the named arguments that are given. None, like R's NULL, asks for the default."""
    return {name: arguments[name] for name in names if arguments.get(name) is not None}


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
