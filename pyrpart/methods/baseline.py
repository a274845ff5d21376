"""The whole sample's hazard, taken as constant between one event time and the next."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pyrpart.arrays import Floats, Ints
from pyrpart.checks import require
from pyrpart.engine.compiling import readable
from pyrpart.engine.elementwise import count_below, interpolate
from pyrpart.methods.plain import plain_array, read_floats
from pyrpart.rbase.sums import r_cumsum, r_group_sums, r_quantiles

#: As in R, with more distinct event times than this, their quantiles stand in for them.
_MOST_INTERVALS = 1000


@dataclass(frozen=True, eq=False)
class Baseline:
    """A piecewise constant hazard. After the last break it stays at its last rate."""

    #: From 0: the ends of the intervals.
    breaks: Floats
    #: The events per unit of time in each interval.
    rates: Floats

    @classmethod
    def estimate(cls, start: Floats | None, stop: Floats, status: Floats) -> Self:
        """From rows with at least one event. As in R, weights play no part."""
        events = np.flatnonzero(status > 0)
        breaks = np.concatenate([[0.0], _event_times(stop[events])[:-1], [stop.max()]])
        last_interval = _interval(breaks, stop)
        person_time = _time_lived(breaks, stop, last_interval)
        if start is not None:
            person_time -= _time_lived(breaks, start, _interval(breaks, start))
        return cls(breaks, np.bincount(last_interval[events], minlength=len(person_time)) / person_time)

    def cumulative(self, times: Floats) -> Floats:
        """The cumulative hazard at each time."""
        interval = _interval(self.breaks, times)
        at_breaks = np.append(0.0, r_cumsum(self.rates * np.diff(self.breaks)))
        hazard = np.empty(len(times))
        interpolate(
            readable(self.breaks, np.float64), at_breaks, readable(times, np.float64), interval, hazard
        )
        return hazard

    def to_plain(self) -> dict[str, Any]:
        """Only where each rate starts. The last break is one row's follow-up, and no hazard depends on it."""
        return {"starts": plain_array(self.breaks[:-1]), "rates": plain_array(self.rates)}

    @classmethod
    def from_plain(cls, saved: Any) -> Self:
        starts = read_floats(saved, "starts")
        rates = read_floats(saved, "rates")
        require(len(starts) == len(rates) > 0, "The baseline hazard needs a rate for each interval.")
        # The last rate lasts for ever, so its interval may be given any end.
        breaks = np.append(starts, 2 * starts[-1] or 1.0)
        increasing = np.isfinite(breaks).all() and breaks[0] == 0 and (np.diff(breaks) > 0).all()
        require(increasing, "The baseline hazard's times must increase from 0.")
        require((np.isfinite(rates) & (rates >= 0)).all(), "The baseline hazard's rates must be 0 or more.")
        return cls(breaks, rates)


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
    return r_quantiles(times, np.arange(_MOST_INTERVALS + 1) / _MOST_INTERVALS)


def _interval(breaks: Floats, times: Floats) -> Ints:
    """The interval, closed on the right, in which each time falls."""
    interval = np.empty(len(times), np.int64)
    count_below(breaks[1:-1], readable(times, np.float64), interval)
    return interval


def _time_lived(breaks: Floats, times: Floats, interval: Ints) -> Floats:
    """The time spent in each interval by rows that are followed from 0 to ``times``, in ``interval``."""
    outliving = len(times) - np.bincount(interval, minlength=len(breaks) - 1).cumsum()
    return np.diff(breaks) * outliving + r_group_sums(times - breaks[interval], interval, len(outliving))
