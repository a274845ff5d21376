"""Cheap upper bounds on a predictor's gain, which spare most cuts the exact arithmetic.

Along a predictor's order, let D be the amount on the low side less what its mass would lead one to
expect. Every criterion's gain grows with |D| and falls with the mass of either side. So the range of D
over a block of rows bounds the gain of every cut in the block, and that range takes one
addition a row. The bounds allow for their own rounding and for that of the exact sums.
"""

import math

import numpy as np

from pyrpart.arrays import Floats, Ints, Rows
from pyrpart.engine.partition import part
from pyrpart.engine.records import ANOVA, BYTE_LEVELS, GINI, ONE, ZERO, Bytes, Predictors
from pyrpart.engine.tracing import (
    CLASSES,
    GREATEST,
    LEAST,
    MASS,
    Codes,
    Scale,
    Screen,
    greater,
    lay_blocks,
    lesser,
    trace_classes,
    trace_deviation,
)
from pyrpart.rbase.jit import inner_kernel, kernel

#: Smaller nodes are searched without bounds.
FEWEST_ROWS = 24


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
    mass, least, greatest = marks[MASS], marks[LEAST], marks[GREATEST]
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
    mass, least, greatest, final = marks[MASS], marks[LEAST], marks[GREATEST], 0.0
    if scale.channels > 2:
        trace_classes(screen.codes, scale.equal_masses, rows, edges, marks, room)
    else:
        final = trace_deviation(screen.codes, scale.equal_masses, rows, edges, marks)
    for block in range(blocks + 1):
        mass[block], bounds[block] = mass[block] * scale.mass, scale.score_slack
    # Where the predictor is missing for some rows, the rest have a rate of their own.
    shift = final * scale.deviation / mass[blocks]
    slack = 2 * (scale.amount_slack + abs(shift) * scale.mass_slack)
    rate_slack = slack / mass[blocks]

    if scale.channels > 2:
        for k in range(scale.channels):
            own = marks[CLASSES + k]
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
