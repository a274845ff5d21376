"""Growing trees depth first, left first, as R does. A branch that does not pay is pruned once it is grown."""

from pyrpart.common.arrays import Ints, Rows
from pyrpart.engine.cart.best_split import keep_primary, search_predictors
from pyrpart.engine.cart.complexity import cap_children, cap_right_child, prune_or_keep, settle_complexities
from pyrpart.engine.cart.forced_splits import find_given, find_number, keep_given
from pyrpart.engine.cart.missing_values import divide
from pyrpart.engine.cart.stopping import should_stop
from pyrpart.engine.criteria.event_rates import rate_of
from pyrpart.engine.criteria.interface import evaluate
from pyrpart.engine.criteria.user_written import user_evaluate
from pyrpart.engine.histograms.bin_splits import assess_from_sums, read_total
from pyrpart.engine.nodes.open_nodes import close_leaf, close_tree, open_root
from pyrpart.engine.nodes.row_lists import RIGHT_CHILD, child_of, training_rows
from pyrpart.engine.nodes.store import NODES, SIDES, SPLITS, Store, add_leaf, is_full
from pyrpart.engine.nodes.workspace import (
    Inputs,
    Workspace,
    children_of,
    is_shared,
    parent_of,
    rows_for_risk,
    value_of,
)
from pyrpart.engine.records import GIVEN_LEAF, USER, Folds, Record
from pyrpart.kernels.compiling import entry, kernel
from pyrpart.kernels.intrinsics import copy


@entry
def grow_trees(
    inputs: Inputs, folds: Folds, first: int, end: int, reported: Ints, work: Workspace, store: Store
) -> bool:
    """Grow the trees from ``first`` up to ``end``, as ``work.plan`` says. False if the store is too small.

    Unless the plan reports every node, it reports those with the ascending numbers in ``reported``.
    """
    plan = work.plan[0]
    # Every tree starts from the same, so that it does not matter which trees share a call.
    largest = largest_before = plan["largest"]
    for fold in range(end):
        # R scales the price by each fold's weight in turn.
        plan["alpha"] *= folds.ratio[fold]
        plan["least_price"] *= folds.ratio[fold]
        if fold < first:
            continue
        plan["fold"] = fold
        plan["largest"] = largest_before
        held_out = folds.rows[folds.end[max(fold - 1, 0)] : folds.end[fold]]
        if not _grow_tree(inputs, work, store, held_out, reported):
            return False
        largest = max(largest, plan["largest"])
    plan["largest"] = largest
    return True


@kernel
def _grow_tree(inputs: Inputs, work: Workspace, store: Store, held_out: Rows, reported: Ints) -> bool:
    plan = work.plan[0]
    root = open_root(inputs, work, held_out)
    if len(inputs.target.exposure) and plan["risks_from_sums"] and root["columns"]:
        mass = read_total(inputs, work, root)
        plan["root_rate"] = work.running.total[0] / mass
    elif len(inputs.target.exposure):
        plan["root_rate"] = rate_of(inputs.target, training_rows(work.lists, root))
    _assess(inputs, work, root)
    root["cap"] = root["risk"]

    node = root
    while not is_full(store):
        add_leaf(work, store, node, value_of(work, node))
        node["is_reported"] = plan["reports_all"] or find_number(reported, node["number"]) >= 0
        if _choose_split(inputs, work, store, node):
            divide(inputs, work, store, node)
            if not plan["keeps_splits"]:
                store.used[SPLITS] = store.used[SIDES] = 0
            left, right = children_of(work, node)
            _assess(inputs, work, left)
            _assess(inputs, work, right)
            cap_children(work, node)
            node = left
            continue

        close_leaf(work, node)
        # A right child finishes its parent's branch, and so on up.
        while node["depth"] and child_of(node) == RIGHT_CHILD:
            node = parent_of(work, node)
            if not is_shared(work, node):
                prune_or_keep(work, store, node)
        if not node["depth"]:
            settle_complexities(inputs.given, store.nodes[: store.used[NODES]], root["at"])
            close_tree(inputs, work, store, root)
            return True
        parent = parent_of(work, node)
        cap_right_child(work, parent)
        _, node = children_of(work, parent)
    return False


@kernel
def _choose_split(inputs: Inputs, work: Workspace, store: Store, node: Record) -> bool:
    """Store a node's primary split and its competitors. False if it is a leaf."""
    given = find_given(inputs.given, node["number"], work.plan[0]["fold"] > 0)
    if given >= 0 and inputs.given.kind[given] == GIVEN_LEAF:
        return False
    if given < 0 and should_stop(inputs, work, node):
        return False
    node["is_given"] = given >= 0
    wanted = 1 + inputs.settings.maxcompete if node["is_reported"] else 1
    search_predictors(inputs, work, node, wanted)
    if given >= 0:
        keep_given(inputs, work, store, node, given, wanted)
        return True
    return keep_primary(inputs, work, store, wanted)


@kernel
def _assess(inputs: Inputs, work: Workspace, node: Record) -> None:
    """Give a node its value, weight and risk."""
    plan = work.plan[0]
    value = value_of(work, node)
    node["tolerance"] = 0.0
    if plan["risks_from_sums"] and assess_from_sums(inputs, work, node):
        return
    node["weight"] = 0.0
    rows = rows_for_risk(inputs, work, node)
    if len(rows) and inputs.target.criterion == USER:
        node["risk"], node["weight"] = user_evaluate(work.questions, rows, value)
    elif len(rows):
        node["risk"], node["weight"] = evaluate(inputs.target, rows, plan["root_rate"], value)
    if plan["is_constant"]:
        node["risk"] = 0.0
    # In a fold or a resample, a forced split can leave a side empty. That side predicts as its parent does.
    if node["depth"] and node["weight"] == 0:
        node["risk"] = 0.0
        copy(value_of(work, parent_of(work, node)), value)
