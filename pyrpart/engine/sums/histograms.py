"""A node's histogram: a cell for each bin of each of its columns, end to end."""

from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.arrays import Ints, Rows
from pyrpart.engine.compiling import inner_kernel, kernel
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.criteria.interface import row_spread, row_terms
from pyrpart.engine.criteria.terms import weight_of
from pyrpart.engine.records import ONE, Target
from pyrpart.engine.sums.bins import Bins, Codes
from pyrpart.engine.sums.cells import AMOUNT, COUNT, MASS, WEIGHT, Units

#: Columns that are summed in one pass over the rows. Fewer would wait on each other's last addition, and more
#: would outrun the processor's reading ahead.
_COLUMNS_A_PASS = 12
#: The places in a cell, unsigned, so that neighbouring additions compile to one.
_COUNT, _AMOUNT, _WEIGHT, _MASS = map(np.uint64, (COUNT, AMOUNT, WEIGHT, MASS))
_SPREAD = 0


class Histograms(NamedTuple):
    #: By depth and child: the histogram, and the total of all the node's rows.
    cells: Annotated[Ints, 3]
    total: Annotated[Ints, 3]
    spare_total: Ints


def new_histograms(bins: Bins, units: Units, depths: int) -> Histograms:
    return Histograms(
        np.empty((depths, 2, bins.start[-1]), np.int64),
        np.empty((depths, 2, units.width + 1), np.int64),
        np.empty(units.width + 1, np.int64),
    )


@inner_kernel
def cells_of(bins: Bins, units: Units, histogram: Ints, var: int) -> Ints:
    """One predictor's cells, a row for each bin."""
    start = bins.start[bins.column_of[var]]
    return histogram[start : start + bins.n_bins[var] * units.width].reshape((bins.n_bins[var], units.width))


@inner_kernel
def spreads_of(bins: Bins, units: Units, histogram: Ints, var: int) -> Ints:
    """A pooled predictor's sum of spreads in each bin."""
    start = bins.start[bins.column_of[var]] + bins.n_bins[var] * units.width
    return histogram[start : start + bins.n_bins[var]]


@kernel
def add_rows(
    target: Target, units: Units, bins: Bins, columns: int, rows: Rows, sign: int, histogram: Ints
) -> None:
    """Add rows to the first ``columns`` of a histogram or, with a ``sign`` of -1, take them away."""
    for first in range(0, columns, _COLUMNS_A_PASS):
        variables = bins.var_of_column[first : min(first + _COLUMNS_A_PASS, columns)]
        if has_classes(target):
            _add_classes(target, units, bins.code, variables, bins.start[first:], rows, sign, histogram)
        else:
            _add_amounts(target, units, bins.code, variables, bins.start[first:], rows, sign, histogram)
    if columns and not has_classes(target):
        _add_spreads(target, units, bins, columns, rows, sign, histogram)


@inner_kernel
def _add_classes(
    target: Target,
    units: Units,
    code: Codes,
    variables: Rows,
    starts: Rows,
    rows: Rows,
    sign: int,
    histogram: Ints,
) -> None:
    width = np.uint64(units.width)
    if units.channel_width == 1:
        for row in rows:
            truth = np.uint32(target.y[row])
            for column in range(len(variables)):
                histogram[starts[column] + code[variables[column], row] * width + truth] += sign
        return
    per_weight = sign / units.weight
    for row in rows:
        first = np.uint32(target.y[row]) * np.uint64(units.channel_width)
        count = sign * (target.weight[row] > 0)
        weight = int(target.weight[row] * per_weight)
        for column in range(len(variables)):
            at = starts[column] + code[variables[column], row] * width + first
            histogram[at] += count
            histogram[at + ONE] += weight


@inner_kernel
def _add_amounts(
    target: Target,
    units: Units,
    code: Codes,
    variables: Rows,
    starts: Rows,
    rows: Rows,
    sign: int,
    histogram: Ints,
) -> None:
    per_amount = sign / units.amount
    if units.mass_place == COUNT:
        for row in rows:
            amount = int(row_terms(target, row, units.centre)[1] * per_amount)
            for column in range(len(variables)):
                at = starts[column] + code[variables[column], row] * (_AMOUNT + ONE)
                histogram[at + _COUNT] += sign
                histogram[at + _AMOUNT] += amount
        return
    per_weight = sign / units.weight
    per_mass = sign / units.mass
    for row in rows:
        terms = row_terms(target, row, units.centre)
        count = sign * (weight_of(target.weight, row) > 0)
        amount = int(terms[1] * per_amount)
        weight = int(weight_of(target.weight, row) * per_weight)
        mass = int(terms[2] * per_mass)
        for column in range(len(variables)):
            at = starts[column] + code[variables[column], row] * (_MASS + ONE)
            histogram[at + _COUNT] += count
            histogram[at + _AMOUNT] += amount
            histogram[at + _WEIGHT] += weight
            histogram[at + _MASS] += mass


@inner_kernel
def _add_spreads(
    target: Target, units: Units, bins: Bins, columns: int, rows: Rows, sign: int, histogram: Ints
) -> None:
    """Spreads are summed over the node, for its risk, and by bin only where bins can be mixed."""
    per_spread = sign / units.spread
    pooled = bins.pooled_columns[: _count_below(bins.pooled_columns, columns)]
    total = 0
    for row in rows:
        exact = units.row_spread[row] if len(units.row_spread) else row_spread(target, row, units.centre)
        spread = int(exact * per_spread)
        total += spread
        for column in pooled:
            var = bins.var_of_column[column]
            first = bins.start[column] + np.uint64(bins.n_bins[var] * units.width)
            histogram[first + bins.code[var, row]] += spread
    histogram[_SPREAD] += total


@inner_kernel
def _count_below(values: Rows, limit: int) -> int:
    count = 0
    for value in values:
        count += value < limit
    return count


@kernel
def add_up_total(bins: Bins, units: Units, histogram: Ints, total: Ints) -> None:
    """Every row is in one bin of the first column."""
    total[:] = 0
    cells = cells_of(bins, units, histogram, bins.var_of_column[0])
    for each in range(len(cells)):
        add_cells(cells[each], total)
    total[-1] = histogram[_SPREAD]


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
