"""A tree as one SQL expression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.arrays import LEFT, RIGHT
from pyrpart.errors import first_few, keywords, suggestion
from pyrpart.exchange.sql.dialects import Dialect
from pyrpart.exchange.sql.terms import term_value
from pyrpart.exchange.sql.values import Writer, case
from pyrpart.model.model import Model
from pyrpart.model.predict import prediction_type, predictions_at
from pyrpart.text.conditions import condition


class _TreeWriter:
    """Writes a tree as CASE expressions.

    One CASE follows a whole path down the tree, and nests only the branches that leave it. The path takes
    the child that would nest deeper, so nesting grows with the logarithm of the number of leaves at most.
    """

    def __init__(self, fit: Model, writer: Writer) -> None:
        self.fit = fit
        self.tree = fit.tree
        self.writer = writer
        self.terms = {var: term_value(writer, fit.variables[var]) for var in fit.router.needed}
        #: For each inner node: the child off the path, the other, the test, and whether rows may stop.
        self.inner_nodes: dict[int, tuple[int, int, str, bool]] = {}
        nesting = [0] * len(self.tree)
        for node in np.flatnonzero(~self.tree.is_leaf)[::-1].tolist():
            left = node + 1
            right = self.tree.right.item(node)
            side, nested, followed = (
                (LEFT, left, right) if nesting[left] <= nesting[right] else (RIGHT, right, left)
            )
            nesting[node] = max(nesting[followed], nesting[nested] + 1)
            self.inner_nodes[node] = (nested, followed, *self.node_test(node, side))

    def split_test(self, split: int, side: int) -> str:
        """True if a split sends the row to ``side``, false for the other side, and NULL if it cannot tell."""
        writer = self.writer
        branch = condition(self.fit, split, side)
        term = self.terms[branch.var]
        if branch.levels is not None:
            known = self.fit.variables[branch.var].levels
            this_side, other_side = (
                writer.among(term, [known[at] for at in levels or ()], known)
                for levels in (branch.levels, condition(self.fit, split, -side).levels)
            )
            return case((this_side, "TRUE"), (other_side, "FALSE"))
        sign, cut = ("<", branch.high) if branch.low is None else (">=", branch.low)
        return f"{writer.number(term)} {sign} {writer.literal(float(cut or 0))}"

    def node_test(self, node: int, side: int) -> tuple[str, bool]:
        """The test for a row going to ``side``, and whether it can be NULL, which stops the row."""
        splits, last_resort = self.fit.router.consulted(node)
        tests = [self.split_test(split, side) for split in splits]
        if last_resort:
            tests.append("TRUE" if last_resort == side else "FALSE")
        # SQLite lets a function have 127 arguments.
        while len(tests) > 1:
            tests = [_coalesce(tests[at : at + 100]) for at in range(0, len(tests), 100)]
        return tests[0], not last_resort

    def expression(self, results: Sequence[str], node: int = 0, indent: str = "\n") -> str:
        """The SQL that gives ``results[at]`` for a row that ends at position ``at``."""
        inner = indent + "  "
        lines = []
        while node in self.inner_nodes:
            nested, followed, test, may_stop = self.inner_nodes[node]
            lines.append(f"WHEN {test} THEN {self.expression(results, nested, inner)}")
            if may_stop:
                lines.append(f"WHEN ({test}) IS NULL THEN {results[node]}")
            node = followed
        return (
            inner.join(["CASE", *lines, f"ELSE {results[node]}"]) + indent + "END" if lines else results[node]
        )

    def column_sql(self, values: pd.Series) -> str:
        """The SQL for a column of predictions that has a value for each node."""
        dialect = self.writer.dialect
        items = values.tolist()
        sql = self.expression([_literal(dialect, item) for item in items])
        # PostgreSQL would give decimals.
        return dialect("double", sql) if dialect.name == "postgres" and isinstance(items[0], float) else sql


def _coalesce(tests: list[str]) -> str:
    return f"COALESCE({', '.join(tests)})" if len(tests) > 1 else tests[0]


def _literal(dialect: Dialect, value: Any) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return str(value)
    return dialect.number(value) if isinstance(value, float) else dialect.text(str(value))


@keywords()
def to_sql(fit: Model, dialect: str = "sqlite", type: str | None = None, *, column: Any = None) -> str:
    """One SQL expression that scores a table as ``predict`` does.

    It uses surrogates where a value is NULL or NaN, and computes the formula's terms from the table's
    columns. A level that was not seen in training counts as missing, as with ``unseen="missing"``.

    Parameters
    ----------
    fit : Rpart
    dialect : {"sqlite", "duckdb", "postgres", "spark"}, default "sqlite"
    type : {"class", "vector", "node", "prob", "matrix"}, optional
        As in ``predict``. The default is the label for classification and the value otherwise.
        ``"prob"`` and ``"matrix"`` give a list of named columns to put after ``SELECT``.
    column : optional
        With ``"prob"`` or ``"matrix"``, the one class or column whose expression is wanted.

    Examples
    --------
    >>> import sqlite3
    >>> from pyrpart import datasets, rpart, to_sql
    >>> fit = rpart("Kyphosis ~ Start", datasets.load("kyphosis"))
    >>> query = f"SELECT {to_sql(fit, 'sqlite')} FROM (SELECT 4 AS Start)"
    >>> database = sqlite3.connect(":memory:")
    >>> database.execute(query).fetchall()
    [('present',)]
    >>> database.close()
    """
    kind = prediction_type(fit, "class" if type is None and fit.splitter.has_classes else type)
    writer = Writer(Dialect(dialect))
    positions = np.arange(len(fit.tree))
    values = predictions_at(fit, positions, pd.Index(positions), kind)
    if column is not None:
        if isinstance(values, pd.Series):
            raise ValueError('column picks one of several, so it needs type="prob" or type="matrix".')
        names = values.columns.tolist()
        if column not in names:
            raise ValueError(
                f"column must be one of {first_few(names)}, not {column!r}.{suggestion(column, names)}"
            )
        values = values.iloc[:, names.index(column)]
    tree_writer = _TreeWriter(fit, writer)
    if isinstance(values, pd.Series):
        return tree_writer.column_sql(values)
    return ",\n".join(
        f"{tree_writer.column_sql(each)} AS {writer.dialect.identifier(str(name))}"
        for name, each in values.items()
    )
