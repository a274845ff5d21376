"""A report's pictures, as matplotlib figures of their own that pyplot never sees."""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pyrpart.model.cp_table import CpTable
from pyrpart.model.model import Model
from pyrpart.plots import canvas
from pyrpart.plots.canvas import ABOVE, ACCENT, GREY, PALE, WARM
from pyrpart.plots.lettering import folded, font_families
from pyrpart.plots.options import wording_of
from pyrpart.plots.tree.boxes import ends
from pyrpart.plots.tree.rpart_plot import rpart_plot
from pyrpart.plots.tree.sideways import SIDEWAYS_OPTIONS, sideways_tree
from pyrpart.reports.document import DOTS, PAGE_HEIGHT, PAGE_WIDTH
from pyrpart.text.exact_words import ExactWords
from pyrpart.text.labels import captions

#: The most leaves that ``rpart_plot`` can show legibly across a page.
_UPRIGHT_LEAVES = 12
#: In inches, around a chart and its labels.
_BORDER = 0.08
_KEPT_SETTINGS = ("backend", "interactive", "font.family", "font.sans-serif", "font.serif")
#: Matplotlib's settings are shared by all threads.
_lock = threading.Lock()


@contextlib.contextmanager
def house_style(family: str | None) -> Iterator[None]:
    """Matplotlib's defaults, whatever the user's style, but with the user's fonts."""
    defaults = matplotlib.rcParamsDefault
    settings = {name: defaults[name] for name in defaults if not name.startswith(_KEPT_SETTINGS)}
    settings |= {"svg.hashsalt": "pyrpart", "font.size": 9, "font.family": font_families(family, "")}
    with _lock, matplotlib.rc_context(settings):
        yield


def new_axes(width: float, height: float) -> Axes:
    """Axes of so many inches, without their labels. ``framed`` then makes room for those."""
    return FigureCanvasAgg(Figure((width, height), DOTS)).figure.add_axes((0, 0, 1, 1))


def framed(ax: Axes) -> Figure:
    """The figure, made just large enough for the axes and all their text. It takes no drawing."""
    figure = canvas.figure_of(ax)
    to_inches = figure.dpi_scale_trans.inverted()
    whole = figure.get_tightbbox().padded(_BORDER)
    left, bottom, width, height = ax.get_window_extent().transformed(to_inches).bounds
    figure.set_size_inches(*whole.size)
    box = np.array([left - whole.x0, bottom - whole.y0, width, height]) / np.tile(whole.size, 2)
    ax.set_position(tuple(box))
    return figure


def is_sideways(picture: Mapping[str, Any]) -> bool:
    """Whether our own picture takes all these options. If not, ``rpart_plot`` draws the tree."""
    return picture.keys() <= SIDEWAYS_OPTIONS


def tree_figure(fit: Model, picture: Mapping[str, Any], newdata: Any, on_a_page: bool) -> tuple[Figure, int]:
    """The tree, and how many levels it shows: all, or those that are legible on a page."""
    if is_sideways(picture):
        return sideways_tree(fit, (PAGE_WIDTH, PAGE_HEIGHT) if on_a_page else None, newdata, **picture)
    depth = picture.get("max_depth")
    if depth is None:
        depths = range(fit.tree.depth.max() + 1)
        depth = max(each for each in depths if not on_a_page or ends(fit, each).sum() <= _UPRIGHT_LEAVES)
    options: Any = {"nn": True, "grow": True, **picture, "max_depth": depth}
    if "digits" not in picture:
        # R's two digits may put rows on the wrong side of a cut. Three are enough in a box.
        options["digits"] = -3
        exact = ExactWords(fit, newdata).cut
        wording = wording_of(options)
        options.setdefault("split_fun", lambda *_: captions(fit, exact, **wording).branches)
    return canvas.figure_of(rpart_plot(fit, ax=Figure((6, 4), layout="tight").subplots(), **options)), depth


def leaves_figure(leaves: pd.DataFrame, marks: Mapping[str, str], label: str, is_share: bool) -> Figure:
    """The leaves' intervals, the highest leaf first. ``marks`` names two columns: a stroke, then a dot."""
    stroke, dot = marks
    leaves = leaves.sort_values(stroke, ascending=False, kind="stable")
    ax = new_axes(5.6, 0.2 + 0.17 * len(leaves))
    places = np.arange(len(leaves))
    interval = ax.hlines(places, leaves["lower"], leaves["upper"], color=PALE, linewidth=4)
    [dots] = ax.plot(leaves[dot], places, "o", color=ACCENT, markersize=5, clip_on=False)
    [strokes] = ax.plot(leaves[stroke], places, "|", color=WARM, markersize=11, mew=1.8, clip_on=False)
    if not is_share:
        # The interval of a tiny leaf runs off the edge, or it would squeeze the others into a corner.
        points = leaves[[stroke, dot]].stack().dropna()
        if reach := 0.6 * (points.max() - points.min()):
            low, high = ax.get_xlim()
            ax.set_xlim(max(low, points.min() - reach), min(high, points.max() + reach))
    ax.xaxis.set_major_formatter(PercentFormatter(1) if is_share else "{x:,.10g}")
    # Plain text costs a fraction of what a tick does.
    ax.set_yticks([])
    ax.hlines(places, 0, 1, "#EEF1F5", linewidth=0.8, zorder=0, transform=ax.get_yaxis_transform())
    for place, node in enumerate(leaves.index):
        ax.text(-0.01, place, f"Node {node}", ha="right", va="center", transform=ax.get_yaxis_transform())
    ax.set_ylim(len(leaves) - 0.4, -0.6)
    canvas.literal_legend(
        ax, [(strokes, marks[stroke]), (dots, marks[dot]), (interval, "95% interval")], **ABOVE
    )
    canvas.finish_axes(ax, folded(label, 80), None)
    return framed(ax)


def size_figure(table: CpTable, own_row: int | None) -> Figure:
    """Unlike ``plotcp``, it needs no knowledge of cp, and has few labels to draw."""
    ax = new_axes(5.6, 1.7)
    leaves = table.nsplit + 1
    xerror, xstd = (np.where(np.isfinite(each), each, np.nan) for each in table.errors())
    ax.fill_between(leaves, xerror - xstd, xerror + xstd, color=PALE, alpha=0.5, linewidth=0)
    ax.plot(leaves, xerror, color=ACCENT, **canvas.line_style(len(leaves)))
    ax.axhline(table.one_se_threshold(), color=GREY, linestyle=":", linewidth=1)
    if own_row is not None:
        ax.plot(leaves[own_row], xerror[own_row], "o", color=WARM, fillstyle="none", markersize=11, mew=1.6)
    ax.locator_params("y", nbins=4)
    canvas.finish_axes(ax, "Leaves", "Relative error", whole=True)
    return framed(ax)
