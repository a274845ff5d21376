"""The best division of an unordered factor's levels."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.arrays import LEFT, RIGHT, Floats, Ints, Rows, Sides
from pyrpart.engine.criteria import Tally, gather, mean_of, score, unsplit_score
from pyrpart.engine.quicksort import stable_order
from pyrpart.engine.records import ANOVA, POISSON, STOP, ZERO, Target
from pyrpart.rbase.jit import allocating_kernel, inner_kernel, kernel

#: With three or more classes, every subset is tried if a node has at most this many levels.
EXACT_LEVELS = 26


class Groups(NamedTuple):
    """A node's rows summed by level. The levels present take the first slots, in level order."""

    #: The slot of each level, and of each of the node's rows.
    slot_of: Rows
    row_slot: Rows
    level: Ints
    size: Ints
    mass: Floats
    amount: Floats
    #: The order in which slots move, what it is sorted by, and room for sorting.
    queue: Rows
    key: Floats
    spare: Rows
    #: Whether each slot has moved to the low side.
    moved: Sides


class Balance(NamedTuple):
    """The mass and the number of rows on the low side and on the high one."""

    low: float
    high: float
    n_low: int
    n_high: int


@allocating_kernel
def new_groups(n: int, levels: int, channels: int) -> Groups:
    slots = min(n, levels)
    orders, numbers, reals = (
        np.empty((3, levels), np.uint32),
        np.empty((2, slots), np.int64),
        np.empty((2, slots)),
    )
    amount, moved = np.empty((slots, channels)), np.empty(slots, np.int8)
    return Groups(
        orders[0],
        np.empty(n, np.uint32),
        numbers[0],
        numbers[1],
        reals[0],
        amount,
        orders[1],
        reals[1],
        orders[2],
        moved,
    )


@kernel
def best_subset(
    target: Target,
    column: Floats,
    rows: Rows,
    tally: Tally,
    groups: Groups,
    minbucket: int,
    sides: Sides,
    pulse: Ints,
) -> tuple[float, bool]:
    """Write each level's side to ``sides``. Gives the rise in score, and whether it is surely the best."""
    mass, _ = gather(target, rows, tally)
    slots = _sum_by_level(column, rows, tally, groups, len(sides))
    criterion, prior, channels = target.criterion, target.altered_prior, len(tally.total)
    start = unsplit_score(criterion, prior, tally.total, mass)
    exhaustive, exact = channels > 2 and slots <= EXACT_LEVELS, True
    if exhaustive:
        steps = (1 << (slots - (groups.level[slots - 1] == len(sides) - 1))) - 1
    else:
        steps = slots - 1
        exact = _queue_levels(criterion, prior, tally, groups, slots, mass)

    for k in range(channels):
        tally.left[k], tally.right[k] = 0.0, tally.total[k]
    balance = Balance(ZERO, mass, 0, len(rows))
    best, best_step, low_side = start, 0, LEFT
    for step in range(1, steps + 1):
        balance = _toggle(
            tally, groups, _lowest_bit(step) if exhaustive else int(groups.queue[step - 1]), balance
        )
        if min(balance.n_low, balance.n_high) >= minbucket:
            candidate = score(criterion, prior, tally.left, tally.right, balance.low, balance.high)
            if candidate > best:
                best, best_step, low_side = candidate, step, _side_of_low(criterion, prior, tally, balance)
        if step & 1023 == 0 and pulse[STOP]:
            break
    if best_step == 0:
        return 0.0, exact

    for place in range(slots):
        if exhaustive:
            groups.moved[place] = ((best_step ^ (best_step >> 1)) >> place) & 1
        else:
            groups.moved[groups.queue[place]] = place < best_step
    if not exact:
        best, low_side = _polish(criterion, prior, tally, groups, slots, minbucket, pulse)
    for slot in range(slots):
        touched = best_step >> slot > 0 if exhaustive else groups.moved[slot] > 0
        if groups.mass[slot] > 0 or touched:
            sides[groups.level[slot]] = low_side if groups.moved[slot] else -low_side
    return best - start, exact


@kernel
def _lowest_bit(step: int) -> int:
    """The slot that changes sides at this step of the reflected Gray code."""
    bit = 0
    while not (step >> bit) & 1:
        bit += 1
    return bit


@kernel
def _sum_by_level(column: Floats, rows: Rows, tally: Tally, groups: Groups, levels: int) -> int:
    """Fill the slots, and give their number."""
    slot_of, channels = groups.slot_of, len(tally.total)
    # A pass to find the levels present is worth it only if most must be absent.
    for level in range(levels):
        slot_of[level] = levels <= len(rows)
    for row in rows[: 0 if levels <= len(rows) else len(rows)]:
        slot_of[np.int64(column[row]) - 1] = 1
    slots = 0
    for level in range(levels):
        if slot_of[level]:
            slot_of[level], groups.level[slots] = slots, level
            groups.size[slots], groups.mass[slots], groups.moved[slots] = 0, 0.0, 0
            for k in range(channels):
                groups.amount[slots, k] = 0.0
            slots += 1
    # Apart from the sums, these reads from a large column can overlap.
    for i in range(len(rows)):
        groups.row_slot[i] = slot_of[np.uint32(column[rows[i]] - 1)]
    for i in range(len(rows)):
        slot = groups.row_slot[i]
        groups.size[slot] += 1
        groups.mass[slot] += tally.mass[i]
        groups.amount[slot, tally.channel[i] if channels > 1 else np.uint32(0)] += tally.amount[i]

    present = 0
    for slot in range(slots):
        groups.level[present], groups.mass[present] = groups.level[slot], groups.mass[slot]
        for k in range(channels):
            groups.amount[present, k] = groups.amount[slot, k]
        groups.size[present] = groups.size[slot]
        present += groups.size[slot] > 0
    return present


@inner_kernel
def _toggle(tally: Tally, groups: Groups, slot: int, balance: Balance) -> Balance:
    """Move a level to the other side."""
    sign = -1 if groups.moved[slot] else 1
    groups.moved[slot] = sign > 0
    for k in range(len(tally.left)):
        tally.left[k] += sign * groups.amount[slot, k]
        tally.right[k] -= sign * groups.amount[slot, k]
    mass, count = sign * groups.mass[slot], sign * groups.size[slot]
    return Balance(balance.low + mass, balance.high - mass, balance.n_low + count, balance.n_high - count)


@kernel
def _side_of_low(criterion: int, prior: Floats, tally: Tally, balance: Balance) -> int:
    low = mean_of(criterion, prior, tally.left, balance.low)
    high = mean_of(criterion, prior, tally.right, balance.high)
    return LEFT if low < high or (criterion == ANOVA and not low > high) else RIGHT


@kernel
def _queue_levels(
    criterion: int, prior: Floats, tally: Tally, groups: Groups, slots: int, mass: float
) -> bool:
    """Order the levels so that one side is a prefix. False if the best division need not be."""
    present = 0
    for total in tally.total:
        present += total > 0
    if len(tally.total) > 2:
        _project_levels(prior, tally, groups, slots, mass)
    for slot in range(slots):
        groups.queue[slot] = slot
        if len(tally.total) <= 2:
            rate = groups.amount[slot, 0] / groups.mass[slot] if groups.mass[slot] > 0 else 0.0
            groups.key[slot] = -rate if criterion == POISSON else rate
    stable_order(groups.key, groups.queue[:slots], groups.spare)
    return present <= 2


@kernel
def _project_levels(prior: Floats, tally: Tally, groups: Groups, slots: int, mass: float) -> None:
    """Key each level by the first principal component of the levels' class shares.

    This is the ordering of Coppersmith, Hong and Hosking (1999), found by power iteration.
    """
    axis, following = tally.left, tally.right
    for k in range(len(axis)):
        axis[k] = math.sqrt(k + 1)
    for _ in range(40):
        centre, length = ZERO, ZERO
        for k in range(len(axis)):
            centre += axis[k] * prior[k] * tally.total[k] / mass
            following[k] = 0.0
        for slot in range(slots):
            projection = ZERO
            for k in range(len(axis)):
                projection += axis[k] * prior[k] * groups.amount[slot, k]
            groups.key[slot] = projection / groups.mass[slot] - centre if groups.mass[slot] > 0 else 0.0
            for k in range(len(axis)):
                following[k] += groups.key[slot] * prior[k] * groups.amount[slot, k]
        for k in range(len(axis)):
            length = max(length, abs(following[k]))
        for k in range(len(axis)):
            axis[k] = following[k] / length if length > 0 else 0.0


@kernel
def _polish(
    criterion: int, prior: Floats, tally: Tally, groups: Groups, slots: int, minbucket: int, pulse: Ints
) -> tuple[float, int]:
    """Move single levels across while that helps. Gives the score, and the side of the moved levels."""
    mass, count = ZERO, 0
    for slot in range(slots):
        mass, count = mass + groups.mass[slot], count + groups.size[slot]
    balance = Balance(ZERO, mass, 0, count)
    for k in range(len(tally.left)):
        tally.left[k], tally.right[k] = 0.0, tally.total[k]
    for slot in range(slots):
        if groups.moved[slot]:
            groups.moved[slot] = 0
            balance = _toggle(tally, groups, slot, balance)
    best, improved = score(criterion, prior, tally.left, tally.right, balance.low, balance.high), True
    while improved and not pulse[STOP]:
        improved = False
        for slot in range(slots):
            balance = _toggle(tally, groups, slot, balance)
            candidate = score(criterion, prior, tally.left, tally.right, balance.low, balance.high)
            if candidate > best + 1e-9 * mass and min(balance.n_low, balance.n_high) >= minbucket:
                best, improved = candidate, True
            else:
                balance = _toggle(tally, groups, slot, balance)
    return best, _side_of_low(criterion, prior, tally, balance)
