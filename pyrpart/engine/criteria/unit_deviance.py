"""The deviance of counts and amounts: Poisson's at power 1, and Tweedie's for powers up to 2."""

import math

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.engine.criteria.amounts import log
from pyrpart.kernels.compiling import entry, inner_kernel, kernel


@inner_kernel
def poisson_log_term(events: float, expected: float) -> float:
    return events * log(expected / events)


@inner_kernel
def _box_cox(log_ratio: float, exponent: float) -> float:
    """(ratio^exponent - 1) / exponent, which stays accurate as the exponent nears 0.

    This is Kahan's way to ``expm1``, on which C libraries differ far more often than on ``exp`` and ``log``.
    """
    raised = math.exp(exponent * log_ratio)
    return log_ratio if raised == 1 else (raised - 1) / math.log(raised) * log_ratio


@kernel
def _tweedie_deviance(y: float, mean: float, power: float) -> float:
    if not mean > 0:
        return math.inf if y > 0 else 0.0
    if power == 1.5:
        # The usual power needs only square roots, which are quick and the same on every machine.
        gap = math.sqrt(max(y, 0.0)) - math.sqrt(mean)
        return 4 * gap * gap / math.sqrt(mean)
    ratio = y / mean
    if power == 2:
        return 2 * (ratio - 1 - log(ratio))
    scale = 2 * math.pow(mean, 2 - power)
    if not ratio > 0:
        return scale / (2 - power)
    log_ratio = math.log(ratio)
    return scale * (ratio * _box_cox(log_ratio, 1 - power) - _box_cox(log_ratio, 2 - power))


@inner_kernel
def deviance(y: float, mean: float, power: float) -> float:
    """The unit deviance of ``y`` about ``mean``. Poisson's is bracketed as R's results demand."""
    if power != 1:
        return _tweedie_deviance(y, mean, power)
    return -2 * (y - mean + poisson_log_term(y, mean) if y > 0 else -mean)


@entry
def _fill_deviances(y: Floats, mean: Floats, power: float, out: Floats) -> None:
    for row in range(len(y)):
        out[row] = deviance(y[row], mean[row], power)


def deviances(y: Floats, mean: Floats, power: float) -> Floats:
    """Each row's unit deviance, without the trace below 0 that rounding can leave."""
    y, mean = (np.array(each, np.float64, order="C") for each in np.broadcast_arrays(y, mean))
    out = np.empty(y.shape)
    _fill_deviances(y.ravel(), mean.ravel(), float(power), out.reshape(-1))
    return np.maximum(out, 0.0)
