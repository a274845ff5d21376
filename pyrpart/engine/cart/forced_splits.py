"""Splits that the grower is given, which get their real improvement and competitors like any other."""

import numpy as np

from pyrpart.common.arrays import LEFT, Ints, Sides
from pyrpart.engine.cart.best_split import NOISE, best_found, forget_displaced, gain_from_rows, keep_best
from pyrpart.engine.criteria.interface import has_classes, unsplit_score
from pyrpart.engine.criteria.user_written import user_goodness
from pyrpart.engine.nodes.open_nodes import response_varies
from pyrpart.engine.nodes.running_sums import gather, move_rows, score_sides, start_high
from pyrpart.engine.nodes.store import SPLITS, Store, append_split
from pyrpart.engine.nodes.workspace import Inputs, Workspace, improvement_unit, search_by
from pyrpart.engine.records import FORCED_PREDICTOR, FORCED_SPLIT, USER, ZERO, Given, Record
from pyrpart.engine.routing import side_of
from pyrpart.kernels.compiling import kernel

#: A given split is the one that the search found if it is on the same predictor and improves the same to this
#: share, which allows for summing in another order.
_SAME_IMPROVEMENT = 1e-7


@kernel
def find_number(numbers: Ints, number: int) -> int:
    """Its position among ascending numbers, or -1."""
    at = int(np.searchsorted(numbers, number))
    return at if at < len(numbers) and numbers[at] == number else -1


@kernel
def find_given(given: Given, number: int, only_forced: bool) -> int:
    """The position of a node among those given, or -1."""
    at = find_number(given.number, number)
    return -1 if at >= 0 and only_forced and given.kind[at] < FORCED_SPLIT else at


@kernel
def keep_given(inputs: Inputs, work: Workspace, store: Store, node: Record, given: int, wanted: int) -> None:
    """Store a given split, then its competitors from ``work.found``."""
    found = work.found
    split = inputs.given.splits[given]
    sides = inputs.given.sides
    var = split["var"]
    if inputs.given.kind[given] == FORCED_PREDICTOR and _find_own_split(inputs, work, node, split):
        split = found.splits[var]
        sides = found.sides
    gain, count = _gain_of(inputs, work, node, split, sides)
    improve = gain / improvement_unit(inputs, node["risk"]) / inputs.data.cost[var] if gain > 0 else 0.0
    searched = found.splits[var]["improve"]
    has_won = best_found(found) == var and abs(improve - searched) <= _SAME_IMPROVEMENT * searched
    if has_won:
        forget_displaced(found.splits, wanted)

    append_split(store, split, sides, inputs.data.levels[var])
    stored = store.splits[store.used[SPLITS] - 1]
    stored["improve"] = searched if has_won else improve
    stored["count"] = count
    found.splits[var]["improve"] = 0.0
    keep_best(found, inputs.data.levels, wanted - 1, store)
    node["is_second_best"] = not has_won


@kernel
def _find_own_split(inputs: Inputs, work: Workspace, node: Record, given: Record) -> bool:
    """Write the best split on a given split's predictor: within ``minbucket`` or, failing that, without it.

    It faces the way that the given split does, since splits below it may be forced too.
    """
    var = given["var"]
    if not response_varies(inputs, work, node):
        return False
    noise = NOISE * work.plan[0]["largest"] * improvement_unit(inputs, node["risk"])
    for minbucket in (inputs.settings.minbucket, 1):
        if not gain_from_rows(inputs, work, node, var, minbucket) > noise:
            continue
        split = work.found.splits[var]
        split["low"] = given["low"]
        sides = work.found.sides[split["start"] : split["start"] + inputs.data.levels[var]]
        agreeing = 0
        for level in range(len(sides)):
            agreeing += int(sides[level]) * int(inputs.given.sides[given["start"] + level])
        for level in range(len(sides)):
            sides[level] = -sides[level] if agreeing < 0 else sides[level]
        return True
    return False


@kernel
def _gain_of(inputs: Inputs, work: Workspace, node: Record, split: Record, sides: Sides) -> tuple[float, int]:
    """A split's gain, and the number of rows that take part."""
    target, running, column, _, rows = search_by(inputs, work, node, split["var"])
    if not len(rows):
        return 0.0, 0
    if target.criterion == USER:
        return user_goodness(work.questions, column, rows, split, sides), len(rows)
    mass = gather(target, rows, running)
    balance = start_high(running, mass, len(rows))
    low_side = split["low"] if split["low"] else LEFT
    for i in range(len(rows)):
        if side_of(split, sides, column[rows[i]]) == low_side:
            balance = move_rows(running, i, i + 1, balance)
    if not (balance.n_low and balance.n_high):
        return 0.0, len(rows)
    # Subtracting a class's last row can leave a trace below 0, whose information would be NaN.
    if has_classes(target):
        for k in range(len(running.high)):
            running.high[k] = max(running.high[k], ZERO)
    return score_sides(target, running, balance) - unsplit_score(target, running.total, mass), len(rows)
