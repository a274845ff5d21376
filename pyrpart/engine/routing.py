"""Sending rows down a tree."""

import numpy as np

from pyrpart.arrays import LEFT, NEITHER, Floats, Ints, Rows, Sides
from pyrpart.engine.records import ONE, Record, Records
from pyrpart.rbase.jit import entry, inner_kernel, kernel

#: Rows descend together a level at a time, so that their memory reads overlap.
_FLOCK = 512


@inner_kernel
def side_of(split: Record, sides: Sides, value: float) -> int:
    if value != value:
        return NEITHER
    if split["low"] == NEITHER:
        return int(sides[split["start"] + int(value) - 1])
    return split["low"] * (2 * int(value < split["cut"]) - 1)


@inner_kernel
def surrogate_side(node: Record, splits: Records, sides: Sides, x: Floats, row: int) -> tuple[int, int]:
    """The side given by the first surrogate that can place a row, and that surrogate, or -1."""
    for each in range(node["surrogate"], node["surrogate"] + node["n_surrogate"]):
        side = side_of(splits[each], sides, x[splits[each]["var"], row])
        if side != NEITHER:
            return side, each
    return node["last_resort"], -1


@entry
def descend(
    nodes: Records, splits: Records, sides: Sides, x: Floats, begin: int, end: int, ends: Ints
) -> None:
    """Set ``ends[row]`` to the position of the node where each row from ``begin`` to ``end`` stops."""
    flock = np.empty(_FLOCK, np.uint32)
    for first in range(begin, end, _FLOCK):
        count = min(_FLOCK, end - first)
        for i in range(count):
            flock[i], ends[first + i] = first + i, 0
        while count and nodes[0]["right"]:
            count = _step_down(nodes, splits, sides, x, flock[:count], ends)


@kernel
def _step_down(nodes: Records, splits: Records, sides: Sides, x: Floats, flock: Rows, ends: Ints) -> int:
    """Move each row down a level. Those that can go further are kept, and counted."""
    moving = np.uint64(0)
    for i in range(len(flock)):
        row = flock[i]
        at = np.uint64(ends[row])
        node = nodes[at]
        split = splits[np.uint32(node["primary"])]
        side = side_of(split, sides, x[np.uint32(split["var"]), row])
        if side == NEITHER:
            side, _ = surrogate_side(node, splits, sides, x, row)
            if side == NEITHER:
                continue
        right = np.uint64(node["right"])
        at = right - (right - at - ONE) * np.uint64(side == LEFT)
        ends[row], flock[moving] = at, row
        moving += np.uint64(nodes[at]["right"] > 0)
    return np.int64(moving)  # type: ignore[return-value]
