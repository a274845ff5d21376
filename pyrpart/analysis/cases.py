"""Rows whose outcome is known, with the node where each ends: the training rows, or new data."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from pyrpart.analysis.honest.seen_rows import count_training_groups, training_rows_among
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
from pyrpart.model.predict import Unseen, locate
from pyrpart.model.tree import Tree


def sums_by(group: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(group, values, count).astype(np.float64, copy=False)


def is_weighted(tree: Tree) -> bool:
    return bool((tree.wt != tree.n).any())


def new_outcomes(fit: Model, newdata: Any, weights: Any) -> ModelFrame:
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


def place(fit: Model, newdata: Any, outcomes: ModelFrame, unseen: Unseen) -> Cases:
    """The rows that ``new_outcomes`` kept, sent down a tree."""
    position = np.delete(locate(fit, newdata, unseen)[0], outcomes.omitted)
    return Cases(outcomes, position, is_new=True, weights_are_counts=fit.weights_are_counts, newdata=newdata)


def refuse_lone_weights(newdata: Any, weights: Any) -> None:
    if newdata is None and weights is not None:
        raise ValueError("weights is for new data. The training rows keep the weights that rpart() had.")


def _as_in_training(cases: Cases, seen: Ints) -> Cases:
    """The table that the tree was grown from, without the rows that ``na_action`` left out then."""
    frame = cases.frame
    is_omitted = np.ones(len(frame.full_index), bool)
    is_omitted[np.delete(np.arange(len(is_omitted)), frame.omitted)[seen]] = False
    frame = replace(frame.take(seen), omitted=np.flatnonzero(is_omitted), full_index=frame.full_index)
    return replace(cases, frame=frame, position=cases.position[seen], is_new=False)


def training_cases(fit: Model, feature: str) -> Cases:
    """The training rows, or an error saying that ``feature`` needs them."""
    training = fit.require_training(feature)
    return Cases(training.frame, training.position, is_new=False, weights_are_counts=fit.weights_are_counts)


def training_if_any(fit: Model) -> Cases | None:
    """None for a saved or imported model."""
    return training_cases(fit, "") if fit.training else None


def observe(fit: Model, newdata: Any, weights: Any, unseen: Unseen, feature: str) -> Cases:
    """The rows of ``newdata`` or, if it is None, the training rows, which ``feature`` then needs."""
    refuse_lone_weights(newdata, weights)
    if newdata is None:
        return training_cases(fit, feature)
    cases = place(fit, newdata, new_outcomes(fit, newdata, weights), unseen)
    seen = training_rows_among(fit, cases)
    n_seen = len(seen)
    if n_seen == fit.tree.n[0] and len(cases.position) <= n_seen + fit.n_omitted:
        return _as_in_training(cases, seen)
    n_seen_groups = count_training_groups(fit, cases)
    if n_seen_groups and not n_seen:
        warn(
            f"{n_seen_groups:,} of the groups in newdata have the labels of training groups, so the figures "
            "may flatter the tree. Divide the data by group. If these are other groups, label them otherwise."
        )
    if n_seen:
        warn(
            f"The tree was grown on {n_seen:,} of the {len(cases.position):,} rows of newdata, so the "
            "figures flatter the tree. Pass only rows that it has not seen, or leave newdata out."
        )
    return replace(cases, n_seen=n_seen, n_seen_groups=n_seen_groups)
