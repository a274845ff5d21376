"""Confidence intervals for a share, a mean and a rate, and by linearisation for any other estimate.

Each is NaN where there is too little data.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, NamedTuple, Self

import numpy as np

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.caching import cached_property
from pyrpart.inference.confusion_and_roc import exact_limits, share

#: That of every interval for which the user gives no ``level``.
LEVEL = 0.95


def normal_quantile(level: float) -> float:
    """That of the upper limit of an interval."""
    from statistics import NormalDist

    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}.")
    return NormalDist().inv_cdf((1 + level) / 2)


class Margins(NamedTuple):
    """Where an interval lies about each observed value, in that value's standard errors."""

    level: float
    #: How much too high the value is expected to be. None for the plain interval.
    shift: Floats | float | None = None
    #: What multiplies the width of the plain interval.
    spread: Floats | float = 1.0


def as_student(z: Floats | float, freedom: Floats | float) -> Floats | float:
    """The quantile of t that has the tail of the normal quantile ``z``."""
    if np.isinf(freedom).all():
        return z
    from scipy.special import ndtr, stdtrit

    return -np.sign(z) * stdtrit(freedom, ndtr(-np.abs(z)))


def as_normal(t: Floats, freedom: Floats | float) -> Floats:
    """The reverse of ``as_student``."""
    if np.isinf(freedom).all():
        return t
    from scipy.special import ndtri, stdtr

    return -np.sign(t) * ndtri(stdtr(freedom, -np.abs(t)))


@dataclass(frozen=True, eq=False)
class IntervalEstimate(ABC):
    """Some observed values, each with a family of intervals that is indexed by a normal quantile."""

    value: Floats
    #: The number of rows or, for a rate, their exposure. With sampling weights, Kish's effective size.
    size: Floats | float
    #: For a mean: that of the squared deviations from it.
    mean_square: Floats | float = np.nan
    #: The variance over that for independent rows.
    design_effect: Floats | float = 1.0
    #: The degrees of freedom with which the design effect is known.
    freedom: Floats | float = np.inf

    #: Whether ``mean_square`` is needed.
    has_spread: ClassVar[bool] = False

    @property
    @abstractmethod
    def independent_variance(self) -> Floats:
        """The variance of ``value`` if the rows were independent."""

    @property
    def degrees(self) -> Floats | float:
        """The degrees of freedom of the standard error."""
        return self.freedom

    @abstractmethod
    def below(self, t: Floats | float) -> Floats:
        """The value that lies ``t`` standard errors below the one observed, on the interval's own scale."""

    @abstractmethod
    def distance(self, other: Floats) -> Floats:
        """The ``t`` at which ``below`` just reaches ``other``."""

    def chosen(self, column: Ints) -> Self:
        """From a table of estimates, the one in this column of each row."""
        rows = np.arange(len(column))
        tables = np.broadcast_arrays(*vars(self).values())
        return type(self)(*(table[rows, column] for table in tables))

    def columns(self, margins: Margins) -> dict[str, Floats]:
        """What was ``observed``, any ``corrected`` estimate, and the ``lower`` and ``upper`` limits."""
        half_width = margins.spread * as_student(normal_quantile(margins.level), self.degrees)
        columns = {"observed": self.value}
        shift: Floats | float = 0.0
        if margins.shift is not None:
            shift = margins.shift
            columns["corrected"] = self.below(shift)
        return columns | {"lower": self.below(shift + half_width), "upper": self.below(shift - half_width)}


class Share(IntervalEstimate):
    """Wilson's interval, as R's ``prop.test(correct = FALSE)`` gives."""

    @property
    def independent_variance(self) -> Floats:
        return self.value * (1 - self.value) / self.size

    def below(self, t: Floats | float) -> Floats:
        share = self.value
        size = self.size / self.design_effect
        centre = share + t**2 / (2 * size)
        margin = t * np.sqrt(share * (1 - share) / size + t**2 / (4 * size**2))
        limit = (centre - margin) / (1 + t**2 / size)
        # Rounding must not carry the limit of a share of 0 or 1 past it.
        return np.where(t > 0, limit.clip(0, share), limit.clip(share, 1))

    def distance(self, other: Floats) -> Floats:
        error = np.sqrt(other * (1 - other) * self.design_effect / self.size)
        return np.where(other == self.value, 0.0, (self.value - other) / error)


class Mean(IntervalEstimate):
    """The interval of R's ``t.test``."""

    has_spread = True

    @property
    def _row_freedom(self) -> Floats:
        # One weighted row can round to a size just above 1.
        return np.where(self.size > 1 + 1e-9, self.size - 1, np.nan)

    @property
    def degrees(self) -> Floats:
        return np.minimum(self.freedom, self._row_freedom)

    @property
    def independent_variance(self) -> Floats:
        return self.mean_square / self._row_freedom

    def _margin(self, t: Floats | float) -> Floats:
        return np.where(t == 0, 0.0, t * np.sqrt(self.independent_variance * self.design_effect))

    def below(self, t: Floats | float) -> Floats:
        return self.value - self._margin(t)

    def distance(self, other: Floats) -> Floats:
        return np.where(other == self.value, 0.0, (self.value - other) / self._margin(1.0))


class PositiveMean(Mean):
    """The t interval on the log scale, as a GLM with a log link and Pearson's dispersion gives."""

    def below(self, t: Floats | float) -> Floats:
        return self.value * np.exp(-self._margin(t) / self.value)

    def distance(self, other: Floats) -> Floats:
        return self.value * np.log(self.value / other) / self._margin(1.0)


class Rate(IntervalEstimate):
    """The exact interval of R's ``poisson.test``."""

    @property
    def independent_variance(self) -> Floats:
        return self.value / self.size

    @property
    def _exposure(self) -> Floats:
        return np.where(np.greater(self.size, 0), self.size, np.nan) / self.design_effect

    def below(self, t: Floats | float) -> Floats:
        from scipy.special import gammainccinv, gammaincinv, ndtr

        events = self.value * self._exposure
        tail = ndtr(-np.abs(t))
        fewer = np.where(events > 0, gammaincinv(events, tail), 0.0)
        more = gammainccinv(events + 1, tail)
        return np.where(t == 0, events, np.where(t > 0, fewer, more)) / self._exposure

    def distance(self, other: Floats) -> Floats:
        from scipy.special import gammainc, gammaincc, ndtri

        events = self.value * self._exposure
        expected = other * self._exposure
        # Each is a one-sided p-value, and at most one of them is under a half.
        as_many = np.where(events > 0, gammainc(events, expected), 1.0)
        as_few = gammaincc(events + 1, expected)
        return ndtri(np.minimum(as_few, 0.5)) - ndtri(np.minimum(as_many, 0.5))


# Standard errors and 95% limits by linearisation, for rows that may have weights and come in groups.
# A row's *influence* is the derivative of an estimate with respect to that row's weight. The estimate's
# variance is the sum of squares of the weighted influences, which are first added up within each group.

#: With fewer rows than this, a linearised variance is itself little more than noise.
_FEWEST_ROWS = 10
#: A margin under this share of its estimate is rounding. The rows then show nothing of how it could vary.
_NO_WIDTH = 1e-10
Limits = tuple[float, float]
NO_LIMITS = (math.nan, math.nan)


def _t_quantile(freedom: float) -> float:
    return float(as_student(normal_quantile(LEVEL), freedom))


@dataclass(frozen=True, eq=False)
class Sampling:
    """How some rows were sampled. Unless the weights are counts, no result depends on their unit.

    >>> Sampling(np.ones(4)).standard_error(np.array([-1, -1, 1, 1]) / 4)
    0.5
    """

    weights: Floats
    #: A number from 0 for each row's group, or None if the rows are independent.
    groups: Ints | None = None
    weights_are_counts: bool = False

    def among(self, chosen: Bools) -> "Sampling":
        """The same rows, of which only those chosen have any weight."""
        return Sampling(self.weights * chosen, self.groups, self.weights_are_counts)

    @cached_property
    def n_rows(self) -> float:
        return float(self.weights.sum() if self.weights_are_counts else np.count_nonzero(self.weights))

    @cached_property
    def n_units(self) -> float:
        """How many independent draws there were: groups, or else rows."""
        if self.groups is None:
            return self.n_rows
        return float(np.count_nonzero(np.bincount(self.groups, self.weights)))

    def mean(self, values: Floats | Bools) -> float:
        return float(share(self.weights @ values, self.weights.sum()))

    def standard_error(self, influence: Floats) -> float:
        """With groups it has the usual factor for their number. NaN without two independent draws."""
        if self.n_units < 2:
            return math.nan
        parts = self.weights * np.where(self.weights > 0, influence, 0.0)
        if self.groups is not None:
            sums = np.bincount(self.groups, parts)
            return math.sqrt(sums @ sums * self.n_units / (self.n_units - 1))
        if self.weights_are_counts:
            return math.sqrt(parts @ (parts / np.maximum(self.weights, 1)))
        return math.sqrt(parts @ parts)

    def limits(
        self, estimate: float, influence: Floats, least: float = -math.inf, most: float = math.inf
    ) -> Limits:
        """Wald's limits, which with groups use Student's t, or none where they would claim too much."""
        # A few large groups make most of the variance, which is then known less well than their number says.
        freedom = math.inf if self.groups is None else max(self.effective_units - 1, 1)
        margin = _t_quantile(freedom) * self.standard_error(influence)
        if self.n_rows < _FEWEST_ROWS or not margin > _NO_WIDTH * abs(estimate):
            return NO_LIMITS
        lower, upper = np.clip([estimate - margin, estimate + margin], least, most).tolist()
        return lower, upper

    def share_limits(self, is_hit: Bools) -> Limits:
        """Clopper and Pearson's limits, for the number of independent rows that would give this variance.

        That is Korn and Graubard's (1998) interval. For rows of equal weight it is ``binom.test``'s.
        """
        if not self.n_units or (self.groups is not None and self.n_units < 2):
            return NO_LIMITS
        hits = self.weights @ is_hit
        estimate = float(hits / (hits + self.weights @ ~is_hit))
        variance = self.standard_error((is_hit - estimate) / self.weights.sum()) ** 2
        # Where all or none are hits there is no variance to go by, and each group counts as one row.
        size = estimate * (1 - estimate) / variance if variance > 0 else self.effective_units
        # A variance that is small by chance must not make the rows worth more than their number.
        size = min(size, self.n_rows)
        if self.groups is not None:
            size *= (_t_quantile(self.n_rows - 1) / _t_quantile(self.n_units - 1)) ** 2
        return exact_limits(estimate, size, LEVEL)

    @property
    def effective_units(self) -> float:
        """Kish's effective number of independent draws."""
        if self.groups is None and self.weights_are_counts:
            return self.n_rows
        totals = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        relative = totals / totals.max()
        return float(relative.sum() ** 2 / (relative @ relative))
