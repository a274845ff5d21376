"""The classes of a classification tree, with their priors and losses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pyrpart.arrays import Floats, Ints
from pyrpart.formula import ModelFrame


def true_classes(frame: ModelFrame) -> Ints:
    """Each row's class, from 0."""
    classes = frame.response.values.astype(np.int64)
    classes -= 1
    return classes


@dataclass(frozen=True, eq=False)
class Classes:
    """What ``Method.classes`` gives."""

    #: R's text for the classes that the tree has columns for. As in R, unused ones at the end have none.
    levels: tuple[str, ...]
    #: The user's own value for every class, those unused ones too.
    labels: pd.Index
    prior: Floats
    #: Truth by prediction.
    loss: Floats
    split: str = "gini"
    ordered: bool = False
    #: Whether the prior is just the classes' shares of the training weight.
    prior_from_data: bool = False

    @property
    def has_loss_matrix(self) -> bool:
        """Whether any error costs other than 1."""
        return bool((self.loss != 1 - np.eye(len(self.loss))).any())

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.labels, self.ordered)

    def counts(self, value: Floats) -> Floats:
        """The class weights among the columns of ``tree.value``."""
        return value[:, 1 : len(self.levels) + 1]

    def probabilities(self, value: Floats) -> Floats:
        """The class probabilities among the columns of ``tree.value``."""
        return value[:, len(self.levels) + 1 : -1]

    def all_probabilities(self, value: Floats) -> Floats:
        """``probabilities`` with a column for each of ``labels``."""
        return self.with_unused(self.probabilities(value))

    def with_unused(self, table: Floats) -> Floats:
        """A table by ``levels``, with a column of zeros for each further label."""
        widened = np.zeros((len(table), len(self.labels)))
        widened[:, : len(self.levels)] = table
        return widened

    def prior_factors(self, class_totals: Floats) -> Floats:
        """What multiplies each class's weight so that its share is its prior: 1 unless priors were given."""
        if self.prior_from_data:
            return np.ones(len(class_totals))
        prior = np.pad(self.prior, (0, len(class_totals) - len(self.prior)))
        return prior * class_totals.sum() / np.where(class_totals > 0, class_totals, np.inf)
