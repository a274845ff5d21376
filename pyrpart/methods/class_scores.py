"""How well a tree's classes and probabilities match the classes observed."""

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.inference.confusion import Confusion, cross_sums, roc_points, share
from pyrpart.methods.base import Cases, Metric
from pyrpart.methods.priors_and_losses import Classes, true_classes

METRIC_LABELS = {
    "accuracy": Metric("Accuracy", "share"),
    "accuracy_lower": Metric("Accuracy, lower 95% limit", "share"),
    "accuracy_upper": Metric("Accuracy, upper 95% limit", "share"),
    "balanced_accuracy": Metric("Balanced accuracy", "share"),
    "kappa": Metric("Kappa", "fraction"),
    "sensitivity": Metric("Sensitivity", "share"),
    "specificity": Metric("Specificity", "share"),
    "loss": Metric("Mean loss"),
    "auc": Metric("AUC", "fraction"),
}


class ClassScores:
    """The confusion table and the ROC curves of some cases."""

    def __init__(self, classes: Classes, cases: Cases, value: Floats) -> None:
        self._labels = classes.labels
        self._cases = cases
        predicted = value[cases.position, 0].astype(np.int64) - 1
        truth = true_classes(cases.frame)
        n_classes = len(classes.labels)
        self._confusion = Confusion.of(truth, predicted, n_classes, cases.frame.weights)

        nodes, group = np.unique(cases.position, return_inverse=True)
        counts = cross_sums(group, truth, cases.frame.weights, (len(nodes), n_classes))
        sizes = counts.sum(axis=1)
        chances = classes.all_probabilities(value[nodes])
        self._curves = [
            roc_points(chances[:, k], counts[:, k], sizes - counts[:, k]) for k in range(n_classes)
        ]
        self._areas = np.array([np.trapezoid(true, false) for _, false, true in self._curves])

    def metrics(self, mean_loss: float, event: int | None) -> dict[str, float]:
        confusion = self._confusion
        lower, upper = confusion.accuracy_limits(size=self._cases.effective_size)
        metrics = {
            "accuracy": confusion.accuracy,
            "accuracy_lower": lower,
            "accuracy_upper": upper,
            "balanced_accuracy": _mean_of_known(confusion.sensitivity),
            "kappa": confusion.kappa,
        }
        if event is not None:
            metrics["sensitivity"] = confusion.sensitivity[event]
            metrics["specificity"] = confusion.specificity[event]
        metrics["loss"] = mean_loss
        metrics["auc"] = _mean_of_known(self._areas) if event is None else self._areas[event]
        return metrics

    def tables(self) -> dict[str, pd.DataFrame]:
        """``confusion``, ``by_class`` and ``roc``, as ``Evaluation`` describes them."""
        labels = self._labels
        confusion = self._confusion
        by_class = {
            "n": confusion.table.sum(axis=1),
            "recall": confusion.sensitivity,
            "specificity": confusion.specificity,
            "precision": confusion.precision,
            "auc": self._areas,
        }
        return {
            "confusion": pd.DataFrame(confusion.table, labels.rename("observed"), labels.rename("predicted")),
            "by_class": pd.DataFrame(by_class, labels.rename("class")),
            "roc": pd.DataFrame(
                np.hstack(self._curves).T,
                labels.repeat([len(thresholds) for thresholds, _, _ in self._curves]).rename("class"),
                ["threshold", "false positive rate", "true positive rate"],
            ),
        }


def _mean_of_known(values: Floats) -> float:
    """A class that does not occur has no recall and no AUC."""
    return float(share(np.nansum(values), np.isfinite(values).sum()))
