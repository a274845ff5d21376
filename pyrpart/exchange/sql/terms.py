"""A predictor's frozen expression as SQL."""

import inspect
from dataclasses import replace
from typing import Any

from pyrpart.exchange.sql.categories import CATEGORIES, with_levels
from pyrpart.exchange.sql.dates import DATES
from pyrpart.exchange.sql.maths import MATHS
from pyrpart.exchange.sql.operators import binary, unary
from pyrpart.exchange.sql.values import Value, Writer, no_sql
from pyrpart.formula import Variable, times
from pyrpart.formula.evaluator import NewDataEvaluator
from pyrpart.formula.functions import FUNCTIONS
from pyrpart.formula.functions.registry import DOTS, option, python_name
from pyrpart.formula.levels import text_list
from pyrpart.formula.parser import parse
from pyrpart.formula.sources import BUILT_IN
from pyrpart.formula.syntax import Node
from pyrpart.formula.table import as_table
from pyrpart.formula.vector import FACTORS, Vector

#: Guards repeat their argument, so deep nesting multiplies the length.
MAX_LENGTH = 2_000_000

_COLUMNS = (".column", ".any")
_TRANSLATIONS = MATHS | CATEGORIES | DATES


def _is_constant(node: Node) -> bool:
    return not any(
        each.name in _COLUMNS or (each.form == "name" and each.name not in BUILT_IN) for each in node.walk()
    )


def _constant(node: Node) -> Vector:
    if not _is_constant(node):
        raise no_sql(f"{node}, which depends on all the rows,")
    return NewDataEvaluator(as_table({"": []}, ""), "error").value(node)


def _call(writer: Writer, node: Node) -> Value:
    if node.name in _COLUMNS and len(node.args) == 3:
        kind, unit = (option(_constant(arg), "") for arg in node.args[1:])
        times.check_unit(kind, unit)
        return writer.column(node.args[0].name, kind, unit)
    if node.name == ".levels" and len(node.args) == 3:
        levels = [text for text in text_list(_constant(node.args[1])) if text is not None]
        kind = "ordered" if option(_constant(node.args[2]), False) else "factor"
        return with_levels(
            writer, _translate(writer, node.args[0]), {level: level for level in levels}, kind, levels
        )
    if node.function not in _TRANSLATIONS:
        raise no_sql(f"{node.function}()")
    function = FUNCTIONS[node.function]
    translation = _TRANSLATIONS[node.function]
    dots = []
    arguments = dict[str, Any]()
    for parameter, arg in function.arguments(node):
        value = _translate(writer, arg) if parameter in function.rows else _constant(arg)
        if function.codes and isinstance(value, Value) and value.kind in FACTORS and not value.levels:
            raise no_sql("A factor whose levels the model does not record")
        if parameter == DOTS:
            dots.append(value)
        else:
            arguments[python_name(parameter)] = value
    try:
        inspect.signature(translation).bind(writer, *dots, **arguments)
    except TypeError:
        raise no_sql(f"{node.function}() with these arguments") from None
    return translation(writer, *dots, **arguments)


def _translate(writer: Writer, node: Node) -> Value:
    if _is_constant(node):
        return writer.constant(_constant(node))
    if node.form == "chain":
        value = _translate(writer, node.args[0])
        for sign, arg in zip(node.tags, node.args[1:], strict=True):
            value = _within_limit(binary(writer, sign, value, _translate(writer, arg)))
        return value
    if node.form == "call":
        return _within_limit(_call(writer, node))
    if node.form in ("group", "unary"):
        inner = _translate(writer, node.args[0])
        return inner if node.form == "group" else unary(writer, node.name, inner)
    field = node.args[-1] if node.form == "index" else node
    if not isinstance(name := field.name if field.form == "name" else field.value, str):
        raise no_sql("A column picked by its position")
    return replace(writer.column(name, "text", ""), untyped=True)


def _within_limit(value: Value) -> Value:
    if len(value.sql) > MAX_LENGTH:
        raise ValueError(f"Its SQL would pass the limit of {MAX_LENGTH:,} characters.")
    return value


def term_value(writer: Writer, variable: Variable) -> Value:
    """The SQL for a predictor."""
    if not variable.expression:
        return writer.column(variable.label, variable.kind, variable.unit)
    try:
        return _translate(writer, parse(variable.expression, True))
    except ValueError as error:
        raise ValueError(
            f"The term {variable.label} cannot be written in SQL. {error} Compute it as a column, and refit."
        ) from None
