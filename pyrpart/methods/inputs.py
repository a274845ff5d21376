"""Checks of ``parms``, the response and the offset that several methods share."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pyrpart.common.arrays import Bools, Floats
from pyrpart.common.errors import first_few, match_choice
from pyrpart.formula import ModelFrame
from pyrpart.formula.expressions.operators import from_libm

_UNWEIGHTED = np.empty(0)


def engine_weights(frame: ModelFrame) -> Floats:
    return _UNWEIGHTED if frame.weights is None else frame.weights


def read_parms(parms: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """``parms`` under their full names, which R lets users abbreviate."""
    if parms is None:
        return {}
    if not isinstance(parms, Mapping):
        raise TypeError(f"parms must be a dict with keys among {first_few(known)}, not {parms!r}.")
    return {
        match_choice("Each name in parms", name, known): value
        for name, value in parms.items()
        if value is not None
    }


def refuse_rows(frame: ModelFrame, bad: Bools, rule: str) -> None:
    """Raise an error that names the first rows to break a rule."""
    if np.count_nonzero(bad):
        raise ValueError(f"{rule}, which fails in rows {first_few(frame.index[bad])}. Correct or drop them.")


def finite_response(frame: ModelFrame) -> Floats:
    """The response's values, once they and the offset are known to be finite."""
    values = frame.response.values
    if np.count_nonzero(np.isfinite(values)) < values.size:
        bad = np.asarray(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
        refuse_rows(frame, bad, f"The response {frame.response.label} must be finite")
    if frame.offset is not None:
        refuse_rows(frame, ~np.isfinite(frame.offset), "The offset must be finite")
    return values


def single_response(frame: ModelFrame, method_name: str) -> Floats:
    """A finite response of one column."""
    y = finite_response(frame)
    if y.ndim > 1 and y.shape[1] > 1:
        raise ValueError(
            f'method="{method_name}" needs one response column, and {frame.response.label} has several.'
        )
    return y.reshape(-1)


def times_offset(frame: ModelFrame, exposure: Floats) -> Floats:
    """The exposure multiplied by exp(offset), which is what an offset means under a log link."""
    if frame.offset is None:
        return exposure
    with np.errstate(over="ignore"):
        scaled = exposure * from_libm(np.exp(frame.offset), math.exp, frame.offset)
    vanished = (scaled == 0) & (exposure > 0)
    refuse_rows(frame, vanished | np.isinf(scaled), "exp(offset) must be finite and > 0")
    return scaled
