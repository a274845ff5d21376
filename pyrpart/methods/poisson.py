"""Trees for event rates."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.engine.records import POISSON, Target
from pyrpart.errors import match_choice
from pyrpart.formula import ModelFrame
from pyrpart.formula.operators import from_libm
from pyrpart.methods.base import Method, engine_weights, finite_response, read_parms, refuse_rows


@dataclass(frozen=True)
class Poisson(Method):
    """A node's value is its shrunken event rate, then its weighted number of events."""

    name: ClassVar[str] = "poisson"

    #: The coefficient of variation of the prior on the rates, or 0 for no shrinkage.
    shrink: float = 1.0
    #: How cross-validation scores a row: ``"deviance"`` or ``"sqrt"``.
    error: str = "deviance"

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        given = read_parms(parms, ("shrink", "method"))
        error = match_choice('parms["method"]', given.get("method", "deviance"), ("deviance", "sqrt"))
        shrink = given.get("shrink", float(error == "deviance"))
        if not isinstance(shrink, Real) or not (shrink == 0 or 1e-100 < float(shrink) < 1e100):
            raise ValueError(f"shrink must be a finite number that is 0 or more, not {shrink!r}.")
        return cls(float(shrink), error)

    @property
    def parms(self) -> dict[str, Any]:
        return {"shrink": self.shrink, "method": self.error}

    @property
    def value_names(self) -> list[str]:
        return ["rate", "events"]

    def counts(self, frame: ModelFrame) -> tuple[Floats, Floats]:
        """Each row's exposure, before any offset, and its events."""
        y = finite_response(frame).reshape(len(frame.index), -1)
        if frame.response.kind == "surv" and y.shape[1] == 3:
            y = np.column_stack([y[:, 1] - y[:, 0], y[:, 2]])
        if y.shape[1] > 2:
            raise ValueError(f"The response {frame.response.label} must be events, or cbind(time, events).")
        exposure, events = y[:, 0].copy() if y.shape[1] == 2 else np.ones(len(y)), y[:, -1].copy()
        refuse_rows(frame, exposure <= 0, "Observation time must be > 0")
        refuse_rows(frame, events < 0, "The number of events must be >= 0")
        return exposure, events

    def target(self, frame: ModelFrame) -> Target:
        exposure, events = self.counts(frame)
        if frame.offset is not None:
            with np.errstate(over="ignore"):
                exposure = exposure * from_libm(np.exp(frame.offset), math.exp, frame.offset)
            refuse_rows(frame, ~((exposure > 0) & (exposure < np.inf)), "exp(offset) must be finite and > 0")
        weight = engine_weights(frame)
        return Target(
            POISSON, events, weight, exposure, shrink=self.shrink, root_error=self.error == "sqrt", width=2
        )

    def response(self, frame: ModelFrame) -> Floats:
        target = self.target(frame)
        return np.column_stack([target.exposure, target.y])

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        target = self.target(frame)
        events, expected = target.y, value[:, 0] * target.exposure
        if kind == "usual":
            return events - expected
        with np.errstate(divide="ignore", invalid="ignore"):
            if kind == "pearson":
                return np.where(events == expected, 0.0, (events - expected) / np.sqrt(expected))
            return np.sign(events - expected) * np.sqrt(poisson_deviance(events, expected))


def poisson_deviance(events: Floats, expected: Floats) -> Floats:
    """Each row's deviance."""
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = np.where(events > 0, events * np.log(events / expected), 0.0)
    return np.maximum(2 * (surprise - (events - expected)), 0.0)
