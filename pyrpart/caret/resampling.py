"""caret's ``trainControl``: the resamples that it describes, and scoring each cp of the grid on them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.api.data_splits import other_rows
from pyrpart.api.fit import Rpart
from pyrpart.caret import partitions as draws
from pyrpart.caret.model_matrix import Design, balanced
from pyrpart.caret.scores import Predictions, Scores, default_summary, scorer, two_class_summary
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import first_few, keywords, match_choice, positive_count, require, warn
from pyrpart.formula.columns.vector import Vector
from pyrpart.kernels.threads import iterate_tasks
from pyrpart.model.tree import Tree
from pyrpart.rbase.numbers import as_character, r_round
from pyrpart.rbase.random import Stream, stream_for
from pyrpart.rbase.sums import r_mean, r_variance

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
#: A rough time to grow a tree, for each of its rows and predictors. It decides only whether to use threads.
_SECONDS_PER_VALUE = 5e-8
#: caret's default for how far, in percent, the rule "tolerance" lets a score fall short of the best.
_TOLERANCE = 1.5

#: By name, the rows to grow on and the rows to score. To save memory, None stands for all the other rows.
Resamples = dict[str, tuple[Ints | None, Ints | None]]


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

    def resamples(self, stream: Stream, y: Vector) -> Resamples:
        n = len(y)
        if self.index is not None:
            scored = [_positions("index_out", rows, n) for rows in (self.index_out or {}).values()]
            pairs = zip_longest(self.index.items(), scored)
            return {name: (_positions("index", rows, n), held_out) for (name, rows), held_out in pairs}
        match self.method:
            case "none":
                return {}
            case "boot":
                drawn = draws.bootstrap_samples(stream, n, self.number)
            case "LGOCV":
                drawn = draws.partitions(stream, y, self.number, self.p, None)
            case "repeatedcv":
                drawn = draws.repeated_folds(stream, y, self.number, self.repeats)
            case _:
                drawn = draws.folds(stream, y, n if self.method == "LOOCV" else self.number)
        lists_training = self.method in ("boot", "LGOCV")
        return {name: (rows, None) if lists_training else (None, rows) for name, rows in drawn.items()}


def _positions(argument: str, given: Any, n: int) -> Ints:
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
    require(0 < draws.check_share(p) < 1, f"p must leave rows both to grow on and to score, and it is {p}.")
    require(callable(summary_function), "summary_function must be a function, such as two_class_summary.")
    if summary_function is two_class_summary and not class_probs:
        raise ValueError("two_class_summary needs class_probs=True.")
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
    if index_out is not None and len(index_out) != len(index or ()):
        raise ValueError("index_out needs an index of the same length.")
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


class _HeldOut(NamedTuple):
    n_training: int
    rows: Ints
    by_cp: list[Predictions]


def _stopping_nodes(tree: Tree, grid: Floats) -> Ints:
    """For each cp and each node, the position of the node that takes its rows after pruning."""
    # No split outlasts its parent's, so a node survives just while its parent's split does.
    survives = tree.complexity[tree.parent] > grid[:, None]
    # The tree was grown at the least cp, and caret uses it as it stands.
    survives[0] = True
    # Nodes are in depth-first order, so the last survivor before a pruned node is its ancestor.
    return np.maximum.accumulate(np.where(survives, np.arange(len(tree)), 0), axis=1)


def _predictions(fit: Rpart, observed: Floats, positions: Ints, class_probs: bool) -> Predictions:
    predicted = fit.tree.value[positions, 0]
    classes = fit.splitter.classes
    if classes is None:
        return Predictions(observed, predicted)
    chances = classes.all_probabilities(fit.tree.value)[positions] if class_probs else None
    return Predictions(observed.astype(np.int64) - 1, predicted.astype(np.int64) - 1, classes.labels, chances)


def _predict_held_out(design: Design, plan: TrainControl, grid: Floats, task: tuple[Any, int]) -> _HeldOut:
    """The ``task`` is one of the resamples, and its seed."""
    frame = design.frame
    (training, rows), seed = task
    training = other_rows(rows, len(frame.index)) if training is None else training
    rows = other_rows(training, len(frame.index)) if rows is None else rows
    sampled = balanced(frame.take(training), plan.sampling, stream_for(seed))
    grown_on, scored = design.prepared(sampled, frame.take(rows))
    fit = design.grow(grown_on, float(grid[0]))
    ends = fit.router.positions(scored.x[fit.router.needed])
    stops = _stopping_nodes(fit.tree, grid)
    by_cp = [_predictions(fit, scored.response.values, stop[ends], plan.class_probs) for stop in stops]
    return _HeldOut(len(training), rows, by_cp)


class ResampleScores:
    """The scores of an ascending ``grid``. Predictions are dropped once scored, unless they are wanted."""

    def __init__(
        self, design: Design, plan: TrainControl, grid: Floats, resamples: Resamples, seeds: list[int]
    ) -> None:
        self.plan = plan
        self.grid = grid
        self.names = list(resamples)
        #: A single row has no kappa or R squared, so rows that are left out one by one are scored together.
        self.is_pooled = plan.method == "LOOCV"
        self.sizes: list[int] = []
        self.kept: list[_HeldOut] = []
        #: For classes: all the held-out rows by cp, observed class and predicted class.
        self.counts: Any = 0
        predict = partial(_predict_held_out, replace(design.for_scoring(), n_jobs=1), plan, grid)
        tasks = list(zip(resamples.values(), seeds, strict=True))
        seconds = _SECONDS_PER_VALUE * design.frame.x.size * len(tasks)
        held_out = iterate_tasks(predict, tasks, seconds=seconds, n_jobs=design.n_jobs, shared_memory=True)
        score = scorer(plan.summary_function)
        scores: list[Scores] = []
        for name, resample in zip(self.names, held_out, strict=True):
            if plan.verbose_iter:
                print(f"Scored {name}")
            self.sizes.append(resample.n_training)
            if resample.by_cp[0].classes is not None:
                self.counts += np.array([each.confusion.table for each in resample.by_cp])
            if self.is_pooled or plan.save_predictions != "none":
                self.kept.append(resample)
            if not self.is_pooled:
                scores += map(score, resample.by_cp)
        if self.is_pooled:
            scores = [score(self._pooled(at)) for at in range(len(grid))]
        #: A row for each resample and, within it, each cp.
        self.scores = pd.DataFrame(scores)
        self.results = self._results()

    def _pooled(self, at: int) -> Predictions:
        """The predictions of all the resamples at one cp."""
        observed, predicted, classes, chances = zip(*(each.by_cp[at] for each in self.kept), strict=True)
        all_chances = None if chances[0] is None else np.concatenate(chances)
        return Predictions(np.concatenate(observed), np.concatenate(predicted), classes[0], all_chances)

    def _results(self) -> pd.DataFrame:
        """The mean of each score at each cp, where it exists, and then their standard deviations."""
        means: dict[str, Any] = {"cp": self.grid}
        deviations = {}
        for name, column in self.scores.items():
            by_cp = [each[~np.isnan(each)] for each in column.to_numpy().reshape(-1, len(self.grid)).T]
            # A tie between two means decides the choice, so they round as R's do.
            means[name] = list(map(r_mean, by_cp))
            deviations[f"{name}SD"] = np.sqrt(list(map(r_variance, by_cp)))
        columns = means if self.is_pooled else means | deviations
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.grid) + 1))

    def resample_table(self, best: int) -> pd.DataFrame | None:
        if self.plan.return_resamp == "none" or self.is_pooled:
            return None
        if self.plan.return_resamp == "final":
            return self.scores.iloc[best :: len(self.grid)].reset_index(drop=True).assign(Resample=self.names)
        table = self.scores.assign(Resample=np.repeat(self.names, len(self.grid)))
        table.insert(0, "cp", np.tile(self.grid, len(self.names)))
        return table

    def prediction_table(self, best: int) -> pd.DataFrame | None:
        if not self.kept:
            return None
        rows = np.concatenate([each.rows for each in self.kept])
        names = np.repeat(self.names, [len(each.rows) for each in self.kept])
        chosen = [best] if self.plan.save_predictions == "final" else range(len(self.grid))
        tables = [self._pooled(at).to_frame().assign(rowIndex=rows, cp=self.grid[at]) for at in chosen]
        return pd.concat([table.assign(Resample=names) for table in tables], ignore_index=True)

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

    def best_row(self, metric: str, maximize: bool) -> int:
        """The position of the largest cp, and so the smallest tree, that the plan finds good enough."""
        merit = self.results[metric].to_numpy() * (1 if maximize else -1)
        top = np.nanmax(merit)
        good_enough = merit == top
        if self.plan.selection_function == "oneSE":
            deviation = self.results[f"{metric}SD"].to_numpy()[good_enough][-1]
            good_enough |= merit >= top - deviation / math.sqrt(len(self.names))
        elif self.plan.selection_function == "tolerance" and top:
            good_enough |= (top - merit) / abs(top) * 100 < _TOLERANCE
        return int(np.flatnonzero(good_enough)[-1])
