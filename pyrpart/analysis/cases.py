"""Rows whose outcome is known, with the node where each ends: the training rows, or new data."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from pyrpart.arrays import Floats, Ints
from pyrpart.errors import warn
from pyrpart.formula import ModelFrame
from pyrpart.formula.rows import checked_weights, read_weights
from pyrpart.formula.sources import Sources
from pyrpart.formula.table import as_table
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, locate
from pyrpart.model.tree import Tree


@dataclass(frozen=True, eq=False)
class Cases:
    #: For new data it has no predictors, and ``omitted`` lists the rows without an outcome.
    frame: ModelFrame
    #: Position in the tree of the node where each row ends.
    position: Ints
    is_new: bool

    @cached_property
    def weights(self) -> Floats:
        return self.frame.weights_or_ones

    @cached_property
    def weights_are_counts(self) -> bool:
        """As in R's ``survfit``, whole numbers count repeated rows, and others are sampling weights."""
        return bool((self.weights == np.floor(self.weights)).all())

    @property
    def description(self) -> str:
        """Such as ``"new data (80 rows; 3 without an outcome left out)"``."""
        frame, n = self.frame, len(self.position)
        size = f"{n:,} {'' if frame.weights is None else 'weighted '}row{'s' * (n != 1)}"
        if self.is_new and len(frame.omitted):
            size += f"; {len(frame.omitted):,} without an outcome left out"
        return f"{'new data' if self.is_new else 'the training data'} ({size})"


def sums_by(group: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(group, values, count).astype(np.float64, copy=False)


def is_weighted(tree: Tree) -> bool:
    return bool((tree.wt != tree.n).any())


def require_built_in(fit: Model, feature: str) -> None:
    if fit.method == "user":
        raise ValueError(
            f"{feature} needs a built-in method, as a user-written one does not say how to score a row. "
            "Compute it from predict() or xpred_rpart()."
        )


def subtree_end(tree: Tree, at: int) -> int:
    """The position after a node's last descendant. Those between are all below it."""
    last = at
    while not tree.is_leaf[last]:
        last = tree.right.item(last)
    return last + 1


def new_outcomes(fit: Model, newdata: Any, weights: Any) -> ModelFrame:
    """The rows of new data that have a response and an offset, without their predictors."""
    recipe = fit.recipe
    table = as_table(newdata, "newdata", recipe.data_columns if recipe.positional else None)
    response, offset = recipe.outcome(newdata)
    gaps = np.isnan(response.values if offset is None else np.column_stack([response.values, offset]))
    missing = np.asarray(gaps.any(axis=1) if gaps.ndim > 1 else gaps)
    kept = np.flatnonzero(~missing)
    if not len(kept):
        raise ValueError(f"None of the {len(missing)} rows of newdata has a value for {response.label}.")

    index = table.index[kept]
    if weights is not None:
        weights = np.full(len(missing), weights) if isinstance(weights, Real) else weights
        weights = checked_weights(read_weights(weights, Sources(table, {}), table.index).take(kept), index)
    elif is_weighted(fit.tree):
        warn(
            "The tree was grown with weights, and newdata has none, so each row counts once. "
            "Pass weights= as a column's name or an array, or weights=1 if that is what you want."
        )
    return ModelFrame(
        recipe,
        np.empty((0, len(kept))),
        response.take(kept),
        None if weights is None or (weights == 1).all() else weights,
        None if offset is None else offset[kept],
        index,
        np.flatnonzero(missing),
        table.index,
        False,
    )


def place(fit: Model, newdata: Any, outcomes: ModelFrame, unseen: Unseen) -> Cases:
    """The rows that ``new_outcomes`` kept, sent down a tree."""
    return Cases(outcomes, np.delete(locate(fit, newdata, unseen)[0], outcomes.omitted), is_new=True)


def refuse_lone_weights(newdata: Any, weights: Any) -> None:
    if newdata is None and weights is not None:
        raise ValueError("weights is for new data. The training rows keep the weights that rpart() had.")


def observe(fit: Model, newdata: Any, weights: Any, unseen: Unseen, feature: str) -> Cases:
    """The rows of ``newdata`` or, if it is None, the training rows, which ``feature`` then needs."""
    refuse_lone_weights(newdata, weights)
    if newdata is None:
        training = fit.require_training(feature)
        return Cases(training.frame, training.position, is_new=False)
    return place(fit, newdata, new_outcomes(fit, newdata, weights), unseen)
