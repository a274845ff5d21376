"""Splits that the grower is given, which get their real improvement and competitors like any other."""

import math

from pyrpart.common.arrays import LEFT, Ints
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.criteria.interface import score, unsplit_score
from pyrpart.engine.growing.store import SPLITS, Store, append_split, best_found, forget_displaced, keep_best
from pyrpart.engine.records import FORCED_SPLIT, USER, ZERO, Given, Nodes, Record
from pyrpart.engine.routing import side_of
from pyrpart.engine.rows.lists import Place
from pyrpart.engine.rows.tally import gather, move_rows, start_high
from pyrpart.engine.search.primary import improvement_unit
from pyrpart.engine.search.user import user_goodness
from pyrpart.engine.workspace import Inputs, Workspace, open_node, rows_by
from pyrpart.kernels.compiling import kernel

#: A given split is the one that the search found if it is on the same predictor and improves the same to this
#: share, which allows for summing in another order.
_SAME_IMPROVEMENT = 1e-7


@kernel
def find_number(numbers: Ints, number: int) -> int:
    """Its position among ascending numbers, or -1."""
    low = 0
    high = len(numbers)
    while low < high:
        middle = (low + high) // 2
        if numbers[middle] < number:
            low = middle + 1
        else:
            high = middle
    return low if low < len(numbers) and numbers[low] == number else -1


@kernel
def find_given(given: Given, number: int, only_forced: bool) -> int:
    """The position of a node among those given, or -1."""
    at = find_number(given.number, number)
    return -1 if at >= 0 and only_forced and given.kind[at] != FORCED_SPLIT else at


@kernel
def keep_given(
    inputs: Inputs, work: Workspace, store: Store, place: Place, split: Record, wanted: int
) -> bool:
    """Store a given split, then its competitors from ``work.found``. Says if it would have won anyway."""
    found = work.found
    var = split["var"]
    gain, count = _gain_of(inputs, work, place, split)
    improve = (
        gain / improvement_unit(inputs, open_node(work, place)["risk"]) / inputs.data.cost[var]
        if gain > 0
        else 0.0
    )
    searched = found.splits[var]["improve"]
    has_won = best_found(found) == var and abs(improve - searched) <= _SAME_IMPROVEMENT * searched
    if has_won:
        forget_displaced(found.splits, wanted)

    append_split(store, split, inputs.given.sides, inputs.data.levels[var])
    stored = store.splits[store.used[SPLITS] - 1]
    stored["improve"] = searched if has_won else improve
    stored["count"] = count
    found.splits[var]["improve"] = 0.0
    keep_best(found, inputs.data.levels, wanted - 1, store)
    return has_won


@kernel
def _gain_of(inputs: Inputs, work: Workspace, place: Place, split: Record) -> tuple[float, int]:
    """A split's gain, and the number of rows that take part."""
    target = inputs.target
    tally = work.tally
    column = inputs.data.x[split["var"]]
    rows = rows_by(inputs, work, split["var"], place)
    if not len(rows):
        return 0.0, 0
    if target.criterion == USER:
        return user_goodness(work.callback, column, rows, split, inputs.given.sides), len(rows)
    mass = gather(target, rows, tally)
    start_high(tally)
    low_side = split["low"] if split["low"] else LEFT
    low_mass = ZERO
    high_mass = mass
    n_low = 0
    for i in range(len(rows)):
        if side_of(split, inputs.given.sides, column[rows[i]]) == low_side:
            low_mass, high_mass = move_rows(tally, i, i + 1, low_mass, high_mass)
            n_low += 1
    if not 0 < n_low < len(rows):
        return 0.0, len(rows)
    # Subtracting a class's last row can leave a trace below 0, whose information would be NaN.
    if has_classes(target):
        for k in range(len(tally.high)):
            tally.high[k] = max(tally.high[k], ZERO)
    gain = score(target, tally.low, tally.high, low_mass, high_mass) - unsplit_score(
        target, tally.total, mass
    )
    return gain, len(rows)


@kernel
def keep_forced(given: Given, nodes: Nodes, root: int, end: int) -> None:
    """Put the forced splits beyond any price."""
    for at in range(root, end):
        if find_given(given, nodes[at]["number"], True) >= 0:
            nodes[at]["complexity"] = math.inf
