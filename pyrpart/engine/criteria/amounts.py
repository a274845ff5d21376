"""The terms in which every criterion is written.

To score cuts, a criterion sees a row as an *amount* added to one *channel*, and a *mass*:

================  ===========  ============  =================
                  channel      amount        mass
================  ===========  ============  =================
anova             0            (y - mean) w  w
classes           the class    w             altered prior × w
poisson, tweedie  0            y × w         exposure × w
================  ===========  ============  =================

A group's *rate* is its amount over its mass. A cut's *gain* is its score less the score without a cut. Its
*deviation* D is the amount on its low side, less what that side's mass would hold at the node's rate.
A row's *spread* is its weighted risk about the root's mean. A group's *impurity* is what it would gain by
giving each row a leaf of its own.
"""

import math
from typing import NamedTuple

from pyrpart.common.arrays import Floats
from pyrpart.engine.records import EPSILON, ZERO
from pyrpart.kernels.compiling import inner_kernel

#: x log x moves by less than this many times δ when x moves by δ, if δ is at least EPSILON of x's range:
#: its slope there is at most 1 + |log EPSILON|, which is 37.
LOG_SLOPE = 40.0
#: Taken from a divisor, so that one too small to keep its digits gives an infinite bound.
_UNDERFLOW = 1e-300


class Slack(NamedTuple):
    """How far a sum of amounts, and a sum of masses, can be from the one that R computes."""

    amount: float
    mass: float


NO_SLACK = Slack(0.0, 0.0)


class GroupSums(NamedTuple):
    """Of some rows. The spread, and any centred amounts, are about ``centre``, the root's mean."""

    #: By channel.
    amounts: Floats
    mass: float
    spread: float
    centre: float


class Channel(NamedTuple):
    """One channel in a node: the mass of all the rows, its rate, and the slack in a deviation."""

    mass: float
    rate: float
    slack: Slack


class CutBoxes(NamedTuple):
    """Sets of neighbouring cuts, each known only by the range of its deviation and of its low side's mass."""

    least: Floats
    greatest: Floats
    #: The low side's mass at the first cut and at the last.
    first_mass: Floats
    last_mass: Floats
    #: The bounds on the gain at those two masses.
    first_bound: Floats
    last_bound: Floats


@inner_kernel
def drift(count: int) -> float:
    """How far two ways of summing one side of ``count`` rows can differ, as a share of the terms' total size.

    Each addition errs by at most EPSILON / 2 of that size. A high side takes up to 2 × count of them, since
    it is the total less the low side, and centring on a rounded mean costs as much again. That is so for
    both ways. The 32 covers the few operations that make a term.
    """
    return (4 * count + 32) * EPSILON


@inner_kernel
def weight_of(weight: Floats, row: int) -> float:
    return weight[row] if len(weight) else 1.0


@inner_kernel
def log(value: float) -> float:
    """The C library's logarithm, which Python's is too, except that it raises."""
    if value > 0:
        return math.log(value)
    return -math.inf if value == 0 else math.nan


# Unlike min and max, these compile to one instruction. They give ``b`` if either is NaN.
@inner_kernel
def lesser(a: float, b: float) -> float:
    return a if a < b else b


@inner_kernel
def greater(a: float, b: float) -> float:
    return a if a > b else b


@inner_kernel
def least_masses(low: float, channel: Channel) -> tuple[float, float]:
    """The least that R could find on each side. If one is 0, any bound that divides by it is infinite."""
    return greater(low - channel.slack.mass, ZERO), greater(channel.mass - low - channel.slack.mass, ZERO)


@inner_kernel
def squares_bound(least: float, greatest: float, low_mass: float, channel: Channel) -> float:
    """The between-groups sum of squares, D² / low + D² / high, at the worse end of a range of D."""
    low, high = least_masses(low_mass, channel)
    furthest = greater(-least, greatest)
    return furthest * furthest / (low * high) * (low + high)


@inner_kernel
def _likelihood_term(deviation: float, expected: float) -> float:
    """At least O log(O / E) - D for an observed O = E + D, and convex in D and E.

    With u = D / E, the Padé inequality (1 + u) log(1 + u) - u <= u² (3 + u) / (6 + 4u) holds for u >= -1.
    A box's corner can lie below that, where the bound goes on along its tangent, whose slope is -3.5.
    """
    possible = greater(deviation, -expected)
    divisor = greater(expected * (6 * expected + 4 * possible) - _UNDERFLOW, ZERO)
    curve = possible / divisor * (3 * expected + possible) * possible
    return curve + 3.5 * (possible - deviation)


@inner_kernel
def likelihood_bound(least: float, greatest: float, low_mass: float, channel: Channel) -> float:
    """At least the log likelihood ratio of two rates against one, at the worse end of a range of D."""
    low, high = least_masses(low_mass, channel)
    expected_low = greater(channel.rate * low - channel.slack.amount, ZERO)
    expected_high = greater(channel.rate * high - channel.slack.amount, ZERO)
    at_least = _likelihood_term(least, expected_low) + _likelihood_term(-least, expected_high)
    at_greatest = _likelihood_term(greatest, expected_low) + _likelihood_term(-greatest, expected_high)
    return greater(at_least, at_greatest)


@inner_kernel
def is_near(one: float, other: float, tolerance: float) -> bool:
    """Whether R might order two complexities otherwise, if each of its own is within ``tolerance``."""
    return tolerance > 0 and abs(one - other) <= 2 * tolerance
