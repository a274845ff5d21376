"""The arrays that a tree grows into."""

from typing import NamedTuple

import numpy as np

from pyrpart.arrays import Floats, Ints, Sides
from pyrpart.engine.records import NODE, SPLIT, Records
from pyrpart.engine.search import Found
from pyrpart.rbase.jit import allocating_kernel, inner_kernel, kernel

# Places in ``Store.used``.
NODES = 0
SPLITS = 1
SIDES = 2


class Store(NamedTuple):
    nodes: Records
    #: The nodes' values, end to end.
    values: Floats
    splits: Records
    sides: Sides
    used: Ints


@allocating_kernel
def new_store(nodes: int, width: int, splits: int, sides: int) -> Store:
    used = np.empty(3, np.int64)
    used[NODES] = used[SPLITS] = used[SIDES] = 0
    return Store(
        np.empty(nodes, NODE),
        np.empty(nodes * width),
        np.empty(splits, SPLIT),
        np.empty(sides, np.int8),
        used,
    )


@inner_kernel
def is_full(store: Store, splits: int, sides: int) -> bool:
    """Whether there is no room for one more node with so many splits and sides."""
    used = store.used
    return (
        used[NODES] == len(store.nodes)
        or used[SPLITS] + splits > len(store.splits)
        or used[SIDES] + sides > len(store.sides)
    )


@allocating_kernel
def enlarged(store: Store, width: int, splits: int, sides: int) -> Store:
    """A store with the same contents, and room for as much again, besides so many splits and sides."""
    used = store.used
    sizes = max(len(store.nodes), 2 * used[NODES]), max(len(store.splits), 2 * (used[SPLITS] + splits))
    larger = new_store(sizes[0], width, sizes[1], max(len(store.sides), 2 * (used[SIDES] + sides)))
    for at in range(used[NODES]):
        larger.nodes[at] = store.nodes[at]
    for at in range(used[NODES] * width):
        larger.values[at] = store.values[at]
    for at in range(used[SPLITS]):
        larger.splits[at] = store.splits[at]
    for at in range(used[SIDES]):
        larger.sides[at] = store.sides[at]
    return Store(larger.nodes, larger.values, larger.splits, larger.sides, used)


@kernel
def _forget_displaced(splits: Records) -> None:
    """R's list of exactly two splits, filled in formula order, is emptied when a third one tops it."""
    listed, top = 0, 0.0
    for var in range(len(splits)):
        improve = splits[var]["improve"]
        if improve > top and listed >= 2:
            listed = 0
            for earlier in range(var):
                splits[earlier]["improve"] = 0.0
        listed, top = listed + (improve > 0), max(top, improve)


@kernel
def keep_best(found: Found, levels: Ints, most: int, store: Store) -> int:
    """Move the best splits found into the store, the earlier predictor winning a tie, and count them."""
    used = store.used
    if most == 2:
        _forget_displaced(found.splits)
    for kept in range(most):
        best = 0
        for var in range(len(levels)):
            if found.splits[var]["improve"] > found.splits[best]["improve"]:
                best = var
        split = found.splits[best]
        if not split["improve"] > 0:
            return kept
        store.splits[used[SPLITS]] = split
        store.splits[used[SPLITS]]["start"] = used[SIDES]
        for level in range(levels[best]):
            store.sides[used[SIDES] + level] = found.sides[split["start"] + level]
        used[SPLITS] += 1
        used[SIDES] += levels[best]
        split["improve"] = 0.0
    return most
