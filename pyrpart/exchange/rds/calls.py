"""The calls and formulas in an RDS file, as text on one line."""

from pyrpart.exchange.rds.objects import RValue
from pyrpart.rbase.calls import MAX_ITEMS, quote_name
from pyrpart.rbase.numbers import format_number
from pyrpart.rbase.printing import quote_text

_SPACED = {"~", "+", "-", "*", "<", ">", "<=", ">=", "==", "!=", "&", "&&", "|", "||", "<-", "="}
_TIGHT = {"/", "^", ":", "$", "@", "::", ":::", "%%", "%/%"}
_BRACKETS = {"[": "]", "[[": "]]"}
_MAX_NESTING = 100


def _operator(call: RValue) -> str:
    """A binary call's operator with its spaces, and empty for any other object."""
    parts = [item for _, item in call.pairs()] if call.kind == "LANG" else []
    name = parts[0].name if len(parts) == 3 else ""
    if name in _TIGHT:
        return name
    return f" {name} " if name in _SPACED or (name.startswith("%") and name.endswith("%")) else ""


def _tagged(name: str, text: str) -> str:
    return f"{quote_name(name)} = {text}" if name else text


class _Writer:
    def __init__(self, digits: int) -> None:
        self.digits = digits

    def text(self, value: RValue, depth: int = 0) -> str:
        if depth > _MAX_NESTING:
            return "..."
        # A long formula nests to the left, so that side is followed in a loop.
        tails = []
        while operator := _operator(value):
            _, value, right = (item for _, item in value.pairs())
            tails.append(operator + self.text(right, depth + 1))
        head = self._call(value, depth + 1) if value.kind == "LANG" else self._constant(value, depth + 1)
        return head + "".join(reversed(tails))

    def _call(self, call: RValue, depth: int) -> str:
        (_, function), *given = call.pairs()
        name, arguments = function.name, [_tagged(tag, self.text(item, depth)) for tag, item in given]
        if name in _BRACKETS and arguments:
            return f"{arguments[0]}{name}{', '.join(arguments[1:])}{_BRACKETS[name]}"
        if name in ("-", "+", "!", "~") and len(arguments) == 1:
            return name + arguments[0]
        if name in ("function", "{"):
            return "function(...) ..." if name == "function" else "{...}"
        # do.call(rpart, ...) puts the function itself in the place of its name.
        head = "" if name == "(" else "rpart" if function.kind == "CLO" else self.text(function, depth)
        return f"{head}({', '.join(arguments)})"

    def _constant(self, value: RValue, depth: int) -> str:
        """Values as well as names: ``do.call`` puts whole data frames into a call."""
        if value.kind in ("SYM", "MISSINGARG"):
            return quote_name(value.name) if value.name else ""
        if value.kind not in ("VEC", "STR", "REAL", "INT", "LGL"):
            return "..." if value else "NULL"
        if classes := value.attribute("class").texts():
            return f"{quote_name(classes[-1])}(...)"
        function = "list" if value.kind == "VEC" else "c"
        if len(value) > MAX_ITEMS:
            return f"{function}(...)"
        items = self._items(value, depth)
        if len(items) == 1 and function == "c" and not value.names:
            return items[0]
        return f"{function}({', '.join(map(_tagged, value.names or [''] * len(items), items))})"

    def _items(self, vector: RValue, depth: int) -> list[str]:
        if vector.kind == "VEC":
            return [self.text(item, depth) for item in vector.items()]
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
    return _Writer(17 if exact else 15).text(value)
