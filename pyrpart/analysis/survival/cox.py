"""Groups compared by their risk sets: the log-rank test, and Cox's model with the group as its one factor.

With one factor, the likelihood depends only on each group's weight at risk, and weight that fails, at each
event time. Only the robust variance goes back to the rows.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyrpart.analysis.cases import sums_by
from pyrpart.analysis.survival.kaplan_meier import FollowUp
from pyrpart.common.arrays import Bools, Floats, Ints

#: Newton's method stops once no log hazard ratio moves by more than this. It takes about six steps.
_CONVERGED = 1e-10
_MOST_STEPS = 200
#: An eigenvalue of a correlation matrix that is smaller than this is rounding error.
_SINGULAR = 1e-10
#: Score residuals have a column for each group, so they are made for only this many rows at a time.
_BLOCK = 20_000


class RiskSets:
    """The weight at risk, and the weight that fails, with a row an event time and a column a group."""

    def __init__(self, rows: FollowUp, group: Ints, n_groups: int) -> None:
        self.rows = rows
        self.group = group
        self.n_groups = n_groups
        self.has_event = rows.status > 0
        times = np.unique(rows.stop[self.has_event])
        #: A row is at risk at the event times ``entry:exit``, and any event of its own is at the last.
        self.entry = times.searchsorted(rows.start, side="right")
        self.exit = times.searchsorted(rows.stop, side="right")
        self.n_times = len(times)

        # Counting first keeps a group that has left the risk set at exactly 0.
        is_present = self._at_risk(np.ones(len(group))) > 0
        self.at_risk = np.where(is_present, self._at_risk(rows.weight), 0.0)
        self.events = self._by_time(self.exit, rows.weight * rows.status)[1:]

    def _by_time(self, place: Ints, values: Floats) -> Floats:
        cells = (self.n_times + 1) * self.n_groups
        return sums_by(place * self.n_groups + self.group, values, cells).reshape(-1, self.n_groups)

    def _at_risk(self, values: Floats) -> Floats:
        change = self._by_time(self.exit, values) - self._by_time(self.entry, values)
        return change[:0:-1].cumsum(axis=0)[::-1]

    def blocks(self) -> Iterator[tuple[Ints, Ints]]:
        """All the rows, in blocks of whole clusters, each with the places where its clusters start."""
        order = np.argsort(self.rows.cluster, kind="stable")
        cluster = self.rows.cluster[order]
        starts = np.flatnonzero(np.diff(cluster, prepend=-1))
        for own in np.split(starts, np.flatnonzero(np.diff(starts // _BLOCK)) + 1):
            if len(own):
                end = cluster.searchsorted(cluster[own[-1]], side="right")
                yield order[own[0] : end], own - own[0]

    @cached_property
    def ties(self) -> tuple[Ints, Floats, Floats]:
        """For each event: its time, Efron's share of the tied rows already gone, and their mean weight."""
        time = np.sort(self.exit[self.has_event]) - 1
        tied = np.bincount(time)[time]
        gone = (np.arange(len(time)) - time.searchsorted(time)) / tied
        return time, gone, self.events.sum(axis=1)[time] / tied


class _Likelihood:
    """The partial likelihood at given log hazard ratios, with Efron's or else Breslow's rule for ties."""

    def __init__(self, sets: RiskSets, coefficients: Floats, efron: bool = True) -> None:
        self.sets = sets
        self.risk = np.exp(coefficients)
        time, gone, weight = sets.ties
        gone = gone * efron
        denominator = (sets.at_risk @ self.risk)[time] - gone * (sets.events @ self.risk)[time]
        self.log = sets.events.sum(axis=0) @ coefficients - weight @ np.log(denominator)

        def by_time(gone_power: int, power: int) -> Floats:
            return sums_by(time, weight * gone**gone_power / denominator**power, sets.n_times)[:, None]

        def by_group(gone_power: int, power: int) -> Floats:
            """The same, with each term times each group's part of its denominator."""
            staying = by_time(gone_power, power) * sets.at_risk
            return (staying - by_time(gone_power + 1, power) * sets.events) * self.risk

        # The baseline hazard's step at each time, and each group's part of that step. A row that fails at a
        # tied time misses some of both.
        self.hazard = by_time(0, 1)[:, 0]
        self.hazard_missed = by_time(1, 1)[:, 0]
        self.shares = by_group(0, 2)
        self.shares_missed = by_group(1, 2)
        self.expected = by_group(0, 1)

    @property
    def score(self) -> Floats:
        return self.sets.events.sum(axis=0) - self.expected.sum(axis=0)

    @property
    def information(self) -> Floats:
        products = self.sets.at_risk.T @ self.shares - self.sets.events.T @ self.shares_missed
        return np.diag(self.expected.sum(axis=0)) - self.risk[:, None] * products

    def robust_score_variance(self) -> Floats:
        """The sum of squares and products of the weighted score residuals, added up by cluster first."""
        sets = self.sets
        hazard = np.append(0.0, self.hazard.cumsum())
        shares = np.vstack([np.zeros(sets.n_groups), self.shares.cumsum(axis=0)])
        mean_shares = self.expected / sets.events.sum(axis=1)[:, None]
        variance = np.zeros((sets.n_groups, sets.n_groups))
        for own, starts in sets.blocks():
            group = sets.group[own]
            risk = self.risk[group]
            row = np.arange(len(own))
            failed = sets.has_event[own]
            when = sets.exit[own[failed]] - 1
            residuals = risk[:, None] * (shares[sets.exit[own]] - shares[sets.entry[own]])
            residuals[row, group] -= risk * (hazard[sets.exit[own]] - hazard[sets.entry[own]])
            residuals[failed] -= mean_shares[when] + risk[failed, None] * self.shares_missed[when]
            residuals[row[failed], group[failed]] += 1 + risk[failed] * self.hazard_missed[when]
            by_cluster = np.add.reduceat(residuals * sets.rows.weight[own, None], starts)
            variance += by_cluster.T @ by_cluster
        return variance


class LogRank(NamedTuple):
    expected: Floats
    chisq: float
    df: int


def log_rank(sets: RiskSets, robust: bool) -> LogRank:
    """The test of R's ``survdiff`` or, if ``robust``, the robust score test of ``coxph``."""
    total = sets.at_risk.sum(axis=1, keepdims=True)
    failing = sets.events.sum(axis=1, keepdims=True)
    share = sets.at_risk / total
    expected = (failing * share).sum(axis=0)
    if robust:
        variance = _Likelihood(sets, np.zeros(sets.n_groups), efron=False).robust_score_variance()
    else:
        # The hypergeometric variance, which is 0 when one row is left.
        spread = share * failing * (total - failing) / np.maximum(total - 1, 1)
        variance = np.diag(spread.sum(axis=0)) - spread.T @ share

    # A group that is never at risk beside another says nothing, and the differences add up to 0. So the
    # variance is singular, and its rank is the degrees of freedom.
    telling = ((share > 0) & (share < 1)).any(axis=0) & (variance.diagonal() > 0)
    scale = np.sqrt(variance.diagonal()[telling])
    sizes, directions = np.linalg.eigh(variance[np.ix_(telling, telling)] / np.outer(scale, scale))
    kept = sizes > _SINGULAR
    excess = ((sets.events.sum(axis=0) - expected)[telling] / scale) @ directions[:, kept]
    return LogRank(expected, float((excess**2 / sizes[kept]).sum()), int(kept.sum()))


def log_hazard_ratios(sets: RiskSets, reference: int, robust: bool) -> tuple[Floats, Floats]:
    """Each group's log hazard ratio to the reference and its standard error, as R's ``coxph`` gives them.

    A ratio is finite only if each of the two groups has an event while the other is at risk, or they are so
    linked through others. If the links run one way, as to a group with no event, the estimate is infinite,
    and in that limit the group drops out of the rest. With no link it is NaN.
    """
    from scipy.sparse.csgraph import shortest_path

    fails_before = np.isfinite(shortest_path(sets.events.T @ sets.at_risk > 0, unweighted=True))
    above = fails_before[:, reference]
    below = fails_before[reference]
    estimates = np.select([above, below], [np.inf, -np.inf], np.nan)
    errors = np.full(sets.n_groups, np.nan)

    finite = np.flatnonzero(above & below)
    if len(finite) < sets.n_groups:
        kept = np.isin(sets.group, finite)
        sets = RiskSets(sets.rows.take(kept), finite.searchsorted(sets.group[kept]), len(finite))
    free = finite != reference
    estimates[finite], likelihood = _maximise(sets, free)
    variance = np.linalg.inv(likelihood.information[np.ix_(free, free)])
    if robust:
        variance = variance @ likelihood.robust_score_variance()[np.ix_(free, free)] @ variance
    errors[finite[free]] = np.sqrt(variance.diagonal().clip(0))
    return estimates, errors


def _maximise(sets: RiskSets, free: Bools) -> tuple[Floats, _Likelihood]:
    """Newton's method from no difference, halving any step that lowers the likelihood."""
    coefficients = np.zeros(sets.n_groups)
    best = _Likelihood(sets, coefficients)
    for _ in range(_MOST_STEPS):
        step = np.zeros(sets.n_groups)
        step[free] = np.linalg.solve(best.information[np.ix_(free, free)], best.score[free])
        longest = np.abs(step).max()
        if longest < _CONVERGED:
            break
        # Far from the maximum the likelihood is nearly flat, and a whole step could overflow.
        step /= max(1.0, longest / 2)
        while (trial := _Likelihood(sets, coefficients + step)).log < best.log - _CONVERGED * abs(best.log):
            step /= 2
        coefficients += step
        best = trial
    return coefficients, best
