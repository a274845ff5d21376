"""Cases with their predictions, by one tree or by those of several folds, and their ranking by score."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model

Source = Literal["training", "cross-validation", "new data"]
#: Scores that agree to this many parts in one are equal, as 1/3 and 2/6 are however they were rounded.
_SAME_SCORE = 1e-12


@dataclass(frozen=True, eq=False)
class ScoredCases:
    """Cases, each in a node of one tree or of its fold's tree. The folds' nodes are listed tree by tree."""

    cases: Cases
    #: By node: its row of ``tree.value``, and its number of training rows.
    value: Floats
    size: Ints
    #: The position of each tree's root.
    roots: Ints
    #: With folds: the training row that each case is, and by node the weight of all the rows that end there.
    rows: Ints | None = None
    reach: Floats | None = None

    @classmethod
    def of(cls, fit: Model, cases: Cases) -> "ScoredCases":
        return cls(cases, fit.tree.value, fit.tree.n, np.zeros(1, np.int64))

    @property
    def source(self) -> Source:
        if self.rows is not None:
            return "cross-validation"
        return "new data" if self.cases.is_new else "training"

    def describe(self, own: Cases) -> str:
        return f"{len(self.roots)}-fold cross-validation of " * (self.rows is not None) + own.description

    @functools.cached_property
    def tree_of(self) -> Ints:
        """By node: the number of its tree, from 0."""
        return self.roots.searchsorted(np.arange(len(self.value)), side="right") - 1

    @property
    def trees(self) -> list[Ints]:
        """The positions of each tree's nodes."""
        return np.split(np.arange(len(self.value)), self.roots[1:])

    def total(self, values: Floats | float) -> Floats:
        """By node: the weighted sum of its cases' values."""
        return self.cases.total(values, len(self.value))

    def at_root(self) -> "ScoredCases":
        """What would be predicted with no split."""
        position = self.roots[self.tree_of[self.cases.position]]
        return replace(self, cases=replace(self.cases, position=position))

    def take(self, chosen: Ints) -> "ScoredCases":
        cases = self.cases
        cases = replace(cases, frame=outcomes_only(cases.frame).take(chosen), position=cases.position[chosen])
        return replace(self, cases=cases, rows=None if self.rows is None else self.rows[chosen])


def outcomes_only(frame: ModelFrame) -> ModelFrame:
    """Without the predictors, which would be costly to copy."""
    return replace(frame, x=frame.x[:0])


def scores_of(fit: Model, value: Floats, event: int | None) -> Floats:
    """By node: the probability of the event, or else the prediction."""
    classes = fit.splitter.classes
    return classes.all_probabilities(value)[:, event] if classes else value[:, 0]


def _ranks(scores: Floats) -> Ints:
    """0 for the highest score, and the same for scores that are equal."""
    distinct, place = np.unique(-scores, return_inverse=True)
    is_new = np.diff(distinct) > _SAME_SCORE * np.abs(distinct[1:])
    return np.append(0, is_new.cumsum())[place]


class Ranking:
    """The fit's nodes in lines, one for each score, from the highest.

    A fold's tree has other nodes and other scores. So a line that holds, say, the second tenth of the rows is
    credited with the held-out cases in the second tenth of each fold's own ranking. Scores of different
    folds are never compared: they differ most by which outcomes were held out, which would rank in reverse.
    """

    def __init__(self, fit: Model, own: ScoredCases, scored: ScoredCases, event: int | None) -> None:
        self._scored = scored
        self._fold_scores = scores_of(fit, scored.value, event)
        weight = own.total(1.0)
        #: The positions of the fit's nodes at which some weight ends, and the line of each, from 0.
        self.nodes = np.flatnonzero(weight > 0)
        scores = scores_of(fit, own.value, event)[self.nodes]
        self.line = _ranks(scores)
        #: The least score on each line.
        self.scores = np.full(self.line.max() + 1, np.inf)
        np.minimum.at(self.scores, self.line, scores)
        self._edges = np.append(0, self.own_totals(weight).cumsum())

    def own_totals(self, by_node: Any) -> Floats:
        """By line: the sum of a figure for each of the fit's nodes."""
        return np.bincount(self.line, by_node[self.nodes]).astype(np.float64, copy=False)

    def totals(self, by_node: Floats) -> Floats:
        """By line: the sum of a total for each of the nodes that are scored."""
        if self._scored.reach is None:
            return self.own_totals(by_node)
        held_weight = self._up_to_edges(self._scored.total(1.0))
        # Chance makes the held-out weight above an edge differ a little from the fit's.
        return np.diff(np.interp(self._edges, held_weight, self._up_to_edges(by_node)))

    def _up_to_edges(self, by_node: Floats) -> Floats:
        """A node that lies across an edge is shared in proportion."""
        assert self._scored.reach is not None
        sums = np.zeros(len(self._edges))
        for nodes in self._scored.trees:
            rank = _ranks(self._fold_scores[nodes])
            reach, total = (np.bincount(rank, each[nodes]).cumsum() for each in (self._scored.reach, by_node))
            sums += np.interp(self._edges, np.append(0, reach), np.append(0, total))
        return sums


def split_by(labels: Ints) -> list[Ints]:
    """The positions of each label that occurs, in ascending order of label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
