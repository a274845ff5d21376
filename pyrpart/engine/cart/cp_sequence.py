"""The nested subtrees of cost-complexity pruning, which are the rows of the cp table, and sums over them.

With thresholds in descending order, a node is a leaf for one unbroken range of them: from its parent's
*opening*, the first threshold that keeps the parent's split, up to its own. So each sum is a series of
additions to ranges, and its cost does not grow with the length of the cp table.
"""

import math

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.criteria.amounts import is_near
from pyrpart.engine.records import Matrix, Nodes
from pyrpart.kernels.compiling import entry, inner_kernel

#: Shorter ranges are added cell by cell, so tables up to this long are summed in R's very order.
_DIRECT = 64


def nested_subtrees(nodes: Nodes, cp: float) -> tuple[Floats, Floats, Floats]:
    """Each nested subtree's complexity, number of splits and risk. The first has only the forced splits."""
    complexity = nodes["complexity"].copy()
    if len(nodes) > 1:
        # For a small tree, a set takes half the time of ``np.unique``.
        distinct = set(np.maximum(complexity, cp * nodes["risk"].item(0)).tolist())
        complexity = np.array(sorted([each for each in distinct if each < math.inf], reverse=True))
    sums = new_sums(len(complexity))
    _sum_leaves(nodes, complexity, np.empty(len(nodes), np.int64), sums)
    totals = read_sums(sums, len(complexity))
    return complexity, totals[:, 1] - 1, totals[:, 0]


@entry
def _sum_leaves(nodes: Nodes, thresholds: Floats, opening: Ints, sums: Matrix) -> None:
    """Add up each subtree's leaf risks, and count its leaves. ``opening`` is scratch."""
    _find_openings(nodes, thresholds, thresholds[:0], 0.0, opening)
    for at in range(len(nodes)):
        add_to_range(sums, parents_opening(nodes, opening, at), opening[at], nodes[at]["risk"], 1.0)


def find_openings(
    nodes: Nodes, thresholds: Floats, ratios: Floats, tolerance: float
) -> tuple[Ints, Floats, bool]:
    """Each node's opening. As in R, the thresholds are multiplied by a ratio before each tree.

    Also gives the thresholds as that leaves them, and whether any was within ``tolerance`` of a complexity.
    """
    opening = np.empty(len(nodes), np.int64)
    scaled = thresholds.copy()
    return opening, scaled, _find_openings(nodes, scaled, ratios, tolerance, opening)


@entry
def _find_openings(nodes: Nodes, thresholds: Floats, ratios: Floats, tolerance: float, opening: Ints) -> bool:
    any_near = False
    tree = 0
    for at in range(len(nodes)):
        if nodes[at]["parent"] < 0 and len(ratios):
            for i in range(len(thresholds)):
                thresholds[i] *= ratios[tree]
            tree += 1
        opening[at] = len(thresholds)
        if not nodes[at]["right"]:
            continue
        complexity = nodes[at]["complexity"]
        low = 0
        while low < opening[at]:
            middle = (low + opening[at]) // 2
            # A binary search always meets the two thresholds that the complexity lies between.
            any_near |= is_near(thresholds[middle], complexity, tolerance)
            if thresholds[middle] < complexity:
                opening[at] = middle
            else:
                low = middle + 1
    return any_near


@inner_kernel
def parents_opening(nodes: Nodes, opening: Ints, at: int) -> int:
    parent = nodes[at]["parent"]
    return opening[parent] if parent >= 0 else 0


def new_sums(thresholds: int) -> Floats:
    """A segment tree of pairs of sums. Cell c covers 2c and 2c + 1, and the last half are the thresholds'."""
    return np.zeros((2 << (thresholds - 1).bit_length(), 2))


@inner_kernel
def add_to_range(sums: Floats, begin: int, end: int, first: float, second: float) -> None:
    """Add a pair to each threshold from ``begin`` up to ``end``."""
    begin += len(sums) // 2
    end += len(sums) // 2
    while end - begin > _DIRECT:
        if begin & 1:
            sums[begin, 0] += first
            sums[begin, 1] += second
        if end & 1:
            sums[end - 1, 0] += first
            sums[end - 1, 1] += second
        begin = (begin + 1) >> 1
        end >>= 1
    for cell in range(np.uint64(begin), np.uint64(end)):
        sums[cell, 0] += first
        sums[cell, 1] += second


def read_sums(sums: Floats, thresholds: int) -> Floats:
    """The two totals for each threshold. ``sums`` is used up."""
    width = 2
    while thresholds > _DIRECT and width < len(sums):
        sums[width : 2 * width] += sums[width // 2 : width].repeat(2, axis=0)
        width *= 2
    return sums[len(sums) // 2 :][:thresholds]
