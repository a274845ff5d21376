"""The small charts in the leaves of ``plot_party``, their frames, and the axis that they share."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyrpart.common.arrays import Floats
from pyrpart.plots.box_colours import NEUTRAL, WHITE, bar_colours, ink, is_dark, tint
from pyrpart.plots.canvas import ACCENT
from pyrpart.plots.lettering import EM, Font, shortened
from pyrpart.plots.options import Colours, per_node
from pyrpart.plots.tree.artists import Mark, Pen, Piece
from pyrpart.rbase.colours import to_hex
from pyrpart.text.extra_figures import ClassFigures

#: In layout units: the height of a panel, the space above it, and that inside its top and bottom edges.
_HEIGHT = 120.0
_CLEARANCE = 2.0
_INSET = 6.0
_BACKGROUND = "#F3F5F7"
GRID = Pen("#D9DEE3", width=0.5)
#: The colour of outlines and figures inside a panel, whose background is always pale.
SLATE = "#33404D"
#: The colour of branches and borders in our own pictures of a tree.
LINE_COLOUR = "#8A949E"
#: More classes than this cannot be told apart, so the rarest of those that no node predicts share a bar.
_MOST_BARS = 30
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

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies. One beyond an end stands at that end."""
        values = np.clip(np.asarray(values, np.float64), self.low, self.high)
        if self.log:
            return np.log(values / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def ticks(self, most: int = 5) -> dict[float, str]:
        """Round values, at most ``most`` steps apart from end to end, with their text."""
        from matplotlib.ticker import LogLocator, MaxNLocator

        if self.percent:
            return {each: f"{100 * each:.3g}%" for each in np.linspace(0, self.high, 5).tolist()}
        locator: Any = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10])
        # Under a factor of ten, a logarithmic axis may hold only one of 1, 2 and 5.
        if self.log and self.high > 10 * self.low:
            locator = LogLocator(subs=(1, 2, 5) if self.high < 300 * self.low else (1,), numticks=most + 2)
        values = locator.tick_values(self.low, self.high).tolist()
        slack = 1e-9 * (self.high - self.low) * (not self.log)
        return {
            each: f"{each + 0.0:,.12g}" for each in values if self.low - slack <= each <= self.high + slack
        }


def value_axis(title: str, core: Floats, tails: Floats, log: bool, ylim: tuple[float, float] | None) -> Axis:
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


class Sheet:
    """What the panels of one picture share."""

    def __init__(self, axis: Axis, width: float, family: str | None) -> None:
        self.axis = axis
        self.ticks = axis.ticks()
        self.width = width
        self._family = family

    def x(self, across: ArrayLike) -> Floats:
        """The place of a share of the way across a panel, from its middle."""
        return (np.asarray(across, np.float64) - 0.5) * self.width

    def y(self, values: ArrayLike) -> Floats:
        """The place of a value, from the top of a panel."""
        return _CLEARANCE + _INSET + (1 - self.axis.share(values)) * (_HEIGHT - 2 * _INSET)

    def text(self, role: str, text: str, colour: str, size: float = 0.75) -> Piece:
        font = Font(size * EM, 1, self._family)
        width, height = font.measure(text)
        return Piece(role, width + 1, height + 1, text=text, font=font, colour=colour)

    def axis_labels(self) -> tuple[Piece, ...]:
        """The ticks and the title, placed from the top left corner of the first panel."""
        labels = []
        for value, text in self.ticks.items():
            label = self.text("tick", text, ink())
            labels.append(label.at(-3 - label.width / 2, float(self.y(value))))
        edge = min((label.bounds[0] for label in labels), default=0)
        title = self.text("axis", textwrap.fill(shortened(self.axis.title, 96), 24), ink(), 0.85)
        title = replace(title, width=title.height, height=title.width, turned=True)
        # A title too long for the axis hangs down from its top, where nothing else stands.
        return (*labels, title.at(edge - 3 - title.width / 2, max(_HEIGHT, title.height) / 2 + _CLEARANCE))


class Panel:
    """One leaf's chart. ``across`` is a share of its width, and ``values`` are on the common axis."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self._marks: list[Mark] = []
        self._parts: list[Piece] = []
        heights = np.array([0, 0, _HEIGHT, _HEIGHT]) + _CLEARANCE
        self._marks.append(Mark("panel", np.column_stack([sheet.x([0, 1, 1, 0]), heights]), fill=_BACKGROUND))
        for value in sheet.ticks:
            self.draw("grid", [0, 1], [value, value], GRID)

    def draw(
        self, role: str, across: ArrayLike, values: ArrayLike, pen: Pen, fill: str | None = None
    ) -> None:
        self._marks.append(
            Mark(role, np.column_stack([self.sheet.x(across), self.sheet.y(values)]), pen, fill)
        )

    def box(
        self, role: str, across: tuple[float, float], low: float, high: float, pen: Pen, fill: str
    ) -> None:
        left, right = across
        self.draw(role, [left, right, right, left, left], [low, low, high, high, low], pen, fill)

    def symbol(
        self, role: str, across: float, value: float, outline: Floats, pen: Pen, fill: str | None
    ) -> None:
        """Draw a shape, given in layout units, round a point."""
        centre = np.array([self.sheet.x(across), self.sheet.y(value)])
        self._marks.append(Mark(role, centre + outline, pen, fill))

    def write(self, label: Piece, across: float, y: float) -> None:
        """Place text as near to ``across`` as keeps it inside the panel's width."""
        reach = (self.sheet.width - label.width) / 2
        self._parts.append(label.at(float(self.sheet.x(across).clip(-reach, reach)), y))

    def write_under(self, label: Piece, across: float) -> None:
        self.write(label, across, _CLEARANCE + _HEIGHT + 2 + label.height / 2)

    def piece(self) -> Piece:
        height = max([_CLEARANCE + _HEIGHT, *(part.bounds[3] for part in self._parts)])
        return Piece("chart", self.sheet.width, height, marks=tuple(self._marks), parts=tuple(self._parts))


class Box(NamedTuple):
    """Tukey's box plot."""

    low_whisker: float
    low_hinge: float
    median: float
    high_hinge: float
    high_whisker: float
    outliers: Floats
    #: All the values.
    values: Floats


def tukey_box(values: Floats, weights: Floats) -> Box:
    """R's ``boxplot.stats``, in which each value counts as ``weights`` rows."""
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
    is_near = (values >= low_hinge - reach) & (values <= high_hinge + reach)
    near = values[is_near]
    return Box(near[0], low_hinge, median, high_hinge, near[-1], values[~is_near], values)


class Steps(NamedTuple):
    """A survival curve with its limits, and whether a row is censored at each time."""

    time: Floats
    survival: Floats
    lower: Floats
    upper: Floats
    censored: Floats


@dataclass(frozen=True)
class ClassBars:
    """Which classes have a bar of their own, and in what colours."""

    table: ClassFigures
    #: Their positions. Any others share one more bar.
    kept: list[int]
    #: The name and the colour of each bar.
    legend: list[tuple[str, str]]
    #: The colour of each node's box: a tint of the class that it predicts.
    fill: list[str]

    @classmethod
    def of(cls, table: ClassFigures, class_col: Colours = None) -> "ClassBars":
        count = len(table.names)
        kept = list(range(count))
        if count > _MOST_BARS:
            is_predicted = np.isin(np.arange(table.counts.shape[1]), table.fitted)
            kept = sorted(np.lexsort((-table.counts[0], ~is_predicted))[: _MOST_BARS - 1].tolist())
        if class_col is None:
            colours = dict(zip(kept, bar_colours(len(kept), table.event), strict=True))
        else:
            colours = {at: to_hex(per_node(class_col)(at), "class_col") or WHITE for at in kept}
        legend = [(table.names[at], colours[at]) for at in kept]
        if len(kept) < count:
            legend.append((f"{count - len(kept):,} others", NEUTRAL))
        return cls(
            table, kept, legend, [tint(colours.get(at, NEUTRAL), 0.35) for at in table.fitted.tolist()]
        )

    def pooled(self, shares: Floats) -> Floats:
        """A column for each bar, from a column for each class."""
        rest = np.delete(shares, self.kept, axis=1).sum(axis=1)
        return np.column_stack([shares[:, self.kept], rest])[:, : len(self.legend)]


def percentage(share: float, high: float = 1) -> str:
    """A share on an axis that ends at ``high``. One that rounds to none or all, and is not, says so.

    >>> percentage(0.003), percentage(0.0312, high=0.08)
    ('<1%', '3.1%')
    """
    decimals = (high <= 0.2) + (high <= 0.02)
    step = 10.0 ** -(2 + decimals)
    if 0 < share <= step / 2:
        return f"<{step:.{decimals}%}"
    return ">99%" if 0.995 <= share < 1 else f"{share:.{decimals}%}"


def ink_on_bar(fill: str) -> str:
    return WHITE if is_dark(fill, 130) else "#000000"


def draw_share(panel: Panel, share: float, colour: str, other_colour: str | None) -> None:
    """The share of one of two classes and, if it has a colour, that of the other above it."""
    high = panel.sheet.axis.high
    panel.box("bar", (0.16, 0.84), 0, share, Pen(), colour)
    if other_colour:
        panel.box("bar", (0.16, 0.84), share, high, Pen(), other_colour)
    inside = share >= high / 2
    behind = colour if inside else other_colour or _BACKGROUND
    label = panel.sheet.text("share", percentage(share, high), ink_on_bar(behind), 0.85)
    panel.write(label, 0.5, float(panel.sheet.y(share)) + (label.height / 2 + 1.5) * (1 if inside else -1))


def draw_bars(panel: Panel, shares: Floats, colours: Sequence[str]) -> None:
    """A bar for each class."""
    edges = np.linspace(0.06, 0.94, len(shares) + 1)
    gap = 0.08 * (edges[1] - edges[0])
    for at in np.flatnonzero(shares).tolist():
        panel.box("bar", (edges[at] + gap, edges[at + 1] - gap), 0, shares[at], Pen(), colours[at])


def _mark_overflow(panel: Panel, values: Floats, colour: str, counted: bool) -> None:
    """An arrow at each end of the axis that some values lie beyond."""
    axis = panel.sheet.axis
    for beyond, edge, direction in ((values > axis.high, axis.high, 1), (values < axis.low, axis.low, -1)):
        if beyond.any():
            panel.symbol("beyond", 0.5, edge, _ARROW_UP * direction, Pen(), colour)
            if counted:
                label = panel.sheet.text("beyond", f"{beyond.sum():,}", SLATE, 0.65)
                across = 0.5 + (4 + label.width / 2) / panel.sheet.width
                panel.write(label, across, float(panel.sheet.y(edge)) - direction)


def draw_box(panel: Panel, box: Box) -> None:
    axis = panel.sheet.axis
    outline = Pen(SLATE, width=0.7)
    for hinge, whisker in ((box.low_hinge, box.low_whisker), (box.high_hinge, box.high_whisker)):
        panel.draw("whisker", [0.5, 0.5], [hinge, whisker], outline)
        if axis.low <= whisker <= axis.high:
            panel.draw("whisker", [0.42, 0.58], [whisker, whisker], outline)
    panel.box("box", (0.27, 0.73), box.low_hinge, box.high_hinge, outline, tint(ACCENT, 0.4))
    if axis.low <= box.median <= axis.high:
        panel.draw("median", [0.27, 0.73], [box.median, box.median], Pen(SLATE, width=1.6))
    inside = box.outliers[(box.outliers >= axis.low) & (box.outliers <= axis.high)]
    _, distinct = np.unique((axis.share(inside) * _RESOLUTION).round(), return_index=True)
    for value in inside[distinct].tolist():
        panel.symbol("outlier", 0.5, value, 1.3 * _CIRCLE, Pen(), SLATE + "99")
    _mark_overflow(panel, box.values, SLATE, counted=True)


def draw_interval(panel: Panel, estimate: float, corrected: float, lower: float, upper: float) -> None:
    """What was observed, with its corrected estimate and its confidence interval unless they are NaN."""
    axis = panel.sheet.axis
    if not np.isnan(lower + upper):
        panel.draw("interval", [0.5, 0.5], [lower, upper], Pen(ACCENT, width=1.6))
        for limit in (lower, upper):
            if axis.low <= limit <= axis.high:
                panel.draw("limit", [0.42, 0.58], [limit, limit], Pen(ACCENT, width=1.2))
    _mark_overflow(panel, np.array([lower, estimate, upper]), ACCENT, counted=False)
    if axis.low <= estimate <= axis.high:
        # The interval belongs to a corrected estimate, so the observed one then stands aside.
        across = 0.5 if np.isnan(corrected) else 0.5 - 11 / panel.sheet.width
        panel.symbol("estimate", across, estimate, 3.4 * _CIRCLE, Pen(WHITE, width=0.7), ACCENT)
    if axis.low <= corrected <= axis.high:
        panel.symbol("corrected", 0.5, corrected, 3.8 * _CIRCLE[::4], Pen(ACCENT, width=1.1), WHITE)


def draw_prediction(panel: Panel, value: float) -> None:
    """A dashed line at what the tree predicts."""
    if panel.sheet.axis.low <= value <= panel.sheet.axis.high:
        panel.draw("prediction", [0.04, 0.96], [value, value], Pen(SLATE, (0, (3, 2.5)), 0.6))


def draw_curve(panel: Panel, curve: Steps, times: Axis, mark_time: bool) -> None:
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
        censored = np.flatnonzero(curve.censored)
        _, distinct = np.unique((places[censored] * _RESOLUTION / 3).round(), return_index=True)
        for at in censored[distinct].tolist():
            panel.symbol("censored", places[at], curve.survival[at], tick, Pen(ACCENT, width=0.45), None)


def _across(times: Axis, values: Floats | float) -> Floats:
    return 0.05 + 0.9 * times.share(values)


def draw_time_axis(panel: Panel, times: Axis, colour: str) -> None:
    """Ticks under a panel, as many as have room."""
    sheet = panel.sheet
    for most in (4, 3, 2, 1):
        labels = {value: sheet.text("tick", text, colour) for value, text in times.ticks(most).items()}
        room = np.diff(sheet.x(_across(times, np.array(list(labels))))).min(initial=np.inf)
        if room > 1.5 * max((label.width for label in labels.values()), default=0) + 2:
            break
    for value, label in labels.items():
        across = float(_across(times, value))
        panel.draw("grid", [across, across], [0, 1], GRID)
        panel.write_under(label, across)
