"""R's expressions as trees: parsing them, less assignment, control flow and functions, and writing them."""

import math
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from pyrpart.rbase.calls import BINARY_PRECEDENCE, NAME, UNARY_PRECEDENCE, binary_precedence, quote_name
from pyrpart.rbase.numbers import as_character
from pyrpart.rbase.printing import ESCAPES, quote_text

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


# R's expression grammar, less assignment, control flow and function definitions.

MAX_LENGTH = 1_000_000
MAX_DEPTH = 50

_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#[^\n]*)
    |(?P<number>(?:0[xX][0-9a-fA-F]{{1,200}}|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)L?)
    |(?P<name>{NAME})
    |(?P<quoted>`(?:[^`\\]|\\.)*+`)
    |(?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    |(?P<sign>%[^%\n]*%|\*\*|<-|[<>=!]=|&&|\|\||:::?|\[\[|[-+*/^<>=!&|~:$,()\[\]])
    |(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|[uU]\{([0-9a-fA-F]{1,8})\}|u([0-9a-fA-F]{1,4})"
    r"|U([0-9a-fA-F]{1,8})|(.))",
    re.DOTALL,
)
_COMPARISON = BINARY_PRECEDENCE["<"]
_POWER = BINARY_PRECEDENCE["^"]
_HINTS = {
    "=": "Compare with ==.",
    "<-": "To compare with a negative number, put a space after <.",
    "and": "R writes it &.",
    "or": "R writes it |.",
    "in": "R writes it %in%.",
    "if": "Use ifelse(test, yes, no).",
    "else": "Use ifelse(test, yes, no).",
    **dict.fromkeys("`'\"", "It is never closed."),
}
_BACKTICKS = "Join terms with +, and put a name with spaces or signs in backticks: `my column`."


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class _Parser:
    def __init__(self, source: str, max_depth: int) -> None:
        self.source = source
        self.max_depth = max_depth
        self.open = 0
        self.tokens = (
            _Token(str(found.lastgroup), "^" if found[0] == "**" else found[0], *found.span())
            for found in _TOKEN.finditer(source)
            if found.lastgroup != "space"
        )
        self.end = _Token("end", "", len(source), len(source))
        self.next = next(self.tokens, self.end)

    def take(self) -> _Token:
        token = self.next
        self.next = next(self.tokens, self.end)
        return token

    def expect(self, text: str) -> _Token:
        if self.next.text != text:
            raise self.unexpected(self.next, f"A {text} is missing." if self.next is self.end else "")
        return self.take()

    def unexpected(self, token: _Token, hint: str = "") -> FormulaError:
        if token is self.end:
            message = f"The expression ends too soon. {hint}".strip()
        else:
            hint = hint or _HINTS.get(token.text, _BACKTICKS * (token.text not in ")],"))
            message = f"Unexpected {token.text[:40]!r}. {hint}".strip()
        return error_at(self.source, token.start, token.end, message)

    def too_deep(self, start: int) -> FormulaError:
        message = f"The expression is nested more than {self.max_depth} deep. Compute it as a column first."
        return error_at(self.source, start, start + 1, message)

    def branch(self, form: Any, start: int, end: int, name: str, args: list[Node], tags: Any = ()) -> Node:
        depth = 1 + max((arg.depth for arg in args), default=0)
        if depth > self.max_depth:
            raise self.too_deep(start)
        return Node(form, start, end, name, tuple(args), tuple(tags), depth=depth)

    def precedence(self) -> int:
        return binary_precedence(self.next.text) if self.next.kind == "sign" else 0

    def expression(self, above: int = 0) -> Node:
        """The longest expression whose operators bind more tightly than ``above``."""
        self.open += 1
        if self.open > self.max_depth + 1:
            raise self.too_deep(self.next.start)
        left = self.operand()
        while (level := self.precedence()) > above:
            args = [left]
            signs = list[str]()
            while self.precedence() == level:
                if signs and level == _COMPARISON:
                    raise self.unexpected(self.next, "Join two comparisons with &.")
                signs.append(self.take().text)
                args.append(self.expression(level - (level == _POWER)))
            left = self.branch("chain", left.start, args[-1].end, "", args, signs)
        self.open -= 1
        return left

    def operand(self) -> Node:
        token = self.take()
        if token.text in UNARY_PRECEDENCE:
            inner = self.expression(UNARY_PRECEDENCE[token.text])
            return self.branch("unary", token.start, inner.end, token.text, [inner])
        if token.text == "(":
            inner = self.expression()
            node = self.branch("group", token.start, self.expect(")").end, "(", [inner])
        else:
            node = self.atom(token)
        while self.next.text in ("(", "[", "[[", "$", "::", ":::"):
            node = self.suffix(node, self.take())
        return node

    def atom(self, token: _Token) -> Node:
        kind, text, start, end = token
        if kind == "number":
            digits = text.removesuffix("L")
            value = float.fromhex(digits) if digits[1:2] in ("x", "X") else float(digits)
            if digits != text and value.is_integer() and value < 2**31:
                return Node("constant", start, end, f"{int(value)}L", tags=("integer",), value=value)
            return Node("constant", start, end, as_character(value), tags=("number",), value=value)
        if kind == "text":
            content = self.unquote(token)
            return Node("constant", start, end, quote_text(content), tags=("text",), value=content)
        if kind == "quoted":
            return Node("name", start, end, self.unquote(token))
        if kind != "name":
            raise self.unexpected(token)
        if text in CONSTANTS:
            return Node("constant", start, end, text, tags=CONSTANTS[text][1:], value=CONSTANTS[text][0])
        return Node("name", start, end, text)

    def unquote(self, token: _Token) -> str:
        def character(found: re.Match[str]) -> str:
            group = found.lastindex or 0
            if group < 6 and (code := int(found[group], 8 if group == 1 else 16)) <= sys.maxunicode:
                return chr(code)
            if group == 6 and (found[6] in ESCAPES or found[6] in "`'\" \n"):
                return ESCAPES.get(found[6], found[6])
            raise self.unexpected(token, f"R has no escape {found[0]}. Write a backslash as two.")

        return _ESCAPE.sub(character, token.text[1:-1])

    def suffix(self, node: Node, token: _Token) -> Node:
        """A call of ``node``, or a part of it."""
        if token.text == "$":
            field = self.atom(self.take())
            return self.branch("index", node.start, field.end, "$", [node, field])
        if token.text[0] == "[":
            args, names = self.arguments("]")
            end = [self.expect("]") for _ in token.text][-1].end
            return self.branch("index", node.start, end, token.text, [node, *args], names)
        if node.form != "name":
            raise self.unexpected(token, "Only a function's name can come before it.")
        name = node.name
        if token.text != "(":
            name += "::" + self.atom(self.take()).name
            self.expect("(")
        args, names = self.arguments(")")
        return self.branch("call", node.start, self.expect(")").end, name, args, names)

    def arguments(self, closer: str) -> tuple[list[Node], list[str]]:
        args: list[Node] = []
        names: list[str] = []
        while args or self.next.text != closer:
            left_out = closer == "]" and self.next.text in (",", "]")
            arg = Node("empty", self.next.start, self.next.end) if left_out else self.expression()
            name = ""
            if self.next.text == "=" and (arg.form == "name" or isinstance(arg.value, str)):
                self.take()
                name = arg.name if arg.form == "name" else str(arg.value)
                arg = self.expression()
            args.append(arg)
            names.append(name)
            if self.next.text != ",":
                break
            self.take()
        return args, names


@lru_cache(maxsize=512)
def parse(source: str, frozen: bool = False) -> Node:
    """The tree of one R expression. A ``frozen`` one spells out what was learnt, so it may be larger."""
    if len(source) > MAX_LENGTH * (20 if frozen else 1):
        raise FormulaError(
            f"The expression has {len(source):,} characters, and the limit is {MAX_LENGTH:,}. "
            "Select the columns first, and write y ~ . for all of them."
        )
    parser = _Parser(source, MAX_DEPTH * (3 if frozen else 1))
    node = parser.expression()
    if parser.next is not parser.end:
        raise parser.unexpected(parser.next)
    return node
