"""Columns into one matrix, with one copy and no large temporaries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyrpart.arrays import Floats, Ints

#: Rows handled at a time, so that the work stays in the processor's cache.
_CHUNK = 1 << 13
#: Rows that settle, for nearly every column, that it does not hold whole numbers.
_GLANCE = 8


def stack(columns: Sequence[Any], n: int, rows: Ints | None = None) -> Floats:
    """A row of the result for each column of ``n`` values, keeping only ``rows``. Single values repeat."""
    x = np.empty((len(columns), n if rows is None else len(rows)))
    if rows is None and n <= _CHUNK:
        for at, column in enumerate(columns):
            x[at] = column
        return x
    columns = [np.broadcast_to(column, n) if np.size(column) == 1 else column for column in columns]
    # The columns of a row-major array share cache lines, so they are copied a stretch at a time.
    interleaved = any(column.strides[0] > column.itemsize for column in columns)
    step = _CHUNK if interleaved or rows is not None else n
    for start in range(0, x.shape[1], step):
        stretch = slice(start, start + step)
        source = stretch if rows is None else rows[stretch]
        for at, column in enumerate(columns):
            x[at, stretch] = column[source]
    return x


def _fractional(values: Floats) -> Any:
    return (np.floor(values) < values).any(axis=-1)


def whole_rows(x: Floats, known: Sequence[bool]) -> list[bool]:
    """Whether each row of ``x`` holds only whole numbers, where that is not ``known`` already."""
    if x.size <= _CHUNK:
        return (~_fractional(x)).tolist()
    whole = (~_fractional(x[:, :_GLANCE])).tolist()
    for at, row in enumerate(x):
        if whole[at] and not known[at]:
            whole[at] = not any(
                _fractional(row[start : start + _CHUNK]) for start in range(0, len(row), _CHUNK)
            )
    return whole
