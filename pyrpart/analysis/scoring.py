"""The engine's scores for every cut, where growing keeps only the best.

Each kernel fills a table with a row for each cut: its score, then each side's own part of that.
"""

import numpy as np

from pyrpart.arrays import Floats, Ints, Rows, Sides
from pyrpart.engine.criteria import Tally, gather, score, unsplit_score
from pyrpart.engine.cuts import midpoint
from pyrpart.engine.records import ANOVA, ZERO, Target
from pyrpart.engine.subsets import Groups, best_subset
from pyrpart.rbase.jit import allocating_kernel, entry

COLUMNS = 3


@allocating_kernel
def _own_score(target: Target, sums: Floats, mass: float) -> float:
    """One side's part of a cut's score."""
    if target.criterion == ANOVA:
        return sums[0] * sums[0] / mass
    # Subtracting a class's last row can leave a trace below 0, whose entropy would be NaN.
    return unsplit_score(target.criterion, target.altered_prior, np.maximum(sums, 0.0), mass)


@allocating_kernel
def _record(target: Target, left: Floats, right: Floats, low: float, high: float, row: Floats) -> None:
    row[0] = score(target.criterion, target.altered_prior, left, right, low, high)
    row[1], row[2] = _own_score(target, left, low), _own_score(target, right, high)


@entry
def score_cuts(
    target: Target, column: Floats, rows: Rows, tally: Tally, places: Ints, cuts: Floats, table: Floats
) -> float:
    """Score the cut before each place in the sorted rows. Gives the score without a cut."""
    mass, _ = gather(target, rows, tally)
    left, right, low, high, moved = tally.left, tally.right, ZERO, mass, 0
    for k in range(len(left)):
        left[k], right[k] = 0.0, tally.total[k]
    for cut in range(len(places)):
        for i in range(moved, places[cut]):
            channel = tally.channel[i] if len(left) > 1 else np.uint32(0)
            left[channel] += tally.amount[i]
            right[channel] -= tally.amount[i]
            low, high = low + tally.mass[i], high - tally.mass[i]
        moved = places[cut]
        cuts[cut] = midpoint(column[rows[moved - 1]], column[rows[moved]])
        _record(target, left, right, low, high, table[cut])
    return unsplit_score(target.criterion, target.altered_prior, tally.total, mass)


@entry
def search_levels(
    target: Target, column: Floats, rows: Rows, tally: Tally, groups: Groups, minbucket: int, sides: Sides
) -> tuple[float, float]:
    """Run the engine's search, which leaves its sums in ``groups``. Gives its rise, and the score before."""
    gain, _ = best_subset(target, column, rows, tally, groups, minbucket, sides, np.zeros(1, np.int64))
    mass, _ = gather(target, rows, tally)
    return gain, unsplit_score(target.criterion, target.altered_prior, tally.total, mass)


@entry
def score_sums(target: Target, left: Floats, right: Floats, low: Floats, high: Floats, table: Floats) -> None:
    """Score divisions whose sides have been summed."""
    for cut in range(len(table)):
        _record(target, left[cut], right[cut], low[cut], high[cut], table[cut])
