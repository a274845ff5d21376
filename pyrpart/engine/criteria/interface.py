# mypy: disable-error-code="empty-body"
"""All that a criterion must supply. ``amounts.py`` defines the words.

A criterion is a module with a function for each one below, and a branch in ``_by_criterion``. Rounding
settles ties, so the functions under "R's arithmetic" are bracketed and ordered exactly as R's results demand.
"""

from typing import Any

from pyrpart.common.arrays import Floats, Rows
from pyrpart.engine.criteria import event_rates, gini_and_information, least_squares, tweedie_deviance
from pyrpart.engine.criteria.amounts import Channel, CutBoxes, GroupSums, Slack
from pyrpart.engine.records import ANOVA, GINI, INFORMATION, POISSON, TWEEDIE, USER, Target
from pyrpart.kernels.compiling import inner_kernel
from pyrpart.kernels.compiling.marks import Function

_MODULES = (least_squares, gini_and_information, event_rates, tweedie_deviance)
CRITERIA = (ANOVA, GINI, INFORMATION, POISSON, TWEEDIE, USER)


def _by_criterion(for_anova: Any, for_classes: Any, for_poisson: Any, for_tweedie: Any) -> Any:
    @inner_kernel
    def choose(target: Target, *arguments: Any) -> Any:
        if target.criterion == ANOVA:
            return for_anova(target, *arguments)
        if has_classes(target):
            return for_classes(target, *arguments)
        if target.criterion == POISSON:
            return for_poisson(target, *arguments)
        if target.criterion == TWEEDIE:
            return for_tweedie(target, *arguments)
        raise ValueError("unknown criterion")

    return choose


def _required(function: Function, *default: Any) -> Function:
    """Call the criterion's own function of this name. If it has none, the package does not import."""
    return _by_criterion(*(getattr(module, function.__name__, *default) for module in _MODULES))


def _optional(function: Function) -> Function:
    """Call the criterion's own function of this name if it has one, and otherwise this one."""
    return _required(function, inner_kernel(function))


# R's arithmetic


@inner_kernel
def has_classes(target: Target) -> bool:
    return target.criterion == GINI or target.criterion == INFORMATION


@inner_kernel
def is_centred(target: Target) -> bool:
    """Whether amounts are taken about the mean of the rows that take part, so that they total 0."""
    return target.criterion == ANOVA


@_required
def row_terms(target: Target, row: int, centre: float) -> tuple[int, float, float]:
    """A row's channel, amount and mass. ``centre`` is the mean, for a criterion that is centred."""


@_optional
def unsplit_score(target: Target, total: Floats, mass: float) -> float:
    """The score that a cut must beat."""
    return 0.0


@_required
def score(target: Target, low: Floats, high: Floats, low_mass: float, high_mass: float) -> float:
    """The score, higher being better, of two groups with these amounts by channel."""


@_optional
def group_mean(target: Target, amounts: Floats, mass: float) -> float:
    """The number by which the lower of two groups becomes the left child."""
    return amounts[0] / mass


@_optional
def level_key(target: Target, rate: float) -> float:
    """The number by which a factor's levels are put in ascending order, given a level's rate in channel 0."""
    return rate


@_optional
def gain_unit(target: Target, risk: float) -> float:
    """The gain that makes an improvement of 1, at a node with this risk."""
    return 1.0


@_required
def evaluate(target: Target, rows: Rows, root_rate: float, value: Floats) -> tuple[float, float]:
    """A node's risk and weight. ``value`` gets ``target.width`` numbers, and a rate shrinks to the root's."""


@_required
def held_out_error(target: Target, row: int, value: Floats) -> float:
    """A row's unweighted error in a node with this value."""


# Growing from sums


@_optional
def row_spread(target: Target, row: int, centre: float) -> float:
    """A row's weighted risk about ``centre``, the root's mean, if a group's impurity depends on its sum."""
    return 0.0


@_required
def impurity(target: Target, sums: GroupSums) -> float:
    """What a group would gain by giving each row a leaf of its own."""


@_required
def evaluate_sums(target: Target, sums: GroupSums, root_rate: float, value: Floats) -> tuple[float, float]:
    """``evaluate`` from a node's sums. Gives its risk, and how much more the next best prediction risks."""


@_required
def risk_size(target: Target, sums: GroupSums) -> float:
    """The total size of the terms in the root's risk, to which its rounding is proportional."""


@_required
def gain_error(target: Target, slack: Slack, rate: float, gain: float, lightest: float) -> float:
    """How far sums within ``slack`` can move a gain of up to ``gain``, if no side is under ``lightest``."""


@inner_kernel
def error_of_gain(target: Target, slack: Slack, rate: float, gain: float, lightest: float) -> float:
    """``gain_error`` is to first order. Doubling covers a dividing mass that is out by up to a quarter."""
    return 2 * gain_error(target, slack, rate, gain, lightest) + 2 * gain * slack.mass / lightest


@_optional
def could_flip(
    target: Target, low: Floats, high: Floats, low_mass: float, high_mass: float, slack: Slack
) -> bool:
    """Whether sums within ``slack`` could change a clear winner's direction, or make R pass over it."""
    return False


# Bounds. A criterion that makes these infinite has every cut scored, with the same result.


@_required
def add_gain_bounds(target: Target, boxes: CutBoxes, low: Floats, channel: Channel, bounds: Floats) -> None:
    """Add a bound on one channel's gain at these low masses, over each box's range of deviations.

    It must be convex in the deviation and the mass together, so that it is greatest at a corner of the box.
    """


@_required
def widest_deviation(target: Target, k: int, amount: float, mass: float, its_impurity: float) -> float:
    """How far channel k's amount in a part of a group can be from what it would be at the group's rate."""
