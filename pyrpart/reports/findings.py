"""What a report measures, each thing once, for its sections and the explorer to share."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import cases_if_any, is_weighted, training_if_any
from pyrpart.analysis.leaf_report import leaf_table
from pyrpart.analysis.quality.evaluation import Evaluation, evaluate
from pyrpart.analysis.quality.gains import Gains, gains
from pyrpart.common.caching import cached_property
from pyrpart.methods.base import Method
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.reports.document import Joint, Text
from pyrpart.reports.phrases import ROUNDING, WRITERS, named, numbers, quoted
from pyrpart.text.exact_words import leaf_clauses

_FOLDS = 10
#: A fit's renamed copy is kept, as its bootstrap and its shuffles are then made only once.
_RENAMED: WeakKeyDictionary[Model, Model] = WeakKeyDictionary()


def _with_class_names(fit: Model) -> Model:
    """The fit with one name for each class, where R's text and the user's value differ, as 1 and 1.0 do.

    That name is R's text, but for True and False, which the rules too spell as Python does.
    """
    classes = fit.splitter.classes
    if classes is None:
        return fit
    names = [str(label) for label in classes.labels]
    count = len(classes.levels)
    if names[:count] == list(classes.levels):
        return fit
    if classes.labels.inferred_type != "boolean":
        names[:count] = classes.levels
    method = cast(Method, replace(classes, levels=tuple(names[:count]), labels=pd.Index(names)))
    return _RENAMED.setdefault(fit, replace(fit, splitter=method))


def _class_name(fit: Model, event: Any) -> Any:
    """The class of interest: the user's, or else the second of two, or else None."""
    position = fit.splitter.event_position(event)
    classes = _with_class_names(fit).splitter.classes
    if classes is None or position is None:
        return None
    if position >= len(classes.levels):
        raise ValueError(f"No training row is of the class {event!r}, so it cannot be the event.")
    return classes.labels.tolist()[position]


@dataclass(eq=False)
class Findings:
    """The fields are the arguments of ``report``. ``fit`` is ``original`` with one name for each class."""

    original: Model
    newdata: Any
    asked_event: Any
    weights: Any
    unseen: Unseen
    by: Any = None
    times: Any = None
    reference: int | None = None
    time_unit: str | None = None
    picture: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.fit = fit = _with_class_names(self.original)
        self.tree = tree = fit.tree
        self.method = method = fit.splitter
        self.classes = classes = method.classes
        if classes:
            pictured = _class_name(self.original, self.picture.get("event", self.asked_event))
            self.picture = {**self.picture, "event": pictured}
        self.event = _class_name(self.original, self.asked_event)
        self.event_name = quoted(self.event)
        self.outcome_name = named(fit.response_words)
        self.n_leaves = tree.n_leaves
        #: The predictors of the primary splits, from the root down.
        self.splitters = [*dict.fromkeys(tree.splits.var[tree.primary[tree.inner_from_the_top]].tolist())]

        self.has_priors = classes is not None and not classes.prior_from_data
        self.has_losses = classes is not None and classes.has_loss_matrix
        self.under_priors = ", under the priors" * self.has_priors
        #: Whether the predicted classes are worth showing. A probability tree's may be all the same.
        self.decides = method.has_classes
        if method.predicts_probabilities and not self.has_losses:
            self.decides = bool(np.ptp(tree.value[tree.is_leaf, 0]))
        #: The column of ``leaves`` that counts the rows as they are, and the prediction that goes with it.
        self.observed = "unadjusted" if self.has_priors else "observed"
        self.score = "probability" if classes else "prediction"
        #: How to write such outcomes.
        self.write = WRITERS["share" if classes else "number"]

        #: The rows of ``newdata``, or else the training rows. None for a saved model without new data.
        self.given = given = cases_if_any(fit, self.newdata, self.weights, self.unseen)
        #: The training rows are not new, even if they were passed as ``newdata``.
        self.new = given if given and given.is_new else None
        self.training = training_if_any(fit)
        #: The rows on which the tree is judged, and the folds in which that is done.
        self.cases = self.new or self.training
        self._xval = None if self.new else _FOLDS
        self.source = "new data" if self.new else "training data"
        #: Where the quality of the predictions was measured.
        self.where = "in the new data" if self.new else "in cross-validation"

        cases_are_weighted = self.cases.frame.weights is not None if self.cases else is_weighted(tree)
        self.is_weighted = cases_are_weighted or is_weighted(tree)
        #: Whether the rows on which the tree is judged have weights that are not counts.
        self.has_sampling_weights = cases_are_weighted and not fit.weights_are_counts

    def name(self, var: int) -> str:
        """A predictor as a sentence names it."""
        return named(self.fit.words_for(self.fit.variables[var].label))

    def with_unit(self, words: str) -> str:
        return f"{words} in {self.time_unit}" if self.time_unit else words

    def weighted(self, heading: str) -> str:
        """The heading of a sum over the cases, which says so if it is not a count."""
        return f"Weighted {heading.lower()}" if self.has_sampling_weights else heading

    @cached_property
    def leaves(self) -> pd.DataFrame:
        table = leaf_table(self.fit, self.cases, self.event)
        # Rows of no weight may stop at an inner node, and there is nothing to say of them.
        return table[(table["share"] > 0) | table.index.isin(self.tree.number[self.tree.is_leaf])]

    @cached_property
    def _clauses(self) -> pd.Series:
        return leaf_clauses(self.fit, inner=len(self.leaves) > self.n_leaves, newdata=self.newdata)

    def rule(self, node: int) -> Text:
        """The conditions that lead to a row of ``leaves``."""
        clauses = [*self._clauses.loc[node]]
        if node not in self.tree.number[self.tree.is_leaf]:
            clauses.append("no split could place the row")
        joined = [run for clause in clauses for run in (Joint(" and "), clause)]
        return joined[1:] or "all rows"

    @cached_property
    def evaluation(self) -> Evaluation | None:
        """On the new rows, or else by cross-validation, which needs at least two training rows."""
        if not self.method.has_error or not (self.new or (self.training and self.tree.n[0] > 1)):
            return None
        return evaluate(self.fit, self.given, event=self.event, xval=self._xval, by=self.by, times=self.times)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The table of ``evaluation`` as text, with each ``label``, and ``training`` if that is known."""
        assert self.evaluation is not None
        table = self.evaluation.table.copy()
        if self.new and self.training:
            table["training"] = evaluate(self.fit, self.training, event=self.event).table["estimate"]
        texts = []
        for name, values in zip(table.index, table.to_numpy(), strict=True):
            label, scale = self.method.metric_labels[name]
            if scale == "number" and self.method.is_least_squares:
                # The bias is 0 on the training rows, but for rounding. So all take the decimals of the
                # headline error, which is in the same unit.
                headline = table["root"][self.method.headline_metrics[0]]
                shown = np.where(np.abs(values) < ROUNDING * headline, 0.0, values)
                texts.append([label, *numbers(shown, like=[headline])])
            else:
                texts.append([label, *WRITERS[scale](values)])
        return pd.DataFrame(texts, table.index, ["label", *table.columns])

    @cached_property
    def headlines(self) -> list[pd.Series]:
        """The rows of ``metrics`` to quote first, of those that could be measured."""
        if (evaluation := self.evaluation) is None:
            return []
        return [self.metrics.loc[name] for name in evaluation.headline if np.isfinite(evaluation[name])]

    @cached_property
    def gains(self) -> Gains | None:
        """The gains, where a reader could use them: for one class, or for amounts that are never negative."""
        method = self.method
        if self.cases is None or self.n_leaves == 1 or method.is_survival or method.interval is None:
            return None
        if method.has_classes and self.event is None:
            return None
        amounts, _ = method.outcomes(self.cases.frame, method.event_position(self.event))
        if amounts.min() < 0 or not self.cases.weights @ amounts > 0:
            return None
        return gains(self.fit, self.cases, event=self.event, xval=self._xval)
