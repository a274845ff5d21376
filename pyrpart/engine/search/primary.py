"""A node's best splits across the predictors.

Each predictor is taken only as far as it must be:

1. Its gain is bounded, from its bins or from its sorted rows. Most fall short of the leaders, and stop here.
2. If it has bins, its best split is estimated from them, with the most that R's rounding could differ.
3. If it has none, or rounding could change its split or its rank, its rows are summed in R's own order.
"""

import math

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.engine.criteria.interface import evaluate, gain_unit, is_unit_the_risk
from pyrpart.engine.criteria.terms import NO_SLACK, Shrinkage, Slack
from pyrpart.engine.records import EPSILON, STOP, USER
from pyrpart.engine.rows.lists import Place, child_of
from pyrpart.engine.search.bin_bounds import bound_cuts, bound_levels, bound_pooled_cuts
from pyrpart.engine.search.bin_cuts import BinSearch, estimate_cut
from pyrpart.engine.search.bounds import NO_CUT
from pyrpart.engine.search.contest import Estimate
from pyrpart.engine.search.groups import Taking, group_cells, group_rows
from pyrpart.engine.search.levels import divide_levels, is_approximate
from pyrpart.engine.search.ranking import cleared_leaders, cleared_sides, join_leaders, mark_close_calls
from pyrpart.engine.search.reporting import can_report
from pyrpart.engine.search.row_cuts import best_cut
from pyrpart.engine.search.screening import FEWEST_ROWS, bound_blocks, encode, lay_blocks
from pyrpart.engine.search.twins import drop_twins
from pyrpart.engine.search.user import user_cut, user_levels
from pyrpart.engine.sums.cells import slack_of, unless_exact
from pyrpart.engine.sums.histograms import cells_of, spreads_of
from pyrpart.engine.workspace import (
    Inputs,
    Workspace,
    is_summed,
    open_node,
    rows_by,
    rows_for_risk,
    size_of,
    training_rows,
)
from pyrpart.kernels.compiling import inner_kernel, kernel

#: In R, an improvement counts only if it exceeds this share of the largest one so far in the whole fit.
NOISE = 1e-10
#: Dividing a gain by its unit and its cost rounds twice, so gains this close can come out equal or reversed.
_DIVIDING = 2 * EPSILON
#: A floor is lowered by this share, which is more than any error in the largest improvement or in the unit.
_FLOOR_MARGIN = 1e-5
# The turns in which predictors are searched. A pooled predictor's bound is loose, and so often the highest,
# and its search is slow without a floor.
_HIGHEST_UNPOOLED = 0
_HIGHEST = 1
_THE_REST = 2


def could_be_noise(improvement: float, largest: float) -> bool:
    """Whether R might have ignored an improvement, had it met this largest one first."""
    return improvement <= NOISE * largest * (1 + _FLOOR_MARGIN)


@inner_kernel
def improvement_unit(inputs: Inputs, risk: float) -> float:
    return 1.0 if inputs.target.criterion == USER else gain_unit(inputs.target, risk)


@kernel
def find_splits(
    inputs: Inputs, work: Workspace, place: Place, wanted: int, largest: float, is_reported: bool
) -> float:
    """Fill ``work.found`` so that its ``wanted`` best splits are R's. The rest may be understated.

    ``largest`` is the largest improvement so far in the fit, and the result is its new value. Unless the
    node ``is_reported``, the best split may be any that divides its rows as R's does.
    """
    found = work.found
    cost = inputs.data.cost
    node = open_node(work, place)
    unit = improvement_unit(inputs, node["risk"])
    slack = NO_SLACK
    if node["columns"]:
        total = work.histograms.total[place.depth, child_of(place)]
        slack = slack_of(inputs.target, inputs.units, total, work.tally.total)
    _bound_predictors(inputs, work, place, slack)

    _give_turns(inputs, work, place, wanted)
    leaders = cleared_leaders(found, wanted)
    top_gain = largest * unit
    for turn in (_HIGHEST_UNPOOLED, _HIGHEST, _THE_REST):
        for var in range(len(cost)):
            if found.turn[var] != turn:
                continue
            found.merit[var] = 0.0
            found.error[var] = 0.0
            # A split matters if it could be kept, or be the largest so far, which takes no account of cost.
            floor = max(min(leaders[-1] * cost[var], top_gain), NOISE * largest * unit) * (1 - _FLOOR_MARGIN)
            if found.bound[var] < floor or work.progress_flags[STOP]:
                continue
            gain, error = _best_gain(inputs, work, place, var, slack, floor, is_reported)
            found.merit[var] = gain / cost[var]
            found.error[var] = error / cost[var]
            join_leaders(leaders, (gain - error) / cost[var])
            top_gain = max(top_gain, gain - error)
            found.splits[var]["improve"] = gain

    # If the unit is a risk that came from sums, then even exact gains can be ranked otherwise than in R.
    is_unit_rough = node["tolerance"] > 0 and is_unit_the_risk(inputs.target)
    share = _DIVIDING if is_unit_rough else 0.0
    if not is_reported:
        drop_twins(work, inputs.data.x, place, share)
    if mark_close_calls(found, leaders[-1], share) and is_unit_rough:
        unit, _ = evaluate(
            inputs.target, rows_for_risk(inputs, work, place), Shrinkage(0.0, 0.0), work.tally.low
        )

    for var in range(len(cost)):
        split = found.splits[var]
        gain = split["improve"] if found.merit[var] > 0 else 0.0
        is_near_noise = abs(gain - NOISE * largest * unit) <= 2 * found.error[var] * cost[var]
        if found.error[var] > 0 and (found.is_close[var] or is_near_noise):
            gain = _gain_from_rows(inputs, work, place, var, 0.0)
        largest = max(largest, gain / unit)
        split["improve"] = gain / unit / cost[var] if gain / unit > NOISE * largest else 0.0
        split["adj"] = 0.0
    return largest


@kernel
def _give_turns(inputs: Inputs, work: Workspace, place: Place, wanted: int) -> None:
    """The predictors with the highest bounds go first, to set a floor that rules out the others."""
    found = work.found
    cost = inputs.data.cost
    found.turn[:] = _THE_REST
    # The earlier turn is given last, so that a predictor that earns both takes that one.
    for turn in (_HIGHEST, _HIGHEST_UNPOOLED):
        leaders = cleared_leaders(found, wanted)
        for var in range(len(cost)):
            is_pooled = inputs.bins.is_pooled[var] and is_summed(inputs, work, var, place)
            # For now, ``merit`` holds the bound of each predictor that may take this turn.
            found.merit[var] = (
                NO_CUT if is_pooled and turn == _HIGHEST_UNPOOLED else found.bound[var] / cost[var]
            )
            if found.merit[var] < math.inf:
                join_leaders(leaders, found.merit[var])
        for var in range(len(cost)):
            if found.merit[var] >= leaders[-1]:
                found.turn[var] = turn


@kernel
def _bound_predictors(inputs: Inputs, work: Workspace, place: Place, slack: Slack) -> None:
    """Set each predictor's bound: ``NO_CUT`` if it cannot split, and infinite if it is not worth bounding."""
    data = inputs.data
    target = inputs.target
    bound = work.found.bound
    minbucket = inputs.settings.minbucket
    is_screened = size_of(open_node(work, place)) >= FEWEST_ROWS and target.criterion != USER
    any_to_screen = False
    for var in range(len(bound)):
        if is_summed(inputs, work, var, place):
            bound[var] = _bound_from_bins(inputs, work, place, var, slack)
        else:
            bound[var] = math.inf
            any_to_screen |= is_screened and data.levels[var] == 0
    if not any_to_screen:
        return

    scale = encode(target, training_rows(work, place), work.tally, work.screen.codes)
    laid_for = 0
    blocks = 0
    for var in range(len(bound)):
        if data.levels[var] or is_summed(inputs, work, var, place):
            continue
        rows = rows_by(inputs, work, var, place)
        if len(rows) < 2 * minbucket:
            bound[var] = NO_CUT
            continue
        if len(rows) != laid_for:
            laid_for = len(rows)
            blocks = lay_blocks(len(rows), minbucket, len(target.altered_prior), work.screen.edges)
        ties = data.x[var] if data.tied[var] else data.x[var, :0]
        bound[var] = bound_blocks(
            target,
            scale,
            work.screen,
            blocks,
            rows,
            ties,
            work.tally.low,
            work.boxes,
            work.screen.bounds[var],
        )


@inner_kernel
def _group_bins(inputs: Inputs, work: Workspace, place: Place, var: int) -> tuple[Taking, np.ndarray, Floats]:
    """Fill ``work.groups``. Gives what takes part, the predictor's cells, and its bound for each slot."""
    histograms = work.histograms
    cells = cells_of(inputs.bins, inputs.units, histograms.cells[place.depth, child_of(place)], var)
    total = histograms.total[place.depth, child_of(place)]
    taking = group_cells(
        inputs.target, inputs.units, cells, total, histograms.spare_total, work.tally, work.groups
    )
    first_bin = inputs.bins.start[inputs.bins.column_of[var]] // inputs.units.width
    return taking, cells, work.bin_bounds[first_bin : first_bin + taking.slots]


@kernel
def _bound_from_bins(inputs: Inputs, work: Workspace, place: Place, var: int, slack: Slack) -> float:
    target = inputs.target
    minbucket = inputs.settings.minbucket
    is_pooled = inputs.bins.is_pooled[var]
    taking, cells, bounds = _group_bins(inputs, work, place, var)
    if taking.n_rows < 2 * minbucket or (taking.slots < 2 and not is_pooled):
        return NO_CUT
    if is_pooled:
        spreads = spreads_of(
            inputs.bins, inputs.units, work.histograms.cells[place.depth, child_of(place)], var
        )
        return bound_pooled_cuts(
            target, inputs.units, cells, spreads, inputs.bins.value[var], work.histograms.spare_total,
            work.tally, work.groups, taking, minbucket, slack, work.boxes, bounds,
        )  # fmt: skip
    # Two levels can be divided in only one way, so they are bounded as a cut is.
    if inputs.data.levels[var] and taking.slots > 2:
        return bound_levels(target, work.tally, work.groups, taking, slack, work.boxes)
    return bound_cuts(target, work.tally, work.groups, taking, minbucket, slack, work.boxes, bounds)


@kernel
def _best_gain(
    inputs: Inputs, work: Workspace, place: Place, var: int, slack: Slack, floor: float, is_reported: bool
) -> tuple[float, float]:
    """Write the predictor's best split, and give its gain and error. It is R's if it reaches ``floor``."""
    if is_summed(inputs, work, var, place):
        gain, error, is_sure = _gain_from_bins(inputs, work, place, var, slack, floor)
        if gain + error < floor:
            return 0.0, 0.0
        if is_sure and not is_reported:
            return gain, error
        divisor = improvement_unit(inputs, open_node(work, place)["risk"]) * inputs.data.cost[var]
        rows = size_of(open_node(work, place))
        if is_sure and can_report(
            inputs, gain / divisor, error / divisor, rows, not inputs.units.exact_masses
        ):
            return gain, error
    return _gain_from_rows(inputs, work, place, var, floor), 0.0


@kernel
def _gain_from_bins(
    inputs: Inputs, work: Workspace, place: Place, var: int, slack: Slack, floor: float
) -> Estimate:
    data = inputs.data
    split = work.found.splits[var]
    minbucket = inputs.settings.minbucket
    taking, _, bounds = _group_bins(inputs, work, place, var)
    split["count"] = taking.n_rows
    score_slack = unless_exact(inputs.units, slack)
    if data.levels[var]:
        return _divide_levels(inputs, work, var, taking, score_slack)
    search = BinSearch(
        target=inputs.target,
        values=inputs.bins.value[var],
        column=data.x[var],
        rows=rows_by(inputs, work, var, place) if inputs.bins.is_pooled[var] else work.lists.rows[:0],
        tally=work.tally,
        groups=work.groups,
        taking=taking,
        minbucket=minbucket,
        slack=score_slack,
        bound_slack=slack,
        boxes=work.boxes,
    )
    # Only a stopped fit leaves a pooled predictor without its rows.
    if inputs.bins.is_pooled[var] and not len(search.rows):
        return Estimate(0.0, 0.0, True)
    return estimate_cut(search, bounds, work.found.bound[var], floor, split)


@kernel
def _gain_from_rows(inputs: Inputs, work: Workspace, place: Place, var: int, floor: float) -> float:
    data = inputs.data
    target = inputs.target
    column = data.x[var]
    split = work.found.splits[var]
    minbucket = inputs.settings.minbucket
    rows = rows_by(inputs, work, var, place)
    split["count"] = len(rows)
    if len(rows) < 2 * minbucket:
        return 0.0
    if target.criterion == USER and data.levels[var]:
        sides = cleared_sides(work.found, var, data.levels[var])
        return user_levels(work.callback, var, column, rows, minbucket, sides, work.groups.slot_of)
    if target.criterion == USER:
        return user_cut(work.callback, var, column, rows, minbucket, split)
    if data.levels[var]:
        taking = group_rows(target, column, data.levels[var], rows, work.tally, work.groups)
        return _divide_levels(inputs, work, var, taking, NO_SLACK).gain

    blocks = lay_blocks(len(rows), minbucket, len(target.altered_prior), work.screen.edges)
    edges = work.screen.edges[: blocks + 1]
    bounds = work.screen.bounds[var, :blocks]
    highest = work.found.bound[var]
    if is_summed(inputs, work, var, place) or size_of(open_node(work, place)) < FEWEST_ROWS:
        # Its blocks have no bounds, so all its cuts are scored.
        highest = math.inf
        bounds[:] = math.inf
    return best_cut(target, column, data.tied[var], rows, work.tally, edges, bounds, highest, floor, split)


@kernel
def _divide_levels(inputs: Inputs, work: Workspace, var: int, taking: Taking, slack: Slack) -> Estimate:
    work.approximate[var] |= is_approximate(work.tally, taking)
    sides = cleared_sides(work.found, var, inputs.data.levels[var])
    sums_are_exact = inputs.units.exact_amounts and inputs.units.exact_masses
    return divide_levels(
        inputs.target, work.tally, work.groups, taking, inputs.settings.minbucket,
        slack, sums_are_exact, sides, work.progress_flags,
    )  # fmt: skip
