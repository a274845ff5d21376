"""Each node's complexity, worked out as its subtree is finished, and the growth that it rules out.

``alpha`` is the price of a split: ``cp`` times the root's risk.
"""

import numpy as np

from pyrpart.arrays import NEITHER
from pyrpart.engine.division import Layout
from pyrpart.engine.partition import part
from pyrpart.engine.records import Record, Records
from pyrpart.engine.store import NODES, SIDES, SPLITS, Store
from pyrpart.rbase.jit import kernel

#: What the grower remembers of each node on the path from the root.
STEP = np.dtype(
    [
        ("node", np.int64),
        ("sides_before", np.int64),
        ("ceiling", np.float64),
        # Whether the predictors' lines have been divided between its children.
        ("divided", np.int64),
        # The risk and the number of splits that its left subtree reported.
        ("left_risk", np.float64),
        ("left_splits", np.int64),
        # See ``debt_of``.
        ("debt", np.float64),
    ],
    align=True,
)


@kernel
def debt_of(above: Record, risk: float, left: float, right: float, is_right: bool, alpha: float) -> float:
    """What a child's subtree must gain, beyond the price of its splits, to change the finished tree.

    With any less, some ancestor becomes a leaf even if every subtree still to grow fits perfectly. The
    parent is the step ``above`` with this ``risk``, and ``left`` and ``right`` are its children's risks.
    """
    sibling = left - above["left_risk"] - alpha * above["left_splits"] if is_right else right - alpha
    return max(0.0, above["debt"] + alpha - (risk - left - right) - max(0.0, sibling))


@kernel
def make_leaf(store: Store, step: Record) -> None:
    """Drop whatever lies below a node on the path."""
    node = store.nodes[step["node"]]
    node["right"], node["surrogate"], node["n_surrogate"], node["last_resort"] = (
        0,
        node["primary"],
        0,
        NEITHER,
    )
    store.used[NODES], store.used[SPLITS], store.used[SIDES] = (
        step["node"] + 1,
        node["primary"],
        step["sides_before"],
    )


@kernel
def climb(
    store: Store, layout: Layout, path: Records, depth: int, alpha: float, tracked: int
) -> tuple[int, int, float]:
    """Finish the newest leaf and the subtrees that it completes.

    Gives the number, depth and ceiling of the next node to grow, with a depth of -1 if there is none.
    """
    nodes = store.nodes
    node = nodes[path[depth]["node"]]
    risk, splits = node["risk"], 0
    while True:
        if node["right"] == 0:
            for row in layout.order[tracked, part(layout.spans[depth, node["number"] & 1], tracked)]:
                layout.ends[row] = path[depth]["node"]
        if depth == 0:
            return 0, -1, 0.0
        step, child = path[depth - 1], node
        node = nodes[step["node"]]
        if child["number"] & 1 == 0:
            step["left_risk"], step["left_splits"], node["right"] = risk, splits, store.used[NODES]
            likely = max((node["risk"] - risk) / (splits + 1), node["risk"] - child["risk"])
            return child["number"] + 1, depth, min(step["ceiling"], likely) - alpha

        depth -= 1
        risk, splits = _weigh(
            node, nodes[step["node"] + 1], child, step["left_risk"], step["left_splits"], risk, splits
        )
        if node["complexity"] <= alpha:
            make_leaf(store, step)
            risk, splits = node["risk"], 0


@kernel
def _weigh(
    node: Record,
    left: Record,
    right: Record,
    left_risk: float,
    left_splits: int,
    right_risk: float,
    right_splits: int,
) -> tuple[float, int]:
    """Set a node's complexity, counting as leaves the children that would be pruned before it.

    Gives the risk and the number of splits that its subtree reports.
    """
    left_turn = left["complexity"] < right["complexity"]
    for turn in range(3):
        node["complexity"] = (node["risk"] - (left_risk + right_risk)) / (left_splits + right_splits + 1)
        if turn == 2 or not node["complexity"] > (left["complexity"] if left_turn else right["complexity"]):
            break
        if left_turn:
            left_risk, left_splits = left["risk"], 0
        else:
            right_risk, right_splits = right["risk"], 0
        left_turn = not left_turn
    return left_risk + right_risk, left_splits + right_splits + 1


@kernel
def cap_complexities(nodes: Records) -> None:
    """No split outlasts its parent."""
    for at in range(1, len(nodes)):
        nodes[at]["complexity"] = min(nodes[at]["complexity"], nodes[nodes[at]["parent"]]["complexity"])
