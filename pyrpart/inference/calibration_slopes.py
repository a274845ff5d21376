"""The slope of an outcome on one score, by a generalised linear model or by Cox's, with each row's influence.

The slope is NaN if the score is constant, or if it separates the outcomes so that the slope is infinite.
"""

import math
from collections.abc import Callable

import numpy as np

from pyrpart.common.arrays import Floats, Ints

#: Newton's method takes about six steps, and Fisher scoring, for a link that is not the natural one, dozens.
_MOST_STEPS = 100
_CONVERGED = 1e-10
#: An information that has fallen to this share of its first value is rounding: the estimate is infinite.
_VANISHED = 1e-12

#: From a linear predictor: the mean, its derivative, and that derivative over the variance function.
Family = Callable[[Floats], tuple[Floats, Floats, Floats]]


def normal(linear: Floats) -> tuple[Floats, Floats, Floats]:
    return linear, np.ones(len(linear)), np.ones(len(linear))


def binomial(linear: Floats) -> tuple[Floats, Floats, Floats]:
    mean = 1 / (1 + np.exp(-linear))
    return mean, mean / (1 + np.exp(linear)), np.ones(len(linear))


def tweedie(power: float, linear: Floats) -> tuple[Floats, Floats, Floats]:
    mean = np.exp(linear)
    return mean, mean, mean ** (1 - power)


def _varies(score: Floats) -> bool:
    return bool(len(score) and np.isfinite(score).all() and np.ptp(score) > 0)


def _step_size(moves: Floats) -> float:
    """Far from the maximum a whole step overshoots, so no linear predictor may move by more than 1."""
    return 1 / max(1.0, float(np.abs(moves).max()))


def glm_slope(
    family: Family, start: Floats, score: Floats, cell: Ints, outcome: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Rows share the ``score`` of their ``cell``. ``start`` holds first guesses at intercept and slope."""
    unknown = math.nan, np.full(len(cell), np.nan)
    size = np.bincount(cell, weights, len(score))
    if not _varies(score[size > 0]) or not _varies(outcome[weights > 0]):
        return unknown
    totals = np.bincount(cell, weights * outcome, len(score))
    design = np.column_stack([np.ones(len(score)), np.where(size > 0, score, 0.0)])
    coefficients = start
    floor = 0.0
    for _ in range(_MOST_STEPS):
        mean, gradient, scale = family(design @ coefficients)
        information = design.T @ (design * (size * gradient * scale)[:, None])
        determinant = np.linalg.det(information / size.sum())
        if not determinant > floor:
            break
        floor = floor or _VANISHED * determinant
        leverage = np.linalg.solve(information, design.T * scale)
        step = leverage @ (totals - size * mean)
        if np.abs(design @ step).max() < _CONVERGED:
            return float(coefficients[1]), leverage[1, cell] * (outcome - mean[cell])
        coefficients = coefficients + step * _step_size(design @ step)
    return unknown


def cox_slope(
    start: Floats, stop: Floats, status: Floats, score: Floats, offset: Floats, weights: Floats
) -> tuple[float, Floats]:
    """With Efron's rule for ties, as R's ``coxph``."""
    unknown = math.nan, np.full(len(stop), np.nan)
    failed = (status > 0) & (weights > 0)
    if not _varies(score[weights > 0]) or not failed.any():
        return unknown
    score = np.where(weights > 0, score, 0.0)
    times = np.unique(stop[failed])
    # A row is at risk at the event times entry:leaving, and any event of its own is at the last.
    entry = times.searchsorted(start, side="right")
    leaving = times.searchsorted(stop, side="right")
    # A term of the likelihood for each event: its time, the share of its ties already gone, and their weight.
    time = np.sort(leaving[failed]) - 1
    tied = np.bincount(time)
    gone = (np.arange(len(time)) - time.searchsorted(time)) / tied[time]

    def by_time(place: Ints, values: Floats) -> Floats:
        return np.bincount(place, values, len(times) + 1)[1:].astype(np.float64, copy=False)

    def in_risk_set(values: Floats) -> Floats:
        """For each term, the sum over the rows at risk."""
        at_risk = (by_time(leaving, values) - by_time(entry, values))[::-1].cumsum()[::-1]
        return at_risk[time] - gone * by_time(leaving, values * failed)[time]

    def while_at_risk(values: Floats) -> Floats:
        """For each row, the sum over the terms in which it is at risk."""
        running = np.append(0.0, np.bincount(time, values).cumsum())
        return running[leaving] - running[entry] - failed * np.bincount(time, values * gone)[leaving - 1]

    term_weight = (by_time(leaving, weights * failed) / tied)[time]
    slope = 1.0
    floor = _VANISHED * term_weight.sum() * np.ptp(score) ** 2
    for _ in range(_MOST_STEPS):
        risk = np.exp(slope * score + offset)
        total, first, second = (in_risk_set(weights * risk * score**power) for power in range(3))
        mean = first / total
        information = term_weight @ (second / total - mean**2)
        if not information > floor:
            break
        step = float(((weights * failed) @ score - term_weight @ mean) / information)
        if abs(step) * np.ptp(score) < _CONVERGED:
            hazard = term_weight / total
            own = failed * (score - (np.bincount(time, mean) / tied)[leaving - 1])
            expected = risk * (score * while_at_risk(hazard) - while_at_risk(hazard * mean))
            return slope, (own - expected) / information
        slope += step * _step_size(step * score)
    return unknown
