"""The recipe for new data, from the terms of a fit that R saved."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pyrpart.errors import match_choice, suggestion
from pyrpart.exchange.rds_calls import code_text
from pyrpart.exchange.rds_objects import RValue
from pyrpart.formula import Recipe, Variable
from pyrpart.formula.times import UNITS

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


def _refined(variable: Variable, column: RValue, cuts: list[float]) -> Variable:
    """With what its cuts and, if the fit kept its model frame, its training column show."""
    if variable.kind == "date":
        variable = _as_time(variable, _time_kind(column, cuts))
    if column and not variable.is_factor:
        values = column.floats()
        variable = replace(variable, whole=not (values[np.isfinite(values)] % 1).any())
    return variable


def read_recipe(fit: RValue, cuts: Mapping[str, list[float]]) -> Recipe:
    """``cuts`` has the splits' ``index`` values for each name in the splits table."""
    terms, xlevels = fit["terms"], fit.attribute("xlevels")
    codes, frozen = (
        [item for _, item in terms.attribute(name).pairs()][1:] for name in ("variables", "predvars")
    )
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
    model = fit["model"].items()
    variables = []
    for at, variable in zip(used, recipe.variables, strict=True):
        # Here R keeps what a term learnt from the training data, as scale() does.
        if frozen and (code := code_text(frozen[at], exact=True)) != code_text(codes[at], exact=True):
            variable = replace(variable, expression=code)
        variables.append(
            _refined(variable, model[at] if model else RValue(None), cuts.get(variable.label, []))
        )
    known = {variable.label for variable in variables}
    return replace(
        recipe, variables=(*variables, *(Variable(name, "number") for name in cuts if name not in known))
    )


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
