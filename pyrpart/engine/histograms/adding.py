"""A node's histogram, which has a cell for each bin of each of its columns, and adding rows to it.

Adding is the largest part of a fit's work. Rows are taken in blocks. Each row's cell is worked out once, and
then added to a few columns at a time.
"""

from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.common.arrays import Ints, Rows
from pyrpart.engine.criteria.amounts import weight_of
from pyrpart.engine.criteria.gini_and_information import has_classes
from pyrpart.engine.criteria.interface import row_spread, row_terms
from pyrpart.engine.histograms.binning import SPREAD, Bins, Codes
from pyrpart.engine.histograms.cells import AMOUNT, COUNT, MASS, WEIGHT, Units
from pyrpart.engine.records import Target
from pyrpart.kernels.compiling import inner_kernel, kernel

#: A block's cells stay in the processor's nearest cache.
_BLOCK_ROWS = 512
#: With fewer columns a pass, each addition would wait for the last. More would not fit in the registers.
_COLUMNS_A_PASS = 4


class RowBlock(NamedTuple):
    #: By row of the block: what it adds to its channel's part of a cell, and where that part begins.
    part: Annotated[Ints, 2]
    offset: Rows
    #: By row, as a part of length 1.
    spread: Annotated[Ints, 2]


class Histograms(NamedTuple):
    #: By depth and child: the histogram, and the total of all the node's rows.
    cells: Annotated[Ints, 3]
    total: Annotated[Ints, 3]
    spare_total: Ints
    block: RowBlock


def new_histograms(bins: Bins, units: Units, depths: int) -> Histograms:
    block = RowBlock(
        np.empty((_BLOCK_ROWS, units.channel_width), np.int64),
        np.zeros(_BLOCK_ROWS, np.uint32),
        np.empty((_BLOCK_ROWS, 1), np.int64),
    )
    return Histograms(
        np.empty((depths, 2, bins.start.item(-1)), np.int64),
        np.empty((depths, 2, units.width + 1), np.int64),
        np.empty(units.width + 1, np.int64),
        block,
    )


@inner_kernel
def cells_of(bins: Bins, units: Units, histogram: Ints, var: int) -> Ints:
    """One predictor's cells, a row for each bin."""
    start = bins.start[bins.column_of[var]]
    return histogram[start : start + bins.n_bins[var] * units.width].reshape((bins.n_bins[var], units.width))


@inner_kernel
def spreads_of(bins: Bins, units: Units, histogram: Ints, var: int) -> Ints:
    """With quantile bins, a predictor's sum of spreads in each bin."""
    start = bins.start[bins.column_of[var]] + bins.n_bins[var] * units.width
    return histogram[start : start + bins.n_bins[var]]


@kernel
def add_up_total(bins: Bins, units: Units, histogram: Ints, total: Ints) -> None:
    """Every row is in one bin of the first column."""
    total[:] = 0
    cells = cells_of(bins, units, histogram, bins.var_of_column[0])
    for each in range(len(cells)):
        add_cells(cells[each], total)
    total[-1] = histogram[SPREAD]


@inner_kernel
def add_cells(cells: Ints, into: Ints) -> None:
    for i in range(len(cells)):
        into[i] += cells[i]


@inner_kernel
def copy_cells(cells: Ints, into: Ints) -> None:
    for i in range(len(cells)):
        into[i] = cells[i]


@inner_kernel
def subtract_cells(whole: Ints, part: Ints, rest: Ints) -> None:
    for i in range(len(part)):
        rest[i] = whole[i] - part[i]


@kernel
def columns_for(bins: Bins, rows: int, most: int) -> int:
    """How many columns pay in a node with so many rows, if its parent had ``most``."""
    columns = most
    while columns and bins.fewest_rows[columns - 1] > rows:
        columns -= 1
    return columns


@kernel
def add_rows(
    target: Target,
    units: Units,
    bins: Bins,
    block: RowBlock,
    columns: int,
    rows: Rows,
    sign: int,
    histogram: Ints,
) -> None:
    """Add rows to the first ``columns`` of a histogram or, with a ``sign`` of -1, take them away."""
    if not len(rows):
        return
    part, offset, spread = block
    variables = bins.var_of_column[:columns]
    n_by_quantiles = 0
    for var in bins.quantile_vars:
        n_by_quantiles += bins.column_of[var] < columns
    for begin in range(0, len(rows), _BLOCK_ROWS):
        some = rows[begin : begin + _BLOCK_ROWS]
        if has_classes(target):
            _lay_out_classes(target, units, some, sign, block)
        else:
            # Spreads are summed over the node, for its risk, and by bin only where bins can be wide.
            histogram[SPREAD] += _lay_out_amounts(target, units, some, sign, block)
            wide = bins.quantile_vars[:n_by_quantiles]
            _add_parts(_Pass(bins.code, wide, bins.spread_start, 1, some, spread, offset, histogram))
        _add_parts(_Pass(bins.code, variables, bins.start, units.width, some, part, offset, histogram))


@inner_kernel
def _lay_out_classes(target: Target, units: Units, rows: Rows, sign: int, block: RowBlock) -> None:
    per_weight = sign / units.weight
    for i in range(len(rows)):
        weight = weight_of(target.weight, rows[i])
        block.offset[i] = np.uint32(target.y[rows[i]]) * units.channel_width
        block.part[i, COUNT] = sign * (weight > 0)
        if len(target.weight):
            block.part[i, np.uint64(units.weight_place)] = int(weight * per_weight)


@inner_kernel
def _lay_out_amounts(target: Target, units: Units, rows: Rows, sign: int, block: RowBlock) -> int:
    """Gives the rows' total spread."""
    per_amount = sign / units.amount
    per_weight = sign / units.weight
    per_mass = sign / units.mass
    per_spread = sign / units.spread
    total = 0
    for i in range(len(rows)):
        row = rows[i]
        _, amount, mass = row_terms(target, row, units.centre)
        weight = weight_of(target.weight, row)
        spread = units.row_spread[row] if len(units.row_spread) else row_spread(target, row, units.centre)
        block.part[i, COUNT] = sign * (weight > 0)
        block.part[i, AMOUNT] = int(amount * per_amount)
        if units.mass_place == MASS:
            block.part[i, WEIGHT] = int(weight * per_weight)
            block.part[i, MASS] = int(mass * per_mass)
        block.spread[i, 0] = int(spread * per_spread)
        total += block.spread[i, 0]
    return total


class _Pass(NamedTuple):
    """Some columns, with cells of this width, and the rows to add to them."""

    code: Codes
    variables: Rows
    starts: Rows
    width: int
    rows: Rows
    parts: Ints
    offset: Rows
    histogram: Ints


@kernel
def _add_parts(whole: _Pass) -> None:
    """Each length of a part, and below each number of columns, gets a compiled loop of its own."""
    code, variables, starts, width, rows, parts, offset, histogram = whole
    passes = -(-len(variables) // _COLUMNS_A_PASS)
    for each in range(passes):
        begin = len(variables) * each // passes
        end = len(variables) * (each + 1) // passes
        work = _Pass(code, variables[begin:end], starts[begin:end], width, rows, parts, offset, histogram)
        if parts.shape[1] == 1:
            _add_columns(work, 1)
        elif parts.shape[1] == 2:
            _add_columns(work, 2)
        else:
            _add_columns(work, 4)


@inner_kernel
def _add_columns(work: _Pass, length: int) -> None:
    if len(work.variables) == 1:
        _run_pass(work, 1, length)
    elif len(work.variables) == 2:
        _run_pass(work, 2, length)
    elif len(work.variables) == 3:
        _run_pass(work, 3, length)
    else:
        _run_pass(work, 4, length)


@inner_kernel
def _run_pass(work: _Pass, columns: int, length: int) -> None:
    """Tuples stay in registers, whereas an array would be read again after every addition."""
    first, second, third, fourth = _four(work.variables, columns)
    codes = (work.code[first], work.code[second], work.code[third], work.code[fourth])
    first, second, third, fourth = _four(work.starts, columns)
    cells = (work.histogram[first:], work.histogram[second:], work.histogram[third:], work.histogram[fourth:])
    for i in range(len(work.rows)):
        row = work.rows[i]
        offset = work.offset[i]
        part = _four(work.parts[i], length)
        for column in range(columns):
            at = codes[column][row] * np.uint64(work.width) + offset
            for place in range(length):
                cells[column][at + np.uint64(place)] += part[place]


@inner_kernel
def _four(values: np.ndarray, count: int) -> tuple[int, int, int, int]:
    """The first ``count`` values, with the last of them repeated to make four."""
    last = count - 1
    return values[0], values[min(1, last)], values[min(2, last)], values[last]
