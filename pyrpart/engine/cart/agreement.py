"""One predictor's best surrogate: the split that sends the most weight the same way as the primary split."""

from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Floats, Rows, Sides
from pyrpart.engine.criteria.amounts import weight_of
from pyrpart.engine.records import ZERO, Settings
from pyrpart.kernels.compiling import inner_kernel, kernel

#: R keeps a surrogate only if its adjusted agreement exceeds this.
LEAST_ADJUSTED = 1e-10
#: R wants this many rows on each side of a surrogate's cut, and agreeing and disagreeing with a factor's.
_FEWEST_ROWS = 2

# The last index of ``Found.by_level``. The one before it is the side plus 1.
LEVEL_WEIGHT = 0
LEVEL_COUNT = 1


class SideWeights(NamedTuple):
    """The weight that the primary split sends left and right, and how many rows that is."""

    left: float
    right: float
    n_rows: int


class Agreement(NamedTuple):
    #: The weight that agrees, or 0 if there is no valid split, and the most that any other split could have.
    weight: float
    rival: float
    #: For a number: the last row or bin below the cut, and the side that those below go to.
    last_low: int
    low_side: int
    #: Of the rows where this predictor is present.
    sent: SideWeights
    #: For a factor: whether every level goes the same way.
    is_one_sided: bool


@inner_kernel
def agreement_shares(
    settings: Settings, weight: float, own: SideWeights, primary: SideWeights
) -> tuple[float, float, float]:
    """The agreement as a share, that share adjusted for the majority's, and the minority's weight.

    With ``surrogatestyle=0`` a row that lacks the surrogate's predictor counts against it.
    """
    sent = primary if settings.surrogatestyle == 0 else own
    total = sent.left + sent.right
    agree = weight / total
    majority = max(sent.left, sent.right) / total
    return agree, (agree - majority) / (1 - majority), min(sent.left, sent.right)


@kernel
def weigh_sides(side: Sides, weight: Floats, rows: Rows, is_backward: bool) -> SideWeights:
    count = 0
    if len(weight) == 0:
        right_less_left = 0
        for row in rows:
            right_less_left += int(side[row])
            count += int(side[row]) & 1
        return SideWeights(
            ZERO + (count - right_less_left) // 2, ZERO + (count + right_less_left) // 2, count
        )
    left = ZERO
    right = ZERO
    for i in range(len(rows)):
        row = rows[len(rows) - 1 - i if is_backward else i]
        left += weight[row] * (side[row] == LEFT)
        right += weight[row] * (side[row] == RIGHT)
        count += side[row] != NEITHER
    return SideWeights(left, right, count)


@inner_kernel
def leaves_enough(passed: int, sent: SideWeights) -> bool:
    return _FEWEST_ROWS <= passed <= sent.n_rows - _FEWEST_ROWS


@kernel
def agree_by_cut(column: Floats, rows: Rows, side: Sides, weight: Floats, sent: SideWeights) -> Agreement:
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
                and leaves_enough(passed, sent)
                and column[rows[i]] != column[rows[i + 1]]
            ):
                low_side = RIGHT if if_low_right > best_count else LEFT
                best_count = agreeing
                last_low = i
        return Agreement(ZERO + best_count if last_low >= 0 else ZERO, ZERO, last_low, low_side, sent, False)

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
            and leaves_enough(passed, sent)
            and column[row] != column[rows[i + 1]]
        ):
            low_side = RIGHT if crossed > best else LEFT
            best = crossed if crossed > best else straight
            last_low = i
    return Agreement(best if last_low >= 0 else ZERO, ZERO, last_low, low_side, sent, False)


@kernel
def weigh_levels(column: Floats, rows: Rows, side: Sides, weight: Floats, by_level: Floats) -> None:
    by_level[:] = 0.0
    for row in rows:
        sums = by_level[np.uint32(column[row] - 1), np.uint32(side[row] + 1)]
        sums[LEVEL_WEIGHT] += weight_of(weight, row)
        sums[LEVEL_COUNT] += 1


@kernel
def agree_by_levels(by_level: Floats, slack: float, sides: Sides) -> Agreement:
    """Send each level the way of most of its weight. One within ``slack`` of a tie makes an equal rival."""
    all_left = ZERO
    all_right = ZERO
    for level in range(len(sides)):
        all_left += by_level[level, LEFT + 1, LEVEL_WEIGHT]
        all_right += by_level[level, RIGHT + 1, LEVEL_WEIGHT]

    agreement = ZERO
    n_agreeing = ZERO
    n_disagreeing = ZERO
    is_near_tie = False
    any_left = False
    any_right = False
    for level in range(len(sides)):
        left = by_level[level, LEFT + 1]
        right = by_level[level, RIGHT + 1]
        if left[LEVEL_COUNT] + right[LEVEL_COUNT] == 0:
            continue
        goes_left = left[LEVEL_WEIGHT] > right[LEVEL_WEIGHT] or (
            left[LEVEL_WEIGHT] == right[LEVEL_WEIGHT] and all_left > all_right
        )
        is_near_tie |= abs(left[LEVEL_WEIGHT] - right[LEVEL_WEIGHT]) < slack
        any_left |= goes_left
        any_right |= not goes_left
        sides[level] = LEFT if goes_left else RIGHT
        agreement += max(left[LEVEL_WEIGHT], right[LEVEL_WEIGHT])
        n_agreeing += left[LEVEL_COUNT] if goes_left else right[LEVEL_COUNT]
        n_disagreeing += right[LEVEL_COUNT] if goes_left else left[LEVEL_COUNT]
    sent = SideWeights(all_left, all_right, int(n_agreeing + n_disagreeing))
    is_valid = min(n_agreeing, n_disagreeing) >= _FEWEST_ROWS
    rival = agreement if is_near_tie else ZERO
    return Agreement(agreement if is_valid else ZERO, rival, -1, NEITHER, sent, any_left != any_right)


@kernel
def nearest_above(column: Floats, rows: Rows, lower: float, upper: float) -> float:
    """Rows of zero weight have no say in a surrogate, but its cut still lies between neighbours."""
    for row in rows:
        if lower < column[row] < upper:
            upper = column[row]
    return upper
