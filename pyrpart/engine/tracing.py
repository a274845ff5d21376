"""A node's rows in a compact code, and its running sums by block, from which ``screening`` makes bounds.

D is the amount on the low side of a cut, less what that side's mass would lead one to expect.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.arrays import Floats, Ints, Rows
from pyrpart.engine.criteria import Tally, gather, has_classes
from pyrpart.engine.records import ANOVA, ONE, ZERO, Target
from pyrpart.rbase.jit import allocating_kernel, inner_kernel, kernel

_LONGEST_BLOCK = 256
_EPSILON = 2.0**-52
#: The precision of a code. Single precision keeps a node's codes in the processor's cache.
_CODE_EPSILON = 2.0**-23

Codes = NDArray[np.float32]

# Lines of ``Screen.marks``. With three or more classes, each one's mass before the block follows.
MASS = 0
LEAST = 1
GREATEST = 2
CLASSES = 3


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
    marks = np.empty((CLASSES + channels, blocks))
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
def trace_deviation(codes: Codes, equal: bool, rows: Rows, edges: Ints, marks: Floats) -> float:
    """Mark each block's mass and range of D, as coded. Gives the final D."""
    deviation = mass = ZERO
    for block in range(len(edges) - 1):
        marks[MASS, block], least, greatest = mass, deviation, deviation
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
        marks[LEAST, block], marks[GREATEST, block] = least, greatest
    marks[MASS, len(edges) - 1] = mass
    return deviation


@kernel
def trace_classes(codes: Codes, equal: bool, rows: Rows, edges: Ints, marks: Floats, masses: Floats) -> None:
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
        marks[MASS, block], begin = mass, end
        for k in range(len(masses)):
            marks[CLASSES + k, block] = masses[k]


# Unlike min and max, these compile to one instruction, as they make no promise about NaN.
@inner_kernel
def lesser(a: float, b: float) -> float:
    return a if a < b else b


@inner_kernel
def greater(a: float, b: float) -> float:
    return a if a > b else b
