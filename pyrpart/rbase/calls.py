"""The echo of a call: Python values in R's syntax, and R's line breaks."""

import re
from collections.abc import Collection, Mapping
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from pyrpart.rbase.numbers import as_character
from pyrpart.rbase.printing import quote_text

#: A longer sequence is cut to its first three items.
MAX_ITEMS = 36
_MAX_NESTING = 5
#: Arguments that R takes as lists, whatever they hold.
_LISTS = ("parms", "control")
#: A name that needs no backticks, unless it is reserved.
NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
_SYNTACTIC = re.compile(NAME)
_RESERVED = re.compile(
    r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA(_(integer|real|character|complex)_)?"
)


class Code(str):
    """R source, which is echoed as it stands."""

    __slots__ = ()


def quote_name(name: str) -> str:
    """A name as R writes it, in backticks if it needs them.

    >>> quote_name("Sepal.Length"), quote_name("Employed?")
    ('Sepal.Length', '`Employed?`')
    """
    if _SYNTACTIC.fullmatch(name) and not _RESERVED.fullmatch(name):
        return name
    return quote_text(name, "`")


def _joined(first_items: list[str], count: int) -> str:
    return ", ".join(first_items if count <= MAX_ITEMS else [*first_items[:3], "..."])


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def _mapping_text(value: Mapping[Any, Any], depth: int, as_list: bool) -> str:
    first = list(islice(value.items(), MAX_ITEMS))
    items = [f"{quote_name(str(key))} = {_value_text(item, depth + 1)}" for key, item in first]
    numeric = first and all(isinstance(item, Real) for _, item in first)
    return f"{'c' if numeric and not as_list else 'list'}({_joined(items, len(value))})"


def _sequence_text(value: Any, depth: int) -> str:
    rows = list(islice(np.asarray(value) if getattr(value, "ndim", 1) == 2 else value, MAX_ITEMS))
    if rows and all(map(_is_sequence, rows)):
        cells = list(islice((cell for row in rows for cell in row), MAX_ITEMS))
        listed = _joined([_value_text(cell, depth + 1) for cell in cells], len(value) * len(rows[0]))
        return f"matrix(c({listed}), nrow = {len(value)}, byrow = TRUE)"
    shown = rows if len(value) <= MAX_ITEMS else rows[:3]
    return f"c({_joined([_value_text(item, depth + 1) for item in shown], len(value))})"


def _value_text(value: Any, depth: int = 0, as_list: bool = False) -> str:
    if isinstance(value, str):
        return value if isinstance(value, Code) else quote_text(value)
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float | Real):
        return as_character(float(value))
    if value is None:
        return "NULL"
    if depth > _MAX_NESTING:
        return "..."
    if isinstance(value, range) and value.step == 1 and len(value) > 1:
        return f"{value[0]}:{value[-1]}"
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return _value_text(value.item(), depth + 1)
    if isinstance(value, Mapping):
        return _mapping_text(value, depth, as_list)
    if _is_sequence(value) or hasattr(value, "to_numpy"):
        return _sequence_text(value, depth)
    return quote_name(getattr(value, "__name__", type(value).__name__))


def call_text(function: str, arguments: Mapping[str, object]) -> str:
    """A call in R's syntax, on one line. An object that R has no syntax for shows as its type's name.

    >>> call_text("rpart", {"formula": Code("y ~ x"), "parms": {"prior": [0.65, 0.35]}, "cp": -np.inf})
    'rpart(formula = y ~ x, parms = list(prior = c(0.65, 0.35)), cp = -Inf)'
    """
    listed = [f"{name} = {_value_text(value, 0, name in _LISTS)}" for name, value in arguments.items()]
    return f"{function}({', '.join(listed)})"


_TOKEN = re.compile(
    r"""  "(?:[^"\\]|\\.)*+"?  |  `(?:[^`\\]|\\.)*+`?         # text and quoted names
        | ,[ ]  |  [ ][-+*<>=!&|~]{1,2}[ ]  |  [ ]?%[^%]*%[ ]?  # separators and operators
        | [\w.]+  |  .""",
    re.VERBOSE | re.DOTALL,
)
#: How tightly each operator binds. A line may break after those that end in a space.
_BINDING = {"!": 4, "/": 7} | {
    f" {operator} ": strength
    for strength, operators in {1: "~", 2: "| ||", 3: "& &&", 5: "< > <= >= == !=", 6: "+ -", 7: "*"}.items()
    for operator in operators.split()
}
_PERCENT_BINDING = 8


def wrap_call(text: str, width: int = 60) -> str:
    """Break a one-line call where R's ``dput`` does: after a comma or operator, once past ``width`` bytes.

    >>> wrap_call("f(first, second, third)", width=10).splitlines()
    ['f(first, second, ', '    third)']
    """
    lines, line, indent = [], "", 0
    # Open brackets (strength 0) and unfinished operators, each with the indent from before it.
    pending = [(0, 0)]
    for token in _TOKEN.findall(text):
        line += token
        strength = _PERCENT_BINDING if token.lstrip().startswith("%") else _BINDING.get(token, 0)
        if token in ("(", "[", "!"):
            pending.append((strength, indent))
        elif strength or token in (", ", ")", "]"):
            while pending[-1][0] >= (strength or 1):
                indent = pending.pop()[1]
            if strength:
                pending.append((strength, indent))
            elif token != ", " and len(pending) > 1:
                indent = pending.pop()[1]
            if token.endswith(" ") and len(line.encode(errors="replace")) > width:
                indent = pending[-1][1] + 1
                lines.append(line)
                line = " " * min(4 * indent, 2 * indent + 8, 2 * width)
    return "\n".join([*lines, line])
