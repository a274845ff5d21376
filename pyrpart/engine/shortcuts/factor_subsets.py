"""With three or more classes, the best of all subsets of a factor's levels, by branch and bound.

R visits the subsets in reflected Gray code, moving one level at each step, and the first best wins. Any 2^b
steps from a multiple of 2^b move only the first b levels, the *free* ones. Parting a group never lowers the
score, so none of those steps scores more than the fixed levels' two sides and the best division of the free
levels would if they were all kept apart (Koontz, Narendra and Fukunaga, 1975). Such a block is passed over if
that falls short of the best so far.
"""

import math
from typing import NamedTuple

from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.criteria.amounts import NO_SLACK, Slack
from pyrpart.engine.criteria.interface import unsplit_score
from pyrpart.engine.nodes.running_sums import (
    Balance,
    GroupSearch,
    RunningSums,
    Winner,
    is_allowed,
    no_winner,
    start_high,
    toggle,
    try_split,
)
from pyrpart.engine.records import STOP, ZERO, Target
from pyrpart.kernels.compiling import inner_kernel, kernel

#: A bound costs about two scores, so smaller blocks are not worth one.
_FEWEST_FREE = 3
#: A block must fall short by this share of the mass. Through 2^26 steps R's sums drift by under 2e-8 of it,
#: and a score by under 3 × LOG_SLOPE = 120 times that.
_MARGIN = 1e-5

# The last columns of ``Groups.leading``. Its last two rows are scratch.
_MASS = -2
_BEST = -1


class SubsetWalk(NamedTuple):
    is_bounded: bool
    #: Unless it can leap over a block, it moves the levels through every step, so that its sums round as R's.
    can_leap: bool
    progress_flags: Ints


@inner_kernel
def _lowest_bit(step: int) -> int:
    """The group that changes sides at this step."""
    bit = 0
    while not (step >> bit) & 1:
        bit += 1
    return bit


@inner_kernel
def _group_score(target: Target, amounts: Floats, mass: float) -> float:
    return unsplit_score(target, amounts, mass) if mass > 0 else ZERO


@kernel
def best_subset(search: GroupSearch, moving: int, slack: Slack, walk: SubsetWalk) -> Winner:
    """Weigh the subsets of the first ``moving`` groups. A candidate's step is its place in the Gray code."""
    target, running, groups = search[:3]
    channels = len(running.total)
    leading = groups.leading
    leading[0, :] = 0.0
    count = 0
    for free in range(1, moving):
        group = free - 1
        count += groups.size[group]
        for k in range(channels):
            leading[free, k] = leading[group, k] + groups.amount[group, k]
        leading[free, _MASS] = leading[group, _MASS] + groups.mass[group]
        best = leading[group, _BEST] + _group_score(target, groups.amount[group], groups.mass[group])
        # That sets this level apart. For a few levels, the same search finds the best division cheaply.
        if 2 <= free <= moving // 2 + 1:
            total = leading[free, :channels]
            sums = RunningSums(
                running.channel, running.amount, running.mass, total, running.low, running.high
            )
            few = GroupSearch(target, sums, groups, 1, free, count, leading[free, _MASS], 0.0)
            winner = _walk(few, group, NO_SLACK, SubsetWalk(True, True, walk.progress_flags))
            # If a class rounded below 0, some division's information was NaN, and it may have been the best.
            if winner.runner_up < math.inf:
                best = winner.score
        leading[free, _BEST] = best
    return _walk(search, moving, slack, walk)


@kernel
def _walk(search: GroupSearch, moving: int, slack: Slack, walk: SubsetWalk) -> Winner:
    target, running, groups, minbucket = search[:4]
    groups.is_low[: search.n_groups] = 0
    balance = start_high(running, search.mass, search.n_rows)
    winner = no_winner(unsplit_score(target, running.total, search.mass))
    step = 1
    while step < 1 << moving and not walk.progress_flags[STOP]:
        group = _lowest_bit(step)
        balance = toggle(search, group, balance)
        to_beat = winner.score - _MARGIN * search.mass
        free = group if walk.is_bounded else 0
        while free >= _FEWEST_FREE and not _block_bound(search, balance, free) < to_beat:
            free -= 1
        if free < _FEWEST_FREE:
            if is_allowed(balance, minbucket):
                winner = try_split(winner, target, running, balance, step, slack)
            step += 1
            continue
        if walk.can_leap:
            # A block ends as it began, but for its last free level.
            balance = toggle(search, free - 1, balance)
        else:
            for inner_step in range(1, 1 << free):
                balance = toggle(search, _lowest_bit(inner_step), balance)
        step += 1 << free
    return winner


@kernel
def _block_bound(search: GroupSearch, balance: Balance, free: int) -> float:
    """The most that the block from here can score. Only its last free level can start on the low side."""
    target, running, groups = search[:3]
    channels = len(running.total)
    all_free = groups.leading[free]
    fixed_low = groups.leading[-2, :channels]
    fixed_high = groups.leading[-1, :channels]
    last = free - 1
    for k in range(channels):
        free_low = groups.amount[last, k] * groups.is_low[last]
        fixed_low[k] = max(running.low[k] - free_low, ZERO)
        fixed_high[k] = max(running.high[k] - (all_free[k] - free_low), ZERO)
    free_low_mass = groups.mass[last] * groups.is_low[last]
    low_score = _group_score(target, fixed_low, balance.low_mass - free_low_mass)
    high_score = _group_score(target, fixed_high, balance.high_mass - (all_free[_MASS] - free_low_mass))
    return low_score + high_score + all_free[_BEST]
