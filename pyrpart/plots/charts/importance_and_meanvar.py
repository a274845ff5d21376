"""Pictures of the variables' importance and of the leaves' spread."""

from typing import TYPE_CHECKING

import numpy as np

from pyrpart.model.model import Model
from pyrpart.plots.canvas import ACCENT, LITERAL, axes_or_new, label_axes
from pyrpart.plots.charts.analysis_charts import size_for_bars
from pyrpart.plots.lettering import folded
from pyrpart.plots.options import Colour, chart_keywords
from pyrpart.rbase.colours import to_hex
from pyrpart.rbase.numbers import format_number, signif

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@chart_keywords
def plot_importance(
    fit: Model,
    top: int | None = 20,
    *,
    percent: bool = False,
    col: Colour = ACCENT,
    main: str | None = None,
    family: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot ``fit.variable_importance`` as bars, with the largest at the top.

    Parameters
    ----------
    fit : Rpart
    top : int or None
        Show at most this many variables.
    percent : bool
        Show shares of the total, as `summary` does.
    col : colour
        The colour of the bars.
    main : str, optional
        The title.
    family : str, optional
        The name of an installed font.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If ``top`` is not a positive whole number or None.

    See Also
    --------
    stability : How much the importance varies between resamples.

    Examples
    --------
    >>> from pyrpart import datasets, plot_importance, rpart
    >>> fit = rpart("Kyphosis ~ Age + Number + Start", datasets.load("kyphosis"))
    >>> [label.get_text() for label in plot_importance(fit).get_yticklabels()]
    ['Start', 'Age', 'Number']
    """
    if top is not None and not (isinstance(top, int | np.integer) and top > 0):
        raise ValueError(f"top must be a positive whole number or None, not {top!r}.")
    names = [folded(fit.words_for(fit.variables[var].label), 44, 3) for var in fit.importance_by_var][:top]
    values = np.array(list(fit.importance_by_var.values()), float)
    values = (100 * values / values.sum() if percent else values)[:top]
    colour = to_hex(col, "col") or "none"

    ax = axes_or_new(ax, size_for_bars(names, 5.6))
    texts = [f"{value:.1f}%" if percent else format_number(signif(value, 3)) for value in values]
    bars = ax.barh(range(len(names)), values, height=0.7, color=colour)
    ax.bar_label(bars, texts, padding=3, size="small")
    ax.set_yticks(range(len(names)), names, **LITERAL)
    ax.set(xlim=(0, 1.2 * values.max(initial=0) or 1), ylim=(max(len(names), 1) - 0.4, -0.6))
    ax.spines[["top", "right"]].set_visible(False)
    if not names:
        ax.text(0.5, 0.5, "The tree has no splits", ha="center", va="center", transform=ax.transAxes)
    some = (
        f", top {len(names)} of {len(fit.importance_by_var)}"
        if len(names) < len(fit.importance_by_var)
        else ""
    )
    label_axes(ax, ("Importance (% of total)" if percent else "Importance") + some, None, main, family)
    return ax


@chart_keywords
def meanvar(
    fit: Model,
    xlab: str = "ave(y)",
    ylab: str = "ave(deviance)",
    *,
    log: str = "",
    main: str | None = None,
    family: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot each leaf's variance against its mean, to see whether the response needs a transformation.

    Points are labelled with their node numbers, where there is room.

    Parameters
    ----------
    fit : Rpart
        A regression tree.
    xlab, ylab, main : str
        The labels of the axes, and the title.
    log : {"", "x", "y", "xy"}
        Which axes are logarithmic. They leave out leaves that are not positive.
    family : str, optional
        The name of an installed font.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If the fit is not a regression tree.

    See Also
    --------
    plot_party : A box plot of each leaf.

    Examples
    --------
    >>> from pyrpart import datasets, meanvar, rpart
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> [text.get_text() for text in meanvar(fit, log="xy").texts]
    ['4', '10', '11', '3']
    """
    if not fit.splitter.is_least_squares:
        raise ValueError(f'meanvar needs a regression tree, method="anova", and this one is "{fit.method}".')
    if log not in ("", "x", "y", "xy", "yx"):
        raise ValueError(f'log must be "", "x", "y" or "xy", not {log!r}.')
    tree = fit.tree
    mean = tree.value[:, 0]
    variance = tree.dev / tree.n
    shown = tree.is_leaf & (("x" not in log) | (mean > 0)) & (("y" not in log) | (variance > 0))
    points = np.column_stack([mean, variance])[shown]

    ax = axes_or_new(ax)
    ax.plot(*points.T, "o", color=ACCENT, markersize=4)
    ax.set(xscale="log" if "x" in log else "linear", yscale="log" if "y" in log else "linear")
    ax.margins(0.1)
    ax.autoscale_view()

    taken = np.empty((0, 3))
    places = ax.transData.transform(points) * 72 / ax.figure.dpi
    for point, (x, y), number in zip(points, places, tree.number[shown], strict=True):
        half = 3.2 * len(str(number)) + 1
        on_label = (abs(taken[:, 0] - x) < taken[:, 2] + half) & (abs(taken[:, 1] - y) < 12)
        on_point = (abs(places[:, 0] - x) < half + 2) & (abs(places[:, 1] - y - 8) < 6)
        if not on_label.any() and not on_point.any():
            taken = np.vstack([taken, (x, y, half)])
            ax.annotate(str(number), point, (0, 4), textcoords="offset points", ha="center", size=9)
    label_axes(ax, xlab, ylab, main, family)
    return ax
