"""Cross-validation of a whole fit: each row's prediction by a tree that was made without it."""

import functools
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pyrpart.analysis.cases import sums_by, training_cases
from pyrpart.analysis.quality.scored_cases import ScoredCases, outcomes_only, split_by
from pyrpart.analysis.refitting import OWN_SEED, Procedure, run_all, usable_jobs
from pyrpart.common.arrays import Floats, Ints
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Cases
from pyrpart.model.control import read_folds
from pyrpart.model.growing import draw_labels
from pyrpart.model.model import Model
from pyrpart.rbase.random import Stream


class _FoldTree(NamedTuple):
    value: Floats
    size: Ints
    reach: Floats
    #: The position where each held-out case ends.
    ends: Ints


def _deal(outcome: Floats, units: Ints, n_folds: int, stream: Stream) -> Ints:
    """Each row's fold from 0. The units are put in order of outcome, and dealt out a round at a time.

    With folds drawn blindly, a fold that holds more of a class leaves less of it to learn from. On pure noise
    with balanced classes, every tree would then be wrong more than half the time, and the root most of all.
    """
    n_units = int(units.max()) + 1
    n_folds = min(n_folds, n_units)
    means = np.bincount(units, outcome) / np.bincount(units)
    order = np.lexsort((stream.uniform(n_units), means))
    n_rounds = -(-n_units // n_folds)
    turns = np.argsort(stream.uniform(n_rounds * n_folds).reshape(n_rounds, n_folds), kind="stable")
    fold = np.empty(n_units, np.int64)
    fold[order] = turns.ravel()[:n_units]
    return fold[units]


def _split_counts(counts: Floats, n_folds: int, stream: Stream) -> list[tuple[Ints, Floats]]:
    """Each of the cases that a row counts goes to a fold of its own drawing."""
    # Unlike NumPy's newer generators, this one gives the same numbers in every version.
    generator = np.random.RandomState(stream.positions(2**31 - 1, 1))
    left = counts.astype(np.int64)
    folds = []
    for remaining in range(int(min(n_folds, counts.sum())), 0, -1):
        held = generator.binomial(left, 1 / remaining)
        left = left - held
        rows = np.flatnonzero(held)
        folds.append((rows, held[rows].astype(np.float64)))
    return [(rows, held) for rows, held in folds if len(rows)]


def _draw_folds(fit: Model, frame: ModelFrame, xval: Any, seed: int) -> list[tuple[Ints, Floats]]:
    """Each fold's rows, and how much of their weight it holds."""
    stream = Stream(seed)
    weights = frame.weights_or_ones
    units: Any = frame.groups
    # A fit's own fold labels may be all that says which rows belong together.
    if not isinstance(fit.control.xval, int):
        units = fit.require_training("xval").folds
    if not isinstance(xval, int):
        labels: Any = draw_labels(frame, xval, None)
    elif xval < 2:
        labels = None
    elif units is None and fit.weights_are_counts and (weights > 1).any():
        return _split_counts(weights, xval, stream)
    else:
        units = np.arange(len(weights)) if units is None else np.unique(units, return_inverse=True)[1]
        # A response of several columns ends with its events.
        labels = _deal(frame.response.values.reshape(len(units), -1)[:, -1], units, xval, stream)
    if labels is None:
        return []
    return [(rows, weights[rows]) for rows in split_by(labels)]


def _fold_tree(procedure: Procedure, root: Floats, fold: tuple[Ints, Floats]) -> _FoldTree:
    held, held_weight = fold
    frame = procedure.frame
    weights = frame.weights_or_ones.copy()
    weights[held] -= held_weight
    is_kept = np.ones(len(weights), bool)
    is_kept[held] = weights[held] > 0
    if frame.weights is not None:
        procedure = replace(procedure, frame=replace(frame, weights=weights))
    kept = np.flatnonzero(is_kept)
    if replace(procedure, frame=outcomes_only(procedure.frame).take(kept)).has_something_to_fit:
        fit = procedure.refit(kept)
        value, size = fit.tree.value, fit.tree.n
        ends = fit.router.positions(frame.x[fit.router.needed])
    else:
        # The fold holds every event. With nothing to learn from, it gets the fit's root.
        value, size = root, np.array([len(kept)])
        ends = np.zeros(len(weights), np.int64)
    return _FoldTree(value, size, sums_by(ends, frame.weights_or_ones, len(size)), ends[held])


#: The latest folds of each fit, with what they were drawn by, for as long as that fit lives.
_LATEST: WeakKeyDictionary[Model, tuple[Any, ScoredCases]] = WeakKeyDictionary()


def _held_out(
    fit: Model, xval: Any, seed: int | None, n_jobs: int | None, progress: bool | None
) -> ScoredCases:
    """Each training row's prediction by a tree that was grown and pruned, as the fit was, without it."""
    request = read_folds(xval), OWN_SEED if seed is None else seed
    n_jobs = usable_jobs(fit, n_jobs)
    if (latest := _LATEST.get(fit)) and latest[0] == request:
        return latest[1]
    procedure = Procedure.of(fit, "xval")
    # Competitors play no part in a prediction.
    procedure = replace(procedure, control=replace(procedure.control, maxcompete=0))
    folds = _draw_folds(fit, procedure.frame, *request)
    if len(folds) < 2:
        raise ValueError("xval must give at least two folds, such as xval=10.")
    work = functools.partial(_fold_tree, procedure, fit.tree.value[:1])
    trees = run_all("cross-validation", work, folds, procedure.seconds, n_jobs, progress)

    roots = np.cumsum([0, *(len(tree.size) for tree in trees[:-1])])
    value, size, reach, ends = map(np.concatenate, zip(*trees, strict=True))
    rows, weights = map(np.concatenate, zip(*folds, strict=True))
    frame = outcomes_only(procedure.frame).take(rows)
    cases = Cases(
        frame if frame.weights is None else replace(frame, weights=weights),
        ends + roots.repeat([len(tree.ends) for tree in trees]),
        is_new=False,
        weights_are_counts=fit.weights_are_counts,
    )
    predictions = ScoredCases(cases, value, size, roots, rows, reach)
    _LATEST[fit] = request, predictions
    return predictions


def predictions_for(
    fit: Model, cases: Cases, xval: Any, seed: int | None, n_jobs: int | None, progress: bool | None
) -> tuple[ScoredCases, ScoredCases]:
    """The fit's own predictions, and those to score: the same or, with ``xval``, held-out ones."""
    if xval is None:
        own = ScoredCases.of(fit, cases)
        return own, own
    if cases.is_new:
        raise ValueError("Give newdata or xval, not both: they are two ways to validate.")
    # Training rows that were passed as newdata may have lost their order and their weights.
    own = ScoredCases.of(fit, training_cases(fit, "xval"))
    return own, _held_out(fit, xval, seed, n_jobs, progress)
