"""Everything that a method must say about itself, and what several methods share.

No code outside this package asks which method is in use. It asks a ``Method`` for its words, for what
it can do, and for its arithmetic. To add a method, subclass ``Method`` or a built-in one and give it a
``name``: that registers it for ``rpart``, ``load``, ``read_rds`` and the scikit-learn estimators.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import first_few, match_choice, require
from pyrpart.engine.criteria.user_written import Adviser
from pyrpart.engine.records import Target
from pyrpart.formula import ModelFrame
from pyrpart.formula.expressions.operators import from_libm
from pyrpart.inference.confusion_and_roc import share
from pyrpart.inference.intervals import IntervalEstimate, Margins, Sampling
from pyrpart.methods.priors_and_losses import Classes
from pyrpart.model.tree import Tree

# Checks of ``parms``, the response and the offset that several methods share.


def engine_weights(frame: ModelFrame) -> Floats:
    return np.empty(0) if frame.weights is None else frame.weights


def read_parms(parms: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """``parms`` under their full names, which R lets users abbreviate."""
    if parms is None:
        return {}
    if not isinstance(parms, Mapping):
        raise TypeError(f"parms must be a dict with keys among {first_few(known)}, not {parms!r}.")
    given = {name: value for name, value in parms.items() if value is not None}
    return {match_choice("Each name in parms", name, known): value for name, value in given.items()}


def refuse_rows(frame: ModelFrame, bad: Bools, rule: str) -> None:
    """Raise an error that names the first rows to break a rule."""
    if np.count_nonzero(bad):
        raise ValueError(f"{rule}, which fails in rows {first_few(frame.index[bad])}. Correct or drop them.")


def finite_response(frame: ModelFrame) -> Floats:
    """The response's values, once they and the offset are known to be finite."""
    values = frame.response.values
    if not np.isfinite(values).all():
        bad = np.asarray(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
        refuse_rows(frame, bad, f"The response {frame.response.label} must be finite")
    if frame.offset is not None:
        refuse_rows(frame, ~np.isfinite(frame.offset), "The offset must be finite")
    return values


def single_response(frame: ModelFrame, method_name: str) -> Floats:
    """A finite response of one column."""
    y = finite_response(frame)
    if y.ndim > 1 and y.shape[1] > 1:
        raise ValueError(
            f'method="{method_name}" needs one response column, and {frame.response.label} has several.'
        )
    return y.reshape(-1)


def times_offset(frame: ModelFrame, exposure: Floats) -> Floats:
    """The exposure multiplied by exp(offset), which is what an offset means under a log link."""
    if frame.offset is None:
        return exposure
    with np.errstate(over="ignore"):
        scaled = exposure * from_libm(np.exp(frame.offset), math.exp, frame.offset)
    vanished = (scaled == 0) & (exposure > 0)
    refuse_rows(frame, vanished | np.isinf(scaled), "exp(offset) must be finite and > 0")
    return scaled


# A method, and the records in which it gives its answers.

#: A sum of squares under this share of a typical row's is only rounding.
_NO_SPREAD = 1e-12


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows whose outcome is known, with the node where each ends: the training rows, or new data."""

    #: For new data it has no predictors, and ``omitted`` lists the rows without an outcome.
    frame: ModelFrame
    #: Position in the tree of the node where each row ends.
    position: Ints
    is_new: bool
    #: Whether a weight is a number of identical rows. If not, only the weights' ratios mean anything.
    weights_are_counts: bool = False
    #: How many rows of new data are known to be training rows, and how many groups to be training groups.
    n_seen: int = 0
    n_seen_groups: int = 0
    #: As the user gave it, so that a rule beside these rows can be written to select just them.
    newdata: Any = None

    @cached_property
    def weights(self) -> Floats:
        return self.frame.weights_or_ones

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.weights, self.frame.groups, self.weights_are_counts)

    @property
    def is_survival(self) -> bool:
        """Whether the response is ``Surv()``, which a tree of rates may have too."""
        return self.frame.response.kind == "surv"

    @property
    def description(self) -> str:
        """Such as ``"new data (80 rows; 3 without an outcome left out)"``."""
        n = len(self.position)
        size = f"{n:,} {'' if self.frame.weights is None else 'weighted '}row{'s' * (n != 1)}"
        if self.frame.groups is not None:
            size += f" in {len(np.unique(self.frame.groups)):,} groups"
        if self.is_new and self.n_seen:
            size += f", {self.n_seen:,} of them from the training data"
        if self.is_new and len(self.frame.omitted):
            size += f"; {len(self.frame.omitted):,} without an outcome left out"
        return f"{'new data' if self.is_new else 'the training data'} ({size})"

    def total(self, values: Floats | float, n_nodes: int) -> Floats:
        """The weighted sum of the values of the rows that end at each node."""
        return np.bincount(self.position, self.weights * values, n_nodes).astype(np.float64, copy=False)


class Totals(NamedTuple):
    """Sums over the rows of some nodes, with a row for each node."""

    n: Ints
    weight: Floats
    #: The weight of each class, or else the weighted amount and precision, whose ratio is the estimate.
    sums: Floats
    #: For a mean: the squared deviations from it, weighted by weight and precision.
    squares: Floats
    #: The weight that is worth one independent row: 1 for counts, and otherwise Kish's. NaN if unknown.
    unit: Floats
    #: With groups: the variance over that for independent rows, and its degrees of freedom.
    design_effect: Floats
    freedom: Floats

    @classmethod
    def of_independent_rows(cls, n: Ints, weight: Floats, sums: Floats) -> Self:
        squares, unit, effect, freedom = np.array([[np.nan], [1.0], [1.0], [np.inf]]).repeat(len(n), axis=1)
        return cls(n, weight, sums, squares, unit, effect, freedom)

    def take(self, nodes: Ints) -> "Totals":
        return Totals._make(column[nodes] for column in self)

    def with_some_spread(self, is_leaf: Bools) -> Self:
        """A node whose outcomes are all alike gets one row's worth of the leaves' spread.

        A tree seeks out such nodes, and an interval of no width would be sure to miss.
        """
        pooled = np.nansum(self.squares[is_leaf]) / self.weight[is_leaf].sum()
        return self._replace(
            squares=np.where(self.squares <= _NO_SPREAD * pooled, pooled * self.unit, self.squares)
        )


class Metric(NamedTuple):
    """How a report shows one of ``Method.metrics``."""

    label: str
    #: A percentage, a number that is about 1 at most, or a number on the scale of the data.
    scale: Literal["share", "fraction", "number"] = "number"


#: The metrics of the built-in methods.
METRICS = {
    "accuracy": Metric("Accuracy", "share"),
    "balanced_accuracy": Metric("Balanced accuracy", "share"),
    "kappa": Metric("Kappa", "fraction"),
    "sensitivity": Metric("Sensitivity", "share"),
    "specificity": Metric("Specificity", "share"),
    "loss": Metric("Mean loss"),
    "auc": Metric("AUC", "fraction"),
    "brier": Metric("Brier score"),
    "rmse": Metric("Root mean squared error"),
    "mae": Metric("Mean absolute error"),
    "r2": Metric("R²", "fraction"),
    "bias": Metric("Mean predicted less observed"),
    "concordance": Metric("Concordance", "fraction"),
    "deviance": Metric("Deviance"),
    "mean_deviance": Metric("Mean deviance"),
    "deviance_explained": Metric("Deviance explained", "share"),
    "events": Metric("Events observed"),
    "total": Metric("Total observed"),
    "expected": Metric("Total predicted"),
    "calibration_slope": Metric("Calibration slope", "fraction"),
    "mean_error": Metric("Mean error"),
}


class RFit(NamedTuple):
    """What an ``rpart`` object of R's says about its method."""

    #: Each of ``fit$parms`` that is numeric, flat and in R's order, which is by column.
    parms: Mapping[str, Floats]
    #: The root's row of ``tree.value``.
    root: Floats
    #: The response's levels, if it is a factor, and the Python value that stands for each.
    levels: tuple[str, ...]
    labels: pd.Index
    ordered: bool
    #: The names within ``parms = list(...)`` in the call, as they were typed.
    typed_parms: tuple[str, ...]


#: Every method by its name. Read it through ``pyrpart.methods.registry``, which loads the built-in ones.
REGISTERED: dict[str, type["Method"]] = {}


class Method(ABC):
    """A method with its ``parms`` settled. Subclasses are frozen dataclasses that hold no rows."""

    # Words

    #: What ``rpart(method=...)`` takes, and ``fit.method`` gives.
    name: ClassVar[str]
    #: The kind of tree, in a report.
    title: ClassVar[str] = "Tree"
    #: The line above ``printcp``'s output, without its colon, if R prints one.
    printed_title: ClassVar[str | None] = None
    #: What a node predicts, as in "predicted mean".
    estimate_name: ClassVar[str] = "value"
    #: The same within a sentence, as in "each box shows the mean".
    estimate_phrase: ClassVar[str] = "the fitted value"
    #: The label of an axis of predictions. None if they are on the response's scale, and take its name.
    axis_label: ClassVar[str | None] = None
    #: The last two headings of ``print``: a node's risk, and its value.
    printed_columns: ClassVar[tuple[str, str]] = ("deviance", "yval")
    #: A node's line in ``summary``, from its ``yval``, its mean ``risk`` and any ``events``.
    summary_pattern: ClassVar[str] = "  yval={yval}, mean deviance={risk}"
    #: What ``mean_error`` is.
    error_name: ClassVar[str] = "mean error"
    #: The kind of interval in ``leaf_columns``. None if no outcome is observed there.
    interval_name: ClassVar[str | None] = None
    #: How to show each of ``metrics``.
    metric_labels: ClassVar[Mapping[str, Metric]] = METRICS

    # What it can do

    #: Whether nodes predict a class. ``classes`` then has the details.
    has_classes: ClassVar[bool] = False
    #: Whether it is judged by the classes' probabilities, so that every leaf may well have the same class.
    predicts_probabilities: ClassVar[bool] = False
    #: Whether nodes predict a rate, with their weighted events in the second column of ``tree.value``.
    has_events: ClassVar[bool] = False
    #: Whether the response is a censored time.
    is_survival: ClassVar[bool] = False
    #: Whether a node's risk is its sum of squares, so that R-squared and variances can be read from it.
    is_least_squares: ClassVar[bool] = False
    #: Whether the engine has its arithmetic. If not, it calls Python, and threads gain nothing.
    is_compiled: ClassVar[bool] = True
    #: A row's prediction is its node's value plus the offset, or times exp(offset). None if neither is known.
    offset_role: ClassVar[Literal["added", "multiplies"] | None] = None
    #: Whether the root's risk can be 0 although the response varies.
    may_have_no_risk: ClassVar[bool] = False
    #: Whether it can score a row, as cross-validation and ``evaluate`` need.
    has_error: bool = True
    #: Unless this is 0, each node's prediction is pulled toward the root's.
    shrink: float = 0.0
    #: Whether ``own_text("text", ...)`` also fills the boxes of ``rpart_plot``.
    labels_pictures: bool = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            return
        # A class of one's own may be defined again, as when a notebook's cell is rerun.
        taken = REGISTERED.get(cls.name)
        if taken and taken.__module__ != cls.__module__:
            raise ValueError(f"There is already a method named {cls.name!r}, in {taken.__module__}.")
        REGISTERED[cls.name] = cls

    @property
    def classes(self) -> Classes | None:
        """The levels, labels, prior and loss of a method that has classes."""
        return None

    def require_error(self, feature: str) -> None:  # noqa: B027
        """Unless ``has_error``, raise an error that says how to make ``feature`` work."""

    def own_text(
        self, use: Literal["print", "summary", "text"], tree: Tree, nodes: Ints, digits: int, use_n: bool
    ) -> list[str] | None:
        """A text for each of these positions in the tree, in words of its own. None gives the usual one."""
        return None

    # Setting up

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any) -> Self:
        """The method for these training rows, with the user's ``parms`` checked."""
        return cls()

    def for_rows(self, frame: ModelFrame) -> Self:
        """The method as it would have been set up for other training rows, such as a resample."""
        return self

    @property
    def parms(self) -> Any:
        """The parameters, with their defaults filled in."""
        return None

    def settings(self) -> dict[str, str]:
        """The parameters as a report lists them."""
        return {name: str(value).removesuffix(".0") for name, value in (self.parms or {}).items()}

    # Growing

    @abstractmethod
    def target(self, frame: ModelFrame) -> Target:
        """Check the response, and give it in the engine's form."""

    def adviser(self, frame: ModelFrame) -> Adviser | None:
        """What the engine consults, unless ``is_compiled``."""
        return None

    @property
    def value_names(self) -> list[str]:
        """A name for each column of ``tree.value``. The first is R's ``yval``."""
        return ["yval"]

    def node_values(self, grown: Floats, target: Target) -> Floats:
        """``tree.value`` from the engine's values, of which the first row is the root's."""
        return grown

    def fold_values(self, grown: Floats, target: Target) -> Floats:
        """What ``xpred_rpart`` shows of the engine's values: the first, or all, along the last axis.

        It may change ``grown``. Given all, ``predictions`` can read the result.
        """
        return grown

    # Scoring rows

    def response(self, frame: ModelFrame) -> Floats:
        """R's ``fit$y``."""
        return self.target(frame).y

    def outcomes(self, frame: ModelFrame, event: int | None = None) -> tuple[Floats, Floats]:
        """Each row's amount and exposure. A node estimates the ratio of their weighted sums.

        For classes the amount is 1 in the class ``event``, and otherwise 0. An added offset has been
        subtracted from the amount, and one that multiplies is part of the exposure.
        """
        return self.response(frame), np.ones(len(frame.index))

    def event_position(self, event: Any) -> int | None:
        """Where the class of interest is among the classes: by default the second of two, or else None."""
        if event is not None:
            raise ValueError(f'event names a class, and this tree has method="{self.name}". Leave it out.')
        return None

    def predictions(self, value: Floats) -> Floats:
        """The part of ``tree.value`` that ``row_errors`` scores."""
        return value[:, 0]

    @abstractmethod
    def row_errors(self, frame: ModelFrame, prediction: Floats) -> Floats:
        """Each row's error, before its weight."""

    def error_weights(self, frame: ModelFrame) -> Floats:
        """The weight of each row's error."""
        return frame.weights_or_ones

    def mean_error(self, frame: ModelFrame, prediction: Floats) -> float:
        """The weighted mean of the rows' errors. On the training rows, the tree's risk over its weight."""
        weights = self.error_weights(frame)
        # A deviance may be infinite, and must not count where there is no weight.
        errors = np.where(weights > 0, self.row_errors(frame, prediction), 0.0)
        return float(share(weights @ errors, weights.sum()))

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        """Residuals of the rows of ``frame``, given each one's row of ``tree.value``."""
        return self.response(frame) - value[:, 0]

    def cumulative_hazard(self, times: Floats) -> Floats:
        """The events expected by each time at a rate of 1, if nodes predict a rate. NaN if unknown."""
        return times

    def best_constant(self, frame: ModelFrame) -> float:
        """The one prediction for all of these rows that has the least error, if outcomes are numbers."""
        return float(np.average(self.response(frame), weights=frame.weights))

    def metrics(self, cases: Cases, value: Floats, event: int | None) -> dict[str, float]:
        """How well a tree with this ``tree.value`` predicts the cases. ``evaluate`` itself scores classes."""
        return {"mean_error": self.mean_error(cases.frame, self.predictions(value)[cases.position])}

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        """Those of ``metrics`` to quote first, the most important first."""
        return ("mean_error",)

    # What was observed in the leaves

    #: The family of intervals for what a node estimates. None if no outcome is observed there.
    interval: ClassVar[type[IntervalEstimate] | None] = None
    #: Whether the outcome may vary more than that family assumes, as counts usually do.
    may_be_overdispersed: ClassVar[bool] = False
    #: The outcome's variance grows as this power of its mean.
    power: float = 0.0
    #: How many columns ``moments`` has.
    n_moments: ClassVar[int] = 2

    def precisions(self, exposure: Floats) -> Floats:
        """How much each row's amount per unit of exposure counts toward its node's value, before weights."""
        return exposure ** (2 - self.power)

    def amount_and_precision(self, sums: Floats) -> tuple[Floats, Floats]:
        """The two parts of ``Totals.sums``. The amount has a column for each class, or else one."""
        return (sums, sums.sum(axis=1)) if self.has_classes else (sums[:, :1], sums[:, 1])

    def estimate(self, totals: Totals) -> IntervalEstimate:
        """What was observed, with a row for each node and a column for each class, or else one."""
        assert self.interval is not None
        amount, precision = self.amount_and_precision(totals.sums)
        size = (totals.weight if self.interval.has_spread else precision) / totals.unit
        by_node = size, totals.squares / precision, totals.design_effect, totals.freedom
        return self.interval(amount / precision[:, None], *(column[:, None] for column in by_node))

    def moments(self, frame: ModelFrame) -> Floats:
        """Numbers for each row, whose weighted sums in each node a model file keeps.

        The first is the row's precision, and the second is that times its weight: the ratio of their sums
        is ``Totals.unit``. Any others are for ``recorded_sums``.
        """
        return np.column_stack([np.ones(len(frame.index)), frame.weights_or_ones])

    def recorded_sums(self, tree: Tree, moments: Floats | None) -> tuple[Floats, Floats]:
        """``Totals.sums`` and ``squares`` of each node's training rows. R's files have no moments."""
        return np.full((len(tree.n), 2), np.nan), np.full(len(tree.n), np.nan)

    def leaf_columns(
        self, value: Floats, totals: Totals, margins: Margins, event: int | None, whole: Floats
    ) -> dict[str, Any]:
        """Some nodes' ``prediction``, then what was ``observed``, and a limit for each of the margins.

        ``whole`` is ``Totals.sums`` for all the rows together.
        """
        columns = {"prediction": value[:, 0]}
        if self.interval:
            columns |= self.estimate(totals).chosen(np.zeros(len(value), np.int64)).columns(margins)
        return columns

    # Files

    def to_plain(self) -> dict[str, Any]:
        """What a model file keeps besides the name, as JSON's values."""
        return {}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], width: int) -> Self:
        """The reverse of ``to_plain``, for nodes of ``width`` values. The file is not to be trusted."""
        return cls()

    @classmethod
    def from_r(cls, fit: RFit) -> Self:
        """The method of a fit that R saved."""
        return cls()

    def check_values(self, value: Floats) -> None:
        """Raise a ``ValueError`` unless the method and a ``tree.value`` from a file make sense together."""
        require(value.shape[1:] == (len(self.value_names),), "The node values do not suit the method.")
