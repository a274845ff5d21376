"""Growing trees depth first."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.arrays import Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.callback import Hook, user_evaluate
from pyrpart.engine.complexity import STEP, climb, debt_of, make_leaf
from pyrpart.engine.criteria import Tally, evaluate, rate_prior, varies
from pyrpart.engine.division import divide, new_layout, plant
from pyrpart.engine.partition import part, partition
from pyrpart.engine.records import (
    EVERYONE,
    HELD_OUT,
    SETTLED,
    STOP,
    USER,
    Predictors,
    Records,
    Settings,
    Target,
)
from pyrpart.engine.search import find_splits, new_search
from pyrpart.engine.store import NODES, SIDES, SPLITS, keep_best, new_store, reserve
from pyrpart.rbase.jit import kernel, slow_entry

# A node is assessed as soon as its rows are known, into these places.
_RISK = 0
_WEIGHT = 1
_VALUE = 2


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
    layout, path = new_layout(data, order, settings.maxdepth), np.empty(settings.maxdepth + 1, STEP)
    p, width, tally, own = len(data.x), target.width, search.tally, target.criterion != USER
    # By depth, and by left or right child. The root counts as a right child, since its number is odd.
    assessed = np.empty((settings.maxdepth + 1, 2, _VALUE + width))
    room = min(2 * p, 1 + settings.maxcompete + settings.maxsurrogate)
    room_for_sides = min(room * len(layout.by_level), 2 * len(found.sides))

    rows = layout.stay
    for row in range(len(rows)):
        rows[row] = row
    _assess(target, hook, rows, rate_prior(target, rows, tally), assessed[0, 1], tally)
    root_risk, varied = assessed[0, 1, _RISK], own and varies(target, rows)

    trees = []
    for tree in range(first, last):
        alpha = settings.cp * root_risk
        for ratio in folds.ratio[1 : tree + 1]:
            alpha *= ratio
        rows = layout.stay[: plant(data, folds.label, tree, layout)]
        prior, wanted = rate_prior(target, rows, tally), 1 if tree else 1 + settings.maxcompete
        _assess(target, hook, rows, prior, assessed[0, 1], tally)
        reported = (order[HELD_OUT, part(layout.spans[0, 1], HELD_OUT)] if tree else rows).copy()
        store, approximate = new_store(), np.zeros(p, np.bool_)
        used, largest, smallest = store.used, largest_before, math.inf
        number, depth, ceiling = 1, 0, math.inf

        while depth >= 0:
            store = reserve(store, width, room, room_for_sides)
            at, step, above = used[NODES], path[depth], path[depth - 1]
            node, span, pair = store.nodes[at], layout.spans[depth, number & 1], assessed[depth]
            rows = order[EVERYONE, part(span, EVERYONE)]
            risk = pair[number & 1, _RISK] if varied or not own else 0.0
            for k in range(width):
                store.values[at * width + k] = pair[number & 1, _VALUE + k]
            node["number"], node["n"], node["weight"] = number, len(rows), pair[number & 1, _WEIGHT]
            node["risk"], node["complexity"] = risk, alpha
            node["parent"], node["primary"] = above["node"] if depth else -1, used[SPLITS]
            step["node"], step["sides_before"], step["divided"] = at, used[SIDES], 0
            step["ceiling"], step["debt"] = ceiling if depth else risk, 0.0
            make_leaf(store, step)

            # Only tree 0 reports the complexity of a node that ends as a leaf, so folds can cut corners.
            if tree and depth and own and alpha > 0:
                parent_risk = store.nodes[above["node"]]["risk"]
                step["debt"] = debt_of(above, parent_risk, pair[0, _RISK], pair[1, _RISK], number & 1, alpha)
            kept, best_case = 0, min(risk, ceiling)
            allowed = len(rows) >= settings.minsplit and depth < settings.maxdepth and not pulse[STOP]
            hopeful = best_case > alpha and not risk - alpha < step["debt"] * (1 - 1e-6) - 1e-6 * abs(alpha)
            if allowed and hopeful and (not own or varies(target, rows)):
                # Most nodes are never searched, so the predictors' lines are divided only on demand.
                if depth and not above["divided"]:
                    parent_span, above["divided"] = layout.spans[depth - 1, (number >> 1) & 1], 1
                    some_stay = layout.spans[depth, 1, 1, EVERYONE] < parent_span[1, EVERYONE]
                    partition(
                        order, 0, p, parent_span, layout.spans[depth], layout.side, layout.spare, some_stay
                    )
                largest = find_splits(
                    data, target, hook, search, found, order, span,
                    risk, settings.minbucket, wanted, largest, approximate, pulse,
                )  # fmt: skip
                kept = keep_best(found, data.levels, wanted, store)

            if kept:
                primary, node["surrogate"] = store.splits[node["primary"]], used[SPLITS]
                smallest = min(smallest, primary["improve"] * data.cost[primary["var"]])
                divide(data, target.weight, settings, layout, found, store, node, depth, tree > 0, pulse)
                number, depth, ceiling = 2 * number, depth + 1, best_case - alpha
                for child in range(2):
                    rows = order[EVERYONE, part(layout.spans[depth, child], EVERYONE)]
                    _assess(target, hook, rows, prior, assessed[depth, child], tally)
            else:
                pulse[SETTLED + tree] += len(rows)
                number, depth, ceiling = climb(
                    store, layout, path, depth, alpha, HELD_OUT if tree else EVERYONE
                )

        nodes, ends = store.nodes[: used[NODES]], np.empty_like(reported)
        for at in range(1, len(nodes)):
            nodes[at]["complexity"] = min(nodes[at]["complexity"], nodes[nodes[at]["parent"]]["complexity"])
        for i in range(len(reported)):
            ends[i] = layout.ends[reported[i]]
        values, splits = store.values[: len(nodes) * width], store.splits[: used[SPLITS]]
        sides = store.sides[: used[SIDES]]
        trees.append(
            Grown(nodes, values, splits, sides, reported, ends, largest, smallest, approximate, varied)
        )
    return trees


@kernel
def _assess(
    target: Target, hook: Hook, rows: Rows, prior: tuple[float, float], result: Floats, tally: Tally
) -> None:
    if target.criterion == USER:
        result[_RISK], result[_WEIGHT] = user_evaluate(hook, rows, result[_VALUE:])
    else:
        result[_RISK], result[_WEIGHT] = evaluate(target, rows, prior, result[_VALUE:], tally)
