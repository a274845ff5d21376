"""From held-out predictions to caret's table of results, and from that to a choice of cp."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.arrays import Floats
from pyrpart.caret.control import TrainControl
from pyrpart.caret.resampling import HeldOut
from pyrpart.caret.scores import Predictions, Scores, scorer
from pyrpart.checks import require
from pyrpart.errors import first_few, warn
from pyrpart.rbase.sums import r_mean, r_variance

#: caret's default for how far, in percent, the rule "tolerance" lets a score fall short of the best.
_TOLERANCE = 1.5


def _pooled(parts: list[Predictions]) -> Predictions:
    probabilities = [each.probabilities for each in parts if each.probabilities is not None]
    return Predictions(
        np.concatenate([each.observed for each in parts]),
        np.concatenate([each.predicted for each in parts]),
        parts[0].classes,
        np.concatenate(probabilities) if probabilities else None,
    )


def _mean_and_deviation(scores: Floats) -> tuple[float, float]:
    """Of the scores that exist. A tie between two means decides the choice, so they round as R's do."""
    known = scores[~np.isnan(scores)]
    return r_mean(known), math.sqrt(r_variance(known))


class Tally:
    """What is kept of the resamples. Their predictions are dropped once scored, unless they are wanted."""

    def __init__(self, resamples: Iterable[HeldOut], grid: Floats, control: TrainControl) -> None:
        score = scorer(control.summary_function)
        self.grid = grid
        #: A single row has no kappa or R squared, so rows that are left out one by one are scored together.
        self.is_pooled = control.method == "LOOCV"
        self.names: list[str] = []
        self.sizes: list[int] = []
        self.kept: list[HeldOut] = []
        #: For classes: all the held-out rows by cp, observed class and predicted class.
        self.counts: Any = 0
        scores: list[Scores] = []
        for resample in resamples:
            self.names.append(resample.name)
            self.sizes.append(resample.n_training)
            if resample.by_cp[0].classes is not None:
                self.counts += np.array([each.confusion.table for each in resample.by_cp])
            if self.is_pooled or control.save_predictions != "none":
                self.kept.append(resample)
            if not self.is_pooled:
                scores += map(score, resample.by_cp)
        if self.is_pooled:
            scores = [score(_pooled([each.by_cp[at] for each in self.kept])) for at in range(len(grid))]
        #: A row for each resample and, within it, each cp.
        self.scores = pd.DataFrame(scores)

    def results(self) -> pd.DataFrame:
        """Each score's mean at each cp, and then their standard deviations."""
        means: dict[str, Any] = {"cp": self.grid}
        deviations: dict[str, Any] = {}
        for name, column in self.scores.items():
            by_cp = column.to_numpy().reshape(-1, len(self.grid)).T
            means[name], deviations[f"{name}SD"] = np.transpose([_mean_and_deviation(each) for each in by_cp])
        return pd.DataFrame(
            means if self.is_pooled else means | deviations, pd.RangeIndex(1, len(self.grid) + 1)
        )

    def resample_table(self, which: str, best: int) -> pd.DataFrame | None:
        if which == "none" or self.is_pooled:
            return None
        if which == "final":
            return self.scores.iloc[best :: len(self.grid)].reset_index(drop=True).assign(Resample=self.names)
        table = self.scores.assign(Resample=np.repeat(self.names, len(self.grid)))
        table.insert(0, "cp", np.tile(self.grid, len(self.names)))
        return table

    def prediction_table(self, which: str, best: int) -> pd.DataFrame | None:
        if not self.kept:
            return None
        rows = np.concatenate([each.rows for each in self.kept])
        names = np.repeat(self.names, [len(each.rows) for each in self.kept])
        tables = [
            _pooled([each.by_cp[at] for each in self.kept])
            .to_frame()
            .assign(rowIndex=rows, cp=self.grid[at], Resample=names)
            for at in ([best] if which == "final" else range(len(self.grid)))
        ]
        return pd.concat(tables, ignore_index=True)

    def available_metric(self, asked: str | None) -> str:
        """The score to choose by: the one asked for or, as in R, else the first."""
        names = list(self.scores)
        if asked is not None and asked not in names:
            warn(f"The metric {asked!r} is not among the scores {first_few(names)}, so {names[0]} is used.")
        metric = str(asked if asked in names else names[0])
        unknown = self.scores[metric].isna()
        require(
            not unknown.all(),
            f"No resample has a value of {metric}. Hold out more rows, or use another metric.",
        )
        if unknown.any():
            warn(f"{metric} cannot be computed in some resamples, so its means are those of the others.")
        return metric


def choose_row(results: pd.DataFrame, metric: str, maximize: bool, rule: str, n_resamples: int) -> int:
    """The position of the largest cp, and so the smallest tree, that the rule finds good enough."""
    merit = results[metric].to_numpy() * (1 if maximize else -1)
    top = np.nanmax(merit)
    good_enough = merit == top
    if rule == "oneSE":
        deviation = results[f"{metric}SD"].to_numpy()[good_enough][-1]
        good_enough |= merit >= top - deviation / math.sqrt(n_resamples)
    elif rule == "tolerance" and top:
        good_enough |= (top - merit) / abs(top) * 100 < _TOLERANCE
    return int(np.flatnonzero(good_enough)[-1])
