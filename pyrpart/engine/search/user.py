"""Nodes and splits as a user-written method judges them."""

import numpy as np

from pyrpart.common.arrays import LEFT, RIGHT, Floats, Rows, Sides
from pyrpart.engine.callback import EVALUATE, Callback, request_advice
from pyrpart.engine.records import Record
from pyrpart.engine.routing import side_of
from pyrpart.engine.search.row_cuts import midpoint
from pyrpart.kernels.compiling import kernel


@kernel
def user_evaluate(callback: Callback, rows: Rows, value: Floats) -> tuple[float, float]:
    """A node's risk and weight. ``value`` gets its label."""
    request_advice(callback, EVALUATE, rows)
    for k in range(len(value)):
        value[k] = callback.answer[1, k]
    return callback.answer[0, 0], callback.answer[0, 1]


@kernel
def _ask_goodness(callback: Callback, var: int, column: Floats, rows: Rows) -> None:
    for i in range(len(rows)):
        callback.answer[0, i] = column[rows[i]]
    request_advice(callback, var, rows)


@kernel
def user_cut(
    callback: Callback, var: int, column: Floats, rows: Rows, minbucket: int, split: Record
) -> float:
    """Write the best allowed cut to ``split``, and give its goodness."""
    _ask_goodness(callback, var, column, rows)
    goodness = callback.answer[0]
    direction = callback.answer[1]
    best = 0.0
    for n_low in range(minbucket, len(rows) - minbucket + 1):
        lower = column[rows[n_low - 1]]
        upper = column[rows[n_low]]
        if lower < upper and goodness[n_low - 1] > best:
            best = goodness[n_low - 1]
            split["cut"] = midpoint(lower, upper)
            split["low"] = LEFT if direction[n_low - 1] < 0 else RIGHT
    return best


@kernel
def user_levels(
    callback: Callback, var: int, column: Floats, rows: Rows, minbucket: int, sides: Sides, sizes: Rows
) -> float:
    """Write the best allowed division to ``sides``, and give its goodness. ``sizes`` is scratch."""
    _ask_goodness(callback, var, column, rows)
    goodness = callback.answer[0]
    codes = callback.answer[1]
    sizes[: len(sides) + 1] = 0
    for row in rows:
        sizes[np.uint32(column[row])] += 1
    best = 0.0
    last_left = 0
    n_left = 0
    present = 0
    while codes[present]:
        n_left += int(sizes[int(codes[present])])
        # As in R, only the right side is held to minbucket here.
        if len(rows) - n_left >= minbucket and goodness[present] > best:
            best = goodness[present]
            last_left = present
        present += 1
    for place in range(present):
        sides[int(codes[place]) - 1] = LEFT if place <= last_left else RIGHT
    return best


@kernel
def user_goodness(callback: Callback, column: Floats, rows: Rows, split: Record, sides: Sides) -> float:
    """The goodness of a given split. A factor is shown to the method with its two sides as its levels."""
    if split["low"]:
        n_low = 0
        for row in rows:
            n_low += column[row] < split["cut"]
        if not 0 < n_low < len(rows):
            return 0.0
        _ask_goodness(callback, split["var"], column, rows)
        return callback.answer[0, n_low - 1]
    for i in range(len(rows)):
        callback.answer[0, i] = 1 if side_of(split, sides, column[rows[i]]) == LEFT else 2
    request_advice(callback, split["var"], rows)
    return callback.answer[0, 0]
