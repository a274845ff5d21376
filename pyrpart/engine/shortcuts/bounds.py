"""Upper bounds on the gain of *boxes* of neighbouring cuts, which spare most cuts from being scored.

Every criterion's gain grows with the size of the deviation, and as either side's mass shrinks. A box is
widened by the slack, so its bound holds for the sums that R computes as well as for ours.
"""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.criteria.amounts import Channel, CutBoxes, GroupSums, Slack, greater, lesser
from pyrpart.engine.criteria.interface import (
    add_gain_bounds,
    error_of_gain,
    gain_error,
    impurity,
    score,
    unsplit_score,
    widest_deviation,
)
from pyrpart.engine.histograms.cells import Units, add_cells, read_cell
from pyrpart.engine.nodes.running_sums import GroupSearch
from pyrpart.engine.records import ZERO, Target
from pyrpart.kernels.compiling import inner_kernel, kernel

#: The bound of a box without an allowed cut. No search wants so little.
NO_CUT = -1.0
#: Far more than the rounding of a bound's own few operations, and too little to let many more cuts through.
_HEADROOM = 1 + 1e-9
#: Inside a wide bin, bounding this many cuts at once takes about as long as adding up their rows.
ROWS_A_BOX = 16
#: Within this share of the mass from either end, a wide bin's box is too large beside its side's mass.
_END_SHARE = 1 / 64
#: An impurity is a small difference from the spread, whose rounding and truncation are far below this share.
_SPREAD_MARGIN = 1e-6


def new_boxes(count: int) -> CutBoxes:
    return CutBoxes(*[np.empty(count) for _ in CutBoxes._fields])


@inner_kernel
def deviation_slack(slack: Slack, rate: float) -> Slack:
    """A deviation is amount - rate × mass, and the rate's own error adds as much again."""
    return Slack(2 * (slack.amount + abs(rate) * slack.mass), slack.mass)


@inner_kernel
def score_slack(target: Target, slack: Slack, rate: float) -> float:
    """R's two sides need not add up to the total whose score it subtracts. This is the most that changes."""
    return gain_error(target, slack, rate, 0.0, math.inf)


@inner_kernel
def clear_bounds(boxes: CutBoxes, count: int) -> None:
    for box in range(count):
        boxes.first_bound[box] = 0.0
        boxes.last_bound[box] = 0.0


@inner_kernel
def add_channel(target: Target, boxes: CutBoxes, count: int, channel: Channel, has_width: bool) -> None:
    """Add a channel's gain at each box's last mass and, unless every box is one cut, at its first."""
    add_gain_bounds(target, boxes, boxes.last_mass, channel, boxes.last_bound[:count])
    if has_width:
        add_gain_bounds(target, boxes, boxes.first_mass, channel, boxes.first_bound[:count])


@inner_kernel
def padded(bound: float, padding: float) -> float:
    """A bound with its headroom. One that is NaN, from a side that may have no mass, rules nothing out."""
    return bound * _HEADROOM + padding if bound >= 0 else math.inf


@inner_kernel
def box_bound(boxes: CutBoxes, box: int, padding: float) -> float:
    return greater(padded(boxes.first_bound[box], padding), padded(boxes.last_bound[box], padding))


@inner_kernel
def last_wanted(bounds: Floats, wanted: float) -> int:
    """The last box whose bound reaches ``wanted``, or -1."""
    last = len(bounds) - 1
    while last >= 0 and bounds[last] < wanted:
        last -= 1
    return last


@inner_kernel
def any_between(bounds: Floats, wanted: float, tried: float) -> bool:
    """Whether some box that was too low to be tried is now wanted."""
    found = False
    for bound in bounds:
        found |= (wanted <= bound) & (bound < tried)
    return found


# Boxes from a predictor's bins


@inner_kernel
def _rate(search: GroupSearch, k: int) -> float:
    return search.target.altered_prior[k] * search.running.total[k] / search.mass


@inner_kernel
def _channel(search: GroupSearch, k: int, slack: Slack) -> Channel:
    return Channel(search.mass, _rate(search, k), deviation_slack(slack, _rate(search, k)))


@inner_kernel
def _is_needed(search: GroupSearch, k: int) -> bool:
    """Of two classes, the second one's deviation tells the first one's. Of more, an absent one has none."""
    total = search.running.total
    return k == len(total) - 1 if len(total) <= 2 else total[k] != 0


@inner_kernel
def _padding(search: GroupSearch, slack: Slack) -> float:
    return score_slack(search.target, slack, _rate(search, 0))


@inner_kernel
def _deviation(search: GroupSearch, group: int, k: int, rate: float) -> float:
    groups = search.groups
    return search.target.altered_prior[k] * groups.amount[group, k] - rate * groups.mass[group]


@inner_kernel
def _bound_singly(search: GroupSearch, count: int, is_alone: bool, slack: Slack, boxes: CutBoxes) -> Floats:
    """Bound the gain of parting each of the first groups from the rest: alone, or with those before it."""
    mass = ZERO
    for group in range(count):
        mass = (ZERO if is_alone else mass) + search.groups.mass[group]
        boxes.last_mass[group] = mass
        boxes.last_bound[group] = 0.0
    for k in range(len(search.running.total)):
        if not _is_needed(search, k):
            continue
        channel = _channel(search, k, slack)
        deviation = ZERO
        for group in range(count):
            deviation = (ZERO if is_alone else deviation) + _deviation(search, group, k, channel.rate)
            boxes.least[group] = deviation - channel.slack.amount
            boxes.greatest[group] = deviation + channel.slack.amount
        add_channel(search.target, boxes, count, channel, False)
    return boxes.last_bound[:count]


@kernel
def bound_levels(search: GroupSearch, slack: Slack, boxes: CutBoxes) -> float:
    """No division of a factor's levels in two gains more than setting every level apart would.

    That gain is a sum of one term for each level, and each term is at most the gain of that level against
    all the rest.
    """
    bound = ZERO
    for term in _bound_singly(search, search.n_groups, True, slack, boxes):
        bound += term
    return padded(bound, _padding(search, slack))


@kernel
def bound_cuts(search: GroupSearch, slack: Slack, boxes: CutBoxes, bounds: Floats) -> float:
    """Bound the gain of the cut after each group, where no bin is wide. Gives the greatest bound."""
    cuts = search.n_groups - 1
    unpadded = _bound_singly(search, cuts, False, slack, boxes)
    padding = _padding(search, slack)
    highest = NO_CUT
    n_low = 0
    for group in range(cuts):
        n_low += search.groups.size[group]
        is_allowed = min(n_low, search.n_rows - n_low) >= search.minbucket
        bounds[group] = padded(unpadded[group], padding) if is_allowed else NO_CUT
        highest = greater(highest, bounds[group])
    bounds[cuts] = NO_CUT
    return highest


@kernel
def bound_inside(search: GroupSearch, count: int, low_mass: float, slack: Slack, boxes: CutBoxes) -> Floats:
    """Bound the gain of the cuts after each ``ROWS_A_BOX`` rows that are laid out next to the low side."""
    running = search.running
    n_boxes = -(-count // ROWS_A_BOX)
    clear_bounds(boxes, n_boxes)
    for k in range(len(running.total)):
        if not _is_needed(search, k):
            continue
        channel = _channel(search, k, slack)
        prior = search.target.altered_prior[k]
        amount = running.low[k]
        mass = low_mass
        for box in range(n_boxes):
            begin = box * ROWS_A_BOX
            boxes.first_mass[box] = mass + running.mass[begin]
            least = math.inf
            greatest = -math.inf
            for i in range(np.uint64(begin), np.uint64(min(begin + ROWS_A_BOX, count))):
                amount += running.amount[i] * (running.channel[i] == k)
                mass += running.mass[i]
                least = lesser(least, prior * amount - channel.rate * mass)
                greatest = greater(greatest, prior * amount - channel.rate * mass)
            boxes.last_mass[box] = mass
            boxes.least[box] = least - channel.slack.amount
            boxes.greatest[box] = greatest + channel.slack.amount
        add_channel(search.target, boxes, n_boxes, channel, True)
    padding = _padding(search, slack)
    for box in range(n_boxes):
        boxes.last_bound[box] = box_bound(boxes, box, padding)
    return boxes.last_bound


class QuantileBins(NamedTuple):
    """One predictor's, at one node."""

    units: Units
    #: By bin.
    cells: Ints
    spreads: Ints
    values: Floats
    spare_cell: Ints


@inner_kernel
def is_wide(search: GroupSearch, values: Floats, group: int) -> bool:
    return math.isnan(values[search.groups.bin[group]])


@kernel
def _most_impurity(search: GroupSearch, units: Units, cell: Ints, spread_units: int) -> tuple[float, float]:
    """At least a cell's impurity, and its mass. The low side gets its amounts, about the root's centre."""
    count, mass = read_cell(search.target, units, cell, search.running.low)
    sums = GroupSums(search.running.low, mass, spread_units * units.spread, units.centre)
    margin = _SPREAD_MARGIN * sums.spread + count * units.spread
    return max(impurity(search.target, sums), 0.0) + margin, mass


@kernel
def bound_quantile_bins(
    search: GroupSearch, bins: QuantileBins, slack: Slack, boxes: CutBoxes, bounds: Floats
) -> float:
    """Bound the gain of the cuts inside and after each group. Gives the greatest bound."""
    target, running, groups, minbucket, n_groups = search[:5]
    impurities = groups.key
    clear_bounds(boxes, n_groups)
    mass = ZERO
    for group in range(n_groups):
        boxes.first_mass[group] = mass if is_wide(search, bins.values, group) else mass + groups.mass[group]
        mass += groups.mass[group]
        boxes.last_mass[group] = mass
        # The way that a class strays within a bin does not depend on the impurity.
        if len(running.total) == 1:
            at = groups.bin[group]
            impurities[group], _ = _most_impurity(search, bins.units, bins.cells[at], bins.spreads[at])
    for k in range(len(running.total)):
        if not _is_needed(search, k):
            continue
        channel = _channel(search, k, slack)
        after = ZERO
        for group in range(n_groups):
            before = after
            after += _deviation(search, group, k, channel.rate)
            reach = channel.slack.amount
            if is_wide(search, bins.values, group):
                # Inside a bin, the deviation stays this near to the straight line from before to after.
                amount = groups.amount[group, k]
                reach += widest_deviation(target, k, amount, groups.mass[group], impurities[group])
            else:
                before = after
            boxes.least[group] = lesser(before, after) - reach
            boxes.greatest[group] = greater(before, after) + reach
        add_channel(target, boxes, n_groups, channel, True)

    padding = _padding(search, slack)
    n_low = 0
    for group in range(n_groups):
        fewest_low = n_low + (1 if is_wide(search, bins.values, group) else groups.size[group])
        n_low += groups.size[group]
        is_allowed = n_low >= minbucket and search.n_rows - fewest_low >= minbucket
        bounds[group] = box_bound(boxes, group, padding) if is_allowed else NO_CUT
    for direction in (1, -1):
        _bound_end(search, bins, slack, direction, bounds)
    highest = NO_CUT
    for bound in bounds:
        highest = greater(highest, bound)
    return highest


@kernel
def _bound_end(search: GroupSearch, bins: QuantileBins, slack: Slack, direction: int, bounds: Floats) -> None:
    """Tighten the bounds of the first groups or, with a ``direction`` of -1, of the last.

    A cut among the rows at one end gains no more than setting those rows apart from the rest, and then each
    of them apart from the others, which gains their impurity.
    """
    target, running, groups, minbucket, n_groups = search[:5]
    lightest = minbucket * bins.units.lightest
    if not lightest > 4 * slack.mass:
        return
    unsplit = unsplit_score(target, running.total, search.mass)
    end_cell = bins.spare_cell
    end_cell[:] = 0
    end_spread = 0
    group = 0 if direction > 0 else n_groups - 1
    for _ in range(n_groups - 1):
        add_cells(bins.cells[groups.bin[group]], end_cell)
        end_spread += bins.spreads[groups.bin[group]]
        end_impurity, mass = _most_impurity(search, bins.units, end_cell, end_spread)
        running.low[0] -= (search.centre - bins.units.centre) * mass
        for k in range(len(running.total)):
            running.high[k] = running.total[k] - running.low[k]
        gain = score(target, running.low, running.high, mass, search.mass - mass) - unsplit + end_impurity
        error = error_of_gain(target, slack, _rate(search, 0), abs(gain), lightest)
        bounds[group] = lesser(padded(gain + 2 * error, 0.0), bounds[group])
        if mass > _END_SHARE * search.mass:
            return
        group += direction
