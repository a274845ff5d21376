"""Functions of dates and times. Names of days and months are English."""

import re
from functools import partial

import numpy as np
import pandas as pd

from pyrpart.common.errors import match_choice
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import from_codes
from pyrpart.formula.columns.vector import CODED, NUMERIC, Vector, texts
from pyrpart.formula.expressions.argument_matching import Arguments, function, offer, option
from pyrpart.formula.expressions.operators import common_scale, read_times

_NUMERIC_FIELDS = "YymdHIMSjuwUWV%"


def _instants(x: Vector) -> Vector:
    if x.kind not in ("date", "datetime"):
        raise ValueError(f"Dates or date-times are needed here, not {x.description}. Convert with as.Date().")
    return x


@function("as.Date")
def as_date(
    x: Vector, second: Vector | None = None, *, format: str = "", origin: Vector | None = None
) -> Vector:
    """As in R, the ``second`` argument is the origin of numbers, and the format of text.

    A date-time gives the date in its own time zone.
    """
    if x.kind in NUMERIC:
        origin = second if origin is None else origin
        return Vector("date", x.floats + (0 if origin is None else as_date(origin).floats[:1]))
    stamps = read_times(x, option(second, format)) if x.kind in CODED else _instants(x)
    return Vector("date", times.convert(stamps, "date", ""))


@function("as.POSIXct")
def as_posixct(x: Vector, tz: str = "", format: str = "") -> Vector:
    times.check_unit("datetime", tz)
    if x.kind in CODED:
        x = read_times(x, format)
        return x if x.unit else Vector("datetime", times.in_zone(x.floats, tz), unit=tz)
    seconds = x.floats if x.kind in NUMERIC else _instants(x).floats * (times.DAY if x.kind == "date" else 1)
    return Vector("datetime", seconds, unit=tz or x.unit)


def _seconds_between(time1: Vector, time2: Vector) -> Vector:
    time1, time2 = (as_posixct(each) if each.kind in CODED else _instants(each) for each in (time1, time2))
    scale, x, y = common_scale(time1, time2)
    return Vector("duration", (x - y) * (times.DAY if scale.kind == "date" else 1), unit="secs")


def _unit_from_size(arguments: Arguments) -> Arguments:
    """R takes the largest unit, up to days, of which every difference is at least one."""
    if option(arguments.get("units"), "auto") != "auto":
        return {}
    seconds = _seconds_between(arguments["time1"], arguments["time2"]).floats
    least = np.fmin.reduce(np.abs(seconds), initial=np.inf)
    fitting = [unit for unit in ("mins", "hours", "days") if times.UNITS[unit] <= least < np.inf]
    return {"units": texts(fitting[-1:] or ["secs"])}


@function("difftime", rows="time1 time2", learn=_unit_from_size)
def difftime(time1: Vector, time2: Vector, tz: str = "", units: str = "secs") -> Vector:
    unit = match_choice("units", units, times.UNITS)
    return Vector("duration", times.convert(_seconds_between(time1, time2), "duration", unit), unit=unit)


def _field(stamp: pd.Timestamp, letter: str) -> str:
    if letter in "AaBb":
        name = stamp.day_name() if letter in "Aa" else stamp.month_name()
        return name if letter.isupper() else name[:3]
    return f"Q{stamp.quarter}" if letter == "Q" else stamp.strftime("%" + letter)


def formatted(x: Vector, form: str) -> Vector:
    clock = times.clock_seconds(_instants(x))
    step = 1 if "%S" in form else 60 if "%M" in form else 3600 if re.search("%[HI]", form) else times.DAY
    codes, distinct = pd.factorize(np.floor(clock / step) * step)
    names = [
        re.sub("%(.)", lambda found, stamp=stamp: _field(stamp, found[1]), form)  # type: ignore[misc]
        for stamp in times.stamps(distinct)
    ]
    return from_codes("text", codes, names)


@function("format strftime")
def format_(x: Vector, format: str) -> Vector:
    if odd := set(re.findall("%(.?)", format, re.DOTALL)) - {*_NUMERIC_FIELDS, *"AaBb"}:
        raise ValueError(f"%{min(odd)} is not available. Use %{' %'.join(_NUMERIC_FIELDS[:-1] + 'AaBb')}.")
    return formatted(x, format)


def _names(field: str, x: Vector, abbreviate: bool = False) -> Vector:
    return formatted(x, field.lower() if abbreviate else field)


offer("weekdays", partial(_names, "%A"))
offer("months", partial(_names, "%B"))
offer("quarters", lambda x: formatted(x, "%Q"))
