"""The scores of every candidate split, where growing keeps only the best.

A table has a row for each candidate: its score, then each side's *own score*. A side's impurity is the sum of
its rows' scores in leaves of their own, less its own score.
"""

from pyrpart.common.arrays import Floats, Ints, Rows, Sides
from pyrpart.engine.cart.factor_splits import divide_levels
from pyrpart.engine.cart.numeric_splits import midpoint
from pyrpart.engine.criteria.amounts import NO_SLACK, GroupSums, weight_of
from pyrpart.engine.criteria.interface import (
    gain_unit,
    has_classes,
    impurity,
    is_centred,
    row_spread,
    unsplit_score,
)
from pyrpart.engine.criteria.least_squares import weighted_mean
from pyrpart.engine.nodes.running_sums import (
    Balance,
    Groups,
    RunningSums,
    SortedRows,
    gather,
    group_rows,
    move_rows,
    score_sides,
    start_high,
)
from pyrpart.engine.records import ZERO, Matrix, Target
from pyrpart.engine.shortcuts.factor_subsets import SubsetWalk
from pyrpart.kernels.compiling import entry, kernel
from pyrpart.kernels.intrinsics import copy

SCORE_COLUMNS = 3


@entry
def describe_rows(target: Target, rows: Rows, running: RunningSums, figures: Matrix) -> tuple[float, float]:
    """For each row: 1, its weight under the priors, and its score in a leaf of its own.

    Gives the rows' mean, and their score without a split.
    """
    mass = gather(target, rows, running)
    centre = weighted_mean(target, rows)[0] if is_centred(target) else running.total[0] / mass
    for i in range(len(rows)):
        figures[i, 0] = 1
        figures[i, 1] = running.mass[i] if has_classes(target) else weight_of(target.weight, rows[i])
        figures[i, 2] = gain_unit(target, 1.0) * row_spread(target, rows[i], centre)
    return centre, unsplit_score(target, running.total, mass)


@kernel
def _own_score(target: Target, amounts: Floats, mass: float, centre: float, scratch: Floats) -> float:
    for k in range(len(amounts)):
        # Subtracting a side's last row can leave a trace below 0, whose logarithm would be NaN.
        scratch[k] = amounts[k] if is_centred(target) else max(amounts[k], ZERO)
    return -impurity(target, GroupSums(scratch, mass, 0.0, centre))


@kernel
def _score_sides(target: Target, running: RunningSums, balance: Balance, centre: float, row: Floats) -> None:
    row[0] = score_sides(target, running, balance)
    row[1] = _own_score(target, running.low, balance.low_mass, centre, running.total)
    row[2] = _own_score(target, running.high, balance.high_mass, centre, running.total)


@entry
def score_cuts(search: SortedRows, centre: float, places: Ints, cuts: Floats, table: Matrix) -> None:
    """Score the cut before each place in the sorted rows."""
    target, running, column, _, rows = search
    balance = start_high(running, gather(target, rows, running), len(rows))
    for cut, n_low in enumerate(places):
        balance = move_rows(running, balance.n_low, n_low, balance)
        cuts[cut] = midpoint(column[rows[n_low - 1]], column[rows[n_low]])
        _score_sides(target, running, balance, centre, table[cut])


@entry
def score_sums(search: SortedRows, centre: float, low: Matrix, high: Matrix, table: Matrix) -> None:
    """Score divisions whose sides have been summed. A side's row has its amounts, then its mass."""
    running = search.running
    for each in range(len(table)):
        copy(low[each, :-1], running.low)
        copy(high[each, :-1], running.high)
        balance = Balance(low[each, -1], high[each, -1], 0, 0)
        _score_sides(search.target, running, balance, centre, table[each])


@entry
def search_levels(search: SortedRows, groups: Groups, minbucket: int, sides: Sides, flags: Ints) -> float:
    """Run the grower's search, which leaves the levels' sums in ``groups``, and give its gain."""
    levels = group_rows(search, groups, minbucket, len(sides))
    return divide_levels(levels, NO_SLACK, SubsetWalk(True, False, flags), sides).gain
