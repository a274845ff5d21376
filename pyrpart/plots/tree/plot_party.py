"""A tree with a chart of the outcomes in each leaf, as partykit draws it."""

from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
from matplotlib.axes import Axes

from pyrpart.analysis.cases import cases_if_any, training_cases
from pyrpart.analysis.leaf_report import node_table
from pyrpart.analysis.node_totals import totals_of
from pyrpart.analysis.survival.curves import node_curves
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice
from pyrpart.inference.confusion_and_roc import share
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.box_colours import WHITE, node_colours, rarer_class, round_ceiling
from pyrpart.plots.options import NEW_ROWS, Colours, Options, PartyOptions, takes
from pyrpart.plots.tree.artists import Pen
from pyrpart.plots.tree.boxes import Labels, ends
from pyrpart.plots.tree.drawing import draw, options_for
from pyrpart.plots.tree.highlight import route_of
from pyrpart.plots.tree.leaf_panels import (
    SLATE,
    Axis,
    Panel,
    draw_bars,
    draw_box,
    draw_curve,
    draw_interval,
    draw_share,
    draw_time_axis,
    outliers_of,
    tukey_box,
    value_axis,
)
from pyrpart.plots.tree.own_style import LINE_COLOUR, OWN_WORDING, ClassBars, client_words, percentage
from pyrpart.text.exact_words import quoted
from pyrpart.text.extra_figures import ClassFigures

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

#: In layout units: the width that the panels of a small tree share, and the most that one of them gets.
_ROW_WIDTH = 520
_WIDEST_PANEL = 120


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


class _Leaves:
    """The leaves of one picture. Each kind of chart fills their panels, and returns a caption."""

    def __init__(self, fit: Model, cases: Cases | None, options: Options) -> None:
        self.fit = fit
        self.cases = cases
        self.options = options
        self.at = np.flatnonzero(ends(fit, options["max_depth"]))
        self.fill = node_colours(fit, event=options["event"]).nodes
        self.legend: list[tuple[str, str]] = []
        self.sizes: list[int] = fit.tree.n[self.at].tolist()
        total = fit.tree.n.item(0)
        #: Which rows the charts show.
        self.source = f"the training data ({total:,} rows)"
        if cases is not None:
            #: The positions in ``cases`` of each leaf's rows. A node at max_depth takes those below it too.
            self.members = fit.tree.rows_in(cases.position, self.at)
            self.sizes = [len(each) for each in self.members]
            total = len(cases.position)
            self.source = cases.description
        if stopped := total - sum(self.sizes):
            self.source += f", less {stopped:,} that reached no leaf"

    def _rows(self) -> Cases:
        """The rows, for a chart that cannot be drawn from what a saved model remembers."""
        return self.cases or training_cases(self.fit, "plot_party without newdata=")

    def _new_panels(self, axis: Axis, least_width: float) -> list[Panel]:
        width = min(max(_ROW_WIDTH / len(self.at), least_width), _WIDEST_PANEL)
        self.panels = [Panel(axis, width, self.options["family"]) for _ in self.at]
        return self.panels

    def bars(self, class_col: Colours) -> str:
        fit = self.fit
        table = ClassFigures(fit, self.options["event"])
        method = fit.splitter.classes
        assert method is not None
        shares = table.probabilities
        if self.cases is not None:
            counts = totals_of(fit, self.cases, with_descendants=True).sums
            counts = counts * method.prior_factors(counts[0])
            shares = share(counts, counts.sum(axis=1, keepdims=True))
            # New rows may be of a class that was declared, and that no training row had.
            if shares[self.at, len(table.names) :].any():
                table.names = [str(label) for label in method.labels]
        bars = ClassBars(table, class_col)
        shares = bars.pooled(shares[self.at, : len(table.names)])
        colours = [colour for _, colour in bars.legend]
        under = "" if method.prior_from_data else " under the priors"
        axis = Axis(f"Share{under or ' of rows'}", percent=True)
        other = None
        if len(colours) != 2:
            axis = replace(axis, high=round_ceiling(np.nanmax(shares, initial=0)))
            self.fill = bars.fill
            self.legend = bars.legend
        elif fit.splitter.predicts_probabilities:
            # The axis stops short of 100%, so a bar for the other class would mislead.
            high = round_ceiling(np.nanmax(shares[:, table.event], initial=0))
            axis = replace(axis, title=f"Share of {table.names[table.event]}{under}", high=high)
        else:
            other = colours[1 - table.event]
            self.fill = bars.fill
            # The legend of a stacked bar reads from the top down, as the bar does.
            self.legend = bars.legend[:: 1 if table.event else -1]
        panels = self._new_panels(axis, 44 if len(colours) == 2 else 30 + 5 * len(colours))
        for panel, row in zip(panels, shares, strict=True):
            if len(colours) != 2:
                draw_bars(panel, row, colours)
            elif not np.isnan(row[table.event]):
                draw_share(panel, row[table.event], colours[table.event], other)
        return f"Classes of {quoted(fit.response_words)} in {self.source}."

    def boxes(self, log: bool, ylim: tuple[float, float] | None) -> str:
        cases = self._rows()
        amount, exposure = self.fit.splitter.outcomes(cases.frame)
        values = {}
        boxes = {}
        for leaf, members in enumerate(self.members):
            rows = members[cases.weights[members] > 0]
            if len(rows):
                weights = cases.weights[rows] * exposure[rows]
                size = cases.weights[rows].sum() if cases.weights_are_counts else len(rows)
                values[leaf] = amount[rows] / exposure[rows]
                boxes[leaf] = tukey_box(values[leaf], weights / weights.sum() * size)
        predicted = self._predicted()
        core = np.append(predicted, [(box[0], box[-1]) for box in boxes.values()])
        tails = np.concatenate([core, *(outliers_of(values[leaf], box) for leaf, box in boxes.items())])
        panels = self._new_panels(value_axis(self._amount(), core, tails, log, ylim), 46)
        for leaf, box in boxes.items():
            draw_box(panels[leaf], values[leaf], box)
        return f"Box plots of {self.source}." + self._dash(predicted)

    def intervals(self, level: float, correct: bool, log: bool, ylim: tuple[float, float] | None) -> str:
        fit = self.fit
        event = self.options["event"]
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
            figures = ClassFigures(fit, event)
            predicted = figures.probabilities[self.at, figures.event]
            title = f"Share of {figures.names[figures.event]}"
        axis = value_axis(title, np.append(intervals[:, :2], predicted), intervals[:, 2:], log, ylim)
        for panel, interval in zip(self._new_panels(axis, 44), intervals.tolist(), strict=True):
            draw_interval(panel, *interval)
        if np.isnan(intervals[:, 2:]).all():
            limits = "."
        elif "corrected" in table:
            limits = f".\nDiamonds and {100 * level:g}% intervals are corrected for the choice of the leaves."
        else:
            limits = f", with {self._plain(level)} intervals."
        return f"Dots mark what was observed in {self.source}{limits}" + self._dash(predicted)

    def curves(self, level: float, correct: bool, mark_time: bool) -> str:
        cases = self._rows()
        curves = node_curves(self.fit, cases, self.at, level, correct=correct)
        times = np.concatenate([[0.0], *(curve.time for curve in curves)])
        time_axis = Axis("Time", times.min(), times.max() if np.ptp(times) else 1)
        for panel, curve in zip(self._new_panels(Axis("Survival", percent=True), 76), curves, strict=True):
            draw_time_axis(panel, time_axis)
            if len(curve.time):
                draw_curve(panel, curve, time_axis, mark_time)
        limits = f"{self._plain(level)} limits"
        if correct and not cases.is_new:
            limits = f"{100 * level:g}% limits, corrected for the choice of the leaves"
        return (
            f"Kaplan-Meier curves over time, from {self.source}.\nThe bands are {limits}.\n"
            f"Each box gives {self.fit.splitter.estimate_phrase}."
        )

    def _plain(self, level: float) -> str:
        """The level of limits that have no correction, which on the training rows they need."""
        is_new = self.cases is not None and self.cases.is_new
        return f"{'' if is_new else 'uncorrected '}{100 * level:g}%"

    def _predicted(self) -> Floats:
        """What each leaf predicts, or NaN if the method does not say that it is on the response's scale."""
        return self.fit.tree.value[self.at, 0] + (0 if self.fit.splitter.interval_name else np.nan)

    def _dash(self, predicted: Floats) -> str:
        """Draw a dashed line at what each leaf predicts, and return a line of the caption that says so."""
        for panel, value in zip(self.panels, predicted.tolist(), strict=True):
            panel.stroke("prediction", 0.04, 0.96, value, Pen(SLATE, (0, (3, 2.5)), 0.6))
        return "\nDashes mark the prediction." if self.fit.splitter.interval_name else ""

    def _amount(self) -> str:
        """The response in the client's words, and what became of any offset."""
        fit = self.fit
        notes = {"added": " less the offset", "multiplies": " per unit of exposure", None: ""}
        note = notes[fit.splitter.offset_role] if fit.recipe.offsets else ""
        return fit.response_words + note

    def labels(self, newdata: Any) -> Labels:
        """The variable at each fork, the condition on each branch, and each leaf over its chart."""
        fit = self.fit
        event = self.options["event"]
        nodes, splits, values = client_words(fit, self.options, newdata)
        if fit.splitter.predicts_probabilities and event is not None:
            # The leaves give the event's probability, and their class only if that varies.
            table = ClassFigures(fit, event)
            shares = table.probabilities[:, table.event].tolist()
            high = round_ceiling(np.nanmax(shares))
            starts = [f"{value}\n" for value in values] if len(set(values)) > 1 else [""] * len(values)
            values = [start + percentage(each, high) for start, each in zip(starts, shares, strict=True)]
        fill = [WHITE] * len(nodes)
        charts = {}
        for leaf, panel, size in zip(self.at.tolist(), self.panels, self.sizes, strict=True):
            nodes[leaf] = f"{values[leaf]}\n\nn = {size:,}"
            fill[leaf] = self.fill[leaf]
            charts[leaf] = panel.piece()
        route = route_of(fit, self.options["highlight"], own_words=True)
        axis = self.panels[0].axis_labels()
        return Labels(nodes, splits, fill, route=route, legend=self.legend, charts=charts, axis=axis)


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
    look = options_for(fit, {**_PARTY, **options, "type": 5, "fallen_leaves": True, "event": event})
    leaves = _Leaves(fit, cases_if_any(fit, newdata, weights, unseen), look)
    suitable = _charts_for(fit, leaves.cases)
    kind = suitable[0] if chart == "auto" else match_choice("For this tree, chart", chart, suitable)
    if kind in ("bars", "curve") and (log or ylim is not None):
        raise ValueError(
            'ylim and log are for box plots and intervals. Leave them out, or use chart="interval".'
        )

    if kind == "bars":
        caption = leaves.bars(class_col)
    elif kind == "box":
        caption = leaves.boxes(log, ylim)
    elif kind == "interval":
        caption = leaves.intervals(level, correct, log, ylim)
    else:
        caption = leaves.curves(level, correct, mark_time)
    if look["sub"] is None:
        look["sub"] = caption
    return draw(fit, leaves.labels(newdata), look, ax)[0]
