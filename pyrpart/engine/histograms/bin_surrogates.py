"""A predictor's best surrogate from the children's histograms, which hold what the primary split placed."""

import math

from pyrpart.common.arrays import LEFT, RIGHT, Floats, Ints
from pyrpart.engine.cart.agreement import (
    LEAST_ADJUSTED,
    LEVEL_COUNT,
    LEVEL_WEIGHT,
    Agreement,
    SideWeights,
    agree_by_levels,
    agreement_shares,
    leaves_enough,
    nearest_above,
)
from pyrpart.engine.cart.numeric_splits import midpoint
from pyrpart.engine.criteria.amounts import drift
from pyrpart.engine.histograms.adding import cells_of
from pyrpart.engine.histograms.binning import MISSING_BIN
from pyrpart.engine.histograms.cells import Units, count_and_weight
from pyrpart.engine.nodes.row_lists import LEFT_CHILD, RIGHT_CHILD, training_rows
from pyrpart.engine.nodes.workspace import Inputs, Workspace, children_of, cleared_sides, total_of
from pyrpart.engine.records import EPSILON, ZERO, Record
from pyrpart.engine.shortcuts.close_calls import can_report
from pyrpart.kernels.compiling import kernel

#: The bound of a predictor whose surrogate, or lack of one, is certain.
NEEDS_NO_ROWS = -1.0


@kernel
def weigh_children(inputs: Inputs, work: Workspace, node: Record) -> tuple[SideWeights, float]:
    """The children's weights, and how far a weight from bins can be from R's, which needs sums."""
    if not node["columns"]:
        return SideWeights(ZERO, ZERO, 0), math.inf
    units = inputs.units
    left_child, right_child = children_of(work, node)
    n_left, left = count_and_weight(units, total_of(work, left_child))
    n_right, right = count_and_weight(units, total_of(work, right_child))
    sent = SideWeights(left * units.weight, right * units.weight, n_left + n_right)
    if units.exact_weights:
        return sent, 0.0
    return sent, drift(sent.n_rows) * (sent.left + sent.right) + sent.n_rows * units.weight


@kernel
def estimate_surrogate(
    inputs: Inputs, work: Workspace, node: Record, var: int, sent: SideWeights, slack: float
) -> float:
    """Write the surrogate if the bins settle it. Otherwise give a bound on its agreement."""
    found = work.found
    best = _agree_from_bins(inputs, work, node, var, slack)
    highest = max(best.weight, best.rival)
    if highest == 0:
        return NEEDS_NO_ROWS
    agree, adjusted, minority = agreement_shares(inputs.settings, highest, best.sent, sent)
    if slack > 0 and not minority > 4 * slack:
        return math.inf
    # The adjusted agreement is (agreement - majority) / minority, and each of the three is within the slack.
    adjusted_error = 4 * slack / minority if slack > 0 else 0.0
    if not adjusted + adjusted_error > LEAST_ADJUSTED:
        return NEEDS_NO_ROWS
    agree_error = 4 * slack * agree / highest
    is_clear = slack == 0 or best.weight - best.rival > 2 * slack
    if is_clear and best.is_one_sided and _can_ignore_one_sided(inputs, node, sent, minority):
        return NEEDS_NO_ROWS
    # A cut between quantile bins lies between values that only the rows know.
    if inputs.bins.by_quantiles[var] or not is_clear or not adjusted - adjusted_error > LEAST_ADJUSTED:
        return agree + agree_error
    if node["is_reported"] and not (
        can_report(inputs, agree, agree_error, sent.n_rows, True)
        and can_report(inputs, adjusted, adjusted_error, sent.n_rows, True)
    ):
        return agree + agree_error

    found.merit[var] = agree
    found.error[var] = agree_error
    found.splits[var]["adj"] = adjusted
    if inputs.data.levels[var] == 0:
        _cut_above_bin(inputs, work, node, var, best)
    return NEEDS_NO_ROWS


@kernel
def _can_ignore_one_sided(inputs: Inputs, node: Record, sent: SideWeights, minority: float) -> bool:
    """A factor that sends every level one way agrees no more than the majority does, but for R's rounding.

    R adds the same weights in two orders, and each sum errs by at most EPSILON / 2 of the total for each row.
    The 8 covers turning them into shares. Even if R keeps it, it ranks last, and so does only what the
    majority rule would. But in a list of two it can displace another.
    """
    settings = inputs.settings
    noise = (sent.n_rows + 8) * EPSILON * (sent.left + sent.right) / minority
    is_majority_rule = (
        settings.usesurrogate == 2 and settings.surrogatestyle == 0 and settings.maxsurrogate != 2
    )
    return noise < LEAST_ADJUSTED or (is_majority_rule and not node["is_reported"])


@kernel
def _agree_from_bins(inputs: Inputs, work: Workspace, node: Record, var: int, slack: float) -> Agreement:
    units = inputs.units
    left, right = children_of(work, node)
    left_cells = cells_of(inputs, work, left, var)
    right_cells = cells_of(inputs, work, right, var)
    levels = inputs.data.levels[var]
    if levels == 0:
        totals = work.totals[left["depth"]]
        return _agree_by_bins(units, inputs.bins.value[var], left_cells, right_cells, totals)
    by_level = work.found.by_level[:levels]
    _weigh_levels(units, left_cells, LEFT, by_level)
    _weigh_levels(units, right_cells, RIGHT, by_level)
    return agree_by_levels(by_level, 2 * slack, cleared_sides(work.found, var, levels))


@kernel
def _agree_by_bins(
    units: Units, values: Floats, left_cells: Ints, right_cells: Ints, totals: Ints
) -> Agreement:
    """The first best cut between bins, from the two children's cells. A cut inside a wide bin is a rival."""
    n_left, all_left = count_and_weight(units, totals[LEFT_CHILD])
    n_right, all_right = count_and_weight(units, totals[RIGHT_CHILD])
    n_missing_left, missing_left = count_and_weight(units, left_cells[MISSING_BIN])
    n_missing_right, missing_right = count_and_weight(units, right_cells[MISSING_BIN])
    all_left -= missing_left
    all_right -= missing_right
    count = n_left + n_right - n_missing_left - n_missing_right
    sent = SideWeights(all_left * units.weight, all_right * units.weight, count)

    best = max(all_left, all_right)
    rival = 0
    last_low = -1
    low_side = LEFT
    right_less_left = 0
    passed = 0
    for each in range(MISSING_BIN + 1, len(left_cells)):
        n_left, left = count_and_weight(units, left_cells[each])
        n_right, right = count_and_weight(units, right_cells[each])
        if n_left + n_right == 0:
            continue
        if values[each] != values[each]:
            # At best, the rows of one child all come first in the bin.
            rival = max(rival, all_left + right_less_left + right, all_right - right_less_left + left)
        right_less_left += right - left
        passed += n_left + n_right
        if not leaves_enough(passed, sent):
            continue
        if_low_right = all_left + right_less_left
        agreeing = max(if_low_right, all_right - right_less_left)
        rival = max(rival, min(best, agreeing))
        if agreeing > best:
            low_side = RIGHT if if_low_right > best else LEFT
            best = agreeing
            last_low = each
    agreement = best * units.weight if last_low >= 0 else ZERO
    return Agreement(agreement, rival * units.weight, last_low, low_side, sent, False)


@kernel
def _weigh_levels(units: Units, cells: Ints, side: int, by_level: Floats) -> None:
    for level in range(len(by_level)):
        count, weight = count_and_weight(units, cells[level + 1])
        by_level[level, side + 1, LEVEL_WEIGHT] = weight * units.weight
        by_level[level, side + 1, LEVEL_COUNT] = count


@kernel
def _cut_above_bin(inputs: Inputs, work: Workspace, node: Record, var: int, best: Agreement) -> None:
    """The next value up may be that of a row that the primary could not place, so the parent has it."""
    cells = cells_of(inputs, work, node, var)
    above = best.last_low + 1
    while count_and_weight(inputs.units, cells[above])[0] == 0:
        above += 1
    lower = inputs.bins.value[var, best.last_low]
    upper = inputs.bins.value[var, above]
    if inputs.units.has_weightless_rows and above > best.last_low + 1:
        upper = nearest_above(inputs.data.x[var], training_rows(work.lists, node), lower, upper)
    work.found.splits[var]["cut"] = midpoint(lower, upper)
    work.found.splits[var]["low"] = best.low_side
