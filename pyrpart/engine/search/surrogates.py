"""Splits that stand in for a node's primary split where its predictor is missing.

As with primary splits, each comes from the bins if it can, and from the rows in R's order if it must. The
rows' sides, and the children's histograms, hold only what the primary split itself has placed.
"""

import math

from pyrpart.common.arrays import LEFT, RIGHT, Floats, Rows
from pyrpart.engine.criteria.terms import drift
from pyrpart.engine.records import EPSILON, STOP, ZERO, Record
from pyrpart.engine.rows.lists import LEFT_CHILD, RIGHT_CHILD, Place, child_of, sides_at
from pyrpart.engine.search.imitation import (
    Imitation,
    Sent,
    imitate_by_bins,
    imitate_by_levels,
    imitate_by_rows,
    level_sums_by_bins,
    level_sums_by_rows,
    weigh_sides,
)
from pyrpart.engine.search.ranking import cleared_leaders, cleared_sides, join_leaders, mark_close_calls
from pyrpart.engine.search.reporting import can_report
from pyrpart.engine.search.row_cuts import midpoint
from pyrpart.engine.sums.cells import count_and_weight
from pyrpart.engine.sums.histograms import cells_of
from pyrpart.engine.workspace import Inputs, Workspace, is_summed, open_node, rows_by, size_of, training_rows
from pyrpart.kernels.compiling import inner_kernel, kernel

#: R keeps a surrogate only if its adjusted agreement exceeds this.
_LEAST_ADJUSTED = 1e-10
#: The bound of a predictor that needs no look at its rows.
_SETTLED = -1.0


@kernel
def find_surrogates(inputs: Inputs, work: Workspace, place: Place, primary: int, is_reported: bool) -> Sent:
    """Fill ``work.found`` so that its ``maxsurrogate`` best are R's. Gives the primary's two weights."""
    found = work.found
    sent, slack = _weigh_primary(inputs, work, place, primary)
    leaders = cleared_leaders(found, inputs.settings.maxsurrogate)
    for var in range(len(found.merit)):
        found.merit[var] = 0.0
        found.error[var] = 0.0
        found.bound[var] = math.inf
        if var == primary or not min(sent.left, sent.right) > 0:
            found.bound[var] = _SETTLED
        elif is_summed(inputs, work, var, place):
            found.bound[var] = _estimate(inputs, work, place, var, sent, slack, is_reported)
            join_leaders(leaders, found.merit[var] - found.error[var])

    is_sent_exact = slack == 0
    for is_first_pass in (True, False):
        # The first pass takes the predictors that the bins left open, and the second the close calls.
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
                sent = _weigh_primary_by_rows(inputs, work, place, primary)
                is_sent_exact = True
            found.merit[var] = _agreement_from_rows(inputs, work, place, var, sent)
            found.error[var] = 0.0
            if is_first_pass:
                join_leaders(leaders, found.merit[var])

    for var in range(len(found.merit)):
        found.splits[var]["improve"] = found.merit[var]
        found.splits[var]["count"] = 0
    return sent


@kernel
def _weigh_primary_by_rows(inputs: Inputs, work: Workspace, place: Place, primary: int) -> Sent:
    if not len(inputs.target.weight):
        begin, middle, end, _ = work.lists.boundaries[place.depth + 1]
        return Sent(ZERO + (middle - begin), ZERO + (end - middle), end - begin)
    rows = rows_by(inputs, work, primary, place)
    return weigh_sides(sides_at(work.lists, place.depth + 1), inputs.target.weight, rows, False)


@kernel
def _weigh_primary(inputs: Inputs, work: Workspace, place: Place, primary: int) -> tuple[Sent, float]:
    """The primary's two weights, and how far any weight that is summed from bins can be from R's."""
    if not open_node(work, place)["columns"]:
        return _weigh_primary_by_rows(inputs, work, place, primary), 0.0
    units = inputs.units
    n_left, left = count_and_weight(units, work.histograms.total[place.depth + 1, LEFT_CHILD])
    n_right, right = count_and_weight(units, work.histograms.total[place.depth + 1, RIGHT_CHILD])
    sent = Sent(left * units.weight, right * units.weight, n_left + n_right)
    if units.exact_weights:
        return sent, 0.0
    slack = drift(sent.n_rows) * (sent.left + sent.right) + sent.n_rows * units.weight
    # The heavier side is the last resort, so it must be R's.
    if abs(sent.left - sent.right) <= 2 * slack or min(sent.left, sent.right) <= slack:
        sent = _weigh_primary_by_rows(inputs, work, place, primary)
    return sent, slack


@inner_kernel
def _shares(inputs: Inputs, agreement: float, own: Sent, primary: Sent) -> tuple[float, float, float]:
    """The agreement as a share, that share adjusted for the majority's, and the minority's weight."""
    sent = primary if inputs.settings.surrogatestyle == 0 else own
    total = sent.left + sent.right
    agree = agreement / total
    majority = max(sent.left, sent.right) / total
    return agree, (agree - majority) / (1 - majority), min(sent.left, sent.right)


@kernel
def _estimate(
    inputs: Inputs, work: Workspace, place: Place, var: int, sent: Sent, slack: float, is_reported: bool
) -> float:
    """Write the surrogate if the bins settle it. Otherwise give a bound on its agreement."""
    found = work.found
    split = found.splits[var]
    imitation = _imitate_from_bins(inputs, work, place, var, slack)
    highest = max(imitation.agreement, imitation.rival)
    if highest == 0:
        return _SETTLED
    agree, adjusted, minority = _shares(inputs, highest, imitation.sent, sent)
    if slack > 0 and not minority > 4 * slack:
        return math.inf
    # The adjusted agreement is (agreement - majority) / minority, and each of the three is within the slack.
    adjusted_error = 4 * slack / minority if slack > 0 else 0.0
    if not adjusted + adjusted_error > _LEAST_ADJUSTED:
        return _SETTLED
    agree_error = 4 * slack * agree / highest
    is_clear = slack == 0 or imitation.agreement - imitation.rival > 2 * slack
    if is_clear and imitation.is_one_sided and _can_ignore_one_sided(inputs, sent, minority, is_reported):
        return _SETTLED
    # A pooled predictor's cut lies between values that only its rows know.
    if inputs.bins.is_pooled[var] or not is_clear or not adjusted - adjusted_error > _LEAST_ADJUSTED:
        return agree + agree_error
    if is_reported and not (
        can_report(inputs, agree, agree_error, sent.n_rows, True)
        and can_report(inputs, adjusted, adjusted_error, sent.n_rows, True)
    ):
        return agree + agree_error

    found.merit[var] = agree
    found.error[var] = agree_error
    split["adj"] = adjusted
    if inputs.data.levels[var] == 0:
        _cut_above_bin(inputs, work, place, var, imitation, split)
    return _SETTLED


@kernel
def _can_ignore_one_sided(inputs: Inputs, sent: Sent, minority: float, is_reported: bool) -> bool:
    """A factor that sends every level one way agrees no more than the majority does, but for R's rounding.

    R adds the same weights in two orders, and each sum errs by at most EPSILON / 2 of the total for each row.
    The 8 covers turning them into shares. Even if R keeps it, it ranks last, and so does only what the last
    resort would. But in a list of two it can displace another.
    """
    settings = inputs.settings
    noise = (sent.n_rows + 8) * EPSILON * (sent.left + sent.right) / minority
    is_last_resort = (
        settings.usesurrogate == 2 and settings.surrogatestyle == 0 and settings.maxsurrogate != 2
    )
    return noise < _LEAST_ADJUSTED or (is_last_resort and not is_reported)


@kernel
def _imitate_from_bins(inputs: Inputs, work: Workspace, place: Place, var: int, slack: float) -> Imitation:
    units = inputs.units
    children = work.histograms.cells[place.depth + 1]
    left_cells = cells_of(inputs.bins, units, children[LEFT_CHILD], var)
    right_cells = cells_of(inputs.bins, units, children[RIGHT_CHILD], var)
    levels = inputs.data.levels[var]
    if levels == 0:
        totals = work.histograms.total[place.depth + 1]
        values = inputs.bins.value[var]
        return imitate_by_bins(
            units, values, left_cells, right_cells, totals[LEFT_CHILD], totals[RIGHT_CHILD]
        )
    by_level = work.found.by_level[:levels]
    level_sums_by_bins(units, left_cells, LEFT, by_level)
    level_sums_by_bins(units, right_cells, RIGHT, by_level)
    return imitate_by_levels(by_level, 2 * slack, cleared_sides(work.found, var, levels))


@kernel
def _cut_above_bin(
    inputs: Inputs, work: Workspace, place: Place, var: int, imitation: Imitation, split: Record
) -> None:
    """The next value up may be that of a row that the primary could not place, so the parent has it."""
    cells = cells_of(inputs.bins, inputs.units, work.histograms.cells[place.depth, child_of(place)], var)
    above = imitation.last_low + 1
    while count_and_weight(inputs.units, cells[above])[0] == 0:
        above += 1
    lower = inputs.bins.value[var, imitation.last_low]
    upper = inputs.bins.value[var, above]
    if inputs.units.has_weightless_rows and above > imitation.last_low + 1:
        upper = _nearest_above(inputs.data.x[var], training_rows(work, place), lower, upper)
    split["cut"] = midpoint(lower, upper)
    split["low"] = imitation.low_side


@kernel
def _nearest_above(column: Floats, rows: Rows, lower: float, upper: float) -> float:
    """Rows of zero weight have no say in a surrogate, but its cut still lies between neighbours."""
    for row in rows:
        if lower < column[row] < upper:
            upper = column[row]
    return upper


@kernel
def _agreement_from_rows(inputs: Inputs, work: Workspace, place: Place, var: int, sent: Sent) -> float:
    """Write the surrogate, and give its agreement as a share, or 0 if it does not count."""
    column = inputs.data.x[var]
    weight = inputs.target.weight
    levels = inputs.data.levels[var]
    side = sides_at(work.lists, place.depth + 1)
    split = work.found.splits[var]
    rows = rows_by(inputs, work, var, place)
    has_all_rows = len(rows) == size_of(open_node(work, place))
    if levels:
        by_level = work.found.by_level[:levels]
        level_sums_by_rows(column, rows, side, weight, by_level)
        imitation = imitate_by_levels(by_level, 0.0, cleared_sides(work.found, var, levels))
    else:
        has_same_sums = len(weight) == 0 and has_all_rows
        own_sent = sent if has_same_sums else weigh_sides(side, weight, rows, True)
        imitation = imitate_by_rows(column, rows, side, weight, own_sent)
    if imitation.agreement == 0:
        return 0.0
    agree, split["adj"], _ = _shares(inputs, imitation.agreement, imitation.sent, sent)
    if not split["adj"] > _LEAST_ADJUSTED:
        return 0.0
    if not levels:
        lower = column[rows[imitation.last_low]]
        upper = column[rows[imitation.last_low + 1]]
        if len(weight) and inputs.units.has_weightless_rows and not has_all_rows:
            upper = _nearest_above(column, training_rows(work, place), lower, upper)
        split["cut"] = midpoint(lower, upper)
        split["low"] = imitation.low_side
    return agree
