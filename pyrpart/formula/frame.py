"""R's model frame: a formula and its data, as the numbers that a tree is grown on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.arrays import Bools, Floats, Ints
from pyrpart.errors import first_few
from pyrpart.formula.factorized import Column
from pyrpart.formula.predictors import Predictor, describe, encode_predictors, text_to_factor
from pyrpart.formula.recipe import Recipe
from pyrpart.formula.response import Response, response_from
from pyrpart.formula.rows import checked_weights, rows_to_drop
from pyrpart.formula.stray_parts import refuse_total_row
from pyrpart.formula.variable import Variable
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
        )

    def recipe_to_share(self) -> Recipe:
        """The recipe without the names of unordered levels that no row has.

        A ``category`` column keeps its levels when rows are filtered out, and they may be people's names.
        """
        variables = map(Variable.hiding_unused, self.recipe.variables, self.x)
        return replace(self.recipe, variables=tuple(variables))


@dataclass
class EvaluatedTerms:
    """Everything evaluated on all the rows, before any is dropped."""

    index: pd.Index
    response_label: str
    response: Column
    predictors: list[Predictor]
    weights: Vector | None = None
    offsets: Iterable[Labelled] = ()
    #: The gaps in the terms that the formula removed.
    removed: Iterable[tuple[str, Bools]] = ()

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
        )

    def _response(self, rows: Ints | None) -> tuple[Response, Variable]:
        label = self.response_label
        column = self.response.take(rows)
        if column.entries.kind == "text":
            column = text_to_factor(column, label, is_response=True)
        return response_from(column, label), describe(column.entries, label)
