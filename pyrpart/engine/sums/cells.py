"""A cell: the sums over some rows, held as whole numbers of a tiny unit.

Integers add up exactly, in any order. So a child's cells are its parent's less its sibling's, a fold's are
the main tree's less the rows that differ, and no result depends on which way was taken or on the threads.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.arrays import Floats, Ints
from pyrpart.engine.compiling import inner_kernel, kernel
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.criteria.interface import is_centred
from pyrpart.engine.criteria.terms import Slack, drift
from pyrpart.engine.records import ZERO, Target

# The places in a cell. Only rows of positive weight count. With classes, a cell is just the first two for
# each class in turn. Without exposures the mass is the weight, and a cell ends before it.
COUNT = 0
WEIGHT = 1
AMOUNT = 2
SPREAD = 3
MASS = 4
PAIR = 2

#: A node is summed only if a unit is under this share of its total. The rows' truncation to units then costs
#: at most 64 times what rounding can, and usually far less. That allows nodes down to 2^-15 of the root.
_FINEST_SHARE = 2.0**-46


class Units(NamedTuple):
    """How to write and read one fit's cells."""

    #: The length of a cell, the number of its pairs of count and weight, and the place of its mass.
    width: int
    pairs: int
    mass_place: int
    #: What 1 stands for in each kind of sum. With classes, ``amount`` and ``mass`` only say how fine those
    #: are.
    weight: float
    amount: float
    mass: float
    spread: float
    #: Whether every sum of each kind is exact in doubles too, so that R gets the same in any order.
    exact_weights: bool
    exact_amounts: bool
    exact_masses: bool
    #: The root's mean, about which spreads and centred amounts are taken.
    centre: float
    #: Each row's spread, for criteria where that takes a logarithm. Otherwise empty.
    row_spread: Floats
    #: The least mass of any row that counts.
    lightest: float
    has_weightless_rows: bool


@inner_kernel
def count_and_weight(units: Units, cell: Ints) -> tuple[int, int]:
    """The weight is in units."""
    count = 0
    weight = 0
    for pair in range(units.pairs):
        count += cell[PAIR * pair + COUNT]
        weight += cell[PAIR * pair + WEIGHT]
    return count, weight


@inner_kernel
def read_cell(target: Target, units: Units, cell: Ints, amounts: Floats) -> tuple[int, float]:
    """Write a cell's amounts by channel, and give its count and mass."""
    if not has_classes(target):
        amounts[0] = cell[AMOUNT] * units.amount
        return cell[COUNT], cell[np.uint64(units.mass_place)] * units.mass
    count = 0
    mass = ZERO
    for k in range(len(amounts)):
        count += cell[PAIR * k + COUNT]
        amounts[k] = cell[PAIR * k + WEIGHT] * units.weight
        mass += target.altered_prior[k] * amounts[k]
    return count, mass


@inner_kernel
def spread_of(target: Target, units: Units, cell: Ints) -> float:
    return ZERO if has_classes(target) else cell[SPREAD] * units.spread


@kernel
def _sizes(target: Target, units: Units, cell: Ints, amounts: Floats) -> tuple[int, float, float]:
    """A cell's count, at least the total size of its amounts as R or we add them, and its mass."""
    count, mass = read_cell(target, units, cell, amounts)
    if is_centred(target):
        # R's mean adds up y w, and by Cauchy and Schwarz the sum of |y - centre| w is at most this root.
        return count, abs(units.centre) * mass + math.sqrt(mass * spread_of(target, units, cell)), mass
    return count, mass if has_classes(target) else amounts[0], mass


@kernel
def slack_of(target: Target, units: Units, cell: Ints, amounts: Floats) -> Slack:
    """The slack in a node with these totals, even where sums are exact. ``amounts`` is scratch."""
    count, size, mass = _sizes(target, units, cell, amounts)
    return Slack(drift(count) * size + count * units.amount, drift(count) * mass + count * units.mass)


@inner_kernel
def unless_exact(units: Units, slack: Slack) -> Slack:
    """No slack at all means that R's arithmetic on our sums gives R's very result."""
    if units.exact_amounts:
        return Slack(0.0, 0.0 if units.exact_masses else slack.mass)
    return slack


@kernel
def is_precise(target: Target, units: Units, cell: Ints, amounts: Floats) -> bool:
    """Whether the units are fine enough for a node with these totals. ``amounts`` is scratch."""
    count, size, mass = _sizes(target, units, cell, amounts)
    _, weight = count_and_weight(units, cell)
    return (
        count > 0
        and (units.exact_weights or _FINEST_SHARE * weight >= 1)
        and (units.exact_amounts or _FINEST_SHARE * size >= units.amount)
        and (units.exact_masses or _FINEST_SHARE * mass >= units.mass)
    )
