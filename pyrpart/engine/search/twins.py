"""Splits on different predictors that divide a node alike, as those on a year and on a survey's wave can.

Only R's rounding ranks such twins, and summing in its order is slow. In a node that is not reported, it does
not matter which of them wins.
"""

from pyrpart.common.arrays import NEITHER, Floats, Rows
from pyrpart.engine.routing import side_of
from pyrpart.engine.rows.lists import Place
from pyrpart.engine.search.ranking import Found
from pyrpart.engine.workspace import Workspace, held_out_rows, training_rows
from pyrpart.kernels.compiling import kernel


@kernel
def drop_twins(work: Workspace, x: Floats, place: Place, share: float) -> None:
    """Drop the best split's close rivals, if they are all its twins.

    Each merit is allowed to move by its error, and by this ``share`` of itself.
    """
    found = work.found
    best = 0
    for var in range(len(found.merit)):
        best = var if found.merit[var] > found.merit[best] else best
    count = 0
    for var in range(len(found.merit)):
        reach = found.error[best] + found.error[var] + 2 * share * found.merit[best]
        if var == best or found.merit[var] == 0 or reach == 0 or found.merit[best] - found.merit[var] > reach:
            continue
        if not _send_alike(found, x, best, var, held_out_rows(work, place)):
            return
        if not _send_alike(found, x, best, var, training_rows(work, place)):
            return
        found.contenders[count] = var
        count += 1
    for var in found.contenders[:count]:
        found.merit[var] = 0.0
        found.error[var] = 0.0


@kernel
def _send_alike(found: Found, x: Floats, one: int, other: int, rows: Rows) -> bool:
    """A row that neither can place would go by the surrogates, which are not the same for both."""
    for row in rows:
        side = side_of(found.splits[one], found.sides, x[one, row])
        if side == NEITHER or side != side_of(found.splits[other], found.sides, x[other, row]):
            return False
    return True
