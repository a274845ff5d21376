"""Evaluated terms to the matrix that a tree is grown on, with warnings about text that looks wrong."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from pyrpart.arrays import Floats, Ints
from pyrpart.errors import first_few, warn
from pyrpart.formula.levels import MAX_LEVELS, as_factor, text_number, used_levels
from pyrpart.formula.matrix import beyond_0_1, fractional, rows_free_of, stack
from pyrpart.formula.variable import Variable
from pyrpart.formula.vector import CODED, NUMERIC, Vector
from pyrpart.rbase.calls import quote_name

#: Fewer rows or distinct numbers than this are too few to call a text column suspect.
_ENOUGH = 10
#: How many different stray entries, such as "?" and "n/a", a column of numbers may have.
_STRAYS = 5


@lru_cache(maxsize=1 << 15)
def _plain(label: str, kind: Any, whole: bool, binary: bool) -> Variable:
    return Variable(label, kind, whole=whole, binary=binary)


def describe(vector: Vector, label: str, whole: bool = False, binary: bool = False) -> Variable:
    """The variable for an evaluated term, whose text has already become a factor."""
    expression = "" if vector.column == label else vector.code
    if vector.column is not None and expression and vector.kind in CODED:
        expression = quote_name(vector.column)
    kind: Any = "number" if vector.parts else vector.kind
    if vector.levels or vector.unit or expression:
        return Variable(label, kind, vector.levels, whole, vector.unit, expression, binary)
    return _plain(label, kind, whole, binary)


def _stray_entries(factor: Vector) -> list[str] | None:
    """The few entries that keep a column of text from being numbers, if that is what it is."""
    strays = []
    for at, level in enumerate(factor.levels):
        if math.isnan(text_number(level)):
            strays.append(at)
            if len(strays) > _STRAYS:
                return None
    if len(factor.levels) - len(strays) < max(_STRAYS, 2 * len(strays)):
        return None
    counts = np.bincount(factor.slots())[1:]
    return [factor.levels[at] for at in strays] if 4 * counts[strays].sum() <= counts.sum() else None


def _warn_about_text(factor: Vector, label: str) -> None:
    count = len(factor.levels)
    strays = _stray_entries(factor) if count > _STRAYS else None
    if strays or (strays is not None and count >= _ENOUGH):
        but = f" but for {first_few([repr(text) for text in strays])}" if strays else ""
        warn(
            f"{label!r} is text that holds numbers{but}, so it is split as {count} unordered levels. "
            'If it is a number, convert it with pandas.to_numeric(errors="coerce").'
        )
    elif count >= _ENOUGH and count >= 0.9 * (present := len(factor) - factor.missing.sum()):
        warn(
            f"{label!r} is text with {count} different values in {present} rows, so a tree can fit it "
            f"perfectly and learn nothing. If it is an identifier, leave it out: - {quote_name(label)}."
        )


def _factor(vector: Vector, label: str, rows: Ints | None) -> Vector:
    """The kept rows of a coded term. As in R, text gets its levels from those rows alone."""
    vector = vector.take(rows)
    count = len(vector.levels)
    if count > MAX_LEVELS and (vector.kind != "text" or (count := len(used_levels(vector))) > MAX_LEVELS):
        raise ValueError(
            f"{label!r} has {count:,} levels, and the limit is {MAX_LEVELS:,}. "
            "Leave it out if it is an identifier, or else group its levels."
        )
    if vector.kind != "text":
        return vector
    factor = as_factor(vector)
    _warn_about_text(factor, label)
    return replace(vector, kind="factor", values=factor.values, levels=factor.levels)


def encode_predictors(
    terms: Sequence[tuple[str, Vector]], n: int, rows: Ints | None
) -> tuple[tuple[Variable, ...], Floats]:
    """The variables, and their values in the kept ``rows`` of ``n``."""
    vectors = [vector for _, vector in terms]
    x = stack([np.nan if vector.kind in CODED else vector.values for vector in vectors], n, rows)
    for at, (label, vector) in enumerate(terms):
        if vector.kind in CODED:
            vectors[at] = factor = _factor(vector, label, rows)
            x[at], factor.values = factor.values, x[at]
    floating = [vector.kind not in CODED and vector.values.dtype.kind == "f" for vector in vectors]
    rounded = rows_free_of(fractional, x, floating) if any(floating) else floating
    whole = [found or not asked for found, asked in zip(rounded, floating, strict=True)]
    counts = [is_whole and vector.kind in NUMERIC for is_whole, vector in zip(whole, vectors, strict=True)]
    binary = rows_free_of(beyond_0_1, x, counts) if any(counts) else counts
    return tuple(map(describe, vectors, (label for label, _ in terms), whole, binary)), x
