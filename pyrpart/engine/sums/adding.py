"""Adding rows to a histogram, which is the largest part of a fit's work.

Rows are taken in blocks. Each row's cell is worked out once, and then added to a few columns at a time.
"""

from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.common.arrays import Ints, Rows
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.criteria.interface import row_spread, row_terms
from pyrpart.engine.criteria.terms import weight_of
from pyrpart.engine.records import Target
from pyrpart.engine.sums.bins import SPREAD, Bins, Codes
from pyrpart.engine.sums.cells import AMOUNT, COUNT, MASS, WEIGHT, Units
from pyrpart.kernels.compiling import inner_kernel, kernel

#: A block's cells stay in the processor's nearest cache.
_BLOCK_ROWS = 512
#: With fewer columns a pass, each addition would wait for the last. More would not fit in the registers.
_COLUMNS_A_PASS = 4


class Block(NamedTuple):
    #: By row of the block: what it adds to its channel's part of a cell, and where that part begins.
    part: Annotated[Ints, 2]
    offset: Rows
    #: By row, as a part of length 1.
    spread: Annotated[Ints, 2]


def new_block(units: Units) -> Block:
    return Block(
        np.empty((_BLOCK_ROWS, units.channel_width), np.int64),
        np.zeros(_BLOCK_ROWS, np.uint32),
        np.empty((_BLOCK_ROWS, 1), np.int64),
    )


@kernel
def add_rows(
    target: Target,
    units: Units,
    bins: Bins,
    block: Block,
    columns: int,
    rows: Rows,
    sign: int,
    histogram: Ints,
) -> None:
    """Add rows to the first ``columns`` of a histogram or, with a ``sign`` of -1, take them away."""
    variables = bins.var_of_column[:columns]
    n_pooled = 0
    for var in bins.pooled_vars:
        n_pooled += bins.column_of[var] < columns
    for begin in range(0, len(rows), _BLOCK_ROWS):
        some = rows[begin : begin + _BLOCK_ROWS]
        if has_classes(target):
            _lay_out_classes(target, units, some, sign, block)
        else:
            # Spreads are summed over the node, for its risk, and by bin only where bins can be mixed.
            histogram[SPREAD] += _lay_out_amounts(target, units, some, sign, block)
            pooled = bins.pooled_vars[:n_pooled]
            _add_parts(bins.code, pooled, bins.spread_start, 1, some, block.spread, block.offset, histogram)
        _add_parts(bins.code, variables, bins.start, units.width, some, block.part, block.offset, histogram)


@inner_kernel
def _lay_out_classes(target: Target, units: Units, rows: Rows, sign: int, block: Block) -> None:
    per_weight = sign / units.weight
    for i in range(len(rows)):
        weight = weight_of(target.weight, rows[i])
        block.offset[i] = np.uint32(target.y[rows[i]]) * units.channel_width
        block.part[i, COUNT] = sign * (weight > 0)
        if len(target.weight):
            block.part[i, np.uint64(units.weight_place)] = int(weight * per_weight)


@inner_kernel
def _lay_out_amounts(target: Target, units: Units, rows: Rows, sign: int, block: Block) -> int:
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
def _add_parts(
    code: Codes,
    variables: Rows,
    starts: Rows,
    width: int,
    rows: Rows,
    parts: Ints,
    offset: Rows,
    histogram: Ints,
) -> None:
    """Each length of a part, and below each number of columns, gets a compiled loop of its own."""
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
