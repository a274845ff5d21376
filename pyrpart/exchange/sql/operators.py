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
    """Rounds half to even, as adding 1.5 * 2**52 does. That holds up to 2**51, or a little over 2e15."""
    return case((f"ABS({x}) < 2e15", f"{x} + 6755399441055744 - 6755399441055744"), otherwise=x)


def _divide(writer: Writer, x: str, y: str, divisor: float | None) -> str:
    return (
        f"({x} / {y})" if divisor else case((f"{y} = 0", f"{x} * {writer.infinity}"), otherwise=f"{x} / {y}")
    )


def _modulo(writer: Writer, x: str, y: str, divisor: float | None) -> str:
    if writer.dialect.name == "postgres" and divisor and divisor * 1024 % 1:
        raise no_sql(f"In PostgreSQL, the remainder after dividing by {divisor}")
    rest = writer.dialect("remainder", x, y if divisor else f"NULLIF({y}, 0)")
    return case((f"{rest} * {y} < 0", f"{rest} + {y}"), otherwise=rest)


def _quotient(writer: Writer, x: str, y: str, divisor: float | None) -> str:
    whole = writer.dialect("floor", f"(({x} - {_modulo(writer, x, y, divisor)}) / {y} + 5e-1)")
    return case((f"{y} = 0 OR ABS({x}) = {writer.infinity}", _divide(writer, x, y, divisor)), otherwise=whole)


def _power(writer: Writer, x: str, y: str, exponent: float | None) -> str:
    if exponent == 2:
        return f"({x} * {x})"
    return case(
        (f"{y} = 0 OR {x} = 1", writer.literal(1)),
        (f"{x} = 0 AND {y} < 0", writer.infinity),
        (
            f"{x} >= 0 OR ({y} = {writer.dialect('floor', y)} AND ABS({y}) < {writer.infinity})",
            f"POWER({x}, {y})",
        ),
    )


_GUARDED = {"/": _divide, "%%": _modulo, "%/%": _quotient, "^": _power}


def common_scale(writer: Writer, left: Value, right: Value) -> tuple[str, str]:
    """Both operands as numbers, on one scale if they are times."""
    if left.kind not in TIMES and right.kind not in TIMES:
        return writer.number(left), writer.number(right)
    scale = operators.common_scale(left.sample, right.sample)[0]
    return writer.on_scale(left, scale), writer.on_scale(right, scale)


def _arithmetic(writer: Writer, sign: str, left: Value, right: Value) -> Value:
    result = operators.binary(sign, left.sample, right.sample)
    if result.kind in ("date", "datetime"):
        instant, shift = (left, right) if left.kind == result.kind else (right, left)
        step = writer.on_scale(
            shift, Vector("duration", np.ones(1), unit="days" if result.kind == "date" else "secs")
        )
        x = instant.sql
        y = nearest_whole(step) if (result.kind, shift.kind) == ("date", "duration") else step
    elif sign in _GUARDED or left.kind in TIMES or right.kind in TIMES:
        x, y = common_scale(writer, left, right)
    else:
        x = writer.raw_number(left)
        y = writer.raw_number(right)
    if sign in _GUARDED:
        return Value(result.kind, _GUARDED[sign](writer, x, y, single(right)), result.unit, may_be_nan=True)
    # A long sum is written flat, as parsers limit the depth of brackets.
    flat = x[1:-1] if left.last_sign and (left.last_sign == "*" or sign != "*") and x == left.sql else x
    return Value(result.kind, f"({flat} {sign} {y})", result.unit, may_be_nan=True, last_sign=sign)


def _by_levels(writer: Writer, subject: Value, chosen: list[str]) -> str:
    missing = f"{writer.nullable(subject)} IS NULL"
    return case((writer.among(subject, chosen, subject.levels), "TRUE"), (f"NOT {missing}", "FALSE"))


def _compare(writer: Writer, sign: str, left: Value, right: Value) -> str:
    kinds = {left.kind, right.kind}
    equality = sign in _SIGNS
    if kinds & {*TIMES} or not (left.is_text or right.is_text or (equality and kinds == {"column"})):
        x, y = common_scale(writer, left, right)
        return f"({x} {_SIGNS.get(sign, sign)} {y})"
    subject, other = (right, left) if left.constant is not None else (left, right)
    if equality and other.constant is not None and (text := text_list(other.constant)[0]) is not None:
        test = _by_levels(writer, subject, [text])
        return test if sign == "==" else f"(NOT {test})"
    if equality:
        return f"({writer.text(left)} {_SIGNS[sign]} {writer.text(right)})"
    if subject.kind != "ordered" or not subject.levels or other.constant is None:
        raise no_sql("The alphabetical order of text")
    each = Vector("ordered", np.arange(1, len(subject.levels) + 1), subject.levels, by_row=True)
    holds = operators.binary(sign, *((each, other.constant) if subject is left else (other.constant, each)))
    if holds.missing.any():
        return UNKNOWN
    return _by_levels(writer, subject, [subject.levels[at] for at in np.flatnonzero(holds.values)])


def _is_in(writer: Writer, left: Value, wanted: Vector) -> str:
    present = wanted.take(~wanted.missing)
    if left.kind in TIMES or not {left.kind, wanted.kind} & {*CODED, "column"}:
        values = operators.on_scale_of(left.sample, present) if left.kind in TIMES else present.floats
        test = writer.one_of(writer.number(left), map(writer.literal, values.tolist()))
    else:
        test = writer.among(left, [text for text in text_list(present) if text is not None], left.levels)
    return (
        f"COALESCE({test}, FALSE)"
        if len(present) == len(wanted)
        else (f"(COALESCE({test}, FALSE) OR {writer.nullable(left)} IS NULL)")
    )


def binary(writer: Writer, sign: str, left: Value, right: Value) -> Value:
    if sign == "%in%" and right.constant is not None:
        return Value("logical", _is_in(writer, left, right.constant))
    if not (left.sql and right.sql):
        raise no_sql("A constant of several values")
    if sign in operators.COMPARISONS:
        return Value("logical", _compare(writer, sign, left, right))
    if sign in ("&", "|"):
        return Value(
            "logical", f"({writer.truth(left)} {'AND' if sign == '&' else 'OR'} {writer.truth(right)})"
        )
    if sign not in ("+", "-", "*", *_GUARDED):
        raise no_sql(f"The operator {sign}")
    return _arithmetic(writer, sign, left, right)


def unary(writer: Writer, sign: str, operand: Value) -> Value:
    if sign == "!":
        return Value("logical", f"(NOT {writer.truth(operand)})")
    kind = "duration" if operand.kind == "duration" else "number"
    return Value(kind, f"({sign}{writer.raw_number(operand)})", operand.unit, may_be_nan=True)
