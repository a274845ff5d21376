"""A node's histogram, which has a cell for each bin of each of its columns, and adding rows to it.

Adding is the largest part of a fit's work. Rows are taken in blocks. Each row's cell is worked out once, and
then added to a few columns at a time.
"""

from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Ints, Rows
from pyrpart.engine.criteria.amounts import weight_of
from pyrpart.engine.criteria.interface import has_classes, row_spread, row_terms
from pyrpart.engine.histograms.binning import SPREAD, Codes
from pyrpart.engine.histograms.cells import AMOUNT, COUNT, MASS, WEIGHT, Units, add_cells
from pyrpart.engine.nodes.workspace import BLOCK_ROWS, Inputs, RowBlock, Workspace, histogram_of, total_of
from pyrpart.engine.records import Record, Target
from pyrpart.kernels.compiling import inner_kernel, kernel

#: With fewer columns a pass, each addition would wait for the last. More would not fit in the registers.
_COLUMNS_A_PASS = 4


@inner_kernel
def cells_of(inputs: Inputs, work: Workspace, node: Record, var: int) -> Ints:
    """One predictor's cells in a node's histogram, a row for each bin."""
    bins, width = inputs.bins, inputs.units.width
    cells = histogram_of(work, node)[bins.start[bins.column_of[var]] :]
    return cells[: bins.n_bins[var] * width].reshape((bins.n_bins[var], width))


@inner_kernel
def spreads_of(inputs: Inputs, work: Workspace, node: Record, var: int) -> Ints:
    """With quantile bins, a predictor's sum of spreads in each bin."""
    bins = inputs.bins
    start = bins.start[bins.column_of[var]] + bins.n_bins[var] * inputs.units.width
    return histogram_of(work, node)[start : start + bins.n_bins[var]]


@kernel
def total_up(inputs: Inputs, work: Workspace, node: Record) -> None:
    """Every row is in one bin of the first column."""
    total = total_of(work, node)
    total[:] = 0
    cells = cells_of(inputs, work, node, inputs.bins.var_of_column[0])
    for each in range(len(cells)):
        add_cells(cells[each], total)
    total[-1] = histogram_of(work, node)[SPREAD]


@kernel
def add_rows(inputs: Inputs, work: Workspace, columns: int, rows: Rows, sign: int, histogram: Ints) -> None:
    """Add rows to the first ``columns`` of a histogram or, with a ``sign`` of -1, take them away."""
    if not len(rows):
        return
    target, units, bins, block = inputs.target, inputs.units, inputs.bins, work.block
    part, offset, spread = block
    variables = bins.var_of_column[:columns]
    n_by_quantiles = 0
    for var in bins.quantile_vars:
        n_by_quantiles += bins.column_of[var] < columns
    for begin in range(0, len(rows), BLOCK_ROWS):
        some = rows[begin : begin + BLOCK_ROWS]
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
        one = _Pass(code, variables[begin:end], starts[begin:end], width, rows, parts, offset, histogram)
        if parts.shape[1] == 1:
            _add_columns(one, 1)
        elif parts.shape[1] == 2:
            _add_columns(one, 2)
        else:
            _add_columns(one, 4)


@inner_kernel
def _add_columns(one: _Pass, length: int) -> None:
    if len(one.variables) == 1:
        _run_pass(one, 1, length)
    elif len(one.variables) == 2:
        _run_pass(one, 2, length)
    elif len(one.variables) == 3:
        _run_pass(one, 3, length)
    else:
        _run_pass(one, 4, length)


@inner_kernel
def _run_pass(one: _Pass, columns: int, length: int) -> None:
    """Tuples stay in registers, whereas an array would be read again after every addition."""
    first, second, third, fourth = _four(one.variables, columns)
    codes = (one.code[first], one.code[second], one.code[third], one.code[fourth])
    first, second, third, fourth = _four(one.starts, columns)
    cells = (one.histogram[first:], one.histogram[second:], one.histogram[third:], one.histogram[fourth:])
    for i in range(len(one.rows)):
        row = one.rows[i]
        offset = one.offset[i]
        part = _four(one.parts[i], length)
        for column in range(columns):
            at = codes[column][row] * np.uint64(one.width) + offset
            for place in range(length):
                cells[column][at + np.uint64(place)] += part[place]


@inner_kernel
def _four(values: np.ndarray, count: int) -> tuple[int, int, int, int]:
    """The first ``count`` values, with the last of them repeated to make four."""
    last = count - 1
    return values[0], values[min(1, last)], values[min(2, last)], values[last]
