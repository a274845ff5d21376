"""Splitting rows for training and testing: caTools' ``sample.split`` and rsample's ``initial_split``."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.errors import keywords, positive_count, require, suggestion, warn
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.formula.columns.levels import as_factor
from pyrpart.formula.columns.vector import TIMES, Vector, numbers
from pyrpart.formula.expressions.functions.factors import cut
from pyrpart.rbase.collation import collation_key
from pyrpart.rbase.random import stream_for
from pyrpart.rbase.sums import r_group_sums, r_quantiles

#: rsample takes a column of at most this many distinct numbers for classes.
_MOST_NUMERIC_CLASSES = 5
#: It cuts other numbers into no more groups than would have this many rows each.
_ROWS_A_GROUP = 20


def rows_by_code(codes: Ints, n_codes: int) -> list[Ints]:
    """The rows that have each code from 0, ascending."""
    ends = np.bincount(codes, minlength=n_codes).cumsum()
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def other_rows(rows: Ints, n: int) -> Ints:
    return np.flatnonzero(np.bincount(rows, minlength=n) == 0)


def quantile_groups(y: Vector, probabilities: Floats) -> Vector:
    """Numbers cut at these quantiles, which include both ends. They stay as they are if all are equal."""
    breaks = np.unique(r_quantiles(y.floats[~y.missing], probabilities))
    return cut(y, numbers(breaks), include_lowest=True) if len(breaks) > 1 else y


def _group_means(draws: Floats, groups: Ints) -> Floats:
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return (r_group_sums(draws, group, len(sizes)) / sizes)[group]


def _mend_total(chosen: Bools, wanted: int) -> None:
    """Change rows at random until as many are chosen as were wanted."""
    lacking = wanted - int(chosen.sum())
    if lacking:
        candidates = np.flatnonzero(~chosen if lacking > 0 else chosen)
        chosen[candidates[stream_for(None).positions(len(candidates), abs(lacking))]] = lacking > 0


@keywords()
def sample_split(y: Any, split_ratio: float = 2 / 3, group: Any = None) -> Bools:
    """Choose training rows as caTools' ``sample.split`` does, keeping the shares of the values of ``y``.

    Parameters
    ----------
    y : array-like
        One column. If most of its values differ, rows are drawn without regard to it.
    split_ratio : float, default 2/3
        The share of the rows to choose or, if 1 or more, their number.
    group : array-like, optional
        Labels of rows that should stay together, as far as the shares allow.

    Returns
    -------
    numpy.ndarray
        True for the training rows.

    Raises
    ------
    ValueError
        If ``y`` is a whole table, of which R would split the columns.

    See Also
    --------
    initial_split, pyrpart.caret.create_data_partition

    Examples
    --------
    >>> from pyrpart import set_seed
    >>> set_seed(1)
    >>> sample_split(["a", "b"] * 4, 0.5).tolist()
    [True, True, True, False, False, False, False, True]
    """
    require(
        np.ndim(y) < 2 or np.shape(y)[1] == 1,
        "y must be one column, such as the response. Given a table, R splits its columns, not its rows.",
    )
    values = read_column(y, "y").exact
    n = len(values)
    require(
        isinstance(split_ratio, Real) and 0 <= split_ratio < n,
        f"split_ratio must be a share below 1, or a number of rows below {n}, not {split_ratio!r}.",
    )
    groups = None if group is None else pd.factorize(read_column(group, "group").exact)[0]
    if groups is not None:
        require(len(groups) == n, f"group has {len(groups)} values, and y has {n}.")
        require((groups >= 0).all(), "group has missing values. Give each such row a label of its own.")
    is_count = split_ratio >= 1
    share = split_ratio / n if is_count else split_ratio

    codes, distinct = pd.factorize(values)
    # A gap counts as one more value, though its rows are in no stratum.
    n_values = len(distinct) + bool((codes < 0).any())
    if n_values == 1 or 2 * n_values > n:
        strata = [np.arange(n)]
        quotas = [int(share * n)]
    else:
        strata = rows_by_code(codes + 1, len(distinct) + 1)[1:]
        quotas = [round(len(rows) * share) for rows in strata]

    chosen = np.zeros(n, bool)
    for rows, quota in zip(strata, quotas, strict=True):
        draws = stream_for(None).uniform(len(rows))
        if groups is not None:
            draws = _group_means(draws, groups[rows])
        chosen[rows[np.argsort(draws, kind="stable")[: max(quota, 1)]]] = True
    if is_count:
        _mend_total(chosen, round(split_ratio))
    return chosen


def _class_strata(y: Vector, pool: float) -> Ints:
    """The classes from 0, in the order of their labels. Gaps and the rows of rare classes get -1."""
    factor = as_factor(y)
    slots = factor.slots()
    sizes = np.bincount(slots, minlength=len(factor.levels) + 1)[1:]
    common = np.flatnonzero((sizes > 0) & (sizes / len(y) >= pool)).tolist()
    stratum = np.full(len(sizes) + 1, -1)
    for code, at in enumerate(sorted(common, key=lambda at: collation_key(factor.levels[at]))):
        stratum[at + 1] = code
    return stratum[slots]


def _number_strata(y: Vector, breaks: int) -> Ints:
    """The groups between quantiles, from 0. Gaps get -1, as do all rows if too few for two groups."""
    n_groups = min(breaks, len(y) // _ROWS_A_GROUP)
    if n_groups < 2:
        return np.full(len(y), -1)
    return as_factor(quantile_groups(y, np.arange(n_groups + 1) / n_groups)).slots().astype(np.int64) - 1


def _strata(y: Vector, name: str, breaks: int, pool: float) -> list[Ints]:
    """The rows of each of rsample's strata."""
    require(y.kind not in TIMES, f"strata must hold classes or numbers, and {name!r} holds {y.description}.")
    is_cut = y.kind == "number" and len(np.unique(y.floats[~y.missing])) > _MOST_NUMERIC_CLASSES
    codes = _number_strata(y, breaks) if is_cut else _class_strata(y, pool)
    n_strata = int(codes.max()) + 1
    if not n_strata:
        warn(f"There are too few rows for strata of {name!r}, so the split is not stratified.")
        return [np.arange(len(y))]
    unplaced = codes < 0
    codes[unplaced] = stream_for(None).positions(n_strata, int(unplaced.sum()), replace=True)
    return rows_by_code(codes, n_strata)


@keywords()
def initial_split(
    data: pd.DataFrame, prop: float = 3 / 4, strata: str | None = None, breaks: int = 4, pool: float = 0.1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split a table into the rows that rsample's ``initial_split`` gives for training and for testing.

    Parameters
    ----------
    data : DataFrame
    prop : float, default 3/4
        The share of the rows for training, rounded down in each stratum.
    strata : str, optional
        The name of a column whose shares both parts should keep. A row with a gap there joins a stratum at
        random.
    breaks : int, default 4
        A column of more than five distinct numbers is cut at its quantiles into this many strata. There are
        fewer if they would have under 20 rows each.
    pool : float, default 0.1
        The rows of a class with less than this share join the other classes at random.

    Returns
    -------
    training, testing : DataFrame
        R's ``training(split)`` and ``testing(split)``, in R's order. The rows keep their labels,
        which R numbers afresh.

    Raises
    ------
    ValueError
        If ``strata`` is not a column of classes or numbers, or no row is left for training.

    See Also
    --------
    sample_split, pyrpart.caret.create_data_partition

    Examples
    --------
    >>> from pyrpart import datasets, set_seed
    >>> set_seed(1)
    >>> train, test = initial_split(datasets.load("kyphosis"), prop=0.8, strata="Kyphosis")
    >>> len(train), len(test)
    (64, 17)
    """
    require(isinstance(data, pd.DataFrame), f"data must be a pandas DataFrame, not a {type(data).__name__}.")
    require(isinstance(prop, Real) and 0 < prop < 1, f"prop must be a share between 0 and 1, not {prop!r}.")
    require(isinstance(pool, Real) and 0 <= pool <= 1, f"pool must be a share from 0 to 1, not {pool!r}.")
    stream = stream_for(None)
    n = len(data)
    if strata is None:
        training = stream.positions(n, int(n * prop))
    else:
        require(np.ndim(strata) == 0, "strata must be the name of a column, not its values.")
        require(strata in data, f"data has no column {strata!r}.{suggestion(strata, data.columns)}")
        groups = _strata(read_column(data[strata], strata), strata, positive_count("breaks", breaks), pool)
        drawn = [rows[stream.positions(len(rows), int(len(rows) * prop))] for rows in groups]
        training = np.concatenate([np.sort(rows) for rows in drawn])
    require(len(training), f"prop={prop} leaves none of the {n} rows for training.")
    return data.take(training), data.take(other_rows(training, n))
