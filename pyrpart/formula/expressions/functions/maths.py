"""Functions of numbers and truth values: arithmetic, tests, choices, conversions, ``scale`` and ``poly``."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice, whole_number
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import text_number
from pyrpart.formula.columns.vector import CODED, TIMES, Vector, logicals, numbers, numeric, side_by_side
from pyrpart.formula.expressions.argument_matching import Arguments, function, offer, option
from pyrpart.formula.expressions.frozen import code_of
from pyrpart.formula.expressions.operators import binary, common_kind, from_libm
from pyrpart.rbase.numbers import r_round, signif
from pyrpart.rbase.sums import r_mean, r_sum

TRUE_TEXTS = ("TRUE", "true", "True", "T")
FALSE_TEXTS = ("FALSE", "false", "False", "F")
MAX_DEGREE = 50

_LIBM = "exp expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
_EXACT = {"sqrt": np.sqrt, "sign": np.sign, "floor": np.floor, "ceiling": np.ceil, "trunc": np.trunc}


def _libm(name: str, values: Floats) -> Floats:
    return from_libm(getattr(np, name)(values), getattr(math, name), values)


def _of_numbers(run: Callable[[Floats], Floats], x: Vector) -> Vector:
    return numbers(run(numeric(x)))


def _keeping_unit(run: Callable[[Floats], Floats], x: Vector) -> Vector:
    return x.like(run(x.floats)) if x.kind == "duration" else _of_numbers(run, x)


for _name in _LIBM.split():
    offer(_name, partial(_of_numbers, partial(_libm, _name)))
for _name, _run in _EXACT.items():
    offer(_name, partial(_of_numbers, _run))
offer("abs", partial(_keeping_unit, np.abs))


@function("log")
def log(x: Vector, base: float | None = None) -> Vector:
    if base in (2, 10):
        return numbers(_libm(f"log{base:g}", numeric(x)))
    logs = _libm("log", numeric(x))
    return numbers(logs if base is None else logs / _libm("log", np.array([base])))


def _each_distinct(run: Callable[[float, int], float], digits: int, values: Floats) -> Floats:
    codes, distinct = pd.factorize(values)
    return np.array([*(run(value, digits) for value in distinct.tolist()), np.nan])[codes]


def _whole_digits(arguments: Arguments) -> Arguments:
    """R rounds ``digits``, where it truncates other counts."""
    digits = option(arguments.get("digits"), 0.0, "digits")
    return arguments | {"digits": numbers(np.floor(digits + 0.5))} if digits % 1 > 0 else arguments


@function("round", respell=_whole_digits)
def round_(x: Vector, digits: int = 0) -> Vector:
    return _keeping_unit(partial(_each_distinct, r_round, digits) if digits else np.rint, x)


@function("signif", respell=_whole_digits)
def signif_(x: Vector, digits: int = 6) -> Vector:
    return _keeping_unit(partial(_each_distinct, signif, digits), x)


offer("I", lambda x: x)
offer("is.na", lambda x: logicals(x.missing))
offer("is.finite", lambda x: logicals(np.isfinite(x.single.floats) & (x.kind != "text")), codes=True)
offer("is.infinite", lambda x: logicals(np.isinf(x.single.floats)))
offer("xor", lambda x, y: logicals((numeric(x) != 0) != (numeric(y) != 0), x.missing | y.missing), rows="x y")


@function("complete.cases", rows="...")
def complete_cases(*columns: Vector) -> Vector:
    return logicals(~reduce(np.logical_or, [each.missing for each in columns]))


@function("ifelse", rows="test yes no", codes=True)
def ifelse(test: Vector, yes: Vector, no: Vector) -> Vector:
    """As in R, a factor gives its codes and a date its number."""
    plain = [each if each.kind in ("text", "logical") else as_numeric(each) for each in (yes, no)]
    model, (first, second) = common_kind(plain)
    return model.like(np.where(test.missing, np.nan, np.where(numeric(test) != 0, first, second)))


def _extreme(pick: np.ufunc, pick_present: np.ufunc, *vectors: Vector, na_rm: bool = False) -> Vector:
    model, values = common_kind(vectors)
    if model.kind == "text":
        raise ValueError("Numbers or times are needed here, not text or categories.")
    result = reduce(pick_present if na_rm else pick, values)
    return model.like(result) if model.kind in TIMES else numbers(result)


offer("pmin", partial(_extreme, np.minimum, np.fmin), rows="...")
offer("pmax", partial(_extreme, np.maximum, np.fmax), rows="...")


@function("as.numeric as.double", codes=True)
def as_numeric(x: Vector, units: Vector | None = None) -> Vector:
    """As in R, ``units`` is read only for a duration."""
    if x.kind == "text":
        return numbers(x.per_level([text_number(level) for level in x.levels]))
    if x.kind == "duration" and units is not None:
        unit = match_choice("units", option(units, "", "units"), times.UNITS)
        return numbers(x.floats * (times.UNITS[x.unit] / times.UNITS[unit]))
    return numbers(x.single.floats)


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


def _shift_and_spread(x: Vector, center: Vector | None = None, scale: Vector | None = None) -> Arguments:
    values = numeric(x)[~x.missing]
    learnt = {}
    if center is None or center.kind == "logical":
        center = learnt["center"] = numbers(
            r_mean(values, refine=False) if option(center, True, "center") else 0
        )
    if scale is None or scale.kind == "logical":
        squares = r_sum((values - option(center, 0.0, "center")) ** 2) / max(1, len(values) - 1)
        learnt["scale"] = numbers(math.sqrt(squares) if option(scale, True, "scale") else 1)
    return learnt


@function("scale", learn=_shift_and_spread)
def scale_(x: Vector, center: float = 0, scale: float = 1) -> Vector:
    return numbers((numeric(x) - center) / scale)


def _degree(degree: float) -> int:
    return whole_number("degree", degree, (1, MAX_DEGREE))


def _coefficients(**arguments: Vector) -> Arguments:
    """R's ``coefs``: the centres and squared norms that make the polynomials orthogonal on these values."""
    if "y" in arguments or ("degree" in arguments and len(arguments["degree"]) > 1):
        raise ValueError("poly() takes one variable here. Write a term for each, and give raw by name.")
    if "alpha" in arguments or option(arguments.get("raw"), False, "raw"):
        return {}
    x = numeric(arguments["x"])
    degree = _degree(option(arguments.get("degree"), 1.0, "degree"))
    x = x[~np.isnan(x)]
    if not np.isfinite(x).all() or len(np.unique(x)) <= degree:
        raise ValueError(
            f"poly() of degree {degree} needs {degree + 1} or more different values, all finite."
        )
    alpha = []
    norm2 = [1.0, float(len(x))]
    before, last = np.zeros(len(x)), np.ones(len(x))
    for _ in range(degree):
        alpha.append(r_sum(x * last**2) / norm2[-1])
        before, last = last, (x - alpha[-1]) * last - norm2[-1] / norm2[-2] * before
        norm2.append(r_sum(last**2))
        if not 0 < norm2[-1] < np.inf:
            raise ValueError(
                f"The values are too large or too small for poly() of degree {degree}. Rescale them."
            )
    return {"alpha": numbers(alpha), "norm2": numbers(norm2)}


def _orthogonal(x: Floats, alpha: Floats, norm2: Floats, degree: int) -> Floats:
    """By the three-term recurrence of orthogonal polynomials."""
    if len(alpha) < degree or len(norm2) != len(alpha) + 2:
        raise ValueError("The coefficients of poly() do not suit its degree.")
    before, last = np.zeros(len(x)), np.ones(len(x))
    for k in range(degree):
        before, last = last, (x - alpha[k]) * last - norm2[k + 1] / norm2[k] * before
    return last / np.sqrt(norm2[degree + 1])


@function("poly", learn=_coefficients)
def poly(
    x: Vector,
    degree: float = 1,
    y: Vector | None = None,
    *,
    raw: Vector | None = None,
    alpha: Vector | None = None,
    norm2: Vector | None = None,
    column: float | None = None,
) -> Vector:
    """Frozen expressions add the training coefficients, and pick one ``column``."""
    given = {"x": x, "raw": raw, "alpha": alpha, "norm2": norm2}
    call = ", ".join(f"{name} = {code_of(value)}" for name, value in given.items() if value is not None)
    parts = {}
    for k in range(1, _degree(degree) + 1) if column is None else [_degree(column)]:
        if alpha is None or norm2 is None:
            values = binary("^", numbers(numeric(x)), numbers(k)).floats
        else:
            values = _orthogonal(numeric(x), numeric(alpha), numeric(norm2), k)
        parts[str(k)] = Vector("number", values, code=f"poly({call}, column = {k})", by_row=x.by_row)
    return side_by_side("matrix", parts)
