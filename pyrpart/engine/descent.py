"""Sending new rows down a finished tree."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import LEFT, NEITHER, Floats, Ints, Rows, Sides
from pyrpart.engine.records import Matrix
from pyrpart.engine.routing import side_of, surrogate_side
from pyrpart.kernels.compiling import entry, kernel

#: Rows descend in blocks of this many, a level at a time, so that their memory reads overlap.
BLOCK = 256
#: Added to a child's position in ``Route.children`` if the child is a leaf.
LEAF_MARK = 1 << 31

# The columns of ``Route.children``. For a factor, the first two are the right child and the left one.
AT_OR_ABOVE_CUT = 0
BELOW_CUT = 1
PREDICTOR = 2

# Only the fields of NODE and SPLIT that routing reads, so that a large tree stays in the processor's cache.
ROUTE_NODE = np.dtype(
    [("primary", np.int32), ("surrogate", np.int32), ("n_surrogate", np.int16), ("last_resort", np.int16)]
)
ROUTE_SPLIT = np.dtype([("cut", np.float64), ("start", np.int64), ("var", np.int32), ("low", np.int32)])


class Route(NamedTuple):
    """A tree in the form that ``descend`` reads."""

    #: By node: the cut, or NaN for a factor.
    cuts: Floats
    children: Annotated[Rows, 2]
    #: The rest is for factors and missing values.
    nodes: Annotated[NDArray[np.void], 1, ROUTE_NODE]
    splits: Annotated[NDArray[np.void], 1, ROUTE_SPLIT]
    sides: Sides


@entry
def descend(route: Route, x: Matrix, begin: int, end: int, rows: Rows, places: Rows, ends: Ints) -> None:
    """Set ``ends[row]`` to the position of the node where each row from ``begin`` up to ``end`` stops.

    ``rows`` and ``places`` are scratch for one block.
    """
    for first in range(begin, end, BLOCK):
        count = min(BLOCK, end - first)
        for i in range(count):
            rows[i] = first + i
            places[i] = 0
            ends[first + i] = 0
        while count and len(route.cuts) > 1:
            count = _step_down(route, x, rows[:count], places[:count], ends)


@kernel
def _step_down(route: Route, x: Floats, rows: Rows, places: Rows, ends: Ints) -> int:
    """Move each row down a level. Those that can go further are kept, and counted."""
    moving = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        at = places[i]
        value = x[route.children[at, PREDICTOR], row]
        cut = route.cuts[at]
        # Looking the child up, rather than choosing it, spares a branch that cannot be predicted.
        child = route.children[at, np.uint64(value < cut)]
        if value != value or cut != cut:
            node = route.nodes[at]
            split = route.splits[node["primary"]]
            side = side_of(split, route.sides, value)
            if side == NEITHER:
                side, _ = surrogate_side(node, route.splits, route.sides, x, row)
                if side == NEITHER:
                    continue
            child = route.children[at, np.uint64(side == (split["low"] if cut == cut else LEFT))]
        rows[moving] = row
        places[moving] = child
        ends[row] = child & (LEAF_MARK - 1)
        moving += np.uint64(child < LEAF_MARK)
    return np.int64(moving)  # type: ignore[return-value]
