"""The best cut of a numeric predictor, from its bins."""

from typing import NamedTuple

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.criteria.interface import unsplit_score
from pyrpart.engine.criteria.terms import Boxes, Slack, greater
from pyrpart.engine.records import ZERO, Record, Target
from pyrpart.engine.rows.tally import Tally, lay_out, move_rows, start_high
from pyrpart.engine.search.bin_bounds import ROWS_A_BOX, bound_inside, is_mixed
from pyrpart.engine.search.bounds import any_between, last_wanted
from pyrpart.engine.search.contest import Contest, Estimate, enter, new_contest, verdict
from pyrpart.engine.search.groups import Balance, Groups, Taking, is_allowed, move_group
from pyrpart.engine.search.row_cuts import midpoint
from pyrpart.kernels.compiling import kernel


class BinSearch(NamedTuple):
    """One predictor at one node, whose bins are in ``groups``."""

    target: Target
    #: By bin: its value. By row: the predictor.
    values: Floats
    column: Floats
    #: The node's sorted rows if the predictor is pooled, and otherwise empty.
    rows: Rows
    tally: Tally
    groups: Groups
    taking: Taking
    minbucket: int
    #: The slack for scores, which is none if the sums are exact, and that for bounds, which round anyway.
    slack: Slack
    bound_slack: Slack
    #: Scratch.
    boxes: Boxes


@kernel
def estimate_cut(search: BinSearch, bounds: Floats, highest: float, floor: float, split: Record) -> Estimate:
    """Write the best cut to ``split``. A gain below ``floor`` may be understated.

    As in ``best_cut``, the slot with the ``highest`` of the ``bounds`` is scored first.
    """
    unsplit = unsplit_score(search.target, search.tally.total, search.taking.mass)
    rate = search.tally.total[0] / search.taking.mass
    wanted = highest
    to_reach = floor
    while True:
        contest = _sweep(search, unsplit, bounds, wanted, to_reach)
        estimate = verdict(contest, search.target, unsplit, rate, search.slack)
        # A cut whose bound is below the least that R can make of the winner cannot be R's choice.
        to_reach = greater(contest.best - unsplit - estimate.error, floor)
        if not any_between(bounds, to_reach, wanted):
            break
        wanted = to_reach
    if contest.step:
        split["low"] = contest.low_side
        if len(search.rows):
            lower = search.column[search.rows[contest.step - 1]]
            upper = search.column[search.rows[contest.step]]
        else:
            lower = search.values[search.groups.bin[contest.step - 1]]
            upper = search.values[search.groups.bin[contest.step]]
        split["cut"] = midpoint(lower, upper)
    return estimate


@kernel
def _sweep(search: BinSearch, unsplit: float, bounds: Floats, wanted: float, to_reach: float) -> Contest:
    """Score the slots whose bound reaches ``wanted``, and inside them the cuts that might gain ``to_reach``.

    A cut's step is its number of low rows if the predictor is pooled, and otherwise of low slots.
    """
    tally = search.tally
    start_high(tally)
    contest = new_contest(unsplit)
    balance = Balance(ZERO, search.taking.mass, 0, search.taking.n_rows)
    for slot in range(last_wanted(bounds, wanted) + 1):
        is_wanted = bounds[slot] >= wanted
        if is_wanted and is_mixed(search.values, search.groups, slot):
            end = balance.n_low + search.groups.size[slot]
            while balance.n_low < end:
                count = min(end - balance.n_low, len(search.boxes.least) * ROWS_A_BOX)
                contest, balance = _score_inside(search, count, to_reach, contest, balance)
            continue
        balance = move_group(tally, search.groups, slot, 1, balance)
        if is_wanted and is_allowed(balance, search.minbucket):
            step = balance.n_low if len(search.rows) else slot + 1
            contest = enter(
                contest, search.target, tally, balance.low_mass, balance.high_mass, step, search.slack
            )
    return contest


@kernel
def _score_inside(
    search: BinSearch, count: int, to_reach: float, contest: Contest, before: Balance
) -> tuple[Contest, Balance]:
    """Move the next ``count`` rows of a mixed bin, scoring the cuts that might gain ``to_reach``."""
    tally = search.tally
    rows = search.rows[before.n_low :]
    lay_out(search.target, rows[:count], search.taking.centre, tally)
    bounds = bound_inside(
        search.target, tally, search.taking, count, before.low_mass, search.bound_slack, search.boxes
    )
    low_mass = before.low_mass
    high_mass = before.high_mass
    moved = 0
    for begin in range(0, count, ROWS_A_BOX):
        if bounds[begin // ROWS_A_BOX] < to_reach:
            continue
        for i in range(begin, min(begin + ROWS_A_BOX, count)):
            n_low = before.n_low + i + 1
            if min(n_low, search.taking.n_rows - n_low) < search.minbucket:
                continue
            if search.column[rows[i]] != search.column[rows[i + 1]]:
                low_mass, high_mass = move_rows(tally, moved, i + 1, low_mass, high_mass)
                moved = i + 1
                contest = enter(contest, search.target, tally, low_mass, high_mass, n_low, search.slack)
    low_mass, high_mass = move_rows(tally, moved, count, low_mass, high_mass)
    return contest, Balance(low_mass, high_mass, before.n_low + count, before.n_high - count)
