"""The scores of every candidate split, where growing keeps only the best.

A table has a row for each candidate: its score, then each side's *own score*. A side's impurity is the sum of
its rows' scores in leaves of their own, less its own score.
"""

from pyrpart.common.arrays import Floats, Ints, Rows, Sides
from pyrpart.engine.cart.factor_splits import divide_levels
from pyrpart.engine.cart.numeric_splits import midpoint
from pyrpart.engine.criteria.amounts import NO_SLACK, weight_of
from pyrpart.engine.criteria.gini_and_information import has_classes
from pyrpart.engine.criteria.interface import (
    gain_unit,
    impurity,
    is_centred,
    row_spread,
    score,
    unsplit_score,
)
from pyrpart.engine.criteria.least_squares import weighted_mean
from pyrpart.engine.nodes.running_sums import Groups, RunningSums, gather, group_rows, move_rows, start_high
from pyrpart.engine.records import ZERO, Matrix, Target
from pyrpart.kernels.compiling import entry, kernel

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
    return -impurity(target, scratch, mass, 0.0, centre)


@kernel
def _score_sides(
    target: Target,
    low: Floats,
    high: Floats,
    masses: tuple[float, float],
    centre: float,
    scratch: Floats,
    row: Floats,
) -> None:
    row[0] = score(target, low, high, masses[0], masses[1])
    row[1] = _own_score(target, low, masses[0], centre, scratch)
    row[2] = _own_score(target, high, masses[1], centre, scratch)


@entry
def score_cuts(
    target: Target,
    column: Floats,
    rows: Rows,
    running: RunningSums,
    centre: float,
    places: Ints,
    cuts: Floats,
    table: Matrix,
) -> None:
    """Score the cut before each place in the sorted rows."""
    masses = (ZERO, gather(target, rows, running))
    start_high(running, masses[1], len(rows))
    n_low = 0
    for cut in range(len(places)):
        masses = move_rows(running, n_low, places[cut], masses[0], masses[1])
        n_low = places[cut]
        cuts[cut] = midpoint(column[rows[n_low - 1]], column[rows[n_low]])
        _score_sides(target, running.low, running.high, masses, centre, running.total, table[cut])


@entry
def score_sums(
    target: Target,
    low: Matrix,
    high: Matrix,
    low_mass: Floats,
    high_mass: Floats,
    centre: float,
    running: RunningSums,
    table: Matrix,
) -> None:
    """Score divisions whose sides have been summed."""
    for each in range(len(table)):
        _score_sides(
            target,
            low[each],
            high[each],
            (low_mass[each], high_mass[each]),
            centre,
            running.total,
            table[each],
        )


@entry
def search_levels(
    target: Target,
    column: Floats,
    rows: Rows,
    running: RunningSums,
    groups: Groups,
    minbucket: int,
    sides: Sides,
    progress_flags: Ints,
) -> float:
    """Run the grower's search, which leaves the levels' sums in ``groups``, and give its gain."""
    present = group_rows(target, column, len(sides), rows, running, groups)
    return divide_levels(
        target, running, groups, present, minbucket, NO_SLACK, False, True, sides, progress_flags
    ).gain


@entry
def unit_of_improvement(target: Target, risk: float) -> float:
    return gain_unit(target, risk)
