"""Checks of arguments and of saved values, the pieces that their messages share, and the warning class."""

import functools
import importlib
import inspect
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from types import ModuleType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class RpartWarning(UserWarning):
    """A result that is valid but probably not what was meant.

    Examples
    --------
    >>> import warnings
    >>> from pyrpart import RpartWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", RpartWarning)
    """


def warn(message: str) -> None:
    """Issue an ``RpartWarning`` that points at the first caller outside the package."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "pyrpart":
        frame = frame.f_back
        level += 1
    warnings.warn(message, RpartWarning, stacklevel=level)


def suggestion(name: object, known: Iterable[object]) -> str:
    """`` Did you mean 'x'?`` for the known name nearest to ``name``, or nothing."""
    import difflib

    by_folded = {str(each).casefold(): each for each in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def first_few(items: Collection[Any], limit: int = 5) -> str:
    """The first items as text, with a count of the rest."""
    shown = ", ".join(str(item) for item, _ in zip(items, range(limit), strict=False))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def match_choice(argument: str, value: object, choices: Collection[str]) -> str:
    """The choice that ``value`` names or, as R allows, uniquely abbreviates."""
    if isinstance(value, str) and value:
        matches = [value] if value in choices else [each for each in choices if each.startswith(value)]
        if len(matches) == 1:
            return matches[0]
    listed = ", ".join(map(repr, choices))
    raise ValueError(f"{argument} must be one of {listed}, not {value!r}.{suggestion(value, choices)}")


#: What R's functions call the fit, as in ``rpart.plot(x = fit)`` and ``prune(tree = fit)``.
_R_NAMES_FOR_FIT = ("x", "object", "tree", "model", "obj")


def keywords(
    *more: str, ignored: Collection[str] = (), instead: Mapping[str, str] | None = None
) -> Callable[[Function], Function]:
    """Make a function reject any keyword but its named parameters and ``more``, suggesting the nearest.

    ``ignored`` are arguments of R's that change no result, and are dropped. ``instead`` has, for each of
    R's that we lack, a sentence that says what to write. If the first parameter is ``fit``, it may go by
    any of R's names for it, and anything else there is refused.
    """

    def decorate(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        takes_fit = [each.name for each in parameters][:1] == ["fit"]
        known = {*more, *(each.name for each in parameters if each.kind is not each.VAR_KEYWORD)}
        advice = instead or {}

        @functools.wraps(function)
        def checked(*args: Any, **given: Any) -> Any:
            for name in [name for name in given if name not in known]:
                value = given.pop(name)
                if takes_fit and name in _R_NAMES_FOR_FIT and not args and "fit" not in given:
                    args = (value,)
                elif name not in ignored:
                    # R's dots and capitals, as in clip.facs and tuneGrid, are underscores here.
                    ours = re.sub(r"\.|(?<=[a-z])(?=[A-Z])", "_", name).lower()
                    hint = (
                        f" {advice[ours]}" if ours in advice else suggestion(ours, [*sorted(known), *ignored])
                    )
                    raise TypeError(f"{function.__name__}() has no argument {name!r}.{hint}")
            if takes_fit and args and not hasattr(type(args[0]), "require_training"):
                hint = " Give its final_model." if hasattr(args[0], "final_model") else ""
                raise TypeError(
                    f"{function.__name__}() needs a fit from rpart(), not a {type(args[0]).__name__}.{hint}"
                )
            return function(*args, **given)

        return cast(Function, checked)

    return decorate


def import_extra(module: str, extra: str, feature: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{feature} needs the {module.partition('.')[0]} package. Install pyrpart with its "
            f'"{extra}" extra: pip install ".[{extra}]" in a clone.'
        ) from error


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def whole_number(argument: str, value: object, span: tuple[int, int] | None = None) -> int:
    """``value`` as an int, or an error that names the argument. Without a ``span``, True and False count."""
    if isinstance(value, int | Integral) or (isinstance(value, Real) and float(value).is_integer()):
        number = int(value if isinstance(value, int | Integral) else float(value))
        if span is None or (span[0] <= number <= span[1] and not isinstance(value, bool)):
            return number
    within = f" from {span[0]} to {span[1]}" if span else ""
    raise ValueError(f"{argument} must be a whole number{within}, not {value!r}.")


def positive_count(argument: str, value: object) -> int:
    count = whole_number(argument, value)
    require(count > 0, f"{argument} must be a whole number that is 1 or more, not {value!r}.")
    return count


def field(holder: Any, name: str, *kinds: type) -> Any:
    """An entry that must be there, and of one of these exact types."""
    if not (isinstance(holder, dict) and name in holder and type(holder[name]) in kinds):
        raise ValueError(f"{name!r} is absent, or is not of type {kinds[0].__name__}.")
    return holder[name]


def list_field(holder: Any, name: str, *kinds: type) -> list[Any]:
    items = field(holder, name, list)
    require(
        set(map(type, items)) <= set(kinds), f"{name!r} must hold only values of type {kinds[0].__name__}."
    )
    return items
