"""Regression trees."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pyrpart.engine.records import ANOVA, Target
from pyrpart.errors import warn
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Method, engine_weights, finite_response, read_parms


@dataclass(frozen=True)
class Anova(Method):
    """A node's value is its mean, and its risk its sum of squares."""

    name: ClassVar[str] = "anova"

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> "Anova":
        if read_parms(parms, ("prior", "loss", "split", "shrink", "method")):
            warn('A regression tree has no parms, so they are ignored. Did you mean method="class"?')
        return cls()

    @property
    def value_names(self) -> list[str]:
        return ["yval"]

    def target(self, frame: ModelFrame) -> Target:
        y = finite_response(frame)
        if y.ndim > 1 and y.shape[1] > 1:
            raise ValueError(
                f'method="anova" needs one response column, and {frame.response.label} has several.'
            )
        y = y.reshape(-1)
        return Target(ANOVA, y if frame.offset is None else y - frame.offset, engine_weights(frame))
