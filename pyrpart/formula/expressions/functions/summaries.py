"""Functions whose result is a constant. What they give on the training data is frozen."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.formula.columns.vector import TIMES, Vector, numbers, numeric, single_column, texts
from pyrpart.formula.expressions.functions.argument_matching import function, option
from pyrpart.formula.expressions.functions.choices import common_kind
from pyrpart.formula.expressions.operators import MAX_SEQUENCE, sequence
from pyrpart.rbase.sums import r_mean, r_quantiles, r_sum, r_variance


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


def _offer(name: str, run: Callable[[Floats], Any]) -> None:
    function(name, rows="")(lambda x, *, na_rm=None: _summarise(x, na_rm, run))


def _offer_for_several(name: str, run: Callable[[Floats], Any]) -> None:
    function(name, rows="")(lambda *vectors, na_rm=None: _summarise(combine(*vectors), na_rm, run))


_offer("mean", r_mean)
_offer("median", _median)
_offer("var", r_variance)
_offer("sd", lambda values: math.sqrt(r_variance(values)))
_offer("IQR", lambda values: np.diff(_quantiles(values, np.array([0.25, 0.75]))))
_offer_for_several("sum", r_sum)
_offer_for_several("min", np.min)
_offer_for_several("max", np.max)
_offer_for_several("range", lambda values: [values.min(), values.max()])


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
