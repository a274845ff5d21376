"""Classification trees."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import field, first_few, list_field, match_choice, require, suggestion
from pyrpart.engine.records import GINI, INFORMATION, Target
from pyrpart.formula import ModelFrame
from pyrpart.inference.intervals import Margins, Share
from pyrpart.methods.base import Method, Metric, Nodes, RFit, Totals, engine_weights, read_parms
from pyrpart.methods.json_values import plain_array, plain_classes, read_classes, read_floats
from pyrpart.methods.priors_and_losses import Classes, read_loss, read_prior, true_classes
from pyrpart.rbase.sums import plain_sum, r_group_sums, r_row_sums, r_sum

#: The loss matrix, and each node's search for the best class, grow with the square of this.
MAX_CLASSES = 1000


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
    metric_labels: ClassVar[Mapping[str, Metric]] = {
        "accuracy": Metric("Accuracy", "share"),
        "balanced_accuracy": Metric("Balanced accuracy", "share"),
        "kappa": Metric("Kappa", "fraction"),
        "sensitivity": Metric("Sensitivity", "share"),
        "specificity": Metric("Specificity", "share"),
        "loss": Metric("Mean loss"),
        "auc": Metric("AUC", "fraction"),
        "brier": Metric("Brier score"),
        "calibration_slope": Metric("Calibration slope", "fraction"),
    }

    has_classes = True
    # Priors or losses can make a root faultless even though its classes vary.
    may_have_no_risk = True

    @property
    def classes(self) -> Self:
        return self

    @classmethod
    def read_response(cls, frame: ModelFrame) -> ModelFrame:
        if frame.response.kind == "factor":
            return frame
        response = frame.response.as_factor()
        return replace(frame, response=response, recipe=frame.recipe.with_classes(response.levels))

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        response = frame.response
        given = read_parms(parms, ("prior", "loss", "split"))
        if frame.offset is not None:
            raise ValueError(
                "No offset is allowed in a classification tree. Remove offset() from the formula."
            )
        if len(response.levels) > MAX_CLASSES:
            raise ValueError(
                f"The response {response.label} has {len(response.levels):,} classes, and the limit is "
                f'{MAX_CLASSES:,}. Use method="anova" for a number, or merge classes.'
            )
        used = response.counts.nonzero()[0].item(-1) + 1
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

    def settings(self) -> dict[str, str]:
        settings = {"split": self.split}
        if not self.prior_from_data:
            pairs = zip(self.levels, self.prior, strict=True)
            settings["priors"] = ", ".join(f"{level} {prior:.3g}" for level, prior in pairs)
        return settings

    @property
    def value_names(self) -> list[str]:
        return [
            "yval",
            *(f"{what} {level}" for what in ("count", "prob") for level in self.levels),
            "nodeprob",
        ]

    def target(self, frame: ModelFrame) -> Target:
        count = len(self.levels)
        if frame.weights is None:
            share = _shares(frame, count)
        else:
            # Here R adds in plain doubles, though it finds the default prior in extended precision.
            share = np.bincount(true_classes(frame), frame.weights, count) / plain_sum(frame.weights)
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
            frame.response.values - 1,
            engine_weights(frame),
            altered_prior=altered,
            prior_ratio=ratio,
            loss=self.loss,
            width=len(share) + 2,
        )

    def node_values(self, grown: Floats, target: Target) -> Floats:
        count = len(self.levels)
        value = np.empty((len(grown), 2 * count + 2))
        weights = grown[:, 1:-1]
        totals = (
            r_group_sums(target.weight, target.y.astype(np.intp), count) if len(target.weight) else weights[0]
        )
        joint = weights * (self.prior / np.where(totals > 0, totals, 1.0))
        value[:, 0] = grown[:, 0] + 1
        value[:, 1 : count + 1] = weights
        value[:, count + 1 : -1] = joint / r_row_sums(joint)[:, None]
        value[:, -1] = grown[:, -1] / r_sum(totals)
        return value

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
        raise ValueError(
            f"event must be one of the classes {first_few(self.labels)}, not {event!r}."
            + suggestion(event, self.levels)
        )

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

    def recorded_sums(self, tree: Nodes, moments: Floats | None) -> tuple[Floats, Floats]:
        return self.with_unused(self.counts(tree.value)), np.full(len(tree.n), np.nan)

    def leaf_columns(
        self, value: Floats, totals: Totals, margins: Margins, event: int | None, whole: Floats
    ) -> dict[str, Any]:
        predicted = value[:, 0].astype(np.int64) - 1
        chosen = predicted if event is None else np.full(len(value), event)
        shares = self.estimate(totals).chosen(chosen).columns(margins)
        if not self.prior_from_data:
            shares = self.under_priors(shares, totals.sums, chosen, whole) | {
                "unadjusted": shares["observed"]
            }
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
