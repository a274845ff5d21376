"""Arithmetic functions, conversions to numbers, ``scale`` and ``poly``."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice, whole_number
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import text_number
from pyrpart.formula.columns.vector import (
    CODED,
    Vector,
    logicals,
    numbers,
    numeric,
    side_by_side,
    single_column,
)
from pyrpart.formula.expressions.frozen import code_of
from pyrpart.formula.expressions.functions.argument_matching import Arguments, function, option
from pyrpart.formula.expressions.operators import binary, from_libm
from pyrpart.rbase.numbers import r_round, signif
from pyrpart.rbase.sums import r_mean, r_sum

TRUE_TEXTS = ("TRUE", "true", "True", "T")
FALSE_TEXTS = ("FALSE", "false", "False", "F")

_LIBM = "exp expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
_EXACT = {"sqrt": np.sqrt, "sign": np.sign, "floor": np.floor, "ceiling": np.ceil, "trunc": np.trunc}


def _libm(name: str, values: Floats) -> Floats:
    return from_libm(getattr(np, name)(values), getattr(math, name), values)


def _offer(name: str, run: Callable[[Floats], Floats]) -> None:
    function(name)(lambda x: numbers(run(numeric(x))))


for _name in _LIBM.split():
    _offer(_name, lambda values, name=_name: _libm(name, values))  # type: ignore[misc]
for _name, _run in _EXACT.items():
    _offer(_name, _run)


@function("log")
def log(x: Vector, base: Vector | None = None) -> Vector:
    radix = option(base, math.e)
    if radix in (2, 10):
        return numbers(_libm(f"log{radix:g}", numeric(x)))
    logs = _libm("log", numeric(x))
    return numbers(logs if base is None else logs / _libm("log", numeric(base)))


def _keeping_unit(x: Vector, run: Callable[[Floats], Floats]) -> Vector:
    return x.like(run(x.floats)) if x.kind == "duration" else numbers(run(numeric(x)))


def _each_distinct(run: Callable[[float, int], float], values: Floats, digits: int) -> Floats:
    codes, distinct = pd.factorize(values)
    return np.array([*(run(value, digits) for value in distinct.tolist()), np.nan])[codes]


@function("abs")
def absolute(x: Vector) -> Vector:
    return _keeping_unit(x, np.abs)


@function("round")
def round_(x: Vector, digits: Vector | None = None) -> Vector:
    places = option(digits, 0)
    return _keeping_unit(x, lambda v: _each_distinct(r_round, v, places) if places else np.rint(v))


@function("signif")
def signif_(x: Vector, digits: Vector | None = None) -> Vector:
    return _keeping_unit(x, lambda values: _each_distinct(signif, values, option(digits, 6)))


@function("as.numeric as.double", codes=True)
def as_numeric(x: Vector, units: Vector | None = None) -> Vector:
    if x.kind == "text":
        return numbers(x.per_level([text_number(level) for level in x.levels]))
    if x.kind == "duration":
        unit = match_choice("units", option(units, x.unit), times.UNITS)
        return numbers(x.floats * (times.UNITS[x.unit] / times.UNITS[unit]))
    return numbers(single_column(x).floats)


@function("as.integer", codes=True)
def as_integer(x: Vector) -> Vector:
    values = as_numeric(x).floats
    return numbers(np.where(np.abs(values) < 2**31, np.trunc(values), np.nan))


@function("as.logical")
def as_logical(x: Vector) -> Vector:
    if x.kind not in CODED:
        return logicals(numeric(x) != 0, x.missing)
    truth = dict.fromkeys(TRUE_TEXTS, 1.0) | dict.fromkeys(FALSE_TEXTS, 0.0)
    return Vector("logical", x.per_level([truth.get(level, np.nan) for level in x.levels]))


def _shift_and_spread(arguments: Arguments) -> Arguments:
    values = numeric(arguments["x"])
    learnt = {}
    values = values[~np.isnan(values)]
    center = arguments.get("center")
    spread = arguments.get("scale")
    if center is None or center.kind == "logical":
        wanted = option(center, True)
        center = learnt["center"] = numbers(r_mean(values, refine=False) if wanted else 0)
    if spread is None or spread.kind == "logical":
        squares = r_sum((values - option(center, 0.0)) ** 2) / max(1, len(values) - 1)
        learnt["scale"] = numbers(math.sqrt(squares) if option(spread, True) else 1)
    return learnt


@function("scale", learn=_shift_and_spread)
def scale_(x: Vector, center: Vector | None = None, scale: Vector | None = None) -> Vector:
    return numbers((numeric(x) - option(center, 0.0)) / option(scale, 1.0))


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
