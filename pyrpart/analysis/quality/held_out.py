"""Cases with their predictions: by the fit, or by trees that were made as it was, but without them."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import sums_by, training_cases
from pyrpart.analysis.refitting import OWN_SEED, has_something_to_fit, regrow, run_all
from pyrpart.common.arrays import Floats, FoldLabels, Ints
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import require
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Cases, Method
from pyrpart.model.control import read_folds
from pyrpart.model.cp_table import RULES
from pyrpart.model.growing import draw_labels
from pyrpart.model.model import ForcedSplit, Model, Pruning, Training
from pyrpart.model.pruning import prune
from pyrpart.rbase.random import Stream

Source = Literal["training", "cross-validation", "new data"]


def split_by(labels: Ints) -> list[Ints]:
    """The positions of each label that occurs, in ascending order of label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _outcomes_of(frame: ModelFrame, rows: Ints) -> ModelFrame:
    """These rows without their predictors, which would be costly to copy."""
    return replace(frame, x=frame.x[:0]).take(rows)


@dataclass(frozen=True, eq=False)
class ScoredCases:
    """Cases, each in a node of one tree or of its fold's tree. The folds' nodes are listed tree by tree."""

    method: Method
    #: The position of the class of interest, if there is one.
    event: int | None
    #: The rows as they lie in the fit's own tree, and as they are scored. These differ only with folds.
    own: Cases
    cases: Cases
    #: By node: its row of ``tree.value``, its number of training rows, and the position of its tree's root.
    value: Floats
    size: Ints
    root: Ints
    #: With folds: the training row that each case is, and by node the weight of all the rows that end there.
    rows: Ints | None = None
    reach: Floats | None = None

    @classmethod
    def of(cls, fit: Model, method: Method, event: int | None, cases: Cases) -> Self:
        return cls(method, event, cases, cases, fit.tree.value, fit.tree.n, np.zeros(len(fit.tree), np.int64))

    @property
    def source(self) -> Source:
        if self.rows is not None:
            return "cross-validation"
        return "new data" if self.cases.is_new else "training"

    @property
    def description(self) -> str:
        return f"{len(self.trees)}-fold cross-validation of " * (self.rows is not None) + self.own.description

    @cached_property
    def trees(self) -> list[Ints]:
        """The positions of each tree's nodes."""
        return split_by(self.root)

    def total(self, values: Floats | float) -> Floats:
        """By node: the weighted sum of its cases' values."""
        return self.cases.total(values, len(self.value))

    def at_root(self, fit: Model) -> Self:
        """What would be predicted with no split.

        Every fold gets the class of the fit's root. A fold's own root leans away from whichever class that
        fold holds most of, so it can do far worse than that one guess, which would flatter the tree.
        """
        value = self.value.copy()
        if self.method.has_classes:
            value[:, 0] = fit.tree.value[0, 0]
        return replace(self, value=value, cases=replace(self.cases, position=self.root[self.cases.position]))

    def take(self, chosen: Ints) -> Self:
        frame = _outcomes_of(self.cases.frame, chosen)
        cases = replace(self.cases, frame=frame, position=self.cases.position[chosen])
        return replace(self, cases=cases, rows=None if self.rows is None else self.rows[chosen])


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
    if not isinstance(xval, int) or xval < 2:
        labels: Any = draw_labels(frame, xval, seed)
    elif units is None and fit.weights_are_counts and (weights > 1).any():
        return _split_counts(weights, xval, stream)
    else:
        units = np.arange(len(weights)) if units is None else np.unique(units, return_inverse=True)[1]
        # A response of several columns ends with its events.
        labels = _deal(frame.response.values.reshape(len(units), -1)[:, -1], units, xval, stream)
    return [] if labels is None else [(rows, weights[rows]) for rows in split_by(labels)]


def _refit(fit: Model, frame: ModelFrame, labels: FoldLabels | None) -> Model:
    """The tree of these rows, pruned by the fit's rules. ``"1se"`` chooses anew, on the fold ``labels``."""
    folds = None
    if labels is not None and any(isinstance(edit, Pruning) and edit.rule in RULES for edit in fit.edits):
        codes = pd.factorize(labels)[0]
        if len(np.unique(codes[frame.weights_or_ones > 0])) > 1:
            folds = codes.astype(np.int64) + 1
    refit = regrow(fit, frame, folds, maxcompete=0)  # Competitors play no part in a prediction.
    for edit in fit.edits:
        if isinstance(edit, ForcedSplit):
            continue
        # A snip cannot be repeated on another tree, so it counts as a limit on size.
        pruning = edit if isinstance(edit, Pruning) else fit.as_pruned("nsplit", -np.inf)
        if pruning.rule == "cp":
            refit = prune(refit, pruning.cp)
        elif pruning.rule in RULES and folds is not None:
            table = refit.grown_cp_table
            refit = prune(refit, float(table.cp[table.choose_row(pruning.rule)]))
        else:
            # Forced splits stay, even if they are more.
            refit = prune(refit, nsplit=max(pruning.nsplit, refit.subtrees.nsplit.item(0)))
    return refit


def _fold_tree(fit: Model, training: Training, fold: tuple[Ints, Floats]) -> _FoldTree:
    held, held_weight = fold
    frame = training.frame
    weights = frame.weights_or_ones.copy()
    weights[held] -= held_weight
    kept = np.delete(np.arange(len(weights)), held[weights[held] <= 0])
    rest = (frame if frame.weights is None else replace(frame, weights=weights)).take(kept)
    if has_something_to_fit(fit.splitter, rest):
        refit = _refit(fit, rest, None if training.folds is None else training.folds[kept])
        value, size = refit.tree.value, refit.tree.n
        ends = refit.router.positions(frame.x[refit.router.needed])
    else:
        # The fold holds every event. With nothing to learn from, it gets the fit's root.
        value, size = fit.tree.value[:1], np.array([len(kept)])
        ends = np.zeros(len(weights), np.int64)
    return _FoldTree(value, size, sums_by(ends, frame.weights_or_ones, len(size)), ends[held])


def _held_out(fit: Model, xval: Any, seed: int, n_jobs: int | None, progress: bool | None) -> ScoredCases:
    """Each training row's prediction by a tree that was grown and pruned, as the fit was, without it."""
    own = training_cases(fit, "xval")
    folds = _draw_folds(fit, own.frame, xval, seed)
    require(len(folds) > 1, "xval must give at least two folds, such as xval=10.")
    work = functools.partial(_fold_tree, fit, fit.require_training("xval"))
    trees = run_all("cross-validation", fit, work, folds, n_jobs, progress)

    n_nodes = [len(tree.size) for tree in trees]
    roots = np.cumsum([0, *n_nodes[:-1]])
    value, size, reach, ends = map(np.concatenate, zip(*trees, strict=True))
    rows, weights = map(np.concatenate, zip(*folds, strict=True))
    frame = _outcomes_of(own.frame, rows)
    if frame.weights is not None:
        frame = replace(frame, weights=weights)
    cases = replace(own, frame=frame, position=ends + roots.repeat([len(tree.ends) for tree in trees]))
    return ScoredCases(fit.splitter, None, own, cases, value, size, roots.repeat(n_nodes), rows, reach)


#: The latest folds of each fit, with what they were drawn by, for as long as that fit lives.
_LATEST: WeakKeyDictionary[Model, tuple[Any, ScoredCases]] = WeakKeyDictionary()


def score_cases(
    fit: Model,
    cases: Cases,
    event: Any,
    xval: Any,
    seed: int | None,
    n_jobs: int | None,
    progress: bool | None,
) -> ScoredCases:
    """The fit's own predictions or, with ``xval``, held-out ones."""
    position = fit.splitter.event_position(event)
    if xval is None:
        return ScoredCases.of(fit, fit.splitter, position, cases)
    require(not cases.is_new, "Give newdata or xval, not both: they are two ways to validate.")
    # Training rows that were passed as newdata may have lost their order and their weights, and are not used.
    request = read_folds(xval), OWN_SEED if seed is None else seed
    latest = _LATEST.get(fit)
    if latest is None or latest[0] != request:
        latest = _LATEST[fit] = request, _held_out(fit, *request, n_jobs, progress)
    return replace(latest[1], event=position)
