"""Survival trees: Poisson trees on a time scale where the whole sample's hazard is constant."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import finite_response, refuse_rows
from pyrpart.methods.poisson import Poisson
from pyrpart.rbase.sums import r_cumsum, r_group_sums

#: With more distinct event times than this, their quantiles stand in for them.
_MOST_INTERVALS = 1000


@dataclass(frozen=True)
class Survival(Poisson):
    """A node's rate is its hazard relative to the whole sample's."""

    name: ClassVar[str] = "exp"

    def counts(self, frame: ModelFrame) -> tuple[Floats, Floats]:
        if frame.response.kind != "surv":
            raise ValueError(
                f'method="exp" needs Surv(time, status) as its response, not {frame.response.label}.'
            )
        y = finite_response(frame)
        start, stop, status = y[:, 0] if y.shape[1] == 3 else None, y[:, -2].copy(), y[:, -1].copy()
        refuse_rows(frame, stop <= 0, "Observation time must be > 0")
        if start is not None:
            refuse_rows(
                frame, (start < 0) | (start >= stop), "A start time must be >= 0 and before its stop time"
            )
        if not status.any():
            raise ValueError(f"There are no events in {frame.response.label}: every row is censored.")

        breaks = np.concatenate([[0.0], _event_times(stop[status > 0])[:-1], [stop.max()]])
        interval, person_time = _follow_up(breaks, stop)
        events = np.bincount(interval, status, len(breaks) - 1)
        if start is None:
            return _hazard(breaks, events / person_time, stop, interval), status
        entered, before_entry = _follow_up(breaks, start)
        rate = events / (person_time - before_entry)
        return _hazard(breaks, rate, stop, interval) - _hazard(breaks, rate, start, entered), status


def _event_times(times: Floats) -> Floats:
    """The distinct times, without those that differ from the one before only by rounding."""
    times = np.unique(times)
    noise = np.finfo(float).eps * (times[3 * len(times) // 4] - times[len(times) // 4])
    keep = np.ones(len(times), bool)
    for at in np.flatnonzero(np.diff(times) <= noise) + 1:
        last = at - 1
        while not keep[last]:
            last -= 1
        keep[at] = times[at] - times[last] > noise
    times = times[keep]
    if len(times) <= _MOST_INTERVALS:
        return times
    # NumPy's quantiles interpolate in another order, and so round differently from R's.
    index = 1 + (len(times) - 1) * (np.arange(_MOST_INTERVALS + 1) / _MOST_INTERVALS)
    below, above = np.floor(index).astype(np.intp), np.ceil(index).astype(np.intp)
    return (1 - (index - below)) * times[below - 1] + (index - below) * times[above - 1]


def _follow_up(breaks: Floats, times: Floats) -> tuple[np.ndarray, Floats]:
    """The interval in which each time falls, and the time lived in each interval up to those times."""
    interval = np.maximum(np.searchsorted(breaks, times) - 1, 0)
    later = len(times) - np.bincount(interval, minlength=len(breaks) - 1).cumsum()
    return interval, np.diff(breaks) * later + r_group_sums(times - breaks[interval], interval, len(later))


def _hazard(breaks: Floats, rate: Floats, times: Floats, interval: np.ndarray) -> Floats:
    """The cumulative hazard at each time."""
    width = np.diff(breaks)
    total = np.append(0.0, r_cumsum(rate * width))
    inside = total[interval] + np.diff(total)[interval] * ((times - breaks[interval]) / width[interval])
    return np.where(times == breaks[interval + 1], total[interval + 1], inside)
