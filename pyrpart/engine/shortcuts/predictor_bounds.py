"""Ruling out whole predictors. Each one's gain is bounded, and most fall short of the leaders' own gains."""

import math

from pyrpart.common.arrays import Ints
from pyrpart.engine.cart.numeric_splits import try_cuts, write_cut
from pyrpart.engine.criteria.amounts import Slack
from pyrpart.engine.criteria.interface import unsplit_score
from pyrpart.engine.histograms.bin_splits import bound_from_bins
from pyrpart.engine.nodes.row_lists import size_of, training_rows
from pyrpart.engine.nodes.running_sums import gather, no_winner, start_high
from pyrpart.engine.nodes.workspace import Inputs, Workspace, is_summed, search_by
from pyrpart.engine.records import USER, Record
from pyrpart.engine.shortcuts.bounds import NO_CUT, any_between, last_wanted
from pyrpart.engine.shortcuts.screening import bound_blocks, encode, lay_blocks
from pyrpart.kernels.compiling import inner_kernel, kernel

#: Each takes a pass over all the predictors. This covers a primary split and R's default of four competitors.
_MOST_BROUGHT_FORWARD = 5


@inner_kernel
def is_screened(inputs: Inputs, node: Record, var: int) -> bool:
    is_large = size_of(node) >= inputs.shortcuts.screening_from
    is_number = inputs.data.levels[var] == 0
    return is_large and is_number and not is_summed(inputs, node, var) and inputs.target.criterion != USER


@kernel
def bound_predictors(inputs: Inputs, work: Workspace, node: Record, slack: Slack) -> None:
    """Set each predictor's bound: ``NO_CUT`` if it cannot split, and infinite if it is not worth bounding."""
    bound = work.found.bound
    any_to_screen = False
    for var in range(len(bound)):
        bound[var] = (
            bound_from_bins(inputs, work, node, var, slack) if is_summed(inputs, node, var) else math.inf
        )
        any_to_screen |= is_screened(inputs, node, var)
    if any_to_screen:
        _screen(inputs, work, node)


@kernel
def best_first(inputs: Inputs, work: Workspace, node: Record, wanted: int) -> Ints:
    """The order of search. Predictors with the highest bounds go first, to set a floor for the others.

    Quantile bins give a loose bound, and a search that is slow without a floor, so theirs come second.
    """
    order = work.found.listed
    for var in range(len(order)):
        order[var] = var
    turn = 0
    for takes_quantile_bins in (False, True):
        for _ in range(min(wanted, _MOST_BROUGHT_FORWARD) * inputs.shortcuts.best_first):
            best = -1
            highest = 0.0
            for place in range(turn, len(order)):
                var = order[place]
                merit = work.found.bound[var] / inputs.data.cost[var]
                has_quantile_bins = inputs.bins.by_quantiles[var] and is_summed(inputs, node, var)
                if highest < merit < math.inf and has_quantile_bins == takes_quantile_bins:
                    best = place
                    highest = merit
            if best >= 0:
                order[turn], order[best] = order[best], order[turn]
                turn += 1
    return order


@kernel
def _screen(inputs: Inputs, work: Workspace, node: Record) -> None:
    screen = work.screen
    minbucket = inputs.settings.minbucket
    scale = encode(inputs.target, training_rows(work.lists, node), work.running, screen.codes)
    laid_for = 0
    blocks = 0
    for var in range(len(work.found.bound)):
        if not is_screened(inputs, node, var):
            continue
        search = search_by(inputs, work, node, var)
        if len(search.rows) < 2 * minbucket:
            work.found.bound[var] = NO_CUT
            continue
        if len(search.rows) != laid_for:
            laid_for = len(search.rows)
            blocks = lay_blocks(laid_for, minbucket, len(work.running.total), screen.edges)
        work.found.bound[var] = bound_blocks(search, scale, screen, work.boxes, screen.bounds[var, :blocks])


@kernel
def screened_gain(inputs: Inputs, work: Workspace, node: Record, var: int, floor: float) -> float:
    """``best_cut``, scoring only the blocks that could hold it. A gain below ``floor`` may be understated.

    The block with the highest bound is scored first, since what it achieves rules out most of the others.
    """
    search = search_by(inputs, work, node, var)
    target, running, column, _, rows = search
    edges = work.screen.edges
    blocks = lay_blocks(len(rows), inputs.settings.minbucket, len(target.altered_prior), edges)
    bounds = work.screen.bounds[var, :blocks]
    mass = gather(target, rows, running)
    unsplit = unsplit_score(target, running.total, mass)
    wanted = work.found.bound[var]
    while True:
        balance = start_high(running, mass, len(rows))
        winner = no_winner(unsplit)
        for block in range(last_wanted(bounds, wanted) + 1):
            if bounds[block] >= wanted:
                winner, balance = try_cuts(search, edges[block], edges[block + 1], winner, balance)
        tried = wanted
        wanted = max(winner.score - unsplit, floor)
        if not any_between(bounds, wanted, tried):
            break
    write_cut(column, rows, winner, work.found.splits[var])
    work.found.splits[var]["count"] = len(rows)
    return winner.score - unsplit
