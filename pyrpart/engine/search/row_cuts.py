"""The best cut of a numeric predictor, from its rows in R's order and so with R's very arithmetic."""

import math

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.criteria.interface import unsplit_score
from pyrpart.engine.criteria.terms import NO_SLACK
from pyrpart.engine.records import ZERO, Record, Target
from pyrpart.engine.rows.tally import Tally, gather, move_rows, start_high
from pyrpart.engine.search.bounds import any_between, last_wanted
from pyrpart.engine.search.contest import Contest, enter, new_contest
from pyrpart.kernels.compiling import kernel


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
    is_tied: bool,
    rows: Rows,
    tally: Tally,
    edges: Ints,
    bounds: Floats,
    highest: float,
    floor: float,
    split: Record,
) -> float:
    """Write the best cut to ``split`` and give its gain. A gain below ``floor`` may be understated.

    ``bounds`` limits the gain in each block of ``edges``, and ``highest`` is the greatest of them. That block
    is scored first, since what it achieves rules out most of the others.
    """
    mass = gather(target, rows, tally)
    unsplit = unsplit_score(target, tally.total, mass)
    wanted = highest
    while True:
        contest = _sweep(target, column, is_tied, rows, tally, mass, unsplit, edges, bounds, wanted)
        tried = wanted
        wanted = max(contest.best - unsplit, floor)
        if not any_between(bounds, wanted, tried):
            break
    if contest.step:
        split["cut"] = midpoint(column[rows[contest.step - 1]], column[rows[contest.step]])
        split["low"] = contest.low_side
    return contest.best - unsplit


@kernel
def _sweep(
    target: Target,
    column: Floats,
    is_tied: bool,
    rows: Rows,
    tally: Tally,
    mass: float,
    unsplit: float,
    edges: Ints,
    bounds: Floats,
    wanted: float,
) -> Contest:
    """Score the cuts in the blocks whose bound reaches ``wanted``. A cut's step is its number of low rows."""
    start_high(tally)
    contest = new_contest(unsplit)
    low_mass = ZERO
    high_mass = mass
    n_low = 0
    for block in range(last_wanted(bounds, wanted) + 1):
        if bounds[block] < wanted:
            continue
        for step in range(max(edges[block], n_low + 1), edges[block + 1] + 1):
            if is_tied and column[rows[step - 1]] == column[rows[step]]:
                continue
            low_mass, high_mass = move_rows(tally, n_low, step, low_mass, high_mass)
            n_low = step
            contest = enter(contest, target, tally, low_mass, high_mass, step, NO_SLACK)
    return contest
