"""The leaves as regions of the predictors' space, under the data."""

import math
from collections.abc import Sequence
from itertools import compress, product, zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Colormap, Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, keywords, suggestion
from pyrpart.formula import Variable
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import distinct_colours, rarer_class, within_range
from pyrpart.plots.canvas import ACCENT, BESIDE, axes_or_new, label_axes, literal_legend, with_margin
from pyrpart.plots.lettering import LITERAL, folded, shortened
from pyrpart.plots.options import NEW_ROWS, R_DEVICES, R_SPACING, Colours, recycled
from pyrpart.rbase.colours import to_hex
from pyrpart.text.conditions import Condition, path_conditions
from pyrpart.text.extra_figures import ClassFigures

#: The most levels that are named on an axis or in a legend.
MOST_NAMED = 30
#: More points than these would hide the leaves.
MAX_POINTS = 20_000
_GREY = "0.35"


class DataAxis:
    """The range of an axis that takes in some ``values`` and ``marks``, and where the rows stand on it."""

    def __init__(self, variable: Variable, values: Floats, marks: Sequence[float], seed: int) -> None:
        self.variable = variable
        self.places = values
        if variable.is_factor or variable.kind == "logical":
            # The rows of one level are scattered around its code.
            self.places = values + np.random.default_rng(seed).uniform(-0.3, 0.3, len(values))
            self.low, self.high = (0.5, len(variable.levels) + 0.5) if variable.is_factor else (-0.5, 1.5)
        else:
            known = np.concatenate([values, marks])
            known = known[np.isfinite(known)]
            low, high = (known.min(), known.max()) if len(known) else (0, 1)
            self.low, self.high = with_margin(low, high, 0.05 if len(values) else 0.3)

    def spans(self, condition: Condition | None) -> list[tuple[float, float]]:
        """The stretches of the axis where a condition holds."""
        if condition is None:
            return [(self.low, self.high)]
        if condition.levels is not None:
            levels = np.array(condition.levels)
            runs = np.split(levels, np.flatnonzero(np.diff(levels) > 1) + 1)
            return [(run[0] + 0.5, run[-1] + 1.5) for run in runs if len(run)]
        low = self.low if condition.low is None else condition.low
        high = self.high if condition.high is None else condition.high
        return [tuple(np.clip([low, high], self.low, self.high))]

    def mark(self, axis: Any, words: str) -> None:
        """Name the axis with these words, and its ticks."""
        variable = self.variable
        unit = f" ({variable.unit})" if variable.kind == "duration" else ""
        axis.set_label_text(folded(words, 56) + unit, **LITERAL)
        if variable.is_factor:
            step = math.ceil(len(variable.levels) / MOST_NAMED) or 1
            names = [shortened(level, 24) for level in variable.levels[::step]]
            crowded = axis.axis_name == "x" and len(names) * max(map(len, names), default=0) > 50
            slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
            axis.set_ticks(range(1, len(variable.levels) + 1, step), names, **LITERAL, **slant)
        elif variable.kind == "logical":
            axis.set_ticks([0, 1], ["FALSE", "TRUE"])
        elif variable.kind in ("date", "datetime"):
            axis.set_major_locator(MaxNLocator(4, integer=True))
            axis.set_major_formatter(lambda value, _: variable.cut_text(value).replace(" ", "\n"))


def _predictors(fit: Model, x: str | None, y: str | None) -> list[int]:
    """The one or two variables to draw, by position."""
    names = [variable.label for variable in fit.variables]
    used = np.unique(fit.tree.primary_vars).tolist()
    for argument, name in (("x", x), ("y", y)):
        if name is not None and str(name) not in names:
            raise ValueError(f"{argument}={name!r} is not one of the predictors.{suggestion(name, names)}")
    if x is not None and x == y:
        raise ValueError(f"x and y are both {x!r}. Name two predictors, or leave out y.")
    asked = [names.index(str(name)) for name in (x, y) if name is not None]
    offered = range(len(names)) if len(names) <= 2 and not asked else used
    others = [var for var in offered if var not in asked]
    chosen = (others + asked if x is None else asked + others) or [0]
    if len(chosen) > 2:
        raise ValueError(
            f"plot_partition draws two predictors at most, and this takes {len(chosen)}: "
            f"{first_few([names[var] for var in chosen])}. Prune the tree, or refit it on two."
        )
    return chosen


def _rows(fit: Model, newdata: Any, chosen: list[int]) -> tuple[Floats, Floats]:
    """The predictors and response of at most ``MAX_POINTS`` complete rows, in a random order.

    The response is as a leaf predicts it, or NaN: a count or a survival time is not a rate.
    """
    if newdata is not None:
        x = fit.recipe.encode(newdata, chosen, "missing")[0]
        response, offset = fit.recipe.outcome(newdata)
    elif fit.training is not None:
        x = fit.training.frame.x[chosen]
        response = fit.training.frame.response
        offset = fit.training.frame.offset
    else:
        return np.empty((len(chosen), 0)), np.empty(0)
    observed = response.values
    if observed.ndim > 1 or fit.splitter.axis_label:
        observed = np.full(len(observed), np.nan)
    elif offset is not None and fit.splitter.offset_role is not None:
        observed = observed - offset if fit.splitter.offset_role == "added" else observed / np.exp(offset)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(x).any(axis=0)))[:MAX_POINTS]
    return x[:, rows].astype(np.float64), observed[rows]


def _regions(
    leaves: list[dict[int, Condition]], scales: list[DataAxis], chosen: list[int]
) -> tuple[Floats, list[int]]:
    """The four corners of each rectangle, and which leaf it belongs to."""
    corners = []
    owners = []
    for leaf, path in enumerate(leaves):
        spans = [scale.spans(path.get(var)) for scale, var in zip_longest(scales, chosen)]
        for (left, right), (bottom, top) in product(*spans):
            corners.append([(left, bottom), (right, bottom), (right, top), (left, top)])
            owners.append(leaf)
    return np.reshape(corners, (-1, 4, 2)), owners


def _class_colours(
    ax: Axes, fit: Model, observed: Floats, col: Colours, alpha: float | None
) -> tuple[Floats, Floats]:
    """The colour of each leaf and of each row, with a legend."""
    table = ClassFigures(fit)
    names = [shortened(level, 24) for level in fit.recipe.response.levels]
    given = distinct_colours(len(names)) if col is None else recycled(col, len(names))
    # The classes are numbered from 1, which leaves 0 for a row that has none.
    colours = to_rgba_array([_GREY, *(to_hex(colour, "col") or "none" for colour in given)])
    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours[1:]]
    entries: list[tuple[Any, str]] = list(zip(dots, names, strict=True))
    by_probability = fit.splitter.predicts_probabilities
    shaded = table.fitted[fit.tree.is_leaf]
    if by_probability and len(table.names) == 2:
        shaded[:] = ClassFigures(fit, rarer_class(fit)).event
    fills = colours[shaded + 1]
    fills[:, 3] *= (0.5 if by_probability else 0.2) if alpha is None else alpha
    if by_probability:
        probability = table.probabilities[np.flatnonzero(fit.tree.is_leaf), shaded]
        fills[:, 3] *= 0.1 + 0.9 * within_range(probability)
        for leaf in dict.fromkeys([probability.argmin(), probability.argmax()]):
            swatch = Patch(facecolor=fills[leaf], edgecolor="0.2")
            entries.append((swatch, f"{probability[leaf]:.1%} {names[shaded[leaf]]}"))
    if len(names) <= MOST_NAMED:
        title = folded(fit.response_words, 24, 4)
        literal_legend(ax, entries, title=title, ncols=math.ceil(len(entries) / 15), **BESIDE)
    return fills, colours[np.nan_to_num(observed).astype(np.int64)]


def _value_colours(ax: Axes, title: str, values: Floats, cmap: Any, family: str | None) -> Floats:
    """The colour of each value, with a colour bar."""
    known = np.isfinite(values)
    shades = ScalarMappable(Normalize(values[known].min(), values[known].max()), cmap)
    bar = ax.figure.colorbar(shades, ax=ax, fraction=0.05)
    label_axes(bar.ax, None, folded(title, 56), family=family)
    return np.where(known[:, None], shades.to_rgba(values), to_rgba_array(_GREY))


@keywords(ignored=R_SPACING, instead=R_DEVICES | NEW_ROWS)
def plot_partition(
    fit: Model,
    newdata: Any = None,
    *,
    x: str | None = None,
    y: str | None = None,
    flip: bool = False,
    points: bool = True,
    alpha: float | None = None,
    col: Colours = None,
    cmap: "str | Colormap" = "viridis",
    main: str | None = None,
    family: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Shade the leaves' rectangles under the data, for a tree that splits on one or two predictors.

    With one predictor the other axis is the response, and a regression tree is a line of steps.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame, optional
        The rows to draw, with their outcomes. By default, the training rows. Of more than 20,000, a
        random 20,000 are drawn.
    x, y : str, optional
        The predictors on the axes. By default those of the formula or, if it has more than two, of the tree.
    flip : bool
        Swap the axes.
    points : bool
        Draw the rows.
    alpha : float, optional
        The opacity of the shading. By default 0.6 beside a colour bar, and else 0.2. A probability tree's
        leaves go from nearly clear to 0.5, over the range of their probabilities.
    col : list of colours, optional
        One for each class.
    cmap : str or Colormap
        Colours for a response that is not a class.
    main, family : str, optional
        The title, and the name of an installed font.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If the tree splits on more than two predictors, or ``x`` or ``y`` is not a predictor.

    See Also
    --------
    rpart_plot : A tree on any number of predictors.

    Examples
    --------
    >>> from pyrpart import datasets, plot_partition, rpart
    >>> fit = rpart("Kyphosis ~ Age + Start", datasets.load("kyphosis"))
    >>> ax = plot_partition(fit)
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('Age', 'Start')
    """
    chosen = _predictors(fit, x, y)
    outcome = Variable(fit.splitter.axis_label or fit.recipe.response_label, "number")
    if fit.splitter.has_classes:
        outcome = Variable(fit.recipe.response_label, "factor", fit.recipe.response.levels)
    columns, observed = _rows(fit, newdata, chosen)
    leaves = list(compress(path_conditions(fit), fit.tree.is_leaf))
    fitted = fit.tree.value[fit.tree.is_leaf, 0]
    scales = []
    for var, column in zip(chosen, columns, strict=True):
        cuts = [path[var].low or 0 for path in leaves if var in path and path[var].low is not None]
        scales.append(DataAxis(fit.variables[var], column, cuts, seed=var))
    if len(chosen) == 1:
        scales.append(DataAxis(outcome, observed, fitted.tolist(), seed=len(fit.variables)))
    rectangles, owners = _regions(leaves, scales, chosen)
    order = slice(None, None, -1 if flip else 1)

    ax = axes_or_new(ax, (6.8, 5))
    graded = len(chosen) == 2 and not outcome.is_factor
    if outcome.is_factor:
        fills, colours = _class_colours(ax, fit, observed, col, alpha)
    elif graded:
        shades = _value_colours(ax, fit.words_for(outcome.label), np.append(fitted, observed), cmap, family)
        fills, colours = np.split(shades, [len(fitted)])
        # Shading must be stronger where it is read against a colour bar.
        fills[:, 3] *= 0.6 if alpha is None else alpha
    else:
        fills = to_rgba_array(["#9ECAE1"] * len(fitted), 0.2 if alpha is None else alpha)
        colours = to_rgba_array(_GREY)
        steps = rectangles[:, :2].copy()
        steps[:, :, 1] = fitted[owners, None]
        line = LineCollection(
            list(steps[:, :, order]), color=ACCENT, linewidth=2.5, zorder=3, label="_fitted"
        )
        ax.add_collection(line)

    shading = PolyCollection(list(rectangles[:, :, order]), facecolor=fills[owners], label="_leaves")
    shading.set(edgecolor="0.2", linewidth=0.8 if len(leaves) < 100 else 0.2)
    ax.add_collection(shading)
    across, up = scales[order]
    if points and len(observed):
        size = float(np.clip(500 / math.sqrt(len(observed)), 3, 30))
        dots = ax.scatter(across.places, up.places, size, colours, edgecolors="white", label="_rows")
        dots.set(linewidth=0.4 * graded, rasterized=len(observed) > 2000)
    ax.set(xlim=(across.low, across.high), ylim=(up.low, up.high))
    across.mark(ax.xaxis, fit.words_for(across.variable.label))
    up.mark(ax.yaxis, fit.words_for(up.variable.label))
    label_axes(ax, None, None, main, family)
    return ax
