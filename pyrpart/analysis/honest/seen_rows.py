"""Recognising training rows that are passed as new data."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model

#: Fewer rows could agree by chance, in a table of a few categories.
_FEWEST_ALIKE = 10
#: New rows match training rows by chance about as often as those match each other. This many times as often,
#: plus a share for the rare repeats that a sample misses, is no chance.
_TIMES_CHANCE = 3
_RARE_REPEATS = 0.05
#: Fewer leaves of a saved classification tree could have the same counts by chance, in half of a table.
_FEWEST_LEAVES = 3
#: Knuth's multiplier for 64-bit hashing.
_MIXER = np.uint64(6364136223846793005)


@np.errstate(over="ignore")
def _mixed(prints: NDArray[np.uint64], columns: Iterable[Floats]) -> NDArray[np.uint64]:
    """A hash of each row's values in single precision, which is all that a file or a cast may have left."""
    for column in columns:
        # Adding 0 makes -0 into 0, and every gap gets the same bits.
        single = np.where(np.isnan(column), np.nan, column + 0.0).astype(np.float32)
        prints = (prints + single.view(np.uint32)) * _MIXER
        prints ^= prints >> np.uint64(32)
    return prints


def _fingerprints(frame: ModelFrame, x: Iterable[Floats]) -> tuple[pd.Series, pd.Series]:
    """A number for each row's predictors, and one for its predictors and outcome together."""
    of_predictors = _mixed(np.zeros(len(frame.index), np.uint64), x)
    of_rows = _mixed(of_predictors, np.atleast_2d(frame.response.values.T))
    return pd.Series(of_predictors), pd.Series(of_rows, frame.index)


def _shared_predictors(fit: Model, cases: Cases) -> tuple[list[int], Floats]:
    """The fit's predictors that the new data has too, and their values there."""
    recipe = fit.recipe
    table = recipe.table_of(cases.newdata)
    present = [var for var, each in enumerate(fit.variables) if all(name in table for name in each.columns)]
    try:
        x = recipe.encode(cases.newdata, present, "error")[0]
    except ValueError:
        # A predictor that the tree does not use may hold anything.
        present = fit.router.needed
        x = recipe.encode(cases.newdata, present, "missing")[0]
    return present, np.delete(x, cases.frame.omitted, axis=1) if len(cases.frame.omitted) else x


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


def training_rows_among(fit: Model, cases: Cases) -> Ints:
    """The positions of the cases that the tree is known to have been grown on.

    They are recognised if they are all the training rows, or still have their labels, or have values that are
    too rare to recur by chance.
    """
    every = np.arange(len(cases.position))
    if fit.training is None:
        is_same = len(every) == fit.tree.n[0] and fit.splitter.interval and _fills_the_same_leaves(fit, cases)
        return every if is_same else every[:0]
    training = fit.training.frame
    present, x = _shared_predictors(fit, cases)
    old_predictors, old = _fingerprints(training, (training.x[var] for var in present))
    new_predictors, new = _fingerprints(cases.frame, x)
    if len(old) == len(new) and np.array_equal(np.sort(old), np.sort(new)):
        return every
    is_known = new.isin(old).to_numpy()
    if is_known.sum() < _FEWEST_ALIKE:
        return every[:0]

    # Copies of one row, as up-sampling makes them, keep its label.
    old = old[~old.index.duplicated()]
    if old.index.nlevels == cases.frame.index.nlevels:
        namesake = old.index.get_indexer(cases.frame.index)
        labelled = every[namesake >= 0]
        if len(labelled) >= _FEWEST_ALIKE and (old.array[namesake[labelled]] == new.array[labelled]).all():
            return labelled
    is_too_often = is_known.mean() > _TIMES_CHANCE * old.duplicated(keep=False).mean() + _RARE_REPEATS
    # The same units may have been observed again, and then many have the same class by chance.
    have_same_outcomes = is_known.sum() >= (1 - _RARE_REPEATS) * new_predictors.isin(old_predictors).sum()
    return every[is_known] if is_too_often and have_same_outcomes else every[:0]


def count_training_groups(fit: Model, cases: Cases) -> int:
    """How many of the cases' groups the tree is known to have been grown on."""
    old = fit.training.frame.group_labels if fit.training else None
    new = cases.frame.group_labels
    return 0 if old is None or new is None else int(new.isin(old).sum())
