"""Reading the condition that an analyst gives for a split."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyrpart.arrays import LEFT, NEITHER, RIGHT, Bools, Floats
from pyrpart.engine.search.row_cuts import midpoint
from pyrpart.errors import first_few, suggestion
from pyrpart.formula import Variable
from pyrpart.formula.evaluator import NewDataEvaluator
from pyrpart.formula.levels import as_text, text_list
from pyrpart.formula.parser import parse
from pyrpart.formula.sources import BUILT_IN
from pyrpart.formula.syntax import Node
from pyrpart.formula.table import as_table
from pyrpart.formula.vector import Vector
from pyrpart.model.given import Rule

#: Each comparison's negation, and its meaning with the two sides exchanged.
_NEGATED = {
    "<": ">=",
    "<=": ">",
    ">": "<=",
    ">=": "<",
    "==": "!=",
    "!=": "==",
    "%in%": "!%in%",
    "!%in%": "%in%",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
#: The most names that an error lists.
_MOST_LISTED = 20
_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def read_split(text: str, variables: Sequence[Variable], x: Floats) -> Rule | int:
    """The rule that sends rows left where ``text`` is true, or the position of a predictor that it names."""
    position = {variable.label: var for var, variable in enumerate(variables)}
    if text in position:
        return position[text]
    node = _ungrouped(parse(text))
    if node.label in position:
        return position[node.label]
    var = _only_predictor(text, node, position)
    variable = variables[var]

    is_negated = False
    while node.form == "unary" and node.name == "!":
        is_negated = not is_negated
        node = _ungrouped(node.args[0])
    if node.label == variable.label and variable.kind == "logical":
        return Rule(var, LEFT if is_negated else RIGHT, 0.5)
    sign, values = _comparison(text, node, variable)
    if is_negated:
        sign = _NEGATED[sign]
    if variable.is_factor:
        return _level_rule(var, variable, _true_levels(variable, sign, values))
    return _cut_rule(var, variable, sign, _number(variable, values), x[var])


def _ungrouped(node: Node) -> Node:
    while node.form == "group":
        node = node.args[0]
    return node


def _only_predictor(text: str, node: Node, position: dict[str, int]) -> int:
    predictors: dict[str, None] = {}
    unknown: list[str] = []
    waiting = [node]
    while waiting:
        part = waiting.pop()
        if part.label in position and part.form != "constant":
            predictors[part.label] = None
        elif part.form == "name" and part.name not in BUILT_IN:
            unknown.append(part.name)
        else:
            waiting.extend(reversed(part.args))
    if len(predictors) > 1:
        raise ValueError(f"A split is on one predictor, and {text!r} uses {first_few(predictors)}.")
    if not predictors:
        hint = suggestion(unknown[0], position) if unknown else ""
        listed = first_few(position, _MOST_LISTED)
        raise ValueError(f"{text!r} is on no predictor.{hint} The predictors are {listed}.")
    if unknown:
        raise ValueError(
            f"{unknown[0]!r} in {text!r} is not a predictor. Write a value out, and quote a level."
        )
    return position[next(iter(predictors))]


def _comparison(text: str, node: Node, variable: Variable) -> tuple[str, Vector]:
    """The sign and the values that the predictor is compared with, taking it to stand on the left."""
    if node.form == "chain" and len(node.tags) == 1 and node.tags[0] in _NEGATED:
        sign = node.tags[0]
        subject, values = map(_ungrouped, node.args)
        if subject.label != variable.label and sign in _MIRRORED:
            sign = _MIRRORED[sign]
            subject, values = values, subject
        is_constant = all(part.label != variable.label or part.form == "constant" for part in values.walk())
        if subject.label == variable.label and is_constant:
            return sign, NewDataEvaluator(as_table({}, "split"), "error").value(values)
    example = "%in% c('a', 'b')" if variable.kind == "factor" else "< a value"
    raise ValueError(
        f"A split compares the predictor itself with a value, once: {variable.label} {example}, "
        f"not {text!r}. For a range, force a second split below the first."
    )


def _true_levels(variable: Variable, sign: str, values: Vector) -> Bools:
    names = text_list(as_text(values))
    for name in names:
        if name not in variable.levels:
            hint = suggestion(name, variable.levels)
            listed = first_few(variable.levels, _MOST_LISTED)
            raise ValueError(f"{variable.label} has no level {name!r}.{hint} Its levels are {listed}.")
    if len(names) != 1 and "%in%" not in sign:
        raise ValueError(f"{sign} takes one level. For several, write {variable.label} %in% c(...).")
    codes = np.arange(len(variable.levels))
    chosen = [variable.levels.index(name) for name in names]
    if sign not in _ORDERINGS:
        return np.isin(codes, chosen, invert=sign.startswith("!"))
    if variable.kind != "ordered":
        raise ValueError(f"The levels of {variable.label} have no order. Use == or %in%, not {sign}.")
    return _ORDERINGS[sign](codes, chosen[0])


def _level_rule(var: int, variable: Variable, is_true: Bools) -> Rule:
    sides = np.where(is_true, LEFT, RIGHT).astype(np.int8)
    if variable.kind != "ordered":
        return Rule(var, NEITHER, math.nan, sides)
    if np.count_nonzero(np.diff(sides)) > 1:
        raise ValueError(
            f"{variable.label} is ordered, so a split parts its lower levels from its higher ones. "
            "To set apart levels in the middle, force two splits, or make it unordered."
        )
    return Rule(var, int(sides[0]), np.count_nonzero(sides == sides[0]) + 0.5)


def _number(variable: Variable, values: Vector) -> float:
    """One value on the predictor's scale. A date may be written as text, and a duration as a number."""
    if len(values.missing) != 1 or values.missing.any():
        raise ValueError(f"{variable.label} must be compared with one value, which is not missing.")
    if values.kind == "text" and variable.kind in ("date", "datetime"):
        moment = pd.Timestamp(text_list(values)[0])
        if variable.kind == "datetime" and variable.unit and moment.tz is None:
            moment = moment.tz_localize(variable.unit)
        values = as_table({"value": [moment]}, "split").read("value")
    elif values.kind == "text":
        raise ValueError(f"{variable.label} holds numbers, so it cannot be compared with text.")
    elif values.kind in ("number", "integer") and variable.kind == "duration":
        return float(values.floats[0])
    return float(variable.conform(values, "error")[0])


def _cut_rule(var: int, variable: Variable, sign: str, value: float, column: Floats) -> Rule:
    if sign not in _ORDERINGS:
        if not (variable.binary or variable.kind == "logical") or value not in (0, 1):
            raise ValueError(f"{variable.label} is split by a cut, so use <, <=, > or >=.")
        is_one_true = (value == 1) != sign.startswith("!")
        return Rule(var, RIGHT if is_one_true else LEFT, 0.5)
    # A tree asks only whether x < cut. To take the value in, the cut goes midway to the next, as grown cuts
    # do.
    if sign in ("<=", ">"):
        value = midpoint(value, float(column[column > value].min(initial=math.inf)))
    return Rule(var, LEFT if sign.startswith("<") else RIGHT, value)
