"""Single columns out of pandas data frames and Arrow tables, through their public interfaces."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.formula.columns import array_of, as_list

#: With fewer rows than this, making a Series of a column costs more than copying it.
_SHORT = 4096
#: How many columns of a short, wide frame are fetched at once, after ``_RUN`` have been asked for in order.
_BATCH = 128
_RUN = 8


class PandasColumns:
    """Fetches the array that a data frame holds for a column."""

    def __init__(self, data: pd.DataFrame) -> None:
        self.data = data
        self.labels: list[Any] = as_list(data.columns)
        self._is_wide = len(self.labels) > _BATCH and len(data) < _SHORT
        self._last = -1
        self._run = 0
        self._batch: dict[int, NDArray[Any] | None] = {}

    def fetch(self, at: int) -> Any:
        if self._is_wide and (batched := self._from_batch(at)) is not None:
            return batched
        return array_of(self._series(at))

    def _series(self, at: int) -> pd.Series:
        label = self.labels[at]
        # A name is quicker to look up than a position, but it may be that of several columns.
        found = self.data[label] if type(label) in (str, int) else None
        return found if isinstance(found, pd.Series) else self.data.iloc[:, at]

    def _from_batch(self, at: int) -> NDArray[Any] | None:
        self._run = self._run + 1 if at == self._last + 1 else 0
        self._last = at
        if at not in self._batch and self._run >= _RUN:
            part = self.data.iloc[:, at : at + _BATCH]
            dtype, *others = set(part.dtypes.tolist())
            is_matrix = not others and isinstance(dtype, np.dtype) and dtype.kind in "biuf"
            self._batch = dict(enumerate(part.to_numpy().T if is_matrix else [None] * part.shape[1], at))
        return self._batch.get(at)


def is_arrow_table(data: object) -> bool:
    return type(data).__name__ in ("Table", "RecordBatch") and type(data).__module__.startswith("pyarrow")


def arrow_columns(data: Any) -> tuple[list[str], Callable[[int], Any], pd.Index]:
    """An Arrow table's names, a function that fetches a column, and the row labels that pandas left in it."""
    saved = (data.schema.pandas_metadata or {}).get("index_columns", [])
    names = data.column_names
    labelling = [at for at, name in enumerate(names) if name in saved]
    kept = [at for at in range(len(names)) if at not in labelling]
    index = data.select(labelling).to_pandas().index if saved else pd.RangeIndex(data.num_rows)
    if len(index) != data.num_rows:
        index = pd.RangeIndex(data.num_rows)
    return [names[at] for at in kept], lambda at: data.column(kept[at]), index
