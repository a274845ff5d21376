"""Whether a node is split, and by what."""

from pyrpart.engine.growing.complexity import can_survive_pruning, gain_needed, is_near
from pyrpart.engine.growing.given import find_given, find_number, keep_given
from pyrpart.engine.growing.plan import Plan
from pyrpart.engine.growing.store import SPLITS, Store, forget_displaced, keep_best
from pyrpart.engine.records import GIVEN_LEAF, STOP, USER, Record
from pyrpart.engine.rows.lists import LEFT_CHILD, RIGHT_CHILD, Place, child_of
from pyrpart.engine.rows.tally import varies
from pyrpart.engine.search.primary import find_splits
from pyrpart.engine.workspace import Inputs, Workspace, open_node, some_rows, training_rows
from pyrpart.kernels.compiling import inner_kernel, kernel


@kernel
def choose_split(
    inputs: Inputs, work: Workspace, store: Store, plan: Plan, node: Record, place: Place
) -> bool:
    """Store the newest node's primary split and its competitors. False if it is a leaf."""
    outcome = work.outcome[0]
    is_reported = plan.reports_all or find_number(plan.reported, place.number) >= 0
    work.path[place.depth]["is_reported"] = is_reported
    wanted = 1 + inputs.settings.maxcompete if is_reported else 1
    given = find_given(inputs.given, place.number, plan.tree > 0)
    if given >= 0 and inputs.given.kind[given] == GIVEN_LEAF:
        return False
    if given < 0 and not _is_worth_searching(inputs, work, store, plan, node, place):
        return False
    if _can_improve(inputs, work, place):
        # Whether a given split would have won affects its children's caps, so even its twins are ranked.
        is_ranked = is_reported or given >= 0
        outcome["largest"] = find_splits(inputs, work, place, wanted, outcome["largest"], is_ranked)
    else:
        for var in range(len(work.found.splits)):
            work.found.splits[var]["improve"] = 0.0

    if given >= 0:
        has_won = keep_given(inputs, work, store, place, inputs.given.splits[given], wanted)
        work.path[place.depth]["is_given"] = True
        work.path[place.depth]["is_second_best"] = not has_won
        return True
    forget_displaced(work.found.splits, wanted)
    keep_best(work.found, inputs.data.levels, wanted, store)
    for split in store.splits[node["primary"] : store.used[SPLITS]]:
        outcome["smallest"] = min(outcome["smallest"], split["improve"] * inputs.data.cost[split["var"]])
    return store.used[SPLITS] > node["primary"]


@inner_kernel
def _can_improve(inputs: Inputs, work: Workspace, place: Place) -> bool:
    """Whether the response varies. A sample mostly shows that, and spares listing the node's rows."""
    if work.progress_flags[STOP]:
        return False
    if inputs.target.criterion == USER or varies(inputs.target, some_rows(work, place)):
        return True
    return varies(inputs.target, training_rows(work, place))


@kernel
def _is_worth_searching(
    inputs: Inputs, work: Workspace, store: Store, plan: Plan, node: Record, place: Place
) -> bool:
    """R's rules for stopping, and one of ours: a subtree that is sure to be pruned may be skipped."""
    if node["n"] < inputs.settings.minsplit or place.depth >= inputs.settings.maxdepth:
        return False
    outcome = work.outcome[0]
    best_case = min(node["risk"], open_node(work, place)["complexity_cap"])
    outcome["is_doubtful"] |= is_near(best_case, plan.alpha, plan.tolerance)
    if not best_case > plan.alpha:
        outcome["was_capped"] |= node["risk"] > plan.alpha
        return False

    # ``gain_needed`` assumes a price, and risks that are never negative, which a user's need not be.
    price = plan.least_price
    if not price > 0 or inputs.target.criterion == USER:
        return True
    step = work.path[place.depth]
    if place.depth and not work.path[place.depth - 1]["is_given"]:
        parent = work.path[place.depth - 1]
        left = work.open_nodes[place.depth, LEFT_CHILD]
        right = work.open_nodes[place.depth, RIGHT_CHILD]
        is_right = child_of(place) == RIGHT_CHILD
        step["gain_needed"] = gain_needed(
            parent["gain_needed"], store.nodes[parent["node"]]["risk"], left, right, is_right, price
        )
    # Each level has added the errors of its own risks.
    return can_survive_pruning(node["risk"], step["gain_needed"], price, (place.depth + 1) * plan.tolerance)
