"""Whether a survival tree's leaves differ, and by how much: the log-rank test and Cox's hazard ratios."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import rules_at, sums_by
from pyrpart.analysis.honest.corrections import shifts_and_spreads
from pyrpart.analysis.honest.verdict import N_SHUFFLES, shuffled_p_value
from pyrpart.analysis.node_totals import totals_of
from pyrpart.analysis.survival.curves import needs_robust_variance, survival_cases, weighted_follow_up
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, keywords
from pyrpart.inference.glm_and_cox import RiskSets, log_hazard_ratios, log_rank
from pyrpart.inference.intervals import as_normal, as_student, normal_quantile
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.charts.analysis_charts import plot_hazard_ratios
from pyrpart.text.display import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
            end = ", which is the least that this test can give." if self.p_value < 1 / N_SHUFFLES else "."
            return (
                f"Against trees grown on {N_SHUFFLES} shuffles of the outcomes, p = {self.p_value:.3f}{end}"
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


def _bias(shift: Floats, events: Floats, reference: int) -> Floats:
    """Of each leaf's log hazard ratio, in its standard errors, from the shifts of the two leaves.

    A leaf's log hazard has a variance of about one over its events, and the ratio's is the sum of two.
    """
    variance = 1 / events
    bias = shift * np.sqrt(variance)
    return (bias - bias[reference]) / np.sqrt(variance + variance[reference])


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
    row has left. A robust standard error of 0, which a very few rows can have, gives no limits.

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
    from scipy.special import chdtrc, ndtr

    cases = survival_cases(fit, newdata, weights, unseen, "compare_survival without newdata")
    if not can_compare(fit, cases):
        raise ValueError(
            f"The limit is {_MOST_LEAVES} leaves, and {_MOST_CELLS:,} for the leaves times the distinct "
            "event times. Prune the tree, or round the times."
        )
    is_leaf = fit.tree.is_leaf
    leaves = np.flatnonzero(is_leaf)
    kept = np.flatnonzero(is_leaf[cases.position] & (cases.weights > 0))
    leaf = leaves.searchsorted(cases.position[kept])
    sets = RiskSets(weighted_follow_up(cases).take(kept), leaf, len(leaves))
    table = rules_at(fit, leaves, cases).to_frame()
    table["n"] = np.bincount(leaf, minlength=len(leaves))
    table["events"] = sets.events.sum(axis=0)
    base = _reference(table, reference)

    groups = cases.frame.groups
    is_robust = needs_robust_variance(cases) or groups is not None
    cluster = None
    if is_robust:
        cluster = kept if groups is None else groups[kept]
    table["expected"], chisq, df = log_rank(sets, cluster)
    estimates, errors = log_hazard_ratios(sets, base, cluster)
    freedom: Floats | float = np.inf
    if groups is not None:
        # The sandwich is too small, and uncertain, when either leaf has few groups.
        by_itself = totals_of(fit, cases).freedom[leaves]
        freedom = np.minimum(by_itself, by_itself[base])
        errors = errors * np.sqrt(1 + 1 / freedom)
        if cases.sampling.n_units < 2:
            # One group's score is its own standard error, so the statistic would be 1 whatever the data.
            chisq, df = np.nan, 0

    is_corrected = correct and not cases.is_new
    # An infinite estimate has an infinite standard error, and so limits of 0 and infinity.
    is_infinite = np.isinf(estimates)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        table["hazard_ratio"] = np.exp(estimates)
        if is_corrected:
            shift, spread = (each[leaves] for each in shifts_and_spreads(fit))
            counts = sets.rows.weight if cases.weights_are_counts else 1.0
            bias = _bias(shift, sums_by(leaf, counts * sets.rows.status, len(leaves)), base)
            estimates = np.where(np.isnan(errors), estimates, estimates - bias * errors)
            errors = errors * spread
            table["corrected"] = np.exp(estimates)
        z = as_student(normal_quantile(level), freedom)
        table["lower"] = np.where(is_infinite, 0.0, np.exp(estimates - z * errors))
        table["upper"] = np.where(is_infinite, np.inf, np.exp(estimates + z * errors))
        table["p_value"] = 2 * ndtr(-np.abs(as_normal(estimates / errors, freedom)))

    data = cases.description
    if stopped := np.count_nonzero(~is_leaf[cases.position]):
        data += f", less {stopped:,} that no split could place"
    p_value = np.nan
    if df:
        p_value = shuffled_p_value(fit) if is_corrected else float(chdtrc(df, chisq))
    node = int(table.index[base])
    return SurvivalComparison(table, chisq, df, p_value, node, data, cases.is_new, is_corrected, is_robust)
