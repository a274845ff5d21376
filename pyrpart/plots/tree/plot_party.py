"""A tree with a chart of the outcomes in each leaf, as partykit draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from pyrpart.analysis.cases import observe
from pyrpart.analysis.leaf_report import cases_if_any, leaf_table, totals_of
from pyrpart.analysis.survival.kaplan_meier import curves_for
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import match_choice
from pyrpart.inference.confusion import share
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.plots.canvas import ACCENT
from pyrpart.plots.options import Options, PartyOptions, per_node, settled, wording_of
from pyrpart.plots.options.declaring import Colours, takes
from pyrpart.plots.palettes import WHITE, distinct_colours, ink, node_colours, tint
from pyrpart.plots.tree.boxes import Labels, ends
from pyrpart.plots.tree.drawing import check_size, draw
from pyrpart.plots.tree.highlight import route_of
from pyrpart.plots.tree.leaf_charts import (
    Axis,
    Box,
    Panel,
    Sheet,
    Steps,
    draw_bars,
    draw_box,
    draw_curve,
    draw_interval,
    draw_prediction,
    draw_stacked_bar,
    draw_time_axis,
)
from pyrpart.plots.tree.margins import Legend
from pyrpart.rbase.colours import to_hex
from pyrpart.text.extra_figures import Classes, classes
from pyrpart.text.picture_labels import Captions, captions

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


if TYPE_CHECKING:
    from matplotlib.axes import Axes

Chart = Literal["auto", "bars", "box", "interval", "curve"]

#: The defaults that it changes.
_PARTY = {
    "nn": True,
    "nn_font": 1,
    "nn_border_col": "#8A949E",
    "border_col": "#8A949E",
    "branch_col": "#8A949E",
    "branch_lwd": 1.25,
    "split_font": 1,
    "split_cex": 0.95,
    "facsep": ", ",
    "ge": " ≥ ",
    "gap": 1.2,
}
_FIXED = {"type": 5, "fallen_leaves": True}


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


def _boxes(fit: Model, cases: Cases, leaves: Ints) -> list[Box | None]:
    amount, exposure = fit.splitter.outcomes(cases.frame)
    rows = np.flatnonzero(cases.weights > 0)
    rows = rows[np.argsort(cases.position[rows], kind="stable")]
    starts, stops = cases.position[rows].searchsorted([leaves, leaves + 1])
    boxes: list[Box | None] = []
    for own in map(rows.__getitem__, map(slice, starts, stops)):
        if not len(own):
            boxes.append(None)
            continue
        weights = cases.weights[own] * exposure[own]
        size = cases.weights[own].sum() if cases.weights_are_counts else len(own)
        boxes.append(tukey_box(amount[own] / exposure[own], weights / weights.sum() * size))
    return boxes


def _pooled(fit: Model, cases: Cases, leaves: Ints) -> Cases:
    """The cases, with those below ``max_depth`` moved up to the node that is drawn for them."""
    tree = fit.tree
    drawn = np.arange(len(tree))
    for _ in range(tree.depth.max() - tree.depth[leaves].max()):
        drawn = np.where(tree.depth[drawn] > tree.depth[leaves].max(), tree.parent[drawn], drawn)
    return replace(cases, position=drawn[cases.position])


def _charts_for(fit: Model, cases: Cases | None) -> list[str]:
    """The kinds of chart that suit a tree, the best first."""
    method = fit.splitter
    interval = ["interval"] if method.interval_name else []
    if method.has_classes:
        return ["bars", *interval]
    if method.is_survival or (cases is not None and cases.frame.response.kind == "surv"):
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
    """The leaves of one picture, and the rows that their charts show."""

    def __init__(self, fit: Model, cases: Cases | None, options: Options) -> None:
        self.fit = fit
        self.options = options
        self.at = np.flatnonzero(ends(fit, options["max_depth"]))
        self.cases = cases and _pooled(fit, cases, self.at)
        sizes = (
            fit.tree.n if self.cases is None else np.bincount(self.cases.position, minlength=len(fit.tree))
        )
        self.sizes: list[int] = sizes[self.at].tolist()

    def rows(self) -> Cases:
        """The rows, for a chart that cannot be drawn from what a saved model remembers."""
        return self.cases or observe(self.fit, None, None, "error", "plot_party without data=")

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

    def bars(self, event: Any, class_col: Colours) -> Charts:
        table = classes(self.fit, event)
        method = self.fit.splitter.classes
        assert method is not None
        shares = table.probabilities
        if self.cases is not None:
            counts = totals_of(self.fit, self.cases).sums
            counts = counts * method.prior_factors(counts.sum(axis=0))
            shares = share(counts, counts.sum(axis=1, keepdims=True))
            # New rows may be of a class that was declared, and that no training row had.
            if shares[self.at, len(table.names) :].any():
                table = replace(table, names=[str(label) for label in method.labels])
        title = "Share of rows" if method.prior_from_data else "Share under the priors"
        return class_charts(shares[self.at, : len(table.names)], table, title, class_col, self.options)

    def boxes(self, log: bool, ylim: tuple[float, float] | None) -> Charts:
        cases = self.rows()
        boxes = _boxes(self.fit, cases, self.at)
        drawn = [box for box in boxes if box is not None]
        predicted = self._predicted()
        whiskers = np.array([(box.low_whisker, box.high_whisker) for box in drawn])
        outliers = np.concatenate([np.empty(0), *(box.outliers for box in drawn)])
        title = self.fit.recipe.response_label + self._offset_note()
        axis = value_axis(title, np.append(whiskers, predicted), outliers, log, ylim)
        return box_charts(self.fit, boxes, predicted, axis, self.options)

    def intervals(self, level: float, event: Any, log: bool, ylim: tuple[float, float] | None) -> Charts:
        fit = self.fit
        method = fit.splitter
        table = leaf_table(fit, self.cases if fit.tree.is_leaf[self.at].all() else self.rows(), level, event)
        table = table.reindex(fit.tree.number[self.at])
        intervals = table[["observed", "lower", "upper"]].to_numpy(np.float64)
        if not method.has_classes:
            predicted = self._predicted()
            title = method.axis_label or f"Mean {fit.recipe.response_label}{self._offset_note()}"
        elif method.event_position(event) is None:
            raise ValueError(
                'chart="interval" shows one class, and this tree has more than two. Name it with event=.'
            )
        else:
            figures = classes(fit, event)
            predicted = figures.probabilities[self.at, figures.event]
            title = f"Share of {figures.names[figures.event]}"
        axis = value_axis(title, np.append(intervals[:, 0], predicted), intervals[:, 1:], log, ylim)
        return interval_charts(fit, intervals, predicted, axis, self.options)

    def curves(self, level: float, mark_time: bool) -> Charts:
        curves = curves_for(self.rows(), zip(self.at, self.at + 1, strict=True), level, "log")
        steps = [Steps(each.time, each.survival, each.lower, each.upper, each.n_censor) for each in curves]
        return curve_charts(self.fit, steps, mark_time, self.options)

    def _predicted(self) -> Floats:
        """What each leaf predicts, or NaN if the method does not say that it is on the response's scale."""
        return self.fit.tree.value[self.at, 0] + (0 if self.fit.splitter.interval_name else np.nan)

    def _offset_note(self) -> str:
        if not self.fit.recipe.offsets:
            return ""
        return {"added": " less the offset", "multiplies": " per unit of exposure", None: ""}[
            self.fit.splitter.offset_role
        ]


@takes(PartyOptions, _PARTY)
def plot_party(
    fit: Model,
    data: Any = None,
    *,
    weights: Any = None,
    unseen: Unseen = "error",
    chart: Chart = "auto",
    event: Any = None,
    class_col: Colours = None,
    level: float = 0.95,
    ylim: tuple[float, float] | None = None,
    log: bool = False,
    mark_time: bool = True,
    ax: "Axes | None" = None,
    **options: Unpack[PartyOptions],
) -> "Axes":
    """Draw a tree with a small chart in each leaf, on one scale, as R's ``plot(as.party(fit))`` does.

    Parameters
    ----------
    fit : Rpart
    data : DataFrame, optional
        The rows to chart, with their outcomes, such as a validation set. By default, the training rows.
        A saved model has none, and needs them for box plots and curves.
    weights, unseen
        For ``data``, as in `evaluate`.
    chart : {"auto", "bars", "box", "interval", "curve"}
        ``"auto"`` is bars for classes, box plots for numbers, Kaplan-Meier curves for survival, and the
        estimate with its confidence interval for rates, and for amounts that are mostly 0.
    event : class label, optional
        The class whose share is written on a bar, or given an interval. By default the second of two.
    class_col : list of colours, optional
        One for each class.
    level : float, default 0.95
        The confidence of intervals, and of the limits of curves.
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
        the charts show, and of which rows.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from pyrpart import datasets, plot_party, rpart
    >>> fit = rpart("survived ~ sex", datasets.load("ptitanic"))
    >>> [text.get_text() for text in plot_party(fit).texts if text.get_label() == "share"]
    ['19%', '73%']
    """
    look = settled({**_PARTY, **options, **_FIXED, "event": event})
    check_size(fit, look)
    fit.splitter.event_position(event)  # Refuses one that is no class of this tree.
    leaves = _Leaves(fit, cases_if_any(fit, data, weights, unseen), look)
    suitable = _charts_for(fit, leaves.cases)
    kind = suitable[0] if chart == "auto" else match_choice("For this tree, chart", chart, suitable)
    if kind in ("bars", "curve") and (log or ylim is not None):
        raise ValueError(
            'ylim and log are for box plots and intervals. Leave them out, or use chart="interval".'
        )

    dashes = " Dashes mark the prediction." if fit.splitter.interval_name else ""
    if kind == "bars":
        charts = leaves.bars(event, class_col)
        caption = f"Classes of {fit.recipe.response_label} in {leaves.source()}."
    elif kind == "box":
        charts = leaves.boxes(log, ylim)
        caption = f"Box plots of {leaves.source()}.{dashes}"
    elif kind == "interval":
        charts = leaves.intervals(level, event, log, ylim)
        caption = f"Observed in {leaves.source()}, with {100 * level:g}% intervals.{dashes}"
    else:
        charts = leaves.curves(level, mark_time)
        caption = (
            f"Kaplan-Meier curves over time, with {100 * level:g}% limits, from {leaves.source()}.\n"
            f"Each box gives {fit.splitter.estimate_phrase}."
        )
    if look["sub"] is None:
        look["sub"] = caption
    return draw_party(fit, charts, leaves.sizes, look, ax)
