"""R's model frame, and how it is built from a formula and its data."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, chain, pairwise, product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.errors import first_few
from pyrpart.formula.columns import times
from pyrpart.formula.columns.data_table import DataTable, as_table, default_index
from pyrpart.formula.columns.dtypes import read_factorized
from pyrpart.formula.columns.levels import MAX_LEVELS, as_factor, reorder, used_levels
from pyrpart.formula.columns.vector import CODED, DataColumn, Matrix, Vector
from pyrpart.formula.expressions.evaluator import Evaluator
from pyrpart.formula.expressions.syntax import FormulaError, blame_odd_name, error_at, parse
from pyrpart.formula.frame.misreads import (
    check_identifier,
    check_levels,
    is_unnamed,
    refuse_row_counter,
    refuse_total_row,
)
from pyrpart.formula.frame.recipe import Recipe
from pyrpart.formula.frame.subset_and_weights import (
    GroupedRows,
    checked_groups,
    checked_weights,
    group_name,
    na_choice,
    read_groups,
    read_subset,
    read_weights,
    rows_to_drop,
    warn_of_weights_as_predictor,
)
from pyrpart.formula.frame.terms import Term, Terms, expand
from pyrpart.formula.frame.variables import Response, Variable, response_from
from pyrpart.kernels.elementwise import rule_out
from pyrpart.rbase.calls import quote_name

# Evaluated terms to the matrix that a tree is grown on.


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


# The frame, from a formula and its data or from arrays.

_NO_ROWS = np.empty(0, np.int64)
_NO_ROWS.flags.writeable = False

Labelled = tuple[str, Vector]


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """The rows that a tree is grown on. It shares no values with the user's data.

    Examples
    --------
    >>> from pyrpart.formula import model_frame
    >>> frame = model_frame("y ~ sqrt(x)", {"y": [1, None, 3], "x": [4, 9, 16]}, scope={})
    >>> frame.x.tolist(), frame.omitted.tolist()
    ([[2.0, 4.0]], [1])
    """

    recipe: Recipe
    #: A row for each variable and a column for each case. NaN is missing, and levels are codes from 1.
    x: Floats
    response: Response
    weights: Floats | None
    offset: Floats | None
    #: Labels of the rows that were kept.
    index: pd.Index
    #: Positions in ``full_index`` of the rows dropped for missing values.
    omitted: Ints
    #: Labels of the rows that ``subset`` chose.
    full_index: pd.Index
    #: Whether results for the training rows are padded to ``full_index``.
    excluded: bool
    #: Which rows belong together, as a number for each group. None if the rows are independent.
    groups: Ints | None = None
    #: What the user calls each group, by which those of new data are recognised.
    group_labels: pd.Index | None = None

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self.index)) if self.weights is None else self.weights

    def take(self, rows: Ints) -> "ModelFrame":
        """These rows, which may repeat, with the same recipe."""
        index = self.index[rows]
        return ModelFrame(
            self.recipe,
            self.x.take(rows, axis=1),
            self.response.take(rows),
            None if self.weights is None else self.weights[rows],
            None if self.offset is None else self.offset[rows],
            index,
            omitted=_NO_ROWS,
            full_index=index,
            excluded=False,
            groups=None if self.groups is None else self.groups[rows],
        )


@dataclass
class EvaluatedTerms:
    """Everything evaluated on all the rows, before any is dropped."""

    index: pd.Index
    response_label: str
    response: DataColumn
    predictors: list[Predictor]
    weights: Vector | None = None
    offsets: Iterable[Labelled] = ()
    #: The gaps in the terms that the formula removed.
    removed: Iterable[tuple[str, Bools]] = ()
    groups: GroupedRows | None = None

    def _required_gaps(self) -> Iterator[tuple[str, Bools]]:
        yield self.response_label, self.response.missing
        for label, vector in self.offsets:
            yield label, vector.missing

    def _other_gaps(self) -> Iterator[tuple[str, Bools]]:
        """Found one at a time, as usually the first settles that no row lacks them all."""
        if self.weights is not None:
            yield "weights", self.weights.missing
        for label, vector in self.offsets:
            yield label, vector.missing
        for predictor in self.predictors:
            yield predictor.label, predictor.missing
        yield from self.removed

    def dropped(self, action: str, chosen: Ints | None, unknown: Bools | None, index: pd.Index) -> Bools:
        def among_chosen(found: Iterable[tuple[str, Bools]]) -> Iterable[tuple[str, Bools]]:
            return found if chosen is None else ((label, missing[chosen]) for label, missing in found)

        required = among_chosen(self._required_gaps())
        if self.groups is not None and action in ("omit", "exclude", "fail"):
            required = chain(required, among_chosen([("groups", self.groups.codes < 0)]))
        if unknown is not None:
            required = chain([("subset", unknown)], required)
        return rows_to_drop(action, required, among_chosen(self._other_gaps()), index)

    def no_rows(self, n_chosen: int) -> ValueError:
        if not n_chosen:
            return ValueError(
                f"There are no rows to fit: {'subset chose' if len(self.index) else 'data has'} none."
            )
        terms = [Predictor(self.response_label, self.response), *self.predictors]
        empty = [term.label for term in terms if term.missing.all()]
        cause = f"nothing is present in {first_few(empty)}" if empty else "each has missing values"
        return ValueError(
            f"There are no usable rows among the {n_chosen}: {cause}. A row needs its response and at least "
            'one predictor, or every predictor if na_action is "omit" or "exclude".'
        )

    def frame(
        self, action: str, chosen: Ints | None = None, unknown: Bools | None = None, **recipe: Any
    ) -> ModelFrame:
        index = full_index = self.index if chosen is None else self.index[chosen]
        dropped = self.dropped(action, chosen, unknown, full_index)
        rows = chosen
        omitted = _NO_ROWS
        if np.count_nonzero(dropped):
            omitted = np.flatnonzero(dropped)
            kept = np.flatnonzero(~dropped)
            rows = kept if chosen is None else chosen[kept]
            index = full_index[kept]
        if not len(index):
            raise self.no_rows(len(full_index))
        weights = None if self.weights is None else checked_weights(self.weights.take(rows), index)
        groups = None if self.groups is None else checked_groups(self.groups, rows, index)
        if groups and len(groups.labels) < 2 <= len(index):
            raise ValueError(
                "All the rows are in one group. groups names the unit that was sampled, such as a person."
            )
        offsets = [vector.take(rows).floats for _, vector in self.offsets]
        response, described = self._response(rows)
        variables, x = encode_predictors(self.predictors, len(self.index), rows)
        refuse_total_row(response, variables, x, index)
        offset_terms = tuple(describe(vector, name) for name, vector in self.offsets)
        return ModelFrame(
            Recipe(variables, described, offsets=offset_terms, **recipe),
            x,
            response,
            weights,
            sum(offsets[1:], offsets[0].copy()) if offsets else None,
            index,
            omitted,
            full_index,
            action == "exclude",
            *(groups or ()),
        )

    def _response(self, rows: Ints | None) -> tuple[Response, Variable]:
        label = self.response_label
        column = self.response.take(rows)
        if column.entries.kind in CODED:
            column = checked_factor(column, label, is_response=True)
        return response_from(column, label), describe(column.entries, label)


class _TermReader:
    """Evaluates a formula's terms, and sees that each has a value for every row."""

    def __init__(self, formula: str, sources: Evaluator) -> None:
        self.formula = formula
        self.sources = sources
        self.table = sources.table if sources.index is not None else None
        self.n = None if self.table is None else self.table.n_rows

    def read(self, term: Term) -> DataColumn:
        if isinstance(term, str):
            if self.table is not None and term in self.table.positions:
                return plain_column(self.table.column(term), term)
            term = next(
                node for node in parse(self.formula).walk() if node.form == "name" and node.name == term
            )
        vector = self.sources.value(term, self.formula)
        self.n = len(vector) if self.n is None else self.n
        if not vector.by_row:
            fault = "does not come from a column, row by row"
        elif len(vector) != self.n:
            fault = f"has length {len(vector)}, and the data has {self.n} rows"
        else:
            return DataColumn(vector)
        raise error_at(
            self.formula, term.start, term.end, f"{term.label} {fault}. Put its values in a column of data."
        )

    def predictors(self, terms: Iterable[Term], labels: Iterable[str]) -> tuple[list[Predictor], list[int]]:
        """The predictors, and how many each term gave."""
        found = []
        widths = []
        for term, label in zip(terms, labels, strict=True):
            if self.table is not None and term in self.table.positions:
                found.append(Predictor(label, self.table))
                widths.append(1)
                continue
            vector = self.read(term).entries
            if vector.kind == "surv":
                raise ValueError(f"{label} is a response: put it before the ~.")
            if not all(part.by_row for part in (vector.parts or {}).values()):
                raise ValueError(f"A column of {label} is a constant, which cannot be a predictor.")
            parts = vector.parts or {"": vector}
            found += [Predictor(label + suffix, DataColumn(part)) for suffix, part in parts.items()]
            widths.append(len(parts))
        names = [each.label for each in found]
        if len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise ValueError(f"Two predictors have the label {twice!r}. Rename the column.")
        return found, widths

    def gaps(self, term: Term) -> tuple[str, Bools]:
        """Where a removed term is missing. A removed column may hold anything."""
        if isinstance(term, str) and self.table is not None and term in self.table:
            return term, self.table.missing(term)
        return str(term), self.read(term).missing


def model_frame(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = "rpart",
    groups: Any = None,
    scope: Mapping[str, object],
) -> ModelFrame:
    """Evaluate a formula on data, as R's ``model.frame`` does for ``rpart``.

    Names are looked for in ``data``, which may be ``None``, and then in ``scope``.

    Examples
    --------
    >>> frame = model_frame("y ~ .", {"y": [1, 2], "g": ["b", "a"]}, scope={})
    >>> frame.recipe.variables[0].levels
    ('a', 'b')
    """
    return _frame_and_terms(formula, data, scope, weights, subset, na_action, groups)[0]


def product_frame(formula: str, data: Any, **options: Any) -> tuple[ModelFrame, list[tuple[int, ...]]]:
    """As `model_frame`, for a formula that may have interactions, as those of R's ``model.matrix`` may.

    The frame holds each variable once. With it come R's terms, in R's order, each as the positions of the
    variables that it multiplies. A term of several columns, such as ``poly(x, 2)``, gives one for each.

    Examples
    --------
    >>> product_frame("y ~ a * b", {"y": [1, 2], "a": [3, 4], "b": [5, 6]}, scope={})[1]
    [(0,), (1,), (0, 1)]
    """
    frame, terms, widths = _frame_and_terms(formula, data, interactions=True, **options)
    spans = [range(*ends) for ends in pairwise(accumulate(widths, initial=0))]
    # The first variable of a term varies fastest, as in R.
    by_column = (product(*(spans[at] for at in reversed(term))) for term in terms.products)
    return frame, [columns[::-1] for columns in chain.from_iterable(by_column)]


def _frame_and_terms(
    formula: str,
    data: Any,
    scope: Mapping[str, object],
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = "rpart",
    groups: Any = None,
    interactions: bool = False,
) -> tuple[ModelFrame, Terms, list[int]]:
    """The frame, the formula's terms, and how many of the frame's variables each predictor gave."""
    if not isinstance(formula, str):
        raise TypeError(f"formula must be text such as 'y ~ a + b', not {type(formula).__name__}.")
    action = na_choice(na_action)
    table = None if data is None else as_table(data, "data")
    names = () if table is None else table.names
    sources = Evaluator(table, scope)
    reader = _TermReader(formula, sources)
    grouping = None if groups is None else group_name(groups, table)
    dot = tuple(name for name in names if name != grouping) if grouping in names else names
    try:
        terms = expand(formula, dot, interactions)
        response = reader.read(terms.response.name if terms.response.form == "name" else terms.response)
        predictors, widths = reader.predictors(terms.predictors, terms.labels)
        offsets = [(str(node), reader.read(node).vector()) for node in terms.offsets]
        gaps = [*map(reader.gaps, terms.removed)]
    except FormulaError as error:
        raise blame_odd_name(error, formula, names) from None
    for name in filter(is_unnamed, terms.unwritten):
        refuse_row_counter(sources.name(name), name)
    index = sources.index
    if index is None or len(index) != len(response):
        index = default_index(len(response))
    columns = EvaluatedTerms(index, terms.response.label, response, predictors, None, offsets, gaps)
    if weights is not None:
        columns.weights = read_weights(weights, sources, index)
    if groups is not None:
        columns.groups = read_groups(groups, sources, index)
    chosen, unknown = (None, None) if subset is None else read_subset(subset, sources, index)
    frame = columns.frame(action, chosen, unknown, formula_text=terms.text, data_columns=names)
    if frame.weights is not None:
        warn_of_weights_as_predictor(frame.weights, frame.recipe.variables, frame.x, terms.unwritten)
    return frame, terms, widths


def array_frame(x: Any, y: Any, *, weights: Any = None, na_action: str = "rpart") -> ModelFrame:
    """The frame in which every column of ``x`` predicts ``y``. All are matched by position.

    The columns of an array are named ``x0``, ``x1`` and so on.

    Examples
    --------
    >>> array_frame([[1, "a"], [2, "b"]], [0.5, 1.5]).x.tolist()
    [[1.0, 2.0], [1.0, 2.0]]
    """
    table = as_table(x, "X", ())
    if not table.names:
        raise ValueError("X has no columns. A tree needs at least one predictor.")
    label = getattr(y, "name", None)
    label = label if isinstance(label, str) and label else "y"
    response = plain_column(read_factorized(y, label), label)
    if len(response) != table.n_rows:
        raise ValueError(f"X has {table.n_rows} rows, and y has {len(response)} values.")
    for name in filter(is_unnamed, table.names):
        refuse_row_counter(table.read(name), name)
    columns = EvaluatedTerms(table.index, label, response, [Predictor(name, table) for name in table.names])
    if weights is not None:
        columns.weights = read_weights(getattr(weights, "array", weights), Evaluator(table), table.index)
    text = f"{quote_name(label)} ~ ."
    return columns.frame(na_choice(na_action), formula_text=text, data_columns=table.names, positional=True)
