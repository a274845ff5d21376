"""Each predictor's values as small integers: a bin for each level or distinct value, and bin 0 for gaps.

A predictor with too many distinct values is *pooled*: it has about a hundred bins of about equal size. A bin
that holds several values is *mixed*. It only bounds the cuts inside it, which are scored row by row if need
be.
"""

import functools
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Bools, Ints, Rows
from pyrpart.engine.records import Matrix

Codes = Annotated[NDArray[np.uint16], 2]
MISSING_BIN = 0
#: A histogram begins with the sum of its rows' spreads. Its cells start a little later, to be aligned.
SPREAD = 0
FIRST_CELL = 4


class Bins(NamedTuple):
    #: By predictor and row: the bin.
    code: Codes
    #: By predictor and bin: its value, or NaN if it is mixed.
    value: Matrix
    #: By predictor: its number of bins, bin 0 included, or 0 if it has none.
    n_bins: Ints
    is_pooled: Bools
    #: The predictors with bins, in the order in which their cells lie in a histogram. Those that pay only in
    #: large nodes come last, so a node uses just the first few *columns*.
    var_of_column: Rows
    #: By predictor: its column, or more than any if it has no bins.
    column_of: Ints
    #: By column, and once more for the end: where its cells begin. A pooled one's are followed by their
    #: spreads.
    start: Rows
    #: By column, ascending: the fewest rows that a node needs for it to pay.
    fewest_rows: Ints
    #: The pooled ones among them, and where each one's spreads begin.
    pooled_vars: Rows
    spread_start: Rows


@functools.lru_cache(maxsize=16)
def no_bins(p: int) -> Bins:
    return Bins(
        np.empty((0, 0), np.uint16),
        np.empty((0, 0)),
        np.zeros(p, np.int64),
        np.zeros(p, np.bool_),
        np.empty(0, np.uint32),
        np.full(p, p),
        np.full(1, FIRST_CELL, np.uint32),
        np.empty(0, np.int64),
        np.empty(0, np.uint32),
        np.empty(0, np.uint32),
    )
