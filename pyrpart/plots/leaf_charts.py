"""The small charts in the leaves, each drawn from numbers that are worked out elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.plots.canvas import ACCENT
from pyrpart.plots.palettes import WHITE, is_dark, tint
from pyrpart.plots.panels import GRID, SLATE, Axis, Panel
from pyrpart.plots.pieces import Pen

#: A panel is an inch or two high, so a finer grid than this would only make a vector picture heavy.
_RESOLUTION = 300

_TURNS = np.linspace(0, 2 * np.pi, 17)
_CIRCLE = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
_ARROW_UP = np.array([[-3, 0], [0, -5], [3, 0]], np.float64)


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


class Steps(NamedTuple):
    """A survival curve with its limits, and whether a row is censored at each time."""

    time: Floats
    survival: Floats
    lower: Floats
    upper: Floats
    censored: Floats


def _percentage(share: float) -> str:
    """A share that rounds to none or all, and is not, says so."""
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def draw_stacked_bar(panel: Panel, share: float, colour: str, other_colour: str) -> None:
    """The share of one of two classes, under that of the other."""
    panel.box("bar", (0.16, 0.84), 0, share, Pen(), colour)
    panel.box("bar", (0.16, 0.84), share, 1, Pen(), other_colour)
    inside = share >= 0.5
    label = panel.sheet.text(
        "share", _percentage(share), _ink_on_bar(colour if inside else other_colour), 0.85
    )
    panel.write(label, 0.5, float(panel.sheet.y(share)) + (label.height / 2 + 1.5) * (1 if inside else -1))


def _ink_on_bar(fill: str) -> str:
    return WHITE if is_dark(fill, 130) else "#000000"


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


def draw_interval(panel: Panel, estimate: float, lower: float, upper: float) -> None:
    """An estimate with its confidence interval, if it has one."""
    axis = panel.sheet.axis
    if not np.isnan(lower + upper):
        panel.draw("interval", [0.5, 0.5], [lower, upper], Pen(ACCENT, width=1.6))
        for limit in (lower, upper):
            if axis.low <= limit <= axis.high:
                panel.draw("limit", [0.42, 0.58], [limit, limit], Pen(ACCENT, width=1.2))
    _mark_overflow(panel, np.array([lower, estimate, upper]), ACCENT, counted=False)
    if axis.low <= estimate <= axis.high:
        panel.symbol("estimate", 0.5, estimate, 3.4 * _CIRCLE, Pen(WHITE, width=0.7), ACCENT)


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
