"""Sending a node's rows to its children: by the primary split, and then by the surrogates."""

import numpy as np

from pyrpart.arrays import NEITHER, Floats, Rows, Sides
from pyrpart.engine.compiling import kernel
from pyrpart.engine.growing.store import Store
from pyrpart.engine.records import ONE, Record
from pyrpart.engine.routing import side_of, surrogate_side
from pyrpart.engine.rows.lists import partition, put_back
from pyrpart.engine.workspace import Inputs, Workspace

# The three things that a value can be beside a cut.
_MISSING = 0
_BELOW = 1
_AT_OR_ABOVE = 2


@kernel
def send_by_primary(
    inputs: Inputs, work: Workspace, split: Record, sides: Sides, rows: Rows
) -> tuple[int, int]:
    """Put the rows that go left first, then those that go right, then the rest. Counts the first two."""
    bins = inputs.bins
    var = split["var"]
    column = inputs.data.x[var]
    # Looking a side up, rather than choosing it, spares a branch that could not be predicted. A bin's number
    # is a quarter as much to read as a value.
    by_bin = 0 < bins.n_bins[var] <= len(rows) and not bins.is_pooled[var]
    by_cut = not by_bin and split["low"] != NEITHER
    cut = split["cut"]
    table = work.side_of_bin
    if by_bin:
        for each in range(bins.n_bins[var]):
            table[each] = side_of(split, sides, bins.value[var, each])
    elif by_cut:
        table[_MISSING] = NEITHER
        table[_BELOW] = split["low"]
        table[_AT_OR_ABOVE] = -split["low"]
    spare = work.lists.spare
    n_left = np.uint64(0)
    n_right = np.uint64(0)
    last = np.uint64(len(rows))
    for i in range(len(rows)):
        row = rows[i]
        if by_bin:
            way = table[bins.code[np.uint64(var), row]]
        elif by_cut:
            way = table[np.uint64(_BELOW * (column[row] < cut) + _AT_OR_ABOVE * (column[row] >= cut))]
        else:
            way = side_of(split, sides, column[row])
        if way == NEITHER:
            spare[last] = row
            last -= ONE
            continue
        rows[n_left] = row
        spare[n_right] = row
        n_left += np.uint64(way < 0)
        n_right += np.uint64(way > 0)
    return put_back(rows, spare, np.int64(n_left), np.int64(n_right))  # type: ignore[arg-type]


@kernel
def send_by_surrogates(
    x: Floats, store: Store, node: Record, rows: Rows, is_training: bool, side: Sides, spare: Rows
) -> tuple[int, int]:
    """The same for rows that the primary split could not place. ``side`` and ``spare`` are scratch."""
    column = x[store.splits[node["primary"]]["var"]]
    for row in rows:
        # A level without a side counts as missing, except in a training row, which stays.
        if is_training and column[row] == column[row]:
            side[row] = NEITHER
            continue
        side[row], surrogate = surrogate_side(node, store.splits, store.sides, x, row)
        if surrogate >= 0:
            store.splits[surrogate]["count"] += 1
    return partition(rows, side, spare, True)


@kernel
def join_left(rows: Rows, n_right: int, more_left: int) -> None:
    """Bring ``more_left`` rows in front of the ``n_right`` before them. Only the fewer need to move."""
    fewer = min(n_right, more_left)
    later = rows[n_right + more_left - fewer :]
    for i in range(fewer):
        rows[i], later[i] = later[i], rows[i]
