"""Columns into one matrix, with one copy and no large temporaries."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyrpart.arrays import Bools, Floats, Ints

#: Rows handled at a time, so that the work stays in the processor's cache.
_CHUNK = 1 << 13
#: Rows that settle, for nearly every column, that it has a fault.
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


def fractional(values: Floats) -> Bools:
    return np.floor(values) < values


def beyond_0_1(values: Floats) -> Bools:
    return np.abs(values - 0.5) > 0.5


def rows_free_of(fault: Callable[[Floats], Bools], x: Floats, asked: Sequence[bool]) -> list[bool]:
    """Whether each row of ``x`` has no value with this fault. Rows not ``asked`` about give False."""
    is_small = x.size <= _CHUNK
    faulty = np.logical_or.reduce(fault(x if is_small else x[:, :_GLANCE]), axis=1).tolist()
    starts = range(0, 0 if is_small else x.shape[1], _CHUNK)
    return [
        wanted
        and not faulty[at]
        and (is_small or not any(fault(x[at, i : i + _CHUNK]).any() for i in starts))
        for at, wanted in enumerate(asked)
    ]
