"""How rpart.plot rounds numbers, and how many digits a cut needs so that its text does not mislead.

R rounds to two digits, which turns latitudes cut at 37.73 and 37.76 into ``lat is 38 to 38``.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import whole_number
from pyrpart.formula import Variable
from pyrpart.formula.columns.times import DURATION_DECIMALS
from pyrpart.model.model import Model, once_per_fit
from pyrpart.rbase.numbers import ALL_DIGITS, MAX_DIGITS, format_number
from pyrpart.text.conditions import Condition, CutText, path_conditions

#: The significant digits of R's labels and rules, unless it is told otherwise, and the most that it allows.
USUAL_DIGITS = 2
MOST_DIGITS = 8
#: Those of R's console.
CONSOLE_DIGITS = 7
#: The share of a node's rows that a rounded cut may put on the wrong side.
_TOLERATED_SHARE = 0.1
#: A forced cut of up to this many digits is shown as typed. A longer one, such as the midpoint that ``<=``
#: gives, is rounded as far as moves no row.
_TYPED_DIGITS = 10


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


def label_cut(variable: Variable, cut: float, roundint: bool, digits: int) -> float:
    """The number that R rounds to make a cut's text. With more digits than R allows, a nudge would show."""
    if roundint and variable.whole:
        return whole_cut(cut)
    return cut if digits > MOST_DIGITS else nudged(cut)


def shortest_roundings(cut: float, is_close: Callable[[float], object]) -> Iterator[float]:
    """The cut rounded down, and then up, each time to the fewest digits with which it ``is_close``."""
    exact = Decimal(cut)
    for direction in (ROUND_FLOOR, ROUND_CEILING):
        # `roundint` makes a cut whole, which for one below 1 goes farther than its first digit.
        whole = [exact.to_integral_value(direction)] if abs(cut) < 1 else []
        by_digits = (Context(digits, direction).plus(exact) for digits in range(1, ALL_DIGITS))
        roundings = filter(math.isfinite, map(float, chain(whole, by_digits)))
        yield next(filter(is_close, roundings), cut)


class CutRange(NamedTuple):
    """How far a node's cut may be rounded. The ends are roundings of the cut, and so disclose no row."""

    #: From ``low`` to ``high``, at most a tenth of the node's rows change sides.
    low: float
    high: float
    #: From ``exact_low`` to ``exact_high``, no training row changes sides, in this node or any other.
    exact_low: float
    exact_high: float


def numeric_splits(fit: Model) -> list[tuple[int, int, int, float]]:
    """The position, number, variable and cut of each node that is split on a number or duration."""
    tree = fit.tree
    inner = np.flatnonzero(~tree.is_leaf)
    columns = inner, tree.number[inner], tree.primary_vars, tree.splits.cut[tree.primary[inner]]
    return [
        (at, number, var, cut)
        for at, number, var, cut in zip(*(column.tolist() for column in columns), strict=True)
        if not math.isnan(cut) and fit.variables[var].kind not in ("date", "datetime")
    ]


@once_per_fit
def cut_ranges(fit: Model) -> dict[int, CutRange]:
    """The range of each of `numeric_splits`, by node number: measured on the training rows, or as saved."""
    if fit.training is None:
        return {node: CutRange(*ends) for node, ends in fit.cut_ranges.items()}
    x = fit.training.frame.x
    rows = fit.tree.rows_in(fit.training.position, np.arange(len(fit.tree)))
    sorted_column = cache(lambda var: np.sort(x[var]))
    set_by_hand = {each.node for each in fit.forced if each.fixed}
    ranges = {}
    for at, number, var, cut in numeric_splits(fit):
        if math.isinf(cut):
            continue
        variable = fit.variables[var]
        near = exact = _leeway(variable, sorted_column(var), cut, 0)
        if number not in set_by_hand:
            near = _leeway(variable, np.sort(x[var][rows[at]]), cut, int(_TOLERATED_SHARE * len(rows[at])))
        elif float(f"{cut:.{_TYPED_DIGITS}g}") == cut:
            near = exact = (cut, whole_cut(cut) if variable.whole else cut)
        ranges[number] = CutRange(*near, *exact)
    return ranges


def rows_moved(variable: Variable, ordered: Floats, cut: float, shown: float) -> int:
    """How many of a variable's sorted values change sides if the cut is written as ``shown``."""
    readings = [shown]
    if variable.kind == "duration":
        # A duration is read as whole seconds plus a fraction, so a row of 1.57 holds 1.5699999999999998.
        readings.append(shown // 1 + round(shown % 1, DURATION_DECIMALS))
    n_below = ordered.searchsorted(cut)
    return max(abs(int(ordered.searchsorted(each) - n_below)) for each in readings)


def _leeway(variable: Variable, ordered: Floats, cut: float, tolerated: int) -> tuple[float, ...]:
    """The cut rounded down, and then up, as far as moves no more than ``tolerated`` of the sorted values."""
    return tuple(shortest_roundings(cut, lambda each: rows_moved(variable, ordered, cut, each) <= tolerated))


def _misleading(
    texts: Mapping[float, str], nodes: list[tuple[float, CutRange | None, Condition]]
) -> set[float]:
    """The cuts of one variable whose text misleads, given each node's cut, range and condition from above."""
    shown = {cut: float(text) for cut, text in texts.items()}
    far = set()
    alike = set()
    for cut, allowed, above in nodes:
        # A model that has no ranges, such as one from R, can only keep its cuts apart.
        if allowed and not allowed.low <= shown[cut] <= allowed.high:
            far.add(cut)
        for bound in (above.low, above.high):
            if bound is not None and bound != cut and shown[min(cut, bound)] >= shown[max(cut, bound)]:
                alike |= {cut, bound}
    # A cut that is too far off may be the only reason why a pair reads alike, so it is mended first.
    return far or {cut for cut in alike if shown[cut] != cut}


def cut_writer(
    fit: Model, write: Callable[[Variable, dict[float, int]], list[str]], digits: int, add_digits: bool
) -> CutText:
    """Writes the cuts of the primary splits. ``write`` is given all of a variable's, each with its digits.

    With ``add_digits``, a cut gets more than ``digits`` for as long as its text would misplace over a
    tenth of its node's training rows, or would read as another cut on its path does.
    """
    ranges = cut_ranges(fit) if add_digits else {}
    paths = path_conditions(fit) if add_digits else [{}] * len(fit.tree)
    nodes = defaultdict(list)
    for at, number, var, cut in numeric_splits(fit):
        if fit.variables[var].kind != "duration":
            nodes[var].append((cut, ranges.get(number), paths[at].get(var) or Condition(var)))
    texts = {}
    for var, tested in nodes.items():
        needed = {cut: digits for cut, _, _ in tested}
        while True:
            texts[var] = dict(zip(needed, write(fit.variables[var], needed), strict=True))
            short = [cut for cut in _misleading(texts[var], tested) if needed[cut] < ALL_DIGITS]
            if not short:
                break
            needed |= {cut: needed[cut] + 1 for cut in short}
    # A cut on a date or a duration shows as one.
    return lambda var, cut: texts[var][cut] if var in texts else fit.variables[var].cut_text(cut)
