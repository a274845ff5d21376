"""How R writes names, levels and numbers, mostly as rpart.plot does, and how many digits a cut needs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import whole_number
from pyrpart.formula import Variable
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model, Training
from pyrpart.rbase.numbers import MAX_DIGITS, format_g, format_number, format_vector, signif
from pyrpart.text.conditions import path_conditions

#: The significant digits of R's labels and rules, unless it is told otherwise, and the most that it allows.
USUAL_DIGITS = 2
MOST_DIGITS = 8
CONSOLE_DIGITS = 7


@dataclass(frozen=True)
class Phrasing:
    """R's arguments for the wording of a condition."""

    digits: int
    #: Whether a cut gets more digits where it would mislead, as it does unless the user gave ``digits``.
    add_digits: bool
    varlen: int
    faclen: int
    roundint: bool
    clip_facs: bool
    facsep: str
    eq: str
    lt: str
    ge: str


def format_signif(values: Iterable[float], digits: int) -> list[str]:
    """R's ``format(signif(values, digits))``, which never shows more than 7 digits but in whole numbers."""
    return format_vector(np.array([signif(value, digits) for value in values]))


def each_g(values: Floats, digits: int) -> list[str]:
    """Each number by itself, as C's ``%g`` writes it."""
    return [format_g(value, digits) for value in values.tolist()]


def label_digits(digits: int | None) -> int:
    """The digits that labels use. A negative number asks for R's plain ``format()``, and 0 for seven."""
    if digits is None:
        return USUAL_DIGITS
    digits = whole_number("digits", digits, (-MAX_DIGITS, MAX_DIGITS))
    return max(-MOST_DIGITS, min(digits or CONSOLE_DIGITS, MOST_DIGITS))


def label_number(x: float, digits: int) -> str:
    """A number in a picture. Outside 0.001 to 9999 its exponent is a multiple of three.

    >>> label_number(15743.46, 2), label_number(15743.46, -2), label_number(0.0585, 2)
    ('16e+3', '15743', '0.059')
    """
    if digits < 0 or x == 0 or 0.001 <= abs(x) <= 9999 or not 1e-300 < abs(x) < math.inf:
        return format_number(x, abs(digits))
    exponent = 3 * (Decimal(str(x)).adjusted() // 3)
    if exponent > 0 and abs(x) == float(f"1e{exponent}"):
        exponent -= 3  # R writes a million as 1000e+3
    return f"{format_number(x / 10.0**exponent, digits)}e{exponent:+d}"


def whole_cut(cut: float) -> float:
    """The whole number that divides whole numbers as the cut does."""
    return float(np.ceil(cut)) + 0.0


def nudged(cut: float, place: int = 10) -> float:
    """A hair more than the cut, so that a final 5 rounds up: ``x < 12.5`` shows as ``x < 13``.

    The hair is 1 in this decimal ``place``, and shrinks with a cut below 1 so that it never shows.
    """
    if cut == 0 or not math.isfinite(cut):
        return cut
    return cut + 10.0 ** (min(math.floor(math.log10(abs(cut))), 0) - place)


def label_cut(variable: Variable, cut: float, roundint: bool) -> float:
    """The number that R rounds to make a cut's text."""
    return whole_cut(cut) if roundint and variable.whole else nudged(cut)


def long_cut(variable: Variable, cut: float, roundint: bool, digits: int) -> str:
    """A cut with more digits than R allows. Its nudge would show here, so there is none."""
    return format_number(whole_cut(cut) if roundint and variable.whole else cut, digits)


def first_rounding(x: float) -> float:
    """The ten digits that R keeps of a rule's number before it sorts and formats it."""
    return float(format_number(x, 10) if 1e10 <= abs(x) < 1e15 else f"{x:.10g}")


# How many digits a cut needs, in rules and pictures alike, so that its text does not mislead.
# R rounds to two digits, which turns latitudes cut at 37.73 and 37.76 into ``lat is 38 to 38``.

#: Enough digits to tell any two doubles apart.
ALL_DIGITS = 17
#: The share of a node's rows that a rounded cut may put on the wrong side.
_TOLERATED_SHARE = 0.1
#: A forced cut of up to this many digits is shown as typed. A longer one, such as the midpoint that ``<=``
#: gives, is rounded as far as moves no row.
_TYPED_DIGITS = 10

#: Given a variable's position, and the digits for each of its cuts, it returns the text of each cut.
CutWriter = Callable[[int, Mapping[float, int]], dict[float, str]]


class CutRange(NamedTuple):
    """How far a node's cut may be rounded. The ends are roundings of the cut, and so disclose no row."""

    #: From ``low`` to ``high``, at most a tenth of the node's rows change sides.
    low: float
    high: float
    #: From ``exact_low`` to ``exact_high``, no training row changes sides, in this node or any other.
    exact_low: float
    exact_high: float


_MEASURED: WeakKeyDictionary[Model, dict[int, CutRange]] = WeakKeyDictionary()


def cut_ranges(fit: Model) -> dict[int, CutRange]:
    """The range of each cut on a number, by node number: measured on the training rows, or as saved."""
    if fit.training is None:
        return {node: CutRange(*ends) for node, ends in fit.cut_ranges.items()}
    if fit not in _MEASURED:
        _MEASURED[fit] = _measure(fit, fit.training)
    return _MEASURED[fit]


def _numeric_splits(fit: Model) -> Iterator[tuple[int, int, float]]:
    """The position, the variable and the cut of each node that is split on a number."""
    tree = fit.tree
    for at in np.flatnonzero(~tree.is_leaf).tolist():
        var = tree.splits.var.item(tree.primary[at])
        cut = tree.splits.cut.item(tree.primary[at])
        if not math.isnan(cut) and fit.variables[var].kind not in TIMES:
            yield at, var, cut


def _measure(fit: Model, training: Training) -> dict[int, CutRange]:
    tree = fit.tree
    # Nodes are in depth-first order, so in this order of the rows each node's are side by side.
    rows = np.argsort(training.position, kind="stable")
    starts = np.searchsorted(training.position, np.arange(len(tree) + 1), sorter=rows)
    last_leaf = np.arange(len(tree))
    for at in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        last_leaf[at] = last_leaf[tree.right[at]]

    columns: dict[int, Floats] = {}
    set_by_hand = {each.node for each in fit.forced if each.fixed}
    ranges = {}
    for at, var, cut in _numeric_splits(fit):
        if math.isinf(cut):
            continue
        x = training.frame.x[var]
        if var not in columns:
            columns[var] = np.sort(x)
        in_node = np.sort(x[rows[starts[at] : starts[last_leaf[at] + 1]]])
        number = tree.number.item(at)
        exact = tuple(_farthest_roundings(cut, columns[var], 0))
        if number not in set_by_hand:
            near = tuple(_farthest_roundings(cut, in_node, int(_TOLERATED_SHARE * len(in_node))))
        elif float(f"{cut:.{_TYPED_DIGITS}g}") == cut:
            near = exact = (cut, whole_cut(cut) if fit.variables[var].whole else cut)
        else:
            near = exact
        ranges[number] = CutRange(*near, *exact)
    return ranges


def _farthest_roundings(cut: float, ordered: Floats, tolerated: int) -> Iterator[float]:
    """The cut rounded down, and then up, as far as moves no more than ``tolerated`` of the sorted values."""
    n_below = ordered.searchsorted(cut)
    exact = Decimal(cut)
    for direction in (ROUND_FLOOR, ROUND_CEILING):
        # `roundint` makes a cut whole, which for one below 1 goes farther than its first digit.
        whole = [exact.to_integral_value(direction)] if abs(cut) < 1 else []
        by_digits = (Context(digits, direction).plus(exact) for digits in range(1, ALL_DIGITS))
        roundings = filter(math.isfinite, map(float, chain(whole, by_digits)))
        yield next(
            (each for each in roundings if abs(ordered.searchsorted(each) - n_below) <= tolerated), cut
        )


@dataclass
class _Demands:
    """What the texts of one variable's cuts must meet."""

    #: For each cut, the least and the most that its text may say.
    limits: dict[float, tuple[float, float]] = field(default_factory=dict)
    #: Pairs of cuts, the lower first, that are neighbours on some path.
    neighbours: set[tuple[float, float]] = field(default_factory=set)

    def unmet(self, texts: Mapping[float, str]) -> set[float]:
        """The cuts whose text misleads."""
        shown = {cut: float(text) for cut, text in texts.items()}
        far = {cut for cut, (low, high) in self.limits.items() if not low <= shown[cut] <= high}
        alike = [(lower, upper) for lower, upper in self.neighbours if shown[lower] >= shown[upper]]
        # A cut that is too far off may be the only reason why a pair reads alike, so it is mended first.
        return far or {cut for pair in alike for cut in pair if shown[cut] != cut}


def _demands(fit: Model) -> dict[int, _Demands]:
    """By variable. A model that has no ranges, such as one from R, can only keep its cuts apart."""
    ranges = cut_ranges(fit)
    paths = path_conditions(fit)
    demands: dict[int, _Demands] = defaultdict(_Demands)
    for at, var, cut in _numeric_splits(fit):
        low, high = demands[var].limits.get(cut, (-math.inf, math.inf))
        if own := ranges.get(fit.tree.number.item(at)):
            low = max(low, own.low)
            high = min(high, own.high)
        demands[var].limits[cut] = low, high
        if above := paths[at].get(var):
            others = (each for each in (above.low, above.high) if each is not None and each != cut)
            demands[var].neighbours.update((min(cut, other), max(cut, other)) for other in others)
    return demands


def cut_texts(fit: Model, write: CutWriter, digits: int, add_digits: bool) -> dict[int, dict[float, str]]:
    """The text of each of the tree's cuts on a number, by variable and then by cut.

    With ``add_digits``, a cut gets more than ``digits`` for as long as its text would misplace over a
    tenth of its node's training rows, or would read as another cut on its path does.
    """
    if not add_digits:
        asked: dict[int, dict[float, int]] = defaultdict(dict)
        for _, var, cut in _numeric_splits(fit):
            asked[var][cut] = digits
        return {var: write(var, each) for var, each in asked.items()}
    texts = {}
    for var, demands in _demands(fit).items():
        needed = dict.fromkeys(demands.limits, digits)
        texts[var] = write(var, needed)
        while short := [cut for cut in demands.unmet(texts[var]) if needed[cut] < ALL_DIGITS]:
            needed |= {cut: needed[cut] + 1 for cut in short}
            texts[var] = write(var, needed)
    return texts


def exact_ranges(fit: Model) -> dict[tuple[int, float], tuple[float, float]]:
    """By variable and cut, the least and the most that divide all the training rows as the cut does."""
    ranges = cut_ranges(fit)
    found = {}
    for at, var, cut in _numeric_splits(fit):
        own = ranges.get(fit.tree.number.item(at))
        found[var, cut] = (own.exact_low, own.exact_high) if own else (cut, cut)
    return found
