"""What a report measures, each thing once, for its sections to share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import observe
from pyrpart.analysis.leaf_report import leaf_table
from pyrpart.analysis.quality.evaluation import Evaluation, evaluate_cases
from pyrpart.analysis.quality.gains import Gains, gains_in
from pyrpart.analysis.survival.compare_survival import SurvivalComparison, can_compare, compare_leaves
from pyrpart.methods.base import Cases
from pyrpart.model.cp_table import RULES
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.reports.document import Joint, Text
from pyrpart.text.rules.exact import leaf_clauses

LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Findings:
    fit: Model
    #: The rows on which the tree is judged. None for a saved model without new data.
    cases: Cases | None
    #: The class of interest: the user's, or else the second of two, or else None.
    event: Any
    newdata: Any
    unseen: Unseen

    @property
    def is_new(self) -> bool:
        return self.newdata is not None

    @property
    def source(self) -> str:
        return "new data" if self.is_new else "training data"

    @property
    def n_leaves(self) -> int:
        return int(self.fit.tree.is_leaf.sum())

    @cached_property
    def leaves(self) -> pd.DataFrame:
        return leaf_table(self.fit, self.cases, LEVEL, self.event)

    @cached_property
    def _clauses(self) -> pd.Series:
        return leaf_clauses(self.fit, inner=len(self.leaves) > self.n_leaves)

    def rule(self, node: int) -> Text:
        """The conditions that lead to a row of ``leaves``."""
        tree = self.fit.tree
        clauses = [*self._clauses.loc[node]]
        if node not in tree.number[tree.is_leaf]:
            clauses.append("no split could place the row")
        joined = [run for clause in clauses for run in (Joint(" and "), clause)]
        return joined[1:] or "all rows"

    @cached_property
    def evaluation(self) -> Evaluation | None:
        if self.cases is None or not self.fit.splitter.has_error:
            return None
        return evaluate_cases(self.fit, self.cases, self.event)

    @cached_property
    def training_evaluation(self) -> Evaluation | None:
        """For comparison, if ``evaluation`` is on new data."""
        if not self.is_new or self.fit.training is None or self.evaluation is None:
            return None
        return evaluate_cases(self.fit, observe(self.fit, None, None, self.unseen, "report"), self.event)

    @property
    def survival_cases(self) -> Cases | None:
        is_survival = self.cases is not None and self.cases.frame.response.kind == "surv"
        return self.cases if is_survival else None

    @cached_property
    def comparison(self) -> SurvivalComparison | None:
        cases = self.survival_cases
        if cases is None or self.n_leaves == 1 or not can_compare(self.fit, cases):
            return None
        return compare_leaves(self.fit, cases, LEVEL)

    @cached_property
    def gains(self) -> Gains | None:
        """The gains, where a reader could use them: for one class, or for amounts that are never negative."""
        method = self.fit.splitter
        if self.cases is None or self.n_leaves == 1 or method.is_survival or method.interval_name is None:
            return None
        if method.has_classes and self.event is None:
            return None
        amounts, _ = method.outcomes(self.cases.frame, method.event_position(self.event))
        return gains_in(self.fit, self.cases, self.event) if amounts.min() >= 0 else None

    @cached_property
    def own_row(self) -> int | None:
        """This tree's row of the grown cp table, from 0. A snipped tree has none."""
        n_splits = self.n_leaves - 1
        rows = np.flatnonzero(self.fit.grown_cp_table.nsplit == n_splits)
        return int(rows[0]) if len(rows) and self.fit.subtrees.nsplit[-1] == n_splits else None

    @property
    def is_cross_validated(self) -> bool:
        xerror = self.fit.grown_cp_table.xerror
        return xerror is not None and bool(np.isfinite(xerror).any())

    @property
    def chosen_rows(self) -> dict[str, int]:
        """The rows that the rules ``"min"`` and ``"1se"`` choose, if the whole table is known."""
        if not self.is_cross_validated or self.fit.grown_table_is_lost:
            return {}
        return {rule: self.fit.grown_cp_table.choose_row(rule) for rule in RULES}

    @property
    def own_xerror(self) -> tuple[float, float] | None:
        """This tree's cross-validated relative error and its standard error."""
        if self.own_row is None or not self.is_cross_validated:
            return None
        xerror, xstd = (column.item(self.own_row) for column in self.fit.grown_cp_table.errors())
        return None if np.isnan(xerror) else (xerror, xstd)
