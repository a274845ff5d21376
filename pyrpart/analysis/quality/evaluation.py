"""``evaluate`` and its result, with the tables of confusion, ROC curves, cut-offs and survival."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import observe
from pyrpart.analysis.leaf_report import leaf_table
from pyrpart.analysis.quality.gains import Ranking
from pyrpart.analysis.quality.held_out import ScoredCases, Source, score_cases
from pyrpart.analysis.quality.metrics_and_limits import ClassTotals, metrics_of
from pyrpart.analysis.quality.subgroups import group_table, read_by, training_order
from pyrpart.analysis.survival.curves import node_curves
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import first_few, keywords, suggestion
from pyrpart.inference.confusion_and_roc import roc_points, share
from pyrpart.inference.glm_and_cox import FollowUp
from pyrpart.inference.intervals import LEVEL, Margins, Share
from pyrpart.methods.base import Cases, Method, times_offset
from pyrpart.methods.priors_and_losses import as_numbers, read_loss
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.charts.analysis_charts import plot_calibration, plot_roc
from pyrpart.text.display import Result, ResultTable, number_texts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LIMITS = ("lower", "upper")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """What ``evaluate`` returns. Each metric, and each limit, is also an attribute and an item.

    Examples
    --------
    >>> from pyrpart import datasets, evaluate, rpart
    >>> result = evaluate(rpart("Kyphosis ~ .", datasets.load("kyphosis")))
    >>> result.accuracy == result["accuracy"] == 68 / 81
    True
    """

    #: By metric: its ``estimate``, then on new data its ``lower`` and ``upper`` limits or with
    #: cross-validation its ``training`` figure, and last that of the ``root`` alone.
    table: pd.DataFrame
    #: The estimates, with limits as ``auc_lower`` and so on. The limits are NaN but for new data.
    metrics: pd.Series
    #: The same for the root alone, which is the score without any split.
    baseline: pd.Series
    #: ``"training"``, ``"cross-validation"`` or ``"new data"``.
    source: Source
    #: Which rows were scored, in words.
    data: str
    #: How many rows were scored.
    n: int
    #: The metrics to quote first. With a loss matrix, or a classification tree's priors, one is the loss.
    headline: tuple[str, ...]
    _find_leaves: Callable[[], pd.DataFrame]
    #: For classes: the one that ``sensitivity``, ``specificity``, ``auc`` and ``leaves`` are about, if any.
    event: Any = None
    #: For classes: the rows, or their weight, by observed and predicted class.
    confusion: pd.DataFrame | None = None
    #: For classes: each one's ``n``, ``recall``, ``specificity``, ``precision`` and ``auc``.
    by_class: pd.DataFrame | None = None
    #: For classes: each one's ``threshold``, ``false positive rate`` and ``true positive rate``.
    roc: pd.DataFrame | None = None
    #: For an event: what follows from flagging the rows whose probability is at least each ``threshold``.
    #: It has the share ``flagged``, ``sensitivity``, ``specificity``, ``precision`` and the mean ``loss``,
    #: and ``least`` is true where that is least. The first row flags nobody.
    thresholds: pd.DataFrame | None = None
    #: With ``by``: each group's ``n``, any ``weight``, the outcome ``observed`` and ``predicted``, for an
    #: event the share ``flagged`` as having it, and then the ``metrics``.
    by_group: pd.DataFrame | None = None
    #: With ``times``, by node and time: ``n``, the rows ``at risk``, the survival ``predicted``, and Kaplan
    #: and Meier's estimate of that ``observed``, with the ``lower`` and ``upper`` limits of
    #: ``survival_curves``.
    survival: pd.DataFrame | None = None

    @cached_property
    def leaves(self) -> pd.DataFrame:
        """``leaf_report`` without its rules and medians."""
        return ResultTable(self._find_leaves())

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the table of leaves, and not the rows that it would be found from."""
        return vars(self) | {"_find_leaves": self.leaves.copy}

    def __getitem__(self, name: str) -> float:
        if name not in self.metrics.index:
            known = self.table.index
            hint = suggestion(name, self.metrics.index)
            raise KeyError(f"There is no metric {name!r} among {first_few(known, len(known))}.{hint}")
        return float(self.metrics[name])

    def __getattr__(self, name: str) -> float:
        if "metrics" not in vars(self):  # As while unpickling.
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """ROC curves for classes, and otherwise each leaf's observed outcome against its prediction."""
        if self.roc is not None and self.by_class is not None:
            shown = self.by_class if self.event is None else self.by_class[self.by_class.index == self.event]
            return plot_roc(self.roc, shown, ax)
        if "observed" not in self.leaves or self.leaves["observed"].isna().all():
            raise ValueError(
                "There is nothing to plot: what was observed in a leaf is unknown for a user-written method, "
                "and for a survival model whose file has no baseline hazard."
            )
        return plot_calibration(self.leaves, ax)

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        summary = ", ".join(f"{name} {number_texts(self[name])[0]}" for name in self.headline)
        if self.source == "training":
            summary += "\nThe tree was grown to fit these rows. For honest figures, give xval=10 or newdata."
        table = self.table
        texts = pd.DataFrame([number_texts(row) for row in table.to_numpy()], table.index, table.columns)
        caption = "Metrics" if self.event is None else f"Metrics, with {self.event} as the event"
        by_group = self.by_group
        if by_group is not None:
            shown = [name + end for name in self.headline for end in ("", "_lower", "_upper")]
            by_group = by_group.drop(columns=self.metrics.index.difference(shown)).dropna(axis=1, how="all")
        return f"Measured on {self.data}\n{summary}", {
            caption: texts,
            "Observed (rows) by predicted (columns)": self.confusion,
            "Each class against the rest": self.by_class,
            "By group": by_group,
            "Survival in each leaf": self.survival,
        }


def _with_loss(method: Method, cases: Cases, loss: Any) -> Method:
    if loss is None:
        return method
    if not (classes := method.classes):
        raise ValueError(f'loss is for classes, and this tree has method="{method.name}". Leave it out.')
    # A method with classes is its own ``classes``.
    return cast(Method, replace(classes, loss=read_loss(loss, cases.frame.response, len(classes.levels))))


@keywords()
def evaluate(
    fit: Model,
    newdata: Any = None,
    *,
    xval: Any = None,
    weights: Any = None,
    event: Any = None,
    by: Any = None,
    times: Any = None,
    loss: Any = None,
    unseen: Unseen = "error",
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Measure how well a tree predicts: on new data, by cross-validation, or on its own training rows.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        With the response and any offset. Rows that lack them are left out. Without ``newdata`` or ``xval``
        the training rows are scored, on which every metric is optimistic.
    xval : int or sequence, optional
        Instead of ``newdata``: the number of folds, such as 10, or each row's fold. In each fold the tree is
        grown and pruned again as the fit was.
    weights : array-like or str, optional
        For the rows of ``newdata``: numbers, a column's name, or an R expression of its columns.
    event : class label, optional
        The class of interest. By default the second of two, which is the one whose probability pictures
        show. (caret's ``confusionMatrix`` takes the first.)
    by : str or array-like, optional
        The groups of ``by_group``, at most 200: a column of ``newdata``, an R expression of its columns, or
        a value for each row. Without ``newdata`` a name must be a predictor's, so give any other column
        itself, as ``by=data["sex"]``.
    times : number or sequence, optional
        For a survival tree, the times of the table ``survival``.
    loss : matrix or dict, optional
        For classes, the costs behind the metric ``loss`` and the table ``thresholds``, in any form that
        ``rpart``'s ``parms`` takes. By default the fit's own. It does not change the tree's predictions.
    unseen : {"error", "missing"}, default "error"
        What to make of a predictor's level that the training data did not have.
    seed : int, optional
        For other folds than the usual ones, which are the same every time. R's stream is never used.
    n_jobs, progress
        As in ``rpart``.

    Returns
    -------
    Evaluation
        Its ``table`` has a row for each metric, and the metrics depend on the method.

        Classes have ``accuracy``, ``balanced_accuracy``, ``kappa`` and the mean ``loss``, and the event's
        ``sensitivity``, ``specificity``, ``auc``, ``brier`` and ``calibration_slope``. With no event,
        ``auc`` is the mean of each class's against the rest, and ``brier`` is the sum. Given priors, ``loss``
        and ``brier`` weight the classes by them, and the other metrics describe the rows as they are.

        Least squares has ``rmse``, ``mae``, ``r2``, ``bias`` and ``calibration_slope``, for the response
        less any offset. The other built-in methods have ``deviance``, ``mean_deviance``,
        ``deviance_explained``, ``calibration_slope``, and the totals observed and ``expected``. Survival
        adds ``concordance``. A user-written method has ``mean_error``. What is undefined is NaN.

    Raises
    ------
    ValueError
        If both ``newdata`` and ``xval`` are given, if a saved model gets no ``newdata``, or if ``event``,
        ``times`` or ``loss`` does not suit the method.

    See Also
    --------
    gains : How much of the outcome the best-scored rows hold.
    leaf_report : The outcome in each leaf.
    cross_validate : The error of each size of tree.

    Notes
    -----
    Every row is scored, including one that stops at an inner node because no split can place it. R's
    ``rel error`` leaves such rows out, so it can look better. ``r2`` and ``deviance_explained`` are against
    the best single value for the rows that are scored, so they can be negative.

    The calibration slope is the coefficient of the prediction in a regression of the outcome on it:
    logistic on the log odds, linear, log-linear, or Cox's on the log hazard. Below 1, the predictions are
    too extreme. A leaf with a probability of 0 or 1 counts as if each side had half a row more. A leaf with
    a rate of 0 leaves the slope undefined.

    Only new data gives 95% limits. Those of a share are Clopper and Pearson's, as from ``binom.test``, and
    with weights or groups Korn and Graubard's. Those of the AUC are DeLong's, as from pROC. The concordance
    has the standard error of ``survival::concordance``, and the slope a sandwich standard error. For ``r2``
    and ``deviance_explained``, the log of the share unexplained is linearised. With groups, the rows'
    influences are summed within each group, and Student's t takes the place of the normal distribution.
    It has one degree of freedom fewer than Kish's effective number of groups. But for a share, there are no
    limits from fewer than 10 rows, or where the standard error is 0.

    Folds have equal shares of each outcome. They keep whole the fit's groups, and any fold labels that it
    was given. Weights that are counts are divided among them. Errors are pooled over the folds. The AUC and
    the concordance count only the pairs within a fold, so they are NaN if each fold is a single row.
    ``roc`` and ``thresholds`` keep the fit's own cut-offs, at which each fold's tree flags the same share of
    the rows. ``leaves`` and ``survival`` are about the fit's own leaves, and are not cross-validated. The
    ``root`` predicts the same class in every fold, that of the fit's root.

    References
    ----------
    DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under two or more
    correlated receiver operating characteristic curves: a nonparametric approach. Biometrics 44, 837-845.

    Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for proportions with small expected number
    of positive counts estimated from survey data. Survey Methodology 24, 193-201.

    Examples
    --------
    >>> from pyrpart import datasets, evaluate, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> evaluate(fit).confusion.to_numpy().tolist()
    [[53, 11], [2, 15]]
    >>> evaluate(fit, xval=10).auc < evaluate(fit).auc
    True
    """
    fit.splitter.require_error("evaluate")
    cases = observe(fit, newdata, weights, unseen, "evaluate without newdata")
    groups = None if by is None else read_by(fit, cases, by)
    method = _with_loss(fit.splitter, cases, loss)
    survival = None if times is None else _survival_table(fit, cases, times)
    scored = replace(score_cases(fit, cases, event, xval, seed, n_jobs, progress), method=method)
    if groups is not None and xval is not None:
        groups = groups.iloc[training_order(fit, cases)]

    metrics = metrics_of(scored)
    baseline = metrics_of(scored.at_root(fit))
    names = [name for name in metrics.index if not name.endswith(_LIMITS)]
    columns = {"estimate": metrics[names].to_numpy()}
    if cases.is_new:
        columns |= {end: metrics.reindex([f"{name}_{end}" for name in names]).to_numpy() for end in _LIMITS}
    elif xval is not None:
        training = ScoredCases.of(fit, method, scored.event, scored.own)
        columns["training"] = metrics_of(training)[names].to_numpy()
    columns["root"] = baseline[names].to_numpy()
    return Evaluation(
        table=pd.DataFrame(columns, pd.Index(names, name="metric")),
        metrics=metrics,
        baseline=baseline,
        source=scored.source,
        data=scored.description,
        n=len(scored.own.position),
        headline=method.headline_metrics,
        _find_leaves=functools.partial(leaf_table, fit, scored.own, event),
        by_group=None if groups is None else group_table(scored, groups),
        survival=survival,
        **(_class_fields(fit, ClassTotals(method.classes, scored)) if method.classes else {}),
    )


def _class_fields(fit: Model, totals: ClassTotals) -> dict[str, Any]:
    """The fields of ``Evaluation`` that only a tree with classes has."""
    labels = totals.classes.labels
    confusion = totals.confusion
    by_class = {
        "n": confusion.table.sum(axis=1),
        "recall": confusion.sensitivity,
        "specificity": confusion.specificity,
        "precision": confusion.precision,
        "auc": [totals.area(k) for k in range(len(labels))],
    }

    curves = []
    for k in range(len(labels)):
        points = totals.chances[:, k], totals.positive[:, k], totals.negative[:, k]
        if totals.scored.source == "cross-validation":
            ranking = Ranking(fit, totals.scored, k)
            points = ranking.scores, ranking.totals(points[1]), ranking.totals(points[2])
        curves.append(roc_points(*points))
    of_point = labels.repeat([len(thresholds) for thresholds, _, _ in curves]).rename("class")

    fields = {
        "confusion": pd.DataFrame(confusion.table, labels.rename("observed"), labels.rename("predicted")),
        "by_class": pd.DataFrame(by_class, labels.rename("class")),
        "roc": pd.DataFrame(
            np.hstack(curves).T, of_point, ["threshold", "false positive rate", "true positive rate"]
        ),
    }
    if (event := totals.scored.event) is not None:
        fields |= {"event": labels[event], "thresholds": _thresholds(fit, totals, event)}
    return fields


def _thresholds(fit: Model, totals: ClassTotals, event: int) -> pd.DataFrame:
    """A row that is flagged is predicted to be the event, and any other the best of the other classes."""
    loss = totals.classes.all_losses
    expected = totals.chances @ loss
    expected[:, event] = np.inf
    loss_if_passed = (totals.shares * loss.T[expected.argmin(axis=1)]).sum(axis=1)
    loss_if_flagged = totals.shares @ loss[:, event]

    ranking = Ranking(fit, totals.scored, event)
    found, false_alarms, flagged_loss, spared_loss = (
        np.append(0, ranking.totals(each).cumsum())
        for each in (totals.positive[:, event], totals.negative[:, event], loss_if_flagged, loss_if_passed)
    )
    flagged = found + false_alarms
    mean_loss = flagged_loss + (spared_loss[-1] - spared_loss)
    # Of losses that differ by rounding alone, the first flags the fewest rows.
    least = np.argmax(mean_loss <= mean_loss.min() * (1 + 1e-12))
    return pd.DataFrame(
        {
            "threshold": np.append(np.inf, ranking.scores),
            "flagged": flagged / flagged[-1],
            "sensitivity": share(found, found[-1]),
            "specificity": 1 - share(false_alarms, false_alarms[-1]),
            "precision": share(found, flagged),
            "loss": mean_loss,
            "least": np.arange(len(flagged)) == least,
        }
    )


def _survival_table(fit: Model, cases: Cases, times: Any) -> pd.DataFrame:
    """Each leaf's predicted survival beside that observed, at some times."""
    if not (fit.splitter.has_events and cases.is_survival):
        raise ValueError("times is for a survival tree, whose response is Surv(time, status). Leave it out.")
    times = np.unique(as_numbers("times", times))
    if not len(times):
        raise ValueError("times is empty. Give a time, in the unit of the follow-up.")
    cumulative = fit.splitter.cumulative_hazard(times)
    hazard = times_offset(cases.frame, fit.tree.value[cases.position, 0])
    start, stop, status, _ = FollowUp.of(cases.frame.response.values, cases.weights)

    nodes = np.flatnonzero(cases.total(1.0, len(fit.tree)) > 0)
    curves = node_curves(fit, cases, nodes, LEVEL, with_descendants=False)
    by_node = fit.tree.rows_in(cases.position, nodes, with_descendants=False)
    parts: list[Any] = []
    for rows, curve in zip(by_node, curves, strict=True):
        weights = cases.weights[rows]
        predicted = [share(weights @ np.exp(-hazard[rows] * each), weights.sum()) for each in cumulative]
        at_risk = [np.count_nonzero((start[rows] < time) & (time <= stop[rows])) for time in times]
        observed = curve.at(times, is_corrected=not cases.is_new)
        # At 1 or 0 R's limits have no width. Wilson's count the rows still at risk, or those that failed.
        sizes = np.where(observed[0] == 1, at_risk, np.count_nonzero(status[rows]))
        is_flat = ~(observed[1] < observed[2]) & np.isin(observed[0], (0, 1)) & (sizes > 0)
        *_, lower, upper = Share(observed[0, is_flat], sizes[is_flat]).columns(Margins(LEVEL)).values()
        observed[1:, is_flat] = lower, upper
        parts.append([np.full(len(times), len(rows)), at_risk, predicted, *observed])

    index = pd.MultiIndex.from_product([fit.tree.number[nodes], times], names=["node", "time"])
    columns = ["n", "at risk", "predicted", "observed", "lower", "upper"]
    return pd.DataFrame(np.hstack(parts).T, index, columns).astype({"n": np.int64, "at risk": np.int64})
