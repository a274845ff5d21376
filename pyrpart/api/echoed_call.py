"""The call as R would record it. It is saved and shown in reports, so no row's value may enter it."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from numbers import Real
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.formula.expressions.syntax import parse
from pyrpart.formula.frame.subset_and_weights import na_choice
from pyrpart.methods.base import Method, read_parms
from pyrpart.model.control import Control
from pyrpart.rbase.calls import Code, call_text, quote_name


class Caller:
    def __init__(self, frame: FrameType) -> None:
        self._code = frame.f_code
        self.scope: Mapping[str, Any] = ChainMap(frame.f_locals, frame.f_globals)

    def name_of(self, value: object) -> str | None:
        """A variable of the calling code that holds this very object: of several, the last to appear."""
        code = self._code
        for name in reversed(code.co_names + code.co_freevars + code.co_cellvars + code.co_varnames):
            # Python and pytest keep temporaries under names such as ".0".
            if self.scope.get(name) is value and name.isidentifier():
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
    data = arguments.get("data")

    def echo(name: str, value: Any) -> Any:
        """Single values are written out. Whatever could hold a value for each row is only named."""
        if name in ("weights", "subset", "groups") and type(value) is not Code and isinstance(value, str):
            columns = data if isinstance(data, Mapping) else getattr(data, "columns", ())
            return Code(quote_name(value) if value in columns else str(parse(value)))
        if name == "cost":
            return cost.tolist()
        if name == "na.action":
            return Code(f"na.{na_choice(value)}")
        if isinstance(value, _SINGLE):
            return value
        if isinstance(value, Control):
            return Code(call_text("rpart.control", echo_each(value.as_typed)))
        if name == "control":
            return echo_each(value)
        is_built_in = isinstance(arguments.get("method"), str | None)
        if name == "parms" and is_built_in and (parms := _built_in_parms(value, method)) is not None:
            return parms
        if known := name_of(value):
            return Code(quote_name(known))
        if name == "subset" and isinstance(value, range) and value.step == 1 and value.start >= 0:
            return Code(f"{value.start + 1}:{value.stop}")  # R counts rows from 1.
        if _is_column(value, data):
            return Code(f"{echo('data', data)}${quote_name(value.name)}")
        return Code(name)

    def echo_each(given: Mapping[str, Any]) -> dict[str, Any]:
        return {name: echo(name, value) for name, value in given.items() if value is not None}

    in_r = {name.replace("na_action", "na.action"): value for name, value in arguments.items()}
    return call_text("rpart", {"formula": Code(formula), **echo_each(in_r)})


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


def _is_column(value: Any, data: Any) -> bool:
    if not (isinstance(value, pd.Series) and isinstance(data, pd.DataFrame)):
        return False
    return isinstance(value.name, str) and value.name in data and value.equals(data[value.name])
