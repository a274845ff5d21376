"""Training and validation error against the depth that a tree is allowed."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import observe, place, refuse_lone_weights
from pyrpart.analysis.refitting import Procedure, chosen_folds, run_all, usable_jobs
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import keywords, match_choice, require, warn, whole_number
from pyrpart.engine.cart.xval import held_out_values
from pyrpart.engine.job import Job
from pyrpart.engine.records import Folds
from pyrpart.engine.scheduling import growing
from pyrpart.formula import ModelFrame
from pyrpart.inference.confusion_and_roc import share
from pyrpart.inference.intervals import Sampling
from pyrpart.model.control import MAX_DEPTH
from pyrpart.model.cp_table import RULES, choose_row
from pyrpart.model.growing import draw_labels, folds_of, make_job
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.charts.analysis_charts import plot_depths
from pyrpart.text.display import Result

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
    ['leaves', 'training error', 'validation error', 'standard error']
    """

    #: By depth: the tree's ``leaves``, its ``training error`` and ``validation error``, for classes its
    #: ``training accuracy`` and ``validation accuracy``, and the validation error's ``standard error``.
    table: pd.DataFrame
    #: What the error is, and what it was validated on.
    error: str
    validation: str

    @property
    def best(self) -> int:
        """The least depth with the least validation error."""
        return self.depth("min")

    def depth(self, rule: str = "1se") -> int:
        """The least depth that is within one standard error of the best (``"1se"``), or is it (``"min"``)."""
        errors, spread = self.table[["validation error", "standard error"]].to_numpy().T
        return int(self.table.index[choose_row(errors, spread, match_choice("rule", rule, RULES))])

    def plot(self, what: str = "error", ax: "Axes | None" = None) -> "Axes":
        """Both curves, of ``"error"`` or, for classes, of ``"accuracy"``."""
        what = match_choice("what", what, [name.split()[1] for name in self.table.columns[1:-1:2]])
        curves = self.table[[f"training {what}", f"validation {what}"]]
        if what == "accuracy":
            return plot_depths(curves, None, self.best, what, ax)
        return plot_depths(curves, self.table["standard error"], self.best, self.error, ax)

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        headline = (
            f"The {self.error} is least at depth {self.best}, in {self.validation}\n"
            f"The least depth within one standard error of that is {self.depth()}"
        )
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


@np.errstate(invalid="ignore")  # A deviance may be infinite.
def _standard_error(procedure: Procedure, frame: ModelFrame, values: Floats) -> float:
    """That of the mean error, which allows for groups and is free of the weights' unit."""
    method = procedure.method
    prediction = method.predictions(values)
    sampling = Sampling(frame.weights_or_ones, frame.groups, procedure.weights_are_counts)
    weights = method.error_weights(frame)
    deviations = method.row_errors(frame, prediction) - method.mean_error(frame, prediction)
    return sampling.standard_error(deviations * share(weights, sampling.weights) / weights.sum())


def _row(
    procedure: Procedure, held: ModelFrame, predict: Callable[[Model], Floats], depth: int
) -> dict[str, float]:
    fit = replace(procedure, control=replace(procedure.control, maxdepth=depth)).grow()
    fitted = _scored_values(fit)[fit.require_training("depth_curve").position]
    parts = {"training": (procedure.frame, fitted), "validation": (held, predict(fit))}
    row: dict[str, float] = {"leaves": fit.tree.n_leaves}
    for name, (frame, values) in parts.items():
        row[f"{name} error"] = fit.splitter.mean_error(frame, fit.splitter.predictions(values))
    if fit.splitter.has_classes:
        row |= {f"{name} accuracy": _accuracy(*part) for name, part in parts.items()}
    return row | {"standard error": _standard_error(procedure, *parts["validation"])}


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
        Folds keep groups whole.
    seed, n_jobs, progress
        As in ``rpart``. Every depth has the same folds.

    Returns
    -------
    DepthCurve
        With ``table``, ``plot()``, the ``best`` depth, and ``depth("1se")``. The standard error is that of
        a mean over the validation rows. It allows for groups, and does not depend on the weights' unit.

    Raises
    ------
    ValueError
        If both ``newdata`` and ``xval`` are given, or if the model has no training rows.

    See Also
    --------
    cross_validate : The error of each subtree of the cp table.
    evaluate : Every metric of one tree.

    References
    ----------
    Hastie, T., Tibshirani, R. and Friedman, J. (2009). The Elements of Statistical Learning, second edition,
    chapter 7.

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
        cases = observe(fit, newdata, weights, unseen, "depth_curve")
        if not cases.is_new:
            warn("newdata is the training rows, which validate nothing. Leave it out to cross-validate them.")
        held = cases.frame
        trees = 1
        predict = functools.partial(_on_new_data, newdata, held, unseen)
        validation = cases.description
    work = functools.partial(_row, procedure, held, predict)
    rows = run_all("depth_curve", work, chosen, trees * procedure.seconds, usable_jobs(fit, n_jobs), progress)
    return DepthCurve(pd.DataFrame(rows, pd.Index(chosen, name="depth")), fit.splitter.error_name, validation)
