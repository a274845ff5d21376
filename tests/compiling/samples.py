"""Kernels that use everything that the compiler promises."""

import ctypes
import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.kernels.compiling import entry, inner_kernel, kernel, native

PAIR = np.dtype([("count", np.int32), ("value", np.float64)], align=True)
Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Limits(NamedTuple):
    low: float
    high: float


class Table(NamedTuple):
    values: Annotated[NDArray[np.uint16], 2]
    used: Bools
    limits: Limits
    squared: bool


class Total(NamedTuple):
    count: int
    sum: float
    any: bool


class Workspace(NamedTuple):
    grid: Floats
    pairs: NDArray[np.void]


@inner_kernel
def _is_within(value, limits):
    return limits.low <= value <= limits.high


@entry
def add_within(table: Table, start: int) -> Total:
    count = 0
    total = 0.0
    for row in range(start, len(table.values)):
        for value in table.values[row]:
            if table.used[row] and _is_within(value, table.limits):
                count += 1
                total += float(value) ** 2 if table.squared else float(value)
    return Total(count, total, count > 0)


@kernel
def _carve(memory, rows):
    grid = memory[: 24 * rows].view(np.float64).reshape(rows, 3)
    return Workspace(grid, memory[24 * rows : 24 * rows + 32].view(PAIR))


@entry
def fill_workspace(memory: NDArray[np.uint8], rows: int) -> None:
    workspace = _carve(memory, rows)
    workspace.grid[:] = 1.5
    workspace.grid[1, 1:] = 7.0
    workspace.pairs[1]["count"] = 4
    workspace.pairs[1]["value"] = 2.5


@entry
def last_pair(pairs: Annotated[NDArray[np.void], 1, PAIR]) -> tuple[int, float]:
    return pairs[-1]["count"], pairs[-1]["value"]


@entry
def apply_maths(x: Floats, out: Annotated[Floats, 2]) -> None:
    for i in range(len(x)):
        out[i, 0] = math.log(x[i])
        out[i, 1] = math.exp(x[i])
        out[i, 2] = math.expm1(x[i])
        out[i, 3] = math.pow(x[i], 0.5)
        out[i, 4] = math.sqrt(x[i])
        out[i, 5] = x[i] * x[i] - 0.3
        out[i, 6] = math.floor(x[i])


@entry
def divide(numbers: Ints) -> float:
    if len(numbers) != 2:
        raise ValueError("Two numbers are needed.")
    return numbers[0] / numbers[1]


def _build_call():
    from llvmlite import ir
    from numba import extending, types

    @extending.intrinsic
    def call(_typing, _address, _number):
        def generate(_context, builder, _signature, arguments):
            kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)])
            return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

        return types.int64(types.int64, types.int64), generate

    return lambda address, number: call(address, number)


@native(_build_call)
def _call(address, number):
    return Callback(address)(number)


@entry
def call_twice(address: int, number: int) -> int:
    return _call(address, _call(address, number))
