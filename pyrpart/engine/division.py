"""Applying a node's primary split: its surrogates, and its children's rows."""

from typing import NamedTuple

import numpy as np

from pyrpart.arrays import LEFT, NEITHER, RIGHT, Floats, Ints, Rows, Sides
from pyrpart.engine.partition import keep_left, mark_sides, mark_sorted, part, partition, place_rest, size
from pyrpart.engine.records import EVERYONE, HELD_OUT, Predictors, Record, Settings
from pyrpart.engine.search import Found
from pyrpart.engine.store import NODES, Store, keep_best
from pyrpart.engine.surrogates import find_surrogates, side_weights
from pyrpart.engine.tracing import Codes
from pyrpart.rbase.jit import allocating_kernel, kernel


class Layout(NamedTuple):
    """Where the rows are while a tree grows."""

    #: A line for each predictor, then ``HELD_OUT`` and ``EVERYONE``. Each node owns a span of each.
    order: Rows
    #: By depth and by left or right child: the span's beginnings, and its ends.
    spans: Ints
    #: By row: its side at the last node that divided it.
    side: Sides
    #: By row: the position of the node where it ended.
    ends: Rows
    spare: Rows
    stay: Rows


@allocating_kernel
def new_layout(data: Predictors, order: Rows, maxdepth: int) -> Layout:
    lines, n = len(order), data.x.shape[1]
    lists = np.empty((3, n), np.uint32)
    spans = np.empty((maxdepth + 1, 2, 2, lines), np.int64)
    return Layout(order, spans, np.empty(n, np.int8), lists[0], lists[1], lists[2])


@kernel
def plant(data: Predictors, label: Rows, tree: int, layout: Layout) -> int:
    """Give the root its rows in every line. ``layout.stay`` gets them in data order, and they are counted."""
    order, span, training = layout.order, layout.spans[0, 1], 0
    span[0, HELD_OUT] = span[1, HELD_OUT] = 0
    for row in range(data.x.shape[1]):
        if tree and label[row] == tree:
            layout.side[row], order[HELD_OUT, span[1, HELD_OUT]] = RIGHT, row
            span[1, HELD_OUT] += 1
        else:
            layout.side[row], layout.stay[training], training = LEFT, row, training + 1
    for line in range(EVERYONE, len(data.x)):
        span[0, line] = 0
        span[1, line] = keep_left(data.order[line, : data.length[line]], layout.side, order[line])
    return training


@kernel
def heavier(left: float, right: float) -> int:
    return LEFT if left > right else RIGHT if right > left else NEITHER


@kernel
def divide(
    data: Predictors,
    weight: Floats,
    settings: Settings,
    layout: Layout,
    found: Found,
    pull: Codes,
    store: Store,
    node: Record,
    depth: int,
    in_fold: bool,
    pulse: Ints,
) -> None:
    """Send the newest node's rows to its children, in the ``EVERYONE`` and ``HELD_OUT`` lines."""
    order, side, span = layout.order, layout.side, layout.spans[depth, node["number"] & 1]
    children, primary = layout.spans[depth + 1], store.splits[node["primary"]]
    var = primary["var"]
    unplaced = mark_sides(primary, store.sides, data.x[var], order[HELD_OUT, part(span, HELD_OUT)], side)
    if primary["low"] != NEITHER and size(span, var) == size(span, EVERYONE):
        mark_sorted(primary, data.x[var], order[var, part(span, var)], side)
    else:
        unplaced += mark_sides(primary, store.sides, data.x[var], order[EVERYONE, part(span, EVERYONE)], side)

    # A fold's tree is never shown, so it needs surrogates only where some row must use them.
    kept = 0
    if settings.maxsurrogate > 0 and (not in_fold or (unplaced > 0 and settings.usesurrogate > 0)):
        weights = side_weights(side, weight, order[var, part(span, var)], False)
        style = settings.surrogatestyle
        find_surrogates(data, weight, found, order, span, side, var, weights, style, pull, pulse)
        kept = keep_best(found, data.levels, settings.maxsurrogate, store)
        if settings.usesurrogate == 2:
            node["last_resort"] = heavier(weights[0], weights[1])

    node["n_surrogate"] = kept if settings.usesurrogate > 0 else 0
    for line in range(EVERYONE, HELD_OUT - 1, -1):
        rows, staying = order[line, part(span, line)], 0
        if unplaced:
            staying = place_rest(
                node, store.splits, store.sides, data.x, rows, side, line == EVERYONE, layout.stay
            )
        partition(order, line, line + 1, span, children, side, layout.spare, staying > 0)
        for i in range(staying):
            rows[len(rows) - 1 - i] = layout.stay[i]
            layout.ends[layout.stay[i]] = store.used[NODES] - 1

        # Held-out rows, which come next, have last resorts of their own.
        if settings.usesurrogate == 2 and settings.maxsurrogate == 0:
            sizes = size(children[0], EVERYONE), size(children[1], EVERYONE)
            node["last_resort"] = heavier(sizes[0], sizes[1])
        elif settings.usesurrogate == 2 and node["last_resort"] == NEITHER:
            node["last_resort"] = RIGHT
    node["n_surrogate"] = kept
