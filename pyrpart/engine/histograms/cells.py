"""A cell: the sums over some rows, held as whole numbers of a tiny unit. And the look that chooses the units.

Integers add up exactly, in any order. So a child's cells are its parent's less its sibling's, a fold's are
the pilot tree's less the rows that differ, and no result depends on which way was taken or on the threads.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.criteria.amounts import NO_SLACK, GroupSums, Slack, drift, lesser, weight_of
from pyrpart.engine.criteria.event_rates import rate_of
from pyrpart.engine.criteria.interface import (
    evaluate,
    has_classes,
    is_centred,
    risk_size,
    row_spread,
    row_terms,
)
from pyrpart.engine.nodes.running_sums import varies
from pyrpart.engine.records import ZERO, Target
from pyrpart.kernels.compiling import entry, inner_kernel, kernel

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
#: Multiples of 1 / _GRID, such as whole numbers and halves, add up exactly in doubles until they reach this.
_GRID = 1024.0
_LARGEST_EXACT = 2.0**53 / _GRID
#: A total is held in this many bits, which leaves a signed 64-bit integer one to spare.
_BITS = 62
#: A mean from sums differs from R's in its last bits. If the errors around it are 1e-4 of its size, and so
#: their squares this share of its square, a sum of those squares still agrees with R's to ten digits or so.
_FINEST_FIT = 1e-8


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


NO_UNITS = Units(1, 1, 0, 0, 1.0, 1.0, 1.0, 1.0, NO_SLACK, False, False, False, 0.0, np.empty(0), 0.0, True)


@inner_kernel
def add_cells(cells: Ints, into: Ints) -> None:
    for i in range(len(cells)):
        into[i] += cells[i]


@inner_kernel
def subtract_cells(whole: Ints, part: Ints, rest: Ints) -> None:
    for i in range(len(part)):
        rest[i] = whole[i] - part[i]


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


# One look at the response before growing


class RootRisk(NamedTuple):
    risk: float
    #: Whether every row has the same response, so that any risk is rounding noise.
    is_constant: bool = False
    #: How far a risk or a complexity that is worked out from sums can be from R's.
    tolerance: float = 0.0
    #: If a tree's leaves have less risk than this, its held-out errors show the last bits of its values.
    finest_fit: float = 0.0


class _RowTotals(NamedTuple):
    weight: float
    #: Of the amounts' absolute values.
    amount: float
    mass: float
    spread: float
    risk_size: float
    lightest: float
    weightless_rows: int
    #: How many rows have each kind of term off the grid.
    odd_weights: int
    odd_amounts: int
    odd_masses: int
    #: How many have an exposure other than 1.
    uneven_masses: int


@entry
def _assess_root(target: Target, rows: Rows, value: Floats) -> tuple[float, float, bool]:
    """The root's risk, its mean, and whether the response varies."""
    rate = rate_of(target, rows) if len(target.exposure) else ZERO
    risk, _ = evaluate(target, rows, rate, value)
    return risk, value[0] if is_centred(target) else rate, varies(target, rows)


@inner_kernel
def _is_off_grid(value: float) -> bool:
    return np.floor(value * _GRID) != value * _GRID


@entry
def _add_up(target: Target, rows: Rows, centre: float, spreads: Floats, by_channel: Floats) -> _RowTotals:
    """Fill ``spreads`` unless it is empty."""
    total_weight = total_mass = total_spread = ZERO
    lightest = math.inf
    weightless_rows = odd_weights = odd_amounts = odd_masses = uneven_masses = 0
    # Every row counts here, so that the cells of a resample have the fit's shape.
    for exposure in target.exposure:
        uneven_masses += exposure != 1
    for row in rows:
        weight = weight_of(target.weight, row)
        spread = row_spread(target, row, centre) if weight > 0 else 0.0
        if len(spreads):
            spreads[row] = spread
        if not weight > 0:
            weightless_rows += 1
            continue
        channel, amount, mass = row_terms(target, row, centre)
        by_channel[channel] += abs(amount)
        total_weight += weight
        total_mass += mass
        total_spread += spread
        lightest = lesser(lightest, mass)
        odd_weights += _is_off_grid(weight)
        odd_amounts += _is_off_grid(amount)
        odd_masses += _is_off_grid(mass) | _is_off_grid(target.altered_prior[channel])
    total_amount = ZERO
    for amount in by_channel:
        total_amount += amount
    size = risk_size(target, GroupSums(by_channel, total_mass, total_spread, centre))
    return _RowTotals(
        total_weight, total_amount, total_mass, total_spread, size,
        lightest, weightless_rows, odd_weights, odd_amounts, odd_masses, uneven_masses,
    )  # fmt: skip


def _unit(total: float) -> float:
    """A power of two, so that converting to and from it rounds nothing that is on the grid."""
    return math.ldexp(1.0, max(math.frexp(total)[1] - _BITS, -1000))


def survey(target: Target, rows: Rows, for_sums: bool) -> tuple[RootRisk, Units]:
    """For a root with these rows. Gives ``NO_UNITS`` unless the fit is to be summed and can be."""
    risk, centre, does_vary = _assess_root(target, rows, np.empty(target.width))
    if not (for_sums and does_vary and math.isfinite(risk)):
        return RootRisk(risk, not does_vary), NO_UNITS
    spreads = np.empty(len(target.exposure))
    totals = _add_up(target, rows, centre, spreads, np.zeros(len(target.altered_prior)))
    units = _choose_units(target, totals, centre, spreads)
    if has_classes(target) and units.exact_weights:
        return RootRisk(risk), units

    # R's risk and ours each err by a drift, and a complexity is a difference of risks that cover the rows
    # twice. Squares about R's mean also gain the square of that mean's own error.
    about_zero = totals.weight * centre * centre if is_centred(target) else 0.0
    tolerance = 4 * drift(len(rows)) * totals.risk_size + 2 * drift(len(rows)) ** 2 * about_zero
    return RootRisk(risk, False, tolerance, _FINEST_FIT * (totals.risk_size + about_zero)), units


def _choose_units(target: Target, totals: _RowTotals, centre: float, spreads: Floats) -> Units:
    exact_weights = not totals.odd_weights and totals.weight < _LARGEST_EXACT
    # Each node centres its amounts afresh, which rounds them.
    exact_amounts = not totals.odd_amounts and totals.amount < _LARGEST_EXACT and not is_centred(target)
    exact_masses = not totals.odd_masses and totals.mass < _LARGEST_EXACT
    amount_unit = _unit(totals.amount)
    # Where a weight or a mass would only repeat the count, the count serves for it.
    is_counted = not len(target.weight) and not totals.uneven_masses
    if has_classes(target):
        channel_width, weight_place, mass_place = (1, COUNT, COUNT) if is_counted else (2, 1, 1)
    else:
        channel_width, weight_place, mass_place = (2, COUNT, COUNT) if is_counted else (4, WEIGHT, MASS)
    weight_unit = 1.0 if is_counted else _unit(totals.weight)
    mass_unit = 1.0 if is_counted else _unit(totals.mass)
    truncation = Slack(0.0 if exact_amounts else amount_unit, 0.0 if exact_masses else mass_unit)
    if has_classes(target):
        # Their amounts and masses are both made from the weights.
        lost = 0.0 if exact_weights else weight_unit * float(target.altered_prior.max())
        truncation = Slack(lost, lost)
    return Units(
        width=channel_width * len(target.altered_prior),
        channel_width=channel_width,
        weight_place=weight_place,
        mass_place=mass_place,
        weight=weight_unit,
        amount=amount_unit,
        mass=mass_unit,
        spread=_unit(totals.spread),
        truncation=truncation,
        exact_weights=exact_weights,
        exact_amounts=exact_amounts,
        exact_masses=exact_masses,
        centre=centre,
        row_spread=spreads,
        lightest=totals.lightest,
        has_weightless_rows=totals.weightless_rows > 0,
    )
