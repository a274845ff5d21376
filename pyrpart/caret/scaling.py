"""caret's ``preProcess = c("center", "scale")``, which is learnt anew from each resample."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.checks import require
from pyrpart.formula import ModelFrame, Variable
from pyrpart.formula.dummies import number_code
from pyrpart.formula.frozen import literal
from pyrpart.formula.vector import numbers
from pyrpart.rbase.sums import r_mean, r_variance

#: The steps, with R's word for a column that has been through each.
_STEPS = {"center": "centered", "scale": "scaled"}


def read_steps(pre_process: Any) -> tuple[str, ...]:
    steps = () if pre_process is None else tuple(dict.fromkeys(np.ravel(pre_process).tolist()))
    require(
        set(steps) <= set(_STEPS),
        f'pre_process takes "center" and "scale", not {pre_process!r}. Do anything else to the data first.',
    )
    return steps


def describe_steps(steps: tuple[str, ...], frame: ModelFrame) -> str:
    """The line of R's printout, with the number of columns that each step changed."""
    if not steps:
        return "No pre-processing"
    n_numbers = sum(each.kind == "number" for each in frame.recipe.variables)
    counts = {**{_STEPS[step]: n_numbers for step in steps}, "ignore": len(frame.x) - n_numbers}
    return (
        "Pre-processing: " + ", ".join(f"{word} ({count})" for word, count in counts.items() if count) + " "
    )


@dataclass(frozen=True, eq=False)
class Scaling:
    """What to subtract from each predictor, and what to divide it by then."""

    centres: Floats
    spreads: Floats

    @classmethod
    def learn(cls, frame: ModelFrame, steps: tuple[str, ...]) -> "Scaling":
        centres = np.zeros(len(frame.x))
        spreads = np.ones(len(frame.x))
        for at, variable in enumerate(frame.recipe.variables):
            if variable.kind != "number":
                continue
            known = frame.x[at][np.isfinite(frame.x[at])]
            # R's rounding matters: it decides the side of a held-out value that lies just on a cut.
            if "center" in steps and len(known):
                centres[at] = r_mean(known)
            if "scale" in steps and len(known) > 1:
                spreads[at] = math.sqrt(r_variance(known)) or 1.0
        return cls(centres, spreads)

    def apply(self, frame: ModelFrame) -> ModelFrame:
        """The frame with its numbers changed, and with a recipe that changes new data in the same way."""
        variables = tuple(map(_scaled, frame.recipe.variables, self.centres, self.spreads))
        x = (frame.x - self.centres[:, None]) / self.spreads[:, None]
        return replace(frame, recipe=replace(frame.recipe, variables=variables), x=x)


def _scaled(variable: Variable, centre: float, spread: float) -> Variable:
    if variable.kind != "number":
        return variable
    expression = f"({number_code(variable)} - ({literal(numbers(centre))})) / {literal(numbers(spread))}"
    return Variable(variable.label, "number", expression=expression)
