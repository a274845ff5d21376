"""R expressions as trees, and R's way of writing them out."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pyrpart.rbase.calls import quote_name
from pyrpart.rbase.numbers import as_character

#: Reserved words that are values, with the type of each.
CONSTANTS: dict[str, tuple[float | str | None, str]] = {
    "TRUE": (1.0, "logical"),
    "FALSE": (0.0, "logical"),
    "NA": (math.nan, "logical"),
    "NA_integer_": (math.nan, "integer"),
    "NA_real_": (math.nan, "number"),
    "NA_character_": (None, "text"),
    "NaN": (math.nan, "number"),
    "Inf": (math.inf, "number"),
    "NULL": (None, "null"),
}
_UNSPACED = {"/", "^", ":", "%%", "%/%"}


def spaced(sign: str) -> str:
    """A binary operator as R writes it between its operands."""
    return sign if sign in _UNSPACED else f" {sign} "


class FormulaError(ValueError):
    """An R expression cannot be read or evaluated. The message marks the text at fault.

    Examples
    --------
    >>> from pyrpart import FormulaError, datasets, rpart
    >>> try:
    ...     rpart("Price ~ log(Milage)", datasets.load("cu.summary")[["Price", "Mileage"]])
    ... except FormulaError as error:
    ...     print(error)
    There is no column or variable 'Milage'. Did you mean 'Mileage'? The columns are 'Price', 'Mileage'.
        Price ~ log(Milage)
                    ^^^^^^
    """

    #: Where the marked text starts and ends.
    _span = (0, 0)


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """One piece of an expression.

    ========  =================================  ======================================
    form      ``name``                           other fields
    ========  =================================  ======================================
    name      the name
    constant  R's text for it                    ``value``, and its type in ``tags[0]``
    call      the function, perhaps ``pkg::f``   ``args``, with their names in ``tags``
    unary     the operator                       one of ``args``
    chain                                        ``args``, with operators between them in ``tags``
    group     ``(``                              one of ``args``
    index     ``$``, ``[`` or ``[[``             ``args``: the object, then the subscripts
    empty                                        a subscript left out, as in ``d[, 1]``
    ========  =================================  ======================================

    A chain is a run of operators of equal precedence, so a sum of thousands of terms is not deep.
    """

    form: Literal["name", "constant", "call", "unary", "chain", "group", "index", "empty"]
    start: int
    end: int
    name: str = ""
    args: tuple["Node", ...] = ()
    tags: tuple[str, ...] = ()
    value: float | str | None = None
    depth: int = 0

    @property
    def function(self) -> str:
        """The function that a call names, without its package."""
        return self.name.rpartition("::")[2] if self.form == "call" else ""

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.args))

    def __str__(self) -> str:
        parts = [str(arg) for arg in self.args]
        match self.form:
            case "name":
                return quote_name(self.name)
            case "chain":
                signs = map(spaced, self.tags)
                return "".join(sign + part for sign, part in zip(["", *signs], parts, strict=True))
            case "unary":
                return self.name + parts[0]
            case "group":
                return f"({parts[0]})"
            case "index" if self.name == "$":
                return "$".join(parts)
            case "index":
                return parts[0] + self.name + _arguments(self.tags, parts[1:]) + "]" * len(self.name)
            case "call":
                function = "::".join(map(quote_name, self.name.split("::")))
                return f"{function}({_arguments(self.tags, parts)})"
        return self.name

    @property
    def label(self) -> str:
        """The name of this term in R's tables, where a lone name has no backticks."""
        return self.name if self.form == "name" else str(self)


def _arguments(names: tuple[str, ...], parts: list[str]) -> str:
    pairs = zip(names, parts, strict=True)
    return ", ".join(f"{quote_name(name)} = {part}" if name else part for name, part in pairs)


def number_node(value: float, integer: bool, start: int, end: int) -> Node:
    text = f"{int(value)}L" if integer else as_character(value)
    return Node("constant", start, end, text, tags=("integer" if integer else "number",), value=value)


def error_at(source: str, start: int, end: int, message: str) -> FormulaError:
    """An error that shows the source with the offending text marked."""
    first = max(0, start - 40)
    last = min(len(source), min(end, start + 60) + 20)
    before = "..." * (first > 0) + source[first:start]
    shown = re.sub(r"\s", " ", before + source[start:last]) + "..." * (last < len(source))
    marks = " " * len(before) + "^" * max(1, min(end, last) - start)
    error = FormulaError(f"{message}\n    {shown}\n    {marks}")
    error._span = start, end
    return error


def blame_odd_name(error: FormulaError, source: str, columns: Iterable[str]) -> FormulaError:
    """A better error if the marked text is part of a column's name that lacks its backticks."""
    start, end = error._span
    bare = re.sub(r"`[^`]*`", lambda found: "`" * len(found[0]), source)
    for name in sorted((each for each in columns if each and quote_name(each) != each), key=len)[::-1]:
        at = bare.find(name, max(0, start - len(name) + 1), end + len(name) - 1)
        stop = at + len(name)
        is_whole = at >= 0 and not re.search(r"[\w.]", bare[at - 1 : at] + bare[stop : stop + 1])
        if is_whole and ((at <= start and end <= stop) or bare[start:end].strip("'\"") == name):
            return error_at(source, at, stop, f"This column's name needs backticks: {quote_name(name)}.")
    return error
