"""Building a model frame, from a formula and its data or from arrays."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate, chain, pairwise, product
from typing import Any

from pyrpart.arrays import Bools
from pyrpart.formula.columns import read_factorized
from pyrpart.formula.evaluator import TrainingEvaluator
from pyrpart.formula.factorized import Column
from pyrpart.formula.frame import EvaluatedTerms, ModelFrame
from pyrpart.formula.parser import parse
from pyrpart.formula.predictors import Predictor, plain_column
from pyrpart.formula.rows import na_choice, read_subset, read_weights
from pyrpart.formula.sources import Sources
from pyrpart.formula.stray_parts import refuse_row_counter, unnamed_columns
from pyrpart.formula.syntax import FormulaError, blame_odd_name
from pyrpart.formula.table import as_table, default_index
from pyrpart.formula.terms import Term, Terms, expand
from pyrpart.rbase.calls import quote_name


class _TermReader:
    """Evaluates a formula's terms, and sees that each has a value for every row."""

    def __init__(self, formula: str, sources: Sources) -> None:
        self.formula = formula
        self.sources = sources
        self.table = sources.table
        self.n = None if self.table is None else self.table.n_rows

    def read(self, term: Term) -> Column:
        if isinstance(term, str):
            if self.table is not None and term in self.table.positions:
                return plain_column(self.table.column(term), term)
            term = next(
                node for node in parse(self.formula).walk() if node.form == "name" and node.name == term
            )
        evaluator = TrainingEvaluator(self.formula, self.sources)
        vector = evaluator.value(term)
        self.n = len(vector) if self.n is None else self.n
        if not vector.by_row:
            fault = "does not come from a column, row by row"
        elif len(vector) != self.n:
            fault = f"has length {len(vector)}, and the data has {self.n} rows"
        else:
            return Column(vector)
        raise evaluator.explain(
            term, ValueError(f"{term.label} {fault}. Put its values in a column of data.")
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
            found += [Predictor(label + suffix, Column(part)) for suffix, part in parts.items()]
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
    return _frame_and_terms(formula, data, scope, weights, subset, na_action)[0]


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
    interactions: bool = False,
) -> tuple[ModelFrame, Terms, list[int]]:
    """The frame, the formula's terms, and how many of the frame's variables each predictor gave."""
    if not isinstance(formula, str):
        raise TypeError(f"formula must be text such as 'y ~ a + b', not {type(formula).__name__}.")
    action = na_choice(na_action)
    table = None if data is None else as_table(data, "data")
    names = () if table is None else table.names
    sources = Sources(table, scope)
    reader = _TermReader(formula, sources)
    try:
        terms = expand(formula, names, interactions)
        response = reader.read(terms.response.name if terms.response.form == "name" else terms.response)
        predictors, widths = reader.predictors(terms.predictors, terms.labels)
        offsets = [(str(node), reader.read(node).vector()) for node in terms.offsets]
        gaps = [*map(reader.gaps, terms.removed)]
    except FormulaError as error:
        raise blame_odd_name(error, formula, names) from None
    for name in terms.unnamed:
        refuse_row_counter(sources.read(name), name)
    index = sources.index
    if index is None or len(index) != len(response):
        index = default_index(len(response))
    columns = EvaluatedTerms(index, terms.response_label, response, predictors, None, offsets, gaps)
    if weights is not None:
        columns.weights = read_weights(weights, sources, index)
    chosen, unknown = (None, None) if subset is None else read_subset(subset, sources, index)
    return columns.frame(action, chosen, unknown, formula_text=terms.text, data_columns=names), terms, widths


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
    for name in unnamed_columns(table.names):
        refuse_row_counter(table.read(name), name)
    columns = EvaluatedTerms(table.index, label, response, [Predictor(name, table) for name in table.names])
    if weights is not None:
        columns.weights = read_weights(getattr(weights, "array", weights), Sources(table, {}), table.index)
    text = f"{quote_name(label)} ~ ."
    return columns.frame(na_choice(na_action), formula_text=text, data_columns=table.names, positional=True)
