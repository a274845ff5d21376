"""Dates, date-times and durations: to R's numbers, between units, and back to text."""

import math
import re
from datetime import UTC, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats
from pyrpart.formula.columns.vector import Vector

DAY = 86400
#: Seconds in each of R's units of duration.
UNITS = {"secs": 1, "mins": 60, "hours": 3600, "days": DAY, "weeks": 7 * DAY}
#: Midway between two nanoseconds takes this many. Any more are rounding, as is a 16th digit.
DURATION_DECIMALS = 10

_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_is_offset = re.compile(r"[-+][01][0-9]:[0-5][0-9]").fullmatch
#: The seconds of the years 1 to 9999, which are all that Python can write.
_FIRST = -62135510400.0
_LAST = 253402214400.0


def from_numpy(values: NDArray[Any], zone: str = "") -> Vector:
    """A ``datetime64`` or ``timedelta64`` array. An instant gives the same number at any resolution."""
    is_time = values.dtype.kind == "M"
    resolution = np.datetime_data(values.dtype)[0]
    ticks = values if resolution in _TICKS else values.astype(f"{values.dtype.kind}8[s]")
    per_second = _TICKS.get(resolution, 1)
    whole = ticks.view(np.int64) // per_second
    seconds = whole + (ticks.view(np.int64) - whole * per_second) / per_second
    seconds[np.isnat(values)] = np.nan
    if is_time and resolution in ("D", "W", "M", "Y"):
        return Vector("date", seconds / DAY)
    return Vector("datetime", seconds, unit=zone) if is_time else Vector("duration", seconds, unit="secs")


def from_pandas(values: Any) -> Vector:
    """Anything that pandas can read as date-times, in one zone or in none."""
    index = pd.DatetimeIndex(values)
    if index.tz is None:
        return from_numpy(index.to_numpy())
    return from_numpy(index.tz_convert(None).to_numpy(), _zone_name(index.tz))


def _zone_name(zone: Any) -> str:
    """A name that pandas reads back as this zone. UTC stands in for a zone without one."""
    if isinstance(zone, timezone):
        return timezone(zone.utcoffset(None)).tzname(None).replace("UTC+", "+").replace("UTC-", "-")
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if name is None and "zoneinfo/" in (path := getattr(zone, "_filename", "")):
        name = path.rpartition("zoneinfo/")[2]
    return name or "UTC"


def check_unit(kind: str, unit: str) -> None:
    """Refuse anything but one of R's units for a duration, and a time zone or none for a date-time."""
    if kind == "duration" and unit not in UNITS:
        raise ValueError(f"{unit!r} is not a unit of time. Use one of {', '.join(UNITS)}.")
    if kind == "datetime" and unit not in ("", "UTC") and not _is_offset(unit):
        try:
            ZoneInfo(unit)
        except (KeyError, OSError, ValueError):
            raise ValueError(f"{unit!r} is not a time zone. Use a name such as 'Europe/Paris'.") from None


def natural(vector: Vector) -> Vector:
    """A training column in its natural unit: days if it holds only whole days, else seconds."""
    is_clock = vector.kind == "datetime" and not vector.unit
    if not is_clock and vector.kind != "duration":
        return vector
    days = vector.values / DAY
    if (np.floor(days) * DAY < vector.values).any():
        return vector
    return Vector("date", days) if is_clock else Vector("duration", days, unit="days")


def stamps(seconds: Floats) -> pd.DatetimeIndex:
    """Clock times to the second, with an arbitrary one where they are missing."""
    whole = np.clip(np.floor(np.nan_to_num(seconds)), _FIRST, _LAST)
    return pd.DatetimeIndex(whole.astype(np.int64).view("M8[s]"))


def clock_seconds(vector: Vector) -> Floats:
    """What a clock in the values' own zone shows, in seconds."""
    if vector.kind == "date":
        return vector.floats * DAY
    if vector.unit in ("", "UTC"):
        return vector.floats
    utc = stamps(vector.floats)
    local = utc.tz_localize("UTC").tz_convert(vector.unit).tz_localize(None)
    return vector.floats + (local - utc).total_seconds().to_numpy()


def in_zone(clock: Floats, zone: str) -> Floats:
    """The instants at which clocks in ``zone`` first show these times."""
    if zone in ("", "UTC"):
        return clock
    local = stamps(clock)
    aware = local.tz_localize(zone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward")
    return clock + (aware.tz_convert(None) - local).total_seconds().to_numpy()


def convert(vector: Vector, kind: str, unit: str) -> Floats:
    """Times as the numbers of another kind or unit. A date-time's date is that of its own zone."""
    if kind == "duration":
        return vector.floats if unit == vector.unit else vector.floats * UNITS[vector.unit] / UNITS[unit]
    if kind == "date":
        return vector.floats if vector.kind == "date" else np.floor(clock_seconds(vector) / DAY)
    if vector.kind == "date":
        return in_zone(vector.floats * DAY, unit)
    if bool(unit) != bool(vector.unit) and (unit or vector.unit) != "UTC":
        raise ValueError(
            f"Date-times in the zone {unit or vector.unit} cannot be compared with ones that have no zone. "
            f"Use .dt.tz_localize({unit or None!r})."
        )
    return vector.floats


def time_text(value: float, kind: str, unit: str) -> str:
    """One date or date-time in ISO form, with no time of day at midnight."""
    clock = clock_seconds(Vector(kind, np.array([value]), unit=unit))[0]
    stamp = datetime(1970, 1, 1) + timedelta(seconds=min(max(clock, _FIRST), _LAST))
    text = stamp.isoformat(" ")
    return text.rstrip("0") if stamp.microsecond else text.removesuffix(" 00:00:00")


def _ceiling_microseconds(seconds: float) -> int:
    """The first whole microsecond whose number of seconds is not below ``seconds``."""
    near = math.floor(seconds) * 10**6 + math.floor(seconds % 1 * 10**6) - 1
    return next(at for at in range(near, near + 99) if at // 10**6 + at % 10**6 / 10**6 >= seconds)


def cut_text(cut: float, kind: str, unit: str, whole: bool) -> str:
    """A duration, or the first time that is not below a cut, so that ``<`` means what the split does."""
    if kind == "duration":
        return f"{round(cut, DURATION_DECIMALS):z.15g} {unit}"
    if kind == "date":
        return time_text(math.ceil(cut), kind, unit)
    cut = min(max(cut, _FIRST), _LAST)
    ticks = math.ceil(cut) * 10**6 if whole else _ceiling_microseconds(cut)
    stamp = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks)
    if not unit:
        return stamp.replace(tzinfo=None).isoformat(" ")
    return pd.Timestamp(stamp).tz_convert(unit).isoformat(" ")
