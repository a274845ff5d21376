"""The objects in one of R's files, read on demand, and its calls and formulas as text."""

import codecs
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import require
from pyrpart.exchange.model_files import MAX_BYTES
from pyrpart.formula.expressions.syntax import spaced
from pyrpart.rbase.calls import binary_precedence, quote_name
from pyrpart.rbase.numbers import as_character, format_number
from pyrpart.rbase.printing import quote_text

NUMBER_KINDS = ("REAL", "INT", "LGL")
VECTOR_KINDS = ("VEC", "STR", *NUMBER_KINDS)

# The marks that R may put on a string. One with no mark is in the encoding of the R that saved it.
_LATIN1 = 1 << 2
_UTF8 = 1 << 3
#: R reads Latin-1 as its superset CP1252. In the C locale it names ASCII, but passes any bytes through.
_READ_AS = {"iso8859-1": "cp1252", "ascii": "utf-8"}


def codec(encoding: str) -> str:
    """Python's name for the encoding that R would read."""
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return encoding  # It matters only if some text needs it.
    return _READ_AS.get(name, name)


class RValue:
    """One R object. Asking for what it does not hold raises ``ValueError``."""

    def __init__(self, raw: Any = None, encoding: str = "utf-8") -> None:
        """``raw`` is one of rdata's objects, or None for NULL. ``encoding`` is that of unmarked text."""
        self._raw = raw.referenced_object if raw is not None and raw.info.type.name == "REF" else raw
        self._encoding = encoding
        #: R's type, as rdata names it: ``LANG``, ``SYM``, ``VEC``, ``STR``, ``REAL``, ``INT``, ``LGL``...
        self.kind: str = "NILVALUE" if self._raw is None else self._raw.info.type.name
        self._value: Any = None if self._raw is None else self._raw.value
        self._attributes = None if self._raw is None else self._raw.attributes
        if self.kind == "ALTREP":
            self._expand()

    def _inner(self, raw: Any) -> "RValue":
        return RValue(raw, self._encoding)

    def _expand(self) -> None:
        """R stores sequences, numbers used as text, and vectors known to be sorted in short forms."""
        info, raw_state, self._attributes = self._value
        form = self._inner(info).parts()[0].name
        state = self._inner(raw_state)
        if form.startswith("compact_"):
            length, start, step = state.floats()
            require(0 <= length <= MAX_BYTES // 8, "A sequence is too long.")
            self.kind = "REAL"
            self._value = start + step * np.arange(length)
            return
        inner = state.items()[0] if state.kind == "VEC" else state.parts()[0]
        if form == "deferred_string":
            self.kind = "STR"
            self._value = list(map(as_character, inner.floats().tolist()))
        else:
            self.kind = inner.kind
            self._value = inner._value

    def __bool__(self) -> bool:
        return self.kind not in ("NILVALUE", "NIL")

    def __len__(self) -> int:
        return len(self._value) if self.kind in VECTOR_KINDS else 0

    @property
    def identity(self) -> int:
        """The same for every reference to one environment."""
        return id(self._raw)

    def pairs(self) -> Iterator[tuple[str, "RValue"]]:
        """The names and items of a pairlist, a call, a list, an environment or an S4 object."""
        if self.kind == "VEC":
            yield from zip(self.names or [""] * len(self), self.items(), strict=True)
        elif self.kind == "ENV":
            for chain in [self._inner(self._value.frame), *self._inner(self._value.hash_table).items()]:
                yield from chain.pairs()
        cell = self._inner(self._attributes) if self.kind == "S4" else self
        while cell.kind in ("LIST", "LANG"):
            head, tail = cell._value
            yield self._inner(cell._raw.tag).name, self._inner(head)
            cell = self._inner(tail)

    def parts(self) -> list["RValue"]:
        """The items of ``pairs``. For a call, the function and then its arguments."""
        return [item for _, item in self.pairs()]

    @property
    def name(self) -> str:
        """A symbol's name, and empty for anything else."""
        return self._text(self._value) or "" if self.kind == "SYM" else ""

    def attribute(self, name: str) -> "RValue":
        cell = self._inner(self._attributes)
        while cell.kind == "LIST":
            if self._inner(cell._raw.tag).name == name:
                return self._inner(cell._value[0])
            cell = self._inner(cell._value[1])
        return RValue()

    @cached_property
    def names(self) -> list[str]:
        return self.attribute("names").texts()

    @cached_property
    def classes(self) -> list[str]:
        return self.attribute("class").texts()

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in reversed(list(enumerate(self.names)))}

    def items(self) -> list["RValue"]:
        """The items of a list."""
        require(self.kind == "VEC" or not self, "A list is expected where it has something else.")
        return list(map(self._inner, self._value or ()))

    def __getitem__(self, name: str) -> "RValue":
        """R's ``x[[name]]`` on a list or a call: NULL if there is no such item."""
        if self.kind != "VEC":
            return next((item for tag, item in self.pairs() if tag == name), RValue())
        return self._inner(self._value[self._positions[name]] if name in self._positions else None)

    def texts_or_none(self) -> list[str | None]:
        """R's ``as.character``."""
        if self.kind == "STR":
            return [each if isinstance(each, str) else self._text(each) for each in self._value]
        numbers = self.floats().ravel(order="F").tolist()
        if self.attribute("levels"):
            levels = self.attribute("levels").texts_or_none()
            return [levels[int(code) - 1] if code == code else None for code in numbers]
        return list(map(as_character, numbers))

    def texts(self) -> list[str]:
        """R's ``as.character``, with "NA" for a missing value."""
        return ["NA" if text is None else text for text in self.texts_or_none()]

    def floats(self) -> Floats:
        """The numbers, with NaN for a missing value, in the shape of their ``dim``."""
        if not self:
            return np.empty(0)
        require(self.kind in NUMBER_KINDS, "Numbers are expected where it has something else.")
        numbers = np.ma.filled(self._value.astype(np.float64), np.nan)
        numbers[np.isnan(numbers)] = np.nan  # R's NA is a signalling NaN, at which NumPy warns.
        dim = self.attribute("dim")
        return np.ascontiguousarray(numbers.reshape(dim.ints(), order="F")) if dim else numbers

    def ints(self) -> Ints:
        return whole_numbers(self.floats())

    def named_numbers(self) -> dict[str, float]:
        """The numbers of a named vector, or of a list of single numbers."""
        numbers = [each.floats().item() for each in self.items()] if self.kind == "VEC" else self.floats()
        return dict(zip(self.names, map(float, numbers), strict=True))

    def is_true(self) -> bool:
        """R's ``isTRUE``."""
        return self.kind == "LGL" and self.floats().tolist() == [1]

    def _text(self, string: Any) -> str | None:
        if string.value is None:
            return None
        if string.info.gp & _LATIN1:
            return string.value.decode("cp1252", "backslashreplace")
        encoding = "utf-8" if string.info.gp & _UTF8 or string.value.isascii() else self._encoding
        try:
            return string.value.decode(encoding)
        except (UnicodeError, LookupError):
            raise ValueError(
                f"Its text {string.value[:40]!r} cannot be read as {encoding}. Give the encoding of the R "
                'that saved it, such as encoding="cp1252" for Windows in western Europe or the Americas.'
            ) from None


def whole_numbers(numbers: Floats) -> Ints:
    require(
        ((np.abs(numbers) < 2**53) & (numbers == np.floor(numbers))).all(), "A count is not a whole number."
    )
    return numbers.astype(np.int64)


# The calls and formulas in an RDS file, as text on one line.

#: Operators that formulas do not have, with R's spacing.
_OTHER_OPERATORS = {"<-": " <- ", "=": " = ", "$": "$", "@": "@", "::": "::", ":::": ":::"}
#: A longer vector is data rather than a setting.
_MAX_ITEMS = 36
_BRACKETS = {"[": "]", "[[": "]]"}
_MAX_NESTING = 100
#: Arguments with a value for each row. ``do.call`` and caret put the values themselves into the call.
_BY_ROW = {"data", "x", "y", "weights", "subset", "xval"}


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


class _Deparser:
    def __init__(self, digits: int) -> None:
        self.digits = digits

    def text(self, value: RValue, depth: int = 0) -> str:
        if depth > _MAX_NESTING:
            return "..."
        # A long formula nests to the left, so that side is followed in a loop.
        tails = []
        open_brackets = 0
        while sign := _operator(value):
            _, value, right = value.parts()
            operand = self.text(right, depth + 1)
            if _needs_brackets(right, sign, is_left=False):
                operand = f"({operand})"
            tails.append((_OTHER_OPERATORS.get(sign) or spaced(sign)) + operand)
            if _needs_brackets(value, sign, is_left=True):
                tails.append(")")
                open_brackets += 1
        head = self._call(value, depth + 1) if value.kind == "LANG" else self._constant(value, depth + 1)
        return "(" * open_brackets + head + "".join(reversed(tails))

    def _call(self, call: RValue, depth: int) -> str:
        (_, function), *given = call.pairs()
        name = function.name
        arguments = [_tagged(tag, self._argument(tag, item, depth)) for tag, item in given]
        if name in _BRACKETS and arguments:
            return f"{arguments[0]}{name}{', '.join(arguments[1:])}{_BRACKETS[name]}"
        if name in ("-", "+", "!", "~") and len(arguments) == 1:
            return name + arguments[0]
        if name in ("function", "{"):
            return "function(...) ..." if name == "function" else "{...}"
        # do.call(rpart, ...) puts the function itself in the place of its name.
        head = "" if name == "(" else "rpart" if function.kind == "CLO" else self.text(function, depth)
        return f"{head}({', '.join(arguments)})"

    def _argument(self, name: str, value: RValue, depth: int) -> str:
        if name in _BY_ROW and (len(value) > 1 or value.kind == "VEC"):
            return _outline(value)
        return self.text(value, depth)

    def _constant(self, value: RValue, depth: int) -> str:
        """Values as well as names: ``do.call`` puts whole data frames into a call."""
        if value.kind in ("SYM", "MISSINGARG"):
            return quote_name(value.name) if value.name else ""
        if value.kind not in VECTOR_KINDS:
            return "..." if value else "NULL"
        if value.classes or len(value) > _MAX_ITEMS:
            return _outline(value)
        function = "list" if value.kind == "VEC" else "c"
        items = self._items(value, depth)
        if len(items) == 1 and function == "c" and not value.names:
            return items[0]
        return f"{function}({', '.join(map(_tagged, value.names or [''] * len(items), items))})"

    def _items(self, vector: RValue, depth: int) -> list[str]:
        if vector.kind == "VEC":
            return [self._argument(name, item, depth) for name, item in vector.pairs()]
        if vector.kind == "STR":
            return [quote_text(text) for text in vector.texts()]
        numbers = vector.floats().ravel(order="F").tolist()
        if vector.kind == "LGL":
            return ["NA" if x != x else "TRUE" if x else "FALSE" for x in numbers]
        return [
            f"{x:.0f}" if vector.kind == "INT" and x == x else format_number(x, self.digits) for x in numbers
        ]


def code_text(value: RValue, exact: bool = False) -> str:
    """R's ``deparse``: numbers have 15 digits or, if ``exact``, all that they need."""
    return _Deparser(17 if exact else 15).text(value)
