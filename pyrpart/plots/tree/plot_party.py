"""A tree with a chart of the outcomes in each leaf, as partykit draws it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from pyrpart.analysis.cases import cases_if_any, training_cases
from pyrpart.analysis.leaf_report import node_table
from pyrpart.analysis.node_totals import totals_of
from pyrpart.analysis.survival.curves import node_curves
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import match_choice
from pyrpart.inference.confusion_and_roc import share
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.box_colours import WHITE, ink, node_colours, probability_range, rarer_class, round_ceiling
from pyrpart.plots.canvas import NEW_ROWS
from pyrpart.plots.options import Colours, Options, PartyOptions, settled, takes
from pyrpart.plots.tree import leaf_charts
from pyrpart.plots.tree.boxes import Labels, ends
from pyrpart.plots.tree.client_words import OWN_WORDING, client_words
from pyrpart.plots.tree.drawing import Legend, check_size, draw
from pyrpart.plots.tree.highlight import route_of
from pyrpart.plots.tree.leaf_charts import LINE_COLOUR, Axis, Box, ClassBars, Panel, Sheet, Steps, value_axis
from pyrpart.text.exact_words import quoted
from pyrpart.text.extra_figures import classes
from pyrpart.text.labels import Captions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Chart = Literal["auto", "bars", "box", "interval", "curve"]

#: The defaults that it changes.
_PARTY = {
    **OWN_WORDING,
    "nn": True,
    "nn_font": 1,
    "nn_border_col": LINE_COLOUR,
    "border_col": LINE_COLOUR,
    "branch_col": LINE_COLOUR,
    "branch_lwd": 1.25,
    "split_font": 1,
    "split_cex": 0.95,
    "gap": 1.2,
}
#: What to write for partykit's arguments.
_INSTEAD = {
    **NEW_ROWS,
    "gp": "Give cex= for the size of the text, of which 1 is 11 points, and family= for its font.",
    **dict.fromkeys(("terminal_panel", "tp_args"), "Give chart=, and class_col= or ylim=."),
    **dict.fromkeys(("inner_panel", "ip_args", "edge_panel", "ep_args"), "Give nn=, digits= or wrap=."),
    **dict.fromkeys(("type", "drop_terminal"), "For leaves without charts, use rpart_plot."),
}
_FIXED = {"type": 5, "fallen_leaves": True}
#: In layout units: the width that the panels of a small tree share, and the most that one of them gets.
_ROW_WIDTH = 520
_WIDEST_PANEL = 120


@dataclass(frozen=True)
class _Charts:
    """A panel for each leaf that is drawn, from left to right."""

    panels: list[Panel]
    #: What they show, and of which rows.
    caption: str
    #: The colour of each node's box.
    fill: list[str]
    legend: Legend = ()


def _box_of(cases: Cases, amount: Floats, exposure: Floats, rows: Ints) -> Box | None:
    rows = rows[cases.weights[rows] > 0]
    if not len(rows):
        return None
    weights = cases.weights[rows] * exposure[rows]
    size = cases.weights[rows].sum() if cases.weights_are_counts else len(rows)
    return leaf_charts.tukey_box(amount[rows] / exposure[rows], weights / weights.sum() * size)


def _charts_for(fit: Model, cases: Cases | None) -> list[str]:
    """The kinds of chart that suit a tree, the best first."""
    method = fit.splitter
    interval = ["interval"] if method.interval_name else []
    if method.has_classes:
        return ["bars", *interval]
    if method.is_survival or (cases is not None and cases.is_survival):
        return ["curve", *interval]
    if method.has_events:
        return interval
    if cases is None:
        return ["box", *interval]
    amount = method.outcomes(cases.frame)[0]
    if amount.ndim > 1:
        raise ValueError(
            f"plot_party has no chart for a response of {amount.shape[1]} columns. Use rpart_plot."
        )
    # Where most amounts are 0, as claims are, the boxes would all be flat.
    mostly_none = np.count_nonzero(amount) < len(amount) / 2
    return [*interval, "box"] if mostly_none else ["box", *interval]


def _predictions(fit: Model, values: list[str], event: Any) -> list[str]:
    """A probability tree's leaves give the event's probability, and their class only if that varies."""
    if not fit.splitter.predicts_probabilities or event is None:
        return values
    table = classes(fit, event)
    high = probability_range(fit, event)[1]
    shares = [leaf_charts.percentage(each, high) for each in table.probabilities[:, table.event].tolist()]
    if len(set(values)) == 1:
        return shares
    return [f"{value}\n{each}" for value, each in zip(values, shares, strict=True)]


class _Leaves:
    """The leaves of one picture, and the rows that their charts show."""

    def __init__(self, fit: Model, cases: Cases | None, options: Options) -> None:
        self.fit = fit
        self.options = options
        self.at = np.flatnonzero(ends(fit, options["max_depth"]))
        self.cases = cases
        self.sizes: list[int] = fit.tree.n[self.at].tolist()
        if cases is not None:
            # A node at max_depth takes the rows of all below it, whose positions follow its own.
            order = np.argsort(cases.position, kind="stable")
            stops = [fit.tree.subtree_end(node) for node in self.at.tolist()]
            bounds = cases.position[order].searchsorted(np.array([self.at, stops]))
            #: The positions in ``cases`` of each leaf's rows.
            self.members = [order[start:stop] for start, stop in bounds.T]
            self.sizes = [len(each) for each in self.members]

    def rows(self) -> Cases:
        """The rows, for a chart that cannot be drawn from what a saved model remembers."""
        return self.cases or training_cases(self.fit, "plot_party without newdata=")

    def source(self) -> str:
        """Which rows the charts show."""
        if self.cases is None:
            total = self.fit.tree.n.item(0)
            text = f"the training data ({total:,} rows)"
        else:
            total = len(self.cases.position)
            text = self.cases.description
        stopped = total - sum(self.sizes)
        return f"{text}, less {stopped:,} that reached no leaf" if stopped else text

    def panels(self, axis: Axis, least_width: float) -> list[Panel]:
        width = max(least_width, min(_ROW_WIDTH / len(self.at), _WIDEST_PANEL))
        sheet = Sheet(axis, width, self.options["family"])
        return [Panel(sheet) for _ in self.at]

    def bars(self, event: Any, class_col: Colours) -> _Charts:
        fit = self.fit
        table = classes(fit, event)
        method = fit.splitter.classes
        assert method is not None
        shares = table.probabilities
        if self.cases is not None:
            counts = totals_of(fit, self.cases, with_descendants=True).sums
            counts = counts * method.prior_factors(counts[0])
            shares = share(counts, counts.sum(axis=1, keepdims=True))
            # New rows may be of a class that was declared, and that no training row had.
            if shares[self.at, len(table.names) :].any():
                table = replace(table, names=[str(label) for label in method.labels])
        bars = ClassBars.of(table, class_col)
        shares = bars.pooled(shares[self.at, : len(table.names)])
        colours = [colour for _, colour in bars.legend]
        caption = f"Classes of {quoted(fit.response_words)} in {self.source()}."
        under = "" if method.prior_from_data else " under the priors"
        if len(colours) != 2:
            axis = Axis(
                f"Share{under or ' of rows'}", 0, round_ceiling(np.nanmax(shares, initial=0)), percent=True
            )
            panels = self.panels(axis, min(30 + 5 * len(colours), _WIDEST_PANEL))
            for panel, row in zip(panels, shares, strict=True):
                leaf_charts.draw_bars(panel, np.nan_to_num(row), colours)
            return _Charts(panels, caption, bars.fill, bars.legend)

        shares = shares[:, table.event]
        if fit.splitter.predicts_probabilities:
            # The axis stops short of 100%, so a bar for the other class would mislead.
            title = f"Share of {table.names[table.event]}{under}"
            panels = self.panels(
                Axis(title, 0, round_ceiling(np.nanmax(shares, initial=0)), percent=True), 44
            )
            charts = _Charts(panels, caption, node_colours(fit, event=event).nodes)
            other = None
        else:
            panels = self.panels(Axis(f"Share{under or ' of rows'}", percent=True), 44)
            # The legend of a stacked bar reads from the top down, as the bar does.
            charts = _Charts(panels, caption, bars.fill, bars.legend[:: 1 if table.event else -1])
            other = colours[1 - table.event]
        for panel, each in zip(panels, shares.tolist(), strict=True):
            if not np.isnan(each):
                leaf_charts.draw_share(panel, each, colours[table.event], other)
        return charts

    def boxes(self, log: bool, ylim: tuple[float, float] | None) -> _Charts:
        cases = self.rows()
        amount, exposure = self.fit.splitter.outcomes(cases.frame)
        boxes = [_box_of(cases, amount, exposure, rows) for rows in self.members]
        drawn = [box for box in boxes if box is not None]
        predicted = self._predicted()
        whiskers = np.array([(box.low_whisker, box.high_whisker) for box in drawn])
        outliers = np.concatenate([np.empty(0), *(box.outliers for box in drawn)])
        panels = self.panels(
            value_axis(self._amount(), np.append(whiskers, predicted), outliers, log, ylim), 46
        )
        for panel, box in zip(panels, boxes, strict=True):
            if box is not None:
                leaf_charts.draw_box(panel, box)
        return self._with_predictions(panels, predicted, f"Box plots of {self.source()}.")

    def intervals(
        self, level: float, correct: bool, event: Any, log: bool, ylim: tuple[float, float] | None
    ) -> _Charts:
        fit = self.fit
        method = fit.splitter
        table = node_table(fit, self.cases, level, event, correct).iloc[self.at]
        intervals = table.reindex(columns=["observed", "corrected", "lower", "upper"]).to_numpy(np.float64)
        if not method.has_classes:
            predicted = self._predicted()
            title = method.axis_label or f"Mean of {self._amount()}"
        elif method.event_position(event) is None:
            raise ValueError(
                'chart="interval" shows one class, and this tree has more than two. Name it with event=.'
            )
        else:
            figures = classes(fit, event)
            predicted = figures.probabilities[self.at, figures.event]
            title = f"Share of {figures.names[figures.event]}"
        axis = value_axis(title, np.append(intervals[:, :2], predicted), intervals[:, 2:], log, ylim)
        panels = self.panels(axis, 44)
        for panel, interval in zip(panels, intervals.tolist(), strict=True):
            leaf_charts.draw_interval(panel, *interval)
        caption = f"Dots mark what was observed in {self.source()}"
        if np.isnan(intervals[:, 2:]).all():
            caption += "."
        elif "corrected" in table:
            caption += (
                f".\nDiamonds and {100 * level:g}% intervals are corrected for the choice of the leaves."
            )
        else:
            caption += f", with {self._plain(level)} intervals."
        return self._with_predictions(panels, predicted, caption)

    def curves(self, level: float, correct: bool, mark_time: bool) -> _Charts:
        cases = self.rows()
        curves = node_curves(self.fit, cases, self.at, level, correct=correct)
        times = np.concatenate([[0.0], *(curve.time for curve in curves)])
        time_axis = Axis("Time", times.min(), times.max() if np.ptp(times) else 1)
        panels = self.panels(Axis("Survival", percent=True), 76)
        for panel, curve in zip(panels, curves, strict=True):
            leaf_charts.draw_time_axis(panel, time_axis, ink())
            if len(curve.time):
                steps = Steps(curve.time, curve.survival, curve.lower, curve.upper, curve.n_censor)
                leaf_charts.draw_curve(panel, steps, time_axis, mark_time)
        limits = f"{self._plain(level)} limits"
        if correct and not cases.is_new:
            limits = f"{100 * level:g}% limits, corrected for the choice of the leaves"
        caption = (
            f"Kaplan-Meier curves over time, from {self.source()}.\nThe bands are {limits}.\n"
            f"Each box gives {self.fit.splitter.estimate_phrase}."
        )
        return _Charts(panels, caption, node_colours(self.fit).nodes)

    def _plain(self, level: float) -> str:
        """The level of limits that have no correction, which on the training rows they need."""
        is_new = self.cases is not None and self.cases.is_new
        return f"{'' if is_new else 'uncorrected '}{100 * level:g}%"

    def _predicted(self) -> Floats:
        """What each leaf predicts, or NaN if the method does not say that it is on the response's scale."""
        return self.fit.tree.value[self.at, 0] + (0 if self.fit.splitter.interval_name else np.nan)

    def _with_predictions(self, panels: list[Panel], predicted: Floats, caption: str) -> _Charts:
        for panel, value in zip(panels, predicted.tolist(), strict=True):
            leaf_charts.draw_prediction(panel, value)
        if self.fit.splitter.interval_name:
            caption += "\nDashes mark the prediction."
        return _Charts(panels, caption, node_colours(self.fit, event=self.options["event"]).nodes)

    def _amount(self) -> str:
        """The response in the client's words, and what became of any offset."""
        fit = self.fit
        notes = {"added": " less the offset", "multiplies": " per unit of exposure", None: ""}
        note = notes[fit.splitter.offset_role] if fit.recipe.offsets else ""
        return fit.response_words + note

    def labels(self, charts: _Charts, newdata: Any) -> Labels:
        """The variable at each fork, the condition on each branch, and each leaf over its chart."""
        words = client_words(self.fit, self.options, newdata)
        values = _predictions(self.fit, words.value, self.options["event"])
        nodes = list(words.name)
        fill: list[str | None] = [WHITE] * len(nodes)
        pieces = {}
        for leaf, panel, size in zip(self.at.tolist(), charts.panels, self.sizes, strict=True):
            nodes[leaf] = f"{values[leaf]}\n\nn = {size:,}"
            fill[leaf] = charts.fill[leaf]
            pieces[leaf] = panel.piece()
        text = Captions(nodes, [*words.branch[1:], ""], [words.branch[at] for at in self.fit.tree.right])
        route = route_of(self.fit, self.options, own_words=True)
        return Labels(text, fill, route=route, charts=pieces, axis=charts.panels[0].sheet.axis_labels())


@takes(PartyOptions, _PARTY, ["tnex", "newpage", "pop", "margins"], _INSTEAD)
def plot_party(
    fit: Model,
    newdata: Any = None,
    *,
    weights: Any = None,
    unseen: Unseen = "error",
    chart: Chart = "auto",
    event: Any = None,
    class_col: Colours = None,
    level: float = 0.95,
    correct: bool = True,
    ylim: tuple[float, float] | None = None,
    log: bool = False,
    mark_time: bool = True,
    ax: "Axes | None" = None,
    **options: Unpack[PartyOptions],
) -> "Axes":
    """Draw a tree with a small chart in each leaf, on one scale, as R's ``plot(as.party(fit))`` does.

    Bars show each class's share, under the priors if you gave any. Beyond 30 classes, the rarest share a bar.
    For a probability tree of two classes, the axis ends just above the highest leaf, so that 2% and 15% look
    different. A box plot is R's, weighted if the rows are, with any offset taken out.

    The forks carry the fit's ``variable_labels``. Nodes keep rpart's numbers, where partykit numbers them
    anew.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        The rows to chart, with their outcomes, such as a validation set. By default, the training rows.
        A saved model has none, and needs them for box plots and curves.
    weights, unseen
        For ``newdata``, as in `evaluate`.
    chart : {"auto", "bars", "box", "interval", "curve"}
        ``"auto"`` is bars for classes, box plots for numbers, Kaplan-Meier curves for survival, and the
        estimate with its confidence interval for rates, and for amounts that are mostly 0.
    event : class label, optional
        The class whose share is written on a bar, or given an interval. By default the second of two or,
        for a probability tree, the rarer.
    class_col : list of colours, optional
        One for each class.
    level : float, default 0.95
        The confidence of intervals, and of the limits of curves.
    correct : bool, default True
        On the training rows, correct those limits for the choice of the leaves, as `leaf_report` does.
    ylim : pair of float, optional
        The range of box plots and intervals. By default it leaves out values so far off that they would
        flatten the rest. An arrow marks whatever lies beyond.
    log : bool, default False
        Put them on a logarithmic axis.
    mark_time : bool, default True
        Mark the times at which rows were censored.
    ax : matplotlib.axes.Axes, optional
    **options
        ``highlight``, ``max_depth``, ``main`` and so on, as in `rpart_plot`. By default ``sub`` says what
        the charts show, and of which rows. A cut has ``digits`` digits, by default 4, or as many more as
        it needs to select exactly the rows of its node.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If the chart does not suit the tree, or needs the rows that a saved model lacks.

    See Also
    --------
    leaf_report : The same intervals as a table.
    plot_survival : The leaves' curves on one pair of axes.

    References
    ----------
    Hothorn, T. and Zeileis, A. (2015). partykit: A modular toolkit for recursive partytioning in R.
    Journal of Machine Learning Research, 16, 3905-3909.

    Examples
    --------
    >>> from pyrpart import datasets, plot_party, rpart
    >>> fit = rpart("survived ~ sex", datasets.load("ptitanic"))
    >>> [text.get_text() for text in plot_party(fit).texts if text.get_label() == "share"]
    ['19%', '73%']
    """
    if event is None and fit.splitter.predicts_probabilities:
        event = rarer_class(fit)
    look = settled({**_PARTY, **options, **_FIXED, "event": event})
    check_size(fit, look)
    fit.splitter.event_position(event)  # Refuses one that is no class of this tree.
    leaves = _Leaves(fit, cases_if_any(fit, newdata, weights, unseen), look)
    suitable = _charts_for(fit, leaves.cases)
    kind = suitable[0] if chart == "auto" else match_choice("For this tree, chart", chart, suitable)
    if kind in ("bars", "curve") and (log or ylim is not None):
        raise ValueError(
            'ylim and log are for box plots and intervals. Leave them out, or use chart="interval".'
        )

    if kind == "bars":
        charts = leaves.bars(event, class_col)
    elif kind == "box":
        charts = leaves.boxes(log, ylim)
    elif kind == "interval":
        charts = leaves.intervals(level, correct, event, log, ylim)
    else:
        charts = leaves.curves(level, correct, mark_time)
    if look["sub"] is None:
        look["sub"] = charts.caption
    return draw(fit, leaves.labels(charts, newdata), look, ax, charts.legend)[0]
