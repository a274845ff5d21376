"""The partitions, folds and bootstrap samples of caret, from R's random numbers. Rows count from 0."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from pyrpart.api.data_splits import rows_by_code
from pyrpart.common.arrays import Ints
from pyrpart.common.checks import positive_count, require
from pyrpart.common.errors import keywords
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.formula.columns.levels import as_factor
from pyrpart.formula.columns.vector import TIMES, Vector, logicals, numbers
from pyrpart.formula.expressions.functions.factors import cut
from pyrpart.formula.expressions.functions.summaries import evenly_spaced
from pyrpart.rbase.collation import collation_key
from pyrpart.rbase.random import Stream, stream_for
from pyrpart.rbase.sums import r_quantiles

#: caret cuts a number into at most four groups, at its quartiles, unless told otherwise.
QUARTILE_BREAKS = 5


def numbered(prefix: str, count: int) -> list[str]:
    """Names from 1, with leading zeros so that they sort."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def other_rows(rows: Ints, n: int) -> Ints:
    return np.flatnonzero(np.bincount(rows, minlength=n) == 0)


def _strata(y: Vector, n_breaks: int) -> dict[str | None, Ints]:
    """The rows of each class, or of each group between quantiles, by its label. Gaps come last."""
    if y.kind == "number":
        require(np.isfinite(y.values).all(), "y has missing or infinite numbers. Drop those rows first.")
        breaks = np.unique(r_quantiles(y.floats, evenly_spaced(0, 1, max(n_breaks, 2))))
        if len(breaks) > 1:
            y = cut(y, numbers(breaks), include_lowest=logicals(True))
    factor = as_factor(y)
    gaps, *groups = rows_by_code(factor.slots().astype(np.int64), len(factor.levels) + 1)
    labelled = zip((*factor.levels, None), (*groups, gaps), strict=True)
    return {label: rows for label, rows in labelled if len(rows)}


def partitions(stream: Stream, y: Vector, times: int, p: float, groups: int) -> dict[str, Ints]:
    """Training rows: the share ``p`` of each stratum, rounded up."""
    strata = _strata(y, groups).values()

    def part_of(rows: Ints) -> Ints:
        return rows if len(rows) == 1 else rows[stream.positions(len(rows), math.ceil(len(rows) * p))]

    return {
        name: np.sort(np.concatenate([part_of(rows) for rows in strata]))
        for name in numbered("Resample", times)
    }


def fold_numbers(stream: Stream, y: Vector, k: int) -> Ints:
    """Each row's fold from 1, with every stratum spread evenly over the folds."""
    require(not y.missing.any(), "y has missing values. Drop those rows first.")
    if k >= len(y):
        return np.arange(1, len(y) + 1)
    strata = _strata(y, min(len(y) // k, QUARTILE_BREAKS))
    folds = np.empty(len(y), np.int64)
    # caret takes the strata in the order of their labels as text, whatever the order of the levels.
    for label in sorted(strata, key=collation_key):  # type: ignore[arg-type]
        rows = strata[label]
        rounds, spare = divmod(len(rows), k)
        dealt = np.append(np.tile(np.arange(k), rounds), stream.positions(k, spare))
        folds[rows] = 1 + (dealt[stream.positions(len(rows), len(rows))] if rounds else dealt)
    return folds


def folds(stream: Stream, y: Vector, k: int) -> dict[str, Ints]:
    """The rows of each fold that has any."""
    distinct, codes = np.unique(fold_numbers(stream, y, k), return_inverse=True)
    return dict(zip(numbered("Fold", len(distinct)), rows_by_code(codes, len(distinct)), strict=True))


def repeated_folds(stream: Stream, y: Vector, k: int, times: int) -> Iterator[tuple[str, Ints]]:
    for repeat in numbered("Rep", times):
        for name, rows in folds(stream, y, k).items():
            yield f"{name}.{repeat}", rows


def bootstrap_samples(stream: Stream, n: int, times: int) -> dict[str, Ints]:
    return {name: np.sort(stream.positions(n, n, replace=True)) for name in numbered("Resample", times)}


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
    n_breaks = positive_count("groups", min(QUARTILE_BREAKS, len(outcome)) if groups is None else groups)
    drawn = partitions(stream_for(None), outcome, positive_count("times", times), check_share(p), n_breaks)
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
        return fold_numbers(stream_for(None), outcome, k)
    drawn = folds(stream_for(None), outcome, k)
    if return_train:
        return {name: other_rows(rows, len(outcome)) for name, rows in drawn.items()}
    return drawn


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
    folds = repeated_folds(stream_for(None), outcome, positive_count("k", k), positive_count("times", times))
    return {name: other_rows(rows, len(outcome)) for name, rows in folds}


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
    drawn = bootstrap_samples(stream_for(None), len(_read_outcome(y)), positive_count("times", times))
    return drawn if list else _side_by_side(drawn)
