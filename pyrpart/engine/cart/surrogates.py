"""Splits that stand in for a node's primary split where its predictor is missing.

Every other predictor offers the split that agrees best with the primary, on the rows that the primary has
placed. The ``maxsurrogate`` best are kept. The short cut comes in at ``estimate_surrogate``.
"""

import math

from pyrpart.engine.cart.agreement import (
    LEAST_ADJUSTED,
    SideWeights,
    agree_by_cut,
    agree_by_levels,
    agreement_shares,
    nearest_above,
    weigh_levels,
    weigh_sides,
)
from pyrpart.engine.cart.best_split import forget_displaced, keep_best
from pyrpart.engine.cart.numeric_splits import midpoint
from pyrpart.engine.histograms.bin_surrogates import NEEDS_NO_ROWS, estimate_surrogate, weigh_children
from pyrpart.engine.nodes.row_lists import sides_at, size_of, training_rows
from pyrpart.engine.nodes.store import Store
from pyrpart.engine.nodes.workspace import Inputs, Workspace, children_of, cleared_sides, is_summed, rows_by
from pyrpart.engine.records import STOP, ZERO, Record
from pyrpart.engine.shortcuts.close_calls import cleared_leaders, join_leaders, mark_close_calls
from pyrpart.kernels.compiling import kernel


@kernel
def choose_surrogates(
    inputs: Inputs, work: Workspace, store: Store, node: Record, primary: int
) -> SideWeights:
    """Store a node's surrogates, best first. Gives the weight that the primary split sends each way."""
    found = work.found
    most = inputs.settings.maxsurrogate
    sent, slack = weigh_children(inputs, work, node)
    # The heavier side is the majority, so it must be R's.
    is_in_doubt = slack > 0 and min(abs(sent.left - sent.right) / 2, sent.left, sent.right) <= slack
    if is_in_doubt:
        sent = _weigh_primary(inputs, work, node, primary)
    is_sent_exact = is_in_doubt or slack == 0
    leaders = cleared_leaders(found, most)
    for var in range(len(found.merit)):
        found.merit[var] = found.error[var] = 0.0
        found.bound[var] = math.inf
        if var == primary or not min(sent.left, sent.right) > 0:
            found.bound[var] = NEEDS_NO_ROWS
        elif is_summed(inputs, node, var):
            found.bound[var] = estimate_surrogate(inputs, work, node, var, sent, slack)
            join_leaders(leaders, found.merit[var] - found.error[var])

    # Go to the rows: first for the predictors that have no sure estimate, and then for the close calls.
    for is_first_pass in (True, False):
        if not is_first_pass:
            mark_close_calls(found, leaders[-1], 0.0)
        for var in range(len(found.merit)):
            is_needed = (
                found.bound[var] >= leaders[-1]
                if is_first_pass
                else found.is_close[var] and found.error[var] > 0
            )
            if not is_needed or work.progress_flags[STOP]:
                continue
            if not is_sent_exact:
                sent = _weigh_primary(inputs, work, node, primary)
                is_sent_exact = True
            found.merit[var] = _agreement_from_rows(inputs, work, node, var, sent)
            found.error[var] = 0.0
            if is_first_pass:
                join_leaders(leaders, found.merit[var])

    for var in range(len(found.merit)):
        found.splits[var]["improve"] = found.merit[var]
        found.splits[var]["count"] = 0
    forget_displaced(found.splits, most)
    store.nodes[node["at"]]["n_surrogate"] = keep_best(found, inputs.data.levels, most, store)
    return sent


@kernel
def _weigh_primary(inputs: Inputs, work: Workspace, node: Record, primary: int) -> SideWeights:
    if not len(inputs.target.weight):
        left, right = children_of(work, node)
        return SideWeights(ZERO + size_of(left), ZERO + size_of(right), size_of(left) + size_of(right))
    rows = rows_by(inputs, work, node, primary)
    return weigh_sides(sides_at(work.lists, node["depth"] + 1), inputs.target.weight, rows, False)


@kernel
def _agreement_from_rows(inputs: Inputs, work: Workspace, node: Record, var: int, sent: SideWeights) -> float:
    """Write the surrogate, and give its agreement as a share, or 0 if it does not count."""
    column = inputs.data.x[var]
    weight = inputs.target.weight
    levels = inputs.data.levels[var]
    side = sides_at(work.lists, node["depth"] + 1)
    split = work.found.splits[var]
    rows = rows_by(inputs, work, node, var)
    has_all_rows = len(rows) == size_of(node)
    if levels:
        by_level = work.found.by_level[:levels]
        weigh_levels(column, rows, side, weight, by_level)
        best = agree_by_levels(by_level, 0.0, cleared_sides(work.found, var, levels))
    else:
        has_same_sums = len(weight) == 0 and has_all_rows
        own_sent = sent if has_same_sums else weigh_sides(side, weight, rows, True)
        best = agree_by_cut(column, rows, side, weight, own_sent)
    if best.weight == 0:
        return 0.0
    agree, split["adj"], _ = agreement_shares(inputs.settings, best.weight, best.sent, sent)
    if not split["adj"] > LEAST_ADJUSTED:
        return 0.0
    if not levels:
        lower = column[rows[best.last_low]]
        upper = column[rows[best.last_low + 1]]
        if len(weight) and inputs.units.has_weightless_rows and not has_all_rows:
            upper = nearest_above(column, training_rows(work.lists, node), lower, upper)
        split["cut"] = midpoint(lower, upper)
        split["low"] = best.low_side
    return agree
