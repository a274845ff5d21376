"""Data in any of the forms that users hold it, as named columns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_scalar

from pyrpart.common.arrays import Bools
from pyrpart.common.errors import first_few, suggestion
from pyrpart.formula.columns.dtypes import (
    array_of,
    arrow_columns,
    as_list,
    is_arrow_table,
    is_polars,
    read_factorized,
)
from pyrpart.formula.columns.vector import DataColumn, Vector

# Single columns out of a pandas data frame, through its public interface.

#: Copying this many values costs about as much as making a Series of each of a few columns.
_BATCH_VALUES = 1 << 16
#: A batch of fewer columns would not repay the look at their types.
_FEWEST_IN_BATCH = 12
_MOST_IN_BATCH = 128
#: After this many columns in turn have had one type, the ones around them probably have it too.
_RUN = 3
#: Earlier versions make a Series of the column to get at one cell.
_HAS_QUICK_CELLS = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)


class PandasColumns:
    """Fetches the array that a data frame holds for a column.

    pandas is slow to make a Series, so neighbouring columns of one type come together if they are short.
    """

    def __init__(self, data: pd.DataFrame) -> None:
        self.data = data
        self.labels: list[Any] = as_list(data.columns)
        self._n_rows = len(data.index)
        self._width = min(len(self.labels), _MOST_IN_BATCH, _BATCH_VALUES // max(self._n_rows, 1))
        self._last_type: type | None = None
        self._run = 0
        #: By position. None if the columns turned out to differ in type.
        self._batch: dict[int, NDArray[Any] | None] = {}

    def fetch(self, at: int) -> Any:
        if self._run >= _RUN and self._width >= _FEWEST_IN_BATCH and at not in self._batch:
            self._fetch_batch(at - at % self._width)
        if (batched := self._batch.get(at)) is not None:
            return batched
        values = array_of(self._series(at))
        held = values.dtype.type if type(values) is np.ndarray else None
        self._run = self._run + 1 if held and held is self._last_type else 1
        self._last_type = held
        return values

    def cell_fetcher(self) -> Callable[[int], Any] | None:
        """What gives a column's value, if there is only one row and that is the quicker way."""
        if self._n_rows != 1 or not _HAS_QUICK_CELLS:
            return None
        cells = self.data.iat
        return lambda at: cells[0, at]

    def _series(self, at: int) -> pd.Series:
        label = self.labels[at]
        # A name is quicker to look up than a position, but it may be that of several columns.
        found = self.data[label] if type(label) in (str, int) else None
        return found if isinstance(found, pd.Series) else self.data.iloc[:, at]

    def _fetch_batch(self, first: int) -> None:
        is_whole = self._width == len(self.labels)
        part = self.data if is_whole else self.data.iloc[:, first : first + self._width]
        dtype, *others = set(part.dtypes.tolist())
        is_matrix = not others and isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        self._batch = dict(enumerate(part.to_numpy().T if is_matrix else [None] * part.shape[1], first))
        self._run = 0


# Data in any of the forms that users hold it, as named columns and a row index.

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

    def __init__(self, labels: Collection[Any], fetch: Callable[[int], Any], index: pd.Index) -> None:
        self.names = tuple(map(str, labels))
        self.positions = _positions(self.names)
        self.fetch = fetch
        self.index = index
        self.n_rows = len(index)
        #: One case, given as single values, in which a name left out is a missing value.
        self.is_case = False
        #: The value in a column of a table of one row, where that is quicker to fetch than the column.
        self.fetch_cell: Callable[[int], Any] | None = None

    def __contains__(self, name: str) -> bool:
        return name in self.positions

    def hint(self, name: str) -> str:
        """Help with a name that is not a column. The list shows up a wrong separator, or a title row."""
        shown = [
            repr(each if len(each) <= _LONGEST_NAME else each[:_LONGEST_NAME] + "...") for each in self.names
        ]
        found = "The only column is" if len(shown) == 1 else "The columns are"
        return suggestion(name, self.names) + (f" {found} {first_few(shown, _MOST_NAMES)}." if shown else "")

    def raw(self, name: str, fetch: Callable[[int], Any] | None = None) -> Any:
        """The column as the user holds it, or what another way to ``fetch`` gives for its position."""
        at = self.positions.get(name)
        if at is None:
            if self.is_case:
                return np.nan
            raise ValueError(f"The data has no column {name!r}.{self.hint(name)}")
        if at == _REPEATED:
            raise ValueError(
                f"The data has duplicate columns named {name!r}. Rename them, or drop all but one."
            )
        return (fetch or self.fetch)(at)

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

    def column(self, name: str, raw: Any = None) -> DataColumn:
        """The column, with text and categories as codes. ``raw`` saves fetching it again."""
        column = read_factorized(self.raw(name) if raw is None else raw, name)
        if (length := len(column)) == self.n_rows:
            return column
        if length != 1:
            raise ValueError(f"Column {name!r} has {length} values, not {self.n_rows}.")
        return column.take(np.zeros(self.n_rows, np.intp))

    def read(self, name: str) -> Vector:
        return self.column(name).vector()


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
    table = DataTable(data, values.__getitem__, index)
    table.is_case = not columns
    return table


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
        columns = PandasColumns(data)
        table = DataTable(columns.labels, columns.fetch, data.index)
        table.fetch_cell = columns.cell_fetcher()
        return table
    if isinstance(data, DataTable):
        return data
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, pd.Series):
        table = DataTable(
            data.index, data.tolist().__getitem__, pd.Index([0 if data.name is None else data.name])
        )
        table.is_case = True
        return table
    if is_polars(data, "DataFrame"):
        return DataTable(data.columns, data.to_series, default_index(data.height))
    if is_arrow_table(data):
        return DataTable(*arrow_columns(data))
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
