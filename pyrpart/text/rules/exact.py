"""Rules that rounding does not bend: as a data frame, and as text for reports."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats, Ints
from pyrpart.formula import Variable
from pyrpart.formula.columns.times import UNITS
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.model.predict import predictions_at
from pyrpart.rbase.numbers import check_digits, format_number
from pyrpart.text.conditions import Condition, by_variable, path_conditions
from pyrpart.text.cut_digits import ALL_DIGITS, exact_ranges
from pyrpart.text.result_table import ResultTable
from pyrpart.text.wording import is_flag, whole_cut


def rule_frame(
    fit: Model, positions: Ints, paths: Sequence[dict[int, Condition]], order: Sequence[int]
) -> pd.DataFrame:
    """A row for the node at each position, with what it predicts and the limits on its path."""
    tree = fit.tree
    index = pd.Index(tree.number[positions], name="node")
    is_class = fit.splitter.has_classes
    columns = {"prediction": predictions_at(fit, positions, index, "class" if is_class else "vector")}
    if is_class:
        columns |= {
            f"P({name})": each for name, each in predictions_at(fit, positions, index, "prob").items()
        }
    columns |= {"n": tree.n[positions], "cover": tree.wt[positions] / tree.wt[0]}
    for var, conditions in by_variable(paths, order).items():
        for name, values in _limits(fit.variables[var], list(conditions.values())).items():
            columns[name] = pd.Series(values, index[list(conditions)])
    return ResultTable(columns, index)


def _limits(variable: Variable, conditions: list[Condition]) -> dict[str, Any]:
    """One variable's columns, for the rules that test it."""
    label = variable.label
    if variable.is_factor:
        return {
            f"{label} in": [tuple(variable.levels[at] for at in each.levels or ()) for each in conditions]
        }
    if variable.kind == "logical":
        return {f"{label} in": [(each.low is not None,) for each in conditions]}
    lows, highs = (np.array(cuts, float) for cuts in zip(*((c.low, c.high) for c in conditions), strict=True))
    return {f"{label} >=": _in_own_units(variable, lows), f"{label} <": _in_own_units(variable, highs)}


def _in_own_units(variable: Variable, cuts: Floats) -> Any:
    """Cuts as values that compare with the user's column."""
    if variable.kind == "duration":
        return pd.to_timedelta(cuts * UNITS[variable.unit], "s")
    if variable.kind not in TIMES:
        return cuts
    texts = [None if cut != cut else variable.cut_text(cut) for cut in cuts.tolist()]
    stamps = pd.to_datetime(texts, format="ISO8601", utc=bool(variable.unit))
    return stamps.tz_convert(variable.unit) if variable.unit else stamps


def leaf_clauses(fit: Model, digits: int = 4, inner: bool = False) -> pd.Series:
    """Each leaf's rule as a tuple of clauses, by node number, and those of ``inner`` nodes if asked.

    A cut has ``digits`` digits, or as many more as it takes to divide the training values as the tree does.
    A model that does not know how many that is gives cuts in full. The root has no clause.

    >>> from pyrpart import rpart
    >>> fit = rpart("Volume ~ .", {"Girth": [1.5, 2.5, 3.1], "Volume": [1, 4, 9]}, minsplit=2)
    >>> leaf_clauses(fit).tolist()
    [('Girth < 2',), ('Girth >= 2', 'Girth < 2.8'), ('Girth >= 2.8',)]
    """
    digits = check_digits(digits)
    ranges = exact_ranges(fit)

    @cache
    def cut_text(var: int, cut: float) -> str:
        variable = fit.variables[var]
        if variable.kind in TIMES:
            return variable.cut_text(cut)
        if variable.whole:
            return _in_full(whole_cut(cut))
        low, high = ranges[var, cut]
        texts = (format_number(cut, each) for each in range(digits, ALL_DIGITS))
        return next((text for text in texts if low <= float(text) <= high), _in_full(cut))

    @cache
    def clauses(condition: Condition) -> list[str]:
        variable = fit.variables[condition.var]
        if condition.levels is not None:
            return [f"{variable.label} is " + " or ".join(variable.levels[at] for at in condition.levels)]
        if is_flag(fit, condition.var, roundint=True):
            holds = condition.low is not None
            return [f"{variable.label} is {holds if variable.kind == 'logical' else int(holds)}"]
        bounds = {">=": condition.low, "<": condition.high}
        return [
            f"{variable.label} {sign} {cut_text(condition.var, cut)}"
            for sign, cut in bounds.items()
            if cut is not None
        ]

    paths = path_conditions(fit)
    positions = np.flatnonzero(fit.tree.is_leaf | inner)
    rules = [tuple(chain.from_iterable(map(clauses, paths[at].values()))) for at in positions.tolist()]
    return pd.Series(rules, pd.Index(fit.tree.number[positions], name="node"), object, name="rule")


def leaf_rules(fit: Model, digits: int = 4, inner: bool = False) -> pd.Series:
    """The rules of `leaf_clauses`, each on one line."""
    return leaf_clauses(fit, digits, inner).map(lambda clauses: " & ".join(clauses) or "all rows")


def _in_full(cut: float) -> str:
    return repr(cut).removesuffix(".0")
