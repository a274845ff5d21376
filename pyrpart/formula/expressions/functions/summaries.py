"""Functions whose result is a constant. What they give on the training data is frozen."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.formula.columns.vector import TIMES, Vector, numbers, numeric, texts
from pyrpart.formula.expressions.argument_matching import function, offer
from pyrpart.formula.expressions.operators import MAX_SEQUENCE, common_kind, sequence
from pyrpart.rbase.sums import r_mean, r_quantiles, r_sum, r_variance


def _median(values: Floats) -> float:
    return r_mean(np.sort(values)[(len(values) - 1) // 2 : len(values) // 2 + 1])


def _quantiles(values: Floats, probs: Floats) -> Floats:
    if not ((probs >= 0) & (probs <= 1 + 1e-14)).all():
        raise ValueError("probs must be from 0 to 1.")
    return r_quantiles(values, np.minimum(probs, 1))


def _summarise(run: Callable[[Floats], Any], x: Vector, na_rm: bool = False) -> Vector:
    values = x.floats if x.kind in TIMES else numeric(x)
    present = values[~np.isnan(values)]
    if len(present) < len(values) and not na_rm:
        raise ValueError("There are missing values, so the result would be missing. Add na.rm = TRUE.")
    if not len(present):
        raise ValueError("There are no values to summarise.")
    result = numbers(run(present))
    return x.like(result.values) if x.kind in TIMES else result


def _summarise_all(run: Callable[[Floats], Any], *vectors: Vector, na_rm: bool = False) -> Vector:
    return _summarise(run, combine(*vectors), na_rm)


# These take na.rm only by name, as R's second argument is the share to trim, or another variable.
offer("mean", partial(_summarise, r_mean, na_rm=False), rows="")
offer("var", partial(_summarise, r_variance, na_rm=False), rows="")
offer("median", partial(_summarise, _median), rows="")
offer("sd", partial(_summarise, lambda values: math.sqrt(r_variance(values))), rows="")
offer("IQR", partial(_summarise, lambda values: np.diff(_quantiles(values, np.array([0.25, 0.75])))), rows="")
offer("sum", partial(_summarise_all, r_sum), rows="")
offer("min", partial(_summarise_all, np.min), rows="")
offer("max", partial(_summarise_all, np.max), rows="")
offer("range", partial(_summarise_all, lambda values: [values.min(), values.max()]), rows="")
offer("length", lambda x: numbers(len(x) * len(x.parts or [x])), rows="")
offer("nrow", lambda x: numbers(len(x)), rows="")
offer("unique", lambda x: x.like(pd.unique(x.single.values)), rows="")


@function("quantile", rows="")
def quantile(x: Vector, probs: Vector | None = None, na_rm: bool = False, names: bool = True) -> Vector:
    wanted = np.arange(5) / 4 if probs is None else numeric(probs)
    return _summarise(lambda values: _quantiles(values, wanted), x, na_rm)


@function("levels", rows="")
def levels(x: Vector) -> Vector:
    if x.kind not in ("factor", "ordered"):
        raise ValueError("Only categories have levels. Wrap the column in factor().")
    return texts(x.levels)


@function("c", rows="")
def combine(*vectors: Vector) -> Vector:
    if sum(map(len, vectors)) > MAX_SEQUENCE:
        raise ValueError(f"c() may combine {MAX_SEQUENCE:,} values at most.")
    if all(each.kind == "number" and each.values.dtype.kind == "i" for each in vectors):
        return Vector("number", np.concatenate([each.values for each in vectors]))
    model, values = common_kind(vectors)
    return model.like(np.concatenate(values))


@function("seq", rows="")
def seq(from_: float, to: float, by: float | None = None, length_out: float | None = None) -> Vector:
    if length_out is not None:
        if by is not None:
            raise ValueError("seq() takes by or length.out, but not both.")
        count = len(sequence(0, 1, np.ceil(length_out)))
        return numbers(np.linspace(from_, to, count))
    if by is None:
        by = 1.0 if to >= from_ else -1.0
    if by == 0 or (to - from_) / by < 0:
        raise ValueError("by must lead from the first value to the last.")
    values = sequence(from_, by, (to - from_) / by + 1 + 1e-10).floats
    return numbers(np.minimum(values, to) if by > 0 else np.maximum(values, to))


@function("rep", rows="")
def rep(x: Vector, times: Vector | None = None, *, each: int = 1) -> Vector:
    counts = np.ones(1) if times is None else numeric(times)
    total = each * counts.sum() * (len(x) if len(counts) == 1 else 1)
    if not (0 <= max(total, each * len(x)) <= MAX_SEQUENCE and (counts >= 0).all() and each >= 0):
        raise ValueError(f"rep() must make from 0 to {MAX_SEQUENCE:,} values.")
    values = np.repeat(x.single.values, each)
    if len(counts) not in (1, len(values)):
        raise ValueError("times must be one number, or one for each value.")
    return x.like(np.tile(values, int(counts[0])) if len(counts) == 1 else values.repeat(counts.astype(int)))
