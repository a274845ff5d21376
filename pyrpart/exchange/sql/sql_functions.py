"""A term's frozen expression in SQL: R's operators, and its functions of numbers, factors, text and dates.

The SQL never gives an error or a NULL where R gives a number.
"""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from pyrpart.common.errors import match_choice
from pyrpart.exchange.sql.sql_values import UNKNOWN, Database, Value, case, no_sql, require_clock
from pyrpart.formula import Variable
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import first_hidden, placeholder, text_list
from pyrpart.formula.columns.vector import CODED, FACTORS, NUMERIC, TIMES, Vector, numbers
from pyrpart.formula.expressions import operators
from pyrpart.formula.expressions.argument_matching import Function, option
from pyrpart.formula.expressions.evaluator import BUILT_IN, NewDataEvaluator
from pyrpart.formula.expressions.frozen import READERS
from pyrpart.formula.expressions.functions import FUNCTIONS, dates, factors
from pyrpart.formula.expressions.functions.maths import FALSE_TEXTS, TRUE_TEXTS
from pyrpart.formula.expressions.syntax import Node, parse

_SIGNS = {"==": "=", "!=": "<>", "&": "AND", "|": "OR"}
#: The operators at which databases fail, or differ from R, for some operands.
_GUARDED = ("/", "%%", "%/%", "^")

_LN = "CASE WHEN {x} > 0 THEN LN({x}) WHEN {x} = 0 THEN -{inf} END"
_LN_1_PLUS = _LN.replace("{x}", "(1 + {x})")
_EXP = "CASE WHEN {x} > 709.782712893384e0 THEN {inf} WHEN {x} < -745 THEN {zero} ELSE EXP({x}) END"
#: R's functions of one number. `_of_a_number` fills in what differs between databases.
_OF_A_NUMBER = {
    "log": _LN,
    "log1p": "CASE WHEN ABS({x}) < 1e-8 THEN {x} - {x} * {x} / 2 ELSE " + _LN_1_PLUS + " END",
    "exp": _EXP,
    "expm1": "CASE WHEN ABS({x}) < 1e-8 THEN {x} + {x} * {x} / 2 ELSE " + _EXP + " - 1 END",
    "sqrt": "CASE WHEN {x} >= 0 THEN SQRT({x}) END",
    "abs": "ABS({x})",
    "floor": "{floor}",
    "ceiling": "(-{floor_of_negative})",
    "trunc": "CASE WHEN {x} < 0 THEN -{floor_of_negative} ELSE {floor} END",
    # Adding 1.5 * 2**52 rounds half to even. That holds up to 2**51, or a little over 2e15.
    "round": "CASE WHEN ABS({x}) < 2e15 THEN {x} + 6755399441055744 - 6755399441055744 ELSE {x} END",
    **dict.fromkeys(("sin", "cos", "tan"), "CASE WHEN ABS({x}) < {inf} THEN {name}({x}) END"),
    **dict.fromkeys(("asin", "acos"), "CASE WHEN ABS({x}) <= 1 THEN {name}({x}) END"),
    **dict.fromkeys(
        ("atan", "sinh", "cosh", "tanh", "asinh"), "CASE WHEN {x} IS NOT NULL THEN {name}({x}) END"
    ),
    "acosh": "CASE WHEN {x} >= 1 THEN ACOSH({x}) END",
    "atanh": "CASE WHEN ABS({x}) < 1 THEN ATANH({x}) WHEN ABS({x}) = 1 THEN {x} * {inf} END",
}


def _of_a_number(db: Database, name: str, x: str) -> str:
    floors = {"floor": db("floor", x), "floor_of_negative": db("floor", f"(-{x})")}
    return _OF_A_NUMBER[name].format(x=x, name=name.upper(), inf=db.infinity, zero=db.literal(0), **floors)


# Operators.


def _power(db: Database, x: str, y: str, exponent: float | None) -> str:
    if exponent == 2:
        return f"({x} * {x})"
    is_real = f"{x} >= 0 OR ({y} = {db('floor', y)} AND ABS({y}) < {db.infinity})"
    return case(
        (f"{y} = 0 OR {x} = 1", db.literal(1)),
        (f"{x} = 0 AND {y} < 0", db.infinity),
        (is_real, f"POWER({x}, {y})"),
    )


def _division(db: Database, sign: str, x: str, y: str, divisor: float | None) -> str:
    """``/``, ``%%`` or ``%/%``. The ``divisor`` is None unless it is a constant."""
    ratio = f"({x} / {y})" if divisor else case((f"{y} = 0", f"{x} * {db.infinity}"), otherwise=f"{x} / {y}")
    if sign == "/":
        return ratio
    if db.name == "postgres" and divisor and divisor * 1024 % 1:
        raise no_sql(f"In PostgreSQL, the remainder after dividing by {divisor}")
    rest = db("remainder", x, y if divisor else f"NULLIF({y}, 0)")
    modulo = case((f"{rest} * {y} < 0", f"{rest} + {y}"), otherwise=rest)
    if sign == "%%":
        return modulo
    whole = db("floor", f"(({x} - {modulo}) / {y} + 5e-1)")
    return case((f"{y} = 0 OR ABS({x}) = {db.infinity}", ratio), otherwise=whole)


def _common_scale(db: Database, left: Value, right: Value) -> tuple[str, str]:
    """Both operands as numbers, on one scale if they are times."""
    if left.kind not in TIMES and right.kind not in TIMES:
        return db.number(left), db.number(right)
    scale = operators.common_scale(left.sample, right.sample)[0]
    return db.on_scale(left, scale), db.on_scale(right, scale)


def _arithmetic(db: Database, sign: str, left: Value, right: Value) -> Value:
    result = operators.binary(sign, left.sample, right.sample)
    if result.kind in ("date", "datetime"):
        instant, shift = (left, right) if left.kind == result.kind else (right, left)
        unit = "days" if result.kind == "date" else "secs"
        step = db.on_scale(shift, Vector("duration", np.ones(1), unit=unit))
        x = instant.sql
        y = _of_a_number(db, "round", step) if (result.kind, shift.kind) == ("date", "duration") else step
    elif sign in _GUARDED or left.kind in TIMES or right.kind in TIMES:
        x, y = _common_scale(db, left, right)
    else:
        x = db.raw_number(left)
        y = db.raw_number(right)
    if sign in _GUARDED:
        known = None if right.constant is None else float(right.constant.floats[0])
        sql = _power(db, x, y, known) if sign == "^" else _division(db, sign, x, y, known)
        return Value(result.kind, sql, result.unit, may_be_nan=True)
    # A long sum is written flat, as parsers limit the depth of brackets.
    flat = x[1:-1] if left.last_sign and (left.last_sign == "*" or sign != "*") and x == left.sql else x
    return Value(result.kind, f"({flat} {sign} {y})", result.unit, may_be_nan=True, last_sign=sign)


def _by_levels(db: Database, subject: Value, chosen: list[str]) -> str:
    """True at the chosen levels, false at the others, and NULL where the subject is missing."""
    levels = subject.levels
    if levels and first_hidden(levels) is None:
        is_other = db.among(subject, [level for level in levels if level not in chosen], levels)
    else:
        is_other = f"{db.nullable(subject)} IS NOT NULL"
    return case((db.among(subject, chosen, levels), "TRUE"), (is_other, "FALSE"))


def _compare(db: Database, sign: str, left: Value, right: Value) -> str:
    kinds = {left.kind, right.kind}
    equality = sign in ("==", "!=")
    if kinds & {*TIMES} or not (left.is_text or right.is_text or (equality and kinds == {"column"})):
        x, y = _common_scale(db, left, right)
        return f"({x} {_SIGNS.get(sign, sign)} {y})"
    subject, other = (right, left) if left.constant is not None else (left, right)
    if equality and other.constant is not None and (text := text_list(other.constant)[0]) is not None:
        test = _by_levels(db, subject, [text])
        return test if sign == "==" else f"(NOT {test})"
    if equality:
        return f"({db.text(left)} {_SIGNS[sign]} {db.text(right)})"
    if subject.kind != "ordered" or not subject.levels or other.constant is None:
        raise no_sql("The alphabetical order of text")
    each = Vector("ordered", np.arange(1, len(subject.levels) + 1), subject.levels, by_row=True)
    holds = operators.binary(sign, *((each, other.constant) if subject is left else (other.constant, each)))
    if holds.missing.any():
        return UNKNOWN
    return _by_levels(db, subject, [subject.levels[at] for at in np.flatnonzero(holds.values)])


def _is_in(db: Database, left: Value, wanted: Vector) -> str:
    present = wanted.take(~wanted.missing)
    if left.kind in TIMES or not {left.kind, wanted.kind} & {*CODED, "column"}:
        values = operators.on_scale_of(left.sample, present) if left.kind in TIMES else present.floats
        test = db.one_of(db.number(left), values.tolist())
    else:
        test = db.among(left, [text for text in text_list(present) if text is not None], left.levels)
    test = f"COALESCE({test}, FALSE)"
    return test if len(present) == len(wanted) else f"({test} OR {db.nullable(left)} IS NULL)"


def _binary(db: Database, sign: str, left: Value, right: Value) -> Value:
    if sign == "%in%" and right.constant is not None:
        return Value("logical", _is_in(db, left, right.constant))
    if not (left.sql and right.sql):
        raise no_sql("A constant of several values")
    if sign in operators.COMPARISONS:
        return Value("logical", _compare(db, sign, left, right))
    if sign in ("&", "|"):
        return Value("logical", f"({db.truth(left)} {_SIGNS[sign]} {db.truth(right)})")
    if sign not in ("+", "-", "*", *_GUARDED):
        raise no_sql(f"The operator {sign}")
    return _arithmetic(db, sign, left, right)


def _unary(db: Database, sign: str, operand: Value) -> Value:
    if sign == "!":
        return Value("logical", f"(NOT {db.truth(operand)})")
    kind = "duration" if operand.kind == "duration" else "number"
    return Value(kind, f"({sign}{db.raw_number(operand)})", operand.unit, may_be_nan=True)


# Functions of numbers. From here on, each takes the arguments of its R namesake.


def _like(x: Value, sql: str) -> Value:
    return Value("duration", sql, x.unit) if x.kind == "duration" else Value("number", sql)


def _from_table(name: str, db: Database, x: Value) -> Value:
    return _like(x, _of_a_number(db, name, db.number(x)))


def _log(db: Database, x: Value, base: float | None = None) -> Value:
    """Exact at whole powers of 2 and 10, as R is."""
    value = db.number(x)
    sql = _of_a_number(db, "log", value)
    if base is not None:
        if not 0 < base < math.inf or base == 1:
            raise no_sql(f"A logarithm to base {base}")
        sql = f"({sql} / {db.literal(math.log(base))})"
    if base == 2 or base == 10:
        whole = db("floor", f"({sql} + 5e-1)")
        exact = case((f"{value} = POWER({db.literal(base)}, {whole})", whole), otherwise=sql)
        sql = case((f"{value} > 1e-300 AND {value} < 1e300", exact), otherwise=sql)
    return Value("number", sql)


def _round(db: Database, x: Value, digits: int = 0) -> Value:
    """R takes the nearer of the two candidates as doubles, and the even one on a tie."""
    if not digits:
        return _from_table("round", db, x)
    if abs(digits) > 15:
        raise no_sql("Rounding to more than 15 places")
    value = db.number(x)
    size = f"ABS({value})"
    scale = db.literal(10.0**digits if digits > 0 else 1 / 10.0**-digits)
    steps = db("floor", f"({size} * {scale})")
    down = f"{steps} / {scale}"
    up = f"({steps} + 1) / {scale}"
    even = f"{steps} = 2 * " + db("floor", f"({steps} / 2)")
    below = f"{size} - {down}"
    above = f"{up} - {size}"
    nearer = case((f"{below} < {above} OR ({below} = {above} AND {even})", down), otherwise=up)
    too_large = db.literal(2.0 ** math.floor((15 - digits) / math.log10(2) + 0.5))
    return _like(x, case((f"{size} < {too_large}", f"SIGN({value}) * {nearer}"), otherwise=value))


def _as_numeric(db: Database, x: Value, units: Vector | None = None) -> Value:
    x = db.codes(x)
    if x.kind in (*CODED, "column"):
        return Value("number", db("parse_double", x.sql), may_be_nan=True)
    sql = db.number(x)
    if x.kind == "duration":
        unit = match_choice("units", option(units, x.unit, "units"), times.UNITS)
        if unit != x.unit:
            sql = f"({sql} * {db.literal(times.UNITS[x.unit] / times.UNITS[unit])})"
    return Value("number", sql)


def _as_integer(db: Database, x: Value) -> Value:
    value = db.number(_as_numeric(db, x))
    return Value("number", case((f"ABS({value}) < 2147483648", _of_a_number(db, "trunc", value))))


def _as_logical(db: Database, x: Value) -> Value:
    if x.kind not in (*CODED, "column"):
        return Value("logical", db.truth(x))
    true, false = (db.one_of(db.text(x), each) for each in (TRUE_TEXTS, FALSE_TEXTS))
    return Value("logical", case((true, "TRUE"), (false, "FALSE")))


def _scale(db: Database, x: Value, center: float, scale: float) -> Value:
    centred = _binary(db, "-", x, db.constant(numbers(center)))
    return _binary(db, "/", centred, db.constant(numbers(scale)))


def _ifelse(db: Database, test: Value, yes: Value, no: Value) -> Value:
    options = [db.codes(yes), db.codes(no)]
    if any(each.is_text for each in options):
        kind = "text"
        results = [db.text(Value("number", each.sql) if each.kind in TIMES else each) for each in options]
    else:
        kind = "logical" if yes.kind == no.kind == "logical" else "number"
        results = [each.sql if kind == "logical" else db.number(each) for each in options]
    return Value(kind, f"CASE {db.truth(test)} WHEN TRUE THEN {results[0]} WHEN FALSE THEN {results[1]} END")


def _extreme(snippet: str, db: Database, *values: Value, na_rm: bool = False) -> Value:
    scale = values[0].sample
    operands = [db.on_scale(each, scale) if scale.kind in TIMES else db.number(each) for each in values]
    is_known = (" OR " if na_rm else " AND ").join(f"{x} IS NOT NULL" for x in operands)
    if na_rm:
        never = db.literal(math.inf if snippet == "least" else -math.inf)
        operands = [f"COALESCE({x}, {never})" for x in operands]
    best = reduce(partial(db, snippet), operands)
    return Value(scale.kind if scale.kind in TIMES else "number", case((is_known, best)), scale.unit)


def _finite(sign: str, db: Database, x: Value) -> Value:
    return Value("logical", f"COALESCE(ABS({db.number(x)}) {sign} {db.infinity}, FALSE)")


def _complete_cases(db: Database, *values: Value) -> Value:
    return Value("logical", "(" + " AND ".join(f"{db.nullable(each)} IS NOT NULL" for each in values) + ")")


# Functions of factors and text.


def _as_factor(db: Database, x: Value, **_: Any) -> Value:
    """Tests of its levels go to the values themselves, with no detour through the database's text."""
    if x.kind in CODED:
        return replace(x, levels=())
    return Value("factor", db.text(x), test=partial(db.among, x))


def _with_levels(
    db: Database, x: Value, labels: dict[str, str | None], kind: str, levels: Sequence[str]
) -> Value:
    """A factor with these ``levels``, and the label of each text that ``x`` may have."""
    known = tuple(text for at, text in enumerate(labels) if text != placeholder(at))
    sources = dict[str | None, list[str]]()
    for text, label in labels.items():
        sources.setdefault(label, []).append(text)

    def test(wanted: Sequence[str], _: Sequence[str]) -> str:
        return db.among(x, [text for level in wanted for text in sources.get(level, ())], known)

    branches = [(test([level], ()), db.string(level)) for level in levels]
    if (hidden := first_hidden(levels)) is not None:
        # Any other value may be a level whose name is hidden, and so is not missing.
        present = db.nullable(replace(x, untyped=x.kind == "column"))
        branches = [each for at, each in enumerate(branches) if levels[at] != placeholder(at)]
        branches.append((f"{present} IS NOT NULL", db.string(levels[hidden])))
    sql = case(*branches) if branches else db("text", "NULL")
    return Value(kind, sql, levels=tuple(levels), test=test)


def _add_na(db: Database, x: Value) -> Value:
    def test(wanted: Sequence[str], known: Sequence[str]) -> str:
        own = [[name for name in each if name != "NA" or x.is_text] for each in (wanted, known)]
        among = db.among(x, *own)
        return f"({among} OR {db.nullable(x)} IS NULL)" if "NA" in wanted else among

    return Value("factor", f"COALESCE({_as_factor(db, x).sql}, 'NA')", test=test)


def _factor(db: Database, x: Value, **options: Any) -> Value:
    if "levels" in options:
        given = options["levels"]
        result = factors.factor_(given, **options)
        pairs = zip(text_list(given), text_list(result), strict=True)
        labels = {text: label for text, label in pairs if text is not None}
        return _with_levels(db, x, labels, result.kind, result.levels)
    left_out = text_list(options["exclude"]) if "exclude" in options else [None]
    factor = _as_factor(db, x) if None in left_out else _add_na(db, x)
    if not (names := [name for name in left_out if name is not None]):
        return factor

    def test(wanted: Sequence[str], known: Sequence[str]) -> str:
        return db.among(factor, [level for level in wanted if level not in names], known)

    return Value("factor", case((db.among(factor, names), "NULL"), otherwise=factor.sql), test=test)


def _cut(db: Database, x: Value, **options: Any) -> Value:
    ends = factors.sorted_breaks(options["breaks"])
    value = db.number(x)
    right = options.get("right", True)
    inside = factors.cut(numbers(ends[1:] if right else ends[:-1]), **options)
    if inside.kind == "number":
        results = [db.literal(code) for code in inside.floats.tolist()]
    else:
        results = ["NULL" if text is None else db.string(text) for text in text_list(inside)]
    signs = ["<=" if right else "<"] * len(ends)
    if options.get("include_lowest"):
        signs[0] = "<"
        signs[-1] = "<="
    tests = [f"{value} {sign} {db.literal(end)}" for sign, end in zip(signs, ends.tolist(), strict=True)]
    sql = case(*zip(tests, ["NULL", *results], strict=True))
    return Value(inside.kind, db("double", sql) if inside.kind == "number" else sql, levels=inside.levels)


def _find_interval(db: Database, x: Value, vec: Vector, left_open: bool = False) -> Value:
    value = db.number(x)
    sign = "<=" if left_open else "<"
    branches = [(f"{value} {sign} {db.literal(end)}", str(at)) for at, end in enumerate(vec.floats.tolist())]
    return Value("number", db("double", case(*branches, (f"{value} IS NOT NULL", str(len(vec))))))


def _paste(db: Database, *values: Value, sep: str = " ") -> Value:
    return Value("text", db.joined([f"COALESCE({db.text(each)}, 'NA')" for each in values], sep))


def _interaction(db: Database, *values: Value, sep: str = ".", drop: bool = False) -> Value:
    return Value("factor", db.joined([db.text(each) for each in values], sep))


def _substr(db: Database, x: Value, start: int, stop: int) -> Value:
    first = max(start, 1)
    return Value("text", f"SUBSTR({db.text(x)}, {first}, {max(stop - first + 1, 0)})")


def _has_end(db: Database, x: Value, wanted: str, at_start: bool) -> Value:
    text = db.text(x)
    first = "1" if at_start else f"LENGTH({text}) - {len(wanted) - 1}"
    part = f"SUBSTR({text}, {first}, {len(wanted)})"
    return Value("logical", f"(LENGTH({text}) >= {len(wanted)} AND {part} = {db.string(wanted)})")


# Functions of dates and times.

#: A Monday and the six days after it, and a day in each month.
_WEEK = Vector("date", np.arange(4.0, 11))
_YEAR = Vector("date", np.arange(15.0, 365, 30))


def _instants(x: Value) -> Value:
    if x.kind not in ("date", "datetime"):
        raise no_sql("Reading a date from text")
    return x


def _as_date(db: Database, x: Value, format: Vector | None = None, origin: Vector | None = None) -> Value:
    zero = dates.as_date(numbers(0), origin=origin if x.kind in NUMERIC else None)
    if x.kind in NUMERIC:
        return Value("date", f"({db.number(x)} + {db.literal(float(zero.floats[0]))})")
    return Value("date", db.on_scale(_instants(x), zero))


def _as_posixct(db: Database, x: Value, tz: str = "", format: Vector | None = None) -> Value:
    seconds = db.number(x if x.kind in NUMERIC else _instants(x))
    return Value("datetime", f"({seconds} * {times.DAY})" if x.kind == "date" else seconds, tz or x.unit)


def _difftime(db: Database, time1: Value, time2: Value, units: str, tz: str = "") -> Value:
    unit = match_choice("units", units, times.UNITS)
    pair = [
        db.constant(dates.as_posixct(each.constant))
        if each.constant and each.kind in CODED
        else _instants(each)
        for each in (time1, time2)
    ]
    x, y = _common_scale(db, *pair)
    seconds = f"({x} - {y}) * {times.DAY}" if pair[0].kind == pair[1].kind == "date" else f"({x} - {y})"
    return Value("duration", f"({seconds} / {db.literal(times.UNITS[unit])})", unit, may_be_nan=True)


def _field(db: Database, seconds: str, letter: str) -> str:
    """One field of a date's format, as text."""

    def count(size: int, shift: int = 0) -> str:
        return db("floor", f"({seconds} / {size} + {shift})")

    def cycle(size: int, length: int, shift: int = 0) -> str:
        steps = count(size, shift)
        return f"({steps} - {length} * {db('floor', f'({steps} / {length})')})"

    days = count(times.DAY)
    weekday = cycle(times.DAY, 7, 3)  # From Monday. Day 0 was a Thursday.
    # Each field that is a number, with its width.
    digits = {
        "Y": (db("year", days), 4),
        "y": (db("year", days), 2),
        "m": (db("month", days), 2),
        "d": (db("day", days), 2),
        "j": (db("day_of_year", days), 3),
        "H": (cycle(3600, 24), 2),
        "I": (f"{cycle(3600, 12, -1)} + 1", 2),
        "M": (cycle(60, 60), 2),
        "S": (cycle(1, 60), 2),
        "u": (f"{weekday} + 1", 1),
        "w": (cycle(times.DAY, 7, 4), 1),
    }
    if letter in digits:
        return db.padded(*digits[letter])
    if letter in ("A", "a", "B", "b", "Q"):
        number, first, samples = (weekday, 0, _WEEK) if letter in "Aa" else (db("month", days), 1, _YEAR)
        names = enumerate(text_list(dates.formatted(samples, "%" + letter)), first)
        return f"CASE {number} " + " ".join(f"WHEN {at} THEN '{name}'" for at, name in names) + " END"
    if letter == "%":
        return "'%'"
    raise no_sql(f"The field %{letter}")


def _format(db: Database, x: Value, format: str) -> Value:
    require_clock(_instants(x).unit)
    seconds = _as_posixct(db, x).sql
    pieces = [piece for piece in re.split("(%.)", format) if piece]
    parts = [_field(db, seconds, piece[1:]) if piece[0] == "%" else db.string(piece) for piece in pieces]
    return Value("text", case((f"{seconds} IS NOT NULL", " || ".join(parts) or "''")))


def _names(letter: str, db: Database, x: Value, abbreviate: bool = False) -> Value:
    return _format(db, x, "%" + (letter.lower() if abbreviate else letter))


_TRANSLATIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(_from_table, name) for name in _OF_A_NUMBER},
    "I": lambda db, x: x,
    "log": _log,
    "log2": partial(_log, base=2),
    "log10": partial(_log, base=10),
    "round": _round,
    "sign": lambda db, x: _like(x, db("double", f"SIGN({db.number(x)})")),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": _as_integer,
    "as.logical": _as_logical,
    "scale": _scale,
    "ifelse": _ifelse,
    "pmin": partial(_extreme, "least"),
    "pmax": partial(_extreme, "greatest"),
    "xor": lambda db, x, y: Value("logical", f"({db.truth(x)} <> {db.truth(y)})"),
    "is.na": lambda db, x: Value("logical", f"({db.nullable(x)} IS NULL)"),
    "is.finite": partial(_finite, "<"),
    "is.infinite": partial(_finite, "="),
    "complete.cases": _complete_cases,
    "cbind": lambda db, x: x if x.kind in ("text", "column") else Value("number", db.number(db.codes(x))),
    **dict.fromkeys(("as.factor", "as.ordered", "droplevels", "relevel"), _as_factor),
    "as.character": lambda db, x: replace(_as_factor(db, x), kind="text"),
    "factor": _factor,
    "ordered": lambda db, x, **options: replace(_factor(db, x, **options), kind="ordered"),
    "addNA": _add_na,
    "cut": _cut,
    "findInterval": _find_interval,
    "interaction": _interaction,
    "paste": _paste,
    "paste0": partial(_paste, sep=""),
    "toupper": lambda db, x: Value("text", f"UPPER({db.text(x)})"),
    "tolower": lambda db, x: Value("text", f"LOWER({db.text(x)})"),
    "trimws": lambda db, x: Value("text", db("trim", db.text(x), db.string(" \t\r\n"))),
    "nchar": lambda db, x: Value("number", db("double", f"LENGTH({db.text(x)})")),
    "substr": _substr,
    "substring": lambda db, text, first, last=10**6: _substr(db, text, first, last),
    "startsWith": lambda db, x, prefix: _has_end(db, x, prefix, True),
    "endsWith": lambda db, x, suffix: _has_end(db, x, suffix, False),
    "as.Date": _as_date,
    "as.POSIXct": _as_posixct,
    "difftime": _difftime,
    "format": _format,
    "strftime": _format,
    "weekdays": partial(_names, "A"),
    "months": partial(_names, "B"),
    "quarters": partial(_names, "Q"),
}


# Whole expressions.


def _is_constant(node: Node) -> bool:
    return not any(
        each.name in READERS or (each.form == "name" and each.name not in BUILT_IN) for each in node.walk()
    )


def _constant(node: Node) -> Vector:
    if not _is_constant(node):
        raise no_sql(f"{node}, which depends on all the rows,")
    return NewDataEvaluator().value(node)


def _argument(db: Database, function: Function, parameter: str, arg: Node) -> Value | Vector:
    if parameter not in function.rows:
        return _constant(arg)
    value = _translate(db, arg)
    if function.codes and value.kind in FACTORS and not value.levels:
        raise no_sql("A factor whose levels the model does not record")
    return value


def _call(db: Database, node: Node) -> Value:
    if node.name in READERS and len(node.args) == 3:
        kind, unit = (option(_constant(arg), "") for arg in node.args[1:])
        times.check_unit(kind, unit)
        return db.column(node.args[0].name, kind, unit)
    if node.name == ".levels" and len(node.args) == 3:
        levels = [text for text in text_list(_constant(node.args[1])) if text is not None]
        kind = "ordered" if option(_constant(node.args[2]), False) else "factor"
        return _with_levels(db, _translate(db, node.args[0]), {each: each for each in levels}, kind, levels)
    if node.function not in _TRANSLATIONS:
        raise no_sql(f"{node.function}()")
    function = FUNCTIONS[node.function]
    translation = _TRANSLATIONS[node.function]
    dots, arguments = function.arguments(node, partial(_argument, db, function))
    arguments = function.keywords(arguments)
    try:
        inspect.signature(translation).bind(db, *dots, **arguments)
    except TypeError:
        raise no_sql(f"{node.function}() with these arguments") from None
    return translation(db, *dots, **arguments)


def _translate(db: Database, node: Node) -> Value:
    if _is_constant(node):
        return db.constant(_constant(node))
    if node.form == "chain":
        value = _translate(db, node.args[0])
        for sign, arg in zip(node.tags, node.args[1:], strict=True):
            value = _binary(db, sign, value, _translate(db, arg))
        return value
    if node.form == "call":
        return _call(db, node)
    if node.form in ("group", "unary"):
        inner = _translate(db, node.args[0])
        return inner if node.form == "group" else _unary(db, node.name, inner)
    field = node.args[-1] if node.form == "index" else node
    if not isinstance(name := field.name if field.form == "name" else field.value, str):
        raise no_sql("A column picked by its position")
    return replace(db.column(name, "text", ""), untyped=True)


def term_value(db: Database, variable: Variable) -> Value:
    """The SQL for a predictor."""
    if not variable.expression:
        return db.column(variable.label, variable.kind, variable.unit)
    try:
        return _translate(db, parse(variable.expression, True))
    except ValueError as error:
        raise ValueError(
            f"The term {variable.label} cannot be written in SQL. {error} Compute it as a column, and refit."
        ) from None
