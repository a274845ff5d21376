"""One case's way down a tree, for a picture to mark."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

from pyrpart.common.arrays import LEFT, RIGHT
from pyrpart.model.model import Model
from pyrpart.plots.options import Options, wording_of
from pyrpart.plots.options.look import Conditions
from pyrpart.text.conditions import Condition, condition
from pyrpart.text.picture_labels import condition_text


@dataclass(frozen=True)
class Route:
    #: The positions of the nodes that the case passes through, from the root down.
    nodes: tuple[int, ...] = ()
    #: By position: how the case reached a node, if the split above could not place it.
    detours: dict[int, str] = field(default_factory=dict)
    #: Why it stops at an inner node, if it does.
    stopped: str = ""


def _meets(value: float, test: Condition) -> bool:
    if math.isnan(value):
        return False
    if test.levels is not None:
        return int(value) - 1 in test.levels
    return (test.low is None or value >= test.low) and (test.high is None or value < test.high)


def _obstacle(fit: Model, node: int, values: dict[int, float]) -> str:
    """Why a node's own split cannot place the case."""
    var = fit.tree.splits.var.item(fit.tree.primary[node])
    variable = fit.variables[var]
    if math.isnan(values[var]):
        return f"{variable.label} is missing"
    return f"{variable.label} = {variable.levels[int(values[var]) - 1]} is new here"


def route_of(fit: Model, options: Options) -> Route:
    """The route that `predict` gives the case to ``highlight``."""
    case = options["highlight"]
    if case is None:
        return Route()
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

    wording = wording_of(options, Conditions.__annotations__)
    detours = {}
    for parent, child in pairwise(nodes):
        side = LEFT if child == parent + 1 else RIGHT
        primary, *surrogates = (condition(fit, split, side) for split in fit.router.consulted(parent)[0])
        if not _meets(values[primary.var], primary):
            taken = next((each for each in surrogates if _meets(values[each.var], each)), None)
            remedy = (
                "with the majority" if taken is None else f"surrogate {condition_text(fit, taken, **wording)}"
            )
            detours[child] = f"{_obstacle(fit, parent, values)}:\n{remedy}"
    stopped = "" if tree.is_leaf[nodes[-1]] else f"{_obstacle(fit, nodes[-1], values)}:\nstops here"
    return Route(tuple(nodes), detours, stopped)
