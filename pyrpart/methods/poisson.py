"""Trees for event rates."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import field, match_choice, require
from pyrpart.engine.records import POISSON, Target
from pyrpart.formula import ModelFrame
from pyrpart.inference.intervals import Margins, Rate
from pyrpart.methods.base import (
    Cases,
    DevianceMethod,
    Metric,
    Nodes,
    RFit,
    Totals,
    engine_weights,
    finite_response,
    read_parms,
    refuse_rows,
    times_offset,
)

_ERRORS = ("deviance", "sqrt")


@dataclass(frozen=True)
class Poisson(DevianceMethod):
    """A node's value is its shrunken event rate, then its weighted number of events."""

    name = "poisson"
    title = "Rate tree"
    printed_title = "Rates regression tree"
    estimate_name = "rate"
    estimate_phrase = "the event rate"
    axis_label = "event rate"
    summary_pattern = "  events={events},  estimated rate={yval} , mean deviance={risk}"
    interval = Rate
    interval_name = "quasi-Poisson"
    metric_labels: ClassVar[Mapping[str, Metric]] = {
        "concordance": Metric("Concordance", "fraction"),
        **DevianceMethod.metric_labels,
        "events": Metric("Events observed"),
        "expected": Metric("Events predicted"),
    }

    has_events = True
    may_be_overdispersed = True

    #: The coefficient of variation of the prior on the rates, or 0 for no shrinkage.
    shrink: float = 1.0
    #: How cross-validation scores a row: ``"deviance"`` or ``"sqrt"``.
    error: str = "deviance"

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        given = read_parms(parms, ("shrink", "method"))
        error = match_choice('parms["method"]', given.get("method", "deviance"), _ERRORS)
        shrink = given.get("shrink", float(error == "deviance"))
        # Its square and the reciprocal of that must both be finite.
        if not isinstance(shrink, Real) or not (shrink == 0 or 1e-100 < float(shrink) < 1e100):
            raise ValueError(f"shrink must be a finite number that is 0 or more, not {shrink!r}.")
        return cls(float(shrink), error)

    @property
    def parms(self) -> dict[str, Any]:
        return {"shrink": self.shrink, "method": self.error}

    @property
    def is_shrunk(self) -> bool:
        return self.shrink > 0

    @property
    def value_names(self) -> list[str]:
        return ["rate", "events"]

    def exposure_and_events(self, frame: ModelFrame) -> tuple[Floats, Floats]:
        """Each row's exposure, before any offset, and its events."""
        y = finite_response(frame).reshape(len(frame.index), -1)
        if frame.response.kind == "surv" and y.shape[1] == 3:
            y = np.column_stack([y[:, 1] - y[:, 0], y[:, 2]])
        if y.shape[1] > 2:
            raise ValueError(f"The response {frame.response.label} must be events, or cbind(time, events).")
        exposure = y[:, 0].copy() if y.shape[1] == 2 else np.ones(len(y))
        events = y[:, -1].copy()
        refuse_rows(frame, exposure <= 0, "Observation time must be > 0")
        refuse_rows(frame, events < 0, "The number of events must be >= 0")
        return exposure, events

    def target(self, frame: ModelFrame) -> Target:
        exposure, events = self.exposure_and_events(frame)
        return Target(
            POISSON,
            events,
            engine_weights(frame),
            times_offset(frame, exposure),
            shrink=self.shrink,
            root_error=self.error == "sqrt",
            width=2,
        )

    def response(self, frame: ModelFrame) -> Floats:
        events, exposure = self.outcomes(frame)
        return np.column_stack([exposure, events])

    def metrics(self, cases: Cases, value: Floats, event: int | None) -> dict[str, float]:
        events, exposure = self.outcomes(cases.frame)
        rate = value[cases.position, 0]
        metrics = super().metrics(cases, value, event)
        metrics["events"] = float(cases.weights @ events)
        metrics["expected"] = float(cases.weights @ (rate * exposure))
        return metrics

    def recorded_sums(self, tree: Nodes, moments: Floats | None) -> tuple[Floats, Floats]:
        exposure = self._exposure_from_rates(tree) if moments is None else moments[:, 0]
        return np.column_stack([tree.value[:, 1], exposure]), np.full(len(exposure), np.nan)

    def _exposure_from_rates(self, tree: Nodes) -> Floats:
        rate, events = tree.value.T
        # A node's rate is that of its rows together with some events at the root's rate.
        added = self.shrink**-2 if self.shrink else 0.0
        exposure = (events + added) / rate - added / rate[0]
        # A rate of 0 says nothing of the exposure. It is the parent's less the sibling's, if no row stops.
        parent = np.flatnonzero(~tree.is_leaf)
        left = parent + 1
        right = tree.right[parent]
        none_stopped = tree.n[left] + tree.n[right] == tree.n[parent]
        for child, sibling in ((left, right), (right, left)):
            unknown = none_stopped & (rate[child] == 0)
            exposure[child[unknown]] = exposure[parent[unknown]] - exposure[sibling[unknown]]
        return exposure

    def leaf_columns(
        self, value: Floats, totals: Totals, margins: Margins, event: int | None, whole: Floats
    ) -> dict[str, Any]:
        events, exposure = totals.sums.T
        return super().leaf_columns(value, totals, margins, event, whole) | {
            "events": events,
            "exposure": exposure,
        }

    def to_plain(self) -> dict[str, Any]:
        return {"shrink": self.shrink, "error": self.error}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], width: int) -> Self:
        require(field(saved, "error", str) in _ERRORS, "The error rule is unknown.")
        return cls(float(field(saved, "shrink", float, int)), saved["error"])

    @classmethod
    def from_r(cls, fit: RFit) -> Self:
        return cls(fit.parms["shrink"].item(), "deviance" if fit.parms["method"].item() == 1 else "sqrt")
