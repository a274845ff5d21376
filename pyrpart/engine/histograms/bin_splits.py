"""A node's value and risk, and each predictor's bound and best split, from the node's histogram."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.cart.factor_splits import best_division
from pyrpart.engine.cart.numeric_splits import midpoint
from pyrpart.engine.criteria.amounts import NO_SLACK, CutBoxes, Shrinkage, Slack, greater
from pyrpart.engine.criteria.interface import evaluate_sums, is_centred, unsplit_score
from pyrpart.engine.histograms.adding import cells_of, spreads_of, subtract_cells
from pyrpart.engine.histograms.binning import MISSING_BIN
from pyrpart.engine.histograms.cells import (
    Units,
    count_and_weight,
    read_cell,
    slack_of,
    spread_of,
    unless_exact,
)
from pyrpart.engine.nodes.row_lists import size_of
from pyrpart.engine.nodes.running_sums import (
    Balance,
    Groups,
    Present,
    RunningSums,
    Winner,
    is_allowed,
    lay_out,
    move_group,
    move_rows,
    no_winner,
    start_high,
    try_split,
)
from pyrpart.engine.nodes.workspace import (
    Inputs,
    Workspace,
    histogram_of,
    improvement_unit,
    rows_by,
    total_of,
    value_of,
)
from pyrpart.engine.records import ZERO, Record, Target
from pyrpart.engine.shortcuts.bounds import (
    NO_CUT,
    ROWS_A_BOX,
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
def assess_from_sums(inputs: Inputs, work: Workspace, node: Record, shrinkage: Shrinkage) -> bool:
    """Give a node its value, weight and risk. False if it has no sums, or if R might predict otherwise."""
    if not node["columns"]:
        return False
    units = inputs.units
    total = total_of(work, node)
    tolerance = work.plan[0]["tolerance"]
    mass = read_total(inputs, work, node)
    node["risk"], lead = evaluate_sums(
        inputs.target,
        work.running.total,
        mass,
        spread_of(units, total),
        units.centre,
        shrinkage,
        value_of(work, node),
    )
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
def _group_cells(
    target: Target,
    units: Units,
    cells: Ints,
    node_total: Ints,
    spare_total: Ints,
    running: RunningSums,
    groups: Groups,
) -> Present:
    """Fill the groups from one predictor's cells."""
    subtract_cells(node_total, cells[MISSING_BIN], spare_total)
    count, mass = read_cell(target, units, spare_total, running.total)
    n_groups = np.uint64(0)
    for each in range(MISSING_BIN + 1, len(cells)):
        size, groups.mass[n_groups] = read_cell(target, units, cells[each], groups.amount[n_groups])
        groups.size[n_groups] = size
        groups.bin[n_groups] = each
        n_groups += np.uint64(size > 0)
    shift = ZERO
    if is_centred(target):
        shift = running.total[0] / mass
        running.total[0] = 0.0
        for group in range(n_groups):
            groups.amount[group, 0] -= shift * groups.mass[group]
    return Present(np.int64(n_groups), count, mass, units.centre + shift)  # type: ignore[arg-type]


@inner_kernel
def _group_bins(
    inputs: Inputs, work: Workspace, node: Record, var: int
) -> tuple[Present, np.ndarray, Floats]:
    """Fill ``work.groups``. Gives what is present, the predictor's cells, and its bound for each group."""
    cells = cells_of(inputs.bins, inputs.units, histogram_of(work, node), var)
    present = _group_cells(
        inputs.target,
        inputs.units,
        cells,
        total_of(work, node),
        work.histograms.spare_total,
        work.running,
        work.groups,
    )
    first_bin = inputs.bins.start[inputs.bins.column_of[var]] // inputs.units.width
    return present, cells, work.bin_bounds[first_bin : first_bin + present.n_groups]


@inner_kernel
def bound_from_bins(inputs: Inputs, work: Workspace, node: Record, var: int, slack: Slack) -> float:
    target = inputs.target
    minbucket = inputs.settings.minbucket
    by_quantiles = inputs.bins.by_quantiles[var]
    present, cells, bounds = _group_bins(inputs, work, node, var)
    if present.n_rows < 2 * minbucket or (present.n_groups < 2 and not by_quantiles):
        return NO_CUT
    if by_quantiles:
        spreads = spreads_of(inputs.bins, inputs.units, histogram_of(work, node), var)
        return bound_quantile_bins(
            target, inputs.units, cells, spreads, inputs.bins.value[var], work.histograms.spare_total,
            work.running, work.groups, present, minbucket, slack, work.boxes, bounds,
        )  # fmt: skip
    if not inputs.shortcuts.bin_bounds:
        bounds[:] = math.inf
        return math.inf
    # Two levels can be divided in only one way, so they are bounded as a cut is.
    if inputs.data.levels[var] and present.n_groups > 2:
        return bound_levels(target, work.running, work.groups, present, slack, work.boxes)
    return bound_cuts(target, work.running, work.groups, present, minbucket, slack, work.boxes, bounds)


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
    minbucket = inputs.settings.minbucket
    present, _, bounds = _group_bins(inputs, work, node, var)
    split["count"] = present.n_rows
    score_slack = unless_exact(inputs.units, slack)
    if inputs.data.levels[var]:
        return best_division(inputs, work, var, present, minbucket, score_slack)
    search = _BinSearch(
        target=inputs.target,
        values=inputs.bins.value[var],
        column=inputs.data.x[var],
        rows=rows_by(inputs, work, node, var) if inputs.bins.by_quantiles[var] else work.lists.rows[:0],
        running=work.running,
        groups=work.groups,
        present=present,
        minbucket=minbucket,
        slack=score_slack,
        bound_slack=slack,
        boxes=work.boxes,
    )
    return _estimate_cut(search, bounds, work.found.bound[var], floor, split)


class _BinSearch(NamedTuple):
    """One predictor at one node, whose bins are in ``groups``."""

    target: Target
    #: By bin: its value. By row: the predictor.
    values: Floats
    column: Floats
    #: The node's sorted rows if the predictor has quantile bins, and otherwise empty.
    rows: Rows
    running: RunningSums
    groups: Groups
    present: Present
    minbucket: int
    #: The slack for scores, which is none if the sums are exact, and that for bounds, which round anyway.
    slack: Slack
    bound_slack: Slack
    #: Scratch.
    boxes: CutBoxes


@kernel
def _estimate_cut(
    search: _BinSearch, bounds: Floats, highest: float, floor: float, split: Record
) -> GainEstimate:
    """Write the best cut to ``split``. A gain below ``floor`` may be understated.

    As in ``screened_gain``, the group with the ``highest`` of the ``bounds`` is scored first.
    """
    unsplit = unsplit_score(search.target, search.running.total, search.present.mass)
    rate = search.running.total[0] / search.present.mass
    wanted = highest
    to_reach = floor
    while True:
        winner = _sweep(search, unsplit, bounds, wanted, to_reach)
        estimate = estimate_of(winner, search.target, unsplit, rate, search.slack)
        # A cut whose bound is below the least that R can make of the winner cannot be R's choice.
        to_reach = greater(winner.score - unsplit - estimate.error, floor)
        if not any_between(bounds, to_reach, wanted):
            break
        wanted = to_reach
    if winner.step:
        split["low"] = winner.low_side
        if len(search.rows):
            lower = search.column[search.rows[winner.step - 1]]
            upper = search.column[search.rows[winner.step]]
        else:
            lower = search.values[search.groups.bin[winner.step - 1]]
            upper = search.values[search.groups.bin[winner.step]]
        split["cut"] = midpoint(lower, upper)
    return estimate


@kernel
def _sweep(search: _BinSearch, unsplit: float, bounds: Floats, wanted: float, to_reach: float) -> Winner:
    """Score the groups whose bound reaches ``wanted``, and inside them the cuts that might gain ``to_reach``.

    A cut's step is its number of low rows if the predictor has quantile bins, and otherwise of low groups.
    """
    running = search.running
    winner = no_winner(unsplit)
    balance = start_high(running, search.present.mass, search.present.n_rows)
    for group in range(last_wanted(bounds, wanted) + 1):
        is_wanted = bounds[group] >= wanted
        if is_wanted and is_wide(search.values, search.groups, group):
            end = balance.n_low + search.groups.size[group]
            while balance.n_low < end:
                count = min(end - balance.n_low, len(search.boxes.least) * ROWS_A_BOX)
                winner, balance = _score_inside(search, count, to_reach, winner, balance)
            continue
        balance = move_group(running, search.groups, group, 1, balance)
        if is_wanted and is_allowed(balance, search.minbucket):
            step = balance.n_low if len(search.rows) else group + 1
            winner = try_split(
                winner, search.target, running, balance.low_mass, balance.high_mass, step, search.slack
            )
    return winner


@kernel
def _score_inside(
    search: _BinSearch, count: int, to_reach: float, winner: Winner, before: Balance
) -> tuple[Winner, Balance]:
    """Move the next ``count`` rows of a wide bin, scoring the cuts that might gain ``to_reach``."""
    running = search.running
    rows = search.rows[before.n_low :]
    lay_out(search.target, rows[:count], search.present.centre, running)
    bounds = bound_inside(
        search.target, running, search.present, count, before.low_mass, search.bound_slack, search.boxes
    )
    low_mass = before.low_mass
    high_mass = before.high_mass
    moved = 0
    for begin in range(0, count, ROWS_A_BOX):
        if bounds[begin // ROWS_A_BOX] < to_reach:
            continue
        for i in range(begin, min(begin + ROWS_A_BOX, count)):
            n_low = before.n_low + i + 1
            if min(n_low, search.present.n_rows - n_low) < search.minbucket:
                continue
            if search.column[rows[i]] != search.column[rows[i + 1]]:
                low_mass, high_mass = move_rows(running, moved, i + 1, low_mass, high_mass)
                moved = i + 1
                winner = try_split(winner, search.target, running, low_mass, high_mass, n_low, search.slack)
    low_mass, high_mass = move_rows(running, moved, count, low_mass, high_mass)
    return winner, Balance(low_mass, high_mass, before.n_low + count, before.n_high - count)
