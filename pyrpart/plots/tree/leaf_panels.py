"""The small chart under one leaf: its axis, and its bars, box plot, interval or survival curve."""

import math
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike

from pyrpart.analysis.survival.curves import Curve
from pyrpart.common.arrays import Floats
from pyrpart.plots.box_colours import WHITE, ink, ink_on, tint
from pyrpart.plots.canvas import ACCENT
from pyrpart.plots.lettering import EM, Font, shortened
from pyrpart.plots.tree.artists import Mark, Pen, Piece, text_piece
from pyrpart.plots.tree.own_style import percentage

#: In layout units: the height of a panel, the space above it, and that inside its top and bottom edges.
_HEIGHT = 120.0
_CLEARANCE = 2.0
_INSET = 6.0
_BACKGROUND = "#F3F5F7"
_GRID = Pen("#D9DEE3", width=0.5)
#: The colour of outlines and figures inside a panel, whose background is always pale.
SLATE = "#33404D"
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


def outliers_of(values: Floats, box: tuple[float, ...]) -> Floats:
    return np.sort(values[(values < box[0]) | (values > box[-1])])


def draw_share(panel: Panel, share: float, colour: str, other_colour: str | None) -> None:
    """The share of one of two classes and, if it has a colour, that of the other above it."""
    high = panel.axis.high
    panel.box("bar", 0.16, 0.84, 0, share, Pen(), colour)
    if other_colour:
        panel.box("bar", 0.16, 0.84, share, high, Pen(), other_colour)
    inside = share >= high / 2
    behind = colour if inside else other_colour or _BACKGROUND
    label = panel.text("share", percentage(share, high), ink_on(behind, is_bar=True), 0.85)
    panel.write(label, 0.5, panel.y(share) + (label.height / 2 + 1.5) * (1 if inside else -1))


def draw_bars(panel: Panel, shares: Floats, colours: list[str]) -> None:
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
                label = panel.text("beyond", f"{beyond.sum():,}", SLATE, 0.65)
                panel.write(label, 0.5 + (4 + label.width / 2) / panel.width, panel.y(edge) - direction)


def draw_box(panel: Panel, values: Floats, box: tuple[float, ...]) -> None:
    low_whisker, low_hinge, median, high_hinge, high_whisker = box
    outline = Pen(SLATE, width=0.7)
    for hinge, whisker in ((low_hinge, low_whisker), (high_hinge, high_whisker)):
        panel.draw("whisker", [0.5, 0.5], [hinge, whisker], outline)
        panel.stroke("whisker", 0.42, 0.58, whisker, outline)
    panel.box("box", 0.27, 0.73, low_hinge, high_hinge, outline, tint(ACCENT, 0.4))
    panel.stroke("median", 0.27, 0.73, median, Pen(SLATE, width=1.6))
    outliers = outliers_of(values[panel.axis.holds(values)], box)
    _, distinct = np.unique((panel.axis.share(outliers) * _RESOLUTION).round(), return_index=True)
    for value in outliers[distinct].tolist():
        panel.symbol("outlier", 0.5, value, 1.3 * _CIRCLE, Pen(), SLATE + "99")
    _mark_overflow(panel, values, SLATE, counted=True)


def draw_interval(panel: Panel, estimate: float, corrected: float, lower: float, upper: float) -> None:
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


def draw_time_axis(panel: Panel, times: Axis) -> None:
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


def draw_curve(panel: Panel, curve: Curve, times: Axis, mark_time: bool) -> None:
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
