"""The recipe for new data, from the terms of a fit that R saved."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice, suggestion
from pyrpart.exchange.rds.r_objects import RValue, code_text
from pyrpart.formula import Recipe, Variable
from pyrpart.formula.columns.times import UNITS
from pyrpart.formula.columns.vector import NUMERIC, numbers, whole_and_binary
from pyrpart.formula.expressions.frozen import column_code, literal
from pyrpart.formula.expressions.functions.maths import MAX_DEGREE
from pyrpart.formula.frame.recipe import variable_from_term
from pyrpart.rbase.calls import quote_name

#: As days since 1970 this is the year 4707, and as seconds it is 12 January 1970.
_LEAST_SECONDS = 1e6


def time_kind(column: RValue, cuts: list[float]) -> str:
    """R's terms call dates, date-times and durations "other". The column tells, or else the cuts."""
    if "difftime" in column.classes:
        return column.attribute("units").texts()[0]
    is_datetime = "POSIXct" in column.classes if column else any(abs(cut) > _LEAST_SECONDS for cut in cuts)
    return "datetime" if is_datetime else "date"


def as_time(variable: Variable, kind: str) -> Variable:
    if kind in UNITS:
        return replace(variable, kind="duration", unit=kind)
    if kind == "date":
        return replace(variable, kind="date", unit="")
    return replace(variable, kind="datetime", unit="UTC")


def level_names(levels: RValue) -> tuple[str, ...]:
    """The level that ``addNA`` makes is "NA", as R prints it, unless another level has that name."""
    texts = levels.texts_or_none()
    missing = "<NA>" if "NA" in texts else "NA"
    return tuple(missing if text is None else text for text in texts)


def with_levels(variable: Variable, levels: RValue) -> Variable:
    """The variable as a factor. If it has the level that ``addNA`` makes, missing values are that level."""
    if not len(levels):
        return variable
    kind: Any = "ordered" if variable.kind == "ordered" else "factor"
    variable = replace(variable, kind=kind, levels=level_names(levels), unit="")
    texts = levels.texts_or_none()
    if None not in texts:
        return variable
    source = variable.expression or column_code(variable.label, "text", reader=".any")
    if "NA" not in texts:
        return replace(variable, expression=f"addNA({source})")
    # addNA would merge the two levels.
    is_present = f"complete.cases({', '.join(map(quote_name, variable.columns))})"
    return replace(variable, expression=f'ifelse({is_present}, as.character({source}), "<NA>")')


def _refined(variable: Variable, column: RValue, cuts: list[float], values: Floats | None) -> Variable:
    """With what its cuts show and, if the file kept them, its training ``column`` or its ``values``."""
    if variable.is_factor:
        return variable
    if variable.kind == "date":
        variable = as_time(variable, time_kind(column, cuts))
    values = column.floats() if column else values
    if values is None:
        return variable
    whole, binary = whole_and_binary(values)
    return replace(variable, whole=whole, binary=binary and variable.kind in NUMERIC)


def _poly_columns(label: str, frozen: RValue) -> tuple[Variable, ...]:
    """The columns of a ``poly()`` term, from R's frozen call."""
    _, *arguments = frozen.pairs()
    coefs = frozen["coefs"]
    given = [
        f"{name} = " * bool(name) + code_text(each, exact=True) for name, each in arguments if name != "coefs"
    ]
    given += [
        f"{name} = {literal(numbers(coefs[name].floats()))}" for name in ("alpha", "norm2") if coefs[name]
    ]
    return tuple(
        Variable(f"{label}{degree}", "number", expression=f"poly({', '.join(given)}, column = {degree})")
        for degree in range(1, MAX_DEGREE + 1)
    )


def term_variables(terms: RValue, xlevels: RValue) -> dict[str, Variable | tuple[Variable, ...]]:
    """The variables of a terms object, by name and in order. One such as ``poly(x, 2)`` is its columns."""
    names = terms.attribute("factors").attribute("dimnames").items()[0].texts()
    codes = terms.attribute("variables").parts()[1:]
    # Here R keeps what a term learnt from the training data, such as the centre of scale().
    frozen_codes = terms.attribute("predvars").parts()[1:] or codes
    r_classes = terms.attribute("dataClasses").texts()
    result: dict[str, Variable | tuple[Variable, ...]] = {}
    for at, (name, code, frozen) in enumerate(zip(names, codes, frozen_codes, strict=True)):
        variable = variable_from_term(name, r_classes[at])
        is_poly = frozen.kind == "LANG" and frozen.parts()[0].name == "poly"
        columns = _poly_columns(name, frozen) if is_poly else ()
        if r_classes[at].startswith("nmatrix.") and (width := int(r_classes[at].partition(".")[2])) > 1:
            result[name] = columns[:width]
            continue
        if is_poly:
            variable = replace(variable, expression=columns[0].expression)
        elif (text := code_text(frozen, exact=True)) != code_text(code, exact=True):
            variable = replace(variable, expression=text)
        result[name] = with_levels(variable, xlevels[variable.label] or xlevels[name])
    return result


def response_variable(terms: RValue) -> Variable:
    """The response of a terms object, without its classes."""
    name = terms.attribute("factors").attribute("dimnames").items()[0].texts()[0]
    return variable_from_term(name, terms.attribute("dataClasses").texts()[0])


def read_recipe(fit: RValue, cuts: Mapping[str, list[float]], rows: RValue) -> Recipe:
    """``cuts`` has the ``index`` values for each name in the splits table, and ``rows`` is a model frame."""
    terms = fit["terms"]
    by_name = term_variables(terms, fit.attribute("xlevels"))
    used = [by_name[term] for term in terms.attribute("term.labels").texts()]
    variables = {each.label: each for each in used if isinstance(each, Variable)}
    # A term with several columns has no single value. Those of its columns that the tree names come last.
    columns = {column.label: column for each in used if isinstance(each, tuple) for column in each}
    variables |= {name: columns.get(name, Variable(name, "number")) for name in cuts if name not in variables}

    x = fit["x"]
    kept = dict(zip(x.attribute("dimnames").items()[1].texts(), x.floats().T, strict=True)) if x else {}
    names = list(by_name)
    offsets = [names[at - 1] for at in terms.attribute("offset").ints().tolist()]
    return Recipe(
        variables=tuple(
            _refined(each, rows[label], cuts.get(label, []), kept.get(label))
            for label, each in variables.items()
        ),
        response=with_levels(response_variable(terms), fit.attribute("ylevels")),
        formula_text=code_text(terms),
        offsets=tuple(variable_from_term(name, "numeric") for name in offsets),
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
        variables[name] = as_time(variables[name], choice)
    return replace(recipe, variables=tuple(variables.values()))
