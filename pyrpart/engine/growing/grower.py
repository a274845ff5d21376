"""Growing trees depth first, left first, as R does."""

import math
from typing import NamedTuple

from pyrpart.arrays import Rows
from pyrpart.engine.compiling import entry, inner_kernel, kernel
from pyrpart.engine.growing.complexity import (
    Report,
    can_survive_pruning,
    cap_complexities,
    gain_needed,
    is_near,
    right_cap,
    weigh,
)
from pyrpart.engine.growing.division import divide, open_root
from pyrpart.engine.growing.given import find_given, keep_forced, keep_given
from pyrpart.engine.growing.plan import ROOT, Plan, assess, root_shrinkage
from pyrpart.engine.growing.store import (
    NODES,
    SIDES,
    SPLITS,
    Store,
    forget_displaced,
    is_full,
    keep_best,
    make_leaf,
)
from pyrpart.engine.records import GIVEN_LEAF, SETTLED, STOP, USER, Folds, Record
from pyrpart.engine.rows.lists import LEFT_CHILD, RIGHT_CHILD, Place, child_of
from pyrpart.engine.rows.tally import varies
from pyrpart.engine.search.primary import find_splits
from pyrpart.engine.sums.sharing import Shared, share_rows
from pyrpart.engine.workspace import Inputs, Workspace, open_node, training_rows

#: The place after a tree's last node.
_FINISHED = Place(0, -1)


class Batch(NamedTuple):
    """Trees that are grown one after another: the main tree alone, or some folds."""

    first: int
    end: int
    #: The main tree's price of a split.
    alpha: float
    #: The largest improvement in the trees before these.
    largest: float
    risks_from_sums: bool
    tolerance: float
    is_constant: bool


class Outcome(NamedTuple):
    #: The largest improvement seen, and the smallest of any primary split that the search chose.
    largest: float
    smallest: float
    #: Whether risks from sums left some decision too close to call.
    is_doubtful: bool
    #: False if the store was too small.
    is_complete: bool


@entry
def grow_trees(
    inputs: Inputs, folds: Folds, batch: Batch, work: Workspace, shared: Shared, store: Store
) -> Outcome:
    """The main tree writes to ``shared``, and the folds read what it holds."""
    outcome = Outcome(batch.largest, math.inf, False, True)
    alpha = batch.alpha
    for earlier in range(1, batch.first):
        alpha *= folds.ratio[earlier]
    for tree in range(batch.first, batch.end):
        alpha *= folds.ratio[tree]
        open_root(inputs, work, shared, folds, tree)
        shrinkage = root_shrinkage(inputs, work, batch.risks_from_sums)
        plan = Plan(tree, alpha, shrinkage, batch.risks_from_sums, batch.tolerance, batch.is_constant)
        assess(inputs, work, plan, ROOT)
        root = store.used[NODES]
        outcome = _grow_tree(inputs, work, shared, store, plan, outcome)
        if not outcome.is_complete:
            break
        keep_forced(inputs.given, store.nodes, root, store.used[NODES])
        cap_complexities(store.nodes, root, store.used[NODES])
        if tree == 0:
            _note_ends(store, root, work.lists.rows, store.ends)
            share_rows(shared, work.lists.rows)
        else:
            _note_ends(store, root, work.lists.rows, work.lists.spare)
            for place in range(folds.end[tree - 1], folds.end[tree]):
                store.ends[place - folds.end[batch.first - 1]] = work.lists.spare[folds.rows[place]]
    return outcome


@kernel
def _grow_tree(
    inputs: Inputs, work: Workspace, shared: Shared, store: Store, plan: Plan, before: Outcome
) -> Outcome:
    largest, smallest, is_doubtful, _ = before
    wanted = 1 if plan.tree else 1 + inputs.settings.maxcompete
    place = ROOT
    cap = math.inf
    while place.depth >= 0:
        if is_full(store):
            return Outcome(largest, smallest, is_doubtful, False)
        node = _add_leaf(work, store, plan, place, cap)
        step = work.path[place.depth]
        best_case = min(node["risk"], step["complexity_cap"])
        is_doubtful |= is_near(best_case, plan.alpha, plan.tolerance)

        has_split = False
        position = find_given(inputs.given, place.number, plan.tree > 0)
        if position >= 0 and inputs.given.kind[position] != GIVEN_LEAF:
            for var in range(len(work.found.splits)):
                work.found.splits[var]["improve"] = 0.0
            if _can_improve(inputs, work, place) and node["risk"] > 0:
                largest = find_splits(inputs, work, place, wanted, largest, plan.tree == 0)
            has_split = True
            step["is_given"] = 1
            if not keep_given(inputs, work, store, place, inputs.given.splits[position], wanted):
                # R's caps assume the best split. Below any other, each child starts afresh, like a root.
                best_case = math.inf
                step["complexity_cap"] = math.nan
        elif (
            position < 0 and best_case > plan.alpha and _is_worth_searching(inputs, work, store, plan, place)
        ):
            largest = find_splits(inputs, work, place, wanted, largest, plan.tree == 0)
            forget_displaced(work.found.splits, wanted)
            has_split = keep_best(work.found, inputs.data.levels, wanted, store) > 0
            if has_split:
                primary = store.splits[node["primary"]]
                smallest = min(smallest, primary["improve"] * inputs.data.cost[primary["var"]])

        if has_split:
            _open_children(inputs, work, shared, store, plan, node, place)
            place = Place(2 * place.number, place.depth + 1)
            cap = best_case - plan.alpha
        else:
            work.progress_flags[SETTLED + plan.tree] += node["n"]
            place, cap, is_near_tie = _finish_subtrees(work, store, plan, place)
            is_doubtful |= is_near_tie
    return Outcome(largest, smallest, is_doubtful, True)


@kernel
def _add_leaf(work: Workspace, store: Store, plan: Plan, place: Place, cap: float) -> Record:
    """Put an open node in the store, and on the path, as a leaf for now. An infinite cap is its own risk."""
    at = store.used[NODES]
    node = store.nodes[at]
    opened = open_node(work, place)
    node["number"] = place.number
    node["parent"] = work.path[place.depth - 1]["node"] if place.depth else -1
    node["n"] = opened["end"] - opened["begin"]
    node["weight"] = opened["weight"]
    node["risk"] = 0.0 if plan.is_constant else opened["risk"]
    node["complexity"] = plan.alpha
    node["primary"] = store.used[SPLITS]
    node["begin"] = opened["held_begin"] if plan.tree else opened["begin"]
    node["end"] = opened["held_end"] if plan.tree else opened["end"]
    for k in range(store.values.shape[1]):
        store.values[at, k] = work.open_values[place.depth, child_of(place), k]

    step = work.path[place.depth]
    step["node"] = at
    step["sides_before"] = store.used[SIDES]
    step["complexity_cap"] = node["risk"] if cap == math.inf else cap
    step["gain_needed"] = 0.0
    step["is_given"] = 0
    make_leaf(store, step)
    return node


@inner_kernel
def _can_improve(inputs: Inputs, work: Workspace, place: Place) -> bool:
    if work.progress_flags[STOP]:
        return False
    return inputs.target.criterion == USER or varies(inputs.target, training_rows(work, place))


@kernel
def _is_worth_searching(inputs: Inputs, work: Workspace, store: Store, plan: Plan, place: Place) -> bool:
    step = work.path[place.depth]
    node = store.nodes[step["node"]]
    if node["n"] < inputs.settings.minsplit or place.depth >= inputs.settings.maxdepth:
        return False
    # The main tree reports even the complexity of a node that ends as a leaf, so only folds can give up
    # early. The argument needs risks that are never negative, which a user's need not be.
    parent = work.path[place.depth - 1]
    if (
        plan.tree
        and place.depth
        and plan.alpha > 0
        and not parent["is_given"]
        and inputs.target.criterion != USER
    ):
        left_risk = work.open_nodes[place.depth, LEFT_CHILD]["risk"]
        right_risk = work.open_nodes[place.depth, RIGHT_CHILD]["risk"]
        parent_risk = store.nodes[parent["node"]]["risk"]
        is_right = child_of(place) == RIGHT_CHILD
        step["gain_needed"] = gain_needed(parent, parent_risk, left_risk, right_risk, is_right, plan.alpha)
        if not can_survive_pruning(
            node["risk"], step["gain_needed"], plan.alpha, place.depth * plan.tolerance
        ):
            return False
    return _can_improve(inputs, work, place)


@kernel
def _open_children(
    inputs: Inputs, work: Workspace, shared: Shared, store: Store, plan: Plan, node: Record, place: Place
) -> None:
    node["surrogate"] = store.used[SPLITS]
    divide(inputs, work, shared, store, plan, node, place)
    if plan.tree:
        store.used[SPLITS] = 0
        store.used[SIDES] = 0
    for child in (LEFT_CHILD, RIGHT_CHILD):
        assess(inputs, work, plan, Place(2 * place.number + child, place.depth + 1))


@kernel
def _finish_subtrees(work: Workspace, store: Store, plan: Plan, leaf: Place) -> tuple[Place, float, bool]:
    """Climb from the newest leaf through the subtrees that it completes, pruning those that do not pay.

    Gives the next node to grow, its cap, and whether some decision hung on a near tie.
    """
    node = store.nodes[work.path[leaf.depth]["node"]]
    report = Report(node["risk"], 0)
    is_doubtful = False
    for depth in range(leaf.depth, 0, -1):
        child = node
        step = work.path[depth - 1]
        node = store.nodes[step["node"]]
        if child["number"] & 1 == LEFT_CHILD:
            step["left_risk"], step["left_splits"] = report
            node["right"] = store.used[NODES]
            cap = math.inf
            if not math.isnan(step["complexity_cap"]):
                cap = right_cap(step["complexity_cap"], node["risk"], child["risk"], report, plan.alpha)
            return Place(child["number"] + 1, depth), cap, is_doubtful

        left = Report(step["left_risk"], step["left_splits"])
        report, is_near_tie = weigh(node, store.nodes[step["node"] + 1], child, left, report, plan.tolerance)
        is_doubtful |= is_near_tie or is_near(node["complexity"], plan.alpha, plan.tolerance)
        if node["complexity"] <= plan.alpha and not step["is_given"]:
            make_leaf(store, step)
            report = Report(node["risk"], 0)
    return _FINISHED, 0.0, is_doubtful


@kernel
def _note_ends(store: Store, root: int, rows: Rows, ends: Rows) -> None:
    """Note the node where each reported row ended: a leaf, or an inner node that could not place it."""
    for at in range(root, store.used[NODES]):
        node = store.nodes[at]
        first_staying = store.nodes[node["right"]]["end"] if node["right"] else node["begin"]
        for row in rows[first_staying : node["end"]]:
            ends[row] = at
