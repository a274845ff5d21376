"""Loops over rows for which NumPy's own are too slow, or round otherwise than R."""

import math

import numpy as np

from pyrpart.arrays import Floats, Ints
from pyrpart.engine.compiling import entry


@entry
def redo_log(values: Floats, results: Floats) -> None:
    """Replace each finite result with the C library's logarithm of its value."""
    for row in range(len(values)):
        if abs(results[row]) < math.inf:
            results[row] = math.log(values[row])


@entry
def count_below(ascending: Floats, values: Floats, counts: Ints) -> None:
    """``np.searchsorted``, without the branches that make it slow on values in no order."""
    for row in range(len(values)):
        below = np.uint64(0)
        size = np.uint64(len(ascending))
        while size > np.uint64(1):
            half = size >> np.uint64(1)
            below += half * np.uint64(ascending[below + half - np.uint64(1)] < values[row])
            size -= half
        counts[row] = below + np.uint64(size > 0 and ascending[below] < values[row])
