"""Growing one tree on several threads, which need not speak to each other.

A node owns a span of the list of rows, and each thread has a *share* of that list. It grows the tree from the
root, but leaves as a leaf any node that has no rows in its share. So a node that spans several shares is
split by each of their threads, alike. None of them can prune it, and ``graft`` does so afterwards.

In R a branch depends on those before it in two ways: through its cap, and through the largest improvement so
far. A thread works with the least that each can be. If that could have mattered, which is rare, one thread
grows the whole tree again.
"""

from pyrpart.common.arrays import Sides
from pyrpart.engine.cart.complexity import cap_right_child, prune_or_keep, settle_complexities
from pyrpart.engine.nodes.open_nodes import close_tree
from pyrpart.engine.nodes.row_lists import RIGHT_CHILD, child_of
from pyrpart.engine.nodes.store import NODES, Store, add_leaf, append_split
from pyrpart.engine.nodes.workspace import Inputs, Workspace, children_of, is_shared, parent_of
from pyrpart.engine.records import Matrix, Nodes, Record, Splits
from pyrpart.kernels.compiling import entry, kernel
from pyrpart.kernels.intrinsics import bit_length


@entry
def graft(
    inputs: Inputs, work: Workspace, store: Store, nodes: Nodes, values: Matrix, splits: Splits, sides: Sides
) -> bool:
    """Append the nodes that begin in the plan's share, and prune as the grower does.

    ``splits`` and ``sides`` are all that their thread kept. False if a cap might have been other than R's.
    """
    for at in range(len(nodes)):
        grown = nodes[at]
        node = _reopen(work, grown)
        if node["depth"] and child_of(node) == RIGHT_CHILD and _could_cap_differ(work, parent_of(work, node)):
            return False
        add_leaf(work, store, node, values[at])
        stored = store.nodes[node["at"]]
        stored["complexity"] = grown["complexity"]
        stored["surrogate"] += grown["surrogate"] - grown["primary"]
        stored["n_surrogate"] = grown["n_surrogate"]
        for split in splits[grown["primary"] : grown["surrogate"] + grown["n_surrogate"]]:
            append_split(store, split, sides, inputs.data.levels[split["var"]])
        if grown["right"]:
            continue
        while node["depth"] and child_of(node) == RIGHT_CHILD:
            node = parent_of(work, node)
            prune_or_keep(work, store, node)
        if not node["depth"]:
            settle_complexities(inputs.given, store.nodes[: store.used[NODES]], 0)
            close_tree(inputs, work, store, node)
    return True


@kernel
def _reopen(work: Workspace, grown: Record) -> Record:
    depth = bit_length(grown["number"]) - 1
    node = work.open_nodes[depth, child_of(grown)]
    node["number"] = grown["number"]
    node["depth"] = depth
    node["begin"] = grown["begin"]
    node["end"] = grown["begin"] + grown["n"]
    node["held_begin"] = node["held_end"] = 0
    node["weight"] = grown["weight"]
    node["risk"] = node["cap"] = grown["risk"]
    return node


@kernel
def _could_cap_differ(work: Workspace, node: Record) -> bool:
    """For its right child. A thread that lacked the left branch took that for a leaf.

    A cap matters only where it is below the child's own risk, and only in a child that can be searched.
    """
    alpha = work.plan[0]["alpha"]
    left, right = children_of(work, node)
    cap_right_child(work, node)
    cap_with_left_leaf = node["risk"] - left["risk"] - alpha
    return is_shared(work, node) and min(right["cap"], right["risk"]) > max(cap_with_left_leaf, alpha)
