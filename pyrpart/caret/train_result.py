"""The result of ``train``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.api.fit import Rpart
from pyrpart.caret.model_matrix import Design, describe_steps
from pyrpart.caret.training_control import TrainControl
from pyrpart.common.checks import require
from pyrpart.common.errors import keywords, match_choice
from pyrpart.model.predict import Unseen, locate, prediction_type, predictions_at
from pyrpart.plots.canvas import ACCENT, WARM, axes_or_new
from pyrpart.plots.charts.analysis_charts import GREY, finish_axes, line_style, literal_legend
from pyrpart.rbase.numbers import format_number, format_vector
from pyrpart.rbase.printing import WIDTH, format_strings, with_nan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: R lists the sizes of this many resamples, and then dots.
_SIZES_SHOWN = 6
#: If the largest cp is this many times the median, half the grid crowds at one end of a plain axis.
_WIDE_RATIO = 8
#: The leading spaces are R's.
_RULES = {"oneSE": " the one SE rule", "tolerance": " a tolerance rule"}


def _spread_small_values(ax: "Axes", cp: pd.Series) -> None:
    """A grid from a cp table has one large value and many small ones, which only a log scale parts."""
    from matplotlib.ticker import FormatStrFormatter

    least = cp[cp > 0].min()
    if cp.max() > _WIDE_RATIO * max(cp.median(), least):
        if cp.min() > 0:
            ax.set_xscale("log")
        else:
            # Linear up to a power of ten, so that 0 has a place and no tick crowds it.
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=0.5)
        ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))


@dataclass(frozen=True, eq=False, repr=False)
class Train:
    """What ``train`` returns. It prints as R's does."""

    #: The tree of all the rows, pruned at the chosen cp. It predicts from the raw columns.
    final_model: Rpart
    #: By rising cp, from 1: the mean of each score over the resamples, and its standard deviation.
    results: pd.DataFrame
    #: The chosen ``cp``, under its row number in ``results``.
    best_tune: pd.DataFrame
    #: The score that chose the cp.
    metric: str
    #: Whether a higher score was better.
    maximize: bool
    #: The settings from ``train_control``.
    control: TrainControl
    #: Its frame has all the rows, centred and scaled as the final model's were.
    _design: Design
    #: Each resample's scores, by default at the chosen cp.
    resample: pd.DataFrame | None = None
    #: The held-out predictions, if they were saved. ``rowIndex`` is a position among the rows that were used.
    pred: pd.DataFrame | None = None
    _sizes: tuple[int, ...] = ()
    _counts: np.ndarray | None = None

    @property
    def resampling(self) -> str:
        return self.control.describe(len(self._sizes))

    def held_out_counts(self) -> tuple[np.ndarray, tuple[str, ...], int]:
        """The chosen cp's counts by observed and predicted class, the classes, and how many resamples."""
        if self._counts is None:
            raise ValueError("A confusion matrix needs a response of classes, and resampling.")
        return self._counts, self._design.frame.response.levels, len(self._sizes)

    @keywords()
    def predict(
        self,
        newdata: Any = None,
        type: str = "raw",
        *,
        na_action: str | None = None,
        unseen: Unseen = "error",
    ) -> Any:
        """Predict new rows from their raw columns, or the training rows.

        Parameters
        ----------
        newdata : DataFrame, optional
        type : {"raw", "prob"}, default "raw"
            The class or number, or a column of probabilities for each class.
        na_action : {"omit", "pass", "fail"}, optional
            As in R, rows with gaps are left out if the model came from a formula, and otherwise not.
        unseen : {"error", "missing"}, default "error"
            What to make of a level that the training data did not have.
        """
        fit = self.final_model
        is_raw = match_choice("type", type, ("raw", "prob")) == "raw"
        kind = prediction_type(fit, "prob" if not is_raw else "class" if fit.splitter.classes else "vector")
        if newdata is None:
            frame = self._design.frame
            return predictions_at(fit, fit.router.positions(frame.x[fit.router.needed]), frame.index, kind)
        action = na_action or ("pass" if fit.recipe.positional else "omit")
        positions, index = locate(fit, newdata, unseen, action)
        require(len(index), 'newdata has no complete row. Pass na_action="pass" to predict rows with gaps.')
        return predictions_at(fit, positions, index, kind)

    @keywords(
        instead=dict.fromkeys(("plot_type", "x_trans", "digits"), "Change the axes that plot() returns.")
    )
    def plot(self, metric: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """A score against cp, with one standard error each way, and the chosen cp marked.

        Parameters
        ----------
        metric : str, optional
            By default the score that cp was chosen by.
        ax : matplotlib.axes.Axes, optional
        """
        require(len(self.results) > 1, "There is nothing to plot: at most one value of cp was scored.")
        metric = match_choice("metric", metric or self.metric, self._score_names())
        cp = self.results["cp"]
        means = self.results[metric]
        ax = axes_or_new(ax)
        legend: list[tuple[Any, str]] = []
        if f"{metric}SD" in self.results:
            error = self.results[f"{metric}SD"] / np.sqrt(len(self._sizes))
            bars = ax.errorbar(cp, means, error, fmt="none", ecolor=GREY, elinewidth=0.8, capsize=2)
            legend.append((bars, "± one standard error"))
        ax.plot(cp, means, color=ACCENT, **line_style(len(cp)))
        _spread_small_values(ax, cp)
        best = self.best_tune.index[0]
        (ring,) = ax.plot(cp[best], means[best], "o", markersize=11, fillstyle="none", color=WARM, mew=1.8)
        literal_legend(ax, [(ring, f"Chosen: cp = {format_number(cp[best], 3)}"), *legend])
        finish_axes(ax, "Complexity parameter (cp)", metric, self.resampling)
        return ax

    def _score_names(self) -> list[str]:
        names = list(self.results)[1:]
        return names if self.control.method == "LOOCV" else names[: len(names) // 2]

    def _data_lines(self) -> list[str]:
        levels = self._design.frame.response.levels
        sizes = [self._design.n_samples, self._design.n_predictors, len(levels)]
        width = len(str(max(sizes)))
        # R has the plural only for a count that fills the width.
        is_plural = sizes[1] > 1 and len(str(sizes[1])) == width
        lines = [f"{sizes[0]:{width}} samples", f"{sizes[1]:{width}} predictor{'s' if is_plural else ''}"]
        if levels:
            lines.append(f"{len(levels):{width}} classes: " + ", ".join(f"'{each}'" for each in levels) + " ")
        return lines

    def _results_lines(self) -> list[str]:
        was_tuned = len(self.results) > 1
        blocks: list[list[list[str]]] = []
        used = WIDTH
        for name in ["cp"] * was_tuned + self._score_names():
            scores = self.results[name]
            is_nan = scores.isna() & (self.control.method != "LOOCV")
            column = format_strings([name, *with_nan(format_vector(scores.tolist()), is_nan.tolist())])
            used += 2 + len(column[0])
            if used >= WIDTH:
                blocks.append([])
                used = 2 + len(column[0])
            blocks[-1].append(column)
        table = ["  " + "  ".join(row) for block in blocks for row in zip(*block, strict=True)]
        cp = format_number(self.best_tune["cp"].item())
        if not was_tuned:
            return [
                "Resampling results:",
                "",
                *table,
                "",
                f"Tuning parameter 'cp' was held constant at a value of {cp}",
            ]
        rule = _RULES.get(
            self.control.selection_function, f"the {'largest' if self.maximize else 'smallest'} value"
        )
        return [
            "Resampling results across tuning parameters:",
            "",
            *table,
            "",
            f"{self.metric} was used to select the optimal model using {rule}.",
            f"The final value used for the model was cp = {cp}.",
        ]

    def __repr__(self) -> str:
        steps = describe_steps(self._design.steps, self._design.frame)
        lines = ["CART ", "", *self._data_lines(), "", steps, f"Resampling: {self.resampling} "]
        if self._sizes:
            sizes = [*map(str, self._sizes[:_SIZES_SHOWN]), *["..."] * (len(self._sizes) >= _SIZES_SHOWN)]
            lines.append(f"Summary of sample sizes: {', '.join(sizes)} ")
        if self.control.sampling:
            # The misspelling is R's.
            when = " prior to pre-processing" if self._design.steps else ""
            lines += [f"Addtional sampling using {self.control.sampling}-sampling{when}", ""]
        return "\n".join(lines + self._results_lines() if self._sizes else lines)
