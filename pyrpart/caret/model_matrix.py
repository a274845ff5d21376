"""What ``train`` grows trees on: R's model matrix, sampled, centred and scaled anew in each resample."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.api.fit import Rpart
from pyrpart.caret.partitions import balanced_rows
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, require, warn
from pyrpart.formula import ModelFrame, Recipe, Variable, array_frame
from pyrpart.formula.columns.data_table import as_table
from pyrpart.formula.columns.vector import Vector, numbers
from pyrpart.formula.expressions.frozen import literal
from pyrpart.formula.expressions.syntax import parse
from pyrpart.formula.frame.dummies import levels_of, model_matrix_variables, number_code
from pyrpart.formula.frame.model_frame import product_frame
from pyrpart.formula.frame.subset_and_weights import na_choice
from pyrpart.formula.frame.terms import expand
from pyrpart.methods.classification import with_classes
from pyrpart.methods.registry import choose_method
from pyrpart.model.control import DEFAULT, Control
from pyrpart.model.growing import grow_model
from pyrpart.rbase.random import Stream
from pyrpart.rbase.sums import r_mean, r_variance

#: The steps of ``pre_process``, with R's word for a column that has been through each.
STEPS = {"center": "centered", "scale": "scaled"}
#: The most numbers in a model matrix: 8 GB of them. An identifier among the predictors soon passes it.
MAX_CELLS = 10**9
#: For each term of the formula, the positions of the predictors that it multiplies.
_Terms = Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False)
class Design:
    """The rows, and how to grow a tree on some of them."""

    frame: ModelFrame
    #: The size of the data as it was given, before rows were dropped and factors expanded.
    n_samples: int
    n_predictors: int
    #: The steps of ``pre_process``, which the frame has not been through.
    steps: tuple[str, ...] = ()
    #: The arguments that ``train`` passes on to rpart. Without a ``cost``, each predictor costs 1.
    control: Control = DEFAULT
    parms: Any = None
    cost: Floats | None = None
    n_jobs: int | None = None

    def prepared(self, training: ModelFrame, *others: ModelFrame) -> list[ModelFrame]:
        """Frames after the steps, which are learnt from the first. Their recipe does the same to new data."""
        if not self.steps:
            return [training, *others]
        variables = training.recipe.variables
        centres = np.zeros((len(variables), 1))
        spreads = np.ones((len(variables), 1))
        for at in np.flatnonzero([each.kind == "number" for each in variables]):
            known = training.x[at][np.isfinite(training.x[at])]
            # R's rounding matters: it decides the side of a held-out value that lies just on a cut.
            if "center" in self.steps and len(known):
                centres[at] = r_mean(known)
            if "scale" in self.steps and len(known) > 1:
                spreads[at] = math.sqrt(r_variance(known)) or 1.0
        recipe = replace(training.recipe, variables=tuple(map(_scaled, variables, centres, spreads)))
        return [replace(each, recipe=recipe, x=(each.x - centres) / spreads) for each in (training, *others)]

    def grow(self, frame: ModelFrame, cp: float = 0.0) -> Rpart:
        # rpart drops the rows that have no predictor. Its printout counts them, but not those train dropped.
        empty = np.isnan(frame.x).all(axis=0)
        kept = frame.take(np.flatnonzero(~empty)) if empty.any() else frame
        kept = replace(kept, omitted=np.flatnonzero(empty), full_index=frame.index, excluded=False)
        method, kept = choose_method(kept, None, self.parms)
        control = replace(self.control, cp=cp, xval=0)
        cost = np.ones(len(frame.x)) if self.cost is None else self.cost
        return grow_model(Rpart, kept, method, control, cost, n_jobs=self.n_jobs, progress=False)

    def for_scoring(self) -> "Design":
        """The same, less the splits that no prediction consults."""
        # Surrogates place a row with a gap, and also one whose level the node did not see.
        has_factor = any(each.is_factor for each in self.frame.recipe.variables)
        maxsurrogate = self.control.maxsurrogate if has_factor or np.isnan(self.frame.x).any() else 0
        return replace(self, control=replace(self.control, maxcompete=0, maxsurrogate=maxsurrogate))


def _scaled(variable: Variable, centre: Floats, spread: Floats) -> Variable:
    if variable.kind != "number":
        return variable
    expression = f"({number_code(variable)} - ({literal(numbers(centre))})) / {literal(numbers(spread))}"
    shareable = variable.shareable and _scaled(variable.shareable, centre, spread)
    return Variable(variable.label, "number", expression=expression, shareable=shareable)


def outcome_of(frame: ModelFrame) -> Vector:
    response = frame.response
    return Vector("factor" if response.levels else "number", response.values, response.levels)


def balanced(frame: ModelFrame, sampling: str | None, stream: Stream) -> ModelFrame:
    """The frame with its classes sampled ``"up"`` or ``"down"``, or as it is."""
    if not sampling:
        return frame
    rows = balanced_rows(stream, outcome_of(frame), sampling)
    # The copies of a row belong together, in any later folds, resamples and intervals.
    return replace(frame.take(rows), groups=pd.factorize(rows)[0] if sampling == "up" else None)


def _checked_response(frame: ModelFrame) -> ModelFrame:
    if frame.response.kind == "logical":
        frame = with_classes(frame)
    response = frame.response
    require(
        response.values.ndim == 1 and frame.offset is None,
        "train takes one column of classes or numbers, with no offset. Tune rates and survival with "
        "rpart() and prune().",
    )
    distinct = np.unique(response.values)
    subject = f"The response {response.label}"
    require(len(distinct) > 1, f"{subject} has only one value, so there is nothing to tune.")
    if absent := [level for code, level in enumerate(response.levels, 1) if code not in distinct]:
        raise ValueError(
            f"{subject} has no rows of the class {first_few(absent)}. "
            "Drop it with .cat.remove_unused_categories()."
        )
    if response.kind == "number" and len(distinct) == 2:
        warn(f"{response.label} has only two values, and is tuned as a number. For classes, use factor().")
    return frame


def _expanded(raw: Sequence[Variable], terms: _Terms, intercept: bool) -> list[Variable]:
    return model_matrix_variables([[raw[at] for at in term] for term in terms], intercept=intercept)


def _dummies(frame: ModelFrame, terms: _Terms, intercept: bool) -> list[Variable]:
    """The columns of the model matrix. R gives one even to a level that no row has, which may be private."""
    raw = frame.recipe.variables
    hidden = list(map(Variable.hiding_unused, raw, frame.x))
    pairs = zip(_expanded(raw, terms, intercept), _expanded(hidden, terms, intercept), strict=True)
    return [each if each == other else replace(each, shareable=other) for each, other in pairs]


def _model_matrix(frame: ModelFrame, terms: _Terms, intercept: bool) -> Floats:
    """The model matrix of the frame's values, computed as it will be from new data.

    Each predictor stands in as a plain column, since its own expression may need more than the frame holds.
    """
    stand_ins = []
    columns = {}
    for at, (variable, values) in enumerate(zip(frame.recipe.variables, frame.x, strict=True)):
        name = f"x{at}_"
        if levels := levels_of(variable):
            first_code = 0 if variable.kind == "logical" else 1
            codes = np.nan_to_num(values - first_code, nan=-1).astype(np.int64)
            columns[name] = pd.Categorical.from_codes(codes, levels)
            stand_ins.append(Variable(name, "ordered" if variable.kind == "ordered" else "factor", levels))
        else:
            columns[name] = values
            stand_ins.append(Variable(name, "number"))
    dummies = _expanded(stand_ins, terms, intercept)
    recipe = Recipe(tuple(dummies), frame.recipe.response, frame.recipe.formula_text)
    return recipe.encode(pd.DataFrame(columns), range(len(dummies)))[0]


def _check_width(frame: ModelFrame, terms: _Terms) -> None:
    widths = [float(len(each.levels) or 1) for each in frame.recipe.variables]
    most_columns = sum(np.prod([widths[at] for at in term]) for term in terms)
    widest = frame.recipe.variables[int(np.argmax(widths))]
    require(
        most_columns * len(frame.index) <= MAX_CELLS,
        f"The formula makes some {most_columns:,.0f} dummy columns of {len(frame.index):,} rows, and the "
        f"limit is {MAX_CELLS:,} cells. Leave out {widest.label}, or keep factors whole with x= and y=.",
    )


def _count_predictors(frame: ModelFrame) -> int:
    """As caret counts them: the columns that the formula mentions, even to remove them, less the response."""
    names = {node.name for node in parse(frame.recipe.formula_text).walk() if node.form == "name"}
    columns = set(frame.recipe.data_columns)
    return max(len(columns if "." in names else (names & columns) or names) - 1, 1)


def formula_design(
    formula: str, data: Any, weights: Any, subset: Any, na_action: Any, scope: Mapping[str, Any]
) -> Design:
    action = na_choice("fail" if na_action is None else na_action)
    frame, terms = product_frame(
        formula, data, weights=weights, subset=subset, na_action=action.replace("fail", "pass"), scope=scope
    )
    if action == "fail":
        names = [frame.response.label] if len(frame.omitted) else []
        names += [frame.recipe.variables[at].label for at in np.flatnonzero(np.isnan(frame.x).any(axis=1))]
        require(
            not names,
            f'There are missing values in {first_few(names)}. Pass na_action="omit" to drop those rows, '
            'or "pass" to leave gaps in predictors to surrogate splits.',
        )
    frame = _checked_response(frame)
    _check_width(frame, terms)
    intercept = expand(formula, frame.recipe.data_columns, True).has_intercept
    dummies = _dummies(frame, terms, intercept)
    require(dummies, "No predictor has more than one level.")
    label, count = Counter(each.label for each in dummies).most_common(1)[0]
    require(
        count == 1, f"Two columns of the model matrix would be named {label!r}. Rename a column or a level."
    )
    n_samples = len(frame.full_index if data is None else as_table(data, "data").index)
    recipe = replace(frame.recipe, variables=tuple(dummies))
    expanded = replace(frame, recipe=recipe, x=_model_matrix(frame, terms, intercept))
    return Design(expanded, n_samples, _count_predictors(frame))


def array_design(x: Any, y: Any, weights: Any) -> Design:
    frame = _checked_response(array_frame(x, y, weights=weights, na_action="pass"))
    return Design(frame, len(frame.full_index), len(frame.x))
