"""Trees for amounts whose variance grows as a power of their mean, such as the sizes of claims."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import field
from pyrpart.engine.records import TWEEDIE, Target
from pyrpart.formula import ModelFrame
from pyrpart.inference.intervals import PositiveMean
from pyrpart.methods.base import (
    Cases,
    DevianceMethod,
    Metric,
    Nodes,
    engine_weights,
    read_parms,
    refuse_rows,
    single_response,
    times_offset,
)


@dataclass(frozen=True)
class Tweedie(DevianceMethod):
    """A node's value is its mean, per unit of exp(offset) if there is one, and its risk is its deviance."""

    name = "tweedie"
    title = "Tweedie regression tree"
    printed_title = title
    estimate_name = "mean"
    estimate_phrase = "the mean"
    summary_pattern = "  mean={yval}, mean deviance={risk}"
    interval = PositiveMean
    interval_name = "log-scale t"
    metric_labels: ClassVar[Mapping[str, Metric]] = {
        **DevianceMethod.metric_labels,
        "total": Metric("Total observed"),
        "expected": Metric("Total predicted"),
    }

    # A response can be in exact proportion to its offset.
    may_have_no_risk = True
    n_moments = 3

    #: From 1, which is Poisson's, to 2, which is the gamma's. Between them the response may be exactly 0.
    power: float = 1.5

    def __post_init__(self) -> None:
        if isinstance(self.power, bool) or not isinstance(self.power, Real) or not 1 <= self.power <= 2:
            raise ValueError(f"power must be a number from 1 to 2, not {self.power!r}.")
        object.__setattr__(self, "power", float(self.power))

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        return cls(**read_parms(parms, ("power",)))

    @property
    def parms(self) -> dict[str, float] | None:
        return {"power": self.power}

    @property
    def variance_power(self) -> float:
        return self.power

    def target(self, frame: ModelFrame) -> Target:
        label = frame.response.label
        if frame.response.kind == "factor":
            raise ValueError(f'method="{self.name}" needs numbers, and {label} holds text or categories.')
        y = single_response(frame, self.name)
        outside, allowed = (y <= 0, "> 0") if self.power == 2 else (y < 0, ">= 0")
        refuse_rows(frame, outside, f'With method="{self.name}", the response {label} must be {allowed}')
        exposure = times_offset(frame, np.ones(len(y)))
        return Target(TWEEDIE, y, engine_weights(frame), exposure, power=self.power)

    def metrics(self, cases: Cases, value: Floats, event: int | None) -> dict[str, float]:
        amount, exposure = self.outcomes(cases.frame)
        metrics = super().metrics(cases, value, event)
        metrics["total"] = float(cases.weights @ amount)
        metrics["expected"] = float(cases.weights @ (value[cases.position, 0] * exposure))
        return metrics

    def moments(self, frame: ModelFrame) -> Floats:
        """The deviance does not give the variance, so squares are kept too."""
        amount, exposure = self.outcomes(frame)
        return np.column_stack([super().moments(frame), self.precisions(exposure) * (amount / exposure) ** 2])

    def recorded_sums(self, tree: Nodes, moments: Floats | None) -> tuple[Floats, Floats]:
        mean = tree.value[:, 0]
        precision, raw_squares = (tree.wt, np.nan) if moments is None else moments[:, [0, 2]].T
        return np.column_stack([mean * precision, precision]), np.maximum(
            raw_squares - precision * mean**2, 0
        )

    def to_plain(self) -> dict[str, Any]:
        return {"power": self.power}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], width: int) -> Self:
        return cls(field(saved, "power", float, int))


@dataclass(frozen=True)
class Gamma(Tweedie):
    """The Tweedie tree of power 2: a positive response whose spread is in proportion to its mean."""

    name = "gamma"
    title = "Gamma regression tree"
    printed_title = title

    power: float = 2.0

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        if parms is not None and parms != {}:
            raise ValueError(f'method="{cls.name}" has no parms. For another power, use method="tweedie".')
        return cls()

    @property
    def parms(self) -> None:
        return None
