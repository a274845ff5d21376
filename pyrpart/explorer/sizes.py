"""The slider: the sizes that a tree can be pruned to, and the chart of their cross-validated errors."""

import math
from typing import Any, NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.model.model import Model
from pyrpart.reports.phrases import counted, decimals

#: With more sizes than this, the chart's dots and bars would run together, and only their line is drawn.
_MOST_DOTS = 40


class Sizes(NamedTuple):
    """The slider's steps, from the smallest tree to the fit itself."""

    #: For each node, the first step at which it is split. Leaves never are.
    split_from: Ints
    n_leaves: Ints
    #: Each step's row of ``fit.grown_cp_table``, or -1 for a snipped tree, which is not in the table.
    rows: Ints


def sizes_of(fit: Model) -> Sizes:
    """The distinct trees that ``prune`` gives at the rows of the fit's cp table."""
    tree = fit.tree
    # The last step prunes nothing. A root without risk has a cp of NaN, and nothing to prune.
    cps = np.append(np.nan_to_num(fit.subtrees.cp), -math.inf)
    first = np.searchsorted(-cps, -tree.complexity, side="right")
    for at in range(1, len(tree)):
        first[at] = max(first[at], first[tree.parent[at]])
    n_splits = np.bincount(first[~tree.is_leaf], minlength=len(cps)).cumsum()
    distinct, first_rows = np.unique(n_splits, return_index=True)

    # Snipping leaves the table as it was, so a tree that has lost splits falls short of its row.
    promised = fit.subtrees.nsplit[np.minimum(first_rows, len(fit.subtrees) - 1)]
    rows = np.where(promised == distinct, np.searchsorted(fit.grown_cp_table.nsplit, promised), -1)
    return Sizes(np.searchsorted(first_rows, first), distinct + 1, rows)


def _errors(fit: Model, sizes: Sizes) -> tuple[Floats, Floats]:
    """Each step's cross-validated error and its standard error, NaN where they are unknown."""
    xerror, xstd = (np.append(column, np.nan)[sizes.rows] for column in fit.grown_cp_table.errors())
    return xerror, xstd


def _chosen_row(fit: Model) -> int | None:
    """The one-standard-error rule needs the whole table, which a fit that was pruned in R has lost."""
    table = fit.grown_cp_table
    return table.choose_row("1se") if table.has_errors and not fit.grown_table_is_lost else None


def _chosen_step(fit: Model, sizes: Sizes) -> int | None:
    steps = np.flatnonzero(sizes.rows == _chosen_row(fit))
    return steps.item(0) if len(steps) else None


def _leaves(count: int) -> str:
    return counted(count, "leaf", "leaves")


def _error_words(xerror: float, xstd: float, row: int) -> str:
    if row < 0:
        return "Cut by hand, so not cross-validated"
    spread = f" ± {decimals(xstd)}" if math.isfinite(xstd) else ""
    return f"Cross-validated error {decimals(xerror)}{spread}"


def slider_words(fit: Model, sizes: Sizes) -> dict[str, Any]:
    """What is said at each step, the step of the one-standard-error choice, and a note."""
    table = fit.grown_cp_table
    notes = []
    if table.has_errors:
        errors = [*map(_error_words, *_errors(fit, sizes), sizes.rows)]
        notes.append("Errors are relative to the training error of no split, ± one standard error.")
    else:
        errors = ["Not cross-validated"] * len(sizes.rows)
    if fit.forced:
        notes.append("Splits that were set by hand stay at every size.")
    if fit.grown_table_is_lost:
        notes.append("The tree was pruned, and its larger sizes are not known.")
    elif table.nsplit[-1] > fit.subtrees.nsplit[-1]:
        notes.append(f"The tree was pruned from {_leaves(table.nsplit.item(-1) + 1)}.")

    choice = None
    if (row := _chosen_row(fit)) is not None:
        chosen = _leaves(table.nsplit.item(row) + 1)
        if (step := _chosen_step(fit, sizes)) is None:
            notes.append(f"The one-standard-error choice, with {chosen}, is not among these trees.")
        else:
            choice = {"step": step, "words": f"One-standard-error choice: {chosen}"}
    steps = [
        {"leaves": f"Size: {_leaves(count)}", "error": error}
        for count, error in zip(sizes.n_leaves.tolist(), errors, strict=True)
    ]
    return {"steps": steps, "choice": choice, "note": " ".join(notes)}


def error_chart(fit: Model, sizes: Sizes) -> str:
    """An SVG with a point over each step of the slider. It holds numbers alone."""
    if not fit.grown_cp_table.has_errors:
        return ""
    xerror, xstd = _errors(fit, sizes)
    known = np.flatnonzero(np.isfinite(xerror))
    if len(known) < 2:
        return ""
    xstd = np.where(np.isfinite(xstd), xstd, 0.0)
    top = (xerror + xstd)[known].max()
    span = top - (xerror - xstd)[known].min() or 1.0

    def point(step: int, error: float) -> str:
        return f"{100 * step / (len(xerror) - 1):.2f} {100 * (top - error) / span:.2f}"

    # A line of no length with round ends is a dot, and stays round however the chart is stretched.
    dots = {step: f"M{point(step, xerror[step])}h0" for step in known.tolist()}
    paths = {"errors": "M" + "L".join(point(step, xerror[step]) for step in dots)}
    if len(dots) <= _MOST_DOTS:
        ends = ((point(step, xerror[step] + sign * xstd[step]) for sign in (-1, 1)) for step in dots)
        paths |= {"bars": "".join(f"M{low}L{high}" for low, high in ends), "dots": "".join(dots.values())}
    if (chosen := _chosen_step(fit, sizes)) in dots:
        paths["threshold"] = f"M{point(0, fit.grown_cp_table.one_se_threshold())}H100"
        paths |= {"ring": dots[chosen], "hole": dots[chosen]}
    drawn = "".join(f'<path class="{name}" d="{path}"/>' for name, path in paths.items())
    frame = 'viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true"'
    return f'<div id="chart"><svg {frame}>{drawn}</svg></div>'
