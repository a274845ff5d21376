"""The figures that R's ``extra`` argument selects for each node."""

import math
from typing import Any

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import whole_number
from pyrpart.model.model import Model
from pyrpart.text.rounding import MOST_DIGITS, USUAL_DIGITS

#: Values of ``extra`` that show a probability for every class.
EVERY_CLASS = (4, 5, 9)


class ClassFigures:
    """A classification tree's figures, with a row for each node and a column for each class."""

    def __init__(self, fit: Model, event: Any = None) -> None:
        classes = fit.splitter.classes
        assert classes is not None
        self.names = list(classes.levels)
        position = fit.splitter.event_position(event)
        if position is not None and position >= len(self.names):
            raise ValueError(
                f"No training row is of the class {event!r}, so there is nothing to show for it."
            )
        #: Positions in ``names``: of the class of interest, which in R is the second, and of each node's.
        self.event = 1 if position is None else position
        self.fitted = fit.tree.value[:, 0].astype(np.int64) - 1
        self.counts = classes.counts(fit.tree.value)
        self.probabilities = classes.probabilities(fit.tree.value)
        self.weights = fit.tree.wt

    @property
    def fitted_names(self) -> list[str]:
        return [self.names[at] for at in self.fitted.tolist()]

    def of_fitted(self, table: Floats) -> Floats:
        """Each node's entry for its fitted class."""
        return table[np.arange(len(table)), self.fitted]

    def table(self, extra: int) -> Floats:
        """Probabilities within the node or, for ``extra`` 9 to 11, relative to all observations."""
        if extra < 9:
            return self.probabilities
        return self.probabilities * self.weights[:, None] / self.weights[0]

    def single(self, extra: int) -> Floats:
        """The one probability that ``extra`` 6, 7, 8, 10 and 11 show."""
        if extra == 8:
            return self.of_fitted(self.probabilities)
        has_event = self.event < len(self.names)
        return self.table(extra)[:, self.event] if has_event else np.zeros(len(self.fitted))


def percentages(fit: Model) -> Floats:
    """Each node's percentage of the total weight."""
    return 100 * fit.tree.wt / fit.tree.wt[0]


def read_extra(fit: Model, extra: int | str, event: Any = None) -> tuple[int, bool]:
    """``extra`` as a number from 0 to 11, and whether 100 was added to ask for the percentage."""
    method = fit.splitter
    if isinstance(extra, str):
        if not extra or not "auto".startswith(extra.lower()):
            raise ValueError(f'extra must be "auto" or a number, not {extra!r}.')
        has_event = method.event_position(event) is not None
        for_classes = 6 if has_event else 4
        return for_classes if method.has_classes else int(method.has_events), True
    percent, kind = divmod(whole_number("extra", extra), 100)
    if percent not in (0, 1) or kind > 11:
        raise ValueError(f'extra must be "auto", 0 to 11, or 100 to 111, not {extra}.')
    largest = 2 if method.has_events else 1
    if kind > largest and not (method.has_classes or method.labels_pictures):
        legal = '"class", "poisson" and "exp"' if kind == 2 else '"class"'
        raise ValueError(
            f"extra={extra} is legal only for {legal} models and probability trees, and this one is "
            f'"{fit.method}". Use 0 to {largest}, or add 100 for the percentage.'
        )
    return kind, bool(percent)


def default_decimals(fit: Model, event: Any = None) -> int:
    """R gives a probability two decimals, which would show a rare event's as 0.00 in every leaf.

    A probability tree has no text of R's to copy, so it gives the root's probability two significant digits.
    """
    if not fit.splitter.predicts_probabilities or fit.splitter.event_position(event) is None:
        return USUAL_DIGITS
    root = ClassFigures(fit, event).single(6).item(0)
    rarer = min(root, 1 - root)
    return min(1 - math.floor(math.log10(rarer)), MOST_DIGITS) if rarer > 0 else USUAL_DIGITS


def decimals_text(probability: float, decimals: int) -> str:
    """A probability without its leading zero.

    >>> decimals_text(0.25, 2), decimals_text(1, 2)
    ('.25', '1.00')
    """
    return f"{probability:.{decimals}f}".removeprefix("0")
