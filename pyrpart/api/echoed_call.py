"""The call as R would record it. It is saved and shown in reports, so no row's value may enter it."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from numbers import Real
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.formula import deparse
from pyrpart.formula.frame.subset_and_weights import na_choice
from pyrpart.methods.base import Method, read_parms
from pyrpart.model.control import Control
from pyrpart.rbase.calls import Code, call_text, quote_name


class Caller:
    def __init__(self, frame: FrameType) -> None:
        self._code = frame.f_code
        self._locals = frame.f_locals
        self._globals = frame.f_globals
        self.scope: Mapping[str, Any] = ChainMap(self._locals, self._globals)

    def name_of(self, value: object) -> str | None:
        """A variable of the calling code that holds this very object: of several, the last to appear."""
        code = self._code
        for name in reversed(code.co_names + code.co_freevars + code.co_cellvars + code.co_varnames):
            held = self._locals[name] if name in self._locals else self._globals.get(name)
            # Python and pytest keep temporaries under names such as ".0".
            if held is value and name.isidentifier():
                return name
        return None


_SINGLE = (str, int, float, np.generic, Real)


def echo_call(
    formula: str,
    arguments: Mapping[str, Any],
    method: Method,
    cost: Floats,
    name_of: Callable[[object], str | None] = lambda value: None,
) -> str:
    """R code that grows the same tree, given R variables of the same names.

    ``arguments`` are those of ``rpart``, already checked; ``method`` and ``cost`` are what it made of them.
    """
    echo = _Echo(arguments.get("data"), name_of)
    shown: dict[str, Any] = {"formula": Code(formula)}
    for name, value in arguments.items():
        if value is None:
            continue
        if name == "na_action":
            shown["na.action"] = Code(f"na.{na_choice(value)}")
        elif name == "cost":
            shown[name] = cost.tolist()
        elif name == "parms" and isinstance(arguments.get("method"), str | None):
            parms = _built_in_parms(value, method)
            shown[name] = echo.argument(name, value) if parms is None else parms
        else:
            shown[name] = echo.argument(name, value)
    return call_text("rpart", shown)


def _built_in_parms(given: Any, method: Method) -> dict[str, Any] | None:
    """R reads priors and losses by position, so those given by label are put in the order of the classes."""
    if not isinstance(given, Mapping):
        return None
    shown = {name: value for name, value in given.items() if value is not None}
    if all(isinstance(value, _SINGLE) for value in shown.values()):
        return shown
    settled = method.parms
    if not settled:
        return None
    return {
        name: value if isinstance(value, _SINGLE) else np.asarray(settled[name]).tolist()
        for name, value in read_parms(shown, tuple(settled)).items()
    }


class _Echo:
    """Single values are written out. Whatever could hold a value for each row is only named."""

    def __init__(self, data: Any, name_of: Callable[[object], str | None]) -> None:
        self.data = data
        self.name_of = name_of

    def argument(self, name: str, value: Any) -> Any:
        if name in ("weights", "subset", "groups") and type(value) is not Code and isinstance(value, str):
            return self._expression(value)
        if isinstance(value, _SINGLE):
            return value
        if isinstance(value, Control):
            return Code(call_text("rpart.control", self._settings(value.as_typed)))
        if name == "control":
            return self._settings(value)
        if known := self.name_of(value):
            return Code(quote_name(known))
        if name == "subset" and isinstance(value, range) and value.step == 1 and value.start >= 0:
            return Code(f"{value.start + 1}:{value.stop}")  # R counts rows from 1.
        return Code(self._column(value) or name)

    def _settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.argument(name, value) for name, value in given.items() if value is not None}

    def _expression(self, text: str) -> Code:
        columns = self.data if isinstance(self.data, Mapping) else getattr(self.data, "columns", ())
        return Code(quote_name(text) if text in columns else deparse(text))

    def _column(self, value: Any) -> str | None:
        """R's ``data$column``, if ``value`` is that column."""
        if not (isinstance(value, pd.Series) and isinstance(self.data, pd.DataFrame)):
            return None
        if isinstance(value.name, str) and value.name in self.data and value.equals(self.data[value.name]):
            return f"{self.argument('data', self.data)}${quote_name(value.name)}"
        return None
