"""The recipe for new data, from the terms of a fit that R saved."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyrpart.arrays import Floats
from pyrpart.errors import match_choice, suggestion
from pyrpart.exchange.rds.calls import code_text
from pyrpart.exchange.rds.objects import RValue
from pyrpart.formula import Recipe, Variable
from pyrpart.formula.frozen import literal
from pyrpart.formula.functions.polynomials import MAX_DEGREE
from pyrpart.formula.matrix import beyond_0_1, fractional
from pyrpart.formula.times import UNITS
from pyrpart.formula.vector import NUMERIC, numbers

#: As days since 1970 this is the year 4707, and as seconds it is 12 January 1970.
_LEAST_SECONDS = 1e6


def _time_kind(column: RValue, cuts: list[float]) -> str:
    """R's terms call dates, date-times and durations "other". The model frame tells, or else the cuts."""
    classes = column.attribute("class").texts()
    if "difftime" in classes:
        return column.attribute("units").texts()[0]
    is_datetime = "POSIXct" in classes if column else any(abs(cut) > _LEAST_SECONDS for cut in cuts)
    return "datetime" if is_datetime else "date"


def _as_time(variable: Variable, kind: str) -> Variable:
    if kind in UNITS:
        return replace(variable, kind="duration", unit=kind)
    return (
        replace(variable, kind="date", unit="")
        if kind == "date"
        else replace(variable, kind="datetime", unit="UTC")
    )


def _refined(variable: Variable, column: RValue, cuts: list[float], values: Floats | None) -> Variable:
    """With what its cuts show and, if the fit kept them, its model frame's column or its ``values``."""
    if variable.kind == "date":
        variable = _as_time(variable, _time_kind(column, cuts))
    values = column.floats() if column and not variable.is_factor else values
    if values is None or variable.is_factor:
        return variable
    whole = not fractional(values).any()
    return replace(
        variable, whole=whole, binary=whole and variable.kind in NUMERIC and not beyond_0_1(values).any()
    )


def _poly_columns(label: str, frozen: RValue) -> dict[str, str]:
    """The expression for each column of a ``poly()`` term, by name, from R's frozen call."""
    (_, function), *arguments = frozen.pairs()
    coefs = dict(arguments).get("coefs", RValue(None))
    if function.name != "poly":
        return {}
    given = [
        f"{name} = " * bool(name) + code_text(each, exact=True) for name, each in arguments if name != "coefs"
    ]
    given += [
        f"{name} = {literal(numbers(coefs[name].floats()))}" for name in ("alpha", "norm2") if coefs[name]
    ]
    call = f"poly({', '.join(given)}"
    return {label: f"{call}, column = 1)"} | {
        f"{label}{k}": f"{call}, column = {k})" for k in range(1, MAX_DEGREE + 1)
    }


def _frozen_expressions(terms: RValue, names: list[str]) -> dict[str, str]:
    """By name, the terms in which R kept what they learnt from the training data, as scale() does."""
    codes, frozen = (
        [item for _, item in terms.attribute(name).pairs()][1:] for name in ("variables", "predvars")
    )
    expressions = {}
    for name, code, learnt in zip(names, codes, frozen or codes, strict=True):
        if (text := code_text(learnt, exact=True)) != code_text(code, exact=True):
            expressions[name] = text
        if learnt.kind == "LANG":
            expressions |= _poly_columns(name, learnt)
    return expressions


def read_recipe(fit: RValue, cuts: Mapping[str, list[float]]) -> Recipe:
    """``cuts`` has the splits' ``index`` values for each name in the splits table."""
    terms, xlevels = fit["terms"], fit.attribute("xlevels")
    names = terms.attribute("factors").attribute("dimnames").items()[0].texts()
    place = {name: at for at, name in enumerate(names)}
    classes = terms.attribute("dataClasses").texts()
    # A term with several columns, such as poly(x, 2), has no single value. Its columns come last.
    used = [place[term] for term in terms.attribute("term.labels").texts()]
    used = [at for at in used if not classes[at].startswith("nmatrix") or classes[at] == "nmatrix.1"]
    recipe = Recipe.from_terms(
        names[0],
        [names[at] for at in used],
        [classes[at] for at in used],
        {name: levels.texts() for name, levels in zip(xlevels.names, xlevels.items(), strict=True)},
        [names[at - 1] for at in terms.attribute("offset").ints().tolist()],
        response_kind=classes[0],
        response_levels=fit.attribute("ylevels").texts(),
        formula_text=code_text(terms),
    )
    expressions = _frozen_expressions(terms, names)
    model, x = fit["model"].items(), fit["x"]
    kept = dict(zip(x.attribute("dimnames").items()[1].texts(), x.floats().T, strict=True)) if x else {}
    known = {variable.label for variable in recipe.variables}
    columns = [
        *(
            (names[at], each, model[at] if model else RValue(None))
            for at, each in zip(used, recipe.variables, strict=True)
        ),
        *((name, Variable(name, "number"), RValue(None)) for name in cuts if name not in known),
    ]
    variables = (
        _refined(
            replace(each, expression=expressions.get(name, each.expression)),
            column,
            cuts.get(each.label, []),
            kept.get(each.label),
        )
        for name, each, column in columns
    )
    return replace(recipe, variables=tuple(variables))


def with_times(recipe: Recipe, times: Mapping[str, Any]) -> Recipe:
    """The recipe with the kinds that the user gave for dates, date-times and durations."""
    variables = {variable.label: variable for variable in recipe.variables}
    for name, kind in times.items():
        if name not in variables or variables[name].is_factor:
            raise ValueError(
                f"times names {name!r}, which is not a numeric predictor.{suggestion(name, variables)}"
            )
        choice = match_choice(f"times[{name!r}]", kind, ("date", "datetime", *UNITS))
        variables[name] = _as_time(variables[name], choice)
    return replace(recipe, variables=tuple(variables.values()))
