"""Upper bounds on the gain of boxes of neighbouring cuts, which spare most cuts from being scored.

Every criterion's gain grows with the size of the deviation, and as either side's mass shrinks. A box is
widened by the slack, so its bound holds for the sums that R computes as well as for ours.
"""

import math

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.engine.criteria.interface import add_gain_bounds, gain_error
from pyrpart.engine.criteria.terms import Boxes, Slack, greater
from pyrpart.engine.records import Target
from pyrpart.kernels.compiling import inner_kernel

#: The bound of a box without an allowed cut. No search wants so little.
NO_CUT = -1.0
#: Far more than the rounding of a bound's own few operations, and too little to let many more cuts through.
_HEADROOM = 1 + 1e-9


def new_boxes(count: int) -> Boxes:
    return Boxes(*[np.empty(count) for _ in Boxes._fields])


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
def clear_bounds(boxes: Boxes, count: int) -> None:
    for box in range(count):
        boxes.first_bound[box] = 0.0
        boxes.last_bound[box] = 0.0


@inner_kernel
def add_channel(
    target: Target, boxes: Boxes, count: int, total_mass: float, rate: float, slack: Slack, has_width: bool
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
def box_bound(boxes: Boxes, box: int, padding: float) -> float:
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
