"""Every metric of some predictions, with its limits on new data.

Errors are pooled over the folds, since an R² averaged over small folds is too low. The AUC and the
concordance compare two cases only if one tree scored both. That averages them over the folds by their numbers
of pairs, so a fold without one of the classes, or without an event, counts for nothing.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from pyrpart.analysis.quality.scored_cases import ScoredCases, split_by
from pyrpart.analysis.survival.kaplan_meier import follow_up
from pyrpart.common.arrays import Bools, Floats
from pyrpart.inference import calibration_slopes as slopes
from pyrpart.inference.concordance import survival_pairs, weight_below
from pyrpart.inference.confusion_and_roc import Confusion, cross_sums, share
from pyrpart.inference.intervals import NO_LIMITS, Limits
from pyrpart.methods.base import Method, times_offset
from pyrpart.methods.priors_and_losses import Classes, true_classes

#: A metric, with the means to find its limits if it has any.
Measured = float | tuple[float, Callable[[], Limits]]


def metrics_of(method: Method, scored: ScoredCases, event: int | None, with_limits: bool) -> pd.Series:
    """After a metric ``x`` that can have limits come ``x_lower`` and ``x_upper``, or NaN in their place."""
    if method.classes:
        estimates = _class_metrics(method.classes, scored, event)
    else:
        estimates = _number_metrics(method, scored)
    metrics = {}
    for name, estimate in estimates.items():
        if isinstance(estimate, tuple):
            metrics[name], find_limits = estimate
            limits = find_limits() if with_limits and math.isfinite(metrics[name]) else NO_LIMITS
            metrics[f"{name}_lower"], metrics[f"{name}_upper"] = limits
        else:
            metrics[name] = estimate
    return pd.Series(metrics, dtype=np.float64)


# Classes


def class_totals(classes: Classes, scored: ScoredCases) -> Floats:
    """By node and class: the weight of the cases."""
    cases = scored.cases
    shape = len(scored.value), len(classes.labels)
    return cross_sums(cases.position, true_classes(cases.frame), cases.frame.weights, shape)


def confusion_of(classes: Classes, scored: ScoredCases) -> Confusion:
    cases = scored.cases
    predicted = scored.value[cases.position, 0].astype(np.int64) - 1
    return Confusion.of(true_classes(cases.frame), predicted, len(classes.labels), cases.frame.weights)


def prior_shares(classes: Classes, totals: Floats) -> Floats:
    """``class_totals`` as shares of the whole, in which each class has its prior if priors were given."""
    weighted = totals * classes.prior_factors(totals.sum(axis=0).astype(np.float64))
    return np.asarray(share(weighted, weighted.sum()))


def _mean_of_known(values: Floats) -> float:
    """A class that does not occur has no recall and no AUC."""
    return float(share(np.nansum(values), np.isfinite(values).sum()))


def _class_metrics(classes: Classes, scored: ScoredCases, event: int | None) -> dict[str, Measured]:
    sampling = scored.cases.sampling
    truth = true_classes(scored.cases.frame)
    decision = scored.value[:, 0].astype(np.int64) - 1
    predicted = decision[scored.cases.position]
    confusion = confusion_of(classes, scored)
    metrics: dict[str, Measured] = {
        "accuracy": (confusion.accuracy, lambda: sampling.share_limits(predicted == truth)),
        "balanced_accuracy": _mean_of_known(confusion.sensitivity),
        "kappa": confusion.kappa,
    }
    if event is not None:
        metrics["sensitivity"] = (
            confusion.sensitivity[event],
            lambda: sampling.among(truth == event).share_limits(predicted == event),
        )
        metrics["specificity"] = (
            confusion.specificity[event],
            lambda: sampling.among(truth != event).share_limits(predicted != event),
        )

    totals = class_totals(classes, scored)
    shares = prior_shares(classes, totals)
    chances = classes.all_probabilities(scored.value)
    metrics["loss"] = float((shares * classes.all_losses.T[decision]).sum())
    areas = class_areas(classes, scored, event)
    metrics["auc"] = _mean_of_known(areas), lambda: _auc_limits(scored, chances, totals, areas)
    briers = (shares * (1 - chances) ** 2 + _others(shares) * chances**2).sum(axis=0)
    metrics["brier"] = briers.sum() if event is None else briers[event]
    if event is not None:
        metrics["calibration_slope"] = _logistic_slope(scored, chances[:, event], truth == event)
    return metrics


def _others(totals: Floats) -> Floats:
    """By node and class: the weight of the other classes."""
    return totals.sum(axis=1, keepdims=True) - totals


def class_areas(classes: Classes, scored: ScoredCases, event: int | None = None) -> Floats:
    """Each class's AUC against the rest. Given an ``event``, the others are left as NaN."""
    chances = classes.all_probabilities(scored.value)
    positive = class_totals(classes, scored)
    negative = _others(positive)
    agreeing = np.full(len(classes.labels), np.nan)
    pairs = sum(
        positive[nodes].sum(axis=0, dtype=np.float64) * negative[nodes].sum(axis=0) for nodes in scored.trees
    )
    for k in range(len(agreeing)) if event is None else [event]:
        agreeing[k] = sum(
            positive[nodes, k] @ weight_below(chances[nodes, k], negative[nodes, k]) for nodes in scored.trees
        )
    return np.asarray(share(agreeing, pairs))


def _auc_limits(scored: ScoredCases, chances: Floats, positive: Floats, areas: Floats) -> Limits:
    """DeLong's, for the mean of those of the classes' areas that are known."""
    sampling = scored.cases.sampling
    truth = true_classes(scored.cases.frame)
    counts = np.bincount(truth, sampling.weights if sampling.weights_are_counts else sampling.weights > 0)
    negative = _others(positive)
    known = np.flatnonzero(np.isfinite(areas))
    # By node: the influence of a case as a negative for every class, and what its own class changes.
    as_negative = np.zeros(len(positive))
    own_class = np.zeros(positive.shape)
    for k in known:
        sizes = np.array([counts[k], counts.sum() - counts[k]])
        if sizes.min() < 2:
            return NO_LIMITS
        # DeLong's variance has n - 1 for each side. Groups have a factor of their own.
        factors = np.sqrt(sizes / (sizes - 1)) if sampling.groups is None else np.ones(2)
        hits, rest = positive[:, k], negative[:, k]
        outscored = weight_below(chances[:, k], rest) / rest.sum()
        outscoring = weight_below(-chances[:, k], hits) / hits.sum()
        of_negative = factors[1] * (outscoring - areas[k]) / rest.sum()
        as_negative += of_negative
        own_class[:, k] = factors[0] * (outscored - areas[k]) / hits.sum() - of_negative
    position = scored.cases.position
    influence = (as_negative[position] + own_class[position, truth]) / len(known)
    return sampling.limits(_mean_of_known(areas), influence, 0, 1)


def _logistic_slope(scored: ScoredCases, chance: Floats, is_event: Bools) -> Measured:
    # A pure node has no finite log odds. It gets those of its rows with half a row more on each side.
    least = 0.5 / (scored.size + 1)
    chance = np.select([chance == 0, chance == 1], [least, 1 - least], chance)
    log_odds = np.log(chance / (1 - chance))
    return _glm_slope(scored, slopes.binomial, log_odds, is_event.astype(np.float64), 1.0)


# Numbers, rates and survival


def _from_root(scored: ScoredCases, linear: Floats) -> Floats:
    """The folds' roots differ only by which outcomes were held out, and that must not count as a slope."""
    with np.errstate(invalid="ignore"):
        return linear - linear[scored.roots[scored.tree_of]]


def _with_limits(scored: ScoredCases, slope: float, influence: Floats) -> Measured:
    return slope, lambda: scored.cases.sampling.limits(slope, influence)


def _glm_slope(
    scored: ScoredCases, family: slopes.Family, linear: Floats, outcome: Floats, precision: Floats | float
) -> Measured:
    cases = scored.cases
    start = np.array([linear[0], 1.0])
    score = _from_root(scored, linear)
    slope, influence = slopes.glm_slope(
        family, start, score, cases.position, outcome, cases.weights * precision
    )
    return _with_limits(scored, slope, influence * precision)


def _calibration_slope(method: Method, scored: ScoredCases) -> Measured:
    """The slope of the outcome on the prediction, on the scale of the method's link."""
    frame = scored.cases.frame
    prediction = scored.value[:, 0]
    if np.isin(scored.cases.position, scored.roots).all():
        return math.nan, lambda: NO_LIMITS
    if not method.power:
        linear = prediction - prediction[0]
        outcome = method.response(frame) - prediction[0]
        # The solver's steps and its test of convergence are for numbers of about 1.
        unit = max(np.abs(linear).max(), np.abs(outcome).max()) or 1.0
        return _glm_slope(scored, slopes.normal, linear / unit, outcome / unit, 1.0)
    with np.errstate(divide="ignore"):
        linear = np.log(prediction)
    if method.is_survival:
        score = _from_root(scored, linear)[scored.cases.position]
        offset = np.log(times_offset(frame, np.ones(len(score))))
        times = follow_up(frame.response.values)
        return _with_limits(scored, *slopes.cox_slope(*times, score, offset, scored.cases.weights))
    amount, exposure = method.outcomes(frame)
    family = functools.partial(slopes.tweedie, method.power)
    return _glm_slope(scored, family, linear, amount / exposure, method.precisions(exposure))


def _concordance(scored: ScoredCases) -> Measured:
    cases = scored.cases
    weights = cases.weights
    columns = (
        *follow_up(cases.frame.response.values),
        times_offset(cases.frame, scored.value[cases.position, 0]),
    )
    agreeing = np.zeros(len(weights))
    comparable = np.zeros(len(weights))
    for rows in split_by(scored.tree_of[cases.position]):
        agreeing[rows], comparable[rows] = survival_pairs(*(each[rows] for each in (*columns, weights)))
    # Each pair is counted from both ends.
    pairs = float(weights @ comparable) / 2
    # Rows that joined and left may leave a trace of rounding where there is no pair.
    has_pairs = pairs > 1e-12 * weights.sum() * weights.max()
    estimate = float(weights @ agreeing) / (2 * pairs) if has_pairs else math.nan
    influence = share(agreeing - estimate * comparable, pairs)
    return estimate, lambda: cases.sampling.limits(estimate, influence, 0, 1)


def _explained_limits(method: Method, scored: ScoredCases, explained: float) -> Limits:
    """The share unexplained is a ratio of two mean errors, whose log is nearer to normal."""
    if explained == 1:
        return NO_LIMITS
    frame = scored.cases.frame
    weights = scored.cases.weights
    influence = np.zeros(len(weights))
    constant = np.full(len(weights), method.best_constant(frame))
    for sign, prediction in ((1, scored.value[scored.cases.position, 0]), (-1, constant)):
        errors = np.where(weights > 0, method.row_errors(frame, prediction), 0.0)
        influence += sign * errors / (weights @ errors)
    lower, upper = scored.cases.sampling.limits(math.log(1 - explained), influence)
    return -math.expm1(upper), -math.expm1(lower)


def _number_metrics(method: Method, scored: ScoredCases) -> dict[str, Measured]:
    metrics: dict[str, Measured] = {}
    if method.has_events and scored.cases.is_survival:
        metrics["concordance"] = _concordance(scored)
    for name, value in method.metrics(scored.cases, scored.value, None).items():
        if name in ("r2", "deviance_explained"):
            metrics[name] = value, functools.partial(_explained_limits, method, scored, value)
        else:
            metrics[name] = value
    if "calibration_slope" in method.metric_labels:
        metrics["calibration_slope"] = _calibration_slope(method, scored)
    return metrics
