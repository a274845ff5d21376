"""The vocabulary of frozen expressions.

A frozen expression is R code in which everything that came from the training data or the caller's
variables is a constant, so that it gives each row's value from that row alone. It has five
functions of its own:

``.column(name, kind, unit)``
    A column of new data, brought to the kind and unit that it had in training.
``.any(name, kind, unit)``
    A column of which only the text matters, so it is taken as it comes. The kind is for SQL.
``.levels(x, levels, ordered)``
    ``x`` as a factor with the training levels.
``.time(numbers, kind, unit)``
    Constant dates, date-times or durations.
``.withheld(name, ...)``
    A term of these columns that a saved model cannot compute, as it left out the term's constants.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyrpart.formula.columns.levels import text_list
from pyrpart.formula.columns.vector import CODED, TIMES, Vector
from pyrpart.formula.expressions.syntax import FormulaError, Node, parse
from pyrpart.rbase.calls import quote_name
from pyrpart.rbase.printing import quote_text

MAX_CONSTANTS = 200_000
READERS = (".column", ".any")


def _number(value: float) -> str:
    if isinstance(value, int):
        text = f"{value}L" if abs(value) < 2**31 else repr(float(value))
    else:
        text = "NA_real_" if math.isnan(value) else repr(value).replace("inf", "Inf")
    return f"({text})" if text[0] == "-" else text


def _combined(items: Sequence[str]) -> str:
    return f"c({', '.join(items)})" if len(items) > 1 else items[0] if items else "NULL"


def text_code(items: Sequence[str | None]) -> str:
    return _combined(["NA_character_" if item is None else quote_text(item) for item in items])


def literal(vector: Vector) -> str:
    """Code that gives exactly these values."""
    if vector.parts or len(vector) > MAX_CONSTANTS:
        raise ValueError(f"A constant must be one vector of at most {MAX_CONSTANTS:,} values.")
    if vector.kind in CODED:
        return text_code(text_list(vector))
    values = vector.values.tolist()
    if vector.kind == "logical":
        return _combined(["NA" if value != value else "TRUE" if value else "FALSE" for value in values])
    code = _combined([_number(value) for value in values])
    if vector.kind in TIMES:
        return f".time({code}, {quote_text(vector.kind)}, {quote_text(vector.unit)})"
    return code


def code_of(vector: Vector) -> str:
    return vector.code if vector.by_row else literal(vector)


def computed(vector: Vector, code: str = "") -> Vector:
    """The result of an expression, which is a constant unless it has ``code``."""
    return replace(vector, by_row=bool(code), code=code, column=None)


def column_code(name: str, kind: str, unit: str = "", reader: str = ".column") -> str:
    kind = "text" if kind in CODED else kind
    return f"{reader}({quote_name(name)}, {quote_text(kind)}, {quote_text(unit)})"


def any_type(column: Vector) -> str:
    """Code for a column whose type may change in new data. Integers too long for a double count as text."""
    long = column.values.dtype in (np.int64, np.uint64) and np.abs(column.floats).max(initial=0) >= 2**53
    return column_code(str(column.column), "text" if long else column.kind, reader=".any")


def nodes_of(code: str) -> list[Node]:
    """All parts of a frozen expression. Empty code has none, nor has a label such as ``poly(x, 2)1``."""
    try:
        return list(parse(code, True).walk()) if code else []
    except FormulaError:
        return []


def constants(code: str) -> set[float | str | None]:
    """The numbers and text in an expression, but for the kinds and units of its columns."""
    nodes = nodes_of(code)
    kinds = {arg for node in nodes if node.function in READERS for arg in node.args}
    return {node.value for node in nodes if node.form == "constant" and node not in kinds}


def with_levels(vector: Vector, levels: Sequence[str]) -> str:
    """Code for ``vector`` as a factor with these levels."""
    return f".levels({vector.code}, {text_code(levels)}, {'TRUE' if vector.kind == 'ordered' else 'FALSE'})"
