"""The deviance of counts and amounts: Poisson at power 1, gamma at power 2, and Tweedie between."""

import math

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.rbase.jit import entry, kernel


@kernel
def _box_cox(log_ratio: float, exponent: float) -> float:
    return math.expm1(exponent * log_ratio) / exponent if exponent else log_ratio


@kernel
def deviance(y: float, mean: float, power: float) -> float:
    """The unit deviance of ``y`` about ``mean``."""
    if not mean > 0:
        return math.inf if y > 0 else 0.0
    if not y > 0:
        return 2 * mean ** (2 - power) / (2 - power) if power < 2 else math.inf
    if power == 1:
        return -2 * (y - mean + y * math.log(mean / y))
    log_ratio = math.log(y / mean)
    return (
        2 * mean ** (2 - power) * (y / mean * _box_cox(log_ratio, 1 - power) - _box_cox(log_ratio, 2 - power))
    )


@entry
def _fill_deviances(y: Floats, mean: Floats, power: float, out: Floats) -> None:
    for row in range(len(y)):
        out[row] = max(deviance(y[row], mean[row], power), 0.0)


def deviances(y: Floats, mean: Floats, power: float) -> Floats:
    """Each row's unit deviance."""
    y, mean = (np.array(each, np.float64) for each in np.broadcast_arrays(y, mean))
    out = np.empty(y.shape)
    _fill_deviances.pick(2e-6 * y.size)(y.ravel(), mean.ravel(), float(power), out.reshape(-1))
    return out
