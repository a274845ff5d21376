"""Functions that test values or choose among them."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.formula.columns.levels import as_text
from pyrpart.formula.columns.vector import CODED, TIMES, Vector, logicals, numbers, numeric, single_column
from pyrpart.formula.expressions.functions.argument_matching import function, option
from pyrpart.formula.expressions.operators import on_scale_of


def common_kind(vectors: Sequence[Vector]) -> tuple[Vector, list[Floats]]:
    """A vector of the kind that R would combine these into, and the values of each as that kind."""
    vectors = [single_column(each) for each in vectors]
    if vectors[0].kind in TIMES:
        return vectors[0], [on_scale_of(vectors[0], each) for each in vectors]
    if any(each.kind in CODED for each in vectors):
        vectors = [as_text(each) for each in vectors]
        levels = tuple(dict.fromkeys(level for each in vectors for level in each.levels))
        codes = {level: code for code, level in enumerate(levels, 1)}
        values = [each.per_level([codes[level] for level in each.levels]) for each in vectors]
        return Vector("text", values[0], levels), values
    kind = "logical" if all(each.kind == "logical" for each in vectors) else "number"
    return Vector(kind, vectors[0].values), [each.floats for each in vectors]


@function("I")
def identity(x: Vector) -> Vector:
    return x


@function("ifelse", rows="test yes no", codes=True)
def ifelse(test: Vector, yes: Vector, no: Vector) -> Vector:
    """As in R, a factor gives its codes and a date its number."""
    plain = [
        each if each.kind in ("text", "logical") else numbers(single_column(each).floats)
        for each in (yes, no)
    ]
    model, (first, second) = common_kind(plain)
    return model.like(np.where(test.missing, np.nan, np.where(numeric(test) != 0, first, second)))


@function("is.na")
def is_na(x: Vector) -> Vector:
    return logicals(x.missing)


@function("is.finite", codes=True)
def is_finite(x: Vector) -> Vector:
    return logicals(np.isfinite(single_column(x).floats) & (x.kind != "text"))


@function("is.infinite")
def is_infinite(x: Vector) -> Vector:
    return logicals(np.isinf(single_column(x).floats))


@function("complete.cases", rows="...")
def complete_cases(*columns: Vector) -> Vector:
    return logicals(~reduce(np.logical_or, [each.missing for each in columns]))


@function("xor", rows="x y")
def xor(x: Vector, y: Vector) -> Vector:
    return logicals((numeric(x) != 0) != (numeric(y) != 0), x.missing | y.missing)


def _extreme(pick: Any, vectors: Sequence[Vector]) -> Vector:
    model, values = common_kind(vectors)
    if model.kind == "text":
        raise ValueError("Numbers or times are needed here, not text or categories.")
    result = reduce(pick, values)
    return model.like(result) if model.kind in TIMES else numbers(result)


@function("pmin", rows="...")
def pmin(*vectors: Vector, na_rm: Vector | None = None) -> Vector:
    return _extreme(np.fmin if option(na_rm, False) else np.minimum, vectors)


@function("pmax", rows="...")
def pmax(*vectors: Vector, na_rm: Vector | None = None) -> Vector:
    return _extreme(np.fmax if option(na_rm, False) else np.maximum, vectors)
