"""The main tree's histograms, kept for the folds.

A fold's tree mostly makes the main tree's splits, or nearly so. Its node then has the rows of the main tree's
node, less the held-out ones and give or take a few, and only the rows that differ need summing.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.arrays import Ints, Rows
from pyrpart.engine.compiling import kernel
from pyrpart.engine.records import Record, Target
from pyrpart.engine.rows.lists import RowLists, new_serial
from pyrpart.engine.sums.bins import Bins, no_bins
from pyrpart.engine.sums.cells import Units
from pyrpart.engine.sums.histograms import add_rows, copy_cells

#: The most histograms that are kept. The default ``cp`` seldom searches more nodes than this.
_CAPACITY = 64
#: Comparing two lists of rows costs about as much as summing this many columns of one.
_COMPARING_COLUMNS = 2

SHARED_NODE = np.dtype(
    [
        ("number", np.int64),
        # The predictor that its parent was split on.
        ("var", np.int64),
        # Its span of ``Shared.rows``, and the columns of its histogram.
        ("begin", np.int64),
        ("end", np.int64),
        ("columns", np.int64),
    ]
)


class Shared(NamedTuple):
    """The first node is the root. Only one child of any split is kept."""

    nodes: Annotated[NDArray[np.void], 1, SHARED_NODE]
    histograms: Annotated[Ints, 2]
    used: Ints
    #: The main tree's rows as it left them, and by row the place in that list.
    rows: Rows
    place: Rows


def new_shared(bins: Bins, n: int, capacity: int = _CAPACITY) -> Shared:
    histograms = np.empty((capacity, bins.start[-1]), np.int64)
    return Shared(
        np.empty(capacity, SHARED_NODE), histograms, np.zeros(1, np.int64), *np.empty((2, n), np.uint32)
    )


NOTHING_SHARED = new_shared(no_bins(0), 0, 0)


@kernel
def share_node(
    shared: Shared, bins: Bins, number: int, var: int, node: Record, columns: int, histogram: Ints
) -> None:
    """Keep a histogram of the main tree's, if there is room and it took more work than copying it would."""
    length = bins.start[columns]
    size = node["end"] - node["begin"]
    # Nodes with under a quarter of an even share of the rows would take the room of larger ones.
    is_worthwhile = (
        columns > _COMPARING_COLUMNS and size * columns > length and size * 4 * _CAPACITY > len(shared.rows)
    )
    if shared.used[0] == len(shared.nodes) or not (is_worthwhile or number == 1):
        return
    kept = shared.nodes[shared.used[0]]
    kept["number"] = number
    kept["var"] = var
    kept["begin"] = node["begin"]
    kept["end"] = node["end"]
    kept["columns"] = columns
    copy_cells(histogram[:length], shared.histograms[shared.used[0]])
    shared.used[0] += 1


@kernel
def share_rows(shared: Shared, rows: Rows) -> None:
    """Later splits only shuffle a node's span, so the finished tree's list serves all of its nodes."""
    for place in range(len(shared.rows)):
        shared.rows[place] = rows[place]
        shared.place[rows[place]] = place


@kernel
def find_shared_child(shared: Shared, parent_number: int, var: int, columns: int) -> int:
    """The position of a kept child of the main tree's like node, or -1."""
    for position in range(1, shared.used[0]):
        kept = shared.nodes[position]
        if kept["number"] >> 1 == parent_number and kept["var"] == var and kept["columns"] >= columns:
            return position
    return -1


@kernel
def adapt_shared(
    target: Target,
    units: Units,
    bins: Bins,
    shared: Shared,
    position: int,
    columns: int,
    rows: Rows,
    most_changes: int,
    lists: RowLists,
    stamps: Rows,
    histogram: Ints,
) -> bool:
    """Make these rows' histogram from a kept one, unless more than ``most_changes`` rows differ."""
    begin = shared.nodes[position]["begin"]
    end = shared.nodes[position]["end"]
    stamp = np.uint32(new_serial(lists))
    differing = lists.spare
    n_extra = np.uint64(0)
    for row in rows:
        stamps[row] = stamp
        differing[n_extra] = row
        n_extra += np.uint64((shared.place[row] < begin) | (shared.place[row] >= end))
    n_common = len(rows) - np.int64(n_extra)
    if np.int64(n_extra) + (end - begin - n_common) > most_changes:
        return False
    n_differing = n_extra
    for row in shared.rows[begin:end]:
        differing[n_differing] = row
        n_differing += np.uint64(stamps[row] != stamp)
    copy_cells(shared.histograms[position, : bins.start[columns]], histogram)
    add_rows(target, units, bins, columns, differing[:n_extra], 1, histogram)
    add_rows(target, units, bins, columns, differing[n_extra:n_differing], -1, histogram)
    return True
