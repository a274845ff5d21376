"""Sending a node's rows to its children: by the primary split, and then by the surrogates."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import NEITHER, Floats, Rows, Sides
from pyrpart.engine.growing.store import Store
from pyrpart.engine.records import ONE, Record
from pyrpart.engine.routing import side_of, surrogate_side
from pyrpart.engine.rows.lists import partition, put_back
from pyrpart.engine.workspace import Inputs, Workspace
from pyrpart.kernels.compiling import inner_kernel, kernel

# The three things that a value can be beside a cut.
_MISSING = 0
_BELOW = 1
_AT_OR_ABOVE = 2


class _Lookup(NamedTuple):
    """Looking a side up, rather than choosing it, spares a branch that could not be predicted."""

    #: The table is by bin, whose number is a quarter as much to read as a value, or by how a value lies
    #: beside the cut, or else by level.
    by_bin: bool
    by_cut: bool
    table: Sides
    codes: NDArray[np.uint16]
    column: Floats
    cut: float


@inner_kernel
def _lookup(inputs: Inputs, work: Workspace, split: Record, sides: Sides, n_rows: int) -> _Lookup:
    bins = inputs.bins
    var = split["var"]
    table = work.side_of_bin
    by_bin = 0 < bins.n_bins[var] <= n_rows and not bins.is_pooled[var]
    if by_bin:
        for each in range(bins.n_bins[var]):
            table[each] = side_of(split, sides, bins.value[var, each])
    elif split["low"] != NEITHER:
        table[_MISSING] = NEITHER
        table[_BELOW] = split["low"]
        table[_AT_OR_ABOVE] = -split["low"]
    else:
        table = sides[split["start"] :]
    # Unless the table is by bin, any array of the right type will do.
    codes = bins.code[var] if by_bin else bins.code.reshape(-1)
    return _Lookup(by_bin, split["low"] != NEITHER, table, codes, inputs.data.x[var], split["cut"])


@inner_kernel
def _way(lookup: _Lookup, row: int) -> int:
    if lookup.by_bin:
        return lookup.table[lookup.codes[row]]
    value = lookup.column[row]
    if lookup.by_cut:
        return lookup.table[np.uint64(_BELOW * (value < lookup.cut) + _AT_OR_ABOVE * (value >= lookup.cut))]
    return lookup.table[np.uint64(value - 1)] if value == value else np.int8(NEITHER)  # type: ignore


@kernel
def find_dissenters(
    inputs: Inputs, work: Workspace, split: Record, sides: Sides, rows: Rows, way: int
) -> Rows:
    """The rows that a primary split does not send this way."""
    lookup = _lookup(inputs, work, split, sides, len(rows))
    found = work.lists.spare
    count = np.uint64(0)
    for row in rows:
        found[count] = row
        count += np.uint64(_way(lookup, row) != way)
    return found[:count]


@kernel
def send_by_primary(
    inputs: Inputs, work: Workspace, split: Record, sides: Sides, rows: Rows
) -> tuple[int, int]:
    """Put the rows that go left first, then those that go right, then the rest. Counts the first two."""
    lookup = _lookup(inputs, work, split, sides, len(rows))
    spare = work.lists.spare
    n_left = np.uint64(0)
    n_right = np.uint64(0)
    last = np.uint64(len(rows))
    for i in range(len(rows)):
        row = rows[i]
        way = _way(lookup, row)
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
    """The same for rows that the primary split could not place. Their sides are marked in ``side``."""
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
