"""What every picture shares: its axes, its colours, and the labels and legend of a chart."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pyrpart.plots.lettering import LITERAL, font_families, in_reading_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: The colour of a single series of data.
ACCENT = "#2171B5"
#: The colour of what is picked out. Colour-blind readers can tell it from the other.
WARM = "#D55E00"
GREY = "#666666"
PALE = "#A9CBE8"
#: Places for a legend outside the axes.
ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3, "borderaxespad": 0}
BESIDE: dict[str, Any] = {
    "loc": "upper left",
    "bbox_to_anchor": (1.01, 1),
    "borderaxespad": 0,
    "alignment": "left",
}
#: More points than these would run together, or make a vector picture heavy.
MOST_POINTS = 80


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.4)) -> "Axes":
    """``ax``, or the axes of a new pyplot figure of ``size`` inches. Given axes, pyplot is not touched."""
    return panels_or_new(None if ax is None else [ax], 1, size)[1][0]


def panels_or_new(axes: Any, count: int, size: tuple[float, float]) -> tuple["Figure", list["Axes"]]:
    """The figure of ``count`` given axes, or a new pyplot figure with that many in a row."""
    from matplotlib.axes import Axes

    if axes is None:
        import matplotlib.pyplot as plt

        axes = plt.subplots(1, count, figsize=size, layout="tight")[1]
    panels = list(np.ravel(axes))
    if len(panels) != count or not all(isinstance(each, Axes) for each in panels):
        wanted = "one matplotlib Axes" if count == 1 else f"a sequence of {count} matplotlib Axes"
        raise TypeError(f"ax must be {wanted}, as plt.subplots(1, {count})[1] is.")
    figure = figure_of(panels[0])
    if count > 1:
        figure._repr_mimebundle_ = partial(_show_once, figure)  # type: ignore[attr-defined]
    return figure, panels


def _show_once(figure: "Figure", **request: Any) -> None:
    """Keep a notebook from showing a figure as a cell's value, and then again as one that is still open.

    IPython calls this as it shows the value. Its inline backend would close the figure after the cell anyway.
    """
    if figure.canvas.manager is not None:
        import matplotlib.pyplot as plt

        if plt.get_backend().endswith("inline"):
            plt.close(figure)


def figure_of(ax: "Axes") -> "Figure":
    """The whole figure, even for axes in a subfigure."""
    return cast("Figure", ax.figure.figure)


def label_axes(
    ax: "Axes", xlab: str | None, ylab: str | None, main: str | None = None, family: str | None = None
) -> None:
    """Finish a chart: set those of the axis labels and title that are given, and the font of all its text."""
    from matplotlib.text import Text

    for setter, text in ((ax.set_xlabel, xlab), (ax.set_ylabel, ylab), (ax.set_title, main)):
        if text is not None:
            setter(str(text), **LITERAL)
    for each in ax.findobj(Text):
        if family or not each.get_text().isascii():
            each.set_fontfamily(font_families(family, each.get_text()))
            each.set_text(in_reading_order(each.get_text()))


def finish_axes(
    ax: "Axes", xlab: str, ylab: str | None, main: str | None = None, whole: bool = False
) -> None:
    """The same, without a frame at the top and the right. ``whole`` keeps the ticks of x to whole numbers."""
    from matplotlib.ticker import MaxNLocator

    label_axes(ax, xlab, ylab, main)
    ax.spines[["top", "right"]].set_visible(False)
    if whole:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def literal_legend(ax: "Axes", labelled: Sequence[tuple[Any, str]] | None = None, **place: Any) -> None:
    """A legend whose entries stay text, whatever they start with or hold. By default, the artists' labels."""
    if labelled is None:
        labelled = list(zip(*ax.get_legend_handles_labels(), strict=True))
    legend = ax.legend([each for each, _ in labelled], ["."] * len(labelled), frameon=False, **place)
    for entry, (_, text) in zip(legend.get_texts(), labelled, strict=True):
        entry.set(text=text, **LITERAL)
    legend.get_title().set(**LITERAL)


def line_style(count: int) -> dict[str, Any]:
    return {"marker": "o" if count <= MOST_POINTS else "", "markersize": 4, "linewidth": 1.6}


def size_for_bars(names: list[str], width: float) -> tuple[float, float]:
    """In inches, a figure with a horizontal bar for each name, and ``width`` beside the names."""
    lines = [name.split("\n") for name in names]
    longest = max((len(line) for each in lines for line in each), default=0)
    pitch = 0.13 + 0.17 * max(map(len, lines), default=1)
    return width + 0.08 * longest, min(200, 1.4 + pitch * max(len(names), 3))


def named_rows(ax: "Axes | None", names: list[str], width: float = 5) -> "Axes":
    """Axes with a line for each name, from 0 at the top. A new figure has ``width`` inches beside them."""
    ax = axes_or_new(ax, size_for_bars(names, width))
    ax.set_yticks(range(len(names)), names, **LITERAL)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    return ax


def with_margin(low: float, high: float, share: float = 0.05) -> tuple[float, float]:
    """The limits of an axis for a range, which may be a single value."""
    margin = share * ((high - low) or abs(high) or 1)
    return low - margin, high + margin
