"""Functions that build a response or an offset."""

from dataclasses import replace

import numpy as np

from pyrpart.common.errors import first_few, match_choice, warn
from pyrpart.formula.columns.vector import CODED, NUMERIC, Vector, logicals, numbers, numeric, side_by_side
from pyrpart.formula.expressions.argument_matching import Arguments, function, offer

offer("offset", lambda object: numbers(numeric(object)), rows="object")


def _as_numbers(part: Vector, n: int) -> Vector:
    values = np.broadcast_to(part.floats, n)
    if part.kind == "text" or (part.kind in CODED and part.by_row and not part.pinned):
        return replace(part, values=values)
    return Vector("number", values, code=f"cbind({part.code})", by_row=part.by_row)


@function("cbind", rows="...", codes=True)
def cbind(*columns: Vector) -> Vector:
    parts = [part for each in columns for part in (each.parts.values() if each.parts else [each])]
    n = max(map(len, parts))
    if n and not all(map(len, parts)):
        raise ValueError("A column of cbind() is empty.")
    plain = [_as_numbers(part, n) for part in parts]
    names = [part.column or "" for part in parts]
    if "" in names or len(set(names)) < len(names):
        names = [str(at + 1) for at in range(len(parts))]
    return side_by_side("matrix", dict(zip(names, plain, strict=True)))


def _status_coding(**arguments: Vector) -> Arguments:
    """As in R, a status whose largest value is 2 has 1 for censored and 2 for an event."""
    status = arguments.get("event", arguments.get("time2"))
    if "censored" in arguments or status is None or status.kind != "number":
        return {}
    return {"censored": numbers(np.fmax.reduce(status.floats, initial=0) == 2)}


@function("Surv", rows="time time2 event", learn=_status_coding)
def surv(
    time: Vector,
    time2: Vector | None = None,
    event: Vector | None = None,
    type: str | None = None,
    origin: float = 0,
    *,
    censored: float = 0,
) -> Vector:
    *clocks, status = [each for each in (time, time2, event) if each is not None]
    if not clocks:
        clocks = [time]
        status = logicals(np.ones(len(time)))
    expected = "right" if len(clocks) == 1 else "counting"
    kinds = ("right", "left", "interval", "counting", "interval2", "mstate")
    if type is not None and match_choice("type", type, kinds) != expected:
        raise ValueError("Trees take Surv(time, status) and Surv(start, stop, status) only.")
    if status.kind not in NUMERIC:
        raise ValueError(f'The status holds {status.description}. Name the event, as in status == "dead".')
    happened = status.floats - censored
    invalid = (happened != 0) & (happened != 1) & ~np.isnan(happened)
    if invalid.any():
        found = first_few([f"{value:g}" for value in np.unique(status.floats[~status.missing])])
        raise ValueError(
            f"The status must be 0/1, 1/2 or TRUE/FALSE, but it holds {found}. "
            "Name the event, as in Surv(time, status == 2)."
        )
    if any(each.kind not in ("number", "duration") for each in clocks):
        raise ValueError("Survival times must be numbers or durations. For dates, subtract the start.")
    if len({each.unit for each in clocks if each.unit}) > 1:
        raise ValueError('Start and stop differ in unit. Use as.numeric(start, units = "days") on both.')
    *spans, happened = np.broadcast_arrays(*(each.floats - origin for each in clocks), happened)
    if len(spans) == 2 and (backwards := spans[0] >= spans[1]).any():
        warn(f"Surv(): {backwards.sum()} rows do not stop after they start, and count as missing.")
        spans[0] = np.where(backwards, np.nan, spans[0])
    names = ("start", "stop", "status") if len(spans) == 2 else ("time", "status")
    return side_by_side("surv", dict(zip(names, map(numbers, (*spans, happened)), strict=True)))
