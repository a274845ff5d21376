"""Splits that stand in for a node's primary split where its predictor is missing."""

import numpy as np

from pyrpart.arrays import LEFT, NEITHER, RIGHT, Floats, Ints, Rows, Sides
from pyrpart.engine.criteria import weight_of
from pyrpart.engine.cuts import midpoint
from pyrpart.engine.partition import part
from pyrpart.engine.records import BYTE_LEVELS, EVERYONE, STOP, ZERO, Bytes, Predictors
from pyrpart.engine.search import Found, clear_sides
from pyrpart.engine.tracing import Codes, greater, lesser
from pyrpart.rbase.jit import kernel

#: A surrogate must beat the majority side by this much.
_LEAST_ADJUSTED = 1e-10


@kernel
def side_weights(side: Sides, weight: Floats, rows: Rows, backward: bool) -> tuple[float, float, int]:
    """The weight sent left, the weight sent right, and the number of rows sent."""
    left, right, known = ZERO, ZERO, 0
    if len(weight):
        for i in range(len(rows)):
            row = rows[len(rows) - 1 - i if backward else i]
            left += weight[row] * (side[row] == LEFT)
            right += weight[row] * (side[row] == RIGHT)
            known += side[row] != NEITHER
        return left, right, known
    balance = 0
    for row in rows:
        balance += int(side[row])
        known += int(side[row]) & 1
    return left + (known - balance) // 2, right + (known + balance) // 2, known


@kernel
def find_surrogates(
    data: Predictors,
    weight: Floats,
    found: Found,
    order: Rows,
    span: Ints,
    side: Sides,
    primary: int,
    primary_weights: tuple[float, float, int],
    style: int,
    pull: Codes,
    pulse: Ints,
) -> None:
    """Fill ``found`` with each predictor's closest imitation of ``side``. ``pull`` is room, by row."""
    everyone, by_level = order[EVERYONE, part(span, EVERYONE)], found.by_level
    weightless, share = 0, 1 / (primary_weights[0] + primary_weights[1])
    for row in everyone:
        weightless += weight_of(weight, row) == 0
        pull[row] = side[row] * weight_of(weight, row) * share
    to_beat = max(primary_weights[0], primary_weights[1]) * share - 1e-6
    for var in range(len(data.x)):
        split, column, rows = found.splits[var], data.x[var], order[var, part(span, var)]
        split["improve"], split["count"] = 0.0, 0
        if var == primary or pulse[STOP]:
            continue
        # Rows where a predictor is missing count against it, so most such predictors lose to the majority.
        gappy = style == 0 and len(rows) + weightless < len(everyone) and data.levels[var] <= BYTE_LEVELS
        if gappy and _rough_agreement(data.level[var], rows, pull, by_level[: data.levels[var], 0]) < to_beat:
            continue
        if data.levels[var]:
            sides = found.sides[clear_sides(found, var, data.levels[var])]
            agreement, left, right = _imitate_by_levels(column, rows, side, weight, by_level, sides)
        else:
            same_sums = len(weight) == 0 and len(rows) == len(everyone)
            left, right, known = primary_weights if same_sums else side_weights(side, weight, rows, True)
            if len(weight):
                agreement, at, low = _imitate_weighted(column, rows, side, weight, left, right, known)
            else:
                agreement, at, low = _imitate_counted(column, rows, side, int(left), int(right))
            if at:
                lower, upper = column[rows[at - 1]], column[rows[at]]
                # Rows of zero weight have no say, but the cut still lies between neighbours.
                for row in everyone[: len(everyone) if weightless else 0]:
                    upper = column[row] if lower < column[row] < upper else upper
                split["cut"], split["low"] = midpoint(lower, upper), low
        if style == 0:
            left, right, _ = primary_weights
        if agreement > 0:
            agree, majority = agreement / (left + right), max(left, right) / (left + right)
            split["adj"] = (agree - majority) / (1 - majority)
            split["improve"] = agree if split["adj"] > _LEAST_ADJUSTED else 0.0


@kernel
def _rough_agreement(level_of: Bytes, rows: Rows, pull: Codes, by_level: Floats) -> float:
    """The most that a split could agree, as a share. ``pull`` is each row's share, signed by its side."""
    known = balance = least = greatest = ZERO
    if len(by_level) == 0:
        for row in rows:
            known, balance = known + abs(pull[row]), balance + pull[row]
            least, greatest = lesser(least, balance), greater(greatest, balance)
        return known / 2 + max(greatest - balance / 2, balance / 2 - least)
    for level in range(len(by_level)):
        by_level[level] = 0.0
    for row in rows:
        known += abs(pull[row])
        by_level[level_of[row]] += pull[row]
    for level in range(len(by_level)):
        balance += abs(by_level[level])
    return (known + balance) / 2


@kernel
def _imitate_weighted(
    column: Floats, rows: Rows, side: Sides, weight: Floats, high_left: float, high_right: float, known: int
) -> tuple[float, int, int]:
    """The best cut's agreement, how many rows lie below it (0 if there is none), and their side."""
    best, best_at, low = max(high_left, high_right), 0, LEFT
    low_left, low_right, passed = ZERO, ZERO, 0
    for i in range(len(rows) - 1):
        row = rows[i]
        left, right = weight[row] * (side[row] == LEFT), weight[row] * (side[row] == RIGHT)
        low_left, high_left = low_left + left, high_left - left
        low_right, high_right = low_right + right, high_right - right
        passed += side[row] != NEITHER
        crossed, straight = low_right + high_left, low_left + high_right
        if max(crossed, straight) > best and 2 <= passed <= known - 2 and column[row] != column[rows[i + 1]]:
            best, best_at, low = (crossed, i + 1, RIGHT) if crossed > best else (straight, i + 1, LEFT)
    return best if best_at else ZERO, best_at, low


@kernel
def _imitate_counted(
    column: Floats, rows: Rows, side: Sides, left: int, right: int
) -> tuple[float, int, int]:
    """``_imitate_weighted`` where sums are exact, so that one running balance does for all four."""
    best, best_at, low = max(left, right), 0, LEFT
    balance, passed = 0, 0
    for i in range(len(rows) - 1):
        row = rows[i]
        balance += int(side[row])
        passed += int(side[row]) & 1
        agreement = max(left + balance, right - balance)
        if agreement > best and 2 <= passed <= left + right - 2 and column[row] != column[rows[i + 1]]:
            best, best_at, low = agreement, i + 1, RIGHT if left + balance > best else LEFT
    return ZERO + (best if best_at else 0), best_at, low


@kernel
def _imitate_by_levels(
    column: Floats, rows: Rows, side: Sides, weight: Floats, by_level: Floats, sides: Sides
) -> tuple[float, float, float]:
    """Send each level the way of most of its weight. Gives the agreement and the two sides' weights."""
    for level in range(len(sides)):
        for k in range(6):
            by_level[level, k] = 0.0
    # A level's weight, then its count, going left, neither way and right.
    for row in rows:
        code, place = np.uint32(column[row] - 1), np.uint32(side[row] + 1)
        by_level[code, place] += weight_of(weight, row)
        by_level[code, place + np.uint32(3)] += 1
    left, right = ZERO, ZERO
    for level in range(len(sides)):
        left, right = left + by_level[level, 0], right + by_level[level, 2]

    agreement, agreeing, disagreeing = ZERO, 0.0, 0.0
    for level in range(len(sides)):
        goes_left, goes_right = by_level[level, 0], by_level[level, 2]
        if goes_left > 0 or goes_right > 0:
            leftward = goes_left > goes_right or (goes_left == goes_right and left > right)
            sides[level] = LEFT if leftward else RIGHT
            agreement += max(goes_left, goes_right)
            agreeing += by_level[level, 3 if leftward else 5]
            disagreeing += by_level[level, 5 if leftward else 3]
    return agreement if min(agreeing, disagreeing) >= 2 else ZERO, left, right
