"""One look at the response before growing: the root's risk, and the units in which to sum."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.criteria import poisson
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.criteria.interface import (
    evaluate,
    is_centred,
    risk_size,
    row_spread,
    row_terms,
    shrinkage_toward,
)
from pyrpart.engine.criteria.terms import NO_SLACK, Shrinkage, Slack, drift, lesser, weight_of
from pyrpart.engine.records import ZERO, Target
from pyrpart.engine.rows.tally import varies
from pyrpart.engine.sums.cells import COUNT, MASS, WEIGHT, Units
from pyrpart.kernels.compiling import entry, inner_kernel

#: Multiples of 1 / _GRID, such as whole numbers and halves, add up exactly in doubles until they reach this.
_GRID = 1024.0
_LARGEST_EXACT = 2.0**53 / _GRID
#: A total is held in this many bits, which leaves a signed 64-bit integer one to spare.
_BITS = 62


class Root(NamedTuple):
    risk: float
    #: Whether every row has the same response, so that any risk is rounding noise.
    is_constant: bool
    #: How far a risk or a complexity that is worked out from sums can be from R's.
    tolerance: float
    shrinkage: Shrinkage


class _Totals(NamedTuple):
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
    #: How many have a mass other than 1.
    uneven_masses: int


NO_UNITS = Units(1, 1, 0, 0, 1.0, 1.0, 1.0, 1.0, NO_SLACK, False, False, False, 0.0, np.empty(0), 0.0, True)


@entry
def _assess_root(target: Target, rows: Rows, value: Floats) -> tuple[float, float, bool, float, float]:
    """The root's risk, its mean, whether the response varies, and the two parts of its shrinkage."""
    shrinkage = Shrinkage(0.0, 0.0)
    rate = ZERO
    if len(target.exposure):
        amount, mass, _ = poisson.totals(target, rows)
        shrinkage = shrinkage_toward(target, amount, mass)
        rate = amount / mass
    risk, _ = evaluate(target, rows, shrinkage, value)
    centre = value[0] if is_centred(target) else rate
    return risk, centre, varies(target, rows), shrinkage.events, shrinkage.exposure


@inner_kernel
def _is_off_grid(value: float) -> bool:
    return np.floor(value * _GRID) != value * _GRID


@entry
def _add_up(target: Target, centre: float, spreads: Floats, by_channel: Floats) -> _Totals:
    """Fill ``spreads`` unless it is empty."""
    total_weight = total_mass = total_spread = ZERO
    lightest = math.inf
    weightless_rows = odd_weights = odd_amounts = odd_masses = uneven_masses = 0
    for row in range(len(target.y)):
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
        uneven_masses += mass != 1
    total_amount = ZERO
    for amount in by_channel:
        total_amount += amount
    size = risk_size(target, by_channel, total_mass, total_spread)
    return _Totals(
        total_weight, total_amount, total_mass, total_spread, size,
        lightest, weightless_rows, odd_weights, odd_amounts, odd_masses, uneven_masses,
    )  # fmt: skip


def _unit(total: float) -> float:
    """A power of two, so that converting to and from it rounds nothing that is on the grid."""
    return math.ldexp(1.0, max(math.frexp(total)[1] - _BITS, -1000))


def survey(target: Target, for_sums: bool) -> tuple[Root, Units]:
    """Gives ``NO_UNITS`` unless the fit is to be summed and can be."""
    n = len(target.y)
    rows = np.arange(n, dtype=np.uint32)
    risk, centre, does_vary, *prior = _assess_root(target, rows, np.empty(target.width))
    shrinkage = Shrinkage(*prior)
    if not (for_sums and does_vary and math.isfinite(risk)):
        return Root(risk, not does_vary, 0.0, shrinkage), NO_UNITS
    spreads = np.empty(len(target.exposure))
    totals = _add_up(target, centre, spreads, np.zeros(len(target.altered_prior)))
    units = _choose_units(target, totals, centre, spreads)

    # R's risk and ours each err by a drift, and a complexity is a difference of risks that cover the rows
    # twice. Squares about R's mean also gain the square of that mean's own error.
    mean_error = drift(n) * centre if is_centred(target) else 0.0
    tolerance = 4 * drift(n) * totals.risk_size + 2 * totals.weight * mean_error * mean_error
    if has_classes(target) and units.exact_weights:
        tolerance = 0.0
    return Root(risk, False, tolerance, shrinkage), units


def _choose_units(target: Target, totals: _Totals, centre: float, spreads: Floats) -> Units:
    is_weighted = len(target.weight) > 0
    exact_weights = not totals.odd_weights and totals.weight < _LARGEST_EXACT
    # Each node centres its amounts afresh, which rounds them.
    exact_amounts = not totals.odd_amounts and totals.amount < _LARGEST_EXACT and not is_centred(target)
    exact_masses = not totals.odd_masses and totals.mass < _LARGEST_EXACT
    amount_unit = _unit(totals.amount)
    if has_classes(target):
        is_counted = not is_weighted
        channel_width = 1 if is_counted else 2
        weight_place = mass_place = channel_width - 1
    else:
        is_counted = not is_weighted and not totals.uneven_masses
        channel_width = WEIGHT if is_counted else MASS + 1
        weight_place = COUNT if is_counted else WEIGHT
        mass_place = COUNT if is_counted else MASS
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
