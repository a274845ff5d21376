"""caret's ``train``, for rpart."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.api.echoed_call import Caller, echo_call
from pyrpart.api.fit import Rpart
from pyrpart.api.rpart import read_cost
from pyrpart.caret.model_matrix import Design, array_design, balanced, formula_design, outcome_of, read_steps
from pyrpart.caret.resampling import ResampleScores, RpartArguments, choose_row, held_out_predictions
from pyrpart.caret.train_result import Train
from pyrpart.caret.training_control import TrainControl, train_control
from pyrpart.common.arrays import Floats
from pyrpart.common.checks import positive_count, require
from pyrpart.common.errors import first_few, keywords
from pyrpart.formula import ModelFrame
from pyrpart.formula.expressions.functions.summaries import evenly_spaced
from pyrpart.kernels.threads import check_jobs
from pyrpart.methods.registry import choose_method
from pyrpart.model.control import DEFAULT, NAMES, Control, make_control
from pyrpart.model.pruning import prune
from pyrpart.rbase.calls import Code
from pyrpart.rbase.printing import quote_text
from pyrpart.rbase.random import set_seed, stream_for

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

    As in R, ``predict`` after a formula leaves out rows with gaps, unless it is given ``na_action="pass"``.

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
    _check_request(method, refused)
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
        require(
            subset is None and na_action is None, "subset and na_action go with a formula, not with x and y."
        )
        design = array_design(x, y, weights)
        shown = {"x": x, "y": y}

    design = replace(design, steps=read_steps(pre_process))
    frame = design.frame
    _check_metric(metric, frame, plan)
    choose_method(frame, None, parms)  # So that faulty parms are refused before anything is drawn.
    require(
        control is None or isinstance(control, Control | Mapping), "control must come from rpart_control()."
    )
    settings = control if isinstance(control, Control) else make_control(control or {})
    arguments = RpartArguments(settings, parms, read_cost(cost, frame.recipe.variables))
    grid = None if tune_grid is None else _read_grid(tune_grid)
    default_length = 1 if plan.method == "none" else 3
    length = positive_count("tune_length", default_length if tune_length is None else tune_length)
    require(
        plan.method != "none" or (length if grid is None else len(grid)) == 1,
        'With method="none" there is nothing to choose by, so give one value of cp.',
    )

    n_jobs = n_jobs if plan.allow_parallel else 1
    tuned = _tune(design, arguments, plan, grid, length, metric, maximize, n_jobs)
    shown |= {"method": "rpart", "weights": weights, "subset": subset, "na_action": na_action}
    shown |= {"parms": parms, "control": control, "cost": cost}
    if design.steps:
        shown["preProcess"] = Code(f"c({', '.join(map(quote_text, design.steps))})")
    return replace(tuned, final_model=replace(tuned.final_model, call_text=_echo(tuned, shown, caller)))


def _echo(tuned: Train, arguments: Mapping[str, Any], caller: Caller) -> str:
    """The call to caret that grows the final model, without the tuning."""
    fit = tuned.final_model
    sampling = f', sampling = "{tuned.control.sampling}"' if tuned.control.sampling else ""
    choice = {
        "tuneGrid": Code(f"data.frame(cp = {tuned.best_tune['cp'].item()!r})"),
        "trControl": Code(f'trainControl("none"{sampling})'),
    }
    as_rpart = echo_call(".", {**arguments, **choice}, fit.splitter, fit.cost, caller.name_of)
    return as_rpart.replace("rpart(formula = ., ", "train(", 1) + "$finalModel"


def _check_request(method: Any, refused: Mapping[str, Any]) -> None:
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


def _check_metric(metric: str | None, frame: ModelFrame, plan: TrainControl) -> None:
    kind, other = ("classes", "numbers") if frame.response.levels else ("numbers", "classes")
    require(
        metric not in _METRICS[other],
        f"{metric} is a metric for {other}, and the response {frame.response.label} holds {kind}.",
    )
    require(kind == "classes" or not plan.sampling, f"sampling needs classes, and the response holds {kind}.")
    require(
        metric != "ROC" or plan.class_probs,
        "ROC needs train_control(class_probs=True, summary_function=two_class_summary).",
    )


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
    return np.unique(cp[:length] if length <= len(cp) else evenly_spaced(cp.min(), cp.max(), length))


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
    design: Design,
    arguments: RpartArguments,
    plan: TrainControl,
    grid: Floats | None,
    length: int,
    metric: str | None,
    maximize: bool | None,
    n_jobs: int | None,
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
        is_plain = arguments.control == DEFAULT and not arguments.parms and (arguments.cost == 1).all()
        if is_plain and frame.weights is None and not plan.sampling:
            plain = full_tree = arguments.grow(frame, 0.0, n_jobs)
        else:
            defaults = RpartArguments(DEFAULT, None, np.ones(len(frame.x))).for_scoring(frame)
            plain = defaults.grow(replace(frame, weights=None), 0.0, n_jobs)
        grid = _default_grid(plain, length, plan.search)

    if resamples:
        *seeds, final_seed = (1 + stream.positions(_FITTING_SEEDS, len(resamples) + 1)).tolist()
        set_seed(final_seed)
    else:
        _draw_as_without_resampling(frame, plan.class_probs)
    if plan.sampling:
        sampled = balanced(design.frame, plan.sampling, stream_for(None))
        grown_on, frame = design.prepared(sampled, design.frame)
        full_tree = arguments.grow(grown_on, 0.0, n_jobs)
    full_tree = full_tree or arguments.grow(frame, 0.0, n_jobs)
    prepared = replace(design, frame=frame)

    if not resamples:
        scores = _METRICS["classes"][:2] if has_classes else _METRICS["numbers"]
        metric = metric or scores[0]
        results = pd.DataFrame(columns=["cp", *scores], dtype=np.float64)
        only = pd.DataFrame({"cp": grid}, [1])
        return Train(
            prune(full_tree, grid[0]), results, only, metric, metric not in _MINIMISED, plan, prepared
        )

    held_out = held_out_predictions(design, arguments, grid, resamples, seeds, plan, n_jobs)
    scored = ResampleScores(held_out, grid, plan)
    results = scored.results()
    metric = scored.available_metric(metric)
    maximize = metric not in _MINIMISED if maximize is None else bool(maximize)
    best = choose_row(results, metric, maximize, plan.selection_function, len(resamples))
    return Train(
        prune(full_tree, grid[best]),
        results,
        results[["cp"]].iloc[[best]],
        metric,
        maximize,
        plan,
        prepared,
        scored.resample_table(plan.return_resamp, best),
        scored.prediction_table(plan.save_predictions, best),
        tuple(scored.sizes),
        scored.counts[best] if has_classes else None,
    )
