"""What every splitting method provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from pyrpart.arrays import Bools, Floats
from pyrpart.engine.callback import Adviser
from pyrpart.engine.records import Target
from pyrpart.errors import first_few, match_choice
from pyrpart.formula import ModelFrame

_UNWEIGHTED = np.empty(0)


class Method(ABC):
    """A method with its ``parms`` settled. Subclasses are frozen dataclasses that hold no rows."""

    name: ClassVar[str]

    @property
    def parms(self) -> Any:
        """The parameters, with their defaults filled in."""
        return None

    @property
    @abstractmethod
    def value_names(self) -> list[str]:
        """A name for each column of ``tree.value``."""

    @abstractmethod
    def target(self, frame: ModelFrame) -> Target:
        """Check the response, and give it in the engine's form."""

    def for_rows(self, frame: ModelFrame) -> Self:
        """The method as it would have been set up for these rows, such as a resample."""
        return self

    def adviser(self, frame: ModelFrame) -> Adviser | None:
        """What the engine consults, if the method's arithmetic is not its own."""
        return None

    def node_values(self, grown: Floats, target: Target) -> Floats:
        """``tree.value`` from the engine's values, of which the first row is the root's."""
        return grown

    def response(self, frame: ModelFrame) -> Floats:
        """R's ``fit$y``."""
        return self.target(frame).y

    def residuals(self, frame: ModelFrame, value: Floats, kind: str) -> Floats:
        """Residuals of the rows of ``frame``, given each one's node value."""
        return self.response(frame) - value[:, 0]


def engine_weights(frame: ModelFrame) -> Floats:
    return _UNWEIGHTED if frame.weights is None else frame.weights


def read_parms(parms: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """``parms`` under their full names, which R lets users abbreviate."""
    if parms is None:
        return {}
    if not isinstance(parms, Mapping):
        raise TypeError(f"parms must be a dict with keys among {first_few(known)}, not {parms!r}.")
    return {
        match_choice("Each name in parms", name, known): value
        for name, value in parms.items()
        if value is not None
    }


def refuse_rows(frame: ModelFrame, bad: Bools, rule: str) -> None:
    """Raise an error that names the first rows to break a rule."""
    if bad.any():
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
