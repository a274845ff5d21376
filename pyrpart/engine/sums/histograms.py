"""A node's histogram: a cell for each bin of each of its columns, end to end."""

from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.arrays import Ints, Rows
from pyrpart.engine.compiling import inner_kernel, kernel
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.criteria.interface import row_spread, row_terms
from pyrpart.engine.criteria.terms import weight_of
from pyrpart.engine.records import Target
from pyrpart.engine.sums.bins import Bins
from pyrpart.engine.sums.cells import AMOUNT, COUNT, MASS, PAIR, SPREAD, WEIGHT, Units

#: Columns that are summed in one pass over the rows. Fewer would wait on each other's last addition, and more
#: would outrun the processor's reading ahead.
_COLUMNS_A_PASS = 12
#: The places in a cell, unsigned, so that neighbouring additions compile to one.
_COUNT, _WEIGHT, _AMOUNT, _SPREAD, _MASS = map(np.uint64, (COUNT, WEIGHT, AMOUNT, SPREAD, MASS))


class Histograms(NamedTuple):
    #: By depth and child: the histogram, and the cell that holds all of the node's rows.
    cells: Annotated[Ints, 3]
    total: Annotated[Ints, 3]
    spare_cell: Ints


def new_histograms(bins: Bins, units: Units, depths: int) -> Histograms:
    return Histograms(
        np.empty((depths, 2, bins.start[-1]), np.int64),
        np.empty((depths, 2, units.width), np.int64),
        np.empty(units.width, np.int64),
    )


@inner_kernel
def cells_of(bins: Bins, units: Units, histogram: Ints, var: int) -> Ints:
    """One predictor's cells, a row for each bin."""
    column = bins.column_of[var]
    return histogram[bins.start[column] : bins.start[column + 1]].reshape((bins.n_bins[var], units.width))


@kernel
def add_rows(
    target: Target, units: Units, bins: Bins, columns: int, rows: Rows, sign: int, histogram: Ints
) -> None:
    """Add rows to the first ``columns`` of a histogram or, with a ``sign`` of -1, take them away."""
    per_weight = sign / units.weight
    per_amount = sign / units.amount
    per_mass = sign / units.mass
    per_spread = sign / units.spread
    width = np.uint64(units.width)
    for first in range(0, columns, _COLUMNS_A_PASS):
        variables = bins.var_of_column[first : min(first + _COLUMNS_A_PASS, columns)]
        starts = bins.start[first:]
        for row in rows:
            weight = weight_of(target.weight, row)
            count = sign * (weight > 0)
            weight_units = int(weight * per_weight)
            channel, amount, mass = row_terms(target, row, units.centre)
            if has_classes(target):
                pair = np.uint64(PAIR * channel)
                for column in range(len(variables)):
                    at = starts[column] + bins.code[variables[column], row] * width + pair
                    histogram[at + _COUNT] += count
                    histogram[at + _WEIGHT] += weight_units
                continue
            spread = units.row_spread[row] if len(units.row_spread) else row_spread(target, row, units.centre)
            amount_units = int(amount * per_amount)
            spread_units = int(spread * per_spread)
            mass_units = int(mass * per_mass)
            for column in range(len(variables)):
                at = starts[column] + bins.code[variables[column], row] * width
                histogram[at + _COUNT] += count
                histogram[at + _WEIGHT] += weight_units
                histogram[at + _AMOUNT] += amount_units
                histogram[at + _SPREAD] += spread_units
                if units.mass_place == MASS:
                    histogram[at + _MASS] += mass_units


@kernel
def add_up_total(bins: Bins, units: Units, histogram: Ints, total: Ints) -> None:
    """Every row is in one bin of the first column."""
    total[:] = 0
    cells = cells_of(bins, units, histogram, bins.var_of_column[0])
    for each in range(len(cells)):
        add_cells(cells[each], total)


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
    for i in range(len(rest)):
        rest[i] = whole[i] - part[i]


@kernel
def columns_for(bins: Bins, rows: int, most: int) -> int:
    """How many columns pay in a node with so many rows, if its parent had ``most``."""
    columns = most
    while columns and bins.fewest_rows[columns - 1] > rows:
        columns -= 1
    return columns
