"""What each leaf predicts, beside what was observed there."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import Cases, is_weighted, observe, require_built_in, sums_by
from pyrpart.analysis.intervals import mean_limits, rate_limits, share_limits
from pyrpart.analysis.kaplan_meier import MEDIANS, curves_for
from pyrpart.analysis.measures import cross_sums, prior_factors, true_classes
from pyrpart.arrays import Floats, Ints
from pyrpart.errors import first_few, keywords, suggestion
from pyrpart.methods.classification import Classification
from pyrpart.methods.poisson import Poisson
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, predictions_at
from pyrpart.text.rules.exact import leaf_rules

#: Follows the rule of an inner node at which rows stop.
_STOPPED = " & no split could place the row"


class Totals(NamedTuple):
    """Sums over the rows that end at each position of the tree."""

    n: Ints
    weight: Floats
    #: The weight that is worth one independent row: 1 for counts, and Kish's for sampling weights.
    unit: Floats
    #: A column for each class's weight; or the mean and sum of squares; or the events and exposure.
    sums: Floats


def totals_of(fit: Model, cases: Cases) -> Totals:
    method, size, position, weights = fit.splitter, len(fit.tree), cases.position, cases.weights

    def total(values: Floats | float) -> Floats:
        return sums_by(position, weights * values, size)

    y, exposure = method.response(cases.frame), np.ones(len(position))
    with np.errstate(invalid="ignore"):
        if isinstance(method, Classification):
            shape = (size, len(method.labels))
            sums = cross_sums(position, true_classes(cases.frame), cases.frame.weights, shape)
        elif y.ndim == 1:
            mean = total(y) / total(1.0)
            sums = np.column_stack([mean, total((y - mean[position]) ** 2)])
        else:
            exposure = y[:, 0]
            sums = np.column_stack([total(y[:, 1]), total(exposure)])
        unit = np.ones(size) if cases.weights_are_counts else total(weights * exposure) / total(exposure)
    return Totals(np.bincount(position, minlength=size), total(1.0), unit, sums)


def _recorded_totals(fit: Model) -> Totals:
    """What the tree itself remembers of its leaves' training rows. Their separate weights are lost."""
    tree, method = fit.tree, fit.splitter
    if isinstance(method, Classification):
        sums = tree.value[:, 1 : len(method.levels) + 1] * tree.is_leaf[:, None]
        sums = np.pad(sums, [(0, 0), (0, len(method.labels) - len(method.levels))])
    elif isinstance(method, Poisson):
        # A node's rate is that of its rows together with some events at the root's rate.
        (rate, events), added = tree.value.T, method.shrink**-2 if method.shrink else 0.0
        with np.errstate(divide="ignore", invalid="ignore"):
            sums = np.column_stack([events, (events + added) / rate - added / rate[0]])
    else:
        sums = np.column_stack([tree.value[:, 0], tree.dev])
    unit = np.full(len(tree), np.nan if is_weighted(tree) else 1.0)
    return Totals(tree.n * tree.is_leaf, tree.wt * tree.is_leaf, unit, sums)


def _class_position(method: Classification, event: Any) -> int:
    for names in (method.labels.tolist(), method.levels):
        if event in names:
            return names.index(event)
    raise ValueError(
        f"event must be one of the classes {first_few(method.labels)}, not {event!r}."
        + suggestion(event, method.levels)
    )


def _class_columns(fit: Model, shown: Ints, totals: Totals, level: float, event: Any) -> dict[str, Any]:
    method, rows, index = fit.splitter, np.arange(len(shown)), pd.RangeIndex(len(shown))
    assert isinstance(method, Classification)
    if event is None and len(method.levels) != 2:
        chosen = fit.tree.value[shown, 0].astype(np.intp) - 1
    else:
        chosen = np.full(len(shown), 1 if event is None else _class_position(method, event))
    observed = totals.sums[rows, chosen] / totals.sums.sum(axis=1)
    lower, upper = share_limits(observed, totals.weight / totals.unit, level)
    columns = {
        "prediction": predictions_at(fit, shown, index, "class").array,
        "class": pd.Categorical.from_codes(chosen, dtype=method.dtype),
        "probability": predictions_at(fit, shown, index, "prob").to_numpy()[rows, chosen],
        "observed": observed,
        "lower": lower,
        "upper": upper,
    }
    if not method.prior_from_data:
        adjusted = totals.sums * prior_factors(method, totals.sums.sum(axis=0))
        columns["adjusted"] = adjusted[rows, chosen] / adjusted.sum(axis=1)
    return columns


def _outcome_columns(fit: Model, shown: Ints, totals: Totals, level: float, event: Any) -> dict[str, Any]:
    if fit.method == "class":
        return _class_columns(fit, shown, totals, level, event)
    if event is not None:
        raise ValueError(f'event names a class, and this tree has method="{fit.method}". Leave it out.')
    if fit.method == "anova":
        observed, squares = totals.sums.T
        lower, upper = mean_limits(observed, squares / totals.weight, totals.weight / totals.unit, level)
        extra = {}
    else:
        events, exposure = totals.sums.T
        observed, extra = events / exposure, {"events": events, "exposure": exposure}
        lower, upper = rate_limits(events / totals.unit, exposure / totals.unit, level)
    prediction = fit.tree.value[shown, 0]
    return {"prediction": prediction, "observed": observed, "lower": lower, "upper": upper, **extra}


def outcome_table(fit: Model, totals: Totals, level: float = 0.95, event: Any = None) -> pd.DataFrame:
    """A row for each leaf, and for each inner node at which some row stops."""
    shown = np.flatnonzero(fit.tree.is_leaf | (totals.n > 0))
    totals = Totals(*(column[shown] for column in totals))  # type: ignore[arg-type]
    sizes: dict[str, Any] = {"n": totals.n}
    if (totals.weight != totals.n).any():
        sizes["weight"] = totals.weight
    sizes["share"] = totals.weight / totals.weight.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        outcomes = _outcome_columns(fit, shown, totals, level, event)
    return pd.DataFrame(sizes | outcomes, pd.Index(fit.tree.number[shown], name="node"))


def rules_at(fit: Model, positions: Ints) -> pd.Series:
    """The rule of the node at each position, by its number."""
    tree = fit.tree
    return leaf_rules(fit, inner=not tree.is_leaf[positions].all()).loc[tree.number[positions]]


def leaf_table(fit: Model, cases: Cases | None, level: float, event: Any) -> pd.DataFrame:
    """``leaf_report`` for these cases or, given none, from the tree alone."""
    totals = _recorded_totals(fit) if cases is None else totals_of(fit, cases)
    table = outcome_table(fit, totals, level, event)
    shown = fit.tree.position(table.index.to_numpy())
    table.insert(
        0, "rule", rules_at(fit, shown) + np.where(fit.tree.is_leaf[shown], "", _STOPPED).astype(object)
    )
    if cases is not None and cases.frame.response.kind == "surv":
        curves = curves_for(cases, zip(shown, shown + 1, strict=True), level, "log")
        table[list(MEDIANS)] = np.array([curve.medians() for curve in curves])
    return table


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
        (Wilson interval), to compare with the tree's ``probability``. Given priors, ``adjusted`` is that
        share under them. Survival trees add the ``median`` time and its limits. An inner node has a row
        if some rows stop there.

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
    require_built_in(fit, "leaf_report")
    return leaf_table(fit, cases_if_any(fit, newdata, weights, unseen), level, event)
