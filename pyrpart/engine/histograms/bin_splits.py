"""A node's value and risk, and each predictor's bound and best split, from the node's histogram."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.cart.factor_splits import best_division
from pyrpart.engine.cart.numeric_splits import write_cut
from pyrpart.engine.criteria.amounts import NO_SLACK, CutBoxes, GroupSums, Slack, greater
from pyrpart.engine.criteria.interface import evaluate_sums, is_centred, unsplit_score
from pyrpart.engine.histograms.adding import cells_of, spreads_of
from pyrpart.engine.histograms.binning import MISSING_BIN
from pyrpart.engine.histograms.cells import (
    count_and_weight,
    read_cell,
    slack_of,
    spread_of,
    subtract_cells,
    unless_exact,
)
from pyrpart.engine.nodes.row_lists import size_of
from pyrpart.engine.nodes.running_sums import (
    Balance,
    GroupSearch,
    Winner,
    is_allowed,
    lay_out,
    move_group,
    move_rows,
    no_winner,
    start_high,
    try_split,
)
from pyrpart.engine.nodes.workspace import Inputs, Workspace, improvement_unit, rows_by, total_of, value_of
from pyrpart.engine.records import ZERO, Record
from pyrpart.engine.shortcuts.bounds import (
    NO_CUT,
    ROWS_A_BOX,
    QuantileBins,
    any_between,
    bound_cuts,
    bound_inside,
    bound_levels,
    bound_quantile_bins,
    is_wide,
    last_wanted,
)
from pyrpart.engine.shortcuts.close_calls import GainEstimate, can_report, estimate_of
from pyrpart.kernels.compiling import inner_kernel, kernel


@inner_kernel
def read_total(inputs: Inputs, work: Workspace, node: Record) -> float:
    """A node's mass. Its amounts go to ``work.running.total``."""
    return read_cell(inputs.target, inputs.units, total_of(work, node), work.running.total)[1]


@kernel
def assess_from_sums(inputs: Inputs, work: Workspace, node: Record) -> bool:
    """Give a node its value, weight and risk. False if it has no sums, or if R might predict otherwise."""
    if not node["columns"]:
        return False
    units = inputs.units
    total = total_of(work, node)
    tolerance = work.plan[0]["tolerance"]
    mass = read_total(inputs, work, node)
    sums = GroupSums(work.running.total, mass, spread_of(units, total), units.centre)
    node["risk"], lead = evaluate_sums(inputs.target, sums, work.plan[0]["root_rate"], value_of(work, node))
    node["weight"] = count_and_weight(units, total)[1] * units.weight
    is_sure = tolerance == 0 or lead > 2 * tolerance
    node["tolerance"] = tolerance if is_sure else 0.0
    return is_sure


@inner_kernel
def slack_in(inputs: Inputs, work: Workspace, node: Record) -> Slack:
    if not node["columns"]:
        return NO_SLACK
    return slack_of(inputs.target, inputs.units, total_of(work, node), work.running.total)


@kernel
def _group_bins(inputs: Inputs, work: Workspace, node: Record, var: int) -> GroupSearch:
    """Fill ``work.groups`` from one predictor's cells."""
    target, units, running, groups = inputs.target, inputs.units, work.running, work.groups
    cells = cells_of(inputs, work, node, var)
    present = work.spare_total
    subtract_cells(total_of(work, node), cells[MISSING_BIN], present)
    count, mass = read_cell(target, units, present, running.total)
    filled = np.uint64(0)
    for each in range(MISSING_BIN + 1, len(cells)):
        size, groups.mass[filled] = read_cell(target, units, cells[each], groups.amount[filled])
        groups.size[filled] = size
        groups.bin[filled] = each
        filled += np.uint64(size > 0)
    shift = ZERO
    if is_centred(target):
        shift = running.total[0] / mass
        running.total[0] = 0.0
        for group in range(filled):
            groups.amount[group, 0] -= shift * groups.mass[group]
    n_groups: int = np.int64(filled)  # type: ignore[assignment]
    minbucket = inputs.settings.minbucket
    return GroupSearch(target, running, groups, minbucket, n_groups, count, mass, units.centre + shift)


@inner_kernel
def _bounds_of(inputs: Inputs, work: Workspace, var: int, n_groups: int) -> Floats:
    """A predictor's bound for each of its groups."""
    first_bin = inputs.bins.start[inputs.bins.column_of[var]] // inputs.units.width
    return work.bin_bounds[first_bin : first_bin + n_groups]


@inner_kernel
def bound_from_bins(inputs: Inputs, work: Workspace, node: Record, var: int, slack: Slack) -> float:
    bins, units = inputs.bins, inputs.units
    search = _group_bins(inputs, work, node, var)
    bounds = _bounds_of(inputs, work, var, search.n_groups)
    if search.n_rows < 2 * search.minbucket or (search.n_groups < 2 and not bins.by_quantiles[var]):
        return NO_CUT
    if bins.by_quantiles[var]:
        cells = cells_of(inputs, work, node, var)
        spreads = spreads_of(inputs, work, node, var)
        quantile_bins = QuantileBins(units, cells, spreads, bins.value[var], work.spare_total)
        return bound_quantile_bins(search, quantile_bins, slack, work.boxes, bounds)
    if not inputs.shortcuts.bin_bounds:
        bounds[:] = math.inf
        return math.inf
    # Two levels can be divided in only one way, so they are bounded as a cut is.
    if inputs.data.levels[var] and search.n_groups > 2:
        return bound_levels(search, slack, work.boxes)
    return bound_cuts(search, slack, work.boxes, bounds)


@kernel
def estimate_gain(
    inputs: Inputs, work: Workspace, node: Record, var: int, slack: Slack, floor: float
) -> GainEstimate:
    """Write the predictor's best split. A gain that cannot reach ``floor`` is given as a sure 0."""
    gain, error, is_sure = _estimate_split(inputs, work, node, var, slack, floor)
    if gain + error < floor:
        return GainEstimate(0.0, 0.0, True)
    # Whether a given split would have won affects its children's caps, so its rivals need R's figures too.
    if is_sure and (node["is_reported"] or node["is_given"]):
        divisor = improvement_unit(inputs, node["risk"]) * inputs.data.cost[var]
        is_sure = can_report(
            inputs, gain / divisor, error / divisor, size_of(node), not inputs.units.exact_masses
        )
    return GainEstimate(gain, error, is_sure)


@inner_kernel
def _estimate_split(
    inputs: Inputs, work: Workspace, node: Record, var: int, slack: Slack, floor: float
) -> GainEstimate:
    split = work.found.splits[var]
    search = _group_bins(inputs, work, node, var)
    split["count"] = search.n_rows
    score_slack = unless_exact(inputs.units, slack)
    if inputs.data.levels[var]:
        return best_division(inputs, work, var, search, score_slack)

    # As in ``screened_gain``, the group with the highest bound is scored first.
    rows = rows_by(inputs, work, node, var) if inputs.bins.by_quantiles[var] else work.lists.rows[:0]
    values, column = inputs.bins.value[var], inputs.data.x[var]
    bounds = _bounds_of(inputs, work, var, search.n_groups)
    cuts = _Cuts(values, column, rows, bounds, score_slack, slack, work.boxes)
    unsplit = unsplit_score(search.target, search.running.total, search.mass)
    rate = search.running.total[0] / search.mass
    wanted = work.found.bound[var]
    to_reach = floor
    while True:
        winner = _sweep(search, cuts, unsplit, wanted, to_reach)
        estimate = estimate_of(winner, search.target, unsplit, rate, score_slack)
        # A cut whose bound is below the least that R can make of the winner cannot be R's choice.
        to_reach = greater(winner.score - unsplit - estimate.error, floor)
        if not any_between(bounds, to_reach, wanted):
            break
        wanted = to_reach
    if len(rows):
        write_cut(column, rows, winner, split)
    else:
        write_cut(values, search.groups.bin, winner, split)
    return estimate


class _Cuts(NamedTuple):
    """The cuts of one predictor at one node."""

    #: By bin: its value. By row: the predictor.
    values: Floats
    column: Floats
    #: The node's sorted rows if the predictor has quantile bins, and otherwise empty.
    rows: Rows
    #: By group.
    bounds: Floats
    #: The slack for scores, which is none if the sums are exact, and that for bounds, which round anyway.
    slack: Slack
    bound_slack: Slack
    #: Scratch.
    boxes: CutBoxes


@kernel
def _sweep(search: GroupSearch, cuts: _Cuts, unsplit: float, wanted: float, to_reach: float) -> Winner:
    """Score the groups whose bound reaches ``wanted``, and inside them the cuts that might gain ``to_reach``.

    A cut's step is its number of low rows if the predictor has quantile bins, and otherwise of low groups.
    """
    winner = no_winner(unsplit)
    balance = start_high(search.running, search.mass, search.n_rows)
    for group in range(last_wanted(cuts.bounds, wanted) + 1):
        is_wanted = cuts.bounds[group] >= wanted
        if is_wanted and is_wide(search, cuts.values, group):
            end = balance.n_low + search.groups.size[group]
            while balance.n_low < end:
                count = min(end - balance.n_low, len(cuts.boxes.least) * ROWS_A_BOX)
                winner, balance = _score_inside(search, cuts, count, to_reach, winner, balance)
            continue
        balance = move_group(search, group, 1, balance)
        if is_wanted and is_allowed(balance, search.minbucket):
            step = balance.n_low if len(cuts.rows) else group + 1
            winner = try_split(winner, search.target, search.running, balance, step, cuts.slack)
    return winner


@kernel
def _score_inside(
    search: GroupSearch, cuts: _Cuts, count: int, to_reach: float, winner: Winner, balance: Balance
) -> tuple[Winner, Balance]:
    """Move the next ``count`` rows of a wide bin, scoring the cuts that might gain ``to_reach``."""
    running = search.running
    n_before = balance.n_low
    rows = cuts.rows[n_before:]
    lay_out(search.target, rows[:count], search.centre, running)
    bounds = bound_inside(search, count, balance.low_mass, cuts.bound_slack, cuts.boxes)
    for begin in range(0, count, ROWS_A_BOX):
        if bounds[begin // ROWS_A_BOX] < to_reach:
            continue
        for i in range(begin, min(begin + ROWS_A_BOX, count)):
            n_low = n_before + i + 1
            if min(n_low, search.n_rows - n_low) < search.minbucket:
                continue
            if cuts.column[rows[i]] != cuts.column[rows[i + 1]]:
                balance = move_rows(running, balance.n_low - n_before, i + 1, balance)
                winner = try_split(winner, search.target, running, balance, n_low, cuts.slack)
    return winner, move_rows(running, balance.n_low - n_before, count, balance)
