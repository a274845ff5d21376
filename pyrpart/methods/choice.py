"""Choosing a method for a response."""

from dataclasses import replace
from typing import Any

from pyrpart.errors import match_choice
from pyrpart.formula import ModelFrame
from pyrpart.methods.anova import Anova
from pyrpart.methods.base import Method
from pyrpart.methods.classification import Classification
from pyrpart.methods.poisson import Poisson
from pyrpart.methods.survival import Survival
from pyrpart.methods.user import UserWritten

_BUILT_IN: dict[str, Any] = {"anova": Anova, "class": Classification, "poisson": Poisson, "exp": Survival}
_DEFAULTS = {"factor": "class", "surv": "exp", "matrix": "poisson"}


def choose_method(frame: ModelFrame, method: Any, parms: Any) -> tuple[Method, ModelFrame]:
    """The method with its ``parms`` settled, and the frame with its response as that method reads it."""
    if method is None:
        method = _DEFAULTS.get(frame.response.kind, "anova")
    if not isinstance(method, str):
        return UserWritten.configure(frame, parms, method), frame
    name = match_choice("method", method, _BUILT_IN)
    if name == "class" and frame.response.kind != "factor":
        response = frame.response.as_factor()
        frame = replace(frame, response=response, recipe=frame.recipe.with_classes(response.levels))
    return _BUILT_IN[name].configure(frame, parms), frame
