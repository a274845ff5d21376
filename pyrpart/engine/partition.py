"""Dividing a node's rows between its children."""

import numpy as np

from pyrpart.arrays import LEFT, NEITHER, RIGHT, Floats, Ints, Rows, Sides
from pyrpart.engine.records import Record, Records
from pyrpart.engine.routing import side_of, surrogate_side
from pyrpart.rbase.jit import inner_kernel, kernel


@inner_kernel
def part(span: Ints, line: int) -> slice:
    """A node's part of one line of ``order``. Its span holds where that begins and ends in each line."""
    return slice(span[0, line], span[1, line])


@inner_kernel
def size(span: Ints, line: int) -> int:
    return span[1, line] - span[0, line]


@kernel
def mark_sides(split: Record, sides: Sides, column: Floats, rows: Rows, side: Sides) -> int:
    """Note the side to which a primary split sends each row. Gives the number that it cannot place."""
    unplaced = 0
    for row in rows:
        side[row] = way = side_of(split, sides, column[row])
        unplaced += way == NEITHER
    return unplaced


@kernel
def mark_sorted(split: Record, column: Floats, rows: Rows, side: Sides) -> None:
    """``mark_sides`` for rows in the order of a numeric split's predictor, which then need not be read."""
    below, above = 0, len(rows)
    while below < above:
        middle = (below + above) // 2
        below, above = (middle + 1, above) if column[rows[middle]] < split["cut"] else (below, middle)
    low = split["low"]
    for i in range(len(rows)):
        side[rows[i]] = low if i < below else -low


@kernel
def place_rest(
    node: Record,
    splits: Records,
    sides: Sides,
    x: Floats,
    rows: Rows,
    side: Sides,
    training: bool,
    stay: Rows,
) -> int:
    """Place the rows that the primary split could not. Those that stay are listed and counted."""
    column, staying = x[splits[node["primary"]]["var"]], 0
    for row in rows:
        if side[row] == NEITHER:
            # A level without a side counts as missing, except in a training row.
            if not training or column[row] != column[row]:
                side[row], surrogate = surrogate_side(node, splits, sides, x, row)
                if surrogate >= 0:
                    splits[surrogate]["count"] += 1
            if side[row] == NEITHER:
                stay[staying], staying = row, staying + 1
    return staying


@kernel
def keep_left(source: Rows, side: Sides, kept: Rows) -> int:
    """Copy the rows marked ``LEFT``, and count them."""
    count = np.uint64(0)
    for i in range(len(source)):
        kept[count] = row = source[i]
        count += np.uint64(side[row] == LEFT)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def partition(
    order: Rows, first: int, last: int, span: Ints, children: Ints, side: Sides, spare: Rows, some_stay: bool
) -> None:
    """In these lines, put the left child's rows before the right one's, and note their spans."""
    for line in range(first, last):
        rows, n_left, n_right = order[line, part(span, line)], np.uint64(0), np.uint64(0)
        # Each row is written to both lists, and kept in one, which spares a branch.
        if some_stay:
            for i in range(len(rows)):
                rows[n_left] = spare[n_right] = row = rows[i]
                n_left, n_right = (
                    n_left + np.uint64(side[row] == LEFT),
                    n_right + np.uint64(side[row] == RIGHT),
                )
        else:
            for i in range(len(rows)):
                row = rows[i]
                goes_left = np.uint64(side[row] < 0)
                rows[n_left] = spare[np.uint64(i) - n_left] = row
                n_left += goes_left
            n_right = np.uint64(len(rows)) - n_left
        right = rows[n_left:]
        for i in range(n_right):
            right[i] = spare[i]
        children[0, 0, line] = span[0, line]
        children[0, 1, line] = children[1, 0, line] = span[0, line] + np.int64(n_left)
        children[1, 1, line] = children[1, 0, line] + np.int64(n_right)
