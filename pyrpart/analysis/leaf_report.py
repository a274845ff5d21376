"""What each leaf predicts, beside what was observed there."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import cases_if_any, rules_at
from pyrpart.analysis.honest.corrections import shifts_and_spreads
from pyrpart.analysis.node_totals import totals_of
from pyrpart.analysis.survival.curves import MEDIANS, node_curves
from pyrpart.common.errors import keywords
from pyrpart.inference.intervals import LEVEL, Margins
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.charts.analysis_charts import plot_leaf_report
from pyrpart.text.display import ResultTable


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def node_table(
    fit: Model,
    cases: Cases | None,
    level: float,
    event: Any,
    correct: bool = True,
    with_descendants: bool = True,
    with_medians: bool = True,
) -> pd.DataFrame:
    """The outcome of the cases that pass through each node, and for survival their median time.

    Unless ``with_descendants``, only the leaves have rows, and any inner node at which some case stops.
    """
    method = fit.splitter
    event_position = method.event_position(event)
    totals = totals_of(fit, cases, with_descendants)
    shown = np.flatnonzero(fit.tree.is_leaf | (totals.n > 0) | with_descendants)
    whole = totals.take(shown[:1] if with_descendants else shown)
    margins = Margins(level)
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
    table = pd.DataFrame(sizes | outcomes, pd.Index(fit.tree.number[shown], name="node"))
    if with_medians and cases is not None and cases.is_survival:
        curves = node_curves(fit, cases, shown, level, correct=correct, with_descendants=with_descendants)
        table[list(MEDIANS)] = np.array([curve.medians() for curve in curves])
    return table


def leaf_table(fit: Model, cases: Cases | None, event: Any) -> pd.DataFrame:
    """``leaf_report`` without its rules and medians."""
    return node_table(fit, cases, LEVEL, event, with_descendants=False, with_medians=False)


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
    cases = cases_if_any(fit, newdata, weights, unseen)
    table = node_table(fit, cases, level, event, correct, with_descendants=False)
    shown = fit.tree.position(table.index.to_numpy())
    endings = np.where(fit.tree.is_leaf[shown], "", " & no split could place the row").astype(object)
    table.insert(0, "rule", rules_at(fit, shown, cases) + endings)
    outcome = fit.splitter.axis_label or fit.response_words
    if "class" in table:
        classes = table["class"].unique()
        shown_class = classes[0] if len(classes) == 1 else "the predicted class"
        outcome = f"{fit.response_words}: share of {shown_class}"
    return ResultTable.with_chart(table, functools.partial(plot_leaf_report, outcome=outcome))
