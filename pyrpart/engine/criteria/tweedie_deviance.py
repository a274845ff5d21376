"""Amounts whose variance grows as the mean to a power from 1 to 2. See ``interface.py`` for each function.

A score is the between-groups deviance. Rows must first pass through ``without_offsets``.
"""

import math

import numpy as np

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.criteria import event_rates
from pyrpart.engine.criteria.amounts import (
    LOG_SLOPE,
    Channel,
    CutBoxes,
    GroupSums,
    Slack,
    drift,
    greater,
    least_masses,
    lesser,
    weight_of,
)
from pyrpart.engine.criteria.unit_deviance import deviance
from pyrpart.engine.records import ZERO, Target
from pyrpart.kernels.compiling import entry, inner_kernel, kernel

#: A side's amount is the total less the other side's, so under this share of the total it is rounding
#: residue. That matters here, since the deviance is infinitely steep at 0.
_RESIDUE = 1e-11

row_terms = event_rates.row_terms


@entry
def _absorb_offsets(power: float, y: Floats, exposure: Floats) -> None:
    for row in range(len(y)):
        if exposure[row] != 1:
            factor = math.pow(exposure[row], 1 - power)
            y[row] *= factor
            exposure[row] *= factor


def without_offsets(target: Target) -> Target:
    """The same likelihood in Poisson's terms, so that a node's mean is its amount over its mass.

    The deviance of y about mean × e is e^(2 - power) times that of y / e about the mean. So the exposure e
    becomes e^(2 - power), and y changes in proportion.
    """
    y = np.array(target.y)
    exposure = np.array(target.exposure)
    _absorb_offsets(target.power, y, exposure)
    return target._replace(y=y, exposure=exposure)


@inner_kernel
def _group_deviance(target: Target, amount: float, mass: float, mean: float) -> float:
    return mass * deviance(amount / mass, mean, target.power)


@kernel
def _side_score(target: Target, amount: float, mass: float, total: float, mean: float) -> float:
    if amount < _RESIDUE * total:
        # At power 2 no amount is 0, and the deviance of one would be infinite.
        amount = _RESIDUE * total if target.power == 2 else ZERO
    return _group_deviance(target, amount, mass, mean)


@inner_kernel
def score(target: Target, low: Floats, high: Floats, low_mass: float, high_mass: float) -> float:
    total = low[0] + high[0]
    mean = total / (low_mass + high_mass)
    low_score = _side_score(target, low[0], low_mass, total, mean)
    return low_score + _side_score(target, high[0], high_mass, total, mean)


@kernel
def evaluate(target: Target, rows: Rows, root_rate: float, value: Floats) -> tuple[float, float]:
    amount, mass, weight = event_rates.totals(target, rows)
    mean = amount / mass
    value[0] = mean
    risk = ZERO
    for row in rows:
        if weight_of(target.weight, row) > 0:
            risk += row_spread(target, row, mean)
    # A row's deviance is a difference of terms the size of this, so any less is rounding.
    noise = drift(1) * mass * math.pow(mean, 2 - target.power) if mean > 0 else ZERO
    return risk if risk > noise else ZERO, weight


@inner_kernel
def held_out_error(target: Target, row: int, value: Floats) -> float:
    return _group_deviance(target, target.y[row], target.exposure[row], value[0])


@inner_kernel
def row_spread(target: Target, row: int, centre: float) -> float:
    deviance = _group_deviance(target, target.y[row], target.exposure[row], centre)
    return deviance * weight_of(target.weight, row)


@inner_kernel
def impurity(target: Target, sums: GroupSums) -> float:
    return sums.spread - _group_deviance(target, sums.amounts[0], sums.mass, sums.centre)


@kernel
def evaluate_sums(target: Target, sums: GroupSums, root_rate: float, value: Floats) -> tuple[float, float]:
    value[0] = sums.amounts[0] / sums.mass
    return impurity(target, sums), math.inf


@kernel
def risk_size(target: Target, sums: GroupSums) -> float:
    """As Poisson's. However small a deviance is, it is a difference of terms as large as the second part."""
    return sums.spread + 8 * sums.mass * math.pow(sums.amounts[0] / sums.mass, 2 - target.power)


@kernel
def gain_error(target: Target, slack: Slack, rate: float, gain: float, lightest: float) -> float:
    """Poisson's slopes, on this deviance's scale.

    They fall short for a side whose mean is a tiny share of the node's. R has no such trees, so there is
    no rounding to follow, and either of two splits that close will do.
    """
    if not rate > 0:
        return 0.0
    return 3 * LOG_SLOPE * (slack.amount / rate + slack.mass) * math.pow(rate, 2 - target.power)


@inner_kernel
def _side_bound(deviation: float, expected: float) -> float:
    return deviation / greater(lesser(expected, expected + deviation), ZERO) * deviation


@kernel
def add_gain_bounds(target: Target, boxes: CutBoxes, low: Floats, channel: Channel, bounds: Floats) -> None:
    """A side that is expected to hold E, and holds E + D, gains at most rate^(1 - power) D² / min(E, E + D).

    That follows from 2 (u - log(1 + u)) <= u² / min(1, 1 + u), since power 2 is the steepest below the mean,
    and from 2 ((1 + u) log(1 + u) - u) <= u², since power 1 is the steepest above it.
    """
    _, rate, slack = channel
    scale = math.pow(rate, 1 - target.power) if rate > 0 else 0.0
    for box in range(len(bounds)):
        low_mass, high_mass = least_masses(low[box], channel)
        expected_low = rate * low_mass - slack.amount
        expected_high = rate * high_mass - slack.amount
        at_least = _side_bound(boxes.least[box], expected_low) + _side_bound(-boxes.least[box], expected_high)
        greatest = boxes.greatest[box]
        at_greatest = _side_bound(greatest, expected_low) + _side_bound(-greatest, expected_high)
        bounds[box] += scale * greater(at_least, at_greatest)


@inner_kernel
def widest_deviation(target: Target, k: int, amount: float, mass: float, its_impurity: float) -> float:
    """No amount is negative, so a part holds between none and all of it."""
    return amount
