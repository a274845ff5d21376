"""R's functions of dates and times in SQL. Each takes the arguments of its R namesake."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pyrpart.common.errors import match_choice
from pyrpart.exchange.sql.sql_maths import common_scale
from pyrpart.exchange.sql.sql_values import Value, Writer, case, no_sql, require_clock
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import text_list
from pyrpart.formula.columns.vector import CODED, NUMERIC, Vector, numbers
from pyrpart.formula.expressions.functions import dates
from pyrpart.formula.expressions.functions.argument_matching import option


def _instants(x: Value) -> Value:
    if x.kind not in ("date", "datetime"):
        raise no_sql("Reading a date from text")
    return x


def _as_date(writer: Writer, x: Value, format: Vector | None = None, origin: Vector | None = None) -> Value:
    zero = dates.as_date(numbers(0), origin=origin)
    if x.kind in NUMERIC:
        return Value("date", f"({writer.number(x)} + {writer.literal(float(zero.floats[0]))})")
    return Value("date", writer.on_scale(_instants(x), zero))


def _as_posixct(writer: Writer, x: Value, tz: Vector | None = None, format: Vector | None = None) -> Value:
    seconds = writer.number(x if x.kind in NUMERIC else _instants(x))
    return Value(
        "datetime", f"({seconds} * {times.DAY})" if x.kind == "date" else seconds, option(tz, "") or x.unit
    )


def _difftime(writer: Writer, time1: Value, time2: Value, units: Vector, tz: Vector | None = None) -> Value:
    unit = match_choice("units", option(units, ""), times.UNITS)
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


def _names(letter: str, writer: Writer, x: Value, abbreviate: Vector | None = None) -> Value:
    return _format(writer, x, "%" + (letter.lower() if option(abbreviate, False) else letter))


DATES: dict[str, Callable[..., Value]] = {
    "as.Date": _as_date,
    "as.POSIXct": _as_posixct,
    "difftime": _difftime,
    **dict.fromkeys(("format", "strftime"), lambda writer, x, format: _format(writer, x, option(format, ""))),
    "weekdays": partial(_names, "A"),
    "months": partial(_names, "B"),
    "quarters": partial(_names, "Q"),
}
