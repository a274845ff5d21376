"""Arithmetic functions, and conversions to numbers."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import text_number
from pyrpart.formula.columns.vector import CODED, Vector, logicals, numbers, numeric, single_column
from pyrpart.formula.expressions.functions.argument_matching import Arguments, function, option
from pyrpart.formula.expressions.operators import from_libm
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
