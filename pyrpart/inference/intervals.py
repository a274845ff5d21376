"""Confidence intervals for a share, a mean and a rate. Each is NaN where there is too little data."""

from numbers import Real

import numpy as np

from pyrpart.common.arrays import Floats


def upper_tail(level: float) -> float:
    """The probability below the upper limit of an interval."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}.")
    return (1 + level) / 2


def normal_quantile(level: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(upper_tail(level))


def share_limits(share: Floats, size: Floats, level: float) -> tuple[Floats, Floats]:
    """Wilson's interval, as R's ``prop.test(correct = FALSE)`` gives."""
    z = normal_quantile(level)
    centre = share + z**2 / (2 * size)
    margin = z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2))
    lower = (centre - margin) / (1 + z**2 / size)
    upper = (centre + margin) / (1 + z**2 / size)
    return lower.clip(0, share), upper.clip(share, 1)


def mean_limits(mean: Floats, mean_square: Floats, size: Floats, level: float) -> tuple[Floats, Floats]:
    """The interval of R's ``t.test``. ``mean_square`` is that of the deviations from the mean."""
    from scipy.special import stdtrit

    # One weighted row can round to a size just above 1.
    freedom = np.where(size > 1 + 1e-9, size - 1, np.nan)
    margin = stdtrit(freedom, upper_tail(level)) * np.sqrt(mean_square / freedom)
    return mean - margin, mean + margin


def positive_mean_limits(
    mean: Floats, mean_square: Floats, size: Floats, level: float
) -> tuple[Floats, Floats]:
    """The t interval on the log scale, as a GLM with a log link and Pearson's dispersion gives."""
    lower, upper = mean_limits(np.zeros(len(mean)), mean_square / mean**2, size, level)
    return mean * np.exp(lower), mean * np.exp(upper)


def rate_limits(events: Floats, exposure: Floats, level: float) -> tuple[Floats, Floats]:
    """The exact interval of R's ``poisson.test``."""
    from scipy.special import gammaincinv

    tail = upper_tail(level)
    exposure = np.where(exposure > 0, exposure, np.nan)
    lower = np.where(events > 0, gammaincinv(events, 1 - tail), 0.0)
    return lower / exposure, gammaincinv(events + 1, tail) / exposure
