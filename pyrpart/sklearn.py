"""scikit-learn estimators that grow the same trees as ``rpart``."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.api.echoed_call import echo_call
from pyrpart.api.fit import Rpart
from pyrpart.api.rpart import read_cost
from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import first_few, import_extra, match_choice, whole_number
from pyrpart.formula import ModelFrame, Variable, array_frame
from pyrpart.formula.columns.data_table import DataTable, as_table
from pyrpart.formula.columns.vector import TIMES
from pyrpart.methods.base import Method
from pyrpart.methods.priors_and_losses import as_numbers
from pyrpart.methods.registry import choose_method, named_methods
from pyrpart.model.control import DEFAULT, NAMES, make_control
from pyrpart.model.cp_table import RULES
from pyrpart.model.growing import grow_model
from pyrpart.rbase.calls import Code

import_extra("sklearn", "sklearn", "pyrpart.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils.class_weight import compute_sample_weight  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data  # noqa: E402

__all__ = ["RpartClassifier", "RpartRegressor"]

#: R's seeds have 32 bits with a sign, and scikit-learn's have 32 without.
_MAX_SEED = 2**31 - 1
_UNSEEN = ("auto", "missing", "error")


def _seed(random_state: Any) -> int | None:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * _MAX_SEED)
    if random_state is None:
        return None
    seed = whole_number("random_state", random_state, (-_MAX_SEED, 2**32 - 1))
    return seed if seed <= _MAX_SEED else seed & _MAX_SEED


def _check_some_seen(variable: Variable, codes: Floats, table: DataTable) -> None:
    """A column of nothing but unseen levels is more likely recoded, or the wrong column, than all new."""
    if variable.is_factor and np.isnan(codes).all() and not table.missing(variable.label).all():
        raise ValueError(
            f"No value of {variable.label!r} in X was seen in training, where its levels were "
            f'{first_few(variable.levels)}. Recode it, or set unseen="missing" to treat them all as missing.'
        )


@dataclass(kw_only=True, eq=False, repr=False)
class _RpartEstimator(BaseEstimator):
    minsplit: int | None = None
    minbucket: int | None = None
    cp: float = DEFAULT.cp
    maxcompete: int = DEFAULT.maxcompete
    maxsurrogate: int = DEFAULT.maxsurrogate
    usesurrogate: int = DEFAULT.usesurrogate
    xval: Any = DEFAULT.xval
    surrogatestyle: int = DEFAULT.surrogatestyle
    maxdepth: int = DEFAULT.maxdepth
    prune: str | None = None
    method: Any = None
    parms: Any = None
    cost: Any = None
    unseen: str = "auto"
    keep_rows: bool = True
    random_state: Any = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def _fitted(self) -> Rpart:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.fit_

    def _choose_method(self, frame: ModelFrame) -> tuple[Method, ModelFrame]:
        """The method and the frame to grow with, or an error if the response does not suit this estimator."""
        raise NotImplementedError

    def _checked(self, X: Any, reset: bool) -> Any:
        """``X``, once its shape and names have passed scikit-learn's checks. Its values are not read."""
        if isinstance(X, list | tuple):
            X = np.array(X, object)  # NumPy would turn the numbers in rows with text into text.
        is_plain = isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "biufO"
        if not is_plain and not hasattr(X, "columns"):
            checked = check_array(X, dtype=None, ensure_all_finite=False, estimator=self, input_name="X")
            X = X if np.ma.isMaskedArray(X) else checked
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _call_text(self, frame: ModelFrame, method: Method, cost: Floats, settings: dict[str, Any]) -> str:
        """The call of ``rpart`` that grows the same tree."""
        weights = "sample_weight" if getattr(self, "class_weight", None) is None else "weights"
        given = {
            "data": Code("X"),
            "weights": None if frame.weights is None else Code(weights),
            "method": method.name if isinstance(self.method, str | None) else self.method,
            "parms": self.parms,
            "cost": self.cost,
        }
        for name, value in settings.items():
            if np.ndim(value) or name in ("minsplit", "minbucket") or value != DEFAULT[name]:
                given[name] = value
        return echo_call(frame.recipe.formula_text, given, method, cost)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree, and prune it if ``prune`` is set.

        Parameters
        ----------
        X : array-like or DataFrame
            Numbers, text, categories, true/false values and dates, with any gaps.
        y : array-like
            Matched to the rows by position. As in R, a row whose ``y`` is missing is left out.
        sample_weight : array-like, optional
            R's ``weights``.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If a setting is out of range, ``y`` does not suit the estimator, or a column looks misread.
        """
        rule: Any = None if self.prune is None else match_choice("prune", self.prune, RULES)
        match_choice("unseen", self.unseen, _UNSEEN)
        settings = {name: getattr(self, name) for name in NAMES} | ({} if rule else {"xval": 0})
        control = make_control(settings)
        if rule and control.xval in (0, 1):
            raise ValueError(f"prune={rule!r} needs cross-validation. Set xval to 2 or more.")
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if len(getattr(y, "shape", ())) > 1:
            flat = column_or_1d(y, warn=True)
            y = y.ravel() if np.ma.isMaskedArray(y) else flat
        frame = array_frame(self._checked(X, reset=True), y, weights=sample_weight)
        method, frame = self._choose_method(frame)
        cost = read_cost(self.cost, frame.recipe.variables)
        fit = grow_model(
            Rpart,
            frame,
            method,
            control,
            cost,
            call_text=self._call_text(frame, method, cost, settings),
            seed=_seed(self.random_state) if rule else None,
            n_jobs=self.n_jobs,
            progress=False,
        )
        if rule and len(fit.tree) > 1:
            fit = fit.prune(rule)
        if not self.keep_rows:
            every = range(len(fit.variables))  # Plain columns have no constants to leave out.
            fit = replace(fit, training=None, recipe=frame.recipe.to_share(every, every, frame.x))
        self.fit_ = fit
        return self

    def _positions(self, X: Any) -> Ints:
        """Where in the tree each row ends. Once their names have passed, columns count by position."""
        names = self._fitted().recipe.data_columns
        # scikit-learn's own look at the names would cost a tenth of a quick prediction.
        is_known = (
            isinstance(X, pd.DataFrame)
            and hasattr(self, "feature_names_in_")
            and tuple(X.columns.tolist()) == names
        )
        table = as_table(X if is_known else self._checked(X, reset=False), "X", names)
        table = DataTable(names, table.fetch, table.index, table.frame)
        unseen = match_choice("unseen", self.unseen, _UNSEEN)
        router = self.fit_.router
        x, _ = self.fit_.recipe.encode(table, router.needed, "error" if unseen == "error" else "missing")
        if unseen == "auto":
            # Only a column whose first value is missing or unseen needs a closer look.
            for row in np.flatnonzero(np.isnan(x[:, :1])):
                _check_some_seen(self.fit_.variables[router.needed[row]], x[row], table)
        return router.positions(x)

    def apply(self, X: Any) -> Ints:
        """The number of the node where each row ends, as in the index of ``fit_.frame``."""
        positions = self._positions(X)
        return self.fit_.tree.number[positions]

    @property
    def feature_importances_(self) -> Floats:
        """R's variable importance, which credits surrogates too, by column of ``X`` and summing to 1."""
        credit = np.zeros(len(self._fitted().variables))
        credit[list(self.fit_.importance_by_var)] = list(self.fit_.importance_by_var.values())
        return credit / (credit.sum() or 1.0)


@dataclass(kw_only=True, eq=False, repr=False)
class RpartClassifier(ClassifierMixin, _RpartEstimator):
    """A classification tree or a probability tree, as ``rpart`` grows them.

    Parameters
    ----------
    minsplit, minbucket, cp, maxcompete, maxsurrogate, usesurrogate, xval, surrogatestyle, maxdepth
        As in `rpart_control`. ``xval`` is used only with ``prune``.
    prune : {"min", "1se"}, optional
        Cross-validate, and cut back to the least error or to within one standard error of it.
    method : {"class", "probability"}, default "class"
        ``"probability"`` prunes by the Brier score, and so keeps the splits that find a rare event.
    parms, cost, n_jobs
        As in `rpart`. Give ``prior`` and ``loss`` by label, since by position they follow R's order of
        levels.
    class_weight : dict or "balanced", optional
        A weight for each class, which multiplies ``sample_weight``. ``"balanced"`` gives every class the
        same total.
    unseen : {"auto", "missing", "error"}, default "auto"
        What to make of a level that training did not have. ``"auto"`` treats it as missing, but refuses a
        column that holds nothing else.
    keep_rows : bool, default True
        Whether ``fit_`` keeps its copy of the training rows. False saves memory in an ensemble, but then
        rules and pictures cannot check a rounded cut against the rows.
    random_state : int, RandomState or Generator, optional
        Draws the folds. An int gives those of R's ``set.seed``, and None uses the stream of `set_seed`.

    Attributes
    ----------
    fit_ : Rpart
        The tree. An array's columns are named ``x0``, ``x1`` and so on.
    classes_ : ndarray
        The labels that occur in ``y``, sorted as NumPy sorts them.
    feature_importances_ : ndarray
        R's variable importance, which credits surrogates too, scaled to sum to 1.
    n_features_in_, feature_names_in_
        As in any estimator.

    See Also
    --------
    RpartRegressor, pyrpart.rpart

    Notes
    -----
    ``minsplit`` and ``minbucket`` count rows, not weight. So at the default settings, scikit-learn's
    estimator check ``check_sample_weight_equivalence_on_dense_data`` fails.

    Examples
    --------
    >>> from pyrpart import datasets
    >>> from pyrpart.sklearn import RpartClassifier
    >>> X = datasets.load("kyphosis")
    >>> y = X.pop("Kyphosis")
    >>> RpartClassifier(cp=0.05).fit(X, y).predict(X.head(3)).tolist()
    ['present', 'absent', 'present']
    """

    class_weight: Any = None

    def _choose_method(self, frame: ModelFrame) -> tuple[Method, ModelFrame]:
        values = frame.response.values
        is_float = frame.response.kind == "number" and frame.response.dtype.kind == "f"
        if frame.recipe.response.kind in TIMES or (
            is_float and not (np.isfinite(values).all() and (np.floor(values) == values).all())
        ):
            raise ValueError(
                "Unknown label type: continuous. Classes must be text, categories or whole numbers. "
                "To predict a quantity, use RpartRegressor."
            )
        names = [name for name, method in named_methods().items() if method.has_classes]
        asked = match_choice("method", self.method or "class", names)
        if self.class_weight is not None:
            classes = frame.response.as_factor()
            labels = np.asarray(classes.labels)[classes.values.astype(np.intp) - 1]
            weights = as_numbers("class_weight", compute_sample_weight(self.class_weight, labels))
            frame = replace(frame, weights=weights * frame.weights_or_ones)
        method, frame = choose_method(frame, asked, self.parms)
        # R orders classes by level. scikit-learn's scorers rely on NumPy's order, with no unused class.
        self._labels = np.asarray(frame.response.labels)
        present = np.flatnonzero(frame.response.counts)
        self._order = present[np.argsort(self._labels[present])]
        self.classes_ = self._labels[self._order]
        return method, frame

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class: the one of least expected loss, which without ``loss`` is the most probable."""
        positions = self._positions(X)
        return self._labels[self.fit_.tree.value[:, 0].astype(np.intp) - 1].take(positions)

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of ``classes_``."""
        positions = self._positions(X)
        classes = self.fit_.splitter.classes
        assert classes is not None
        return classes.probabilities(self.fit_.tree.value).take(self._order, axis=1).take(positions, axis=0)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of ``predict_proba``: minus infinity for a class that the node lacks."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class RpartRegressor(RegressorMixin, _RpartEstimator):
    """A regression tree, as ``rpart(method="anova")`` grows it.

    Parameters
    ----------
    method : str or UserMethod, default "anova"
        Any method of `rpart` that predicts a number from one column, such as ``"poisson"`` or ``"gamma"``.
    minsplit, minbucket, cp, maxcompete, maxsurrogate, usesurrogate, xval, surrogatestyle, maxdepth
        As in `rpart_control`.
    prune, parms, cost, unseen, keep_rows, random_state, n_jobs
        As in `RpartClassifier`.

    Attributes
    ----------
    fit_, feature_importances_, n_features_in_, feature_names_in_
        As in `RpartClassifier`.

    See Also
    --------
    RpartClassifier, pyrpart.rpart

    Examples
    --------
    >>> from pyrpart import datasets
    >>> from pyrpart.sklearn import RpartRegressor
    >>> cars = datasets.load("car.test.frame")
    >>> RpartRegressor().fit(cars[["Weight"]], cars["Mileage"]).predict(cars[["Weight"]].head(1)).round(2)
    array([30.93])
    """

    def _choose_method(self, frame: ModelFrame) -> tuple[Method, ModelFrame]:
        if frame.response.kind == "factor":
            raise ValueError(
                "y holds text or categories. Convert it with pandas.to_numeric, or use RpartClassifier."
            )
        names = [name for name, each in named_methods().items() if not (each.has_classes or each.is_survival)]
        asked = match_choice("method", self.method, names) if isinstance(self.method, str) else self.method
        return choose_method(frame, asked, self.parms)

    def predict(self, X: Any) -> Floats:
        """The mean or rate in the node where each row ends."""
        positions = self._positions(X)
        return self.fit_.tree.value[:, 0].take(positions)
