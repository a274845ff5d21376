"""The split on one predictor that sends the most weight the same way as a node's primary split."""

from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Floats, Ints, Rows, Sides
from pyrpart.engine.criteria.terms import weight_of
from pyrpart.engine.records import ZERO
from pyrpart.engine.sums.bins import MISSING_BIN
from pyrpart.engine.sums.cells import Units, count_and_weight
from pyrpart.kernels.compiling import inner_kernel, kernel

#: R wants this many rows on each side of a surrogate's cut, and agreeing and disagreeing with a factor's.
_FEWEST_ROWS = 2

# The last index of ``Found.by_level``. The one before it is the side plus 1.
_WEIGHT = 0
_COUNT = 1


class Sent(NamedTuple):
    """The weight that the primary split sends left and right, and how many rows that is."""

    left: float
    right: float
    n_rows: int


class Imitation(NamedTuple):
    #: The weight that agrees, or 0 if there is no valid split, and the most that any other split could have.
    agreement: float
    rival: float
    #: For a number: the last row or bin below the cut, and the side that those below go to.
    last_low: int
    low_side: int
    #: Of the rows where this predictor is present.
    sent: Sent
    #: For a factor: whether every level goes the same way.
    is_one_sided: bool


@kernel
def weigh_sides(side: Sides, weight: Floats, rows: Rows, is_backward: bool) -> Sent:
    count = 0
    if len(weight) == 0:
        right_less_left = 0
        for row in rows:
            right_less_left += int(side[row])
            count += int(side[row]) & 1
        return Sent(ZERO + (count - right_less_left) // 2, ZERO + (count + right_less_left) // 2, count)
    left = ZERO
    right = ZERO
    for i in range(len(rows)):
        row = rows[len(rows) - 1 - i if is_backward else i]
        left += weight[row] * (side[row] == LEFT)
        right += weight[row] * (side[row] == RIGHT)
        count += side[row] != NEITHER
    return Sent(left, right, count)


@inner_kernel
def _leaves_enough(passed: int, sent: Sent) -> bool:
    return _FEWEST_ROWS <= passed <= sent.n_rows - _FEWEST_ROWS


@kernel
def imitate_by_rows(column: Floats, rows: Rows, side: Sides, weight: Floats, sent: Sent) -> Imitation:
    """The first best cut along the sorted rows. It must beat sending every row the heavier way."""
    best = max(sent.left, sent.right)
    last_low = -1
    low_side = LEFT
    passed = 0
    if len(weight) == 0:
        # Counts are exact, so one running balance does for R's four sums.
        best_count = int(best)
        right_less_left = 0
        for i in range(len(rows) - 1):
            right_less_left += int(side[rows[i]])
            passed += int(side[rows[i]]) & 1
            if_low_right = int(sent.left) + right_less_left
            agreeing = max(if_low_right, int(sent.right) - right_less_left)
            if (
                agreeing > best_count
                and _leaves_enough(passed, sent)
                and column[rows[i]] != column[rows[i + 1]]
            ):
                low_side = RIGHT if if_low_right > best_count else LEFT
                best_count = agreeing
                last_low = i
        return Imitation(ZERO + best_count if last_low >= 0 else ZERO, ZERO, last_low, low_side, sent, False)

    low_left = ZERO
    low_right = ZERO
    high_left = sent.left
    high_right = sent.right
    for i in range(len(rows) - 1):
        row = rows[i]
        left = weight[row] * (side[row] == LEFT)
        right = weight[row] * (side[row] == RIGHT)
        low_left += left
        high_left -= left
        low_right += right
        high_right -= right
        passed += side[row] != NEITHER
        crossed = low_right + high_left
        straight = low_left + high_right
        if (
            max(crossed, straight) > best
            and _leaves_enough(passed, sent)
            and column[row] != column[rows[i + 1]]
        ):
            low_side = RIGHT if crossed > best else LEFT
            best = crossed if crossed > best else straight
            last_low = i
    return Imitation(best if last_low >= 0 else ZERO, ZERO, last_low, low_side, sent, False)


@kernel
def imitate_by_bins(
    units: Units, values: Floats, left_cells: Ints, right_cells: Ints, left_total: Ints, right_total: Ints
) -> Imitation:
    """The first best cut between bins, from the two children's cells. A cut inside a mixed bin is a rival."""
    n_left, all_left = count_and_weight(units, left_total)
    n_right, all_right = count_and_weight(units, right_total)
    n_missing_left, missing_left = count_and_weight(units, left_cells[MISSING_BIN])
    n_missing_right, missing_right = count_and_weight(units, right_cells[MISSING_BIN])
    all_left -= missing_left
    all_right -= missing_right
    count = n_left + n_right - n_missing_left - n_missing_right
    sent = Sent(all_left * units.weight, all_right * units.weight, count)

    best = max(all_left, all_right)
    rival = 0
    last_low = -1
    low_side = LEFT
    right_less_left = 0
    passed = 0
    for each in range(MISSING_BIN + 1, len(left_cells)):
        n_left, left = count_and_weight(units, left_cells[each])
        n_right, right = count_and_weight(units, right_cells[each])
        if n_left + n_right == 0:
            continue
        if values[each] != values[each]:
            # At best, the rows of one child all come first in the bin.
            rival = max(rival, all_left + right_less_left + right, all_right - right_less_left + left)
        right_less_left += right - left
        passed += n_left + n_right
        if not _leaves_enough(passed, sent):
            continue
        if_low_right = all_left + right_less_left
        agreeing = max(if_low_right, all_right - right_less_left)
        rival = max(rival, min(best, agreeing))
        if agreeing > best:
            low_side = RIGHT if if_low_right > best else LEFT
            best = agreeing
            last_low = each
    agreement = best * units.weight if last_low >= 0 else ZERO
    return Imitation(agreement, rival * units.weight, last_low, low_side, sent, False)


@kernel
def level_sums_by_rows(column: Floats, rows: Rows, side: Sides, weight: Floats, by_level: Floats) -> None:
    by_level[:] = 0.0
    for row in rows:
        sums = by_level[np.uint32(column[row] - 1), np.uint32(side[row] + 1)]
        sums[_WEIGHT] += weight_of(weight, row)
        sums[_COUNT] += 1


@kernel
def level_sums_by_bins(units: Units, cells: Ints, side: int, by_level: Floats) -> None:
    for level in range(len(by_level)):
        count, weight = count_and_weight(units, cells[level + 1])
        by_level[level, side + 1, _WEIGHT] = weight * units.weight
        by_level[level, side + 1, _COUNT] = count


@kernel
def imitate_by_levels(by_level: Floats, slack: float, sides: Sides) -> Imitation:
    """Send each level the way of most of its weight. One within ``slack`` of a tie makes an equal rival."""
    all_left = ZERO
    all_right = ZERO
    for level in range(len(sides)):
        all_left += by_level[level, LEFT + 1, _WEIGHT]
        all_right += by_level[level, RIGHT + 1, _WEIGHT]

    agreement = ZERO
    n_agreeing = ZERO
    n_disagreeing = ZERO
    is_near_tie = False
    any_left = False
    any_right = False
    for level in range(len(sides)):
        left = by_level[level, LEFT + 1]
        right = by_level[level, RIGHT + 1]
        if left[_COUNT] + right[_COUNT] == 0:
            continue
        goes_left = left[_WEIGHT] > right[_WEIGHT] or (
            left[_WEIGHT] == right[_WEIGHT] and all_left > all_right
        )
        is_near_tie |= abs(left[_WEIGHT] - right[_WEIGHT]) < slack
        any_left |= goes_left
        any_right |= not goes_left
        sides[level] = LEFT if goes_left else RIGHT
        agreement += max(left[_WEIGHT], right[_WEIGHT])
        n_agreeing += left[_COUNT] if goes_left else right[_COUNT]
        n_disagreeing += right[_COUNT] if goes_left else left[_COUNT]
    sent = Sent(all_left, all_right, int(n_agreeing + n_disagreeing))
    is_valid = min(n_agreeing, n_disagreeing) >= _FEWEST_ROWS
    rival = agreement if is_near_tie else ZERO
    return Imitation(agreement if is_valid else ZERO, rival, -1, NEITHER, sent, any_left != any_right)
