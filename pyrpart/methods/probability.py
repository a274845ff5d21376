"""Class probability trees (Breiman, Friedman, Olshen and Stone, 1984, section 4.6).

They split as classification trees do, and are pruned by the Brier score and not by wrong classes. So a split
counts when it separates a chance of 2% from one of 15%, although both sides predict the same class.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.engine.records import Target
from pyrpart.formula import ModelFrame
from pyrpart.inference.confusion_and_roc import share
from pyrpart.methods.classification import Classification
from pyrpart.methods.priors_and_losses import Classes, true_classes


@dataclass(frozen=True, eq=False)
class Probability(Classification):
    """A node's value is that of a classification tree. The losses choose its class, and do nothing else."""

    name = "probability"
    title = "Probability tree"
    printed_title = "Probability tree"
    printed_columns = ("Brier", "yval, (yprob)")
    error_name = "Brier score"

    predicts_probabilities = True

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        method = super().configure(frame, parms)
        if method.split != "gini":
            raise ValueError(
                'A probability tree splits by "gini", whose gain is the fall in the Brier score. '
                'Leave split out, or use method="class".'
            )
        return method

    @classmethod
    def of(cls, classes: Classes) -> Self:
        """With the classes, priors and losses of a classification tree."""
        shared = {each.name: getattr(classes, each.name) for each in fields(Classes) if each.name != "split"}
        return cls(**shared)

    @property
    def _brier_scale(self) -> float:
        """Both of two classes have the same squared error, and by custom it counts once: (y - p)²."""
        return 0.5 if len(self.levels) == 2 else 1.0

    def target(self, frame: ModelFrame) -> Target:
        target = super().target(frame)
        ratio = np.ones(len(self.levels)) if self.prior_from_data else target.prior_ratio
        return target._replace(altered_prior=ratio, prior_ratio=ratio, brier_scale=self._brier_scale)

    def fold_values(self, grown: Floats, target: Target) -> Floats:
        """The columns of ``tree.value``, but with the node's adjusted weight in place of its share."""
        values = super().fold_values(grown, target)
        if values.shape[-1] == 1:
            return values
        masses = values[..., 1:-1] * target.prior_ratio
        probabilities = share(masses, masses.sum(axis=-1, keepdims=True))
        return np.concatenate([values[..., :-1], probabilities, values[..., -1:]], axis=-1)

    def predictions(self, value: Floats) -> Floats:
        return self.probabilities(value)

    def row_errors(self, frame: ModelFrame, prediction: Floats) -> Floats:
        misses = self.with_unused(prediction)
        misses[np.arange(len(misses)), true_classes(frame)] -= 1
        squares: Floats = (misses * misses).sum(axis=1)
        return self._brier_scale * squares

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        return ("auc", "brier")
