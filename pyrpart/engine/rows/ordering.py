"""Each predictor's order of the rows.

Sums round differently in different orders, and rounding settles ties between splits. So equal
values must end up just where R's unstable quicksort leaves them. A column without equal values has
only one order, which NumPy's vectorised sort finds much sooner.
"""

from typing import Annotated

import numpy as np

from pyrpart.arrays import Floats, Ints, Rows
from pyrpart.engine.compiling import entry, inner_kernel, kernel
from pyrpart.engine.records import ALL_ROWS, Predictors
from pyrpart.engine.rows.quicksort import MOST_WAITING, SHORT, quicksort, stable_order

Keys = Annotated[Ints, 2]

#: With fewer values than this, calling NumPy's sort costs more than it saves.
_FEWEST_FOR_NUMPY = 2000
_ALL_BUT_SIGN = 0x7FFFFFFFFFFFFFFF


def sort_predictors(data: Predictors, weight: Floats, variables: Ints) -> None:
    """Fill in these predictors' orders. ``data.tied`` may say already that some have equal values."""
    n = data.x.shape[1]
    untied = variables[:0]
    if n * len(variables) >= _FEWEST_FOR_NUMPY:
        untied = variables[~data.tied[variables] & (data.levels[variables] == 0)]
    keys = np.empty((len(untied), n), np.int64)
    if len(untied):
        _pack(data, untied, keys)
        keys.sort()
    workspace = np.empty(n), np.empty((MOST_WAITING, 2), np.int64), np.empty((2, n + 1), np.uint32)
    _sort(data, weight, variables, untied, keys, *workspace)


@inner_kernel
def _row_mask(n: int) -> int:
    """The low bits that can hold any row's position."""
    mask = 1
    while mask < n:
        mask = 2 * mask + 1
    return mask


@inner_kernel
def _sort_value(value: float) -> float:
    """Missing values sort as 0, and so does -0."""
    return value + 0.0 if value == value else 0.0


@entry
def _pack(data: Predictors, variables: Ints, keys: Keys) -> None:
    """Make integers that sort as the values do, but whose lowest bits are the row."""
    n = keys.shape[1]
    mask = _row_mask(n)
    for place in range(len(variables)):
        column = data.x[variables[place]]
        packed = keys[place]
        values = packed.view(np.float64)
        for row in range(n):
            values[row] = _sort_value(column[row])
        for row in range(n):
            # A negative double's bits run backward, so all but its sign are flipped.
            ascending = packed[row] ^ ((packed[row] >> 63) & _ALL_BUT_SIGN)
            packed[row] = (ascending & ~mask) | row


@entry
def _sort(
    data: Predictors,
    weight: Floats,
    variables: Ints,
    packed_variables: Ints,
    keys: Keys,
    values: Floats,
    waiting: Annotated[Ints, 2],
    stops: Annotated[Rows, 2],
) -> None:
    """Order each predictor's rows: by its sorted keys, if it has some and they show no tie."""
    place = 0
    for var in variables:
        column = data.x[var]
        rows = data.order[var]
        is_sorted = False
        if place < len(packed_variables) and packed_variables[place] == var:
            is_sorted = _unpack(keys[place], column, rows)
            place += 1
        if data.levels[var]:
            for row in range(len(rows)):
                rows[row] = row
        elif not is_sorted:
            _load(column, values, rows)
            if not quicksort(values, rows, waiting, stops):
                _load(column, values, rows)
                stable_order(values, rows, stops[0])
            data.tied[var] = True
        if var == 0:
            all_rows = data.order[ALL_ROWS]
            for i in range(len(rows)):
                all_rows[i] = rows[i]
            data.length[ALL_ROWS] = len(rows)
        data.length[var] = _drop_idle(rows, column, weight)


@kernel
def _unpack(keys: Ints, column: Floats, rows: Rows) -> bool:
    """Read the rows off sorted keys. False if some values are equal, or many too close to tell."""
    mask = _row_mask(len(keys))
    for i in range(len(keys)):
        rows[i] = keys[i] & mask
    # Values that differ only in the bits that the row took are put right by insertion.
    run = 0
    for i in range(1, len(keys)):
        run = 0 if (keys[i] ^ keys[i - 1]) & ~mask else run + 1
        if run >= SHORT:
            return False
        for k in range(i, i - run, -1):
            lower = _sort_value(column[rows[k - 1]])
            upper = _sort_value(column[rows[k]])
            if lower == upper:
                return False
            if lower > upper:
                rows[k - 1], rows[k] = rows[k], rows[k - 1]
    return True


@kernel
def _load(column: Floats, values: Floats, rows: Rows) -> None:
    for row in range(len(column)):
        values[row] = _sort_value(column[row])
        rows[row] = row


@kernel
def _drop_idle(rows: Rows, column: Floats, weight: Floats) -> int:
    """Keep the rows that can take part in a split, and count them."""
    idle = 0
    for row in range(len(column)):
        idle += column[row] != column[row]
    for row in range(len(weight)):
        idle += weight[row] == 0
    if not idle:
        return len(rows)
    kept = 0
    for row in rows:
        rows[kept] = row
        kept += (column[row] == column[row]) & (len(weight) == 0 or weight[row] > 0)
    return kept
