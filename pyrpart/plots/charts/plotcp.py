"""Pictures of the cp table."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import match_choice, warn
from pyrpart.model.cp_table import CpTable
from pyrpart.model.model import Model
from pyrpart.plots.canvas import ACCENT, WARM, axes_or_new, label_axes, panels_or_new
from pyrpart.plots.options import Colour, chart_keywords, line_style
from pyrpart.rbase.colours import to_hex
from pyrpart.rbase.numbers import as_character, signif
from pyrpart.text.printouts import printcp

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: With more rows than this, the points and bars would run together, so a line and a band stand for them.
_MOST_POINTS = 80


def _cross_validated(fit: Model, function: str) -> CpTable:
    """The table of the tree as it was grown, since pruning drops the rows that justify the choice."""
    if not fit.grown_cp_table.cross_validated:
        fit.splitter.require_error(function)
        is_false = fit.subtrees.cross_validated
        lack = "R computed this fit's wrongly" if is_false else "this fit's cptable has none"
        raise ValueError(f"{function} needs cross-validation results, and {lack}. Refit with xval=10.")
    return fit.grown_cp_table


def _ring_pruned_tree(ax: "Axes", fit: Model, x: Any, y: Floats) -> None:
    """Ring the point of the subtree that a fit was pruned to. A snipped tree is not in the table."""
    n_splits = np.count_nonzero(~fit.tree.is_leaf)
    sizes = fit.grown_cp_table.nsplit
    if fit.subtrees.nsplit[-1] == n_splits < sizes[-1]:
        row = np.flatnonzero(sizes == n_splits)[:1]
        look: dict[str, Any] = {"markersize": 11, "fillstyle": "none", "markeredgewidth": 1.6}
        ax.plot(x[row], y[row], "o", color=WARM, label="This tree", **look)


def _curve(ax: "Axes", x: Any, y: Floats, **look: Any) -> None:
    marker = "o" if len(y) <= _MOST_POINTS else ""
    ax.plot(x, y, marker=marker, markersize=4.5, markerfacecolor="white", linewidth=1.2, **look)


def _curve_with_errors(ax: "Axes", x: Any, error: Floats, spread: Floats) -> None:
    if len(error) <= _MOST_POINTS:
        ax.vlines(x, error - spread, error + spread, color=ACCENT, linewidth=1, label="_errors")
    else:
        ax.fill_between(
            x, error - spread, error + spread, color=ACCENT, alpha=0.2, linewidth=0, label="_errors"
        )
    _curve(ax, x, error, color=ACCENT, label="_xerror")


def _label_rows(ax: Any, texts: list[str], inches: float, may_turn: bool) -> None:
    """Put the texts at 1, 2, ..., turned or thinned out if there is no room for all."""
    from matplotlib import font_manager, rcParams

    size = font_manager.FontProperties(size=rcParams["xtick.labelsize"]).get_size_in_points()
    room = 72 * inches / len(texts)
    width = (max(map(len, texts)) + 0.7) * 0.64 * size
    turned = may_turn and width > room
    step = math.ceil((1.3 * size if turned else width) / room)
    ax.set_xticks(range(1, len(texts) + 1, step), texts[::step], rotation=90 * turned)
    if step > 1 and len(texts) <= _MOST_POINTS:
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
    line = {"linestyle": line_style(lty), "color": "0.35" if col is None else to_hex(col, "col") or "none"}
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
        _label_rows(
            top, [f"{count + (upper == 'size'):.0f}" for count in table.nsplit], inches, may_turn=False
        )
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
    from matplotlib.ticker import MaxNLocator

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
