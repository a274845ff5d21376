"""Each node's complexity, worked out as its subtree is finished, and the growth that this rules out.

``alpha`` is the price of a split: ``cp`` times the root's risk. A finished subtree *reports* its risk and its
number of splits. R's rule only approximates optimal pruning, and is followed step for step.
"""

from typing import NamedTuple

from pyrpart.engine.records import Nodes, Record
from pyrpart.kernels.compiling import inner_kernel, kernel

#: A subtree is given up only if it falls short by this share, far more than the rounding of a sum of risks.
_CERTAINTY = 1e-6


class Report(NamedTuple):
    risk: float
    splits: int


@inner_kernel
def is_near(one: float, other: float, tolerance: float) -> bool:
    """Whether R might order two complexities otherwise, if each of its own is within ``tolerance``."""
    return tolerance > 0 and abs(one - other) <= 2 * tolerance


@inner_kernel
def report_of(open_node: Record) -> Report:
    return Report(open_node["reported_risk"], open_node["reported_splits"])


@inner_kernel
def right_cap(parent_cap: float, parent_risk: float, left_risk: float, left: Report, alpha: float) -> float:
    """R's cap on a right child's complexity, as if that child were to fit perfectly.

    It is least if the left child reports as a leaf.
    """
    with_left_subtree = (parent_risk - left.risk) / (left.splits + 1)
    with_left_leaf = parent_risk - left_risk
    return min(parent_cap, max(with_left_subtree, with_left_leaf)) - alpha


@inner_kernel
def _gain_per_split(risk: float, left: Report, right: Report) -> float:
    return (risk - (left.risk + right.risk)) / (left.splits + right.splits + 1)


@kernel
def weigh(
    node: Record, left_child: Record, right_child: Record, left: Report, right: Report, tolerance: float
) -> tuple[Report, bool]:
    """Set a node's complexity, counting as leaves the children that would be pruned before it.

    Gives its report, and whether that hung on a near tie.
    """
    is_doubtful = False
    is_lefts_turn = left_child["complexity"] < right_child["complexity"]
    complexity = _gain_per_split(node["risk"], left, right)
    for _ in range(2):
        child = left_child if is_lefts_turn else right_child
        has_splits = (left.splits if is_lefts_turn else right.splits) > 0
        is_doubtful |= has_splits and is_near(complexity, child["complexity"], tolerance)
        if not complexity > child["complexity"]:
            break
        if is_lefts_turn:
            left = Report(child["risk"], 0)
        else:
            right = Report(child["risk"], 0)
        complexity = _gain_per_split(node["risk"], left, right)
        is_lefts_turn = not is_lefts_turn
    node["complexity"] = complexity
    return Report(left.risk + right.risk, left.splits + right.splits + 1), is_doubtful


@kernel
def gain_needed(
    parent_needs: float, parent_risk: float, left: Record, right: Record, is_right: bool, price: float
) -> float:
    """What a child's subtree must gain, beyond the price of its splits, to change the finished tree.

    Its parent needs a gain of its own, and the price of its split. That split gains some. The sibling gains
    what it reported or, if it is still to grow, at most all its risk for one split. With less than the rest,
    some ancestor's complexity is at most the price, however well every other subtree fits.

    The price may exceed ``alpha``, although R keeps a subtree whose complexity lies between the two. A parent
    that outlasts the price counts that subtree as a leaf anyway. The subtree can also lift its sibling's cap,
    but only if the parent's risk exceeds its own by less than the price. Then the parent does not outlast the
    price, unless its split is forced.
    """
    if is_right:
        from_sibling = left["risk"] - left["reported_risk"] - price * left["reported_splits"]
    else:
        from_sibling = right["risk"] - price
    from_split = parent_risk - left["risk"] - right["risk"]
    return max(0.0, parent_needs + price - from_split - max(0.0, from_sibling))


@inner_kernel
def can_survive_pruning(risk: float, needed: float, price: float, tolerance: float) -> bool:
    """The most that a subtree can gain is all of its risk, for one split."""
    return risk >= (needed + price) * (1 - _CERTAINTY) - 2 * tolerance


@kernel
def cap_complexities(nodes: Nodes, root: int, end: int) -> None:
    """No split outlasts its parent."""
    for at in range(root + 1, end):
        nodes[at]["complexity"] = min(nodes[at]["complexity"], nodes[nodes[at]["parent"]]["complexity"])
