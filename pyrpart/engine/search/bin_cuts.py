"""The best cut of a numeric predictor, from its bins."""

from pyrpart.arrays import Floats, Rows
from pyrpart.engine.compiling import kernel
from pyrpart.engine.criteria.interface import unsplit_score
from pyrpart.engine.criteria.terms import Slack, greater
from pyrpart.engine.records import ZERO, Record, Target
from pyrpart.engine.rows.tally import Tally, lay_out, move_rows, start_high
from pyrpart.engine.search.bin_bounds import is_mixed
from pyrpart.engine.search.bounds import any_between, last_wanted
from pyrpart.engine.search.contest import Contest, Estimate, enter, new_contest, verdict
from pyrpart.engine.search.groups import Balance, Groups, Taking, is_allowed, move_group
from pyrpart.engine.search.row_cuts import midpoint


@kernel
def estimate_cut(
    target: Target,
    values: Floats,
    column: Floats,
    rows: Rows,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    minbucket: int,
    slack: Slack,
    bounds: Floats,
    highest: float,
    floor: float,
    split: Record,
) -> Estimate:
    """Write the best cut to ``split``. A gain below ``floor`` may be understated.

    ``values`` are the bins' own. ``rows`` are the node's sorted rows if the predictor is pooled, and
    otherwise empty. As in ``best_cut``, the slot with the ``highest`` of the ``bounds`` is scored first.
    """
    unsplit = unsplit_score(target, tally.total, taking.mass)
    rate = tally.total[0] / taking.mass
    wanted = highest
    while True:
        contest = _sweep(
            target, values, column, rows, tally, groups, taking, minbucket, slack, unsplit, bounds, wanted
        )
        estimate = verdict(contest, target, unsplit, rate, slack)
        # A cut whose bound is below the least that R can make of the winner cannot be R's choice.
        tried = wanted
        wanted = greater(contest.best - unsplit - estimate.error, floor)
        if not any_between(bounds, wanted, tried):
            break
    if contest.step:
        split["low"] = contest.low_side
        if len(rows):
            split["cut"] = midpoint(column[rows[contest.step - 1]], column[rows[contest.step]])
        else:
            split["cut"] = midpoint(values[groups.bin[contest.step - 1]], values[groups.bin[contest.step]])
    return estimate


@kernel
def _sweep(
    target: Target,
    values: Floats,
    column: Floats,
    rows: Rows,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    minbucket: int,
    slack: Slack,
    unsplit: float,
    bounds: Floats,
    wanted: float,
) -> Contest:
    """Score the cuts of the slots whose bound reaches ``wanted``.

    A cut's step is its number of low rows if the predictor is pooled, and otherwise of low slots.
    """
    start_high(tally)
    contest = new_contest(unsplit)
    balance = Balance(ZERO, taking.mass, 0, taking.n_rows)
    for slot in range(last_wanted(bounds, wanted) + 1):
        is_wanted = bounds[slot] >= wanted
        if is_wanted and is_mixed(values, groups, slot):
            inside = rows[balance.n_low : balance.n_low + groups.size[slot]]
            lay_out(target, inside, taking.centre, tally)
            for i in range(len(inside)):
                low_mass, high_mass = move_rows(tally, i, i + 1, balance.low_mass, balance.high_mass)
                balance = Balance(low_mass, high_mass, balance.n_low + 1, balance.n_high - 1)
                if (
                    i + 1 < len(inside)
                    and column[inside[i]] != column[inside[i + 1]]
                    and is_allowed(balance, minbucket)
                ):
                    contest = enter(contest, target, tally, low_mass, high_mass, balance.n_low, slack)
        else:
            balance = move_group(tally, groups, slot, 1, balance)
        if is_wanted and is_allowed(balance, minbucket):
            step = balance.n_low if len(rows) else slot + 1
            contest = enter(contest, target, tally, balance.low_mass, balance.high_mass, step, slack)
    return contest
