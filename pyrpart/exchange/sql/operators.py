"""R's operators in SQL: never an error or a NULL where R gives a number, such as for ``1 / 0``."""

import numpy as np

from pyrpart.exchange.sql.values import UNKNOWN, Value, Writer, case, no_sql
from pyrpart.formula import operators
from pyrpart.formula.levels import text_list
from pyrpart.formula.vector import CODED, TIMES, Vector

_SIGNS = {"==": "=", "!=": "<>"}


def single(value: Value) -> float | None:
    """The number, if the value is a constant."""
    return None if value.constant is None else float(value.constant.floats[0])


def nearest_whole(x: str) -> str:
    """Rounds half to even, as adding 1.5 * 2**52 does."""
    return case((f"ABS({x}) < 2e15", f"{x} + 6755399441055744 - 6755399441055744"), otherwise=x)


def _divide(w: Writer, x: str, y: str, divisor: float | None) -> str:
    return f"({x} / {y})" if divisor else case((f"{y} = 0", f"{x} * {w.infinity}"), otherwise=f"{x} / {y}")


def _modulo(w: Writer, x: str, y: str, divisor: float | None) -> str:
    if w.dialect.name == "postgres" and divisor and divisor * 1024 % 1:
        raise no_sql(f"In PostgreSQL, the remainder after dividing by {divisor}")
    rest = w.dialect("remainder", x, y if divisor else f"NULLIF({y}, 0)")
    return case((f"{rest} * {y} < 0", f"{rest} + {y}"), otherwise=rest)


def _quotient(w: Writer, x: str, y: str, divisor: float | None) -> str:
    whole = w.dialect("floor", f"(({x} - {_modulo(w, x, y, divisor)}) / {y} + 5e-1)")
    return case((f"{y} = 0 OR ABS({x}) = {w.infinity}", _divide(w, x, y, divisor)), otherwise=whole)


def _power(w: Writer, x: str, y: str, exponent: float | None) -> str:
    if exponent == 2:
        return f"({x} * {x})"
    return case(
        (f"{y} = 0 OR {x} = 1", w.literal(1)),
        (f"{x} = 0 AND {y} < 0", w.infinity),
        (f"{x} >= 0 OR ({y} = {w.dialect('floor', y)} AND ABS({y}) < {w.infinity})", f"POWER({x}, {y})"),
    )


_GUARDED = {"/": _divide, "%%": _modulo, "%/%": _quotient, "^": _power}


def common_scale(w: Writer, left: Value, right: Value) -> tuple[str, str]:
    """Both operands as numbers, on one scale if they are times."""
    if left.kind not in TIMES and right.kind not in TIMES:
        return w.number(left), w.number(right)
    scale = operators.common_scale(left.sample, right.sample)[0]
    return w.on_scale(left, scale), w.on_scale(right, scale)


def _arithmetic(w: Writer, sign: str, left: Value, right: Value) -> Value:
    result = operators.binary(sign, left.sample, right.sample)
    if result.kind in ("date", "datetime"):
        instant, shift = (left, right) if left.kind == result.kind else (right, left)
        step = w.on_scale(
            shift, Vector("duration", np.ones(1), unit="days" if result.kind == "date" else "secs")
        )
        x, y = instant.sql, nearest_whole(step) if (result.kind, shift.kind) == ("date", "duration") else step
    elif sign in _GUARDED or left.kind in TIMES or right.kind in TIMES:
        x, y = common_scale(w, left, right)
    else:
        x, y = w.raw_number(left), w.raw_number(right)
    if sign in _GUARDED:
        return Value(result.kind, _GUARDED[sign](w, x, y, single(right)), result.unit, may_be_nan=True)
    # A long sum is written flat, as parsers limit the depth of brackets.
    flat = x[1:-1] if left.last_sign and (left.last_sign == "*" or sign != "*") and x == left.sql else x
    return Value(result.kind, f"({flat} {sign} {y})", result.unit, may_be_nan=True, last_sign=sign)


def _by_levels(w: Writer, subject: Value, chosen: list[str]) -> str:
    missing = f"{w.nullable(subject)} IS NULL"
    return case((w.among(subject, chosen, subject.levels), "TRUE"), (f"NOT {missing}", "FALSE"))


def _compare(w: Writer, sign: str, left: Value, right: Value) -> str:
    kinds = {left.kind, right.kind}
    equality = sign in _SIGNS
    if kinds & {*TIMES} or not (left.is_text or right.is_text or (equality and kinds == {"column"})):
        x, y = common_scale(w, left, right)
        return f"({x} {_SIGNS.get(sign, sign)} {y})"
    subject, other = (right, left) if left.constant is not None else (left, right)
    if equality and other.constant is not None and (text := text_list(other.constant)[0]) is not None:
        test = _by_levels(w, subject, [text])
        return test if sign == "==" else f"(NOT {test})"
    if equality:
        return f"({w.text(left)} {_SIGNS[sign]} {w.text(right)})"
    if subject.kind != "ordered" or not subject.levels or other.constant is None:
        raise no_sql("The alphabetical order of text")
    each = Vector("ordered", np.arange(1, len(subject.levels) + 1), subject.levels, by_row=True)
    holds = operators.binary(sign, *((each, other.constant) if subject is left else (other.constant, each)))
    if holds.missing.any():
        return UNKNOWN
    return _by_levels(w, subject, [subject.levels[at] for at in np.flatnonzero(holds.values)])


def _is_in(w: Writer, left: Value, wanted: Vector) -> str:
    present = wanted.take(~wanted.missing)
    if left.kind in TIMES or not {left.kind, wanted.kind} & {*CODED, "column"}:
        values = operators.on_scale_of(left.sample, present) if left.kind in TIMES else present.floats
        test = w.one_of(w.number(left), map(w.literal, values.tolist()))
    else:
        test = w.among(left, [text for text in text_list(present) if text is not None], left.levels)
    return (
        f"COALESCE({test}, FALSE)"
        if len(present) == len(wanted)
        else (f"(COALESCE({test}, FALSE) OR {w.nullable(left)} IS NULL)")
    )


def binary(w: Writer, sign: str, left: Value, right: Value) -> Value:
    if sign == "%in%" and right.constant is not None:
        return Value("logical", _is_in(w, left, right.constant))
    if not (left.sql and right.sql):
        raise no_sql("A constant of several values")
    if sign in operators.COMPARISONS:
        return Value("logical", _compare(w, sign, left, right))
    if sign in ("&", "|"):
        return Value("logical", f"({w.truth(left)} {'AND' if sign == '&' else 'OR'} {w.truth(right)})")
    if sign not in ("+", "-", "*", *_GUARDED):
        raise no_sql(f"The operator {sign}")
    return _arithmetic(w, sign, left, right)


def unary(w: Writer, sign: str, operand: Value) -> Value:
    if sign == "!":
        return Value("logical", f"(NOT {w.truth(operand)})")
    kind = "duration" if operand.kind == "duration" else "number"
    return Value(kind, f"({sign}{w.raw_number(operand)})", operand.unit, may_be_nan=True)
