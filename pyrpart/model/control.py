"""The settings that decide how far a tree grows."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, ParamSpec

import numpy as np

from pyrpart.common.errors import suggestion

Given = ParamSpec("Given")

#: Node numbers double with each level, and must fit 63 bits.
MAX_DEPTH = 62
#: Larger counts mean the same as this one, since no data set is so large.
_HUGE = 2**40
#: Other counts may be anything from 0.
_RANGES = {"usesurrogate": (0, 2), "surrogatestyle": (0, 1), "maxdepth": (1, MAX_DEPTH)}


@dataclass(frozen=True)
class Control:
    """Checked settings from ``rpart_control``. Read one as ``control.cp`` or ``control["cp"]``."""

    minsplit: int = 20
    minbucket: int = 7
    cp: float = 0.01
    maxcompete: int = 4
    maxsurrogate: int = 5
    usesurrogate: int = 2
    #: The number of folds, or each row's fold.
    xval: int | tuple[Any, ...] = 10
    surrogatestyle: int = 0
    maxdepth: int = 30
    #: The settings that were given, in their order, for the echoed call.
    as_typed: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def keys(self) -> tuple[str, ...]:
        return NAMES

    def __getitem__(self, name: str) -> Any:
        if name not in NAMES:
            raise KeyError(name)
        return getattr(self, name)


NAMES = tuple(each.name for each in fields(Control) if each.compare)
DEFAULT = Control()


def _number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    if isinstance(value, int | float | Real) and least <= float(value) <= most:
        return float(value)
    if least == -math.inf:
        span = ""
    elif most == math.inf:
        span = f" that is {least} or more"
    else:
        span = f" from {least} to {most}"
    raise ValueError(f"{name} must be a number{span}, not {value!r}.")


def _setting(name: str, value: Any) -> Any:
    """A setting, checked. All are counts but ``cp``, and ``xval`` if it is a fold label for each row."""
    if name == "cp":
        return _number(name, value, -math.inf)
    if name != "xval" or isinstance(value, int | float | str | Real) or np.ndim(value) == 0:
        return int(min(_number(name, value, *_RANGES.get(name, ())), _HUGE))
    if np.ndim(value) != 1:
        raise ValueError("xval must be a number of folds, or one fold label for each row.")
    return tuple(value.tolist() if hasattr(value, "tolist") else value)


def read_folds(xval: Any) -> int | tuple[Any, ...]:
    """A number of folds, or each row's fold label."""
    return _setting("xval", xval)


def make_control(given: Mapping[str, Any], also_known: tuple[str, ...] = ()) -> Control:
    """Check the settings that were given, and fill in the rest. None stands for the default."""
    for name in given:
        if name not in NAMES:
            hint = suggestion(name, NAMES + also_known)
            raise TypeError(f"There is no argument or setting {name!r}.{hint}")
    given = {name: value for name, value in given.items() if value is not None}
    if not given:
        return DEFAULT
    settings = {name: _setting(name, value) for name, value in given.items()}
    # As in R, each of these two follows from the other before any fraction is dropped.
    if "minsplit" in given and "minbucket" not in given:
        settings["minbucket"] = round(min(float(given["minsplit"]), _HUGE) / 3)
    elif "minbucket" in given and "minsplit" not in given:
        settings["minsplit"] = _setting("minsplit", 3 * float(given["minbucket"]))
    return Control(**settings, as_typed=given)


def _echoed_as_typed(function: Callable[Given, Control]) -> Callable[Given, Control]:
    """R echoes settings in the order in which they were typed, which named parameters do not reveal."""

    @functools.wraps(function)
    def echoing(*args: Given.args, **kwargs: Given.kwargs) -> Control:
        typed = dict(zip(NAMES, args, strict=False), **kwargs)
        return replace(function(*args, **kwargs), as_typed=typed)

    return echoing


@_echoed_as_typed
def rpart_control(
    minsplit: float | None = None,
    minbucket: float | None = None,
    cp: float | None = None,
    maxcompete: int | None = None,
    maxsurrogate: int | None = None,
    usesurrogate: int | None = None,
    xval: Any = None,
    surrogatestyle: int | None = None,
    maxdepth: int | None = None,
    **misspelt: Any,
) -> Control:
    """Settings for ``rpart``, which also takes each of them directly.

    Parameters
    ----------
    minsplit : int, default 20
        The fewest rows that a node needs to be split. Three times ``minbucket`` if only that is given.
    minbucket : int, default ``round(minsplit / 3)``
        The fewest rows in a leaf. Fractions are dropped, and 0 acts as 1.
    cp : float, default 0.01
        A split must lower the risk by this share of the root's. ``-math.inf`` keeps every split.
    maxcompete : int, default 4
        How many runner-up splits to report at each node.
    maxsurrogate : int, default 5
        How many surrogate splits to keep at each node.
    usesurrogate : {0, 1, 2}, default 2
        A row that lacks the split's variable stops (0), follows a surrogate or else stops (1), or follows
        a surrogate or else the majority (2).
    xval : int or sequence, default 10
        The number of cross-validation folds, 0 for none, or a fold label of any kind for each row.
    surrogatestyle : {0, 1}, default 0
        Rank surrogates by their agreement over all rows (0), or over the rows where they are present (1).
    maxdepth : int, default 30
        The depth of the deepest node, up to 62. The root is at 0.

    Returns
    -------
    Control
        The checked settings, for ``rpart``'s argument ``control``.

    Raises
    ------
    ValueError
        If a setting is not a number, or is out of its range.
    TypeError
        If a setting is unknown.

    See Also
    --------
    rpart : Grow a tree with these settings.
    prune : Raise ``cp`` after growing.

    References
    ----------
    Therneau, T. and Atkinson, E. An Introduction to Recursive Partitioning Using the RPART Routines. A
    vignette of R's package rpart.

    Examples
    --------
    >>> from pyrpart import rpart_control
    >>> rpart_control(minsplit=10).minbucket
    3
    """
    values = (minsplit, minbucket, cp, maxcompete, maxsurrogate, usesurrogate, xval, surrogatestyle, maxdepth)
    return make_control(dict(zip(NAMES, values, strict=True), **misspelt))
