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

from pyrpart.analysis.quality.held_out import ScoredCases, split_by
from pyrpart.common.arrays import Bools, Floats
from pyrpart.common.caching import cached_property
from pyrpart.inference.concordance import survival_pairs, weight_below
from pyrpart.inference.confusion_and_roc import Confusion, cross_sums, share
from pyrpart.inference.glm_and_cox import Family, FollowUp, cox_slope, glm_slope
from pyrpart.inference.intervals import NO_LIMITS, Limits
from pyrpart.methods.base import times_offset
from pyrpart.methods.priors_and_losses import Classes, true_classes

#: A metric, with the means to find its limits if it has any.
Measured = float | tuple[float, Callable[[], Limits]]


def metrics_of(scored: ScoredCases) -> pd.Series:
    """After a metric ``x`` that can have limits come ``x_lower`` and ``x_upper``, NaN but for new data."""
    classes = scored.method.classes
    estimates = _class_metrics(ClassTotals(classes, scored)) if classes else _number_metrics(scored)
    metrics = {}
    for name, estimate in estimates.items():
        if isinstance(estimate, tuple):
            metrics[name], find_limits = estimate
            limits = find_limits() if scored.cases.is_new and math.isfinite(metrics[name]) else NO_LIMITS
            metrics[f"{name}_lower"], metrics[f"{name}_upper"] = limits
        else:
            metrics[name] = estimate
    return pd.Series(metrics, dtype=np.float64)


# Classes


class ClassTotals:
    """Tables by node and class, from which every metric of classes follows."""

    def __init__(self, classes: Classes, scored: ScoredCases) -> None:
        self.classes = classes
        self.scored = scored
        cases = scored.cases
        #: Each case's class, and each node's, from 0.
        self.truth = true_classes(cases.frame)
        self.decision = scored.value[:, 0].astype(np.int64) - 1
        self.chances = classes.all_probabilities(scored.value)
        #: The weight of the cases of the class, and of those of the other classes.
        self.positive = cross_sums(cases.position, self.truth, cases.frame.weights, self.chances.shape)
        self.negative = _others(self.positive)
        weighted = self.positive * classes.prior_factors(self.positive.sum(axis=0).astype(np.float64))
        #: ``positive`` as shares of the whole, in which each class has its prior if priors were given.
        self.shares = share(weighted, weighted.sum())

    @cached_property
    def confusion(self) -> Confusion:
        cases = self.scored.cases
        predicted = self.decision[cases.position]
        return Confusion.of(self.truth, predicted, len(self.classes.labels), cases.frame.weights)

    def area(self, k: int) -> float:
        """The AUC of one class against the rest."""
        agreeing = pairs = 0.0
        for nodes in self.scored.trees:
            positive, negative = self.positive[nodes, k], self.negative[nodes, k]
            agreeing += positive @ weight_below(self.chances[nodes, k], negative)
            pairs += positive.sum(dtype=np.float64) * negative.sum()
        return float(share(agreeing, pairs))


def _others(totals: Floats) -> Floats:
    return totals.sum(axis=1, keepdims=True) - totals


def _mean_of_known(values: Floats) -> float:
    """A class that does not occur has no recall and no AUC."""
    return float(share(np.nansum(values), np.isfinite(values).sum()))


def _class_metrics(totals: ClassTotals) -> dict[str, Measured]:
    scored = totals.scored
    truth = totals.truth
    confusion = totals.confusion
    event = scored.event
    sampling = scored.cases.sampling
    predicted = totals.decision[scored.cases.position]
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

    metrics["loss"] = float((totals.shares * totals.classes.all_losses.T[totals.decision]).sum())
    chances = totals.chances
    areas = np.array([totals.area(k) if event in (None, k) else np.nan for k in range(chances.shape[1])])
    metrics["auc"] = _mean_of_known(areas), lambda: _auc_limits(totals, areas)
    briers = (totals.shares * (1 - chances) ** 2 + _others(totals.shares) * chances**2).sum(axis=0)
    metrics["brier"] = briers.sum() if event is None else briers[event]
    if event is not None:
        metrics["calibration_slope"] = _logistic_slope(scored, chances[:, event], truth == event)
    return metrics


def _auc_limits(totals: ClassTotals, areas: Floats) -> Limits:
    """DeLong's, for the mean of those of the classes' areas that are known."""
    cases = totals.scored.cases
    sampling = cases.sampling
    counts = np.bincount(totals.truth, cases.weights if cases.weights_are_counts else cases.weights > 0)
    known = np.flatnonzero(np.isfinite(areas))
    # By node: the influence of a case as a negative for every class, and what its own class changes.
    as_negative = np.zeros(len(totals.positive))
    own_class = np.zeros(totals.positive.shape)
    for k in known:
        sizes = np.array([counts[k], counts.sum() - counts[k]])
        if sizes.min() < 2:
            return NO_LIMITS
        # DeLong's variance has n - 1 for each side. Groups have a factor of their own.
        factors = np.sqrt(sizes / (sizes - 1)) if sampling.groups is None else np.ones(2)
        hits, rest = totals.positive[:, k], totals.negative[:, k]
        outscored = weight_below(totals.chances[:, k], rest) / rest.sum()
        outscoring = weight_below(-totals.chances[:, k], hits) / hits.sum()
        of_negative = factors[1] * (outscoring - areas[k]) / rest.sum()
        as_negative += of_negative
        own_class[:, k] = factors[0] * (outscored - areas[k]) / hits.sum() - of_negative
    influence = (as_negative[cases.position] + own_class[cases.position, totals.truth]) / len(known)
    return sampling.limits(_mean_of_known(areas), influence, 0, 1)


def _logistic_slope(scored: ScoredCases, chance: Floats, is_event: Bools) -> Measured:
    # A pure node has no finite log odds. It gets those of its rows with half a row more on each side.
    least = 0.5 / (scored.size + 1)
    chance = np.select([chance == 0, chance == 1], [least, 1 - least], chance)
    log_odds = np.log(chance / (1 - chance))
    return _glm_slope(scored, "binomial", log_odds, is_event.astype(np.float64), 1.0)


# Numbers, rates and survival


def _from_root(scored: ScoredCases, linear: Floats) -> Floats:
    """The folds' roots differ only by which outcomes were held out, and that must not count as a slope."""
    with np.errstate(invalid="ignore"):
        return linear - linear[scored.root]


def _glm_slope(
    scored: ScoredCases, family: Family, linear: Floats, outcome: Floats, precision: Floats | float
) -> Measured:
    cases = scored.cases
    start = np.array([linear[0], 1.0])
    score = _from_root(scored, linear)
    weights = cases.weights * precision
    slope, influence = glm_slope(family, start, score, cases.position, outcome, weights)
    return slope, lambda: cases.sampling.limits(slope, influence * precision)


def _calibration_slope(scored: ScoredCases) -> Measured:
    """The slope of the outcome on the prediction, on the scale of the method's link."""
    method = scored.method
    cases = scored.cases
    prediction = scored.value[:, 0]
    if (cases.position == scored.root[cases.position]).all():
        return math.nan, lambda: NO_LIMITS
    if not method.power:
        linear = prediction - prediction[0]
        outcome = method.response(cases.frame) - prediction[0]
        # The solver's steps and its test of convergence are for numbers of about 1.
        unit = max(np.abs(linear).max(), np.abs(outcome).max()) or 1.0
        return _glm_slope(scored, 0, linear / unit, outcome / unit, 1.0)
    with np.errstate(divide="ignore"):
        linear = np.log(prediction)
    if method.is_survival:
        score = _from_root(scored, linear)[cases.position]
        offset = np.log(times_offset(cases.frame, np.ones(len(score))))
        slope, influence = cox_slope(FollowUp.of(cases.frame.response.values, cases.weights), score, offset)
        return slope, lambda: cases.sampling.limits(slope, influence)
    amount, exposure = method.outcomes(cases.frame)
    return _glm_slope(scored, method.power, linear, amount / exposure, method.precisions(exposure))


def _concordance(scored: ScoredCases) -> Measured:
    cases = scored.cases
    weights = cases.weights
    follow_up = FollowUp.of(cases.frame.response.values, weights)
    risk = times_offset(cases.frame, scored.value[cases.position, 0])
    agreeing, comparable = np.zeros((2, len(weights)))
    for rows in split_by(scored.root[cases.position]):
        start, stop, status, weight = follow_up.take(rows)
        agreeing[rows], comparable[rows] = survival_pairs(start, stop, status, risk[rows], weight)
    # Each pair is counted from both ends.
    pairs = float(weights @ comparable) / 2
    # Rows that joined and left may leave a trace of rounding where there is no pair.
    has_pairs = pairs > 1e-12 * weights.sum() * weights.max()
    estimate = float(weights @ agreeing) / (2 * pairs) if has_pairs else math.nan
    influence = share(agreeing - estimate * comparable, pairs)
    return estimate, lambda: cases.sampling.limits(estimate, influence, 0, 1)


def _explained_limits(scored: ScoredCases, explained: float) -> Limits:
    """The share unexplained is a ratio of two mean errors, whose log is nearer to normal."""
    if explained == 1:
        return NO_LIMITS
    frame = scored.cases.frame
    weights = scored.cases.weights
    influence = np.zeros(len(weights))
    constant = np.full(len(weights), scored.method.best_constant(frame))
    for sign, prediction in ((1, scored.value[scored.cases.position, 0]), (-1, constant)):
        errors = np.where(weights > 0, scored.method.row_errors(frame, prediction), 0.0)
        influence += sign * errors / (weights @ errors)
    lower, upper = scored.cases.sampling.limits(math.log(1 - explained), influence)
    return -math.expm1(upper), -math.expm1(lower)


def _number_metrics(scored: ScoredCases) -> dict[str, Measured]:
    method = scored.method
    metrics: dict[str, Measured] = {}
    if method.has_events and scored.cases.is_survival:
        metrics["concordance"] = _concordance(scored)
    for name, value in method.metrics(scored.cases, scored.value, None).items():
        if name in ("r2", "deviance_explained"):
            metrics[name] = value, functools.partial(_explained_limits, scored, value)
        else:
            metrics[name] = value
    if method.offset_role and "calibration_slope" in method.metric_labels:  # The slope needs a known link.
        metrics["calibration_slope"] = _calibration_slope(scored)
    return metrics
