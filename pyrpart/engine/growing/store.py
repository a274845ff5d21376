"""The arrays that trees grow into."""

from typing import NamedTuple

import numpy as np

from pyrpart.arrays import NEITHER, Ints, Rows, Sides
from pyrpart.engine.compiling import inner_kernel, kernel
from pyrpart.engine.records import NODE, SPLIT, Matrix, Nodes, Record, Splits
from pyrpart.engine.search.ranking import Found

# Places in ``Store.used``.
NODES = 0
SPLITS = 1
SIDES = 2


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


def new_store(nodes: int, width: int, splits: int, sides: int, rows: int, per_node: tuple[int, int]) -> Store:
    return Store(
        np.empty(nodes, NODE),
        np.empty((nodes, width)),
        np.empty(splits, SPLIT),
        np.empty(sides, np.int8),
        np.zeros(3, np.int64),
        np.empty(rows, np.uint32),
        *per_node,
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
    """R fills its list of splits in formula order. A list of just two is emptied when a third tops it."""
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
