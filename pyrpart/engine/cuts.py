"""The best cut of a numeric predictor."""

import math

import numpy as np

from pyrpart.arrays import LEFT, RIGHT, Floats, Ints, Rows
from pyrpart.engine.criteria import Tally, gather, mean_of, score, unsplit_score
from pyrpart.engine.records import ANOVA, Record, Target
from pyrpart.rbase.jit import inner_kernel, kernel


@kernel
def midpoint(lower: float, upper: float) -> float:
    """A cut that ``lower`` is below and ``upper`` is not."""
    middle = (lower + upper) / 2
    if abs(middle) == math.inf:
        middle = lower / 2 + upper / 2
    return middle if middle > lower else upper


@kernel
def best_cut(
    target: Target,
    column: Floats,
    tied: bool,
    rows: Rows,
    tally: Tally,
    edges: Ints,
    bounds: Floats,
    highest: float,
    floor: float,
    split: Record,
) -> float:
    """Write the best cut to ``split`` and give its rise in score, if that reaches ``floor``.

    ``bounds`` limits the rise in each block of ``edges``, and ``highest`` is the greatest of them. The
    most promising block goes first, as what it achieves rules out most of the others.
    """
    mass, _ = gather(target, rows, tally)
    gain, wanted = 0.0, highest
    while True:
        last = len(edges) - 3
        while last > 1 and bounds[last] < wanted:
            last -= 1
        gain = _sweep(target, column, tied, rows, tally, mass, edges[: last + 2], bounds, wanted, split)
        tried, wanted = wanted, max(gain, floor)
        again = False
        for block in range(1, len(edges) - 2):
            again |= wanted <= bounds[block] < tried
        if not again:
            return gain


@inner_kernel
def _move(tally: Tally, begin: int, end: int, low: float, high: float) -> tuple[float, float]:
    """Move rows from the high side to the low one, and give the sides' new masses."""
    amount, mass, left, right = tally.amount, tally.mass, tally.left, tally.right
    if len(left) == 1:
        left_sum, right_sum = left[0], right[0]
        for i in range(np.uint64(begin), np.uint64(end)):
            left_sum, right_sum = left_sum + amount[i], right_sum - amount[i]
            low, high = low + mass[i], high - mass[i]
        left[0], right[0] = left_sum, right_sum
    else:
        for i in range(np.uint64(begin), np.uint64(end)):
            left[tally.channel[i]] += amount[i]
            right[tally.channel[i]] -= amount[i]
            low, high = low + mass[i], high - mass[i]
    return low, high


@kernel
def _sweep(
    target: Target,
    column: Floats,
    tied: bool,
    rows: Rows,
    tally: Tally,
    mass: float,
    edges: Ints,
    bounds: Floats,
    wanted: float,
    split: Record,
) -> float:
    """Score the cuts of the blocks whose bound reaches ``wanted``."""
    criterion, prior, left, right = target.criterion, target.altered_prior, tally.left, tally.right
    for k in range(len(left)):
        left[k], right[k] = 0.0, tally.total[k]
    best = start = unsplit_score(criterion, prior, tally.total, mass)
    low, high, moved, best_at = 0.0, mass, 0, 0
    for block in range(1, len(edges) - 1):
        if bounds[block] < wanted:
            continue
        for at in range(max(edges[block], moved + 1), edges[block + 1] + 1):
            if tied and column[rows[at - 1]] == column[rows[at]]:
                continue
            low, high = _move(tally, moved, at, low, high)
            moved, candidate = at, score(criterion, prior, left, right, low, high)
            if candidate > best:
                best, best_at = candidate, at
                if criterion == ANOVA:
                    lower = left[0] < right[0]
                else:
                    lower = mean_of(criterion, prior, left, low) < mean_of(criterion, prior, right, high)
                split["low"] = LEFT if lower else RIGHT
    if best_at:
        split["cut"] = midpoint(column[rows[best_at - 1]], column[rows[best_at]])
    return best - start
