"""Predictions and residuals."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Ints
from pyrpart.common.errors import first_few, keywords, match_choice
from pyrpart.formula import ModelFrame
from pyrpart.formula.frame.subset_and_weights import na_choice
from pyrpart.model.model import Model

Unseen = Literal["error", "missing"]

TYPES = ("vector", "prob", "class", "matrix", "node")


def locate(
    fit: Model, newdata: Any = None, unseen: Unseen = "error", na_action: str = "pass"
) -> tuple[Ints, pd.Index]:
    """The position in the tree where each row ends, and the rows' labels. None means the training rows."""
    action = na_choice(na_action)
    if newdata is None:
        training = fit.require_training("Predicting without newdata")
        return training.position, training.frame.index
    needed = fit.router.needed
    if action in ("pass", "rpart"):
        x, index = fit.recipe.encode(newdata, needed, unseen)
        return fit.router.positions(x), index
    x, index = fit.recipe.encode(newdata, range(len(fit.variables)), unseen)
    gaps = np.isnan(x).any(axis=0)
    if action == "fail" and gaps.any():
        raise ValueError(
            f'newdata has missing values in rows {first_few(index[gaps])}, and na_action is "fail".'
        )
    return fit.router.positions(x[np.ix_(np.array(needed, np.intp), np.flatnonzero(~gaps))]), index[~gaps]


def prediction_type(fit: Model, type: str | None) -> str:
    """The full name of a type of prediction that this model can make."""
    if type is None:
        return "prob" if fit.splitter.has_classes else "vector"
    if type == "response":
        raise ValueError(
            'A tree has no type="response". Use "prob" for class probabilities, and else "vector".'
        )
    kind = match_choice("type", type, TYPES)
    if kind in ("prob", "class") and not fit.splitter.has_classes:
        raise ValueError(
            f'type="{kind}" needs a classification tree, and this one has method="{fit.method}". '
            'Use type="vector", or fit with method="class".'
        )
    return kind


def predictions_at(fit: Model, positions: Ints, index: pd.Index, kind: str) -> Any:
    """What the nodes at these positions predict. Each answer is made for the nodes, then copied out once."""
    value = fit.tree.value
    classes = fit.splitter.classes
    if kind == "node":
        return pd.Series(fit.tree.number.take(positions), index, copy=False)
    if kind == "matrix":
        return pd.DataFrame(value.take(positions, axis=0), index, fit.splitter.value_names, copy=False)
    if classes is None:
        return pd.Series(value[:, 0].take(positions), index, copy=False)
    if kind == "prob":
        table = classes.all_probabilities(value)
        return pd.DataFrame(table.take(positions, axis=0), index, classes.labels.view(), copy=False)
    if kind == "vector":
        return pd.Series(value[:, 0].astype(np.int64).take(positions), index, copy=False)
    # pandas keeps codes in the smallest signed type that holds them.
    codes = (value[:, 0] - 1).astype(np.min_scalar_type(-len(classes.labels))).take(positions)
    return pd.Series(pd.Categorical.from_codes(codes, dtype=classes.dtype, validate=False), index, copy=False)


def padded(result: Any, frame: ModelFrame) -> Any:
    """A result for the training rows, with a gap for each row that ``na_action="exclude"`` left out."""
    if not (frame.excluded and len(frame.omitted)):
        return result
    everyone = np.arange(len(frame.full_index))
    if isinstance(result, pd.Series) and result.dtype.kind == "i":
        result = result.astype("Int64")
    return result.set_axis(np.delete(everyone, frame.omitted)).reindex(everyone).set_axis(frame.full_index)


@keywords()
def predict(
    fit: Model,
    newdata: Any = None,
    type: str | None = None,
    unseen: Unseen = "error",
    *,
    na_action: str = "pass",
) -> Any:
    """Predict new rows, or the training rows.

    Parameters
    ----------
    fit : Rpart
    newdata : DataFrame or dict, optional
        Needs only the columns that the tree can consult. A dict of single values is one case, in which
        a key left out is a missing value. By default, the training rows.
    type : {"vector", "prob", "class", "matrix", "node"}, optional
        ``"vector"`` is the mean, the rate or the class's number from 1. ``"prob"`` has a column for each
        class, ``"class"`` the labels, ``"matrix"`` all of a node's values, and ``"node"`` its number.
        The default is ``"prob"`` for classification and ``"vector"`` otherwise.
    unseen : {"error", "missing"}, default "error"
        What to make of a level that the training data did not have.
    na_action : {"pass", "omit", "fail"}, default "pass"
        Whether rows with missing predictors go down the tree by surrogates, are left out, or are an error.

    Returns
    -------
    pandas.Series or pandas.DataFrame
        With the index of the data.

    Raises
    ------
    ValueError
        If ``newdata`` lacks a column that the tree needs, or has a new level while ``unseen`` is ``"error"``.
        Also if ``type`` does not suit the method, or a saved model is given no ``newdata``.

    See Also
    --------
    rpart_predict : Add the rule behind each prediction.
    evaluate : Compare the predictions with the outcomes.
    to_sql : Predict inside a database.

    Notes
    -----
    Levels are matched by value: ``1``, ``1.0`` and ``"1"`` are the same level, but ``"01"`` is another. A
    level counts as missing if the data had it but no training row did. It may be a declared category, or text
    in a row that was dropped.

    Times are converted to the training unit. For a date, a date-time counts as its day in its own zone.
    Date-times without a zone can be mixed only with those in UTC.

    A Series is one case, as a dict is. A key that the training data did not have is an error if it looks
    misspelt. It is also an error if the case lacks a predictor that the tree consults. Give that predictor as
    ``None``.

    Examples
    --------
    >>> from pyrpart import datasets, predict, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> predict(fit, {"Start": 4, "Age": 70}, type="class").tolist()
    ['present']
    """
    kind = prediction_type(fit, type)
    result = predictions_at(fit, *locate(fit, newdata, unseen, na_action), kind)
    return padded(result, fit.training.frame) if newdata is None and fit.training else result


@keywords()
def residuals(fit: Model, type: str = "usual") -> pd.Series:
    """Residuals of the training rows.

    Parameters
    ----------
    fit : Rpart
    type : {"usual", "pearson", "deviance"}, default "usual"
        For regression all three are observed less fitted. For rates and survival they are observed less
        expected events, and the Pearson and deviance residuals of a Poisson GLM. For classes they are
        as R computes them: the loss, (1 - p) / p and -2 log p, where p is the true class's probability.
        A probability tree has the row's Brier score in place of the loss. For Tweedie trees of any power, the
        Pearson and deviance residuals are those of a GLM, without weights.

    Returns
    -------
    pandas.Series
        With the index of the training rows.

    Raises
    ------
    ValueError
        If ``type`` is unknown, or the model has no training rows.

    See Also
    --------
    predict : The fitted values.
    meanvar : Each leaf's variance against its mean.

    References
    ----------
    McCullagh, P. and Nelder, J. A. (1989). Generalized Linear Models, second edition.

    Examples
    --------
    >>> from pyrpart import datasets, residuals, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> int(residuals(fit).sum())
    13
    """
    kind = match_choice("type", type, ("usual", "pearson", "deviance"))
    training = fit.require_training("residuals")
    values = fit.splitter.residuals(training.frame, fit.tree.value[training.position], kind)
    return padded(pd.Series(values, training.frame.index), training.frame)
