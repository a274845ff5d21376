"""Arithmetic functions, conversions to numbers, and summaries such as ``mean`` and ``quantile``."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.checks import whole_number
from pyrpart.common.errors import match_choice
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import text_number
from pyrpart.formula.columns.vector import (
    CODED,
    TIMES,
    Vector,
    logicals,
    numbers,
    numeric,
    side_by_side,
    single_column,
    texts,
)
from pyrpart.formula.expressions.frozen import code_of
from pyrpart.formula.expressions.functions.argument_matching import Arguments, function, option
from pyrpart.formula.expressions.functions.choices import common_kind
from pyrpart.formula.expressions.operators import MAX_SEQUENCE, binary, from_libm, sequence
from pyrpart.rbase.numbers import r_round, signif
from pyrpart.rbase.sums import r_mean, r_quantiles, r_sum, r_variance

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


# Functions whose result is a constant. What they give on the training data is frozen.


def _median(values: Floats) -> float:
    return r_mean(np.sort(values)[(len(values) - 1) // 2 : len(values) // 2 + 1])


def _quantiles(values: Floats, probs: Floats) -> Floats:
    if not ((probs >= 0) & (probs <= 1 + 1e-14)).all():
        raise ValueError("probs must be from 0 to 1.")
    return r_quantiles(values, np.minimum(probs, 1))


def _summarise(x: Vector, na_rm: Vector | None, run: Callable[[Floats], Any]) -> Vector:
    values = x.floats if x.kind in TIMES else numeric(x)
    present = values[~np.isnan(values)]
    if len(present) < len(values) and not option(na_rm, False):
        raise ValueError("There are missing values, so the result would be missing. Add na.rm = TRUE.")
    if not len(present):
        raise ValueError("There are no values to summarise.")
    result = numbers(run(present))
    return x.like(result.values) if x.kind in TIMES else result


def _offer_summary(name: str, run: Callable[[Floats], Any]) -> None:
    function(name, rows="")(lambda x, *, na_rm=None: _summarise(x, na_rm, run))


def _offer_summary_of_several(name: str, run: Callable[[Floats], Any]) -> None:
    function(name, rows="")(lambda *vectors, na_rm=None: _summarise(combine(*vectors), na_rm, run))


_offer_summary("mean", r_mean)
_offer_summary("median", _median)
_offer_summary("var", r_variance)
_offer_summary("sd", lambda values: math.sqrt(r_variance(values)))
_offer_summary("IQR", lambda values: np.diff(_quantiles(values, np.array([0.25, 0.75]))))
_offer_summary_of_several("sum", r_sum)
_offer_summary_of_several("min", np.min)
_offer_summary_of_several("max", np.max)
_offer_summary_of_several("range", lambda values: [values.min(), values.max()])


@function("quantile", rows="")
def quantile(
    x: Vector, probs: Vector | None = None, na_rm: Vector | None = None, names: Vector | None = None
) -> Vector:
    wanted = np.arange(5) / 4 if probs is None else numeric(probs)
    return _summarise(x, na_rm, lambda values: _quantiles(values, wanted))


@function("length", rows="")
def length(x: Vector) -> Vector:
    return numbers(len(x) * len(x.parts or [x]))


@function("nrow", rows="")
def nrow(x: Vector) -> Vector:
    return numbers(len(x))


@function("levels", rows="")
def levels(x: Vector) -> Vector:
    if x.kind not in ("factor", "ordered"):
        raise ValueError("Only categories have levels. Wrap the column in factor().")
    return texts(x.levels)


@function("unique", rows="")
def unique(x: Vector) -> Vector:
    return x.like(pd.unique(single_column(x).values))


@function("c", rows="")
def combine(*vectors: Vector) -> Vector:
    if sum(map(len, vectors)) > MAX_SEQUENCE:
        raise ValueError(f"c() may combine {MAX_SEQUENCE:,} values at most.")
    if all(each.kind == "number" and each.values.dtype.kind == "i" for each in vectors):
        return Vector("number", np.concatenate([each.values for each in vectors]))
    model, values = common_kind(vectors)
    return model.like(np.concatenate(values))


@function("seq", rows="")
def seq(from_: Vector, to: Vector, by: Vector | None = None, length_out: Vector | None = None) -> Vector:
    first = option(from_, 0.0)
    last = option(to, 0.0)
    if length_out is not None:
        return numbers(evenly_spaced(first, last, option(length_out, 0)))
    step = option(by, 1.0 if last >= first else -1.0)
    if step == 0 or (last - first) / step < 0:
        raise ValueError("by must lead from the first value to the last.")
    values = sequence(first, step, (last - first) / step + 1 + 1e-10).floats
    return numbers(np.minimum(values, last) if step > 0 else np.maximum(values, last))


def evenly_spaced(first: float, last: float, count: int) -> Floats:
    values = sequence(first, (last - first) / max(1, count - 1), count).floats
    values[1:][-1:] = last
    return values


@function("rep", rows="")
def rep(x: Vector, times: Vector | None = None, *, each: Vector | None = None) -> Vector:
    counts = np.ones(1) if times is None else numeric(times)
    copies = option(each, 1)
    total = copies * counts.sum() * (len(x) if len(counts) == 1 else 1)
    if not (0 <= max(total, copies * len(x)) <= MAX_SEQUENCE and (counts >= 0).all() and copies >= 0):
        raise ValueError(f"rep() must make from 0 to {MAX_SEQUENCE:,} values.")
    values = np.repeat(single_column(x).values, copies)
    if len(counts) not in (1, len(values)):
        raise ValueError("times must be one number, or one for each value.")
    return x.like(np.tile(values, int(counts[0])) if len(counts) == 1 else values.repeat(counts.astype(int)))
