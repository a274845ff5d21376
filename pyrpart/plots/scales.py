"""A variable of any kind, laid along an axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.formula import Variable
from pyrpart.plots.canvas import LITERAL
from pyrpart.plots.lettering import shortened
from pyrpart.text.conditions import Condition

#: The most levels that are named on an axis or in a legend.
MOST_NAMED = 30


@dataclass(frozen=True)
class Scale:
    """An axis's range, and where the rows stand on it."""

    variable: Variable
    #: Each row's place. The rows of one level are scattered around its code.
    places: Floats
    low: float
    high: float

    @classmethod
    def of(cls, variable: Variable, values: Floats, marks: Sequence[float], seed: int) -> "Scale":
        """A scale that takes in the values and the ``marks``."""
        if variable.is_factor or variable.kind == "logical":
            low, high = (1, len(variable.levels)) if variable.is_factor else (0, 1)
            jitter = np.random.default_rng(seed).uniform(-0.3, 0.3, len(values))
            return cls(variable, values + jitter, low - 0.5, high + 0.5)
        known = np.concatenate([values, marks])
        known = known[np.isfinite(known)]
        low, high = (known.min(), known.max()) if len(known) else (0, 1)
        margin = (0.05 if len(values) else 0.3) * ((high - low) or abs(high) or 1)
        return cls(variable, values, low - margin, high + margin)

    def spans(self, condition: Condition | None) -> list[tuple[float, float]]:
        """The stretches of the axis where a condition holds."""
        if condition is None:
            return [(self.low, self.high)]
        if condition.levels is not None:
            levels = np.array(condition.levels)
            runs = np.split(levels, np.flatnonzero(np.diff(levels) > 1) + 1)
            return [(run[0] + 0.5, run[-1] + 1.5) for run in runs if len(run)]
        low = self.low if condition.low is None else condition.low
        high = self.high if condition.high is None else condition.high
        return [(min(max(low, self.low), self.high), min(max(high, self.low), self.high))]

    def mark(self, axis: Any) -> None:
        """Name the axis and its ticks."""
        from matplotlib.ticker import FuncFormatter, MaxNLocator

        variable = self.variable
        unit = f" ({variable.unit})" if variable.kind == "duration" else ""
        axis.set_label_text(shortened(variable.label, 60) + unit, **LITERAL)
        slanted = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if axis.axis_name == "x" else {}
        if variable.is_factor:
            step = math.ceil(len(variable.levels) / MOST_NAMED) or 1
            names = [shortened(level, 24) for level in variable.levels[::step]]
            crowded = len(names) * max(map(len, names), default=0) > 50
            axis.set_ticks(
                range(1, len(variable.levels) + 1, step), names, **LITERAL, **(slanted if crowded else {})
            )
        elif variable.kind == "logical":
            axis.set_ticks([0, 1], ["FALSE", "TRUE"])
        elif variable.kind in ("date", "datetime"):
            axis.set_major_locator(MaxNLocator(4, integer=True))
            axis.set_major_formatter(
                FuncFormatter(lambda value, _: variable.cut_text(value).replace(" ", "\n"))
            )
