"""Sums, means and quantiles that round as R's do on x86-64, on every machine."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.kernels import long_double as extended
from pyrpart.kernels.compiling import readable

#: No sum of doubles overflows once they have been divided by this.
_HEADROOM = 2.0**64
#: Means are taken with the largest value near 2 to this power, where squares neither overflow nor vanish.
_WORKING_EXPONENT = 400


def _without_overflow(add_up: Callable[[Floats], Floats], values: np.ndarray) -> Floats:
    """R's extended numbers have a wider range too, so its sums can pass the largest double and come back."""
    values = readable(values, np.float64)
    sums = add_up(values)
    finite = np.isfinite(sums)
    if np.count_nonzero(finite) == len(sums):
        return sums
    with np.errstate(over="ignore", under="ignore"):
        return np.where(finite, sums, add_up(values / _HEADROOM) * _HEADROOM)


def r_sum(values: Floats) -> float:
    """R's ``sum``: left to right in extended precision, rounded once."""
    high, low = extended.total(readable(values, np.float64))
    return high + low if math.isfinite(high) else float(r_cumsum(values)[-1])


def r_cumsum(values: Floats) -> Floats:
    """R's ``cumsum``."""

    def add_up(values: Floats) -> Floats:
        sums = np.empty(len(values))
        extended.fill_running_sums(values, sums)
        return sums

    return _without_overflow(add_up, values)


def r_row_sums(table: Floats) -> Floats:
    """R's ``rowSums``."""

    def add_up(table: Floats) -> Floats:
        sums = np.empty(len(table))
        extended.fill_row_sums(table, sums)
        return sums

    return _without_overflow(add_up, table)


def r_group_sums(values: Floats, groups: np.ndarray, n_groups: int) -> Floats:
    """R's ``sum`` of each group's values. Groups are numbered from 0."""
    if len(groups) != len(values):
        raise ValueError(f"There are {len(values)} values, but groups for {len(groups)}.")

    def add_up(values: Floats) -> Floats:
        high, low = np.zeros((2, n_groups))
        extended.add_by_group(values, readable(groups, np.int64), high, low)
        return high + low

    return _without_overflow(add_up, values)


def _exact(pair: tuple[float, float]) -> Fraction:
    return Fraction(pair[0]) + Fraction(pair[1])


def _to_extended(number: Fraction) -> Fraction:
    """Round to 64 significant bits, ties to even."""
    power = Fraction(2) ** (number.numerator.bit_length() - number.denominator.bit_length())
    if abs(number) < power:
        power /= 2
    spacing = power / 2**63
    return round(number / spacing) * spacing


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
    mean = _to_extended(_exact(extended.total(scaled)) / len(values))
    if refine:
        centre = (float(mean), float(mean - Fraction(float(mean))))
        correction = _to_extended(_exact(extended.total_deviation(scaled, centre, False)) / len(values))
        mean = _to_extended(mean + correction)
    return float(mean * unit)


def r_variance(values: Floats) -> float:
    """R's ``var``."""
    if len(values) < 2 or not np.isfinite(values).all():
        return math.nan
    scaled, unit = _rescaled(values)
    centre = (float(Fraction(r_mean(values)) / unit), 0.0)
    variance = _to_extended(_exact(extended.total_deviation(scaled, centre, True)) / (len(values) - 1))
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
