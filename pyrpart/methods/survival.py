"""Survival trees: Poisson trees on a time scale where the training sample's hazard is constant."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.errors import warn
from pyrpart.formula import ModelFrame
from pyrpart.methods.baseline import Baseline
from pyrpart.methods.inputs import finite_response, refuse_rows
from pyrpart.methods.poisson import Poisson


@dataclass(frozen=True)
class Survival(Poisson):
    """A node's rate is its hazard relative to the training sample's."""

    name = "exp"
    title = "Survival tree"
    printed_title = "Survival regression tree"
    estimate_name = "relative hazard"
    estimate_phrase = "the hazard relative to the whole training sample's"
    axis_label = "relative event rate"

    is_survival = True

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

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        return ("concordance", "deviance_explained")

    def to_plain(self) -> dict[str, Any]:
        return super().to_plain() | {"baseline": self.baseline and self.baseline.to_plain()}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], width: int) -> Self:
        baseline = None if saved.get("baseline") is None else Baseline.from_plain(saved["baseline"])
        return replace(super().from_plain(saved, width), baseline=baseline)
