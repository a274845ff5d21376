"""A kernel that the compiler must refuse."""

from pyrpart.arrays import Floats
from pyrpart.engine.compiling import entry


@entry
def sum_of_squares(x: Floats) -> float:
    return (x * x).sum()
