"""The pilot tree: a quick first tree on all the rows, whose divisions the other trees follow.

R searches many nodes that it then prunes. The pilot finds out which, so that the main tree can skip their
competitors and surrogates. It learns the least price at which the folds will be pruned, so that they can stop
early. It also keeps its rows and histograms, since a fold makes much the same splits: see ``following.py``.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Ints, Rows, Sides
from pyrpart.engine.records import Record
from pyrpart.engine.rows.lists import LEFT_CHILD, RIGHT_CHILD, Place
from pyrpart.engine.sums.histograms import copy_cells
from pyrpart.engine.workspace import Inputs, Workspace, open_node, size_of
from pyrpart.kernels.compiling import kernel

#: The most divisions that are kept. The default ``cp`` searches about 60 nodes.
_MOST_DIVISIONS = 256

DIVISION = np.dtype(
    [
        ("number", np.int64),
        # The primary split, as in ``SPLIT``, and whether it left any rows to the surrogates.
        ("var", np.int64),
        ("low", np.int64),
        ("cut", np.float64),
        ("has_gaps", np.int64),
        # The left child has ``Pilot.rows[begin:middle]``, and the right child ``Pilot.rows[middle:end]``.
        ("begin", np.int64),
        ("middle", np.int64),
        ("end", np.int64),
        # The child whose histogram is kept, which is the smaller, and that histogram's columns.
        ("child", np.int64),
        ("columns", np.int64),
    ]
)


class Pilot(NamedTuple):
    divisions: Annotated[NDArray[np.void], 1, DIVISION]
    #: By division: the sides of a factor's levels, and a child's histogram.
    sides: Annotated[Sides, 2]
    histograms: Annotated[Ints, 2]
    #: A single number: how many divisions there are.
    used: Ints
    root_histogram: Ints
    #: The rows as the finished tree left them. Later splits only shuffle a span, so this serves every node.
    rows: Rows
    #: By row: its place in that list.
    place: Rows


def _new_pilot(capacity: int, levels: int, length: int, n: int) -> Pilot:
    return Pilot(
        divisions=np.empty(capacity, DIVISION),
        sides=np.empty((capacity, levels), np.int8),
        histograms=np.empty((capacity, length), np.int64),
        used=np.zeros(1, np.int64),
        root_histogram=np.empty(length, np.int64),
        rows=np.empty(n, np.uint32),
        place=np.empty(n, np.uint32),
    )


NO_PILOT = _new_pilot(0, 0, 0, 0)


def new_pilot(inputs: Inputs) -> Pilot:
    """Its histograms never take more memory than the predictors do."""
    length = int(inputs.bins.start[-1])
    capacity = min(_MOST_DIVISIONS, inputs.data.x.size // length)
    return _new_pilot(capacity, int(inputs.data.levels.max()), length, inputs.data.x.shape[1])


@kernel
def keep_division(
    inputs: Inputs, work: Workspace, pilot: Pilot, place: Place, split: Record, sides: Sides, has_gaps: bool
) -> None:
    """Keep a division whose children are open, if there is room and following it would pay."""
    node = open_node(work, place)
    left = work.open_nodes[place.depth + 1, LEFT_CHILD]
    right = work.open_nodes[place.depth + 1, RIGHT_CHILD]
    length = inputs.bins.start[node["columns"]]
    at = pilot.used[0]
    some_stayed = right["end"] < node["end"]
    if at == len(pilot.divisions) or some_stayed:
        return
    # A tree has about twice as many nodes of some size as that size goes into the rows. Smaller ones would
    # take the room of large ones that come later. And summing must be more work than copying the sums.
    if size_of(node) * _MOST_DIVISIONS < 2 * len(pilot.rows) or size_of(node) * node["columns"] < length:
        return
    division = pilot.divisions[at]
    division["number"] = place.number
    division["var"] = split["var"]
    division["low"] = split["low"]
    division["cut"] = split["cut"]
    division["has_gaps"] = has_gaps
    division["begin"] = left["begin"]
    division["middle"] = right["begin"]
    division["end"] = right["end"]
    division["child"] = LEFT_CHILD if size_of(left) <= size_of(right) else RIGHT_CHILD
    division["columns"] = node["columns"]
    for level in range(inputs.data.levels[split["var"]]):
        pilot.sides[at, level] = sides[split["start"] + level]
    copy_cells(work.histograms.cells[place.depth + 1, division["child"], :length], pilot.histograms[at])
    pilot.used[0] += 1


@kernel
def keep_rows(pilot: Pilot, rows: Rows) -> None:
    for place in range(len(pilot.rows)):
        pilot.rows[place] = rows[place]
        pilot.place[rows[place]] = place


@kernel
def find_division(pilot: Pilot, number: int) -> int:
    """The position of the pilot's division of the node with this number, or -1."""
    for at in range(pilot.used[0]):
        if pilot.divisions[at]["number"] == number:
            return at
    return -1
