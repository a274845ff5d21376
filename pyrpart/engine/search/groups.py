"""A node's rows summed by one predictor's levels or bins. They come from the rows or from the histogram."""

from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows, Sides
from pyrpart.engine.criteria.interface import is_centred
from pyrpart.engine.records import ZERO, Matrix, Target
from pyrpart.engine.rows.tally import Tally, gather
from pyrpart.engine.sums.bins import MISSING_BIN
from pyrpart.engine.sums.cells import Units, read_cell
from pyrpart.engine.sums.histograms import subtract_cells
from pyrpart.kernels.compiling import inner_kernel, kernel

#: With three or more classes, every subset is weighed if a node has at most this many levels.
EXACT_LEVELS = 26


class Groups(NamedTuple):
    """The bins that the node has rows in take the first *slots*, in order. A level's bin is its code."""

    bin: Ints
    size: Ints
    mass: Floats
    #: By slot and channel.
    amount: Matrix
    #: By level: its slot.
    slot_of: Rows
    #: The order in which slots move to the low side, what it is sorted by, and room for sorting.
    queue: Rows
    key: Floats
    spare: Rows
    #: Whether each slot is on the low side.
    is_low: Sides
    #: For ``subsets.py``, by b: the amounts, then the mass, then the best score of the first b slots.
    leading: Matrix


class Taking(NamedTuple):
    """The rows that take part in a split on one predictor. Their amounts are in ``Tally.total``."""

    slots: int
    n_rows: int
    mass: float
    #: The mean that was taken from the response, if the criterion is centred.
    centre: float


class Balance(NamedTuple):
    low_mass: float
    high_mass: float
    n_low: int
    n_high: int


def new_groups(slots: int, levels: int, channels: int) -> Groups:
    """There is a slot to spare, which empty bins are written to."""
    return Groups(
        bin=np.empty(slots + 1, np.int64),
        size=np.empty(slots + 1, np.int64),
        mass=np.empty(slots + 1),
        amount=np.empty((slots + 1, channels)),
        slot_of=np.empty(levels + 1, np.uint32),
        queue=np.empty(slots + 1, np.uint32),
        key=np.empty(slots + 1),
        spare=np.empty(slots + 1, np.uint32),
        is_low=np.empty(slots + 1, np.int8),
        leading=np.empty((EXACT_LEVELS + 3, channels + 2)),
    )


@kernel
def group_cells(
    target: Target,
    units: Units,
    cells: Ints,
    node_total: Ints,
    spare_total: Ints,
    tally: Tally,
    groups: Groups,
) -> Taking:
    """Fill the slots from one predictor's cells."""
    subtract_cells(node_total, cells[MISSING_BIN], spare_total)
    count, mass = read_cell(target, units, spare_total, tally.total)
    slots = np.uint64(0)
    for each in range(MISSING_BIN + 1, len(cells)):
        size, groups.mass[slots] = read_cell(target, units, cells[each], groups.amount[slots])
        groups.size[slots] = size
        groups.bin[slots] = each
        slots += np.uint64(size > 0)
    shift = ZERO
    if is_centred(target):
        shift = tally.total[0] / mass
        tally.total[0] = 0.0
        for slot in range(slots):
            groups.amount[slot, 0] -= shift * groups.mass[slot]
    return Taking(np.int64(slots), count, mass, units.centre + shift)  # type: ignore[arg-type]


@kernel
def group_rows(
    target: Target, column: Floats, levels: int, rows: Rows, tally: Tally, groups: Groups
) -> Taking:
    """Fill the slots from a factor's rows, adding in their order as R does."""
    mass = gather(target, rows, tally)
    is_present = groups.slot_of[: levels + 1]
    is_present[:] = 0
    for row in rows:
        is_present[np.uint32(column[row])] = 1
    slots = 0
    for level in range(1, levels + 1):
        if is_present[level]:
            groups.slot_of[level] = slots
            groups.bin[slots] = level
            groups.size[slots] = 0
            groups.mass[slots] = 0.0
            groups.amount[slots, :] = 0.0
            slots += 1
    for i in range(len(rows)):
        slot = groups.slot_of[np.uint32(column[rows[i]])]
        groups.size[slot] += 1
        groups.mass[slot] += tally.mass[i]
        groups.amount[slot, tally.channel[i]] += tally.amount[i]
    return Taking(slots, len(rows), mass, 0.0)


@inner_kernel
def move_group(tally: Tally, groups: Groups, slot: int, sign: int, balance: Balance) -> Balance:
    """Move a slot to the low side or, with a ``sign`` of -1, back."""
    for k in range(len(tally.low)):
        tally.low[k] += sign * groups.amount[slot, k]
        tally.high[k] -= sign * groups.amount[slot, k]
    mass = sign * groups.mass[slot]
    size = sign * groups.size[slot]
    return Balance(
        balance.low_mass + mass, balance.high_mass - mass, balance.n_low + size, balance.n_high - size
    )


@inner_kernel
def toggle(tally: Tally, groups: Groups, slot: int, balance: Balance) -> Balance:
    """Move a slot to the other side."""
    sign = -1 if groups.is_low[slot] else 1
    groups.is_low[slot] = sign > 0
    return move_group(tally, groups, slot, sign, balance)


@inner_kernel
def is_allowed(balance: Balance, minbucket: int) -> bool:
    return min(balance.n_low, balance.n_high) >= minbucket
