"""Methods written by the user, as in R's vignette *User written splitting functions*."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from pyrpart.arrays import Floats, Rows
from pyrpart.engine.callback import EVALUATE, Adviser
from pyrpart.engine.records import USER, Target
from pyrpart.errors import suggestion
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Method, engine_weights
from pyrpart.rbase.sums import plain_sum

_FUNCTIONS = ("init", "eval", "split", "summary", "print", "text")


class UserMethod(Protocol):
    """What ``rpart(method=...)`` takes: an object with these methods, or a dict of such functions.

    A result may be a tuple, or a dict with R's names for its parts. These are optional:

    ``init(y, offset, parms, wt) -> (y, parms)``
        Checks and prepares the response. It is called whenever that is needed, so it must give the same
        result each time. ``y`` may have several columns. Without ``init`` the offset is subtracted from
        the response. A dict may also hold the three functions below.
    ``summary(yval, dev, wt, ylevel, digits)``, ``print(yval, ylevel, digits)``,
    ``text(yval, dev, wt, ylevel, digits, n, use_n)``
        Describe nodes for ``summary``, ``print`` and ``text_rpart``. They get an array with an entry
        for each node (a row, if the label has several numbers), and return a string for each.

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
        entries. The grower itself sees to ties and to ``minbucket``, which as in R binds only the
        right side of a factor.
        """


@dataclass(frozen=True, eq=False)
class UserWritten(Method):
    """A user's functions. A saved or imported model has none of them."""

    name: ClassVar[str] = "user"

    #: How many numbers label a node.
    width: int = 1
    #: The levels of a factor response.
    levels: tuple[str, ...] = ()
    #: As the user gave them.
    given_parms: Any = None
    init: Callable[..., Any] | None = field(default=None, repr=False)
    eval: Callable[..., Any] | None = field(default=None, repr=False)
    split: Callable[..., Any] | None = field(default=None, repr=False)
    summary: Callable[..., Any] | None = field(default=None, repr=False)
    print: Callable[..., Any] | None = field(default=None, repr=False)
    text: Callable[..., Any] | None = field(default=None, repr=False)

    @classmethod
    def configure(cls, frame: ModelFrame, parms: Any, method: Any) -> Self:
        if isinstance(method, Mapping):
            for name in method.keys() - set(_FUNCTIONS):
                raise ValueError(f"A user-written method has no part {name!r}.{suggestion(name, _FUNCTIONS)}")
        else:
            method = {name: getattr(method, name, None) for name in _FUNCTIONS}
        if not (callable(method.get("eval")) and callable(method.get("split"))):
            raise TypeError(
                'method must be "anova", "class", "poisson" or "exp", or have the functions eval and split.'
            )
        made = cls(1, frame.response.levels, parms, **method)
        y, parms, extras = made._prepare(frame)
        label, _ = _parts(
            "eval", method["eval"](y.copy(), frame.weights_or_ones.copy(), parms), "label", "deviance"
        )
        return replace(
            made,
            width=max(1, label.size),
            **{name: extras[name] for name in _FUNCTIONS[3:] if name in extras},
        )

    def _prepare(self, frame: ModelFrame) -> tuple[Floats, Any, Mapping[str, Any]]:
        """The response and ``parms`` as ``init`` leaves them, and whatever else it returned."""
        y, offset = frame.response.values.copy(), frame.offset
        if self.init is None:
            return y if offset is None else (y.T - offset).T, self.given_parms, {}
        result = self.init(
            y, None if offset is None else offset.copy(), self.given_parms, frame.weights_or_ones.copy()
        )
        if not isinstance(result, Mapping):
            result = dict(
                zip(("y", "parms"), result if isinstance(result, tuple) else (result,), strict=False)
            )
        prepared = np.asarray(result.get("y"), np.float64)
        if prepared.shape[:1] != y.shape[:1]:
            raise ValueError(
                f"The method's init must return y with {len(y)} rows, not shape {prepared.shape}."
            )
        return prepared, result.get("parms", self.given_parms), result

    @property
    def parms(self) -> Any:
        return self.given_parms

    @property
    def value_names(self) -> list[str]:
        return ["yval", *(f"yval{column}" for column in range(2, self.width + 1))]

    def target(self, frame: ModelFrame) -> Target:
        return Target(USER, np.empty(0), engine_weights(frame), width=self.width)

    def response(self, frame: ModelFrame) -> Floats:
        return self._prepare(frame)[0]

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        return self.response(frame).reshape(len(value), -1)[:, 0] - value[:, 0]

    def adviser(self, frame: ModelFrame) -> Adviser:
        (y, parms, _), weights = self._prepare(frame), frame.weights_or_ones

        def advise(var: int, rows: Rows, answer: Floats) -> None:
            if var == EVALUATE:
                self._evaluate(y[rows], weights[rows], parms, answer)
            else:
                continuous = frame.recipe.variables[var].kind != "factor"
                self._split(y[rows], weights[rows], frame.x[var, rows], parms, continuous, answer)

        return advise

    def _evaluate(self, y: Floats, weights: Floats, parms: Any, answer: Floats) -> None:
        assert self.eval is not None
        answer[0, 1] = plain_sum(weights)
        label, deviance = _parts("eval", self.eval(y, weights, parms), "label", "deviance")
        if label.size != self.width or deviance.size != 1 or not np.isfinite(deviance[0]):
            raise ValueError(
                f"The method's eval must return a label of {self.width} numbers at every node and one finite "
                f"deviance, not {label} and {deviance}."
            )
        answer[0, 0], answer[1, : self.width] = deviance[0], label

    def _split(
        self, y: Floats, weights: Floats, x: Floats, parms: Any, continuous: bool, answer: Floats
    ) -> None:
        assert self.split is not None
        codes = x if continuous else np.unique(x)
        if codes[0] == codes[-1]:
            answer[:, : len(codes)] = 0
            return
        goodness, direction = _parts(
            "split", self.split(y, weights, x, parms, continuous), "goodness", "direction"
        )
        cuts = len(codes) - 1
        if len(goodness) != cuts or len(direction) != cuts + (not continuous):
            raise ValueError(
                f"The method's split must return {cuts} values of goodness and {cuts + (not continuous)} of "
                f"direction here, not {len(goodness)} and {len(direction)}."
            )
        if not (continuous or np.array_equal(np.sort(direction), codes)):
            raise ValueError(f"For a factor, the method's direction must be an order of its codes, {codes}.")
        answer[:, cuts : cuts + 2] = 0
        answer[0, :cuts], answer[1, : len(direction)] = goodness, direction


def _parts(function: str, result: Any, first: str, second: str) -> tuple[Floats, Floats]:
    try:
        one, two = (result[first], result[second]) if isinstance(result, Mapping) else result
        return np.asarray(one, np.float64).reshape(-1), np.asarray(two, np.float64).reshape(-1)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"The method's {function} must return numbers as ({first}, {second}).") from None
