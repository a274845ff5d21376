"""Survival curves for a tree's leaves, and for new cases."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.analysis.cases import Cases, observe, subtree_end
from pyrpart.analysis.charts import plot_curves
from pyrpart.analysis.kaplan_meier import CONF_TYPES, MEDIANS, Curve, curves_for
from pyrpart.analysis.leaves import rules_at
from pyrpart.analysis.results import Result
from pyrpart.arrays import Floats, Ints
from pyrpart.errors import keywords, match_choice
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, locate, predictions_at
from pyrpart.model.xpred import MAX_CELLS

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

    def at(self, times: ArrayLike, what: str = "survival") -> pd.DataFrame:
        """The ``"survival"``, or its ``"lower"`` or ``"upper"`` limit, with a column for each time.

        There is a row for each new case or, if there are none, for each leaf. Past a leaf's longest
        follow-up the value is NaN, unless its curve has reached 0.
        """
        what, moments = match_choice("what", what, ("survival", "lower", "upper")), np.ravel(times)
        if moments.dtype.kind not in "fiu" or np.isnan(moments).any():
            raise ValueError(f"times must be one or more numbers, in the response's unit, not {times!r}.")
        rows = self.leaves.index.to_series() if self.nodes is None else self.nodes
        if len(rows) * len(moments) > MAX_CELLS:
            raise ValueError(f"That is more than the limit of {MAX_CELLS:,} values. Pass fewer times.")
        values = np.full((len(self.leaves), len(moments)), np.nan)
        time, survival = self.table.index.get_level_values("time").to_numpy(), self.table["survival"].array
        column = self.table[what].to_numpy()
        for node, own in self.table.groupby("node").indices.items():
            known = (moments <= time[own[-1]]) | (survival[own[-1]] == 0)
            steps = time[own].searchsorted(moments[known], side="right")
            values[self.leaves.index.get_loc(node), known] = np.append(1.0, column[own])[steps]
        return pd.DataFrame(
            values[self.leaves.index.get_indexer(rows)], rows.index, pd.Index(moments, name="time")
        )

    @keywords()
    def plot(
        self,
        *,
        conf_int: bool | None = None,
        mark_time: bool = True,
        top: int = 10,
        main: str | None = None,
        xlab: str = "Time",
        ylab: str = "Survival",
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the curves, with the options of ``plot_survival``."""
        return plot_curves(self.table, self.leaves, conf_int, mark_time, top, (xlab, ylab, main), ax)

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        cases = None if self.nodes is None else self.nodes.rename("node").to_frame()
        return f"Kaplan-Meier curves from {self.data}", {"By leaf": self.leaves, "New cases": cases}


def _curve_table(numbers: Ints, curves: list[Curve]) -> pd.DataFrame:
    columns: Floats = np.hstack([np.empty((len(Curve._fields), 0)), *curves])
    node = numbers.repeat([len(curve.time) for curve in curves])
    index = pd.MultiIndex.from_arrays([node, columns[0]], names=["node", "time"])
    return pd.DataFrame(columns[1:].T, index, list(Curve._fields[1:]))


def estimate_curves(
    fit: Model, cases: Cases, nodes: pd.Series | None = None, level: float = 0.95, conf_type: str = "log"
) -> SurvivalCurves:
    """The curves of these nodes, or of every leaf."""
    tree = fit.tree
    shown = np.flatnonzero(tree.is_leaf) if nodes is None else np.sort(tree.position(nodes.unique()))
    ends = np.array([subtree_end(tree, at) for at in shown.tolist()], np.int64)
    curves = list(curves_for(cases, zip(shown, ends, strict=True), level, conf_type))
    before = np.append(0, np.bincount(cases.position, minlength=len(tree)).cumsum())
    leaves = rules_at(fit, shown).to_frame()
    leaves["n"], leaves["events"] = before[ends] - before[shown], [each.n_event.sum() for each in curves]
    leaves[list(MEDIANS)] = np.reshape([curve.medians() for curve in curves], (-1, len(MEDIANS)))
    return SurvivalCurves(_curve_table(tree.number[shown], curves), leaves, nodes, cases.description)


@keywords()
def survival_curves(
    fit: Model,
    newdata: Any = None,
    *,
    data: Any = None,
    weights: Any = None,
    level: float = 0.95,
    conf_type: str = "log",
    unseen: Unseen = "error",
) -> SurvivalCurves:
    """The Kaplan-Meier curve of each leaf, or of each new case's leaf, as R's ``survfit`` estimates it.

    Parameters
    ----------
    fit : Rpart
        With ``Surv(time, status)`` or ``Surv(start, stop, status)`` as its response.
    newdata : DataFrame or dict, optional
        Cases to give curves for. They need only predictors. One that stops at an inner node gets the
        curve of all the rows under it.
    data : DataFrame, optional
        Rows with outcomes to estimate the curves from, such as a validation set. By default, the
        training rows.
    weights : array-like or str, optional
        For the rows of ``data``.
    level : float, default 0.95
    conf_type : {"log", "log-log", "plain"}, default "log"
        The scale of the pointwise limits. The variance is Greenwood's or, if some weight is not a whole
        number, the robust one.
    unseen : {"error", "missing"}, default "error"

    Returns
    -------
    SurvivalCurves
        With the tables ``table``, ``leaves`` and ``nodes``, ``at(times)`` and ``plot()``.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, survival_curves
    >>> fit = rpart("Surv(pgtime, pgstat) ~ grade", datasets.load("stagec"), maxdepth=1)
    >>> survival_curves(fit, {"grade": [2, 4]}).at([5, 10]).shape
    (2, 2)
    """
    conf_type, cases = match_choice("conf_type", conf_type, CONF_TYPES), None
    if fit.method == "exp" or fit.training is not None or data is not None:
        cases = observe(fit, data, weights, unseen, "survival_curves without data=")
    if cases is None or cases.frame.response.kind != "surv":
        raise ValueError(
            f"Survival curves need a response such as Surv(time, status), not {fit.recipe.response_label}."
        )
    nodes = None if newdata is None else predictions_at(fit, *locate(fit, newdata, unseen), "node")
    return estimate_curves(fit, cases, nodes, level, conf_type)


@keywords()
def plot_survival(
    fit: Model,
    newdata: Any = None,
    *,
    data: Any = None,
    weights: Any = None,
    level: float = 0.95,
    conf_type: str = "log",
    unseen: Unseen = "error",
    conf_int: bool | None = None,
    mark_time: bool = True,
    top: int = 10,
    main: str | None = None,
    xlab: str = "Time",
    ylab: str = "Survival",
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the Kaplan-Meier curve of each leaf, or of the leaves that new cases reach.

    Parameters
    ----------
    fit, newdata, data, weights, level, conf_type, unseen
        As in ``survival_curves``.
    conf_int : bool, optional
        Shade the confidence limits. By default they are shaded for up to three curves.
    mark_time : bool, default True
        Mark the times at which rows were censored.
    top : int, default 10
        Draw at most this many leaves, the largest.
    main, xlab, ylab : str
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from pyrpart import datasets, plot_survival, rpart
    >>> fit = rpart("Surv(pgtime, pgstat) ~ grade", datasets.load("stagec"), maxdepth=1)
    >>> [text.get_text() for text in plot_survival(fit).get_legend().get_texts()]
    ['2: grade < 3 (n=61)', '3: grade >= 3 (n=85)']
    """
    curves = survival_curves(
        fit, newdata, data=data, weights=weights, level=level, conf_type=conf_type, unseen=unseen
    )
    return curves.plot(
        conf_int=conf_int, mark_time=mark_time, top=top, main=main, xlab=xlab, ylab=ylab, ax=ax
    )
