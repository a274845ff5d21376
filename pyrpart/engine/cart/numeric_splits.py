"""The best cut of a number or an ordered factor, from its rows in R's order."""

import math

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.criteria.amounts import NO_SLACK
from pyrpart.engine.criteria.interface import unsplit_score
from pyrpart.engine.nodes.running_sums import (
    Balance,
    SortedRows,
    Winner,
    gather,
    move_rows,
    no_winner,
    start_high,
    try_split,
)
from pyrpart.engine.records import Record
from pyrpart.kernels.compiling import inner_kernel, kernel


@kernel
def midpoint(lower: float, upper: float) -> float:
    """A cut that ``lower`` is below and ``upper`` is not."""
    middle = (lower + upper) / 2
    if abs(middle) == math.inf:
        middle = lower / 2 + upper / 2
    return middle if middle > lower else upper


@kernel
def best_cut(search: SortedRows, minbucket: int, split: Record) -> float:
    """Write the best cut that leaves ``minbucket`` rows on each side to ``split``, and give its gain."""
    target, running, column, _, rows = search
    mass = gather(target, rows, running)
    unsplit = unsplit_score(target, running.total, mass)
    balance = start_high(running, mass, len(rows))
    winner, _ = try_cuts(search, minbucket, len(rows) - minbucket, no_winner(unsplit), balance)
    write_cut(column, rows, winner, split)
    return winner.score - unsplit


@inner_kernel
def try_cuts(
    search: SortedRows, first: int, last: int, winner: Winner, balance: Balance
) -> tuple[Winner, Balance]:
    """Score the cuts with ``first`` to ``last`` rows on the low side. No cut parts equal values."""
    target, running, column, is_tied, rows = search
    for step in range(max(first, balance.n_low + 1), last + 1):
        if is_tied and column[rows[np.uint64(step - 1)]] == column[rows[np.uint64(step)]]:
            continue
        balance = move_rows(running, balance.n_low, step, balance)
        winner = try_split(winner, target, running, balance, step, NO_SLACK)
    return winner, balance


@inner_kernel
def write_cut(values: Floats, order: Rows | Ints, winner: Winner, split: Record) -> None:
    """The cut lies midway between the values on either side of it."""
    if winner.step:
        split["cut"] = midpoint(values[order[winner.step - 1]], values[order[winner.step]])
        split["low"] = winner.low_side
