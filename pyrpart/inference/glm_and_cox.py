"""Two regressions with each row's influence: a generalised linear model, and Cox's with its log-rank test.

The slope on one score is NaN if the score is constant, or if it separates the outcomes so that the slope is
infinite.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.caching import cached_property
from pyrpart.inference.confusion_and_roc import cross_sums

#: Newton's method takes about six steps, and Fisher scoring, for a link that is not the natural one, dozens.
_MOST_STEPS = 100
_CONVERGED = 1e-10
#: An information that has fallen to this share of its first value is rounding: the estimate is infinite.
#: A log hazard ratio's robust variance that is this small is rounding too.
_VANISHED = 1e-12
#: An eigenvalue of a correlation matrix that is smaller than this is rounding error.
_SINGULAR = 1e-10
#: Score residuals have a column for each group, so they are made for only about this many rows at a time.
_BLOCK = 20_000
#: R's survival package takes times, or heights of a curve, that are this close as equal.
TOLERANCE = float(np.finfo(float).eps) ** 0.5

#: The logit link, or else the variance power: 0 has the identity link, and any other the log.
Family = Literal["binomial"] | float


def _inverse_link(family: Family, linear: Floats) -> tuple[Floats, Floats | float, Floats | float]:
    """The mean, its derivative, and that derivative over the variance function."""
    if family == "binomial":
        mean = 1 / (1 + np.exp(-linear))
        return mean, mean / (1 + np.exp(linear)), 1.0
    if family == 0:
        return linear, 1.0, 1.0
    mean = np.exp(linear)
    return mean, mean, mean ** (1 - family)


def _varies(score: Floats) -> bool:
    return bool(len(score) and np.isfinite(score).all() and np.ptp(score) > 0)


def _step_size(moves: Floats) -> float:
    """Far from the maximum a whole step overshoots, so no linear predictor may move by more than 1."""
    return 1 / max(1.0, float(np.abs(moves).max()))


def glm_slope(
    family: Family, start: Floats, score: Floats, cell: Ints, outcome: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Rows share the ``score`` of their ``cell``. ``start`` holds first guesses at intercept and slope."""
    unknown = math.nan, np.full(len(cell), np.nan)
    size = np.bincount(cell, weights, len(score))
    if not _varies(score[size > 0]) or not _varies(outcome[weights > 0]):
        return unknown
    totals = np.bincount(cell, weights * outcome, len(score))
    design = np.column_stack([np.ones(len(score)), np.where(size > 0, score, 0.0)])
    coefficients = start
    floor = 0.0
    for _ in range(_MOST_STEPS):
        mean, gradient, scale = _inverse_link(family, design @ coefficients)
        information = design.T @ (design * (size * gradient * scale)[:, None])
        determinant = np.linalg.det(information / size.sum())
        if not determinant > floor:
            break
        floor = floor or _VANISHED * determinant
        leverage = np.linalg.solve(information, design.T * scale)
        step = leverage @ (totals - size * mean)
        if np.abs(design @ step).max() < _CONVERGED:
            return float(coefficients[1]), leverage[1, cell] * (outcome - mean[cell])
        coefficients = coefficients + step * _step_size(design @ step)
    return unknown


class FollowUp(NamedTuple):
    """Rows that are at risk after ``start`` and up to ``stop``."""

    start: Floats
    stop: Floats
    status: Floats
    weight: Floats

    @classmethod
    def of(cls, response: Floats, weight: Floats) -> Self:
        """As in R's survival package, times that differ by rounding alone are tied."""
        times = response[:, :-1]
        distinct = np.unique(times)
        scale = max(1.0, np.abs(distinct[np.isfinite(distinct)]).sum() / len(distinct))
        distinct = distinct[np.append(True, np.diff(distinct) > TOLERANCE * scale)]
        tied = distinct[distinct.searchsorted(times, side="right") - 1]
        if times.shape[1] == 1:
            return cls(np.full(len(times), -np.inf), tied[:, 0], response[:, -1], weight)
        start, stop = (tied if (tied[:, 0] < tied[:, 1]).all() else times).T
        return cls(start, stop, response[:, -1], weight)

    def take(self, rows: Ints | Bools) -> "FollowUp":
        return FollowUp(*(column[rows] for column in self))


class RiskSets:
    """Sums over the rows of some groups, in tables with a row an event time and a column a group."""

    def __init__(self, rows: FollowUp, group: Ints, n_groups: int) -> None:
        self.rows = rows
        self.group = group
        self.n_groups = n_groups
        self.failed = (rows.status > 0) & (rows.weight > 0)
        times = np.unique(rows.stop[self.failed])
        self.n_times = len(times)
        #: A row is at risk at the event times ``entry:exit``, and any event of its own is at the last.
        self.entry = times.searchsorted(rows.start, side="right")
        self.exit = times.searchsorted(rows.stop, side="right")
        self.events = self.failing(rows.weight)
        #: For each event: its time, Efron's share of the tied rows already gone, and their mean weight.
        self.time = np.sort(self.exit[self.failed]) - 1
        tied = np.bincount(self.time)[self.time]
        self.gone = (np.arange(len(tied)) - self.time.searchsorted(self.time)) / tied
        self.tied_weight = self.events.sum(axis=1)[self.time] / tied

    def _by_time(self, place: Ints, values: Floats) -> Floats:
        table = cross_sums(place, self.group, values, (self.n_times + 1, self.n_groups))
        return table[1:].astype(np.float64, copy=False)

    def failing(self, values: Floats) -> Floats:
        return self._by_time(self.exit, values * self.failed)

    def at_risk(self, values: Floats) -> Floats:
        change = self._by_time(self.exit, values) - self._by_time(self.entry, values)
        return change[::-1].cumsum(axis=0)[::-1]

    @cached_property
    def weight_at_risk(self) -> Floats:
        """Counting first keeps a group that has left the risk set at exactly 0."""
        return self.at_risk(self.rows.weight) * (self.at_risk(np.ones(len(self.group))) > 0)


class _Likelihood:
    """Cox's partial likelihood, with Efron's or else Breslow's rule for ties.

    The slopes are the groups' log hazard ratios. Given ``score``, there is one group and one slope, and a
    row's log hazard is its ``offset`` plus that slope times its score.
    """

    @np.errstate(divide="ignore", invalid="ignore")
    def __init__(
        self,
        sets: RiskSets,
        slopes: Floats,
        score: Floats | None = None,
        offset: Floats | float = 0.0,
        efron: bool = True,
    ) -> None:
        self.sets = sets
        self.slopes = slopes
        weight = sets.rows.weight
        self.x = x = np.ones(len(weight)) if score is None else score
        linear = slopes[sets.group] * x + offset
        self.risk = np.exp(linear)
        if score is None:
            # A group's rows share their risk, so the sums of their weights serve for any slopes.
            at_risk, failing = sets.weight_at_risk * np.exp(slopes), sets.events * np.exp(slopes)
        else:
            at_risk, failing = sets.at_risk(weight * self.risk), sets.failing(weight * self.risk)
        gone = sets.gone * efron
        denominator = at_risk.sum(axis=1)[sets.time] - gone * failing.sum(axis=1)[sets.time]
        self.log = (weight * sets.failed) @ linear - sets.tied_weight @ np.log(denominator)
        if score is not None:
            at_risk, failing = sets.at_risk(weight * self.risk * x), sets.failing(weight * self.risk * x)

        def by_time(terms: Floats) -> Floats:
            return np.bincount(sets.time, terms, sets.n_times)[:, None].astype(np.float64, copy=False)

        # The baseline hazard's step at each time, and each group's part of that step. A row that fails at a
        # tied time misses some of both.
        step = sets.tied_weight / denominator
        hazard, missed = by_time(step), by_time(step * gone)
        part = step / denominator
        part_gone = by_time(part * gone)
        self.shares = by_time(part) * at_risk - part_gone * failing
        self.shares_missed = part_gone * at_risk - by_time(part * gone**2) * failing
        #: By time and group: the mean of ``x`` that is expected of an event.
        self.means = (hazard * at_risk - missed * failing) / sets.events.sum(axis=1, keepdims=True)
        cumulative = np.append(0.0, hazard.cumsum())
        own_missed = sets.failed * np.append(0.0, missed)[sets.exit]
        #: By row: the events that are expected of it.
        self.expected = self.risk * (cumulative[sets.exit] - cumulative[sets.entry] - own_missed)

        self.gradient = np.bincount(sets.group, weight * x * (sets.failed - self.expected), sets.n_groups)
        squares = np.bincount(sets.group, weight * x**2 * self.expected, sets.n_groups)
        self.information = np.diag(squares) - at_risk.T @ self.shares + failing.T @ self.shares_missed

    def residuals(self, blocks: Iterable[Ints]) -> Iterator[Floats]:
        """For each block of rows, each one's part of the gradient before its weight, by group."""
        sets = self.sets
        shares = np.vstack([np.zeros(sets.n_groups), self.shares.cumsum(axis=0)])
        for rows in blocks:
            risk = self.risk[rows, None]
            failed = sets.failed[rows]
            when = sets.exit[rows[failed]] - 1
            residuals = risk * (shares[sets.exit[rows]] - shares[sets.entry[rows]])
            residuals[np.arange(len(rows)), sets.group[rows]] += self.x[rows] * (failed - self.expected[rows])
            residuals[failed] -= self.means[when] + risk[failed] * self.shares_missed[when]
            yield residuals

    def robust_score_variance(self, cluster: Ints) -> Floats:
        """The sum of squares and products of the weighted residuals, added up by cluster first."""
        order = np.argsort(cluster, kind="stable")
        # A block ends where a cluster does.
        blocks = np.split(order, cluster[order].searchsorted(cluster[order[_BLOCK::_BLOCK]]))
        variance = np.zeros_like(self.information)
        for rows, residuals in zip(blocks, self.residuals(blocks), strict=True):
            starts = np.flatnonzero(np.diff(cluster[rows], prepend=-1))
            by_cluster = np.add.reduceat(residuals * self.sets.rows.weight[rows, None], starts)
            variance += by_cluster.T @ by_cluster
        return variance


def _maximise(
    likelihood: Callable[[Floats], _Likelihood], start: Floats, free: Bools, floor: float = 0.0
) -> tuple[_Likelihood, bool]:
    """Newton's method, halving any step that lowers the likelihood, and whether it converged.

    It gives up if the information falls to ``floor``.
    """
    best = likelihood(start)
    for _ in range(_MOST_STEPS):
        information = best.information[np.ix_(free, free)]
        if not (information.diagonal() > floor).all():
            break
        step = np.zeros(len(start))
        step[free] = np.linalg.solve(information, best.gradient[free])
        moves = step[best.sets.group] * best.x
        if np.abs(moves).max(initial=0) < _CONVERGED:
            return best, True
        step *= _step_size(moves)
        least = best.log - _CONVERGED * abs(best.log)
        while (trial := likelihood(best.slopes + step)).log < least:
            step /= 2
        best = trial
    return best, False


def cox_slope(rows: FollowUp, score: Floats, offset: Floats) -> tuple[float, Floats]:
    """As R's ``coxph`` gives it."""
    unknown = math.nan, np.full(len(score), np.nan)
    sets = RiskSets(rows, np.zeros(len(score), np.int64), 1)
    if not _varies(score[rows.weight > 0]) or not sets.n_times:
        return unknown
    score = np.where(rows.weight > 0, score, 0.0)
    floor = _VANISHED * sets.events.sum() * np.ptp(score) ** 2
    likelihood = partial(_Likelihood, sets, score=score, offset=offset)
    best, has_converged = _maximise(likelihood, np.ones(1), np.ones(1, bool), floor)
    if not has_converged:
        return unknown
    [residuals] = best.residuals([np.arange(len(score))])
    return best.slopes.item(), residuals[:, 0] / best.information.item()


def log_rank(sets: RiskSets, cluster: Ints | None) -> tuple[Floats, float, int]:
    """Each group's expected events, the chi-squared and its degrees of freedom, as from R's ``survdiff``.

    Given each row's ``cluster``, it is the robust score test of ``coxph``.
    """
    total = sets.weight_at_risk.sum(axis=1, keepdims=True)
    failing = sets.events.sum(axis=1, keepdims=True)
    share = sets.weight_at_risk / total
    expected = (failing * share).sum(axis=0)
    if cluster is not None:
        variance = _Likelihood(sets, np.zeros(sets.n_groups), efron=False).robust_score_variance(cluster)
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
    return expected, float((excess**2 / sizes[kept]).sum()), int(kept.sum())


def log_hazard_ratios(sets: RiskSets, reference: int, cluster: Ints | None) -> tuple[Floats, Floats]:
    """Each group's log hazard ratio to the reference and its standard error, as R's ``coxph`` gives them.

    A ratio is finite only if each of the two groups has an event while the other is at risk, or they are so
    linked through others. If the links run one way, as to a group with no event, the estimate is infinite,
    and in that limit the group drops out of the rest. With no link it is NaN. Given each row's ``cluster``,
    the standard errors are robust.
    """
    from scipy.sparse.csgraph import shortest_path

    fails_before = np.isfinite(shortest_path(sets.events.T @ sets.weight_at_risk > 0, unweighted=True))
    above = fails_before[:, reference]
    below = fails_before[reference]
    estimates = np.select([above, below], [np.inf, -np.inf], np.nan)
    errors = np.full(sets.n_groups, np.nan)

    finite = np.flatnonzero(above & below)
    kept = np.isin(sets.group, finite)
    if len(finite) < sets.n_groups:
        sets = RiskSets(sets.rows.take(kept), finite.searchsorted(sets.group[kept]), len(finite))
    free = finite != reference
    best, _ = _maximise(partial(_Likelihood, sets), np.zeros(len(finite)), free)
    estimates[finite] = best.slopes
    variance = np.linalg.inv(best.information[np.ix_(free, free)])
    if cluster is not None:
        variance = variance @ best.robust_score_variance(cluster[kept])[np.ix_(free, free)] @ variance
        # The residuals of a very few rows can cancel, and then they show nothing of how the ratio could vary.
        variance[variance < _VANISHED] = np.nan
    errors[finite[free]] = np.sqrt(variance.diagonal().clip(0))
    return estimates, errors
