"""Growing trees depth first."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.arrays import Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.callback import Hook, user_evaluate
from pyrpart.engine.complexity import STEP, cap_complexities, climb, debt_of, make_leaf
from pyrpart.engine.criteria import Tally, evaluate, rate_prior, varies
from pyrpart.engine.division import Layout, divide, new_layout, plant
from pyrpart.engine.partition import part, partition
from pyrpart.engine.records import (
    EVERYONE,
    HELD_OUT,
    SETTLED,
    STOP,
    Predictors,
    Records,
    Settings,
    Target,
)
from pyrpart.engine.search import Found, Search, find_splits, new_search
from pyrpart.engine.store import NODES, SIDES, SPLITS, Store, enlarged, is_full, keep_best, new_store
from pyrpart.rbase.jit import Entry, kernel

# A node is assessed as soon as its rows are known, into these places.
_RISK = 0
_WEIGHT = 1
_VALUE = 2


class Folds(NamedTuple):
    """Tree 0 is grown on every row, and tree k on the rows that are not labelled k."""

    label: Rows
    #: By tree: its training weight over that of the tree before.
    ratio: Floats


class Grown(NamedTuple):
    """One tree."""

    nodes: Records
    values: Floats
    splits: Records
    sides: Sides
    #: The rows held out or, for tree 0, all of them; and the position where each ended.
    rows: Rows
    ends: Rows
    #: The largest improvement seen, and the smallest one of a primary split.
    largest: float
    smallest: float
    #: By predictor: whether some division of its levels came from the heuristic.
    approximate: Bools
    #: Whether every row has the same response.
    constant: bool


class _Room(NamedTuple):
    """Working memory, which serves one tree after another."""

    layout: Layout
    search: Search
    found: Found
    #: By depth.
    path: Records
    #: By depth, and by left or right child. The root counts as a right child, since its number is odd.
    assessed: Floats
    #: The most splits and sides that one node can add to the store.
    splits: int
    sides: int


class _Plan(NamedTuple):
    """What stays the same while one tree grows."""

    tree: int
    alpha: float
    #: See ``rate_prior``.
    prior: tuple[float, float]
    #: Whether every row has the same response, so that any risk is rounding noise.
    constant: bool


class _Cursor(NamedTuple):
    """The next node to grow, and the extreme improvements so far. A depth of -1 means that none is left."""

    number: int
    depth: int
    ceiling: float
    largest: float
    smallest: float


def _grow_trees(
    data: Predictors,
    target: Target,
    hook: Hook | None,
    settings: Settings,
    folds: Folds,
    first: int,
    last: int,
    largest: float,
    order: Rows,
    pulse: Ints,
) -> list[Grown]:
    """Grow trees ``first`` up to ``last``. ``order`` is room for p + 2 lines, longer than a fold."""
    p, width, depths = len(data.x), target.width, settings.maxdepth + 1
    (search, found), layout = new_search(data, target), new_layout(data, order, settings.maxdepth)
    splits = min(2 * p, 1 + settings.maxcompete + settings.maxsurrogate)
    sides = min(splits * len(found.by_level), 2 * len(found.sides))
    room = _Room(
        layout, search, found, np.empty(depths, STEP), np.empty((depths, 2, _VALUE + width)), splits, sides
    )

    rows, root = layout.stay, room.assessed[0, 1]
    for row in range(len(rows)):
        rows[row] = row
    _assess(target, hook, rows, rate_prior(target, rows, search.tally), root, search.tally)
    price, constant = settings.cp * root[_RISK], hook is None and not varies(target, rows)

    trees = []
    for tree in range(first, last):
        alpha = price
        for earlier in range(1, tree + 1):
            alpha *= folds.ratio[earlier]
        # Unlike any other node, a root is summed in data order.
        rows = layout.stay[: plant(data, folds.label, tree, layout)]
        plan = _Plan(tree, alpha, rate_prior(target, rows, search.tally), constant)
        _assess(target, hook, rows, plan.prior, root, search.tally)
        reported = (order[HELD_OUT, part(layout.spans[0, 1], HELD_OUT)] if tree else rows).copy()

        store, approximate = new_store(64, width, 32 * splits, 2 * sides), np.zeros(p, np.bool_)
        cursor = _Cursor(1, 0, math.inf, largest, math.inf)
        while cursor.depth >= 0:
            if is_full(store, splits, sides):
                store = enlarged(store, width, splits, sides)
            cursor = _grow_nodes(data, target, hook, settings, plan, room, store, cursor, approximate, pulse)

        nodes, ends = store.nodes[: store.used[NODES]], np.empty(len(reported), np.uint32)
        cap_complexities(nodes)
        for i in range(len(reported)):
            ends[i] = layout.ends[reported[i]]
        arrays = (
            store.values[: len(nodes) * width],
            store.splits[: store.used[SPLITS]],
            store.sides[: store.used[SIDES]],
        )
        trees.append(
            Grown(nodes, *arrays, reported, ends, cursor.largest, cursor.smallest, approximate, constant)
        )
    return trees


@kernel
def _grow_nodes(
    data: Predictors,
    target: Target,
    hook: Hook | None,
    settings: Settings,
    plan: _Plan,
    room: _Room,
    store: Store,
    cursor: _Cursor,
    approximate: Bools,
    pulse: Ints,
) -> _Cursor:
    """Grow nodes until the tree is finished or the store is full."""
    (number, depth, ceiling, largest, smallest), (tree, alpha, _, _) = cursor, plan
    layout, order, spans, path, used = (
        room.layout,
        room.layout.order,
        room.layout.spans,
        room.path,
        store.used,
    )
    wanted, tracked = (1, HELD_OUT) if tree else (1 + settings.maxcompete, EVERYONE)
    while depth >= 0 and not is_full(store, room.splits, room.sides):
        step, above, span, pair = path[depth], path[depth - 1], spans[depth, number & 1], room.assessed[depth]
        node, rows, result = store.nodes[used[NODES]], order[EVERYONE, part(span, EVERYONE)], pair[number & 1]
        for k in range(target.width):
            store.values[used[NODES] * target.width + k] = result[_VALUE + k]
        risk = 0.0 if plan.constant else result[_RISK]
        node["number"], node["n"], node["weight"] = number, len(rows), result[_WEIGHT]
        node["risk"], node["complexity"] = risk, alpha
        node["parent"], node["primary"] = above["node"] if depth else -1, used[SPLITS]
        step["node"], step["sides_before"], step["divided"] = used[NODES], used[SIDES], 0
        step["ceiling"], step["debt"] = ceiling if depth else risk, 0.0
        make_leaf(store, step)

        # Only tree 0 reports the complexity of a node that ends as a leaf, so folds can cut corners.
        if hook is None and tree and depth and alpha > 0:
            parent_risk = store.nodes[above["node"]]["risk"]
            step["debt"] = debt_of(above, parent_risk, pair[0, _RISK], pair[1, _RISK], number & 1 == 1, alpha)
        kept, best_case = 0, min(risk, ceiling)
        allowed = len(rows) >= settings.minsplit and depth < settings.maxdepth and not pulse[STOP]
        hopeful = best_case > alpha and not risk - alpha < step["debt"] * (1 - 1e-6) - 1e-6 * abs(alpha)
        if allowed and hopeful and (hook is not None or varies(target, rows)):
            # Most nodes are never searched, so the predictors' lines are divided only on demand.
            if depth and not above["divided"]:
                whole, above["divided"] = spans[depth - 1, (number >> 1) & 1], 1
                some_stay = spans[depth, 1, 1, EVERYONE] < whole[1, EVERYONE]
                partition(order, 0, len(data.x), whole, spans[depth], layout.side, layout.spare, some_stay)
            largest = find_splits(
                data, target, hook, room.search, room.found, order, span,
                risk, settings.minbucket, wanted, largest, approximate, pulse,
            )  # fmt: skip
            kept = keep_best(room.found, data.levels, wanted, store)

        if kept:
            primary, node["surrogate"] = store.splits[node["primary"]], used[SPLITS]
            smallest = min(smallest, primary["improve"] * data.cost[primary["var"]])
            divide(
                data,
                target.weight,
                settings,
                layout,
                room.found,
                room.search.screen.codes,
                store,
                node,
                depth,
                tree > 0,
                pulse,
            )
            number, depth, ceiling = 2 * number, depth + 1, best_case - alpha
            for child in range(2):
                rows = order[EVERYONE, part(spans[depth, child], EVERYONE)]
                _assess(target, hook, rows, plan.prior, room.assessed[depth, child], room.search.tally)
        else:
            pulse[SETTLED + tree] += len(rows)
            number, depth, ceiling = climb(store, layout, path, depth, alpha, tracked)
    return _Cursor(number, depth, ceiling, largest, smallest)


@kernel
def _assess(
    target: Target, hook: Hook | None, rows: Rows, prior: tuple[float, float], result: Floats, tally: Tally
) -> None:
    if hook is not None:
        result[_RISK], result[_WEIGHT] = user_evaluate(hook, rows, result[_VALUE:])
    else:
        result[_RISK], result[_WEIGHT] = evaluate(target, rows, prior, result[_VALUE:], tally)


# numba drops the branches that the presence or absence of a hook rules out, and so compiles each sooner.
grow_trees = Entry(_grow_trees, "tree grower")
grow_advised_trees = Entry(_grow_trees, "tree grower for user-written methods")
