import numpy as np
import pytest

from pyrpart.rbase.numbers import format_vector
from pyrpart.rbase.printing import (
    format_strings,
    matrix_lines,
    named_vector_lines,
    quote_text,
    vector_lines,
)

ODD = [
    "größe",
    "年齢",
    "e\u0301",
    "a\\b",
    'say "x"',
    "tab\there",
    "two\nlines",
    "\x01",
    "🙂",
    "a\xa0b",
    "\x85",
]


def words(rng, count):
    longest = rng.choice([3, 9, 20, 90])
    return ["".join(rng.choice(list("abcé年"), rng.integers(1, longest))) for _ in range(count)]


def test_odd_characters(recorded):
    assert vector_lines(ODD) == recorded.text("print(x, quote=FALSE)", x=ODD).splitlines()
    assert [quote_text(each) for each in ODD] == recorded.value("encodeString(x, quote='\"')")
    assert format_strings(ODD) == recorded.value("format(x)")
    assert vector_lines([]) == recorded.text("character(0)").splitlines()


@pytest.mark.parametrize("seed", range(40))
def test_wrapping(r, seed):
    rng = np.random.default_rng(seed)
    names = words(rng, rng.integers(2, 120))
    values = rng.integers(0, 1000, (3, len(names))) / 8
    assert vector_lines(names) == r.text("print(x, quote=FALSE)", x=names, m=values).splitlines()
    assert named_vector_lines(names, format_vector(values[0])) == r.text("setNames(m[1, ], x)").splitlines()
    expected = r.text("dimnames(m) <- list(c('a', 'bb', 'c'), x); m").splitlines()
    assert matrix_lines([format_vector(column) for column in values.T], ["a", "bb", "c"], names) == expected
