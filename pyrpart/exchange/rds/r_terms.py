"""The code in a fit that R saved: its calls as text, and its terms as the recipe for new data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice, suggestion
from pyrpart.exchange.rds.r_objects import VECTOR_KINDS, RValue
from pyrpart.formula import Recipe, Variable
from pyrpart.formula.columns.times import UNITS
from pyrpart.formula.columns.vector import NUMERIC, numbers, whole_and_binary
from pyrpart.formula.expressions.frozen import column_code, literal
from pyrpart.formula.expressions.functions.maths import MAX_DEGREE
from pyrpart.formula.expressions.syntax import spaced
from pyrpart.formula.frame.dummies import Predictor
from pyrpart.formula.frame.recipe import variable_from_term
from pyrpart.rbase.calls import binary_precedence, quote_name
from pyrpart.rbase.numbers import format_number
from pyrpart.rbase.printing import quote_text

#: Operators that formulas do not have, with R's spacing.
_OTHER_OPERATORS = {"<-": " <- ", "=": " = ", "$": "$", "@": "@", "::": "::", ":::": ":::"}
#: A longer vector is data rather than a setting.
_MAX_ITEMS = 36
_BRACKETS = {"[": "]", "[[": "]]"}
#: Deeper than any typed call, and well within Python's limit on recursion.
_MAX_NESTING = 100
#: Arguments with a value for each row. ``do.call`` and caret put the values themselves into the call.
_BY_ROW = {"data", "x", "y", "weights", "subset", "xval"}
#: As days since 1970 this is the year 4707, and as seconds it is 12 January 1970.
_LEAST_SECONDS = 1e6


def _operator(call: RValue) -> str:
    """A binary call's operator, and empty for any other object."""
    parts = call.parts() if call.kind == "LANG" else []
    name = parts[0].name if len(parts) == 3 else ""
    return name if binary_precedence(name) or name in _OTHER_OPERATORS else ""


def _needs_brackets(operand: RValue, sign: str, is_left: bool) -> bool:
    """Typed brackets are calls of their own, but a call that a program built may lack them."""
    inner = binary_precedence(_operator(operand))
    outer = binary_precedence(sign)
    groups_this_way = is_left != (sign == "^")
    return 0 < inner < outer or (0 < inner == outer and not groups_this_way)


def _tagged(name: str, text: str) -> str:
    return f"{quote_name(name)} = {text}" if name else text


def _outline(vector: RValue) -> str:
    """A vector without its values."""
    function = quote_name(vector.classes[-1]) if vector.classes else "list" if vector.kind == "VEC" else "c"
    return f"{function}(...)"


def code_text(value: RValue, exact: bool = False, depth: int = 0) -> str:
    """R's ``deparse``, on one line. Numbers have 15 digits or, if ``exact``, all that they need."""
    if depth > _MAX_NESTING:
        return "..."
    # A long formula nests to the left, so that side is followed in a loop.
    tails = []
    open_brackets = 0
    while sign := _operator(value):
        _, value, right = value.parts()
        operand = code_text(right, exact, depth + 1)
        if _needs_brackets(right, sign, is_left=False):
            operand = f"({operand})"
        tails.append((_OTHER_OPERATORS.get(sign) or spaced(sign)) + operand)
        if _needs_brackets(value, sign, is_left=True):
            tails.append(")")
            open_brackets += 1
    write = _call_text if value.kind == "LANG" else _value_text
    return "(" * open_brackets + write(value, exact, depth + 1) + "".join(reversed(tails))


def _argument_text(name: str, value: RValue, exact: bool, depth: int) -> str:
    is_data = name in _BY_ROW and (len(value) > 1 or value.kind == "VEC")
    return _tagged(name, _outline(value) if is_data else code_text(value, exact, depth))


def _call_text(call: RValue, exact: bool, depth: int) -> str:
    (_, function), *given = call.pairs()
    name = function.name
    arguments = [_argument_text(tag, item, exact, depth) for tag, item in given]
    if name in _BRACKETS and arguments:
        return f"{arguments[0]}{name}{', '.join(arguments[1:])}{_BRACKETS[name]}"
    if name in ("-", "+", "!", "~") and len(arguments) == 1:
        return name + arguments[0]
    if name in ("function", "{"):
        return "function(...) ..." if name == "function" else "{...}"
    # do.call(rpart, ...) puts the function itself in the place of its name.
    head = "" if name == "(" else "rpart" if function.kind == "CLO" else code_text(function, exact, depth)
    return f"{head}({', '.join(arguments)})"


def _value_text(value: RValue, exact: bool, depth: int) -> str:
    """Values as well as names: ``do.call`` puts whole data frames into a call."""
    if value.kind in ("SYM", "MISSINGARG"):
        return quote_name(value.name) if value.name else ""
    if value.kind not in VECTOR_KINDS:
        return "..." if value else "NULL"
    if value.classes or len(value) > _MAX_ITEMS:
        return _outline(value)
    if value.kind == "VEC":
        return f"list({', '.join(_argument_text(name, item, exact, depth) for name, item in value.pairs())})"
    if value.kind == "STR":
        items = list(map(quote_text, value.texts()))
    else:
        items = [_number_text(x, value.kind, exact) for x in value.floats().ravel(order="F").tolist()]
    if len(items) == 1 and not value.names:
        return items[0]
    return f"c({', '.join(map(_tagged, value.names or [''] * len(items), items))})"


def _number_text(x: float, kind: str, exact: bool) -> str:
    if kind == "REAL" or x != x:
        return format_number(x, 17 if exact else 15)
    return f"{x:.0f}" if kind == "INT" else "TRUE" if x else "FALSE"


def time_kind(column: RValue, cuts: list[float]) -> str:
    """R's terms call dates, date-times and durations "other". The column tells, or else the cuts."""
    if "difftime" in column.classes:
        return column.attributes["units"].texts()[0]
    is_datetime = "POSIXct" in column.classes if column else any(abs(cut) > _LEAST_SECONDS for cut in cuts)
    return "datetime" if is_datetime else "date"


def as_time(variable: Variable, kind: Any) -> Variable:
    if kind in UNITS:
        return replace(variable, kind="duration", unit=kind)
    return replace(variable, kind=kind, unit="UTC" if kind == "datetime" else "")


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
    given = [_tagged(name, code_text(each, exact=True)) for name, each in arguments if name != "coefs"]
    if coefs:
        given += [_tagged(name, literal(numbers(coefs[name].floats()))) for name in ("alpha", "norm2")]
    return tuple(
        Variable(f"{label}{degree}", "number", expression=f"poly({', '.join(given)}, column = {degree})")
        for degree in range(1, MAX_DEGREE + 1)
    )


def term_variables(terms: RValue, xlevels: RValue) -> dict[str, Predictor]:
    """The variables of a terms object, by name and in order. One such as ``poly(x, 2)`` is its columns."""
    names = terms.attributes["factors"].dimnames(0)
    codes = terms.attributes["variables"].parts()[1:]
    # Here R keeps what a term learnt from the training data, such as the centre of scale().
    frozen_codes = terms.attributes["predvars"].parts()[1:] or codes
    r_classes = terms.attributes["dataClasses"].texts()
    result: dict[str, Predictor] = {}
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
    name = terms.attributes["factors"].dimnames(0)[0]
    return variable_from_term(name, terms.attributes["dataClasses"].texts()[0])


def read_recipe(fit: RValue, cuts: Mapping[str, list[float]], rows: RValue) -> Recipe:
    """``cuts`` has the ``index`` values for each name in the splits table, and ``rows`` is a model frame."""
    terms = fit["terms"]
    by_name = term_variables(terms, fit.attributes["xlevels"])
    used = [by_name[term] for term in terms.attributes["term.labels"].texts()]
    variables = {each.label: each for each in used if isinstance(each, Variable)}
    # A term with several columns has no single value. Those of its columns that the tree names come last.
    columns = {column.label: column for each in used if isinstance(each, tuple) for column in each}
    variables |= {name: columns.get(name, Variable(name, "number")) for name in cuts if name not in variables}

    x = fit["x"]
    kept = dict(zip(x.dimnames(1), x.floats().T, strict=True)) if x else {}
    names = list(by_name)
    offsets = [names[at - 1] for at in terms.attributes["offset"].ints().tolist()]
    return Recipe(
        variables=tuple(
            _refined(each, rows[label], cuts.get(label, []), kept.get(label))
            for label, each in variables.items()
        ),
        response=with_levels(response_variable(terms), fit.attributes["ylevels"]),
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
