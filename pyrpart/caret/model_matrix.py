"""The frame that ``train`` grows trees on: R's model matrix, centred and scaled anew in each resample."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.caret.partitions import balanced_rows
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, require, warn
from pyrpart.formula import ModelFrame, Recipe, Variable, array_frame, product_frame
from pyrpart.formula.columns.data_table import as_table
from pyrpart.formula.columns.vector import Vector, numbers
from pyrpart.formula.expressions.frozen import literal
from pyrpart.formula.expressions.syntax import parse
from pyrpart.formula.frame.dummies import levels_of, model_matrix_variables, number_code
from pyrpart.formula.frame.subset_and_weights import na_choice
from pyrpart.formula.frame.terms import has_intercept
from pyrpart.methods.classification import Classification
from pyrpart.rbase.random import Stream
from pyrpart.rbase.sums import r_mean, r_variance

#: The steps, with R's word for a column that has been through each.
_STEPS = {"center": "centered", "scale": "scaled"}


def read_steps(pre_process: Any) -> tuple[str, ...]:
    steps = () if pre_process is None else tuple(dict.fromkeys(np.ravel(pre_process).tolist()))
    require(
        set(steps) <= set(_STEPS),
        f'pre_process takes "center" and "scale", not {pre_process!r}. Do anything else to the data first.',
    )
    return steps


def describe_steps(steps: tuple[str, ...], frame: ModelFrame) -> str:
    """The line of R's printout, with the number of columns that each step changed."""
    if not steps:
        return "No pre-processing"
    n_numbers = sum(each.kind == "number" for each in frame.recipe.variables)
    counts = {**{_STEPS[step]: n_numbers for step in steps}, "ignore": len(frame.x) - n_numbers}
    return (
        "Pre-processing: " + ", ".join(f"{word} ({count})" for word, count in counts.items() if count) + " "
    )


@dataclass(frozen=True, eq=False)
class Scaling:
    """What to subtract from each predictor, and what to divide it by then."""

    centres: Floats
    spreads: Floats

    @classmethod
    def learn(cls, frame: ModelFrame, steps: tuple[str, ...]) -> "Scaling":
        centres = np.zeros(len(frame.x))
        spreads = np.ones(len(frame.x))
        for at, variable in enumerate(frame.recipe.variables):
            if variable.kind != "number":
                continue
            known = frame.x[at][np.isfinite(frame.x[at])]
            # R's rounding matters: it decides the side of a held-out value that lies just on a cut.
            if "center" in steps and len(known):
                centres[at] = r_mean(known)
            if "scale" in steps and len(known) > 1:
                spreads[at] = math.sqrt(r_variance(known)) or 1.0
        return cls(centres, spreads)

    def apply(self, frame: ModelFrame) -> ModelFrame:
        """The frame with its numbers changed, and with a recipe that changes new data in the same way."""
        variables = tuple(map(_scaled, frame.recipe.variables, self.centres, self.spreads))
        x = (frame.x - self.centres[:, None]) / self.spreads[:, None]
        return replace(frame, recipe=replace(frame.recipe, variables=variables), x=x)


def _scaled(variable: Variable, centre: float, spread: float) -> Variable:
    if variable.kind != "number":
        return variable
    expression = f"({number_code(variable)} - ({literal(numbers(centre))})) / {literal(numbers(spread))}"
    shareable = variable.shareable and _scaled(variable.shareable, centre, spread)
    return Variable(variable.label, "number", expression=expression, shareable=shareable)


#: The most numbers in a model matrix: 8 GB of them. An identifier among the predictors soon passes it.
MAX_CELLS = 10**9


@dataclass(frozen=True, eq=False)
class Design:
    frame: ModelFrame
    #: The size of the data as it was given, before rows were dropped and factors expanded.
    n_samples: int
    n_predictors: int
    #: The steps of ``pre_process``, which the frame has not been through.
    steps: tuple[str, ...] = ()

    def prepared(self, training: ModelFrame, *others: ModelFrame) -> list[ModelFrame]:
        """Some of the frame's rows after the steps, which are learnt from the first of these."""
        frames = [training, *others]
        return list(map(Scaling.learn(training, self.steps).apply, frames)) if self.steps else frames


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
        frame = Classification.read_response(frame)
    response = frame.response
    require(
        response.values.ndim == 1 and frame.offset is None,
        "train takes one column of classes or numbers, with no offset. Tune rates and survival with "
        "rpart() and prune().",
    )
    distinct = np.unique(response.values)
    require(
        len(distinct) > 1, f"The response {response.label} has only one value, so there is nothing to tune."
    )
    if absent := [level for code, level in enumerate(response.levels, 1) if code not in distinct]:
        raise ValueError(
            f"The response {response.label} has no rows of the class {first_few(absent)}. "
            "Drop it with .cat.remove_unused_categories()."
        )
    if response.kind == "number" and len(distinct) == 2:
        warn(f"{response.label} has only two values, and is tuned as a number. For classes, use factor().")
    return frame


def _refuse_gaps(frame: ModelFrame) -> None:
    gaps = [np.isnan(values).any() for values in frame.x]
    names = [each.label for each, has_gaps in zip(frame.recipe.variables, gaps, strict=True) if has_gaps]
    if len(frame.omitted):
        names.insert(0, frame.response.label)
    require(
        not names,
        f'There are missing values in {first_few(names)}. Pass na_action="omit" to drop those rows, '
        'or "pass" to leave gaps in predictors to surrogate splits.',
    )


def _expanded(raw: Sequence[Variable], terms: Sequence[Sequence[int]], intercept: bool) -> list[Variable]:
    return model_matrix_variables([[raw[at] for at in term] for term in terms], intercept=intercept)


def _dummies(frame: ModelFrame, terms: Sequence[Sequence[int]], intercept: bool) -> list[Variable]:
    """The columns of the model matrix. R gives one even to a level that no row has, which may be private."""
    raw = frame.recipe.variables
    dummies = _expanded(raw, terms, intercept)
    hidden = list(map(Variable.hiding_unused, raw, frame.x))
    if not any(each.hidden for each in hidden):
        return dummies
    pairs = zip(dummies, _expanded(hidden, terms, intercept), strict=True)
    return [each if each == other else replace(each, shareable=other) for each, other in pairs]


def _model_matrix(frame: ModelFrame, terms: Sequence[Sequence[int]], intercept: bool) -> Floats:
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


def _check_width(frame: ModelFrame, terms: Sequence[Sequence[int]]) -> None:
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
        _refuse_gaps(frame)
    frame = _checked_response(frame)
    _check_width(frame, terms)
    intercept = has_intercept(formula)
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
