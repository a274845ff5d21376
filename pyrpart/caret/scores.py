"""caret's summaries of how well predictions match outcomes."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, keywords, require
from pyrpart.formula.columns.data_table import check_alignment
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.formula.columns.levels import as_factor, used_levels
from pyrpart.formula.columns.vector import FACTORS, NUMERIC, Vector
from pyrpart.inference.confusion_and_roc import Confusion, roc_area
from pyrpart.rbase.collation import sort_text

Scores = Mapping[str, float]


class Predictions(NamedTuple):
    """Outcomes and their predictions: numbers, or classes counted from 0."""

    observed: np.ndarray
    predicted: np.ndarray
    #: None for numbers.
    classes: pd.Index | None = None
    #: A column for each class, if they were asked for.
    probabilities: Floats | None = None

    @property
    def confusion(self) -> Confusion:
        assert self.classes is not None
        return Confusion.of(self.observed, self.predicted, len(self.classes))

    def to_frame(self) -> pd.DataFrame:
        """The table that caret hands to a summary function."""
        columns: dict[str, Any] = {"pred": self.predicted, "obs": self.observed}
        if self.classes is not None:
            columns = {name: pd.Categorical.from_codes(each, self.classes) for name, each in columns.items()}
        table = pd.DataFrame(columns)
        if self.probabilities is None:
            return table
        return pd.concat([table, pd.DataFrame(self.probabilities, columns=self.classes)], axis=1)


def read_pair(predicted: Any, observed: Any, names: tuple[str, str]) -> tuple[Vector, Vector]:
    """Two columns that belong to the same rows."""
    require(
        np.ndim(predicted) < 2 or np.shape(predicted)[1] == 1,
        f'{names[0]} must be one column of predictions. For classes, predict with type="class".',
    )
    first = read_column(predicted, names[0])
    second = read_column(observed, names[1])
    require(
        len(first) == len(second),
        f"{names[0]} has {len(first)} values, and {names[1]} has {len(second)}. Give the same rows.",
    )
    if isinstance(predicted, pd.Series):
        check_alignment(observed, predicted.index, names[1])
    return first, second


def _shared_levels(predicted: Vector, observed: Vector) -> list[str]:
    """The observed classes. Unless they were declared as categories, those only predicted count too."""
    predicted_factor = as_factor(predicted)
    known = as_factor(observed).levels
    given = predicted_factor.levels
    strange = [given[at] for at in used_levels(predicted_factor) if given[at] not in known]
    if set(known).isdisjoint(given) or (strange and observed.kind in FACTORS):
        raise ValueError(
            f"The predictions have the classes {first_few(strange or given)}, and the outcomes have "
            f"{first_few(known)}. Give both the same labels."
        )
    if observed.kind in FACTORS:
        return list(known)
    if predicted.kind in FACTORS and set(known) <= set(given):
        return list(given)
    levels = dict.fromkeys([*known, *strange])
    return sorted(levels, key=float) if predicted.kind == observed.kind == "number" else sort_text(levels)


def as_classes(predicted: Vector, observed: Vector) -> Predictions:
    """The rows that have both a predicted and an observed class, by R's text for each class."""
    for each in (predicted, observed):
        require(
            each.kind != "number" or not (each.floats % 1 > 0).any(),
            'Classes are needed here, not fractions. Predict with type="class", or cut the probabilities.',
        )
    classes = pd.Index(_shared_levels(predicted, observed))
    present = ~(predicted.missing | observed.missing)

    def codes(vector: Vector) -> np.ndarray:
        factor = as_factor(vector)
        return classes.get_indexer(factor.levels).astype(np.int64)[factor.slots()[present] - 1]

    return Predictions(codes(observed), codes(predicted), classes)


def default_scores(predictions: Predictions) -> Scores:
    observed, predicted, classes, _ = predictions
    if classes is not None:
        confusion = predictions.confusion
        return {"Accuracy": confusion.accuracy, "Kappa": confusion.kappa}
    if not len(observed):
        return dict.fromkeys(("RMSE", "Rsquared", "MAE"), math.nan)
    errors = predicted - observed
    x = predicted[~np.isnan(observed)]
    y = observed[~np.isnan(observed)]
    both_vary = len(x) and np.ptp(x) and np.ptp(y)
    return {
        "RMSE": math.sqrt(np.mean(errors**2)),
        "Rsquared": float(np.corrcoef(x, y)[0, 1] ** 2) if both_vary else math.nan,
        "MAE": float(np.mean(np.abs(errors))),
    }


def two_class_scores(predictions: Predictions) -> Scores:
    classes = predictions.classes
    require(classes is not None and len(classes) == 2, "two_class_summary needs a response of two classes.")
    assert predictions.probabilities is not None  # train_control insists on them.
    is_first = (predictions.observed == 0).astype(np.float64)
    has_both = 0 < is_first.sum() < len(is_first)
    sensitivity, specificity = predictions.confusion.sensitivity
    return {
        "ROC": roc_area(predictions.probabilities[:, 0], is_first, 1 - is_first) if has_both else math.nan,
        "Sens": sensitivity,
        "Spec": specificity,
    }


@keywords()
def post_resample(pred: Any, obs: Any) -> pd.Series:
    """Score predictions as caret's ``postResample`` does.

    Parameters
    ----------
    pred, obs : array-like
        Predicted and observed values. They are classes unless both are numbers.

    Returns
    -------
    pandas.Series
        ``Accuracy`` and ``Kappa``, or ``RMSE``, ``Rsquared`` (the squared correlation) and ``MAE``.

    Raises
    ------
    ValueError
        If the two differ in their length, their labels or their classes.

    See Also
    --------
    confusion_matrix, pyrpart.evaluate

    Examples
    --------
    >>> post_resample([1, 4, 3], [1, 3, 7]).round(2).to_dict()
    {'RMSE': 2.38, 'Rsquared': 0.25, 'MAE': 1.67}
    """
    predicted, observed = read_pair(pred, obs, ("pred", "obs"))
    kinds = {predicted.kind, observed.kind}
    if "number" in kinds and kinds <= set(NUMERIC):
        present = ~predicted.missing
        return pd.Series(default_scores(Predictions(observed.floats[present], predicted.floats[present])))
    return pd.Series(default_scores(as_classes(predicted, observed)))


@keywords()
def default_summary(data: pd.DataFrame, lev: Sequence[Any] | None = None, model: Any = None) -> pd.Series:
    """caret's ``defaultSummary``: ``post_resample`` of the columns ``pred`` and ``obs``.

    Returns
    -------
    pandas.Series
        As from `post_resample`.

    Raises
    ------
    ValueError
        If the two columns differ in their classes.

    See Also
    --------
    two_class_summary, train_control

    Examples
    --------
    >>> default_summary(pd.DataFrame({"pred": ["a", "b"], "obs": ["a", "b"]})).to_dict()
    {'Accuracy': 1.0, 'Kappa': 1.0}
    """
    return post_resample(data["pred"], data["obs"])


@keywords()
def two_class_summary(data: pd.DataFrame, lev: Sequence[Any] | None = None, model: Any = None) -> pd.Series:
    """caret's ``twoClassSummary``: the area under the ROC curve, sensitivity and specificity.

    ``data`` has the columns ``pred`` and ``obs``, and one named after the event with its probability. The
    event is the first of ``lev``, which by default are the classes of ``obs``.

    Returns
    -------
    pandas.Series
        ``ROC``, ``Sens`` and ``Spec``.

    Raises
    ------
    ValueError
        If there are not two classes, or the event has no column.

    See Also
    --------
    default_summary, train_control

    Examples
    --------
    >>> held_out = pd.DataFrame({"pred": ["a", "a"], "obs": ["a", "b"], "a": [0.9, 0.6]})
    >>> two_class_summary(held_out).to_dict()
    {'ROC': 1.0, 'Sens': 1.0, 'Spec': 0.0}
    """
    classes = pd.Categorical(data["obs"], lev).categories
    require(classes[0] in data, f"data needs a column {classes[0]!r}, with that class's probability.")
    table = data.dropna(subset=["pred", "obs", classes[0]])
    observed = classes.get_indexer(table["obs"])
    predicted = classes.get_indexer(table["pred"])
    require((observed >= 0).all() and (predicted >= 0).all(), f"Classes must be among {first_few(classes)}.")
    probabilities = table[[classes[0]]].to_numpy(np.float64)
    return pd.Series(two_class_scores(Predictions(observed, predicted, classes, probabilities)))


def scorer(summary: Callable[..., Any]) -> Callable[[Predictions], Scores]:
    """A summary function as one of ``Predictions``. Ours are spared the making of a table."""
    if summary is default_summary:
        return default_scores
    if summary is two_class_summary:
        return two_class_scores

    def own_scores(predictions: Predictions) -> Scores:
        levels = None if predictions.classes is None else predictions.classes.tolist()
        scores = summary(predictions.to_frame(), levels, "rpart")
        require(isinstance(scores, Mapping | pd.Series), "summary_function must return a dict of numbers.")
        return {str(name): float(value) for name, value in scores.items()}

    return own_scores
