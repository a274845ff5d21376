"""Opening nodes: their rows and their histograms, and the surrogates that those rows need."""

import numpy as np

from pyrpart.arrays import LEFT, NEITHER, RIGHT, Rows
from pyrpart.engine.compiling import inner_kernel, kernel
from pyrpart.engine.growing.plan import ROOT, Plan
from pyrpart.engine.growing.sending import join_left, send_by_primary, send_by_surrogates
from pyrpart.engine.growing.store import Store, forget_displaced, keep_best
from pyrpart.engine.records import Folds, Record
from pyrpart.engine.rows.lists import LEFT_CHILD, RIGHT_CHILD, Place, child_of, new_serial, note_division
from pyrpart.engine.search.surrogates import find_surrogates
from pyrpart.engine.sums.cells import is_precise
from pyrpart.engine.sums.histograms import add_rows, add_up_total, columns_for, copy_cells, subtract_cells
from pyrpart.engine.sums.sharing import Shared, adapt_shared, find_shared_child, share_node
from pyrpart.engine.workspace import Inputs, Workspace, open_node, training_rows


@kernel
def open_root(inputs: Inputs, work: Workspace, shared: Shared, folds: Folds, tree: int) -> None:
    """Give the root its training rows in data order, its held-out rows, and its histogram."""
    lists = work.lists
    n = len(lists.rows)
    held_out = folds.rows[folds.end[tree - 1] : folds.end[tree]] if tree else folds.rows[:0]
    n_training = n - len(held_out)
    side = lists.side[0]
    side[:] = LEFT
    for row in held_out:
        side[row] = RIGHT
    count = np.uint64(0)
    for row in range(n):
        lists.rows[count] = row
        count += np.uint64(side[row] == LEFT)
    for i in range(len(held_out)):
        lists.rows[n_training + i] = held_out[i]
    lists.division[0] = lists.side_shows[0] = new_serial(lists)
    root = open_node(work, ROOT)
    root["begin"] = 0
    root["end"] = n_training
    root["held_begin"] = n_training
    root["held_end"] = n

    bins = inputs.bins
    columns = len(bins.var_of_column) if inputs.settings.maxdepth else 0
    histogram = work.histograms.cells[0, child_of(ROOT)]
    if columns and tree and shared.used[0]:
        copy_cells(shared.histograms[0], histogram)
        add_rows(inputs.target, inputs.units, bins, columns, held_out, -1, histogram)
    elif columns:
        histogram[:] = 0
        add_rows(inputs.target, inputs.units, bins, columns, training_rows(work, ROOT), 1, histogram)
    if columns and not tree:
        share_node(shared, bins, ROOT.number, -1, root, columns, histogram)
    choose_columns(inputs, work, ROOT, columns)


@kernel
def choose_columns(inputs: Inputs, work: Workspace, place: Place, summed: int) -> None:
    """Decide how many of the ``summed`` columns of its histogram a node will use."""
    node = open_node(work, place)
    node["columns"] = 0
    if summed:
        total = work.histograms.total[place.depth, child_of(place)]
        add_up_total(inputs.bins, inputs.units, work.histograms.cells[place.depth, child_of(place)], total)
        if is_precise(inputs.target, inputs.units, total, work.tally.total):
            node["columns"] = columns_for(inputs.bins, node["end"] - node["begin"], summed)


@inner_kernel
def _heavier(left: float, right: float) -> int:
    return LEFT if left > right else RIGHT if right > left else NEITHER


@kernel
def divide(
    inputs: Inputs, work: Workspace, shared: Shared, store: Store, plan: Plan, node: Record, place: Place
) -> None:
    """Open the children of a node whose primary split is in the store."""
    settings = inputs.settings
    lists = work.lists
    parent = open_node(work, place)
    below = place.depth + 1
    primary = store.splits[node["primary"]]
    rows = training_rows(work, place)
    held_out = lists.rows[parent["held_begin"] : parent["held_end"]]
    n_left, n_right = send_by_primary(inputs, work, primary, store.sides, rows)
    n_held_left, n_held_right = send_by_primary(inputs, work, primary, store.sides, held_out)
    unplaced = rows[n_left + n_right :]
    held_unplaced = held_out[n_held_left + n_held_right :]
    note_division(lists, below, parent["begin"], n_left, n_right, parent["end"])
    if parent["columns"]:
        _sum_children(inputs, work, shared, plan, place, primary["var"], n_left, n_right)

    # A fold's tree is never shown, so it needs surrogates only where some row must use them.
    are_needed = len(unplaced) + len(held_unplaced) > 0 and settings.usesurrogate > 0
    n_surrogates = 0
    if settings.maxsurrogate > 0 and (plan.tree == 0 or are_needed):
        sent = find_surrogates(inputs, work, place, primary["var"], plan.tree == 0)
        forget_displaced(work.found.splits, settings.maxsurrogate)
        n_surrogates = keep_best(work.found, inputs.data.levels, settings.maxsurrogate, store)
        if settings.usesurrogate == 2:
            node["last_resort"] = _heavier(sent.left, sent.right)
    # With usesurrogate=0, the surrogates are hidden while rows are sent, and restored below to be reported.
    node["n_surrogate"] = n_surrogates if settings.usesurrogate > 0 else 0

    if len(unplaced):
        more_left, more_right = send_by_surrogates(
            inputs.data.x, store, node, unplaced, True, lists.side[below], lists.spare
        )
        if parent["columns"]:
            _sum_joining(inputs, work, place, unplaced, more_left, more_right)
        join_left(rows[n_left:], n_right, more_left)
        n_left += more_left
        n_right += more_right
        note_division(lists, below, parent["begin"], n_left, n_right, parent["end"])

    # R sends held-out rows right if the children tie. With maxsurrogate=0, they go to the one with more rows.
    if settings.usesurrogate == 2 and settings.maxsurrogate == 0:
        node["last_resort"] = _heavier(n_left, n_right)
    elif settings.usesurrogate == 2 and node["last_resort"] == NEITHER:
        node["last_resort"] = RIGHT
    if len(held_unplaced):
        more_left, more_right = send_by_surrogates(
            inputs.data.x, store, node, held_unplaced, False, lists.side[below], lists.spare
        )
        join_left(held_out[n_held_left:], n_held_right, more_left)
        n_held_left += more_left
        n_held_right += more_right
    node["n_surrogate"] = n_surrogates

    left = work.open_nodes[below, LEFT_CHILD]
    right = work.open_nodes[below, RIGHT_CHILD]
    left["begin"] = parent["begin"]
    left["end"] = right["begin"] = left["begin"] + n_left
    right["end"] = right["begin"] + n_right
    left["held_begin"] = parent["held_begin"]
    left["held_end"] = right["held_begin"] = left["held_begin"] + n_held_left
    right["held_end"] = right["held_begin"] + n_held_right
    for child in (LEFT_CHILD, RIGHT_CHILD):
        choose_columns(inputs, work, Place(2 * place.number + child, below), parent["columns"])
    if plan.tree == 0 and parent["columns"]:
        smaller = LEFT_CHILD if n_left <= n_right else RIGHT_CHILD
        number = 2 * place.number + smaller
        histogram = work.histograms.cells[below, smaller]
        share_node(
            shared,
            inputs.bins,
            number,
            primary["var"],
            work.open_nodes[below, smaller],
            parent["columns"],
            histogram,
        )


@kernel
def _sum_children(
    inputs: Inputs,
    work: Workspace,
    shared: Shared,
    plan: Plan,
    place: Place,
    var: int,
    n_left: int,
    n_right: int,
) -> None:
    """Make the histograms of the rows that the primary split placed: one child's, and the other's from it."""
    target = inputs.target
    units = inputs.units
    bins = inputs.bins
    columns = open_node(work, place)["columns"]
    length = bins.start[columns]
    rows = training_rows(work, place)
    rows_of = (rows[:n_left], rows[n_left : n_left + n_right])
    children = work.histograms.cells[place.depth + 1]

    is_adapted = False
    child = LEFT_CHILD
    position = find_shared_child(shared, place.number, var, columns) if plan.tree else -1
    if position >= 0:
        child = shared.nodes[position]["number"] & 1
        is_adapted = adapt_shared(
            target, units, bins, shared, position, columns, rows_of[child],
            min(n_left, n_right), work.lists, work.stamps, children[child],
        )  # fmt: skip
    if not is_adapted:
        child = LEFT_CHILD if n_left <= n_right else RIGHT_CHILD
        children[child, :length] = 0
        add_rows(target, units, bins, columns, rows_of[child], 1, children[child])
    sibling = children[1 - child]
    subtract_cells(work.histograms.cells[place.depth, child_of(place)], children[child, :length], sibling)
    add_rows(target, units, bins, columns, rows[n_left + n_right :], -1, sibling)
    for each in (LEFT_CHILD, RIGHT_CHILD):
        add_up_total(bins, units, children[each], work.histograms.total[place.depth + 1, each])


@kernel
def _sum_joining(
    inputs: Inputs, work: Workspace, place: Place, unplaced: Rows, n_left: int, n_right: int
) -> None:
    """Add the rows that the surrogates placed. Most go one way, and that child comes by subtraction."""
    columns = open_node(work, place)["columns"]
    children = work.histograms.cells[place.depth + 1]
    child = LEFT_CHILD if n_left <= n_right else RIGHT_CHILD
    joining = unplaced[:n_left] if child == LEFT_CHILD else unplaced[n_left : n_left + n_right]
    add_rows(inputs.target, inputs.units, inputs.bins, columns, joining, 1, children[child])
    parent = work.histograms.cells[place.depth, child_of(place)]
    subtract_cells(parent, children[child, : inputs.bins.start[columns]], children[1 - child])
    add_rows(
        inputs.target,
        inputs.units,
        inputs.bins,
        columns,
        unplaced[n_left + n_right :],
        -1,
        children[1 - child],
    )
