"""``rpart``: the front door."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.api.echoed_call import Caller, echo_call
from pyrpart.api.fit import Rpart
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, require, suggestion, warn
from pyrpart.formula import ModelFrame, Variable, model_frame
from pyrpart.formula.frame.subset_and_weights import group_name, na_choice
from pyrpart.methods.priors_and_losses import as_numbers, is_by_name
from pyrpart.methods.registry import choose_method
from pyrpart.methods.user import UserMethod
from pyrpart.model.control import NAMES, Control, make_control
from pyrpart.model.growing import grow_model, make_job
from pyrpart.text.no_split import why_no_split

#: These change no tree, or are echoed in a way of their own.
_NOT_ECHOED = ("formula", "variable_labels", "weights_are_counts", "seed", "n_jobs", "progress")


def rpart(
    formula: str,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    method: str | UserMethod | Mapping[str, Any] | None = None,
    model: bool | None = None,
    x: bool | None = None,
    y: bool | None = None,
    parms: Any = None,
    control: Control | Mapping[str, Any] | None = None,
    cost: Any = None,
    *,
    groups: Any = None,
    variable_labels: Mapping[str, str] | None = None,
    weights_are_counts: bool = False,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Rpart:
    """Grow a classification, regression, rate or survival tree, as R's ``rpart`` does.

    Parameters
    ----------
    formula : str
        In R's syntax, such as ``"log(Price) ~ . - Model"``.
    data : DataFrame or dict, optional
        pandas, polars, or a dict of columns. Other names are looked up among the caller's variables.
    weights : array-like or str, optional
        Case weights, a column's name, or an R expression.
    subset : array-like or str, optional
        A mask, positions from 0 (which may repeat), a slice, a pandas ``Index`` of row labels, a column's
        name, or an R expression such as ``"Age > 20"``. A row whose condition is missing counts as omitted.
    na_action : {"rpart", "omit", "exclude", "fail"}, default "rpart"
        ``"rpart"`` drops a row only if its response, an offset or every predictor is missing. ``"omit"``
        drops rows with any gap. ``"exclude"`` does too, and pads the results for the training rows.
        ``"fail"`` raises an error.
    method : {"anova", "class", "poisson", "exp", "gamma", "tweedie", "probability"} or UserMethod, optional
        By default ``"class"`` for text or categories, ``"exp"`` for ``Surv()``, ``"poisson"`` for
        ``cbind()``, and otherwise ``"anova"``, even for a 0/1 or boolean response. ``"probability"`` is
        for classes too. It prunes by the Brier score, and so finds the splits that matter for a rare event.
    model, x, y : bool, optional
        Accepted so that R's calls carry over. A fit always has the fields ``model``, ``x`` and ``y``.
    parms : dict, optional
        For classes: ``prior`` (by position or label), ``loss`` (rows are the truth and columns the
        prediction; or ``{truth: {prediction: loss}}``) and ``split`` (``"gini"`` or ``"information"``).
        For rates and survival: ``shrink`` and ``method`` (``"deviance"`` or ``"sqrt"``).
        For ``"tweedie"``: ``power``, from 1 to 2, by default 1.5.
    control : Control or dict, optional
        From ``rpart_control``.
    cost : array-like or dict, optional
        What to divide each predictor's improvement by, in formula order or by name.
    groups : str or array-like, optional
        The column that says which rows belong together, such as those of one person. Folds, resamples and
        shuffles keep a group whole, ``xstd`` and every interval are cluster-robust, and ``.`` leaves the
        column out.
    variable_labels : dict, optional
        The words for some variables, by name, for reports and for the pictures and tables that are not
        copies of R's. By default, the labels that ``pandas.read_spss`` leaves in ``data.attrs``.
    weights_are_counts : bool, default False
        Declare that each weight is a number of identical rows. The tree is the same, but intervals, curves
        and tests then count that many cases. Otherwise they do not depend on the weights' unit.
    seed : int, optional
        Gives the folds of R's ``set.seed(seed)`` right before the call, and leaves the stream of
        ``set_seed`` alone.
    n_jobs : int, optional
        The most threads or joblib workers to use; by default every core. Results do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default long fits do, on a terminal or in a notebook.
    **settings
        The arguments of ``rpart_control``, instead of ``control``.

    Returns
    -------
    Rpart

    Raises
    ------
    FormulaError
        If the formula cannot be read, or names an unknown column or function.
    ValueError
        If no row can be used, if the response does not suit the method, if a weight or a setting is out of
        range, or if a column shows that its file was misread.
    TypeError
        If an argument is unknown, or a setting is given beside ``control``.

    See Also
    --------
    rpart_control : The settings that decide when a tree stops growing.
    prune : Cut the tree back to the size that predicts best.
    predict : Send new rows down the tree.

    References
    ----------
    Breiman, L., Friedman, J., Olshen, R. and Stone, C. (1984). Classification and Regression Trees.

    Therneau, T. and Atkinson, E. An Introduction to Recursive Partitioning Using the RPART Routines. A
    vignette of R's package rpart.

    Examples
    --------
    >>> from pyrpart import datasets, rpart
    >>> kyphosis = datasets.load("kyphosis")
    >>> print(rpart("Kyphosis ~ Age + Number + Start", kyphosis, cp=0.05))  # doctest: +NORMALIZE_WHITESPACE
    n= 81
    <BLANKLINE>
    node), split, n, loss, yval, (yprob)
          * denotes terminal node
    <BLANKLINE>
    1) root 81 17 absent (0.79012346 0.20987654)
      2) Start>=8.5 62  6 absent (0.90322581 0.09677419) *
      3) Start< 8.5 19  8 present (0.42105263 0.57894737) *
    """
    arguments = {name: value for name, value in locals().items() if name != "settings"}
    caller = Caller(sys._getframe(1))
    checked_control = _control(control, settings, tuple(arguments))
    na_action = na_choice(na_action)
    frame = model_frame(
        formula, data, weights=weights, subset=subset, na_action=na_action, groups=groups, scope=caller.scope
    )
    _check_counts(weights_are_counts, frame)
    splitter, frame = choose_method(frame, method, parms)
    costs = read_cost(cost, frame.recipe.variables)
    echoed = {name: value for name, value in arguments.items() if name not in _NOT_ECHOED} | settings
    job = make_job(frame, splitter, checked_control, costs, n_jobs)
    fit = grow_model(
        Rpart,
        frame,
        splitter,
        checked_control,
        costs,
        call_text=echo_call(frame.recipe.formula_text, echoed, splitter, costs, caller.name_of),
        seed=seed,
        weights_are_counts=bool(weights_are_counts),
        groups=None if groups is None else group_name(groups, data),
        variable_labels=_variable_labels(variable_labels, data, frame),
        n_jobs=n_jobs,
        progress=progress,
        job=job,
    )
    if len(fit.tree) == 1:
        warn(f"The tree has no split: {why_no_split(fit, job, n_jobs)}.")
    return fit


def _variable_labels(given: Any, data: Any, frame: ModelFrame) -> dict[str, str]:
    """The labels of the fit's own variables. A whole codebook may be given, and the rest is not kept."""
    if given is None:
        given = data.attrs.get("column_names_to_labels") if isinstance(data, pd.DataFrame) else None
    if given is None:
        return {}
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"variable_labels must be a dict from names to labels, not {type(given).__name__}.")
    labels = {str(name): " ".join(str(label).split()) for name, label in given.items() if not pd.isna(label)}
    names = [frame.response.label, *(each.label for each in frame.recipe.variables)]
    kept = {name: labels[name] for name in names if labels.get(name)}
    # Two variables with one label could not be told apart, so each adds its name.
    uses = Counter(kept.get(name, name) for name in names)
    return {name: f"{label} ({name})" if uses[label] > 1 else label for name, label in kept.items()}


def _check_counts(weights_are_counts: Any, frame: ModelFrame) -> None:
    if not isinstance(weights_are_counts, bool | np.bool_):
        raise TypeError(f"weights_are_counts must be True or False, not {weights_are_counts!r}.")
    if not weights_are_counts:
        return
    if frame.weights is None:
        raise ValueError("weights_are_counts=True says what the weights mean, but no weights were given.")
    fractional = frame.weights != np.floor(frame.weights)
    if fractional.any():
        raise ValueError(
            "weights_are_counts=True needs whole numbers, and the weights of rows "
            f"{first_few(frame.index[fractional])} are not."
        )


def _control(control: Any, settings: dict[str, Any], other_keywords: tuple[str, ...]) -> Control:
    direct = make_control(settings, other_keywords)
    if control is None:
        return direct
    if beside := [name for name in NAMES if settings.get(name) is not None]:
        raise TypeError(
            f"{first_few(beside)} was given beside control=, where R drops it. Move it into rpart_control()."
        )
    if isinstance(control, Control | Mapping):
        return control if isinstance(control, Control) else make_control(control)
    raise TypeError(f"control must come from rpart_control(), or be a dict, not {type(control).__name__}.")


def read_cost(cost: Any, variables: Sequence[Variable]) -> Floats:
    """A cost for each predictor. One that is not named costs 1."""
    costs = np.ones(len(variables))
    if cost is None:
        return costs
    labels = [each.label for each in variables]
    if is_by_name(cost):
        place = {label: at for at, label in enumerate(labels)}
        for name, value in cost.items():
            if str(name) not in place:
                raise ValueError(f"cost names {name!r}, which is not a predictor.{suggestion(name, labels)}")
            costs[place[str(name)]] = as_numbers("cost", value)
    else:
        costs = as_numbers("cost", cost).reshape(-1)
    if len(costs) != len(labels):
        raise ValueError(f"cost has {len(costs)} entries for {len(labels)} predictors: {first_few(labels)}.")
    require(costs.all(), "Every cost must be positive.")
    return costs
