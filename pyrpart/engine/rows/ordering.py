"""Each predictor's order of the rows.

Sums round differently in different orders, and rounding settles ties between splits. So equal
values must end up just where R's unstable quicksort leaves them. A column without equal values has
only one order, which a radix sort finds much sooner.
"""

from typing import Annotated

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.records import ALL_ROWS, Predictors
from pyrpart.engine.rows.quicksort import MOST_WAITING, quicksort, stable_order
from pyrpart.engine.rows.radix import COUNTS_SHAPE, FEWEST_VALUES, radix_sort
from pyrpart.kernels.compiling import entry, kernel


def sort_predictors(data: Predictors, weight: Floats, variables: Ints) -> None:
    """Fill in these predictors' orders. ``data.tied`` may say already that some have equal values."""
    n = data.x.shape[1]
    waiting = np.empty((MOST_WAITING, 2), np.int64)
    counts = np.empty(COUNTS_SHAPE, np.uint32)
    _sort(data, weight, variables, np.empty(n), np.empty((2, n + 1), np.uint32), waiting, counts)


@entry
def _sort(
    data: Predictors,
    weight: Floats,
    variables: Ints,
    values: Floats,
    scratch: Annotated[Rows, 2],
    waiting: Annotated[Ints, 2],
    counts: Annotated[Rows, 2],
) -> None:
    for var in variables:
        column = data.x[var]
        rows = data.order[var]
        is_sorted = False
        if not (data.levels[var] or data.tied[var] or len(rows) < FEWEST_VALUES):
            _load(column, values, rows)
            is_sorted = radix_sort(column, values, rows, scratch, counts)
        if data.levels[var]:
            for row in range(len(rows)):
                rows[row] = row
        elif not is_sorted:
            _load(column, values, rows)
            if not quicksort(values, rows, waiting, scratch):
                _load(column, values, rows)
                stable_order(values, rows, scratch[0])
            data.tied[var] = True
        if var == 0:
            all_rows = data.order[ALL_ROWS]
            for i in range(len(rows)):
                all_rows[i] = rows[i]
            data.length[ALL_ROWS] = len(rows)
        data.length[var] = _drop_idle(rows, column, weight)


@kernel
def _load(column: Floats, values: Floats, rows: Rows) -> None:
    """Missing values sort as 0, and so does -0."""
    for row in range(len(column)):
        values[row] = column[row] + 0.0 if column[row] == column[row] else 0.0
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
