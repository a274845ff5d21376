"""Kaplan-Meier curves of a tree's nodes, with the standard errors, limits and medians of R's ``survfit``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.analysis.cases import observe, rules_at, sums_by
from pyrpart.analysis.honest.corrections import shifts_and_spreads
from pyrpart.analysis.node_totals import totals_of
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import first_few, keywords, match_choice
from pyrpart.inference.glm_and_cox import TOLERANCE, FollowUp
from pyrpart.inference.intervals import Margins, Share, as_student, normal_quantile
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, locate, predictions_at
from pyrpart.model.xpred import MAX_CELLS
from pyrpart.plots.charts.analysis_charts import plot_curves
from pyrpart.text.display import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEDIANS = ("median", "median lower", "median upper")
#: A point on a curve holds about half of the information on its hazard, and so the root of that of its luck.
_LUCK_AT_ONE_TIME = 0.5**0.5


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

    def at(self, times: Floats, is_corrected: bool) -> Floats:
        """The survival and its limits. Nothing is known of the time after the last row was censored."""
        if not len(self.time):
            return np.full((3, len(times)), np.nan)
        # Before any row stops, R's lower limit is 1. A chosen leaf is often one where none has by luck.
        at_first = [1.0, self.lower[0] if is_corrected else 1.0, 1.0]
        steps = np.column_stack([at_first, [self.survival, self.lower, self.upper]])
        is_known = (times <= self.time[-1]) | (self.survival[-1] == 0)
        return np.where(is_known, steps[:, self.time.searchsorted(times, side="right")], np.nan)


def _half_time(time: Floats, curve: Floats) -> float:
    """Where a curve rests at exactly a half before falling further, the middle of that stretch."""
    reached = np.flatnonzero(curve <= 0.5 + TOLERANCE)
    passed = np.flatnonzero(curve < 0.5 - TOLERANCE)
    if not len(reached):
        return np.nan
    return float(time[reached[0]] + time[passed[0] if len(passed) else reached[0]]) / 2


def needs_robust_variance(cases: Cases) -> bool:
    """Whether there are sampling weights. Those that are all equal, in whatever unit, are as good as none."""
    weights = cases.weights[cases.weights > 0]
    return not cases.weights_are_counts and bool((weights != weights[:1]).any())


def weighted_follow_up(cases: Cases) -> FollowUp:
    is_weighted = cases.weights_are_counts or needs_robust_variance(cases)
    return FollowUp.of(cases.frame.response.values, cases.weights if is_weighted else np.sign(cases.weights))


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
        *_, effect, freedom = totals_of(fit, cases, with_descendants)

    curves = []
    follow_up = weighted_follow_up(cases)
    by_node = fit.tree.rows_in(cases.position, positions, with_descendants)
    for at, chosen in zip(positions, by_node, strict=True):
        rows = follow_up.take(chosen[cases.weights[chosen] > 0])
        curve, variance = _estimate(rows, robust)
        error = np.sqrt(variance * effect[at])
        if is_corrected:
            size = _as_many_rows(curve, variance, rows, robust)
            as_share = Share(curve.survival, size, design_effect=effect[at], freedom=freedom[at])
            # Too high a hazard is too low a survival. A point has luck of its own, so it is never narrowed.
            margins = Margins(level, -_LUCK_AT_ONE_TIME * shift[at], np.maximum(spread[at], 1))
            *_, lower, upper = as_share.columns(margins).values()
        else:
            lower, upper = _limits(curve.survival, as_student(z, freedom[at]) * error, kind)
        curves.append(curve._replace(std_err=curve.survival * error, lower=lower, upper=upper))
    return curves


def _as_many_rows(curve: Curve, variance: Floats, rows: FollowUp, robust: bool) -> Floats:
    """The number of rows of which the survival, as a share, would have its variance (Rothman, 1978).

    Unlike R's limits, Wilson's keep their width at 0 and 1, where the curves of chosen leaves often lie.
    """
    survival = curve.survival
    unit = (rows.weight**2).sum() / rows.weight.sum() if robust else 1.0
    size = np.where(survival < 1, (1 - survival) / (survival * variance), curve.n_risk / unit)
    if len(size) and survival[-1] == 0:
        # A curve that has reached 0 keeps the size that it last had.
        last = np.count_nonzero(survival)
        size[last:] = size[last - 1] if last else curve.n_risk[0] / unit
    return size


def _after(place: Ints, values: Floats, count: int) -> Floats:
    """For each of ``count`` times, the sum of the values whose ``place`` is later."""
    return sums_by(place, values, count + 1)[:0:-1].cumsum()[::-1]


def _estimate(rows: FollowUp, robust: bool) -> tuple[Curve, Floats]:
    """The curve, still without its errors and limits, and the variance of its logarithm."""
    start, stop, status, weight = rows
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


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalCurves(Result):
    """What ``survival_curves`` returns.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, survival_curves
    >>> fit = rpart("Surv(pgtime, pgstat) ~ grade", datasets.load("stagec"), maxdepth=1)
    >>> survival_curves(fit).leaves["events"].tolist()
    [9.0, 45.0]
    """

    #: By node and time: ``n_risk``, ``n_event``, ``n_censor``, and the ``survival`` with its ``std_err`` and
    #: its ``lower`` and ``upper`` limits.
    table: pd.DataFrame
    #: By node: ``rule``, ``n``, ``events``, and the ``median`` time with its limits.
    leaves: pd.DataFrame
    #: The node of each new case, or None if there are no new cases.
    nodes: pd.Series | None
    #: Which rows the curves were estimated from.
    data: str
    #: For each of ``leaves``, its curve, and its rows weighted by how many subjects each stands for.
    _curves: list[Curve]
    _subjects: list[FollowUp]
    #: Whether the limits allow for the choice of the leaves.
    is_corrected: bool

    def at(self, times: ArrayLike, what: str = "survival") -> pd.DataFrame:
        """The ``"survival"``, or its ``"lower"`` or ``"upper"`` limit, with a column for each time.

        There is a row for each new case or, if there are none, for each leaf. Past a leaf's longest
        follow-up the value is NaN, unless its curve has reached 0.
        """
        names = ("survival", "lower", "upper")
        part = names.index(match_choice("what", what, names))
        rows = self.leaves.index.to_series() if self.nodes is None else self.nodes
        moments = _checked_times(times, len(rows))
        values = [curve.at(moments, self.is_corrected)[part] for curve in self._curves]
        table = pd.DataFrame(values, self.leaves.index, pd.Index(moments, name="time"), np.float64)
        return table.loc[rows].set_axis(rows.index)

    def at_risk(self, times: ArrayLike) -> pd.DataFrame:
        """The number at risk in each leaf, with a column for each time.

        It is a number of rows, unless the weights are counts. A row is at risk after its start and up to its
        stop, but the first to start are counted from that moment, so that a table does not begin with 0.
        """
        moments = _checked_times(times, len(self.leaves))
        origin = min((rows.start.min(initial=np.inf) for rows in self._subjects), default=np.inf)
        just_after = np.where(moments == origin, np.nextafter(origin, np.inf), moments)
        counts = [
            _weight_before(just_after, rows.start, rows.weight)
            - _weight_before(moments, rows.stop, rows.weight)
            for rows in self._subjects
        ]
        table = np.array(counts, np.int64).reshape(len(self.leaves), len(moments))
        return pd.DataFrame(table, self.leaves.index, pd.Index(moments, name="time"))

    @keywords()
    def plot(
        self,
        *,
        conf_int: bool | None = None,
        mark_time: bool = True,
        at_risk: bool = True,
        top: int = 10,
        main: str | None = None,
        xlab: str = "Time",
        ylab: str = "Survival",
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the curves, with the options of ``plot_survival``."""
        return plot_curves(
            self.table,
            self.leaves,
            self.at_risk if at_risk else None,
            shade=conf_int,
            mark=mark_time,
            top=top,
            titles=(xlab, ylab, f"Survival in {self.data}" if main is None else main),
            ax=ax,
        )

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        cases = None if self.nodes is None else self.nodes.rename("node").to_frame()
        return f"Kaplan-Meier curves from {self.data}", {"By leaf": self.leaves, "New cases": cases}


def _checked_times(times: ArrayLike, n_rows: int) -> Floats:
    moments = np.ravel(times)
    if moments.dtype.kind not in "fiu" or np.isnan(moments).any():
        raise ValueError(f"times must be one or more numbers, in the response's unit, not {times!r}.")
    if n_rows * len(moments) > MAX_CELLS:
        raise ValueError(f"That is more than the limit of {MAX_CELLS:,} values. Pass fewer times.")
    return moments


def _weight_before(moments: Floats, times: Floats, weight: Floats) -> Floats:
    order = np.argsort(times, kind="stable")
    return np.append(0.0, weight[order].cumsum())[times[order].searchsorted(moments)]


def survival_cases(fit: Model, newdata: Any, weights: Any, unseen: Unseen, feature: str) -> Cases:
    """The rows of ``newdata``, or else the training rows, once their response is known to be ``Surv``."""
    cases = observe(fit, newdata, weights, unseen, feature)
    if not cases.is_survival:
        raise ValueError(
            "Survival curves and tests need a response such as Surv(time, status), "
            f"not {fit.recipe.response_label}."
        )
    return cases


@keywords()
def survival_curves(
    fit: Model,
    newdata: Any = None,
    *,
    cases: Any = None,
    weights: Any = None,
    level: float = 0.95,
    conf_type: str = "log",
    correct: bool = True,
    unseen: Unseen = "error",
) -> SurvivalCurves:
    """The Kaplan-Meier curve of each leaf, or of each new case's leaf, as R's ``survfit`` estimates it.

    Parameters
    ----------
    fit : Rpart
        With ``Surv(time, status)`` or ``Surv(start, stop, status)`` as its response.
    newdata : DataFrame, optional
        Rows with outcomes to estimate the curves from, such as a validation set. By default, the
        training rows.
    cases : DataFrame or dict, optional
        Rows to predict curves for. They need only predictors, and their own outcomes are never used. One
        that stops at an inner node gets the curve of all the rows under it.
    weights : array-like or str, optional
        For the rows of ``newdata``.
    level : float, default 0.95
    conf_type : {"log", "log-log", "plain"}, default "log"
        The scale of the pointwise limits. The variance is Greenwood's or, with weights that are not
        counts, the robust one. With groups it is multiplied by the design effect of the leaf's event rate.
    correct : bool, default True
        On training rows, correct the limits for the choice of the leaves. They are then Wilson's limits,
        whatever ``conf_type`` is. False gives those of ``survfit``.
    unseen : {"error", "missing"}, default "error"

    Returns
    -------
    SurvivalCurves
        With the tables ``table``, ``leaves`` and ``nodes``, ``at(times)``, ``at_risk(times)`` and ``plot()``.

    Raises
    ------
    ValueError
        If the response is not ``Surv``, if ``newdata`` lacks it, or if a saved model is given no ``newdata``.

    See Also
    --------
    plot_survival : Draw the curves.
    compare_survival : The log-rank test and hazard ratios.

    Notes
    -----
    ``std_err`` is on the scale of the survival, as in R's summary of a ``survfit``. The robust variance is
    that of ``survfit(robust = TRUE)``.

    References
    ----------
    Kaplan and Meier (1958). Nonparametric estimation from incomplete observations. JASA 53, 457-481.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, survival_curves
    >>> fit = rpart("Surv(pgtime, pgstat) ~ grade", datasets.load("stagec"), maxdepth=1)
    >>> survival_curves(fit, cases={"grade": [2, 4]}).at([5, 10]).shape
    (2, 2)
    """
    conf_type = match_choice("conf_type", conf_type, ("log", "log-log", "plain"))
    if fit.splitter.has_events and not isinstance(newdata, Cases | None):
        given = fit.recipe.table_of(newdata)
        if absent := [name for name in fit.recipe.response.columns if name not in given]:
            raise ValueError(
                f"newdata gives its own curves, and so needs {first_few(absent)}. To predict the curves of "
                "rows whose outcome is unknown, pass them as cases=."
            )
    observed = survival_cases(fit, newdata, weights, unseen, "survival_curves without newdata")
    nodes = None if cases is None else predictions_at(fit, *locate(fit, cases, unseen), "node")
    shown = np.flatnonzero(fit.tree.is_leaf) if nodes is None else np.sort(fit.tree.position(nodes.unique()))
    curves = node_curves(fit, observed, shown, level, conf_type, correct=correct)

    columns: Floats = np.hstack([np.empty((len(Curve._fields), 0)), *curves])
    node = fit.tree.number[shown].repeat([len(curve.time) for curve in curves])
    index = pd.MultiIndex.from_arrays([node, columns[0]], names=["node", "time"])
    table = pd.DataFrame(columns[1:].T, index, list(Curve._fields[1:]))

    by_leaf = fit.tree.rows_in(observed.position, shown)
    leaves = rules_at(fit, shown, observed).to_frame()
    leaves["n"] = [len(rows) for rows in by_leaf]
    leaves["events"] = [curve.n_event.sum() for curve in curves]
    leaves[list(MEDIANS)] = np.reshape([curve.medians() for curve in curves], (-1, len(MEDIANS)))
    counts = observed.weights if observed.weights_are_counts else np.sign(observed.weights)
    follow_up = FollowUp.of(observed.frame.response.values, counts)
    subjects = [follow_up.take(rows[counts[rows] > 0]) for rows in by_leaf]
    is_corrected = correct and not observed.is_new
    return SurvivalCurves(table, leaves, nodes, observed.description, curves, subjects, is_corrected)


@keywords()
def plot_survival(
    fit: Model,
    newdata: Any = None,
    *,
    cases: Any = None,
    weights: Any = None,
    level: float = 0.95,
    conf_type: str = "log",
    correct: bool = True,
    unseen: Unseen = "error",
    conf_int: bool | None = None,
    mark_time: bool = True,
    at_risk: bool = True,
    top: int = 10,
    main: str | None = None,
    xlab: str = "Time",
    ylab: str = "Survival",
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the Kaplan-Meier curve of each leaf, with the numbers at risk. The title says of which rows.

    Parameters
    ----------
    fit : Rpart
    newdata, cases, weights, level, conf_type, correct, unseen
        As in ``survival_curves``. Given ``cases``, only the leaves that they reach are drawn.
    conf_int : bool, optional
        Shade the confidence limits. By default they are shaded for up to three curves.
    mark_time : bool, default True
        Mark the times at which rows were censored.
    at_risk : bool, default True
        Write the numbers at risk under the curves.
    top : int, default 10
        Draw at most this many leaves, the largest.
    main, xlab, ylab : str
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        As ``survival_curves`` does.

    See Also
    --------
    survival_curves : The numbers behind the curves.

    Examples
    --------
    >>> from pyrpart import datasets, plot_survival, rpart
    >>> fit = rpart("Surv(pgtime, pgstat) ~ grade", datasets.load("stagec"), maxdepth=1)
    >>> [text.get_text() for text in plot_survival(fit).get_legend().get_texts()]
    ['2: grade < 3 (n=61)', '3: grade >= 3 (n=85)']
    """
    curves = survival_curves(
        fit,
        newdata,
        cases=cases,
        weights=weights,
        level=level,
        conf_type=conf_type,
        correct=correct,
        unseen=unseen,
    )
    return curves.plot(
        conf_int=conf_int,
        mark_time=mark_time,
        at_risk=at_risk,
        top=top,
        main=main,
        xlab=xlab,
        ylab=ylab,
        ax=ax,
    )
