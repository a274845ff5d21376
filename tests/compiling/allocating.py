"""A kernel that the compiler must refuse."""

from pyrpart.common.arrays import Floats
from pyrpart.kernels.compiling import entry


@entry
def sum_of_squares(x: Floats) -> float:
    return (x * x).sum()
