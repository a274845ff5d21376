"""The classes of a classification tree, with their priors and losses, given by position or by label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import first_few, require, suggestion
from pyrpart.formula import ModelFrame, Response


def true_classes(frame: ModelFrame) -> Ints:
    """Each row's class, from 0."""
    return frame.response.values.astype(np.int64) - 1


def widened_loss(loss: Floats, count: int) -> Floats:
    """The losses among ``count`` classes. An error with a class that ``loss`` lacks costs 1."""
    losses = 1.0 - np.eye(count)
    losses[: len(loss), : len(loss)] = loss
    return losses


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

    @property
    def all_losses(self) -> Floats:
        """``loss`` for all of ``labels``."""
        return widened_loss(self.loss, len(self.labels))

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
        return np.hstack([table, np.zeros((len(table), len(self.labels) - len(self.levels)))])

    def prior_factors(self, class_totals: Floats) -> Floats:
        """What multiplies each class's weight so that its share is its prior: 1 unless priors were given."""
        if self.prior_from_data:
            return np.ones(len(class_totals))
        prior = np.pad(self.prior, (0, len(class_totals) - len(self.prior)))
        return prior * class_totals.sum() / np.where(class_totals > 0, class_totals, np.inf)

    def under_priors(
        self, shares: Mapping[str, Floats], counts: Floats, chosen: Ints, class_totals: Floats
    ) -> dict[str, Floats]:
        """Shares of each node's ``chosen`` class, on the scale of its probability.

        Priors multiply a class's odds against the rest by a constant, which carries limits along.
        """
        factors = self.prior_factors(class_totals)
        own_factor = np.where(class_totals > 0, factors, np.nan)[chosen]
        is_other = np.arange(len(factors)) != chosen[:, None]
        others = counts * is_other
        # A pure node has no mix of other classes to average their factors over, and borrows the whole's.
        others = np.where(others.any(axis=1, keepdims=True), others, class_totals * is_other)
        other_factor = (others * factors).sum(axis=1) / others.sum(axis=1)
        return {
            name: own_factor * part / (own_factor * part + other_factor * (1 - part))
            for name, part in shares.items()
        }


def as_numbers(name: str, values: Any) -> Floats:
    """A fresh array of finite numbers that are 0 or more."""
    try:
        numbers = np.array(values, np.float64, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold numbers, in rows of equal length if it has rows.") from None
    are_valid = np.isfinite(numbers) & (numbers >= 0)
    require(are_valid.all(), f"{name} must hold finite numbers that are 0 or more.")
    return numbers


def is_by_name(given: Any) -> bool:
    """Whether these values are given by name, and not by position."""
    is_labelled = isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex)
    return is_labelled or isinstance(given, Mapping)


def _positions(name: str, keys: Any, response: Response) -> list[int]:
    """The class that each key names, by the user's own label or by R's text for it."""
    assert response.labels is not None
    known = {label: at for labels in (response.levels, response.labels) for at, label in enumerate(labels)}
    for key in keys:
        if key not in known:
            raise ValueError(
                f"{name} names {key!r}, which is not among the classes of {response.label}: "
                f"{first_few(response.levels)}.{suggestion(key, response.levels)}"
            )
    places = [known[key] for key in keys]
    require(len(set(places)) == len(places), f"{name} names a class twice.")
    occurring = response.counts.nonzero()[0]
    if absent := [response.levels[place] for place in occurring if place not in places]:
        raise ValueError(f"{name} has no entry for the class {first_few(absent)}.")
    return places


def _check_length(name: str, length: int, response: Response, used: int) -> None:
    if length not in (used, len(response.levels)):
        raise ValueError(
            f"{name} is for {length} classes, and {response.label} has {len(response.levels)}: "
            f"{first_few(response.levels)}."
        )


def read_prior(given: Any, response: Response, used: int) -> Floats:
    """A probability for each class, at least up to the last one that occurs, which is number ``used``."""
    if is_by_name(given):
        places = _positions("prior", list(given.keys()), response)
        prior = np.zeros(max(used, max(places) + 1))
        prior[places] = as_numbers("prior", [value for _, value in given.items()])
    else:
        prior = as_numbers("prior", given).reshape(-1)
        _check_length("prior", len(prior), response, used)
    require(abs(prior.sum() - 1) <= 1e-6, f"Priors must sum to 1, and these sum to {prior.sum():.7g}.")
    return prior


def _loss_by_label(given: Mapping[Any, Any], response: Response, used: int) -> Floats:
    """From ``{truth: {prediction: loss}}`` or ``{(truth, prediction): loss}``. An error left out costs 1."""
    cells = {}
    for key, row in given.items():
        if isinstance(row, Mapping | pd.Series):
            cells.update({(key, prediction): value for prediction, value in row.items()})
        elif isinstance(key, tuple) and len(key) == 2:
            cells[key] = row
        else:
            raise ValueError("loss by label must have the form {truth: {prediction: loss}}.")
    keys = list(dict.fromkeys(key for pair in cells for key in pair))
    place = dict(zip(keys, _positions("loss", keys, response), strict=True))
    loss = 1.0 - np.eye(max(used, max(place.values()) + 1))
    for (truth, prediction), value in zip(cells, as_numbers("loss", list(cells.values())), strict=True):
        loss[place[truth], place[prediction]] = value
    return loss


def read_loss(given: Any, response: Response, used: int) -> Floats:
    """The loss of each truth (rows) and prediction (columns), for at least ``used`` classes."""
    if isinstance(given, pd.DataFrame) and not all(isinstance(axis, pd.RangeIndex) for axis in given.axes):
        rows = given.columns if isinstance(given.index, pd.RangeIndex) else given.index
        given = given.set_axis(rows, axis=0).to_dict("index")
    if isinstance(given, Mapping):
        loss = _loss_by_label(given, response, used)
    else:
        loss = as_numbers("loss", given)
        if loss.ndim != 2 or loss.shape[0] != loss.shape[1]:
            raise ValueError(
                "loss must be a square matrix of nested rows, the truth by the prediction, such as "
                "[[0, 1], [5, 0]]. A flat list is ambiguous, as R fills a matrix by column."
            )
        _check_length("loss", len(loss), response, used)
    require(not loss.diagonal().any(), "The loss matrix must have zeros on its diagonal.")
    if len(loss) > 1 and not loss.any(axis=1).all():
        raise ValueError("The loss matrix has a row of zeros: every class needs some error that costs.")
    return loss
