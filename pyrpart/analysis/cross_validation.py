"""The cp table over many draws of the folds."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyrpart.analysis.refitting import Seed, chosen_folds, draw_seeds, run_all, usable_jobs
from pyrpart.common.errors import keywords, match_choice
from pyrpart.engine.job import Job
from pyrpart.engine.scheduling import growing
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Method
from pyrpart.model.cp_table import RULES, CpTable, choose_row
from pyrpart.model.forcing import forced_part
from pyrpart.model.growing import folds_of, make_cp_table, make_job, random_labels
from pyrpart.model.model import Model
from pyrpart.plots.charts.analysis_charts import plot_repeats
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


def _repeat(
    frame: ModelFrame, method: Method, job: Job, n_folds: int, weights_are_counts: bool, seed: Seed
) -> CpTable:
    """The cp table, computed just as ``rpart`` does. Only its errors differ between repeats."""
    folds = folds_of(frame, random_labels(frame, n_folds, seed.stream()))
    with growing(job, folds, n_jobs=1) as growth:
        return make_cp_table(frame, method, job, growth.main_tree().nodes, growth, weights_are_counts)


def _fold_count(fit: Model, xval: int | None) -> int:
    folds = chosen_folds(fit, xval)
    if not isinstance(folds, int):
        raise ValueError(
            "Fold labels give the same folds in every repeat. If they keep rows together, such as those of "
            "one person, fit again with groups= naming that column. If not, pass a number of folds as xval."
        )
    groups = fit.require_training("cross_validate").frame.groups
    folds = min(folds, fit.tree.n.item(0) if groups is None else int(groups.max()) + 1)
    if folds < 2:
        raise ValueError("Cross-validation needs at least two rows, and xval of 2 or more.")
    return folds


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
    n_folds = _fold_count(fit, xval)
    job = make_job(frame, fit.splitter, fit.control, fit.cost, n_jobs, forced_part(fit))
    seeds = draw_seeds("repeats", repeats, seed)
    work = functools.partial(_repeat, frame, fit.splitter, job, n_folds, fit.weights_are_counts)
    seconds_each = (n_folds + 1) * job.tree_seconds
    tables = run_all("cross_validate", work, seeds, seconds_each, usable_jobs(fit, n_jobs), progress)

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
