"""How much of the outcome lies in the best-scored part of the data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import observe
from pyrpart.analysis.results import Result
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import keywords, match_choice
from pyrpart.inference.confusion import share
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.canvas import ACCENT, axes_or_new
from pyrpart.plots.charts.analysis_charts import GREY, PALE, finish_axes, line_style, literal_legend
from pyrpart.plots.lettering import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Scores that agree to this many parts in one are equal, as 1/3 and 2/6 are however they were rounded.
_SAME_SCORE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Gains(Result):
    """What ``gains`` returns.

    Examples
    --------
    >>> from pyrpart import datasets, gains, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), cp=0.05)
    >>> gains(fit).table["events"].tolist()
    [11.0, 6.0]
    """

    #: A row for each score, from the highest: its ``nodes``, ``n``, any ``weight`` or ``exposure``, the
    #: ``events`` or ``amount``, and their ``observed`` rate or mean. Then, for that score and all above it,
    #: the ``share`` of the rows, weight or exposure, the ``gain`` and the ``lift``.
    table: pd.DataFrame
    #: Twice the area between the Lorenz curve and the diagonal. For a class, that over its value for a
    #: perfect ranking, which is 2 AUC - 1.
    gini: float
    #: The class that is counted, or None for amounts and rates.
    event: Any
    #: In words: what ``share`` is a share of, what ``gain`` is a share of, and which rows were scored.
    base: str
    outcome: str
    data: str

    @property
    def lorenz(self) -> pd.DataFrame:
        """The corners of the Lorenz curve: the ``share`` and ``gain`` from the lowest score up."""
        curve = np.vstack([[0.0, 0.0], self.table[["share", "gain"]]])
        return pd.DataFrame(1 - curve[::-1], columns=["share", "gain"])

    @keywords()
    def plot(self, kind: str | None = None, *, main: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the ``"gain"``, ``"lift"`` or ``"lorenz"`` curve. By default a class gets the first, and
        anything else the last."""
        from matplotlib.ticker import PercentFormatter

        default = "lorenz" if self.event is None else "gain"
        kind = match_choice("kind", default if kind is None else kind, ("gain", "lift", "lorenz"))
        ax = axes_or_new(ax, (5, 4.8))
        if kind == "lift":
            # A leaf's rows come in no order, so between corners the gain is straight and the lift bends.
            shares = np.union1d(np.linspace(0.001, 1, 200), self.table["share"])
            gain = np.interp(shares, [0, *self.table["share"]], [0, *self.table["gain"]])
            [tree] = ax.plot(shares, gain / shares, color=ACCENT, linewidth=1.6)
            chance = ax.axhline(1, color=GREY, linestyle=":", linewidth=1)
            ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
        else:
            curve = self.lorenz if kind == "lorenz" else 1 - self.lorenz[::-1]
            [tree] = ax.plot(curve["share"], curve["gain"], color=ACCENT, zorder=3, **line_style(len(curve)))
            [chance] = ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
            ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            ax.set_box_aspect(1)
        lines = [(tree, f"Tree (Gini {self.gini:z.3f})"), (chance, "At random")]
        if kind == "gain" and self.event is not None:
            overall = self.table["observed"] @ np.diff(self.table["share"], prepend=0)
            lines.append((ax.plot([0, overall, 1], [0, 1, 1], color=PALE, linewidth=1.2)[0], "Perfect"))
        ax.set_xlim(-0.02, 1.02)
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        literal_legend(ax, lines, loc="upper left" if kind == "lorenz" else "lower right")
        order = "lowest" if kind == "lorenz" else "highest"
        ylab = "Cumulative lift" if kind == "lift" else f"Share of {shortened(self.outcome, 40)}"
        finish_axes(ax, f"Share of {self.base}, {order} scores first", ylab, main)
        return ax

    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        headline = f"Shares of {self.outcome} in {self.data}\nGini index {self.gini:z.3f}"
        return headline, {"From the highest score": self.table}


def _ranks(scores: Floats) -> Ints:
    """0 for the highest score, and the same for scores that are equal."""
    distinct, place = np.unique(-scores, return_inverse=True)
    is_new = np.diff(distinct) > _SAME_SCORE * np.abs(distinct[1:])
    return np.append(0, is_new.cumsum())[place]


def _by_node(fit: Model, cases: Cases, event: int | None) -> pd.DataFrame:
    """The score and the totals of each node at which some weight ends."""
    method = fit.splitter
    tree = fit.tree
    amount, exposure = method.outcomes(cases.frame, event)
    scores = method.classes.all_probabilities(tree.value)[:, event] if method.classes else tree.value[:, 0]
    if np.isnan(exposure).any():
        raise ValueError(
            "Gains on new data need the training rows' baseline hazard, which this model's file does not "
            "hold. Fit the tree again."
        )
    columns = {"score": scores, "n": np.bincount(cases.position, minlength=len(tree))}
    if cases.frame.weights is not None:
        columns["weight"] = cases.total(1.0, len(tree))
    if (exposure != 1).any():
        columns["exposure"] = cases.total(exposure, len(tree))
    columns["events" if method.has_classes or method.has_events else "amount"] = cases.total(
        amount, len(tree)
    )
    return pd.DataFrame(columns, tree.number)[cases.total(exposure, len(tree)) > 0]


def gains_in(fit: Model, cases: Cases, event: Any) -> Gains | None:
    """The gains, or None if the outcome's total is not positive, so that it has no shares."""
    classes = fit.splitter.classes
    position = fit.splitter.event_position(event)
    nodes = _by_node(fit, cases, position)
    base, outcome = nodes.columns[-2:]
    if not nodes[outcome].sum() > 0:
        return None

    rank = pd.Index(1 + _ranks(nodes["score"].to_numpy()), name="rank")
    table = nodes.groupby(rank).sum().assign(score=nodes["score"].groupby(rank).max())
    table.insert(0, "nodes", nodes.index.to_series().groupby(rank).agg(lambda each: tuple(each.tolist())))
    table["observed"] = table[outcome] / table[base]
    for name, column in (("share", base), ("gain", outcome)):
        running = table[column].cumsum()
        table[name] = running / running.iloc[-1]
    table["lift"] = table["gain"] / table["share"]

    gini = 2 * np.trapezoid([0, *table["gain"]], [0, *table["share"]]) - 1
    words = "all events" if outcome == "events" else f"total {fit.recipe.response_label}"
    if classes:
        event = classes.labels.tolist()[position or 0]
        words = f"all “{event}”"
        gini = share(gini, 1 - table[outcome].sum() / table[base].sum())
    return Gains(table, float(gini), event, "rows" if base == "n" else base, words, cases.description)


@keywords()
def gains(
    fit: Model, newdata: Any = None, *, event: Any = None, weights: Any = None, unseen: Unseen = "error"
) -> Gains:
    """Rank the leaves from the highest score to the lowest, and add up how much of the outcome they hold.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        With the response. Rows that lack it are left out. By default the training rows, on which the gains
        are optimistic.
    event : class label, optional
        The class to find. By default the second of two. With more classes it must be given.
    weights, unseen
        For ``newdata``, as in ``evaluate``.

    Returns
    -------
    Gains
        With the ``table``, in which leaves with equal scores are merged, the ``gini`` index, the ``lorenz``
        curve and ``plot()``. A score is the probability of ``event``, or else the leaf's prediction.

    Examples
    --------
    >>> from pyrpart import datasets, gains, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), cp=0.05)
    >>> gains(fit, event="present").table[["share", "gain", "lift"]].round(2).to_numpy().tolist()
    [[0.23, 0.65, 2.76], [1.0, 1.0, 1.0]]
    """
    cases = observe(fit, newdata, weights, unseen, "gains without newdata")
    result = gains_in(fit, cases, event)
    if result is None:
        raise ValueError(
            f"Gains are shares of all the events, or of a positive total, and {cases.description} has none."
        )
    return result
