"""The Gini index and information. A score is minus the impurity. See ``interface.py`` for each function.

A node's value is its class, then each class's weight, then its weight adjusted by the priors. Its risk is
the loss of that class or, in a probability tree, the Brier score. Either is a function of the classes'
weights alone, so exact sums of weights give the very risk that the rows give.
"""

import math

import numpy as np

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.criteria.amounts import (
    LOG_SLOPE,
    Channel,
    CutBoxes,
    GroupSums,
    Slack,
    likelihood_bound,
    log,
    squares_bound,
    weight_of,
)
from pyrpart.engine.records import GINI, INFORMATION, ZERO, Target
from pyrpart.kernels.compiling import inner_kernel, kernel
from pyrpart.kernels.intrinsics import copy


@inner_kernel
def row_terms(target: Target, row: int, centre: float) -> tuple[int, float, float]:
    truth = np.uint32(target.y[row])
    weight = weight_of(target.weight, row)
    return int(truth), weight, target.altered_prior[truth] * weight


@inner_kernel
def _class_impurity(target: Target, k: int, weight: float, mass: float) -> float:
    share = target.altered_prior[k] * weight / mass
    if target.criterion == GINI:
        return mass * (share * (1.0 - share))
    return mass * (0.0 if share == 0 else -share * log(share))


@kernel
def unsplit_score(target: Target, total: Floats, mass: float) -> float:
    summed = ZERO
    for k in range(len(total)):
        summed += _class_impurity(target, k, total[k], mass)
    return -summed


@inner_kernel
def score(target: Target, low: Floats, high: Floats, low_mass: float, high_mass: float) -> float:
    summed = ZERO
    for k in range(len(low)):
        summed += _class_impurity(target, k, low[k], low_mass)
        summed += _class_impurity(target, k, high[k], high_mass)
    return -summed


@inner_kernel
def group_mean(target: Target, amounts: Floats, mass: float) -> float:
    """The mean of the classes' numbers."""
    mean = ZERO
    for k in range(len(amounts)):
        mean += target.altered_prior[k] * amounts[k] / mass * k
    return mean


@kernel
def _predict(target: Target, value: Floats) -> tuple[float, float]:
    """Choose the first class with the least loss. Gives that loss, and how much more the next best has."""
    counts = value[1:-1]
    least = math.inf
    next_least = math.inf
    for k in range(len(counts)):
        loss = ZERO
        for truth in range(len(counts)):
            if counts[truth] > 0:
                loss += counts[truth] * target.loss[truth, k] * target.prior_ratio[truth]
        if loss < least:
            value[0] = k
            next_least = least
            least = loss
        else:
            next_least = min(next_least, loss)
    return least, next_least - least


@inner_kernel
def _adjusted_weight(target: Target, counts: Floats) -> float:
    """Summed by class, since the last of a node's values rounds by the order of its rows."""
    total = ZERO
    for k in range(len(counts)):
        total += counts[k] * target.prior_ratio[k]
    return total


@kernel
def _risk(target: Target, value: Floats) -> tuple[float, float]:
    """Choose the node's class. Gives its risk, and how far the class is from changing a held-out error."""
    loss, lead = _predict(target, value)
    if not target.brier_scale:
        return loss, lead
    # The squared errors of a class's indicator add up to own × (1 - own / total).
    counts = value[1:-1]
    total = _adjusted_weight(target, counts)
    squares = ZERO
    for k in range(len(counts)):
        own = counts[k] * target.prior_ratio[k]
        if own > 0:
            squares += own * ((total - own) / total)
    return target.brier_scale * squares, math.inf


@kernel
def evaluate(target: Target, rows: Rows, root_rate: float, value: Floats) -> tuple[float, float]:
    value[:] = 0.0
    counts = value[1:-1]
    weight = ZERO
    adjusted = ZERO
    for row in rows:
        truth = np.uint32(target.y[row])
        counts[truth] += weight_of(target.weight, row)
        weight += weight_of(target.weight, row)
        adjusted += weight_of(target.weight, row) * target.prior_ratio[truth]
    value[-1] = adjusted
    risk, _ = _risk(target, value)
    return risk, weight


@inner_kernel
def held_out_error(target: Target, row: int, value: Floats) -> float:
    truth = np.uint32(target.y[row])
    if not target.brier_scale:
        return target.prior_ratio[truth] * target.loss[truth, np.uint32(value[0])]
    counts = value[1:-1]
    total = _adjusted_weight(target, counts)
    squares = ZERO
    for k in range(len(counts)):
        # A forced split can leave a node only rows whose prior is 0.
        probability = counts[k] * target.prior_ratio[k] / total if total > 0 else 0.0
        miss = probability - (1.0 if k == truth else 0.0)
        squares += miss * miss
    return target.prior_ratio[truth] * target.brier_scale * squares


@inner_kernel
def impurity(target: Target, sums: GroupSums) -> float:
    return -unsplit_score(target, sums.amounts, sums.mass)


@kernel
def evaluate_sums(target: Target, sums: GroupSums, root_rate: float, value: Floats) -> tuple[float, float]:
    value[:] = 0.0
    copy(sums.amounts, value[1:])
    value[-1] = _adjusted_weight(target, sums.amounts)
    return _risk(target, value)


@kernel
def risk_size(target: Target, sums: GroupSums) -> float:
    if target.brier_scale:
        # A row's squared errors are at most 2, and so is the risk's slope in any class's adjusted weight.
        return 2 * target.brier_scale * _adjusted_weight(target, sums.amounts)
    size = ZERO
    for truth in range(len(sums.amounts)):
        worst = ZERO
        for loss in target.loss[truth]:
            worst = max(worst, loss)
        size += sums.amounts[truth] * target.prior_ratio[truth] * worst
    return size


@kernel
def gain_error(target: Target, slack: Slack, rate: float, gain: float, lightest: float) -> float:
    """A gain is made of three groups' impurities. The slope of each is at most 1 in the group's mass.

    In a class's mass it is at most 1 for Gini, and that of x log x for information. Adding up the classes'
    terms rounds too, by less than the slack in the mass for each.
    """
    slope = 1.0 if target.criterion == GINI else LOG_SLOPE
    return 3 * (slope * slack.amount + len(target.altered_prior) * slack.mass)


@kernel
def could_flip(
    target: Target, low: Floats, high: Floats, low_mass: float, high_mass: float, slack: Slack
) -> bool:
    # If a class that is gone from a side rounds to just below 0, R's information is NaN and the cut is lost.
    if target.criterion == INFORMATION and slack.amount > 0:
        for k in range(len(low)):
            is_present = low[k] + high[k] > 0
            if is_present and target.altered_prior[k] * min(low[k], high[k]) <= slack.amount:
                return True
    # Each side's shares err by under 2 × slack / mass in all, and its mean by that times the last class.
    mean_error = 4 * len(low) * (slack.amount + slack.mass) / min(low_mass, high_mass)
    return abs(group_mean(target, low, low_mass) - group_mean(target, high, high_mass)) <= mean_error


@kernel
def add_gain_bounds(target: Target, boxes: CutBoxes, low: Floats, channel: Channel, bounds: Floats) -> None:
    """Of two classes only the second is passed, since the first one's deviation is its negative."""
    has_mirror = len(target.altered_prior) == 2
    if target.criterion == GINI:
        # The Gini index is the summed variance of the classes' indicators.
        copies = 2.0 if has_mirror else 1.0
        for box in range(len(bounds)):
            bounds[box] += copies * squares_bound(boxes.least[box], boxes.greatest[box], low[box], channel)
        return
    for box in range(len(bounds)):
        bounds[box] += likelihood_bound(boxes.least[box], boxes.greatest[box], low[box], channel)
    if has_mirror:
        mirror = Channel(channel.mass, 1 - channel.rate, channel.slack)
        for box in range(len(bounds)):
            bounds[box] += likelihood_bound(-boxes.greatest[box], -boxes.least[box], low[box], mirror)


@inner_kernel
def widest_deviation(target: Target, k: int, amount: float, mass: float, its_impurity: float) -> float:
    """The furthest part is the class itself, or all the rest."""
    own = target.altered_prior[k] * amount
    return own * (mass - own) / mass if mass > 0 else 0.0
