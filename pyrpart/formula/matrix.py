"""Columns into one matrix, with one copy and no large temporaries."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrpart.arrays import Bools, Floats, Ints

#: Rows handled at a time: few enough for the processor's cache, and enough to repay a call of NumPy.
_STRETCH = 1 << 14
#: Rows that settle, for nearly every column, that it has a fault.
_GLANCE = 32


def stretches(n: int) -> Iterator[slice]:
    """Slices that cover ``n`` rows."""
    for start in range(0, n, _STRETCH):
        yield slice(start, start + _STRETCH)


class Matrix:
    """A row for each of ``width`` columns of ``n`` values, keeping only ``rows``."""

    def __init__(self, width: int, n: int, rows: Ints | None = None) -> None:
        self.x = np.empty((width, n if rows is None else len(rows)))
        self._rows = rows
        self._is_long = n > _STRETCH
        self._interleaved: list[tuple[int, NDArray[Any]]] = []

    def put(self, at: int, values: Any) -> None:
        """Set a row. If all rows are kept, a single value will do."""
        if self._is_long and np.size(values) > 1 and values.strides[0] > values.itemsize:
            self._interleaved.append((at, values))
        elif self._rows is None:
            self.x[at] = values
        else:
            self._copy([(at, values)])

    def finish(self) -> Floats:
        """The matrix. The columns of a row-major array share cache lines, so they are copied together."""
        if self._interleaved:
            self._copy(self._interleaved)
        return self.x

    def _copy(self, columns: Sequence[tuple[int, NDArray[Any]]]) -> None:
        for stretch in stretches(self.x.shape[1]):
            source = stretch if self._rows is None else self._rows[stretch]
            for at, values in columns:
                self.x[at, stretch] = values[source]


def fractional(values: Floats) -> Bools:
    return np.floor(values) < values


def beyond_0_1(values: Floats) -> Bools:
    return (values < 0) | (values > 1)


def has_fault(fault: Callable[[Floats], Bools], values: Floats) -> bool:
    """Whether any value has this fault. It stops reading at the first."""
    return any(fault(values[stretch]).any() for stretch in stretches(len(values)))


def rows_free_of(fault: Callable[[Floats], Bools], x: Floats, asked: Sequence[bool]) -> list[bool]:
    """Whether each row of ``x`` has no value with this fault. Rows not ``asked`` about give False."""
    if not any(asked):
        return list(asked)
    glanced = x if x.size <= _STRETCH else x[:, :_GLANCE]
    is_settled = glanced.shape == x.shape
    faulty = np.logical_or.reduce(fault(glanced), axis=1).tolist()
    return [
        wanted and not faulty[at] and (is_settled or not has_fault(fault, x[at]))
        for at, wanted in enumerate(asked)
    ]
