"""R's extended sums, against exact fractions everywhere, and against the x87 and R where they are at hand."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pyrpart.kernels.compiling import interpreted
from pyrpart.rbase.sums import r_cumsum, r_group_sums, r_mean, r_row_sums, r_sum, r_variance

needs_x87 = pytest.mark.skipif(np.finfo(np.longdouble).nmant != 63, reason="long double is not the x87's")


def signs(rng, n):
    return rng.choice([-1.0, 1.0], n)


KINDS = {
    "weights": lambda rng, n: rng.exponential(1, n),
    "signed": lambda rng, n: rng.normal(0, 1, n),
    "decimals": lambda rng, n: rng.integers(-30, 100, n) / 10,
    "whole": lambda rng, n: rng.integers(0, 2 ** rng.integers(1, 62), n).astype(float),
    "far from zero": lambda rng, n: 1e9 + rng.normal(0, 1, n),
    "mixed sizes": lambda rng, n: rng.normal(0, 1, n) * 2.0 ** rng.integers(-70, 70, n),
    # Sums of a few powers of two land on ties, and on the edges where the spacing changes.
    "ties": lambda rng, n: (
        signs(rng, n) * 2.0 ** -rng.choice([0, 0, 1, 11, 52, 53, 54, 63, 64, 65, 66, 117], n)
    ),
    "near ties": lambda rng, n: np.append(
        rng.choice([1, 1.5, 2 - 2.0**-52]),
        signs(rng, n) * 2.0 ** -rng.integers(62, 67, n) * (1 + rng.integers(-1, 2, n) * 2.0**-52),
    ),
    "tiny": lambda rng, n: rng.normal(0, 1, n) * 2.0 ** rng.integers(-1074, -990, n),
    "huge": lambda rng, n: rng.uniform(-1, 1, n) * 1.7e308,
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def samples(kind, sizes):
    rng = np.random.default_rng(len(kind))
    return [KINDS[kind](rng, n) for n in sizes]


def x87_mean(values, refine=True):
    mean = values.cumsum(dtype=np.longdouble)[-1] / len(values)
    return float(mean + (values - mean).cumsum()[-1] / len(values) if refine else mean)


def x87_variance(values):
    deviations = values - np.longdouble(x87_mean(values))
    return float((deviations * deviations).cumsum()[-1] / (len(values) - 1))


@needs_x87
@each_kind
@np.errstate(over="ignore")
def test_sums_are_the_x87s(kind):
    for values in samples(kind, [*range(2, 100), 100_000]):
        exact = values.cumsum(dtype=np.longdouble)
        assert_array_equal(r_cumsum(values), exact.astype(float))
        assert r_sum(values) == float(exact[-1])
        if abs(exact[-1]) < 1e300:
            # Taking away the leading bits lays the last eleven bare.
            leading = float(exact[-1])
            assert r_sum(np.append(values, -leading)) == float(exact[-1] - leading)


@needs_x87
@each_kind
@np.errstate(over="ignore")
def test_sums_by_row_and_group_are_the_x87s(kind):
    table = samples(kind, [6000])[0][:6000].reshape(-1, 6)
    by_row = table.cumsum(axis=1, dtype=np.longdouble)[:, -1].astype(float)
    by_column = table.cumsum(axis=0, dtype=np.longdouble)[-1].astype(float)
    assert_array_equal(r_row_sums(table), by_row)
    assert_array_equal(r_row_sums(table.T), by_column)
    assert_array_equal(r_group_sums(table.ravel(), np.arange(6000) % 6, 7), [*by_column, 0])


@needs_x87
@each_kind
@np.errstate(over="ignore")
def test_means_and_variances_are_the_x87s(kind):
    for values in samples(kind, [*range(2, 60), 5000]):
        assert r_mean(values) == x87_mean(values)
        assert r_mean(values, refine=False) == x87_mean(values, refine=False)
        assert r_variance(values) == x87_variance(values)


def rounded_to_64_bits(number):
    spacing = Fraction(2) ** (abs(int(number * 2**1074)).bit_length() - 1074 - 64)
    return round(number / spacing) * spacing


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "huge"])
def test_sums_are_exact_sums_rounded_at_each_step(kind):
    (values,) = samples(kind, [300])
    total = Fraction(0)
    expected = []
    for value in values.tolist():
        total = rounded_to_64_bits(total + Fraction(value))
        expected.append(float(total))
    assert r_cumsum(values).tolist() == expected
    variance = r_variance(values)
    with interpreted():
        assert r_cumsum(values).tolist() == expected
        assert r_variance(values) == variance


def test_r_agrees(recorded):
    x = np.arange(1, 201) / 7 * (-1) ** np.arange(200) + 1 / np.arange(1, 201)
    code = "x <- 1:200 / 7 * (-1)^(0:199) + 1 / 1:200; "
    code += "c(sum(x), mean(x), colMeans(cbind(x)), var(x), cumsum(x)[99])"
    ours = [r_sum(x), r_mean(x), r_mean(x, refine=False), r_variance(x), r_cumsum(x)[98]]
    assert_array_equal(ours, recorded.value(f"unname({{{code}}})"))
    assert r_sum(x) != x.cumsum()[-1]


def test_infinite_missing_and_empty_values():
    assert_array_equal(
        r_cumsum(np.array([0.1, 0.2, math.inf, 1, -math.inf]))[2:], [math.inf, math.inf, math.nan]
    )
    assert r_sum(np.array([1e308, 1e308, -math.inf])) == -math.inf
    assert r_mean(np.array([1, math.inf])) == math.inf
    assert math.isnan(r_sum(np.array([0.1, math.nan, 1])))
    assert math.isnan(r_variance(np.array([1, math.inf])))
    assert r_sum(np.empty(0)) == r_mean(np.zeros(3)) == r_variance(np.ones(3)) == 0


def test_a_group_out_of_range_is_refused():
    with pytest.raises((RuntimeError, IndexError)):
        r_group_sums(np.ones(2), np.array([0, 2]), 2)
