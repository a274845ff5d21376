"""What is scored: a tree's predictions for some rows, or those of the trees that did not see them."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pyrpart.analysis.cases import observe, sums_by
from pyrpart.analysis.refitting import OWN_SEED, Procedure, run_all, usable_jobs
from pyrpart.common.arrays import Floats, Ints
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Cases
from pyrpart.model.control import read_folds
from pyrpart.model.growing import draw_labels
from pyrpart.model.model import Model
from pyrpart.rbase.random import Stream

Source = Literal["training", "cross-validation", "new data"]
#: Scores that agree to this many parts in one are equal, as 1/3 and 2/6 are however they were rounded.
_SAME_SCORE = 1e-12


@dataclass(frozen=True, eq=False)
class ScoredCases:
    """Cases, each in a node of one tree or of its fold's tree. The folds' nodes are listed tree by tree."""

    cases: Cases
    #: By node: its row of ``tree.value``, and its number of training rows.
    value: Floats
    size: Ints
    #: The position of each tree's root.
    roots: Ints
    #: With folds: the training row that each case is, and by node the weight of all the rows that end there.
    rows: Ints | None = None
    reach: Floats | None = None

    @classmethod
    def of(cls, fit: Model, cases: Cases) -> "ScoredCases":
        return cls(cases, fit.tree.value, fit.tree.n, np.zeros(1, np.int64))

    @property
    def source(self) -> Source:
        if self.rows is not None:
            return "cross-validation"
        return "new data" if self.cases.is_new else "training"

    def describe(self, own: Cases) -> str:
        return f"{len(self.roots)}-fold cross-validation of " * (self.rows is not None) + own.description

    @functools.cached_property
    def tree_of(self) -> Ints:
        """By node: the number of its tree, from 0."""
        return self.roots.searchsorted(np.arange(len(self.value)), side="right") - 1

    @property
    def trees(self) -> list[Ints]:
        """The positions of each tree's nodes."""
        return np.split(np.arange(len(self.value)), self.roots[1:])

    def total(self, values: Floats | float) -> Floats:
        """By node: the weighted sum of its cases' values."""
        return self.cases.total(values, len(self.value))

    def at_root(self) -> "ScoredCases":
        """What would be predicted with no split."""
        position = self.roots[self.tree_of[self.cases.position]]
        return replace(self, cases=replace(self.cases, position=position))

    def take(self, chosen: Ints) -> "ScoredCases":
        cases = self.cases
        cases = replace(cases, frame=_outcomes(cases.frame).take(chosen), position=cases.position[chosen])
        return replace(self, cases=cases, rows=None if self.rows is None else self.rows[chosen])


def _outcomes(frame: ModelFrame) -> ModelFrame:
    """Without the predictors, which would be costly to copy."""
    return replace(frame, x=frame.x[:0])


# Cross-validation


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


def split_by(labels: Ints) -> list[Ints]:
    """The positions of each label that occurs, in ascending order of label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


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
    if replace(procedure, frame=_outcomes(procedure.frame).take(kept)).has_something_to_fit:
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
    folds = _draw_folds(fit, procedure.frame, *request)
    if len(folds) < 2:
        raise ValueError("xval must give at least two folds, such as xval=10.")
    work = functools.partial(_fold_tree, procedure, fit.tree.value[:1])
    trees = run_all("cross-validation", work, folds, procedure.seconds, n_jobs, progress)

    roots = np.cumsum([0, *(len(tree.size) for tree in trees[:-1])])
    value, size, reach, ends = map(np.concatenate, zip(*trees, strict=True))
    rows, weights = map(np.concatenate, zip(*folds, strict=True))
    frame = _outcomes(procedure.frame).take(rows)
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
    own = ScoredCases.of(fit, observe(fit, None, None, "error", "xval"))
    return own, _held_out(fit, xval, seed, n_jobs, progress)


# From the highest score to the lowest


def scores_of(fit: Model, value: Floats, event: int | None) -> Floats:
    """By node: the probability of the event, or else the prediction."""
    classes = fit.splitter.classes
    return classes.all_probabilities(value)[:, event] if classes else value[:, 0]


def _ranks(scores: Floats) -> Ints:
    """0 for the highest score, and the same for scores that are equal."""
    distinct, place = np.unique(-scores, return_inverse=True)
    is_new = np.diff(distinct) > _SAME_SCORE * np.abs(distinct[1:])
    return np.append(0, is_new.cumsum())[place]


class Ranking:
    """The fit's nodes in lines, one for each score, from the highest.

    A fold's tree has other nodes and other scores. So a line that holds, say, the second tenth of the rows is
    credited with the held-out cases in the second tenth of each fold's own ranking. Scores of different
    folds are never compared: they differ most by which outcomes were held out, which would rank in reverse.
    """

    def __init__(self, fit: Model, own: ScoredCases, scored: ScoredCases, event: int | None) -> None:
        self._scored = scored
        self._fold_scores = scores_of(fit, scored.value, event)
        weight = own.total(1.0)
        #: The positions of the fit's nodes at which some weight ends, and the line of each, from 0.
        self.nodes = np.flatnonzero(weight > 0)
        scores = scores_of(fit, own.value, event)[self.nodes]
        self.line = _ranks(scores)
        #: The least score on each line.
        self.scores = np.full(self.line.max() + 1, np.inf)
        np.minimum.at(self.scores, self.line, scores)
        self._edges = np.append(0, self.own_totals(weight).cumsum())

    def own_totals(self, by_node: Any) -> Floats:
        """By line: the sum of a figure for each of the fit's nodes."""
        return np.bincount(self.line, by_node[self.nodes]).astype(np.float64, copy=False)

    def totals(self, by_node: Floats) -> Floats:
        """By line: the sum of a total for each of the nodes that are scored."""
        if self._scored.reach is None:
            return self.own_totals(by_node)
        held_weight = self._up_to_edges(self._scored.total(1.0))
        # Chance makes the held-out weight above an edge differ a little from the fit's.
        return np.diff(np.interp(self._edges, held_weight, self._up_to_edges(by_node)))

    def _up_to_edges(self, by_node: Floats) -> Floats:
        """A node that lies across an edge is shared in proportion."""
        assert self._scored.reach is not None
        sums = np.zeros(len(self._edges))
        for nodes in self._scored.trees:
            rank = _ranks(self._fold_scores[nodes])
            reach, total = (np.bincount(rank, each[nodes]).cumsum() for each in (self._scored.reach, by_node))
            sums += np.interp(self._edges, np.append(0, reach), np.append(0, total))
        return sums
