"""Recipes to and from plain values: those of a saved model, and those that R records."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, get_args

from pyrpart.checks import field, list_field
from pyrpart.formula import times
from pyrpart.formula.parser import parse
from pyrpart.formula.syntax import FormulaError
from pyrpart.formula.variable import Kind, Variable, placeholder

_R_CLASSES = {"numeric": "number", "character": "factor", "other": "date"}
_R_UNITS = {"datetime": "UTC", "duration": "days"}


def _variable_to_dict(variable: Variable) -> dict[str, Any]:
    """A hidden level is null. It keeps its place, by which splits refer to the others."""
    levels: list[str | None] = list(variable.levels)
    for at in variable.hidden:
        levels[at] = None
    saved = {each.name: getattr(variable, each.name) for each in fields(variable) if each.name != "hidden"}
    return saved | {"levels": levels}


def recipe_to_dict(recipe: Any) -> dict[str, Any]:
    return {
        "variables": [_variable_to_dict(each) for each in recipe.variables],
        "response": _variable_to_dict(recipe.response),
        "formula_text": recipe.formula_text,
        "offsets": [_variable_to_dict(each) for each in recipe.offsets],
        "data_columns": list(recipe.data_columns),
        "positional": recipe.positional,
    }


def _variable(saved: Any) -> Variable:
    label, kind, unit, expression = (
        field(saved, key, str) for key in ("label", "kind", "unit", "expression")
    )
    names = field(saved, "levels", list)
    if not all(name is None or isinstance(name, str) for name in names):
        raise ValueError(f"The recipe's levels for {label!r} must be text.")
    variable = Variable(
        label,
        kind,
        tuple(placeholder(at) if name is None else name for at, name in enumerate(names)),
        field(saved, "whole", bool),
        unit,
        expression,
        field(saved, "binary", bool),
        hidden=tuple(at for at, name in enumerate(names) if name is None),
    )
    if kind not in get_args(Kind):
        raise ValueError(f"The recipe gives {label!r} the unknown kind {kind!r}.")
    if len(set(variable.levels)) < len(variable.levels) or (variable.levels and not variable.is_factor):
        raise ValueError(f"The recipe's levels for {label!r} repeat, or it is not a factor.")
    times.check_unit(kind, unit)
    return variable


def recipe_fields(saved: Any) -> dict[str, Any]:
    """The checked fields of a recipe. Expressions are only text here: they are read when they are needed."""
    if not field(saved, "variables", list):
        raise ValueError("The recipe has no variables.")
    return {
        "variables": tuple(map(_variable, saved["variables"])),
        "response": _variable(field(saved, "response", dict)),
        "formula_text": field(saved, "formula_text", str),
        "offsets": tuple(map(_variable, field(saved, "offsets", list))),
        "data_columns": tuple(list_field(saved, "data_columns", str)),
        "positional": field(saved, "positional", bool),
    }


def variable_from_term(term: str, r_class: str, levels: Mapping[str, Sequence[str]], whole: bool) -> Variable:
    """The variable for one of R's term labels."""
    try:
        node = parse(term)
        label, expression = (node.name, "") if node.form == "name" else (term, term)
    except FormulaError:
        label = expression = term
    own = tuple(levels.get(label, levels.get(term, ())))
    kind: Any = _R_CLASSES.get(r_class, r_class)
    if own and kind != "ordered":
        kind = "factor"
    if kind not in get_args(Kind):
        kind = "number"
    return Variable(label, kind, own, whole, _R_UNITS.get(kind, ""), expression)
