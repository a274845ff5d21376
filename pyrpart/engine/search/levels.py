"""The best division of an unordered factor's levels, from their sums."""

import math

from pyrpart.common.arrays import Ints, Sides
from pyrpart.engine.criteria.interface import is_centred, level_key, score, unsplit_score
from pyrpart.engine.criteria.terms import Slack, lesser
from pyrpart.engine.records import EPSILON, ZERO, Target
from pyrpart.engine.rows.quicksort import stable_order
from pyrpart.engine.rows.tally import Tally, start_high
from pyrpart.engine.search.contest import (
    Contest,
    Estimate,
    enter,
    has_slack,
    new_contest,
    verdict,
    with_rival,
)
from pyrpart.engine.search.groups import EXACT_LEVELS, Balance, Groups, Taking, is_allowed, move_group
from pyrpart.engine.search.many_levels import key_by_first_component, polish
from pyrpart.engine.search.subsets import best_subset
from pyrpart.kernels.compiling import inner_kernel, kernel


@inner_kernel
def is_approximate(tally: Tally, taking: Taking) -> bool:
    """Whether there are too many levels to be sure of the best division. Two classes never have."""
    present = 0
    for total in tally.total:
        present += total > 0
    return present > 2 and taking.slots > EXACT_LEVELS


@kernel
def divide_levels(
    target: Target,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    minbucket: int,
    slack: Slack,
    sums_are_exact: bool,
    sides: Sides,
    progress_flags: Ints,
) -> Estimate:
    """Write the side of each level that is present. ``sides`` has an entry for every level."""
    slots = taking.slots
    unsplit = unsplit_score(target, tally.total, taking.mass)
    has_many_classes = len(tally.total) > 2
    by_subsets = has_many_classes and slots <= EXACT_LEVELS
    lightest_level = math.inf
    for slot in range(slots):
        lightest_level = lesser(lightest_level, groups.mass[slot])
    if has_slack(slack) and (not lightest_level > 4 * slack.mass or (has_many_classes and not by_subsets)):
        return Estimate(0.0, math.inf, False)

    if by_subsets:
        # R never moves the factor's last level. If that is absent, it meets each division from both sides.
        # That matters only to its rounding, so an estimate leaves the second meeting out.
        moving = slots - 1 if has_slack(slack) or groups.bin[slots - 1] == len(sides) else slots
        if has_slack(slack):
            # R's running sums go on drifting through all of its steps.
            further = (1 << slots) * EPSILON * taking.mass
            slack = Slack(slack.amount + further * (slack.amount > 0), slack.mass + further)
        can_leap = has_slack(slack) or sums_are_exact
        contest = best_subset(
            target, tally, groups, taking, moving, minbucket, slack, can_leap, progress_flags
        )
        gray_code = contest.step ^ (contest.step >> 1)
        for slot in range(slots):
            groups.is_low[slot] = (gray_code >> slot) & 1
    else:
        _queue_levels(target, tally, groups, taking)
        contest = _best_prefix(target, tally, groups, taking, minbucket, slack, unsplit, lightest_level)
        for place in range(slots):
            groups.is_low[groups.queue[place]] = place < contest.step
        if contest.step and is_approximate(tally, taking):
            contest = polish(target, tally, groups, taking, minbucket, progress_flags)

    for slot in range(slots):
        # As in R, a level without mass, which a prior of 0 makes, has a side only if it has moved.
        has_moved = contest.step >> slot > 0 if by_subsets else groups.is_low[slot] > 0
        if contest.step and (groups.mass[slot] > 0 or has_moved):
            sides[groups.bin[slot] - 1] = contest.low_side if groups.is_low[slot] else -contest.low_side
    return verdict(contest, target, unsplit, tally.total[0] / taking.mass, slack)


@kernel
def _queue_levels(target: Target, tally: Tally, groups: Groups, taking: Taking) -> None:
    """Order the levels so that the best division has a prefix of them on one side (Breiman et al., 1984)."""
    if len(tally.total) > 2:
        key_by_first_component(target, tally, groups, taking)
    for slot in range(taking.slots):
        groups.queue[slot] = slot
        if len(tally.total) <= 2:
            rate = groups.amount[slot, 0] / groups.mass[slot] if groups.mass[slot] > 0 else ZERO
            groups.key[slot] = level_key(target, rate)
    stable_order(groups.key, groups.queue[: taking.slots], groups.spare)


@inner_kernel
def _could_swap(target: Target, groups: Groups, slots: int, place: int, key_error: float) -> bool:
    """Whether R might put the levels at ``place`` and after it in the other order."""
    if not 0 <= place < slots - 1:
        return False
    key = groups.key[groups.queue[place]]
    next_key = groups.key[groups.queue[place + 1]]
    # Two levels with no amount at all tie in R too, and stay in level order.
    are_both_zero = key == 0 and next_key == 0 and not is_centred(target)
    return next_key - key <= 2 * key_error and not are_both_zero


@kernel
def _best_prefix(
    target: Target,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    minbucket: int,
    slack: Slack,
    unsplit: float,
    lightest_level: float,
) -> Contest:
    """Move the levels in turn. A candidate's step is the number that have moved.

    R may order a run of nearly tied levels otherwise, and so weigh other candidates inside it. The gain is
    convex along such a run, so none of those beats the better of its two ends. Every candidate that touches
    a run therefore counts as a rival, whether or not ``minbucket`` allows it.
    """
    slots = taking.slots
    largest_key = max(abs(groups.key[groups.queue[0]]), abs(groups.key[groups.queue[slots - 1]]))
    # A key is amount / mass, in which a class's amount lacks its prior.
    amount_slack = slack.amount / target.altered_prior[0] if slack.amount else ZERO
    key_error = 2 * (amount_slack + largest_key * slack.mass) / lightest_level
    start_high(tally)
    contest = new_contest(unsplit)
    balance = Balance(ZERO, taking.mass, 0, taking.n_rows)
    for step in range(1, slots):
        balance = move_group(tally, groups, int(groups.queue[step - 1]), 1, balance)
        if is_allowed(balance, minbucket):
            contest = enter(contest, target, tally, balance.low_mass, balance.high_mass, step, slack)
        if not has_slack(slack):
            continue
        touches_run = False
        for place in range(step - 2, step + 1):
            touches_run |= _could_swap(target, groups, slots, place, key_error)
        if touches_run:
            rival = score(target, tally.low, tally.high, balance.low_mass, balance.high_mass)
            contest = with_rival(contest, rival, lesser(balance.low_mass, balance.high_mass))
    return contest
