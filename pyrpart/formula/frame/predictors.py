"""Evaluated terms to the matrix that a tree is grown on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from pandas.api.types import infer_dtype

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.formula.columns import times
from pyrpart.formula.columns.data_table import DataTable
from pyrpart.formula.columns.levels import MAX_LEVELS, as_factor, reorder, used_levels
from pyrpart.formula.columns.matrix import Matrix
from pyrpart.formula.columns.vector import CODED, DataColumn, Vector
from pyrpart.formula.frame.misreads import check_identifier, check_levels
from pyrpart.formula.frame.variable import Variable
from pyrpart.kernels.elementwise import rule_out
from pyrpart.rbase.calls import quote_name


def plain_column(column: DataColumn, name: str) -> DataColumn:
    """A column of the data as a term."""
    column.entries = times.natural(column.entries)
    column.entries.column = name
    return column


class Predictor:
    """A term's values, or the table that has it as a column.

    Reading a column can make a copy, so each is read only when its turn comes, and then let go.
    """

    __slots__ = ("_source", "label")

    def __init__(self, label: str, source: DataColumn | DataTable) -> None:
        self.label = label
        self._source = source

    def read(self) -> DataColumn:
        if isinstance(self._source, DataColumn):
            return self._source
        return plain_column(self._source.column(self.label), self.label)

    @property
    def missing(self) -> Bools:
        self._source = self.read().narrowed()
        return self._source.missing


@lru_cache(maxsize=1 << 15)
def _plain(label: str, kind: Any, whole: bool, binary: bool) -> Variable:
    return Variable(label, kind, whole=whole, binary=binary)


def describe(
    vector: Vector, label: str, whole: bool = False, binary: bool = False, dropped: tuple[str, ...] = ()
) -> Variable:
    """The variable for an evaluated term, whose text has already become a factor."""
    expression = "" if vector.column == label else vector.code
    if vector.column is not None and expression and vector.kind in CODED:
        expression = quote_name(vector.column)
    kind: Any = "number" if vector.parts else vector.kind
    if vector.kind in CODED or vector.unit or expression:
        return Variable(label, kind, vector.levels, whole, vector.unit, expression, binary, (), dropped)
    return _plain(label, kind, whole, binary)


def _check_level_count(count: int, label: str) -> None:
    if count > MAX_LEVELS:
        raise ValueError(
            f"{label!r} has {count:,} levels, and the limit is {MAX_LEVELS:,}. "
            "Leave it out if it is an identifier, or else group its levels."
        )


def _has_numbers_among_words(categories: Any) -> bool:
    """Whether they are as ``read_spss`` and ``read_stata`` leave numbers of which only some have a label."""
    return categories is not None and categories.dtype == object and "mixed" in infer_dtype(categories)


def checked_factor(column: DataColumn, label: str, is_response: bool = False) -> DataColumn:
    """Text or categories as a factor. As in R, text gets its levels from the kept rows alone."""
    entries = column.entries
    # Text that a term computes, as `substr(zip, 1, 3)` does, was not read from a file.
    is_from_file = entries.column is not None
    if entries.kind != "text":
        _check_level_count(len(entries.levels), label)
        if is_from_file and _has_numbers_among_words(entries.labels):
            used = reorder(entries, used_levels(column.occurring()), entries.kind)
            check_levels(DataColumn(replace(used, column=entries.column), column.codes), label, is_response)
        return column
    occurring = column.occurring()
    if len(entries.levels) > MAX_LEVELS:
        _check_level_count(len(used_levels(occurring)), label)
    factor = DataColumn(as_factor(occurring), column.codes)
    factor.entries.code = entries.code
    factor.entries.column = entries.column
    if is_from_file:
        check_levels(factor, label, is_response)
    elif not is_response:
        check_identifier(factor, label)
    return factor


def _dropped_levels(column: DataColumn, kept: Sequence[str]) -> tuple[str, ...]:
    """The text that some row of the whole column has, and none of the rows that were kept."""
    levels = column.entries.levels
    if len(levels) == len(kept):
        return ()
    return tuple(sorted({levels[at] for at in used_levels(column.occurring())}.difference(kept)))


def encode_predictors(
    predictors: Sequence[Predictor], n: int, rows: Ints | None
) -> tuple[tuple[Variable, ...], Floats]:
    """The variables, and their values in the kept ``rows`` of ``n``."""
    matrix = Matrix(len(predictors), n, rows)
    terms: list[tuple[Vector, tuple[str, ...]]] = []
    may_be_fractional: list[bool] = []
    for at, predictor in enumerate(predictors):
        column = predictor.read()
        dropped: tuple[str, ...] = ()
        if column.entries.kind in CODED:
            whole_column = column
            column = checked_factor(column.take(rows), predictor.label)
            column.spread(column.entries.values, out=matrix.x[at])
            dropped = () if rows is None else _dropped_levels(whole_column, column.entries.levels)
            del whole_column
        else:
            matrix.put(at, column.entries.values)
        term = column.entries
        may_be_fractional.append(term.values.dtype.kind == "f" and term.kind not in (*CODED, "logical"))
        stored = Vector(
            term.kind, matrix.x[at], term.levels, unit=term.unit, code=term.code, column=term.column
        )
        terms.append((stored, dropped))
        del column, term  # Free this column before the next is read.
    x = matrix.finish()

    rounded = np.array(may_be_fractional, bool)
    binary = np.array([term.kind == "number" for term, _ in terms], bool)
    rule_out(x, rounded, binary)
    variables = []
    for at, (term, dropped) in enumerate(terms):
        is_whole = rounded.item(at) or not may_be_fractional[at]
        is_binary = binary.item(at) or term.kind == "logical"
        variables.append(describe(term, predictors[at].label, is_whole, is_binary, dropped))
    return tuple(variables), x
