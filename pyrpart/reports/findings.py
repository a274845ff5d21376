"""What a report measures, each thing once, for its sections to share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import is_weighted, training_if_any
from pyrpart.analysis.leaf_report import outcome_table
from pyrpart.analysis.quality.evaluation import Evaluation, evaluate
from pyrpart.analysis.quality.gains import Gains, gains
from pyrpart.analysis.survival.compare_survival import SurvivalComparison, can_compare, compare_survival
from pyrpart.inference.intervals import LEVEL
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.reports.document import Joint, Text
from pyrpart.reports.phrases import named
from pyrpart.text.exact_words import leaf_clauses

_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Findings:
    fit: Model
    #: The rows of ``newdata``, or else the training rows. None for a saved model without new data.
    given: Cases | None
    #: The class of interest: the user's, or else the second of two, or else None.
    event: Any
    #: The rest are the arguments of ``report``.
    newdata: Any
    unseen: Unseen
    by: Any
    times: Any
    reference: int | None
    time_unit: str | None
    picture: Mapping[str, Any]

    @property
    def new(self) -> Cases | None:
        """The new rows. The training rows are not new, even if they were passed as ``newdata``."""
        return self.given if self.given and self.given.is_new else None

    @cached_property
    def training(self) -> Cases | None:
        return training_if_any(self.fit)

    @property
    def cases(self) -> Cases | None:
        """The rows on which the tree is judged."""
        return self.new or self.training

    @property
    def source(self) -> str:
        return "new data" if self.new else "training data"

    @property
    def where(self) -> str:
        """Where the quality of the predictions was measured."""
        return "in the new data" if self.new else "in cross-validation"

    @property
    def n_leaves(self) -> int:
        return self.fit.tree.n_leaves

    @property
    def is_weighted(self) -> bool:
        return is_weighted(self.fit.tree) or bool(self.cases and self.cases.frame.weights is not None)

    @property
    def has_priors(self) -> bool:
        classes = self.fit.splitter.classes
        return classes is not None and not classes.prior_from_data

    @property
    def decides(self) -> bool:
        """Whether the predicted classes are worth showing. A probability tree's may be all the same."""
        method = self.fit.splitter
        tree = self.fit.tree
        return method.has_classes and bool(
            not method.predicts_probabilities or np.ptp(tree.value[tree.is_leaf, 0])
        )

    @cached_property
    def splitters(self) -> list[int]:
        """The predictors of the primary splits, from the root down."""
        tree = self.fit.tree
        return [*dict.fromkeys(tree.splits.var[tree.primary[tree.inner_from_the_top]].tolist())]

    def name(self, var: int) -> str:
        """A predictor as a sentence names it."""
        return named(self.fit.words_for(self.fit.variables[var].label))

    @property
    def outcome_name(self) -> str:
        return named(self.fit.response_words)

    def with_unit(self, words: str) -> str:
        return f"{words} in {self.time_unit}" if self.time_unit else words

    @cached_property
    def leaves(self) -> pd.DataFrame:
        table = outcome_table(self.fit, self.cases, LEVEL, self.event)
        # Rows of no weight may stop at an inner node, and there is nothing to say of them.
        return table[(table["share"] > 0) | table.index.isin(self.fit.tree.number[self.fit.tree.is_leaf])]

    @property
    def has_sampling_weights(self) -> bool:
        """Whether the rows on which the tree is judged have weights that are not counts."""
        has_weights = (
            is_weighted(self.fit.tree) if self.cases is None else self.cases.frame.weights is not None
        )
        return has_weights and not self.fit.weights_are_counts

    def weighted(self, heading: str) -> str:
        """The heading of a sum over those rows, which says so if it is not a count."""
        return f"Weighted {heading.lower()}" if self.has_sampling_weights else heading

    @property
    def score(self) -> str:
        """The column of ``leaves`` that is on the scale of ``observed``."""
        return "probability" if self.fit.splitter.has_classes else "prediction"

    @property
    def observed(self) -> str:
        """The column of ``leaves`` that counts the rows as they are, whatever the priors."""
        return "unadjusted" if self.has_priors else "observed"

    @cached_property
    def _clauses(self) -> pd.Series:
        return leaf_clauses(self.fit, inner=len(self.leaves) > self.n_leaves, newdata=self.newdata)

    def rule(self, node: int) -> Text:
        """The conditions that lead to a row of ``leaves``."""
        tree = self.fit.tree
        clauses = [*self._clauses.loc[node]]
        if node not in tree.number[tree.is_leaf]:
            clauses.append("no split could place the row")
        joined = [run for clause in clauses for run in (Joint(" and "), clause)]
        return joined[1:] or "all rows"

    @property
    def _can_validate(self) -> bool:
        """Cross-validation needs the training rows, and at least two."""
        return bool(self.new or (self.training and self.fit.tree.n[0] > 1))

    @property
    def _xval(self) -> int | None:
        return None if self.new else _FOLDS

    @cached_property
    def evaluation(self) -> Evaluation | None:
        """On the new rows, or else by cross-validation."""
        if self.given is None or not self._can_validate or not self.fit.splitter.has_error:
            return None
        return evaluate(self.fit, self.given, event=self.event, xval=self._xval, by=self.by, times=self.times)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The table of ``evaluation``, with a column ``training`` if the model has those rows."""
        assert self.evaluation is not None
        table = self.evaluation.table
        if self.new and self.training:
            return table.assign(
                training=evaluate(self.fit, self.training, event=self.event).table["estimate"]
            )
        return table

    @property
    def survival_cases(self) -> Cases | None:
        return self.cases if self.cases and self.cases.is_survival else None

    @cached_property
    def comparison(self) -> SurvivalComparison | None:
        cases = self.survival_cases
        if cases is None or self.n_leaves == 1 or not can_compare(self.fit, cases):
            return None
        reference = self.reference
        if reference is None:
            # Every ratio to a leaf without events would be infinite.
            tree = self.fit.tree
            has_events = tree.is_leaf & (cases.total(cases.frame.response.values[:, -1], len(tree)) > 0)
            if has_events.any():
                reference = tree.number[has_events].item(tree.value[has_events, 0].argmin())
        return compare_survival(self.fit, cases, reference=reference)

    @cached_property
    def gains(self) -> Gains | None:
        """The gains, where a reader could use them: for one class, or for amounts that are never negative."""
        method = self.fit.splitter
        if self.cases is None or self.n_leaves == 1 or method.is_survival or method.interval_name is None:
            return None
        if method.has_classes and self.event is None:
            return None
        amounts, _ = method.outcomes(self.cases.frame, method.event_position(self.event))
        if amounts.min() < 0 or not self.cases.weights @ amounts > 0:
            return None
        return gains(self.fit, self.cases, event=self.event, xval=self._xval)
