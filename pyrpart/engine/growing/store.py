"""The arrays that trees grow into."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import NEITHER, Ints, Rows, Sides
from pyrpart.engine.records import NODE, SPLIT, Matrix, Nodes, Record, Splits
from pyrpart.engine.search.ranking import Found
from pyrpart.engine.workspace import Inputs
from pyrpart.kernels.compiling import inner_kernel, kernel

# Places in ``Store.used``.
NODES = 0
SPLITS = 1
SIDES = 2
#: The most level sides that a store starts with room for. Each factor split takes one for every level.
_FIRST_SIDES = 1 << 26


class Store(NamedTuple):
    """The nodes of one tree after another, each depth first. A fold's splits are dropped once applied."""

    nodes: Nodes
    values: Matrix
    splits: Splits
    sides: Sides
    used: Ints
    #: The position of the node where each row ended: for the main tree by row, and for folds as they list
    #: them.
    ends: Rows
    #: The most splits and level sides that one node can add.
    splits_a_node: int
    sides_a_node: int


def new_store(inputs: Inputs, is_main: bool, trees: int, rows: int, scale: int) -> Store:
    """With room for what the trees are likely to need, times ``scale``, and for the ends of so many rows."""
    data, _, target, _, settings, given = inputs
    p, n = data.x.shape
    most_splits = min(n // settings.minbucket, 1 << settings.maxdepth)
    if settings.cp > 0:
        # A split that is kept gains cp of the root's risk, and those on the path are yet to be judged.
        most_splits = min(most_splits, math.ceil(min(1 / settings.cp, n)) + 2 * settings.maxdepth)
    most_splits = scale * (most_splits + len(given.number) + 1)
    splits_a_node = min(2 * p, 1 + settings.maxcompete + settings.maxsurrogate)
    levels = data.levels.tolist()
    sides_a_node = min(splits_a_node * max(levels), 2 * sum(levels))
    nodes_with_splits = most_splits if is_main else 1
    return Store(
        nodes=np.empty(trees * 2 * most_splits, NODE),
        values=np.empty((trees * 2 * most_splits, target.width)),
        splits=np.empty(nodes_with_splits * splits_a_node, SPLIT),
        sides=np.empty(min(nodes_with_splits * sides_a_node, scale * _FIRST_SIDES + sides_a_node), np.int8),
        used=np.zeros(3, np.int64),
        ends=np.empty(rows, np.uint32),
        splits_a_node=splits_a_node,
        sides_a_node=sides_a_node,
    )


@inner_kernel
def is_full(store: Store) -> bool:
    return (
        store.used[NODES] == len(store.nodes)
        or store.used[SPLITS] + store.splits_a_node > len(store.splits)
        or store.used[SIDES] + store.sides_a_node > len(store.sides)
    )


@kernel
def make_leaf(store: Store, step: Record) -> None:
    """Drop whatever lies below a node on the path."""
    node = store.nodes[step["node"]]
    node["right"] = 0
    node["surrogate"] = node["primary"]
    node["n_surrogate"] = 0
    node["last_resort"] = NEITHER
    store.used[NODES] = step["node"] + 1
    store.used[SPLITS] = node["primary"]
    store.used[SIDES] = step["sides_before"]


@kernel
def append_split(store: Store, split: Record, sides: Sides, levels: int) -> None:
    """``sides`` is the array that the split's ``start`` points into."""
    store.splits[store.used[SPLITS]] = split
    store.splits[store.used[SPLITS]]["start"] = store.used[SIDES]
    for level in range(levels):
        store.sides[store.used[SIDES] + level] = sides[split["start"] + level]
    store.used[SPLITS] += 1
    store.used[SIDES] += levels


@kernel
def forget_displaced(splits: Splits, room: int) -> None:
    """With room for exactly two splits, R drops both when a later predictor beats the better of them."""
    if room != 2:
        return
    listed = 0
    top = 0.0
    for var in range(len(splits)):
        improve = splits[var]["improve"]
        if improve > top and listed >= 2:
            listed = 0
            for earlier in range(var):
                splits[earlier]["improve"] = 0.0
        listed += improve > 0
        top = max(top, improve)


@kernel
def best_found(found: Found) -> int:
    """The predictor with the best split, the earlier one winning a tie, or -1 if none counts."""
    best = -1
    best_improve = 0.0
    for var in range(len(found.splits)):
        if found.splits[var]["improve"] > best_improve:
            best = var
            best_improve = found.splits[var]["improve"]
    return best


@kernel
def keep_best(found: Found, levels: Ints, most: int, store: Store) -> int:
    """Move up to ``most`` of the splits found into the store, best first, and count them."""
    for kept in range(most):
        best = best_found(found)
        if best < 0:
            return kept
        append_split(store, found.splits[best], found.sides, levels[best])
        found.splits[best]["improve"] = 0.0
    return most
