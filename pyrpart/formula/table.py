"""Data in any of the forms that users hold it, as named columns and a row index."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from pyrpart.arrays import Bools
from pyrpart.errors import suggestion
from pyrpart.formula.columns import is_polars, read_column
from pyrpart.formula.vector import Vector

_REPEATED = -1


@lru_cache(maxsize=64)
def _positions(names: tuple[str, ...]) -> dict[str, int]:
    counts = Counter(names)
    return {name: at if counts[name] == 1 else _REPEATED for at, name in enumerate(names)}


@lru_cache(maxsize=64)
def _row_numbers(n: int) -> pd.RangeIndex:
    return pd.RangeIndex(n)


def default_index(n: int) -> pd.Index:
    return _row_numbers(n).view()


class Table:
    """Columns are fetched only when asked for, so unused ones cost nothing and may hold anything."""

    def __init__(self, labels: Collection[Any], fetch: Callable[[int], Any], index: pd.Index) -> None:
        self.names = tuple(map(str, labels))
        self.positions = _positions(self.names)
        self.fetch, self.index = fetch, index
        #: One case, given as single values, in which a name left out is a missing value.
        self.is_case = False

    def __contains__(self, name: str) -> bool:
        return name in self.positions

    def raw(self, name: str) -> Any:
        """The column as the user holds it."""
        at = self.positions.get(name)
        if at is None:
            if self.is_case:
                return np.nan
            raise ValueError(f"The data has no column {name!r}.{suggestion(name, self.names)}")
        if at == _REPEATED:
            raise ValueError(
                f"The data has duplicate columns named {name!r}. Rename them, or drop all but one."
            )
        return self.fetch(at)

    def missing(self, name: str) -> Bools:
        """Where a column of any type has no value."""
        raw = self.raw(name)
        if isinstance(raw, list | tuple) or is_polars(raw, "Series"):
            raw = np.fromiter(raw, object, len(raw))
        return np.broadcast_to(np.ravel(pd.isna(raw)), len(self.index))

    def read(self, name: str) -> Vector:
        vector = read_column(self.raw(name), name)
        if len(vector.values) != len(self.index):
            if len(vector) != 1:
                raise ValueError(f"Column {name!r} has {len(vector)} values, not {len(self.index)}.")
            vector = vector.take(np.zeros(len(self.index), np.intp))
        return vector


def check_alignment(values: Any, index: pd.Index, name: str) -> None:
    """Values are matched to rows by position, which is a mistake if their labels say otherwise."""
    if (
        isinstance(values, pd.Series | pd.DataFrame)
        and len(values) == len(index)
        and not values.index.equals(index)
        and values.index.nlevels == index.nlevels
        and values.index.isin(index).all()
        and index.isin(values.index).all()
    ):
        raise ValueError(
            f"{name} has the data's row labels in another order. Use .reindex(data.index) to match by "
            "label, or .to_numpy() to match by position."
        )


def _split_matrices(data: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """As in R, the columns of a matrix ``X`` are ``X1``, ``X2`` and so on."""
    for key, value in data.items():
        if type(value) is np.ndarray and value.ndim == 2 and value.shape[1] > 1:
            yield from ((f"{key}{at}", column) for at, column in enumerate(value.T, 1))
        else:
            yield key, value


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    if any(type(value) is np.ndarray and value.ndim == 2 for value in data.values()):
        data = dict(_split_matrices(data))
    values = list(data.values())
    columns = {key: v for key, v in data.items() if not is_scalar(v) and getattr(v, "shape", None) != ()}
    lengths = {key: len(column) for key, column in columns.items() if hasattr(column, "__len__")}
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise ValueError(
            f"The columns differ in length: {short!r} has {lengths[short]} values and {long!r} has "
            f"{lengths[long]}."
        )
    series = {key: column for key, column in columns.items() if isinstance(column, pd.Series)}
    index = next(iter(series.values())).index if series else default_index(max(lengths.values(), default=1))
    for key, column in series.items():
        check_alignment(column, index, f"Column {key!r}")
    table = Table(data, values.__getitem__, index)
    table.is_case = not columns
    return table


def _from_matrix(data: Any, names: Sequence[str]) -> Table:
    matrix = np.asarray(data) if hasattr(data, "__array__") else np.array(data, object)
    if matrix.ndim != 2:
        raise ValueError(f"The data must have rows and columns, but its shape is {matrix.shape}.")
    if names and len(names) != matrix.shape[1]:
        raise ValueError(f"The data has {matrix.shape[1]} columns, and the model was fitted on {len(names)}.")
    names = names or [f"x{at}" for at in range(matrix.shape[1])]
    return Table(names, matrix.T.__getitem__, default_index(len(matrix)))


def as_table(data: Any, argument: str, matrix_names: Sequence[str] | None = None) -> Table:
    """``data`` as a table. An array is accepted if given ``matrix_names``, which may be empty."""
    if isinstance(data, pd.DataFrame):
        # Building a Series for each column would cost more than a small fit does.
        return Table(np.asarray(data.columns).tolist(), data._get_column_array, data.index)
    if isinstance(data, Table):
        return data
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, pd.Series):
        table = Table(
            data.index, data.tolist().__getitem__, pd.Index([0 if data.name is None else data.name])
        )
        table.is_case = True
        return table
    if is_polars(data, "DataFrame"):
        return Table(data.columns, data.to_series, default_index(data.height))
    if hasattr(data, "to_pandas") and not isinstance(data, type):
        return as_table(data.to_pandas(), argument)
    records = isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data)
    if records or (isinstance(data, np.ndarray) and data.dtype.names):
        return as_table(pd.DataFrame(data), argument)
    if matrix_names is not None:
        return _from_matrix(data, matrix_names)
    hint = " Call .collect() on it first." if is_polars(data, "LazyFrame") else ""
    raise TypeError(
        f"{argument} must be a pandas or polars data frame, or a dict of columns, "
        f"not {type(data).__name__}.{hint}"
    )
