"""Recognising training rows that are passed as new data."""

from typing import Any

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model

#: Fewer rows could agree in their labels and values by chance, in a table of a few categories.
_FEWEST_ALIKE = 10
#: Fewer leaves of a saved classification tree could have the same counts by chance, in half of a table.
_FEWEST_LEAVES = 3


def _are_equal(first: Floats, second: Floats) -> bool:
    return np.array_equal(first, second, equal_nan=True)


def _outcomes(frame: ModelFrame) -> Floats:
    return np.atleast_2d(frame.response.values.T)


def _in_order(columns: Floats) -> Floats:
    return columns[:, np.lexsort(columns)]


def _both_tables(fit: Model, training: ModelFrame, newdata: Any, new: ModelFrame) -> tuple[Floats, Floats]:
    """The outcomes and predictors of the training rows and of the new ones, with a column for each row."""
    recipe = fit.recipe
    table = recipe.table_of(newdata)
    present = [var for var, each in enumerate(fit.variables) if all(name in table for name in each.columns)]
    try:
        x = recipe.encode(newdata, present, "error")[0]
    except ValueError:
        # A predictor that the tree does not use may hold anything.
        present = fit.router.needed
        x = recipe.encode(newdata, present, "missing")[0]
    x = np.delete(x, new.omitted, axis=1)
    return np.vstack([_outcomes(training), training.x[present]]), np.vstack([_outcomes(new), x])


def _shared_labels(training: ModelFrame, new: ModelFrame) -> tuple[Ints, Ints]:
    """The positions, in each table, of the rows whose label is in both."""
    if not training.index.is_unique or training.index.nlevels != new.index.nlevels:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    old = training.index.get_indexer(new.index)
    return old[old >= 0], np.flatnonzero(old >= 0)


def _fills_the_same_leaves(fit: Model, cases: Cases) -> bool:
    """All that a saved model can tell: whether each leaf gets just as many rows as in training."""
    is_leaf = fit.tree.is_leaf
    counts = np.bincount(cases.position, minlength=len(is_leaf))
    if is_leaf.sum() < _FEWEST_LEAVES or (counts != fit.tree.n)[is_leaf].any():
        return False
    # A designed experiment may be run again with the same predictors, so the outcomes must agree too.
    method = fit.splitter
    errors = method.error_weights(cases.frame) * method.row_errors(
        cases.frame, method.predictions(fit.tree.value)[cases.position]
    )
    return bool(
        np.allclose(np.bincount(cases.position, errors, len(is_leaf))[is_leaf], fit.tree.dev[is_leaf])
    )


def training_rows_among(fit: Model, newdata: Any, cases: Cases) -> Ints:
    """The positions of the cases that the tree is known to have been grown on.

    They are recognised if they are all the training rows, in any order, or if they still have their labels.
    """
    new = cases.frame
    n = len(cases.position)
    every = np.arange(n)
    none = every[:0]
    if fit.training is None:
        is_same = n == fit.tree.n[0] and fit.splitter.interval and _fills_the_same_leaves(fit, cases)
        return every if is_same else none
    training = fit.training.frame
    old_outcomes = _outcomes(training)
    new_outcomes = _outcomes(new)
    old_rows, new_rows = _shared_labels(training, new)
    # The outcomes settle nearly every case, and spare reading the predictors again.
    may_be_all = n == len(training.index) and _are_equal(np.sort(old_outcomes), np.sort(new_outcomes))
    may_be_some = len(old_rows) >= _FEWEST_ALIKE and _are_equal(
        old_outcomes[:, old_rows], new_outcomes[:, new_rows]
    )
    if not (may_be_all or may_be_some):
        return none
    old_table, new_table = _both_tables(fit, training, newdata, new)
    if may_be_some and _are_equal(old_table[:, old_rows], new_table[:, new_rows]):
        return new_rows
    return every if may_be_all and _are_equal(_in_order(old_table), _in_order(new_table)) else none
