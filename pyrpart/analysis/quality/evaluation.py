"""How well a tree predicts."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import observe
from pyrpart.analysis.leaf_report import outcome_table
from pyrpart.analysis.results import Result, number_texts
from pyrpart.analysis.survival.concordance import concordance
from pyrpart.common.errors import first_few, keywords, suggestion
from pyrpart.methods.base import Cases
from pyrpart.methods.class_scores import ClassScores
from pyrpart.methods.inputs import times_offset
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.charts.analysis_charts import plot_calibration, plot_roc

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """What ``evaluate`` returns. Each metric is also an attribute and an item.

    Examples
    --------
    >>> from pyrpart import datasets, evaluate, rpart
    >>> result = evaluate(rpart("Kyphosis ~ .", datasets.load("kyphosis")))
    >>> result.accuracy == result["accuracy"] == 68 / 81
    True
    """

    metrics: pd.Series
    #: The same metrics for the root alone: the score without any split.
    baseline: pd.Series
    #: ``leaf_report`` without its rules and medians.
    leaves: pd.DataFrame
    #: Which rows were scored, and how many.
    data: str
    n: int
    #: The one or two metrics to quote first. With a loss matrix or priors, the first is the loss.
    headline: tuple[str, ...]
    #: For classes: the one that ``sensitivity``, ``specificity``, ``auc`` and ``leaves`` are about, if any.
    event: Any = None
    #: For classes: the rows, or their weight, by observed and predicted class.
    confusion: pd.DataFrame | None = None
    #: For classes: each one's ``n``, ``recall``, ``specificity``, ``precision`` and ``auc``.
    by_class: pd.DataFrame | None = None
    #: For classes: each one's ``threshold``, ``false positive rate`` and ``true positive rate``.
    roc: pd.DataFrame | None = None

    def __getitem__(self, name: str) -> float:
        if name not in self.metrics.index:
            raise KeyError(self._no_such(name))
        return float(self.metrics[name])

    def __getattr__(self, name: str) -> float:
        if "metrics" not in vars(self):  # As while unpickling.
            raise AttributeError(name)
        if name not in self.metrics.index:
            raise AttributeError(self._no_such(name))
        return self[name]

    def _no_such(self, name: str) -> str:
        known = self.metrics.index
        return f"There is no metric {name!r} among {first_few(known, len(known))}.{suggestion(name, known)}"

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
        rows = [number_texts(pair) for pair in zip(self.metrics, self.baseline, strict=True)]
        summary = ", ".join(f"{name} {number_texts(self[name])[0]}" for name in self.headline)
        caption = "Metrics" if self.event is None else f"Metrics, with {self.event} as the event"
        return f"Fit on {self.data}\n{summary}", {
            caption: pd.DataFrame(rows, self.metrics.index, ["tree", "root alone"]),
            "Observed (rows) by predicted (columns)": self.confusion,
            "Each class against the rest": self.by_class,
        }


def _metrics(fit: Model, cases: Cases, event: int | None) -> pd.Series:
    metrics = fit.splitter.metrics(cases, fit.tree.value, event)
    if fit.splitter.has_events and cases.frame.response.kind == "surv":
        hazard = times_offset(cases.frame, fit.tree.value[cases.position, 0])
        metrics = {"concordance": concordance(cases.frame.response.values, hazard, cases.weights), **metrics}
    return pd.Series(metrics, dtype=np.float64)


def evaluate_cases(fit: Model, cases: Cases, event: Any = None) -> Evaluation:
    method = fit.splitter
    event_position = method.event_position(event)
    at_root = replace(cases, position=np.zeros_like(cases.position))
    class_fields: dict[str, Any] = {}
    if classes := method.classes:
        class_fields |= ClassScores(classes, cases, fit.tree.value).tables()
        class_fields["event"] = None if event_position is None else classes.labels[event_position]
    return Evaluation(
        metrics=_metrics(fit, cases, event_position),
        baseline=_metrics(fit, at_root, event_position),
        leaves=outcome_table(fit, cases, event=event),
        data=cases.description,
        n=len(cases.position),
        headline=method.headline_metrics,
        **class_fields,
    )


@keywords()
def evaluate(
    fit: Model, newdata: Any = None, *, weights: Any = None, event: Any = None, unseen: Unseen = "error"
) -> Evaluation:
    """Measure how well a tree predicts new data, or its own training rows.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        With the response and any offset. Rows that lack them are left out. By default the training rows,
        on which every metric is optimistic.
    weights : array-like or str, optional
        For the rows of ``newdata``: numbers, a column's name, or an R expression of its columns.
    event : class label, optional
        The class of interest. By default the second of two, which is the one whose probability pictures
        show. (caret's ``confusionMatrix`` takes the first.)
    unseen : {"error", "missing"}, default "error"
        What to make of a predictor's level that the training data did not have.

    Returns
    -------
    Evaluation
        Its ``metrics`` depend on the method. Classes have ``accuracy`` with its exact 95% limits
        ``accuracy_lower`` and ``accuracy_upper``, ``balanced_accuracy``, ``kappa``, ``loss`` (the mean, under
        the fit's loss matrix and any priors it was given), and the event's ``sensitivity``, ``specificity``
        and ``auc``. With no event, ``auc`` is the mean of each class's against the rest. They also have the
        tables ``confusion``, ``by_class`` and ``roc``. Least squares has ``rmse``, ``mae``, ``r2`` and
        ``bias``. The other built-in methods have ``deviance``, ``mean_deviance``, ``deviance_explained``,
        and the totals observed and ``expected``. Survival adds ``concordance``. A user-written method has
        ``mean_error``.

    Examples
    --------
    >>> from pyrpart import datasets, evaluate, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> evaluate(fit).confusion.to_numpy().tolist()
    [[53, 11], [2, 15]]
    """
    fit.splitter.require_error("evaluate")
    return evaluate_cases(fit, observe(fit, newdata, weights, unseen, "evaluate without newdata"), event)
