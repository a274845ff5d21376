"""Training and validation error against the depth that a tree is allowed."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import new_outcomes, place, refuse_lone_weights
from pyrpart.analysis.refitting import Procedure, chosen_folds, run_all, usable_jobs
from pyrpart.analysis.results import Result
from pyrpart.common.arrays import Floats
from pyrpart.common.checks import require, whole_number
from pyrpart.common.errors import keywords, match_choice
from pyrpart.engine.job import Job
from pyrpart.engine.records import Folds
from pyrpart.engine.scheduling import growing
from pyrpart.engine.validation import held_out_values
from pyrpart.formula import ModelFrame
from pyrpart.model.control import MAX_DEPTH
from pyrpart.model.growing import draw_labels, folds_of, make_job
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.charts.analysis_charts import plot_depths

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class DepthCurve(Result):
    """What ``depth_curve`` returns.

    Examples
    --------
    >>> from pyrpart import datasets, depth_curve, rpart
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> depth_curve(fit, seed=1).table.columns.tolist()
    ['leaves', 'training error', 'validation error']
    """

    #: By depth: the tree's ``leaves``, its ``training error`` and ``validation error`` and, for classes,
    #: its ``training accuracy`` and ``validation accuracy``.
    table: pd.DataFrame
    #: What the error is, and what it was validated on.
    error: str
    validation: str

    @property
    def best(self) -> int:
        """The least depth with the least validation error."""
        return int(self.table["validation error"].fillna(np.inf).idxmin())

    def plot(self, what: str = "error", ax: "Axes | None" = None) -> "Axes":
        """Both curves, of ``"error"`` or, for classes, of ``"accuracy"``."""
        what = match_choice("what", what, [name.split()[1] for name in self.table.columns[1::2]])
        curves = self.table[[f"training {what}", f"validation {what}"]]
        return plot_depths(curves, self.best, self.error if what == "error" else what, ax)

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        headline = f"The {self.error} is least at depth {self.best}, in {self.validation}"
        return headline, {"By the depth allowed": self.table}


def _scored_values(fit: Model) -> Floats:
    """The nodes' values, or only the first of them if a row's error needs no more."""
    value = fit.tree.value
    return value if fit.splitter.predictions(value).ndim > 1 else value[:, :1]


def _on_new_data(newdata: Any, outcomes: ModelFrame, unseen: Unseen, fit: Model) -> Floats:
    return _scored_values(fit)[place(fit, newdata, outcomes, unseen).position]


def _held_out(job: Job, folds: Folds, pruned_at: float, fit: Model) -> Floats:
    """Each row's node values in the tree of the other folds."""
    threshold = np.array([pruned_at * (fit.tree.dev[0] or 1.0)])
    columns = min(job.inputs.target.width, _scored_values(fit).shape[1])
    with growing(
        job.with_settings(maxdepth=fit.control.maxdepth), folds, with_main_tree=False, n_jobs=1
    ) as growth:
        values = held_out_values(growth, len(folds.rows), threshold, columns)[:, 0]
    return fit.splitter.fold_values(values, job.inputs.target)


def _accuracy(frame: ModelFrame, values: Floats) -> float:
    return float(np.average(frame.response.values == values[:, 0], weights=frame.weights))


def _row(
    procedure: Procedure, held: ModelFrame, predict: Callable[[Model], Floats], depth: int
) -> dict[str, float]:
    fit = replace(procedure, control=replace(procedure.control, maxdepth=depth)).grow()
    fitted = _scored_values(fit)[fit.require_training("depth_curve").position]
    parts = {"training": (procedure.frame, fitted), "validation": (held, predict(fit))}
    row = {"leaves": fit.tree.is_leaf.sum()}
    for name, (frame, values) in parts.items():
        row[f"{name} error"] = fit.splitter.mean_error(frame, fit.splitter.predictions(values))
    if fit.splitter.has_classes:
        row |= {f"{name} accuracy": _accuracy(*part) for name, part in parts.items()}
    return row


def _read_depths(fit: Model, depths: int | Iterable[int] | None) -> list[int]:
    if depths is None:
        depths = max(1, int(fit.tree.depth.max()))
    if not isinstance(depths, Iterable):
        depths = range(1, whole_number("depths", depths, (1, MAX_DEPTH)) + 1)
    given = {whole_number("Each of depths", each, (1, MAX_DEPTH)) for each in depths}
    require(given, "depths is empty. Give a depth, or leave it out for all those of the fit.")
    return sorted(given)


@keywords()
def depth_curve(
    fit: Model,
    newdata: Any = None,
    depths: int | Iterable[int] | None = None,
    *,
    weights: Any = None,
    unseen: Unseen = "error",
    xval: Any = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> DepthCurve:
    """Grow the tree again with each ``maxdepth``, and measure its training and validation error.

    The other settings are the fit's, and so is any pruning. To see overfitting set in, start from a fit
    with ``cp=0`` and ``minsplit=2``. The error is the mean loss, squared error or deviance.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        Validation rows, with their response. Without them, the training rows are cross-validated.
    depths : int or sequence of int, optional
        The depths, or the greatest of them. By default, 1 up to the depth of the fit.
    weights, unseen
        For ``newdata``, as in ``evaluate``.
    xval : int or sequence, optional
        Without ``newdata``: the number of folds, or each row's fold. By default the fit's own, or 10.
    seed, n_jobs, progress
        As in ``rpart``. Every depth has the same folds.

    Returns
    -------
    DepthCurve
        With ``table``, the ``best`` depth, and ``plot()``.

    Examples
    --------
    >>> from pyrpart import datasets, depth_curve, rpart
    >>> titanic = datasets.load("ptitanic")
    >>> fit = rpart("survived ~ .", titanic[::2], cp=0, minsplit=2)
    >>> depth_curve(fit, titanic[1::2], depths=range(1, 4)).table.index.tolist()
    [1, 2, 3]
    """
    fit.splitter.require_error("depth_curve")
    refuse_lone_weights(newdata, weights)
    procedure = Procedure.of(fit, "depth_curve")
    chosen = _read_depths(fit, depths)
    if newdata is None:
        held = procedure.frame
        labels = draw_labels(held, chosen_folds(fit, xval), seed)
        if labels is None:
            raise ValueError("Without newdata, xval must give at least two folds.")
        folds = folds_of(held, labels)
        job = make_job(held, fit.splitter, fit.control, fit.cost, n_jobs, procedure.given)
        trees = len(folds.ratio)
        predict = functools.partial(_held_out, job, folds, procedure.pruned_at)
        validation = f"{trees - 1}-fold cross-validation"
    elif xval is not None:
        raise ValueError("Give newdata or xval, not both: they are two ways to validate.")
    else:
        held = new_outcomes(fit, newdata, weights)
        trees = 1
        predict = functools.partial(_on_new_data, newdata, held, unseen)
        validation = place(fit, newdata, held, unseen).description
    work = functools.partial(_row, procedure, held, predict)
    rows = run_all("depth_curve", work, chosen, trees * procedure.seconds, usable_jobs(fit, n_jobs), progress)
    return DepthCurve(pd.DataFrame(rows, pd.Index(chosen, name="depth")), fit.splitter.error_name, validation)
