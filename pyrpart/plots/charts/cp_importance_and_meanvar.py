"""Charts of a fit's own figures: its cp table, its variables' importance and its leaves' spread."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice, warn
from pyrpart.model.cp_table import CpTable
from pyrpart.model.model import Model
from pyrpart.plots.canvas import ACCENT, MOST_POINTS, WARM, axes_or_new, label_axes, named_rows, panels_or_new
from pyrpart.plots.lettering import folded
from pyrpart.plots.options import Colour, chart_keywords, line_type
from pyrpart.rbase.colours import to_hex
from pyrpart.rbase.numbers import as_character, format_number, signif
from pyrpart.text.printouts import printcp


def _cross_validated(fit: Model, function: str) -> CpTable:
    """The table of the tree as it was grown, since pruning drops the rows that justify the choice."""
    if not fit.grown_cp_table.cross_validated:
        fit.splitter.require_error(function)
        is_false = fit.subtrees.cross_validated
        lack = "R computed this fit's wrongly" if is_false else "this fit's cptable has none"
        raise ValueError(f"{function} needs cross-validation results, and {lack}. Refit with xval=10.")
    return fit.grown_cp_table


def _ring_pruned_tree(ax: Axes, fit: Model, x: Any, y: Floats) -> None:
    """Ring the point of the subtree that a fit was pruned to."""
    row = fit.own_cp_row
    if row is not None and fit.subtrees.nsplit[-1] < fit.grown_cp_table.nsplit[-1]:
        ax.plot(x[row], y[row], "o", color=WARM, markersize=11, fillstyle="none", mew=1.6, label="This tree")


def _curve(ax: Axes, x: Any, y: Floats, **look: Any) -> None:
    marker = "o" if len(y) <= MOST_POINTS else ""
    ax.plot(x, y, marker=marker, markersize=4.5, markerfacecolor="white", linewidth=1.2, **look)


def _curve_with_errors(ax: Axes, x: Any, error: Floats, spread: Floats) -> None:
    limits = error - spread, error + spread
    if len(error) <= MOST_POINTS:
        ax.vlines(x, *limits, color=ACCENT, linewidth=1, label="_errors")
    else:
        ax.fill_between(x, *limits, color=ACCENT, alpha=0.2, linewidth=0, label="_errors")
    _curve(ax, x, error, color=ACCENT, label="_xerror")


def _label_rows(ax: Any, texts: list[str], inches: float, may_turn: bool) -> None:
    """Put the texts at 1, 2, ..., turned or thinned out if there is no room for all."""
    size = font_manager.FontProperties(size=rcParams["xtick.labelsize"]).get_size_in_points()
    room = 72 * inches / len(texts)
    width = (max(map(len, texts)) + 0.7) * 0.64 * size
    turned = may_turn and width > room
    step = math.ceil((1.3 * size if turned else width) / room)
    ax.set_xticks(range(1, len(texts) + 1, step), texts[::step], rotation=90 * turned)
    if step > 1 and len(texts) <= MOST_POINTS:
        ax.set_xticks([row + 1 for row in range(len(texts)) if row % step], minor=True)


@chart_keywords
def plotcp(
    fit: Model,
    minline: bool = True,
    lty: int | str = 3,
    col: Colour | None = None,
    upper: str = "size",
    *,
    main: str | None = None,
    family: str | None = None,
    xlab: str = "cp",
    ylab: str = "X-val Relative Error",
    ylim: tuple[float, float] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the cross-validated error, with its standard error, for each row of the cp table.

    Each row is labelled with the geometric mean of the range of cp that gives its tree. The usual choice is
    the leftmost point under the dotted line. A pruned fit shows the whole table of the tree that was grown,
    with a ring round its own row.

    Parameters
    ----------
    fit : Rpart
    minline : bool
        Draw a line one standard error above the least error.
    lty, col
        That line's type and colour.
    upper : {"size", "splits", "none"}
        What the top axis counts: leaves, splits or nothing.
    main, xlab, ylab : str
        The title, and the labels of the axes.
    ylim : pair of float, optional
        The range of the vertical axis.
    family : str, optional
        The name of an installed font.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If the fit was not cross-validated.

    See Also
    --------
    printcp : The same table as text.
    prune : Cuts the tree back to a row of it.

    References
    ----------
    Breiman, L., Friedman, J., Olshen, R. and Stone, C. (1984). Classification and Regression Trees.

    Examples
    --------
    >>> from pyrpart import datasets, plotcp, rpart
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> [label.get_text() for label in plotcp(fit).get_xticklabels()]
    ['Inf', '0.28', '0.042', '0.011']
    """
    upper = match_choice("upper", upper, ("size", "splits", "none"))
    table = _cross_validated(fit, "plotcp")
    xerror, xstd = table.errors()
    rows = np.arange(1, len(table) + 1)
    line = {"linestyle": line_type(lty), "color": "0.35" if col is None else to_hex(col, "col") or "none"}
    ax = axes_or_new(ax, (min(10, max(6.4, len(table) / 3.5)), 4.6))
    _curve_with_errors(ax, rows, xerror, xstd)
    _ring_pruned_tree(ax, fit, rows, xerror)
    if ax.get_legend_handles_labels()[0]:
        # The curve falls from the top left and flattens, so the top middle is clear.
        ax.legend(loc="upper center", frameon=False)
    if minline:
        ax.axhline(table.one_se_threshold(), linewidth=1.2, label="_1se", **line)
    ax.set(xlim=(0.4, len(table) + 0.6), ylim=ylim)

    floor = np.maximum(table.cp, 0)
    typical = [math.inf, *np.sqrt(floor[1:] * floor[:-1])]
    inches = ax.bbox.width / ax.figure.dpi
    _label_rows(ax, [as_character(signif(each, 2)) for each in typical], inches, may_turn=True)
    if upper != "none":
        top = ax.secondary_xaxis("top")
        counts = table.nsplit + (upper == "size")
        _label_rows(top, [f"{count:.0f}" for count in counts], inches, may_turn=False)
        top.set_xlabel("size of tree" if upper == "size" else "number of splits")
    label_axes(ax, xlab, ylab, main, family)
    return ax


@chart_keywords
def rsq_rpart(fit: Model, *, ax: "Sequence[Axes] | None" = None) -> "Figure":
    """Print the cp table, and plot R² and the cross-validated error against the number of splits.

    A pruned fit shows the curves of the tree that was grown, with a ring round its own size.

    Parameters
    ----------
    fit : Rpart
        A regression tree. For another, one minus the relative error is not an R², and a warning says so.
    ax : pair of matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ValueError
        If the fit was not cross-validated.

    See Also
    --------
    plotcp : The cross-validated error by cp.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, rsq_rpart
    >>> figure = rsq_rpart(rpart("Mileage ~ Weight", datasets.load("car.test.frame")))  # doctest: +ELLIPSIS
    <BLANKLINE>
    Regression tree:
    ...
    >>> figure.axes[0].get_ylabel()
    'R-square'
    """
    table = _cross_validated(fit, "rsq_rpart")
    nsplit = table.nsplit
    xerror, xstd = table.errors()
    figure, (left, right) = panels_or_new(ax, 2, (10, 4.2))
    printcp(fit)
    if not fit.splitter.is_least_squares:
        warn(f'R-square may not be applicable for method "{fit.method}": it is one minus the relative error.')
    _curve(left, nsplit, 1 - table.rel_error, color="0.35", label="Apparent")
    _curve(left, nsplit, 1 - xerror, color=ACCENT, linestyle="--", label="X Relative")
    _ring_pruned_tree(left, fit, nsplit, 1 - xerror)
    left.set_ylim(np.min(1 - xerror, initial=0, where=np.isfinite(xerror)) - 0.04, 1.04)
    left.legend(loc="best")
    _curve_with_errors(right, nsplit, xerror, xstd)
    _ring_pruned_tree(right, fit, nsplit, xerror)
    for panel, ylab in ((left, "R-square"), (right, "X Relative Error")):
        label_axes(panel, "Number of Splits", ylab)
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return figure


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
    main, family : str, optional
        The title, and the name of an installed font.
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

    ax = named_rows(ax, names, 5.6)
    texts = [f"{value:.1f}%" if percent else format_number(signif(value, 3)) for value in values]
    bars = ax.barh(range(len(names)), values, height=0.7, color=colour)
    ax.bar_label(bars, texts, padding=3, size="small")
    ax.set_xlim(0, 1.2 * values.max(initial=0) or 1)
    ax.spines[["top", "right"]].set_visible(False)
    if not names:
        ax.text(0.5, 0.5, "The tree has no splits", ha="center", va="center", transform=ax.transAxes)
    count = len(fit.importance_by_var)
    some = f", top {len(names)} of {count}" if len(names) < count else ""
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
