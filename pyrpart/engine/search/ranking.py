"""Each predictor's best split at one node, and the order in which they rank."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.common.arrays import NEITHER, Bools, Floats, Ints, Sides
from pyrpart.engine.records import SPLIT, Splits
from pyrpart.kernels.compiling import inner_kernel, kernel


class Found(NamedTuple):
    """By predictor. A split whose ``improve`` is 0 does not count."""

    splits: Splits
    sides: Sides
    #: The number that it is ranked by, how far R's can be from that, and an upper bound on R's.
    merit: Floats
    error: Floats
    bound: Floats
    #: When it is searched.
    turn: Ints
    #: Whether its place in the ranking is too close to call.
    is_close: Bools
    #: The best merits so far, descending, each as low as it could be.
    leaders: Floats
    #: Scratch: a list of predictors, and a factor's weight and count by level and side.
    contenders: Ints
    by_level: Annotated[Floats, 3]


def new_found(levels: list[int]) -> Found:
    p = len(levels)
    return Found(
        splits=np.zeros(p, SPLIT),
        sides=np.empty(sum(levels), np.int8),
        merit=np.empty(p),
        error=np.empty(p),
        bound=np.empty(p),
        turn=np.empty(p, np.int64),
        is_close=np.empty(p, np.bool_),
        leaders=np.empty(p),
        contenders=np.empty(p, np.int64),
        by_level=np.empty((max(levels), 3, 2)),
    )


@kernel
def label_splits(found: Found, levels: Ints) -> None:
    """Give each predictor's split its predictor and its part of ``found.sides``, before any search."""
    start = 0
    for var in range(len(levels)):
        found.splits[var]["var"] = var
        found.splits[var]["cut"] = math.nan
        found.splits[var]["start"] = start
        start += levels[var]


@inner_kernel
def cleared_sides(found: Found, var: int, levels: int) -> Sides:
    """A factor's part of ``found.sides``, with no level placed."""
    start = found.splits[var]["start"]
    sides = found.sides[start : start + levels]
    sides[:] = NEITHER
    return sides


@inner_kernel
def cleared_leaders(found: Found, wanted: int) -> Floats:
    """Room for the merits that decide what is kept. A list of two can keep any: see ``forget_displaced``."""
    leaders = found.leaders if wanted == 2 else found.leaders[:wanted]
    leaders[:] = 0.0
    return leaders


@kernel
def join_leaders(leaders: Floats, merit: float) -> None:
    place = len(leaders)
    while place > 0 and leaders[place - 1] < merit:
        place -= 1
        if place + 1 < len(leaders):
            leaders[place + 1] = leaders[place]
        leaders[place] = merit


@kernel
def mark_close_calls(found: Found, cutoff: float, share: float) -> bool:
    """Mark the splits that could reach ``cutoff`` and change places with another, and say if any could.

    Each merit is also allowed to move by this ``share`` of itself.
    """
    count = 0
    could_move = share > 0
    for var in range(len(found.merit)):
        found.is_close[var] = False
        if found.merit[var] > 0 and found.merit[var] * (1 + 2 * share) + found.error[var] >= cutoff:
            found.contenders[count] = var
            count += 1
            could_move |= found.error[var] > 0
    if not could_move:
        return False
    any_close = False
    for place in range(count):
        one = found.contenders[place]
        for other in found.contenders[:place]:
            reach = found.error[one] + found.error[other] + share * (found.merit[one] + found.merit[other])
            if reach > 0 and abs(found.merit[one] - found.merit[other]) <= reach:
                found.is_close[one] = True
                found.is_close[other] = True
                any_close = True
    return any_close
