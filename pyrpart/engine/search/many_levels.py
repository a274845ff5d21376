"""With three or more classes and too many levels to weigh every subset, a good division. R would hang."""

import math

from pyrpart.common.arrays import Ints
from pyrpart.engine.criteria.interface import score
from pyrpart.engine.records import STOP, ZERO, Target
from pyrpart.engine.rows.tally import Tally, start_high
from pyrpart.engine.search.contest import Contest, low_side_of
from pyrpart.engine.search.groups import Balance, Groups, Taking, is_allowed, move_group, toggle
from pyrpart.kernels.compiling import kernel

#: Enough for an order of the levels, which needs the component only roughly.
_POWER_ITERATIONS = 40
#: A move must gain this share of the mass, so that rounding cannot keep the search going for ever.
_LEAST_GAIN = 1e-9


@kernel
def key_by_first_component(target: Target, tally: Tally, groups: Groups, taking: Taking) -> None:
    """Key each level by the first principal component of the levels' class shares.

    This is the ordering of Coppersmith, Hong and Hosking (1999), found by power iteration.
    """
    prior = target.altered_prior
    axis = tally.low
    next_axis = tally.high
    # Any start will do that is unlikely to be at right angles to the component.
    for k in range(len(axis)):
        axis[k] = math.sqrt(k + 1)
    for _ in range(_POWER_ITERATIONS):
        centre = ZERO
        for k in range(len(axis)):
            centre += axis[k] * prior[k] * tally.total[k] / taking.mass
            next_axis[k] = 0.0
        for slot in range(taking.slots):
            projection = ZERO
            for k in range(len(axis)):
                projection += axis[k] * prior[k] * groups.amount[slot, k]
            groups.key[slot] = projection / groups.mass[slot] - centre if groups.mass[slot] > 0 else 0.0
            for k in range(len(axis)):
                next_axis[k] += groups.key[slot] * prior[k] * groups.amount[slot, k]
        length = ZERO
        for k in range(len(axis)):
            length = max(length, abs(next_axis[k]))
        for k in range(len(axis)):
            axis[k] = next_axis[k] / length if length > 0 else 0.0


@kernel
def polish(
    target: Target, tally: Tally, groups: Groups, taking: Taking, minbucket: int, progress_flags: Ints
) -> Contest:
    """Starting from ``groups.is_low``, move single levels across while that helps."""
    mass = ZERO
    for slot in range(taking.slots):
        mass += groups.mass[slot]
    start_high(tally)
    balance = Balance(ZERO, mass, 0, taking.n_rows)
    for slot in range(taking.slots):
        if groups.is_low[slot]:
            balance = move_group(tally, groups, slot, 1, balance)
    best = score(target, tally.low, tally.high, balance.low_mass, balance.high_mass)
    has_improved = True
    while has_improved and not progress_flags[STOP]:
        has_improved = False
        for slot in range(taking.slots):
            balance = toggle(tally, groups, slot, balance)
            candidate = score(target, tally.low, tally.high, balance.low_mass, balance.high_mass)
            if candidate > best + _LEAST_GAIN * mass and is_allowed(balance, minbucket):
                best = candidate
                has_improved = True
            else:
                balance = toggle(tally, groups, slot, balance)
    return Contest(
        best, best, 1, low_side_of(target, tally, balance.low_mass, balance.high_mass), False, mass
    )
