"""The compiled loops over rows, against NumPy and the C library."""

import math

import numpy as np
import pytest

from pyrpart.engine.elementwise import count_below, redo_log


@pytest.mark.parametrize("size", [0, 1, 2, 3, 8, 37])
def test_counting_below_is_searchsorted(size):
    rng = np.random.default_rng(size)
    ascending = np.sort(rng.integers(20, size=size)).astype(float)
    values = np.arange(-1, 21, 0.5)
    counts = np.empty(len(values), np.int64)
    count_below(ascending, values, counts)
    np.testing.assert_array_equal(counts, np.searchsorted(ascending, values))


def test_only_finite_logarithms_are_taken_again():
    values = np.array([0.3, 7.0, 0.0, -1.0, np.inf])
    results = np.array([0.0, 0.0, -np.inf, np.nan, np.inf])
    redo_log(values, results)
    np.testing.assert_array_equal(results, [math.log(0.3), math.log(7.0), -np.inf, np.nan, np.inf])
