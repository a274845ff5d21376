"""The best of one predictor's candidate splits, and whether R's rounding could have chosen another."""

import math
from typing import NamedTuple

from pyrpart.common.arrays import LEFT, RIGHT
from pyrpart.engine.criteria.interface import gain_error, group_mean, is_fragile, score
from pyrpart.engine.criteria.terms import Slack, greater, lesser
from pyrpart.engine.records import Target
from pyrpart.engine.rows.tally import Tally
from pyrpart.kernels.compiling import inner_kernel, kernel


class Contest(NamedTuple):
    """The two best scores so far. Both start at the score without a split."""

    best: float
    runner_up: float
    #: The caller's number for the best candidate, or 0, and the child that its low side becomes.
    step: int
    low_side: int
    is_fragile: bool
    #: The least mass on either side of any candidate.
    lightest: float


class Estimate(NamedTuple):
    """A predictor's best gain. R's is within ``error`` and, if this is sure, comes from the same split."""

    gain: float
    error: float
    is_sure: bool


@inner_kernel
def new_contest(unsplit: float) -> Contest:
    return Contest(unsplit, unsplit, 0, LEFT, False, math.inf)


@inner_kernel
def has_slack(slack: Slack) -> bool:
    return slack.amount > 0 or slack.mass > 0


@inner_kernel
def with_rival(contest: Contest, rival: float, lightest: float) -> Contest:
    """Note a score that does not win. If it is NaN, R's might be anything."""
    runner_up = greater(contest.runner_up, rival if rival == rival else math.inf)
    lightest = lesser(contest.lightest, lightest)
    return Contest(contest.best, runner_up, contest.step, contest.low_side, contest.is_fragile, lightest)


@kernel
def low_side_of(target: Target, tally: Tally, low_mass: float, high_mass: float) -> int:
    return (
        LEFT if group_mean(target, tally.low, low_mass) < group_mean(target, tally.high, high_mass) else RIGHT
    )


@inner_kernel
def enter(
    contest: Contest, target: Target, tally: Tally, low_mass: float, high_mass: float, step: int, slack: Slack
) -> Contest:
    """Score the tally's two sides. As in R, a later candidate must be strictly better."""
    candidate = score(target, tally.low, tally.high, low_mass, high_mass)
    lighter = lesser(low_mass, high_mass)
    if not candidate > contest.best:
        return with_rival(contest, candidate, lighter)
    return Contest(
        candidate,
        greater(contest.runner_up, contest.best),
        step,
        low_side_of(target, tally, low_mass, high_mass),
        has_slack(slack) and is_fragile(target, tally.low, tally.high, low_mass, high_mass, slack),
        lesser(contest.lightest, lighter),
    )


@kernel
def verdict(contest: Contest, target: Target, unsplit: float, rate: float, slack: Slack) -> Estimate:
    """The winner is surely R's if it still leads with its score lowered by the error and the next raised."""
    if not has_slack(slack) or contest.lightest == math.inf:
        return Estimate(contest.best - unsplit, 0.0, True)
    highest = max(contest.best, contest.runner_up) - unsplit
    # Errors are worked out to first order, and doubled where a mass divides. That covers a mass that is out
    # by up to a quarter.
    if not contest.lightest > 4 * slack.mass:
        return Estimate(highest, math.inf, False)
    from_masses = 2 * highest * slack.mass / contest.lightest
    error = 2 * gain_error(target, slack, rate, highest, contest.lightest) + from_masses
    return Estimate(highest, error, contest.best - contest.runner_up > 2 * error and not contest.is_fragile)
