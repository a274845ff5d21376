"""R's model frame, and how it is built from a formula and its data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.errors import first_few
from pyrpart.formula.columns.data_table import as_table, default_index
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.formula.columns.levels import used_levels
from pyrpart.formula.columns.vector import CODED, Matrix, Vector
from pyrpart.formula.expressions.evaluator import Evaluator, as_column
from pyrpart.formula.expressions.syntax import FormulaError, Node, blame_odd_name, error_at
from pyrpart.formula.frame import subset_and_weights as arguments
from pyrpart.formula.frame.misreads import checked_factor, refuse_row_counters, refuse_total_row
from pyrpart.formula.frame.recipe import Recipe, Response, Variable, response_from
from pyrpart.formula.frame.terms import Terms, expand
from pyrpart.kernels.elementwise import rule_out
from pyrpart.rbase.calls import quote_name

#: A variable is slow to make, and most are plain numbers.
_plain_variable = lru_cache(maxsize=1 << 15)(Variable)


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
            omitted=np.empty(0, np.int64),
            full_index=index,
            excluded=False,
            groups=None if self.groups is None else self.groups[rows],
        )


def _describe(
    vector: Vector, label: str, whole: bool = False, binary: bool = False, dropped: tuple[str, ...] = ()
) -> Variable:
    """The variable for an evaluated term, whose text has already become a factor."""
    expression = "" if vector.column == label else vector.code
    if vector.column is not None and expression and vector.kind in CODED:
        expression = quote_name(vector.column)
    kind: Any = "number" if vector.parts else vector.kind
    make = Variable if vector.levels or expression else _plain_variable
    return make(label, kind, vector.levels, whole, vector.unit, expression, binary, (), dropped)


class _FrameBuilder:
    """Holds the terms as evaluated on all the rows, and then makes the frame of the rows that are kept."""

    response_label: str
    response: Vector
    positional = False

    def __init__(self, formula: str, data: Any, scope: Mapping[str, object] | None = None) -> None:
        if not isinstance(formula, str):
            raise TypeError(f"formula must be text such as 'y ~ a + b', not {type(formula).__name__}.")
        self.formula = formula
        self.evaluator = Evaluator(None if data is None else as_table(data, "data"), scope)
        self.table = self.evaluator.table
        self.n = None if data is None else self.table.n_rows
        #: None for a column of the data. Reading can make a copy, so each is read in its turn and let go.
        self.predictors: dict[str, Vector | None] = {}
        #: The predictors' positions for each term, as one such as ``poly(x, 2)`` gives several.
        self.spans: list[range] = []
        self.offsets: dict[str, Vector] = {}
        #: Where each term that the formula removed is missing.
        self.removed: list[tuple[str, Bools]] = []
        self.unwritten: list[str] = []

    # Evaluating the terms.

    def evaluate(self, columns: tuple[str, ...], interactions: bool = False) -> Terms:
        """Evaluate the formula, in which ``.`` stands for these columns."""
        try:
            terms = expand(self.formula, columns, interactions)
            self.response_label = terms.response.label
            self.response = self._read(terms.response)
            for term, label in zip(terms.predictors, terms.labels, strict=True):
                self._add_predictors(term, label)
            self.offsets = {str(node): self._read(node) for node in terms.offsets}
            for term in terms.removed:
                # A removed column may hold anything.
                gaps = self.table.missing(term.name) if self._is_column(term) else self._read(term).missing
                self.removed.append((term.label, gaps))
        except FormulaError as error:
            raise blame_odd_name(error, self.formula, self.table.names) from None
        refuse_row_counters(self.table, terms.unwritten)
        self.formula = terms.text
        self.unwritten = terms.unwritten
        return terms

    def _is_column(self, term: Node) -> bool:
        return term.form == "name" and term.name in self.table.positions

    def _read(self, term: Node) -> Vector:
        """A term's values, of which there must be one for every row."""
        if self._is_column(term):
            return self._column(term.name)
        vector = self.evaluator.value(term, self.formula)
        self.n = len(vector) if self.n is None else self.n
        if not vector.by_row:
            fault = "does not come from a column, row by row"
        elif len(vector) != self.n:
            fault = f"has length {len(vector)}, and the data has {self.n} rows"
        else:
            return vector
        message = f"{term.label} {fault}. Put its values in a column of data."
        raise error_at(self.formula, term.start, term.end, message)

    def _add_predictors(self, term: Node, label: str) -> None:
        parts: Mapping[str, Vector | None] = {"": None}
        if not self._is_column(term):
            vector = self._read(term)
            if vector.kind == "surv":
                raise ValueError(f"{label} is a response: put it before the ~.")
            if not all(part.by_row for part in (vector.parts or {}).values()):
                raise ValueError(f"A column of {label} is a constant, which cannot be a predictor.")
            parts = vector.parts or {"": vector}
        first = len(self.predictors)
        for suffix, part in parts.items():
            if label + suffix in self.predictors:
                raise ValueError(f"Two predictors have the label {label + suffix!r}. Rename the column.")
            self.predictors[label + suffix] = part
        self.spans.append(range(first, len(self.predictors)))

    def _column(self, name: str) -> Vector:
        return as_column(self.table.read(name), name, is_operand=False)

    def _predictor(self, label: str) -> Vector:
        vector = self.predictors[label]
        return self._column(label) if vector is None else vector

    # Choosing the rows.

    def _gaps(self, weights: Vector | None) -> arguments.Gaps:
        """Found one at a time, as usually the first settles that no row lacks them all."""
        if weights is not None:
            yield "weights", weights.missing
        for label, offset in self.offsets.items():
            yield label, offset.missing
        for label in self.predictors:
            vector = self.predictors[label] = self._predictor(label)
            yield label, vector.missing
        yield from self.removed

    def _no_rows(self, n_chosen: int) -> ValueError:
        if not n_chosen:
            return ValueError(f"There are no rows to fit: {'subset chose' if self.n else 'data has'} none.")
        empty = [self.response_label] if self.response.missing.all() else []
        empty += [label for label in self.predictors if self._predictor(label).missing.all()]
        cause = f"nothing is present in {first_few(empty)}" if empty else "each has missing values"
        return ValueError(
            f"There are no usable rows among the {n_chosen}: {cause}. A row needs its response and at least "
            'one predictor, or every predictor if na_action is "omit" or "exclude".'
        )

    def frame(
        self, na_action: Any = None, weights: Any = None, subset: Any = None, groups: Any = None
    ) -> ModelFrame:
        """Read the arguments on all the rows, then choose the rows, then check and encode what is kept."""
        action = arguments.na_choice(na_action)
        evaluator = self.evaluator
        index = evaluator.index
        if index is None or len(index) != len(self.response):
            index = default_index(len(self.response))
        self.table.expect(self.predictors)
        required = [(self.response_label, self.response.missing)]
        required += [(label, offset.missing) for label, offset in self.offsets.items()]
        if weights is not None:
            weights = arguments.read_weights(weights, evaluator, index)
        if groups is not None:
            groups = arguments.read_groups(groups, evaluator, index)
            if action in arguments.STRICT:
                required.append(("groups", groups.codes < 0))
        rows = None
        if subset is not None:
            rows, unknown = arguments.read_subset(subset, evaluator, index)
            required.insert(0, ("subset", unknown))
            index = index[rows]

        full_index = index
        dropped = arguments.rows_to_drop(action, required, self._gaps(weights), rows, index)
        omitted = dropped.nonzero()[0]
        if len(omitted):
            kept = np.flatnonzero(~dropped)
            rows = kept if rows is None else rows[kept]
            index = index[kept]
        if not len(index):
            raise self._no_rows(len(full_index))

        if weights is not None:
            weights = arguments.checked_weights(weights.take(rows), index)
        if groups is not None:
            groups = arguments.checked_groups(groups, rows, index)
            if len(groups.labels) < 2 <= len(index):
                raise ValueError(
                    "All the rows are in one group. groups names the unit that was sampled, such as a person."
                )
        offsets = [each.take(rows).floats for each in self.offsets.values()]
        outcome = self.response.take(rows)
        if outcome.kind in CODED:
            outcome = checked_factor(outcome, self.response_label, is_response=True)
        response = response_from(outcome, self.response_label)
        variables, x = self._matrix(rows)
        refuse_total_row(response, variables, x, index)
        if weights is not None:
            arguments.warn_of_weights_as_predictor(weights, variables, x, self.unwritten)
        described = _describe(outcome, response.label)
        offset_terms = tuple(map(_describe, self.offsets.values(), self.offsets))
        return ModelFrame(
            Recipe(variables, described, self.formula, offset_terms, self.table.names, self.positional),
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

    # Writing the predictors.

    def _matrix(self, rows: Ints | None) -> tuple[tuple[Variable, ...], Floats]:
        """The variables, and their values in the kept ``rows``."""
        matrix = Matrix(len(self.predictors), len(self.response), rows)
        vectors = []
        may_be_fractional = [False] * len(self.predictors)
        dropped: dict[str, tuple[str, ...]] = {}  # Text that only the rows left out had.
        for at, label in enumerate(self.predictors):
            vector = self._predictor(label)
            if vector.kind in CODED:
                factor = checked_factor(vector.take(rows), label, out=matrix.x[at])
                if rows is not None and len(factor.levels) < len(vector.levels):
                    before = {vector.levels[level] for level in used_levels(vector)}
                    dropped[label] = tuple(sorted(before.difference(factor.levels)))
                vector = factor
            else:
                may_be_fractional[at] = vector.values.dtype.kind == "f" and vector.kind != "logical"
                matrix.put(at, vector.values)
                vector.values = matrix.x[at]  # Frees this column before the next is read.
            vectors.append(vector)
        x = matrix.finish()

        rounded = np.array(may_be_fractional, bool)
        binary = np.array([each.kind == "number" for each in vectors], bool)
        rule_out(x, rounded, binary)
        variables = []
        for at, (label, vector) in enumerate(zip(self.predictors, vectors, strict=True)):
            is_whole = rounded.item(at) or not may_be_fractional[at]
            is_binary = binary.item(at) or vector.kind == "logical"
            variables.append(_describe(vector, label, is_whole, is_binary, dropped.get(label, ())))
        return tuple(variables), x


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
    builder = _FrameBuilder(formula, data, scope)
    columns = builder.table.names
    if groups is not None:
        grouping = arguments.group_name(groups, builder.table)
        columns = tuple(name for name in columns if name != grouping)
    builder.evaluate(columns)
    return builder.frame(na_action, weights, subset, groups)


def product_frame(formula: str, data: Any, **options: Any) -> tuple[ModelFrame, list[tuple[int, ...]]]:
    """As `model_frame`, for a formula that may have interactions, as those of R's ``model.matrix`` may.

    The frame holds each variable once. With it come R's terms, in R's order, each as the positions of the
    variables that it multiplies. A term of several columns, such as ``poly(x, 2)``, gives one for each.

    Examples
    --------
    >>> product_frame("y ~ a * b", {"y": [1, 2], "a": [3, 4], "b": [5, 6]}, scope={})[1]
    [(0,), (1,), (0, 1)]
    """
    builder = _FrameBuilder(formula, data, options.pop("scope"))
    terms = builder.evaluate(builder.table.names, interactions=True)
    products = []
    for term in terms.products:
        # The first variable of a term varies fastest, as in R.
        products += [each[::-1] for each in product(*(builder.spans[at] for at in reversed(term)))]
    return builder.frame(**options), products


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
    builder = _FrameBuilder(f"{quote_name(label)} ~ .", table)
    builder.response_label = label
    builder.response = as_column(read_column(y, label), label)
    if len(builder.response) != table.n_rows:
        raise ValueError(f"X has {table.n_rows} rows, and y has {len(builder.response)} values.")
    refuse_row_counters(table, table.names)
    builder.predictors = dict.fromkeys(table.names)
    builder.positional = True
    return builder.frame(na_action, getattr(weights, "array", weights))
