"""A tree over a row of charts, one for each leaf."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.model.model import Model
from pyrpart.plots.canvas import ACCENT
from pyrpart.plots.drawing import draw
from pyrpart.plots.highlight import route_of
from pyrpart.plots.labels import Labels
from pyrpart.plots.leaf_charts import (
    Box,
    Steps,
    draw_bars,
    draw_box,
    draw_curve,
    draw_interval,
    draw_prediction,
    draw_stacked_bar,
    draw_time_axis,
)
from pyrpart.plots.margins import Legend
from pyrpart.plots.options import Options, per_node, wording_of
from pyrpart.plots.options.declaring import Colours
from pyrpart.plots.palettes import WHITE, distinct_colours, ink, node_colours, tint
from pyrpart.plots.panels import Axis, Panel, Sheet
from pyrpart.plots.stacks import ends
from pyrpart.rbase.colours import to_hex
from pyrpart.text.captions import Captions, captions
from pyrpart.text.outcomes import Classes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: More classes than this cannot be told apart, so the rarest of those that no node predicts share a bar.
_MOST_BARS = 30
_PALE = "#C9CFD6"
#: In layout units: the width that the panels of a small tree share, and the most that one of them gets.
_ROW_WIDTH = 520
_WIDEST_PANEL = 120


@dataclass(frozen=True)
class Charts:
    """A panel for each leaf that is drawn, from left to right."""

    panels: list[Panel]
    #: The colour of each node's box.
    fill: list[str]
    legend: Legend = ()


def _panels(axis: Axis, count: int, least_width: float, options: Options) -> list[Panel]:
    sheet = Sheet(axis, max(least_width, min(_ROW_WIDTH / count, _WIDEST_PANEL)), options["family"])
    return [Panel(sheet) for _ in range(count)]


def _class_colours(table: Classes, class_col: Colours) -> list[str]:
    count = len(table.names)
    if class_col is not None:
        return [to_hex(each, "class_col") or WHITE for each in map(per_node(class_col), range(count))]
    if count == 2:
        return [ACCENT if at == table.event else _PALE for at in range(count)]
    return distinct_colours(count)


def class_charts(shares: Floats, table: Classes, title: str, class_col: Colours, options: Options) -> Charts:
    """Bars for ``shares``, which has a row for each leaf and a column for each class."""
    names = table.names
    colours = _class_colours(table, class_col)
    if len(names) > _MOST_BARS:
        is_predicted = np.isin(np.arange(table.counts.shape[1]), table.fitted)
        ranked = np.lexsort((-table.counts[0], ~is_predicted))
        kept = np.sort(ranked[: _MOST_BARS - 1]).tolist()
        if class_col is None:
            own = dict(zip(kept, distinct_colours(len(kept)), strict=True))
            colours = [own.get(at, _PALE) for at in range(len(names))]
        shares = np.column_stack([shares[:, kept], np.delete(shares, kept, axis=1).sum(axis=1)])
        legend = [*((names[at], colours[at]) for at in kept), (f"{len(names) - len(kept):,} others", _PALE)]
    else:
        legend = list(zip(names, colours, strict=True))
    width = 44 if len(names) == 2 else min(30 + 5 * len(legend), _WIDEST_PANEL)
    # Many classes may all be small. These ends of the axis divide into four round steps.
    highest = np.nan_to_num(shares).max()
    high = next(each for each in (0.2, 0.4, 0.6, np.inf) if highest <= each)
    panels = _panels(
        Axis(title, 0, 1 if len(names) == 2 else min(high, 1), percent=True), len(shares), width, options
    )
    for panel, row in zip(panels, shares, strict=True):
        if np.isnan(row).any():
            continue
        if len(names) == 2:
            draw_stacked_bar(panel, row[table.event], colours[table.event], colours[1 - table.event])
        else:
            draw_bars(panel, row, [colour for _, colour in legend])
    # The legend of a stacked bar reads from the top down, as the bar does.
    legend = legend[::-1] if len(names) == 2 and table.event == 0 else legend
    return Charts(panels, [tint(colours[at], 0.35) for at in table.fitted.tolist()], legend)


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


def _with_predictions(fit: Model, panels: list[Panel], predicted: Floats, options: Options) -> Charts:
    for panel, value in zip(panels, predicted.tolist(), strict=True):
        draw_prediction(panel, value)
    return Charts(panels, node_colours(fit, event=options["event"]).nodes)


def box_charts(
    fit: Model, boxes: Sequence[Box | None], predicted: Floats, axis: Axis, options: Options
) -> Charts:
    panels = _panels(axis, len(boxes), 46, options)
    for panel, box in zip(panels, boxes, strict=True):
        if box is not None:
            draw_box(panel, box)
    return _with_predictions(fit, panels, predicted, options)


def interval_charts(fit: Model, intervals: Floats, predicted: Floats, axis: Axis, options: Options) -> Charts:
    """``intervals`` has a row for each leaf: the estimate, then its lower and upper limits."""
    panels = _panels(axis, len(intervals), 44, options)
    for panel, interval in zip(panels, intervals.tolist(), strict=True):
        draw_interval(panel, *interval)
    return _with_predictions(fit, panels, predicted, options)


def curve_charts(fit: Model, curves: Sequence[Steps], mark_time: bool, options: Options) -> Charts:
    times = np.concatenate([[0.0], *(curve.time for curve in curves)])
    time_axis = Axis("Time", times.min(), times.max() if np.ptp(times) else 1)
    panels = _panels(Axis("Survival", percent=True), len(curves), 76, options)
    for panel, curve in zip(panels, curves, strict=True):
        draw_time_axis(panel, time_axis, ink())
        if len(curve.time):
            draw_curve(panel, curve, time_axis, mark_time)
    return Charts(panels, node_colours(fit).nodes)


def _text(fit: Model, options: Options) -> Captions:
    """The variable at each fork, the condition on each branch, and the prediction in each leaf."""
    wording = wording_of({**options, "extra": 0})
    text = captions(fit, **wording)
    given = options["digits"] is not None
    values = captions(fit, type=1, extra=0, digits=wording.get("digits", -3), varlen=options["varlen"]).node
    text = replace(text, node=np.where(ends(fit, options["max_depth"]), values, text.node).tolist())
    if given:
        return text
    plain = captions(fit, **wording, digits=-5)
    return Captions(text.node, _plainer(text.left, plain.left), _plainer(text.right, plain.right))


def _plainer(usual: list[str], plain: list[str]) -> list[str]:
    """15743 for rpart.plot's 16e+3, which sits oddly over a plain axis, unless that loses digits."""
    return [
        other if "e+" in text and len(other) >= len(text) - len("e+3") else text
        for text, other in zip(usual, plain, strict=True)
    ]


def draw_party(
    fit: Model, charts: Charts, sizes: Sequence[int], options: Options, ax: "Axes | None"
) -> "Axes":
    """Draw the tree over its charts. ``sizes`` are the numbers of rows that they show."""
    text = _text(fit, options)
    nodes = list(text.node)
    fill: list[str | None] = [WHITE] * len(nodes)
    pieces = {}
    leaves = np.flatnonzero(ends(fit, options["max_depth"])).tolist()
    for leaf, panel, size in zip(leaves, charts.panels, sizes, strict=True):
        nodes[leaf] += f"\n\nn = {size:,}"
        fill[leaf] = charts.fill[leaf]
        pieces[leaf] = panel.piece()
    axis = charts.panels[0].sheet.axis_labels()
    labels = Labels(replace(text, node=nodes), fill, route=route_of(fit, options), charts=pieces, axis=axis)
    return draw(fit, labels, options, ax, charts.legend)[0]
