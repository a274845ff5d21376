"""Checks of single values, as users pass them and as files hold them."""

from numbers import Integral, Real
from typing import Any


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
