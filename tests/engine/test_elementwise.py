"""The compiled loops over rows, against NumPy and the C library."""

import math

import numpy as np
import pytest

from pyrpart.formula.columns.vector import look_up
from pyrpart.kernels.elementwise import count_below, redo_log, rule_out


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 8, 37])
def test_counting_below_is_searchsorted(size):
    rng = np.random.default_rng(size)
    ascending = np.sort(rng.integers(20, size=size)).astype(float)
    values = np.tile(np.arange(-1, 21, 0.5), 13)
    counts = np.empty(len(values), np.int64)
    count_below(ascending, values, counts)
    np.testing.assert_array_equal(counts, np.searchsorted(ascending, values))


@pytest.mark.parametrize("of_table", [np.float64, np.int64, np.float32, np.uint64, bool, ">f8"])
@pytest.mark.parametrize("of_places", [np.int8, np.int16, np.int64])
def test_looking_up_is_indexing(of_table, of_places):
    table = np.arange(10).astype(of_table)[::2]
    places = np.array([4, 0, -1, 2, 2], of_places)[::-1]
    out = np.empty(len(places))
    look_up(table, places, out)
    np.testing.assert_array_equal(out, table[places])


@pytest.mark.parametrize("row", [0, 255, 256, 999])
def test_one_value_anywhere_rules_a_column_out(row):
    x = np.tile([0.0, 1.0, np.nan, -0.0], (6, 250))
    x[:, row] = [1, 2, -1, np.inf, 0.5, -1e-300]
    whole = np.ones(6, bool)
    binary = np.ones(6, bool)
    rule_out(x, whole, binary)
    assert whole.tolist() == [True, True, True, True, False, False]
    assert binary.tolist() == [True, False, False, False, False, False]


def test_only_finite_logarithms_are_taken_again():
    values = np.array([0.3, 7.0, 0.0, -1.0, np.inf])
    results = np.array([0.0, 0.0, -np.inf, np.nan, np.inf])
    redo_log(values, results)
    np.testing.assert_array_equal(results, [math.log(0.3), math.log(7.0), -np.inf, np.nan, np.inf])
