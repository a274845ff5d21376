"""Regression trees."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import warn
from pyrpart.engine.records import ANOVA, Target
from pyrpart.formula import ModelFrame
from pyrpart.inference.intervals import Mean
from pyrpart.methods.base import Cases, Method, engine_weights, read_parms, single_response
from pyrpart.model.tree import Tree


@dataclass(frozen=True)
class Anova(Method):
    """A node's value is its mean, and its risk its sum of squares."""

    name = "anova"
    title = "Regression tree"
    printed_title = "Regression tree"
    estimate_name = "mean"
    estimate_phrase = "the mean"
    summary_pattern = "  mean={yval}, MSE={risk}"
    error_name = "mean squared error"
    interval = Mean
    interval_name = "t"
    headline_metrics = ("rmse", "r2")

    is_least_squares = True
    offset_role = "added"

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        if read_parms(parms, ("prior", "loss", "split", "shrink", "method")):
            warn('A regression tree has no parms, so they are ignored. Did you mean method="class"?')
        return cls()

    def target(self, frame: ModelFrame) -> Target:
        y = single_response(frame, self.name)
        return Target(ANOVA, y if frame.offset is None else y - frame.offset, engine_weights(frame))

    def row_errors(self, frame: ModelFrame, prediction: Floats) -> Floats:
        return (self.response(frame) - prediction) ** 2

    def metrics(self, cases: Cases, value: Floats, event: int | None) -> dict[str, float]:
        y = self.response(cases.frame)
        weights = cases.frame.weights
        prediction = value[cases.position, 0]
        mean_square = self.mean_error(cases.frame, prediction)
        variance = self.mean_error(cases.frame, np.full(len(y), self.best_constant(cases.frame)))
        # The mean of a constant need not be that constant, which would leave a trace of variance.
        varies = np.ptp(y) > 0 and variance > 0
        return {
            "rmse": mean_square**0.5,
            "mae": np.average(np.abs(y - prediction), weights=weights),
            "r2": 1 - mean_square / variance if varies else np.nan,
            "bias": np.average(prediction - y, weights=weights),
        }

    def recorded_sums(self, tree: Tree, moments: Floats | None) -> tuple[Floats, Floats]:
        return np.column_stack([tree.value[:, 0] * tree.wt, tree.wt]), tree.dev
