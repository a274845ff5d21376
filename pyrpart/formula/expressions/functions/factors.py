"""Functions that make factors."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, suggestion
from pyrpart.formula.columns.levels import (
    MAX_LEVELS,
    LevelCodes,
    as_factor,
    relabel,
    reorder,
    text_list,
    used_levels,
)
from pyrpart.formula.columns.vector import Vector, numbers, numeric, texts
from pyrpart.formula.expressions.argument_matching import Arguments, function, offer, option
from pyrpart.formula.expressions.frozen import with_levels
from pyrpart.rbase.numbers import format_g


def _without_unused(x: Vector) -> Vector:
    factor = as_factor(x)
    return reorder(factor, used_levels(factor), factor.kind)


def _with_missing_level(factor: Vector, x: Vector) -> Vector:
    codes = np.where(x.missing, len(factor.levels) + 1, factor.floats)
    return relabel(Vector(factor.kind, codes), [*factor.levels, "NA"], factor.kind)


def _no_missing_level(arguments: Arguments) -> Arguments:
    levels = arguments.get("levels")
    exclude = arguments.get("exclude")
    if levels is not None and levels.missing.any() and exclude is not None and not exclude.missing.any():
        raise ValueError("NA cannot be one of the levels. Leave it out, and wrap the factor in addNA().")
    return arguments


def _levels_to_label(x: Vector, **others: Vector) -> Arguments:
    """Labels go to the levels in order, so those must be the training levels."""
    if "labels" not in others or "levels" in others:
        return {}
    levels = factor_(x, exclude=others.get("exclude")).levels
    return {"levels": texts(levels), "x": replace(x, code=with_levels(x, as_factor(x).levels))}


@function("factor", learn=_levels_to_label, respell=_no_missing_level, any_type=True)
def factor_(
    x: Vector,
    levels: Vector | None = None,
    labels: Vector | None = None,
    exclude: Vector | None = None,
    ordered: bool | None = None,
) -> Vector:
    kind = "ordered" if ordered or (ordered is None and x.kind == "ordered") else "factor"
    left_out = {None} if exclude is None else set(text_list(exclude))
    if levels is None:
        found = _without_unused(x)
        result = reorder(found, [at for at, name in enumerate(found.levels) if name not in left_out], kind)
        if None not in left_out and x.missing.any():
            result = _with_missing_level(result, x)
    else:
        names = [name for name in text_list(levels) if name is not None and name not in left_out]
        if len(set(names)) < len(names):
            raise ValueError("levels has a value twice. To merge levels, repeat one of the labels instead.")
        result = Vector(kind, LevelCodes(names).find(x)[0], tuple(names))
        if levels.kind in ("number", "logical") and len(levels) == len(names):
            result.labels = levels.values.astype(bool) if levels.kind == "logical" else levels.values
            if x.values.dtype.kind in "iu" and x.kind == "number" and not (levels.floats % 1).any():
                result.labels = levels.values.astype(np.int64)
    if labels is not None:
        result = relabel(result, _one_label_each(labels, len(result.levels)), kind)
    result.pinned = levels is not None
    return result


def _one_label_each(labels: Vector, count: int) -> list[str | None]:
    names = text_list(labels)
    if len(names) == 1 < count:
        return [f"{names[0]}{at + 1}" for at in range(count)]
    if len(names) != count:
        raise ValueError(f"There are {len(names)} labels for {count} levels.")
    return names


@function("ordered", learn=_levels_to_label, respell=_no_missing_level, any_type=True)
def ordered_(
    x: Vector, levels: Vector | None = None, labels: Vector | None = None, exclude: Vector | None = None
) -> Vector:
    return factor_(x, levels, labels, exclude, ordered=True)


offer("as.factor", lambda x: as_factor(x), any_type=True)
offer("as.ordered", lambda x: x if x.kind == "ordered" else ordered_(x), any_type=True)
offer("droplevels", _without_unused, any_type=True)
offer("addNA", lambda x: _with_missing_level(as_factor(x), x), any_type=True)


def _reference_by_name(x: Vector, ref: Vector, checked: Vector | None = None) -> Arguments:
    """Also checks ``ref``, unless new data's levels may lack it."""
    if checked is not None:
        return {}
    levels = as_factor(x).levels
    if ref.kind == "number" and option(ref, 0, "ref") in range(1, len(levels) + 1):
        ref = texts([levels[option(ref, 0) - 1]])
    if (name := option(ref, "", "ref")) not in levels:
        raise ValueError(f"{name!r} is not one of the levels {first_few(levels)}.{suggestion(name, levels)}")
    return {"ref": ref, "checked": numbers(1)}


@function("relevel", learn=_reference_by_name, any_type=True)
def relevel(x: Vector, ref: Vector, *, checked: Vector | None = None) -> Vector:
    factor = as_factor(x)
    first = option(ref, "", "ref")
    order = sorted(range(len(factor.levels)), key=lambda at: factor.levels[at] != first)
    return reorder(factor, order, "factor")


@function("interaction", rows="...")
def interaction(*columns: Vector, drop: bool = False, sep: str = ".") -> Vector:
    factors = [as_factor(each) for each in columns]
    if math.prod(len(each.levels) for each in factors) > MAX_LEVELS:
        raise ValueError(
            f"There would be more than {MAX_LEVELS:,} levels. paste() makes only those that occur."
        )
    codes = np.zeros(1)
    for each in reversed(factors):
        codes = codes * len(each.levels) + each.floats - 1
    names = [sep.join(parts[::-1]) for parts in product(*(each.levels for each in reversed(factors)))]
    result = relabel(Vector("factor", codes + 1), names, "factor")
    return _without_unused(result) if drop else result


def _breaks_from_range(x: Vector, breaks: Vector, **_: Vector) -> Arguments:
    if len(breaks) != 1:
        return {}
    count = option(breaks, 0, "breaks")
    values = numeric(x)
    low = np.fmin.reduce(values, initial=np.inf)
    high = np.fmax.reduce(values, initial=-np.inf)
    if not 2 <= count <= MAX_LEVELS or not np.isfinite(high - low):
        raise ValueError(f"A number of intervals must be from 2 to {MAX_LEVELS:,}, and needs finite values.")
    margin = (high - low or abs(low) or 1) / 1000
    span = (low, high) if high > low else (low - margin, high + margin)
    ends = np.linspace(*span, count + 1)
    ends[[0, -1]] = low - margin, high + margin
    return {"breaks": numbers(ends)}


def _interval_names(breaks: Floats, digits: int, right: bool, closed: bool) -> list[str]:
    for width in range(digits, max(12, digits) + 1):
        ends = [format_g(each + 0.0, width).strip() for each in breaks.tolist()]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{at}" for at in range(1, len(breaks))]
    if ends[0] == "-Inf" and ends[-1] == "Inf":
        ends[-1] = " Inf"
    opening = ["(" if right else "["] * len(ends)
    closing = ["]" if right else ")"] * len(ends)
    if closed:
        opening[0] = "["
        closing[-1] = "]"
    return [f"{opening[at - 1]}{ends[at - 1]},{ends[at]}{closing[at]}" for at in range(1, len(ends))]


def sorted_breaks(breaks: Vector) -> Floats:
    ends = np.sort(numeric(breaks)[~breaks.missing])
    if not 2 <= len(ends) <= MAX_LEVELS + 1 or (ends[1:] == ends[:-1]).any():
        raise ValueError("breaks must be at least two different numbers, none repeated. Try unique().")
    return ends


@function("cut", learn=_breaks_from_range)
def cut(
    x: Vector,
    breaks: Vector,
    labels: Vector | None = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Vector:
    values = numeric(x)
    ends = sorted_breaks(breaks)
    codes = np.searchsorted(ends, values, "left" if right else "right").astype(np.float64)
    if include_lowest:
        codes[values == ends[0 if right else -1]] = 1 if right else len(ends) - 1
    codes[(codes == 0) | (codes == len(ends))] = np.nan
    if labels is not None and labels.kind == "logical" and len(labels) == 1 and not option(labels, False):
        return numbers(codes)
    if labels is not None and len(labels) != len(ends) - 1:
        raise ValueError(f"There are {len(labels)} labels for {len(ends) - 1} intervals.")
    digits = min(max(dig_lab, 1), 17)
    names = _interval_names(ends, digits, right, include_lowest) if labels is None else text_list(labels)
    kind = "ordered" if ordered_result else "factor"
    return replace(relabel(Vector(kind, codes), names, kind), pinned=True)


@function("findInterval")
def find_interval(x: Vector, vec: Vector, *, left_open: bool = False) -> Vector:
    ends = numeric(vec)
    if vec.missing.any() or (ends[1:] < ends[:-1]).any():
        raise ValueError("vec must be in ascending order, with nothing missing.")
    counts = np.searchsorted(ends, numeric(x), "left" if left_open else "right")
    return numbers(np.where(x.missing, np.nan, counts))
