"""The sums on the two sides of a split, as rows or groups of rows cross it, and the best split so far."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import LEFT, RIGHT, Floats, Ints, Rows, Sides
from pyrpart.engine.criteria.amounts import Slack, greater, lesser, weight_of
from pyrpart.engine.criteria.interface import could_flip, group_mean, is_centred, row_terms, score
from pyrpart.engine.criteria.least_squares import weighted_mean
from pyrpart.engine.records import ZERO, Matrix, Target
from pyrpart.kernels.compiling import inner_kernel, kernel

#: With three or more classes, every subset is weighed if a node has at most this many levels.
EXACT_LEVELS = 26


class RunningSums(NamedTuple):
    #: The terms of some rows, in their order.
    channel: Rows
    amount: Floats
    mass: Floats
    #: Amounts by channel: of all the rows that take part, and of each side.
    total: Floats
    low: Floats
    high: Floats


def new_running_sums(n: int, channels: int) -> RunningSums:
    return RunningSums(
        np.empty(n, np.uint32), np.empty(n), np.empty(n), *[np.empty(channels) for _ in range(3)]
    )


class SortedRows(NamedTuple):
    """One predictor at one node."""

    target: Target
    running: RunningSums
    #: By row: the predictor. And whether it may have equal values.
    column: Floats
    is_tied: bool
    #: Those where it is present.
    rows: Rows


class Balance(NamedTuple):
    low_mass: float
    high_mass: float
    n_low: int
    n_high: int


@kernel
def lay_out(target: Target, rows: Rows, centre: float, running: RunningSums) -> None:
    for i in range(len(rows)):
        running.channel[i], running.amount[i], running.mass[i] = row_terms(target, rows[i], centre)


@kernel
def gather(target: Target, rows: Rows, running: RunningSums) -> float:
    """Lay out all the rows that take part, and total their amounts. Gives their mass."""
    running.total[:] = 0.0
    if is_centred(target):
        mean, weight = weighted_mean(target, rows)
        lay_out(target, rows, mean, running)
        return weight
    lay_out(target, rows, 0.0, running)
    mass = ZERO
    if len(running.total) > 2:
        for i in range(len(rows)):
            running.total[running.channel[i]] += running.amount[i]
            mass += running.mass[i]
        return mass
    # The sums of one or two channels can stay in registers. Adding 0 changes no bit.
    first = second = ZERO
    for i in range(len(rows)):
        to_second = running.amount[i] * running.channel[i]
        first += running.amount[i] - to_second
        second += to_second
        mass += running.mass[i]
    running.total[-1] = second
    running.total[0] = first
    return mass


@inner_kernel
def start_high(running: RunningSums, mass: float, n_rows: int) -> Balance:
    """Put everything on the high side."""
    for k in range(len(running.total)):
        running.low[k] = 0.0
        running.high[k] = running.total[k]
    return Balance(ZERO, mass, 0, n_rows)


@inner_kernel
def move_rows(running: RunningSums, begin: int, end: int, balance: Balance) -> Balance:
    """Move the rows laid out from ``begin`` to ``end`` to the low side."""
    low_mass, high_mass, n_low, n_high = balance
    if len(running.low) > 1:
        for i in range(np.uint64(begin), np.uint64(end)):
            running.low[running.channel[i]] += running.amount[i]
            running.high[running.channel[i]] -= running.amount[i]
            low_mass += running.mass[i]
            high_mass -= running.mass[i]
    else:
        # One channel's sums can stay in registers.
        low = running.low[0]
        high = running.high[0]
        for i in range(np.uint64(begin), np.uint64(end)):
            low += running.amount[i]
            high -= running.amount[i]
            low_mass += running.mass[i]
            high_mass -= running.mass[i]
        running.low[0] = low
        running.high[0] = high
    return Balance(low_mass, high_mass, n_low + end - begin, n_high - (end - begin))


@inner_kernel
def score_sides(target: Target, running: RunningSums, balance: Balance) -> float:
    return score(target, running.low, running.high, balance.low_mass, balance.high_mass)


@inner_kernel
def is_allowed(balance: Balance, minbucket: int) -> bool:
    return min(balance.n_low, balance.n_high) >= minbucket


@kernel
def varies(target: Target, rows: Rows) -> bool:
    """Whether the rows differ in their response. If not, any gain would be rounding noise."""
    first = 0.0
    has_first = False
    for row in rows:
        if weight_of(target.weight, row) > 0:
            response = target.y[row] / target.exposure[row] if len(target.exposure) else target.y[row]
            if has_first and response != first:
                return True
            first = response
            has_first = True
    return False


# Groups of rows: a factor's levels, or a number's bins


class Groups(NamedTuple):
    """The levels or bins in which a node has rows, in order. A level's bin is its code."""

    bin: Ints
    size: Ints
    mass: Floats
    #: By group and channel.
    amount: Matrix
    #: By level: its group.
    group_of: Rows
    #: The order in which groups move to the low side, what it is sorted by, and room for sorting.
    queue: Rows
    key: Floats
    spare: Rows
    #: Whether each group is on the low side.
    is_low: Sides
    #: For ``factor_subsets.py``, by b: the amounts, then the mass, then the best score of the first b groups.
    leading: Matrix


class GroupSearch(NamedTuple):
    """One predictor at one node, whose rows have been summed in ``groups`` and in ``running.total``."""

    target: Target
    running: RunningSums
    groups: Groups
    minbucket: int
    n_groups: int
    #: Of the rows where the predictor is present.
    n_rows: int
    mass: float
    #: The mean that was taken from the response, if the criterion is centred.
    centre: float


def new_groups(n_groups: int, levels: int, channels: int) -> Groups:
    """There is a group to spare, which empty bins are written to."""
    return Groups(
        bin=np.empty(n_groups + 1, np.int64),
        size=np.empty(n_groups + 1, np.int64),
        mass=np.empty(n_groups + 1),
        amount=np.empty((n_groups + 1, channels)),
        group_of=np.empty(levels + 1, np.uint32),
        queue=np.empty(n_groups + 1, np.uint32),
        key=np.empty(n_groups + 1),
        spare=np.empty(n_groups + 1, np.uint32),
        is_low=np.empty(n_groups + 1, np.int8),
        leading=np.empty((EXACT_LEVELS + 3, channels + 2)),
    )


@kernel
def group_rows(search: SortedRows, groups: Groups, minbucket: int, levels: int) -> GroupSearch:
    """Fill the groups from a factor's rows, adding in their order as R does."""
    target, running, column, _, rows = search
    mass = gather(target, rows, running)
    is_present = groups.group_of[: levels + 1]
    is_present[:] = 0
    for row in rows:
        is_present[np.uint32(column[row])] = 1
    n_groups = 0
    for level in range(1, levels + 1):
        if is_present[level]:
            groups.group_of[level] = n_groups
            groups.bin[n_groups] = level
            groups.size[n_groups] = 0
            groups.mass[n_groups] = 0.0
            groups.amount[n_groups, :] = 0.0
            n_groups += 1
    for i in range(len(rows)):
        group = groups.group_of[np.uint32(column[rows[i]])]
        groups.size[group] += 1
        groups.mass[group] += running.mass[i]
        groups.amount[group, running.channel[i]] += running.amount[i]
    return GroupSearch(target, running, groups, minbucket, n_groups, len(rows), mass, 0.0)


@inner_kernel
def move_group(search: GroupSearch, group: int, sign: int, balance: Balance) -> Balance:
    """Move a group to the low side or, with a ``sign`` of -1, back."""
    running = search.running
    groups = search.groups
    for k in range(len(running.low)):
        running.low[k] += sign * groups.amount[group, k]
        running.high[k] -= sign * groups.amount[group, k]
    mass = sign * groups.mass[group]
    size = sign * groups.size[group]
    return Balance(
        balance.low_mass + mass, balance.high_mass - mass, balance.n_low + size, balance.n_high - size
    )


@inner_kernel
def toggle(search: GroupSearch, group: int, balance: Balance) -> Balance:
    """Move a group to the other side."""
    sign = -1 if search.groups.is_low[group] else 1
    search.groups.is_low[group] = sign > 0
    return move_group(search, group, sign, balance)


# The best split so far


class Winner(NamedTuple):
    """The two best scores so far. Both start at the score without a split."""

    score: float
    runner_up: float
    #: The caller's number for the best split, or 0, and the child that its low side becomes.
    step: int
    low_side: int
    #: Whether R's rounding could send its sides the other way, or pass over it.
    could_flip: bool
    #: The least mass on either side of any split that was scored.
    lightest: float


@inner_kernel
def no_winner(unsplit: float) -> Winner:
    return Winner(unsplit, unsplit, 0, LEFT, False, math.inf)


@inner_kernel
def has_slack(slack: Slack) -> bool:
    return slack.amount > 0 or slack.mass > 0


@inner_kernel
def with_rival(winner: Winner, rival: float, lightest: float) -> Winner:
    """Note a score that does not win. If it is NaN, R's might be anything."""
    runner_up = greater(winner.runner_up, rival if rival == rival else math.inf)
    lightest = lesser(winner.lightest, lightest)
    return Winner(winner.score, runner_up, winner.step, winner.low_side, winner.could_flip, lightest)


@kernel
def low_side_of(target: Target, running: RunningSums, balance: Balance) -> int:
    """The side with the lower mean becomes the left child."""
    low_mean = group_mean(target, running.low, balance.low_mass)
    return LEFT if low_mean < group_mean(target, running.high, balance.high_mass) else RIGHT


@inner_kernel
def try_split(
    winner: Winner, target: Target, running: RunningSums, balance: Balance, step: int, slack: Slack
) -> Winner:
    """Score the two sides. As in R, a later candidate must be strictly better."""
    low_mass, high_mass, _, _ = balance
    candidate = score_sides(target, running, balance)
    lighter = lesser(low_mass, high_mass)
    if not candidate > winner.score:
        return with_rival(winner, candidate, lighter)
    return Winner(
        candidate,
        greater(winner.runner_up, winner.score),
        step,
        low_side_of(target, running, balance),
        has_slack(slack) and could_flip(target, running.low, running.high, low_mass, high_mass, slack),
        lesser(winner.lightest, lighter),
    )
