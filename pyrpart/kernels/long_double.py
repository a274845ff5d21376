"""The 64-bit significands of the x87 processor, in which R adds, from doubles alone.

NumPy's long double has them only on x86-64 Linux and Intel Macs. Here an extended number is a pair of
doubles, ``high`` and ``low``, whose exact sum is its value. It overflows where a double does.
"""

import math
from typing import Annotated

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.kernels.compiling import entry, inner_kernel, kernel

_EXPONENT_BITS = 0x7FF0000000000000
#: Extended numbers from 1 to 2 are 2^-63 apart, and so are the doubles around this number. Adding it and
#: taking it away again therefore rounds a low part as the x87 would, ties to even.
_ROUNDER = 1.5 * 2.0**-11
#: How far, relative to its power of two, ``high`` may drift from the value before the pair is tidied.
#: Anything well below 2^-12 keeps ``low`` from carrying the rounder into doubles of another spacing.
_DRIFT = 2.0**-30
#: Multiplying by this splits a double into halves of 26 bits, whose products are exact (Dekker, 1971).
_SPLITTER = 2.0**27 + 1


@inner_kernel
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@inner_kernel
def _power_of_two_in(x: float) -> float:
    """The largest power of two that is at most ``abs(x)``."""
    return np.int64(np.float64(x).view(np.int64) & _EXPONENT_BITS).view(np.float64)


@kernel
def _rounded_sum(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """The extended number nearest to the exact sum of four doubles."""
    # Pass the sum forward until each term is only the rounding error of the one before.
    while True:
        before = (a, b, c)
        c, d = _two_sum(c, d)
        b, c = _two_sum(b, c)
        a, b = _two_sum(a, b)
        if not (math.isfinite(a) and math.isfinite(b)):
            return before[0] + before[1] + before[2], 0.0
        if a == before[0] and b == before[1] and c == before[2]:
            break

    power = _power_of_two_in(a)
    if abs(a) == power and (a < 0) != (b < 0):
        power /= 2
    low = (b + _ROUNDER * power) - _ROUNDER * power
    # If b lay halfway between two neighbours, then c decides, however small it is.
    lost = b - low
    if c != 0 and abs(lost) == power * 2.0**-64 and (lost < 0) == (c < 0):
        low += 2 * lost
    return a, low


@inner_kernel
def add(high: float, low: float, x: float) -> tuple[float, float]:
    """An extended number plus a double. ``high + low`` rounds the result to a double."""
    total, error = _two_sum(high, x)
    if low == 0 and error == 0:
        return total, 0.0
    # Most additions stay well between the same two powers of two, where the spacing is known.
    power = _power_of_two_in(total)
    smaller = min(abs(high), abs(total))
    larger = max(abs(high), abs(total))
    if smaller > power * (1 + 2 * _DRIFT) and larger < power * (2 - 2 * _DRIFT) and abs(low) < power * _DRIFT:
        rounder = _ROUNDER * power
        return total, ((low + rounder) + error) - rounder
    return _rounded_sum(high, x, low, 0.0)


@kernel
def _square(high: float, low: float) -> tuple[float, float]:
    """The square of a tidy pair, whose ``low`` has at most 11 bits, so that each product below is exact."""
    scaled = high * _SPLITTER
    upper = scaled - (scaled - high)
    lower = high - upper
    product = high * high
    error = ((upper * upper - product) + 2 * upper * lower) + lower * lower
    return _rounded_sum(product, error, 2 * upper * low, (2 * lower + low) * low)


@entry
def total(values: Floats) -> tuple[float, float]:
    """The extended sum, from left to right."""
    high = low = 0.0
    for value in values:
        high, low = add(high, low, value)
    return high, low


@entry
def total_deviation(values: Floats, centre: tuple[float, float], squared: bool) -> tuple[float, float]:
    """The extended sum of the deviations from an extended number, or of their squares."""
    high = low = 0.0
    for value in values:
        term = _rounded_sum(value, -centre[0], -centre[1], 0.0)
        if squared:
            term = _square(term[0], term[1])
        high, low = _rounded_sum(high, term[0], low, term[1])
    return high, low


@entry
def fill_running_sums(values: Floats, sums: Floats) -> None:
    high = low = 0.0
    for i in range(len(values)):
        high, low = add(high, low, values[i])
        sums[i] = high + low


@entry
def fill_row_sums(table: Annotated[Floats, 2], sums: Floats) -> None:
    for row in range(len(table)):
        high, low = total(table[row])
        sums[row] = high + low


@entry
def add_by_group(values: Floats, groups: Ints, high: Floats, low: Floats) -> None:
    """Add each value to its group's extended sum."""
    for i in range(len(values)):
        group = groups[i]
        if not 0 <= group < len(high):
            raise IndexError("There is no such group.")
        high[group], low[group] = add(high[group], low[group], values[i])
