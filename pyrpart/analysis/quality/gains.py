"""How much of the outcome lies in the best-scored part of the data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import observe
from pyrpart.analysis.quality.held_out import ScoredCases, score_cases, split_by
from pyrpart.analysis.quality.metrics_and_limits import ClassTotals
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import keywords, match_choice
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.canvas import ACCENT, GREY, PALE, axes_or_new, finish_axes, line_style, literal_legend
from pyrpart.plots.lettering import shortened
from pyrpart.text.display import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Scores that agree to this many parts in one are equal, as 1/3 and 2/6 are however they were rounded.
_SAME_SCORE = 1e-12


def scores_of(fit: Model, value: Floats, event: int | None) -> Floats:
    """By node: the probability of the event, or else the prediction."""
    classes = fit.splitter.classes
    return classes.all_probabilities(value)[:, event] if classes else value[:, 0]


def _ranks(scores: Floats) -> Ints:
    """0 for the highest score, and the same for scores that are equal."""
    distinct, place = np.unique(-scores, return_inverse=True)
    is_new = np.diff(distinct) > _SAME_SCORE * np.abs(distinct[1:])
    return np.append(0, is_new.cumsum())[place]


class Ranking:
    """The fit's nodes in lines, one for each score, from the highest.

    A fold's tree has other nodes and other scores. So a line that holds, say, the second tenth of the rows is
    credited with the held-out cases in the second tenth of each fold's own ranking. Scores of different
    folds are never compared: they differ most by which outcomes were held out, which would rank in reverse.
    """

    def __init__(self, fit: Model, scored: ScoredCases, event: int | None) -> None:
        self._scored = scored
        self._fold_scores = scores_of(fit, scored.value, event)
        weight = scored.own.total(1.0, len(fit.tree))
        #: The positions of the fit's nodes at which some weight ends, and the line of each, from 0.
        self.nodes = np.flatnonzero(weight > 0)
        scores = scores_of(fit, fit.tree.value, event)[self.nodes]
        self.line = _ranks(scores)
        #: The least score on each line.
        self.scores = np.full(self.line.max() + 1, np.inf)
        np.minimum.at(self.scores, self.line, scores)
        self.weights = self.own_totals(weight)
        self._edges = np.append(0, self.weights.cumsum())

    def own_totals(self, by_node: Any) -> Floats:
        """By line: the sum of a figure for each of the fit's nodes."""
        return np.bincount(self.line, by_node[self.nodes]).astype(np.float64, copy=False)

    def totals(self, by_node: Floats) -> Floats:
        """By line: the sum of a total for each of the nodes that are scored."""
        if self._scored.reach is None:
            return self.own_totals(by_node)
        held_weight = self._up_to_edges(self._scored.total(1.0))
        # Chance makes the held-out weight above an edge differ a little from the fit's.
        return np.diff(np.interp(self._edges, held_weight, self._up_to_edges(by_node)))

    def _up_to_edges(self, by_node: Floats) -> Floats:
        """A node that lies across an edge is shared in proportion."""
        assert self._scored.reach is not None
        sums = np.zeros(len(self._edges))
        for nodes in self._scored.trees:
            rank = _ranks(self._fold_scores[nodes])
            reach, total = (np.bincount(rank, each[nodes]).cumsum() for each in (self._scored.reach, by_node))
            sums += np.interp(self._edges, np.append(0, reach), np.append(0, total))
        return sums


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
    #: What ``share`` is a share of, in words.
    base: str
    #: What ``gain`` is a share of, in words.
    outcome: str
    #: Which rows were scored, in words.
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


def _lines(fit: Model, scored: ScoredCases) -> pd.DataFrame:
    """Each score's nodes and totals. The last two columns are the base and the outcome."""
    method = fit.splitter
    amount, exposure = method.outcomes(scored.cases.frame, scored.event)
    if np.isnan(exposure).any():
        raise ValueError(
            "Gains on new data need the training rows' baseline hazard, which this model's file does not "
            "hold. Fit the tree again."
        )
    ranking = Ranking(fit, scored, scored.event)
    numbers = fit.tree.number[ranking.nodes]
    columns: dict[str, Any] = {
        "nodes": [tuple(numbers[each].tolist()) for each in split_by(ranking.line)],
        "score": ranking.scores,
        "n": ranking.own_totals(np.bincount(scored.own.position)).astype(np.int64),
    }
    base = ranking.weights
    if scored.own.frame.weights is not None:
        columns["weight"] = base
    if (exposure != 1).any():
        columns["exposure"] = base = ranking.totals(scored.total(exposure))
    outcome = "events" if method.has_classes or method.has_events else "amount"
    columns[outcome] = ranking.totals(scored.total(amount))
    table = pd.DataFrame(columns)[base > 0]
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="rank"))


@keywords()
def gains(
    fit: Model,
    newdata: Any = None,
    *,
    xval: Any = None,
    event: Any = None,
    weights: Any = None,
    unseen: Unseen = "error",
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Gains:
    """Rank the leaves from the highest score to the lowest, and add up how much of the outcome they hold.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        With the response. Rows that lack it are left out. Without ``newdata`` or ``xval`` the training rows
        are scored, on which the gains are optimistic.
    xval : int or sequence, optional
        Instead of ``newdata``: the number of folds, such as 10, or each row's fold.
    event : class label, optional
        The class to find. By default the second of two. With more classes it must be given.
    weights, unseen, seed, n_jobs, progress
        As in ``evaluate``.

    Returns
    -------
    Gains
        With the ``table``, in which leaves with equal scores are merged, the ``gini`` index, the ``lorenz``
        curve and ``plot()``. A score is the probability of ``event``, or else the leaf's prediction.

    Raises
    ------
    ValueError
        If the rows have no event, or no positive total, to take shares of.

    See Also
    --------
    evaluate : The metrics of the same predictions, and a table of cut-offs.

    Notes
    -----
    With ``xval`` the table keeps the fit's own lines, and their outcomes come from the held-out predictions
    of ``evaluate``. A line that holds the second tenth of the rows gets the held-out outcomes in the second
    tenth of each fold's ranking. A fold's leaf that lies across two lines is shared between them, so the
    events need not be whole.

    For a class, ``share``, ``gain`` and ``lift`` are ROCR's ``rpp``, ``tpr`` and ``lift``. They count the
    rows as they are, whatever the priors. For amounts and rates, an offset counts as exposure. With ``anova``
    it is subtracted.

    References
    ----------
    Frees, E. W., Meyers, G. and Cummings, A. D. (2011). Summarizing insurance scores using a Gini index. JASA
    106, 1085-1098.

    Examples
    --------
    >>> from pyrpart import datasets, gains, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), cp=0.05)
    >>> gains(fit, event="present").table[["share", "gain", "lift"]].round(2).to_numpy().tolist()
    [[0.23, 0.65, 2.76], [1.0, 1.0, 1.0]]
    """
    cases = observe(fit, newdata, weights, unseen, "gains without newdata")
    scored = score_cases(fit, cases, event, xval, seed, n_jobs, progress)
    table = _lines(fit, scored)
    base, outcome = table.columns[-2:]
    if not table[outcome].sum() > 0:
        raise ValueError(
            f"Gains are shares of all the events, or of a positive total, and {cases.description} has none."
        )

    table["observed"] = table[outcome] / table[base]
    for name, column in (("share", base), ("gain", outcome)):
        running = table[column].cumsum()
        table[name] = running / running.iloc[-1]
    table["lift"] = table["gain"] / table["share"]

    if (classes := fit.splitter.classes) and scored.event is not None:
        event = classes.labels.tolist()[scored.event]
        words = f"all “{event}”"
        gini = 2 * ClassTotals(classes, scored).area(scored.event) - 1
    else:
        words = "all events" if outcome == "events" else f"total {fit.response_words}"
        gini = 2 * float(np.trapezoid([0, *table["gain"]], [0, *table["share"]])) - 1
    return Gains(table, gini, event, "rows" if base == "n" else base, words, scored.description)
