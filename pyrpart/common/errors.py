"""The package's warning class, and the pieces that its error messages share."""

import functools
import importlib
import inspect
import warnings
from collections.abc import Callable, Collection, Iterable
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


def keywords(*more: str) -> Callable[[Function], Function]:
    """Make a function reject any keyword but its named parameters and ``more``, suggesting the nearest.

    If its first parameter is ``fit``, it also says so when given something else there.
    """

    def decorate(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        takes_fit = [each.name for each in parameters][:1] == ["fit"]
        known = {*more, *(each.name for each in parameters if each.kind is not each.VAR_KEYWORD)}

        @functools.wraps(function)
        def checked(*args: Any, **given: Any) -> Any:
            for name in given:
                if name not in known:
                    hint = suggestion(name.replace(".", "_"), sorted(known))
                    raise TypeError(f"{function.__name__}() has no argument {name!r}.{hint}")
            if takes_fit and args and not hasattr(type(args[0]), "require_training"):
                raise TypeError(
                    f"{function.__name__}() needs a fit from rpart(), not a {type(args[0]).__name__}."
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
