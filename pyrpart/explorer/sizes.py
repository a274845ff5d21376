"""The slider: the sizes that a tree can be pruned to, and the chart of their cross-validated errors."""

import math
from typing import Any

import numpy as np

from pyrpart.model.model import Model
from pyrpart.reports.phrases import counted, decimals

#: With more sizes than this, the chart's dots and bars would run together, and only their line is drawn.
_MOST_DOTS = 40


def _leaves(count: int) -> str:
    return counted(count, "leaf", "leaves")


class Sizes:
    """The slider's steps: the distinct trees that ``prune`` gives at the rows of the fit's cp table."""

    def __init__(self, fit: Model) -> None:
        self._fit = fit
        tree = fit.tree
        table = fit.grown_cp_table
        # The last step prunes nothing. A root without risk has a cp of NaN, and nothing to prune.
        cps = np.append(np.nan_to_num(fit.subtrees.cp), -math.inf)
        first = np.searchsorted(-cps, -tree.complexity, side="right")
        for at in range(1, len(tree)):
            first[at] = max(first[at], first[tree.parent[at]])
        n_splits = np.bincount(first[~tree.is_leaf], minlength=len(cps)).cumsum()
        self._n_splits, first_rows = np.unique(n_splits, return_index=True)
        #: For each node, the first step at which it is split. Leaves never are.
        self.split_from = np.searchsorted(first_rows, first)

        # Snipping leaves the table as it was, so a tree that has lost splits falls short of its row.
        promised = fit.subtrees.nsplit[np.minimum(first_rows, len(fit.subtrees) - 1)]
        #: Each step's row of the grown table, or -1 for a snipped tree, whose errors are NaN.
        self._rows = np.where(promised == self._n_splits, np.searchsorted(table.nsplit, promised), -1)
        errors = table.errors() if table.has_errors else np.full((2, len(table)), np.nan)
        self._xerror, self._xstd = (np.append(column, np.nan)[self._rows] for column in errors)
        # The one-standard-error rule needs the whole table, which a fit that was pruned in R has lost.
        can_choose = table.has_errors and not fit.grown_table_is_lost
        self._chosen_row = table.choose_row("1se") if can_choose else None
        #: The step at that row, if there is one.
        self._chosen = next(iter(np.flatnonzero(self._rows == self._chosen_row).tolist()), None)

    def _error_words(self, step: int) -> str:
        if not self._fit.grown_cp_table.has_errors:
            return "Not cross-validated"
        if self._rows[step] < 0:
            return "Cut by hand, so not cross-validated"
        spread = f" ± {decimals(self._xstd[step])}" if math.isfinite(self._xstd[step]) else ""
        return f"Cross-validated error {decimals(self._xerror[step])}{spread}"

    def words(self) -> dict[str, Any]:
        """What is said at each step, the step of the one-standard-error choice, and a note."""
        fit = self._fit
        table = fit.grown_cp_table
        notes = []
        if table.has_errors:
            notes.append("Errors are relative to the training error of no split, ± one standard error.")
        if fit.forced:
            notes.append("Splits that were set by hand stay at every size.")
        if fit.grown_table_is_lost:
            notes.append("The tree was pruned, and its larger sizes are not known.")
        elif table.nsplit[-1] > fit.subtrees.nsplit[-1]:
            notes.append(f"The tree was pruned from {_leaves(table.nsplit.item(-1) + 1)}.")

        choice = None
        if self._chosen_row is not None:
            chosen = _leaves(table.nsplit.item(self._chosen_row) + 1)
            if self._chosen is None:
                notes.append(f"The one-standard-error choice, with {chosen}, is not among these trees.")
            else:
                choice = {"step": self._chosen, "words": f"One-standard-error choice: {chosen}"}
        steps = [
            {"leaves": f"Size: {_leaves(n_splits + 1)}", "error": self._error_words(step)}
            for step, n_splits in enumerate(self._n_splits.tolist())
        ]
        return {"steps": steps, "choice": choice, "note": " ".join(notes)}

    def chart(self) -> str:
        """An SVG with a point over each step. It holds numbers alone."""
        xerror = self._xerror
        known = np.flatnonzero(np.isfinite(xerror))
        if len(known) < 2:
            return ""
        xstd = np.where(np.isfinite(self._xstd), self._xstd, 0.0)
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
        if self._chosen in dots:
            paths["threshold"] = f"M{point(0, self._fit.grown_cp_table.one_se_threshold())}H100"
            paths |= {"ring": dots[self._chosen], "hole": dots[self._chosen]}
        drawn = "".join(f'<path class="{name}" d="{path}"/>' for name, path in paths.items())
        frame = 'viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true"'
        return f'<div id="chart"><svg {frame}>{drawn}</svg></div>'
