"""A cell: the sums over some rows, held as whole numbers of a tiny unit.

Integers add up exactly, in any order. So a child's cells are its parent's less its sibling's, a fold's are
the pilot tree's less the rows that differ, and no result depends on which way was taken or on the threads.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.criteria.interface import is_centred
from pyrpart.engine.criteria.terms import Slack, drift
from pyrpart.engine.records import ZERO, Target
from pyrpart.kernels.compiling import inner_kernel, kernel

# The places in a cell. Only rows of positive weight count. A cell holds no more than it must, since adding to
# cells is most of a fit's work. Without weights or exposures it is just the first two, as the rest equal the
# count. With classes it is each class's count in turn, each followed by its weight if there are weights.
COUNT = 0
AMOUNT = 1
WEIGHT = 2
MASS = 3

#: A node is summed only if a unit is under this share of its total. The rows' truncation to units then costs
#: at most 64 times what rounding can, and usually far less. That allows nodes down to 2^-15 of the root.
_FINEST_SHARE = 2.0**-46


class Units(NamedTuple):
    """How to write and read one fit's cells."""

    #: The length of a cell, and of one channel's part of it.
    width: int
    channel_width: int
    #: Where the weight and the mass are, within a channel's part.
    weight_place: int
    mass_place: int
    #: What 1 stands for in each kind of sum.
    weight: float
    amount: float
    mass: float
    spread: float
    #: The most that one row's amount and mass lose in being cut down to whole units.
    truncation: Slack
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
    for first in range(0, units.width, units.channel_width):
        count += cell[np.uint64(first + COUNT)]
        weight += cell[np.uint64(first + units.weight_place)]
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
        first = k * units.channel_width
        count += cell[np.uint64(first + COUNT)]
        amounts[k] = cell[np.uint64(first + units.weight_place)] * units.weight
        mass += target.altered_prior[k] * amounts[k]
    return count, mass


@inner_kernel
def spread_of(units: Units, total: Ints) -> float:
    """A *total* is a cell followed by the sum of its rows' spreads."""
    return total[-1] * units.spread


@kernel
def _sizes(target: Target, units: Units, total: Ints, amounts: Floats) -> tuple[int, float, float]:
    """A total's count, at least the total size of its amounts as R or we add them, and its mass."""
    count, mass = read_cell(target, units, total, amounts)
    if is_centred(target):
        # R's mean adds up y w, and by Cauchy and Schwarz the sum of |y - centre| w is at most this root.
        return count, abs(units.centre) * mass + math.sqrt(mass * spread_of(units, total)), mass
    return count, mass if has_classes(target) else amounts[0], mass


@kernel
def slack_of(target: Target, units: Units, total: Ints, amounts: Floats) -> Slack:
    """The slack in a node with these totals, even where sums are exact. ``amounts`` is scratch."""
    count, size, mass = _sizes(target, units, total, amounts)
    return Slack(
        drift(count) * size + count * units.truncation.amount,
        drift(count) * mass + count * units.truncation.mass,
    )


@inner_kernel
def unless_exact(units: Units, slack: Slack) -> Slack:
    """No slack at all means that R's arithmetic on our sums gives R's very result."""
    if units.exact_amounts:
        return Slack(0.0, 0.0 if units.exact_masses else slack.mass)
    return slack


@kernel
def is_precise(target: Target, units: Units, total: Ints, amounts: Floats) -> bool:
    """Whether the units are fine enough for a node with these totals. ``amounts`` is scratch."""
    count, size, mass = _sizes(target, units, total, amounts)
    _, weight = count_and_weight(units, total)
    return (
        count > 0
        and (units.exact_weights or _FINEST_SHARE * weight >= 1)
        and _FINEST_SHARE * size >= units.truncation.amount
        and _FINEST_SHARE * mass >= units.truncation.mass
    )
