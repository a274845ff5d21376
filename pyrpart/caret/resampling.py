"""Growing a tree on each resample, and scoring its held-out rows at every cp of the grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyrpart.arrays import Floats, Ints
from pyrpart.caret.control import Resample
from pyrpart.caret.design import Design
from pyrpart.caret.scores import Predictions
from pyrpart.control import Control
from pyrpart.engine.parallel import iterate_tasks
from pyrpart.fit_object import Rpart
from pyrpart.formula import ModelFrame
from pyrpart.methods.registry import choose_method
from pyrpart.model.growing import grow_model
from pyrpart.model.tree import Tree

#: A rough time to grow a tree, for each of its rows and predictors. It decides only whether to use threads.
_SECONDS_PER_VALUE = 5e-8


def with_predictors(frame: ModelFrame) -> ModelFrame:
    """The frame without the rows that have no predictor, which rpart drops."""
    empty = np.isnan(frame.x).all(axis=0)
    kept = frame.take(np.flatnonzero(~empty)) if empty.any() else frame
    # Rows that train itself dropped were never the tree's, so its printout does not count them.
    return replace(kept, omitted=np.flatnonzero(empty), full_index=frame.index, excluded=False)


@dataclass(frozen=True, eq=False)
class Grower:
    """The arguments that ``train`` passes on to rpart."""

    control: Control
    parms: Any
    cost: Floats

    def grow(self, frame: ModelFrame, cp: float, n_jobs: int | None) -> Rpart:
        method, frame = choose_method(with_predictors(frame), None, self.parms)
        control = replace(self.control, cp=cp, xval=0)
        return grow_model(Rpart, frame, method, control, self.cost, n_jobs=n_jobs, progress=False)

    def for_scoring(self, frame: ModelFrame) -> "Grower":
        """The same, less the splits that no prediction consults."""
        # Surrogates place a row with a gap, and also one whose level the node did not see.
        needs_surrogates = np.isnan(frame.x).any() or any(each.is_factor for each in frame.recipe.variables)
        maxsurrogate = self.control.maxsurrogate if needs_surrogates else 0
        return replace(self, control=replace(self.control, maxcompete=0, maxsurrogate=maxsurrogate))


def _stopping_nodes(tree: Tree, grid: Floats) -> Ints:
    """For each cp and each node, the position of the node that takes its rows after pruning."""
    # A node survives while cp is below the complexity of every node above it.
    survives_below = np.full(len(tree), np.inf)
    for depth in range(1, int(tree.depth.max()) + 1):
        nodes = np.flatnonzero(tree.depth == depth)
        parents = tree.parent[nodes]
        survives_below[nodes] = np.minimum(survives_below[parents], tree.complexity[parents])
    survives = survives_below > grid[:, None]
    # The tree was grown at the least cp, and caret uses it as it stands.
    survives[0] = True
    # Nodes are in depth-first order, so the last survivor before a pruned node is its ancestor.
    return np.maximum.accumulate(np.where(survives, np.arange(len(tree)), 0), axis=1)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One resample's held-out rows, and their predictions at each cp."""

    name: str
    n_training: int
    rows: Ints
    by_cp: list[Predictions]


def _predictions(fit: Rpart, observed: Floats, positions: Ints, class_probs: bool) -> Predictions:
    value = fit.tree.value
    classes = fit.splitter.classes
    if classes is None:
        return Predictions(observed, value[positions, 0])
    return Predictions(
        observed.astype(np.int64) - 1,
        value[positions, 0].astype(np.int64) - 1,
        classes.labels,
        classes.all_probabilities(value)[positions] if class_probs else None,
    )


def held_out_predictions(
    design: Design,
    grower: Grower,
    grid: Floats,
    resamples: Sequence[Resample],
    class_probs: bool,
    n_jobs: int | None,
) -> Iterator[HeldOut]:
    """Each resample's predictions, in order. ``grid`` ascends."""
    frame = design.frame
    lean = grower.for_scoring(frame)

    def predict(resample: Resample) -> HeldOut:
        training, rows = resample.rows()
        grown_on, scored = design.prepared(frame.take(training), frame.take(rows))
        fit = lean.grow(grown_on, float(grid[0]), n_jobs=1)
        ends = fit.router.positions(scored.x[fit.router.needed])
        observed = scored.response.values
        by_cp = [
            _predictions(fit, observed, stop[ends], class_probs) for stop in _stopping_nodes(fit.tree, grid)
        ]
        return HeldOut(resample.name, len(training), rows, by_cp)

    seconds = _SECONDS_PER_VALUE * frame.x.size * len(resamples)
    return iterate_tasks(predict, resamples, seconds=seconds, n_jobs=n_jobs, shared_memory=True)
