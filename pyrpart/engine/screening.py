"""Cheap upper bounds on a predictor's gain, which spare most cuts the exact arithmetic.

Along a predictor's order, let D be the amount on the low side less what its mass would lead one to
expect. Every criterion's gain grows with |D| and falls with the mass of either side. So the range of D
over a block of rows bounds the gain of every cut in the block, and that range takes one integer
addition a row. The bounds allow for their own rounding and for that of the exact sums.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.arrays import Floats, Ints, Rows
from pyrpart.engine.criteria import Tally, gather, has_classes
from pyrpart.engine.records import ANOVA, GINI, INFORMATION, ONE, ZERO, Target
from pyrpart.rbase.jit import allocating_kernel, kernel

#: Smaller nodes are searched without bounds.
FEWEST_ROWS = 24

_LONGEST_BLOCK = 256
_FULL_SCALE = 2.0**30
_EPSILON = 2.0**-52

Codes = NDArray[np.int32]


class Screen(NamedTuple):
    #: By row: its part of D (with three or more classes, its class), then its mass unless all are equal.
    codes: Codes
    #: How many rows come before each block. See ``lay_blocks``.
    edges: Ints
    #: By block: the mass before it, then the least and greatest D in it, or each class's mass before it.
    marks: Ints
    #: By predictor and block: the bound on the rise in score.
    bounds: Floats


class Scale(NamedTuple):
    """How to read a node's codes."""

    criterion: int
    channels: int
    #: What one unit of a coded deviation, and of a coded mass, stands for.
    deviation: float
    mass: float
    equal_masses: bool
    #: The expected amount per unit of mass.
    rate: float
    #: How far rounding can move a sum of amounts, a sum of masses, and a score.
    amount_slack: float
    mass_slack: float
    score_slack: float


@allocating_kernel
def new_screen(n: int, p: int, channels: int) -> Screen:
    blocks = min(n // 4 + 6, 160 + n // _LONGEST_BLOCK + (4 * int(math.sqrt(n)) if channels > 2 else 0))
    marks = np.empty((blocks, max(3, channels + 1)), np.int64)
    return Screen(np.empty(2 * n, np.int32), np.empty(blocks, np.int64), marks, np.empty((p, blocks)))


@kernel
def lay_blocks(count: int, minbucket: int, channels: int, edges: Ints) -> int:
    """Divide ``count`` rows into blocks, and give their number.

    Block b holds the cuts with ``edges[b]`` to ``edges[b + 1]`` rows, inclusive, on the low side. The
    first and last blocks are the cuts that ``minbucket`` forbids. Between them, blocks shorten toward
    the ends, where a few rows change a side's mass the most.
    """
    # With many classes a block's range is inferred from its totals, so it has to be shorter.
    longest = _LONGEST_BLOCK if channels <= 2 else min(_LONGEST_BLOCK, int(math.sqrt(count)) // 3 + 4)
    edges[0], edges[1], block, edge = 0, minbucket, 1, minbucket
    while block == 1 or edge < count - minbucket:
        edge = min(edge + max(4, min(longest, min(edge, count - edge) >> 3) & ~3), count - minbucket)
        block += 1
        edges[block] = edge
    edges[block + 1] = count
    return block + 1


@kernel
def encode(target: Target, rows: Rows, tally: Tally, codes: Codes) -> Scale:
    """Code a node's rows as integers."""
    criterion, count, channels = target.criterion, len(rows), len(tally.total)
    total_mass, total = gather(target, rows, tally)
    amount, mass = tally.amount[:count], tally.mass[:count]
    rate = tally.total[-1] * target.altered_prior[-1] / total_mass
    if has_classes(criterion):
        total = total_mass
        for i in range(count):
            amount[i] = mass[i] if tally.channel[i] == 1 else 0.0

    largest, heaviest, lightest = ZERO, mass[0], mass[0]
    for i in range(count):
        amount[i] -= rate * mass[i]
        largest = max(largest, abs(amount[i]))
        heaviest, lightest = max(heaviest, mass[i]), min(lightest, mass[i])

    equal = heaviest - lightest <= 8 * _EPSILON * heaviest
    unit, mass_unit = largest / _FULL_SCALE + 1e-300, heaviest / _FULL_SCALE + 1e-300
    per_unit, per_mass_unit = 1 / unit, 1 / mass_unit
    for i in range(count):
        code = np.int32(tally.channel[i]) if channels > 2 else np.int32(amount[i] * per_unit)
        if equal:
            codes[rows[i]] = code
        else:
            place = np.uint64(rows[i]) << ONE
            codes[place], codes[place + ONE] = code, np.int32(mass[i] * per_mass_unit)

    drift = (4 * count + 32) * _EPSILON
    sum_slack = drift * (abs(total) + count * largest)
    mass_slack = drift * total_mass + (0.0 if equal else count * mass_unit)
    amount_slack = sum_slack + (2 * mass_slack if channels > 2 else 2 * count * unit)
    # An anova score is a sum of squares. The others are differences of much larger terms.
    score_slack = 0.0 if criterion == ANOVA else sum_slack * (16 * channels + abs(math.log(rate + 1e-300)))
    mass_unit = heaviest if equal else mass_unit
    return Scale(criterion, channels, unit, mass_unit, equal, rate, amount_slack, mass_slack, score_slack)


@kernel
def _trace_deviation(codes: Codes, equal: bool, rows: Rows, edges: Ints, marks: Ints) -> None:
    deviation, mass = np.int64(0), np.int64(0)
    for block in range(len(edges) - 1):
        marks[block, 0], least, greatest = mass, deviation, deviation
        begin, end = np.uint64(edges[block]), np.uint64(edges[block + 1])
        if equal:
            mass = edges[block + 1]
            for i in range(begin, end):
                deviation += codes[rows[i]]
                least, greatest = min(least, deviation), max(greatest, deviation)
        else:
            for i in range(begin, end):
                place = np.uint64(rows[i]) << ONE
                deviation += codes[place]
                mass += codes[place + ONE]
                least, greatest = min(least, deviation), max(greatest, deviation)
        marks[block, 1], marks[block, 2] = least, greatest
    marks[len(edges) - 1, 0], marks[len(edges) - 1, 1] = mass, deviation


@kernel
def _trace_classes(codes: Codes, equal: bool, rows: Rows, edges: Ints, marks: Ints) -> None:
    for k in range(marks.shape[1]):
        marks[0, k] = 0
    for block in range(len(edges) - 1):
        for k in range(marks.shape[1]):
            marks[block + 1, k] = marks[block, k]
        masses, mass = marks[block + 1, 1:], marks[block, 0]
        begin, end = np.uint64(edges[block]), np.uint64(edges[block + 1])
        if equal:
            mass = edges[block + 1]
            for i in range(begin, end):
                masses[np.uint32(codes[rows[i]])] += 1
        else:
            for i in range(begin, end):
                place = np.uint64(rows[i]) << ONE
                masses[np.uint32(codes[place])] += codes[place + ONE]
                mass += codes[place + ONE]
        marks[block + 1, 0] = mass


@kernel
def _surprise(deviation: float, expected: float) -> float:
    """At least O log(O / E) - D, where O = E + D and E is at least ``expected``."""
    expected = max(expected, -deviation) + 1e-300
    return deviation * deviation * (3 * expected + deviation) / (expected * (6 * expected + 4 * deviation))


@kernel
def _channel_gain(
    logarithmic: bool, least: float, greatest: float, rate: float, low: float, high: float
) -> float:
    """Bound one channel's gain, from the range of its D and the least masses of the two sides."""
    if not logarithmic:
        return max(least * least, greatest * greatest) * ((low + high) / (low * high))
    low, high = max(rate, 0.0) * low, max(rate, 0.0) * high
    least, greatest = min(least, -1e-100), max(greatest, 1e-100)
    return max(
        _surprise(least, low) + _surprise(-least, high), _surprise(greatest, low) + _surprise(-greatest, high)
    )


@kernel
def bound_gains(scale: Scale, screen: Screen, blocks: int, var: int, rows: Rows, ties: Floats) -> float:
    """Bound the rise in score in each block of a predictor's cuts, and give the greatest bound.

    ``ties`` is the predictor's column if it has equal values, and else empty.
    """
    marks, edges, bounds = screen.marks, screen.edges[: blocks + 1], screen.bounds[var]
    if scale.channels > 2:
        _trace_classes(screen.codes, scale.equal_masses, rows, edges, marks)
    else:
        _trace_deviation(screen.codes, scale.equal_masses, rows, edges, marks)
    total = marks[blocks, 0] * scale.mass
    per_mass = scale.mass / total
    # Where the predictor is missing for some rows, the rest have a rate of their own.
    shift = marks[blocks, 1] * scale.deviation / total if scale.channels <= 2 else 0.0
    slack = 2 * (scale.amount_slack + abs(shift) * scale.mass_slack)
    rate_slack = slack / total
    logarithmic = scale.criterion != ANOVA and scale.criterion != GINI

    highest = -1.0
    for block in range(1, blocks - 1):
        before, after = marks[block, 0] * scale.mass, marks[block + 1, 0] * scale.mass
        low, high = before - scale.mass_slack, total - after - scale.mass_slack
        if scale.channels > 2:
            bound = 0.0
            for k in range(1, scale.channels + 1):
                rate, own = marks[blocks, k] * per_mass, (marks[block + 1, k] - marks[block, k]) * scale.mass
                deviation = marks[block, k] * scale.mass - rate * before
                least = deviation - rate * (after - before - own) - slack
                greatest = deviation + own * (1 - rate) + slack
                if marks[blocks, k]:
                    bound += _channel_gain(logarithmic, least, greatest, rate - rate_slack, low, high)
                else:
                    bound += 50 * slack
        else:
            least = marks[block, 1] * scale.deviation - max(shift * before, shift * after) - slack
            greatest = marks[block, 2] * scale.deviation - min(shift * before, shift * after) + slack
            rate = scale.rate + shift
            bound = _channel_gain(logarithmic, least, greatest, rate - rate_slack, low, high)
            if scale.criterion == GINI:
                bound *= 2
            elif scale.criterion == INFORMATION:
                bound += _channel_gain(True, -greatest, -least, 1 - rate - rate_slack, low, high)
        bound = bound * (1 + 1e-9) + scale.score_slack if low > 0 and high > 0 and bound >= 0 else math.inf
        if bound > highest:
            if len(ties) and ties[rows[edges[block] - 1]] == ties[rows[edges[block + 1]]]:
                bound = -1.0
            highest = max(highest, bound)
        bounds[block] = bound
    return highest
