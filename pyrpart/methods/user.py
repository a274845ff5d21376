"""Methods written by the user, as in R's vignette *User written splitting functions*."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.common.errors import list_field, require, suggestion, warn
from pyrpart.engine.criteria.user_written import EVALUATE, Adviser
from pyrpart.engine.records import USER, Target
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Method, RFit, engine_weights, refuse_rows
from pyrpart.model.tree import Tree
from pyrpart.rbase.sums import plain_sum

#: The functions that ``init`` may also return.
_LATER_FUNCTIONS = ("error", "summary", "print", "text")
_FUNCTIONS = ("init", "eval", "split", *_LATER_FUNCTIONS)


class UserMethod(Protocol):
    """What ``rpart(method=...)`` takes: an object with these methods, or a dict of such functions.

    A result may be a tuple, or a dict with R's names for its parts. R's ``numresp`` and ``numy`` are not
    needed. A factor response arrives as class numbers from 1. An exception in your function comes out of
    ``rpart`` as itself, and a result of the wrong length is an error that gives the right one.

    These functions are optional:

    ``init(y, offset, parms, wt) -> (y, parms)``
        Checks and prepares the response. It runs once for a fit, and once for any other set of rows,
        such as new data to score. ``y`` may have several columns. Without ``init`` the offset is
        subtracted from the response. New rows are scored with the ``parms`` that it gave for the training
        rows. A dict may also hold the four functions below.
    ``error(y, prediction, parms)``
        The error of each row, before its weight, given the label of the node that it reached (a row of
        ``prediction``, if the label has several numbers). With it a fit is cross-validated, and has
        ``xerror``, ``plotcp``, ``prune("1se")`` and ``evaluate``.
    ``summary(yval, dev, wt, ylevel, digits)``, ``print(yval, ylevel, digits)``
        Describe nodes for ``summary`` and ``print``. They get an array with an entry for each node (a row,
        if the label has several numbers), and return a string for each.
    ``text(yval, dev, wt, ylevel, digits, n, use_n)``
        Does the same for ``text_rpart``.

    Examples
    --------
    >>> import numpy as np
    >>> from pyrpart import datasets, rpart
    >>> class Medians:
    ...     def eval(self, y, wt, parms):
    ...         return np.median(y), np.abs(y - np.median(y)).sum()
    ...
    ...     def split(self, y, wt, x, parms, continuous):
    ...         cuts = range(1, len(y))
    ...         risks = [self.eval(y[:i], wt, parms)[1] + self.eval(y[i:], wt, parms)[1] for i in cuts]
    ...         return self.eval(y, wt, parms)[1] - np.array(risks), np.full(len(cuts), -1)
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"), method=Medians(), maxdepth=1)
    >>> fit.frame["yval"].tolist()
    [23.0, 32.0, 22.0]
    """

    def eval(self, y: Floats, wt: Floats, parms: Any) -> tuple[ArrayLike, float] | Mapping[str, Any]:
        """A node's ``label`` (one or more numbers) and its ``deviance``, which is 0 if it is pure."""

    def split(
        self, y: Floats, wt: Floats, x: Floats, parms: Any, continuous: bool
    ) -> tuple[ArrayLike, ArrayLike] | Mapping[str, Any]:
        """The ``goodness`` and ``direction`` of a predictor's cuts, for the rows where it is present.

        If ``continuous``, the n rows are sorted by ``x`` and both results have n - 1 entries, one for
        each gap: a direction of -1 sends low values left. Otherwise ``x`` holds level codes from 1,
        ``direction`` lists the k codes present in the order to cut them, and ``goodness`` has k - 1
        entries. An ordered factor counts as continuous. A goodness of 0 rules a cut out. The grower itself
        sees to ties and to ``minbucket``, which as in R binds only the right side of a factor.
        """


class _Prepared(NamedTuple):
    """The response and ``parms`` as ``init`` leaves them, and any functions that it returned."""

    y: Floats
    parms: Any
    functions: dict[str, Any]


class _PreparedFrames(WeakKeyDictionary[ModelFrame, _Prepared]):
    """What ``init`` made of each frame that is still in use. A pickled copy starts empty."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


@dataclass(frozen=True, eq=False)
class UserWritten(Method):
    """A user's functions. A saved or imported model has none of them."""

    name = "user"

    is_compiled = False
    may_have_no_risk = True

    #: How many numbers label a node.
    width: int = 1
    #: The levels of a factor response.
    levels: tuple[str, ...] = ()
    has_error: bool = False
    labels_pictures: bool = False
    #: As the user gave them.
    given_parms: Any = None
    #: As ``init`` left them for the training rows.
    working_parms: Any = field(default=None, repr=False)
    #: By name, those that were given.
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict, repr=False)
    _prepared: _PreparedFrames = field(default_factory=_PreparedFrames, repr=False)

    @classmethod
    def from_functions(cls, frame: ModelFrame, parms: Any, method: Any) -> Self:
        """``method`` is a ``UserMethod``, or a dict of its functions."""
        if isinstance(method, Mapping):
            for name in method.keys() - set(_FUNCTIONS):
                raise ValueError(f"A user-written method has no part {name!r}.{suggestion(name, _FUNCTIONS)}")
            given = {name: each for name, each in method.items() if each is not None}
        else:
            attributes = {name: getattr(method, name, None) for name in _FUNCTIONS}
            given = {name: each for name, each in attributes.items() if callable(each)}
        if not (callable(given.get("eval")) and callable(given.get("split"))):
            raise TypeError('method must be a name such as "anova", or have the functions eval and split.')
        made = cls(levels=frame.response.levels, given_parms=parms, functions=given)
        y, parms, from_init = made._prepare(frame)
        root = given["eval"](y.copy(), frame.weights_or_ones.copy(), parms)
        label, _ = _parts("eval", root, "label", "deviance")
        functions = given | from_init
        return replace(
            made,
            width=max(1, label.size),
            has_error="error" in functions,
            # As in R's rpart.plot, not if the label is a single number.
            labels_pictures=label.size > 1 and "text" in functions,
            working_parms=parms,
            functions=functions,
        )

    def for_rows(self, frame: ModelFrame) -> Self:
        return replace(self, working_parms=self._prepare(frame).parms)

    def _prepare(self, frame: ModelFrame) -> _Prepared:
        if frame not in self._prepared:
            self._prepared[frame] = self._run_init(frame)
        return self._prepared[frame]

    def _run_init(self, frame: ModelFrame) -> _Prepared:
        y = frame.response.values.copy()
        offset = frame.offset
        if "init" not in self.functions:
            return _Prepared(y if offset is None else (y.T - offset).T, self.given_parms, {})
        offset = None if offset is None else offset.copy()
        result = self.functions["init"](y, offset, self.given_parms, frame.weights_or_ones.copy())
        if not isinstance(result, Mapping):
            parts = result if isinstance(result, tuple) else (result,)
            result = dict(zip(("y", "parms"), parts, strict=False))
        prepared = np.asarray(result.get("y"), np.float64)
        fault = f"The method's init must return y with {len(y)} rows, not shape {prepared.shape}."
        require(prepared.shape[:1] == y.shape[:1], fault)
        functions = {name: result[name] for name in _LATER_FUNCTIONS if result.get(name) is not None}
        return _Prepared(prepared, result.get("parms", self.given_parms), functions)

    @property
    def parms(self) -> Any:
        return self.given_parms

    def settings(self) -> dict[str, str]:
        """None are listed, since they may be anything, rows of data included."""
        return {}

    def require_error(self, feature: str) -> None:
        if self.has_error:
            return
        if not self.functions:
            remedy = "A file holds no code: use the fit that rpart() returned, with a method that has"
        else:
            remedy = "Fit again after adding to the method"
        raise ValueError(
            f"{feature} needs a user-written method to say how wrong a prediction is. "
            f"{remedy} a function error(y, prediction, parms)."
        )

    @property
    def value_names(self) -> list[str]:
        return ["yval", *(f"yval{column}" for column in range(2, self.width + 1))]

    def target(self, frame: ModelFrame) -> Target:
        return Target(USER, np.empty(0), engine_weights(frame), width=self.width)

    def response(self, frame: ModelFrame) -> Floats:
        return self._prepare(frame).y.copy()

    def predictions(self, value: Floats) -> Floats:
        return value if self.width > 1 else value[:, 0]

    def row_errors(self, frame: ModelFrame, prediction: Floats) -> Floats:
        self.require_error("Scoring rows")
        error = self.functions["error"]
        errors = np.asarray(error(self.response(frame), prediction.copy(), self.working_parms))
        if errors.shape != (len(prediction),) or errors.dtype.kind not in "biuf":
            raise ValueError(
                f"The method's error must return a number for each of {len(prediction)} rows, "
                f"not {errors.dtype} of shape {errors.shape}."
            )
        refuse_rows(frame, np.isnan(errors), "The method's error must not be NaN")
        return errors.astype(np.float64)

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        return self.response(frame).reshape(len(value), -1)[:, 0] - value[:, 0]

    def own_text(self, use: str, tree: Tree, nodes: Ints, digits: int, use_n: bool) -> list[str] | None:
        describe = self.functions.get(use)
        if describe is None:
            return None
        yval = self.predictions(tree.value[nodes])
        ylevel = list(self.levels) or None
        if use == "print":
            texts = describe(yval, ylevel, digits)
        else:
            counts = (tree.n[nodes], use_n) if use == "text" else ()
            texts = describe(yval, tree.dev[nodes], tree.wt[nodes], ylevel, digits, *counts)
        listed = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
        if len(listed) != len(nodes):
            raise ValueError(
                f"The method's {use} must return a string for each of {len(nodes)} nodes, not {len(listed)}."
            )
        return list(map(str, listed))

    def to_plain(self) -> dict[str, Any]:
        if self.functions.keys() & {"summary", "print", "text"}:
            warn(
                "A model file holds no code, so the loaded model will describe its nodes in the default way, "
                "not with this method's summary, print or text. Pickle the fit to keep them."
            )
        return {"levels": list(self.levels)}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], width: int) -> Self:
        require(width, "The nodes have no values.")
        return cls(width, tuple(list_field(saved, "levels", str)))

    @classmethod
    def from_r(cls, fit: RFit) -> Self:
        return cls(len(fit.root), fit.levels)

    def adviser(self, frame: ModelFrame) -> Adviser:
        y, parms, _ = self._prepare(frame)
        weights = frame.weights_or_ones

        def advise(var: int, rows: Rows, answer: Floats) -> None:
            if var == EVALUATE:
                self._evaluate(y[rows], weights[rows], parms, answer)
            else:
                continuous = frame.recipe.variables[var].kind != "factor"
                x = answer[0, : len(rows)].copy()
                self._split(y[rows], weights[rows], x, parms, continuous, answer)

        return advise

    def _evaluate(self, y: Floats, weights: Floats, parms: Any, answer: Floats) -> None:
        answer[0, 1] = plain_sum(weights)
        label, deviance = _parts("eval", self.functions["eval"](y, weights, parms), "label", "deviance")
        if label.size != self.width or deviance.size != 1 or not np.isfinite(deviance[0]):
            raise ValueError(
                f"The method's eval must return a label of {self.width} numbers at every node and one finite "
                f"deviance, not {label} and {deviance}."
            )
        answer[0, 0] = deviance[0]
        answer[1, : self.width] = label

    def _split(
        self, y: Floats, weights: Floats, x: Floats, parms: Any, continuous: bool, answer: Floats
    ) -> None:
        codes = x if continuous else np.unique(x)
        if codes[0] == codes[-1]:
            answer[:, : len(codes)] = 0
            return
        result = self.functions["split"](y, weights, x, parms, continuous)
        goodness, direction = _parts("split", result, "goodness", "direction")
        cuts = len(codes) - 1
        if len(goodness) != cuts or len(direction) != cuts + (not continuous):
            raise ValueError(
                f"The method's split must return {cuts} values of goodness and {cuts + (not continuous)} of "
                f"direction here, not {len(goodness)} and {len(direction)}."
            )
        if not (continuous or np.array_equal(np.sort(direction), codes)):
            raise ValueError(f"For a factor, the method's direction must be an order of its codes, {codes}.")
        answer[:, cuts : cuts + 2] = 0
        answer[0, :cuts] = goodness
        answer[1, : len(direction)] = direction


def _parts(function: str, result: Any, first: str, second: str) -> tuple[Floats, Floats]:
    try:
        one, two = (result[first], result[second]) if isinstance(result, Mapping) else result
        return np.asarray(one, np.float64).reshape(-1), np.asarray(two, np.float64).reshape(-1)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"The method's {function} must return numbers as ({first}, {second}).") from None
