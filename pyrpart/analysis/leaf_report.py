"""What each leaf predicts, beside what was observed there."""

from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import is_weighted, observe
from pyrpart.analysis.survival.kaplan_meier import MEDIANS, curves_for
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import keywords
from pyrpart.inference.confusion import share
from pyrpart.methods.base import Cases, Totals
from pyrpart.model.model import Model, node_moments
from pyrpart.model.predict import Unseen
from pyrpart.text.result_table import ResultTable
from pyrpart.text.rules.exact import leaf_rules

#: Follows the rule of an inner node at which rows stop.
_STOPPED = " & no split could place the row"


def _unit_weight(moments: Floats) -> Floats:
    """Kish's weight of one independent row, in each node."""
    return share(moments[:, 1], moments[:, 0])


def totals_of(fit: Model, cases: Cases) -> Totals:
    """Sums over the cases that end at each position of the tree."""
    method = fit.splitter
    n_nodes = len(fit.tree)
    if cases.weights_are_counts or cases.frame.weights is None:
        unit = np.ones(n_nodes)
    else:
        unit = _unit_weight(cases.totals(method.moments(cases.frame), n_nodes))
    with np.errstate(divide="ignore", invalid="ignore"):
        sums = method.outcome_sums(cases, n_nodes)
    return Totals(np.bincount(cases.position, minlength=n_nodes), cases.total(1.0, n_nodes), unit, sums)


def recorded_totals(fit: Model) -> Totals:
    """What a model without its training rows remembers of those in its leaves."""
    tree = fit.tree
    moments = node_moments(fit)
    if fit.weights_are_counts or not is_weighted(tree):
        unit = np.ones(len(tree))
    else:
        unit = np.full(len(tree), np.nan) if moments is None else _unit_weight(moments)
    with np.errstate(divide="ignore", invalid="ignore"):
        sums = fit.splitter.recorded_sums(tree, moments)
    return Totals(tree.n * tree.is_leaf, tree.wt * tree.is_leaf, unit, sums)


def outcome_table(fit: Model, totals: Totals, level: float = 0.95, event: Any = None) -> pd.DataFrame:
    """A row for each leaf, and for each inner node at which some row stops."""
    shown = np.flatnonzero(fit.tree.is_leaf | (totals.n > 0))
    totals = Totals(*(column[shown] for column in totals))  # type: ignore[arg-type]
    sizes: dict[str, Any] = {"n": totals.n}
    if (totals.weight != totals.n).any():
        sizes["weight"] = totals.weight
    sizes["share"] = totals.weight / totals.weight.sum()
    method = fit.splitter
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        outcomes = method.leaf_columns(fit.tree.value[shown], totals, level, method.event_position(event))
    return pd.DataFrame(sizes | outcomes, pd.Index(fit.tree.number[shown], name="node"))


def rules_at(fit: Model, positions: Ints) -> pd.Series:
    """The rule of the node at each position, by its number."""
    tree = fit.tree
    return leaf_rules(fit, inner=not tree.is_leaf[positions].all()).loc[tree.number[positions]]


def leaf_table(fit: Model, cases: Cases | None, level: float, event: Any) -> pd.DataFrame:
    """``leaf_report`` for these cases or, given none, from the tree alone."""
    totals = recorded_totals(fit) if cases is None else totals_of(fit, cases)
    table = outcome_table(fit, totals, level, event)
    shown = fit.tree.position(table.index.to_numpy())
    table.insert(
        0, "rule", rules_at(fit, shown) + np.where(fit.tree.is_leaf[shown], "", _STOPPED).astype(object)
    )
    if cases is not None and cases.frame.response.kind == "surv":
        curves = curves_for(cases, zip(shown, shown + 1, strict=True), level, "log")
        table[list(MEDIANS)] = np.array([curve.medians() for curve in curves])
    return ResultTable(table)


def cases_if_any(fit: Model, newdata: Any, weights: Any, unseen: Unseen) -> Cases | None:
    """New data, or else the training rows if the model has them."""
    if newdata is None and weights is None and fit.training is None:
        return None
    return observe(fit, newdata, weights, unseen, "leaf_report")


@keywords()
def leaf_report(
    fit: Model,
    newdata: Any = None,
    *,
    weights: Any = None,
    level: float = 0.95,
    event: Any = None,
    unseen: Unseen = "error",
) -> pd.DataFrame:
    """Each leaf's rule, size and prediction, and the outcome observed there with a confidence interval.

    The leaves were chosen to fit the training rows, so on those rows the intervals flatter them.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        With the response. Rows that lack it are left out. By default, the training rows.
    weights, unseen
        For ``newdata``, as in ``evaluate``.
    level : float, default 0.95
    event : class label, optional
        The class whose share is reported. By default the second of two, or else each leaf's prediction.

    Returns
    -------
    pandas.DataFrame
        By node number: ``rule``, ``n``, any ``weight``, ``share`` and ``prediction``, then ``observed``
        with its ``lower`` and ``upper`` limits. That is a mean less any offset (t interval), a rate or a
        relative hazard (exact Poisson interval, from ``events`` and ``exposure``), or the share of ``class``
        (Wilson interval), to compare with the tree's ``probability``. Given priors, the share and its
        limits are under those priors, as the probability is, and ``unadjusted`` is the share in the rows.
        Survival trees add the ``median`` time and its limits. An inner node has a row if some rows stop
        there.

    Examples
    --------
    >>> from pyrpart import datasets, leaf_report, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), cp=0.05)
    >>> table = leaf_report(fit).round(2)
    >>> table[["rule", "n", "observed", "lower", "upper"]]  # doctest: +NORMALIZE_WHITESPACE
                rule   n  observed  lower  upper
    node
    2     Start >= 9  62      0.10   0.05   0.20
    3      Start < 9  19      0.58   0.36   0.77
    """
    return leaf_table(fit, cases_if_any(fit, newdata, weights, unseen), level, event)
