"""caret's ``trainControl``, and the resamples that it describes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrpart.api.data_splits import other_rows
from pyrpart.caret import partitions as draws
from pyrpart.caret.partitions import check_share
from pyrpart.caret.scores import default_summary, two_class_summary
from pyrpart.common.arrays import Ints
from pyrpart.common.checks import positive_count, require
from pyrpart.common.errors import keywords, match_choice, warn
from pyrpart.formula.columns.vector import Vector
from pyrpart.rbase.numbers import as_character, r_round
from pyrpart.rbase.random import Stream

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
