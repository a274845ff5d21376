"""R's operators, and its functions of numbers, factors, text and dates, in SQL."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from pyrpart.common.errors import match_choice
from pyrpart.exchange.sql.sql_values import UNKNOWN, Value, Writer, case, no_sql, require_clock
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import first_hidden, placeholder, text_list
from pyrpart.formula.columns.vector import CODED, NUMERIC, TIMES, Vector, numbers
from pyrpart.formula.expressions import operators
from pyrpart.formula.expressions.functions import dates, factors
from pyrpart.formula.expressions.functions.maths import FALSE_TEXTS, TRUE_TEXTS

# R's operators and numeric functions in SQL: never an error or a NULL where R gives a number.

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
    """True at the chosen levels, false at the others, and NULL where the subject is missing."""
    levels = subject.levels
    if levels and first_hidden(levels) is None:
        is_other = writer.among(subject, [level for level in levels if level not in chosen], levels)
    else:
        is_other = f"{writer.nullable(subject)} IS NOT NULL"
    return case((writer.among(subject, chosen, levels), "TRUE"), (is_other, "FALSE"))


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


def _log(writer: Writer, x: Value, base: float | None = None) -> Value:
    return Value(
        "number",
        _ln(writer, writer.number(x)) if base is None else _log_to(base, writer, writer.number(x)),
    )


def _round(writer: Writer, x: Value, digits: int = 0) -> Value:
    """R takes the nearer of the two candidates as doubles, and the even one on a tie."""
    places = digits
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


def _as_numeric(writer: Writer, x: Value, units: str | None = None) -> Value:
    x = writer.codes(x)
    if x.kind in (*CODED, "column"):
        return Value("number", writer.dialect("parse_double", x.sql), may_be_nan=True)
    sql = writer.number(x)
    if x.kind == "duration" and (unit := match_choice("units", units or x.unit, times.UNITS)) != x.unit:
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


def _scale(writer: Writer, x: Value, center: float, scale: float) -> Value:
    return binary(
        writer, "/", binary(writer, "-", x, writer.constant(numbers(center))), writer.constant(numbers(scale))
    )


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


def _extreme(snippet: str, writer: Writer, *values: Value, na_rm: bool = False) -> Value:
    first = values[0]
    numbers = [
        writer.on_scale(each, first.sample) if first.kind in TIMES else writer.number(each) for each in values
    ]
    present = [f"{each} IS NOT NULL" for each in numbers]
    never = writer.literal(math.inf if snippet == "least" else -math.inf)
    best = reduce(
        partial(writer.dialect, snippet), [f"COALESCE({x}, {never})" if na_rm else x for x in numbers]
    )
    sql = case(((" OR " if na_rm else " AND ").join(present), best))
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


# R's functions of factors and text in SQL. Each takes the arguments of its R namesake.


def as_factor(writer: Writer, x: Value, **_: Any) -> Value:
    """Tests of its levels go to the values themselves, with no detour through the database's text."""
    if x.kind in CODED:
        return replace(x, levels=())
    return Value("factor", writer.text(x), test=partial(writer.among, x))


def with_levels(
    writer: Writer, x: Value, labels: dict[str, str | None], kind: str, levels: Sequence[str]
) -> Value:
    """A factor with these ``levels``, and the label of each text that ``x`` may have."""
    known = tuple(text for at, text in enumerate(labels) if text != placeholder(at))
    sources = dict[str | None, list[str]]()
    for text, label in labels.items():
        sources.setdefault(label, []).append(text)

    def test(wanted: Sequence[str], _: Sequence[str]) -> str:
        return writer.among(x, [text for level in wanted for text in sources.get(level, ())], known)

    branches = [(test([level], ()), writer.dialect.text(level)) for level in levels]
    if (hidden := first_hidden(levels)) is not None:
        # Any other value may be a level whose name is hidden, and so is not missing.
        present = writer.nullable(replace(x, untyped=x.kind == "column"))
        branches = [each for at, each in enumerate(branches) if levels[at] != placeholder(at)]
        branches.append((f"{present} IS NOT NULL", writer.dialect.text(levels[hidden])))
    sql = case(*branches) if branches else writer.dialect("text", "NULL")
    return Value(kind, sql, levels=tuple(levels), test=test)


def _add_na(writer: Writer, x: Value) -> Value:
    def test(wanted: Sequence[str], known: Sequence[str]) -> str:
        own = [[name for name in each if name != "NA" or x.is_text] for each in (wanted, known)]
        among = writer.among(x, *own)
        return f"({among} OR {writer.nullable(x)} IS NULL)" if "NA" in wanted else among

    return Value("factor", f"COALESCE({as_factor(writer, x).sql}, 'NA')", test=test)


def _factor(writer: Writer, x: Value, **options: Any) -> Value:
    if "levels" in options:
        given = options["levels"]
        result = factors.factor_(given, **options)
        pairs = zip(text_list(given), text_list(result), strict=True)
        labels = {text: label for text, label in pairs if text is not None}
        return with_levels(writer, x, labels, result.kind, result.levels)
    left_out = text_list(options["exclude"]) if "exclude" in options else [None]
    factor = as_factor(writer, x) if None in left_out else _add_na(writer, x)
    if not (names := [name for name in left_out if name is not None]):
        return factor

    def test(wanted: Sequence[str], known: Sequence[str]) -> str:
        return writer.among(factor, [level for level in wanted if level not in names], known)

    return Value("factor", case((writer.among(factor, names), "NULL"), otherwise=factor.sql), test=test)


def _cut(writer: Writer, x: Value, **options: Any) -> Value:
    ends = factors.sorted_breaks(options["breaks"])
    value = writer.number(x)
    right = options.get("right", True)
    closed = options.get("include_lowest", False)
    inside = factors.cut(numbers(ends[1:] if right else ends[:-1]), **options)
    if inside.kind == "number":
        results = [writer.literal(code) for code in inside.floats.tolist()]
    else:
        results = ["NULL" if text is None else writer.dialect.text(text) for text in text_list(inside)]
    signs = ["<=" if right else "<"] * len(ends)
    if closed:
        signs[0] = "<"
        signs[-1] = "<="
    tests = [f"{value} {sign} {writer.literal(end)}" for sign, end in zip(signs, ends.tolist(), strict=True)]
    sql = case(*zip(tests, ["NULL", *results], strict=True))
    return Value(
        inside.kind, writer.dialect("double", sql) if inside.kind == "number" else sql, levels=inside.levels
    )


def _find_interval(writer: Writer, x: Value, vec: Vector, left_open: bool = False) -> Value:
    value = writer.number(x)
    sign = "<=" if left_open else "<"
    branches = [
        (f"{value} {sign} {writer.literal(end)}", str(at)) for at, end in enumerate(vec.floats.tolist())
    ]
    return Value("number", writer.dialect("double", case(*branches, (f"{value} IS NOT NULL", str(len(vec))))))


def _joined(writer: Writer, parts: Sequence[str], separator: str) -> str:
    return "(" + (f" || {writer.dialect.text(separator)} || " if separator else " || ").join(parts) + ")"


def _paste(writer: Writer, *values: Value, sep: str = " ") -> Value:
    return Value(
        "text",
        _joined(writer, [f"COALESCE({writer.text(each)}, 'NA')" for each in values], sep),
    )


def _interaction(writer: Writer, *values: Value, sep: str = ".", drop: bool = False) -> Value:
    return Value("factor", _joined(writer, [writer.text(each) for each in values], sep))


def _substr(writer: Writer, x: Value, start: int, stop: int) -> Value:
    first = max(start, 1)
    return Value("text", f"SUBSTR({writer.text(x)}, {first}, {max(stop - first + 1, 0)})")


def _has_end(writer: Writer, x: Value, wanted: str, at_start: bool) -> Value:
    text = writer.text(x)
    first = "1" if at_start else f"LENGTH({text}) - {len(wanted) - 1}"
    part = f"SUBSTR({text}, {first}, {len(wanted)})"
    return Value("logical", f"(LENGTH({text}) >= {len(wanted)} AND {part} = {writer.dialect.text(wanted)})")


CATEGORIES: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("as.factor", "as.ordered", "droplevels", "relevel"), as_factor),
    "as.character": lambda writer, x: replace(as_factor(writer, x), kind="text"),
    "factor": _factor,
    "ordered": lambda writer, x, **options: replace(_factor(writer, x, **options), kind="ordered"),
    "addNA": _add_na,
    "cut": _cut,
    "findInterval": _find_interval,
    "interaction": _interaction,
    "paste": _paste,
    "paste0": partial(_paste, sep=""),
    "toupper": lambda writer, x: Value("text", f"UPPER({writer.text(x)})"),
    "tolower": lambda writer, x: Value("text", f"LOWER({writer.text(x)})"),
    "trimws": lambda writer, x: Value(
        "text", writer.dialect("trim", writer.text(x), writer.dialect.text(" \t\r\n"))
    ),
    "nchar": lambda writer, x: Value("number", writer.dialect("double", f"LENGTH({writer.text(x)})")),
    "substr": _substr,
    "substring": lambda writer, text, first, last=10**6: _substr(writer, text, first, last),
    "startsWith": lambda writer, x, prefix: _has_end(writer, x, prefix, True),
    "endsWith": lambda writer, x, suffix: _has_end(writer, x, suffix, False),
}


# R's functions of dates and times in SQL. Each takes the arguments of its R namesake.


def _instants(x: Value) -> Value:
    if x.kind not in ("date", "datetime"):
        raise no_sql("Reading a date from text")
    return x


def _as_date(writer: Writer, x: Value, **options: Any) -> Value:
    zero = dates.as_date(numbers(0), **(options if x.kind in NUMERIC else {}))
    if x.kind in NUMERIC:
        return Value("date", f"({writer.number(x)} + {writer.literal(float(zero.floats[0]))})")
    return Value("date", writer.on_scale(_instants(x), zero))


def _as_posixct(writer: Writer, x: Value, tz: str = "", format: str = "") -> Value:
    seconds = writer.number(x if x.kind in NUMERIC else _instants(x))
    return Value("datetime", f"({seconds} * {times.DAY})" if x.kind == "date" else seconds, tz or x.unit)


def _difftime(writer: Writer, time1: Value, time2: Value, units: str, tz: str = "") -> Value:
    unit = match_choice("units", units, times.UNITS)
    pair = [
        writer.constant(dates.as_posixct(each.constant))
        if each.constant and each.kind in CODED
        else _instants(each)
        for each in (time1, time2)
    ]
    x, y = common_scale(writer, *pair)
    seconds = f"({x} - {y}) * {times.DAY}" if pair[0].kind == pair[1].kind == "date" else f"({x} - {y})"
    return Value("duration", f"({seconds} / {writer.literal(times.UNITS[unit])})", unit, may_be_nan=True)


def _field(writer: Writer, seconds: str, letter: str) -> str:
    """One field of a date's format, as text."""

    def count(size: int, shift: int = 0) -> str:
        return writer.dialect("floor", f"({seconds} / {size} + {shift})")

    def cycle(size: int, length: int, shift: int = 0) -> str:
        steps = count(size, shift)
        return f"({steps} - {length} * {writer.dialect('floor', f'({steps} / {length})')})"

    def named(number: str, first: int, names: Sequence[str]) -> str:
        return (
            f"CASE {number} "
            + " ".join(f"WHEN {at} THEN '{name}'" for at, name in enumerate(names, first))
            + " END"
        )

    month = writer.dialect("month", count(times.DAY))
    weekday = cycle(times.DAY, 7, 3)  # From Monday. Day 0 was a Thursday.
    if letter in "AaBbQ":
        number, first, names = (weekday, 0, _WEEK) if letter in "Aa" else (month, 1, _YEAR)
        return named(number, first, text_list(dates.formatted(names, "%" + letter)))  # type: ignore[arg-type]
    calendar_fields = {
        "Y": ("year", 4),
        "y": ("year", 2),
        "m": ("month", 2),
        "d": ("day", 2),
        "j": ("day_of_year", 3),
    }
    if letter in calendar_fields:
        return writer.padded(
            writer.dialect(calendar_fields[letter][0], count(times.DAY)), calendar_fields[letter][1]
        )
    clock_fields = {
        "H": cycle(3600, 24),
        "M": cycle(60, 60),
        "S": cycle(1, 60),
        "I": f"{cycle(3600, 12, -1)} + 1",
    }
    if letter in clock_fields:
        return writer.padded(clock_fields[letter], 2)
    if letter in "uw":
        return writer.padded(f"{weekday} + 1" if letter == "u" else cycle(times.DAY, 7, 4), 1)
    if letter == "%":
        return "'%'"
    raise no_sql(f"The field %{letter}")


#: A Monday and the six days after it, and a day in each month.
_WEEK = Vector("date", np.arange(4.0, 11))
_YEAR = Vector("date", np.arange(15.0, 365, 30))


def _format(writer: Writer, x: Value, form: str) -> Value:
    require_clock(_instants(x).unit)
    seconds = writer.number(_as_posixct(writer, replace(x, sql=writer.number(x), may_be_nan=False)))
    pieces = [piece for piece in re.split("(%.)", form) if piece]
    parts = [
        _field(writer, seconds, piece[1:]) if piece[0] == "%" else writer.dialect.text(piece)
        for piece in pieces
    ]
    return Value("text", case((f"{seconds} IS NOT NULL", " || ".join(parts) or "''")))


def _names(letter: str, writer: Writer, x: Value, abbreviate: bool = False) -> Value:
    return _format(writer, x, "%" + (letter.lower() if abbreviate else letter))


DATES: dict[str, Callable[..., Value]] = {
    "as.Date": _as_date,
    "as.POSIXct": _as_posixct,
    "difftime": _difftime,
    **dict.fromkeys(("format", "strftime"), lambda writer, x, format: _format(writer, x, format)),
    "weekdays": partial(_names, "A"),
    "months": partial(_names, "B"),
    "quarters": partial(_names, "Q"),
}
