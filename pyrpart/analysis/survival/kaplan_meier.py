"""The Kaplan-Meier estimate, with the standard errors, limits and medians of R's ``survfit``."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pyrpart.analysis.cases import sums_by
from pyrpart.analysis.honest.corrections import shifts_and_spreads
from pyrpart.analysis.node_totals import subtree_totals, totals_of
from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.inference.intervals import Margins, Share, as_student, normal_quantile
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model

CONF_TYPES = ("log", "log-log", "plain")
MEDIANS = ("median", "median lower", "median upper")
#: R's survival package takes times, or heights of a curve, that are this close as equal.
_TOLERANCE = float(np.finfo(float).eps) ** 0.5
#: A point on a curve holds about half of the information on its hazard, and so the root of that of its luck.
_LUCK_AT_ONE_TIME = 0.5**0.5


class FollowUp(NamedTuple):
    """Rows that are at risk after ``start`` and up to ``stop``."""

    start: Floats
    stop: Floats
    status: Floats
    weight: Floats
    #: The number of each row's group, which is the row itself if there are no groups.
    cluster: Floats

    def take(self, rows: Ints | Bools | slice) -> "FollowUp":
        return FollowUp(*(column[rows] for column in self))


class Curve(NamedTuple):
    """An entry for each time at which a row stops."""

    time: Floats
    n_risk: Floats
    n_event: Floats
    n_censor: Floats
    survival: Floats
    std_err: Floats
    lower: Floats
    upper: Floats

    def medians(self) -> list[float]:
        """The median time and its limits, each NaN if its curve never falls to a half."""
        return [_half_time(self.time, each) for each in (self.survival, self.lower, self.upper)]


def _half_time(time: Floats, curve: Floats) -> float:
    """Where a curve rests at exactly a half before falling further, the middle of that stretch."""
    reached = np.flatnonzero(curve <= 0.5 + _TOLERANCE)
    passed = np.flatnonzero(curve < 0.5 - _TOLERANCE)
    if not len(reached):
        return np.nan
    return float(time[reached[0]] + time[passed[0] if len(passed) else reached[0]]) / 2


def follow_up(response: Floats) -> tuple[Floats, Floats, Floats]:
    """Start, stop and status. As in R's survival package, times that differ by rounding alone are tied."""
    times = response[:, :-1]
    distinct = np.unique(times)
    scale = max(1.0, np.abs(distinct[np.isfinite(distinct)]).sum() / len(distinct))
    distinct = distinct[np.append(True, np.diff(distinct) > _TOLERANCE * scale)]
    tied = distinct[distinct.searchsorted(times, side="right") - 1]
    if times.shape[1] == 1:
        return np.full(len(times), -np.inf), tied[:, 0], response[:, -1]
    start, stop = (tied if (tied[:, 0] < tied[:, 1]).all() else times).T
    return start, stop, response[:, -1]


def needs_robust_variance(cases: Cases) -> bool:
    """Whether there are sampling weights. Those that are all equal, in whatever unit, are as good as none."""
    weights = cases.weights[cases.weights > 0]
    return not cases.weights_are_counts and bool((weights != weights[:1]).any())


def rows_in(cases: Cases, spans: Iterable[tuple[int, int]]) -> Iterator[FollowUp]:
    """The rows that have some weight and that end in each span of positions in the tree."""
    kept = np.flatnonzero(cases.weights > 0)
    kept = kept[np.argsort(cases.position[kept], kind="stable")]
    is_weighted = cases.weights_are_counts or needs_robust_variance(cases)
    weight = cases.weights if is_weighted else np.ones(len(cases.position))
    cluster = np.arange(len(weight)) if cases.frame.groups is None else cases.frame.groups
    rows = FollowUp(*follow_up(cases.frame.response.values), weight, cluster.astype(np.float64)).take(kept)
    position = cases.position[kept]
    for span in spans:
        yield rows.take(slice(*position.searchsorted(span)))


def spans_of(fit: Model, positions: Ints, with_descendants: bool = True) -> list[tuple[int, int]]:
    """For each node, the positions in the tree where its rows end."""
    return [(at, fit.tree.subtree_end(at) if with_descendants else at + 1) for at in positions.tolist()]


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def node_curves(
    fit: Model,
    cases: Cases,
    positions: Ints,
    level: float,
    kind: str = "log",
    *,
    correct: bool = True,
    with_descendants: bool = True,
) -> list[Curve]:
    """The curve of each of these nodes. On training rows its limits allow for the choice of the node."""
    robust = needs_robust_variance(cases)
    z = normal_quantile(level)
    is_corrected = correct and not cases.is_new
    if is_corrected:
        shift, spread = shifts_and_spreads(fit)
    effect = np.ones(len(fit.tree))
    freedom = np.full(len(fit.tree), np.inf)
    if cases.frame.groups is not None:
        # The design effect of a node's rate stands in for that of its whole curve.
        *_, effect, freedom = (subtree_totals if with_descendants else totals_of)(fit, cases)

    curves = []
    spans = spans_of(fit, positions, with_descendants)
    for at, rows in zip(positions, rows_in(cases, spans), strict=True):
        curve, variance = _estimate(rows, robust)
        error = np.sqrt(variance * effect[at])
        if is_corrected:
            as_share = _as_share(curve, variance, rows, robust, effect[at], freedom[at])
            # Too high a hazard is too low a survival. A point has luck of its own, so it is never narrowed.
            margins = Margins(level, -_LUCK_AT_ONE_TIME * shift[at], np.maximum(spread[at], 1))
            *_, lower, upper = as_share.columns(margins).values()
        else:
            lower, upper = _limits(curve.survival, as_student(z, freedom[at]) * error, kind)
        curves.append(curve._replace(std_err=curve.survival * error, lower=lower, upper=upper))
    return curves


def _as_share(
    curve: Curve, variance: Floats, rows: FollowUp, robust: bool, effect: float, freedom: float
) -> Share:
    """The survival as a share of as many rows as would give its variance (Rothman, 1978).

    Unlike R's limits, Wilson's keep their width at 0 and 1, where the curves of chosen leaves often lie.
    """
    survival = curve.survival
    unit = (rows.weight**2).sum() / rows.weight.sum() if robust else 1.0
    size = np.where(survival < 1, (1 - survival) / (survival * variance), curve.n_risk / unit)
    if len(size) and survival[-1] == 0:
        # A curve that has reached 0 keeps the size that it last had.
        last = np.count_nonzero(survival)
        size[last:] = size[last - 1] if last else curve.n_risk[0] / unit
    return Share(survival, size, design_effect=effect, freedom=freedom)


def _after(place: Ints, values: Floats, count: int) -> Floats:
    """For each of ``count`` times, the sum of the values whose ``place`` is later."""
    return sums_by(place, values, count + 1)[:0:-1].cumsum()[::-1]


def _estimate(rows: FollowUp, robust: bool) -> tuple[Curve, Floats]:
    """The curve, still without its errors and limits, and the variance of its logarithm."""
    start, stop, status, weight, _ = rows
    time, last = np.unique(stop, return_inverse=True)
    first = time.searchsorted(start, side="right")
    count = len(time)

    def carrying_on(values: Floats) -> Floats:
        """At each time, the sum over the rows that are at risk then and at the next one."""
        return _after(last, values, count) - _after(first, values, count)

    events = sums_by(last, weight * status, count)
    censored = sums_by(last, weight * (1 - status), count)
    survivors = censored + np.where(carrying_on(np.ones(len(stop))) > 0, carrying_on(weight), 0.0)
    at_risk = survivors + events
    survival = np.cumprod(survivors / at_risk, dtype=np.float64)

    variance = np.cumsum(events / (at_risk * survivors))  # Greenwood's, of the log of the survival.
    if robust:
        # The infinitesimal jackknife: the sum of each row's squared influence on the log of the survival.
        greenwood = np.where(survival > 0, variance, 0.0)
        square = weight * weight
        at_entry = np.append(0.0, greenwood)[first]
        final = greenwood[last] - at_entry - np.where(survival[last] > 0, status / survivors[last], 0.0)
        variance = sums_by(last, square * final**2, count).cumsum()
        for power, factor in enumerate((greenwood**2, -2 * greenwood, np.ones(count))):
            variance += factor * carrying_on(square * at_entry**power)
        variance = np.where((survival > 0) & (survival < 1), np.maximum(variance, 0.0), 0.0)
    unknown = np.full(count, np.nan)
    return Curve(time, at_risk, events, censored, survival, unknown, unknown, unknown), variance


def _limits(survival: Floats, margin: Floats, kind: str) -> tuple[Floats, Floats]:
    """``margin`` is the half-width of an interval for the log of the survival."""
    signed = np.where(np.isinf(margin), np.nan, margin) * np.array([[-1], [1]])
    if kind == "log":
        limits = survival * np.exp(signed)
    elif kind == "plain":
        limits = survival * (1 + signed)
    else:
        limits = np.where(margin == 0, survival, survival ** np.exp(signed / np.log(survival)))
    lower, upper = limits.clip(0, 1)
    return lower, upper
