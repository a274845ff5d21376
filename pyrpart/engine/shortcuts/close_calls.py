"""Whether a result from sums is surely R's: the winning split, the ranking, and a figure's printed digits.

R has no rule for equally good splits, and its rounding decides. Sums from bins round otherwise. So whatever
is too close to call is worked out again from the sorted rows.
"""

import math
from typing import NamedTuple

from pyrpart.common.arrays import Floats
from pyrpart.engine.criteria.amounts import Slack
from pyrpart.engine.criteria.interface import error_of_gain, evaluate
from pyrpart.engine.nodes.running_sums import Winner, has_slack
from pyrpart.engine.nodes.workspace import Found, Inputs, Workspace, rows_for_risk
from pyrpart.engine.records import ANOVA, EPSILON, Record, Target
from pyrpart.kernels.compiling import inner_kernel, kernel

#: Dividing a gain by its unit and its cost rounds twice, so gains this close can come out equal or reversed.
_DIVIDING = 2 * EPSILON
#: In a smaller table, summing the shown splits in R's order costs little, and gives its very bits.
SMALL_TABLE = 1000
#: A figure's worst error must be under this share of it, so that it agrees with R's to about nine digits.
#: Adding one fraction again and again, as weights and priors do, has come within a hundredth of the worst.
_LARGEST_ERROR = 1e-7
#: Without such fractions errors mostly cancel, so in nodes larger than this they fall behind the worst as the
#: square root of the rows.
_CANCELLING_ROWS = 100
#: A small node's figure can be a short decimal such as 0.8125, which rounding error alone prints up or down.
#: R prints 7 digits, so such a decimal has 8. In so small a node, R's error stays under the share below.
_SMALL_NODE = 2000
_SHORT_DIGITS = 8
_SMALL_NODE_ERROR = 1e-11


class GainEstimate(NamedTuple):
    """A predictor's best gain. R's is within ``error`` and, if this is sure, comes from the same split."""

    gain: float
    error: float
    is_sure: bool


@kernel
def estimate_of(winner: Winner, target: Target, unsplit: float, rate: float, slack: Slack) -> GainEstimate:
    """The winner is surely R's if it still leads with its score lowered by the error and the next raised."""
    if not has_slack(slack) or winner.lightest == math.inf:
        return GainEstimate(winner.score - unsplit, 0.0, True)
    highest = max(winner.score, winner.runner_up) - unsplit
    if not winner.lightest > 4 * slack.mass:
        return GainEstimate(highest, math.inf, False)
    error = error_of_gain(target, slack, rate, highest, winner.lightest)
    return GainEstimate(highest, error, winner.score - winner.runner_up > 2 * error and not winner.could_flip)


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
def find_close_calls(inputs: Inputs, work: Workspace, node: Record, cutoff: float, unit: float) -> float:
    """Mark the primary splits whose ranks are in doubt. Gives the unit of improvement to rank them by."""
    # Anova's unit is the risk. If that came from sums, even exact gains can be ranked otherwise than in R.
    is_unit_rough = node["tolerance"] > 0 and inputs.target.criterion == ANOVA
    if mark_close_calls(work.found, cutoff, _DIVIDING if is_unit_rough else 0.0) and is_unit_rough:
        rows = rows_for_risk(inputs, work, node)
        return evaluate(inputs.target, rows, 0.0, work.running.low)[0]
    return unit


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
            found.listed[count] = var
            count += 1
            could_move |= found.error[var] > 0
    if not could_move:
        return False
    any_close = False
    for place in range(count):
        one = found.listed[place]
        for other in found.listed[:place]:
            reach = found.error[one] + found.error[other] + share * (found.merit[one] + found.merit[other])
            if reach > 0 and abs(found.merit[one] - found.merit[other]) <= reach:
                found.is_close[one] = True
                found.is_close[other] = True
                any_close = True
    return any_close


@kernel
def can_report(inputs: Inputs, figure: float, error: float, rows: int, has_fractions: bool) -> bool:
    """For a positive figure from a node of so many ``rows``, which is within ``error`` of R's."""
    if error == 0:
        return True
    if not inputs.shortcuts.figures_from_sums or inputs.data.x.shape[1] < SMALL_TABLE:
        return False
    allowed = (
        _LARGEST_ERROR if has_fractions else _LARGEST_ERROR * math.sqrt(max(1.0, rows / _CANCELLING_ROWS))
    )
    if not error <= allowed * figure:
        return False
    if rows >= _SMALL_NODE:
        return True
    digits = figure * math.pow(10.0, _SHORT_DIGITS - 1 - math.floor(math.log10(figure)))
    return abs(digits - math.floor(digits + 0.5)) > _SMALL_NODE_ERROR * digits
