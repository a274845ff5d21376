"""Standard errors and 95% limits by linearisation, for rows that may have weights and come in groups.

A row's *influence* is the derivative of an estimate with respect to that row's weight. The estimate's
variance is the sum of squares of the weighted influences, which are first added up within each group.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.inference.confusion import exact_limits, share
from pyrpart.inference.intervals import normal_quantile, upper_tail

_LEVEL = 0.95
#: With fewer rows than this, a linearised variance is itself little more than noise.
_FEWEST_ROWS = 10
#: A margin under this share of its estimate is rounding. The rows then show nothing of how it could vary.
_NO_WIDTH = 1e-10
Limits = tuple[float, float]
NO_LIMITS = (math.nan, math.nan)


def _t_quantile(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, upper_tail(_LEVEL)))


@dataclass(frozen=True, eq=False)
class Sampling:
    """How some rows were sampled. Unless the weights are counts, no result depends on their unit.

    >>> Sampling(np.ones(4)).standard_error(np.array([-1, -1, 1, 1]) / 4)
    0.5
    """

    weights: Floats
    #: A number from 0 for each row's group, or None if the rows are independent.
    groups: Ints | None = None
    weights_are_counts: bool = False

    def among(self, chosen: Bools) -> "Sampling":
        """The same rows, of which only those chosen have any weight."""
        return Sampling(self.weights * chosen, self.groups, self.weights_are_counts)

    @cached_property
    def n_rows(self) -> float:
        return float(self.weights.sum() if self.weights_are_counts else np.count_nonzero(self.weights))

    @cached_property
    def n_units(self) -> float:
        """How many independent draws there were: groups, or else rows."""
        if self.groups is None:
            return self.n_rows
        return float(np.count_nonzero(np.bincount(self.groups, self.weights)))

    def mean(self, values: Floats | Bools) -> float:
        return float(share(self.weights @ values, self.weights.sum()))

    def standard_error(self, influence: Floats) -> float:
        """With groups it has the usual factor for their number. NaN without two independent draws."""
        if self.n_units < 2:
            return math.nan
        parts = self.weights * np.where(self.weights > 0, influence, 0.0)
        if self.groups is not None:
            sums = np.bincount(self.groups, parts)
            return math.sqrt(sums @ sums * self.n_units / (self.n_units - 1))
        if self.weights_are_counts:
            return math.sqrt(parts @ (parts / np.maximum(self.weights, 1)))
        return math.sqrt(parts @ parts)

    def margin(self, influence: Floats) -> float:
        """Half the width of an interval: by the normal distribution or, with groups, by Student's t."""
        if self.groups is None:
            return normal_quantile(_LEVEL) * self.standard_error(influence)
        # A few large groups make most of the variance, which is then known less well than their number says.
        return _t_quantile(max(self.effective_units - 1, 1)) * self.standard_error(influence)

    def limits(
        self, estimate: float, influence: Floats, least: float = -math.inf, most: float = math.inf
    ) -> Limits:
        """Wald's limits, or none where they would claim too much."""
        margin = self.margin(influence)
        if self.n_rows < _FEWEST_ROWS or not margin > _NO_WIDTH * abs(estimate):
            return NO_LIMITS
        lower, upper = np.clip([estimate - margin, estimate + margin], least, most).tolist()
        return lower, upper

    def share_limits(self, is_hit: Bools) -> Limits:
        """Clopper and Pearson's limits, for the number of independent rows that would give this variance.

        That is Korn and Graubard's (1998) interval. For rows of equal weight it is ``binom.test``'s.
        """
        if not self.n_units or (self.groups is not None and self.n_units < 2):
            return NO_LIMITS
        hits = self.weights @ is_hit
        estimate = float(hits / (hits + self.weights @ ~is_hit))
        variance = self.standard_error((is_hit - estimate) / self.weights.sum()) ** 2
        # Where all or none are hits there is no variance to go by, and each group counts as one row.
        size = estimate * (1 - estimate) / variance if variance > 0 else self.effective_units
        # A variance that is small by chance must not make the rows worth more than their number.
        size = min(size, self.n_rows)
        if self.groups is not None:
            size *= (_t_quantile(self.n_rows - 1) / _t_quantile(self.n_units - 1)) ** 2
        return exact_limits(estimate, size, _LEVEL)

    @property
    def effective_units(self) -> float:
        """Kish's effective number of independent draws."""
        if self.groups is None and self.weights_are_counts:
            return self.n_rows
        totals = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        relative = totals / totals.max()
        return float(relative.sum() ** 2 / (relative @ relative))
