"""Where the names in an expression get their values: the data first, then the caller's variables."""

import math
from collections.abc import Callable, Mapping
from string import ascii_lowercase, ascii_uppercase
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from pyrpart.common.errors import suggestion
from pyrpart.formula.columns import times
from pyrpart.formula.columns.data_table import DataTable, as_table, check_alignment
from pyrpart.formula.columns.dtypes import is_polars, read_column
from pyrpart.formula.columns.vector import Vector, side_by_side
from pyrpart.formula.expressions.frozen import column_code
from pyrpart.formula.expressions.syntax import Node

BUILT_IN = {
    "T": True,
    "F": False,
    "pi": math.pi,
    "letters": [*ascii_lowercase],
    "LETTERS": [*ascii_uppercase],
}


class Sources:
    """Reads training values, and notes the column of new data that will stand for each."""

    def __init__(self, table: DataTable | None, scope: Mapping[str, object]) -> None:
        self.table = table
        self.scope = scope
        #: The rows' labels. Without data, the first labelled variable gives them.
        self.index: pd.Index | None = None if table is None else table.index
        self.claimed: dict[str, str] = {}

    def in_data(self, name: str) -> bool:
        return self.table is not None and name in self.table

    def variable(self, name: str) -> Any:
        """One of the caller's variables."""
        value = self.scope.get(name, Ellipsis)
        if value is Ellipsis or callable(value) or isinstance(value, ModuleType):
            if name in BUILT_IN:
                return BUILT_IN[name]
            near = self.table.hint(name) if self.table else suggestion(name, self.scope)
            if name in ("True", "False", "None"):
                near = f" R writes it {'NA' if name == 'None' else name.upper()}."
            holder, _, column = name.partition(".")
            if isinstance(frame := self.scope.get(holder), pd.DataFrame) and column in frame:
                near = f" R writes it {holder}${column}."
            raise ValueError(f"There is no column or variable {name!r}.{near}")
        return value

    def read(self, name: str) -> Vector:
        if self.table is not None and name in self.table:
            return _as_column(self.table.read(name), name)
        return self.wrap(self.variable(name), name, name)

    def read_part(self, node: Node, subscript: Any) -> Vector:
        """A column of one of the caller's tables, as in ``df$y``. New data gives it under its own name."""
        holder = self.variable(node.args[0].name)
        if isinstance(holder, Mapping):
            parts = {str(key): values for key, values in holder.items()}
            names = list(parts)
            fetch: Callable[[str], Any] = parts.__getitem__
        elif getattr(holder, "ndim", 2) == 2 and hasattr(holder, "shape"):
            table = as_table(holder, node.args[0].name, ())
            names = list(table.names)
            fetch = table.raw
            self.align(holder, node.args[0].name)
        else:
            raise ValueError(f"{node.args[0].name!r} is not a data frame or a dict.")
        if subscript in names:
            at = names.index(subscript)
        elif not isinstance(subscript, str) and subscript in range(1, len(names) + 1):
            at = int(subscript) - 1
        else:
            near = suggestion(subscript, names) if isinstance(subscript, str) else " R counts from 1."
            raise ValueError(f"{node.args[0].name!r} has no column {subscript!r}.{near}")
        name = names[at]
        values = fetch(name)
        clash = self.claimed.get(name, node.args[0].name) != node.args[0].name
        if self.table is not None and name in self.table:
            clash = not _same(self.table.read(name), read_column(values, name))
        return self.wrap(values, str(node) if clash else name, node.args[0].name)

    def align(self, values: Any, name: str) -> None:
        if self.index is not None:
            check_alignment(values, self.index, repr(name))
        elif isinstance(values, pd.Series | pd.DataFrame):
            self.index = values.index

    def wrap(self, values: Any, name: str, owner: str) -> Vector:
        """A single value is a constant, and anything longer is taken to be a column."""
        self.align(values, name)
        if is_polars(values, "DataFrame") or (getattr(values, "ndim", 1) == 2 and values.shape[1] > 1):
            table = as_table(values, name, ())
            own = not isinstance(values, np.ndarray)
            keys = table.names if own else [str(at + 1) for at in range(len(table.names))]
            parts = {
                key: _as_column(table.read(column), key if own else name + key)
                for key, column in zip(keys, table.names, strict=True)
            }
            matrix = side_by_side("matrix", parts)
            matrix.code = f"cbind({', '.join(part.code for part in parts.values())})"
            matrix.by_row = True
            return matrix
        vector = read_column(values, name)
        if is_scalar(values) or (len(vector) == 1 and (self.index is None or len(self.index) != 1)):
            return times.natural(vector)
        if self.claimed.setdefault(name, owner) != owner and not self.in_data(name):
            raise ValueError(
                f"Two different variables are named {name!r}. Put both in data, under two names."
            )
        return _as_column(vector, name)


def _same(one: Vector, other: Vector) -> bool:
    return one.levels == other.levels and np.array_equal(one.values, other.values, equal_nan=True)


def _as_column(vector: Vector, name: str) -> Vector:
    vector = times.natural(vector)
    vector.code = column_code(name, vector.kind, vector.unit)
    vector.by_row = True
    vector.column = name
    return vector
