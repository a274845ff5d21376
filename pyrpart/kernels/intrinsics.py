"""What a kernel cannot say in plain Python: a copy, a bit length, a fence, and a call by address."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from pyrpart.kernels.compiling import inner_kernel, native

#: A function that takes nothing and gives nothing.
CFunction = ctypes.CFUNCTYPE(None)


@inner_kernel
def copy(values: np.ndarray | tuple[int, ...], into: np.ndarray) -> None:
    """``into[: len(values)] = values``, for which numba would allocate."""
    for i in range(len(values)):
        into[i] = values[i]


@inner_kernel
def bit_length(number: int) -> int:
    bits = 0
    while number >> bits > 0:
        bits += 1
    return bits


def _instructions(emit: Callable[..., Any]) -> Any:
    """A compiled function that gives nothing. ``emit`` gets LLVM's builder and any integer argument."""
    from numba import extending, types

    @extending.intrinsic
    def function(_context: Any, _number: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            emit(builder, arguments[0])
            return context.get_dummy_value()

        return types.void(types.int64), generate

    return function


def _compiled_fence() -> Callable[..., Any]:
    fence = _instructions(lambda builder, _: builder.fence("acq_rel"))
    return lambda: fence(0)


@native(_compiled_fence)
def memory_fence() -> None:
    """A thread that sees a write from after this fence sees, after its own fence, all those from before it.

    Python's own lock sees to that when kernels are interpreted.
    """


def _compiled_call() -> Callable[..., Any]:
    from llvmlite import ir

    pointer = ir.FunctionType(ir.VoidType(), []).as_pointer()
    call = _instructions(lambda builder, address: builder.call(builder.inttoptr(address, pointer), []))
    return lambda address: call(address)


@native(_compiled_call)
def call_address(address: int) -> None:
    """Call a ``CFunction``."""
    CFunction(address)()
