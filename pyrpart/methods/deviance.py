"""What the methods share whose risk is a deviance, and whose offset multiplies the prediction."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.engine.criteria.unit_deviance import deviances
from pyrpart.formula import ModelFrame
from pyrpart.inference.confusion import share
from pyrpart.methods.base import Cases, Method, Metric


class DevianceMethod(Method):
    """A row's mean is its node's value times its exposure, and its variance grows as a power of that mean."""

    error_name = "mean deviance"
    metric_labels: ClassVar[Mapping[str, Metric]] = {
        "deviance": Metric("Deviance"),
        "mean_deviance": Metric("Mean deviance"),
        "deviance_explained": Metric("Deviance explained", "share"),
        "calibration_slope": Metric("Calibration slope", "fraction"),
    }

    offset_role = "multiplies"

    @property
    def variance_power(self) -> float:
        return 1.0

    def precisions(self, exposure: Floats) -> Floats:
        return exposure ** (2 - self.variance_power)

    def outcomes(self, frame: ModelFrame, event: int | None = None) -> tuple[Floats, Floats]:
        target = self.target(frame)
        return target.y, target.exposure

    def row_errors(self, frame: ModelFrame, prediction: Floats) -> Floats:
        amount, exposure = self.outcomes(frame)
        expected = prediction * exposure
        return np.where(np.isnan(expected), np.nan, deviances(amount, expected, self.variance_power))

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        amount, exposure = self.outcomes(frame)
        expected = value[:, 0] * exposure
        difference = amount - expected
        if kind == "usual":
            return difference
        if kind == "deviance":
            return np.sign(difference) * np.sqrt(deviances(amount, expected, self.variance_power))
        return np.where(difference == 0, 0.0, share(difference, np.sqrt(expected**self.variance_power)))

    def best_constant(self, frame: ModelFrame) -> float:
        amount, exposure = self.outcomes(frame)
        scaled = frame.weights_or_ones * exposure ** (1 - self.variance_power)
        return float(share(scaled @ amount, scaled @ exposure))

    def metrics(self, cases: Cases, value: Floats, event: int | None) -> dict[str, float]:
        weights = cases.weights
        error = self.mean_error(cases.frame, value[cases.position, 0])
        null_error = self.mean_error(cases.frame, np.full(len(weights), self.best_constant(cases.frame)))
        return {
            "deviance": error * weights.sum(),
            "mean_deviance": error,
            "deviance_explained": 1 - error / null_error if null_error else np.nan,
        }

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        return ("deviance_explained",)

    def moments(self, frame: ModelFrame) -> Floats:
        precision = self.precisions(self.outcomes(frame)[1])
        return np.column_stack([precision, precision * frame.weights_or_ones])
