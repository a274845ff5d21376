import math
import os

import numpy as np
import pytest

from pyrpart.rbase.numbers import (
    as_character,
    check_digits,
    format_g,
    format_number,
    format_vector,
    r_round,
    signif,
)

COUNT = 300 * int(os.environ.get("PYRPART_SWEEP", 1))
EDGES = [
    0,
    -0.0,
    1,
    0.1,
    0.15,
    1e5,
    99999,
    99999.5,
    123456,
    1e-4,
    1e-5,
    0.0001234,
    1e15,
    1e-99,
    1e100,
    -1e-100,
]
EDGES += [9.9999999e99, 2 / 3, 1234567890123456789, 1e15 + 2, 0.1 + 0.2, math.inf, -math.inf, math.nan]


def numbers(seed, digits):
    """Full precision, short decimals, ties at ``digits``, and numbers just under a power of ten."""
    rng = np.random.default_rng(seed)
    powers = rng.integers(-25, 22, COUNT)
    ties = rng.integers(10 ** min(digits - 1, 15), 10 ** min(digits, 16), COUNT) // 10 * 10
    ties += rng.choice([0, 9], COUNT)
    return np.concatenate(
        [
            EDGES,
            rng.normal(size=COUNT) * 10.0**powers,
            [float(f"{m}e{p // 3}") for m, p in zip(rng.integers(-999, 999, COUNT), powers, strict=True)],
            [float(f"{m}5e{p - digits}") for m, p in zip(ties, powers, strict=True)],
            (1 - rng.random(COUNT) * 10.0 ** rng.integers(-16, -1, COUNT)) * 10.0 ** (powers // 2),
        ]
    )


def test_edge_cases_are_written_as_in_r(recorded):
    x = np.array(EDGES)
    assert [format_number(each) for each in x] == recorded.value("sapply(x, format)", x=x)
    assert [as_character(each) for each in x] == recorded.value("paste(x)")
    assert format_vector(x[:9], 3) == recorded.value("format(x[1:9], digits=3)")
    assert [signif(each, 2) for each in x[:11]] == list(recorded.value("signif(x[1:11], 2)"))
    assert [r_round(each, 1) for each in x[:11]] == list(recorded.value("round(x[1:11], 1)"))


@pytest.mark.parametrize("digits", [1, 2, 3, 4, 5, 7, 10, 15, 16, 22])
def test_single_numbers(r, digits):
    x = numbers(digits, digits)
    assert [format_number(each, digits) for each in x] == r.value(
        "sapply(x, format, digits=d)", x=x, d=digits
    )
    assert [format_g(each, digits) for each in x] == r.value("sprintf(paste0('%.', d, 'g'), x)")


@pytest.mark.parametrize("digits", [3, 14, 15])
def test_as_character(r, digits):
    x = numbers(digits, digits)
    assert [as_character(each) for each in x] == r.value("paste(x)", x=x)


@pytest.mark.parametrize(("digits", "nsmall"), [(1, 0), (3, 3), (5, 0), (7, 2), (7, 20)])
def test_vectors_share_a_layout(r, digits, nsmall):
    x = np.random.default_rng(0).permutation(numbers(1, digits))
    x = np.concatenate([x, numbers(2, digits)]).reshape(-1, 3)
    expected = r.value("c(apply(x, 1, format, digits=d, nsmall=k))", x=x, d=digits, k=nsmall)
    assert [text for row in x for text in format_vector(row, digits, nsmall)] == expected


@pytest.mark.parametrize("digits", [1, 3, 5, 7, 15])
def test_long_vectors(r, digits):
    rng = np.random.default_rng(digits)
    for _ in range(COUNT // 10):
        x = (rng.random(50) ** rng.choice([0.01, 1, 9])).round(rng.integers(0, 12))
        x[rng.integers(50)] = rng.choice([0, -1e-3, 0.123456789, 0.99999999, np.nan])
        x *= rng.choice([-1, 1, 1]) * 10.0 ** rng.integers(-5, 12)
        assert format_vector(x, digits) == r.value("format(x, digits=d)", x=x, d=digits)


@pytest.mark.parametrize("digits", [-3, 0, 1, 2, 3, 7, 12, 15, 22])
def test_rounding_agrees_to_the_last_bit(r, digits):
    x = numbers(5, max(digits, 1))
    np.testing.assert_array_equal([signif(v, digits) for v in x], r.value("signif(x, d)", x=x, d=digits))
    np.testing.assert_array_equal([r_round(v, digits) for v in x], r.value("round(x, d)"))


@pytest.mark.parametrize("digits", [0, 23, 2.5, "3", None, True])
def test_unusable_digits_are_refused(digits):
    with pytest.raises(ValueError, match="digits must be a whole number from 1 to 22"):
        check_digits(digits)
