"""Tests of whether new data bear a tree out.

The first asks whether the tree beats no split. The other four look for ways in which the new rows differ from
the training rows, and allow for the sampling error of both. If the two come from one population, each of
those finds something about once in a hundred reports, however many leaves there are: Bonferroni's rule
divides its level among them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import training_if_any
from pyrpart.analysis.leaf_report import node_table
from pyrpart.analysis.quality.gains import scores_of
from pyrpart.inference.intervals import LEVEL, Sampling, Share, as_student, normal_quantile
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.reports.phrases import ROUNDING

#: The level of each of the four tests. Once the outcomes have failed one, the question is no longer whether
#: something is wrong but what, and the others are run again at the usual level.
FALSE_ALARMS = 0.01
FOLLOW_UP = 0.05
#: With fewer rows or groups than this, an interval cannot be trusted far into its tails.
_FEWEST_UNITS = 20


def _margin(sampling: Sampling, standard_error: float, level: float) -> float:
    """Half the width of a t interval. It is NaN if there is only one row or group."""
    return standard_error * float(as_student(normal_quantile(level), sampling.effective_units - 1))


class Saving(NamedTuple):
    """The mean error of the tree and of its root, on the same new rows."""

    tree: float
    root: float
    #: Whether the 95% interval of the difference is all in the tree's favour.
    is_clear: bool


def saving_over_root(fit: Model, cases: Cases) -> Saving | None:
    """A paired t test, or None if the errors cannot be compared."""
    method = fit.splitter
    predictions = method.predictions(fit.tree.value)
    weights = method.error_weights(cases.frame)
    if not weights.sum() > 0 or cases.sampling.effective_units < _FEWEST_UNITS:
        return None
    shares = weights / weights.sum()
    # A deviance may be infinite, and must not count where there is no weight.
    of_tree, of_root = (
        np.where(weights > 0, method.row_errors(cases.frame, predictions[position]), 0.0)
        for position in (cases.position, np.zeros_like(cases.position))
    )
    with np.errstate(invalid="ignore"):
        saving = shares @ (of_root - of_tree)
        if np.isnan(saving):
            return None
        # Priors give a row's error another weight than the row's own.
        influence = (of_root - of_tree - saving) * shares / np.where(weights > 0, cases.weights, 1.0)
        margin = _margin(cases.sampling, cases.sampling.standard_error(influence), LEVEL)
    return Saving(shares @ of_tree, shares @ of_root, bool(saving > margin + ROUNDING * (shares @ of_root)))


def _changes(fit: Model, cases: Cases, event: Any, level: float) -> pd.DataFrame:
    """By node: the ``old`` and ``new`` outcome, its corrected ``change``, and how far chance can take that.

    The two margins, ``rise`` and ``fall``, join those of the two intervals by Newcombe's method. They are NaN
    where either interval is unknown, or rests on too little.
    """
    new = node_table(fit, cases, level, event)
    training = training_if_any(fit)
    old = node_table(fit, training, LEVEL, event)
    if old["lower"].isna().all():
        old = node_table(fit, training, LEVEL, event, correct=False)
    before = old.get("corrected", old["observed"])
    old_units = old["n"] / fit.tree.n[0] * _training_units(fit, cases)
    new_units = new["n"] / len(cases.position) * cases.sampling.effective_units
    after = new["observed"].where(np.minimum(old_units, new_units) >= _FEWEST_UNITS)
    # The corrected limits come from too few refits to be found at a level so near 1, so they are stretched.
    stretch = normal_quantile(level) / normal_quantile(LEVEL)
    rise = np.hypot(after - new["lower"], stretch * (old["upper"] - before))
    fall = np.hypot(new["upper"] - after, stretch * (before - old["lower"]))
    columns = {"old": old["observed"], "new": after, "change": after - before, "rise": rise, "fall": fall}
    return pd.DataFrame(columns)


def changed_leaves(fit: Model, cases: Cases, event: Any, alarms: float = FALSE_ALARMS) -> list[int]:
    """The leaves whose outcome is not what it was in training."""
    leaves = fit.tree.number[fit.tree.is_leaf]
    nodes = _changes(fit, cases, event, 1 - alarms / len(leaves)).loc[leaves]
    return nodes.index[(nodes["change"] > nodes["rise"]) | (-nodes["change"] > nodes["fall"])].tolist()


def reversed_splits(
    fit: Model, cases: Cases, event: Any, alarms: float = FALSE_ALARMS
) -> Iterator[tuple[int, int]]:
    """The children, the higher in training first, whose order is reversed and whose gap has truly changed."""
    tree = fit.tree
    parents = tree.number[~tree.is_leaf].tolist()
    # Only a change in one direction can reverse a split, so each test is half of a two-sided one.
    level = 1 - 2 * alarms / max(1, len(parents))
    nodes = _changes(fit, cases, event, level).to_dict("index")
    for parent in parents:
        low, high = sorted((2 * parent, 2 * parent + 1), key=lambda child: nodes[child]["old"])
        closing = nodes[low]["change"] - nodes[high]["change"]
        is_reversed = nodes[low]["new"] > nodes[high]["new"]
        if is_reversed and closing > np.hypot(nodes[low]["rise"], nodes[high]["fall"]):
            yield high, low


class Calibration(NamedTuple):
    """Weighted totals over the new rows."""

    predicted: float
    observed: float
    exposure: float
    is_off: bool


def calibration(fit: Model, cases: Cases, event: int | None, alarms: float = FALSE_ALARMS) -> Calibration:
    """The events, or the amount, that the tree predicts in all, against what was observed."""
    method = fit.splitter
    amount, exposure = method.outcomes(cases.frame, event)
    expected = scores_of(fit, fit.tree.value, event)[cases.position] * exposure
    residuals = amount - expected
    variance = cases.sampling.standard_error(residuals - cases.sampling.mean(residuals)) ** 2
    if method.has_classes or method.has_events:
        # Rows with few events or none show less variance than the predictions give them.
        in_theory = expected * (1 - expected) if method.has_classes else expected
        squared_weights = cases.weights if cases.weights_are_counts else cases.weights**2
        variance = max(variance, float(squared_weights @ in_theory))
    predicted, observed, size = (float(cases.weights @ each) for each in (expected, amount, exposure))
    # The predictions have an error of their own, which is smaller as the training rows are more.
    new_over_old = cases.sampling.effective_units / _training_units(fit, cases)
    if method.has_events:
        # A rate is as precise as its events are many, and new rows are often followed for less time.
        new_over_old *= cases.sampling.mean(expected) / (fit.tree.value[0, 1] / fit.tree.wt[0] or np.inf)
    variance *= 1 + new_over_old
    margin = _margin(cases.sampling, np.sqrt(variance), 1 - alarms) + ROUNDING * abs(predicted)
    return Calibration(predicted, observed, size, bool(abs(observed - predicted) > margin))


def _training_units(fit: Model, cases: Cases) -> float:
    """A model without its rows is taken to have had weights and groups like those of the new rows."""
    if training := training_if_any(fit):
        return training.sampling.effective_units
    if fit.weights_are_counts:
        return fit.tree.wt.item(0) * cases.sampling.effective_units / cases.weights.sum()
    return fit.tree.n.item(0) * cases.sampling.effective_units / len(cases.position)


def shifted_shares(fit: Model, cases: Cases) -> pd.DataFrame:
    """The ``old`` and ``new`` shares of the leaves that now take more or less of the data, by node.

    This is Newcombe's interval for a difference of shares. A group counts as one row, which is on the safe
    side, since its rows often share a leaf.
    """
    tree = fit.tree
    old = (tree.wt / tree.wt[0])[tree.is_leaf]
    new = (cases.total(1.0, len(tree)) / cases.weights.sum())[tree.is_leaf]
    z = normal_quantile(1 - FALSE_ALARMS / len(old))
    before = Share(old, _training_units(fit, cases))
    after = Share(new, cases.sampling.effective_units)
    has_grown = new - old > np.hypot(new - after.below(z), before.below(-z) - old)
    has_shrunk = old - new > np.hypot(after.below(-z) - new, old - before.below(z))
    return pd.DataFrame({"old": old, "new": new}, tree.number[tree.is_leaf])[has_grown | has_shrunk]
