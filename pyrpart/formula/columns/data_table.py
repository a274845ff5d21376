"""Data in any of the forms that users hold it, as named columns."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from pyrpart.common.arrays import Bools
from pyrpart.common.errors import first_few, suggestion
from pyrpart.formula.columns.dtypes import array_of, as_list, is_polars, read_column
from pyrpart.formula.columns.vector import Vector

#: Making a Series of a column costs about as much as copying this many of its values.
_SHORT = 4096
#: Fewer columns would not repay the look at their types, or being fetched together.
_FEWEST_TOGETHER = 12
#: This bounds the memory that the copies take.
_MOST_TOGETHER = 128
#: Earlier versions make a Series of the column to get at one cell.
_HAS_QUICK_CELLS = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_REPEATED = -1
_ARRAYS = (np.ndarray, np.ma.MaskedArray)
#: How many columns an error lists, and how many characters of each name.
_MOST_NAMES = 12
_LONGEST_NAME = 60


@lru_cache(maxsize=64)
def _positions(names: tuple[str, ...]) -> dict[str, int]:
    counts = Counter(names)
    return {name: at if counts[name] == 1 else _REPEATED for at, name in enumerate(names)}


@lru_cache(maxsize=64)
def _row_numbers(n: int) -> pd.RangeIndex:
    return pd.RangeIndex(n)


def default_index(n: int) -> pd.Index:
    return _row_numbers(n).view()


class DataTable:
    """Columns are fetched only when asked for, so unused ones cost nothing and may hold anything."""

    def __init__(
        self,
        labels: Collection[Any],
        fetch: Callable[[int], Any],
        index: pd.Index,
        frame: pd.DataFrame | None = None,
        is_case: bool = False,
    ) -> None:
        self.names = tuple(map(str, labels))
        self.positions = _positions(self.names)
        self.fetch = fetch
        self.index = index
        self.n_rows = len(index)
        #: The data, if pandas holds it. It is slow to make a Series, so we find ways to do without.
        self.frame = frame
        self.cells = frame.iat if frame is not None and self.n_rows == 1 and _HAS_QUICK_CELLS else None
        #: By a column's position, until it is read: those that are fetched with it, and its values.
        self._batches: dict[int, list[int]] = {}
        self._fetched: dict[int, Any] = {}
        #: One case, given as single values, in which a name left out is a missing value.
        self.is_case = is_case

    def __contains__(self, name: object) -> bool:
        return name in self.positions

    def hint(self, name: str) -> str:
        """Help with a name that is not a column. The list shows up a wrong separator, or a title row."""
        shown = [
            repr(each if len(each) <= _LONGEST_NAME else each[:_LONGEST_NAME] + "...") for each in self.names
        ]
        found = "The only column is" if len(shown) == 1 else "The columns are"
        return suggestion(name, self.names) + (f" {found} {first_few(shown, _MOST_NAMES)}." if shown else "")

    def expect(self, names: Iterable[str]) -> None:
        """These columns are about to be read, so short ones of one numeric type may be fetched together."""
        if self.frame is None or self.cells is not None or self.n_rows > _SHORT:
            return
        wanted = [at for at in map(self.positions.get, names) if at is not None and at != _REPEATED]
        if len(wanted) < _FEWEST_TOGETHER:
            return
        dtypes = self.frame.dtypes.tolist()
        by_dtype = defaultdict(list)
        for at in wanted:
            if isinstance(dtypes[at], np.dtype) and dtypes[at].kind in "biuf":
                by_dtype[dtypes[at]].append(at)
        for alike in by_dtype.values():
            for first in range(0, len(alike) - _FEWEST_TOGETHER + 1, _MOST_TOGETHER):
                batch = alike[first : first + _MOST_TOGETHER]
                self._batches |= dict.fromkeys(batch, batch)

    def raw(self, name: str, as_cell: bool = False) -> Any:
        """The column as the user holds it. With ``as_cell``, its only value if there are ``cells``."""
        at = self.positions.get(name)
        if at is None:
            if self.is_case:
                return np.nan
            raise ValueError(f"The data has no column {name!r}.{self.hint(name)}")
        if at == _REPEATED:
            raise ValueError(
                f"The data has duplicate columns named {name!r}. Rename them, or drop all but one."
            )
        if as_cell and self.cells is not None:
            return self.cells[0, at]
        if self.frame is None or at not in self._batches:
            return self.fetch(at)
        batch = self._batches.pop(at)
        if at not in self._fetched:
            self._fetched |= zip(batch, self.frame.take(batch, axis=1).to_numpy().T, strict=True)
        return self._fetched.pop(at)

    def missing(self, name: str) -> Bools:
        """Where a column of any type has no value."""
        raw = self.raw(name)
        if is_polars(raw, "Series"):
            return (raw.fill_nan(None) if raw.dtype.is_float() else raw).is_null().to_numpy()
        if hasattr(raw, "is_null"):
            return np.asarray(raw.is_null(nan_is_null=True))
        if isinstance(raw, np.ma.MaskedArray):
            return np.ravel(np.ma.getmaskarray(raw) | pd.isna(raw.data))
        if isinstance(raw, list | tuple):
            raw = np.fromiter(raw, object, len(raw))
        return np.broadcast_to(np.ravel(pd.isna(raw)), self.n_rows)

    def read(self, name: str, raw: Any = None) -> Vector:
        """The column, with a value for each row. ``raw`` saves fetching it again."""
        vector = read_column(self.raw(name) if raw is None else raw, name)
        if (length := len(vector.values)) == self.n_rows:
            return vector
        if length != 1:
            raise ValueError(f"Column {name!r} has {length} values, not {self.n_rows}.")
        return vector.take(np.zeros(self.n_rows, np.intp))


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


def _pandas_column(data: pd.DataFrame, labels: list[Any], at: int) -> Any:
    # A name is quicker to look up than a position, but it may be that of several columns.
    found = data[labels[at]] if type(labels[at]) in (str, int) else None
    return array_of(found if isinstance(found, pd.Series) else data.iloc[:, at])


def _from_arrow(data: Any) -> DataTable:
    """It keeps the row labels that pandas left in it."""
    saved = (data.schema.pandas_metadata or {}).get("index_columns", [])
    labelling = [at for at, name in enumerate(data.column_names) if name in saved]
    index = data.select(labelling).to_pandas().index if saved else None
    if index is None or len(index) != len(data):
        index = default_index(len(data))
    kept = data.select([at for at in range(data.num_columns) if at not in labelling]) if labelling else data
    return DataTable(kept.column_names, kept.column, index)


def _split_matrices(data: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """As in R, the columns of a matrix ``X`` are ``X1``, ``X2`` and so on."""
    for key, value in data.items():
        if type(value) in _ARRAYS and value.ndim == 2 and value.shape[1] > 1:
            yield from ((f"{key}{at}", column) for at, column in enumerate(value.T, 1))
        else:
            yield key, value


def _from_mapping(data: Mapping[Any, Any]) -> DataTable:
    if any(type(value) in _ARRAYS and value.ndim == 2 for value in data.values()):
        data = dict(_split_matrices(data))
    values = list(data.values())
    columns = {key: v for key, v in data.items() if not is_scalar(v) and getattr(v, "shape", None) != ()}
    lengths = {key: len(column) for key, column in columns.items() if hasattr(column, "__len__")}
    if len(set(lengths.values())) > 1:
        short = min(lengths, key=lengths.__getitem__)
        long = max(lengths, key=lengths.__getitem__)
        raise ValueError(
            f"The columns differ in length: {short!r} has {lengths[short]} values and {long!r} has "
            f"{lengths[long]}."
        )
    series = {key: column for key, column in columns.items() if isinstance(column, pd.Series)}
    index = next(iter(series.values())).index if series else default_index(max(lengths.values(), default=1))
    for key, column in series.items():
        check_alignment(column, index, f"Column {key!r}")
    return DataTable(data, values.__getitem__, index, is_case=not columns)


def _from_matrix(data: Any, names: Sequence[str]) -> DataTable:
    matrix = (
        data if type(data) in _ARRAYS else np.asarray(data, None if hasattr(data, "__array__") else object)
    )
    if matrix.ndim != 2:
        raise ValueError(f"The data must have rows and columns, but its shape is {matrix.shape}.")
    if names and len(names) != matrix.shape[1]:
        raise ValueError(f"The data has {matrix.shape[1]} columns, and the model was fitted on {len(names)}.")
    names = names or [f"x{at}" for at in range(matrix.shape[1])]
    return DataTable(names, matrix.T.__getitem__, default_index(len(matrix)))


def as_table(data: Any, argument: str, matrix_names: Sequence[str] | None = None) -> DataTable:
    """``data`` as a table. An array is accepted if given ``matrix_names``, which may be empty."""
    if isinstance(data, pd.DataFrame):
        labels = as_list(data.columns)
        return DataTable(labels, partial(_pandas_column, data, labels), data.index, data)
    if isinstance(data, DataTable):
        return data
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, pd.Series):
        index = pd.Index([0 if data.name is None else data.name])
        return DataTable(data.index, data.tolist().__getitem__, index, is_case=True)
    if is_polars(data, "DataFrame"):
        return DataTable(data.columns, data.to_series, default_index(data.height))
    if type(data).__name__ in ("Table", "RecordBatch") and type(data).__module__.startswith("pyarrow"):
        return _from_arrow(data)
    if hasattr(data, "to_pandas") and not isinstance(data, type):
        return as_table(data.to_pandas(), argument)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return as_table(pd.DataFrame(data), argument)
    if matrix_names is not None:
        return _from_matrix(data, matrix_names)
    hint = " Call .collect() on it first." if is_polars(data, "LazyFrame") else ""
    raise TypeError(
        f"{argument} must be a pandas or polars data frame, or a dict of columns, "
        f"not {type(data).__name__}.{hint}"
    )
