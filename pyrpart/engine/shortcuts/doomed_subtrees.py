"""Skipping a subtree that would be pruned however well it fitted. Only the folds and the pilot do so."""

from pyrpart.engine.nodes.row_lists import RIGHT_CHILD, child_of
from pyrpart.engine.nodes.workspace import Inputs, Workspace, children_of, parent_of
from pyrpart.engine.records import USER, Record
from pyrpart.kernels.compiling import kernel

#: A subtree is given up only if it falls short by this share, far more than the rounding of a sum of risks.
_CERTAINTY = 1e-6


@kernel
def is_doomed(inputs: Inputs, work: Workspace, node: Record) -> bool:
    """The most that a subtree can gain is all of its risk, for one split."""
    plan = work.plan[0]
    price = plan["least_price"]
    # The argument assumes a price, and risks that are never negative, which a user's need not be.
    if not (inputs.shortcuts.doomed_subtrees and price > 0) or inputs.target.criterion == USER:
        return False
    if node["depth"] and not parent_of(work, node)["is_given"]:
        node["gain_needed"] = _gain_needed(work, node, price)
    # Each level has added the errors of its own risks.
    tolerance = (node["depth"] + 1) * plan["tolerance"]
    return not node["risk"] >= (node["gain_needed"] + price) * (1 - _CERTAINTY) - 2 * tolerance


@kernel
def _gain_needed(work: Workspace, node: Record, price: float) -> float:
    """What a node's subtree must gain, beyond the price of its splits, to change the finished tree.

    Its parent needs a gain of its own, and the price of its split. That split gains some. The sibling gains
    what its branch did or, if it is still to grow, at most all its risk for one split. With less than the
    rest, some ancestor's complexity is at most the price, however well every other subtree fits.

    The price may exceed ``alpha``, although R keeps a subtree whose complexity lies between the two. A parent
    that outlasts the price counts that subtree as a leaf anyway. The subtree can also lift its sibling's cap,
    but only if the parent's risk exceeds its own by less than the price. Then the parent does not outlast the
    price, unless its split is forced.
    """
    parent = parent_of(work, node)
    left, right = children_of(work, parent)
    if child_of(node) == RIGHT_CHILD:
        from_sibling = left["risk"] - left["branch_risk"] - price * left["branch_splits"]
    else:
        from_sibling = right["risk"] - price
    from_split = parent["risk"] - left["risk"] - right["risk"]
    return max(0.0, parent["gain_needed"] + price - from_split - max(0.0, from_sibling))
