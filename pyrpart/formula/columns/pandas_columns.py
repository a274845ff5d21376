"""Single columns out of a pandas data frame, through its public interface."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.formula.columns.dtypes import array_of, as_list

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
