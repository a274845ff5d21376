"""The variables of a fit, and the frozen recipe that turns new data into their numbers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import field, first_few, list_field, match_choice, require, suggestion
from pyrpart.formula.columns import times
from pyrpart.formula.columns.data_table import DataTable, as_table
from pyrpart.formula.columns.dtypes import conform
from pyrpart.formula.columns.levels import LevelCodes, as_factor, placeholder, used_levels
from pyrpart.formula.columns.vector import CODED, FACTORS, TIMES, Matrix, Vector
from pyrpart.formula.expressions.evaluator import NewDataEvaluator
from pyrpart.formula.expressions.frozen import constants, nodes_of
from pyrpart.formula.expressions.syntax import FormulaError, parse
from pyrpart.rbase.calls import quote_name
from pyrpart.rbase.numbers import as_character

_DOUBLE = np.dtype(np.float64)
_SINGLE_NUMBERS = frozenset([float, np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.uint8])
#: What a model file holds of a variable besides its levels, with the type of each.
_SAVED = {"label": str, "kind": str, "whole": bool, "unit": str, "expression": str, "binary": bool}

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
        nodes = nodes_of(self.expression)
        holders = {node.args[0] for node in nodes if node.form == "index"}
        names = [node.name for node in nodes if node.form == "name" and node not in holders]
        return tuple(dict.fromkeys(names))

    def hiding_unused(self, codes: Floats) -> "Variable":
        """With a placeholder for each level that is not among the training ``codes``.

        An unordered level that no row had is sent down the tree as a missing value is, so its name is not
        needed. Levels that the term itself spells out are kept.
        """
        if self.kind != "factor" or self.hidden:
            return self
        if any(node.function == "cut" or "levels" in node.tags for node in nodes_of(self.expression)):
            return self
        return self._hiding_all_but(set(used_levels(Vector(self.kind, codes, self.levels))))

    def _hiding_all_but(self, shown: Collection[int]) -> "Variable":
        levels = tuple(name if at in shown else placeholder(at) for at, name in enumerate(self.levels))
        hidden = tuple(at for at in range(len(levels)) if at not in shown)
        dropped = () if self.dropped_levels == () else None
        return replace(self, levels=levels, hidden=hidden, dropped_levels=dropped)

    def without_constants(self, keep_levels: bool) -> "Variable":
        """Without what its term took from the data or the caller's variables, such as a list of names.

        It can then no longer be computed. Its levels may repeat those constants, so they can go too.
        """
        if not self.expression or constants(self.expression) <= constants(self.label):
            return self
        variable = replace(self, expression=f".withheld({', '.join(map(quote_name, self.columns))})")
        return variable if keep_levels else variable._hiding_all_but(())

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

    def conform(self, vector: Vector, unseen: str) -> NDArray[Any]:
        """Values that ``read`` gave, on the training scale."""
        if self.is_factor:
            return self.level_codes.encode(vector, self.label, unseen)
        return conform(vector, self.kind, self.unit, self.label).values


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
    dtype: np.dtype[Any] = _DOUBLE

    @cached_property
    def counts(self) -> Ints:
        """The number of rows with each level of a factor."""
        return np.bincount(Vector(self.kind, self.values).slots(), minlength=len(self.levels) + 1)[1:]

    def as_factor(self) -> "Response":
        """R's ``factor`` of a number or logical. A factor stays as it is."""
        if self.kind == "factor":
            return self
        if self.values.ndim > 1:
            raise ValueError(f"The response {self.label} has several columns, and classes need one.")
        codes, distinct = pd.factorize(self.values, size_hint=1024)
        if self.dtype.kind in "iu" and (np.abs(distinct) <= 2**53).all():
            distinct = distinct.astype(self.dtype)
        return response_from(as_factor(Vector(self.kind, distinct)).take(codes), self.label)

    def take(self, rows: Ints) -> "Response":
        return replace(self, values=self.values[rows])


def response_from(vector: Vector, label: str) -> Response:
    """Numbers are copied. Text has already become a factor, and a factor's codes are not the user's."""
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
    return Response(label, "factor", vector.floats, vector.levels, labels, vector.kind == "ordered")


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

    def _refuse_unknown_keys(self, case: DataTable, needed: Iterable[Variable]) -> None:
        """A key left out of a case is a missing value, so one under a wrong name would go unnoticed."""
        if not case.is_case or self._known.issuperset(case.names):
            return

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
        table = self.table_of(newdata)
        self._refuse_unknown_keys(table, variables)
        return _encoded(table, variables, policy), table.index

    def outcome(self, newdata: Any) -> tuple[Response, Floats | None]:
        """The response and the offset on new data. Classes have their training codes."""
        variable = self.response
        table = self.table_of(newdata)
        self._refuse_unknown_keys(table, [variable, *self.offsets])
        vector = variable.read(table, "error")
        if not vector.parts:
            vector = Vector(variable.kind, variable.conform(vector, "response"), variable.levels)
        response = response_from(vector, variable.label)
        offsets = _encoded(table, self.offsets, "error")
        return response, sum(offsets[1:], offsets[0]) if self.offsets else None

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
        variables = [each.shareable or each for each in self.variables]
        for at, each in enumerate(variables):
            if at not in needed:
                variables[at] = each.without_constants(keep_levels=at in printed)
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
    table.expect(each.label for each in variables)
    for at, variable in enumerate(variables):
        if variable.expression:
            vector = variable.read(table, unseen)
        else:
            raw = table.raw(variable.label, as_cell=True)
            if (ready := _as_it_stands(variable, raw)) is not None:
                matrix.put(at, ready)
                continue
            # A cell does not show its column's type.
            vector = table.read(variable.label, raw if table.cells is None else None)
        if variable.is_factor:
            variable.level_codes.encode(vector, variable.label, unseen, out=matrix.x[at])
        else:
            matrix.put(at, variable.conform(vector, unseen))
        del vector  # Free this column before the next is read.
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


def _variable_to_dict(variable: Variable) -> dict[str, Any]:
    """A hidden level is null. It keeps its place, by which splits refer to the others."""
    hidden = set(variable.hidden)
    saved = {name: getattr(variable, name) for name in _SAVED}
    saved["levels"] = [None if at in hidden else level for at, level in enumerate(variable.levels)]
    return saved if variable.dropped_levels == () else saved | {"has_dropped_levels": True}


def _variable_from_dict(saved: Any) -> Variable:
    fields = {name: field(saved, name, held) for name, held in _SAVED.items()}
    label, kind = fields["label"], fields["kind"]
    names = field(saved, "levels", list)
    if not all(name is None or isinstance(name, str) for name in names):
        raise ValueError(f"The recipe's levels for {label!r} must be text.")
    variable = Variable(
        **fields,
        levels=tuple(placeholder(at) if name is None else name for at, name in enumerate(names)),
        hidden=tuple(at for at, name in enumerate(names) if name is None),
        dropped_levels=None if saved.get("has_dropped_levels") else (),
    )
    if kind not in get_args(Kind):
        raise ValueError(f"The recipe gives {label!r} the unknown kind {kind!r}.")
    if len(set(variable.levels)) < len(variable.levels) or (variable.levels and not variable.is_factor):
        raise ValueError(f"The recipe's levels for {label!r} repeat, or it is not a factor.")
    times.check_unit(kind, variable.unit)
    return variable


_R_CLASSES = {"numeric": "number", "character": "factor", "other": "date"}
_R_UNITS = {"datetime": "UTC", "duration": "days"}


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
