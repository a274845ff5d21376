"""R's numeric and logical functions in SQL. Each takes the arguments of its R namesake."""

import math
from collections.abc import Callable
from functools import partial, reduce

from pyrpart.errors import match_choice
from pyrpart.exchange.sql.operators import binary, nearest_whole
from pyrpart.exchange.sql.values import Value, Writer, case, no_sql
from pyrpart.formula import times
from pyrpart.formula.functions.maths import FALSE_TEXTS, TRUE_TEXTS
from pyrpart.formula.functions.registry import option
from pyrpart.formula.vector import CODED, TIMES, Vector


def _ln(writer: Writer, x: str) -> str:
    return case((f"{x} > 0", f"LN({x})"), (f"{x} = 0", f"-{writer.infinity}"))


def _log_to(base: float, writer: Writer, x: str) -> str:
    """Exact at whole powers of 2 and 10, as R is."""
    if not 0 < base < math.inf or base == 1:
        raise no_sql(f"A logarithm to base {base}")
    ratio = f"({_ln(writer, x)} / {writer.literal(math.log(base))})"
    if base not in (2, 10):
        return ratio
    whole = writer.dialect("floor", f"({ratio} + 5e-1)")
    exact = case((f"{x} = POWER({writer.literal(base)}, {whole})", whole), otherwise=ratio)
    return case((f"{x} > 1e-300 AND {x} < 1e300", exact), otherwise=ratio)


def _exp(writer: Writer, x: str) -> str:
    return case(
        (f"{x} > 709.782712893384e0", writer.infinity),
        (f"{x} < -745", writer.literal(0)),
        otherwise=f"EXP({x})",
    )


def _trunc(writer: Writer, x: str) -> str:
    return case((f"{x} < 0", "-" + writer.dialect("floor", f"(-{x})")), otherwise=writer.dialect("floor", x))


def _within(name: str, domain: str) -> Callable[[Writer, str], str]:
    return lambda writer, x: case((domain.format(x=x, infinity=writer.infinity), f"{name.upper()}({x})"))


_OF_A_NUMBER: dict[str, Callable[[Writer, str], str]] = {
    "log2": partial(_log_to, 2),
    "log10": partial(_log_to, 10),
    "log1p": lambda writer, x: case(
        (f"ABS({x}) < 1e-8", f"{x} - {x} * {x} / 2"), otherwise=_ln(writer, f"(1 + {x})")
    ),
    "exp": _exp,
    "expm1": lambda writer, x: case(
        (f"ABS({x}) < 1e-8", f"{x} + {x} * {x} / 2"), otherwise=f"{_exp(writer, x)} - 1"
    ),
    "sqrt": _within("sqrt", "{x} >= 0"),
    "abs": lambda writer, x: f"ABS({x})",
    "sign": lambda writer, x: writer.dialect("double", f"SIGN({x})"),
    "floor": lambda writer, x: writer.dialect("floor", x),
    "ceiling": lambda writer, x: "(-" + writer.dialect("floor", f"(-{x})") + ")",
    "trunc": _trunc,
    **{name: _within(name, "ABS({x}) < {infinity}") for name in ("sin", "cos", "tan")},
    **{name: _within(name, "ABS({x}) <= 1") for name in ("asin", "acos")},
    **{name: _within(name, "{x} IS NOT NULL") for name in ("atan", "sinh", "cosh", "tanh", "asinh")},
    "acosh": _within("acosh", "{x} >= 1"),
    "atanh": lambda writer, x: case(
        (f"ABS({x}) < 1", f"ATANH({x})"), (f"ABS({x}) = 1", f"{x} * {writer.infinity}")
    ),
}


def _like(x: Value, sql: str) -> Value:
    return Value("duration", sql, x.unit) if x.kind == "duration" else Value("number", sql)


def _of_a_number(name: str, writer: Writer, x: Value) -> Value:
    return _like(x, _OF_A_NUMBER[name](writer, writer.number(x)))


def _log(writer: Writer, x: Value, base: Vector | None = None) -> Value:
    return Value(
        "number",
        _ln(writer, writer.number(x))
        if base is None
        else _log_to(option(base, 0.0), writer, writer.number(x)),
    )


def _round(writer: Writer, x: Value, digits: Vector | None = None) -> Value:
    """R takes the nearer of the two candidates as doubles, and the even one on a tie."""
    places = option(digits, 0)
    value = writer.number(x)
    if not places:
        return _like(x, nearest_whole(value))
    if abs(places) > 15:
        raise no_sql("Rounding to more than 15 places")
    size = f"ABS({value})"
    scale = writer.literal(10.0**places if places > 0 else 1 / 10.0**-places)
    steps = writer.dialect("floor", f"({size} * {scale})")
    down = f"{steps} / {scale}"
    up = f"({steps} + 1) / {scale}"
    even = f"{steps} = 2 * " + writer.dialect("floor", f"({steps} / 2)")
    below = f"{size} - {down}"
    above = f"{up} - {size}"
    nearer = case((f"{below} < {above} OR ({below} = {above} AND {even})", down), otherwise=up)
    too_large = writer.literal(2.0 ** math.floor((15 - places) / math.log10(2) + 0.5))
    return _like(x, case((f"{size} < {too_large}", f"SIGN({value}) * {nearer}"), otherwise=value))


def _as_numeric(writer: Writer, x: Value, units: Vector | None = None) -> Value:
    x = writer.codes(x)
    if x.kind in (*CODED, "column"):
        return Value("number", writer.dialect("parse_double", x.sql), may_be_nan=True)
    sql = writer.number(x)
    if x.kind == "duration" and (unit := match_choice("units", option(units, x.unit), times.UNITS)) != x.unit:
        sql = f"({sql} * {writer.literal(times.UNITS[x.unit] / times.UNITS[unit])})"
    return Value("number", sql)


def _as_integer(writer: Writer, x: Value) -> Value:
    value = writer.number(_as_numeric(writer, x))
    return Value("number", case((f"ABS({value}) < 2147483648", _trunc(writer, value))))


def _as_logical(writer: Writer, x: Value) -> Value:
    if x.kind not in (*CODED, "column"):
        return Value("logical", writer.truth(x))
    true, false = (
        writer.one_of(writer.text(x), map(writer.dialect.text, each)) for each in (TRUE_TEXTS, FALSE_TEXTS)
    )
    return Value("logical", case((true, "TRUE"), (false, "FALSE")))


def _scale(writer: Writer, x: Value, center: Vector, scale: Vector) -> Value:
    return binary(writer, "/", binary(writer, "-", x, writer.constant(center)), writer.constant(scale))


def _ifelse(writer: Writer, test: Value, yes: Value, no: Value) -> Value:
    options = [writer.codes(yes), writer.codes(no)]
    kinds = {each.kind for each in options}
    if any(each.is_text for each in options):
        kind = "text"
        results = [writer.text(Value("number", e.sql) if e.kind in TIMES else e) for e in options]
    elif kinds == {"logical"}:
        kind = "logical"
        results = [each.sql for each in options]
    else:
        kind = "number"
        results = [writer.number(each) for each in options]
    return Value(
        kind, f"CASE {writer.truth(test)} WHEN TRUE THEN {results[0]} WHEN FALSE THEN {results[1]} END"
    )


def _extreme(snippet: str, writer: Writer, *values: Value, na_rm: Vector | None = None) -> Value:
    first = values[0]
    numbers = [
        writer.on_scale(each, first.sample) if first.kind in TIMES else writer.number(each) for each in values
    ]
    present = [f"{each} IS NOT NULL" for each in numbers]
    skip = option(na_rm, False)
    never = writer.literal(math.inf if snippet == "least" else -math.inf)
    best = reduce(
        partial(writer.dialect, snippet), [f"COALESCE({x}, {never})" if skip else x for x in numbers]
    )
    sql = case(((" OR " if skip else " AND ").join(present), best))
    return Value(first.kind if first.kind in TIMES else "number", sql, first.unit)


def _finite(sign: str, writer: Writer, x: Value) -> Value:
    return Value("logical", f"COALESCE(ABS({writer.number(x)}) {sign} {writer.infinity}, FALSE)")


MATHS: dict[str, Callable[..., Value]] = {
    **{name: partial(_of_a_number, name) for name in _OF_A_NUMBER},
    "I": lambda writer, x: x,
    "log": _log,
    "round": _round,
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": _as_integer,
    "as.logical": _as_logical,
    "scale": _scale,
    "ifelse": _ifelse,
    "pmin": partial(_extreme, "least"),
    "pmax": partial(_extreme, "greatest"),
    "xor": lambda writer, x, y: Value("logical", f"({writer.truth(x)} <> {writer.truth(y)})"),
    "is.na": lambda writer, x: Value("logical", f"({writer.nullable(x)} IS NULL)"),
    "is.finite": partial(_finite, "<"),
    "is.infinite": partial(_finite, "="),
    "complete.cases": lambda writer, *values: Value(
        "logical", "(" + " AND ".join(f"{writer.nullable(each)} IS NOT NULL" for each in values) + ")"
    ),
    "cbind": lambda writer, x: (
        x if x.kind in ("text", "column") else Value("number", writer.number(writer.codes(x)))
    ),
}
