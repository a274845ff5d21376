"""Each predictor's values as small integers: a bin for each level or distinct value, and bin 0 for gaps.

A predictor with too many distinct values gets about a hundred *quantile bins* of about equal size. A bin that
holds several values is *wide*. It only bounds the cuts inside it, which are scored row by row if need be.
"""

import functools
import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Bools, Floats, Ints, Rows
from pyrpart.engine.nodes.sorting import SortingRoom, new_sorting_room, quicksort
from pyrpart.engine.records import ONE, Matrix, Predictors
from pyrpart.kernels.compiling import entry, inner_kernel, kernel

Codes = Annotated[NDArray[np.uint16], 2]
_BinNumbers = NDArray[np.uint16]
MISSING_BIN = 0
#: A histogram begins with the sum of its rows' spreads. Its cells start a little later, to be aligned.
SPREAD = 0
FIRST_CELL = 4

# These settle only how fast a tree grows. They were tuned on public tables.
#: A bin is read at every node, where a row is summed at only a few. So each value has a bin of its own only
#: if there are this many rows to a value, and the values are few enough for their cells to stay in the cache.
_ROWS_A_VALUE = 10
_MOST_VALUES = 4096
#: A factor's levels must be summed however it is searched, so only the width of a code limits them.
_MOST_LEVELS = 2**16 - 2
#: With up to this many bins, a predictor is summed in nodes of any size, which spares sorting it.
_FEW_BINS = 32
#: Handling a row in a sorted list costs about as much as reading this many of a histogram's integers.
_INTEGERS_A_ROW = 8
#: Sorting a predictor, and dividing its list on the way to a small node, takes about this many passes.
_PASSES_TO_SORT = 8
#: The most quantile bins of a predictor, and the fewest rows that each needs in a node to be worth summing.
_QUANTILE_BINS = 128
_ROWS_A_QUANTILE_BIN = 5
#: The most integers in one histogram, 2 MB of them. Each thread keeps two for each depth.
_MOST_CELLS = 1 << 18

#: 2^64 over the golden ratio, whose multiples scatter the bits of nearby doubles.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)
#: Places in the hash table for each value that it may hold, so that few values share one.
_SPARSENESS = 8


class Bins(NamedTuple):
    #: By predictor and row: the bin.
    code: Codes
    #: By predictor and bin: its value, or NaN if it is wide.
    value: Matrix
    #: By predictor: its number of bins, bin 0 included, or 0 if it has none.
    n_bins: Ints
    by_quantiles: Bools
    #: By predictor: its column, or more than any if it has no bins. ``lay_out_bins`` sets this and the rest.
    column_of: Ints
    #: The predictors with bins, in the order in which their cells lie in a histogram. Those that pay only in
    #: large nodes come last, so a node uses just the first few *columns*.
    var_of_column: Rows = np.empty(0, np.uint32)
    #: By column, and once more for the end: where its cells begin. Quantile bins have their spreads next.
    start: Rows = np.array([FIRST_CELL], np.uint32)
    #: By column, ascending: the fewest rows that a node needs for it to pay.
    fewest_rows: Ints = np.empty(0, np.int64)
    #: Those of them that have quantile bins, and where each one's spreads begin.
    quantile_vars: Rows = np.empty(0, np.uint32)
    spread_start: Rows = np.empty(0, np.uint32)


@functools.lru_cache(maxsize=16)
def no_bins(p: int) -> Bins:
    return _empty_bins(p, 0, 0)


def new_bins(data: Predictors) -> Bins:
    p, n = data.x.shape
    most_levels = min(int(data.levels.max()), n, _MOST_LEVELS)
    # A value that has a quantile bin to itself can leave a short bin before it.
    return _empty_bins(p, n, max(_most_values(n), most_levels, 2 * _QUANTILE_BINS) + 1)


def _empty_bins(p: int, n: int, most: int) -> Bins:
    codes, values = np.empty((p, n), np.uint16), np.empty((p, most))
    return Bins(codes, values, np.zeros(p, np.int64), np.zeros(p, np.bool_), np.full(p, p))


def _most_values(n: int) -> int:
    return min(max(n // _ROWS_A_VALUE, _FEW_BINS), _MOST_VALUES)


def bin_by_value(data: Predictors, bins: Bins, variables: Ints) -> None:
    """Give a bin to each value of those of these predictors that have few."""
    most_values = _most_values(data.x.shape[1])
    table = np.empty(1 << (_SPARSENESS * most_values).bit_length(), np.uint16)
    _bin_by_value(data, bins, variables, table, new_sorting_room(most_values + 1))


@entry
def _bin_by_value(
    data: Predictors, bins: Bins, variables: Ints, table: _BinNumbers, room: SortingRoom
) -> None:
    seen = room.values.view(np.uint64)
    for var in variables:
        column = data.x[var]
        codes = bins.code[var]
        values = bins.value[var]
        values[MISSING_BIN] = math.nan
        if data.levels[var] == 0:
            n_seen, n_read = _number_by_first_sight(column, codes, table, seen)
            data.tied[var] = n_seen < n_read
            if n_read == len(column):
                bins.n_bins[var] = _renumber_by_value(room.values[1 : n_seen + 1], codes, values, room)
        elif data.levels[var] <= min(len(column), _MOST_LEVELS):
            for row in range(len(column)):
                codes[row] = np.int32(column[row] if column[row] == column[row] else MISSING_BIN)
            for level in range(1, data.levels[var] + 1):
                values[level] = level
            bins.n_bins[var] = data.levels[var] + 1


@kernel
def _number_by_first_sight(
    column: Floats, codes: _BinNumbers, table: _BinNumbers, seen: NDArray[np.uint64]
) -> tuple[int, int]:
    """Number the distinct bit patterns from 1, with a hash table, until ``seen`` is full.

    Gives how many were seen, and how many rows were read.
    """
    table[:] = 0
    mask = np.uint64(len(table) - 1)
    patterns = column.view(np.uint64)
    n_seen = 0
    for row in range(len(patterns)):
        pattern = patterns[row]
        # Round numbers differ only in their high bits, and a product carries bits only upward.
        folded = pattern ^ (pattern >> np.uint64(32))
        place = ((folded * _SCATTER) >> np.uint64(40)) & mask
        while table[place] and seen[table[place]] != pattern:
            place = (place + ONE) & mask
        if not table[place]:
            if n_seen == len(seen) - 1:
                return n_seen, row
            n_seen += 1
            seen[n_seen] = pattern
            table[place] = n_seen
        codes[row] = table[place]
    return n_seen, len(patterns)


@kernel
def _renumber_by_value(distinct: Floats, codes: _BinNumbers, values: Floats, room: SortingRoom) -> int:
    """Number the bins by ascending value, and count them. 0 and -0 share a bin, as do all kinds of NaN."""
    first_sight = room.rows
    present = 0
    for place in range(len(distinct)):
        if distinct[place] == distinct[place]:
            distinct[present] = distinct[place] + 0.0
            first_sight[present] = place + 1
            present += 1
    if present and not quicksort(distinct[:present], first_sight[:present], room):
        return 0
    bin_of = room.scratch[0, : len(distinct) + 1]
    bin_of[:] = MISSING_BIN
    count = 1
    for place in range(present):
        if distinct[place] != values[count - 1]:
            values[count] = distinct[place]
            count += 1
        bin_of[first_sight[place]] = count - 1
    for row in range(len(codes)):
        codes[row] = bin_of[codes[row]]
    return count


@inner_kernel
def _end_of_run(column: Floats, rows: Rows, place: int) -> int:
    """The place after the last of the sorted rows that equals the one at ``place``."""
    value = column[rows[place]]
    above = len(rows)
    while place + 1 < above:
        middle = (place + above) // 2
        if column[rows[middle]] == value:
            place = middle
        else:
            above = middle
    return above


@entry
def bin_by_quantiles(data: Predictors, bins: Bins, variables: Ints) -> None:
    """For predictors that have been sorted. A value that would fill a bin gets one to itself."""
    # Bounding takes time for each bin, and scoring a wide bin for each of its rows. This balances the two.
    wanted = min(int(math.sqrt(data.x.shape[1])), _QUANTILE_BINS)
    for var in variables:
        column = data.x[var]
        codes = bins.code[var]
        rows = data.order[var, : data.length[var]]
        size = len(rows) // wanted + 1
        codes[:] = MISSING_BIN
        count = 1
        begin = 0
        while begin < len(rows):
            end = _end_of_run(column, rows, min(begin + size, len(rows)) - 1)
            last = column[rows[end - 1]]
            if end - begin >= 2 * size:
                while column[rows[begin]] != last and column[rows[end - 1]] == last:
                    end -= 1
            for row in rows[begin:end]:
                codes[row] = count
            is_wide = column[rows[begin]] != column[rows[end - 1]]
            bins.value[var, count] = math.nan if is_wide else column[rows[begin]]
            count += 1
            begin = end
        bins.n_bins[var] = count
        bins.by_quantiles[var] = True


def lay_out_bins(bins: Bins, width: int, n: int, finest_share: float) -> Bins:
    """Place the predictors' cells, each ``width`` long, in a histogram."""
    count = bins.n_bins
    # However narrow a cell is, bounding its cut costs as much as reading four integers.
    fewest_rows = count * max(width, 4) // _INTEGERS_A_ROW
    # A tree searches about 1 / finest_share nodes. Reading the bins in them all can be less work than getting
    # the sorted list to even one small node.
    fewest_rows[(count <= _FEW_BINS) | (fewest_rows <= finest_share * _PASSES_TO_SORT * n)] = 0
    fewest_rows = np.where(bins.by_quantiles, count * max(_ROWS_A_QUANTILE_BIN, width), fewest_rows)
    is_used = (count > 0) & (fewest_rows <= n)
    variables = np.flatnonzero(is_used)
    variables = variables[np.lexsort((count[variables], fewest_rows[variables]))]
    lengths = count[variables] * (width + bins.by_quantiles[variables])
    # Each column is padded to be aligned as the first is.
    ends = FIRST_CELL + (lengths + -lengths % FIRST_CELL).cumsum()
    variables = variables[ends <= _MOST_CELLS]

    start = np.full(len(variables) + 1, FIRST_CELL, np.uint32)
    start[1:] = ends[: len(variables)]
    by_quantiles = bins.by_quantiles[variables]
    column_of = np.full(len(count), len(count))
    column_of[variables] = np.arange(len(variables))
    return bins._replace(
        column_of=column_of,
        var_of_column=variables.astype(np.uint32),
        start=start,
        fewest_rows=fewest_rows[variables],
        quantile_vars=variables[by_quantiles].astype(np.uint32),
        spread_start=(start[:-1] + count[variables] * width)[by_quantiles].astype(np.uint32),
    )
