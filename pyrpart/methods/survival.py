"""Survival trees: Poisson trees on a time scale where the training sample's hazard is constant."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import require, warn
from pyrpart.formula import ModelFrame
from pyrpart.kernels.compiling import readable
from pyrpart.kernels.elementwise import count_below
from pyrpart.methods.base import finite_response, refuse_rows
from pyrpart.methods.json_values import plain_array, read_floats
from pyrpart.methods.poisson_and_tweedie import Poisson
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
        """The cumulative hazard at each time. ``np.interp`` would round otherwise than R does."""
        at_breaks = np.append(0.0, r_cumsum(self.rates * np.diff(self.breaks)))
        interval = _interval(self.breaks, times)
        start, end = self.breaks[interval], self.breaks[interval + 1]
        low, high = at_breaks[interval], at_breaks[interval + 1]
        return np.where(times == end, high, low + (high - low) * ((times - start) / (end - start)))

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


@dataclass(frozen=True)
class Survival(Poisson):
    """A node's rate is its hazard relative to the training sample's."""

    name = "exp"
    title = "Survival tree"
    printed_title = "Survival regression tree"
    estimate_name = "relative hazard"
    estimate_phrase = "the hazard relative to the whole training sample's"
    axis_label = "relative event rate"
    interval_name = "Poisson"
    headline_metrics = ("concordance", "deviance_explained")

    is_survival = True
    may_be_overdispersed = False

    #: The training sample's hazard. R's files, and model files of format 1, do not hold it.
    baseline: Baseline | None = field(default=None, repr=False, compare=False)

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        return super().configure(frame, parms).for_rows(frame)

    def for_rows(self, frame: ModelFrame) -> Self:
        start, stop, status = self._follow_up(frame)
        if not status.any():
            raise ValueError(f"There are no events in {frame.response.label}: every row is censored.")
        return replace(self, baseline=Baseline.estimate(start, stop, status))

    def _follow_up(self, frame: ModelFrame) -> tuple[Floats | None, Floats, Floats]:
        """Each row's start time, if rows have one, its stop time, and its status."""
        if frame.response.kind != "surv":
            raise ValueError(
                f'method="{self.name}" needs Surv(time, status) as its response, not {frame.response.label}.'
            )
        y = finite_response(frame)
        start = y[:, 0] if y.shape[1] == 3 else None
        stop = y[:, -2].copy()
        refuse_rows(frame, stop <= 0, "Observation time must be > 0")
        if start is not None:
            misplaced = (start < 0) | (start >= stop)
            refuse_rows(frame, misplaced, "A start time must be >= 0 and before its stop time")
        return start, stop, y[:, -1].copy()

    def exposure_and_events(self, frame: ModelFrame) -> tuple[Floats, Floats]:
        """A row's exposure is the number of events that the baseline hazard expects of it."""
        start, stop, status = self._follow_up(frame)
        if self.baseline is None:
            warn(
                "This model's file holds no baseline hazard, so the deviance, expected events and observed "
                "relative hazards of new rows are unknown. To have them, fit the tree again and save it."
            )
            return np.full(len(stop), np.nan), status
        exposure = self.baseline.cumulative(stop)
        return exposure if start is None else exposure - self.baseline.cumulative(start), status

    def cumulative_hazard(self, times: Floats) -> Floats:
        return np.full(len(times), np.nan) if self.baseline is None else self.baseline.cumulative(times)

    def to_plain(self) -> dict[str, Any]:
        return super().to_plain() | {"baseline": self.baseline and self.baseline.to_plain()}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], width: int) -> Self:
        baseline = None if saved.get("baseline") is None else Baseline.from_plain(saved["baseline"])
        return replace(super().from_plain(saved, width), baseline=baseline)
