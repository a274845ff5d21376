"""Evaluating R expressions over a fixed list of functions. No text ever reaches Python's ``eval``.

On training data each result comes with its frozen expression, which is what new data is given to.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from string import ascii_lowercase, ascii_uppercase
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from pyrpart.common.errors import suggestion
from pyrpart.formula.columns import times
from pyrpart.formula.columns.data_table import DataTable, as_table, check_alignment
from pyrpart.formula.columns.dtypes import conform, is_polars, read_column
from pyrpart.formula.columns.levels import LevelCodes, first_hidden, text_list
from pyrpart.formula.columns.vector import (
    CODED,
    FACTORS,
    NUMERIC,
    TIMES,
    Vector,
    numeric,
    side_by_side,
    texts,
)
from pyrpart.formula.expressions import operators
from pyrpart.formula.expressions.argument_matching import DOTS, Arguments, Function, option
from pyrpart.formula.expressions.frozen import READERS, any_type, code_of, column_code, computed, with_levels
from pyrpart.formula.expressions.syntax import FormulaError, Node, error_at, parse

BUILT_IN = {
    "T": True,
    "F": False,
    "pi": math.pi,
    "letters": [*ascii_lowercase],
    "LETTERS": [*ascii_uppercase],
}
#: What users of Python and of patsy write, and R's way.
_R_VALUES = {"True": "TRUE", "False": "FALSE", "None": "NA"}
_R_CALLS = {"C": "factor(x)", "Q": "`my column`"}
_NO_COLUMNS = as_table({}, "data")


def _function(name: str) -> Function:
    # Most formulas name only columns, and need not wait for R's functions to load.
    from pyrpart.formula.expressions.functions import FUNCTIONS

    if name not in FUNCTIONS:
        spellings = _R_CALLS | {f"np.{each}": f"{each}(x)" for each in FUNCTIONS}
        near = f" R writes it {spellings[name]}." if name in spellings else suggestion(name, FUNCTIONS)
        raise ValueError(
            f"{name!r} is not a function that formulas can call.{near} "
            "For anything else, compute a column first."
        )
    return FUNCTIONS[name]


def _constant(node: Node) -> Vector:
    kind = node.tags[0]
    if kind == "null":
        return Vector("logical", np.empty(0))
    if kind == "text":
        return texts([node.value])  # type: ignore[list-item]
    exact = kind == "integer" and node.value == node.value
    values = np.array([node.value], np.int64 if exact else np.float64)
    return Vector("logical" if kind == "logical" else "number", values)


def _check_lengths(operands: Iterable[Vector]) -> None:
    """R recycles a short vector along a column. That is a mistake here, unless it is a single value."""
    shapes = {(len(each), each.by_row) for each in operands if each.by_row or len(each) != 1}
    if len(shapes) > 1:
        lengths = " and ".join(str(length) for length, _ in sorted(shapes))
        hint = "Each must be a column or a single value. To test against several values use %in%."
        raise ValueError(f"These cannot be matched row by row: they have {lengths} values. {hint}")


def as_column(vector: Vector, name: str, is_operand: bool = True) -> Vector:
    """Training values, for which the column ``name`` of new data will stand. Only an operand needs code."""
    vector = times.natural(vector)
    vector.code = column_code(name, vector.kind, vector.unit) if is_operand else ""
    vector.by_row = True
    vector.column = name
    return vector


class Evaluator:
    """Evaluates on training data. A name is a column of the ``table``, or else a variable in ``scope``."""

    def __init__(self, table: DataTable | None, scope: Mapping[str, object] | None = None) -> None:
        self.table = table or _NO_COLUMNS
        self.scope = {} if scope is None else scope
        #: The rows' labels. Without data, the first labelled variable gives them.
        self.index: pd.Index | None = None if table is None else table.index
        #: The variable that each column of new data stands for.
        self._owners: dict[str, str] = {}
        self._source = ""

    def value(self, node: Node, source: str = "") -> Vector:
        """If the ``source`` of the node is given, an error points into it."""
        self._source = source
        with np.errstate(all="ignore"):
            return self.visit(node)

    def visit(self, node: Node) -> Vector:
        try:
            match node.form:
                case "name":
                    return self.name(node.name)
                case "constant":
                    return _constant(node)
                case "call":
                    return self.call(node)
                case "chain":
                    return self.chain(node)
                case "index":
                    return self.subscript(node)
                case "empty":
                    raise ValueError("A subscript is missing.")
            inner = self.visit(node.args[0])
            if node.form == "group":
                return replace(inner, code=f"({inner.code})")
            code = node.name + inner.code if inner.by_row else ""
            return computed(operators.unary(node.name, inner), code)
        except ValueError as error:
            if isinstance(error, FormulaError) or not self._source:
                raise
            raise error_at(self._source, node.start, node.end, str(error)) from None

    # Operators and calls.

    def chain(self, node: Node) -> Vector:
        left = self.visit(node.args[0])
        for sign, arg in zip(node.tags, node.args[1:], strict=True):
            right = self.visit(arg)
            if sign == "%in%":
                right = self.freeze(right, "%in%")
            else:
                _check_lengths((left, right))
            if sign in ("<", "<=", ">", ">="):
                left, right = (self.pin(each) if each.kind == "ordered" else each for each in (left, right))
            if sign == "-" and "datetime" in (left.kind, right.kind) and right.kind in ("date", "datetime"):
                left = self.apply(_function("difftime"), [], {"time1": left, "time2": right})
                continue
            code = f"{code_of(left)} {sign} {code_of(right)}" if left.by_row or right.by_row else ""
            left = computed(operators.binary(sign, left, right), code)
        return left

    def call(self, node: Node) -> Vector:
        function = _function(node.function)
        dots, arguments = function.arguments(node, partial(self._argument, function))
        return self.apply(function, dots, function.respelt(node, arguments))

    def _argument(self, function: Function, parameter: str, arg: Node) -> Vector:
        value = self.visit(arg)
        if parameter not in function.rows:
            return self.freeze(value, f"{function.name}()")
        if function.any_type and value.column is not None and value.kind not in TIMES:
            return replace(value, code=any_type(value))
        return self.pin(value) if function.codes else value

    def apply(self, function: Function, dots: list[Vector], arguments: Arguments) -> Vector:
        operands = [value for name, value in arguments.items() if name in function.rows]
        operands += dots if DOTS in function.rows else []
        _check_lengths(operands)
        if function.learn and (learnt := function.learn(**arguments)):
            if function.name != "Surv" and any(each.by_row for each in operands):
                self.learning(f"{function.name}()")
            arguments |= learnt
        return function(dots, arguments)

    def learning(self, what: str) -> None:
        """Called when a result is about to depend on a whole column."""

    def freeze(self, vector: Vector, user: str) -> Vector:
        """The values as a constant."""
        if not vector.by_row:
            return vector
        self.learning(user)
        return computed(vector)

    def pin(self, vector: Vector) -> Vector:
        """A factor whose codes will be the same on new data."""
        if vector.kind not in FACTORS or vector.pinned or not vector.by_row:
            return vector
        self.learning("A factor's codes")
        return replace(vector, code=with_levels(vector, vector.levels), pinned=True)

    # Where names get their values.

    def name(self, name: str) -> Vector:
        if name in self.table:
            return as_column(self.table.read(name), name)
        return self._read(self._variable(name), name, name)

    def subscript(self, node: Node) -> Vector:
        holder, *subscripts = node.args
        if node.name == "[" and len(subscripts) == 2 and subscripts[0].form == "empty":
            del subscripts[0]
        elif node.name == "[" or len(subscripts) != 1:
            raise ValueError('Only whole columns can be picked, as in d$x or d[, "x"]. For rows use subset=.')
        if holder.form != "name":
            raise ValueError("Only a data frame's name can come before $ or [.")
        if node.name == "$":
            return self.part(node, subscripts[0].value or subscripts[0].name)
        key = self.visit(subscripts[0])
        return self.part(node, option(key, "" if key.kind in CODED else 0, "A subscript"))

    def part(self, node: Node, key: Any) -> Vector:
        """A column of one of the caller's tables, as in ``df$y``. New data gives it under its own name."""
        owner = node.args[0].name
        holder = self._variable(owner)
        if isinstance(holder, Mapping):
            table = DataTable(holder, list(holder.values()).__getitem__, _NO_COLUMNS.index)
        elif getattr(holder, "ndim", 2) == 2 and hasattr(holder, "shape"):
            table = as_table(holder, owner, ())
            self._align(holder, owner)
        else:
            raise ValueError(f"{owner!r} is not a data frame or a dict.")
        name = table.names[int(key) - 1] if key in range(1, len(table.names) + 1) else key
        if name not in table:
            near = suggestion(key, table.names) if isinstance(key, str) else " R counts from 1."
            raise ValueError(f"{owner!r} has no column {key!r}.{near}")
        values = table.raw(name)
        is_taken = self._owners.get(name, owner) != owner
        if name in self.table:
            ours, theirs = self.table.read(name), read_column(values, name)
            is_taken = ours.levels != theirs.levels or not np.array_equal(ours.floats, theirs.floats, True)
        return self._read(values, str(node) if is_taken else name, owner)

    def _variable(self, name: str) -> Any:
        value = self.scope.get(name, Ellipsis)
        if not (value is Ellipsis or callable(value) or isinstance(value, ModuleType)):
            return value
        if name in BUILT_IN:
            return BUILT_IN[name]
        near = self.table.hint(name) if self.table.names else suggestion(name, self.scope)
        if name in _R_VALUES:
            near = f" R writes it {_R_VALUES[name]}."
        holder, _, column = name.partition(".")
        if isinstance(frame := self.scope.get(holder), pd.DataFrame) and column in frame:
            near = f" R writes it {holder}${column}."
        raise ValueError(f"There is no column or variable {name!r}.{near}")

    def _align(self, values: Any, name: str) -> None:
        if self.index is not None:
            check_alignment(values, self.index, repr(name))
        elif isinstance(values, pd.Series | pd.DataFrame):
            self.index = values.index

    def _read(self, values: Any, name: str, owner: str) -> Vector:
        """A variable's single value is a constant, and anything longer is taken to be a column."""
        self._align(values, name)
        if is_polars(values, "DataFrame") or (getattr(values, "ndim", 1) == 2 and values.shape[1] > 1):
            prefix = name if isinstance(values, np.ndarray) else ""
            names = [f"{prefix}{at + 1}" for at in range(values.shape[1])] if prefix else []
            table = as_table(values, name, names)
            parts = {each.removeprefix(prefix): as_column(table.read(each), each) for each in table.names}
            code = f"cbind({', '.join(map(code_of, parts.values()))})"
            return computed(side_by_side("matrix", parts), code)
        vector = read_column(values, name)
        if is_scalar(values) or (len(vector) == 1 and (self.index is None or len(self.index) != 1)):
            return times.natural(vector)
        if self._owners.setdefault(name, owner) != owner and name not in self.table:
            raise ValueError(
                f"Two different variables are named {name!r}. Put both in data, under two names."
            )
        return as_column(vector, name)


class NewDataEvaluator(Evaluator):
    """Evaluates frozen expressions, and those terms of an imported model that need no freezing."""

    def __init__(self, table: DataTable | None = None, unseen: str = "error") -> None:
        super().__init__(table)
        self.unseen = unseen

    def evaluate(self, code: str, label: str) -> Vector:
        try:
            vector = self.value(parse(code, True))
            if not vector.by_row:
                raise ValueError("It does not depend on any column.")
        except ValueError as error:
            raise ValueError(f"{label} cannot be computed from the new data. {error}") from None
        return vector

    def name(self, name: str) -> Vector:
        if name in BUILT_IN and name not in self.table:
            return Evaluator(None).name(name)
        vector = self.table.read(name)
        if vector.kind in ("datetime", "duration"):
            self.learning(f"The unit of {name!r}")
        vector.by_row = True
        return vector

    def part(self, node: Node, key: Any) -> Vector:
        if not isinstance(key, str):
            raise ValueError("The model does not record which column had that position.")
        return self.name(key)

    def learning(self, what: str) -> None:
        raise ValueError(
            f"{what} depends on the training data, in a way that the model does not record. "
            "Add a column with the term's own label as its name, holding its values."
        )

    def call(self, node: Node) -> Vector:
        """Adds the functions that ``frozen.py`` describes."""
        if node.name == ".withheld":
            raise ValueError(
                "The tree does not use it, so the saved model left out the values that it took from the data "
                "or from your variables. Use the default na_action, or the fit that rpart() returned."
            )
        if node.name not in (*READERS, ".levels", ".time") or len(node.args) != 3:
            return super().call(node)
        subject = node.args[0]
        if node.name == ".any":
            return self.name(subject.name)
        second, third = map(self.visit, node.args[1:])
        if node.name == ".levels":
            return self._with_levels(subject, second, "ordered" if option(third, False) else "factor")
        kind = option(second, "")
        unit = option(third, "")
        times.check_unit(kind, unit)
        if node.name == ".time" and kind in TIMES:
            return Vector(kind, numeric(self.visit(subject)), unit=unit)
        if kind not in (*NUMERIC, *TIMES, "text"):
            raise ValueError(f"There is no kind of column called {kind!r}.")
        return replace(conform(self.table.read(subject.name), kind, unit, subject.name), by_row=True)

    def _with_levels(self, subject: Node, names: Vector, kind: str) -> Vector:
        vector = self.visit(subject)
        levels = tuple(dict.fromkeys(text for text in text_list(names) if text is not None))
        column = next((each.name for each in subject.walk() if each.form == "name"), "")
        hidden = first_hidden(levels)
        codes = LevelCodes(levels, hidden is None).encode(vector, column, self.unseen)
        if hidden is not None:
            # Any other value may be a hidden level, whose dummies are 0 and not missing.
            codes = np.where(np.isnan(codes) & ~vector.missing, hidden + 1.0, codes)
        return Vector(kind, codes, levels, by_row=vector.by_row, pinned=True)
