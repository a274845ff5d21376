"""Pictures of the analyses, survival curves among them. Each is drawn from a result's tables."""

import re
import textwrap
from collections.abc import Callable, Mapping
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import positive_count
from pyrpart.model.cp_table import one_se_threshold
from pyrpart.plots import canvas
from pyrpart.plots.canvas import ABOVE, ACCENT, BESIDE, GREY, PALE, WARM
from pyrpart.plots.lettering import folded, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: Mostly Okabe and Ito's colours, which colour-blind readers can tell apart.
SERIES = (
    ACCENT,
    WARM,
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#222222",
    "#7B3294",
    "#8C510A",
    "#999999",
)
#: More lines or points than these would run together, or make a vector picture heavy.
_MOST_LINES = 100
_MOST_LEAVES = 1000
#: More named rows than this would not fit on a page.
_MOST_NAMED = 25


def plot_repeats(cptable: pd.DataFrame, xerror: pd.DataFrame, axes: Any) -> "Figure":
    figure, (left, right) = canvas.panels_or_new(axes, 2, (10, 4.2))
    sizes = cptable["nsplit"].to_numpy()
    left.plot(sizes, xerror.head(_MOST_LINES).T, color=PALE, linewidth=0.7)[0].set_label("One repeat")
    left.plot(sizes, cptable["xerror"], color=ACCENT, label="Mean", **canvas.line_style(len(sizes)))
    threshold = one_se_threshold(cptable["xerror"].to_numpy(), cptable["xstd"].to_numpy())
    left.axhline(threshold, color=GREY, linestyle=":", label="Least mean + 1 SE")
    canvas.literal_legend(left, loc="upper right")
    canvas.finish_axes(left, "Number of splits", "Cross-validated relative error", whole=True)

    chosen = cptable[cptable["min"] + cptable["1se"] > 0]
    width = 0.4 * max(1, np.ptp(chosen["nsplit"].to_numpy()) / 60)
    right.bar(chosen["nsplit"] - width / 2, chosen["1se"], width, color=WARM, label="Within 1 SE")
    right.bar(chosen["nsplit"] + width / 2, chosen["min"], width, color=ACCENT, label="Least error")
    right.margins(x=0.1, y=0.2)
    right.set_yticks([tick for tick in right.get_yticks() if tick <= min(1, right.get_ylim()[1])])
    right.yaxis.set_major_formatter("{x:.0%}")
    canvas.literal_legend(right, loc="upper right", ncols=2)
    canvas.finish_axes(right, "Number of splits chosen", "Share of repeats", whole=True)
    return figure


def plot_stability(
    variables: pd.DataFrame, importance: pd.DataFrame, words: Mapping[str, str], axes: Any
) -> "Figure":
    places = np.arange(len(variables))
    names = [folded(words[name], 44, 3) for name in variables.index]
    figure, (left, right) = canvas.panels_or_new(axes, 2, canvas.size_for_bars(names, 9))
    canvas.named_rows(left, names).set_xlim(0, 1)
    left.barh(places, variables["used"], 0.7, color=PALE, label="In any split")
    left.barh(places, variables["root"], 0.7, color=ACCENT, label="At the root")
    left.xaxis.set_major_formatter("{x:.0%}")
    canvas.literal_legend(left, **ABOVE)
    canvas.finish_axes(left, "Share of resampled trees", None)

    quartiles = importance[variables.index].quantile([0.25, 0.75]).to_numpy()
    right.hlines(places, *quartiles, color=ACCENT, linewidth=5, label="Half of trees")
    right.hlines(places, variables["2.5%"], variables["97.5%"], color=ACCENT, linewidth=1, label="95%")
    right.plot(variables["fit"], places, "D", color=WARM, markersize=5, clip_on=False, label="This fit")
    canvas.named_rows(right, [""] * len(names)).set_xlim(left=0)
    canvas.literal_legend(right, **ABOVE)
    canvas.finish_axes(right, "Importance (% of total)", None)
    return figure


def plot_depths(
    curves: pd.DataFrame, spread: pd.Series | None, best: int, measure: str, ax: "Axes | None"
) -> "Axes":
    ax = canvas.axes_or_new(ax)
    training, validation = curves.to_numpy().T
    ax.plot(curves.index, training, color=GREY, label="Training", **canvas.line_style(len(curves)))
    ax.plot(curves.index, validation, color=ACCENT, label="Validation", **canvas.line_style(len(curves)))
    if spread is not None:
        limits = validation - spread, validation + spread
        ax.fill_between(curves.index, *limits, color=PALE, alpha=0.4, label="± 1 standard error")
    ax.axvline(best, color=WARM, linestyle=":", label="Least validation error")
    canvas.literal_legend(ax)
    canvas.finish_axes(ax, "Depth allowed", measure.capitalize(), whole=True)
    return ax


def plot_roc(roc: pd.DataFrame, by_class: pd.DataFrame, ax: "Axes | None") -> "Axes":
    classes = by_class.dropna(subset="auc").nlargest(len(SERIES), "n")
    ax = canvas.axes_or_new(ax, (5, 5) if len(classes) == 1 else (7.4, 4.8))
    lines = []
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    for (label, auc), colour in zip(classes["auc"].items(), SERIES, strict=False):
        _, false, true = roc[roc.index == label].to_numpy().T
        [line] = ax.plot(false, true, color=colour, **canvas.line_style(len(true) * len(classes) ** 2))
        lines.append((line, f"{shortened(str(label), 24)} (AUC {auc:.3f})"))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    # A curve may pass through any corner, so the legend stays outside.
    canvas.literal_legend(ax, lines, **(ABOVE if len(lines) == 1 else BESIDE))
    canvas.finish_axes(ax, "False positive rate", "True positive rate")
    return ax


def _estimate_column(leaves: pd.DataFrame) -> str:
    """What a table's limits go with."""
    return "corrected" if "corrected" in leaves and leaves["corrected"].notna().any() else "observed"


def plot_calibration(leaves: pd.DataFrame, ax: "Axes | None") -> "Axes":
    ax = canvas.axes_or_new(ax, (5, 4.8))
    estimate = _estimate_column(leaves)
    leaves = leaves.nlargest(_MOST_LEAVES, "share").dropna(subset=estimate)
    predicted = leaves["prediction"]
    sizes = 10 + 80 * leaves["share"] / leaves["share"].max()
    ax.scatter(predicted, leaves[estimate], sizes, color=ACCENT, edgecolors="white", linewidths=0.5, zorder=3)
    points = leaves[["prediction", estimate]].to_numpy()
    ends = np.append(points, leaves[["lower", "upper"]])
    if np.ptp(predicted.to_numpy()):
        # The interval of a tiny leaf must not squeeze the others into a corner.
        ends = ends.clip(points.min() - np.ptp(points), points.max() + np.ptp(points))
    low, high = canvas.with_margin(np.nanmin(ends), np.nanmax(ends))
    ax.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    ax.vlines(predicted, leaves["lower"], leaves["upper"], color=PALE, linewidth=1.5)
    for beyond, edge, arrow in ((leaves["lower"] < low, low, "v"), (leaves["upper"] > high, high, "^")):
        if beyond.any():
            ax.plot(predicted[beyond], np.full(beyond.sum(), edge), arrow, color=PALE, clip_on=False)
    ax.axline((low, low), slope=1, color=GREY, linestyle=":", linewidth=1)
    ax.locator_params(nbins=5)
    canvas.finish_axes(ax, "Predicted in the leaf", f"{estimate.capitalize()} in the leaf, with 95% interval")
    return ax


def plot_leaf_report(leaves: pd.DataFrame, outcome: str, ax: "Axes | None") -> "Axes":
    """The largest leaves, each on a line with its rule."""
    shown = leaves[leaves["share"].rank(method="first", ascending=False) <= _MOST_NAMED]
    ax = canvas.named_rows(ax, [folded(f"{node}: {rule}", 50, 4) for node, rule in shown["rule"].items()])
    places = np.arange(len(shown))
    predicted = shown["probability" if "probability" in shown else "prediction"]
    ax.plot(predicted, places, "D", color=WARM, markersize=4, zorder=3, label="Predicted")
    if "observed" in shown:
        estimate = _estimate_column(shown)
        ax.plot(shown[estimate], places, "o", color=ACCENT, markersize=7, label=estimate.capitalize())
        ax.hlines(places, shown["lower"], shown["upper"], color=PALE, linewidth=2, zorder=1, label="Interval")
    canvas.literal_legend(ax, **ABOVE)
    part = f"The {len(shown)} largest of {len(leaves):,} leaves" if len(shown) < len(leaves) else None
    canvas.finish_axes(ax, folded(outcome, 60), part)
    return ax


def plot_candidates(candidates: pd.DataFrame, words: Mapping[str, str], ax: "Axes | None") -> "Axes":
    """One number's gain against its cut, or else the gains of the best predictors, a line for each."""
    allowed = candidates[candidates["allowed"]]
    best = allowed[allowed["best"]]
    ranked = allowed.groupby("variable")["gain"].max().nlargest(_MOST_NAMED).index
    if len(ranked) == 1 and "when" not in allowed and allowed["cut"].notna().all():
        ax = canvas.axes_or_new(ax)
        [every] = ax.plot(allowed["cut"], allowed["gain"], color=PALE, **canvas.line_style(len(allowed)))
        [winner] = ax.plot(best["cut"], best["gain"], "o", color=ACCENT)
        labels: tuple[str, str | None] = folded(words[ranked[0]], 60), "Gain"
    else:
        ax = canvas.named_rows(ax, [folded(words[name], 44, 3) for name in ranked])
        allowed, best = (each[each["variable"].isin(ranked)] for each in (allowed, best))
        [every] = ax.plot(allowed["gain"], ranked.get_indexer(allowed["variable"]), "|", color=PALE)
        [winner] = ax.plot(best["gain"], ranked.get_indexer(best["variable"]), "o", color=ACCENT)
        labels = "Gain", None
    every.set_rasterized(len(allowed) > _MOST_LEAVES)
    canvas.literal_legend(ax, [(every, "Each allowed split"), (winner, "The best")], **ABOVE)
    canvas.finish_axes(ax, *labels)
    return ax


# Kaplan-Meier curves by leaf, with the numbers at risk below them.

#: More steps than these cannot be told apart, and make a vector picture heavy.
_MOST_STEPS = 1000
#: In points: how far below the axis the numbers at risk start, which clears its labels, and each line.
_TABLE_TOP = 46
_LINE_HEIGHT = 13


def _draw_curve(ax: "Axes", curve: pd.DataFrame, look: dict[str, Any], shade: bool, mark: bool) -> Any:
    curve = curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), _MOST_STEPS)).round().astype(np.int64)]
    time = np.append(min(0.0, curve.index[0]), curve.index)
    survival, lower, upper = (np.append(1.0, curve[name].ffill()) for name in ("survival", "lower", "upper"))
    if shade:
        ax.fill_between(time, lower, upper, step="post", color=look["color"], alpha=0.13, linewidth=0)
    if mark:
        censored = curve.loc[curve["n_censor"] > 0, "survival"]
        ax.plot(censored.index, censored, "|", color=look["color"], markersize=6)
    return ax.step(time, survival, where="post", linewidth=1.6, **look)[0]


def _leaf_text(node: int, rule: str, n: int) -> str:
    """A legend's entry, in lines that keep each comparison whole."""
    glued = re.sub(r" (<|>=|≥) ", "\0\\1\0", f"{node}: {shortened(rule, 130)} (n={n:,})")
    return textwrap.fill(glued, 34, subsequent_indent="    ").replace("\0", " ")


def _write_at_risk(ax: "Axes", at_risk: Callable[[Floats], pd.DataFrame], colours: dict[int, str]) -> None:
    """A line of numbers for each curve, under the ticks of the time axis."""
    low, high = ax.get_xlim()
    times = np.array([tick for tick in ax.get_xticks() if low <= tick <= high])
    ax.set_xticks(times)
    table = at_risk(times)
    write = partial(ax.annotate, xycoords=ax.get_xaxis_transform(), textcoords="offset points", size="small")
    # The names stand clear of half the widest number, at some 3 points for half a digit.
    clear = -8 - 3 * len(f"{table.to_numpy().max():,}")
    write("At risk", (low, 0), (clear, -_TABLE_TOP), ha="right", fontweight="bold")
    for line, (node, colour) in enumerate(colours.items(), 1):
        y = -_TABLE_TOP - _LINE_HEIGHT * line
        write(f"Node {node}", (low, 0), (clear, y), ha="right", color=colour)
        for time, count in table.loc[node].items():
            write(f"{count:,}", (time, 0), (0, y), ha="center", color=colour)


def plot_curves(
    table: pd.DataFrame,
    leaves: pd.DataFrame,
    at_risk: Callable[[Floats], pd.DataFrame] | None,
    *,
    shade: bool | None,
    mark: bool,
    top: int,
    titles: tuple[str, str, str],
    ax: "Axes | None",
) -> "Axes":
    leaves = leaves[leaves.index.isin(table.index.unique("node"))]
    shown = leaves[leaves.index.isin(leaves["n"].nlargest(positive_count("top", top)).index)]
    texts = [_leaf_text(*leaf) for leaf in shown[["rule", "n"]].itertuples()]
    legend_height = 0.8 + sum(0.24 + 0.16 * text.count("\n") for text in texts)
    table_height = 0 if at_risk is None else _LINE_HEIGHT * (len(shown) + 1) / 72
    ax = canvas.axes_or_new(ax, (9.5, max(4.4 + table_height, legend_height)))

    shade = len(shown) <= 3 if shade is None else shade
    colours = dict(zip(shown.index, cycle(SERIES)))
    lines = []
    for at, node in enumerate(shown.index):
        look = {"color": colours[node], "linestyle": ("-", "--", ":")[at // len(SERIES) % 3]}
        lines.append(_draw_curve(ax, table.xs(node), look, shade, mark))
    title = f"The {len(shown)} largest of {len(leaves):,} leaves" if len(shown) < len(leaves) else "Node"
    canvas.literal_legend(ax, list(zip(lines, texts, strict=True)), title=title, fontsize="small", **BESIDE)
    ax.margins(x=0.01)
    ax.set_ylim(-0.02, 1.02)
    if at_risk is not None and lines:
        # Long numbers need their ticks further apart.
        ax.locator_params("x", nbins=10 if shown["n"].max() < 1000 else 5, steps=[1, 2, 5, 10])
        _write_at_risk(ax, at_risk, colours)
    canvas.finish_axes(ax, *titles)
    return ax


def plot_hazard_ratios(table: pd.DataFrame, reference: int, ax: "Axes | None") -> "Axes":
    """A forest plot, with a line for each leaf. A ratio of 0 or infinity has no mark."""
    ax = canvas.axes_or_new(ax, (6.4, 1.2 + 0.35 * len(table)))
    shown = table.where(table.isin([0, np.inf]) == 0)
    lines = np.arange(len(table))
    ax.axvline(1, color="0.6", linewidth=0.8)
    ax.hlines(lines, shown["lower"], shown["upper"], color=ACCENT)
    ax.plot(shown.get("corrected", shown["hazard_ratio"]), lines, "o", color=ACCENT)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.set_yticks(lines, [f"Node {node}" for node in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    ratio = "Corrected hazard ratio" if "corrected" in table else "Hazard ratio"
    canvas.finish_axes(ax, f"{ratio} to node {reference}", None)
    return ax
