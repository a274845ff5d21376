"""The decorators that say which functions compiled code may call. They leave the function as it is."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Build = Callable[[], Callable[..., Any]]

#: For each function that compiled code may call, what gives the function to compile in its place.
KERNELS: dict[Callable[..., Any], Build] = {}
ALWAYS_INLINED: list[Callable[..., Any]] = []
ENTRIES: list[Callable[..., Any]] = []


def kernel(function: Function) -> Function:
    """Mark a function that compiled code may call. It may make views of arrays, but not new arrays."""
    KERNELS[function] = lambda: function
    return function


def inner_kernel(function: Function) -> Function:
    """Mark a ``kernel`` that is called for each row or cut, and so is always compiled into its callers."""
    ALWAYS_INLINED.append(function)
    return kernel(function)


def native(build: Build) -> Callable[[Function], Function]:
    """Mark a function whose compiled form is the one that ``build`` returns. ``build`` may import numba."""

    def mark(function: Function) -> Function:
        KERNELS[function] = build
        return function

    return mark
