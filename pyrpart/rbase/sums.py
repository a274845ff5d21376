"""Sums, means and quantiles that round as R's do on x86-64, on every machine."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.kernels import long_double as extended
from pyrpart.kernels.compiling import readable
from pyrpart.rbase.numbers import to_extended

#: No sum of doubles overflows once they have been divided by this.
_HEADROOM = 2.0**64
#: Means are taken with the largest value near 2 to this power, where squares neither overflow nor vanish.
_WORKING_EXPONENT = 400


def _sums(fill: Callable[[Floats, Floats], None], values: np.ndarray, count: int) -> Floats:
    """The ``count`` sums that ``fill(values, sums)`` writes.

    R's extended numbers have a wider range too, so its sums can pass the largest double and come back.
    """
    values = readable(values, np.float64)
    sums = np.zeros(count)
    fill(values, sums)
    finite = np.isfinite(sums)
    if np.count_nonzero(finite) == count:
        return sums
    scaled = np.zeros(count)
    with np.errstate(over="ignore", under="ignore"):
        fill(values / _HEADROOM, scaled)
        return np.where(finite, sums, scaled * _HEADROOM)


def r_sum(values: Floats) -> float:
    """R's ``sum``: left to right in extended precision, rounded once."""
    high, low = extended.total(readable(values, np.float64))
    return high + low if math.isfinite(high) else float(r_cumsum(values)[-1])


def r_cumsum(values: Floats) -> Floats:
    """R's ``cumsum``."""
    return _sums(extended.fill_running_sums, values, len(values))


def r_row_sums(table: Floats) -> Floats:
    """R's ``rowSums``."""
    return _sums(extended.fill_row_sums, table, len(table))


def r_group_sums(values: Floats, groups: np.ndarray, n_groups: int) -> Floats:
    """R's ``sum`` of each group's values. Groups are numbered from 0."""
    if len(groups) != len(values):
        raise ValueError(f"There are {len(values)} values, but groups for {len(groups)}.")

    def fill(values: Floats, sums: Floats) -> None:
        low = np.zeros(n_groups)
        extended.add_by_group(values, readable(groups, np.int64), sums, low)
        sums += low

    return _sums(fill, values, n_groups)


def _quotient(total: tuple[float, float], count: int) -> Fraction:
    """An extended sum, which comes in two parts, over a count."""
    return to_extended((Fraction(total[0]) + Fraction(total[1])) / count)


def _rescaled(values: Floats) -> tuple[Floats, Fraction]:
    """The values in units of a power of two, which changes no rounding, and that unit."""
    exponent = math.frexp(np.abs(values).max())[1] - _WORKING_EXPONENT
    return np.ldexp(readable(values, np.float64), -exponent), Fraction(2) ** exponent


def r_mean(values: Floats, refine: bool = True) -> float:
    """R's ``mean``, which corrects its first estimate, or ``colMeans``, which does not."""
    if not len(values):
        return math.nan
    if not np.isfinite(values).all():
        return r_sum(values)
    scaled, unit = _rescaled(values)
    mean = _quotient(extended.total(scaled), len(values))
    if refine:
        centre = (float(mean), float(mean - Fraction(float(mean))))
        correction = _quotient(extended.total_deviation(scaled, centre, False), len(values))
        mean = to_extended(mean + correction)
    return float(mean * unit)


def r_variance(values: Floats) -> float:
    """R's ``var``."""
    if len(values) < 2 or not np.isfinite(values).all():
        return math.nan
    scaled, unit = _rescaled(values)
    centre = (float(Fraction(r_mean(values)) / unit), 0.0)
    variance = _quotient(extended.total_deviation(scaled, centre, True), len(values) - 1)
    try:
        return float(variance * unit**2)
    except OverflowError:
        return math.inf


def plain_sum(values: Floats) -> float:
    """The sum that a C loop gives: left to right in doubles."""
    return float(values.cumsum()[-1]) if len(values) else 0.0


def r_quantiles(values: Floats, probs: Floats) -> Floats:
    """R's default quantiles, to the last bit."""
    place = 1 + (len(values) - 1) * probs
    share = place - np.floor(place)
    ordered = np.sort(values)
    low = ordered[np.floor(place).astype(np.intp) - 1]
    high = ordered[np.ceil(place).astype(np.intp) - 1]
    return np.where(high == low, low, (1 - share) * low + share * high)
