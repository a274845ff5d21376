"""With three or more classes, the best of all subsets of a factor's levels, by branch and bound.

R visits the subsets in reflected Gray code, moving one level at each step, and the first best wins. Any 2^b
steps from a multiple of 2^b move only the first b levels, the *free* ones. Parting a group never lowers the
score, so none of those steps scores more than the fixed levels' two sides and the best division of the free
levels would if they were all kept apart (Koontz, Narendra and Fukunaga, 1975). Such a block is passed over if
that falls short of the best so far.
"""

import math

from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.criteria.interface import unsplit_score
from pyrpart.engine.criteria.terms import NO_SLACK, Slack
from pyrpart.engine.records import STOP, ZERO, Target
from pyrpart.engine.rows.tally import Tally, start_high
from pyrpart.engine.search.contest import Contest, enter, new_contest
from pyrpart.engine.search.groups import Balance, Groups, Taking, is_allowed, toggle
from pyrpart.kernels.compiling import inner_kernel, kernel

#: A bound costs about two scores, so smaller blocks are not worth one.
_FEWEST_FREE = 3
#: A block must fall short by this share of the mass. Through 2^26 steps R's sums drift by under 2e-8 of it,
#: and a score by under 3 × LOG_SLOPE = 120 times that.
_MARGIN = 1e-5

# The last columns of ``Groups.leading``. Its last two rows are scratch.
_MASS = -2
_BEST = -1


@inner_kernel
def _lowest_bit(step: int) -> int:
    """The slot that changes sides at this step."""
    bit = 0
    while not (step >> bit) & 1:
        bit += 1
    return bit


@inner_kernel
def _group_score(target: Target, amounts: Floats, mass: float) -> float:
    return unsplit_score(target, amounts, mass) if mass > 0 else ZERO


@kernel
def best_subset(
    target: Target,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    moving: int,
    minbucket: int,
    slack: Slack,
    can_leap: bool,
    progress_flags: Ints,
) -> Contest:
    """Weigh the subsets of the first ``moving`` slots. A candidate's step is its place in the Gray code.

    Unless it ``can_leap`` over a block, it moves the levels through every step, so that its sums round as
    R's.
    """
    channels = len(tally.total)
    leading = groups.leading
    leading[0, :] = 0.0
    count = 0
    for free in range(1, moving):
        slot = free - 1
        count += groups.size[slot]
        for k in range(channels):
            leading[free, k] = leading[slot, k] + groups.amount[slot, k]
        leading[free, _MASS] = leading[slot, _MASS] + groups.mass[slot]
        best = leading[slot, _BEST] + _group_score(target, groups.amount[slot], groups.mass[slot])
        # That sets this level apart. For a few levels, the same search finds the best division cheaply.
        if 2 <= free <= moving // 2 + 1:
            few = Tally(
                tally.channel, tally.amount, tally.mass, leading[free, :channels], tally.low, tally.high
            )
            their_rows = Taking(free, count, leading[free, _MASS], 0.0)
            contest = _walk(target, few, groups, their_rows, slot, 1, NO_SLACK, True, progress_flags)
            # If a class rounded below 0, some division's information was NaN, and it may have been the best.
            if contest.runner_up < math.inf:
                best = contest.best
        leading[free, _BEST] = best
    return _walk(target, tally, groups, taking, moving, minbucket, slack, can_leap, progress_flags)


@kernel
def _walk(
    target: Target,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    moving: int,
    minbucket: int,
    slack: Slack,
    can_leap: bool,
    progress_flags: Ints,
) -> Contest:
    start_high(tally)
    groups.is_low[: taking.slots] = 0
    balance = Balance(ZERO, taking.mass, 0, taking.n_rows)
    contest = new_contest(unsplit_score(target, tally.total, taking.mass))
    step = 1
    while step < 1 << moving and not progress_flags[STOP]:
        slot = _lowest_bit(step)
        balance = toggle(tally, groups, slot, balance)
        to_beat = contest.best - _MARGIN * taking.mass
        free = slot
        while free >= _FEWEST_FREE and not _block_bound(target, tally, groups, balance, free) < to_beat:
            free -= 1
        if free < _FEWEST_FREE:
            if is_allowed(balance, minbucket):
                contest = enter(contest, target, tally, balance.low_mass, balance.high_mass, step, slack)
            step += 1
            continue
        if can_leap:
            # A block ends as it began, but for its last free level.
            balance = toggle(tally, groups, free - 1, balance)
        else:
            for inner_step in range(1, 1 << free):
                balance = toggle(tally, groups, _lowest_bit(inner_step), balance)
        step += 1 << free
    return contest


@kernel
def _block_bound(target: Target, tally: Tally, groups: Groups, balance: Balance, free: int) -> float:
    """The most that the block from here can score. Only its last free level can start on the low side."""
    channels = len(tally.total)
    all_free = groups.leading[free]
    fixed_low = groups.leading[-2, :channels]
    fixed_high = groups.leading[-1, :channels]
    last = free - 1
    for k in range(channels):
        free_low = groups.amount[last, k] * groups.is_low[last]
        fixed_low[k] = max(tally.low[k] - free_low, ZERO)
        fixed_high[k] = max(tally.high[k] - (all_free[k] - free_low), ZERO)
    free_low_mass = groups.mass[last] * groups.is_low[last]
    low_score = _group_score(target, fixed_low, balance.low_mass - free_low_mass)
    high_score = _group_score(target, fixed_high, balance.high_mass - (all_free[_MASS] - free_low_mass))
    return low_score + high_score + all_free[_BEST]
