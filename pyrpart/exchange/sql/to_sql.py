"""A tree as one SQL expression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import LEFT, RIGHT
from pyrpart.common.errors import first_few, keywords, suggestion
from pyrpart.exchange.sql.sql_functions import term_value
from pyrpart.exchange.sql.sql_values import Database, Value, case
from pyrpart.model.model import Model
from pyrpart.model.predict import prediction_type, predictions_at
from pyrpart.text.conditions import condition

#: SQLite's limits on the arguments of a function, 127, and on the columns of a query.
_MOST_ARGUMENTS = 100
_MOST_COLUMNS = 2000
#: A node's splits go on lines of their own if together they have more characters than this.
_LINE = 80


class _TreeWriter:
    """Writes a tree as CASE expressions.

    One CASE follows a whole path down the tree, and nests only the branches that leave it. The path takes
    the child that would nest deeper, so nesting grows with the logarithm of the number of leaves at most.
    """

    def __init__(self, fit: Model, db: Database) -> None:
        self.fit = fit
        self.tree = fit.tree
        self.db = db
        needed = set(fit.router.needed)
        training_x = fit.training.frame.x if fit.training else None
        self.variables = fit.recipe.to_share(needed, needed, training_x).variables
        self.terms = {var: term_value(db, self.variables[var]) for var in fit.router.needed}
        self.definitions = self.name_numbers() if db.name == "sqlite" else []
        #: For each inner node: the child off the path, the other, the tests in turn for going to the first,
        #: and whether all of them may be NULL, which stops a row.
        self.inner_nodes: dict[int, tuple[int, int, list[str], bool]] = {}
        nesting = [0] * len(self.tree)
        for node in np.flatnonzero(~self.tree.is_leaf)[::-1].tolist():
            nested, followed = sorted([node + 1, self.tree.right.item(node)], key=nesting.__getitem__)
            nesting[node] = max(nesting[followed], nesting[nested] + 1)
            side = LEFT if nested == node + 1 else RIGHT
            splits, last_resort = fit.router.consulted(node)
            tests = [self.split_test(split, side) for split in splits]
            if last_resort:
                tests.append("TRUE" if last_resort == side else "FALSE")
            self.inner_nodes[node] = (nested, followed, tests, not last_resort)

    def name_numbers(self) -> list[str]:
        """Give each numeric predictor a name for the tree to use, and return the SQL that defines the names.

        Reading a number takes a whole line in SQLite, where any column may hold text.
        """
        numeric = [var for var in self.terms if not self.variables[var].is_factor]
        free = {self.variables[var].label.lower() for var in numeric}
        # A name hides the table's column of that name, in upper or lower case, from the other terms.
        for var in self.terms.keys() - numeric:
            free -= {name.lower() for name in self.variables[var].columns}
        if not len(numeric) == len(free) <= _MOST_COLUMNS:
            return []
        definitions = []
        for var in numeric:
            name = self.db.identifier(self.variables[var].label)
            definitions.append(f"{self.db.number(self.terms[var])} AS {name}")
            self.terms[var] = Value("number", name)
        return definitions

    def split_test(self, split: int, side: int) -> str:
        """True if a split sends the row to ``side``, false for the other side, and NULL if it cannot tell."""
        branch = condition(self.fit, split, side)
        term = self.terms[branch.var]
        if branch.levels is not None:
            variable = self.variables[branch.var]
            known = [level for at, level in enumerate(variable.levels) if at not in variable.hidden]
            this_side, other_side = (
                self.db.among(term, [variable.levels[at] for at in levels or ()], known)
                for levels in (branch.levels, condition(self.fit, split, -side).levels)
            )
            return case((this_side, "TRUE"), (other_side, "FALSE"))
        sign, cut = ("<", branch.high) if branch.low is None else (">=", branch.low)
        return f"{self.db.number(term)} {sign} {self.db.cut(float(cut or 0))}"

    def expression(self, results: Sequence[str], node: int, indent: str) -> str:
        """The SQL that gives ``results[at]`` for a row that ends at position ``at``."""
        inner = indent + "  "
        lines = []
        while node in self.inner_nodes:
            nested, followed, tests, may_stop = self.inner_nodes[node]
            test = _first_known(tests, inner + "  ")
            lines.append(f"WHEN {test} THEN {self.expression(results, nested, inner)}")
            if may_stop:
                lines.append(f"WHEN ({test}) IS NULL THEN {results[node]}")
            node = followed
        if not lines:
            return results[node]
        return inner.join(["CASE", *lines, f"ELSE {results[node]}"]) + indent + "END"

    def column_sql(self, values: pd.Series) -> str:
        """The SQL for a column of predictions that has a value for each node."""
        items = values.tolist()
        nodes = zip(items, self.tree.is_leaf.tolist(), self.tree.number.tolist(), strict=True)
        results = [
            f"{_literal(self.db, item)} /* {'leaf' if is_leaf else 'node'} {number} */"
            for item, is_leaf, number in nodes
        ]
        sql = self.expression(results, 0, "\n")
        if self.definitions:
            return f"(SELECT {sql} FROM (SELECT\n  " + ",\n  ".join(self.definitions) + "\n))"
        # PostgreSQL would give decimals.
        return self.db("double", sql) if self.db.name == "postgres" and isinstance(items[0], float) else sql


def _first_known(tests: list[str], indent: str) -> str:
    """The first of the tests that is not NULL."""
    if len(tests) > _MOST_ARGUMENTS:
        tests = [*tests[:_MOST_ARGUMENTS], _first_known(tests[_MOST_ARGUMENTS:], indent)]
    if len(tests) == 1:
        return tests[0]
    if sum(map(len, tests)) <= _LINE:
        return f"COALESCE({', '.join(tests)})"
    return f"COALESCE({indent}{(',' + indent).join(tests)})"


def _literal(db: Database, value: Any) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return str(value)
    return db.literal(value) if isinstance(value, float) else db.string(str(value))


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

    Returns
    -------
    str
        A ``CASE`` with a ``WHEN`` for each split, and a comment with each leaf's number. For SQLite it is
        inside a subquery that reads each numeric column once.

    Raises
    ------
    ValueError
        If the tree uses a term that has no exact SQL: ``poly``, ``grepl`` or ``signif``; ``<`` or ``>`` on
        text; a date that is read from text; a date-time as text or as a factor; the day, month or hour of a
        date-time whose zone is not UTC; the week numbers ``%U``, ``%V`` and ``%W``; or, in PostgreSQL, ``%%``
        and ``%/%`` by a fraction such as 0.1. Also if two columns' names differ only in case, except in
        PostgreSQL.

    See Also
    --------
    predict, rpart_rules, save

    Notes
    -----
    A few things are the database's own.

    - ``log``, ``exp`` and the like can differ from R's in the last digits. So can PostgreSQL's ``%%`` by a
      column of fractions. That moves a row only if it is within rounding of a cut.
    - PostgreSQL raises an error where arithmetic overflows a double.
    - ``toupper`` and ``tolower`` follow the database's locale. In SQLite they change only ASCII letters.
    - ``paste`` writes very large and very small numbers in the database's notation.

    A model from `read_rds` does not record what the columns inside a term held. They are read as numbers or
    text, and in SQLite ``is.na`` takes ``''`` and ``'NA'`` for missing in either.

    PostgreSQL's columns are read as its clients see them, so SQL agrees with ``predict`` on the fetched rows.
    A ``real`` is 0.1 and not 0.10000000149, and a ``char(n)`` has its trailing spaces. Levels also match if
    the training data had them without the spaces, or in single precision.

    The SQL grows in proportion to the tree. One ``CASE`` follows a whole path, so the nesting is at most log2
    of the number of leaves. Trees of depth 62 run in all four databases. Trees of 20,000 nodes run in SQLite,
    DuckDB and PostgreSQL, though the last two take many seconds to read them.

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
    db = Database(dialect)
    positions = np.arange(len(fit.tree))
    values = predictions_at(fit, positions, pd.Index(positions), kind)
    if column is not None:
        if isinstance(values, pd.Series):
            raise ValueError('column picks one of several, so it needs type="prob" or type="matrix".')
        names = values.columns.tolist()
        if column not in names:
            near = suggestion(column, names)
            raise ValueError(f"column must be one of {first_few(names)}, not {column!r}.{near}")
        values = values.iloc[:, names.index(column)]
    tree_writer = _TreeWriter(fit, db)
    if isinstance(values, pd.Series):
        return tree_writer.column_sql(values)
    columns = [
        f"{tree_writer.column_sql(each)} AS {db.identifier(str(name))}" for name, each in values.items()
    ]
    return ",\n".join(columns)
