"""Classification trees, and the class probability trees that split as they do."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import field, first_few, list_field, match_choice, require, suggestion
from pyrpart.engine.records import GINI, INFORMATION, Target
from pyrpart.formula import ModelFrame
from pyrpart.inference.confusion_and_roc import share
from pyrpart.inference.intervals import Margins, Share
from pyrpart.methods.base import Method, RFit, Totals, engine_weights, read_parms
from pyrpart.methods.json_values import plain_array, plain_classes, read_classes, read_floats
from pyrpart.methods.priors_and_losses import Classes, read_loss, read_prior, true_classes, widened_loss
from pyrpart.model.tree import Tree
from pyrpart.rbase.sums import plain_sum, r_group_sums, r_row_sums, r_sum

#: The loss matrix, and each node's search for the best class, grow with the square of this.
MAX_CLASSES = 1000


def with_classes(frame: ModelFrame) -> ModelFrame:
    """The frame with its response as a factor."""
    if frame.response.kind == "factor":
        return frame
    response = frame.response.as_factor()
    return replace(frame, response=response, recipe=frame.recipe.with_classes(response.levels))


@dataclass(frozen=True, eq=False)
class Classification(Classes, Method):
    """A node's value is its class from 1, its class weights, its class probabilities, and P(node)."""

    name = "class"
    title = "Classification tree"
    printed_title = "Classification tree"
    estimate_name = "share"
    estimate_phrase = "the predicted class"
    printed_columns = ("loss", "yval, (yprob)")
    error_name = "mean loss"
    interval = Share
    interval_name = "Wilson"

    has_classes = True
    # Priors or losses can make a root faultless even though its classes vary.
    may_have_no_risk = True

    @property
    def classes(self) -> Self:
        return self

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        response = frame.response
        given = read_parms(parms, ("prior", "loss", "split"))
        no_offset = "No offset is allowed in a classification tree. Remove offset() from the formula."
        require(frame.offset is None, no_offset)
        if len(response.levels) > MAX_CLASSES:
            raise ValueError(
                f"The response {response.label} has {len(response.levels):,} classes, and the limit is "
                f'{MAX_CLASSES:,}. Use method="anova" for a number, or merge classes.'
            )
        used = response.counts.nonzero()[0].item(-1) + 1
        prior = read_prior(given["prior"], response, used) if "prior" in given else np.empty(0)
        loss = read_loss(given["loss"], response, used) if "loss" in given else np.empty((0, 0))
        count = max(used, len(prior), len(loss))
        split = match_choice("split", given.get("split", "gini"), ("gini", "information", "entropy"))
        assert response.labels is not None
        return cls(
            response.levels[:count],
            response.labels,
            np.append(prior, np.zeros(count - len(prior))) if len(prior) else _shares(frame, count),
            widened_loss(loss, count),
            "gini" if split == "gini" else "information",
            response.ordered,
            prior_from_data=not len(prior),
        )

    def for_rows(self, frame: ModelFrame) -> Self:
        return replace(self, prior=_shares(frame, len(self.levels))) if self.prior_from_data else self

    @property
    def parms(self) -> Mapping[str, Any]:
        return {"prior": self.prior.copy(), "loss": self.loss.copy(), "split": self.split}

    def settings(self) -> dict[str, str]:
        settings = {"split": self.split}
        if not self.prior_from_data:
            pairs = zip(self.levels, self.prior, strict=True)
            settings["priors"] = ", ".join(f"{level} {prior:.3g}" for level, prior in pairs)
        return settings

    @property
    def value_names(self) -> list[str]:
        by_class = [f"{what} {level}" for what in ("count", "prob") for level in self.levels]
        return ["yval", *by_class, "nodeprob"]

    def target(self, frame: ModelFrame) -> Target:
        count = len(self.levels)
        if frame.weights is None:
            shares = _shares(frame, count)
        else:
            # Here R adds in plain doubles, though it finds the default prior in extended precision.
            shares = np.bincount(true_classes(frame), frame.weights, count) / plain_sum(frame.weights)
        require(self.prior @ shares > 0, "prior gives no probability to any class that occurs in the data.")
        expected = self.loss * self.prior[:, None]
        total = plain_sum(expected.ravel()) or 1.0
        absent = shares == 0
        return Target(
            GINI if self.split == "gini" else INFORMATION,
            frame.response.values - 1,
            engine_weights(frame),
            altered_prior=expected.cumsum(axis=1)[:, -1] / np.where(absent, 1.0, total * shares),
            prior_ratio=self.prior / np.where(absent, 1.0, shares),
            loss=self.loss,
            width=len(shares) + 2,
        )

    def node_values(self, grown: Floats, target: Target) -> Floats:
        weights = grown[:, 1:-1]
        totals = weights[0]
        if len(target.weight):
            totals = r_group_sums(target.weight, target.y.astype(np.intp), len(self.levels))
        joint = weights * (self.prior / np.where(totals > 0, totals, 1.0))
        probabilities = joint / r_row_sums(joint)[:, None]
        return np.column_stack([grown[:, 0] + 1, weights, probabilities, grown[:, -1] / r_sum(totals)])

    def fold_values(self, grown: Floats, target: Target) -> Floats:
        grown[..., 0] += 1
        return grown

    def response(self, frame: ModelFrame) -> Floats:
        return frame.response.values

    def outcomes(self, frame: ModelFrame, event: int | None = None) -> tuple[Floats, Floats]:
        if event is None:
            raise ValueError(f"Name the class of interest as event=, among {first_few(self.labels)}.")
        return (true_classes(frame) == event).astype(np.float64), np.ones(len(frame.index))

    def event_position(self, event: Any) -> int | None:
        if event is None:
            return 1 if len(self.levels) == 2 else None
        for names in (self.labels.tolist(), self.levels):
            if event in names:
                return names.index(event)
        hint = suggestion(event, self.levels)
        raise ValueError(f"event must be one of the classes {first_few(self.labels)}, not {event!r}.{hint}")

    def row_errors(self, frame: ModelFrame, prediction: Floats) -> Floats:
        return self.all_losses[true_classes(frame), prediction.astype(np.intp) - 1]

    def error_weights(self, frame: ModelFrame) -> Floats:
        truth = true_classes(frame)
        weights = frame.weights_or_ones
        class_totals = np.bincount(truth, weights, len(self.labels)).astype(np.float64)
        factors: Floats = self.prior_factors(class_totals)[truth]
        return weights * factors

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        if kind == "usual":
            return self.row_errors(frame, self.predictions(value))
        fitted = self.probabilities(value)[np.arange(len(value)), true_classes(frame)]
        with np.errstate(divide="ignore"):
            return (1 - fitted) / fitted if kind == "pearson" else -2 * np.log(fitted) + 0.0

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        # Given losses or priors, a tree does not aim at accuracy on the rows as they are.
        aims_at_accuracy = self.prior_from_data and not self.has_loss_matrix
        return ("accuracy" if aims_at_accuracy else "loss", "auc")

    def recorded_sums(self, tree: Tree, moments: Floats | None) -> tuple[Floats, Floats]:
        return self.with_unused(self.counts(tree.value)), np.full(len(tree.n), np.nan)

    def leaf_columns(
        self, value: Floats, totals: Totals, margins: Margins, event: int | None, whole: Floats
    ) -> dict[str, Any]:
        predicted = value[:, 0].astype(np.int64) - 1
        chosen = predicted if event is None else np.full(len(value), event)
        shares = self.estimate(totals).chosen(chosen).columns(margins)
        if not self.prior_from_data:
            unadjusted = shares["observed"]
            shares = self.under_priors(shares, totals.sums, chosen, whole) | {"unadjusted": unadjusted}
        return {
            "prediction": pd.Categorical.from_codes(predicted, dtype=self.dtype),
            "class": pd.Categorical.from_codes(chosen, dtype=self.dtype),
            "probability": self.all_probabilities(value)[np.arange(len(value)), chosen],
            **shares,
        }

    def to_plain(self) -> dict[str, Any]:
        return {
            "levels": list(self.levels),
            "labels": plain_classes(self.labels),
            "prior": plain_array(self.prior),
            "loss": plain_array(self.loss),
            "split": self.split,
            "ordered": bool(self.ordered),
            "prior_from_data": self.prior_from_data,
        }

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], width: int) -> Self:
        levels = tuple(list_field(saved, "levels", str))
        return cls(
            levels,
            read_classes(field(saved, "labels", dict)),
            read_floats(saved, "prior"),
            read_floats(saved, "loss", len(levels)),
            field(saved, "split", str),
            field(saved, "ordered", bool),
            field(saved, "prior_from_data", bool),
        )

    @classmethod
    def from_r(cls, fit: RFit) -> Self:
        n_classes = (len(fit.root) - 2) // 2
        prior = fit.parms["prior"]
        counts = fit.root[1 : n_classes + 1]
        # R does not record where a prior came from. The default is the root's shares, and not in the call.
        typed = any(name and "prior".startswith(name) for name in fit.typed_parms)
        with np.errstate(all="ignore"):
            shares = counts / counts.sum()
        is_default = prior.shape == shares.shape and np.allclose(prior, shares, rtol=1e-9, atol=0)
        return cls(
            fit.levels[:n_classes],
            fit.labels,
            prior,
            fit.parms["loss"].reshape(len(prior), -1, order="F"),
            "gini" if fit.parms["split"].item() == 1 else "information",
            fit.ordered,
            is_default and not typed,
        )

    def check_values(self, value: Floats) -> None:
        super().check_values(value)
        k = len(self.levels)
        require(np.isin(value[:, 0], np.arange(1, k + 1)).all(), "A node predicts an unknown class.")
        # Rounding cannot take one this far below 0.
        require(not (self.probabilities(value) < -1e-6).any(), "A class's probability is negative.")
        require(len(set(self.levels)) == k, "The class names repeat.")
        usable = len(self.labels) >= k and self.labels.is_unique and not self.labels.hasnans
        require(usable, "The class labels are unusable.")
        require(self.prior.shape == (k,) and self.loss.shape == (k, k), "The parms do not suit the classes.")
        require(self.split in ("gini", "information"), "The splitting index is unknown.")


def _shares(frame: ModelFrame, count: int) -> Floats:
    if frame.weights is None:
        return frame.response.counts[:count] / len(frame.response.values)
    weights = r_group_sums(frame.weights, true_classes(frame), count)
    return weights / r_sum(weights)


@dataclass(frozen=True, eq=False)
class Probability(Classification):
    """A class probability tree (Breiman, Friedman, Olshen and Stone, 1984, section 4.6).

    It is pruned by the Brier score and not by wrong classes. So a split counts when it separates a chance of
    2% from one of 15%, although both sides predict the same class. The losses only choose a node's class.
    """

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
        return ("auc", "brier", "loss") if self.has_loss_matrix else ("auc", "brier")
