"""Conditions and rules for all that is not a copy of R's text. Each selects exactly the rows that it means.

They use the client's labels, and set a label or a level in quotation marks where it could be misread.
"""

import re
from functools import cache, partial
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.formula.columns import times
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import ALL_DIGITS, check_digits, format_number
from pyrpart.text.conditions import Condition, is_flag, path_conditions
from pyrpart.text.rounding import (
    CONSOLE_DIGITS,
    cut_ranges,
    numeric_splits,
    rows_moved,
    shortest_roundings,
    whole_cut,
)

#: What could be taken for the end of a sentence, a break in a list, or a word that rules are made of.
_MISREADABLE = re.compile(r"[?!,;]|[:.]$|^\s|\s$|^$| (or|and|is|&|[<>]=?|=|≥) ")
#: The comma of an interval such as (0,10], or of a number such as 1,000, does not read as a list's.
_HARMLESS_COMMAS = re.compile(r"^[(\[][^ ,]+,[^ ,]+[)\]]$|(?<=\d),(?=\d{3}(?!\d))")


def quoted(text: str) -> str:
    """A label or a level as it can stand within a sentence or a list.

    >>> [quoted(each) for each in ("Age", "Own a car?", "Yes, often", "(0,10]")]
    ['Age', '“Own a car?”', '“Yes, often”', '(0,10]']
    """
    return f"“{text}”" if _MISREADABLE.search(_HARMLESS_COMMAS.sub("_", text)) else text


class Statement(NamedTuple):
    """One limit on a variable, in parts and without quotation marks."""

    name: str
    relation: Literal["is", ">=", "<"]
    #: One cut, or the values that the variable may have.
    values: tuple[str, ...]


class ExactWords:
    """Writes the conditions of any of a fit's splits, be it a primary, a competitor or a surrogate.

    A cut has ``digits`` digits, or as many more as it takes to divide the training rows as the split does,
    and the rows of ``newdata`` too. If that takes over seven, it is the shortest number that does so.
    Where nothing is known of the training rows, it is given in full.

    >>> from pyrpart import rpart
    >>> fit = rpart("y ~ x", {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, minsplit=2)
    >>> above = Condition(0, low=2.5)
    >>> ExactWords(fit).branch(above), ExactWords(fit, {"x": [2.7]}).clauses(above)
    ('≥ 3', ['x >= 2.5'])
    """

    def __init__(self, fit: Model, newdata: Any = None, digits: int = 4) -> None:
        self._fit = fit
        self._newdata = newdata
        self._digits = check_digits(digits)
        ranges = cut_ranges(fit)
        self._ranges = {(var, cut): ranges.get(number) for _, number, var, cut in numeric_splits(fit)}
        self._new_values = cache(self._sorted_new_values)
        self._training_values = cache(lambda var: np.sort(fit.require_training("A cut").frame.x[var]))
        #: The text of a cut, given the variable's position and the cut.
        self.cut = cache(self._cut)

    def name(self, var: int) -> str:
        """The variable as it can stand within a sentence."""
        variable = self._fit.variables[var]
        words = self._fit.words_for(variable.label)
        # The commas and signs of a term such as cut(x, 3) are within its own brackets.
        is_call = variable.expression and words.endswith(")") and words == variable.label
        return words if is_call else quoted(words)

    def statements(self, condition: Condition) -> list[Statement]:
        """The condition's parts: one, or two if it has both bounds."""
        var = condition.var
        variable = self._fit.variables[var]
        name = self._fit.words_for(variable.label)
        if condition.levels is not None:
            return [Statement(name, "is", tuple(variable.levels[at] for at in condition.levels))]
        if is_flag(variable) and np.isin(self._new_values(var), (0, 1)).all():
            holds = condition.low is not None
            return [Statement(name, "is", (str(holds if variable.kind == "logical" else int(holds)),))]
        lower = [] if condition.low is None else [Statement(name, ">=", (self.cut(var, condition.low),))]
        upper = [] if condition.high is None else [Statement(name, "<", (self.cut(var, condition.high),))]
        return lower + upper

    def clauses(self, condition: Condition) -> list[str]:
        """For a rule, such as ``["age >= 9.5", "age < 18"]`` or ``["class is 1st or 2nd"]``."""
        return [
            f"{self.name(condition.var)} {relation} {' or '.join(map(quoted, values))}"
            for _, relation, values in self.statements(condition)
        ]

    def branch(self, condition: Condition) -> str:
        """For a branch below the variable's name, such as ``"≥ 9.5"`` or ``"1st, 2nd"``."""
        signs = {"is": "", ">=": "≥ ", "<": "< "}
        return " and ".join(
            signs[relation] + (values[0] if len(values) == 1 else ", ".join(map(quoted, values)))
            for _, relation, values in self.statements(condition)
        )

    def _sorted_new_values(self, var: int) -> Floats:
        """Empty for a variable that routes no row, which new data need not have."""
        if self._newdata is None or var not in self._fit.router.needed:
            return np.empty(0)
        [values], _ = self._fit.recipe.encode(self._newdata, [var], "missing")
        return np.unique(values[~np.isnan(values)])

    def _cut(self, var: int, cut: float) -> str:
        variable = self._fit.variables[var]
        if variable.kind in ("date", "datetime") and np.isfinite(cut):
            is_whole = variable.whole and not rows_moved(variable, self._new_values(var), cut, whole_cut(cut))
            return times.cut_text(cut, variable.kind, variable.unit, is_whole)
        if variable.kind == "duration" and np.isfinite(cut):
            return f"{self._rounded(var, cut, round(cut, times.DURATION_DECIMALS))} {variable.unit}"
        if variable.whole and self._divides_alike(var, cut, whole_cut(cut)):
            return _in_full(whole_cut(cut))
        return self._rounded(var, cut, cut)

    def _rounded(self, var: int, cut: float, start: float) -> str:
        """The first rounding of ``start`` that divides the rows as the cut does, unless that is long."""
        divides_alike = partial(self._divides_alike, var, cut)
        roundings = (float(format_number(start, digits)) for digits in range(self._digits, ALL_DIGITS))
        nearest = next(filter(divides_alike, roundings), cut)
        if divides_alike(nearest) and float(f"{nearest:.{max(self._digits, CONSOLE_DIGITS)}g}") == nearest:
            return _in_full(nearest)
        # A row at 6.8 holds the midpoint of 6.7 and 6.9 to 6.800000000000001, unless it is rounded away.
        others = filter(divides_alike, [nearest, *shortest_roundings(cut, divides_alike)])
        return min(map(_in_full, others), key=len, default=_in_full(cut))

    def _divides_alike(self, var: int, cut: float, shown: float) -> bool:
        variable = self._fit.variables[var]
        if rows_moved(variable, self._new_values(var), cut, shown):
            return False
        if variable.whole:
            return whole_cut(shown) == whole_cut(cut)
        # A saved model has the ranges of its primary splits, and must word them as the fresh one does.
        if (var, cut) not in self._ranges and self._fit.training:
            return not rows_moved(variable, self._training_values(var), cut, shown)
        allowed = self._ranges.get((var, cut))
        return allowed.exact_low <= shown <= allowed.exact_high if allowed else shown == cut


def _in_full(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def leaf_clauses(fit: Model, digits: int = 4, inner: bool = False, newdata: Any = None) -> pd.Series:
    """Each leaf's rule as a tuple of clauses, by node number, and those of ``inner`` nodes if asked.

    The root has no clause. Give ``newdata`` wherever the rules stand beside figures of its rows.

    >>> from pyrpart import rpart
    >>> fit = rpart("Volume ~ .", {"Girth": [1.5, 2.5, 3.1], "Volume": [1, 4, 9]}, minsplit=2)
    >>> leaf_clauses(fit).tolist()
    [('Girth < 2',), ('Girth >= 2', 'Girth < 2.8'), ('Girth >= 2.8',)]
    """
    clauses = cache(ExactWords(fit, newdata, digits).clauses)
    paths = path_conditions(fit)
    positions = np.flatnonzero(fit.tree.is_leaf | inner)
    rules = [tuple(chain.from_iterable(map(clauses, paths[at].values()))) for at in positions.tolist()]
    return pd.Series(rules, pd.Index(fit.tree.number[positions], name="node"), object, name="rule")


def leaf_rules(fit: Model, digits: int = 4, inner: bool = False, newdata: Any = None) -> pd.Series:
    """The rules of `leaf_clauses`, each on one line."""
    return leaf_clauses(fit, digits, inner, newdata).map(lambda clauses: " & ".join(clauses) or "all rows")
