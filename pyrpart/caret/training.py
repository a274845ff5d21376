"""caret's ``train``, for rpart, and its result."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.api.echoed_call import Caller, echo_call
from pyrpart.api.fit import Rpart
from pyrpart.api.rpart import read_cost
from pyrpart.caret.model_matrix import STEPS, Design, array_design, balanced, formula_design, outcome_of
from pyrpart.caret.resampling import ResampleScores, TrainControl, train_control
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, keywords, match_choice, positive_count, require
from pyrpart.formula import ModelFrame, Response
from pyrpart.kernels.threads import check_jobs
from pyrpart.methods.registry import choose_method
from pyrpart.model.control import DEFAULT, NAMES, Control, make_control
from pyrpart.model.predict import Unseen, locate, prediction_type, predictions_at
from pyrpart.model.pruning import prune
from pyrpart.plots.canvas import ACCENT, GREY, WARM, axes_or_new, finish_axes, line_style, literal_legend
from pyrpart.rbase.calls import Code
from pyrpart.rbase.numbers import format_number, format_vector
from pyrpart.rbase.printing import format_strings, matrix_lines, quote_text, with_nan
from pyrpart.rbase.random import set_seed, stream_for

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
    #: The number of rows that each resample grew its tree on.
    _sizes: tuple[int, ...] = ()
    _counts: np.ndarray | None = None

    @property
    def resampling(self) -> str:
        return self.control.describe(len(self._sizes))

    def held_out_counts(self) -> tuple[np.ndarray, int]:
        """The chosen cp's counts by observed and predicted class, and how many resamples they come from."""
        if self._counts is None:
            raise ValueError("A confusion matrix needs a response of classes, and resampling.")
        return self._counts, len(self._sizes)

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
        """R's matrix layout, but with the columns set to the left, and two spaces apart."""
        columns = {}
        for name in ["cp"] * (len(self.results) > 1) + self._score_names():
            scores = self.results[name]
            is_nan = scores.isna() & (self.control.method != "LOOCV")
            title, *texts = format_strings([name, *with_nan(format_vector(scores.tolist()), is_nan.tolist())])
            columns[" " + title] = [" " + text for text in texts]
        return matrix_lines(list(columns.values()), [""] * len(self.results), list(columns))

    def _steps_line(self) -> str:
        """The number of columns that each step of ``pre_process`` changed."""
        kinds = [each.kind for each in self._design.frame.recipe.variables]
        counts = {STEPS[step]: kinds.count("number") for step in self._design.steps}
        counts["ignore"] = len(kinds) - kinds.count("number")
        listed = ", ".join(f"{word} ({count})" for word, count in counts.items() if count)
        return f"Pre-processing: {listed} " if self._design.steps else "No pre-processing"

    def __repr__(self) -> str:
        lines = ["CART ", "", *self._data_lines(), "", self._steps_line(), f"Resampling: {self.resampling} "]
        if self._sizes:
            sizes = [*map(str, self._sizes[:_SIZES_SHOWN]), *["..."] * (len(self._sizes) >= _SIZES_SHOWN)]
            lines.append(f"Summary of sample sizes: {', '.join(sizes)} ")
        if self.control.sampling:
            # The misspelling is R's.
            when = " prior to pre-processing" if self._design.steps else ""
            lines += [f"Addtional sampling using {self.control.sampling}-sampling{when}", ""]
        cp = format_number(self.best_tune["cp"].item())
        if len(self.results) == 1:
            lines += ["Resampling results:", "", *self._results_lines(), ""]
            lines.append(f"Tuning parameter 'cp' was held constant at a value of {cp}")
        elif len(self.results) > 1:
            extreme = "the largest value" if self.maximize else "the smallest value"
            rule = _RULES.get(self.control.selection_function, extreme)
            lines += ["Resampling results across tuning parameters:", "", *self._results_lines(), ""]
            lines.append(f"{self.metric} was used to select the optimal model using {rule}.")
            lines.append(f"The final value used for the model was cp = {cp}.")
        return "\n".join(lines)


#: caret draws the seed of its resamples from the first range, and one for each fit from the second.
_RESAMPLING_SEEDS = 2**31 - 1
_FITTING_SEEDS = 1_000_000
_MINIMISED = ("RMSE", "MAE", "logLoss")
_METRICS = {"classes": ("Accuracy", "Kappa", "ROC"), "numbers": ("RMSE", "Rsquared", "MAE")}
#: caret passes ``model`` on to rpart, where it only chooses what the fit keeps.
_IGNORED = ("model",)
_INSTEAD = {
    "form": "Write formula=, or give the formula first.",
    "contrasts": "Make those columns yourself, or keep factors whole with x= and y=.",
    **dict.fromkeys(("verbose", "verbose_iter", "trace"), "Use train_control(verbose_iter=True)."),
}


@keywords(*NAMES, ignored=_IGNORED, instead=_INSTEAD)
def train(
    formula: Any = None,
    data: Any = None,
    method: str = "rpart",
    *,
    x: Any = None,
    y: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    pre_process: Any = None,
    metric: str | None = None,
    maximize: bool | None = None,
    tr_control: TrainControl | None = None,
    tune_grid: Any = None,
    tune_length: int | None = None,
    parms: Any = None,
    control: Control | Mapping[str, Any] | None = None,
    cost: Any = None,
    n_jobs: int | None = None,
    **refused: Any,
) -> Train:
    """Choose cp by resampling, as caret's ``train(method = "rpart")`` does.

    Parameters
    ----------
    formula : str
        As in R, factors become dummy columns, such as ``ShelveLocGood``, and interactions are allowed.
    data : DataFrame
    method : {"rpart"}
    x, y : DataFrame and array-like, optional
        Instead of a formula and data, by name or in their place. Factors then stay whole.
    weights, subset
        As for ``rpart``. Weights shape the trees and, as in R, not the scores or the default grid.
    na_action : {"fail", "omit", "pass"}, default "fail"
        For a formula. With ``"pass"``, as with ``x`` and ``y``, gaps are left to surrogate splits.
    pre_process : list of {"center", "scale"}, optional
        These change only the units of the tree's cuts. New data is still given in its own units.
    metric : str, optional
        The score to choose by. By default the first: ``"Accuracy"``, ``"RMSE"`` or ``"ROC"``.
    maximize : bool, optional
        By default true, but for ``"RMSE"``, ``"MAE"`` and ``"logLoss"``.
    tr_control : TrainControl, optional
        From ``train_control``. By default 25 bootstrap samples.
    tune_grid : dict, DataFrame or array-like, optional
        The values to try, as in ``{"cp": [0.01, 0.05]}``.
    tune_length : int, default 3
        Without a grid: how many values to take from the top of the cp table of a full tree.
    parms, control, cost
        As for ``rpart``. The control's ``cp`` and ``xval`` play no part.
    n_jobs : int, optional
        The most threads to use; by default every core. Results do not depend on it.

    Returns
    -------
    Train
        With ``results``, ``best_tune``, ``resample``, ``final_model``, ``predict`` and ``plot``.

    Raises
    ------
    ValueError
        If there are gaps that ``na_action`` does not allow, or the response is a rate or a survival time.
    TypeError
        For ``minsplit=`` and the like outside ``control=``, which caret ignores without a word.

    See Also
    --------
    train_control, confusion_matrix, var_imp
    pyrpart.prune : Chooses cp from rpart's own cross-validation.

    Notes
    -----
    A tie goes to the largest cp, whereas scikit-learn's ``GridSearchCV`` takes the first that it tried.
    ``resample`` and ``pred`` are in the order of the resamples. Given ``x`` and ``y``, R's printout counts
    the weights as a predictor, and ours does not.

    With a formula, a factor gives a 0/1 column for each level but the first. An ordered factor gives
    polynomial contrasts, such as ``size.L``. A level that no training row had gets a column too, and a new
    row of that level has 0 in the other columns. A model file and SQL do not name such levels of an unordered
    factor. They treat any unknown value of that factor as one of them.

    References
    ----------
    Kuhn, M. (2008). Building predictive models in R using the caret package. *Journal of Statistical
    Software*, 28(5).

    Examples
    --------
    >>> from pyrpart import datasets, set_seed
    >>> set_seed(1)
    >>> tuned = train("Kyphosis ~ .", datasets.load("kyphosis"), tr_control=train_control("cv", 3))
    >>> tuned.results["Accuracy"].round(4).tolist()
    [0.7767, 0.7767, 0.7529]
    """
    caller = Caller(sys._getframe(2))  # Past the check of keywords.
    require(
        isinstance(method, str) and method == "rpart",
        f'train fits only method="rpart", not {method!r}. For other models use scikit-learn, whose '
        "GridSearchCV takes the folds of create_folds().",
    )
    if refused:
        raise TypeError(
            f"caret ignores {first_few(refused)} here, without a word. Leave it out to get R's result, or "
            "put it in control=rpart_control(...) to have it count. Values of cp go in tune_grid."
        )
    check_jobs(n_jobs)
    plan = train_control() if tr_control is None else tr_control
    require(isinstance(plan, TrainControl), "tr_control must come from train_control().")
    if isinstance(formula, str):
        require(x is None and y is None, "Give either a formula and data, or x and y.")
        design = formula_design(formula, data, weights, subset, na_action, caller.scope)
        shown = {"form": Code(design.frame.recipe.formula_text), "data": data}
    else:
        x = formula if x is None else x
        y = data if y is None else y
        require(x is not None and y is not None, "Give a formula and data, or x and y.")
        if subset is not None or na_action is not None:
            raise ValueError("subset and na_action go with a formula, not with x and y.")
        design = array_design(x, y, weights)
        shown = {"x": x, "y": y}

    steps = () if pre_process is None else tuple(dict.fromkeys(np.ravel(pre_process).tolist()))
    require(
        set(steps) <= set(STEPS),
        f'pre_process takes "center" and "scale", not {pre_process!r}. Do anything else to the data first.',
    )
    _check_metric(metric, design.frame.response, plan)
    choose_method(design.frame, None, parms)  # So that faulty parms are refused before anything is drawn.
    require(isinstance(control, Control | Mapping | None), "control must come from rpart_control().")
    settings = control if isinstance(control, Control) else make_control(control or {})
    costs = None if cost is None else read_cost(cost, design.frame.recipe.variables)
    n_jobs = n_jobs if plan.allow_parallel else 1
    design = replace(design, steps=steps, control=settings, parms=parms, cost=costs, n_jobs=n_jobs)
    grid = None if tune_grid is None else _read_grid(tune_grid)
    default_length = 1 if plan.method == "none" else 3
    length = positive_count("tune_length", default_length if tune_length is None else tune_length)
    if plan.method == "none" and (length if grid is None else len(grid)) > 1:
        raise ValueError('With method="none" there is nothing to choose by, so give one value of cp.')

    tuned = _tune(design, plan, grid, length, metric, maximize)

    # The final model shows the call to caret that grows it, without the tuning.
    fit = tuned.final_model
    sampling = f', sampling = "{plan.sampling}"' if plan.sampling else ""
    shown |= {"method": "rpart", "weights": weights, "subset": subset, "na_action": na_action}
    shown |= {"parms": parms, "control": control, "cost": cost}
    shown["preProcess"] = Code(f"c({', '.join(map(quote_text, steps))})") if steps else None
    shown["tuneGrid"] = Code(f"data.frame(cp = {tuned.best_tune['cp'].item()!r})")
    shown["trControl"] = Code(f'trainControl("none"{sampling})')
    as_rpart = echo_call(".", shown, fit.splitter, fit.cost, caller.name_of)
    call = as_rpart.replace("rpart(formula = ., ", "train(", 1) + "$finalModel"
    return replace(tuned, final_model=replace(fit, call_text=call))


def _check_metric(metric: str | None, response: Response, plan: TrainControl) -> None:
    kind, other = ("classes", "numbers") if response.levels else ("numbers", "classes")
    if metric in _METRICS[other]:
        raise ValueError(f"{metric} is a metric for {other}, and the response {response.label} holds {kind}.")
    require(kind == "classes" or not plan.sampling, f"sampling needs classes, and the response holds {kind}.")
    if metric == "ROC" and not plan.class_probs:
        raise ValueError("ROC needs train_control(class_probs=True, summary_function=two_class_summary).")


def _read_grid(tune_grid: Any) -> Floats:
    values = tune_grid
    if isinstance(tune_grid, Mapping | pd.DataFrame):
        names = list(tune_grid)
        require(names in (["cp"], [".cp"]), f"tune_grid must have the one column cp, not {first_few(names)}.")
        values = tune_grid[names[0]]
    grid = np.ravel(values)
    usable = len(grid) and grid.dtype.kind in "fiu" and np.isfinite(grid).all()
    require(usable, "tune_grid must hold one or more finite values of cp.")
    return np.unique(grid.astype(np.float64))


def _default_grid(plain: Rpart, length: int, search: str) -> Floats:
    """Values from the cp table of a full tree."""
    stream = stream_for(None)
    # caret cross-validates that tree, and uses nothing of it but the random numbers.
    stream.folds(int(plain.tree.n[0]), 10)
    cp = plain.subtrees.cp
    if search == "random":
        return np.unique(cp[stream.positions(len(cp), length, replace=True)])
    return np.unique(cp[:length] if length <= len(cp) else np.linspace(cp.min(), cp.max(), length))


def _draw_as_without_resampling(frame: ModelFrame, class_probs: bool) -> None:
    """Use up the random numbers that caret does for method="none". They affect only what is drawn later."""
    stream = stream_for(None)
    n = len(frame.index)
    few = min(n, 10)
    n_classes = len(frame.response.levels)
    for _ in range(2):
        stream.positions(few if n_classes else n, few)
    if class_probs:
        stream.uniform(few * n_classes)
    if frame.weights is not None:
        stream.positions(n, few)
    stream.positions(n, few)


def _tune(
    design: Design, plan: TrainControl, grid: Floats | None, length: int, metric: str | None, maximize: Any
) -> Train:
    """Resample, choose and fit, drawing from the shared stream just what caret draws, in its order."""
    (frame,) = design.prepared(design.frame)
    has_classes = bool(frame.response.levels)
    stream = stream_for(None)
    resampling_seed = 1 + int(stream.positions(_RESAMPLING_SEEDS, 1)[0])
    resamples = plan.resamples(stream_for(resampling_seed), outcome_of(frame))

    full_tree = None
    if grid is None:
        # The grid comes from a tree with no weights and rpart's defaults. Usually it is also the final one.
        is_plain = design.control == DEFAULT and not design.parms and design.cost is None
        if is_plain and frame.weights is None and not plan.sampling:
            plain = full_tree = design.grow(frame)
        else:
            defaults = replace(design, control=DEFAULT, parms=None, cost=None).for_scoring()
            plain = defaults.grow(replace(frame, weights=None))
        grid = _default_grid(plain, length, plan.search)

    if resamples:
        *seeds, final_seed = (1 + stream.positions(_FITTING_SEEDS, len(resamples) + 1)).tolist()
        set_seed(final_seed)
    else:
        _draw_as_without_resampling(frame, plan.class_probs)
    if plan.sampling:
        sampled = balanced(design.frame, plan.sampling, stream_for(None))
        grown_on, frame = design.prepared(sampled, design.frame)
        full_tree = design.grow(grown_on)
    full_tree = full_tree or design.grow(frame)
    prepared = replace(design, frame=frame)

    if not resamples:
        scores = _METRICS["classes"][:2] if has_classes else _METRICS["numbers"]
        metric = metric or scores[0]
        results = pd.DataFrame(columns=["cp", *scores], dtype=np.float64)
        only = pd.DataFrame({"cp": grid}, [1])
        fit = prune(full_tree, grid[0])
        return Train(fit, results, only, metric, metric not in _MINIMISED, plan, prepared)

    scored = ResampleScores(design, plan, grid, resamples, seeds)
    metric = scored.available_metric(metric)
    maximize = metric not in _MINIMISED if maximize is None else bool(maximize)
    best = scored.best_row(metric, maximize)
    return Train(
        prune(full_tree, grid[best]),
        scored.results,
        scored.results[["cp"]].iloc[[best]],
        metric,
        maximize,
        plan,
        prepared,
        scored.resample_table(best),
        scored.prediction_table(best),
        tuple(scored.sizes),
        scored.counts[best] if has_classes else None,
    )
