"""Counting concordant pairs in n log n time, with a Fenwick tree of the weight at risk by rank."""

from pyrpart.common.arrays import Floats, Ints
from pyrpart.kernels.compiling import entry, kernel


@kernel
def _weight_below(fenwick: Floats, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += fenwick[rank]
        rank &= rank - 1
    return total


@entry
def count_pairs(rank: Ints, weight: Floats, change: Floats, fenwick: Floats) -> tuple[float, float]:
    """The weight of the agreeing pairs, and of all pairs. ``fenwick`` is a zero for each rank, and one more.

    Each step adds a row to the risk set, removes it or, if ``change`` is 0, compares it with the set.
    """
    agreeing = 0.0
    pairs = 0.0
    for step in range(len(rank)):
        at = rank[step] + 1
        if change[step] == 0:
            agreeing += weight[step] * (_weight_below(fenwick, at - 1) + _weight_below(fenwick, at)) / 2
            pairs += weight[step] * _weight_below(fenwick, len(fenwick) - 1)
            continue
        while at < len(fenwick):
            fenwick[at] += change[step] * weight[step]
            at += at & -at
    return agreeing, pairs
