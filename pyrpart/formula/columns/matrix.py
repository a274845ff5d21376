"""Columns into one matrix, with one copy and no large temporaries."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints
from pyrpart.kernels.compiling import readable
from pyrpart.kernels.elementwise import look_up_by_bytes, look_up_floats, look_up_integers, rule_out

#: Rows handled at a time: few enough for the processor's cache, and enough to repay a call of NumPy.
_STRETCH = 1 << 14


def stretches(n: int) -> Iterator[slice]:
    """Slices that cover ``n`` rows."""
    for start in range(0, n, _STRETCH):
        yield slice(start, start + _STRETCH)


def look_up(table: NDArray[Any], places: NDArray[Any], out: Floats) -> None:
    """``out[:] = table[places]``. The commonest types of column are read as they stand."""
    if len(places) != len(out) or (len(out) and not len(table)):
        raise IndexError(f"{len(places)} places among {len(table)} values cannot fill {len(out)} rows.")
    if places.dtype == np.int8:
        look_up_by_bytes(readable(table, np.float64), readable(places, np.int8), out)
    elif table.dtype == np.int64:
        look_up_integers(readable(table, np.int64), readable(places, np.int64), out)
    else:
        look_up_floats(readable(table, np.float64), readable(places, np.int64), out)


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
            look_up(values, self._rows, self.x[at])

    def finish(self) -> Floats:
        """The matrix. The columns of a row-major array share cache lines, so they are copied together."""
        for stretch in stretches(self.x.shape[1]) if self._interleaved else ():
            source = stretch if self._rows is None else self._rows[stretch]
            for at, values in self._interleaved:
                self.x[at, stretch] = values[source]
        return self.x


def whole_and_binary(values: Floats) -> tuple[bool, bool]:
    """Whether the values that are present are all whole, and whether they are all 0 or 1."""
    whole = np.ones(1, bool)
    binary = np.ones(1, bool)
    rule_out(readable(values, np.float64).reshape(1, -1), whole, binary)
    return whole.item(), binary.item()
