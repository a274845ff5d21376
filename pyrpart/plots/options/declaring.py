"""How an option of a picture is declared: once, with its type, its default and its meaning.

A group of options is a ``TypedDict``, which editors and type checkers read through ``Unpack``. Each
annotation carries an `Option`, from which come the defaults, the checks, and what ``help()`` shows.
"""

import inspect
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple, get_args

from pyrpart.common.errors import Function, keywords
from pyrpart.plots.canvas import R_DEVICES, R_SPACING

#: One of R's names or numbers, or anything that matplotlib knows. 0 is no colour.
Colour = str | int | tuple[float, ...]
#: Each of these is one value, or a list with an item for each node.
Colours = Colour | Iterable[Colour] | None
Fonts = int | Iterable[int] | None
LineTypes = int | str | Iterable[int | str]
LineWidths = float | Iterable[float]
#: A palette is a name, or a list of colours.
Palettes = Colour | Iterable[Colours] | None

_TYPE_NAMES: dict[Any, str] = {
    Colours: "colour or list",
    Palettes: "palette or list",
    Fonts: "font or list",
    LineTypes: "line type or list",
    LineWidths: "float or list",
}

_CONVENTIONS = """
    Notes
    -----
    A colour is one of R's, such as ``"gray90"`` or 2, or matplotlib's, and 0 is none. A font is 1 (plain),
    2 (bold), 3 (italic) or 4 (both). A line type is one of R's, 0 to 6 or a name such as ``"dashed"``, or
    matplotlib's. A list has an item for each row of ``fit.frame``, and is repeated if it is short.
    Arguments that tune R's own layout, such as ``ycompress``, are accepted and have no effect.

    A figure grows to at most 200 inches a side and 4,000 square inches, and then its text shrinks. In given
    axes, the text follows when they are resized or zoomed. To draw without pyplot, give the axes of a bare
    ``Figure`` and ``grow=True``. A label is cut short at 800 characters.
"""


class Option(NamedTuple):
    default: Any
    meaning: str
    #: The least and greatest value of a number.
    limits: tuple[float, float] | None = None

    def check(self, name: str, value: Any) -> None:
        if self.limits is not None and value is not None:
            low, high = self.limits
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}.")


def declared(group: type) -> dict[str, Option]:
    """The options of a group, by name."""
    return {name: hint.__metadata__[0] for name, hint in group.__annotations__.items()}


def _type_name(hint: Any) -> str:
    name = _TYPE_NAMES.get(hint) or inspect.formatannotation(hint)
    return name.replace("collections.abc.", "").replace("typing.", "")


def takes(
    group: type,
    preset: Mapping[str, Any] | None = None,
    unlisted: Collection[str] = (),
    instead: Mapping[str, str] | None = None,
) -> Callable[[Function], Function]:
    """Spell out a function's ``**options`` in its signature and docstring, and refuse any other keyword.

    Parameters
    ----------
    group
        The ``TypedDict`` of its options.
    preset
        The defaults that it changes.
    unlisted
        Keywords that it accepts without showing them.
    instead
        What to write for each of R's arguments that it lacks.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        lines = ["Other Parameters", "----------------"]
        for name, hint in group.__annotations__.items():
            kind, option = get_args(hint)
            default = (preset or {}).get(name, option.default)
            shown = _type_name(kind)
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=shown)
            )
            lines += [f"{name} : {shown}, default {default!r}", textwrap.indent(option.meaning, "    ")]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        parts = [inspect.cleandoc(function.__doc__ or ""), "\n".join(lines), inspect.cleandoc(_CONVENTIONS)]
        function.__doc__ = "\n\n".join(parts)
        return keywords(*unlisted, ignored=R_SPACING, instead={**R_DEVICES, **(instead or {})})(function)

    return decorate
