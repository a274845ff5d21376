"""How much a tree changes when it is grown on resamples of its rows."""

import functools
from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.analysis.refitting import Seed, draw_repeats, draw_seeds, has_something_to_fit, regrow, run_all
from pyrpart.common.arrays import LEFT, RIGHT
from pyrpart.common.errors import keywords, positive_count
from pyrpart.formula import ModelFrame
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.model.pruning import prune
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
        shown = self.variables.head(positive_count("top", top))
        return plot_stability(shown, self.importance, self._words, ax)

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
    """The little that is kept of a tree. Keys are the variables' labels."""

    nsplit: int
    #: Each variable's top split, the root's first: a cut, or two tuples of levels.
    top: dict[str, Any]
    percent: dict[str, float]


def _sketch(fit: Model) -> Sketch:
    tree = fit.tree
    top = dict[str, Any]()
    primary = tree.primary[tree.inner_from_the_top]
    _, first_of_each = np.unique(tree.splits.var[primary], return_index=True)
    for split in primary[np.sort(first_of_each)].tolist():
        variable = fit.variables[tree.splits.var[split]]
        if variable.is_factor:
            sides = sorted(condition(fit, split, side).levels or () for side in (LEFT, RIGHT))
            top[variable.label] = tuple(tuple(variable.levels[at] for at in side) for side in sides)
        else:
            top[variable.label] = tree.splits.cut.item(split)
    importance = {fit.variables[var].label: each for var, each in fit.importance_by_var.items()}
    total = sum(importance.values())
    return Sketch(len(primary), top, {name: 100 * each / total for name, each in importance.items() if total})


def _resample(frame: ModelFrame, weights_are_counts: bool, seed: Seed) -> ModelFrame:
    n = len(frame.index)
    if frame.groups is None and not weights_are_counts:
        # In the order drawn, which settles ties between splits as it does in R.
        return frame.take(seed.stream().positions(n, n, replace=True))
    repeats = draw_repeats(frame, weights_are_counts, seed)
    if frame.groups is not None:
        return frame.take(np.arange(n).repeat(repeats.astype(np.int64)))
    return replace(frame, weights=np.round(frame.weights_or_ones * repeats)).take(np.flatnonzero(repeats))


def _refit(fit: Model, frame: ModelFrame, seed: Seed) -> Sketch:
    resample = _resample(frame, fit.weights_are_counts, seed)
    if not has_something_to_fit(fit.splitter, resample):
        return Sketch(0, {}, {})
    return _sketch(prune(regrow(fit, resample), fit.pruning_cp))


def _split_tables(fit: Model, own: Sketch, top_splits: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """``Stability.cuts`` and ``divisions``, from the top splits by resample and variable."""
    variables = {each.label: each for each in fit.variables}
    cuts = {}
    divisions = []
    for label, column in top_splits.items():
        variable = variables[label]
        splits = column.dropna()
        if variable.is_factor:
            for sides, count in Counter(splits).most_common():
                divisions.append((label, *sides, count / len(splits)))
            continue
        quantiles = np.quantile(splits, [*_QUANTILES.values()], method="inverted_cdf")
        row = [own.top.get(label, np.nan), *quantiles]
        if variable.kind in TIMES:
            row = [None if np.isnan(cut) else variable.cut_text(cut) for cut in row]
        cuts[label] = [len(splits), *row]
    by_number = pd.DataFrame(cuts.values(), pd.Index(cuts, name="variable"), ["trees", "fit", *_QUANTILES])
    by_factor = pd.DataFrame(divisions, columns=["variable", "one side", "other side", "share"])
    return by_number.sort_values("trees", ascending=False, kind="stable"), by_factor.set_index("variable")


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
    frame = fit.require_training("stability").frame
    seeds = draw_seeds("resamples", resamples, seed)
    sketches = run_all("stability", fit, functools.partial(_refit, fit, frame), seeds, n_jobs, progress)
    sizes, tops, percents = zip(*sketches, strict=True)

    own = _sketch(fit)
    labels = pd.Index([each.label for each in fit.variables], name="variable")
    index = pd.RangeIndex(1, len(seeds) + 1, name="resample")
    top_splits = pd.DataFrame(list(tops), index)
    importance = pd.DataFrame(list(percents), index, labels, np.float64).fillna(0.0)
    roots = [next(iter(top), None) for top in tops]
    columns = {
        "used": labels.map(Counter(label for top in tops for label in top)).to_numpy() / len(tops),
        "root": labels.map(Counter(roots)).to_numpy() / len(roots),
        "fit": [own.percent.get(label, 0.0) for label in labels],
        "mean": importance.to_numpy().mean(axis=0),
        **{name: np.quantile(importance, _QUANTILES[name], axis=0) for name in ("2.5%", "50%", "97.5%")},
    }
    cuts, divisions = _split_tables(fit, own, top_splits)
    return Stability(
        pd.DataFrame(columns, labels).sort_values(["used", "mean"], ascending=False, kind="stable"),
        cuts,
        divisions,
        pd.DataFrame({"seed": [each.number for each in seeds], "nsplit": sizes, "root": roots}, index),
        importance,
        top_splits.reindex(columns=labels[labels.isin(cuts.index)]),
        {label: fit.words_for(label) for label in labels},
    )
