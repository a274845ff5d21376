"""Least squares. A score is the between-groups sum of squares. See ``interface.py`` for each function."""

import math

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.criteria.amounts import Channel, CutBoxes, GroupSums, Slack, squares_bound, weight_of
from pyrpart.engine.records import ZERO, Target
from pyrpart.kernels.compiling import inner_kernel, kernel


@kernel
def weighted_mean(target: Target, rows: Rows) -> tuple[float, float]:
    """The rows' mean, and their weight."""
    total = ZERO
    weight = ZERO
    for row in rows:
        total += target.y[row] * weight_of(target.weight, row)
        weight += weight_of(target.weight, row)
    return total / weight, weight


@inner_kernel
def row_terms(target: Target, row: int, centre: float) -> tuple[int, float, float]:
    weight = weight_of(target.weight, row)
    return 0, (target.y[row] - centre) * weight, weight


@inner_kernel
def score(target: Target, low: Floats, high: Floats, low_mass: float, high_mass: float) -> float:
    return low[0] * low[0] / low_mass + high[0] * high[0] / high_mass


@inner_kernel
def gain_unit(target: Target, risk: float) -> float:
    return risk


@kernel
def evaluate(target: Target, rows: Rows, root_rate: float, value: Floats) -> tuple[float, float]:
    mean, weight = weighted_mean(target, rows)
    value[0] = mean
    risk = ZERO
    for row in rows:
        risk += row_spread(target, row, mean)
    return risk, weight


@inner_kernel
def held_out_error(target: Target, row: int, value: Floats) -> float:
    residual = target.y[row] - value[0]
    return residual * residual


@inner_kernel
def row_spread(target: Target, row: int, centre: float) -> float:
    residual = target.y[row] - centre
    return residual * residual * weight_of(target.weight, row)


@inner_kernel
def impurity(target: Target, sums: GroupSums) -> float:
    return sums.spread - sums.amounts[0] * sums.amounts[0] / sums.mass


@kernel
def evaluate_sums(target: Target, sums: GroupSums, root_rate: float, value: Floats) -> tuple[float, float]:
    value[0] = sums.centre + sums.amounts[0] / sums.mass
    return impurity(target, sums), math.inf


@kernel
def risk_size(target: Target, sums: GroupSums) -> float:
    return sums.spread


@kernel
def gain_error(target: Target, slack: Slack, rate: float, gain: float, lightest: float) -> float:
    """A side scores S² / W, so moving S by δ moves that by (2 |S| δ + δ²) / W, and |S| <= sqrt(gain × W)."""
    one_side = 2 * math.sqrt(gain / lightest) * slack.amount + slack.amount * slack.amount / lightest
    return 2 * one_side


@inner_kernel
def add_gain_bounds(target: Target, boxes: CutBoxes, low: Floats, channel: Channel, bounds: Floats) -> None:
    for box in range(len(bounds)):
        bounds[box] += squares_bound(boxes.least[box], boxes.greatest[box], low[box], channel)


@inner_kernel
def widest_deviation(target: Target, k: int, amount: float, mass: float, its_impurity: float) -> float:
    """A part's D² × 4 / mass is at most its between-groups sum of squares, and so at most the impurity."""
    return math.sqrt(mass * its_impurity) / 2
