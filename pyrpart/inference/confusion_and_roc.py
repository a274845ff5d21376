"""The arithmetic of a confusion table and of an ROC curve. Whatever has no denominator is NaN."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints


def share(part: Any, whole: Any) -> Any:
    """``part / whole``, where 0 / 0 is NaN without a warning."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(part, whole)


def cross_sums(rows: Ints, columns: Ints, weights: Floats | None, shape: tuple[int, int]) -> NDArray[Any]:
    """The weight, or the number of cases, in each cell of a table."""
    return np.bincount(rows * shape[1] + columns, weights, shape[0] * shape[1]).reshape(shape)


def exact_limits(estimate: float, size: float, level: float) -> tuple[float, float]:
    """Clopper and Pearson's interval for a share of ``size`` cases, as R's ``binom.test`` gives."""
    from scipy.special import betaincinv

    hits = estimate * size
    misses = size - hits
    tail = (1 - level) / 2
    lower = 0.0 if hits <= 0 else betaincinv(hits, misses + 1, tail)
    upper = 1.0 if misses <= 0 else betaincinv(hits + 1, misses, 1 - tail)
    return float(lower), float(upper)


class Confusion:
    """Cases, or their weight, by observed class (rows) and predicted class (columns).

    Each measure that is an array takes one class at a time as positive, against the rest.

    Examples
    --------
    >>> confusion = Confusion(np.array([[6, 2], [0, 2]]))
    >>> confusion.accuracy, confusion.sensitivity.tolist()
    (0.8, [0.75, 1.0])
    """

    @np.errstate(invalid="ignore", divide="ignore")
    def __init__(self, table: NDArray[Any]) -> None:
        self.table = table
        self.total = float(table.sum())
        self.observed: Floats = table.sum(axis=1, dtype=np.float64)
        self.predicted: Floats = table.sum(axis=0, dtype=np.float64)
        self.prevalence = self.observed / self.total
        self.detection_prevalence = self.predicted / self.total

        right = table.diagonal()
        self.detection_rate = right / self.total
        #: Also called recall.
        self.sensitivity = right / self.observed
        self.precision = right / self.predicted
        self.f1 = 2 * self.precision * self.sensitivity / (self.precision + self.sensitivity)

        self.accuracy = float(right.sum() / self.total)
        #: The accuracy of always predicting the commonest class.
        self.no_information_rate = float(self.prevalence.max())
        chance = self.prevalence @ self.detection_prevalence
        #: Cohen's: the share of the room above chance agreement that the accuracy takes up.
        self.kappa = float((self.accuracy - chance) / (1 - chance))

    @classmethod
    def of(cls, observed: Ints, predicted: Ints, n_classes: int, weights: Floats | None = None) -> Self:
        """From each case's classes, counted from 0."""
        return cls(cross_sums(observed, predicted, weights, (n_classes, n_classes)))

    def accuracy_limits(self, level: float = 0.95) -> tuple[float, float]:
        """For counts."""
        return exact_limits(self.accuracy, self.total, level)

    @property
    def accuracy_p_value(self) -> float:
        """The one-sided binomial test of the accuracy against the no-information rate. For counts."""
        from scipy.special import betainc

        right = float(self.table.trace())
        return float(betainc(right, self.total - right + 1, self.no_information_rate)) if right else 1.0

    @property
    def mcnemar_p_value(self) -> float:
        """The test that errors go equally often each way, as R's ``mcnemar.test`` gives. For counts."""
        from scipy.special import chdtrc

        above = np.triu_indices(len(self.table), 1)
        one_way = self.table[above].astype(np.float64)
        other_way = self.table.T[above].astype(np.float64)
        difference = np.abs(one_way - other_way)
        if len(self.table) == 2 and difference[0]:
            difference -= 1  # Yates's correction for continuity.
        return float(chdtrc(len(difference), share(difference**2, one_way + other_way).sum()))

    @property
    def specificity(self) -> Floats:
        # Summed from the other classes' rows, since a difference of weights need not be exactly 0.
        others = 1.0 - np.eye(len(self.table))
        true_negatives = others * (self.observed[:, None] - self.table)
        return share(true_negatives.sum(axis=0), self.observed @ others)

    def predictive_values(self, prevalence: Floats) -> tuple[Floats, Floats]:
        """The chance that a positive prediction is right, and that a negative one is, by Bayes's rule."""
        true_positive = self.sensitivity * prevalence
        false_positive = (1 - self.specificity) * (1 - prevalence)
        true_negative = self.specificity * (1 - prevalence)
        false_negative = (1 - self.sensitivity) * prevalence
        return (
            share(true_positive, true_positive + false_positive),
            share(true_negative, true_negative + false_negative),
        )


def roc_points(score: Floats, positive: Floats, negative: Floats) -> tuple[Floats, Floats, Floats]:
    """Thresholds from the highest, with the false and true positive rates of ``score >= threshold``.

    Each item is a group of cases with one score, and with these weights of positive and negative cases.
    """
    occupied = positive + negative > 0
    descending, group = np.unique(-score[occupied], return_inverse=True)
    false_positives = np.append(0, np.bincount(group, negative[occupied]).cumsum())
    true_positives = np.append(0, np.bincount(group, positive[occupied]).cumsum())
    return (
        np.append(np.inf, -descending),
        share(false_positives, false_positives[-1]),
        share(true_positives, true_positives[-1]),
    )


def roc_area(score: Floats, positive: Floats, negative: Floats) -> float:
    """The chance that a positive case outscores a negative one, a tie counting as half."""
    _, false_rates, true_rates = roc_points(score, positive, negative)
    return float(np.trapezoid(true_rates, false_rates))
