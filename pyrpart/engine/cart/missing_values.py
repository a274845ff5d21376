"""Sending a node's rows to its children: by the primary split, then the surrogates, then the majority rule.

``usesurrogate`` says how far a row with a missing value gets: 0 stops it at once, 1 tries the surrogates, and
2 then sends it with the majority. A row that is not sent stays in the node.
"""

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Rows
from pyrpart.engine.cart.surrogates import choose_surrogates
from pyrpart.engine.nodes.open_nodes import add_late_rows, finish_children, open_children
from pyrpart.engine.nodes.row_lists import Sent, partition, size_of, unplaced
from pyrpart.engine.nodes.sending import joined, send_by_split
from pyrpart.engine.nodes.store import SPLITS, Store
from pyrpart.engine.nodes.workspace import Inputs, Workspace, children_of
from pyrpart.engine.records import Record
from pyrpart.engine.routing import surrogate_side
from pyrpart.kernels.compiling import inner_kernel, kernel


@kernel
def divide(inputs: Inputs, work: Workspace, store: Store, node: Record) -> None:
    """Open the children of a node whose primary split is in the store."""
    settings = inputs.settings
    stored = store.nodes[node["at"]]
    primary = store.splits[stored["primary"]]
    training = open_children(inputs, work, node, primary, store.sides)
    held_out_rows = work.lists.rows[node["held_begin"] : node["held_end"]]
    held_out = send_by_split(inputs, work, primary, store.sides, held_out_rows)
    has_gaps = len(unplaced(training)) > 0

    # A node that is not reported needs surrogates only where some row must use them.
    are_needed = settings.usesurrogate > 0 and (has_gaps or len(unplaced(held_out)) > 0)
    stored["surrogate"] = store.used[SPLITS]
    majority = NEITHER
    if settings.maxsurrogate > 0 and (node["is_reported"] or are_needed):
        sent = choose_surrogates(inputs, work, store, node, primary["var"])
        majority = _heavier(sent.left, sent.right)

    if has_gaps:
        late = _send_unplaced(inputs, work, store, node, unplaced(training), majority, True)
        training = add_late_rows(inputs, work, node, training, late)
    if len(unplaced(held_out)):
        # R sends held-out rows right if the sides tie. With maxsurrogate=0, they go where more rows went.
        if settings.maxsurrogate == 0:
            left, right = children_of(work, node)
            majority = _heavier(size_of(left), size_of(right))
        elif majority == NEITHER:
            majority = RIGHT
        held_out = joined(
            held_out, _send_unplaced(inputs, work, store, node, unplaced(held_out), majority, False)
        )
    finish_children(inputs, work, node, primary, store.sides, held_out, has_gaps)


@inner_kernel
def _heavier(left: float, right: float) -> int:
    return LEFT if left > right else RIGHT if right > left else NEITHER


@kernel
def _send_unplaced(
    inputs: Inputs, work: Workspace, store: Store, node: Record, rows: Rows, majority: int, is_training: bool
) -> Sent:
    """Send the rows that the primary split could not place. Each surrogate counts those that it sends."""
    x = inputs.data.x
    usesurrogate = inputs.settings.usesurrogate
    stored = store.nodes[node["at"]]
    column = x[store.splits[stored["primary"]]["var"]]
    surrogates = store.splits[stored["surrogate"] :][: stored["n_surrogate"] if usesurrogate > 0 else 0]
    last_side = majority if usesurrogate == 2 else NEITHER
    side = work.lists.side[node["depth"] + 1]
    for row in rows:
        # A level without a side counts as missing, except in a training row, which stays.
        if is_training and column[row] == column[row]:
            side[row] = NEITHER
            continue
        side[row], used = surrogate_side(surrogates, store.sides, x, row, last_side)
        if used >= 0:
            surrogates[used]["count"] += 1
    return partition(rows, side, work.lists.spare, True)
