"""Whether a survival tree's leaves differ, and by how much: the log-rank test and Cox's hazard ratios."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import sums_by
from pyrpart.analysis.honest.corrections import shifts_and_spreads
from pyrpart.analysis.honest.verdict import N_SHUFFLES, shuffled_p_value
from pyrpart.analysis.leaf_report import rules_at
from pyrpart.analysis.node_totals import totals_of
from pyrpart.analysis.survival.curves import survival_cases
from pyrpart.analysis.survival.kaplan_meier import FollowUp, needs_robust_variance, rows_in
from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.errors import first_few, keywords
from pyrpart.inference.intervals import as_normal, as_student, normal_quantile
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.charts.analysis_charts import plot_hazard_ratios
from pyrpart.text.display import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Groups compared by their risk sets: the log-rank test, and Cox's model with the group as its one factor.
# With one factor, the likelihood depends only on each group's weight at risk, and weight that fails, at each
# event time. Only the robust variance goes back to the rows.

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


# Whether a survival tree's leaves differ, and by how much.

#: The work needs tables of leaves by leaves, and of event times by leaves. These keep it to a few gigabytes.
_MOST_LEAVES = 500
_MOST_CELLS = 40_000_000


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalComparison(Result):
    """What ``compare_survival`` returns.

    Examples
    --------
    >>> from pyrpart import compare_survival, datasets, rpart
    >>> fit = rpart("Surv(pgtime, pgstat) ~ grade", datasets.load("stagec"), maxdepth=1)
    >>> compare_survival(fit).df
    1
    """

    #: By node: ``rule``, ``n``, the ``events`` and those ``expected`` if the leaves were alike, and the
    #: ``hazard_ratio`` with its ``lower`` and ``upper`` limits and Wald's ``p_value``. On training rows there
    #: is a ``corrected`` ratio too, on which the limits and the p-value rest.
    table: pd.DataFrame
    #: The statistic of the log-rank test.
    chisq: float
    #: Its degrees of freedom.
    df: int
    #: Its p-value, which is NaN if there is nothing to compare.
    p_value: float
    #: The node whose hazard ratio is 1.
    reference: int
    #: Which rows were compared.
    data: str
    #: Whether they were new data, and not the training rows.
    is_new: bool
    #: Whether the p-value comes from trees grown on shuffled outcomes, and the limits are corrected.
    is_corrected: bool
    #: Whether groups or sampling weights call for the robust score test.
    is_robust: bool

    @property
    def test(self) -> str:
        """The log-rank test in words."""
        if not self.df:
            return (
                "There is no log-rank test: it needs two leaves at risk at the time of some event"
                f"{', and two independent rows or groups' * self.is_robust}."
            )
        if self.is_corrected:
            return f"Against trees grown on {N_SHUFFLES} shuffles of the outcomes, p = {self.p_value:.3f}" + (
                ", which is the least that this test can give." if self.p_value < 1 / N_SHUFFLES else "."
            )
        p_value = "< 0.001" if self.p_value < 0.001 else f"= {self.p_value:.3f}"
        freedom = f"{self.df} degree{'s' * (self.df > 1)} of freedom"
        name = "robust log-rank test" if self.is_robust else "log-rank test"
        return f"The {name} gives a chi-squared of {self.chisq:,.1f} on {freedom}, p {p_value}."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each leaf's hazard ratio with its limits, on a log scale."""
        return plot_hazard_ratios(self.table, self.reference, ax)

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        lines = [f"Leaves compared on {self.data}", self.test]
        if not (self.is_new or self.is_corrected):
            lines.append("The leaves were chosen to differ on these rows, so the p-values are too small.")
        return "\n".join(lines), {f"Hazard ratios to node {self.reference}": self.table}


def can_compare(fit: Model, cases: Cases) -> bool:
    """Whether the job is within the limits."""
    response = cases.frame.response.values
    n_times = len(np.unique(response[response[:, -1] > 0, -2]))
    n_leaves = fit.tree.n_leaves
    return n_leaves <= _MOST_LEAVES and n_leaves * n_times <= _MOST_CELLS


def _reference(table: pd.DataFrame, node: Any) -> int:
    """The row of the table that holds the reference leaf."""
    if node is None:
        return int(np.argmax(table["n"] + table["n"].max() * (table["events"] > 0)))
    reached = table.index[table["n"] > 0]
    if not np.isscalar(node) or node not in reached:
        raise ValueError(
            f"reference must be a leaf that some row reaches ({first_few(reached)}), not {node!r}."
        )
    return table.index.tolist().index(node)


def _bias_and_spread(fit: Model, events: Floats, reference: int) -> tuple[Floats, Floats]:
    """Of each leaf's log hazard ratio, in its standard errors, from the corrections of the two leaves.

    A leaf's log hazard has a variance of about one over its events, and the ratio's is the sum of two.
    """
    shift, spread = (each[fit.tree.is_leaf] for each in shifts_and_spreads(fit))
    variance = 1 / events
    bias = shift * np.sqrt(variance)
    return (bias - bias[reference]) / np.sqrt(variance + variance[reference]), spread


def needs_sandwich(cases: Cases) -> bool:
    """Whether the test and the ratios take the robust variance: with sampling weights or groups."""
    return needs_robust_variance(cases) or cases.frame.groups is not None


def compare_leaves(
    fit: Model, cases: Cases, level: float = 0.95, node: Any = None, correct: bool = True
) -> SurvivalComparison:
    from scipy.special import chdtrc, ndtr

    leaves = np.flatnonzero(fit.tree.is_leaf)
    by_leaf = list(rows_in(cases, zip(leaves, leaves + 1, strict=True)))
    sizes = [len(rows.stop) for rows in by_leaf]
    sets = RiskSets(FollowUp(*np.hstack(by_leaf)), np.arange(len(leaves)).repeat(sizes), len(leaves))
    table = rules_at(fit, leaves, cases).to_frame().assign(n=sizes, events=sets.events.sum(axis=0))
    reference = _reference(table, node)

    is_corrected = correct and not cases.is_new
    robust = needs_sandwich(cases)
    test = log_rank(sets, robust)
    if cases.sampling.groups is not None and cases.sampling.n_units < 2:
        # One group's score is its own standard error, so the statistic would be 1 whatever the data.
        test = test._replace(chisq=np.nan, df=0)
    estimates, errors = log_hazard_ratios(sets, reference, robust)
    freedom: Floats | float = np.inf
    if cases.frame.groups is not None:
        # The sandwich is too small, and uncertain, when either leaf has few groups.
        by_itself = totals_of(fit, cases).freedom[leaves]
        freedom = np.minimum(by_itself, by_itself[reference])
        errors = errors * np.sqrt(1 + 1 / freedom)
    # An infinite estimate has an infinite standard error, and so limits of 0 and infinity.
    is_infinite = np.isinf(estimates)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        table["expected"] = test.expected
        table["hazard_ratio"] = np.exp(estimates)
        if is_corrected:
            n_events = np.array([rows.status.sum() for rows in by_leaf])
            bias, spread = _bias_and_spread(
                fit, table["events"].to_numpy() if cases.weights_are_counts else n_events, reference
            )
            estimates = np.where(np.isnan(errors), estimates, estimates - bias * errors)
            errors = errors * spread
            table["corrected"] = np.exp(estimates)
        z = as_student(normal_quantile(level), freedom)
        table["lower"] = np.where(is_infinite, 0.0, np.exp(estimates - z * errors))
        table["upper"] = np.where(is_infinite, np.inf, np.exp(estimates + z * errors))
        table["p_value"] = 2 * ndtr(-np.abs(as_normal(estimates / errors, freedom)))

    data = cases.description
    if stopped := np.count_nonzero(~fit.tree.is_leaf[cases.position]):
        data += f", less {stopped:,} that no split could place"
    p_value = np.nan
    if test.df:
        p_value = shuffled_p_value(fit) if is_corrected else float(chdtrc(test.df, test.chisq))
    node = int(table.index[reference])
    return SurvivalComparison(
        table, test.chisq, test.df, p_value, node, data, cases.is_new, is_corrected, robust
    )


@keywords()
def compare_survival(
    fit: Model,
    newdata: Any = None,
    *,
    reference: int | None = None,
    weights: Any = None,
    level: float = 0.95,
    correct: bool = True,
    unseen: Unseen = "error",
) -> SurvivalComparison:
    """The log-rank test between a survival tree's leaves, and each leaf's hazard ratio.

    On new data they are those of R's ``survdiff`` and ``coxph``, with the leaf as the one factor. The leaves
    were chosen to differ on the training rows. So on those rows the p-value comes from growing trees on
    shuffled outcomes, and the ratios' limits are corrected.

    Parameters
    ----------
    fit : Rpart
        With ``Surv(time, status)`` or ``Surv(start, stop, status)`` as its response.
    newdata : DataFrame, optional
        With the response. Rows that lack it are left out. By default, the training rows.
    reference : int, optional
        The number of the leaf to compare the others with. By default, the largest that has an event.
    weights, unseen
        For ``newdata``, as in ``evaluate``. Groups, and weights that are not counts, give the robust test
        and intervals.
    level : float, default 0.95
    correct : bool, default True
        False gives R's figures on training rows too, which find a difference even in pure noise.

    Returns
    -------
    SurvivalComparison
        With the ``table`` of hazard ratios, and the test's ``chisq``, ``df`` and ``p_value``.

    Raises
    ------
    ValueError
        If the response is not ``Surv``, ``reference`` is no leaf, or the tree has over 500 leaves.

    See Also
    --------
    survival_curves : The Kaplan-Meier curve of each leaf.

    Notes
    -----
    Without weights, the test is ``survdiff``'s and the ratios are ``coxph``'s, with Efron's rule for ties.
    With weights that are counts, they are those of ``survdiff`` on the repeated rows, and of
    ``coxph(weights=, robust = FALSE)``. With other weights, they are the robust score test of ``coxph(ties =
    "breslow")``, and the ratios of ``coxph(weights=, robust = TRUE)``.

    With ``Surv(start, stop, status)``, the test is the score test of ``coxph(ties = "exact")``, because
    ``survdiff`` refuses such data. Without groups, each row is taken as independent.

    A leaf with no events has a hazard ratio of 0, with limits of 0 and infinity. There ``coxph`` stops at
    some tiny number and warns. The ratio is also 0 if all of a leaf's events come after the last row of the
    reference leaf has left. It is infinite if all of the reference leaf's events come after the leaf's last
    row has left.

    Rows that no split can place are left out, and an offset plays no part. The number of leaves times the
    number of distinct event times may be at most 40 million.

    References
    ----------
    Cox (1972). Regression models and life-tables. JRSS B 34, 187-220.

    Examples
    --------
    >>> from pyrpart import compare_survival, datasets, rpart
    >>> fit = rpart("Surv(pgtime, pgstat) ~ grade", datasets.load("stagec"), maxdepth=1)
    >>> compare_survival(fit, reference=2).table["hazard_ratio"].round(1).tolist()
    [1.0, 4.9]
    """
    cases = survival_cases(fit, newdata, weights, unseen, "compare_survival without newdata")
    if not can_compare(fit, cases):
        raise ValueError(
            f"The limit is {_MOST_LEAVES} leaves, and {_MOST_CELLS:,} for the leaves times the distinct "
            "event times. Prune the tree, or round the times."
        )
    return compare_leaves(fit, cases, level, reference, correct)
