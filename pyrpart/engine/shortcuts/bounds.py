"""Upper bounds on the gain of *boxes* of neighbouring cuts, which spare most cuts from being scored.

Every criterion's gain grows with the size of the deviation, and as either side's mass shrinks. A box is
widened by the slack, so its bound holds for the sums that R computes as well as for ours.
"""

import math

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.criteria.amounts import CutBoxes, Slack, greater, lesser
from pyrpart.engine.criteria.interface import (
    add_gain_bounds,
    gain_error,
    impurity,
    score,
    unsplit_score,
    widest_deviation,
)
from pyrpart.engine.histograms.adding import add_cells
from pyrpart.engine.histograms.cells import Units, read_cell
from pyrpart.engine.nodes.running_sums import Groups, Present, RunningSums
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
def first_channel(target: Target) -> int:
    """Of two classes, the second one's deviation tells the first one's."""
    return 1 if len(target.altered_prior) == 2 else 0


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
def add_channel(
    target: Target, boxes: CutBoxes, count: int, total_mass: float, rate: float, slack: Slack, has_width: bool
) -> None:
    """Add a channel's gain at each box's last mass and, unless every box is one cut, at its first."""
    add_gain_bounds(target, boxes, count, boxes.last_mass, total_mass, rate, slack, boxes.last_bound)
    if has_width:
        add_gain_bounds(target, boxes, count, boxes.first_mass, total_mass, rate, slack, boxes.first_bound)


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
def is_wide(values: Floats, groups: Groups, group: int) -> bool:
    return math.isnan(values[groups.bin[group]])


@inner_kernel
def _rate(target: Target, running: RunningSums, present: Present, channel: int) -> float:
    return target.altered_prior[channel] * running.total[channel] / present.mass


@inner_kernel
def _is_absent(running: RunningSums, channel: int) -> bool:
    return len(running.total) > 2 and running.total[channel] == 0


@inner_kernel
def _deviation(target: Target, groups: Groups, group: int, channel: int, rate: float) -> float:
    return target.altered_prior[channel] * groups.amount[group, channel] - rate * groups.mass[group]


@kernel
def bound_levels(
    target: Target, running: RunningSums, groups: Groups, present: Present, slack: Slack, boxes: CutBoxes
) -> float:
    """No division of a factor's levels in two gains more than setting every level apart would.

    That gain is a sum of one term for each level, and each term is at most the gain of that level against
    all the rest.
    """
    clear_bounds(boxes, present.n_groups)
    for group in range(present.n_groups):
        boxes.last_mass[group] = groups.mass[group]
    for channel in range(first_channel(target), len(running.total)):
        if _is_absent(running, channel):
            continue
        rate = _rate(target, running, present, channel)
        widened = deviation_slack(slack, rate)
        for group in range(present.n_groups):
            deviation = _deviation(target, groups, group, channel, rate)
            boxes.least[group] = deviation - widened.amount
            boxes.greatest[group] = deviation + widened.amount
        add_channel(target, boxes, present.n_groups, present.mass, rate, widened, False)
    bound = ZERO
    for group in range(present.n_groups):
        bound += boxes.last_bound[group]
    return padded(bound, score_slack(target, slack, _rate(target, running, present, 0)))


@kernel
def bound_cuts(
    target: Target,
    running: RunningSums,
    groups: Groups,
    present: Present,
    minbucket: int,
    slack: Slack,
    boxes: CutBoxes,
    bounds: Floats,
) -> float:
    """Bound the gain of the cut after each group, where no bin is wide. Gives the greatest bound."""
    cuts = present.n_groups - 1
    mass = ZERO
    for group in range(cuts):
        mass += groups.mass[group]
        boxes.last_mass[group] = mass
        boxes.last_bound[group] = 0.0
    for channel in range(first_channel(target), len(running.total)):
        if _is_absent(running, channel):
            continue
        rate = _rate(target, running, present, channel)
        widened = deviation_slack(slack, rate)
        deviation = ZERO
        for group in range(cuts):
            deviation += _deviation(target, groups, group, channel, rate)
            boxes.least[group] = deviation - widened.amount
            boxes.greatest[group] = deviation + widened.amount
        add_channel(target, boxes, cuts, present.mass, rate, widened, False)

    padding = score_slack(target, slack, _rate(target, running, present, 0))
    highest = NO_CUT
    n_low = 0
    for group in range(cuts):
        n_low += groups.size[group]
        is_allowed = min(n_low, present.n_rows - n_low) >= minbucket
        bounds[group] = padded(boxes.last_bound[group], padding) if is_allowed else NO_CUT
        highest = greater(highest, bounds[group])
    bounds[cuts] = NO_CUT
    return highest


@kernel
def bound_inside(
    target: Target,
    running: RunningSums,
    present: Present,
    count: int,
    low_mass: float,
    slack: Slack,
    boxes: CutBoxes,
) -> Floats:
    """Bound the gain of the cuts after each ``ROWS_A_BOX`` rows that are laid out next to the low side."""
    n_boxes = -(-count // ROWS_A_BOX)
    clear_bounds(boxes, n_boxes)
    for channel in range(first_channel(target), len(running.total)):
        if _is_absent(running, channel):
            continue
        rate = _rate(target, running, present, channel)
        widened = deviation_slack(slack, rate)
        prior = target.altered_prior[channel]
        amount = running.low[channel]
        mass = low_mass
        for box in range(n_boxes):
            begin = box * ROWS_A_BOX
            boxes.first_mass[box] = mass + running.mass[begin]
            least = math.inf
            greatest = -math.inf
            for i in range(np.uint64(begin), np.uint64(min(begin + ROWS_A_BOX, count))):
                amount += running.amount[i] * (running.channel[i] == channel)
                mass += running.mass[i]
                least = lesser(least, prior * amount - rate * mass)
                greatest = greater(greatest, prior * amount - rate * mass)
            boxes.last_mass[box] = mass
            boxes.least[box] = least - widened.amount
            boxes.greatest[box] = greatest + widened.amount
        add_channel(target, boxes, n_boxes, present.mass, rate, widened, True)
    padding = score_slack(target, slack, _rate(target, running, present, 0))
    for box in range(n_boxes):
        boxes.last_bound[box] = box_bound(boxes, box, padding)
    return boxes.last_bound


@kernel
def _most_impurity(
    target: Target, units: Units, cell: Ints, spread_units: int, amounts: Floats
) -> tuple[float, float]:
    """At least a cell's impurity, and its mass. ``amounts`` gets its amounts, about the root's centre."""
    count, mass = read_cell(target, units, cell, amounts)
    spread = spread_units * units.spread
    margin = _SPREAD_MARGIN * spread + count * units.spread
    return max(impurity(target, amounts, mass, spread, units.centre), 0.0) + margin, mass


@kernel
def bound_quantile_bins(
    target: Target,
    units: Units,
    cells: Ints,
    spreads: Ints,
    values: Floats,
    spare_total: Ints,
    running: RunningSums,
    groups: Groups,
    present: Present,
    minbucket: int,
    slack: Slack,
    boxes: CutBoxes,
    bounds: Floats,
) -> float:
    """Bound the gain of the cuts inside and after each group. Gives the greatest bound."""
    impurities = groups.key
    clear_bounds(boxes, present.n_groups)
    mass = ZERO
    for group in range(present.n_groups):
        boxes.first_mass[group] = mass if is_wide(values, groups, group) else mass + groups.mass[group]
        mass += groups.mass[group]
        boxes.last_mass[group] = mass
        # The way that a class strays within a bin does not depend on the impurity.
        if len(running.total) == 1:
            impurities[group], _ = _most_impurity(
                target, units, cells[groups.bin[group]], spreads[groups.bin[group]], running.low
            )
    for channel in range(first_channel(target), len(running.total)):
        if _is_absent(running, channel):
            continue
        rate = _rate(target, running, present, channel)
        widened = deviation_slack(slack, rate)
        after = ZERO
        for group in range(present.n_groups):
            before = after
            after += _deviation(target, groups, group, channel, rate)
            reach = widened.amount
            if is_wide(values, groups, group):
                # Inside a bin, the deviation stays this near to the straight line from before to after.
                reach += widest_deviation(
                    target, channel, groups.amount[group, channel], groups.mass[group], impurities[group]
                )
            else:
                before = after
            boxes.least[group] = lesser(before, after) - reach
            boxes.greatest[group] = greater(before, after) + reach
        add_channel(target, boxes, present.n_groups, present.mass, rate, widened, True)

    padding = score_slack(target, slack, _rate(target, running, present, 0))
    n_low = 0
    for group in range(present.n_groups):
        fewest_low = n_low + (1 if is_wide(values, groups, group) else groups.size[group])
        n_low += groups.size[group]
        is_allowed = n_low >= minbucket and present.n_rows - fewest_low >= minbucket
        bounds[group] = box_bound(boxes, group, padding) if is_allowed else NO_CUT
    for direction in (1, -1):
        _bound_end(
            target, units, cells, spreads, spare_total, running, groups, present,
            minbucket, slack, direction, bounds,
        )  # fmt: skip
    highest = NO_CUT
    for group in range(present.n_groups):
        highest = greater(highest, bounds[group])
    return highest


@kernel
def _bound_end(
    target: Target,
    units: Units,
    cells: Ints,
    spreads: Ints,
    end_cell: Ints,
    running: RunningSums,
    groups: Groups,
    present: Present,
    minbucket: int,
    slack: Slack,
    direction: int,
    bounds: Floats,
) -> None:
    """Tighten the bounds of the first groups or, with a ``direction`` of -1, of the last.

    A cut among the rows at one end gains no more than setting those rows apart from the rest, and then each
    of them apart from the others, which gains their impurity.
    """
    lightest = minbucket * units.lightest
    if not lightest > 4 * slack.mass:
        return
    rate = _rate(target, running, present, 0)
    unsplit = unsplit_score(target, running.total, present.mass)
    end_cell[:] = 0
    end_spread = 0
    group = 0 if direction > 0 else present.n_groups - 1
    for _ in range(present.n_groups - 1):
        add_cells(cells[groups.bin[group]], end_cell)
        end_spread += spreads[groups.bin[group]]
        end_impurity, mass = _most_impurity(target, units, end_cell, end_spread, running.low)
        running.low[0] -= (present.centre - units.centre) * mass
        for k in range(len(running.total)):
            running.high[k] = running.total[k] - running.low[k]
        gain = score(target, running.low, running.high, mass, present.mass - mass) - unsplit + end_impurity
        error = (
            2 * gain_error(target, slack, rate, abs(gain), lightest) + 2 * abs(gain) * slack.mass / lightest
        )
        bounds[group] = lesser(padded(gain + 2 * error, 0.0), bounds[group])
        if mass > _END_SHARE * present.mass:
            return
        group += direction
