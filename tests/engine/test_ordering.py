"""The fast sort against a slow and obvious one."""

import numpy as np
import pytest

from pyrpart.engine.nodes.sorting import sort_predictors
from pyrpart.engine.records import Predictors


def slow_sort(pairs, start, end):
    """The two-cursor quicksort on (value, row) pairs, as docs/contributors/contributing.md describes it."""
    if end - start < 11:
        pairs[start : end + 1] = sorted(pairs[start : end + 1], key=lambda pair: pair[0])
        return
    pivot = sorted(pairs[at][0] for at in (start, (start + end) // 2, end))[1]
    low, high = start, end
    while low < high:
        while pairs[low][0] < pivot:
            low += 1
        while pairs[high][0] > pivot:
            high -= 1
        if low < high:
            if pairs[low][0] > pairs[high][0]:
                pairs[low], pairs[high] = pairs[high], pairs[low]
            low, high = low + 1, high - 1
    while low > start and pairs[low][0] >= pivot:
        low -= 1
    while high < end and pairs[high][0] <= pivot:
        high += 1
    slow_sort(pairs, start, low)
    slow_sort(pairs, high, end)


def order_of(column):
    n = len(column)
    lists = np.empty((2, n), np.uint32), np.empty(2, np.int64), np.zeros(1, bool)
    data = Predictors(np.array([column], float), np.zeros(1, np.int64), np.ones(1), *lists)
    sort_predictors(data, np.empty(0), np.zeros(1, np.int64), 100)
    return data


@pytest.mark.parametrize("seed", range(60))
def test_equal_values_end_where_the_plain_quicksort_leaves_them(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([1, 2, 11, 12, 13, 100, 700, 2100]))
    column = [
        rng.integers(-2, 3, n) * 1.0,
        rng.normal(size=n).round(1),
        rng.normal(size=n),
        1e9 + rng.integers(0, 5 * n, n) * 1e-6,
        np.where(rng.random(n) < 0.2, np.nan, rng.integers(-9, 9, n)),
        rng.choice([-np.inf, -0.0, 0.0, 1.0, np.inf], n),
    ][seed % 6]
    pairs = [(0.0 if np.isnan(value) else value, row) for row, value in enumerate(column)]
    slow_sort(pairs, 0, n - 1)
    data = order_of(column)
    assert data.order[-1].tolist() == [row for _, row in pairs]
    assert data.order[0, : data.length[0]].tolist() == [row for _, row in pairs if not np.isnan(column[row])]


def test_input_that_would_go_quadratic_is_still_sorted():
    ramp = np.arange(100_000)
    column = np.concatenate([ramp, ramp[::-1]])
    order = order_of(column).order[0]
    assert (np.diff(column[order]) >= 0).all()
    assert len(set(order.tolist())) == len(column)


@pytest.mark.parametrize("n", [101, 3999, 50_000])
@pytest.mark.parametrize("kind", ["normal", "skewed", "seconds", "extreme"])
def test_distinct_values_are_sorted_without_the_quicksort(kind, n):
    rng = np.random.default_rng(n)
    column = {
        "normal": rng.normal(size=n),
        "skewed": rng.lognormal(0, 8, n),
        "seconds": 1.7e9 + rng.permutation(n),
        "extreme": np.r_[-np.inf, np.inf, 5e-324, -1e308, rng.random(n - 4)],
    }[kind]
    data = order_of(column)
    assert (data.order[0] == column.argsort()).all()
    assert not data.tied[0]


def test_a_gap_ties_with_zero_in_a_column_of_distinct_values():
    column = np.r_[np.nan, np.arange(-200.0, 200.0)]
    assert order_of(column).tied[0]
