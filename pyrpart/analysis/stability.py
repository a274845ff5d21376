"""How much a tree changes when it is grown on resamples of its rows."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.analysis.refitting import Procedure, Seed, draw_repeats, draw_seeds, run_all, usable_jobs
from pyrpart.common.arrays import LEFT, RIGHT, Floats
from pyrpart.common.errors import keywords, positive_count
from pyrpart.formula import Variable
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.plots.charts.analysis_charts import plot_stability
from pyrpart.text.conditions import condition
from pyrpart.text.display import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_QUANTILES = {"2.5%": 0.025, "25%": 0.25, "50%": 0.5, "75%": 0.75, "97.5%": 0.975}


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Result):
    """What ``stability`` returns. A variable's *top split* is its first one at the least depth.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, stability
    >>> stability(rpart("Kyphosis ~ .", datasets.load("kyphosis")), 10, seed=1).importance.shape
    (10, 3)
    """

    #: By variable: the shares of trees where it is ``used`` for a split and is at the ``root``, and its
    #: percentage of the importance in the ``fit``, as the trees' ``mean``, and as their quantiles.
    variables: pd.DataFrame
    #: By numeric variable: how many ``trees`` split it, the top cut of the ``fit``, and quantiles of theirs.
    cuts: pd.DataFrame
    #: By factor: each division of its levels that is a top split, and its ``share`` of those splits.
    divisions: pd.DataFrame
    #: By resample: its ``seed``, its ``nsplit``, and the variable at its ``root``.
    trees: pd.DataFrame
    #: By resample and variable: the percentage of the importance, and the top cut.
    importance: pd.DataFrame
    top_cuts: pd.DataFrame
    #: What the printout and the plot call each variable. The tables keep the names, to look up by.
    _words: dict[str, str]

    @property
    def table(self) -> pd.DataFrame:
        """The main table, which is ``variables``."""
        return self.variables

    def plot(self, top: int = 20, ax: "tuple[Axes, Axes] | None" = None) -> "Figure":
        """How often the ``top`` variables are used, beside the spread of their importance."""
        return plot_stability(
            self.variables.head(positive_count("top", top)), self.importance, self._words, ax
        )

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        sizes = self.trees["nsplit"]
        headline = (
            f"{len(sizes)} bootstrap refits, with {sizes.min()} to {sizes.max()} splits "
            f"(median {sizes.median():g})"
        )
        tables = {
            "Share of trees that use each variable, and its importance in percent": self.variables,
            "Top cut of each numeric variable": self.cuts,
            "Commonest top split of each factor": self.divisions[~self.divisions.index.duplicated()],
        }
        return headline, {caption: table.rename(index=self._words) for caption, table in tables.items()}


class Sketch(NamedTuple):
    """The little that is kept of a tree. Keys are positions in ``fit.variables``."""

    nsplit: int
    #: Each variable's top split, the root's first: a cut, or two tuples of level positions.
    top: dict[int, Any]
    percent: dict[int, float]


def _sketch(fit: Model) -> Sketch:
    tree = fit.tree
    top = dict[int, Any]()
    primary = tree.primary[tree.inner_from_the_top]
    for split in primary[np.sort(np.unique(tree.splits.var[primary], return_index=True)[1])].tolist():
        var = tree.splits.var.item(split)
        if fit.variables[var].is_factor:
            top[var] = tuple(sorted(condition(fit, split, side).levels or () for side in (LEFT, RIGHT)))
        else:
            top[var] = tree.splits.cut.item(split)
    total = sum(fit.importance_by_var.values())
    return Sketch(
        len(primary), top, {var: 100 * each / total for var, each in fit.importance_by_var.items() if total}
    )


def _refit(procedure: Procedure, seed: Seed) -> Sketch:
    frame = procedure.frame
    if frame.groups is None and not procedure.weights_are_counts:
        # In the order drawn, which settles ties between splits as it does in R.
        n = len(frame.index)
        resampled = replace(procedure, frame=frame.take(seed.stream().positions(n, n, replace=True)))
    else:
        resampled = procedure.resampled(draw_repeats(frame, procedure.weights_are_counts, seed))
    if not resampled.has_something_to_fit:
        return Sketch(0, {}, {})
    return _sketch(replace(resampled, method=procedure.method.for_rows(resampled.frame)).grow())


def _by_variable(rows: Sequence[dict[int, float]], count: int) -> Floats:
    table = np.zeros((len(rows), count))
    for line, row in zip(table, rows, strict=True):
        line[list(row)] = list(row.values())
    return table


def _cut_table(variables: Sequence[Variable], own: Sketch, found: dict[int, list[float]]) -> pd.DataFrame:
    rows = {}
    for var, cuts in found.items():
        variable = variables[var]
        row = [own.top.get(var, np.nan), *np.quantile(cuts, [*_QUANTILES.values()], method="inverted_cdf")]
        if variable.kind in TIMES:
            row = [None if np.isnan(cut) else variable.cut_text(cut) for cut in row]
        rows[variable.label] = [len(cuts), *row]
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="variable"), ["trees", "fit", *_QUANTILES])
    return table.sort_values("trees", ascending=False, kind="stable")


def _division_table(variables: Sequence[Variable], found: dict[int, list[Any]]) -> pd.DataFrame:
    rows = [
        (
            variables[var].label,
            *(tuple(variables[var].levels[at] for at in side) for side in division),
            count / len(divisions),
        )
        for var, divisions in found.items()
        for division, count in Counter(divisions).most_common()
    ]
    return pd.DataFrame(rows, columns=["variable", "one side", "other side", "share"]).set_index("variable")


def _summarise(fit: Model, seeds: Sequence[Seed], sketches: Sequence[Sketch]) -> Stability:
    variables = fit.variables
    own = _sketch(fit)
    labels = pd.Index([each.label for each in variables], name="variable")
    index = pd.RangeIndex(1, len(seeds) + 1, name="resample")
    cuts = defaultdict[int, list[Any]](list)
    divisions = defaultdict[int, list[Any]](list)
    top_cuts = np.full((len(index), len(labels)), np.nan)
    for row, sketch in enumerate(sketches):
        for var, split in sketch.top.items():
            (divisions if variables[var].is_factor else cuts)[var].append(split)
            top_cuts[row, var] = np.nan if variables[var].is_factor else split

    roots = [labels[next(iter(each.top))] if each.top else None for each in sketches]
    trees = {"seed": [each.number for each in seeds], "nsplit": [each.nsplit for each in sketches]}
    importance = _by_variable([each.percent for each in sketches], len(labels))
    columns = {
        "used": _by_variable([dict.fromkeys(each.top, 1.0) for each in sketches], len(labels)).mean(0),
        "root": labels.map(Counter(roots)).to_numpy() / len(roots),
        "fit": _by_variable([own.percent], len(labels))[0],
        "mean": importance.mean(axis=0),
        **{name: np.quantile(importance, _QUANTILES[name], axis=0) for name in ("2.5%", "50%", "97.5%")},
    }
    return Stability(
        pd.DataFrame(columns, labels).sort_values(["used", "mean"], ascending=False, kind="stable"),
        _cut_table(variables, own, cuts),
        _division_table(variables, divisions),
        pd.DataFrame({**trees, "root": roots}, index),
        pd.DataFrame(importance, index, labels),
        pd.DataFrame(top_cuts, index, labels).iloc[:, sorted(cuts)],
        {label: fit.words_for(label) for label in labels},
    )


@keywords()
def stability(
    fit: Model,
    resamples: int = 100,
    *,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Stability:
    """Grow the tree again on bootstrap resamples, to see which variables and cuts keep coming back.

    Rows are drawn with equal chances and keep their weights. If the fit has groups, whole groups are drawn.
    Otherwise, if the weights were declared to be counts, the cases that they count are drawn, by NumPy. Each
    tree has the fit's settings and, if the fit was pruned, is pruned at the same ``cp``. Snipping is not
    repeated.

    Parameters
    ----------
    fit : Rpart
    resamples : int, default 100
    seed, n_jobs, progress
        As in ``rpart``. Each resample gets a seed of its own, after which R's
        ``sample(n, replace = TRUE)`` gives its rows, or its groups in order of first appearance.

    Returns
    -------
    Stability
        With ``plot()``, and the tables ``variables`` (which is also its ``table``), ``cuts``, ``divisions``,
        ``trees``, ``importance`` and ``top_cuts``.

    Raises
    ------
    ValueError
        If the model has no training rows.

    See Also
    --------
    cross_validate : How much the choice of a size depends on the folds.
    plot_importance : The importance in the fit alone.

    References
    ----------
    Philipp, M., Zeileis, A. and Strobl, C. (2016). A toolkit for stability assessment of tree-based learners.
    Proceedings of COMPSTAT 2016.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, stability
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> stability(fit, resamples=20, seed=1).variables["root"].idxmax()
    'Start'
    """
    procedure = Procedure.of(fit, "stability")
    seeds = draw_seeds("resamples", resamples, seed)
    work = functools.partial(_refit, procedure)
    sketches = run_all("stability", work, seeds, procedure.seconds, usable_jobs(fit, n_jobs), progress)
    return _summarise(fit, seeds, sketches)
