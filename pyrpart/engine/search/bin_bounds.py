"""Bounds on a predictor's gain from its bins."""

import math

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.criteria.interface import gain_error, impurity, score, unsplit_score, wander
from pyrpart.engine.criteria.terms import Boxes, Slack, greater, lesser
from pyrpart.engine.records import ZERO, Target
from pyrpart.engine.rows.tally import Tally
from pyrpart.engine.search.bounds import (
    NO_CUT,
    add_channel,
    box_bound,
    clear_bounds,
    deviation_slack,
    first_channel,
    padded,
    score_slack,
)
from pyrpart.engine.search.groups import Groups, Taking
from pyrpart.engine.sums.cells import Units, read_cell
from pyrpart.engine.sums.histograms import add_cells
from pyrpart.kernels.compiling import inner_kernel, kernel

#: Inside a mixed bin, bounding this many cuts at once takes about as long as adding up their rows.
ROWS_A_BOX = 16
#: Within this share of the mass from either end, a mixed bin's box is too wide beside its side's mass.
_END_SHARE = 1 / 64
#: An impurity is a small difference from the spread, whose rounding and truncation are far below this share.
_SPREAD_MARGIN = 1e-6


@inner_kernel
def is_mixed(values: Floats, groups: Groups, slot: int) -> bool:
    return math.isnan(values[groups.bin[slot]])


@inner_kernel
def _rate(target: Target, tally: Tally, taking: Taking, channel: int) -> float:
    return target.altered_prior[channel] * tally.total[channel] / taking.mass


@inner_kernel
def _is_absent(tally: Tally, channel: int) -> bool:
    return len(tally.total) > 2 and tally.total[channel] == 0


@inner_kernel
def _deviation(target: Target, groups: Groups, slot: int, channel: int, rate: float) -> float:
    return target.altered_prior[channel] * groups.amount[slot, channel] - rate * groups.mass[slot]


@kernel
def bound_levels(
    target: Target, tally: Tally, groups: Groups, taking: Taking, slack: Slack, boxes: Boxes
) -> float:
    """No division of a factor's levels in two gains more than setting every level apart would.

    That gain is a sum of one term for each level, and each term is at most the gain of that level against
    all the rest.
    """
    clear_bounds(boxes, taking.slots)
    for slot in range(taking.slots):
        boxes.last_mass[slot] = groups.mass[slot]
    for channel in range(first_channel(target), len(tally.total)):
        if _is_absent(tally, channel):
            continue
        rate = _rate(target, tally, taking, channel)
        widened = deviation_slack(slack, rate)
        for slot in range(taking.slots):
            deviation = _deviation(target, groups, slot, channel, rate)
            boxes.least[slot] = deviation - widened.amount
            boxes.greatest[slot] = deviation + widened.amount
        add_channel(target, boxes, taking.slots, taking.mass, rate, widened, False)
    bound = ZERO
    for slot in range(taking.slots):
        bound += boxes.last_bound[slot]
    return padded(bound, score_slack(target, slack, _rate(target, tally, taking, 0)))


@kernel
def bound_cuts(
    target: Target,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    minbucket: int,
    slack: Slack,
    boxes: Boxes,
    bounds: Floats,
) -> float:
    """Bound the gain of the cut after each slot, where no bin is mixed. Gives the greatest bound."""
    cuts = taking.slots - 1
    mass = ZERO
    for slot in range(cuts):
        mass += groups.mass[slot]
        boxes.last_mass[slot] = mass
        boxes.last_bound[slot] = 0.0
    for channel in range(first_channel(target), len(tally.total)):
        if _is_absent(tally, channel):
            continue
        rate = _rate(target, tally, taking, channel)
        widened = deviation_slack(slack, rate)
        deviation = ZERO
        for slot in range(cuts):
            deviation += _deviation(target, groups, slot, channel, rate)
            boxes.least[slot] = deviation - widened.amount
            boxes.greatest[slot] = deviation + widened.amount
        add_channel(target, boxes, cuts, taking.mass, rate, widened, False)

    padding = score_slack(target, slack, _rate(target, tally, taking, 0))
    highest = NO_CUT
    n_low = 0
    for slot in range(cuts):
        n_low += groups.size[slot]
        is_allowed = min(n_low, taking.n_rows - n_low) >= minbucket
        bounds[slot] = padded(boxes.last_bound[slot], padding) if is_allowed else NO_CUT
        highest = greater(highest, bounds[slot])
    bounds[cuts] = NO_CUT
    return highest


@kernel
def bound_inside(
    target: Target, tally: Tally, taking: Taking, count: int, low_mass: float, slack: Slack, boxes: Boxes
) -> Floats:
    """Bound the gain of the cuts after each ``ROWS_A_BOX`` rows that are laid out next to the low side."""
    n_boxes = -(-count // ROWS_A_BOX)
    clear_bounds(boxes, n_boxes)
    for channel in range(first_channel(target), len(tally.total)):
        if _is_absent(tally, channel):
            continue
        rate = _rate(target, tally, taking, channel)
        widened = deviation_slack(slack, rate)
        prior = target.altered_prior[channel]
        amount = tally.low[channel]
        mass = low_mass
        for box in range(n_boxes):
            begin = box * ROWS_A_BOX
            boxes.first_mass[box] = mass + tally.mass[begin]
            least = math.inf
            greatest = -math.inf
            for i in range(np.uint64(begin), np.uint64(min(begin + ROWS_A_BOX, count))):
                amount += tally.amount[i] * (tally.channel[i] == channel)
                mass += tally.mass[i]
                least = lesser(least, prior * amount - rate * mass)
                greatest = greater(greatest, prior * amount - rate * mass)
            boxes.last_mass[box] = mass
            boxes.least[box] = least - widened.amount
            boxes.greatest[box] = greatest + widened.amount
        add_channel(target, boxes, n_boxes, taking.mass, rate, widened, True)
    padding = score_slack(target, slack, _rate(target, tally, taking, 0))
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
def bound_pooled_cuts(
    target: Target,
    units: Units,
    cells: Ints,
    spreads: Ints,
    values: Floats,
    spare_total: Ints,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    minbucket: int,
    slack: Slack,
    boxes: Boxes,
    bounds: Floats,
) -> float:
    """Bound the gain of the cuts inside and after each slot. Gives the greatest bound."""
    impurities = groups.key
    clear_bounds(boxes, taking.slots)
    mass = ZERO
    for slot in range(taking.slots):
        boxes.first_mass[slot] = mass if is_mixed(values, groups, slot) else mass + groups.mass[slot]
        mass += groups.mass[slot]
        boxes.last_mass[slot] = mass
        # The way that a class wanders within a bin does not depend on the impurity.
        if len(tally.total) == 1:
            impurities[slot], _ = _most_impurity(
                target, units, cells[groups.bin[slot]], spreads[groups.bin[slot]], tally.low
            )
    for channel in range(first_channel(target), len(tally.total)):
        if _is_absent(tally, channel):
            continue
        rate = _rate(target, tally, taking, channel)
        widened = deviation_slack(slack, rate)
        after = ZERO
        for slot in range(taking.slots):
            before = after
            after += _deviation(target, groups, slot, channel, rate)
            reach = widened.amount
            if is_mixed(values, groups, slot):
                # Inside a bin, the deviation stays this near to the straight line from before to after.
                reach += wander(
                    target, channel, groups.amount[slot, channel], groups.mass[slot], impurities[slot]
                )
            else:
                before = after
            boxes.least[slot] = lesser(before, after) - reach
            boxes.greatest[slot] = greater(before, after) + reach
        add_channel(target, boxes, taking.slots, taking.mass, rate, widened, True)

    padding = score_slack(target, slack, _rate(target, tally, taking, 0))
    n_low = 0
    for slot in range(taking.slots):
        fewest_low = n_low + (1 if is_mixed(values, groups, slot) else groups.size[slot])
        n_low += groups.size[slot]
        is_allowed = n_low >= minbucket and taking.n_rows - fewest_low >= minbucket
        bounds[slot] = box_bound(boxes, slot, padding) if is_allowed else NO_CUT
    for direction in (1, -1):
        _bound_end(
            target, units, cells, spreads, spare_total, tally, groups, taking,
            minbucket, slack, direction, bounds,
        )  # fmt: skip
    highest = NO_CUT
    for slot in range(taking.slots):
        highest = greater(highest, bounds[slot])
    return highest


@kernel
def _bound_end(
    target: Target,
    units: Units,
    cells: Ints,
    spreads: Ints,
    end_cell: Ints,
    tally: Tally,
    groups: Groups,
    taking: Taking,
    minbucket: int,
    slack: Slack,
    direction: int,
    bounds: Floats,
) -> None:
    """Tighten the bounds of the first slots or, with a ``direction`` of -1, of the last.

    A cut among the rows at one end gains no more than setting those rows apart from the rest, and then each
    of them apart from the others, which gains their impurity.
    """
    lightest = minbucket * units.lightest
    if not lightest > 4 * slack.mass:
        return
    rate = _rate(target, tally, taking, 0)
    unsplit = unsplit_score(target, tally.total, taking.mass)
    end_cell[:] = 0
    end_spread = 0
    slot = 0 if direction > 0 else taking.slots - 1
    for _ in range(taking.slots - 1):
        add_cells(cells[groups.bin[slot]], end_cell)
        end_spread += spreads[groups.bin[slot]]
        end_impurity, mass = _most_impurity(target, units, end_cell, end_spread, tally.low)
        tally.low[0] -= (taking.centre - units.centre) * mass
        for k in range(len(tally.total)):
            tally.high[k] = tally.total[k] - tally.low[k]
        gain = score(target, tally.low, tally.high, mass, taking.mass - mass) - unsplit + end_impurity
        error = (
            2 * gain_error(target, slack, rate, abs(gain), lightest) + 2 * abs(gain) * slack.mass / lightest
        )
        bounds[slot] = lesser(padded(gain + 2 * error, 0.0), bounds[slot])
        if mass > _END_SHARE * taking.mass:
            return
        slot += direction
