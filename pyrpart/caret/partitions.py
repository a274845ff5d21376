"""caret's ways to split rows. Rows are positions from 0."""

from numbers import Real
from typing import Any

import numpy as np

from pyrpart.arrays import Ints
from pyrpart.caret import draws
from pyrpart.checks import positive_count, require
from pyrpart.errors import keywords
from pyrpart.formula.columns import read_column
from pyrpart.formula.vector import TIMES, Vector
from pyrpart.rbase.random import stream_for


def check_share(p: Any) -> float:
    require(isinstance(p, Real) and 0 <= float(p) <= 1, f"p must be a share from 0 to 1, not {p!r}.")
    return float(p)


def _read_outcome(y: Any) -> Vector:
    outcome = read_column(y, "y")
    require(outcome.kind not in TIMES, f"y must hold classes or numbers, not {outcome.description}.")
    require(len(outcome) > 1, "y must have at least 2 values: pass a column, not its name or its length.")
    return outcome


def _side_by_side(samples: dict[str, Ints]) -> Ints:
    return np.column_stack(tuple(samples.values()))


@keywords()
def create_data_partition(
    y: Any, times: int = 1, p: float = 0.5, list: bool = True, groups: int | None = None
) -> Any:
    """Draw training rows within each class of ``y``, as caret's ``createDataPartition`` does.

    Parameters
    ----------
    y : array-like
        Classes, or numbers, which are grouped at their quantiles. For a survival time, pass the time.
    times : int, default 1
        How many partitions to draw.
    p : float, default 0.5
        The share of each class to take, rounded up.
    list : bool, default True
        If False, several partitions come as the columns of an array.
    groups : int, optional
        The number of quantiles, counting both ends, at which numbers are cut. By default 5.

    Returns
    -------
    numpy.ndarray or dict
        Ascending positions or, if ``times`` is above 1, these under ``Resample1`` and so on.

    Examples
    --------
    >>> from pyrpart import set_seed
    >>> set_seed(1)
    >>> create_data_partition([True, False, True, True, False, False], p=0.5).tolist()
    [0, 1, 3, 4]
    """
    outcome = _read_outcome(y)
    n_breaks = positive_count(
        "groups", min(draws.QUARTILE_BREAKS, len(outcome)) if groups is None else groups
    )
    drawn = draws.partitions(
        stream_for(None), outcome, positive_count("times", times), check_share(p), n_breaks
    )
    if len(drawn) == 1:
        return drawn["Resample1"]
    return drawn if list else _side_by_side(drawn)


@keywords()
def create_folds(y: Any, k: int = 10, list: bool = True, return_train: bool = False) -> Any:
    """Deal the rows of each class into folds, as caret's ``createFolds`` does.

    Parameters
    ----------
    y : array-like
        Classes, or numbers, which are grouped at their quantiles.
    k : int, default 10
        The number of folds.
    list : bool, default True
        If False, the result is each row's fold from 1, which ``rpart`` takes as ``xval``.
    return_train : bool, default False
        Whether to list the rows outside each fold, instead of those in it.

    Returns
    -------
    dict or numpy.ndarray
        Positions under ``Fold1`` and so on, or ``Fold01`` if there are ten or more.

    Examples
    --------
    >>> from pyrpart import set_seed
    >>> set_seed(1)
    >>> create_folds(range(1, 7), k=2)["Fold2"].tolist()
    [2, 5]
    """
    outcome = _read_outcome(y)
    k = positive_count("k", k)
    if not list:
        return draws.fold_numbers(stream_for(None), outcome, k)
    folds = draws.folds(stream_for(None), outcome, k)
    if return_train:
        return {name: draws.other_rows(rows, len(outcome)) for name, rows in folds.items()}
    return folds


@keywords()
def create_multi_folds(y: Any, k: int = 10, times: int = 5) -> dict[str, Ints]:
    """Draw folds several times over, as caret's ``createMultiFolds`` does.

    Parameters
    ----------
    y : array-like
    k : int, default 10
        The number of folds.
    times : int, default 5
        The number of repeats.

    Returns
    -------
    dict
        The positions *outside* each fold, under ``Fold1.Rep1`` and so on.

    Examples
    --------
    >>> create_multi_folds([1, 2, 3], k=3, times=1)["Fold2.Rep1"].tolist()
    [0, 2]
    """
    outcome = _read_outcome(y)
    folds = draws.repeated_folds(
        stream_for(None), outcome, positive_count("k", k), positive_count("times", times)
    )
    return {name: draws.other_rows(rows, len(outcome)) for name, rows in folds}


@keywords()
def create_resample(y: Any, times: int = 10, list: bool = True) -> Any:
    """Draw bootstrap samples of the rows, as caret's ``createResample`` does.

    Parameters
    ----------
    y : array-like
        Only its length matters.
    times : int, default 10
        How many samples to draw.
    list : bool, default True
        If False, the samples come as the columns of an array.

    Returns
    -------
    dict or numpy.ndarray
        Ascending positions, which repeat, under ``Resample1`` and so on.

    Examples
    --------
    >>> from pyrpart import set_seed
    >>> set_seed(1)
    >>> create_resample(range(5), times=1)["Resample1"].tolist()
    [0, 0, 1, 3, 4]
    """
    drawn = draws.bootstrap_samples(stream_for(None), len(_read_outcome(y)), positive_count("times", times))
    return drawn if list else _side_by_side(drawn)
