"""Trees whose risk is a deviance: Poisson's for event rates, and Tweedie's and the gamma's for amounts."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import field, match_choice, require
from pyrpart.engine.criteria.unit_deviance import deviances
from pyrpart.engine.records import POISSON, TWEEDIE, Target
from pyrpart.formula import ModelFrame
from pyrpart.inference.confusion_and_roc import share
from pyrpart.inference.intervals import Margins, PositiveMean, Rate
from pyrpart.methods.base import (
    METRICS,
    Cases,
    Method,
    Metric,
    RFit,
    Totals,
    engine_weights,
    finite_response,
    read_parms,
    refuse_rows,
    single_response,
    times_offset,
)
from pyrpart.model.tree import Tree

_ERRORS = ("deviance", "sqrt")


class DevianceMethod(Method):
    """A row's mean is its node's value times its exposure, and its variance grows as a power of that mean."""

    error_name = "mean deviance"
    headline_metrics: tuple[str, ...] = ("deviance_explained",)

    offset_role = "multiplies"

    def outcomes(self, frame: ModelFrame, event: int | None = None) -> tuple[Floats, Floats]:
        target = self.target(frame)
        return target.y, target.exposure

    def row_errors(self, frame: ModelFrame, prediction: Floats) -> Floats:
        amount, exposure = self.outcomes(frame)
        expected = prediction * exposure
        return np.where(np.isnan(expected), np.nan, deviances(amount, expected, self.power))

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        amount, exposure = self.outcomes(frame)
        expected = value[:, 0] * exposure
        difference = amount - expected
        if kind == "usual":
            return difference
        if kind == "deviance":
            return np.sign(difference) * np.sqrt(deviances(amount, expected, self.power))
        return np.where(difference == 0, 0.0, share(difference, np.sqrt(expected**self.power)))

    def best_constant(self, frame: ModelFrame) -> float:
        amount, exposure = self.outcomes(frame)
        scaled = frame.weights_or_ones * exposure ** (1 - self.power)
        return float(share(scaled @ amount, scaled @ exposure))

    def metrics(self, cases: Cases, value: Floats, event: int | None) -> dict[str, float]:
        weights = cases.weights
        amount, exposure = self.outcomes(cases.frame)
        prediction = value[cases.position, 0]
        error = self.mean_error(cases.frame, prediction)
        null_error = self.mean_error(cases.frame, np.full(len(weights), self.best_constant(cases.frame)))
        return {
            "deviance": error * weights.sum(),
            "mean_deviance": error,
            "deviance_explained": 1 - error / null_error if null_error else np.nan,
            "events" if self.has_events else "total": float(weights @ amount),
            "expected": float(weights @ (prediction * exposure)),
        }

    def moments(self, frame: ModelFrame) -> Floats:
        precision = self.precisions(self.outcomes(frame)[1])
        return np.column_stack([precision, precision * frame.weights_or_ones])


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
    metric_labels = METRICS | {"expected": Metric("Events predicted")}

    has_events = True
    power = 1.0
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

    def recorded_sums(self, tree: Tree, moments: Floats | None) -> tuple[Floats, Floats]:
        exposure = self._exposure_from_rates(tree) if moments is None else moments[:, 0]
        return np.column_stack([tree.value[:, 1], exposure]), np.full(len(exposure), np.nan)

    def _exposure_from_rates(self, tree: Tree) -> Floats:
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
        columns = super().leaf_columns(value, totals, margins, event, whole)
        return columns | {"events": events, "exposure": exposure}

    def to_plain(self) -> dict[str, Any]:
        return {"shrink": self.shrink, "error": self.error}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], width: int) -> Self:
        require(field(saved, "error", str) in _ERRORS, "The error rule is unknown.")
        return cls(float(field(saved, "shrink", float, int)), saved["error"])

    @classmethod
    def from_r(cls, fit: RFit) -> Self:
        return cls(fit.parms["shrink"].item(), "deviance" if fit.parms["method"].item() == 1 else "sqrt")


@dataclass(frozen=True)
class Tweedie(DevianceMethod):
    """For amounts such as the sizes of claims. A node's value is its mean, per unit of any exp(offset)."""

    name = "tweedie"
    title = "Tweedie regression tree"
    printed_title = title
    estimate_name = "mean"
    estimate_phrase = "the mean"
    summary_pattern = "  mean={yval}, mean deviance={risk}"
    interval = PositiveMean
    interval_name = "log-scale t"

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

    def target(self, frame: ModelFrame) -> Target:
        label = frame.response.label
        if frame.response.kind == "factor":
            raise ValueError(f'method="{self.name}" needs numbers, and {label} holds text or categories.')
        y = single_response(frame, self.name)
        outside, allowed = (y <= 0, "> 0") if self.power == 2 else (y < 0, ">= 0")
        refuse_rows(frame, outside, f'With method="{self.name}", the response {label} must be {allowed}')
        exposure = times_offset(frame, np.ones(len(y)))
        return Target(TWEEDIE, y, engine_weights(frame), exposure, power=self.power)

    def moments(self, frame: ModelFrame) -> Floats:
        """The deviance does not give the variance, so squares are kept too."""
        amount, exposure = self.outcomes(frame)
        return np.column_stack([super().moments(frame), self.precisions(exposure) * (amount / exposure) ** 2])

    def recorded_sums(self, tree: Tree, moments: Floats | None) -> tuple[Floats, Floats]:
        mean = tree.value[:, 0]
        precision, raw_squares = (tree.wt, np.nan) if moments is None else moments[:, [0, 2]].T
        squares = np.maximum(raw_squares - precision * mean**2, 0)
        return np.column_stack([mean * precision, precision]), squares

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
