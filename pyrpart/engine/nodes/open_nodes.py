"""Giving each node its rows and its histogram, and noting where the rows end.

This is the bookkeeping behind ``cart/``, and the one place that calls ``shortcuts/following.py``.
"""

from pyrpart.common.arrays import LEFT, RIGHT, Rows, Sides
from pyrpart.engine.histograms.adding import add_rows, total_up
from pyrpart.engine.histograms.cells import is_precise, subtract_cells
from pyrpart.engine.nodes.row_lists import (
    LEFT_CHILD,
    RIGHT_CHILD,
    Sent,
    list_root_rows,
    mark_sides,
    note_division,
    size_of,
    training_rows,
    unplaced,
)
from pyrpart.engine.nodes.running_sums import varies
from pyrpart.engine.nodes.sending import joined, send_by_split
from pyrpart.engine.nodes.store import NODES, Store
from pyrpart.engine.nodes.workspace import (
    Inputs,
    Workspace,
    children_of,
    histogram_of,
    rows_in_share,
    total_of,
)
from pyrpart.engine.records import SETTLED, USER, Record
from pyrpart.engine.shortcuts import following
from pyrpart.engine.shortcuts.pilot import n_from_pilot, own_all_rows, sample_pilot_rows
from pyrpart.kernels.compiling import inner_kernel, kernel
from pyrpart.kernels.intrinsics import copy


@kernel
def open_root(inputs: Inputs, work: Workspace, held_out: Rows) -> Record:
    lists = work.lists
    n = inputs.data.x.shape[1]
    lists.side[0, :] = LEFT
    for row in held_out:
        lists.side[0, row] = RIGHT
    note_division(lists, 0, 0, 0, 0, 0)
    root = work.open_nodes[0, RIGHT_CHILD]
    root["number"] = 1
    root["depth"] = root["begin"] = 0
    root["end"] = n - len(held_out)
    root["columns"] = len(inputs.bins.var_of_column) if inputs.settings.maxdepth else 0

    if not following.follow_root(inputs, work, root, held_out):
        for row in range(n):
            lists.spare[row] = row
        root["end"] = list_root_rows(lists.spare[:n], lists.side[0], inputs.counts, lists.rows)
        own_all_rows(root)
        if root["columns"]:
            histogram_of(work, root)[:] = 0
            add_rows(inputs, work, root["columns"], training_rows(lists, root), 1, histogram_of(work, root))
        following.record_root(work, root)
    root["held_begin"] = root["end"]
    root["held_end"] = root["end"] + len(held_out)
    copy(held_out, lists.rows[root["end"] :])
    if root["columns"]:
        total_up(inputs, work, root)
        _choose_columns(inputs, work, root, root["columns"])
    return root


@kernel
def open_children(inputs: Inputs, work: Workspace, node: Record, split: Record, sides: Sides) -> Sent:
    """Give the children the training rows that the primary split places.

    Rows that go where they went in the pilot are not touched, and are not among those that are given back.
    """
    left, right = children_of(work, node)
    left["number"] = 2 * node["number"]
    right["number"] = left["number"] + 1
    left["depth"] = right["depth"] = node["depth"] + 1
    summed_child = following.follow(inputs, work, node, split, sides)
    sent = send_by_split(inputs, work, split, sides, work.lists.rows[node["begin"] :][: node["n_own"]])
    if summed_child != following.NOT_FOLLOWED:
        # ``sides_at`` will mark only the rows that come from the pilot.
        mark_sides(sent, work.lists.side[left["depth"]])
    elif node["columns"]:
        summed_child = _smaller_child(sent)
        work.histograms[left["depth"], summed_child, : inputs.bins.start[node["columns"]]] = 0
    _set_spans(work, node, sent)
    _sum_children(inputs, work, node, sent, summed_child)
    return sent


@kernel
def add_late_rows(inputs: Inputs, work: Workspace, node: Record, sent: Sent, late: Sent) -> Sent:
    """Give the children the rows that the surrogates and the majority rule have sent."""
    _sum_children(inputs, work, node, late, _smaller_child(late))
    together = joined(sent, late)
    _set_spans(work, node, together)
    return together


@kernel
def finish_children(
    inputs: Inputs, work: Workspace, node: Record, split: Record, sides: Sides, held_out: Sent, has_gaps: bool
) -> None:
    """Give the children their held-out rows, once they have all their training rows."""
    left, right = children_of(work, node)
    left["held_begin"] = node["held_begin"]
    left["held_end"] = right["held_begin"] = left["held_begin"] + held_out.n_left
    right["held_end"] = right["held_begin"] + held_out.n_right
    _choose_columns(inputs, work, left, node["columns"])
    _choose_columns(inputs, work, right, node["columns"])
    following.hand_down(work, node)
    following.record_division(inputs, work, node, split, sides, has_gaps)


@inner_kernel
def _smaller_child(sent: Sent) -> int:
    return LEFT_CHILD if sent.n_left <= sent.n_right else RIGHT_CHILD


@kernel
def _set_spans(work: Workspace, node: Record, sent: Sent) -> None:
    left, right = children_of(work, node)
    left["n_own"] = sent.n_left
    right["n_own"] = sent.n_right
    left["begin"] = node["begin"]
    left["end"] = right["begin"] = left["begin"] + sent.n_left + n_from_pilot(left)
    right["end"] = right["begin"] + sent.n_right + n_from_pilot(right)
    note_division(work.lists, left["depth"], node["begin"], right["begin"], right["end"], node["end"])


@kernel
def _sum_children(inputs: Inputs, work: Workspace, node: Record, sent: Sent, child: int) -> None:
    """Add to one child's histogram. The other's is the parent's, less that and less the unplaced rows."""
    columns = node["columns"]
    if not columns:
        return
    children = work.histograms[node["depth"] + 1]
    rows = sent.rows[: sent.n_left] if child == LEFT_CHILD else sent.rows[sent.n_left :][: sent.n_right]
    add_rows(inputs, work, columns, rows, 1, children[child])
    subtract_cells(
        histogram_of(work, node), children[child, : inputs.bins.start[columns]], children[1 - child]
    )
    add_rows(inputs, work, columns, unplaced(sent), -1, children[1 - child])
    for each in children_of(work, node):
        total_up(inputs, work, each)


@kernel
def _choose_columns(inputs: Inputs, work: Workspace, node: Record, summed: int) -> None:
    """Decide how many of the ``summed`` columns of its histogram a node will use."""
    if summed and not is_precise(inputs.target, inputs.units, total_of(work, node), work.running.total):
        summed = 0
    while summed and inputs.bins.fewest_rows[summed - 1] > size_of(node):
        summed -= 1
    node["columns"] = summed


@kernel
def response_varies(inputs: Inputs, work: Workspace, node: Record) -> bool:
    """A sample mostly shows that it does, and spares listing the rows that the node has from the pilot."""
    if inputs.target.criterion == USER:
        return True
    sample = sample_pilot_rows(work.lists.following, node, work.lists.spare)
    return varies(inputs.target, sample) or varies(inputs.target, training_rows(work.lists, node))


@kernel
def close_leaf(work: Workspace, node: Record) -> None:
    plan = work.plan[0]
    if plan["fold"] == 0:
        training_rows(work.lists, node)  # This lists them, for ``close_tree``.
    if not plan["is_pilot"]:
        work.progress_flags[SETTLED + plan["fold"]] += rows_in_share(work, node)


@kernel
def close_tree(inputs: Inputs, work: Workspace, store: Store, root: Record) -> None:
    """Note the node where each row ended: a leaf, or an inner node that could not place it.

    A fold notes only its held-out rows.
    """
    rows = work.lists.rows
    if work.plan[0]["is_pilot"]:
        following.record_rows(work.lists.following.pilot, rows)
        return
    notes_training_rows = work.plan[0]["fold"] == 0 or len(inputs.counts) > 0
    for at in range(root["at"], store.used[NODES]):
        node = store.nodes[at]
        right = store.nodes[node["right"]]
        for row in rows[right["held_end"] if node["right"] else node["held_begin"] : node["held_end"]]:
            work.ends[row] = at
        if notes_training_rows:
            first_staying = right["begin"] + right["n"] if node["right"] else node["begin"]
            for row in rows[first_staying : node["begin"] + node["n"]]:
                work.ends[row] = at
