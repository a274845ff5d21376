"""Which way a split sends a row, and sending new rows down a finished tree."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import LEFT, NEITHER, Floats, Ints, Rows, Sides
from pyrpart.engine.records import Matrix, Record, Splits
from pyrpart.kernels.compiling import entry, inner_kernel, kernel

#: Rows descend in blocks of this many, a level at a time, so that their memory reads overlap.
BLOCK = 256
#: Added to a child's position in ``PackedTree.children`` if the child is a leaf.
LEAF_MARK = 1 << 31

# The columns of ``PackedTree.children``. For a factor, the first two are the right child and the left one.
AT_OR_ABOVE_CUT = 0
BELOW_CUT = 1
PREDICTOR = 2

# Only the fields of NODE and SPLIT that routing reads, so that a large tree stays in the processor's cache.
ROUTE_NODE = np.dtype(
    [("primary", np.int32), ("surrogate", np.int32), ("n_surrogate", np.int16), ("majority", np.int16)]
)
ROUTE_SPLIT = np.dtype([("cut", np.float64), ("start", np.int64), ("var", np.int32), ("low", np.int32)])


class PackedTree(NamedTuple):
    """A tree in the form that ``descend`` reads."""

    #: By node: the cut, or NaN for a factor.
    cuts: Floats
    children: Annotated[Rows, 2]
    #: The rest is for factors and missing values.
    nodes: Annotated[NDArray[np.void], 1, ROUTE_NODE]
    splits: Annotated[NDArray[np.void], 1, ROUTE_SPLIT]
    sides: Sides


@inner_kernel
def side_of(split: Record, sides: Sides, value: float) -> int:
    if value != value:
        return NEITHER
    if split["low"] == NEITHER:
        return int(sides[split["start"] + int(value) - 1])
    # As arithmetic, since a branch here could not be predicted.
    return split["low"] * (2 * int(value < split["cut"]) - 1)


@inner_kernel
def surrogate_side(surrogates: Splits, sides: Sides, x: Floats, row: int, majority: int) -> tuple[int, int]:
    """The side from the first surrogate that can place a row, and its place, or else ``majority`` and -1."""
    for each in range(len(surrogates)):
        side = side_of(surrogates[each], sides, x[surrogates[each]["var"], row])
        if side != NEITHER:
            return side, each
    return majority, -1


@entry
def descend(route: PackedTree, x: Matrix, begin: int, end: int, rows: Rows, places: Rows, ends: Ints) -> None:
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
def _step_down(route: PackedTree, x: Floats, rows: Rows, places: Rows, ends: Ints) -> int:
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
                surrogates = route.splits[node["surrogate"] : node["surrogate"] + node["n_surrogate"]]
                side, _ = surrogate_side(surrogates, route.sides, x, row, node["majority"])
                if side == NEITHER:
                    continue
            child = route.children[at, np.uint64(side == (split["low"] if cut == cut else LEFT))]
        rows[moving] = row
        places[moving] = child
        ends[row] = child & (LEAF_MARK - 1)
        moving += np.uint64(child < LEAF_MARK)
    return np.int64(moving)  # type: ignore[return-value]
