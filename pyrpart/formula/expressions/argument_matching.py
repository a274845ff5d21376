"""How a function is offered to formulas, and R's rules for matching its arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

from pyrpart.common.errors import suggestion
from pyrpart.formula.columns.levels import text_list
from pyrpart.formula.columns.vector import CODED, NUMERIC, Vector
from pyrpart.formula.expressions.frozen import READERS, code_of, computed
from pyrpart.formula.expressions.syntax import Node

DOTS = "..."
#: The types that an option may have, and what an error calls each.
_OPTIONS = {bool: "TRUE or FALSE", int: "number", float: "number", str: "string"}
#: Any other name in a call of ``c`` or ``cbind`` only labels a value.
_NOT_LABELS = ("use.names", "recursive", "deparse.level")

Arguments = dict[str, Vector]
Run = TypeVar("Run", bound=Callable[..., Vector])


@dataclass
class Function:
    """One of R's functions. The parameters of ``run`` have R's names, with ``_`` for a dot.

    One that is annotated ``bool``, ``int``, ``float`` or ``str`` is an option, and gets a single plain value.
    The others get vectors. One that is keyword-only must be named, as R has another in its position.
    """

    name: str
    run: Callable[..., Vector]
    #: The parameters that take a value for each row. With none, the function summarises its input.
    rows: Sequence[str]
    #: Takes the arguments as vectors, and gives those that depend on the whole column, which are then frozen.
    learn: Callable[..., Arguments] | None = None
    #: Checks the arguments as a user wrote them, and gives them in the form that every release reads alike.
    respell: Callable[[Arguments], Arguments] | None = None
    #: By the kind of ``x``, the parameter that R's method has where the one for text has ``format``.
    methods: Mapping[str, str] | None = None
    #: It reads a factor's codes, so the training levels must be frozen.
    codes: bool = False
    #: It reads only the text of a column, whose type may therefore change in new data.
    any_type: bool = False

    def __post_init__(self) -> None:
        self._signature = {
            DOTS if each.kind is each.VAR_POSITIONAL else each.name.rstrip("_").replace("_", "."): each
            for each in inspect.signature(self.run).parameters.values()
        }
        self.parameters = tuple(self._signature)
        # An option's annotation is its type, or as in `bool | None`.
        self._types = {
            name: (get_args(each.annotation) or [each.annotation])[0]
            for name, each in self._signature.items()
        }
        self.required = {name for name, each in self._signature.items() if each.default is each.empty}

    def bind(self, names: Sequence[str]) -> list[str]:
        """The parameter for each argument: by exact name, then by abbreviation, then by position."""
        has_dots = DOTS in self.parameters
        leading = self.parameters[: self.parameters.index(DOTS)] if has_dots else self.parameters
        names = [name.replace("_", ".") for name in names]
        bound = [name if name in self.parameters else "" for name in names]
        for at, name in enumerate(names):
            if name and not bound[at]:
                matches = [each for each in leading if each.startswith(name) and each not in bound]
                if len(matches) != 1 and (self.name not in ("c", "cbind") or name in _NOT_LABELS):
                    near = suggestion(name, self.parameters)
                    raise ValueError(f"{self.name}() has no argument {name!r}.{near}")
                bound[at] = matches[0] if matches else DOTS
        by_name = [each for each in leading if self._signature[each].kind is inspect.Parameter.KEYWORD_ONLY]
        free = (each for each in leading if each not in bound + by_name)
        bound = [each or next(free, DOTS) for each in bound]
        named = [each for each in bound if each != DOTS]
        if len(set(named)) < len(named) or (DOTS in bound and not has_dots):
            listed = ", ".join(each + " (by name)" * (each in by_name) for each in self.parameters)
            raise ValueError(f"{self.name}() has too many arguments. It takes {listed}.")
        return bound

    def arguments(self, call: Node, read: Callable[[str, Node], Any]) -> tuple[list[Any], dict[str, Any]]:
        """The dots and the other arguments, each as ``read`` gives it for its parameter."""
        dots = []
        named = {}
        is_format_unnamed = False
        for tag, parameter, arg in zip(call.tags, self.bind(call.tags), call.args, strict=True):
            if arg.form == "constant" and arg.name == "NULL" and parameter != "exclude":
                continue  # NULL means the default.
            if parameter == DOTS:
                dots.append(read(parameter, arg))
            else:
                named[parameter] = read(parameter, arg)
                is_format_unnamed |= parameter == "format" and not tag
        if absent := self.required - named.keys() - ({DOTS} if dots else set()):
            raise ValueError(f"{self.name}() needs its argument {min(absent)}.")
        if is_format_unnamed and self.methods and named["x"].kind in self.methods:
            named.setdefault(self.methods[named["x"].kind], named.pop("format"))
        return dots, named

    def respelt(self, call: Node, arguments: Arguments) -> Arguments:
        """A frozen call stays as it is, so that a saved model computes what it was grown on."""
        if self.respell is None or any(node.name in READERS for node in call.walk()):
            return arguments
        return self.respell(arguments)

    def keywords(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Arguments by R's names, as ``run`` takes them."""
        found = {}
        for name, value in arguments.items():
            held = self._types[name]
            found[self._signature[name].name] = option(value, held(), name) if held in _OPTIONS else value
        return found

    def __call__(self, dots: Sequence[Vector], arguments: Arguments) -> Vector:
        """The result, with its frozen expression unless it is a constant."""
        result = self.run(*dots, **self.keywords(arguments))
        if not any(each.by_row for each in (*dots, *arguments.values())):
            return computed(result)
        given = [*map(code_of, dots), *(f"{name} = {code_of(value)}" for name, value in arguments.items())]
        return computed(result, f"{self.name}({', '.join(given)})")


#: All that an expression may call. Importing the package ``functions`` fills it.
FUNCTIONS: dict[str, Function] = {}


def offer(names: str, run: Run, rows: str = "x", **traits: Any) -> Run:
    """Offer a function under R's names. The ``traits`` are those of `Function`."""
    for name in names.split():
        FUNCTIONS[name] = Function(name, run, rows.split(), **traits)
    return run


def function(names: str, **traits: Any) -> Callable[[Run], Run]:
    """`offer` as a decorator."""
    return lambda run: offer(names, run, **traits)


def option(vector: Vector | None, default: Any, name: str = "An argument") -> Any:
    """The single value of an optional argument, of the same type as its default."""
    if vector is None:
        return default
    held = type(default)
    if len(vector) != 1 or vector.missing[0] or vector.kind not in (CODED if held is str else NUMERIC):
        raise ValueError(f"{name} must be a single {_OPTIONS[held]}.")
    if held is str:
        return text_list(vector)[0]
    value = vector.floats.item()
    return held(min(max(value, -1e9), 1e9) if held is int else value)
