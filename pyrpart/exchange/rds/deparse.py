"""The calls and formulas in an RDS file, as text on one line."""

from pyrpart.exchange.rds.r_objects import VECTOR_KINDS, RValue
from pyrpart.formula.expressions.syntax import spaced
from pyrpart.rbase.calls import binary_precedence, quote_name
from pyrpart.rbase.numbers import format_number
from pyrpart.rbase.printing import quote_text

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
