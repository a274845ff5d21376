"""The frozen recipe that turns new data into a tree's numbers, and its form as plain values."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import field, first_few, list_field, match_choice, require, suggestion
from pyrpart.formula.columns import times
from pyrpart.formula.columns.data_table import DataTable, as_table
from pyrpart.formula.columns.levels import placeholder
from pyrpart.formula.columns.vector import TABLES, DataColumn, Matrix, Vector
from pyrpart.formula.expressions.syntax import FormulaError, parse
from pyrpart.formula.frame.variables import Kind, Response, Variable, response_from

_SINGLE_NUMBERS = frozenset([float, np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.uint8])


@dataclass(frozen=True)
class Recipe:
    """How to encode new data. It holds no training rows, and each row is encoded on its own.

    Examples
    --------
    >>> from pyrpart.formula import model_frame
    >>> recipe = model_frame("y ~ sqrt(x) + g", {"y": [1, 2], "x": [1, 4], "g": ["a", "b"]}, scope={}).recipe
    >>> recipe.encode({"x": 9, "g": "b"}, [0, 1])[0].ravel().tolist()
    [3.0, 2.0]
    """

    variables: tuple[Variable, ...]
    #: The response, described as a predictor is. One of several columns has the kind ``"number"``.
    response: Variable
    #: As R writes it, on one line.
    formula_text: str
    offsets: tuple[Variable, ...] = ()
    #: The training data's column names, which tell a misspelt key from one that the model does not use.
    data_columns: tuple[str, ...] = ()
    #: Whether new data may be an array with the predictors in order.
    positional: bool = False

    @property
    def response_label(self) -> str:
        return self.response.label

    @cached_property
    def _known(self) -> frozenset[str]:
        used = (name for each in (*self.variables, self.response, *self.offsets) for name in each.columns)
        return frozenset((*self.data_columns, *used, *(each.label for each in self.variables)))

    def table_of(self, newdata: Any) -> DataTable:
        """New data as named columns. An array's take the names that they had in training."""
        return as_table(newdata, "newdata", self.data_columns if self.positional else None)

    def _table(self, newdata: Any, needed: Iterable[Variable]) -> DataTable:
        table = self.table_of(newdata)
        if table.is_case and not self._known.issuperset(table.names):
            self._refuse_unknown_keys(table, needed)
        return table

    def _refuse_unknown_keys(self, case: DataTable, needed: Iterable[Variable]) -> None:
        """A key left out of a case is a missing value, so one under a wrong name would go unnoticed."""

        def left_out(variables: Iterable[Variable]) -> list[str]:
            unsupplied = (each for each in variables if each.label not in case)
            return [*dict.fromkeys(name for each in unsupplied for name in each.columns if name not in case)]

        unknown = [name for name in case.names if name not in self._known]
        absent = left_out(self.variables)
        for name in unknown:
            if near := suggestion(name, absent):
                raise ValueError(f"The model has no variable {name!r}.{near}")
        if lacking := absent if len(unknown) == len(case.names) else left_out(needed):
            raise ValueError(
                f"The model has no variable {unknown[0]!r}. It uses {first_few(lacking)}, which the case "
                "lacks. Rename or remove the key, or give None for a value that is missing."
            )

    def encode(
        self, newdata: Any, needed: Sequence[int], unseen: Literal["error", "missing"] = "error"
    ) -> tuple[Floats, pd.Index]:
        """The ``needed`` variables, a row of the result for each, and the labels of the data's rows."""
        policy = match_choice("unseen", unseen, ("error", "missing"))
        variables = [self.variables[at] for at in needed]
        table = self._table(newdata, variables)
        return _encoded(table, variables, policy), table.index

    def outcome(self, newdata: Any) -> tuple[Response, Floats | None]:
        """The response and the offset on new data. Classes have their training codes."""
        variable = self.response
        table = self._table(newdata, [variable, *self.offsets])
        vector = variable.read(table, "error")
        if vector.kind not in TABLES:
            values = variable.conform(vector, "error", "Drop those rows, or refit with them.")
            vector = Vector(variable.kind, values, variable.levels)
        return response_from(DataColumn(vector), variable.label), self._offset(table)

    def offset(self, newdata: Any) -> Floats | None:
        """The sum of the offsets on new data, if the formula has any."""
        return self._offset(self._table(newdata, self.offsets))

    def _offset(self, table: DataTable) -> Floats | None:
        if not self.offsets:
            return None
        first, *others = _encoded(table, self.offsets, "error")
        return sum(others, first)

    def with_classes(self, levels: Sequence[str]) -> "Recipe":
        """The recipe for a response that was turned into classes, so that ``outcome`` gives their codes."""
        if self.response.levels == tuple(levels):
            return self
        return replace(self, response=replace(self.response, kind="factor", levels=tuple(levels), unit=""))

    def to_share(self, needed: Collection[int], printed: Collection[int], x: Floats | None) -> "Recipe":
        """The recipe without values from the data that the tree can do without, as they may be private.

        The tree consults the variables that are ``needed``, and has some split, if only a competitor, on
        those that are ``printed``. The training values ``x`` show which levels no row had: a ``category``
        column keeps its levels when rows are filtered out.
        """
        variables = [
            each if at in needed else each.without_constants(keep_levels=at in printed)
            for at, each in enumerate(each.shareable or each for each in self.variables)
        ]
        if x is not None:
            variables = list(map(Variable.hiding_unused, variables, x))
        return replace(self, variables=tuple(variables))

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "variables": [_variable_to_dict(each) for each in self.variables],
            "response": _variable_to_dict(self.response),
            "formula_text": self.formula_text,
            "offsets": [_variable_to_dict(each) for each in self.offsets],
            "data_columns": list(self.data_columns),
            "positional": self.positional,
        }

    @classmethod
    def from_dict(cls, saved: Any) -> "Recipe":
        """The inverse of ``to_dict``. It checks its input. Expressions stay text until they are needed."""
        require(field(saved, "variables", list), "The recipe has no variables.")
        return cls(
            tuple(map(_variable_from_dict, saved["variables"])),
            _variable_from_dict(field(saved, "response", dict)),
            field(saved, "formula_text", str),
            tuple(map(_variable_from_dict, field(saved, "offsets", list))),
            tuple(list_field(saved, "data_columns", str)),
            field(saved, "positional", bool),
        )


def _encoded(table: DataTable, variables: Sequence[Variable], unseen: str) -> Floats:
    matrix = Matrix(len(variables), table.n_rows)
    for at, variable in enumerate(variables):
        if variable.expression:
            column = DataColumn(variable.read(table, unseen))
        else:
            raw = table.raw(variable.label, table.fetch_cell)
            if (ready := _as_it_stands(variable, raw)) is not None:
                matrix.put(at, ready)
                continue
            # A cell does not show its column's type.
            column = table.column(variable.label, None if table.fetch_cell else raw)
        values = variable.conform(column.occurring(), unseen)
        if column.codes is None:
            matrix.put(at, values)
        else:
            column.spread(values, out=matrix.x[at])
        del column, values  # Free this column before the next is read.
    return matrix.finish()


def _as_it_stands(variable: Variable, raw: Any) -> Any:
    """The encoded column or single value where that takes no work, as for most of them, else ``None``."""
    held = type(raw)
    if variable.kind == "number":
        if held in _SINGLE_NUMBERS or (held is int and abs(raw) < 2**63):
            return raw
        return raw if held is np.ndarray and raw.ndim == 1 and raw.dtype.kind in "fiu" else None
    if variable.kind == "logical":
        return raw if held is bool or held is np.bool_ else None
    return variable.level_codes.by_text.get(raw) if held is str and variable.is_factor else None


_R_CLASSES = {"numeric": "number", "character": "factor", "other": "date"}
_R_UNITS = {"datetime": "UTC", "duration": "days"}


def _variable_to_dict(variable: Variable) -> dict[str, Any]:
    """A hidden level is null. It keeps its place, by which splits refer to the others."""
    levels: list[str | None] = list(variable.levels)
    for at in variable.hidden:
        levels[at] = None
    names = ("label", "kind", "whole", "unit", "expression", "binary")
    saved = {name: getattr(variable, name) for name in names} | {"levels": levels}
    return saved if variable.dropped_levels == () else saved | {"has_dropped_levels": True}


def _variable_from_dict(saved: Any) -> Variable:
    label, kind, unit, expression = (
        field(saved, key, str) for key in ("label", "kind", "unit", "expression")
    )
    names = field(saved, "levels", list)
    if not all(name is None or isinstance(name, str) for name in names):
        raise ValueError(f"The recipe's levels for {label!r} must be text.")
    variable = Variable(
        label,
        kind,
        tuple(placeholder(at) if name is None else name for at, name in enumerate(names)),
        field(saved, "whole", bool),
        unit,
        expression,
        field(saved, "binary", bool),
        hidden=tuple(at for at, name in enumerate(names) if name is None),
        dropped_levels=None if saved.get("has_dropped_levels") else (),
    )
    if kind not in get_args(Kind):
        raise ValueError(f"The recipe gives {label!r} the unknown kind {kind!r}.")
    if len(set(variable.levels)) < len(variable.levels) or (variable.levels and not variable.is_factor):
        raise ValueError(f"The recipe's levels for {label!r} repeat, or it is not a factor.")
    times.check_unit(kind, unit)
    return variable


def variable_from_term(term: str, r_class: str) -> Variable:
    """The variable for one of R's term labels, as yet without its levels."""
    try:
        node = parse(term)
        label, expression = (node.name, "") if node.form == "name" else (term, term)
    except FormulaError:
        label = expression = term
    kind: Any = _R_CLASSES.get(r_class, r_class)
    kind = kind if kind in get_args(Kind) else "number"
    return Variable(label, kind, unit=_R_UNITS.get(kind, ""), expression=expression)
