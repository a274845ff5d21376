"""Event rates. A score is the log likelihood, so a gain is half the fall in deviance. See ``interface.py``.

A node's value is its shrunken rate, then its events.
"""

import math

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.criteria.amounts import (
    LOG_SLOPE,
    Channel,
    CutBoxes,
    GroupSums,
    Slack,
    likelihood_bound,
    log,
    weight_of,
)
from pyrpart.engine.criteria.unit_deviance import deviance, poisson_log_term
from pyrpart.engine.records import ZERO, Target
from pyrpart.kernels.compiling import inner_kernel, kernel


@inner_kernel
def row_terms(target: Target, row: int, centre: float) -> tuple[int, float, float]:
    weight = weight_of(target.weight, row)
    return 0, target.y[row] * weight, target.exposure[row] * weight


@kernel
def totals(target: Target, rows: Rows) -> tuple[float, float, float]:
    """The rows' amount, mass and weight."""
    total_amount = ZERO
    total_mass = ZERO
    total_weight = ZERO
    for row in rows:
        _, amount, mass = row_terms(target, row, 0.0)
        total_amount += amount
        total_mass += mass
        total_weight += weight_of(target.weight, row)
    return total_amount, total_mass, total_weight


@kernel
def rate_of(target: Target, rows: Rows) -> float:
    amount, mass, _ = totals(target, rows)
    return amount / mass


@inner_kernel
def _log_likelihood(events: float, exposure: float) -> float:
    rate = events / exposure
    return events * math.log(rate) if rate > 0 else 0.0


@inner_kernel
def unsplit_score(target: Target, total: Floats, mass: float) -> float:
    return _log_likelihood(total[0], mass)


@inner_kernel
def score(target: Target, low: Floats, high: Floats, low_mass: float, high_mass: float) -> float:
    return _log_likelihood(low[0], low_mass) + _log_likelihood(high[0], high_mass)


@inner_kernel
def level_key(target: Target, rate: float) -> float:
    return -rate


@inner_kernel
def gain_unit(target: Target, risk: float) -> float:
    return 0.5


@inner_kernel
def _describe(target: Target, events: float, exposure: float, root_rate: float, value: Floats) -> float:
    """The rate has a gamma prior, whose mean is the root's rate and coefficient of variation ``shrink``."""
    prior_events = prior_exposure = 0.0
    if target.shrink > 0:
        prior_events = 1 / (target.shrink * target.shrink)
        prior_exposure = prior_events / root_rate
    value[0] = (events + prior_events) / (exposure + prior_exposure)
    value[1] = events
    return value[0]


@kernel
def evaluate(target: Target, rows: Rows, root_rate: float, value: Floats) -> tuple[float, float]:
    events, exposure, total_weight = totals(target, rows)
    rate = _describe(target, events, exposure, root_rate, value)
    # R adds the deviance's two parts to the sum one after the other.
    log_ratio = ZERO
    for row in rows:
        weight = weight_of(target.weight, row)
        expected = rate * target.exposure[row]
        log_ratio -= (expected - target.y[row]) * weight
        if target.y[row] > 0 and weight > 0:
            log_ratio += poisson_log_term(target.y[row], expected) * weight
    return -2 * log_ratio, total_weight


@inner_kernel
def held_out_error(target: Target, row: int, value: Floats) -> float:
    expected = value[0] * target.exposure[row]
    if target.root_error:
        difference = math.sqrt(target.y[row]) - math.sqrt(expected)
        return difference * difference
    return deviance(target.y[row], expected, 1.0)


@inner_kernel
def row_spread(target: Target, row: int, centre: float) -> float:
    return deviance(target.y[row], centre * target.exposure[row], 1.0) * weight_of(target.weight, row)


@inner_kernel
def impurity(target: Target, sums: GroupSums) -> float:
    """The rows' deviance about any rate is that about their own, plus the deviance of their total."""
    return (sums.spread - deviance(sums.amounts[0], sums.centre * sums.mass, 1.0)) / 2


@kernel
def evaluate_sums(target: Target, sums: GroupSums, root_rate: float, value: Floats) -> tuple[float, float]:
    rate = _describe(target, sums.amounts[0], sums.mass, root_rate, value)
    return 2 * impurity(target, sums) + deviance(sums.amounts[0], rate * sums.mass, 1.0), math.inf


@kernel
def risk_size(target: Target, sums: GroupSums) -> float:
    """Each of the deviance's two parts is at most twice the observed and expected events, plus itself."""
    return sums.spread + 8 * sums.amounts[0]


@kernel
def gain_error(target: Target, slack: Slack, rate: float, gain: float, lightest: float) -> float:
    """A gain is made of three terms E log(E / T). The slope of one in T is the group's rate.

    Either a side's rate is under 8 times the node's, or, as 8 > e², it gains at least its events. Then its
    rate is under gain / lightest, which ``close_calls.py`` allows for. Taking the logarithm rounds too.
    """
    if not rate > 0:
        return 0.0
    log_size = abs(log(rate))
    return 3 * (slack.amount * (log_size + LOG_SLOPE) + slack.mass * rate * (8 + log_size))


@kernel
def add_gain_bounds(target: Target, boxes: CutBoxes, low: Floats, channel: Channel, bounds: Floats) -> None:
    for box in range(len(bounds)):
        bounds[box] += likelihood_bound(boxes.least[box], boxes.greatest[box], low[box], channel)


@inner_kernel
def widest_deviation(target: Target, k: int, amount: float, mass: float, its_impurity: float) -> float:
    """Pinsker's inequality, between the rows' shares of the events and of the exposure."""
    return math.sqrt(amount * its_impurity / 2)
