"""caret's ``trainControl``: the resamples that it describes, and scoring each cp of the grid on them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.api.data_splits import other_rows
from pyrpart.api.fit import Rpart
from pyrpart.caret import partitions as draws
from pyrpart.caret.model_matrix import Design, balanced
from pyrpart.caret.partitions import check_share
from pyrpart.caret.scores import Predictions, Scores, default_summary, scorer, two_class_summary
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import first_few, keywords, match_choice, positive_count, require, warn
from pyrpart.formula import ModelFrame
from pyrpart.formula.columns.vector import Vector
from pyrpart.kernels.threads import iterate_tasks
from pyrpart.methods.registry import choose_method
from pyrpart.model.control import Control
from pyrpart.model.growing import grow_model
from pyrpart.model.tree import Tree
from pyrpart.rbase.numbers import as_character, r_round
from pyrpart.rbase.random import Stream, stream_for
from pyrpart.rbase.sums import r_mean, r_variance

# caret's ``trainControl``, and the resamples that it describes.

#: Each way to resample, with caret's words for it.
_METHODS = {
    "boot": "Bootstrapped ({number} reps)",
    "cv": "Cross-Validated ({number} fold)",
    "repeatedcv": "Cross-Validated ({number} fold, repeated {repeats} times)",
    "LGOCV": "Repeated Train/Test Splits Estimated ({number} reps, {percent}%)",
    "LOOCV": "Leave-One-Out Cross-Validation",
    "none": "None",
}
_KEEP = ("all", "final", "none")
#: caret's arguments that change no result, or that matter only beside one that is refused.
_IGNORED = ("return_data", "trim", "timing_samps", "adaptive", "pre_proc_options")
_TIME_SLICES = "List the rows of each time slice in index= and index_out=."
_INSTEAD = {
    **dict.fromkeys(("initial_window", "horizon", "fixed_window", "skip"), _TIME_SLICES),
    "seeds": "Call set_seed() before train(). The results do not depend on the number of threads.",
    "index_final": "Fit those rows with rpart(), and prune at best_tune.",
    "prediction_bounds": "Clip the predictions, as in tuned.predict(newdata).clip(0, 100).",
}


@dataclass(frozen=True, eq=False)
class ResampleRows:
    """The rows to grow on and the rows to score. Either may be left to be all the others."""

    name: str
    n_rows: int
    listed_training: Ints | None = None
    listed_held_out: Ints | None = None

    def rows(self) -> tuple[Ints, Ints]:
        training = self.listed_training
        held_out = self.listed_held_out
        if training is None:
            assert held_out is not None
            return other_rows(held_out, self.n_rows), held_out
        return training, other_rows(training, self.n_rows) if held_out is None else held_out


@dataclass(frozen=True, eq=False)
class TrainControl:
    """Checked settings from ``train_control``."""

    method: str
    number: int
    repeats: int
    p: float
    return_resamp: str
    save_predictions: str
    class_probs: bool
    summary_function: Callable[..., Any]
    selection_function: str
    index: Mapping[str, Any] | None
    index_out: Mapping[str, Any] | None
    sampling: str | None
    search: str
    verbose_iter: bool
    allow_parallel: bool

    def describe(self, n_resamples: int) -> str:
        return _METHODS[self.method].format(
            number=self.number if "cv" in self.method else n_resamples,
            repeats=self.repeats,
            percent=as_character(r_round(100 * self.p, 1)),
        )

    def resamples(self, stream: Stream, y: Vector) -> list[ResampleRows]:
        n = len(y)
        if self.index is not None:
            held_out = [None] * len(self.index) if self.index_out is None else self.index_out.values()
            return [
                ResampleRows(name, n, _positions("index", rows, n), _positions("index_out", scored, n))
                for (name, rows), scored in zip(self.index.items(), held_out, strict=True)
            ]
        if self.method == "none":
            return []
        if self.method in ("boot", "LGOCV"):
            samples = (
                draws.bootstrap_samples(stream, n, self.number)
                if self.method == "boot"
                else draws.partitions(stream, y, self.number, self.p, min(draws.QUARTILE_BREAKS, n))
            )
            return [ResampleRows(name, n, rows) for name, rows in samples.items()]
        if self.method == "repeatedcv":
            folds = dict(draws.repeated_folds(stream, y, self.number, self.repeats))
        else:
            folds = draws.folds(stream, y, n if self.method == "LOOCV" else self.number)
        return [ResampleRows(name, n, listed_held_out=rows) for name, rows in folds.items()]


def _positions(argument: str, given: Any, n: int) -> Ints | None:
    if given is None:
        return None
    rows = np.asarray(given)
    usable = rows.ndim == 1 and len(rows) and rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < n
    require(usable, f"Each item of {argument} must be one or more positions of rows, from 0 to {n - 1}.")
    return rows.astype(np.int64)


def _by_name(samples: Any) -> dict[str, Any] | None:
    if samples is None:
        return None
    require(len(samples), "index and index_out must list at least one resample.")
    if isinstance(samples, Mapping):
        return {str(name): rows for name, rows in samples.items()}
    return dict(zip(draws.numbered("Resample", len(samples)), samples, strict=True))


@keywords(ignored=_IGNORED, instead=_INSTEAD)
def train_control(
    method: str = "boot",
    number: int | None = None,
    repeats: int | None = None,
    p: float = 0.75,
    *,
    return_resamp: str = "final",
    save_predictions: bool | str = False,
    class_probs: bool = False,
    summary_function: Callable[..., Any] = default_summary,
    selection_function: str = "best",
    index: Any = None,
    index_out: Any = None,
    sampling: str | None = None,
    search: str = "grid",
    verbose_iter: bool = False,
    allow_parallel: bool = True,
) -> TrainControl:
    """Say how ``train`` resamples, scores and chooses, as caret's ``trainControl`` does.

    Parameters
    ----------
    method : {"boot", "cv", "repeatedcv", "LGOCV", "LOOCV", "none"}, default "boot"
        Bootstrap samples, folds, repeated folds, repeated partitions, leaving one row out, or no resampling.
    number : int, optional
        Of folds (by default 10), or of other resamples (25).
    repeats : int, optional
        For ``"repeatedcv"``. By default 1.
    p : float, default 0.75
        For ``"LGOCV"``: the share of the rows to grow on.
    return_resamp : {"final", "all", "none"}, default "final"
        Whether the result's ``resample`` has each resample's scores at the chosen cp, or at every cp.
    save_predictions : bool or {"all", "final", "none"}, default False
        The same for ``pred``, the held-out predictions.
    class_probs : bool, default False
        Whether held-out predictions come with class probabilities.
    summary_function : callable, default ``default_summary``
        ``two_class_summary`` gives ROC, Sens and Spec. Your own takes a table with the columns ``pred`` and
        ``obs``, the classes, and the model's name, and returns a dict of numbers.
    selection_function : {"best", "oneSE", "tolerance"}, default "best"
        The largest cp that has the best score, is within one standard error of it, or is within 1.5% of it.
    index, index_out : dict or list of arrays, optional
        Your own resamples: the positions to grow on, and those to score, which by default are the rest.
    sampling : {"up", "down"}, optional
        Balance the classes of each resample's training rows, and those of the final model, with `up_sample`
        or `down_sample`. The held-out rows stay as they are.
    search : {"grid", "random"}, default "grid"
        Without a ``tune_grid``: whether the values of cp come from the top of the cp table, or at random.
    verbose_iter : bool, default False
        Whether to print each resample's name once it has been scored.
    allow_parallel : bool, default True
        False keeps ``train`` to one thread.

    Returns
    -------
    TrainControl
        For ``train``'s ``tr_control``.

    Raises
    ------
    ValueError
        If the settings do not go together, as ``"oneSE"`` and ``"LOOCV"`` do not.

    See Also
    --------
    train

    Notes
    -----
    R's ``return_data``, ``trim``, ``timing_samps``, ``adaptive`` and ``pre_proc_options`` are accepted, and
    have no effect.

    Examples
    --------
    >>> train_control("repeatedcv", repeats=3).number
    10
    """
    method = match_choice("method", method, _METHODS)
    if repeats is not None and method != "repeatedcv":
        warn(f'repeats has no meaning for method="{method}". Use "repeatedcv" to repeat the folds.')
    number = positive_count("number", (10 if "cv" in method else 25) if number is None else number)
    require(number > 1 or "cv" not in method, "Cross-validation needs a number of 2 or more folds.")
    require(0 < check_share(p) < 1, f"p must leave rows both to grow on and to score, and it is {p}.")
    require(callable(summary_function), "summary_function must be a function, such as two_class_summary.")
    require(
        class_probs or summary_function is not two_class_summary, "two_class_summary needs class_probs=True."
    )
    selection = match_choice("selection_function", selection_function, ("best", "oneSE", "tolerance"))
    require(
        (method, selection) != ("LOOCV", "oneSE"),
        'LOOCV gives a single score, which has no standard error for "oneSE". Use method="cv".',
    )
    if isinstance(save_predictions, bool | np.bool_):
        save_predictions = "all" if save_predictions else "none"
    index = _by_name(index)
    index_out = _by_name(index_out)
    require(index is None or method != "none", 'index lists resamples, and method="none" has none.')
    require(
        index_out is None or len(index_out) == len(index or ()),
        "index_out needs an index of the same length.",
    )
    return TrainControl(
        method,
        number,
        positive_count("repeats", 1 if repeats is None else repeats),
        float(p),
        match_choice("return_resamp", return_resamp, _KEEP),
        match_choice("save_predictions", save_predictions, _KEEP),
        bool(class_probs),
        summary_function,
        selection,
        index,
        index_out,
        None if sampling in (None, "none") else match_choice("sampling", sampling, ("up", "down")),
        match_choice("search", search, ("grid", "random")),
        bool(verbose_iter),
        bool(allow_parallel),
    )


# Scoring each cp of the grid on the resamples' held-out rows, and choosing one.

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
