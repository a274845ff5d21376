"""The metrics within each group of rows, such as each sex."""

from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.quality.held_out import ScoredCases, split_by
from pyrpart.analysis.quality.metrics_and_limits import metrics_of
from pyrpart.common.arrays import Ints
from pyrpart.common.errors import suggestion
from pyrpart.formula import ModelFrame
from pyrpart.formula.columns.levels import as_factor
from pyrpart.formula.columns.vector import Vector
from pyrpart.formula.expressions.evaluator import Evaluator
from pyrpart.formula.frame.subset_and_weights import read_argument
from pyrpart.inference.confusion_and_roc import share
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model

#: More than this is a number or an identifier, whose groups would be too small to score.
MOST_GROUPS = 200
MISSING_GROUP = "(missing)"


def _predictor(fit: Model, frame: ModelFrame, name: str) -> Vector:
    labels = [each.label for each in fit.variables]
    if name not in labels:
        raise ValueError(
            f"by={name!r} is not a predictor, and a fit keeps no other column.{suggestion(name, labels)} "
            f"Pass the column itself, as by=data[{name!r}]."
        )
    variable = fit.variables[labels.index(name)]
    return Vector(variable.kind, frame.x[labels.index(name)], variable.levels, unit=variable.unit)


def _for_rows(by: Any, sources: Evaluator, frame: ModelFrame, index: pd.Index) -> Vector:
    vector = read_argument(by, "by", sources, index)
    if len(vector) == len(frame.full_index):
        return vector.take(np.delete(np.arange(len(vector)), frame.omitted))
    if len(vector) != len(frame.index):
        raise ValueError(f"by has length {len(vector)}. It needs one value for each of {len(index)} rows.")
    return vector


def read_by(fit: Model, cases: Cases, by: Any) -> pd.Series:
    """Each case's group as a category, under the words for its column."""
    frame = cases.frame
    name = by if isinstance(by, str) else getattr(by, "name", None)
    if cases.newdata is not None:
        table = fit.recipe.table_of(cases.newdata)
        vector = _for_rows(by, Evaluator(table), frame, table.index)
    elif isinstance(by, str):
        vector = _predictor(fit, frame, by)
    else:
        if isinstance(by, pd.Series) and by.index.is_unique and frame.full_index.isin(by.index).all():
            by = by.loc[frame.full_index]  # The fit may have had a subset of the rows.
        vector = _for_rows(by, Evaluator(None), frame, frame.full_index)

    factor = as_factor(vector)
    used, codes = np.unique(np.nan_to_num(factor.floats, nan=len(factor.levels) + 1), return_inverse=True)
    if len(used) > MOST_GROUPS:
        raise ValueError(
            f"by has {len(used):,} different values, and the limit is {MOST_GROUPS}. Cut a number into bands."
        )
    labels = [*(factor.levels if factor.labels is None else factor.labels.tolist()), MISSING_GROUP]
    groups = pd.Categorical.from_codes(codes, [labels[int(code) - 1] for code in used])
    return pd.Series(groups, name=fit.words_for(name) if isinstance(name, str) and name else "group")


def training_order(fit: Model, passed: Cases) -> Ints:
    """Where each training row is among the same rows, passed as new data: by its label, or in its place."""
    old = fit.require_training("xval").frame
    new = passed.frame
    if new is old:
        return np.arange(len(old.index))
    # As in R, a row with gaps may be predicted in another node than the one that it was grown in.
    position = fit.router.positions(old.x[fit.router.needed])
    by_label = [new.index.get_indexer(old.index)] if new.index.is_unique and old.index.is_unique else []
    for rows in (*by_label, np.arange(len(old.index))):
        if (
            rows.min() >= 0
            and np.array_equal(passed.position[rows], position)
            and np.array_equal(new.response.values[rows], old.response.values)
        ):
            return rows
    raise ValueError("With by and xval, the training rows in newdata must keep their order or their labels.")


def _outcomes(scored: ScoredCases) -> dict[str, float]:
    method, event = scored.method, scored.event
    cases = scored.cases
    if classes := method.classes:
        if event is None:
            return {}
        mean = cases.sampling.mean
        return {
            "observed": mean(method.outcomes(cases.frame, event)[0]),
            "predicted": mean(classes.all_probabilities(scored.value)[cases.position, event]),
            "flagged": mean(scored.value[cases.position, 0] == event + 1),
        }
    if method.interval_name is None:
        return {}
    amount, exposure = method.outcomes(cases.frame)
    totals = cases.weights @ amount, cases.weights @ (scored.value[cases.position, 0] * exposure)
    observed, predicted = share(np.array(totals), cases.weights @ exposure)
    return {"observed": observed, "predicted": predicted}


def group_table(scored: ScoredCases, by: pd.Series) -> pd.DataFrame:
    """``Evaluation.by_group``. A group without any weight is left out."""
    codes = by.cat.codes.to_numpy()
    case_codes = codes if scored.rows is None else codes[scored.rows]
    rows = {}
    for chosen in split_by(case_codes):
        code = case_codes[chosen[0]]
        size = np.count_nonzero(codes == code)
        part = scored.take(chosen)
        if weight := part.cases.weights.sum():
            sizes = {"n": size} if part.cases.frame.weights is None else {"n": size, "weight": weight}
            rows[by.cat.categories[code]] = sizes | _outcomes(part) | metrics_of(part).to_dict()
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=by.name))
