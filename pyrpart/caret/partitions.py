"""caret's partitions, folds, bootstrap samples and balanced samples. Rows count from 0."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.api.data_splits import other_rows, quantile_groups, rows_by_code
from pyrpart.common.arrays import Ints
from pyrpart.common.errors import keywords, positive_count, require
from pyrpart.formula.columns.data_table import check_alignment
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.formula.columns.levels import as_factor
from pyrpart.formula.columns.vector import TIMES, Vector
from pyrpart.rbase.collation import collation_key
from pyrpart.rbase.random import Stream, stream_for

#: caret cuts a number into at most four groups, at its quartiles, unless told otherwise.
_QUARTILE_BREAKS = 5


def numbered(prefix: str, count: int) -> list[str]:
    """Names from 1, with leading zeros so that they sort."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def _strata(y: Vector, n_breaks: int) -> dict[str | None, Ints]:
    """The rows of each class, or of each group between quantiles, by its label. Gaps come last."""
    if y.kind == "number":
        require(np.isfinite(y.values).all(), "y has missing or infinite numbers. Drop those rows first.")
        y = quantile_groups(y, np.linspace(0, 1, max(n_breaks, 2)))
    factor = as_factor(y)
    gaps, *groups = rows_by_code(factor.slots().astype(np.int64), len(factor.levels) + 1)
    labelled = zip((*factor.levels, None), (*groups, gaps), strict=True)
    return {label: rows for label, rows in labelled if len(rows)}


def partitions(stream: Stream, y: Vector, times: int, p: float, groups: int | None) -> dict[str, Ints]:
    """Training rows: the share ``p`` of each stratum, rounded up."""
    strata = _strata(y, groups or min(_QUARTILE_BREAKS, len(y))).values()

    def part_of(rows: Ints) -> Ints:
        return rows if len(rows) == 1 else rows[stream.positions(len(rows), math.ceil(len(rows) * p))]

    return {name: np.sort(np.concatenate([*map(part_of, strata)])) for name in numbered("Resample", times)}


def fold_numbers(stream: Stream, y: Vector, k: int) -> Ints:
    """Each row's fold from 1, with every stratum spread evenly over the folds."""
    require(not y.missing.any(), "y has missing values. Drop those rows first.")
    if k >= len(y):
        return np.arange(1, len(y) + 1)
    strata = _strata(y, min(len(y) // k, _QUARTILE_BREAKS))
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


def repeated_folds(stream: Stream, y: Vector, k: int, times: int) -> dict[str, Ints]:
    repeats = numbered("Rep", times)
    return {f"{name}.{repeat}": rows for repeat in repeats for name, rows in folds(stream, y, k).items()}


def bootstrap_samples(stream: Stream, n: int, times: int) -> dict[str, Ints]:
    return {name: np.sort(stream.positions(n, n, replace=True)) for name in numbered("Resample", times)}


def balanced_rows(stream: Stream, y: Vector, sampling: str) -> Ints:
    """Each class in turn, sampled ``"up"`` to the largest one's size or ``"down"`` to the smallest's."""
    classes = _strata(as_factor(y), 0).values()
    sizes = list(map(len, classes))
    if sampling == "down":
        return np.concatenate([rows[stream.positions(len(rows), min(sizes))] for rows in classes])
    extras = [rows[stream.positions(len(rows), max(sizes) - len(rows), replace=True)] for rows in classes]
    return np.concatenate([part for pair in zip(classes, extras, strict=True) for part in pair])


def check_share(p: Any) -> float:
    require(isinstance(p, Real) and 0 <= float(p) <= 1, f"p must be a share from 0 to 1, not {p!r}.")
    return float(p)


def _read_outcome(y: Any) -> Vector:
    outcome = read_column(y, "y")
    require(outcome.kind not in TIMES, f"y must hold classes or numbers, not {outcome.description}.")
    require(len(outcome) > 1, "y must have at least 2 values: pass a column, not its name or its length.")
    return outcome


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

    Raises
    ------
    ValueError
        If ``y`` holds dates, or numbers with gaps.

    See Also
    --------
    create_folds, pyrpart.initial_split, pyrpart.sample_split

    Examples
    --------
    >>> from pyrpart import set_seed
    >>> set_seed(1)
    >>> create_data_partition([True, False, True, True, False, False], p=0.5).tolist()
    [0, 1, 3, 4]
    """
    outcome = _read_outcome(y)
    n_breaks = None if groups is None else positive_count("groups", groups)
    drawn = partitions(stream_for(None), outcome, positive_count("times", times), check_share(p), n_breaks)
    if len(drawn) == 1:
        return drawn["Resample1"]
    return drawn if list else np.column_stack(tuple(drawn.values()))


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

    Raises
    ------
    ValueError
        If ``y`` holds dates or has gaps.

    See Also
    --------
    create_multi_folds, train_control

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

    Raises
    ------
    ValueError
        If ``y`` holds dates or has gaps.

    See Also
    --------
    create_folds
    train_control : Takes the result as ``index``.

    Examples
    --------
    >>> create_multi_folds([1, 2, 3], k=3, times=1)["Fold2.Rep1"].tolist()
    [0, 2]
    """
    outcome = _read_outcome(y)
    drawn = repeated_folds(stream_for(None), outcome, positive_count("k", k), positive_count("times", times))
    return {name: other_rows(rows, len(outcome)) for name, rows in drawn.items()}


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

    Raises
    ------
    ValueError
        If ``y`` has fewer than two values.

    See Also
    --------
    train_control : Takes the result as ``index``.

    Examples
    --------
    >>> from pyrpart import set_seed
    >>> set_seed(1)
    >>> create_resample(range(5), times=1)["Resample1"].tolist()
    [0, 0, 1, 3, 4]
    """
    drawn = bootstrap_samples(stream_for(None), len(_read_outcome(y)), positive_count("times", times))
    return drawn if list else np.column_stack(tuple(drawn.values()))


def _balanced(sampling: str, x: Any, y: Any, as_pair: bool, yname: str) -> Any:
    table = pd.DataFrame(x)
    outcome = _read_outcome(y)
    require(len(table) == len(outcome), f"x has {len(table)} rows, and y has {len(outcome)} values.")
    if isinstance(x, pd.DataFrame | pd.Series):
        check_alignment(y, x.index, "y")
    require(not outcome.missing.any(), "y has missing values. Drop those rows first.")
    require(outcome.kind != "number" or not (outcome.floats % 1).any(), "y must hold classes, not fractions.")
    require(as_pair or yname not in table, f"x already has a column {yname!r}. Drop it, or change yname.")
    rows = balanced_rows(stream_for(None), outcome, sampling)
    table = table.take(rows).reset_index(drop=True)
    classes = pd.Series(y, name=yname).take(rows).astype("category").reset_index(drop=True)
    return {"x": table, "y": classes} if as_pair else table.join(classes)


@keywords()
def down_sample(x: Any, y: Any, list: bool = False, yname: str = "Class") -> Any:
    """Draw as many rows from each class as the smallest has, as caret's ``downSample`` does.

    A tree of such rows overstates the chances of the rare classes, so judge it on rows that were not sampled.

    Parameters
    ----------
    x : DataFrame or array-like
        The predictors.
    y : array-like
        The classes. One that has no rows does not count.
    list : bool, default False
        Whether to return a dict of ``"x"`` and ``"y"`` instead of one table.
    yname : str, default "Class"
        The name of the column of classes.

    Returns
    -------
    DataFrame or dict
        The rows of each class in turn, labelled anew from 0, with the classes in a last column.

    Raises
    ------
    ValueError
        If ``y`` has gaps or fractions, or ``x`` already has a column ``yname``.

    See Also
    --------
    up_sample
    train_control : Its ``sampling`` balances each resample apart.

    Examples
    --------
    >>> down_sample({"age": [31, 45, 52, 60]}, ["no", "no", "no", "yes"])["Class"].tolist()
    ['no', 'yes']
    """
    return _balanced("down", x, y, list, yname)


@keywords()
def up_sample(x: Any, y: Any, list: bool = False, yname: str = "Class") -> Any:
    """Repeat rows at random until each class is as large as the largest, as caret's ``upSample`` does.

    The copies of a row fall into different folds, so cross-validation on the result flatters a tree. To tune
    one, use ``train_control(sampling="up")``.

    Parameters
    ----------
    x, y, list, yname
        As for `down_sample`.

    Returns
    -------
    DataFrame or dict
        As for `down_sample`. Each class has all its rows, and then the copies.

    Raises
    ------
    ValueError
        If ``y`` has gaps or fractions, or ``x`` already has a column ``yname``.

    See Also
    --------
    down_sample, train_control

    Examples
    --------
    >>> up_sample({"age": [31, 45, 52, 60]}, ["no", "no", "no", "yes"])["age"].tolist()
    [31, 45, 52, 60, 60, 60]
    """
    return _balanced("up", x, y, list, yname)
