"""A node's histogram: a cell for each bin of each of its columns, end to end."""

from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.common.arrays import Ints
from pyrpart.engine.sums.bins import SPREAD, Bins
from pyrpart.engine.sums.cells import Units
from pyrpart.kernels.compiling import inner_kernel, kernel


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
