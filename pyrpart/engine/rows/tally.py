"""Running sums as rows cross from the high side of a cut to the low side."""

from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.criteria.anova import weighted_mean
from pyrpart.engine.criteria.interface import is_centred, row_terms
from pyrpart.engine.criteria.terms import weight_of
from pyrpart.engine.records import ZERO, Target
from pyrpart.kernels.compiling import inner_kernel, kernel


class Tally(NamedTuple):
    #: The terms of some rows, in their order.
    channel: Rows
    amount: Floats
    mass: Floats
    #: Amounts by channel: of all the rows that take part, and of each side.
    total: Floats
    low: Floats
    high: Floats


def new_tally(n: int, channels: int) -> Tally:
    return Tally(np.empty(n, np.uint32), np.empty(n), np.empty(n), *[np.empty(channels) for _ in range(3)])


@kernel
def lay_out(target: Target, rows: Rows, centre: float, tally: Tally) -> None:
    for i in range(len(rows)):
        tally.channel[i], tally.amount[i], tally.mass[i] = row_terms(target, rows[i], centre)


@kernel
def gather(target: Target, rows: Rows, tally: Tally) -> float:
    """Lay out all the rows that take part, and total their amounts. Gives their mass."""
    tally.total[:] = 0.0
    if is_centred(target):
        mean, weight = weighted_mean(target, rows)
        lay_out(target, rows, mean, tally)
        return weight
    lay_out(target, rows, 0.0, tally)
    mass = ZERO
    for i in range(len(rows)):
        tally.total[tally.channel[i]] += tally.amount[i]
        mass += tally.mass[i]
    return mass


@inner_kernel
def start_high(tally: Tally) -> None:
    """Put everything on the high side."""
    for k in range(len(tally.total)):
        tally.low[k] = 0.0
        tally.high[k] = tally.total[k]


@inner_kernel
def move_rows(tally: Tally, begin: int, end: int, low_mass: float, high_mass: float) -> tuple[float, float]:
    """Move the rows laid out from ``begin`` to ``end`` to the low side. Gives the sides' new masses."""
    if len(tally.low) > 1:
        for i in range(np.uint64(begin), np.uint64(end)):
            tally.low[tally.channel[i]] += tally.amount[i]
            tally.high[tally.channel[i]] -= tally.amount[i]
            low_mass += tally.mass[i]
            high_mass -= tally.mass[i]
        return low_mass, high_mass
    # One channel's sums can stay in registers.
    low = tally.low[0]
    high = tally.high[0]
    for i in range(np.uint64(begin), np.uint64(end)):
        low += tally.amount[i]
        high -= tally.amount[i]
        low_mass += tally.mass[i]
        high_mass -= tally.mass[i]
    tally.low[0] = low
    tally.high[0] = high
    return low_mass, high_mass


@kernel
def varies(target: Target, rows: Rows) -> bool:
    """Whether the rows differ in their response. If not, any gain would be rounding noise."""
    first = 0.0
    has_first = False
    for row in rows:
        if weight_of(target.weight, row) > 0:
            response = target.y[row] / target.exposure[row] if len(target.exposure) else target.y[row]
            if has_first and response != first:
                return True
            first = response
            has_first = True
    return False
