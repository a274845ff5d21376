"""Confidence intervals for a share, a mean and a rate. Each is NaN where there is too little data."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, NamedTuple, Self

import numpy as np

from pyrpart.common.arrays import Floats, Ints


def upper_tail(level: float) -> float:
    """The probability below the upper limit of an interval."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}.")
    return (1 + level) / 2


def normal_quantile(level: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(upper_tail(level))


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
class Estimate(ABC):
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

    def limit(self, z: Floats | float) -> Floats:
        """The plain limit at a normal quantile: 1.96 gives a lower 95% limit, and -1.96 an upper one."""
        return self.below(as_student(z, self.degrees))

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


class Share(Estimate):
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


class Mean(Estimate):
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


class Rate(Estimate):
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
