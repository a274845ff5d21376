"""The predictors and the response, as a fit knows them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.formula.columns import times
from pyrpart.formula.columns.data_table import DataTable
from pyrpart.formula.columns.levels import LevelCodes, as_factor, placeholder
from pyrpart.formula.columns.new_data import TREAT_AS_MISSING, conform, training_codes
from pyrpart.formula.columns.vector import CODED, FACTORS, TIMES, DataColumn, Vector, occurrences
from pyrpart.formula.expressions.evaluator import NewDataEvaluator
from pyrpart.formula.expressions.frozen import constants, withheld_code
from pyrpart.formula.expressions.syntax import FormulaError, parse
from pyrpart.kernels.compiling import readable
from pyrpart.kernels.elementwise import count_codes
from pyrpart.rbase.numbers import as_character

# One predictor: what it is called, what it holds, and how new data gives its values.

Kind = Literal["number", "logical", "factor", "ordered", "date", "datetime", "duration"]


@dataclass(frozen=True)
class Variable:
    """A predictor. Dates are days since 1970, date-times are seconds, and levels are codes from 1.

    Examples
    --------
    >>> Variable("hired", "date").cut_text(18281.5)
    '2020-01-21'
    """

    #: R's text for the term. A column's name has no backticks.
    label: str
    kind: Kind
    levels: tuple[str, ...] = ()
    #: Whether every training value is a whole number.
    whole: bool = False
    #: A duration's unit, or a date-time's zone (empty for clock times without one).
    unit: str = ""
    #: The frozen expression that computes it. Empty if it is the column that ``label`` names.
    expression: str = ""
    #: Whether every training value is 0 or 1.
    binary: bool = False
    #: Positions of the levels that no training row had, if their names have given way to placeholders.
    hidden: tuple[int, ...] = ()
    #: Text that only the rows left out of the fit had. None if there was some, and its names are not shared.
    dropped_levels: tuple[str, ...] | None = ()
    #: For a dummy column whose label or expression names levels that no row had: the same without them.
    shareable: "Variable | None" = None

    @property
    def is_factor(self) -> bool:
        return self.kind in FACTORS

    @cached_property
    def level_codes(self) -> LevelCodes:
        is_complete = not self.hidden and self.dropped_levels is not None
        return LevelCodes(self.levels, is_complete, self.dropped_levels or ())

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns of new data that it is computed from."""
        if not self.expression:
            return (self.label,)
        try:
            nodes = list(parse(self.expression, True).walk())
        except FormulaError:
            return ()
        holders = {node.args[0] for node in nodes if node.form == "index"}
        return tuple(
            dict.fromkeys(node.name for node in nodes if node.form == "name" and node not in holders)
        )

    def hiding_unused(self, codes: Floats) -> "Variable":
        """With a placeholder for each level that is not among the training ``codes``.

        An unordered level that no row had is sent down the tree as a missing value is, so its name is not
        needed. Levels that the term itself spells out are kept.
        """
        if self.kind != "factor" or self.hidden or self._spells_levels:
            return self
        return self._hiding(~occurrences(Vector(self.kind, codes).slots() - 1, len(self.levels)))

    def _hiding(self, is_hidden: Bools) -> "Variable":
        levels = tuple(placeholder(at) if is_hidden[at] else name for at, name in enumerate(self.levels))
        return replace(
            self,
            levels=levels,
            hidden=tuple(np.flatnonzero(is_hidden).tolist()),
            dropped_levels=() if self.dropped_levels == () else None,
        )

    def without_constants(self, keep_levels: bool) -> "Variable":
        """Without what its term took from the data or the caller's variables, such as a list of names.

        It can then no longer be computed. Its levels may repeat those constants, so they can go too.
        """
        if not self.expression or constants(self.expression) <= constants(self.label):
            return self
        variable = replace(self, expression=withheld_code(self.columns))
        return variable if keep_levels else variable._hiding(np.ones(len(self.levels), bool))

    @property
    def _spells_levels(self) -> bool:
        nodes = parse(self.expression, True).walk() if self.expression else ()
        return any(node.function == "cut" or "levels" in node.tags for node in nodes)

    def cut_text(self, cut: float) -> str:
        """A cut as text such that ``x < text`` and ``x >= text`` are true to the split."""
        if self.kind not in TIMES or abs(cut) == float("inf"):
            return as_character(cut)
        return times.cut_text(float(cut), self.kind, self.unit, self.whole)

    def read(self, table: DataTable, unseen: str) -> Vector:
        """The term on new data. A column named after it stands in, where it cannot be computed."""
        supplied = self.label in table
        if self.expression and (not supplied or all(name in table for name in self.columns)):
            try:
                return NewDataEvaluator(table, unseen).evaluate(self.expression, self.label)
            except ValueError:
                if not supplied:
                    raise
        return table.read(self.label)

    def conform(self, vector: Vector, unseen: str, remedy: str = TREAT_AS_MISSING) -> NDArray[Any]:
        """Values that ``read`` gave, on the training scale."""
        if self.is_factor:
            return training_codes(vector, self.level_codes, self.label, unseen, remedy)
        return conform(vector, self.kind, self.unit, self.label).values


# The left-hand side of a formula.


@dataclass(frozen=True, eq=False)
class Response:
    """The response as numbers.

    Examples
    --------
    >>> Response("y", "number", np.array([5.0, 2.0, 5.0])).as_factor().levels
    ('2', '5')
    """

    label: str
    kind: Literal["number", "logical", "factor", "matrix", "surv"]
    #: One value a row (codes from 1 for a factor), the columns of ``cbind``, or (start,) stop and 0/1 status.
    values: Floats
    levels: tuple[str, ...] = ()
    #: The user's own value for each level.
    labels: pd.Index | None = None
    ordered: bool = False
    #: The type that a number came in, which its class labels keep.
    dtype: np.dtype[Any] = field(default=np.dtype(np.float64), repr=False)

    @cached_property
    def counts(self) -> Ints:
        """The number of rows with each level of a factor."""
        counts = np.zeros(len(self.levels), np.int64)
        count_codes(readable(self.values, np.float64), counts)
        return counts

    def as_factor(self) -> "Response":
        """R's ``factor`` of a number or logical. A factor stays as it is."""
        if self.kind == "factor":
            return self
        if self.values.ndim > 1:
            raise ValueError(f"The response {self.label} has several columns, and classes need one.")
        codes, distinct = pd.factorize(self.values, size_hint=1024)
        if self.dtype.kind in "iu" and (np.abs(distinct) <= 2**53).all():
            distinct = distinct.astype(self.dtype)
        return response_from(DataColumn(as_factor(Vector(self.kind, distinct)), codes), self.label)

    def take(self, rows: Ints) -> "Response":
        return replace(self, values=self.values[rows])


def response_from(column: DataColumn, label: str) -> Response:
    """A response that owns its values. Text has already become a factor."""
    vector = column.entries
    if vector.parts:
        if any(part.kind in CODED for part in vector.parts.values()):
            raise ValueError(f"The columns of the response {label} must all be numbers.")
        columns = np.column_stack([part.floats for part in vector.parts.values()])
        return Response(label, "surv" if vector.kind == "surv" else "matrix", columns)
    if vector.kind not in CODED:
        kind: Any = "logical" if vector.kind == "logical" else "number"
        return Response(label, kind, vector.values.astype(np.float64), dtype=vector.values.dtype)
    labels = vector.labels
    if not isinstance(labels, pd.Index):
        labels = pd.Index(list(vector.levels) if labels is None else labels)
    values = column.spread(vector.values)
    return Response(label, "factor", values, vector.levels, labels, vector.kind == "ordered")
