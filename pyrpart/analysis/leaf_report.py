"""What each leaf predicts, beside what was observed there."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import observe
from pyrpart.analysis.honest.corrections import shifts_and_spreads
from pyrpart.analysis.node_totals import subtree_totals, totals_of
from pyrpart.analysis.survival.kaplan_meier import MEDIANS, node_curves
from pyrpart.common.arrays import Ints
from pyrpart.common.errors import keywords
from pyrpart.inference.intervals import Margins
from pyrpart.methods.base import Cases, Totals
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.charts.analysis_charts import plot_leaf_report
from pyrpart.text.display import ResultTable
from pyrpart.text.exact_words import leaf_rules

#: Follows the rule of an inner node at which rows stop.
_STOPPED = " & no split could place the row"


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _outcomes(
    fit: Model,
    cases: Cases | None,
    totals: Totals,
    shown: Ints,
    parts: Ints,
    level: float,
    event: Any,
    correct: bool,
) -> pd.DataFrame:
    """For the nodes at the positions ``shown``. Those at ``parts`` hold each row once."""
    method = fit.splitter
    event_position = method.event_position(event)
    margins = Margins(level)
    whole = totals.take(parts)
    if not correct and fit.groups is None and method.may_be_overdispersed:
        totals = totals._replace(design_effect=np.ones(len(totals.n)), freedom=np.full(len(totals.n), np.inf))
    if correct and method.interval and not (cases and cases.is_new):
        margins = Margins(level, *(each[shown] for each in shifts_and_spreads(fit, event_position)))
        totals = totals.with_some_spread(fit.tree.is_leaf)
    totals = totals.take(shown)
    sizes: dict[str, Any] = {"n": totals.n}
    if (totals.weight != totals.n).any():
        sizes["weight"] = totals.weight
    sizes["share"] = totals.weight / whole.weight.sum()
    outcomes = method.leaf_columns(
        fit.tree.value[shown], totals, margins, event_position, whole.sums.sum(axis=0)
    )
    return pd.DataFrame(sizes | outcomes, pd.Index(fit.tree.number[shown], name="node"))


def outcome_table(
    fit: Model, cases: Cases | None, level: float = 0.95, event: Any = None, correct: bool = True
) -> pd.DataFrame:
    """A row for each leaf, and for each inner node at which some row stops."""
    totals = totals_of(fit, cases)
    shown = np.flatnonzero(fit.tree.is_leaf | (totals.n > 0))
    return _outcomes(fit, cases, totals, shown, shown, level, event, correct)


def rules_at(fit: Model, positions: Ints, cases: Cases | None) -> pd.Series:
    """The rule of the node at each position, by its number."""
    tree = fit.tree
    rules = leaf_rules(fit, inner=not tree.is_leaf[positions].all(), newdata=cases and cases.newdata)
    return rules.loc[tree.number[positions]]


def leaf_table(
    fit: Model, cases: Cases | None, level: float, event: Any, correct: bool = True
) -> pd.DataFrame:
    """``leaf_report`` for these cases or, given none, from the tree alone."""
    table = outcome_table(fit, cases, level, event, correct)
    shown = fit.tree.position(table.index.to_numpy())
    table.insert(
        0,
        "rule",
        rules_at(fit, shown, cases) + np.where(fit.tree.is_leaf[shown], "", _STOPPED).astype(object),
    )
    if cases is not None and cases.is_survival:
        curves = node_curves(fit, cases, shown, level, correct=correct, with_descendants=False)
        table[list(MEDIANS)] = np.array([curve.medians() for curve in curves])
    return ResultTable(table)


def node_table(
    fit: Model, cases: Cases | None, level: float, event: Any, correct: bool = True
) -> pd.DataFrame:
    """Like ``leaf_table`` without its rules, for the rows that pass through each node of the tree."""
    nodes = np.arange(len(fit.tree))
    totals = subtree_totals(fit, cases)
    table = _outcomes(fit, cases, totals, nodes, nodes[:1], level, event, correct)
    if cases is not None and cases.is_survival:
        curves = node_curves(fit, cases, nodes, level, correct=correct)
        table[list(MEDIANS)] = np.array([curve.medians() for curve in curves])
    return table


def cases_if_any(fit: Model, newdata: Any, weights: Any, unseen: Unseen) -> Cases | None:
    """New data, or else the training rows if the model has them."""
    if newdata is None and weights is None and fit.training is None:
        return None
    return observe(fit, newdata, weights, unseen, "leaf_report")


def _outcome_words(fit: Model, table: pd.DataFrame) -> str:
    response = fit.response_words
    if "class" not in table:
        return fit.splitter.axis_label or response
    classes = table["class"].unique()
    return f"{response}: share of {classes[0] if len(classes) == 1 else 'the predicted class'}"


@keywords()
def leaf_report(
    fit: Model,
    newdata: Any = None,
    *,
    weights: Any = None,
    level: float = 0.95,
    event: Any = None,
    correct: bool = True,
    unseen: Unseen = "error",
) -> pd.DataFrame:
    """Each leaf's rule, size and prediction, and the outcome observed there with a confidence interval.

    The leaves were chosen to fit the training rows. So on those rows the limits are corrected for that
    choice, and ``corrected`` is a fairer estimate than ``observed``. With groups they are cluster-robust.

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
    correct : bool, default True
        False gives the plain limits on training rows, which cover the truth far less often than ``level``.
        It also gives a rate the exact Poisson limits, which do not allow for overdispersion.

    Returns
    -------
    pandas.DataFrame
        By node number: ``rule``, ``n``, any ``weight``, ``share`` and ``prediction``, then ``observed``
        with its ``lower`` and ``upper`` limits. That is a mean less any offset (t interval), a rate or a
        relative hazard (Poisson interval, from ``events`` and ``exposure``), or the share of ``class``
        (Wilson interval), to compare with the tree's ``probability``. Given priors, the share and its
        limits are under those priors, as the probability is, and ``unadjusted`` is the share in the rows.
        Survival trees add the ``median`` time and its limits. An inner node has a row if some rows stop
        there. On training rows ``corrected`` follows ``observed``, which may lie outside the limits. The
        three are NaN for a model from R, or from a file of format 1 or 2, unless ``correct`` is False.

    Raises
    ------
    ValueError
        If ``newdata`` lacks the response or a predictor that the tree needs, or ``event`` is no class.

    See Also
    --------
    plot_party : The same as a picture.
    evaluate : How well the whole tree predicts.

    Notes
    -----
    The plain intervals are those of R's ``prop.test(correct = FALSE)`` for a share, ``t.test`` for a mean,
    and ``poisson.test`` for a rate. An observed rate is not shrunk. A relative hazard is the events over
    those expected at the training baseline.

    For any Tweedie tree, ``observed`` is the mean per unit of any exp(offset). Its interval is that of
    a ``glm`` of the leaf with a log link. With priors, the limits take the classes' totals as fixed. A
    user-written method gets only rules, sizes and predictions.

    A rule uses the fit's ``variable_labels``. A label or a level that could be misread is set in quotation
    marks, as in ``“Do you vote?” is Often or “Yes, always”``.

    References
    ----------
    Efron (1983). Estimating the error rate of a prediction rule. JASA 78, 316-331.

    Loh (1987). Calibrating confidence coefficients. JASA 82, 155-162.

    Examples
    --------
    >>> from pyrpart import datasets, leaf_report, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), cp=0.05)
    >>> table = leaf_report(fit, correct=False).round(2)
    >>> table[["rule", "n", "observed", "lower", "upper"]]  # doctest: +NORMALIZE_WHITESPACE
                rule   n  observed  lower  upper
    node
    2     Start >= 9  62      0.10   0.05   0.20
    3      Start < 9  19      0.58   0.36   0.77
    >>> bool(leaf_report(fit).loc[3, "corrected"] < 0.58)
    True
    """
    table = leaf_table(fit, cases_if_any(fit, newdata, weights, unseen), level, event, correct)
    return ResultTable.with_chart(
        table, functools.partial(plot_leaf_report, outcome=_outcome_words(fit, table))
    )
