"""R's operators, with its rules for missing values and for mixing kinds."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.formula.columns import times
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.formula.columns.levels import LevelCodes, as_coded, as_text, text_list
from pyrpart.formula.columns.vector import CODED, NUMERIC, TIMES, Vector, logicals, numbers, numeric
from pyrpart.kernels.compiling import readable
from pyrpart.kernels.elementwise import redo_log
from pyrpart.rbase.collation import sort_text

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MAX_SEQUENCE = 10_000_000
_CHUNK = 1 << 16


def from_libm(rough: Floats, exact: Callable[..., float], *inputs: Floats) -> Floats:
    """``rough`` with each finite value computed again by the C library, as in R.

    NumPy's vectorised functions can differ in the last bit, which is enough to change a tie.
    """
    if exact is math.log:
        # The usual transform of a response, which would otherwise take as long as the tree.
        redo_log(readable(inputs[0], np.float64), rough)
        return rough
    inputs = np.broadcast_arrays(*inputs)
    for start in range(0, len(rough), _CHUNK):
        rows = start + np.flatnonzero(np.abs(rough[start : start + _CHUNK]) < 1e308)
        rough[rows] = list(map(exact, *(each[rows].tolist() for each in inputs)))
    return rough


def _power(x: Floats, y: Floats) -> Floats:
    if len(y) == 1 and y[0] == 2:
        return x * x
    result = from_libm(np.power(x + 0.0, y), math.pow, x + 0.0, y)
    return np.where((x < 0) & (np.isinf(y) | (y != np.floor(y))), np.nan, result)


def _divide(x: Floats, y: Floats) -> Floats:
    """Zero has no sign, so that a column of integers and one of floats give the same infinity."""
    return x / (y + 0.0)


_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": _divide,
    "^": _power,
    "%%": lambda x, y: np.mod(x, y) + 0.0,
    "%/%": lambda x, y: np.where(np.isinf(x), _divide(x, y), np.floor_divide(x, y + 0.0)),
}


def sequence(first: float, step: float, count: float) -> Vector:
    if not 0 <= count <= MAX_SEQUENCE:
        raise ValueError(f"A sequence must have from 0 to {MAX_SEQUENCE:,} values.")
    return numbers(first + step * np.arange(int(count)))


def read_times(text: Vector, form: str = "") -> Vector:
    """Text as clock times. What does not have the form is missing."""
    if odd := set(re.findall("%(.?)", form, re.DOTALL)) - set("YymdbBaAjHIMSpz%"):
        raise ValueError(f"%{min(odd)} is not available in a date's format.")
    written = [level if any(map(str.isdigit, level)) else None for level in text.levels]  # Never "now".
    try:
        stamps = pd.to_datetime(written, format=form or "ISO8601", errors="coerce")
    except re.error:
        raise ValueError(f"The format {form!r} gives a field twice.") from None
    if not form and not text.by_row and stamps.isna().any():
        raise ValueError('Write a date as "2020-12-31", or give its format to as.Date().')
    clock = read_column(stamps, "text")
    return Vector("datetime", text.per_level(clock.floats), unit=clock.unit)


def on_scale_of(other: Vector, vector: Vector) -> Floats:
    """``vector`` as numbers that compare with those of the times in ``other``."""
    if vector.kind in CODED and other.kind != "duration":
        vector = read_times(vector)
        if other.kind == "datetime" and not vector.unit:
            return times.in_zone(vector.floats, other.unit)
    if vector.kind in NUMERIC:
        return vector.floats
    if vector.kind not in TIMES or (vector.kind == "duration") != (other.kind == "duration"):
        raise ValueError(f"{other.description.capitalize()} cannot be mixed with {vector.description}.")
    return times.convert(vector, other.kind, other.unit)


def common_scale(left: Vector, right: Vector) -> tuple[Vector, Floats, Floats]:
    """The finer of two operands, of which one is a time, and both on its scale."""
    rank = {"datetime": 3, "date": 2, "duration": 1}
    finer = max(left, right, key=lambda each: rank.get(each.kind, 0))
    if left.kind == right.kind == "duration" and left.unit != right.unit:
        finer = Vector("duration", left.values, unit="secs")
    return finer, on_scale_of(finer, left), on_scale_of(finer, right)


def common_kind(vectors: Sequence[Vector]) -> tuple[Vector, list[Floats]]:
    """A vector of the kind that R would combine these into, and the values of each as that kind."""
    vectors = [each.single for each in vectors]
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


def _time_arithmetic(sign: str, left: Vector, right: Vector) -> Vector:
    run = _ARITHMETIC[sign]
    instants = [each for each in (left, right) if each.kind in ("date", "datetime")]
    if len(instants) == 1 and (sign == "+" or (sign == "-" and instants[0] is left)):
        instant, shift = (left, right) if instants[0] is left else (right, left)
        step = Vector("duration", shift.values, unit="days" if instant.kind == "date" else "secs")
        amount = on_scale_of(step, shift)
        whole_days = instant.kind == "date" and shift.kind == "duration"
        return instant.like(run(instant.floats, np.round(amount) if whole_days else amount))
    if len(instants) == 2 and sign == "-":
        scale, x, y = common_scale(left, right)
        return Vector("duration", x - y, unit="days" if scale.kind == "date" else "secs")
    both = left.kind == right.kind
    if not instants and (
        sign in "+-" or sign == ("/" if both else "*") or (sign, left.kind) == ("/", "duration")
    ):
        scale, x, y = common_scale(left, right)
        return numbers(x / y) if both and sign == "/" else scale.like(run(x, y))
    raise ValueError(
        f"{sign} is not defined for {left.description} and {right.description}. Use as.numeric()."
    )


def _ranks(left: Vector, right: Vector) -> list[Floats]:
    """Numbers that are in the order of the levels, or else of the text, of the two sides."""
    if "ordered" in (left.kind, right.kind):
        order = left if left.kind == "ordered" else right
        x, y = (LevelCodes(order.levels).find(each) for each in (left, right))
        if stray := (x[1] if not left.by_row else y[1] if not right.by_row else []):
            raise ValueError(f"{stray[0]!r} is not one of the levels {', '.join(order.levels[:20])}.")
        return [x[0], y[0]]
    if "factor" in (left.kind, right.kind):
        raise ValueError("These categories have no order. Use ==, %in% or ordered().")
    sides = as_text(left), as_text(right)
    rank = {name: at for at, name in enumerate(sort_text({*sides[0].levels, *sides[1].levels}))}
    return [side.per_level([rank[name] for name in side.levels]) for side in sides]


def _compare(sign: str, left: Vector, right: Vector) -> Vector:
    if left.kind in TIMES or right.kind in TIMES:
        _, x, y = common_scale(left, right)
    elif sign not in ("==", "!=") and (left.kind in CODED or right.kind in CODED):
        x, y = _ranks(left, right)
    else:
        _, (x, y) = common_kind([left, right])
    return logicals(COMPARISONS[sign](x, y), np.isnan(x) | np.isnan(y))


def is_in(left: Vector, right: Vector) -> Vector:
    """R's ``%in%``, which is never missing."""
    if left.kind in TIMES:
        found: Any = np.isin(left.floats, on_scale_of(left, right))
    elif left.kind in CODED or right.kind in CODED:
        coded = as_coded(left)
        wanted = set(text_list(right))
        found = coded.per_level([level in wanted for level in coded.levels], missing=0) > 0
    else:
        found = np.isin(numeric(left), right.floats)
    return logicals(found | (left.missing & right.missing.any()))


def _logic(sign: str, x: Floats, y: Floats) -> Vector:
    """One false side settles ``&``, and one true side settles ``|``, even if the other is missing."""
    is_settled = (x == 0) | (y == 0) if sign == "&" else (np.abs(x) > 0) | (np.abs(y) > 0)
    return logicals(~is_settled if sign == "&" else is_settled, (np.isnan(x) | np.isnan(y)) & ~is_settled)


def binary(sign: str, left: Vector, right: Vector) -> Vector:
    if left.parts or right.parts:
        raise ValueError(f"{sign} takes one column on each side, not several.")
    if sign == "%in%":
        return is_in(left, right)
    if sign in COMPARISONS:
        return _compare(sign, left, right)
    if sign in _ARITHMETIC:
        if left.kind in TIMES or right.kind in TIMES:
            return _time_arithmetic(sign, left, right)
        return numbers(_ARITHMETIC[sign](numeric(left), numeric(right)))
    if sign in ("&&", "||") and (left.by_row or right.by_row):
        raise ValueError(f"{sign} takes single values. Use {sign[0]} for columns.")
    if sign[0] in "&|":
        return _logic(sign[0], numeric(left), numeric(right))
    if sign == ":":
        if len(left) != 1 or len(right) != 1 or left.by_row or right.by_row:
            raise ValueError("Here : makes a sequence, and takes a single number on each side.")
        first = numeric(left)[0]
        last = numeric(right)[0]
        run = sequence(first, 1 if last >= first else -1, abs(last - first) + 1 + 1e-10)
        return Vector("number", run.values.astype(np.int64)) if first % 1 == 0 and abs(first) < 2**31 else run
    raise ValueError(f"The operator {sign} is not available here.")


def unary(sign: str, operand: Vector) -> Vector:
    if sign == "!":
        return logicals(numeric(operand) == 0, operand.missing)
    if sign == "~":
        raise ValueError("A formula has only one ~.")
    values = operand.floats if operand.kind == "duration" else numeric(operand)
    values = -values if sign == "-" else values
    return operand.like(values) if operand.kind == "duration" else numbers(values)
