"""Sorting a list of rows by the side to which one split sends them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import NEITHER, Floats, Rows, Sides
from pyrpart.engine.nodes.row_lists import Sent, put_back
from pyrpart.engine.nodes.workspace import Inputs, Workspace
from pyrpart.engine.records import ONE, Record
from pyrpart.engine.routing import side_of
from pyrpart.kernels.compiling import inner_kernel, kernel

# The three things that a value can be beside a cut.
_MISSING = 0
_BELOW = 1
_AT_OR_ABOVE = 2


@kernel
def joined(sent: Sent, late: Sent) -> Sent:
    """``late`` has sent the unplaced rows. Bring those that go left forward. Only the fewer need to move."""
    fewer = min(sent.n_right, late.n_left)
    earlier = sent.rows[sent.n_left :]
    later = earlier[sent.n_right + late.n_left - fewer :]
    for i in range(fewer):
        earlier[i], later[i] = later[i], earlier[i]
    return Sent(sent.rows, sent.n_left + late.n_left, sent.n_right + late.n_right)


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
    by_bin = 0 < bins.n_bins[var] <= n_rows and not bins.by_quantiles[var]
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
def send_by_split(inputs: Inputs, work: Workspace, split: Record, sides: Sides, rows: Rows) -> Sent:
    lookup = _lookup(inputs, work, split, sides, len(rows))
    spare = work.lists.spare
    left = np.uint64(0)
    right = np.uint64(0)
    last = np.uint64(len(rows))
    for i in range(len(rows)):
        row = rows[i]
        way = _way(lookup, row)
        if way == NEITHER:
            spare[last] = row
            last -= ONE
            continue
        rows[left] = row
        spare[right] = row
        left += np.uint64(way < 0)
        right += np.uint64(way > 0)
    return put_back(rows, spare, np.int64(left), np.int64(right))  # type: ignore[arg-type]


@kernel
def find_dissenters(
    inputs: Inputs, work: Workspace, split: Record, sides: Sides, rows: Rows, way: int
) -> Rows:
    """The rows that a split does not send this way."""
    lookup = _lookup(inputs, work, split, sides, len(rows))
    found = work.lists.spare
    count = np.uint64(0)
    for row in rows:
        found[count] = row
        count += np.uint64(_way(lookup, row) != way)
    return found[:count]
