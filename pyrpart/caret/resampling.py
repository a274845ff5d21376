"""Scoring each cp of the grid on the resamples' held-out rows, and choosing one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.api.fit import Rpart
from pyrpart.caret.model_matrix import Design, balanced
from pyrpart.caret.scores import Predictions, Scores, scorer
from pyrpart.caret.training_control import ResampleRows, TrainControl
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.checks import require
from pyrpart.common.errors import first_few, warn
from pyrpart.formula import ModelFrame
from pyrpart.kernels.threads import iterate_tasks
from pyrpart.methods.registry import choose_method
from pyrpart.model.control import Control
from pyrpart.model.growing import grow_model
from pyrpart.model.tree import Tree
from pyrpart.rbase.random import stream_for
from pyrpart.rbase.sums import r_mean, r_variance

#: A rough time to grow a tree, for each of its rows and predictors. It decides only whether to use threads.
_SECONDS_PER_VALUE = 5e-8


def with_predictors(frame: ModelFrame) -> ModelFrame:
    """The frame without the rows that have no predictor, which rpart drops."""
    empty = np.isnan(frame.x).all(axis=0)
    kept = frame.take(np.flatnonzero(~empty)) if empty.any() else frame
    # Rows that train itself dropped were never the tree's, so its printout does not count them.
    return replace(kept, omitted=np.flatnonzero(empty), full_index=frame.index, excluded=False)


@dataclass(frozen=True, eq=False)
class RpartArguments:
    """The arguments that ``train`` passes on to rpart."""

    control: Control
    parms: Any
    cost: Floats

    def grow(self, frame: ModelFrame, cp: float, n_jobs: int | None) -> Rpart:
        method, frame = choose_method(with_predictors(frame), None, self.parms)
        control = replace(self.control, cp=cp, xval=0)
        return grow_model(Rpart, frame, method, control, self.cost, n_jobs=n_jobs, progress=False)

    def for_scoring(self, frame: ModelFrame) -> "RpartArguments":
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
class ResamplePredictions:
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
    arguments: RpartArguments,
    grid: Floats,
    resamples: Sequence[ResampleRows],
    seeds: Sequence[int],
    plan: TrainControl,
    n_jobs: int | None,
) -> Iterator[ResamplePredictions]:
    """Each resample's predictions, in order. ``grid`` ascends, and ``seeds`` has one for each resample."""
    frame = design.frame
    lean = arguments.for_scoring(frame)

    def predict(at: int) -> ResamplePredictions:
        training, rows = resamples[at].rows()
        sampled = balanced(frame.take(training), plan.sampling, stream_for(seeds[at]))
        grown_on, scored = design.prepared(sampled, frame.take(rows))
        fit = lean.grow(grown_on, float(grid[0]), n_jobs=1)
        ends = fit.router.positions(scored.x[fit.router.needed])
        observed = scored.response.values
        by_cp = [
            _predictions(fit, observed, stop[ends], plan.class_probs)
            for stop in _stopping_nodes(fit.tree, grid)
        ]
        return ResamplePredictions(resamples[at].name, len(training), rows, by_cp)

    seconds = _SECONDS_PER_VALUE * frame.x.size * len(resamples)
    return iterate_tasks(predict, range(len(resamples)), seconds=seconds, n_jobs=n_jobs, shared_memory=True)


#: caret's default for how far, in percent, the rule "tolerance" lets a score fall short of the best.
_TOLERANCE = 1.5


def _pooled(parts: list[Predictions]) -> Predictions:
    probabilities = [each.probabilities for each in parts if each.probabilities is not None]
    return Predictions(
        np.concatenate([each.observed for each in parts]),
        np.concatenate([each.predicted for each in parts]),
        parts[0].classes,
        np.concatenate(probabilities) if probabilities else None,
    )


def _mean_and_deviation(scores: Floats) -> tuple[float, float]:
    """Of the scores that exist. A tie between two means decides the choice, so they round as R's do."""
    known = scores[~np.isnan(scores)]
    return r_mean(known), math.sqrt(r_variance(known))


class ResampleScores:
    """What is kept of the resamples. Their predictions are dropped once scored, unless they are wanted."""

    def __init__(self, resamples: Iterable[ResamplePredictions], grid: Floats, control: TrainControl) -> None:
        score = scorer(control.summary_function)
        self.grid = grid
        #: A single row has no kappa or R squared, so rows that are left out one by one are scored together.
        self.is_pooled = control.method == "LOOCV"
        self.names: list[str] = []
        self.sizes: list[int] = []
        self.kept: list[ResamplePredictions] = []
        #: For classes: all the held-out rows by cp, observed class and predicted class.
        self.counts: Any = 0
        scores: list[Scores] = []
        for resample in resamples:
            if control.verbose_iter:
                print(f"Scored {resample.name}")
            self.names.append(resample.name)
            self.sizes.append(resample.n_training)
            if resample.by_cp[0].classes is not None:
                self.counts += np.array([each.confusion.table for each in resample.by_cp])
            if self.is_pooled or control.save_predictions != "none":
                self.kept.append(resample)
            if not self.is_pooled:
                scores += map(score, resample.by_cp)
        if self.is_pooled:
            scores = [score(_pooled([each.by_cp[at] for each in self.kept])) for at in range(len(grid))]
        #: A row for each resample and, within it, each cp.
        self.scores = pd.DataFrame(scores)

    def results(self) -> pd.DataFrame:
        """Each score's mean at each cp, and then their standard deviations."""
        means: dict[str, Any] = {"cp": self.grid}
        deviations: dict[str, Any] = {}
        for name, column in self.scores.items():
            by_cp = column.to_numpy().reshape(-1, len(self.grid)).T
            means[name], deviations[f"{name}SD"] = np.transpose([_mean_and_deviation(each) for each in by_cp])
        return pd.DataFrame(
            means if self.is_pooled else means | deviations, pd.RangeIndex(1, len(self.grid) + 1)
        )

    def resample_table(self, which: str, best: int) -> pd.DataFrame | None:
        if which == "none" or self.is_pooled:
            return None
        if which == "final":
            return self.scores.iloc[best :: len(self.grid)].reset_index(drop=True).assign(Resample=self.names)
        table = self.scores.assign(Resample=np.repeat(self.names, len(self.grid)))
        table.insert(0, "cp", np.tile(self.grid, len(self.names)))
        return table

    def prediction_table(self, which: str, best: int) -> pd.DataFrame | None:
        if not self.kept:
            return None
        rows = np.concatenate([each.rows for each in self.kept])
        names = np.repeat(self.names, [len(each.rows) for each in self.kept])
        tables = [
            _pooled([each.by_cp[at] for each in self.kept])
            .to_frame()
            .assign(rowIndex=rows, cp=self.grid[at], Resample=names)
            for at in ([best] if which == "final" else range(len(self.grid)))
        ]
        return pd.concat(tables, ignore_index=True)

    def available_metric(self, asked: str | None) -> str:
        """The score to choose by: the one asked for or, as in R, else the first."""
        names = list(self.scores)
        if asked is not None and asked not in names:
            warn(f"The metric {asked!r} is not among the scores {first_few(names)}, so {names[0]} is used.")
        metric = str(asked if asked in names else names[0])
        unknown = self.scores[metric].isna()
        require(
            not unknown.all(),
            f"No resample has a value of {metric}. Hold out more rows, or use another metric.",
        )
        if unknown.any():
            warn(f"{metric} cannot be computed in some resamples, so its means are those of the others.")
        return metric


def choose_row(results: pd.DataFrame, metric: str, maximize: bool, rule: str, n_resamples: int) -> int:
    """The position of the largest cp, and so the smallest tree, that the rule finds good enough."""
    merit = results[metric].to_numpy() * (1 if maximize else -1)
    top = np.nanmax(merit)
    good_enough = merit == top
    if rule == "oneSE":
        deviation = results[f"{metric}SD"].to_numpy()[good_enough][-1]
        good_enough |= merit >= top - deviation / math.sqrt(n_resamples)
    elif rule == "tolerance" and top:
        good_enough |= (top - merit) / abs(top) * 100 < _TOLERANCE
    return int(np.flatnonzero(good_enough)[-1])
