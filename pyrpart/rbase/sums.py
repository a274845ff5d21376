"""Sums and quantiles that round as R's do."""

import numpy as np

from pyrpart.arrays import Floats


def r_sum(values: Floats) -> float:
    """R's ``sum``: left to right in extended precision, rounded once."""
    return float(r_cumsum(values)[-1]) if len(values) else 0.0


def r_cumsum(values: Floats) -> Floats:
    """R's ``cumsum``."""
    return values.cumsum(dtype=np.longdouble).astype(np.float64)


def r_group_sums(values: Floats, groups: np.ndarray, n_groups: int) -> Floats:
    """R's ``sum`` of each group's values."""
    sums = np.zeros(n_groups, np.longdouble)
    np.add.at(sums, groups, values.astype(np.longdouble))
    return sums.astype(np.float64)


def plain_sum(values: Floats) -> float:
    """The sum that a C loop gives: left to right in doubles."""
    return float(values.cumsum()[-1]) if len(values) else 0.0


def r_quantiles(values: Floats, probs: Floats) -> Floats:
    """R's default quantiles, to the last bit."""
    place = 1 + (len(values) - 1) * probs
    share, ordered = place - np.floor(place), np.sort(values)
    low, high = ordered[np.floor(place).astype(int) - 1], ordered[np.ceil(place).astype(int) - 1]
    return np.where(high == low, low, (1 - share) * low + share * high)
