"""Parts of a fit's tree, in the form in which the grower can be given them."""

import math
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import NEITHER, Sides
from pyrpart.engine.records import FORCED_PREDICTOR, FORCED_SPLIT, NOTHING_GIVEN, SPLIT, Given
from pyrpart.model.model import Model

NO_SIDES = np.empty(0, np.int8)


class Rule(NamedTuple):
    """How a split divides rows. An ordered factor is cut like a number, by its levels' codes from 1."""

    var: int
    #: The side of x < cut, or ``NEITHER`` for an unordered factor, which has a side for each level.
    low: int
    cut: float
    sides: Sides = NO_SIDES


class GivenNode(NamedTuple):
    kind: int
    rule: Rule = Rule(0, NEITHER, math.nan)


def rule_at(fit: Model, at: int) -> Rule:
    """The primary split of the inner node at this position."""
    splits = fit.tree.splits
    split = fit.tree.primary[at]
    var = int(splits.var[split])
    if not fit.variables[var].is_factor:
        return Rule(var, int(splits.ncat[split]), float(splits.cut[split]))
    sides = splits.sides_of(split)
    if fit.variables[var].kind == "ordered":
        return Rule(var, int(sides[0]), np.count_nonzero(sides == sides[0]) + 0.5)
    return Rule(var, NEITHER, math.nan, sides)


def as_given(nodes: dict[int, GivenNode]) -> Given:
    """From nodes by number."""
    if not nodes:
        return NOTHING_GIVEN
    numbers = sorted(nodes)
    kinds, rules = zip(*(nodes[number] for number in numbers), strict=True)
    variables, lows, cuts, sides = zip(*rules, strict=True)
    levels = np.array(list(map(len, sides)), np.int64)
    splits = np.zeros(len(numbers), SPLIT)
    splits["var"] = variables
    splits["low"] = lows
    splits["cut"] = cuts
    splits["start"] = levels.cumsum() - levels
    return Given(
        np.array(numbers, np.int64),
        np.array(kinds, np.int64),
        splits,
        np.concatenate(sides),
    )


def forced_node(fit: Model, at: int) -> GivenNode:
    """A split that was forced or lies above one. If only its predictor was named, a tree finds its cut."""
    is_free = any(each.node == fit.tree.number[at] and not each.fixed for each in fit.forced)
    return GivenNode(FORCED_PREDICTOR if is_free else FORCED_SPLIT, rule_at(fit, at))


def forced_part(fit: Model) -> Given:
    """The forced splits and the paths down to them, which every refit keeps."""
    if not fit.forced:
        return NOTHING_GIVEN
    positions = np.flatnonzero(fit.tree.complexity == math.inf).tolist()
    return as_given({fit.tree.number.item(at): forced_node(fit, at) for at in positions})
