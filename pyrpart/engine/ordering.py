"""Each predictor's order of the rows.

Sums round differently in different orders, and rounding settles ties between splits. So equal
values must end up just where R's unstable quicksort leaves them. A column without equal values has
only one order, which NumPy's vectorised sort finds much sooner.
"""

import numpy as np
from numpy.typing import NDArray

from pyrpart.arrays import Floats, Ints, Rows
from pyrpart.engine.parallel import run_tasks
from pyrpart.engine.quicksort import SHORT, quicksort, stable_order
from pyrpart.engine.records import BYTE_LEVELS, Predictors
from pyrpart.rbase.jit import entry, kernel

Keys = NDArray[np.int64]

#: Values sorted in one task.
_BATCH = 1 << 17


def arrange(x: Floats, levels: Ints, cost: Floats, weight: Floats, n_jobs: int | None) -> Predictors:
    """Order the rows by each predictor. ``weight`` is empty if every row weighs 1."""
    p, n = x.shape
    order, length = np.empty((p + 1, n), np.uint32), np.empty(p + 1, np.int64)
    data = Predictors(x, levels, cost, order, length, np.empty(p, np.bool_), np.empty((p, n), np.uint8))
    pack, finish = _pack.pick(2e-6 * x.size), _finish.pick(1e-5 * x.size)
    step = max(1, _BATCH // n)

    def sort_batch(first: int) -> None:
        keys = np.empty((min(step, p - first), n), np.int64)
        pack(x[first:], levels[first:], keys)
        keys.sort()
        finish(data, weight, first, keys)

    run_tasks(sort_batch, range(0, p, step), seconds=1e-8 * x.size, n_jobs=n_jobs, shared_memory=True)
    return data


@kernel
def _row_mask(n: int) -> int:
    mask = 1
    while mask < n:
        mask = 2 * mask + 1
    return mask


@kernel
def _sort_value(value: float) -> float:
    """Missing values sort as 0, and so does -0."""
    return value + 0.0 if value == value else 0.0


@entry
def _pack(x: Floats, levels: Ints, keys: Keys) -> None:
    """Make integers that sort as the values do, but whose lowest bits are the row."""
    n = keys.shape[1]
    mask = _row_mask(n)
    for j in range(len(keys)):
        column, line = x[j], keys[j]
        values = line.view(np.float64)
        for row in range(n):
            values[row] = 0.0 if levels[j] else _sort_value(column[row])
        for row in range(n):
            bits = line[row]
            line[row] = ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~mask) | row


@entry
def _finish(data: Predictors, weight: Floats, first: int, keys: Keys) -> None:
    """Turn sorted keys into the orders of predictors ``first`` and on."""
    n = keys.shape[1]
    ranges, stops = np.empty((64, 2), np.int64), np.empty((2, n + 1), np.uint32)
    for j in range(first, first + len(keys)):
        column, rows, line = data.x[j], data.order[j], keys[j - first]
        data.tied[j] = not _unpack(line, column, rows, data.levels[j] > 0)
        if data.tied[j]:
            values = line.view(np.float64)
            _load(column, values, rows)
            if not quicksort(values, rows, ranges, stops):
                _load(column, values, rows)
                stable_order(values, rows, stops[0])
        if j == 0:
            everyone = data.order[-1]
            for i in range(n):
                everyone[i] = rows[i]
            data.length[-1] = n
        for row in range(n if 0 < data.levels[j] <= BYTE_LEVELS else 0):
            data.level[j, row] = int(column[row]) - 1 if column[row] == column[row] else 0
        missing = 0
        for row in range(n):
            missing += column[row] != column[row]
        data.length[j] = _drop_idle(rows, column, weight) if missing or len(weight) else n


@kernel
def _unpack(keys: Keys, column: Floats, rows: Rows, factor: bool) -> bool:
    """Read the rows off sorted keys. False if some values are equal, or many too close to tell."""
    mask = _row_mask(len(keys))
    for i in range(len(keys)):
        rows[i] = keys[i] & mask
    run = 0
    for i in range(1, 0 if factor else len(keys)):
        run = 0 if (keys[i] ^ keys[i - 1]) & ~mask else run + 1
        if run >= SHORT:
            return False
        for k in range(i, i - run, -1):
            lower, upper = _sort_value(column[rows[k - 1]]), _sort_value(column[rows[k]])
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
    kept = 0
    for row in rows:
        rows[kept] = row
        kept += (column[row] == column[row]) & (len(weight) == 0 or weight[row] > 0)
    return kept
