"""How well a tree predicts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import Cases, observe, require_built_in
from pyrpart.analysis.charts import plot_calibration, plot_roc
from pyrpart.analysis.leaves import outcome_table, totals_of
from pyrpart.analysis.measures import (
    accuracy,
    cross_sums,
    mean_error,
    rate_metrics,
    regression_metrics,
    roc_points,
    true_classes,
)
from pyrpart.analysis.results import Result, number_texts
from pyrpart.errors import first_few, keywords, suggestion
from pyrpart.methods.classification import Classification
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, predictions_at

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
    #: For classes: the rows, or their weight, by observed and predicted class.
    confusion: pd.DataFrame | None = None
    #: For classes: each one's ``n``, ``recall``, ``precision``, and ``auc`` against the rest.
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
        if self.roc is None or self.by_class is None:
            return plot_calibration(self.leaves, ax)
        return plot_roc(self.roc, self.by_class, ax)

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        rows = [number_texts(pair) for pair in zip(self.metrics, self.baseline, strict=True)]
        return f"Fit on {self.data}", {
            "Metrics": pd.DataFrame(rows, self.metrics.index, ["tree", "root alone"]),
            "Observed (rows) by predicted (columns)": self.confusion,
            "Each class against the rest": self.by_class,
        }


def _judge_classes(fit: Model, cases: Cases) -> tuple[dict[str, float], dict[str, pd.DataFrame]]:
    method, frame, truth = fit.splitter, cases.frame, true_classes(cases.frame)
    assert isinstance(method, Classification)
    labels, prediction = method.labels, fit.tree.value[cases.position, 0]
    confusion = cross_sums(truth, prediction.astype(np.int64) - 1, frame.weights, (len(labels), len(labels)))

    nodes, group = np.unique(cases.position, return_inverse=True)
    counts = cross_sums(group, truth, frame.weights, (len(nodes), len(labels)))
    chances = predictions_at(fit, nodes, pd.RangeIndex(len(nodes)), "prob").to_numpy()
    sizes, totals = counts.sum(axis=1), confusion.sum(axis=1)
    curves = [roc_points(chances[:, k], counts[:, k], sizes - counts[:, k]) for k in range(len(labels))]
    roc = pd.DataFrame(
        np.hstack(curves).T,
        labels.repeat([len(curve[0]) for curve in curves]).rename("class"),
        ["threshold", "false positive rate", "true positive rate"],
    )
    with np.errstate(invalid="ignore"):
        recall, precision = confusion.diagonal() / totals, confusion.diagonal() / confusion.sum(axis=0)
    auc = [np.trapezoid(true, false) for _, false, true in curves]
    columns = {"n": totals, "recall": recall, "precision": precision, "auc": auc}
    by_class = pd.DataFrame(columns, labels.rename("class"))

    metrics = {
        "accuracy": accuracy(frame, prediction),
        "balanced_accuracy": by_class["recall"].mean(),
        "loss": mean_error(method, frame, prediction),
        "auc": auc[1] if len(labels) == 2 else by_class["auc"].mean(),
    }
    table = pd.DataFrame(confusion, labels.rename("observed"), labels.rename("predicted"))
    return metrics, {"confusion": table, "by_class": by_class, "roc": roc}


def _judge(fit: Model, cases: Cases) -> tuple[pd.Series, dict[str, pd.DataFrame]]:
    if fit.method == "class":
        metrics, tables = _judge_classes(fit, cases)
    else:
        measure = regression_metrics if fit.method == "anova" else rate_metrics
        metrics, tables = measure(fit.splitter, cases.frame, fit.tree.value[cases.position, 0]), {}
    return pd.Series(metrics, dtype=np.float64), tables


def evaluate_cases(fit: Model, cases: Cases) -> Evaluation:
    metrics, tables = _judge(fit, cases)
    baseline, _ = _judge(fit, Cases(cases.frame, np.zeros_like(cases.position), cases.is_new))
    leaves = outcome_table(fit, totals_of(fit, cases))
    return Evaluation(metrics, baseline, leaves, cases.description, len(cases.position), **tables)


@keywords()
def evaluate(fit: Model, newdata: Any = None, *, weights: Any = None, unseen: Unseen = "error") -> Evaluation:
    """Measure how well a tree predicts new data, or its own training rows.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        With the response and any offset. Rows that lack them are left out. By default the training rows,
        on which every metric is optimistic.
    weights : array-like or str, optional
        For the rows of ``newdata``: numbers, a column's name, or an R expression of its columns.
    unseen : {"error", "missing"}, default "error"
        What to make of a predictor's level that the training data did not have.

    Returns
    -------
    Evaluation
        Its ``metrics`` depend on the method. Classes have ``accuracy``, ``balanced_accuracy``, ``loss`` (the
        mean, under the fit's loss matrix and any priors it was given) and ``auc`` (for more than two classes,
        the mean of each against the rest), with the tables ``confusion``, ``by_class`` and ``roc``.
        Regression has ``rmse``, ``mae``, ``r2`` and ``bias``. Rates have ``deviance``, ``mean_deviance``,
        ``deviance_explained``, ``events`` and ``expected``. Survival has ``concordance`` and the deviances.

    Examples
    --------
    >>> from pyrpart import datasets, evaluate, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> evaluate(fit).confusion.to_numpy().tolist()
    [[53, 11], [2, 15]]
    """
    require_built_in(fit, "evaluate")
    return evaluate_cases(fit, observe(fit, newdata, weights, unseen, "evaluate without newdata"))
