"""Which rows a fit uses, and how they count: ``subset``, ``na_action``, ``weights`` and ``groups``."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.errors import first_few, match_choice, require, warn
from pyrpart.formula.columns.data_table import as_table, check_alignment
from pyrpart.formula.columns.dtypes import array_of, read_column
from pyrpart.formula.columns.vector import CODED, NUMERIC, Vector
from pyrpart.formula.expressions.evaluator import Evaluator
from pyrpart.formula.expressions.syntax import FormulaError, parse
from pyrpart.formula.frame.recipe import Variable
from pyrpart.rbase.calls import quote_name

NA_ACTIONS = ("rpart", "omit", "exclude", "fail", "pass")
#: Those that allow no gap in a row.
STRICT = ("omit", "exclude", "fail")
#: What a report calls groups that were given as values.
_UNNAMED_GROUPS = "group label"

#: Terms' labels, and where each is missing.
Gaps = Iterable[tuple[str, Bools]]


def na_choice(na_action: Any) -> str:
    """One of ``NA_ACTIONS``, which may be spelt as in R: ``"na.omit"``."""
    if isinstance(na_action, str):
        na_action = na_action.removeprefix("na.").removeprefix("na_")
    return "rpart" if na_action is None else match_choice("na_action", na_action, NA_ACTIONS)


def read_argument(value: Any, name: str, evaluator: Evaluator, index: pd.Index) -> Vector:
    """An argument that is an array, a column's name or an R expression."""
    if not isinstance(value, str):
        check_alignment(value, index, name)
        return read_column(value, name)
    try:
        return evaluator.name(value) if value in evaluator.table else evaluator.value(parse(value), value)
    except FormulaError as error:
        raise FormulaError(f"In {name}: {error}") from None


def read_weights(weights: Any, evaluator: Evaluator, index: pd.Index) -> Vector:
    vector = read_argument(weights, "weights", evaluator, index)
    if vector.kind not in NUMERIC:
        raise ValueError(f"weights must be numbers, not {vector.description}.")
    if len(vector) != len(index):
        raise ValueError(
            f"weights has length {len(vector)}. It needs one value for each of {len(index)} rows."
        )
    return vector


def checked_weights(weights: Vector, index: pd.Index) -> Floats:
    """A copy of the weights of the rows that are kept."""
    values = weights.values.astype(np.float64)
    for fault, rows in ("missing", np.isnan(values)), ("negative", values < 0), ("infinite", values >= 1e300):
        if np.count_nonzero(rows):
            raise ValueError(
                f"weights are {fault} in rows {first_few(index[rows])}. Each must be a finite number, "
                "0 or more: correct them, or leave those rows out."
            )
    require(values.max() > 0, "weights are all zero. At least one row needs a positive weight.")
    return values


def warn_of_weights_as_predictor(
    weights: Floats, variables: Sequence[Variable], x: Floats, unwritten: Collection[str]
) -> None:
    """Warn if ``.`` brought in the weights' column. It is known by its values, which may be rescaled."""
    light, heavy = weights.argmin(), weights.argmax()
    ratio = weights[light] / weights[heavy]
    if ratio == 1:
        return
    # Weights in single precision keep about seven digits when they are rescaled.
    is_near = partial(np.isclose, rtol=1e-6, atol=0)
    with np.errstate(all="ignore"):
        for at in np.flatnonzero(is_near(x[:, light] / x[:, heavy], ratio)).tolist():
            name = variables[at].label
            is_suspect = name in unwritten and not variables[at].is_factor
            if is_suspect and is_near(x[at] / x[at, heavy], weights / weights[heavy]).all():
                warn(
                    f"{name!r} holds the weights, and . also makes it a predictor, as in R. To leave it out, "
                    f"write . - {quote_name(name)}. If it is meant, write . + {quote_name(name)}."
                )


class GroupedRows(NamedTuple):
    #: A number for each row's group, in order of first appearance, or -1.
    codes: Ints
    labels: pd.Index


def _as_groups(labels: Any) -> GroupedRows:
    """Labels are only compared, so they may be of any type, and long whole numbers lose no digit."""
    if isinstance(labels, pd.DataFrame):
        raise TypeError("it is a table")
    if isinstance(labels, pd.Series | pd.Index):
        labels = array_of(labels)
    is_plain = type(labels) is np.ndarray and labels.ndim == 1 and labels.dtype.isnative
    if not is_plain and not isinstance(labels, ExtensionArray):
        # Arrow, polars and NumPy, in turn. Each gives None for a gap.
        listers = (getattr(labels, name, None) for name in ("to_pylist", "to_list", "tolist"))
        labels = np.fromiter(next((lister() for lister in listers if lister), labels), object)
    codes, distinct = labels.factorize() if isinstance(labels, ExtensionArray) else pd.factorize(labels)
    return GroupedRows(codes.astype(np.int64), pd.Index(np.asarray(distinct, object), object))


def read_groups(groups: Any, evaluator: Evaluator, index: pd.Index) -> GroupedRows:
    one_column = 'To join two columns, write groups="paste(school, class)".'
    if not isinstance(groups, str):
        check_alignment(groups, index, "groups")
    elif groups in evaluator.table:
        groups = evaluator.table.raw(groups)
    else:
        vector = read_argument(groups, "groups", evaluator, index)
        if vector.parts:
            raise ValueError(f"groups gives several columns. {one_column}")
        groups = vector.values
        if vector.kind in CODED:
            labels = vector.levels if vector.labels is None else vector.labels
            groups = np.array([None, *labels], object)[vector.slots()]
    try:
        found = _as_groups(groups)
    except TypeError as error:
        raise ValueError(f"groups must be one column of labels, but {error}. {one_column}") from None
    if (length := len(found.codes)) != len(index):
        raise ValueError(
            f"groups has length {length}. It needs one value for each of {len(index)} rows. {one_column}"
        )
    return found


def group_name(groups: Any, data: Any) -> str:
    """The column that ``groups`` names or is, which new data may have too, or else words for it.

    A Series keeps its name through arithmetic, so ``data.age // 10`` is called age, and is not that column.
    """
    if isinstance(groups, str):
        return groups
    name = getattr(groups, "name", None)
    if name is None or name == "":
        return _UNNAMED_GROUPS
    table = None if data is None else as_table(data, "data")
    if table is not None and str(name) in table:
        codes = _as_groups(table.raw(str(name))).codes
        if not np.array_equal(codes, _as_groups(groups).codes):
            return _UNNAMED_GROUPS
    return str(name)


def checked_groups(groups: GroupedRows, rows: Ints | None, index: pd.Index) -> GroupedRows:
    """The groups of the rows that are kept, numbered from 0 in order of first appearance."""
    kept = groups.codes if rows is None else groups.codes[rows]
    codes, distinct = pd.factorize(kept)
    if (kept < 0).any():
        raise ValueError(
            f"groups are missing in rows {first_few(index[kept < 0])}. Give each of those rows its group, "
            "or a group of its own, or leave them out."
        )
    return GroupedRows(codes.astype(np.int64), groups.labels[distinct])


def read_subset(subset: Any, evaluator: Evaluator, index: pd.Index) -> tuple[Ints, Bools]:
    """The chosen rows' positions, and where the condition is missing. R counts those as omitted."""
    n = len(index)
    no_gaps = np.zeros(n, bool)
    if isinstance(subset, slice):
        return np.arange(n)[subset], no_gaps
    if isinstance(subset, pd.Index) and subset.dtype != bool:
        if len(absent := subset[~subset.isin(index)]):
            raise ValueError(f"subset is an Index, and the data has no rows labelled {first_few(absent)}.")
        return index.get_indexer_for(subset if index.is_unique else subset.unique()).astype(np.int64), no_gaps
    is_positions = isinstance(subset, pd.Series) and subset.dtype.kind in "iu"
    vector = read_argument(subset.array if is_positions else subset, "subset", evaluator, index)
    if vector.kind == "logical" and len(vector):
        if len(vector) != n:
            raise ValueError(f"subset has {len(vector)} true/false values, and the data has {n} rows.")
        return np.flatnonzero(vector.values != 0), vector.missing
    if isinstance(subset, str):
        raise ValueError(
            f"subset={subset!r} gives {vector.description}. As text it must be a condition, such as "
            "'age > 30'. Pass positions, which start at 0, as a list or a range."
        )
    return _positions(vector, n), no_gaps


def _positions(vector: Vector, n: int) -> Ints:
    if vector.kind not in NUMERIC:
        raise ValueError(f"subset must be true/false values or positions, not {vector.description}.")
    values = vector.floats
    if (wrong := ~((values >= 0) & (values < n) & (values == np.floor(values)))).any():
        raise ValueError(
            f"subset has {first_few([f'{value:.15g}' for value in values[wrong]])}, but positions are whole "
            f"numbers from 0 to {n - 1}. To leave rows out, pass true/false values."
        )
    if len(values) == n > 2 and values.max() <= 1:
        raise ValueError("subset holds only 0 and 1, which are positions. For a mask use .astype(bool).")
    return values.astype(np.int64)


def rows_to_drop(action: str, required: Gaps, others: Gaps, rows: Ints | None, index: pd.Index) -> Bools:
    """Which of the ``rows`` lack something ``required``, or all the ``others`` (any, if that is strict)."""
    chosen = slice(None) if rows is None else rows
    dropped = np.zeros(len(index), bool)
    for name, gaps in chain(required, others if action in STRICT else ()):
        missing = gaps[chosen]
        if action == "fail" and missing.any():
            raise ValueError(
                f'{name} has missing values, in rows {first_few(index[missing])}, and na_action is "fail". '
                "Fill them in, or use the default na_action."
            )
        dropped |= missing
    if action == "rpart":
        empty = ~dropped
        for _, gaps in others:
            empty &= gaps[chosen]
            if not np.count_nonzero(empty):
                return dropped
        dropped |= empty
    return dropped
