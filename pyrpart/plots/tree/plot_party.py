"""A tree with a chart of the outcomes in each leaf, as partykit draws it."""

import math
import textwrap
from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike

from pyrpart.analysis.cases import cases_if_any, training_cases
from pyrpart.analysis.leaf_report import node_table
from pyrpart.analysis.node_totals import totals_of
from pyrpart.analysis.survival.curves import Curve, node_curves
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice
from pyrpart.inference.confusion_and_roc import share
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.box_colours import WHITE, ink, ink_on, node_colours, rarer_class, round_ceiling, tint
from pyrpart.plots.canvas import ACCENT
from pyrpart.plots.lettering import EM, Font, shortened
from pyrpart.plots.options import NEW_ROWS, Colours, Options, PartyOptions, takes
from pyrpart.plots.tree.artists import Mark, Pen, Piece, text_piece
from pyrpart.plots.tree.boxes import Labels, ends
from pyrpart.plots.tree.drawing import draw, options_for
from pyrpart.plots.tree.highlight import route_of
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
#: The height of a panel, the space above it, and that inside its top and bottom edges.
_HEIGHT = 120.0
_CLEARANCE = 2.0
_INSET = 6.0
_BACKGROUND = "#F3F5F7"
_GRID = Pen("#D9DEE3", width=0.5)
#: The colour of outlines and figures inside a panel, whose background is always pale.
_SLATE = "#33404D"
#: A panel is an inch or two high, so a finer grid than this would only make a vector picture heavy.
_RESOLUTION = 300

_TURNS = np.linspace(0, 2 * np.pi, 17)
_CIRCLE = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
_ARROW_UP = np.array([[-3, 0], [0, -5], [3, 0]], np.float64)


@dataclass(frozen=True)
class Axis:
    """The scale that every leaf's chart shares."""

    title: str
    low: float = 0
    high: float = 1
    log: bool = False
    percent: bool = False

    def holds(self, values: Any) -> Any:
        return (self.low <= values) & (values <= self.high)

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies. One beyond an end stands at that end."""
        values = np.clip(np.asarray(values, np.float64), self.low, self.high)
        if self.log:
            return np.log(values / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def ticks(self, most: int = 5) -> dict[float, str]:
        """Round values, at most ``most`` steps apart from end to end, with their text."""
        if self.percent:
            return {each: f"{100 * each:.3g}%" for each in np.linspace(0, self.high, 5).tolist()}
        locator: Any = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10])
        # Under a factor of ten, a logarithmic axis may hold only one of 1, 2 and 5.
        if self.log and self.high > 10 * self.low:
            locator = LogLocator(subs=(1, 2, 5) if self.high < 300 * self.low else (1,), numticks=most + 2)
        values = locator.tick_values(self.low, self.high).tolist()
        slack = 1e-9 * (self.high - self.low) * (not self.log)
        inside = (each for each in values if self.low - slack <= each <= self.high + slack)
        return {each: f"{each:z,.12g}" for each in inside}


def _value_axis(title: str, core: Floats, tails: Floats, log: bool, ylim: tuple[float, float] | None) -> Axis:
    """An axis that holds the ``core`` values, and the ``tails`` as far as they leave the core half of it."""
    if ylim is not None:
        if np.shape(ylim) != (2,) or not (0 if log else -np.inf) < ylim[0] < ylim[1] < np.inf:
            kind = "positive " * log
            raise ValueError(f"ylim must be two {kind}numbers, the lower first, not {ylim!r}.")
        return Axis(title, ylim[0], ylim[1], log)
    with np.errstate(divide="ignore", invalid="ignore"):
        core, tails = (np.log(each) if log else each for each in (core, np.append(tails, core)))
    core, tails = (each[np.isfinite(each)] for each in (core, tails))
    if not len(tails):
        raise ValueError("log=True needs positive values, and there are none to draw.")
    if reach := np.ptp(core) if len(core) else 0:
        tails = tails.clip(core.min() - reach, core.max() + reach)
    low = tails.min()
    high = tails.max()
    if low == high:
        low, high = low + np.array([-1, 1]) * (abs(low) / 2 or 1)
    if log:
        # A hair outside, so that rounding in exp() does not push the extreme values off the axis.
        return Axis(title, np.exp(low - 1e-9), np.exp(high + 1e-9), log)
    # Values that come near 0 are easier to compare from it.
    return Axis(title, 0 if 0 < low < high / 4 else low, high)


class Panel:
    """One leaf's chart. ``across`` is a share of its width, and ``values`` are on the common axis."""

    def __init__(self, axis: Axis, width: float, family: str | None) -> None:
        self.axis = axis
        self.width = width
        self.family = family
        corners = np.column_stack([self.x([0, 1, 1, 0]), np.array([0, 0, _HEIGHT, _HEIGHT]) + _CLEARANCE])
        self.marks = [Mark("panel", corners, fill=_BACKGROUND)]
        self.parts: list[Piece] = []
        for value in axis.ticks():
            self.draw("grid", [0, 1], [value, value], _GRID)

    def x(self, across: ArrayLike) -> Floats:
        """The place of a share of the way across a panel, from its middle."""
        return (np.asarray(across, np.float64) - 0.5) * self.width

    def y(self, values: ArrayLike) -> Floats:
        """The place of a value, from the top of a panel."""
        return _CLEARANCE + _INSET + (1 - self.axis.share(values)) * (_HEIGHT - 2 * _INSET)

    def draw(
        self, role: str, across: ArrayLike, values: ArrayLike, pen: Pen, fill: str | None = None
    ) -> None:
        self.marks.append(Mark(role, np.column_stack([self.x(across), self.y(values)]), pen, fill))

    def box(self, role: str, left: float, right: float, low: float, high: float, pen: Pen, fill: str) -> None:
        self.draw(role, [left, right, right, left, left], [low, low, high, high, low], pen, fill)

    def stroke(self, role: str, left: float, right: float, value: float, pen: Pen) -> None:
        """A level line, if the value is on the axis."""
        if self.axis.holds(value):
            self.draw(role, [left, right], [value, value], pen)

    def symbol(
        self, role: str, across: float, value: float, shape: Floats, pen: Pen, fill: str | None
    ) -> None:
        """A shape in layout units round a point, if that is on the axis."""
        if self.axis.holds(value):
            self.marks.append(Mark(role, shape + np.array([self.x(across), self.y(value)]), pen, fill))

    def text(self, role: str, text: str, colour: str, size: float = 0.75) -> Piece:
        return text_piece(role, text, Font(size * EM, 1, self.family), colour, (0.5, 0.5))

    def write(self, label: Piece, across: float, y: Any) -> None:
        """Place text as near to ``across`` as keeps it inside the panel's width."""
        reach = (self.width - label.width) / 2
        self.parts.append(label.at(float(self.x(across).clip(-reach, reach)), float(y)))

    def piece(self) -> Piece:
        height = max([_CLEARANCE + _HEIGHT, *(part.bounds.bottom for part in self.parts)])
        return Piece("chart", self.width, height, marks=tuple(self.marks), parts=tuple(self.parts))

    def axis_labels(self) -> list[Piece]:
        """The ticks and the title, placed from the top left corner of the panel."""
        labels = []
        for value, text in self.axis.ticks().items():
            label = self.text("tick", text, ink())
            labels.append(label.at(-3 - label.width / 2, float(self.y(value))))
        edge = min((label.bounds.left for label in labels), default=0)
        title = self.text("axis", textwrap.fill(shortened(self.axis.title, 96), 24), ink(), 0.85)
        title = replace(title, width=title.height, height=title.width, turned=True)
        # A title too long for the axis hangs down from its top, where nothing else stands.
        return [*labels, title.at(edge - 3 - title.width / 2, max(_HEIGHT, title.height) / 2 + _CLEARANCE)]


def tukey_box(values: Floats, weights: Floats) -> tuple[float, ...]:
    """The whiskers, hinges and median of R's ``boxplot.stats``. Each value counts as ``weights`` rows."""
    order = np.argsort(values, kind="stable")
    values = values[order]
    rows_so_far = weights[order].cumsum()
    n = round(rows_so_far[-1])
    hinge_depth = math.floor((n + 3) / 2) / 2
    depths = np.array([hinge_depth, (n + 1) / 2, n + 1 - hinge_depth])
    # The row of rank r fills the span from r - 1 to r, so it is looked up at the middle of that.
    below, above = (values[rows_so_far.searchsorted(rank(depths) - 0.5)] for rank in (np.floor, np.ceil))
    low_hinge, median, high_hinge = (below + above) / 2
    reach = 1.5 * (high_hinge - low_hinge)
    near = values[(values >= low_hinge - reach) & (values <= high_hinge + reach)]
    return near[0], low_hinge, median, high_hinge, near[-1]


def _outliers(values: Floats, box: tuple[float, ...]) -> Floats:
    return np.sort(values[(values < box[0]) | (values > box[-1])])


def _draw_share(panel: Panel, share: float, colour: str, other_colour: str | None) -> None:
    """The share of one of two classes and, if it has a colour, that of the other above it."""
    high = panel.axis.high
    panel.box("bar", 0.16, 0.84, 0, share, Pen(), colour)
    if other_colour:
        panel.box("bar", 0.16, 0.84, share, high, Pen(), other_colour)
    inside = share >= high / 2
    behind = colour if inside else other_colour or _BACKGROUND
    label = panel.text("share", percentage(share, high), ink_on(behind, is_bar=True), 0.85)
    panel.write(label, 0.5, panel.y(share) + (label.height / 2 + 1.5) * (1 if inside else -1))


def _draw_bars(panel: Panel, shares: Floats, colours: list[str]) -> None:
    edges = np.linspace(0.06, 0.94, len(shares) + 1)
    gap = 0.08 * (edges[1] - edges[0])
    for at in np.flatnonzero(shares > 0).tolist():
        panel.box("bar", edges[at] + gap, edges[at + 1] - gap, 0, shares[at], Pen(), colours[at])


def _mark_overflow(panel: Panel, values: Floats, colour: str, counted: bool) -> None:
    """An arrow at each end of the axis that some values lie beyond."""
    axis = panel.axis
    for beyond, edge, direction in ((values > axis.high, axis.high, 1), (values < axis.low, axis.low, -1)):
        if beyond.any():
            panel.symbol("beyond", 0.5, edge, _ARROW_UP * direction, Pen(), colour)
            if counted:
                label = panel.text("beyond", f"{beyond.sum():,}", _SLATE, 0.65)
                panel.write(label, 0.5 + (4 + label.width / 2) / panel.width, panel.y(edge) - direction)


def _draw_box(panel: Panel, values: Floats, box: tuple[float, ...]) -> None:
    low_whisker, low_hinge, median, high_hinge, high_whisker = box
    outline = Pen(_SLATE, width=0.7)
    for hinge, whisker in ((low_hinge, low_whisker), (high_hinge, high_whisker)):
        panel.draw("whisker", [0.5, 0.5], [hinge, whisker], outline)
        panel.stroke("whisker", 0.42, 0.58, whisker, outline)
    panel.box("box", 0.27, 0.73, low_hinge, high_hinge, outline, tint(ACCENT, 0.4))
    panel.stroke("median", 0.27, 0.73, median, Pen(_SLATE, width=1.6))
    outliers = _outliers(values[panel.axis.holds(values)], box)
    _, distinct = np.unique((panel.axis.share(outliers) * _RESOLUTION).round(), return_index=True)
    for value in outliers[distinct].tolist():
        panel.symbol("outlier", 0.5, value, 1.3 * _CIRCLE, Pen(), _SLATE + "99")
    _mark_overflow(panel, values, _SLATE, counted=True)


def _draw_interval(panel: Panel, estimate: float, corrected: float, lower: float, upper: float) -> None:
    """What was observed, with its corrected estimate and its confidence interval unless they are NaN."""
    if not np.isnan(lower + upper):
        panel.draw("interval", [0.5, 0.5], [lower, upper], Pen(ACCENT, width=1.6))
        for limit in (lower, upper):
            panel.stroke("limit", 0.42, 0.58, limit, Pen(ACCENT, width=1.2))
    _mark_overflow(panel, np.array([lower, estimate, upper]), ACCENT, counted=False)
    # The interval belongs to a corrected estimate, so the observed one then stands aside.
    across = 0.5 if np.isnan(corrected) else 0.5 - 11 / panel.width
    panel.symbol("estimate", across, estimate, 3.4 * _CIRCLE, Pen(WHITE, width=0.7), ACCENT)
    panel.symbol("corrected", 0.5, corrected, 3.8 * _CIRCLE[::4], Pen(ACCENT, width=1.1), WHITE)


def _across(times: Axis, values: Floats | float) -> Floats:
    return 0.05 + 0.9 * times.share(values)


def _draw_time_axis(panel: Panel, times: Axis) -> None:
    """Ticks under a panel, as many as have room."""
    for most in (4, 3, 2, 1):
        labels = {value: panel.text("tick", text, ink()) for value, text in times.ticks(most).items()}
        places = _across(times, np.array(list(labels)))
        widest = max((label.width for label in labels.values()), default=0)
        if (np.diff(panel.x(places)) > 1.5 * widest + 2).all():
            break
    for across, label in zip(places, labels.values(), strict=True):
        panel.draw("grid", [across, across], [0, 1], _GRID)
        panel.write(label, across, _CLEARANCE + _HEIGHT + 2 + label.height / 2)


def _draw_curve(panel: Panel, curve: Curve, times: Axis, mark_time: bool) -> None:
    """A survival curve in the band of its limits."""
    # Of the times that fall on one point of the panel, the last stands for all.
    places = _across(times, curve.time)
    shown = np.append(np.diff((places * _RESOLUTION).round()) > 0, True)
    across = np.append(_across(times, times.low), places[shown].repeat(2))

    def steps(values: Floats) -> Floats:
        return np.append(1.0, values[shown]).repeat(2)[:-1]

    # A limit is undefined only where the curve has reached 0.
    lower, upper = (steps(np.nan_to_num(each)) for each in (curve.lower, curve.upper))
    panel.draw("band", np.append(across, across[::-1]), np.append(lower, upper[::-1]), Pen(), ACCENT + "33")
    panel.draw("curve", across, steps(curve.survival), Pen(ACCENT, width=1.3))
    if mark_time:
        tick = np.array([[0, -2.0], [0, 2.0]])
        censored = np.flatnonzero(curve.n_censor)
        _, distinct = np.unique((places[censored] * _RESOLUTION / 3).round(), return_index=True)
        for at in censored[distinct].tolist():
            panel.symbol("censored", places[at], curve.survival[at], tick, Pen(ACCENT, width=0.45), None)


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
                _draw_bars(panel, row, colours)
            elif not np.isnan(row[table.event]):
                _draw_share(panel, row[table.event], colours[table.event], other)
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
        tails = np.concatenate([core, *(_outliers(values[leaf], box) for leaf, box in boxes.items())])
        panels = self._new_panels(_value_axis(self._amount(), core, tails, log, ylim), 46)
        for leaf, box in boxes.items():
            _draw_box(panels[leaf], values[leaf], box)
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
        axis = _value_axis(title, np.append(intervals[:, :2], predicted), intervals[:, 2:], log, ylim)
        for panel, interval in zip(self._new_panels(axis, 44), intervals.tolist(), strict=True):
            _draw_interval(panel, *interval)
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
            _draw_time_axis(panel, time_axis)
            if len(curve.time):
                _draw_curve(panel, curve, time_axis, mark_time)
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
            panel.stroke("prediction", 0.04, 0.96, value, Pen(_SLATE, (0, (3, 2.5)), 0.6))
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
