"""Survival curves for a tree's leaves, and for new cases."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.analysis.cases import observe
from pyrpart.analysis.leaf_report import rules_at
from pyrpart.analysis.survival.kaplan_meier import (
    CONF_TYPES,
    MEDIANS,
    Curve,
    FollowUp,
    node_curves,
    rows_in,
    spans_of,
)
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import first_few, keywords, match_choice
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, locate, predictions_at
from pyrpart.model.xpred import MAX_CELLS
from pyrpart.plots.charts.analysis_charts import plot_curves
from pyrpart.text.display import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    #: For each of ``leaves``, its rows, weighted by how many subjects each stands for.
    _subjects: list[FollowUp]
    #: Whether the limits allow for the choice of the leaves.
    is_corrected: bool

    def at(self, times: ArrayLike, what: str = "survival") -> pd.DataFrame:
        """The ``"survival"``, or its ``"lower"`` or ``"upper"`` limit, with a column for each time.

        There is a row for each new case or, if there are none, for each leaf. Past a leaf's longest
        follow-up the value is NaN, unless its curve has reached 0.
        """
        what = match_choice("what", what, ("survival", "lower", "upper"))
        rows = self.leaves.index.to_series() if self.nodes is None else self.nodes
        moments = _checked_times(times, len(rows))
        values = np.full((len(self.leaves), len(moments)), np.nan)
        time = self.table.index.get_level_values("time").to_numpy()
        survival = self.table["survival"].to_numpy()
        column = self.table[what].to_numpy()
        for node, own in self.table.groupby("node").indices.items():
            known = (moments <= time[own[-1]]) | (survival[own[-1]] == 0)
            steps = time[own].searchsorted(moments[known], side="right")
            # Before any row stops, R's lower limit is 1. A chosen leaf is often one where none has by luck.
            first = column[own[0]] if what == "lower" and self.is_corrected else 1.0
            values[self.leaves.index.get_loc(node), known] = np.append(first, column[own])[steps]
        return pd.DataFrame(
            values[self.leaves.index.get_indexer(rows)], rows.index, pd.Index(moments, name="time")
        )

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


def _curve_table(numbers: Ints, curves: list[Curve]) -> pd.DataFrame:
    columns: Floats = np.hstack([np.empty((len(Curve._fields), 0)), *curves])
    node = numbers.repeat([len(curve.time) for curve in curves])
    index = pd.MultiIndex.from_arrays([node, columns[0]], names=["node", "time"])
    return pd.DataFrame(columns[1:].T, index, list(Curve._fields[1:]))


def estimate_curves(
    fit: Model,
    cases: Cases,
    nodes: pd.Series | None = None,
    level: float = 0.95,
    conf_type: str = "log",
    correct: bool = True,
) -> SurvivalCurves:
    """The curves of these nodes, or of every leaf."""
    tree = fit.tree
    shown = np.flatnonzero(tree.is_leaf) if nodes is None else np.sort(tree.position(nodes.unique()))
    spans = spans_of(fit, shown)
    curves = node_curves(fit, cases, shown, level, conf_type, correct=correct)
    subjects = list(rows_in(cases, spans))
    if not cases.weights_are_counts:
        subjects = [rows._replace(weight=np.ones(len(rows.stop))) for rows in subjects]
    before = np.append(0, np.bincount(cases.position, minlength=len(tree)).cumsum())
    leaves = rules_at(fit, shown, cases).to_frame()
    leaves["n"] = [before[end] - before[at] for at, end in spans]
    leaves["events"] = [curve.n_event.sum() for curve in curves]
    leaves[list(MEDIANS)] = np.reshape([curve.medians() for curve in curves], (-1, len(MEDIANS)))
    return SurvivalCurves(
        _curve_table(tree.number[shown], curves),
        leaves,
        nodes,
        cases.description,
        subjects,
        correct and not cases.is_new,
    )


def survival_cases(fit: Model, newdata: Any, weights: Any, unseen: Unseen, feature: str) -> Cases:
    """The rows of ``newdata``, or else the training rows, once their response is known to be ``Surv``."""
    cases = observe(fit, newdata, weights, unseen, feature)
    if not cases.is_survival:
        raise ValueError(
            "Survival curves and tests need a response such as Surv(time, status), "
            f"not {fit.recipe.response_label}."
        )
    return cases


def _require_outcomes(fit: Model, newdata: Any) -> None:
    recipe = fit.recipe
    table = recipe.table_of(newdata)
    if absent := [name for name in recipe.response.columns if name not in table]:
        raise ValueError(
            f"newdata gives its own curves, and so needs {first_few(absent)}. To predict the curves of rows "
            "whose outcome is unknown, pass them as cases=."
        )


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
    conf_type = match_choice("conf_type", conf_type, CONF_TYPES)
    if newdata is not None and fit.splitter.has_events:
        _require_outcomes(fit, newdata)
    observed = survival_cases(fit, newdata, weights, unseen, "survival_curves without newdata")
    nodes = None if cases is None else predictions_at(fit, *locate(fit, cases, unseen), "node")
    return estimate_curves(fit, observed, nodes, level, conf_type, correct)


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
