"""Numbers that say how well predictions match outcomes. A prediction is a node's ``yval``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrpart.analysis.cases import sums_by
from pyrpart.analysis.concordance import concordance
from pyrpart.arrays import Floats, Ints
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Method
from pyrpart.methods.classification import Classification
from pyrpart.methods.poisson import poisson_deviance

#: What ``mean_error`` is for each method.
ERROR_NAMES = {
    "class": "mean loss",
    "anova": "mean squared error",
    "poisson": "mean deviance",
    "exp": "mean deviance",
}


def ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else np.nan


def true_classes(frame: ModelFrame) -> Ints:
    """Each row's class, from 0."""
    return frame.response.values.astype(np.int64) - 1


def cross_sums(rows: Ints, columns: Ints, weights: Floats | None, shape: tuple[int, int]) -> NDArray[Any]:
    """The weight, or the number of cases, in each cell of a table."""
    return np.bincount(rows * shape[1] + columns, weights, shape[0] * shape[1]).reshape(shape)


def prior_factors(method: Classification, totals: Floats) -> Floats:
    """What multiplies each class's weight so that its share is its prior: 1 unless priors were given."""
    if method.prior_from_data:
        return np.ones(len(totals))
    prior = np.pad(method.prior, (0, len(totals) - len(method.prior)))
    return prior * totals.sum() / np.where(totals > 0, totals, np.inf)


def accuracy(frame: ModelFrame, prediction: Floats) -> float:
    return float(np.average(frame.response.values == prediction, weights=frame.weights))


def mean_error(method: Method, frame: ModelFrame, prediction: Floats) -> float:
    """The weighted mean of the error that the method minimises. On the training rows, risk over weight."""
    y, weights = method.response(frame), frame.weights_or_ones
    if isinstance(method, Classification):
        truth, count = true_classes(frame), len(method.labels)
        weights = weights * prior_factors(method, sums_by(truth, weights, count))[truth]
        loss = np.pad(method.loss, (0, count - len(method.loss)), constant_values=1.0)
        errors = loss[truth, prediction.astype(np.intp) - 1]
    elif y.ndim == 1:
        errors = (y - prediction) ** 2
    else:
        errors = poisson_deviance(y[:, 1], prediction * y[:, 0])
    # A deviance may be infinite, and must not count where there is no weight.
    return ratio(float(weights @ np.where(weights > 0, errors, 0.0)), weights.sum())


def regression_metrics(method: Method, frame: ModelFrame, prediction: Floats) -> dict[str, float]:
    y, weights, error = method.response(frame), frame.weights, mean_error(method, frame, prediction)
    # The mean of a constant need not be that constant, and its variance must still be 0.
    variance = np.ptp(y) and mean_error(method, frame, np.full(len(y), np.average(y, weights=weights)))
    return {
        "rmse": error**0.5,
        "mae": np.average(np.abs(y - prediction), weights=weights),
        "r2": 1 - ratio(error, variance),
        "bias": np.average(prediction - y, weights=weights),
    }


def rate_metrics(method: Method, frame: ModelFrame, prediction: Floats) -> dict[str, float]:
    (exposure, events), weights = method.response(frame).T, frame.weights_or_ones
    error, overall = mean_error(method, frame, prediction), (weights @ events) / (weights @ exposure)
    metrics = {}
    if frame.response.kind == "surv":
        risk = prediction if frame.offset is None else prediction * np.exp(frame.offset)
        metrics["concordance"] = concordance(frame.response.values, risk, weights)
    metrics["deviance"], metrics["mean_deviance"] = error * weights.sum(), error
    metrics["deviance_explained"] = 1 - ratio(error, mean_error(method, frame, np.full(len(events), overall)))
    if method.name == "poisson":
        metrics["events"], metrics["expected"] = weights @ events, weights @ (prediction * exposure)
    return metrics


def roc_points(score: Floats, positive: Floats, negative: Floats) -> tuple[Floats, Floats, Floats]:
    """Thresholds from the highest, with the false and true positive rates of ``score >= threshold``.

    Each item is a group of cases with one score, and with these weights of positive and negative cases.
    """
    occupied = positive + negative > 0
    descending, group = np.unique(-score[occupied], return_inverse=True)
    false, true = (np.append(0, np.bincount(group, each[occupied]).cumsum()) for each in (negative, positive))
    with np.errstate(invalid="ignore"):
        return np.append(np.inf, -descending), false / false[-1], true / true[-1]
