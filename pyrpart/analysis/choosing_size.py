"""Choosing a tree's size: the cp table over many draws of the folds, and the error against the depth."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import observe
from pyrpart.analysis.refitting import Seed, draw_seeds, regrow, run_all
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import keywords, match_choice, require, warn, whole_number
from pyrpart.engine.cart.xval import held_out_values
from pyrpart.engine.job import Job
from pyrpart.engine.records import Folds
from pyrpart.engine.scheduling import growing
from pyrpart.formula import ModelFrame
from pyrpart.inference.confusion_and_roc import share
from pyrpart.methods.base import Cases, Method
from pyrpart.model.control import DEFAULT, MAX_DEPTH, read_folds
from pyrpart.model.cp_table import RULES, CpTable, choose_row
from pyrpart.model.forcing import forced_part
from pyrpart.model.growing import draw_labels, folds_of, make_cp_table, make_job, random_labels
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, locate
from pyrpart.model.pruning import prune
from pyrpart.plots.charts.analysis_charts import plot_depths, plot_repeats
from pyrpart.text.display import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
    """What ``cross_validate`` returns.

    Examples
    --------
    >>> from pyrpart import cross_validate, datasets, rpart
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> cross_validate(fit, 5, seed=1).xerror.shape
    (5, 4)
    """

    #: The unpruned cp table with the means of ``xerror`` and ``xstd``, the standard deviation of ``xerror``
    #: between repeats as ``spread``, and the shares of repeats in which ``min`` and ``1se`` chose each row.
    cptable: pd.DataFrame
    #: A row for each repeat, and a column for each number of splits.
    xerror: pd.DataFrame
    xstd: pd.DataFrame
    #: Each repeat's ``seed``, and the numbers of splits that ``min`` and ``1se`` chose.
    choices: pd.DataFrame
    folds: int

    @property
    def table(self) -> pd.DataFrame:
        """The main table, which is ``cptable``."""
        return self.cptable

    def nsplit(self, rule: str = "1se") -> int:
        """The number of splits that ``"min"`` or ``"1se"`` chooses from the mean errors, for ``prune``."""
        xerror, xstd = self.cptable[["xerror", "xstd"]].to_numpy().T
        return int(self.cptable["nsplit"].iloc[choose_row(xerror, xstd, match_choice("rule", rule, RULES))])

    def plot(self, ax: "tuple[Axes, Axes] | None" = None) -> "Figure":
        """The errors of every repeat, beside how often each size was chosen."""
        return plot_repeats(self.cptable, self.xerror, ax)

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        lines = [f"{self.folds}-fold cross-validation, {len(self.choices)} repeats"]
        for rule in RULES:
            least = self.choices[rule].min()
            most = self.choices[rule].max()
            lines.append(
                f'Rule "{rule}": nsplit={self.nsplit(rule)} from the mean errors, and '
                f"{least if least == most else f'{least} to {most}'} in single repeats"
            )
        return "\n".join(lines), {"Mean errors, and the share of repeats that chose each size": self.cptable}


def _chosen_folds(fit: Model, xval: Any) -> int | tuple[Any, ...]:
    """``xval``, or else the fit's own, or else the default if the fit was not cross-validated."""
    if xval is None:
        return DEFAULT.xval if fit.control.xval in (0, 1) else fit.control.xval
    return read_folds(xval)


def _repeat(fit: Model, frame: ModelFrame, job: Job, n_folds: int, seed: Seed) -> CpTable:
    """The cp table, computed just as ``rpart`` does. Only its errors differ between repeats."""
    folds = folds_of(frame, random_labels(frame, n_folds, seed.stream()))
    with growing(job, folds, n_jobs=1) as growth:
        nodes = growth.main_tree().nodes
        return make_cp_table(frame, fit.splitter, job, nodes, growth, fit.weights_are_counts)


@keywords()
def cross_validate(
    fit: Model,
    repeats: int = 20,
    xval: int | None = None,
    *,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CrossValidation:
    """Repeat the cross-validation with fresh folds, to see how much the choice of size owes to chance.

    Parameters
    ----------
    fit : Rpart
        The sizes that it had before any pruning or snipping are compared, so grow it with a small ``cp``.
    repeats : int, default 20
    xval : int, optional
        The number of folds. By default the fit's own, or 10 if it had none.
    seed, n_jobs, progress
        As in ``rpart``. Each repeat gets a seed of its own, with which ``rpart`` gives its ``xerror``.

    Returns
    -------
    CrossValidation
        With the tables ``table`` (also called ``cptable``), ``xerror``, ``xstd`` and ``choices``,
        ``nsplit(rule)`` and ``plot()``. Here ``xstd`` is free of the weights' unit, unless they are counts.

    Raises
    ------
    ValueError
        If the fit has no training rows, or if its folds were given as labels and ``xval`` is not a number.

    See Also
    --------
    prune : Cut the tree to the chosen size.
    evaluate : Cross-validate every metric of one tree.

    References
    ----------
    Breiman, L., Friedman, J., Olshen, R. and Stone, C. (1984). Classification and Regression Trees, chapter
    3.

    Examples
    --------
    >>> from pyrpart import cross_validate, datasets, prune, rpart
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> repeated = cross_validate(fit, repeats=10, seed=1)
    >>> prune(fit, nsplit=repeated.nsplit("1se")).cptable["nsplit"].tolist()
    [0, 1, 2]
    """
    frame = fit.require_training("cross_validate").frame
    fit.splitter.require_error("cross_validate")
    n_folds = _chosen_folds(fit, xval)
    if not isinstance(n_folds, int):
        raise ValueError(
            "Fold labels give the same folds in every repeat. If they keep rows together, such as those of "
            "one person, fit again with groups= naming that column. If not, pass a number of folds as xval."
        )
    n_folds = min(n_folds, len(frame.index) if frame.groups is None else int(frame.groups.max()) + 1)
    require(n_folds > 1, "Cross-validation needs at least two rows, and xval of 2 or more.")
    job = make_job(frame, fit.splitter, fit.control, fit.cost, n_jobs, forced_part(fit))
    seeds = draw_seeds("repeats", repeats, seed)
    work = functools.partial(_repeat, fit, frame, job, n_folds)
    tables = run_all("cross_validate", fit, work, seeds, n_jobs, progress, trees_each=n_folds + 1)

    # Not the fit's own table, which may count on forced splits that have since been snipped.
    table = tables[0].to_frame()[["CP", "nsplit", "rel error"]]
    index = pd.RangeIndex(1, len(seeds) + 1, name="repeat")
    sizes = pd.Index(table["nsplit"])
    errors = np.stack([each.errors() for each in tables], axis=1)
    xerror, xstd = (pd.DataFrame(part, index, sizes) for part in errors)
    with np.errstate(invalid="ignore"):
        table = table.assign(xerror=xerror.mean().array, xstd=xstd.mean().array, spread=xerror.std().array)
    choices = pd.DataFrame({"seed": [each.number for each in seeds]}, index)
    for rule in RULES:
        rows = [each.choose_row(rule) for each in tables]
        choices[rule] = sizes[rows]
        table[rule] = np.bincount(rows, minlength=len(sizes)) / len(rows)
    return CrossValidation(table, xerror, xstd, choices, n_folds)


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


def _on_new_data(newdata: Any, omitted: Ints, unseen: Unseen, fit: Model) -> Floats:
    return _scored_values(fit)[np.delete(locate(fit, newdata, unseen)[0], omitted)]


def _held_out(job: Job, folds: Folds, pruned_at: float, fit: Model) -> Floats:
    """Each row's node values in the tree of the other folds."""
    threshold = np.array([pruned_at * (fit.tree.dev[0] or 1.0)])
    columns = min(job.inputs.target.width, _scored_values(fit).shape[1])
    job = job.with_settings(maxdepth=fit.control.maxdepth)
    with growing(job, folds, with_main_tree=False, n_jobs=1) as growth:
        values = held_out_values(growth, len(folds.rows), threshold, columns)[:, 0]
    return fit.splitter.fold_values(values, job.inputs.target)


@np.errstate(invalid="ignore")  # A deviance may be infinite.
def _standard_error(method: Method, cases: Cases, prediction: Floats) -> float:
    """That of the mean error, which allows for groups and is free of the weights' unit."""
    weights = method.error_weights(cases.frame)
    deviations = method.row_errors(cases.frame, prediction) - method.mean_error(cases.frame, prediction)
    return cases.sampling.standard_error(deviations * share(weights, cases.weights) / weights.sum())


def _row(fit: Model, held: Cases, predict: Callable[[Model], Floats], depth: int) -> dict[str, float]:
    method = fit.splitter
    training = fit.require_training("depth_curve").frame
    refit = prune(regrow(fit, training, maxdepth=depth), fit.pruning_cp)
    fitted = _scored_values(refit)[locate(refit)[0]]
    predicted = predict(refit)
    parts = {"training": (training, fitted), "validation": (held.frame, predicted)}
    row: dict[str, float] = {"leaves": refit.tree.n_leaves}
    for name, (frame, values) in parts.items():
        row[f"{name} error"] = method.mean_error(frame, method.predictions(values))
    if method.has_classes:
        for name, (frame, values) in parts.items():
            row[f"{name} accuracy"] = np.average(frame.response.values == values[:, 0], weights=frame.weights)
    return row | {"standard error": _standard_error(method, held, method.predictions(predicted))}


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
    fit.require_training("depth_curve")
    require(newdata is None or xval is None, "Give newdata or xval, not both: they are two ways to validate.")
    chosen = _read_depths(fit, depths)
    held = observe(fit, newdata, weights, unseen, "depth_curve")
    if newdata is None:
        labels = draw_labels(held.frame, _chosen_folds(fit, xval), seed)
        require(labels is not None, "Without newdata, xval must give at least two folds.")
        folds = folds_of(held.frame, labels)
        job = make_job(held.frame, fit.splitter, fit.control, fit.cost, n_jobs, forced_part(fit))
        trees = len(folds.ratio)
        predict = functools.partial(_held_out, job, folds, fit.pruning_cp)
        validation = f"{trees - 1}-fold cross-validation"
    else:
        if not held.is_new:
            warn("newdata is the training rows, which validate nothing. Leave it out to cross-validate them.")
        trees = 1
        predict = functools.partial(_on_new_data, newdata, held.frame.omitted, unseen)
        validation = held.description
    work = functools.partial(_row, fit, held, predict)
    rows = run_all("depth_curve", fit, work, chosen, n_jobs, progress, trees_each=trees)
    return DepthCurve(pd.DataFrame(rows, pd.Index(chosen, name="depth")), fit.splitter.error_name, validation)
