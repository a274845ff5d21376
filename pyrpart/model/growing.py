"""From a model frame to a model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats, FoldLabels, Ints
from pyrpart.common.errors import first_few, warn
from pyrpart.engine.cart.cp_sequence import nested_subtrees
from pyrpart.engine.cart.xval import (
    HeldOutErrors,
    fold_thresholds,
    held_out_errors,
    held_out_values,
    make_folds,
    standard_errors,
)
from pyrpart.engine.job import Job, prepare
from pyrpart.engine.nodes.running_sums import EXACT_LEVELS
from pyrpart.engine.quick_refits import QuickRefits, QuickTree
from pyrpart.engine.records import NO_FOLDS, NOTHING_GIVEN, Folds, Given, Nodes, Settings
from pyrpart.engine.scheduling import Grown, Growth, growing
from pyrpart.formula import ModelFrame, Variable
from pyrpart.kernels.threads import check_jobs
from pyrpart.methods.base import Method, engine_weights
from pyrpart.model.control import Control
from pyrpart.model.cp_table import CpTable
from pyrpart.model.importance import Importance
from pyrpart.model.model import AnyModel, Training
from pyrpart.model.tree import Splits, Tree
from pyrpart.rbase.random import Stream, stream_for
from pyrpart.rbase.sums import plain_sum

#: Row positions are held in 32 bits.
MAX_ROWS = 2**31 - 1
#: Routing holds a node's number of surrogates in 16 bits.
_MOST_SURROGATES = 2**15 - 1
#: Scores are products of two sums, which must stay well within the range of a double.
_LARGEST_SIZE = 1e250


def make_job(
    frame: ModelFrame,
    method: Method,
    control: Control,
    cost: Floats,
    n_jobs: int | None,
    given: Given = NOTHING_GIVEN,
) -> Job:
    """Everything that the engine needs. It can be reused for any folds."""
    check_jobs(n_jobs)
    p, n = frame.x.shape
    if n > MAX_ROWS:
        raise ValueError(f"There are {n:,} rows, and the limit is {MAX_ROWS:,}.")
    variables = frame.recipe.variables
    levels = np.array([len(each.levels) if each.kind == "factor" else 0 for each in variables], np.int64)
    # No list of splits is longer than p. One of exactly two is special in R, so none is shortened to that.
    longest_list = p + 2
    settings = Settings(
        minsplit=max(control.minsplit, 2),
        minbucket=max(control.minbucket, 1),
        cp=control.cp,
        maxcompete=min(control.maxcompete, longest_list),
        maxsurrogate=min(control.maxsurrogate, longest_list, _MOST_SURROGATES),
        usesurrogate=control.usesurrogate,
        surrogatestyle=control.surrogatestyle,
        maxdepth=control.maxdepth,
    )
    return prepare(
        frame.x, levels, cost, method.target(frame), settings, method.adviser(frame), given, n_jobs
    )


def quick_refits(
    frame: ModelFrame, method: Method, control: Control, cost: Floats, given: Given
) -> QuickRefits:
    """The frame's predictors, binned and sorted once for many calls of ``quick_refit``."""
    if frame.weights is not None:
        # A row without weight here may have some in a refit.
        frame = replace(frame, weights=np.ones(len(frame.weights)))
    return QuickRefits(make_job(frame, method, control, cost, 1, given))


def quick_refit(refits: QuickRefits, frame: ModelFrame, method: Method, counts: Ints | None) -> QuickTree:
    """The tree of a frame with those predictors and any response and weights, for about the cost of a fold.

    ``counts`` says how often each row is drawn: 0 or 1 for a subset. Rows without weight are not drawn.
    """
    if counts is None:
        return refits.grow(np.ones(len(frame.index), np.int64), method.target(frame), method.adviser(frame))
    # The priors are set against the classes' weights in the sample.
    target = method.target(replace(frame, weights=frame.weights_or_ones * counts))
    return refits.grow(counts, target._replace(weight=engine_weights(frame)), method.adviser(frame))


def random_labels(frame: ModelFrame, count: int, stream: Stream) -> FoldLabels | None:
    """Each row's fold from 1. A group is drawn as one row would be. None unless there are two folds."""
    if not count:
        return None
    # The groups of a part of the rows are numbered afresh, so that no fold is empty.
    unit = None if frame.groups is None else pd.factorize(frame.groups)[0]
    n_units = len(frame.index) if unit is None else int(unit.max()) + 1
    # R makes the draw even for one fold.
    label = stream.folds(n_units, count)
    if min(count, n_units) < 2:
        return None
    return label if unit is None else label[unit]


def draw_labels(frame: ModelFrame, xval: int | Sequence[Any], seed: int | None) -> FoldLabels | None:
    """Each row's fold from 1, drawn as R draws it or read from labels. None unless there are two folds."""
    n = len(frame.index)
    if isinstance(xval, int):
        return random_labels(frame, xval, stream_for(seed))
    if len(xval) not in (n, len(frame.full_index)):
        raise ValueError(f"xval has {len(xval)} fold labels, and there are {len(frame.full_index)} rows.")
    labels = pd.Series(xval)
    codes, distinct = pd.factorize(labels if len(xval) == n else labels.drop(frame.omitted), sort=True)
    if (codes < 0).any():
        raise ValueError(f"xval has no fold label for rows {first_few(frame.index[codes < 0])}.")
    if frame.groups is not None and pd.Series(codes).groupby(frame.groups).nunique().max() > 1:
        raise ValueError("xval puts rows of one group in different folds. Give a number of folds instead.")
    return codes.astype(np.int64) + 1 if len(distinct) > 1 else None


def folds_of(frame: ModelFrame, label: FoldLabels | None) -> Folds:
    return NO_FOLDS if label is None else make_folds(label, engine_weights(frame))


def grow_model(
    kind: type[AnyModel],
    frame: ModelFrame,
    method: Method,
    control: Control,
    cost: Floats,
    *,
    call_text: str = "",
    seed: int | None = None,
    given: Given = NOTHING_GIVEN,
    fold_labels: FoldLabels | None = None,
    weights_are_counts: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
    job: Job | None = None,
    **fields: Any,
) -> AnyModel:
    """Grow and cross-validate a tree, as an instance of ``kind`` with these further fields.

    Folds are drawn unless labels are given. A ``job`` must be ``make_job``'s for the other arguments.
    """
    job = job or make_job(frame, method, control, cost, n_jobs, given)
    variables = frame.recipe.variables
    if fold_labels is None:
        fold_labels = draw_labels(frame, control.xval if method.has_error else 0, seed)
    with growing(job, folds_of(frame, fold_labels), n_jobs=n_jobs, progress=progress) as growth:
        grown = growth.main_tree()
        _check_scale(frame, grown.nodes[0], job.root.is_constant or method.may_have_no_risk)
        folds_growth = None if fold_labels is None else growth
        table = make_cp_table(frame, method, job, grown.nodes, folds_growth, weights_are_counts)
    if grown.approximate.any():
        named = first_few([variables[var].label for var in np.flatnonzero(grown.approximate)])
        warn(
            f"With three or more classes, the best split of more than {EXACT_LEVELS} levels is approximated: "
            f"{named}. Merge levels, or make the factor ordered, for an exact search."
        )

    values = method.node_values(grown.values, job.inputs.target)
    tree = _tree(grown, values, variables)
    importance = Importance(tree, variables, method)
    if job.has_rough_figures and importance.hangs_on_rounding(frame.weights is not None):
        exact = job.with_inputs(shortcuts=job.inputs.shortcuts.without("figures_from_sums"))
        with growing(exact, NO_FOLDS, n_jobs=n_jobs, progress=progress) as growth:
            tree = _tree(growth.main_tree(), values, variables)
        importance = Importance(tree, variables, method)
    return kind(
        tree,
        table,
        importance,
        frame.recipe,
        method,
        control,
        cost,
        call_text,
        len(frame.omitted),
        Training(frame, grown.ends.astype(np.int64), fold_labels),
        seed=seed,
        weights_are_counts=weights_are_counts,
        **fields,
    )


def _per_risk(nodes: Nodes) -> float:
    """What R multiplies by to report a risk relative to the root's."""
    risk = nodes["risk"].item(0)
    return 1 / risk if risk else math.nan


def make_cp_table(
    frame: ModelFrame, method: Method, job: Job, nodes: Nodes, growth: Growth | None, weights_are_counts: bool
) -> CpTable:
    """The main tree's table, cross-validated if there is a ``growth`` of folds."""
    complexity, nsplit, risk = nested_subtrees(nodes, job.inputs.settings.cp)
    per_risk = _per_risk(nodes)
    subtrees = complexity * per_risk, nsplit.astype(np.int64), risk * per_risk
    if not growth:
        return CpTable(*subtrees)
    thresholds = fold_thresholds(nodes, complexity)
    is_robust = frame.groups is not None or (frame.weights is not None and not weights_are_counts)
    if method.is_compiled:
        errors = held_out_errors(growth, job.inputs.target, nodes[0], thresholds, frame.groups, is_robust)
    else:
        errors = _errors_in_python(frame, method, growth, thresholds, is_robust)
    xerror, xstd, robust = (each if each is None else each * per_risk for each in errors)
    # R has no groups, so with them there is no figure of R's to keep.
    return CpTable(*subtrees, xerror, *((xstd, robust) if frame.groups is None else (robust,)))


def _errors_in_python(
    frame: ModelFrame, method: Method, growth: Growth, thresholds: Floats, is_robust: bool
) -> HeldOutErrors:
    """Sums are taken in the rows' order. A matrix product would round by the processor."""
    weights = frame.weights_or_ones
    values = held_out_values(growth, len(weights), thresholds, len(method.value_names))
    sums, squares, robust = np.empty((3, len(thresholds)))
    with np.errstate(invalid="ignore"):
        for row in range(len(thresholds)):
            errors = np.where(weights > 0, method.row_errors(frame, method.predictions(values[:, row])), 0.0)
            sums[row] = plain_sum(weights * errors)
            squares[row] = plain_sum(weights * errors**2)
            excess = weights * (errors - sums[row] / plain_sum(weights))
            by_group: np.ndarray = excess if frame.groups is None else np.bincount(frame.groups, excess)
            robust[row] = math.sqrt(plain_sum(by_group**2))
    return HeldOutErrors(
        sums, standard_errors(sums, squares, plain_sum(weights)), robust if is_robust else None
    )


def _check_scale(frame: ModelFrame, root: np.void, may_have_no_risk: bool) -> None:
    risk = abs(float(root["risk"]))
    weight = float(root["weight"])
    sizes = (weight,) if may_have_no_risk and risk == 0 else (weight, risk, risk * weight)
    if not all(1 / _LARGEST_SIZE < size < _LARGEST_SIZE for size in sizes):
        raise ValueError(
            f"The response {frame.response.label} or the weights are too large or too small to compute with: "
            f"the root's risk is {risk:g} and its weight {weight:g}. Rescale them."
        )


def _tree(grown: Grown, values: Floats, variables: Sequence[Variable]) -> Tree:
    nodes = grown.nodes
    return Tree(
        nodes["number"],
        nodes["n"],
        nodes["weight"],
        nodes["risk"],
        nodes["complexity"] * _per_risk(nodes),
        np.maximum(nodes["surrogate"] - nodes["primary"] - 1, 0),
        nodes["n_surrogate"],
        values,
        _splits(grown, variables),
    )


def _splits(grown: Grown, variables: Sequence[Variable]) -> Splits:
    """The engine's splits, with each cut of an ordered factor restated as sides of its levels."""
    found = grown.splits
    sides = grown.sides
    var = found["var"]
    ncat = found["low"]
    cut = found["cut"]
    if any(each.levels for each in variables):
        levels: Ints = np.array([len(each.levels) if each.is_factor else 0 for each in variables])[var]
        if any(each.kind == "ordered" for each in variables):
            below = np.where(ncat * levels, cut, 0).astype(np.int64)
            pairs = np.column_stack([ncat, -ncat]).astype(np.int8)
            sides = pairs.repeat(np.column_stack([below, levels - below]).ravel())
            sides[sides == 0] = grown.sides
        ncat = np.where(levels, levels, ncat)
        cut = np.where(levels, np.nan, cut)
    return Splits(var, found["count"], ncat, found["improve"], cut, found["adj"], sides)
