"""R code as text: its operators' precedence, Python values in its syntax, and its line breaks."""

import math
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from pyrpart.rbase.numbers import as_character
from pyrpart.rbase.printing import quote_text

#: ``%%`` stands for any ``%op%``.
BINARY_PRECEDENCE = {
    "~": 1,
    **dict.fromkeys(("|", "||"), 2),
    **dict.fromkeys(("&", "&&"), 3),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 5),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/"), 7),
    "%%": 8,
    ":": 9,
    "^": 11,
}
UNARY_PRECEDENCE = {"~": 1, "!": 4, "+": 10, "-": 10}


def binary_precedence(sign: str) -> int:
    """How tightly a binary operator binds, or 0 if ``sign`` is not one."""
    is_special = len(sign) > 1 and sign[0] == sign[-1] == "%"
    return BINARY_PRECEDENCE.get("%%" if is_special else sign, 0)


#: A longer vector is named instead of written out. The loss matrix of 20 classes still fits.
_MOST_WRITTEN = 400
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


def _value_text(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value if isinstance(value, Code) else quote_text(value)
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float | Real):
        # All 17 digits, if R's 15 would read back as another number: priors must sum to 1.
        number = float(value)
        is_rounded = math.isfinite(number) and float(f"{number:.15g}") != number
        return repr(number) if is_rounded else as_character(number)
    if value is None:
        return "NULL"
    if isinstance(value, Mapping):
        return call_text("list", value)
    if isinstance(value, list | tuple | np.ndarray):
        array = np.array(value, object)
        if array.size <= _MOST_WRITTEN and array.ndim <= 2:
            listed = ", ".join([_value_text(name, item) for item in array.ravel().tolist()])
            if array.ndim == 2:
                return f"matrix(c({listed}), nrow = {len(array)}, byrow = TRUE)"
            return f"c({listed})" if array.ndim else listed
    return quote_name(name)


def call_text(function: str, arguments: Mapping[Any, object]) -> str:
    """A call in R's syntax, on one line. What R has no short syntax for shows as its argument's name.

    >>> call_text("rpart", {"formula": Code("y ~ x"), "parms": {"prior": [0.65, 0.35]}, "cp": -np.inf})
    'rpart(formula = y ~ x, parms = list(prior = c(0.65, 0.35)), cp = -Inf)'
    """
    listed = [
        f"{quote_name(str(name))} = {_value_text(str(name), value)}" for name, value in arguments.items()
    ]
    return f"{function}({', '.join(listed)})"


_TOKEN = re.compile(
    r"""  "(?:[^"\\]|\\.)*+"?  |  `(?:[^`\\]|\\.)*+`?         # text and quoted names
        | ,[ ]  |  [ ][-+*<>=!&|~]{1,2}[ ]  |  [ ]?%[^%]*%[ ]?  # separators and operators
        | [\w.]+  |  .""",
    re.VERBOSE | re.DOTALL,
)


def _precedence(token: str) -> int:
    """How tightly an operator binds, or 0. R breaks lines only at those that it writes with spaces."""
    if token == "!":
        return UNARY_PRECEDENCE[token]
    # A sign without spaces may be unary. Those that are not, such as ^, bind too tightly to matter.
    return binary_precedence(token.strip()) if len(token) > 1 or token == "/" else 0


def wrap_call(text: str, width: int = 60) -> str:
    """Break a one-line call where R's ``dput`` does: after a comma or operator, once past ``width`` bytes.

    >>> wrap_call("f(first, second, third)", width=10).splitlines()
    ['f(first, second, ', '    third)']
    """
    lines = []
    line = ""
    indent = 0
    # Open brackets (precedence 0) and unfinished operators, each with the indent from before it.
    pending = [(0, 0)]
    for token in _TOKEN.findall(text):
        line += token
        precedence = _precedence(token)
        if token in ("(", "[", "!"):
            pending.append((precedence, indent))
        elif precedence or token in (", ", ")", "]"):
            while pending[-1][0] >= (precedence or 1):
                indent = pending.pop()[1]
            if precedence:
                pending.append((precedence, indent))
            elif token != ", " and len(pending) > 1:
                indent = pending.pop()[1]
            if token.endswith(" ") and len(line.encode(errors="replace")) > width:
                indent = pending[-1][1] + 1
                lines.append(line)
                line = " " * min(4 * indent, 2 * indent + 8, 2 * width)
    return "\n".join([*lines, line])
