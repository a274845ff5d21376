"""Sending rows down a tree."""

from typing import NamedTuple

import numpy as np

from pyrpart.arrays import LEFT, NEITHER, Floats, Ints, Rows, Sides
from pyrpart.engine.records import Record, Records
from pyrpart.rbase.jit import entry, inner_kernel, kernel

#: Rows descend together a level at a time, so that their memory reads overlap.
_FLOCK = 256
#: Added to a child's position in ``Route.links`` if the child is a leaf.
LAST = 1 << 31


class Route(NamedTuple):
    """A tree in the form that ``descend`` reads."""

    #: By node: the cut, or NaN for a factor.
    cuts: Floats
    #: By node: the child for values from the cut on and that for values below it (for a factor, the right
    #: child and the left one), then the predictor.
    links: Rows
    #: The rest is for factors and missing values. The records have the routing fields of NODE and SPLIT.
    nodes: Records
    splits: Records
    sides: Sides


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
def descend(route: Route, x: Floats, begin: int, end: int, ends: Ints) -> None:
    """Set ``ends[row]`` to the position of the node where each row from ``begin`` to ``end`` stops."""
    flock = np.empty((2, _FLOCK), np.uint32)
    for first in range(begin, end, _FLOCK):
        count = min(_FLOCK, end - first)
        for i in range(count):
            flock[0, i], flock[1, i], ends[first + i] = first + i, 0, 0
        while count and len(route.cuts) > 1:
            count = _step_down(route, x, flock[0, :count], flock[1, :count], ends)


@kernel
def _step_down(route: Route, x: Floats, rows: Rows, places: Rows, ends: Ints) -> int:
    """Move each row down a level. Those that can go further are kept, and counted."""
    moving = np.uint64(0)
    for i in range(len(rows)):
        row, at = rows[i], places[i]
        value, cut = x[route.links[at, 2], row], route.cuts[at]
        # Looking the child up, rather than choosing it, spares a branch that cannot be predicted.
        child = route.links[at, np.uint64(value < cut)]
        if value != value or cut != cut:
            node = route.nodes[at]
            split = route.splits[node["primary"]]
            side = side_of(split, route.sides, value)
            if side == NEITHER:
                side, _ = surrogate_side(node, route.splits, route.sides, x, row)
                if side == NEITHER:
                    continue
            child = route.links[at, np.uint64(side == (split["low"] if cut == cut else LEFT))]
        rows[moving], places[moving], ends[row] = row, child, child & (LAST - 1)
        moving += np.uint64(child < LAST)
    return np.int64(moving)  # type: ignore[return-value]
