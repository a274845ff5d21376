"""Growing trees depth first, left first, as R does."""

from typing import NamedTuple

from pyrpart.common.arrays import Rows
from pyrpart.engine.callback import COLLECT, OFFER, call_python
from pyrpart.engine.growing.choosing import choose_split
from pyrpart.engine.growing.complexity import Report, cap_complexities, is_near, report_of, right_cap, weigh
from pyrpart.engine.growing.division import divide, open_root
from pyrpart.engine.growing.following import stop_following
from pyrpart.engine.growing.given import keep_forced
from pyrpart.engine.growing.pilot import Pilot, keep_rows
from pyrpart.engine.growing.plan import ROOT, Plan, assess, root_shrinkage
from pyrpart.engine.growing.store import NODES, SIDES, SPLITS, Store, is_full, make_leaf
from pyrpart.engine.records import SETTLED, Folds, Record
from pyrpart.engine.rows.lists import LEFT_CHILD, RIGHT_CHILD, Place, child_of, sides_at
from pyrpart.engine.search.ranking import label_splits
from pyrpart.engine.workspace import Inputs, Workspace, open_node, size_of, training_rows
from pyrpart.kernels.compiling import entry, kernel

#: The place after the last node.
_FINISHED = Place(0, -1)


class Batch(NamedTuple):
    """Trees that are grown one after another: the pilot, the main tree, or some folds."""

    first: int
    end: int
    #: As for all the rows. Each fold scales its prices and finds its own shrinkage.
    plan: Plan


@entry
def grow_trees(
    inputs: Inputs, folds: Folds, batch: Batch, work: Workspace, pilot: Pilot, store: Store
) -> bool:
    """The pilot writes to ``pilot``, and the other trees read it. False if the store is too small."""
    shared = batch.plan
    alpha = shared.alpha
    least_price = shared.least_price
    for earlier in range(1, batch.first):
        alpha *= folds.ratio[earlier]
        least_price *= folds.ratio[earlier]
    for tree in range(batch.first, batch.end):
        alpha *= folds.ratio[tree]
        least_price *= folds.ratio[tree]
        held_out = folds.rows[folds.end[tree - 1] : folds.end[tree]] if tree else folds.rows[:0]
        open_root(inputs, work, pilot, shared, held_out)
        shrinkage = root_shrinkage(inputs, work, shared.risks_from_sums) if tree else shared.shrinkage
        plan = Plan(
            tree,
            shared.is_pilot,
            alpha,
            least_price,
            shared.reports_all,
            shared.reported,
            shrinkage,
            shared.risks_from_sums,
            shared.tolerance,
            shared.is_constant,
            shared.fewest_to_offer,
        )
        assess(inputs, work, plan, ROOT)
        open_node(work, ROOT)["complexity_cap"] = open_node(work, ROOT)["risk"]
        root = store.used[NODES]
        if not grow_subtree(inputs, plan, ROOT, work, pilot, store):
            return False
        keep_forced(inputs.given, store.nodes, root, store.used[NODES])
        cap_complexities(store.nodes, root, store.used[NODES])
        if shared.is_pilot:
            keep_rows(pilot, work.lists.rows)
        elif tree == 0:
            _note_ends(store, root, work.lists.rows, store.ends)
        else:
            _note_ends(store, root, work.lists.rows, work.lists.spare)
            for place in range(folds.end[tree - 1], folds.end[tree]):
                store.ends[place - folds.end[batch.first - 1]] = work.lists.spare[folds.rows[place]]
    return True


@entry
def grow_subtree(inputs: Inputs, plan: Plan, top: Place, work: Workspace, pilot: Pilot, store: Store) -> bool:
    """Grow an open node and all below it. False if the store is too small."""
    label_splits(work.found, inputs.data.levels)
    open_node(work, top)["is_offered"] = False
    place = top
    while place.depth >= 0:
        if is_full(store):
            return False
        if not _collect(work, place):
            node = _add_leaf(work, store, plan, place)
            if choose_split(inputs, work, store, plan, node, place):
                _open_children(inputs, work, pilot, store, plan, node, place)
                place = Place(2 * place.number, place.depth + 1)
                continue
            if plan.tree == 0:
                training_rows(work, place)  # Lists them, for ``_note_ends``.
            work.progress_flags[SETTLED + plan.tree] += 0 if plan.is_pilot else node["n"]
        place = _finish_subtrees(work, store, plan, place, top)
    return True


@kernel
def _collect(work: Workspace, place: Place) -> bool:
    """Whether another thread has grown this node's subtree, which is then in the store and on the path."""
    opened = open_node(work, place)
    opened["is_collected"] = False
    if opened["is_offered"]:
        call_python(work.callback.address, COLLECT, place.number, place.depth)
    return opened["is_collected"] > 0


@kernel
def _add_leaf(work: Workspace, store: Store, plan: Plan, place: Place) -> Record:
    """Put an open node in the store, and on the path, as a leaf for now."""
    at = store.used[NODES]
    node = store.nodes[at]
    opened = open_node(work, place)
    node["number"] = place.number
    node["parent"] = work.path[place.depth - 1]["node"] if place.depth else -1
    node["n"] = size_of(opened)
    node["weight"] = opened["weight"]
    node["risk"] = 0.0 if plan.is_constant else opened["risk"]
    node["complexity"] = plan.alpha
    node["primary"] = store.used[SPLITS]
    node["begin"] = opened["held_begin"] if plan.tree else opened["begin"]
    node["end"] = opened["held_end"] if plan.tree else opened["end"]
    for k in range(store.values.shape[1]):
        store.values[at, k] = work.open_values[place.depth, child_of(place), k]
    opened["reported_risk"] = node["risk"]
    opened["reported_splits"] = 0

    step = work.path[place.depth]
    step["node"] = at
    step["sides_before"] = store.used[SIDES]
    step["gain_needed"] = 0.0
    step["is_given"] = False
    step["is_second_best"] = False
    make_leaf(store, step)
    return node


@kernel
def _open_children(
    inputs: Inputs, work: Workspace, pilot: Pilot, store: Store, plan: Plan, node: Record, place: Place
) -> None:
    node["surrogate"] = store.used[SPLITS]
    divide(inputs, work, pilot, store, plan, node, place)
    if plan.tree or plan.is_pilot:
        # Only the main tree keeps its splits once they have been applied.
        store.used[SPLITS] = 0
        store.used[SIDES] = 0
    left_place = Place(2 * place.number, place.depth + 1)
    right_place = Place(left_place.number + 1, left_place.depth)
    assess(inputs, work, plan, left_place)
    assess(inputs, work, plan, right_place)

    left = open_node(work, left_place)
    right = open_node(work, right_place)
    cap = open_node(work, place)["complexity_cap"]
    left["complexity_cap"] = min(node["risk"], cap) - plan.alpha
    # Until the left subtree reports, this is only the least that the right cap can be.
    right["complexity_cap"] = right_cap(cap, node["risk"], left["risk"], Report(left["risk"], 0), plan.alpha)
    if work.path[place.depth]["is_second_best"]:
        # R's caps assume the best split. Below any other, each child starts afresh, like a root.
        left["complexity_cap"] = left["risk"]
        right["complexity_cap"] = right["risk"]

    left["is_offered"] = False
    right["is_offered"] = min(size_of(left), size_of(right)) >= plan.fewest_to_offer
    if right["is_offered"]:
        stop_following(work, right_place)
        # The other thread must not read spans that this one is shuffling.
        for depth in range(right_place.depth + 1):
            sides_at(work.lists, depth)
        call_python(work.callback.address, OFFER, right_place.number, right_place.depth)


@kernel
def _finish_subtrees(work: Workspace, store: Store, plan: Plan, finished: Place, top: Place) -> Place:
    """Climb from a finished subtree through those that it completes, pruning any that do not pay.

    Gives the next node to grow.
    """
    outcome = work.outcome[0]
    place = finished
    while place.depth > top.depth:
        left = work.open_nodes[place.depth, LEFT_CHILD]
        right = work.open_nodes[place.depth, RIGHT_CHILD]
        parent_place = Place(place.number >> 1, place.depth - 1)
        parent = open_node(work, parent_place)
        step = work.path[parent_place.depth]
        node = store.nodes[step["node"]]
        if child_of(place) == LEFT_CHILD:
            node["right"] = store.used[NODES]
            if not step["is_second_best"]:
                cap = parent["complexity_cap"]
                right["complexity_cap"] = right_cap(
                    cap, node["risk"], left["risk"], report_of(left), plan.alpha
                )
            return Place(place.number + 1, place.depth)

        left_node = store.nodes[step["node"] + 1]
        right_node = store.nodes[node["right"]]
        report, is_near_tie = weigh(
            node, left_node, right_node, report_of(left), report_of(right), plan.tolerance
        )
        outcome["is_doubtful"] |= is_near_tie or is_near(node["complexity"], plan.alpha, plan.tolerance)
        if node["complexity"] <= plan.alpha and not step["is_given"]:
            make_leaf(store, step)
        else:
            parent["reported_risk"], parent["reported_splits"] = report
        place = parent_place
    return _FINISHED


@kernel
def _note_ends(store: Store, root: int, rows: Rows, ends: Rows) -> None:
    """Note the node where each row ended: a leaf, or an inner node that could not place it.

    These are the main tree's training rows, or a fold's held-out rows.
    """
    for at in range(root, store.used[NODES]):
        node = store.nodes[at]
        first_staying = store.nodes[node["right"]]["end"] if node["right"] else node["begin"]
        for row in rows[first_staying : node["end"]]:
            ends[row] = at
