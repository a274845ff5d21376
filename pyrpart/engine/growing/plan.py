"""What stays the same while one tree grows, and each node's value and risk."""

from typing import NamedTuple

from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.criteria import poisson
from pyrpart.engine.criteria.interface import evaluate, evaluate_sums, shrinkage_toward
from pyrpart.engine.criteria.terms import Shrinkage
from pyrpart.engine.records import USER
from pyrpart.engine.rows.lists import Place, child_of
from pyrpart.engine.search.user import user_evaluate
from pyrpart.engine.sums.cells import count_and_weight, read_cell, spread_of
from pyrpart.engine.workspace import Inputs, Workspace, open_node, rows_for_risk, training_rows
from pyrpart.kernels.compiling import kernel

ROOT = Place(1, 0)


class Plan(NamedTuple):
    #: 0 for a tree on all the rows, which is the main tree or its pilot, or the number of a fold.
    tree: int
    is_pilot: bool
    #: The price of a split, in units of risk.
    alpha: float
    #: The tree is used only as pruned at this price or more, so a subtree that cannot pay it is skipped. It
    #: is 0 for the main tree, which reports even the complexity of a node that ends as a leaf.
    least_price: float
    #: The nodes that are *reported*, with competitors and surrogates, to the user: all of them, or those with
    #: these ascending numbers.
    reports_all: bool
    reported: Ints
    shrinkage: Shrinkage
    #: Whether a node's value and risk may come from its sums, and how far that risk can then be from R's.
    risks_from_sums: bool
    tolerance: float
    #: Whether every row has the same response, so that any risk is rounding noise.
    is_constant: bool
    #: A right child is offered to another thread if it and its sibling have this many rows.
    fewest_to_offer: int


@kernel
def root_shrinkage(inputs: Inputs, work: Workspace, from_sums: bool) -> Shrinkage:
    target = inputs.target
    if not len(target.exposure):
        return Shrinkage(0.0, 0.0)
    if from_sums and open_node(work, ROOT)["columns"]:
        _, mass = read_cell(target, inputs.units, work.histograms.total[0, child_of(ROOT)], work.tally.total)
        return shrinkage_toward(target, work.tally.total[0], mass)
    amount, mass, _ = poisson.totals(target, training_rows(work, ROOT))
    return shrinkage_toward(target, amount, mass)


@kernel
def assess(inputs: Inputs, work: Workspace, plan: Plan, place: Place) -> None:
    """Give an open node its value, weight and risk."""
    node = open_node(work, place)
    value = work.open_values[place.depth, child_of(place)]
    if plan.risks_from_sums and node["columns"] and _assess_by_sums(inputs, work, plan, place, value):
        node["tolerance"] = plan.tolerance
        return
    node["tolerance"] = 0.0
    node["weight"] = 0.0
    rows = rows_for_risk(inputs, work, place)
    if len(rows) and inputs.target.criterion == USER:
        node["risk"], node["weight"] = user_evaluate(work.callback, rows, value)
    elif len(rows):
        node["risk"], node["weight"] = evaluate(inputs.target, rows, plan.shrinkage, value)
    # In a fold or a resample, a forced split can leave a side empty. That side predicts as its parent does.
    if place.depth and node["weight"] == 0:
        node["risk"] = 0.0
        for k in range(len(value)):
            value[k] = work.open_values[place.depth - 1, (place.number >> 1) & 1, k]


@kernel
def _assess_by_sums(inputs: Inputs, work: Workspace, plan: Plan, place: Place, value: Floats) -> bool:
    """False if R might predict otherwise."""
    target = inputs.target
    units = inputs.units
    node = open_node(work, place)
    total = work.histograms.total[place.depth, child_of(place)]
    amounts = work.tally.total
    _, mass = read_cell(target, units, total, amounts)
    spread = spread_of(units, total)
    node["risk"], lead = evaluate_sums(target, amounts, mass, spread, units.centre, plan.shrinkage, value)
    node["weight"] = count_and_weight(units, total)[1] * units.weight
    return plan.tolerance == 0 or lead > 2 * plan.tolerance
