"""Growing trees depth first, and working out each node's complexity."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.arrays import LEFT, NEITHER, RIGHT, Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.callback import Hook, user_evaluate
from pyrpart.engine.criteria import evaluate, rate_prior, varies
from pyrpart.engine.division import Layout, divide, new_layout
from pyrpart.engine.partition import keep_left, partition, rows_of
from pyrpart.engine.records import (
    EVERYONE,
    HELD_OUT,
    SETTLED,
    STOP,
    USER,
    Predictors,
    Record,
    Records,
    Settings,
    Target,
)
from pyrpart.engine.search import find_splits, new_search
from pyrpart.engine.store import NODES, SIDES, SPLITS, Store, keep_best, new_store, reserve
from pyrpart.rbase.jit import kernel, slow_entry

#: What the grower remembers of each node on the path from the root.
_STEP = np.dtype(
    [
        ("node", np.int64),
        ("sides_before", np.int64),
        ("ceiling", np.float64),
        # Whether the predictors' lines have been divided between its children.
        ("divided", np.int64),
        # The risk and the number of splits that its left subtree reported.
        ("left_risk", np.float64),
        ("left_splits", np.int64),
    ],
    align=True,
)


class Folds(NamedTuple):
    """Tree 0 is grown on every row, and tree k on the rows that are not labelled k."""

    label: Ints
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
    #: Whether the response is known to vary.
    varies: bool


@slow_entry
def grow_trees(
    data: Predictors,
    target: Target,
    hook: Hook,
    settings: Settings,
    folds: Folds,
    first: int,
    last: int,
    largest_before: float,
    order: Rows,
    pulse: Ints,
) -> list[Grown]:
    """Grow trees ``first`` up to ``last``. ``order`` is room for p + 2 lines of n rows."""
    search, found = new_search(data, target)
    layout, path = new_layout(data, order, settings.maxdepth), np.empty(settings.maxdepth + 1, _STEP)
    p, width, losses = len(data.x), target.width, search.tally.left
    room = min(2 * p, 1 + settings.maxcompete + settings.maxsurrogate)
    room_for_sides = min(room * len(layout.by_level), 2 * len(found.sides))

    everyone = layout.stay
    for row in range(len(everyone)):
        everyone[row] = row
    scratch = np.empty(width)
    if target.criterion == USER:
        root_risk, _ = user_evaluate(hook, everyone, scratch)
    else:
        root_risk, _ = evaluate(target, everyone, rate_prior(target, everyone), scratch, losses)
    varied = target.criterion != USER and varies(target, everyone)

    trees = []
    for tree in range(first, last):
        alpha = settings.cp * root_risk
        for ratio in folds.ratio[1 : tree + 1]:
            alpha *= ratio
        rows = layout.stay[: _plant(data, folds.label, tree, layout)]
        tracked = HELD_OUT if tree else EVERYONE
        reported = (rows_of(order, layout.spans[0, 1], HELD_OUT) if tree else rows).copy()
        prior, wanted = rate_prior(target, rows), 1 if tree else 1 + settings.maxcompete
        store, approximate = new_store(), np.zeros(p, np.bool_)
        used, largest, smallest = store.used, largest_before, math.inf
        number, depth, ceiling = 1, 0, math.inf

        while depth >= 0:
            store = reserve(store, width, room, room_for_sides)
            at, step, span = used[NODES], path[depth], layout.spans[depth, number & 1]
            node, value = store.nodes[at], store.values[at * width : (at + 1) * width]
            if depth:
                rows = rows_of(order, span, EVERYONE)
            if target.criterion == USER:
                risk, node["weight"] = user_evaluate(hook, rows, value)
            else:
                risk, node["weight"] = evaluate(target, rows, prior, value, losses)
                risk = risk if varied else 0.0
            node["number"], node["n"], node["risk"], node["complexity"] = number, len(rows), risk, alpha
            node["parent"], node["primary"] = path[depth - 1]["node"] if depth else -1, used[SPLITS]
            step["node"], step["sides_before"], step["divided"] = at, used[SIDES], 0
            step["ceiling"] = ceiling if depth else risk
            _make_leaf(store, step)

            kept, best_case = 0, min(risk, ceiling)
            allowed = len(rows) >= settings.minsplit and depth < settings.maxdepth and not pulse[STOP]
            if allowed and best_case > alpha and (target.criterion == USER or varies(target, rows)):
                if depth and not path[depth - 1]["divided"]:
                    path[depth - 1]["divided"], above = 1, layout.spans[depth - 1, (number >> 1) & 1]
                    for var in range(p):
                        partition(order, var, above, layout.spans[depth], layout.side, layout.spare)
                largest = find_splits(
                    data, target, hook, search, found, order, span, risk, settings.minbucket, wanted, largest, approximate, pulse
                )  # fmt: skip
                kept = keep_best(found, data.levels, wanted, store)

            if kept:
                primary, node["surrogate"] = store.splits[node["primary"]], used[SPLITS]
                smallest = min(smallest, primary["improve"] * data.cost[primary["var"]])
                divide(data, target.weight, settings, layout, found, store, node, depth, tree > 0, pulse)
                number, depth, ceiling = 2 * number, depth + 1, best_case - alpha
            else:
                pulse[SETTLED + tree] += len(rows)
                number, depth, ceiling = _climb(store, layout, path, depth, alpha, tracked)

        nodes, ends = store.nodes[: used[NODES]], np.empty_like(reported)
        for at in range(1, len(nodes)):
            nodes[at]["complexity"] = min(nodes[at]["complexity"], nodes[nodes[at]["parent"]]["complexity"])
        for i in range(len(reported)):
            ends[i] = layout.ends[reported[i]]
        values, splits, sides = (
            store.values[: len(nodes) * width],
            store.splits[: used[SPLITS]],
            store.sides[: used[SIDES]],
        )
        trees.append(
            Grown(nodes, values, splits, sides, reported, ends, largest, smallest, approximate, varied)
        )
    return trees


@kernel
def _plant(data: Predictors, label: Ints, tree: int, layout: Layout) -> int:
    """Give the root its rows in every line. ``layout.stay`` gets them in data order, and they are counted."""
    order, span, training = layout.order, layout.spans[0, 1], 0
    span[0, HELD_OUT] = span[1, HELD_OUT] = 0
    for row in range(order.shape[1]):
        if tree and label[row] == tree:
            layout.side[row], order[HELD_OUT, span[1, HELD_OUT]] = RIGHT, row
            span[1, HELD_OUT] += 1
        else:
            layout.side[row], layout.stay[training], training = LEFT, row, training + 1
    for line in range(EVERYONE, len(data.x)):
        span[0, line], span[1, line] = (
            0,
            keep_left(data.order[line, : data.length[line]], layout.side, order[line]),
        )
    return training


@kernel
def _make_leaf(store: Store, step: Record) -> None:
    """Drop whatever lies below a node on the path."""
    node = store.nodes[step["node"]]
    node["right"], node["surrogate"], node["n_surrogate"], node["last_resort"] = (
        0,
        node["primary"],
        0,
        NEITHER,
    )
    store.used[NODES], store.used[SPLITS], store.used[SIDES] = (
        step["node"] + 1,
        node["primary"],
        step["sides_before"],
    )


@kernel
def _climb(
    store: Store, layout: Layout, path: Records, depth: int, alpha: float, tracked: int
) -> tuple[int, int, float]:
    """Finish the newest leaf and the subtrees that it completes.

    Gives the number, depth and ceiling of the next node to grow, with a depth of -1 if there is none.
    """
    nodes = store.nodes
    node = nodes[path[depth]["node"]]
    risk, splits = node["risk"], 0
    while True:
        if node["right"] == 0:
            for row in rows_of(layout.order, layout.spans[depth, node["number"] & 1], tracked):
                layout.ends[row] = path[depth]["node"]
        if depth == 0:
            return 0, -1, 0.0
        step, child = path[depth - 1], node
        node = nodes[step["node"]]
        if child["number"] & 1 == 0:
            step["left_risk"], step["left_splits"], node["right"] = risk, splits, store.used[NODES]
            likely = max((node["risk"] - risk) / (splits + 1), node["risk"] - child["risk"])
            return child["number"] + 1, depth, min(step["ceiling"], likely) - alpha

        depth -= 1
        risk, splits = _weigh(
            node, nodes[step["node"] + 1], child, step["left_risk"], step["left_splits"], risk, splits
        )
        if node["complexity"] <= alpha:
            _make_leaf(store, step)
            risk, splits = node["risk"], 0


@kernel
def _weigh(
    node: Record,
    left: Record,
    right: Record,
    left_risk: float,
    left_splits: int,
    right_risk: float,
    right_splits: int,
) -> tuple[float, int]:
    """Set a node's complexity, counting as leaves the children that would be pruned before it.

    Gives the risk and the number of splits that its subtree reports.
    """
    left_turn = left["complexity"] < right["complexity"]
    for turn in range(3):
        node["complexity"] = (node["risk"] - (left_risk + right_risk)) / (left_splits + right_splits + 1)
        if turn == 2 or not node["complexity"] > (left["complexity"] if left_turn else right["complexity"]):
            break
        if left_turn:
            left_risk, left_splits = left["risk"], 0
        else:
            right_risk, right_splits = right["risk"], 0
        left_turn = not left_turn
    return left_risk + right_risk, left_splits + right_splits + 1
