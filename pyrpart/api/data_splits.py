"""caTools' ``sample.split``."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.checks import require
from pyrpart.common.errors import keywords
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.rbase.random import stream_for
from pyrpart.rbase.sums import r_group_sums


def rows_by_code(codes: Ints, n_codes: int) -> list[Ints]:
    """The rows that have each code from 0, ascending."""
    ends = np.bincount(codes, minlength=n_codes).cumsum()
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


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
    values = read_column(y, "y").values
    n = len(values)
    require(
        isinstance(split_ratio, Real) and 0 <= split_ratio < n,
        f"split_ratio must be a share below 1, or a number of rows below {n}, not {split_ratio!r}.",
    )
    groups = None if group is None else pd.factorize(read_column(group, "group").values)[0]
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
