"""Classification trees."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pyrpart.arrays import Floats
from pyrpart.engine.records import GINI, INFORMATION, Target
from pyrpart.errors import match_choice
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Method, engine_weights, read_parms
from pyrpart.methods.class_parms import read_loss, read_prior
from pyrpart.rbase.sums import plain_sum, r_group_sums, r_sum

#: The loss matrix, and each node's search for the best class, grow with the square of this.
MAX_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Classification(Method):
    """A node's value is its class from 1, its class weights, its class probabilities, and P(node)."""

    name: ClassVar[str] = "class"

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

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> "Classification":
        """``frame`` has a factor for its response."""
        response, given = frame.response, read_parms(parms, ("prior", "loss", "split"))
        if frame.offset is not None:
            raise ValueError(
                "No offset is allowed in a classification tree. Remove offset() from the formula."
            )
        if len(response.levels) > MAX_CLASSES:
            raise ValueError(
                f"The response {response.label} has {len(response.levels):,} classes, and the limit is "
                f'{MAX_CLASSES:,}. Use method="anova" for a number, or merge classes.'
            )
        used = int(response.values.max())
        prior = read_prior(given["prior"], response, used) if "prior" in given else None
        loss = read_loss(given["loss"], response, used) if "loss" in given else None
        count = max(used, *(0 if each is None else len(each) for each in (prior, loss)))
        split = match_choice("split", given.get("split", "gini"), ("gini", "information", "entropy"))
        losses = 1.0 - np.eye(count)
        if loss is not None:
            losses[: len(loss), : len(loss)] = loss
        assert response.labels is not None
        return cls(
            response.levels[:count],
            response.labels,
            _shares(frame, count) if prior is None else np.append(prior, np.zeros(count - len(prior))),
            losses,
            "gini" if split == "gini" else "information",
            response.ordered,
            prior is None,
        )

    def for_rows(self, frame: ModelFrame) -> Self:
        return replace(self, prior=_shares(frame, len(self.levels))) if self.prior_from_data else self

    @property
    def parms(self) -> Mapping[str, Any]:
        return {"prior": self.prior.copy(), "loss": self.loss.copy(), "split": self.split}

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.labels, self.ordered)

    @property
    def value_names(self) -> list[str]:
        return [
            "yval",
            *(f"{what} {level}" for what in ("count", "prob") for level in self.levels),
            "nodeprob",
        ]

    def probabilities(self, value: Floats) -> Floats:
        """The class probabilities among the columns of ``tree.value``."""
        return value[:, len(self.levels) + 1 : -1]

    def target(self, frame: ModelFrame) -> Target:
        y = frame.response.values - 1
        weights = np.bincount(y.astype(np.intp), frame.weights, len(self.levels))
        share = weights / (len(y) if frame.weights is None else plain_sum(frame.weights))
        if not self.prior @ share > 0:
            raise ValueError("prior gives no probability to any class that occurs in the data.")
        expected = self.loss * self.prior[:, None]
        absent = share == 0
        ratio = self.prior / np.where(absent, 1.0, share)
        altered = expected.cumsum(axis=1)[:, -1] / np.where(
            absent, 1.0, (plain_sum(expected.ravel()) or 1.0) * share
        )
        criterion = GINI if self.split == "gini" else INFORMATION
        return Target(
            criterion,
            y,
            engine_weights(frame),
            altered_prior=altered,
            prior_ratio=ratio,
            loss=self.loss,
            width=len(share) + 2,
        )

    def node_values(self, grown: Floats, target: Target) -> Floats:
        count = len(self.levels)
        value, weights = np.empty((len(grown), 2 * count + 2)), grown[:, 1:-1]
        totals = (
            r_group_sums(target.weight, target.y.astype(np.intp), count) if len(target.weight) else weights[0]
        )
        joint = weights * (self.prior / np.where(totals > 0, totals, 1.0))
        value[:, 0], value[:, 1 : count + 1] = grown[:, 0] + 1, weights
        value[:, count + 1 : -1] = joint / joint.cumsum(axis=1, dtype=np.longdouble)[:, -1:].astype(
            np.float64
        )
        value[:, -1] = grown[:, -1] / r_sum(totals)
        return value

    def response(self, frame: ModelFrame) -> Floats:
        return frame.response.values

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        truth = frame.response.values.astype(np.intp) - 1
        if kind == "usual":
            return self.loss[truth, value[:, 0].astype(np.intp) - 1]
        fitted = self.probabilities(value)[np.arange(len(truth)), truth]
        with np.errstate(divide="ignore"):
            return (1 - fitted) / fitted if kind == "pearson" else -2 * np.log(fitted) + 0.0


def _shares(frame: ModelFrame, count: int) -> Floats:
    classes = frame.response.values.astype(np.intp) - 1
    if frame.weights is None:
        return np.bincount(classes, minlength=count) / len(classes)
    weights = r_group_sums(frame.weights, classes, count)
    return weights / r_sum(weights)
