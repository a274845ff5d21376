"""R's ``poly``: a predictor for each degree."""

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.checks import whole_number
from pyrpart.formula.columns.vector import Vector, numbers, numeric, side_by_side
from pyrpart.formula.expressions.frozen import code_of
from pyrpart.formula.expressions.functions.argument_matching import Arguments, function, option
from pyrpart.formula.expressions.operators import binary
from pyrpart.rbase.sums import r_sum

MAX_DEGREE = 50


def _degree(degree: Vector | None) -> int:
    return whole_number("degree", option(degree, 1.0), (1, MAX_DEGREE))


def _next_polynomial(x: Floats, last: Floats, before: Floats, alpha: float, ratio: float) -> Floats:
    """The three-term recurrence of orthogonal polynomials."""
    return (x - alpha) * last - ratio * before


def _coefficients(arguments: Arguments) -> Arguments:
    """R's ``coefs``: the centres and squared norms that make the polynomials orthogonal on these values."""
    if any(len(arguments[name]) > 1 for name in ("degree", "raw") if name in arguments):
        raise ValueError("poly() takes one variable here. Write a term for each.")
    if "alpha" in arguments or option(arguments.get("raw"), False):
        return {}
    x = numeric(arguments["x"])
    degree = _degree(arguments.get("degree"))
    x = x[~np.isnan(x)]
    if not np.isfinite(x).all() or len(np.unique(x)) <= degree:
        raise ValueError(
            f"poly() of degree {degree} needs {degree + 1} or more different values, all finite."
        )
    alpha = []
    norm2 = [1.0, float(len(x))]
    last = np.ones(len(x))
    before = np.zeros(len(x))
    for _ in range(degree):
        alpha.append(r_sum(x * last**2) / norm2[-1])
        following = _next_polynomial(x, last, before, alpha[-1], norm2[-1] / norm2[-2])
        before = last
        last = following
        norm2.append(r_sum(last**2))
        if not 0 < norm2[-1] < np.inf:
            raise ValueError(
                f"The values are too large or too small for poly() of degree {degree}. Rescale them."
            )
    return {"alpha": numbers(alpha), "norm2": numbers(norm2)}


def _orthogonal(x: Floats, alpha: Floats, norm2: Floats, degree: int) -> Floats:
    if len(alpha) < degree or len(norm2) != len(alpha) + 2:
        raise ValueError("The coefficients of poly() do not suit its degree.")
    last = np.ones(len(x))
    before = np.zeros(len(x))
    for k in range(degree):
        following = _next_polynomial(x, last, before, alpha[k], norm2[k + 1] / norm2[k])
        before = last
        last = following
    return last / np.sqrt(norm2[degree + 1])


@function("poly", learn=_coefficients)
def poly(
    x: Vector,
    degree: Vector | None = None,
    raw: Vector | None = None,
    alpha: Vector | None = None,
    norm2: Vector | None = None,
    column: Vector | None = None,
) -> Vector:
    """Frozen expressions add the training coefficients, and pick one ``column``."""
    given = {"x": x, "raw": raw, "alpha": alpha, "norm2": norm2}
    call = ", ".join(f"{name} = {code_of(value)}" for name, value in given.items() if value is not None)

    def of_degree(k: int) -> Vector:
        if alpha is None or norm2 is None:
            values = binary("^", numbers(numeric(x)), numbers(k)).floats
        else:
            values = _orthogonal(numeric(x), numeric(alpha), numeric(norm2), k)
        return Vector("number", values, code=f"poly({call}, column = {k})", by_row=x.by_row)

    if column is not None or _degree(degree) == 1:
        return of_degree(_degree(column))
    return side_by_side("matrix", {str(k): of_degree(k) for k in range(1, _degree(degree) + 1)})
