"""The best division of an unordered factor's levels, from each level's sums.

With a number, a rate or two classes, the levels are put in order and cut like a number. With more classes,
every subset of them is weighed. Beyond ``EXACT_LEVELS`` R would hang, and a good division is found instead.
"""

import math

from pyrpart.common.arrays import Ints, Sides
from pyrpart.engine.criteria.amounts import Slack, lesser
from pyrpart.engine.criteria.interface import is_centred, level_key, unsplit_score
from pyrpart.engine.nodes.running_sums import (
    EXACT_LEVELS,
    GroupSearch,
    Winner,
    has_slack,
    is_allowed,
    low_side_of,
    move_group,
    no_winner,
    score_sides,
    start_high,
    toggle,
    try_split,
    with_rival,
)
from pyrpart.engine.nodes.sorting import stable_order
from pyrpart.engine.nodes.workspace import Inputs, Workspace, cleared_sides
from pyrpart.engine.records import EPSILON, STOP, ZERO
from pyrpart.engine.shortcuts.close_calls import GainEstimate, estimate_of
from pyrpart.engine.shortcuts.factor_subsets import SubsetWalk, best_subset
from pyrpart.kernels.compiling import inner_kernel, kernel

#: Enough for an order of the levels, which needs the component only roughly.
_POWER_ITERATIONS = 40
#: A move must gain this share of the mass, so that rounding cannot keep the search going for ever.
_LEAST_GAIN = 1e-9


@kernel
def best_division(
    inputs: Inputs, work: Workspace, var: int, search: GroupSearch, slack: Slack
) -> GainEstimate:
    """``divide_levels``, written to ``work.found``."""
    work.approximate[var] |= _is_approximate(search)
    sides = cleared_sides(work.found, var, inputs.data.levels[var])
    can_leap = has_slack(slack) or (inputs.units.exact_amounts and inputs.units.exact_masses)
    walk = SubsetWalk(inputs.shortcuts.subset_bounds, can_leap, work.progress_flags)
    return divide_levels(search, slack, walk, sides)


@inner_kernel
def _is_approximate(search: GroupSearch) -> bool:
    """Whether there are too many levels to be sure of the best division. Two classes never have."""
    classes = 0
    for total in search.running.total:
        classes += total > 0
    return classes > 2 and search.n_groups > EXACT_LEVELS


@kernel
def divide_levels(search: GroupSearch, slack: Slack, walk: SubsetWalk, sides: Sides) -> GainEstimate:
    """Write the side of each level that is present. ``sides`` has an entry for every level."""
    target, running, groups, _, n_groups, _, mass, _ = search
    unsplit = unsplit_score(target, running.total, mass)
    has_many_classes = len(running.total) > 2
    by_subsets = has_many_classes and n_groups <= EXACT_LEVELS
    lightest_level = math.inf
    for group in range(n_groups):
        lightest_level = lesser(lightest_level, groups.mass[group])
    if has_slack(slack) and (not lightest_level > 4 * slack.mass or (has_many_classes and not by_subsets)):
        return GainEstimate(0.0, math.inf, False)

    if by_subsets:
        # R never moves the factor's last level. If that is absent, it meets each division from both sides.
        # That matters only to its rounding, so an estimate leaves the second meeting out.
        moving = n_groups - 1 if has_slack(slack) or groups.bin[n_groups - 1] == len(sides) else n_groups
        if has_slack(slack):
            # R's running sums go on drifting through all of its steps.
            further = (1 << n_groups) * EPSILON * mass
            slack = Slack(slack.amount + further * (slack.amount > 0), slack.mass + further)
        winner = best_subset(search, moving, slack, walk)
        gray_code = winner.step ^ (winner.step >> 1)
        for group in range(n_groups):
            groups.is_low[group] = (gray_code >> group) & 1
    else:
        _queue_levels(search)
        winner = _best_prefix(search, slack, unsplit, lightest_level)
        for place in range(n_groups):
            groups.is_low[groups.queue[place]] = place < winner.step
        if winner.step and _is_approximate(search):
            winner = _polish(search, walk.progress_flags)

    for group in range(n_groups):
        # As in R, a level without mass, which a prior of 0 makes, has a side only if it has moved.
        has_moved = winner.step >> group > 0 if by_subsets else groups.is_low[group] > 0
        if winner.step and (groups.mass[group] > 0 or has_moved):
            sides[groups.bin[group] - 1] = winner.low_side if groups.is_low[group] else -winner.low_side
    return estimate_of(winner, target, unsplit, running.total[0] / mass, slack)


@kernel
def _queue_levels(search: GroupSearch) -> None:
    """Order the levels so that the best division has a prefix of them on one side (Breiman et al., 1984)."""
    target, running, groups = search[:3]
    for group in range(search.n_groups):
        groups.queue[group] = group
        rate = groups.amount[group, 0] / groups.mass[group] if groups.mass[group] > 0 else ZERO
        groups.key[group] = level_key(target, rate)
    if len(running.total) > 2:
        _key_by_first_component(search)
    stable_order(groups.key, groups.queue[: search.n_groups], groups.spare)


@kernel
def _best_prefix(search: GroupSearch, slack: Slack, unsplit: float, lightest_level: float) -> Winner:
    """Move the levels in turn. A candidate's step is the number that have moved.

    R may order a run of nearly tied levels otherwise, and so weigh other candidates inside it. The gain is
    convex along such a run, so none of those beats the best of ours that touch the run. These therefore count
    as rivals, even where ``minbucket`` does not allow them.
    """
    target, running, groups, minbucket, n_groups = search[:5]
    largest_key = max(abs(groups.key[groups.queue[0]]), abs(groups.key[groups.queue[n_groups - 1]]))
    # A key is amount / mass, in which a class's amount lacks its prior.
    amount_slack = slack.amount / target.altered_prior[0] if slack.amount else ZERO
    key_error = 2 * (amount_slack + largest_key * slack.mass) / lightest_level
    winner = no_winner(unsplit)
    balance = start_high(running, search.mass, search.n_rows)
    for step in range(1, n_groups):
        balance = move_group(search, int(groups.queue[step - 1]), 1, balance)
        if is_allowed(balance, minbucket):
            winner = try_split(winner, target, running, balance, step, slack)
        elif has_slack(slack) and _touches_run(search, step, key_error):
            rival = score_sides(target, running, balance)
            winner = with_rival(winner, rival, lesser(balance.low_mass, balance.high_mass))
    if not (has_slack(slack) and winner.step and _touches_run(search, winner.step, key_error)):
        return winner

    # A candidate inside a run that ends at the winner lies at least one level along it. By convexity it has
    # lost at least that share of the winner's lead. If the winner is itself inside a run, it has no lead.
    first = winner.step - 1
    last = winner.step
    is_inside = _could_swap(search, first, key_error)
    while _could_swap(search, first - 1, key_error):
        first -= 1
    while _could_swap(search, last, key_error):
        last += 1
    run_mass = ZERO
    for group in groups.queue[first : last + 1]:
        run_mass += groups.mass[group]
    share = 0.0 if is_inside else lightest_level / run_mass
    return with_rival(winner, winner.score - share * (winner.score - winner.runner_up), math.inf)


@inner_kernel
def _touches_run(search: GroupSearch, step: int, key_error: float) -> bool:
    touches = False
    for place in range(step - 2, step + 1):
        touches |= _could_swap(search, place, key_error)
    return touches


@inner_kernel
def _could_swap(search: GroupSearch, place: int, key_error: float) -> bool:
    """Whether R might put the levels at ``place`` and after it in the other order."""
    groups = search.groups
    if not 0 <= place < search.n_groups - 1:
        return False
    key = groups.key[groups.queue[place]]
    next_key = groups.key[groups.queue[place + 1]]
    # Two levels with no amount at all tie in R too, and stay in level order.
    are_both_zero = key == 0 and next_key == 0 and not is_centred(search.target)
    return next_key - key <= 2 * key_error and not are_both_zero


@kernel
def _key_by_first_component(search: GroupSearch) -> None:
    """Key each level by the first principal component of the levels' class shares.

    This is the ordering of Coppersmith, Hong and Hosking (1999), found by power iteration.
    """
    target, running, groups = search[:3]
    prior = target.altered_prior
    axis = running.low
    next_axis = running.high
    # Any start will do that is unlikely to be at right angles to the component.
    for k in range(len(axis)):
        axis[k] = math.sqrt(k + 1)
    for _ in range(_POWER_ITERATIONS):
        centre = ZERO
        for k in range(len(axis)):
            centre += axis[k] * prior[k] * running.total[k] / search.mass
            next_axis[k] = 0.0
        for group in range(search.n_groups):
            projection = ZERO
            for k in range(len(axis)):
                projection += axis[k] * prior[k] * groups.amount[group, k]
            groups.key[group] = projection / groups.mass[group] - centre if groups.mass[group] > 0 else 0.0
            for k in range(len(axis)):
                next_axis[k] += groups.key[group] * prior[k] * groups.amount[group, k]
        length = ZERO
        for k in range(len(axis)):
            length = max(length, abs(next_axis[k]))
        for k in range(len(axis)):
            axis[k] = next_axis[k] / length if length > 0 else 0.0


@kernel
def _polish(search: GroupSearch, progress_flags: Ints) -> Winner:
    """Starting from ``groups.is_low``, move single levels across while that helps."""
    target, running, groups, minbucket = search[:4]
    mass = ZERO
    for group in range(search.n_groups):
        mass += groups.mass[group]
    balance = start_high(running, mass, search.n_rows)
    for group in range(search.n_groups):
        if groups.is_low[group]:
            balance = move_group(search, group, 1, balance)
    best = score_sides(target, running, balance)
    has_improved = True
    while has_improved and not progress_flags[STOP]:
        has_improved = False
        for group in range(search.n_groups):
            balance = toggle(search, group, balance)
            candidate = score_sides(target, running, balance)
            if candidate > best + _LEAST_GAIN * mass and is_allowed(balance, minbucket):
                best = candidate
                has_improved = True
            else:
                balance = toggle(search, group, balance)
    return Winner(best, best, 1, low_side_of(target, running, balance), False, mass)
