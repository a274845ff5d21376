"""Every split that the search weighs at a node, and the impurity by which it weighs them."""

import functools
import math
from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.common.arrays import LEFT, Bools, Floats, Ints, Rows
from pyrpart.common.errors import keywords, match_choice, suggestion
from pyrpart.engine.candidates import SCORE_COLUMNS, describe_rows, score_cuts, score_sums, search_levels
from pyrpart.engine.cart.best_split import NOISE
from pyrpart.engine.criteria.interface import gain_unit
from pyrpart.engine.nodes.running_sums import SortedRows, new_groups, new_running_sums
from pyrpart.formula import Variable
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.formula.columns.vector import TIMES
from pyrpart.formula.expressions.evaluator import Evaluator
from pyrpart.formula.frame.subset_and_weights import checked_weights, read_weights
from pyrpart.model.growing import make_job
from pyrpart.model.model import Model
from pyrpart.plots.charts.analysis_charts import plot_candidates
from pyrpart.text.display import ResultTable


@keywords()
def impurity(y: Any, split: str = "gini", *, base: float | None = None, weights: Any = None) -> float:
    """The Gini index or the entropy of some labels. It is 0 if they are all the same, or there are none.

    Parameters
    ----------
    y : array-like
        Labels of any kind. Missing ones are left out.
    split : {"gini", "information"}, default "gini"
        One minus the sum of the classes' squared shares, or their entropy, for which ``"entropy"`` is
        another name.
    base : float, optional
        The base of the entropy's logarithm: 2 gives bits. By default it is in nats, as in ``rpart``.
    weights : array-like, optional

    Returns
    -------
    float

    Raises
    ------
    ValueError
        If ``base`` is given for the Gini index, or a weight is negative or missing.

    See Also
    --------
    candidate_splits : The impurity of both sides of every cut at a node.

    References
    ----------
    Breiman, L., Friedman, J., Olshen, R. and Stone, C. (1984). Classification and Regression Trees, chapter
    4.

    Examples
    --------
    >>> from pyrpart import impurity
    >>> impurity(["yes", "yes", "no", "no"]), impurity([0, 1, 2, 3], "information", base=2)
    (0.5, 2.0)
    """
    gini = match_choice("split", split, ("gini", "information", "entropy")) == "gini"
    if base is not None and (gini or not isinstance(base, Real) or not 1 < base < math.inf):
        raise ValueError(f'base must be a number above 1, and needs split="information". It is {base!r}.')
    if isinstance(y, str) or not hasattr(y, "__len__"):
        raise TypeError(f"y must be a sequence of labels, such as a column, not {y!r}.")
    labels = read_column(y, "y")
    if labels.parts:
        raise ValueError(f"y must be one column of labels, and it has {len(labels.parts)}.")
    present = np.flatnonzero(~labels.missing)
    if not len(present):
        return 0.0
    if weights is not None:
        index = y.index if isinstance(y, pd.Series) else pd.RangeIndex(len(labels))
        weights = checked_weights(read_weights(weights, Evaluator(None), index).take(present), index[present])
    counts = np.bincount(pd.factorize(labels.values[present])[0], weights)
    shares = counts[counts > 0] / counts.sum()
    if gini:
        return math.fsum(shares * (1 - shares))
    # Bits have a logarithm of their own, which rounds once where a change of base would round twice.
    log, per_unit = (math.log2, 1.0) if base == 2 else (math.log, math.log(base or math.e))
    return math.fsum(-share * log(share) for share in shares.tolist()) / per_unit + 0.0


#: A factor with more divisions than this lists only its best.
MAX_DIVISIONS = 2047


class Scored(NamedTuple):
    """One predictor's candidates."""

    #: By candidate: a number's cut, or a factor's levels on the left. The other is NaN or None.
    cut: Floats
    levels: list[tuple[str, ...]] | None
    #: By candidate: its rise over the score without a split, and each side's own score.
    gain: Floats
    own_scores: Floats
    #: The sums of ``describe_rows``' figures on each side.
    left: Floats
    right: Floats
    #: The position of the one that the search chooses, if it chooses any.
    best: int | None


def _describe(search: SortedRows) -> tuple[Floats, float, float]:
    figures = np.empty((len(search.rows), 3))  # 1, the row's weight, and its score in a leaf of its own.
    centre, unsplit = describe_rows(search.target, search.rows, search.running, figures)
    return figures, centre, unsplit


def _cuts(search: SortedRows, variable: Variable, minbucket: int) -> Scored:
    figures, centre, unsplit = _describe(search)
    values = search.column[search.rows]
    n_low: Ints = np.flatnonzero(values[1:] != values[:-1]) + 1
    cuts = np.empty(len(n_low))
    table = np.empty((len(n_low), SCORE_COLUMNS))
    score_cuts(search, centre, n_low, cuts, table)
    scores = table[:, 0]
    own_scores = table[:, 1:]

    is_allowed = np.minimum(n_low, len(values) - n_low) >= minbucket
    eligible = np.flatnonzero(is_allowed & (scores > unsplit))
    best = int(eligible[scores[eligible].argmax()]) if len(eligible) else None
    # Like R, the search passes over a cut whose score rounding has made NaN. Its sides still have theirs.
    gain = np.where(np.isnan(scores), own_scores.sum(axis=1), scores) - unsplit
    left = figures.cumsum(axis=0)[n_low - 1]
    right = figures[::-1].cumsum(axis=0)[::-1][n_low]
    if variable.kind != "ordered":
        return Scored(cuts, None, gain, own_scores, left, right, best)
    levels = [variable.levels[: int(cut)] for cut in cuts]
    return Scored(np.full(len(cuts), np.nan), levels, gain, own_scores, left, right, best)


def _tried(queue: Rows, channels: int, chosen: Bools) -> Bools:
    """A row for each division that the search tries, which marks the levels on one side."""
    count = len(queue)
    if (2 ** (count - 1) if channels > 2 else count) - 1 > MAX_DIVISIONS:
        return chosen[None, :][: int(chosen.any())]
    if channels > 2:
        return (np.arange(1, 2 ** (count - 1))[:, None] >> np.arange(count)) & 1 > 0
    return np.argsort(queue) < np.arange(1, count)[:, None]


def _divisions(search: SortedRows, variable: Variable, minbucket: int) -> Scored:
    figures, centre, unsplit = _describe(search)
    present, slot = np.unique(search.column[search.rows].astype(np.intp) - 1, return_inverse=True)
    channels = len(search.running.total)
    sides = np.zeros(len(variable.levels), np.int8)
    groups = new_groups(len(sides), len(sides), channels)
    best_gain = search_levels(search, groups, minbucket, sides, np.zeros(1, np.int64))

    chosen = sides[present] == LEFT
    members = _tried(groups.queue[: len(present)], channels, chosen)
    members = members == members[:, :1]  # The first level is always on the left.
    amounts, masses = groups.amount[: len(present)], groups.mass[: len(present)]
    low, high = (np.column_stack([side @ amounts, side @ masses]) for side in (members, ~members))
    table = np.empty((len(members), SCORE_COLUMNS))
    score_sums(search, centre, low, high, table)

    gain = table[:, 0] - unsplit
    best = None
    if best_gain > 0:
        best = int((members == (chosen == chosen[0])).sum(axis=1).argmax())
        gain[best] = best_gain
    names = np.array(variable.levels, object)[present]
    levels = [tuple(names[member]) for member in members]
    by_level = np.column_stack([np.bincount(slot, each) for each in figures.T])
    cuts = np.full(len(members), np.nan)
    return Scored(cuts, levels, gain, table[:, 1:], members @ by_level, ~members @ by_level, best)


@np.errstate(divide="ignore", invalid="ignore")
def _columns(fit: Model, at: int, var: int, search: SortedRows, minbucket: int) -> dict[str, Any]:
    """The rows are in the grower's own order, so that every sum rounds as it did when growing."""
    variable = fit.variables[var]
    score = _divisions if variable.kind == "factor" and len(search.rows) else _cuts
    found = score(search, variable, minbucket)
    count = len(found.cut)
    risk = fit.tree.dev.item(at)
    # Each of these has a row for the left side, and one for the right.
    (n_left, n_right), weight, perfect = np.stack([found.left, found.right]).transpose(2, 0, 1)
    # A Poisson score is half a deviance.
    scale = 1 / gain_unit(search.target, 1.0)
    impurities = np.maximum(scale * (perfect - found.own_scores.T), 0.0) + 0.0
    total_weight = weight.sum(axis=0)
    is_best = np.arange(count) == found.best
    columns = {
        "variable": np.array([variable.label], object).repeat(count),
        "cut": found.cut,
        "levels": np.full(count, None) if found.levels is None else np.fromiter(found.levels, object, count),
        "when": np.full(count, None),
        "n_left": n_left.astype(np.int64),
        "n_right": n_right.astype(np.int64),
        "n_missing": (fit.tree.n[at] - n_left - n_right).astype(np.int64),
        "impurity_left": impurities[0] / weight[0],
        "impurity_right": impurities[1] / weight[1],
        "impurity": impurities.sum(axis=0) / total_weight,
        "gain": scale * found.gain / total_weight,
        "improve": found.gain / gain_unit(search.target, risk) / fit.cost[var],
        "allowed": np.minimum(n_left, n_right) >= minbucket,
        "best": is_best & (risk > 0) & (found.gain > NOISE * impurities.sum(axis=0)),
    }
    if variable.kind in TIMES:
        columns["when"][:] = [variable.cut_text(cut) for cut in found.cut.tolist()]
    return columns


def _chosen_variables(fit: Model, names: str | Iterable[str] | None) -> list[int]:
    known = {variable.label: var for var, variable in enumerate(fit.variables)}
    chosen = list(known) if names is None else [names] if isinstance(names, str) else [*map(str, names)]
    for name in chosen:
        if name not in known:
            raise ValueError(f"variables names {name!r}, which is not a predictor.{suggestion(name, known)}")
    if not chosen:
        raise ValueError("variables is empty. Name a predictor, or leave it out for all of them.")
    return [known[name] for name in dict.fromkeys(chosen)]


@keywords()
def candidate_splits(fit: Model, node: int = 1, variables: str | Iterable[str] | None = None) -> pd.DataFrame:
    """Every cut of every predictor at a node, with its children's impurity and its gain.

    Impurity is the Gini index or the entropy in nats (under the priors, as the losses alter them), the mean
    squared error, or the mean deviance. Only the rows where the predictor is present take part.

    A factor lists the divisions that the search tries: every one for three or more classes, and otherwise
    those along the order of its levels' outcomes. If there are more than 2,047, only the best is listed.

    Parameters
    ----------
    fit : Rpart
    node : int, default 1
        A node number, which may be a leaf's.
    variables : str or sequence of str, optional
        Only these predictors.

    Returns
    -------
    pandas.DataFrame
        The ``variable``, and what makes the *left* side here: values below ``cut`` (for dates and times,
        written out in ``when``), or a factor's ``levels``. Then ``n_left``, ``n_right``, ``n_missing``,
        ``impurity_left``, ``impurity_right``, their weighted mean ``impurity``, and its ``gain`` over no
        split. ``improve`` is that gain as ``fit.splits`` reports it, ``allowed`` says whether both sides
        reach ``minbucket``, and ``best`` marks each predictor's winner. Its ``plot()`` shows the gains.

    Raises
    ------
    ValueError
        If the node or a variable is unknown, the model has no training rows, or its method is user-written.

    See Also
    --------
    impurity : The Gini index or the entropy of some labels.
    force_split : The tree with a split of your own.

    Notes
    -----
    The left side is the one below the cut, whichever child the tree makes of it. With entropy and fractional
    weights, rounding can make the search pass over a cut, as it does in R. The table still gives that cut's
    true gain.

    References
    ----------
    Breiman, L., Friedman, J., Olshen, R. and Stone, C. (1984). Classification and Regression Trees, chapter
    4.

    Examples
    --------
    >>> from pyrpart import candidate_splits, datasets, rpart
    >>> table = candidate_splits(rpart("Kyphosis ~ .", datasets.load("kyphosis")))
    >>> table.loc[table["best"], ["variable", "cut", "improve"]].round(3).to_numpy().tolist()
    [['Age', 39.5, 2.25], ['Number', 5.5, 2.867], ['Start', 8.5, 6.762]]
    """
    if not fit.splitter.is_compiled:
        raise ValueError(
            "candidate_splits needs a built-in method. A user-written one scores its own splits."
        )
    training = fit.require_training("candidate_splits")
    at = fit.tree.position_of(node)
    chosen = _chosen_variables(fit, variables)
    job = make_job(training.frame, fit.splitter, fit.control, fit.cost, None)
    data = job.inputs.data
    target = job.inputs.target
    minbucket = job.inputs.settings.minbucket
    is_inside = (training.position >= at) & (training.position < fit.tree.ends[at])
    running = new_running_sums(len(is_inside), len(target.altered_prior))
    parts = []
    for var in chosen:
        job.sort(var)
        rows = data.order[var, : data.length[var]]
        search = SortedRows(target, running, data.x[var], True, rows[is_inside[rows]])
        parts.append(_columns(fit, at, var, search, minbucket))

    table = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    if not any(fit.variables[var].kind in TIMES for var in chosen):
        del table["when"]
    words = {each.label: fit.words_for(each.label) for each in fit.variables}
    return ResultTable.with_chart(table, functools.partial(plot_candidates, words=words))
