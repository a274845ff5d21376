"""Each node's complexity, worked out as its branch is finished, and the cap that this puts on growth.

A node's *branch* is the subtree below it. Its complexity is the risk that the branch saves for each split.
It is pruned unless that exceeds ``alpha``, the price of a split, which is ``cp`` times the root's risk. R's
rule only approximates optimal pruning, and is followed step for step.
"""

import math
from typing import NamedTuple

from pyrpart.engine.cart.forced_splits import find_given
from pyrpart.engine.criteria.amounts import is_near
from pyrpart.engine.nodes.store import Store, make_leaf
from pyrpart.engine.nodes.workspace import Workspace, children_of
from pyrpart.engine.records import Given, Nodes, Record
from pyrpart.kernels.compiling import inner_kernel, kernel


class BranchSize(NamedTuple):
    risk: float
    splits: int


@inner_kernel
def _gain_per_split(risk: float, left: BranchSize, right: BranchSize) -> float:
    return (risk - (left.risk + right.risk)) / (left.splits + right.splits + 1)


@kernel
def prune_or_keep(work: Workspace, store: Store, node: Record) -> None:
    """Set the complexity of a node whose children are finished, and make it a leaf if it does not pay."""
    plan = work.plan[0]
    stored = store.nodes[node["at"]]
    left_child, right_child = children_of(work, node)
    left = BranchSize(left_child["branch_risk"], left_child["branch_splits"])
    right = BranchSize(right_child["branch_risk"], right_child["branch_splits"])
    left_complexity = store.nodes[left_child["at"]]["complexity"]
    right_complexity = store.nodes[right_child["at"]]["complexity"]

    # A child that would be pruned before this node counts as a leaf. The weaker child is asked first.
    complexity = _gain_per_split(node["risk"], left, right)
    is_lefts_turn = left_complexity < right_complexity
    for _ in range(2):
        childs_complexity = left_complexity if is_lefts_turn else right_complexity
        has_splits = (left.splits if is_lefts_turn else right.splits) > 0
        plan["is_doubtful"] |= has_splits and is_near(complexity, childs_complexity, plan["tolerance"])
        if not complexity > childs_complexity:
            break
        if is_lefts_turn:
            left = BranchSize(left_child["risk"], 0)
        else:
            right = BranchSize(right_child["risk"], 0)
        complexity = _gain_per_split(node["risk"], left, right)
        is_lefts_turn = not is_lefts_turn

    stored["complexity"] = complexity
    plan["is_doubtful"] |= is_near(complexity, plan["alpha"], plan["tolerance"])
    if complexity <= plan["alpha"] and not node["is_given"]:
        make_leaf(store, node)
    else:
        node["branch_risk"] = left.risk + right.risk
        node["branch_splits"] = left.splits + right.splits + 1


@kernel
def cap_children(work: Workspace, node: Record) -> None:
    """A *cap* is the most that R reckons a node's complexity can be. It falls by alpha a level."""
    left, right = children_of(work, node)
    left["cap"] = min(node["risk"], node["cap"]) - work.plan[0]["alpha"]
    if node["is_second_best"]:
        # R's caps assume the best split. Below any other, each child starts afresh, like a root.
        left["cap"] = left["risk"]
        right["cap"] = right["risk"]


@kernel
def cap_right_child(work: Workspace, node: Record) -> None:
    """Once the left branch is finished: the node's complexity if the right child were to fit perfectly."""
    left, right = children_of(work, node)
    with_left_branch = (node["risk"] - left["branch_risk"]) / (left["branch_splits"] + 1)
    with_left_leaf = node["risk"] - left["risk"]
    if not node["is_second_best"]:
        right["cap"] = min(node["cap"], max(with_left_branch, with_left_leaf)) - work.plan[0]["alpha"]


@kernel
def settle_complexities(given: Given, nodes: Nodes, root: int) -> None:
    """In a finished tree, a forced split is beyond any price, and no split outlasts its parent."""
    for at in range(root, len(nodes)):
        node = nodes[at]
        if find_given(given, node["number"], True) >= 0:
            node["complexity"] = math.inf
        if at > root:
            node["complexity"] = min(node["complexity"], nodes[node["parent"]]["complexity"])
