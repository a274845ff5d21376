"""What passes between a method and the code that scores, reports on or imports a tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd

from pyrpart.arrays import Bools, Floats, Ints
from pyrpart.formula import ModelFrame


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows whose outcome is known, with the node where each ends: the training rows, or new data."""

    #: For new data it has no predictors, and ``omitted`` lists the rows without an outcome.
    frame: ModelFrame
    #: Position in the tree of the node where each row ends.
    position: Ints
    is_new: bool
    #: Whether a weight is a number of identical rows. If not, only the weights' ratios mean anything.
    weights_are_counts: bool = False

    @cached_property
    def weights(self) -> Floats:
        return self.frame.weights_or_ones

    @property
    def effective_size(self) -> float:
        """How many independent rows these are worth: their count, or else Kish's effective sample size."""
        if self.weights_are_counts:
            return float(self.weights.sum())
        relative = self.weights / self.weights.max()
        return float(relative.sum() ** 2 / (relative @ relative))

    @property
    def description(self) -> str:
        """Such as ``"new data (80 rows; 3 without an outcome left out)"``."""
        n = len(self.position)
        size = f"{n:,} {'' if self.frame.weights is None else 'weighted '}row{'s' * (n != 1)}"
        if self.is_new and len(self.frame.omitted):
            size += f"; {len(self.frame.omitted):,} without an outcome left out"
        return f"{'new data' if self.is_new else 'the training data'} ({size})"

    def total(self, values: Floats | float, n_nodes: int) -> Floats:
        """The weighted sum of the values of the rows that end at each node."""
        return np.bincount(self.position, self.weights * values, n_nodes).astype(np.float64, copy=False)

    def totals(self, columns: Floats, n_nodes: int) -> Floats:
        """``total`` for each column of a table."""
        return np.column_stack([self.total(column, n_nodes) for column in columns.T])


class Nodes(Protocol):
    """What a method may read of a ``Tree``. A node's left child comes straight after it."""

    @property
    def n(self) -> Ints: ...
    @property
    def wt(self) -> Floats: ...
    @property
    def dev(self) -> Floats: ...
    @property
    def value(self) -> Floats: ...
    @property
    def right(self) -> Ints: ...
    @property
    def is_leaf(self) -> Bools: ...


class Totals(NamedTuple):
    """Sums over the rows of some nodes, with a row for each node."""

    n: Ints
    weight: Floats
    #: The weight that is worth one independent row: 1 for counts, and otherwise Kish's. NaN if unknown.
    unit: Floats
    #: What ``Method.outcome_sums`` gives.
    sums: Floats


class Metric(NamedTuple):
    """How a report shows one of ``Method.metrics``."""

    label: str
    #: A percentage, a number that is at most 1, or a number on the scale of the data.
    scale: Literal["share", "fraction", "number"] = "number"


class RFit(NamedTuple):
    """What an ``rpart`` object of R's says about its method."""

    #: Each of ``fit$parms`` that is numeric, flat and in R's order, which is by column.
    parms: Mapping[str, Floats]
    #: The root's row of ``tree.value``.
    root: Floats
    #: The response's levels, if it is a factor, and the Python value that stands for each.
    levels: tuple[str, ...]
    labels: pd.Index
    ordered: bool
    #: The names within ``parms = list(...)`` in the call, as they were typed.
    typed_parms: tuple[str, ...]
