"""Whether a figure from sums may be shown for the main tree, where it must print as R's does."""

import math

from pyrpart.engine.workspace import Inputs
from pyrpart.kernels.compiling import kernel

#: In a smaller table, summing the shown splits in R's order costs little, and gives its very bits.
SMALL_TABLE = 1000
#: A figure's worst error must be under this share of it, so that it agrees with R's to about nine digits.
#: Adding one fraction again and again, as weights and priors do, has come within a hundredth of the worst.
_LARGEST_ERROR = 1e-7
#: Without such fractions errors mostly cancel, so in nodes larger than this they fall behind the worst as the
#: square root of the rows.
_CANCELLING_ROWS = 100
#: A small node's figure can be a short decimal such as 0.8125, which rounding error alone prints up or down.
#: R prints 7 digits, so such a decimal has 8. In so small a node, R's error stays under the share below.
_SMALL_NODE = 2000
_SHORT_DIGITS = 8
_SMALL_NODE_ERROR = 1e-11


@kernel
def can_report(inputs: Inputs, figure: float, error: float, rows: int, has_fractions: bool) -> bool:
    """For a positive figure from a node of so many ``rows``, which is within ``error`` of R's."""
    if error == 0:
        return True
    if inputs.settings.exact_figures or inputs.data.x.shape[1] < SMALL_TABLE:
        return False
    allowed = (
        _LARGEST_ERROR if has_fractions else _LARGEST_ERROR * math.sqrt(max(1.0, rows / _CANCELLING_ROWS))
    )
    if not error <= allowed * figure:
        return False
    if rows >= _SMALL_NODE:
        return True
    digits = figure * math.pow(10.0, _SHORT_DIGITS - 1 - math.floor(math.log10(figure)))
    return abs(digits - math.floor(digits + 0.5)) > _SMALL_NODE_ERROR * digits
