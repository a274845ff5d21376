"""R's model frame: a formula and its data, as the numbers that a tree is grown on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.arrays import Bools, Floats, Ints
from pyrpart.errors import first_few
from pyrpart.formula import times
from pyrpart.formula.columns import read_column
from pyrpart.formula.evaluator import TrainingEvaluator
from pyrpart.formula.parser import parse
from pyrpart.formula.predictors import describe, encode_predictors
from pyrpart.formula.recipe import Recipe
from pyrpart.formula.response import Response, response_from
from pyrpart.formula.rows import checked_weights, na_choice, read_subset, read_weights, rows_to_drop
from pyrpart.formula.sources import Sources
from pyrpart.formula.syntax import quote_name
from pyrpart.formula.table import as_table, default_index
from pyrpart.formula.terms import Term, expand
from pyrpart.formula.vector import Vector

_NO_ROWS = np.empty(0, np.int64)
_NO_ROWS.flags.writeable = False

Labelled = tuple[str, Vector]


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """The rows that a tree is grown on. It shares no values with the user's data.

    Examples
    --------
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

    def take(self, rows: Ints) -> "ModelFrame":
        """These rows, which may repeat, with the same recipe."""
        weights, offset = (None if each is None else each[rows] for each in (self.weights, self.offset))
        index, x = self.index[rows], self.x.take(rows, axis=1)
        return ModelFrame(
            self.recipe, x, self.response.take(rows), weights, offset, index, _NO_ROWS, index, False
        )


@dataclass
class _Columns:
    """Everything evaluated on all the rows, before any is dropped."""

    index: pd.Index
    response: Labelled
    predictors: list[Labelled]
    weights: Vector | None = None
    offsets: Iterable[Labelled] = ()
    #: The gaps in the terms that the formula removed.
    removed: Iterable[tuple[str, Bools]] = ()

    def dropped(self, action: str, chosen: Ints | None, unknown: Bools | None, index: pd.Index) -> Bools:
        def gaps(terms: Iterable[Labelled]) -> Iterator[tuple[str, Bools]]:
            return ((label, vector.missing) for label, vector in terms)

        def among_chosen(found: Iterable[tuple[str, Bools]]) -> Iterable[tuple[str, Bools]]:
            return found if chosen is None else ((label, missing[chosen]) for label, missing in found)

        required = among_chosen(gaps([self.response, *self.offsets]))
        weights = [] if self.weights is None else [("weights", self.weights)]
        others = among_chosen(chain(gaps([*weights, *self.offsets]), gaps(self.predictors), self.removed))
        return rows_to_drop(
            action, chain([] if unknown is None else [("subset", unknown)], required), others, index
        )

    def no_rows(self, n_chosen: int) -> ValueError:
        if not n_chosen:
            return ValueError(
                f"There are no rows to fit: {'subset chose' if len(self.index) else 'data has'} none."
            )
        empty = [label for label, vector in (self.response, *self.predictors) if vector.missing.all()]
        cause = f"nothing is present in {first_few(empty)}" if empty else "each has missing values"
        return ValueError(
            f"There are no usable rows among the {n_chosen}: {cause}. A row needs its response and at least "
            'one predictor, or every predictor if na_action is "omit" or "exclude".'
        )

    def frame(
        self, action: str, chosen: Ints | None = None, unknown: Bools | None = None, **recipe: Any
    ) -> ModelFrame:
        index = full_index = self.index if chosen is None else self.index[chosen]
        dropped, rows, omitted = self.dropped(action, chosen, unknown, full_index), chosen, _NO_ROWS
        if dropped.any():
            omitted, kept = np.flatnonzero(dropped), np.flatnonzero(~dropped)
            rows, index = kept if chosen is None else chosen[kept], full_index[kept]
        if not len(index):
            raise self.no_rows(len(full_index))
        weights = None if self.weights is None else checked_weights(self.weights.take(rows), index)
        offsets = [vector.take(rows).floats for _, vector in self.offsets]
        label, left = self.response
        response = response_from(left.take(rows), label)
        if response.kind == "factor":
            left = replace(left, kind="ordered" if response.ordered else "factor", levels=response.levels)
        variables, x = encode_predictors(self.predictors, len(self.index), rows)
        described = tuple(describe(vector, name) for name, vector in self.offsets)
        return ModelFrame(
            Recipe(variables, describe(left, label), offsets=described, **recipe),
            x,
            response,
            weights,
            sum(offsets[1:], offsets[0].copy()) if offsets else None,
            index,
            omitted,
            full_index,
            action == "exclude",
        )


class _TermReader:
    """Evaluates a formula's terms, and sees that each has a value for every row."""

    def __init__(self, formula: str, sources: Sources) -> None:
        self.formula, self.sources = formula, sources
        self.n = None if sources.table is None else len(sources.table.index)

    def read(self, term: Term) -> Vector:
        if isinstance(term, str):
            if self.sources.in_data(term):
                return self.sources.read(term)
            term = next(node for node in parse(self.formula).args[1].walk() if node.name == term)
        evaluator = TrainingEvaluator(self.formula, self.sources)
        vector = evaluator.value(term)
        self.n = len(vector) if self.n is None else self.n
        if not vector.by_row:
            fault = "does not come from a column, row by row"
        elif len(vector) != self.n:
            fault = f"has length {len(vector)}, and the data has {self.n} rows"
        else:
            return vector
        raise evaluator.explain(
            term, ValueError(f"{term.label} {fault}. Put its values in a column of data.")
        )

    def predictors(self, terms: Iterable[Term], labels: Iterable[str]) -> list[Labelled]:
        found = []
        for term, label in zip(terms, labels, strict=True):
            vector = self.read(term)
            if vector.kind == "surv":
                raise ValueError(f"{label} is a response: put it before the ~.")
            if vector.parts:
                found += [(label + suffix, part) for suffix, part in vector.parts.items()]
            else:
                found.append((label, vector))
        if len(dict(found)) < len(found):
            twice = Counter(label for label, _ in found).most_common(1)[0][0]
            raise ValueError(f"Two predictors have the label {twice!r}. Rename the column.")
        return found

    def gaps(self, terms: Iterable[Term]) -> list[tuple[str, Bools]]:
        """Where removed terms are missing. Such a column may hold anything."""
        found = []
        for term in terms:
            raw = (
                self.sources.table.raw(term)
                if self.sources.table and term in self.sources.table.positions
                else None
            )
            if hasattr(raw, "dtype") and getattr(raw, "ndim", 0) == 1:
                found.append((str(term), np.asarray(pd.isna(raw))))
            elif isinstance(raw, list) or hasattr(raw, "to_list"):
                found.append((str(term), pd.isna(np.fromiter(raw, object))))  # type: ignore[arg-type]
            else:
                found.append((str(term), self.read(term).missing))
        return found


def model_frame(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "rpart",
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
    if not isinstance(formula, str):
        raise TypeError(f"formula must be text such as 'y ~ a + b', not {type(formula).__name__}.")
    action = na_choice(na_action)
    table = None if data is None else as_table(data, "data")
    names = () if table is None else table.names
    terms, sources = expand(formula, names), Sources(table, scope)
    reader, left = _TermReader(formula, sources), terms.response
    response = reader.read(left.name if left.form == "name" and sources.in_data(left.name) else left)
    predictors = reader.predictors(terms.predictors, terms.labels)
    offsets = [(str(node), reader.read(node)) for node in terms.offsets]
    index = sources.index
    if index is None or len(index) != len(response):
        index = default_index(len(response))
    columns = _Columns(
        index, (terms.response_label, response), predictors, None, offsets, reader.gaps(terms.removed)
    )
    if weights is not None:
        columns.weights = read_weights(weights, sources, index)
    chosen, unknown = (None, None) if subset is None else read_subset(subset, sources, index)
    return columns.frame(action, chosen, unknown, formula_text=terms.text, data_columns=names)


def array_frame(x: Any, y: Any, *, weights: Any = None) -> ModelFrame:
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
    sources, label = Sources(table, {}), getattr(y, "name", None)
    label = label if isinstance(label, str) and label else "y"
    response = times.natural(read_column(y, label))
    response.column = label
    if len(response) != len(table.index):
        raise ValueError(f"X has {len(table.index)} rows, and y has {len(response)} values.")
    columns = _Columns(table.index, (label, response), [(name, sources.read(name)) for name in table.names])
    if weights is not None:
        columns.weights = read_weights(getattr(weights, "array", weights), sources, table.index)
    text = f"{quote_name(label)} ~ ."
    return columns.frame("rpart", formula_text=text, data_columns=table.names, positional=True)
