"""When a node is left as a leaf without a search. ``minbucket`` belongs to the search itself."""

from pyrpart.engine.criteria.amounts import is_near
from pyrpart.engine.nodes.row_lists import size_of
from pyrpart.engine.nodes.workspace import Inputs, Workspace, rows_in_share
from pyrpart.engine.records import Record
from pyrpart.engine.shortcuts.doomed_subtrees import is_doomed
from pyrpart.kernels.compiling import kernel


@kernel
def should_stop(inputs: Inputs, work: Workspace, node: Record) -> bool:
    if size_of(node) < inputs.settings.minsplit or node["depth"] >= inputs.settings.maxdepth:
        return True
    # A split must gain more than alpha, which is cp times the root's risk. It cannot gain more than the
    # node's own risk, and R also holds it to a cap: see ``complexity.py``.
    plan = work.plan[0]
    best_case = min(node["risk"], node["cap"])
    plan["is_doubtful"] |= is_near(best_case, plan["alpha"], plan["tolerance"])
    if not best_case > plan["alpha"]:
        return True
    # The short cuts: another thread grows this branch, or it is sure to be pruned.
    return not rows_in_share(work, node) or is_doomed(inputs, work, node)
