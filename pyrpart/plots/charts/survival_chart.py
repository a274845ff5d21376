"""Kaplan-Meier curves by leaf, with the numbers at risk below them."""

import re
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.checks import positive_count
from pyrpart.plots.canvas import axes_or_new
from pyrpart.plots.charts.analysis_charts import BESIDE, SERIES, finish_axes, literal_legend
from pyrpart.plots.lettering import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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

    def write(text: str, x: float, line: int, shift: float = 0, **look: Any) -> None:
        offset = (shift, -_TABLE_TOP - _LINE_HEIGHT * line)
        ax.annotate(
            text,
            (x, 0),
            offset,
            ax.get_xaxis_transform(),
            "offset points",
            annotation_clip=False,
            fontsize="small",
            **look,
        )

    # The names stand clear of half the widest number, at some 3 points for half a digit.
    clear = -8 - 3 * len(f"{table.to_numpy().max():,}")
    write("At risk", low, 0, clear, ha="right", fontweight="bold")
    for line, (node, colour) in enumerate(colours.items(), 1):
        write(f"Node {node}", low, line, clear, ha="right", color=colour)
        for time, count in table.loc[node].items():
            write(f"{count:,}", time, line, ha="center", color=colour)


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
    ax = axes_or_new(ax, (9.5, max(4.4 + table_height, legend_height)))

    shade = len(shown) <= 3 if shade is None else shade
    lines = []
    for at, node in enumerate(shown.index):
        turn, colour = divmod(at, len(SERIES))
        look = {"color": SERIES[colour], "linestyle": ("-", "--", ":")[turn % 3]}
        lines.append(_draw_curve(ax, table.xs(node), look, shade, mark))
    title = f"The {len(shown)} largest of {len(leaves):,} leaves" if len(shown) < len(leaves) else "Node"
    literal_legend(ax, list(zip(lines, texts, strict=True)), title=title, fontsize="small", **BESIDE)
    ax.margins(x=0.01)
    ax.set_ylim(-0.02, 1.02)
    if at_risk is not None and lines:
        # Long numbers need their ticks further apart.
        ax.locator_params("x", nbins=10 if shown["n"].max() < 1000 else 5, steps=[1, 2, 5, 10])
        _write_at_risk(
            ax, at_risk, {node: line.get_color() for node, line in zip(shown.index, lines, strict=True)}
        )
    finish_axes(ax, *titles)
    return ax


def plot_hazard_ratios(table: pd.DataFrame, reference: int, ax: "Axes | None") -> "Axes":
    """A forest plot, with a line for each leaf. A ratio of 0 or infinity has no mark."""
    ax = axes_or_new(ax, (6.4, 1.2 + 0.35 * len(table)))
    shown = table.where(table.isin([0, np.inf]) == 0)
    lines = np.arange(len(table))
    ax.axvline(1, color="0.6", linewidth=0.8)
    ax.hlines(lines, shown["lower"], shown["upper"], color=SERIES[0])
    ax.plot(shown.get("corrected", shown["hazard_ratio"]), lines, "o", color=SERIES[0])
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.set_yticks(lines, [f"Node {node}" for node in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    finish_axes(
        ax, f"{'Corrected hazard' if 'corrected' in table else 'Hazard'} ratio to node {reference}", None
    )
    return ax
