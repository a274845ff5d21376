"""Bounds on a predictor's cuts from its sorted rows, for predictors that are not summed in this node.

The rows are taken in blocks. The range of the deviation over a block takes one addition a row, and makes a
box. ``predictor_bounds.py`` then scores only the blocks that could hold the best cut.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.criteria.amounts import Channel, CutBoxes, Slack, drift, greater, lesser, weight_of
from pyrpart.engine.criteria.interface import has_classes, is_centred
from pyrpart.engine.nodes.running_sums import RunningSums, SortedRows, gather
from pyrpart.engine.records import EPSILON, ONE, ZERO, Matrix, Target
from pyrpart.engine.shortcuts.bounds import (
    NO_CUT,
    add_channel,
    box_bound,
    clear_bounds,
    deviation_slack,
    score_slack,
)
from pyrpart.kernels.compiling import inner_kernel, kernel

#: Shorter blocks take longer to bound than their rows take to trace, and longer ones let too many cuts
#: through.
_SHORTEST_BLOCK = 4
_LONGEST_BLOCK = 256
#: A block is at most this share of the rows between it and the nearer end, so that its masses vary little.
_BLOCK_SHARE = 8
#: The precision of a row's code. Single precision keeps a node's codes in the processor's cache.
_CODE_EPSILON = 2.0**-23
#: Added to a unit so that it is never 0.
_TINY = 1e-300

_RowCodes = Annotated[NDArray[np.float32], 1]


class Screen(NamedTuple):
    #: By row: its part of the deviation or, with three or more classes, its class. Then its mass, unless all
    #: are equal.
    codes: _RowCodes
    #: Block b holds the cuts with ``edges[b]`` to ``edges[b + 1]`` rows, inclusive, on the low side.
    edges: Ints
    #: With three or more classes, by class and edge: the class's mass below it, and lastly in all.
    class_mass: Matrix
    #: By predictor and block.
    bounds: Matrix


class CodeScale(NamedTuple):
    """How to read one node's codes."""

    #: What a coded deviation of 1, and a coded mass of 1, stand for.
    deviation: float
    mass: float
    equal_masses: bool
    #: Of the last channel.
    rate: float
    slack: Slack
    padding: float


def _most_blocks(n: int, channels: int) -> int:
    """Blocks grow by an eighth from each end, and so take under 80 steps to reach their full length.

    Rounding a length down can nearly halve it.
    """
    return min(n // _SHORTEST_BLOCK + 2, 160 + 2 * n // _longest_block(n, channels) + 2 * n // _LONGEST_BLOCK)


def new_screen(n: int, room: int, p: int, channels: int) -> Screen:
    blocks = _most_blocks(room, channels)
    class_mass = np.empty((channels, blocks + 2))
    return Screen(
        np.empty(2 * n, np.float32), np.empty(blocks + 1, np.int64), class_mass, np.empty((p, blocks))
    )


@inner_kernel
def _longest_block(count: int, channels: int) -> int:
    """With many classes a block's range comes from its totals, so it must be short beside sqrt(count)."""
    if channels <= 2:
        return _LONGEST_BLOCK
    return min(_LONGEST_BLOCK, int(math.sqrt(count)) // 3 + _SHORTEST_BLOCK)


@kernel
def lay_blocks(count: int, minbucket: int, channels: int, edges: Ints) -> int:
    """Divide the cuts that ``minbucket`` allows into blocks, and give their number."""
    longest = _longest_block(count, channels)
    edge = minbucket
    edges[0] = edge
    blocks = 0
    while blocks == 0 or edge < count - minbucket:
        length = min(longest, min(edge, count - edge) // _BLOCK_SHARE)
        # In whole multiples of the shortest, a block leaves no remainder to the unrolled loop that traces it.
        edge = min(edge + max(1, length // _SHORTEST_BLOCK) * _SHORTEST_BLOCK, count - minbucket)
        blocks += 1
        edges[blocks] = edge
    return blocks


@kernel
def encode(target: Target, rows: Rows, running: RunningSums, codes: _RowCodes) -> CodeScale:
    """Code all of a node's rows, once for all its predictors."""
    count = len(rows)
    channels = len(running.total)
    total_mass = gather(target, rows, running)
    deviation = running.amount[:count]
    mass = running.mass[:count]
    rate = running.total[-1] * target.altered_prior[-1] / total_mass
    amount_size = total_mass if has_classes(target) else running.total[0]
    if has_classes(target):
        for i in range(count):
            deviation[i] = mass[i] * (running.channel[i] == channels - 1)
    elif is_centred(target):
        for row in rows:
            amount_size += abs(target.y[row]) * weight_of(target.weight, row)

    unequal_masses = 0
    deviation_size = ZERO
    for i in range(count):
        deviation[i] -= rate * mass[i]
        deviation_size += abs(deviation[i])
        # A prior that is 1 but for rounding leaves masses a few bits apart, which the drift covers.
        unequal_masses += abs(mass[i] - mass[0]) > 8 * EPSILON * mass[0]
    deviation_unit = deviation_size / count + _TINY
    mass_unit = total_mass / count + _TINY
    per_deviation = 1 / deviation_unit
    per_mass = 1 / mass_unit
    for i in range(count):
        code = running.channel[i] if channels > 2 else deviation[i] * per_deviation
        if unequal_masses:
            place = np.uint64(rows[i]) << ONE
            codes[place] = code
            codes[place + ONE] = mass[i] * per_mass
        else:
            codes[rows[i]] = code

    # R's own sums only drift. The traced ones also carry the rounding of the codes.
    drifted = Slack(drift(count) * (amount_size + deviation_size), drift(count) * total_mass)
    mass_slack = drifted.mass + _CODE_EPSILON * total_mass * (unequal_masses > 0)
    amount_slack = drifted.amount + (mass_slack if channels > 2 else _CODE_EPSILON * deviation_size)
    slack = Slack(amount_slack, mass_slack)
    return CodeScale(
        deviation_unit, mass_unit, unequal_masses == 0, rate, slack, score_slack(target, drifted, rate)
    )


@inner_kernel
def _trace(
    codes: _RowCodes, scale: CodeScale, rows: Rows, begin: int, end: int, deviation: float, mass: float
) -> tuple[float, float, float, float]:
    """Carry the coded deviation and mass over some rows. Gives them, and the least and greatest deviation."""
    least = deviation
    greatest = deviation
    if scale.equal_masses:
        for i in range(np.uint64(begin), np.uint64(end)):
            deviation += codes[rows[i]]
            least = lesser(least, deviation)
            greatest = greater(greatest, deviation)
        return deviation, ZERO + end, least, greatest
    for i in range(np.uint64(begin), np.uint64(end)):
        place = np.uint64(rows[i]) << ONE
        deviation += codes[place]
        mass += codes[place + ONE]
        least = lesser(least, deviation)
        greatest = greater(greatest, deviation)
    return deviation, mass, least, greatest


@kernel
def _box_one_channel(
    search: SortedRows, scale: CodeScale, screen: Screen, blocks: int, boxes: CutBoxes
) -> None:
    codes, edges, rows = screen.codes, screen.edges, search.rows
    deviation, mass, _, _ = _trace(codes, scale, rows, 0, edges[0], ZERO, ZERO)
    for block in range(blocks):
        boxes.first_mass[block] = mass * scale.mass
        deviation, mass, least, greatest = _trace(
            codes, scale, rows, edges[block], edges[block + 1], deviation, mass
        )
        boxes.last_mass[block] = mass * scale.mass
        boxes.least[block] = least * scale.deviation
        boxes.greatest[block] = greatest * scale.deviation
    deviation, mass, _, _ = _trace(codes, scale, rows, edges[blocks], len(rows), deviation, mass)

    # Where the predictor is missing for some rows, the rest have a rate of their own.
    total_mass = mass * scale.mass
    shift = deviation * scale.deviation / total_mass
    slack = deviation_slack(scale.slack, shift)
    for block in range(blocks):
        at_first = shift * boxes.first_mass[block]
        at_last = shift * boxes.last_mass[block]
        boxes.least[block] -= greater(at_first, at_last) + slack.amount
        boxes.greatest[block] -= lesser(at_first, at_last) - slack.amount
    add_channel(search.target, boxes, blocks, Channel(total_mass, scale.rate + shift, slack), True)


@kernel
def _sum_classes(search: SortedRows, scale: CodeScale, screen: Screen, blocks: int, boxes: CutBoxes) -> float:
    """Fill ``screen.class_mass`` and the boxes' masses, and give the total."""
    codes, edges, rows = screen.codes, screen.edges[: blocks + 1], search.rows
    masses = search.running.low
    masses[:] = 0.0
    begin = np.uint64(0)
    below = ZERO
    for edge in range(len(edges) + 1):
        end = np.uint64(edges[edge] if edge < len(edges) else len(rows))
        if scale.equal_masses:
            for i in range(begin, end):
                masses[np.uint32(codes[rows[i]])] += 1
        else:
            for i in range(begin, end):
                place = np.uint64(rows[i]) << ONE
                masses[np.uint32(codes[place])] += codes[place + ONE]
        begin = end
        before = below
        below = ZERO
        for k in range(len(masses)):
            screen.class_mass[k, edge] = masses[k] * scale.mass
            below += masses[k] * scale.mass
        if 0 < edge < len(edges):
            boxes.first_mass[edge - 1] = before
            boxes.last_mass[edge - 1] = below
    return below


@kernel
def _box_each_class(
    search: SortedRows, scale: CodeScale, screen: Screen, blocks: int, boxes: CutBoxes
) -> None:
    """A class's deviation is greatest if all its rows come first in a block, and least if they come last."""
    total_mass = _sum_classes(search, scale, screen, blocks, boxes)
    slack = deviation_slack(scale.slack, 1.0)
    for k in range(len(screen.class_mass)):
        own = screen.class_mass[k]
        rate = own[blocks + 1] / total_mass
        if rate == 0:
            continue
        for block in range(blocks):
            others_last = boxes.last_mass[block] - own[block + 1]
            boxes.least[block] = own[block] * (1 - rate) - others_last * rate - slack.amount
        for block in range(blocks):
            others_first = boxes.first_mass[block] - own[block]
            boxes.greatest[block] = own[block + 1] * (1 - rate) - others_first * rate + slack.amount
        add_channel(search.target, boxes, blocks, Channel(total_mass, rate, slack), True)


@kernel
def bound_blocks(
    search: SortedRows, scale: CodeScale, screen: Screen, boxes: CutBoxes, bounds: Floats
) -> float:
    """Bound the gain in each block of a predictor's cuts, and give the greatest bound."""
    target, _, column, is_tied, rows = search
    edges = screen.edges
    blocks = len(bounds)
    clear_bounds(boxes, blocks)
    if len(target.altered_prior) > 2:
        _box_each_class(search, scale, screen, blocks, boxes)
    else:
        _box_one_channel(search, scale, screen, blocks, boxes)
    highest = NO_CUT
    for block in range(blocks):
        bound = box_bound(boxes, block, scale.padding)
        # A block inside a run of equal values has no cut. That is slow to check, and matters most for the
        # best.
        if is_tied and bound > highest and column[rows[edges[block] - 1]] == column[rows[edges[block + 1]]]:
            bound = NO_CUT
        bounds[block] = bound
        highest = greater(highest, bound)
    return highest
