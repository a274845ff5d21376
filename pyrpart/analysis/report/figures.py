"""A report's pictures, as SVG that can sit beside others in one page."""

import contextlib
import io
import re
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pyrpart.analysis.charts import WARM
from pyrpart.analysis.evaluation import Evaluation
from pyrpart.analysis.survival import SurvivalCurves
from pyrpart.model.model import Model
from pyrpart.plots.canvas import figure_of
from pyrpart.plots.complexity import plotcp
from pyrpart.plots.palettes import class_levels
from pyrpart.plots.stacks import ends
from pyrpart.plots.summaries import plot_importance
from pyrpart.plots.trees import rpart_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: In points: the widest tree whose text is still legible once it is shrunk to the page.
_PAGE_WIDTH = 960
#: The most leaves and levels of the picture on the page, and the most leaves of the one that scrolls.
_PAGE_LEAVES, _PAGE_DEPTH, _SCROLLING_LEAVES = 20, 9, 150
_MOST_BARS = 15
_KEPT_SETTINGS = ("backend", "interactive", "font.family", "font.sans-serif", "font.serif")
_lock = threading.Lock()


class Picture(NamedTuple):
    #: Text is drawn as outlines, so this holds none of the user's text and needs no font.
    svg: str
    #: In points.
    width: float


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    """Matplotlib's defaults, whatever the user's style, but with the user's fonts for their script."""
    import matplotlib

    defaults = {
        name: matplotlib.rcParamsDefault[name]
        for name in matplotlib.rcParamsDefault
        if not name.startswith(_KEPT_SETTINGS)
    }
    with _lock, matplotlib.rc_context(defaults | {"svg.hashsalt": "pyrpart", "font.size": 9.5}):
        yield


def _axes(width: float, height: float) -> "Axes":
    from matplotlib.figure import Figure

    return Figure((width, height), layout="tight").add_subplot()


def _picture(ax: "Axes", name: str) -> Picture:
    """``name`` goes before every id, to keep it apart from those of other pictures."""
    file = io.StringIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure_of(ax).savefig(file, format="svg", metadata=metadata, bbox_inches="tight", pad_inches=0.05)
    svg = re.sub(r"<!--.*?-->|<style.*?</style>", "", file.getvalue(), flags=re.DOTALL)
    svg = re.sub(r'(?<= id=")|(?<=href="#)|(?<=url\(#)', f"{name}-", svg[svg.index("<svg") :])
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"|xlink:', "", re.sub(r"\s+", " ", svg))
    return Picture(svg, float(svg.partition('width="')[2].partition("pt")[0]))


def _tree(fit: Model, name: str, max_depth: int | None) -> Picture:
    # More than five probabilities would crowd a box, so it shows only that of its own class.
    extra = 108 if len(class_levels(fit)) > 5 else "auto"
    ax = rpart_plot(fit, extra=extra, digits=-3, nn=True, max_depth=max_depth, ax=_axes(6, 4), grow=True)
    return _picture(ax, name)


def tree_pictures(fit: Model) -> tuple[Picture, int | None, Picture | None]:
    """As much of the tree as fits the page, its depth if that is not all, and then the whole if it can be."""
    full = int(fit.tree.depth.max())
    depth = max(each for each in range(min(full, _PAGE_DEPTH) + 1) if ends(fit, each).sum() <= _PAGE_LEAVES)
    while (top := _tree(fit, "tree", depth)).width > _PAGE_WIDTH and depth > 1:
        depth -= 1
    if depth == full:
        return top, None, None
    return top, depth, _tree(fit, "whole", None) if fit.tree.is_leaf.sum() <= _SCROLLING_LEAVES else None


def size_picture(fit: Model, row: int | None) -> Picture:
    """The cp plot, with a ring round this row of the table."""
    ax = plotcp(fit, ylab="Cross-validated relative error", ax=_axes(8, 3.5))
    if row is not None:
        ax.plot(row + 1, fit.cp_values[row, 3], "o", markersize=11, fillstyle="none", color=WARM, mew=1.6)
    return _picture(ax, "size")


def importance_picture(fit: Model) -> Picture:
    ax = _axes(7, 0.7 + 0.26 * min(len(fit.importance), _MOST_BARS))
    return _picture(plot_importance(fit, _MOST_BARS, percent=True, ax=ax), "importance")


def quality_picture(evaluation: Evaluation) -> Picture:
    return _picture(evaluation.plot(_axes(4.2, 4)), "quality")


def survival_picture(curves: SurvivalCurves) -> Picture:
    # Marks for censoring would show single rows.
    return _picture(curves.plot(mark_time=False, ax=_axes(9, 4.2)), "survival")
