"""The methods by name, for fitting, for model files, for R's files and for scikit-learn."""

from typing import Any

from pyrpart.common.errors import first_few, match_choice
from pyrpart.formula import ModelFrame
from pyrpart.methods.anova import Anova
from pyrpart.methods.base import REGISTERED, Method
from pyrpart.methods.classification import Classification, Probability, with_classes
from pyrpart.methods.poisson_and_tweedie import Gamma, Poisson, Tweedie
from pyrpart.methods.survival import Survival
from pyrpart.methods.user import UserWritten

#: Defining a class registers it. This is the order in which messages list them.
BUILT_IN: tuple[type[Method], ...] = (Anova, Classification, Poisson, Survival, Gamma, Tweedie, Probability)
#: The method for each kind of response, if none is named. Any other kind gets ``Anova``.
_DEFAULTS: dict[str, type[Method]] = {"factor": Classification, "surv": Survival, "matrix": Poisson}


def named_methods() -> dict[str, type[Method]]:
    """The methods that ``rpart(method=...)`` takes by name."""
    methods = (*BUILT_IN, *REGISTERED.values())
    return {method.name: method for method in methods if method.is_compiled}


def choose_method(frame: ModelFrame, method: Any, parms: Any) -> tuple[Method, ModelFrame]:
    """The method with its ``parms`` settled, and the frame with its response as that method reads it."""
    if method is None:
        chosen = _DEFAULTS.get(frame.response.kind, Anova)
    elif isinstance(method, str):
        # R reads "p" as "poisson", since it has no other method that starts so.
        chosen = Poisson if method == "p" else REGISTERED[match_choice("method", method, named_methods())]
    else:
        return UserWritten.from_functions(frame, parms, method), frame
    frame = with_classes(frame) if chosen.has_classes else frame
    return chosen.configure(frame, parms), frame


def method_named(name: str) -> type[Method]:
    """The method that a file names."""
    if name not in REGISTERED:
        raise ValueError(
            f"The method {name!r:.40} is unknown: it is none of {first_few(list(REGISTERED), 10)}. "
            "If it is a class of your own, import that first."
        )
    return REGISTERED[name]
