"""One case's way down a tree, for a picture to mark."""

import math
from itertools import pairwise
from typing import Any

from pyrpart.common.arrays import LEFT, RIGHT
from pyrpart.formula import Variable
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.text.conditions import Condition, condition
from pyrpart.text.exact_words import ExactWords

#: Enough for a value as anyone types it, without the noise of one that was computed.
_VALUE_DIGITS = 10


def _meets(value: float, test: Condition) -> bool:
    if math.isnan(value):
        return False
    if test.levels is not None:
        return int(value) - 1 in test.levels
    return (test.low is None or value >= test.low) and (test.high is None or value < test.high)


def _is_close(variable: Variable, value: float, test: Condition) -> bool:
    """Whether the cut, as a picture rounds it, might seem to send the value the other way."""
    cut = test.high if test.low is None else test.low
    if cut is None or variable.kind != "number":
        return False
    if variable.whole and not value.is_integer() and abs(value - cut) < 1:
        return True
    # R's two digits move a cut by at most a twentieth.
    return abs(value - cut) <= abs(cut) / 20 and not (variable.whole and abs(cut) < 100)


def _value_text(variable: Variable, value: float) -> str:
    if variable.is_factor:
        return variable.levels[int(value) - 1]
    if variable.kind == "logical":
        return str(bool(value))
    return variable.cut_text(value) if variable.kind in TIMES else f"{value:.{_VALUE_DIGITS}g}"


def route_of(fit: Model, case: Any, own_words: bool = False) -> dict[int, list[str]]:
    """The position of each node that `predict` sends a case through, from the root down, with remarks.

    They give the case's value that took it there or, if the split could not place it, what did. At an inner
    node where it stops, they also say why. ``own_words`` are the client's labels.
    """
    if case is None:
        return {}
    tree = fit.tree
    x, index = fit.recipe.encode(case, fit.router.needed)
    if len(index) != 1:
        raise ValueError(
            f"highlight must be one case, such as a dict or data.iloc[[0]], not {len(index)} rows."
        )
    values = dict(zip(fit.router.needed, x[:, 0].tolist(), strict=True))
    nodes = [fit.router.positions(x).item()]
    while nodes[0]:
        nodes.insert(0, tree.parent.item(nodes[0]))

    exact = ExactWords(fit, case)

    def name(var: int) -> str:
        return exact.name(var) if own_words else fit.variables[var].label

    def own_value(var: int) -> str:
        return f"this case: {_value_text(fit.variables[var], values[var])}"

    def obstacle(node: int) -> str:
        """Why a node's own split cannot place the case."""
        var = tree.splits.var.item(tree.primary[node])
        if math.isnan(values[var]):
            return f"{name(var)} is missing"
        return f"{name(var)} = {_value_text(fit.variables[var], values[var])} is new here"

    route: dict[int, list[str]] = {0: []}
    for parent, child in pairwise(nodes):
        side = LEFT if child == parent + 1 else RIGHT
        primary, *surrogates = (condition(fit, split, side) for split in fit.router.consulted(parent)[0])
        taken = next((each for each in (primary, *surrogates) if _meets(values[each.var], each)), None)
        if taken is primary:
            reason = own_value(primary.var)
            if _is_close(fit.variables[primary.var], values[primary.var], primary):
                reason += f"\n(which is {exact.branch(primary)})"
        elif taken is None:
            reason = f"{obstacle(parent)}:\nwith the majority"
        else:
            test = f"{name(taken.var)}{':' * (taken.levels is not None)} {exact.branch(taken)}"
            reason = f"{obstacle(parent)}:\nsurrogate {test}\n{own_value(taken.var)}"
        route[child] = [reason]
    if not tree.is_leaf[nodes[-1]]:
        route[nodes[-1]].append(f"{obstacle(nodes[-1])}:\nstops here")
    return route
