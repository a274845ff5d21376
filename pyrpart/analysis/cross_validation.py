"""The cp table over many draws of the folds."""

import functools
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import require_built_in
from pyrpart.analysis.charts import plot_repeats
from pyrpart.analysis.resampling import Seed, chosen_folds, draw_seeds, run_all
from pyrpart.analysis.results import Result
from pyrpart.arrays import Floats
from pyrpart.engine.forest import Job, grow_forest, make_folds, tree_seconds
from pyrpart.engine.validation import complexity_table, held_out_errors
from pyrpart.errors import keywords, match_choice
from pyrpart.model.growing import make_job
from pyrpart.model.model import Model
from pyrpart.model.prune import choose_row
from pyrpart.model.tables import cp_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RULES = ("min", "1se")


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

    #: The fit's cp table with the means of ``xerror`` and ``xstd``, the standard deviation of ``xerror``
    #: between repeats as ``spread``, and the shares of repeats in which ``min`` and ``1se`` chose each row.
    cptable: pd.DataFrame
    #: A row for each repeat, and a column for each number of splits.
    xerror: pd.DataFrame
    xstd: pd.DataFrame
    #: Each repeat's ``seed``, and the numbers of splits that ``min`` and ``1se`` chose.
    choices: pd.DataFrame
    folds: int

    def nsplit(self, rule: str = "1se") -> int:
        """The number of splits that ``"min"`` or ``"1se"`` chooses from the mean errors, for ``prune``."""
        error, spread = self.cptable[["xerror", "xstd"]].to_numpy().T
        return int(self.cptable["nsplit"].iloc[choose_row(error, spread, match_choice("rule", rule, RULES))])

    def plot(self, ax: "tuple[Axes, Axes] | None" = None) -> "Figure":
        """The errors of every repeat, beside how often each size was chosen."""
        return plot_repeats(self.cptable, self.xerror, ax)

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        lines = [f"{self.folds}-fold cross-validation, {len(self.choices)} repeats"]
        for rule in RULES:
            least, most = self.choices[rule].min(), self.choices[rule].max()
            lines.append(
                f'Rule "{rule}": nsplit={self.nsplit(rule)} from the mean errors, and '
                f"{least if least == most else f'{least} to {most}'} in single repeats"
            )
        return "\n".join(lines), {"Mean errors, and the share of repeats that chose each size": self.cptable}


def _repeat(job: Job, count: int, nsplit: Floats, seed: Seed) -> Floats:
    """``xerror`` and ``xstd`` for the subtrees of these sizes, computed just as ``rpart`` does."""
    folds = make_folds(seed.stream().folds(job.data.x.shape[1], count), count, job.target.weight)
    with closing(grow_forest(job, folds, 0, n_jobs=1, progress=False)) as trees:
        nodes = next(trees).nodes
        table = complexity_table(nodes, job.settings.cp)
        errors = np.array(held_out_errors(job.target, nodes[0], table[:, 0], folds, trees))
    risk = nodes["risk"].item(0)
    return errors[:, table[:, 1].searchsorted(nsplit)] * (1 / risk if risk else np.nan)


def _fold_count(fit: Model, xval: int | None) -> int:
    folds = chosen_folds(fit, xval)
    if not isinstance(folds, int):
        raise ValueError(
            "Fold labels give the same folds in every repeat. Pass a number, such as xval=10, to draw "
            "random folds of rows instead."
        )
    if min(folds, fit.tree.n[0]) < 2:
        raise ValueError("Cross-validation needs at least two rows, and xval of 2 or more.")
    return min(folds, fit.tree.n.item(0))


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
        Only the sizes in its cp table are compared, so grow it with a small ``cp``.
    repeats : int, default 20
    xval : int, optional
        The number of folds. By default the fit's own, or 10 if it had none.
    seed, n_jobs, progress
        As in ``rpart``. Each repeat gets a seed of its own, with which ``rpart`` gives its ``xerror``.

    Returns
    -------
    CrossValidation
        With the tables ``cptable``, ``xerror``, ``xstd`` and ``choices``, ``nsplit(rule)`` and ``plot()``.

    Examples
    --------
    >>> from pyrpart import cross_validate, datasets, prune, rpart
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> repeated = cross_validate(fit, repeats=10, seed=1)
    >>> prune(fit, nsplit=repeated.nsplit("1se")).cptable["nsplit"].tolist()
    [0, 1, 2]
    """
    require_built_in(fit, "cross_validate")
    frame, count = fit.require_training("cross_validate").frame, _fold_count(fit, xval)
    job = make_job(frame, fit.splitter, fit.control, fit.cost, n_jobs)
    seeds, table = draw_seeds("repeats", repeats, seed), cp_table(fit).iloc[:, :3]
    work = functools.partial(_repeat, job, count, fit.cp_values[:, 1])
    answers = run_all("cross_validate", work, seeds, (count + 1) * tree_seconds(job), n_jobs, progress)

    index, sizes = pd.RangeIndex(1, len(seeds) + 1, name="repeat"), pd.Index(table["nsplit"])
    xerror, xstd = (pd.DataFrame(part, index, sizes) for part in np.stack(answers, axis=1))
    with np.errstate(invalid="ignore"):
        table = table.assign(xerror=xerror.mean().array, xstd=xstd.mean().array, spread=xerror.std().array)
    choices = pd.DataFrame({"seed": [each.number for each in seeds]}, index)
    for rule in RULES:
        rows = [choose_row(error, spread, rule) for error, spread in answers]
        choices[rule], table[rule] = sizes[rows], np.bincount(rows, minlength=len(sizes)) / len(rows)
    return CrossValidation(table, xerror, xstd, choices, count)
