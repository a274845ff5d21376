"""R's ``set.seed``, ``sample``, ``runif`` and ``rnorm``, on one shared stream."""

import math
from collections.abc import Iterable, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.arrays import Floats
from pyrpart.errors import keywords
from pyrpart.rbase.stream import Stream

#: R's limit on the population of ``sample``.
_MAX_POPULATION = 4.5e15

_shared = Stream()


def stream_for(seed: int | None) -> Stream:
    """The shared stream for None, and otherwise a private one with the same kind of sampler."""
    return _shared if seed is None else Stream(seed, _shared.sample_kind)


@keywords()
def set_seed(seed: int | None, sample_kind: str | None = None) -> None:
    """Start the stream that R's ``set.seed`` starts.

    ``sample``, ``runif``, ``rnorm`` and the folds of ``rpart`` draw from it. NumPy's streams are not touched.

    Parameters
    ----------
    seed : int or None
        None starts again at random.
    sample_kind : {"Rejection", "Rounding"}, optional
        ``"Rounding"`` is the sampler of R before 3.6. As in R, the choice lasts until it is changed.

    Examples
    --------
    >>> from pyrpart import sample, set_seed
    >>> set_seed(42)
    >>> sample(10, 3).tolist()
    [1, 5, 10]
    """
    global _shared
    kind = "Rejection" if sample_kind == "default" else sample_kind or _shared.sample_kind
    _shared = Stream(seed, kind)


def _count(name: str, value: Any) -> int:
    """A count, truncated as R truncates ``0.7 * nrow(d)``."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a number that is 0 or more, not {value!r}.")
    return int(float(value))


def _population(x: Any) -> Any:
    """What to draw from: a range, a NumPy array or a pandas column."""
    if isinstance(x, Real):
        if not 0 <= float(x) <= _MAX_POPULATION:
            raise ValueError(f"x must be a number from 0 to 4.5e15, or the items to draw from, not {x!r}.")
        return range(1, int(float(x)) + 1)
    if isinstance(x, range | pd.Series | pd.Index | pd.Categorical):
        return x
    if isinstance(x, Iterable) and not isinstance(x, str | Set | dict) and np.ndim(x) == 1:  # type: ignore[arg-type]
        return np.asarray(x)
    raise TypeError(
        f"x must be a number or a one-dimensional sequence, not this {type(x).__name__}. "
        "To draw rows of a table, use data.iloc[sample(range(len(data)), size)]."
    )


def _weights(prob: ArrayLike, n: int, needed: int) -> Floats:
    weights = np.asarray(prob, dtype=np.float64)
    if weights.shape != (n,):
        raise ValueError(f"prob must have one entry for each of the {n} items, but has {weights.size}.")
    if not (np.isfinite(weights.sum()) and (weights >= 0).all()):
        raise ValueError("prob must hold finite numbers that are 0 or more.")
    if np.count_nonzero(weights) < needed:
        raise ValueError(f"prob has too few positive probabilities: this draw needs at least {needed}.")
    return weights


@keywords()
def sample(x: Any, size: float | None = None, replace: bool = False, prob: ArrayLike | None = None) -> Any:
    """Draw what R's ``sample`` draws.

    Parameters
    ----------
    x : int or sequence
        A number ``n`` stands for 1 to ``n``, as in R. For Python positions pass ``range(n)``.
        A sequence always stands for its items, even if it has only one.
    size : int, optional
        How many to draw, by default as many as there are. A fraction is dropped.
    replace : bool, default False
        Whether an item may be drawn again.
    prob : array-like, optional
        A weight for each item.

    Returns
    -------
    numpy.ndarray
        Or, if ``x`` is a pandas Series, Index or Categorical, one of those.

    Examples
    --------
    >>> from pyrpart import sample, set_seed
    >>> set_seed(1)
    >>> sample(10, 4).tolist()
    [9, 4, 7, 1]
    >>> set_seed(1)
    >>> sample(range(10), 4).tolist()
    [8, 3, 6, 0]
    """
    items = _population(x)
    n = len(items)
    count = n if size is None else _count("size", size)
    if count and not n:
        raise ValueError("x has no items to draw from.")
    if count > n and not replace:
        raise ValueError(
            f"cannot take a sample of {count} from a population of {n}. Lower size, or pass replace=True."
        )
    weights = None if prob is None else _weights(prob, n, 1 if replace else max(count, 1))
    drawn = _shared.positions(n, count, bool(replace), weights)
    return items.start + items.step * drawn if isinstance(items, range) else items.take(drawn)


def _recycled(name: str, values: ArrayLike, n: int) -> Floats:
    numbers = np.asarray(values, dtype=np.float64)
    if not (numbers.size or n == 0) or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be one or more finite numbers.")
    return np.full(n, numbers) if numbers.ndim == 0 else np.resize(numbers, n)


@keywords()
def runif(n: int, min: ArrayLike = 0.0, max: ArrayLike = 1.0) -> Floats:
    """Draw the uniform numbers that R's ``runif`` draws.

    Parameters
    ----------
    n : int
        How many.
    min, max : float or array-like
        The bounds, repeated to length ``n``.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyrpart import runif, set_seed
    >>> set_seed(1)
    >>> runif(2).round(7).tolist()
    [0.2655087, 0.3721239]
    """
    n = _count("n", n)
    values = _recycled("min", min, n)
    width = _recycled("max", max, n) - values
    if (width < 0).any():
        raise ValueError("max must not be below min.")
    # R draws nothing for a value that cannot vary.
    values[width > 0] += width[width > 0] * _shared.uniform(int(np.count_nonzero(width)))
    return values


@keywords()
def rnorm(n: int, mean: ArrayLike = 0.0, sd: ArrayLike = 1.0) -> Floats:
    """Draw the normal numbers that R's ``rnorm`` draws.

    Parameters
    ----------
    n : int
        How many.
    mean, sd : float or array-like
        The mean and standard deviation, repeated to length ``n``.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyrpart import rnorm, set_seed
    >>> set_seed(1)
    >>> rnorm(2).round(7).tolist()
    [-0.6264538, 0.1836433]
    """
    n = _count("n", n)
    values = _recycled("mean", mean, n)
    spread = _recycled("sd", sd, n)
    if (spread < 0).any():
        raise ValueError("sd must be 0 or more.")
    values[spread > 0] += spread[spread > 0] * _shared.normal(int(np.count_nonzero(spread)))
    return values
