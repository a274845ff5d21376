"""A node's primary split and its competitors.

Each predictor offers its best split. They rank by improvement over cost, and the earlier predictor wins a
tie. The short cuts come in at ``bound_predictors``, ``best_first``, ``_best_gain`` and ``find_close_calls``.
"""

from pyrpart.common.arrays import Ints
from pyrpart.engine.cart.factor_splits import best_division
from pyrpart.engine.cart.numeric_splits import best_cut
from pyrpart.engine.criteria.amounts import NO_SLACK, Slack
from pyrpart.engine.criteria.user_written import user_cut, user_levels
from pyrpart.engine.histograms.bin_splits import estimate_gain, slack_in
from pyrpart.engine.nodes.open_nodes import response_varies
from pyrpart.engine.nodes.running_sums import group_rows
from pyrpart.engine.nodes.store import SPLITS, Store, append_split
from pyrpart.engine.nodes.workspace import (
    Found,
    Inputs,
    Workspace,
    cleared_sides,
    improvement_unit,
    is_summed,
    search_by,
)
from pyrpart.engine.records import STOP, USER, Record, Splits
from pyrpart.engine.shortcuts.close_calls import cleared_leaders, find_close_calls, join_leaders
from pyrpart.engine.shortcuts.predictor_bounds import best_first, bound_predictors, is_screened, screened_gain
from pyrpart.kernels.compiling import inner_kernel, kernel

#: In R, an improvement counts only if it exceeds this share of the largest one so far in the whole fit.
NOISE = 1e-10
#: A floor is lowered by this share, which is more than any error in the largest improvement or in the unit.
_FLOOR_MARGIN = 1e-5


def could_be_noise(improvement: float, largest: float) -> bool:
    """Whether R might have ignored an improvement, had it met this largest one first."""
    return improvement <= NOISE * largest * (1 + _FLOOR_MARGIN)


@kernel
def search_predictors(inputs: Inputs, work: Workspace, node: Record, wanted: int) -> None:
    """Fill ``work.found`` so that its ``wanted`` best splits are R's. The rest may be understated."""
    found = work.found
    cost = inputs.data.cost
    plan = work.plan[0]
    for var in range(len(cost)):
        found.splits[var]["improve"] = found.splits[var]["adj"] = 0.0
        found.merit[var] = found.error[var] = 0.0
    # If the response is constant, any gain would be rounding noise.
    if work.progress_flags[STOP] or not response_varies(inputs, work, node):
        return

    unit = improvement_unit(inputs, node["risk"])
    slack = slack_in(inputs, work, node)
    bound_predictors(inputs, work, node, slack)
    leaders = cleared_leaders(found, wanted)
    noise = NOISE * (plan["largest"] * unit)
    # Not the fit's largest, or a figure's last bits would depend on the nodes that this thread has met.
    top_gain = 0.0
    for var in best_first(inputs, work, node, wanted):
        # A split matters if it could be kept, or be the largest so far, which takes no account of cost.
        floor = max(min(leaders[-1] * cost[var], top_gain), noise) * (1 - _FLOOR_MARGIN)
        if found.bound[var] < floor or work.progress_flags[STOP]:
            continue
        gain, error = _best_gain(inputs, work, node, var, slack, floor)
        found.splits[var]["improve"] = gain
        found.merit[var] = gain / cost[var]
        found.error[var] = error / cost[var]
        join_leaders(leaders, (gain - error) / cost[var])
        top_gain = max(top_gain, gain - error)

    unit = find_close_calls(inputs, work, node, leaders[-1], unit)
    for var in range(len(cost)):
        split = found.splits[var]
        gain = split["improve"] if found.merit[var] > 0 else 0.0
        is_near_noise = abs(gain - NOISE * plan["largest"] * unit) <= 2 * found.error[var] * cost[var]
        if found.error[var] > 0 and (found.is_close[var] or is_near_noise):
            gain = gain_from_rows(inputs, work, node, var, inputs.settings.minbucket)
        plan["largest"] = max(plan["largest"], gain / unit)
        split["improve"] = gain / unit / cost[var] if gain / unit > NOISE * plan["largest"] else 0.0


@inner_kernel
def _best_gain(
    inputs: Inputs, work: Workspace, node: Record, var: int, slack: Slack, floor: float
) -> tuple[float, float]:
    """Write the predictor's best split, and give its gain and error. It is R's if it reaches ``floor``."""
    if is_screened(inputs, node, var):
        return screened_gain(inputs, work, node, var, floor), 0.0
    if is_summed(inputs, node, var):
        estimate = estimate_gain(inputs, work, node, var, slack, floor)
        if estimate.is_sure:
            return estimate.gain, estimate.error
    return gain_from_rows(inputs, work, node, var, inputs.settings.minbucket), 0.0


@kernel
def gain_from_rows(inputs: Inputs, work: Workspace, node: Record, var: int, minbucket: int) -> float:
    """Write the predictor's best split to ``work.found``, and give its gain, by R's very arithmetic."""
    levels = inputs.data.levels[var]
    split = work.found.splits[var]
    # Only the rows where the predictor is present take part.
    search = search_by(inputs, work, node, var)
    split["count"] = len(search.rows)
    if len(search.rows) < 2 * minbucket:
        return 0.0
    if inputs.target.criterion == USER and levels:
        sides = cleared_sides(work.found, var, levels)
        return user_levels(work.questions, var, search, minbucket, sides, work.groups.group_of)
    if inputs.target.criterion == USER:
        return user_cut(work.questions, search, minbucket, split)
    if levels:
        by_level = group_rows(search, work.groups, minbucket, levels)
        return best_division(inputs, work, var, by_level, NO_SLACK).gain
    return best_cut(search, minbucket, split)


@kernel
def keep_primary(inputs: Inputs, work: Workspace, store: Store, wanted: int) -> bool:
    """Store the best split found, then its competitors. False if there is none."""
    plan = work.plan[0]
    forget_displaced(work.found.splits, wanted)
    kept = keep_best(work.found, inputs.data.levels, wanted, store)
    for split in store.splits[store.used[SPLITS] - kept : store.used[SPLITS]]:
        plan["smallest"] = min(plan["smallest"], split["improve"] * inputs.data.cost[split["var"]])
    return kept > 0


@kernel
def forget_displaced(splits: Splits, room: int) -> None:
    """With room for exactly two splits, R drops both when a later predictor beats the better of them."""
    if room != 2:
        return
    listed = 0
    top = 0.0
    for var in range(len(splits)):
        improve = splits[var]["improve"]
        if improve > top and listed >= 2:
            listed = 0
            for earlier in range(var):
                splits[earlier]["improve"] = 0.0
        listed += improve > 0
        top = max(top, improve)


@kernel
def best_found(found: Found) -> int:
    """The predictor with the best split, the earlier one winning a tie, or -1 if none counts."""
    best = -1
    best_improve = 0.0
    for var in range(len(found.splits)):
        if found.splits[var]["improve"] > best_improve:
            best = var
            best_improve = found.splits[var]["improve"]
    return best


@kernel
def keep_best(found: Found, levels: Ints, most: int, store: Store) -> int:
    """Move up to ``most`` of the splits found into the store, best first, and count them."""
    for kept in range(most):
        best = best_found(found)
        if best < 0:
            return kept
        append_split(store, found.splits[best], found.sides, levels[best])
        found.splits[best]["improve"] = 0.0
    return most
