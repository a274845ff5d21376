"""The arrays that a tree grows into."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.arrays import Floats, Ints, Sides
from pyrpart.engine.records import NODE, SPLIT, Records
from pyrpart.engine.search import Found
from pyrpart.rbase.jit import allocating_kernel, kernel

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
def new_store() -> Store:
    return Store(
        np.empty(0, NODE), np.empty(0), np.empty(0, SPLIT), np.empty(0, np.int8), np.zeros(3, np.int64)
    )


@allocating_kernel
def _enlarged(array: NDArray[Any], size: int) -> NDArray[Any]:
    if len(array) >= size:
        return array
    larger = np.empty(2 * size + 64, array.dtype)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger


@allocating_kernel
def reserve(store: Store, width: int, splits: int, sides: int) -> Store:
    """A store with the same contents, and room for one more node with so many splits and sides."""
    used = store.used
    return Store(
        _enlarged(store.nodes, used[NODES] + 1),
        _enlarged(store.values, (used[NODES] + 1) * width),
        _enlarged(store.splits, used[SPLITS] + splits),
        _enlarged(store.sides, used[SIDES] + sides),
        used,
    )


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
