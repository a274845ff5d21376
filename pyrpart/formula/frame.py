"""R's model frame: a formula and its data, as the numbers that a tree is grown on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.arrays import Bools, Floats, Ints
from pyrpart.errors import first_few
from pyrpart.formula.predictors import describe, encode_predictors
from pyrpart.formula.recipe import Recipe
from pyrpart.formula.response import Response, response_from
from pyrpart.formula.rows import checked_weights, rows_to_drop
from pyrpart.formula.vector import Vector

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

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self.index)) if self.weights is None else self.weights

    def take(self, rows: Ints) -> "ModelFrame":
        """These rows, which may repeat, with the same recipe."""
        weights, offset = (None if each is None else each[rows] for each in (self.weights, self.offset))
        index, x = self.index[rows], self.x.take(rows, axis=1)
        return ModelFrame(
            self.recipe, x, self.response.take(rows), weights, offset, index, _NO_ROWS, index, False
        )


@dataclass
class Columns:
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
