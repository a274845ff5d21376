"""Which way a split sends a row."""

from pyrpart.common.arrays import NEITHER, Floats, Sides
from pyrpart.engine.records import Record, Splits
from pyrpart.kernels.compiling import inner_kernel


@inner_kernel
def side_of(split: Record, sides: Sides, value: float) -> int:
    if value != value:
        return NEITHER
    if split["low"] == NEITHER:
        return int(sides[split["start"] + int(value) - 1])
    # As arithmetic, since a branch here could not be predicted.
    return split["low"] * (2 * int(value < split["cut"]) - 1)


@inner_kernel
def surrogate_side(node: Record, splits: Splits, sides: Sides, x: Floats, row: int) -> tuple[int, int]:
    """The side from the first surrogate that can place a row, and its position, or the last resort and -1."""
    for each in range(node["surrogate"], node["surrogate"] + node["n_surrogate"]):
        side = side_of(splits[each], sides, x[splits[each]["var"], row])
        if side != NEITHER:
            return side, each
    return node["last_resort"], -1
