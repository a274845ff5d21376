"""Cheap upper bounds on a predictor's gain, which spare most cuts the exact arithmetic.

Along a predictor's order, let D be the amount on the low side less what its mass would lead one to
expect. Every criterion's gain grows with |D| and falls with the mass of either side. So the range of D
over a block of rows bounds the gain of every cut in the block, and that range takes one
addition a row. The bounds allow for their own rounding and for that of the exact sums.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.arrays import Floats, Ints, Rows
from pyrpart.engine.criteria import Tally, gather, has_classes
from pyrpart.engine.partition import part
from pyrpart.engine.records import ANOVA, BYTE_LEVELS, GINI, ONE, ZERO, Bytes, Predictors, Target
from pyrpart.rbase.jit import allocating_kernel, inner_kernel, kernel

#: Smaller nodes are searched without bounds.
FEWEST_ROWS = 24

_LONGEST_BLOCK = 256
_EPSILON = 2.0**-52
#: The precision of a code. Single precision keeps a node's codes in the processor's cache.
_CODE_EPSILON = 2.0**-23

Codes = NDArray[np.float32]

# Lines of ``Screen.marks``. With three or more classes, each one's mass before the block follows.
_MASS = 0
_LEAST = 1
_GREATEST = 2
_CLASSES = 3


class Screen(NamedTuple):
    #: By row: its part of D (with three or more classes, its class), then its mass unless all are equal.
    codes: Codes
    #: How many rows come before each block. See ``lay_blocks``.
    edges: Ints
    #: By block: the mass before it, and the least and the greatest D in it.
    marks: Floats
    #: By predictor and block: the bound on the rise in score.
    bounds: Floats


class Scale(NamedTuple):
    """How to read a node's codes."""

    criterion: int
    channels: int
    #: What a coded deviation of 1, and a coded mass of 1, stand for.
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
    marks = np.empty((_CLASSES + channels, blocks))
    return Screen(np.empty(2 * n, np.float32), np.empty(blocks, np.int64), marks, np.empty((p, blocks)))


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
    """Code a node's rows."""
    criterion, count, channels = target.criterion, len(rows), len(tally.total)
    total_mass, total = gather(target, rows, tally)
    amount, mass = tally.amount[:count], tally.mass[:count]
    rate = tally.total[-1] * target.altered_prior[-1] / total_mass
    if has_classes(criterion):
        total = total_mass
        for i in range(count):
            amount[i] = mass[i] * (tally.channel[i] == 1)

    size, unequal = ZERO, 0
    for i in range(count):
        amount[i] -= rate * mass[i]
        unequal += abs(mass[i] - mass[0]) > 8 * _EPSILON * mass[0]
    for i in range(count):
        size += abs(amount[i])
    unit, mass_unit = size / count + 1e-300, total_mass / count + 1e-300
    per_unit, per_mass_unit = 1 / unit, 1 / mass_unit
    for i in range(count):
        code = tally.channel[i] if channels > 2 else amount[i] * per_unit
        if unequal:
            place = np.uint64(rows[i]) << ONE
            codes[place], codes[place + ONE] = code, mass[i] * per_mass_unit
        else:
            codes[rows[i]] = code

    drift = (4 * count + 32) * _EPSILON
    sum_slack = drift * (abs(total) + size)
    mass_slack = (drift + _CODE_EPSILON * (unequal > 0)) * total_mass
    amount_slack = sum_slack + (2 * mass_slack if channels > 2 else _CODE_EPSILON * size)
    # An anova score is a sum of squares. The others are differences of much larger terms.
    score_slack = 0.0 if criterion == ANOVA else sum_slack * (16 * channels + abs(math.log(rate + 1e-300)))
    return Scale(
        criterion, channels, unit, mass_unit, unequal == 0, rate, amount_slack, mass_slack, score_slack
    )


@kernel
def _trace_deviation(codes: Codes, equal: bool, rows: Rows, edges: Ints, marks: Floats) -> float:
    """Mark each block's mass and range of D, as coded. Gives the final D."""
    deviation = mass = ZERO
    for block in range(len(edges) - 1):
        marks[_MASS, block], least, greatest = mass, deviation, deviation
        begin, end = np.uint64(edges[block]), np.uint64(edges[block + 1])
        if equal:
            mass = ZERO + edges[block + 1]
            for i in range(begin, end):
                deviation += codes[rows[i]]
                least, greatest = lesser(least, deviation), greater(greatest, deviation)
        else:
            for i in range(begin, end):
                place = np.uint64(rows[i]) << ONE
                deviation += codes[place]
                mass += codes[place + ONE]
                least, greatest = lesser(least, deviation), greater(greatest, deviation)
        marks[_LEAST, block], marks[_GREATEST, block] = least, greatest
    marks[_MASS, len(edges) - 1] = mass
    return deviation


@kernel
def _trace_classes(codes: Codes, equal: bool, rows: Rows, edges: Ints, marks: Floats, masses: Floats) -> None:
    """Mark the mass before each block, in all and by class, as coded."""
    mass, begin = ZERO, np.uint64(0)
    for k in range(len(masses)):
        masses[k] = 0.0
    for block in range(len(edges)):
        end = np.uint64(edges[block])
        if equal:
            mass = ZERO + edges[block]
            for i in range(begin, end):
                masses[np.uint32(codes[rows[i]])] += 1
        else:
            for i in range(begin, end):
                place = np.uint64(rows[i]) << ONE
                masses[np.uint32(codes[place])] += codes[place + ONE]
                mass += codes[place + ONE]
        marks[_MASS, block], begin = mass, end
        for k in range(len(masses)):
            marks[_CLASSES + k, block] = masses[k]


# Unlike min and max, these compile to one instruction, as they make no promise about NaN.
@inner_kernel
def lesser(a: float, b: float) -> float:
    return a if a < b else b


@inner_kernel
def greater(a: float, b: float) -> float:
    return a if a > b else b


@inner_kernel
def _surprise(deviation: float, expected: float) -> float:
    """At least O log(O / E) - D, where O = E + D. Below O = 0 it follows its tangent, and so stays convex."""
    possible = greater(deviation, -expected)
    curve = possible * possible * (3 * expected + possible) / (expected * (6 * expected + 4 * possible))
    return curve + 3.5 * (possible - deviation)


@inner_kernel
def _surprises(least: float, greatest: float, low: float, high: float) -> float:
    below = _surprise(least, low) + _surprise(-least, high)
    return greater(below, _surprise(greatest, low) + _surprise(-greatest, high))


@kernel
def _add_channel(scale: Scale, marks: Floats, blocks: int, rate: float, sign: float, bounds: Floats) -> None:
    """Add a channel's gain to each block's bound. Being convex, it peaks at a corner of the block.

    The channel has this expected ``rate``, and its D is ``sign`` times that in ``marks``.
    """
    mass, least, greatest = marks[_MASS], marks[_LEAST], marks[_GREATEST]
    total, slack = mass[blocks] - scale.mass_slack, scale.mass_slack
    if scale.criterion in (ANOVA, GINI):
        for block in range(1, blocks - 1):
            before, after = mass[block], mass[block + 1]
            product = lesser((before - slack) * (total - before), (after - slack) * (total - after))
            furthest = greater(-least[block], greatest[block])
            bounds[block] += furthest * furthest * total / product
        return
    rate = max(rate, 1e-100)
    for block in range(1, blocks - 1):
        before, after = mass[block], mass[block + 1]
        one, other = sign * lesser(least[block], -1e-100), sign * greater(greatest[block], 1e-100)
        early = _surprises(one, other, rate * (before - slack), rate * (total - before))
        bounds[block] += greater(
            early, _surprises(one, other, rate * (after - slack), rate * (total - after))
        )


@kernel
def _bound_blocks(
    scale: Scale, screen: Screen, blocks: int, var: int, rows: Rows, ties: Floats, room: Floats
) -> float:
    """Bound the rise in score in each block of a predictor's cuts, and give the greatest bound.

    ``ties`` is the predictor's column if it has equal values, else empty. ``room`` is for class sums.
    """
    marks, edges, bounds = screen.marks, screen.edges[: blocks + 1], screen.bounds[var]
    mass, least, greatest, final = marks[_MASS], marks[_LEAST], marks[_GREATEST], 0.0
    if scale.channels > 2:
        _trace_classes(screen.codes, scale.equal_masses, rows, edges, marks, room)
    else:
        final = _trace_deviation(screen.codes, scale.equal_masses, rows, edges, marks)
    for block in range(blocks + 1):
        mass[block], bounds[block] = mass[block] * scale.mass, scale.score_slack
    # Where the predictor is missing for some rows, the rest have a rate of their own.
    shift = final * scale.deviation / mass[blocks]
    slack = 2 * (scale.amount_slack + abs(shift) * scale.mass_slack)
    rate_slack = slack / mass[blocks]

    if scale.channels > 2:
        for k in range(scale.channels):
            own = marks[_CLASSES + k]
            rate = own[blocks] * scale.mass / mass[blocks]
            for block in range(1, blocks - 1):
                least[block] = own[block] * scale.mass * (1 - rate) - slack
                greatest[block] = own[block + 1] * scale.mass * (1 - rate) + slack
                least[block] -= rate * (mass[block + 1] - own[block + 1] * scale.mass)
                greatest[block] -= rate * (mass[block] - own[block] * scale.mass)
            if rate > 0:
                _add_channel(scale, marks, blocks, rate - rate_slack, 1.0, bounds)
    else:
        for block in range(1, blocks - 1):
            before, after = shift * mass[block], shift * mass[block + 1]
            least[block] = least[block] * scale.deviation - greater(before, after) - slack
            greatest[block] = greatest[block] * scale.deviation - lesser(before, after) + slack
        _add_channel(scale, marks, blocks, scale.rate + shift - rate_slack, 1.0, bounds)
        if scale.channels == 2:
            _add_channel(scale, marks, blocks, 1 - scale.rate - shift - rate_slack, -1.0, bounds)

    highest, most = -1.0, mass[blocks] - scale.mass_slack
    for block in range(1, blocks - 1):
        sound = (mass[block] > scale.mass_slack) & (mass[block + 1] < most) & (bounds[block] >= 0)
        bounds[block] = bounds[block] * (1 + 1e-6) if sound else math.inf
    for block in range(1, blocks - 1):
        if (
            len(ties)
            and bounds[block] > highest
            and ties[rows[edges[block] - 1]] == ties[rows[edges[block + 1]]]
        ):
            bounds[block] = -1.0
        highest = greater(highest, bounds[block])
    return highest


@kernel
def _bound_levels(scale: Scale, codes: Codes, level_of: Bytes, rows: Rows, sums: Floats) -> float:
    """No division of a factor's levels in two gains more than setting every level apart would."""
    for level in range(len(sums)):
        sums[level, 0] = sums[level, 1] = 0.0
    shift = np.uint64(not scale.equal_masses)
    for row in rows:
        code, place = level_of[row], np.uint64(row) << shift
        # The trace of mass marks a level as present even if it weighs nothing.
        sums[code, 0] += codes[place]
        sums[code, 1] += 1.0 if scale.equal_masses else codes[place + ONE] + 1e-30

    # About the node's rate rather than these rows' own, which can only add to the sum.
    bound, slack = ZERO + scale.score_slack, 2 * scale.amount_slack
    for level in range(len(sums)):
        deviation, mass = sums[level, 0] * scale.deviation, sums[level, 1] * scale.mass - scale.mass_slack
        furthest = abs(deviation) + slack + 1e-100
        if sums[level, 1] and not mass > 0:
            return math.inf
        if sums[level, 1] and scale.criterion in (ANOVA, GINI):
            bound += furthest * furthest / mass * scale.channels
        elif sums[level, 1]:
            for channel in range(scale.channels):
                expected = max((1 - scale.rate if channel else scale.rate) * mass - slack, 1e-100)
                bound += greater(_surprise(furthest, expected), _surprise(-furthest, expected))
    return bound * (1 + 1e-6) if bound >= 0 else math.inf


@kernel
def bound_predictors(
    data: Predictors,
    scale: Scale,
    screen: Screen,
    order: Rows,
    span: Ints,
    minbucket: int,
    room: Floats,
    by_level: Floats,
    promise: Floats,
) -> None:
    """Lower each predictor's ``promise``, if positive and worth it, to a bound on its rise in score."""
    laid_for = blocks = 0
    for var in range(len(data.x)):
        rows, levels = order[var, part(span, var)], data.levels[var]
        if promise[var] > 0 and 0 < levels <= min(BYTE_LEVELS, len(rows) // 16) and scale.channels <= 2:
            promise[var] = _bound_levels(scale, screen.codes, data.level[var], rows, by_level[:levels])
        elif promise[var] > 0 and levels == 0:
            ties = data.x[var, : data.x.shape[1] if data.tied[var] else 0]
            if len(rows) != laid_for:
                laid_for, blocks = len(rows), lay_blocks(len(rows), minbucket, scale.channels, screen.edges)
            promise[var] = _bound_blocks(scale, screen, blocks, var, rows, ties, room)
