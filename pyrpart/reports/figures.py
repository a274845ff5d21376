"""A report's pictures, as matplotlib figures of their own that pyplot never sees."""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.analysis.quality.gains import Gains
from pyrpart.model.model import Model
from pyrpart.plots.canvas import ACCENT, figure_of, font_families
from pyrpart.plots.charts.analysis_charts import PALE, WARM, finish_axes, literal_legend
from pyrpart.plots.lettering import shortened
from pyrpart.plots.tree.boxes import ends
from pyrpart.plots.tree.rpart_plot import rpart_plot
from pyrpart.rbase.numbers import format_number
from pyrpart.text.cut_digits import exact_ranges
from pyrpart.text.picture_labels import captions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: In inches: the widest tree whose text is still legible once it is shrunk to the page.
_WIDEST_TREE = 12.5
#: The most leaves and levels of the tree on the page.
_PAGE_LEAVES = 20
_PAGE_DEPTH = 9
#: More probabilities than these would crowd a box, which then shows only one.
MOST_PROBABILITIES = 3
_KEPT_SETTINGS = ("backend", "interactive", "font.family", "font.sans-serif", "font.serif")
#: Matplotlib's settings are shared by all threads.
_lock = threading.Lock()


@contextlib.contextmanager
def house_style(family: str | None) -> Iterator[None]:
    """Matplotlib's defaults, whatever the user's style, but with the user's fonts."""
    import matplotlib

    defaults = matplotlib.rcParamsDefault
    settings = {name: defaults[name] for name in defaults if not name.startswith(_KEPT_SETTINGS)}
    settings |= {"svg.hashsalt": "pyrpart", "font.size": 9, "font.family": font_families(family, "")}
    with _lock, matplotlib.rc_context(settings):
        yield


def new_axes(width: float, height: float, count: int = 1) -> Any:
    """One Axes, or several in a row, in a figure of so many inches."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="tight").subplots(1, count)


def _cut_digits(fit: Model) -> int:
    """The four digits of the table of leaves, or up to the seven of the summary if a cut needs them."""
    ranges = exact_ranges(fit).items()
    for digits in range(4, 7):
        if all(low <= float(format_number(cut, digits)) <= high for (_, cut), (low, high) in ranges):
            return digits
    return 7


def tree_options(fit: Model, event: Any, picture: Mapping[str, Any]) -> dict[str, Any]:
    """The options of ``rpart_plot``: the user's, over the report's own."""
    options: dict[str, Any] = {"nn": True, "grow": True}
    if classes := fit.splitter.classes:
        options["event"] = event
        if len(classes.levels) > 2 and event is not None:
            options["extra"] = 106
        elif len(classes.levels) > MOST_PROBABILITIES:
            options["extra"] = 108
    options |= picture
    if "digits" not in options:
        # Cuts should read as they do in the table of leaves, while three digits are enough in a box.
        options["digits"] = -_cut_digits(fit)
        given = {name: options[name] for name in ("extra", "event", "under", "xsep") if name in options}
        boxes = captions(fit, digits=-3, **given).node
        options.setdefault("node_fun", lambda *_: boxes)
    return options


def tree_figure(fit: Model, options: Mapping[str, Any], max_depth: int | None) -> "Figure":
    chosen: Any = {**options, "max_depth": max_depth}
    return figure_of(rpart_plot(fit, ax=new_axes(6, 4), **chosen))


def tree_on_a_page(fit: Model, options: Mapping[str, Any]) -> tuple["Figure", int]:
    """As many levels as are legible on a page, unless the user chose, and their number."""
    if (depth := options.get("max_depth")) is not None:
        return tree_figure(fit, options, depth), depth
    deepest = min(int(fit.tree.depth.max()), _PAGE_DEPTH)
    depth = max(each for each in range(deepest + 1) if ends(fit, each).sum() <= _PAGE_LEAVES)
    while (figure := tree_figure(fit, options, depth)).get_figwidth() > _WIDEST_TREE and depth > 1:
        depth -= 1
    return figure, depth


def leaves_figure(leaves: pd.DataFrame, score: str, label: str, is_share: bool) -> "Figure":
    """Each leaf's prediction beside its outcome, from the highest prediction down."""
    from matplotlib.ticker import PercentFormatter, StrMethodFormatter

    leaves = leaves.sort_values(score, ascending=False, kind="stable")
    ax: Axes = new_axes(6.5, 1.1 + 0.19 * len(leaves))
    places = np.arange(len(leaves))
    interval = ax.hlines(places, leaves["lower"], leaves["upper"], color=PALE, linewidth=4)
    [observed] = ax.plot(leaves["observed"], places, "o", color=ACCENT, markersize=5, clip_on=False)
    [predicted] = ax.plot(leaves[score], places, "|", color=WARM, markersize=11, mew=1.8, clip_on=False)
    if is_share:
        ax.set_xlim(-0.02, 1.02)
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    else:
        # The interval of a tiny leaf runs off the edge, or it would squeeze the others into a corner.
        points = leaves[[score, "observed"]].stack().dropna()
        if reach := 0.6 * (points.max() - points.min()):
            low, high = ax.get_xlim()
            ax.set_xlim(max(low, points.min() - reach), min(high, points.max() + reach))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.set_yticks(places, [f"Node {node}" for node in leaves.index])
    ax.set_ylim(len(leaves) - 0.4, -0.6)
    ax.grid(axis="y", color="#EEF1F5")
    ax.set_axisbelow(True)
    above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3, "borderaxespad": 0}
    literal_legend(
        ax, [(predicted, "Predicted"), (observed, "Observed"), (interval, "95% interval")], **above
    )
    finish_axes(ax, shortened(label, 70), None)
    return figure_of(ax)


def gains_figure(gains: Gains) -> "Figure":
    left, right = new_axes(7.2, 3.1, 2)
    gains.plot(ax=left)
    gains.plot("lift", ax=right)
    right.set_box_aspect(1)
    return figure_of(left)
