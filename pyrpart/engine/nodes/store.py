"""The arrays that trees grow into."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Sides
from pyrpart.engine.nodes.row_lists import RIGHT_CHILD, child_of, size_of
from pyrpart.engine.nodes.workspace import Inputs, Workspace, parent_of
from pyrpart.engine.records import NODE, SPLIT, Matrix, Nodes, Record, Splits
from pyrpart.kernels.compiling import inner_kernel, kernel
from pyrpart.kernels.intrinsics import copy

# Places in ``Store.used``.
NODES = 0
SPLITS = 1
SIDES = 2
#: The most level sides that a store starts with room for. Each factor split takes one for every level.
_FIRST_SIDES = 1 << 26


class Store(NamedTuple):
    """The nodes of one tree after another, each depth first."""

    nodes: Nodes
    values: Matrix
    splits: Splits
    sides: Sides
    used: Ints
    #: The most splits and level sides that one node can add.
    splits_a_node: int = 0
    sides_a_node: int = 0


def new_store(inputs: Inputs, keeps_splits: bool, trees: int, scale: int) -> Store:
    """With room for what the trees are likely to need, times ``scale``."""
    data, _, target, _, settings, given, _, _ = inputs
    p, n = data.x.shape
    most_splits = min(n // settings.minbucket, 1 << settings.maxdepth)
    if settings.cp > 0:
        # A split that is kept gains cp of the root's risk, and those on the path are yet to be judged.
        most_splits = min(most_splits, math.ceil(min(1 / settings.cp, n)) + 2 * settings.maxdepth)
    most_splits = scale * (most_splits + len(given.number) + 1)
    splits_a_node = min(2 * p, 1 + settings.maxcompete + settings.maxsurrogate)
    levels = data.levels.tolist()
    sides_a_node = min(splits_a_node * max(levels), 2 * sum(levels))
    nodes_with_splits = most_splits if keeps_splits else 1
    n_sides = min(nodes_with_splits * sides_a_node, scale * _FIRST_SIDES + sides_a_node)
    store = empty_store(target.width, trees * 2 * most_splits, nodes_with_splits * splits_a_node, n_sides)
    return store._replace(splits_a_node=splits_a_node, sides_a_node=sides_a_node)


def empty_store(width: int, n_nodes: int, n_splits: int, n_sides: int) -> Store:
    nodes, values = np.empty(n_nodes, NODE), np.empty((n_nodes, width))
    return Store(nodes, values, np.empty(n_splits, SPLIT), np.empty(n_sides, np.int8), np.zeros(3, np.int64))


def contents(store: Store) -> tuple[Nodes, Matrix, Splits, Sides]:
    """Copies of the parts that are in use."""
    n_nodes, n_splits, n_sides = store.used.tolist()
    nodes, values = store.nodes[:n_nodes].copy(), store.values[:n_nodes].copy()
    return nodes, values, store.splits[:n_splits].copy(), store.sides[:n_sides].copy()


@inner_kernel
def is_full(store: Store) -> bool:
    return (
        store.used[NODES] == len(store.nodes)
        or store.used[SPLITS] + store.splits_a_node > len(store.splits)
        or store.used[SIDES] + store.sides_a_node > len(store.sides)
    )


@kernel
def add_leaf(work: Workspace, store: Store, node: Record, value: Floats) -> None:
    """Put an open node in the store, as a leaf for now."""
    node["at"] = store.used[NODES]
    node["sides_before"] = store.used[SIDES]
    node["branch_risk"] = node["risk"]
    node["branch_splits"] = 0
    node["is_given"] = node["is_second_best"] = False
    node["gain_needed"] = 0.0

    stored = store.nodes[node["at"]]
    stored["number"] = node["number"]
    stored["parent"] = parent_of(work, node)["at"] if node["depth"] else -1
    stored["n"] = size_of(node)
    stored["weight"] = node["weight"]
    stored["risk"] = node["risk"]
    stored["complexity"] = work.plan[0]["alpha"]
    stored["primary"] = store.used[SPLITS]
    stored["begin"] = node["begin"]
    stored["held_begin"] = node["held_begin"]
    stored["held_end"] = node["held_end"]
    copy(value, store.values[node["at"]])
    if node["depth"] and child_of(node) == RIGHT_CHILD:
        store.nodes[stored["parent"]]["right"] = node["at"]
    make_leaf(store, node)


@kernel
def make_leaf(store: Store, node: Record) -> None:
    """Drop whatever lies below an open node."""
    stored = store.nodes[node["at"]]
    stored["right"] = 0
    stored["surrogate"] = stored["primary"]
    stored["n_surrogate"] = 0
    store.used[NODES] = node["at"] + 1
    store.used[SPLITS] = stored["primary"]
    store.used[SIDES] = node["sides_before"]


@kernel
def append_split(store: Store, split: Record, sides: Sides, levels: int) -> None:
    """``sides`` is the array that the split's ``start`` points into."""
    store.splits[store.used[SPLITS]] = split
    store.splits[store.used[SPLITS]]["start"] = store.used[SIDES]
    copy(sides[split["start"] :][:levels], store.sides[store.used[SIDES] :])
    store.used[SPLITS] += 1
    store.used[SIDES] += levels
