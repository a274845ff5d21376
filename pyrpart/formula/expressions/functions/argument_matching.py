"""The fixed list of functions that an expression may call, and R's rules for matching arguments."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from pyrpart.common.errors import suggestion
from pyrpart.formula.columns.levels import text_list
from pyrpart.formula.columns.vector import CODED, NUMERIC, Vector
from pyrpart.formula.expressions.syntax import Node

DOTS = "..."

Arguments = dict[str, Vector]
F = TypeVar("F", bound=Callable[..., Vector])


@dataclass(frozen=True)
class Function:
    name: str
    run: Callable[..., Vector]
    #: R's names, in order.
    parameters: tuple[str, ...]
    required: frozenset[str]
    #: The parameters that take a value for each row. With none, the function summarises its input.
    rows: frozenset[str]
    #: Gives the arguments that depend on the whole column, which are then frozen as constants.
    learn: Callable[[Arguments], Arguments] | None
    #: It reads a factor's codes, so the training levels must be frozen.
    codes: bool
    #: It reads only the text of a column, whose type may therefore change in new data.
    any_type: bool

    def bind(self, names: Sequence[str]) -> list[str]:
        """The parameter for each argument: by exact name, then by abbreviation, then by position."""
        leading = (
            self.parameters[: self.parameters.index(DOTS)] if DOTS in self.parameters else self.parameters
        )
        names = [name.replace("_", ".") for name in names]
        bound = [name if name in self.parameters else "" for name in names]
        for at, name in enumerate(names):
            if name and not bound[at]:
                matches = [each for each in leading if each.startswith(name) and each not in bound]
                if len(matches) != 1 and (DOTS not in self.parameters or self.name not in ("c", "cbind")):
                    near = suggestion(name, self.parameters)
                    raise ValueError(f"{self.name}() has no argument {name!r}.{near}")
                bound[at] = matches[0] if matches else DOTS
        free = (each for each in leading if each not in bound)
        for at in range(len(bound)):
            bound[at] = bound[at] or next(free, DOTS)
        named = [each for each in bound if each != DOTS]
        if len(set(named)) < len(named) or (len(named) < len(bound) and DOTS not in self.parameters):
            raise ValueError(f"{self.name}() has too many arguments. It takes {', '.join(self.parameters)}.")
        return bound

    def arguments(self, call: Node) -> Iterator[tuple[str, Node]]:
        """Each argument of a call with its parameter. NULL means the default, except for ``exclude``."""
        for parameter, arg in zip(self.bind(call.tags), call.args, strict=True):
            if arg.form != "constant" or arg.name != "NULL" or parameter == "exclude":
                yield parameter, arg

    def __call__(self, dots: Sequence[Vector], arguments: Arguments) -> Vector:
        if absent := self.required - arguments.keys() - ({DOTS} if dots else set()):
            raise ValueError(f"{self.name}() needs its argument {min(absent)}.")
        return self.run(*dots, **{python_name(name): value for name, value in arguments.items()})


FUNCTIONS: dict[str, Function] = {}


def python_name(name: str) -> str:
    return "from_" if name == "from" else name.replace(".", "_")


def function(
    names: str,
    rows: str = "x",
    learn: Callable[[Arguments], Arguments] | None = None,
    codes: bool = False,
    any_type: bool = False,
) -> Callable[[F], F]:
    """Offer a function under R's names. Its parameters have R's names, with ``_`` for a dot."""

    def register(run: F) -> F:
        given = {
            DOTS if each.kind is each.VAR_POSITIONAL else each.name.rstrip("_").replace("_", "."): each
            for each in inspect.signature(run).parameters.values()
        }
        required = frozenset(name for name, each in given.items() if each.default is each.empty)
        for name in names.split():
            by_row = frozenset(rows.split())
            FUNCTIONS[name] = Function(name, run, tuple(given), required, by_row, learn, codes, any_type)
        return run

    return register


def option(vector: Vector | None, default: Any) -> Any:
    """The single value of an optional argument, of the same type as its default."""
    if vector is None:
        return default
    wants_text = isinstance(default, str)
    if len(vector) != 1 or vector.missing[0] or vector.kind not in (CODED if wants_text else NUMERIC):
        wanted = "string" if wants_text else "TRUE or FALSE" if isinstance(default, bool) else "number"
        raise ValueError(f"An argument must be a single {wanted}.")
    if wants_text:
        return text_list(vector)[0]
    value = vector.floats[0]
    return type(default)(np.clip(value, -1e9, 1e9) if type(default) is int else value)
