"""Loops over rows for which NumPy's own are too slow, or round otherwise than R."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.kernels.compiling import entry, kernel
from pyrpart.kernels.intrinsics import bit_length

#: Rows handled together: enough for the processor to overlap their work, and few enough for its cache.
_BLOCK = 256


@entry
def redo_log(values: Floats, results: Floats) -> None:
    """Replace each finite result with the C library's logarithm of its value."""
    for row in range(len(values)):
        if abs(results[row]) < math.inf:
            results[row] = math.log(values[row])


@entry
def count_below(ascending: Floats, values: Floats, counts: Ints) -> None:
    """``np.searchsorted``, without the branches that make it slow on values in no order.

    Each comparison gives a count's next binary digit. Rows go in blocks, so that none waits for the last.
    """
    last = np.uint64(max(len(ascending) - 1, 0))
    digits = bit_length(len(ascending))
    for start in range(0, len(values), _BLOCK):
        sought = values[start : start + _BLOCK]
        found = counts[start : start + _BLOCK]
        found[:] = 0
        for digit in range(digits - 1, -1, -1):
            for row in range(len(sought)):
                # The least count that has a 1 in this digit. The last value stands in for any beyond it.
                least = (2 * found[row] + 1) << digit
                found[row] = 2 * found[row] + (ascending[min(np.uint64(least - 1), last)] < sought[row])
        for row in range(len(sought)):
            found[row] = min(found[row], len(ascending))


@kernel
def _look_up(table: np.ndarray, places: np.ndarray, out: Floats) -> None:
    """``out[:] = table[places]`` in one pass. A place outside the table, such as -1, gives its last entry."""
    last = np.uint64(len(table) - 1)
    for row in range(len(out)):
        out[row] = table[min(np.uint64(places[row]), last)]


@entry
def look_up_floats(table: Floats, places: Ints, out: Floats) -> None:
    _look_up(table, places, out)


@entry
def look_up_integers(table: Ints, places: Ints, out: Floats) -> None:
    _look_up(table, places, out)


@entry
def look_up_by_bytes(table: Floats, places: NDArray[np.int8], out: Floats) -> None:
    _look_up(table, places, out)


@entry
def rule_out(x: Annotated[Floats, 2], whole: Bools, binary: Bools) -> None:
    """Clear ``whole`` for each predictor with a fraction, and ``binary`` for each with a value but 0 or 1.

    Missing values do not count. A predictor is read only for as long as one of its flags is set.
    """
    for var in range(len(x)):
        start = 0
        while start < x.shape[1] and (whole[var] or binary[var]):
            values = x[var, start : start + _BLOCK]
            fractions = 0
            beyond_0_1 = 0
            for row in range(len(values)):
                fractions += np.floor(values[row]) < values[row]
                beyond_0_1 += abs(values[row] - 0.5) > 0.5
            whole[var] &= fractions == 0
            binary[var] &= fractions + beyond_0_1 == 0
            start += _BLOCK
