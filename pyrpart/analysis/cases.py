"""Rows whose outcome is known, with the node where each ends: the training rows, or new data.

Training rows that are passed as new data are recognised.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import first_few, warn
from pyrpart.formula import ModelFrame
from pyrpart.formula.expressions.evaluator import Evaluator
from pyrpart.formula.frame.subset_and_weights import (
    checked_groups,
    checked_weights,
    read_groups,
    read_weights,
)
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.model.tree import Tree
from pyrpart.text.exact_words import leaf_rules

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


def sums_by(group: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(group, values, count).astype(np.float64, copy=False)


def is_weighted(tree: Tree) -> bool:
    return bool((tree.wt != tree.n).any())


def _outcomes(fit: Model, newdata: Any, weights: Any) -> ModelFrame:
    """The rows of new data that have a response and an offset, without their predictors."""
    recipe = fit.recipe
    table = recipe.table_of(newdata)
    response, offset = recipe.outcome(newdata)
    gaps = np.isnan(response.values if offset is None else np.column_stack([response.values, offset]))
    missing = np.asarray(gaps.any(axis=1) if gaps.ndim > 1 else gaps)
    kept = np.flatnonzero(~missing)
    if not len(kept):
        raise ValueError(f"None of the {len(missing)} rows of newdata has a value for {response.label}.")

    index = table.index[kept]
    if weights is not None:
        weights = np.full(len(missing), weights) if isinstance(weights, Real) else weights
        weights = checked_weights(read_weights(weights, Evaluator(table), table.index).take(kept), index)
        if fit.weights_are_counts:
            rule = "The tree's weights were declared to be counts, so those of newdata must be whole numbers"
            if (fractional := weights != np.floor(weights)).any():
                raise ValueError(f"{rule}, which fails in rows {first_few(index[fractional])}.")
    elif is_weighted(fit.tree):
        warn(
            "The tree was grown with weights, and newdata has none, so each row counts once. "
            "Pass weights= as a column's name or an array, or weights=1 if that is what you want."
        )
    groups: tuple[Any, ...] = ()
    if fit.groups is not None and fit.groups in table:
        groups = checked_groups(read_groups(fit.groups, Evaluator(table), table.index), kept, index)
    elif fit.groups is not None:
        warn(
            f"The tree has groups, and newdata has no column {fit.groups!r} to hold them, so its rows are "
            "taken as independent. Add it. If each row is a group, fill it with the row numbers."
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
        *groups,
    )


def training_cases(fit: Model, feature: str) -> Cases:
    """The training rows, or an error saying that ``feature`` needs them."""
    training = fit.require_training(feature)
    return Cases(training.frame, training.position, is_new=False, weights_are_counts=fit.weights_are_counts)


def training_if_any(fit: Model) -> Cases | None:
    """None for a saved or imported model."""
    return training_cases(fit, "") if fit.training else None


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


def _shared_predictors(fit: Model, newdata: Any, x: Floats) -> dict[int, Floats]:
    """By variable: those that the tree consults, which ``x`` holds, and any others that the new data has."""
    shared = dict(zip(fit.router.needed, x, strict=True))
    table = fit.recipe.table_of(newdata)
    present = [var for var, each in enumerate(fit.variables) if all(name in table for name in each.columns)]
    others = [var for var in present if var not in shared]
    # A predictor that the tree does not use may hold anything.
    with contextlib.suppress(ValueError):
        shared.update(zip(others, fit.recipe.encode(newdata, others)[0], strict=True))
    return shared


def _fills_the_same_leaves(fit: Model, cases: Cases) -> bool:
    """All that a saved model can tell: whether each leaf gets just as many rows as in training."""
    is_leaf = fit.tree.is_leaf
    counts = np.bincount(cases.position, minlength=len(is_leaf))
    if is_leaf.sum() < _FEWEST_LEAVES or (counts != fit.tree.n)[is_leaf].any():
        return False
    # A designed experiment may be run again with the same predictors, so the outcomes must agree too.
    method = fit.splitter
    prediction = method.predictions(fit.tree.value)[cases.position]
    errors = method.error_weights(cases.frame) * method.row_errors(cases.frame, prediction)
    return np.allclose(sums_by(cases.position, errors, len(is_leaf))[is_leaf], fit.tree.dev[is_leaf])


def _training_rows_among(fit: Model, cases: Cases, x: Floats) -> Ints:
    """The positions of the cases that the tree is known to have been grown on.

    They are recognised if they are all the training rows, or still have their labels, or have values that are
    too rare to recur by chance.
    """
    every = np.arange(len(cases.position))
    if fit.training is None:
        is_same = len(every) == fit.tree.n[0] and fit.splitter.interval and _fills_the_same_leaves(fit, cases)
        return every if is_same else every[:0]
    training = fit.training.frame
    shared = _shared_predictors(fit, cases.newdata, x)
    old_predictors, old = _fingerprints(training, (training.x[var] for var in shared))
    with_outcome = (np.delete(column, cases.frame.omitted) for column in shared.values())
    new_predictors, new = _fingerprints(cases.frame, with_outcome)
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


def observe(fit: Model, newdata: Any, weights: Any, unseen: Unseen, feature: str) -> Cases:
    """The rows of ``newdata`` or, if it is None, the training rows, which ``feature`` then needs.

    A report places its rows once, and then passes those ``Cases`` as the ``newdata`` of each analysis.
    """
    if isinstance(newdata, Cases):
        return newdata
    if newdata is None:
        if weights is not None:
            raise ValueError("weights is for new data. The training rows keep the weights that rpart() had.")
        return training_cases(fit, feature)
    frame = _outcomes(fit, newdata, weights)
    x, _ = fit.recipe.encode(newdata, fit.router.needed, unseen)
    position = np.delete(fit.router.positions(x), frame.omitted)
    cases = Cases(frame, position, is_new=True, weights_are_counts=fit.weights_are_counts, newdata=newdata)

    seen = _training_rows_among(fit, cases, x)
    n_seen = len(seen)
    if n_seen == fit.tree.n[0] and len(position) <= n_seen + fit.n_omitted:
        # It is the table that the tree was grown from. The rows that na_action left out then go again.
        every = np.arange(len(frame.full_index))
        omitted = np.delete(every, np.delete(every, frame.omitted)[seen])
        frame = replace(frame.take(seen), omitted=omitted, full_index=frame.full_index)
        return replace(cases, frame=frame, position=position[seen], is_new=False)
    old_groups = fit.training and fit.training.frame.group_labels
    n_seen_groups = 0
    if old_groups is not None and frame.group_labels is not None:
        n_seen_groups = int(frame.group_labels.isin(old_groups).sum())
    if n_seen:
        warn(
            f"The tree was grown on {n_seen:,} of the {len(position):,} rows of newdata, so the "
            "figures flatter the tree. Pass only rows that it has not seen, or leave newdata out."
        )
    elif n_seen_groups:
        warn(
            f"{n_seen_groups:,} of the groups in newdata have the labels of training groups, so the figures "
            "may flatter the tree. Divide the data by group. If these are other groups, label them otherwise."
        )
    return replace(cases, n_seen=n_seen, n_seen_groups=n_seen_groups)


def cases_if_any(fit: Model, newdata: Any, weights: Any, unseen: Unseen) -> Cases | None:
    """New data, or else the training rows if the model has them."""
    if newdata is None and weights is None:
        return training_if_any(fit)
    return observe(fit, newdata, weights, unseen, "")


def rules_at(fit: Model, positions: Ints, cases: Cases | None) -> pd.Series:
    """The rule of the node at each position, by its number."""
    tree = fit.tree
    rules = leaf_rules(fit, inner=not tree.is_leaf[positions].all(), newdata=cases and cases.newdata)
    return rules.loc[tree.number[positions]]
