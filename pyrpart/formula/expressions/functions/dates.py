"""Functions of dates and times. Names of days and months are English."""

import re
from functools import partial

import numpy as np
import pandas as pd

from pyrpart.common.errors import match_choice
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import from_codes
from pyrpart.formula.columns.vector import CODED, NUMERIC, Vector, numbers, texts
from pyrpart.formula.expressions.argument_matching import FUNCTIONS, Arguments, function, offer, option
from pyrpart.formula.expressions.frozen import computed, literal
from pyrpart.formula.expressions.operators import common_scale, read_times

_NUMERIC_FIELDS = "YymdHIMSjuwUWV%"
_ORIGIN_OF_NUMBERS = dict.fromkeys(NUMERIC, "origin")


def _instants(x: Vector) -> Vector:
    if x.kind not in ("date", "datetime"):
        raise ValueError(f"Dates or date-times are needed here, not {x.description}. Convert with as.Date().")
    return x


def _in_zone(x: Vector, tz: Vector) -> Vector:
    return FUNCTIONS["as.POSIXct"]([], {"x": x, "tz": tz})


def _single(origin: Vector) -> Vector:
    if len(origin) != 1:
        raise ValueError("origin must be a single date. To count from a column of dates, add the two.")
    return origin


def _zone_applied(arguments: Arguments) -> Arguments:
    """Checks an origin, and moves date-times to ``tz``. Those with no zone show its clock already."""
    x = arguments["x"]
    tz = arguments.pop("tz", None)
    if x.kind in NUMERIC and "origin" in arguments:
        _single(arguments["origin"])
    # Scripts often give a format here, of which R takes no notice.
    if x.kind == "datetime" and x.unit and tz is not None and "%" not in option(tz, "", "tz"):
        arguments["x"] = _in_zone(x, tz)
    return arguments


@function("as.Date", respell=_zone_applied, methods=_ORIGIN_OF_NUMBERS | {"datetime": "tz"})
def as_date(x: Vector, format: Vector | None = None, *, origin: Vector | None = None, tz: str = "") -> Vector:
    """A date-time gives the date in its own time zone, which ``tz`` has already set."""
    if x.kind in NUMERIC:
        return Vector("date", x.floats + (0 if origin is None else as_date(origin).floats[:1]))
    stamps = read_times(x, option(format, "", "format")) if x.kind in CODED else _instants(x)
    return Vector("date", times.convert(stamps, "date", ""))


def _origin_added(arguments: Arguments) -> Arguments:
    """As in R, the origin is in UTC whatever ``tz`` is. Text that states its offset moves to ``tz``."""
    x = arguments["x"]
    origin = arguments.pop("origin", None)
    if x.kind in NUMERIC and origin is not None:
        start = as_posixct(_single(origin)).floats
        code = f"({x.code}) + {literal(numbers(start))}" if x.by_row else ""
        arguments["x"] = computed(numbers(x.floats + start), code)
    if x.kind in CODED and "tz" in arguments and "%z" in option(arguments.get("format"), "", "format"):
        return {"x": FUNCTIONS["as.POSIXct"]([], arguments), "tz": arguments["tz"]}
    return arguments


@function("as.POSIXct", respell=_origin_added, methods=_ORIGIN_OF_NUMBERS)
def as_posixct(
    x: Vector, tz: str = "", format: Vector | None = None, *, origin: Vector | None = None
) -> Vector:
    """Any ``origin`` has already been added to ``x``."""
    times.check_unit("datetime", tz)
    if x.kind in CODED:
        x = read_times(x, option(format, "", "format"))
        return x if x.unit else Vector("datetime", times.in_zone(x.floats, tz), unit=tz)
    seconds = x.floats if x.kind in NUMERIC else _instants(x).floats * (times.DAY if x.kind == "date" else 1)
    return Vector("datetime", seconds, unit=tz or x.unit)


def _seconds_between(time1: Vector, time2: Vector) -> Vector:
    time1, time2 = (as_posixct(each) if each.kind in CODED else _instants(each) for each in (time1, time2))
    scale, x, y = common_scale(time1, time2)
    return Vector("duration", (x - y) * (times.DAY if scale.kind == "date" else 1), unit="secs")


def _unit_from_size(time1: Vector, time2: Vector, units: Vector | None = None, **_: Vector) -> Arguments:
    """R takes the largest unit, up to days, of which every difference is at least one."""
    if option(units, "auto", "units") != "auto":
        return {}
    seconds = _seconds_between(time1, time2).floats
    least = np.fmin.reduce(np.abs(seconds), initial=np.inf)
    fitting = [unit for unit in ("mins", "hours", "days") if times.UNITS[unit] <= least < np.inf]
    return {"units": texts(fitting[-1:] or ["secs"])}


def _text_in_zone(arguments: Arguments) -> Arguments:
    """``tz`` is the zone in which text is read. As in R, a date beside it starts at midnight in UTC."""
    operands = {name: arguments[name] for name in ("time1", "time2")}
    if "tz" not in arguments or not any(each.kind in CODED for each in operands.values()):
        return arguments
    unzoned = {name: each for name, each in operands.items() if each.kind in (*CODED, "date")}
    return arguments | {name: _in_zone(each, arguments["tz"]) for name, each in unzoned.items()}


@function("difftime", rows="time1 time2", learn=_unit_from_size, respell=_text_in_zone)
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
