"""R's random numbers: ``set.seed``, ``sample``, ``runif`` and ``rnorm``."""

import math
import secrets
import threading
from collections.abc import Callable, Iterable, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import keywords, match_choice
from pyrpart.kernels import mersenne_twister as twister


class Stream:
    """The numbers that R draws after ``set.seed(seed, sample.kind=sample_kind)``.

    Threads may share a stream. Without a seed it starts at random.

    >>> Stream(1).folds(6, 3).tolist()
    [1, 1, 3, 3, 2, 2]
    """

    def __init__(self, seed: int | None = None, sample_kind: str = "Rejection") -> None:
        self.sample_kind = match_choice("sample_kind", sample_kind, ("Rejection", "Rounding"))
        self._rounding = self.sample_kind == "Rounding"
        self._lock = threading.RLock()
        if not (seed is None or (isinstance(seed, int | Real) and abs(seed) < 1 << 31)):
            raise ValueError(f"seed must be a whole number between -2147483647 and 2147483647, not {seed!r}.")
        self._seed = secrets.randbits(31) if seed is None else int(seed)
        # It is filled at the first draw, so that importing the shared stream loads no compiled code.
        self._state: twister.State | None = None

    def _draw(self, kernel: Callable[..., None], *arguments: Any) -> Any:
        """Run a kernel that fills its last argument, and return that."""
        with self._lock:
            if self._state is None:
                state = np.empty(twister.STATE_SIZE, np.uint32)
                twister.set_state(state, self._seed)
                self._state = state
            kernel(self._state, *arguments)
        return arguments[-1]

    def uniform(self, n: int) -> Floats:
        """R's ``runif(n)``."""
        return self._draw(twister.fill_uniform, np.empty(n))

    def normal(self, n: int) -> Floats:
        """R's ``rnorm(n)``."""
        from statistics import NormalDist

        coarse, fine = self.uniform(2 * n).reshape(n, 2).T
        chances = (np.floor(coarse * 2**27) + fine) / 2**27
        return np.fromiter(map(NormalDist().inv_cdf, chances.tolist()), np.float64, n)

    def folds(self, n: int, k: int) -> NDArray[np.unsignedinteger]:
        """R's ``sample(rep(1:k, length=n))``, as bytes if they will do, since those stay in the cache."""
        k = min(k, n) or 1
        dtype, take = (np.uint8, twister.take_bytes) if k < 256 else (np.uint32, twister.take_rows)
        labels = np.frombuffer(bytearray(np.arange(1, k + 1, dtype=dtype)) * (n // k + 1), dtype, n)
        return self._draw(take, labels, self._rounding, np.empty(n, dtype))

    def positions(self, n: int, size: int, replace: bool = False, prob: Floats | None = None) -> Ints:
        """R's ``sample.int(n, size, replace, prob) - 1``, for arguments that have been checked."""
        if prob is not None:
            return self._weighted(prob / np.cumsum(prob)[-1], size, replace)
        if replace or size < 2:
            return self._draw(twister.fill_positions, n, self._rounding, np.empty(size, np.int64))
        # For a few of very many items R makes no list of them all, but draws again after a repeat.
        if n > 10**7 and size <= n / 2:
            seen: dict[int, None] = {}
            with self._lock:
                while len(seen) < size:
                    seen.update(dict.fromkeys(self.positions(n, size - len(seen), replace=True).tolist()))
            return np.fromiter(seen, np.int64, size)
        if n >= 1 << 32:
            raise ValueError("cannot take over half of 4,294,967,296 or more items without replacement.")
        pool = np.arange(n, dtype=np.uint32)
        return self._draw(twister.take_rows, pool, self._rounding, np.empty(size, np.uint32)).astype(np.int64)

    def _weighted(self, chances: Floats, size: int, replace: bool) -> Ints:
        n = len(chances)
        out = np.empty(size, np.int64)
        # R turns to Walker's method when over 200 items have a tenth of an equal share or more.
        if replace and np.count_nonzero(n * chances > 0.1) > 200:
            return self._draw(twister.fill_from_aliases, *_alias_table(chances), self._rounding, out)
        items = np.arange(n, dtype=np.int64)
        twister.sort_descending(chances, items)
        if replace:
            return items[np.searchsorted(np.cumsum(chances)[:-1], self.uniform(size))]
        return self._draw(twister.take_weighted, chances, items, out)


def _alias_table(chances: Floats) -> tuple[Floats, Ints]:
    """Walker's table: each position that is short of an equal share borrows from one that has more."""
    shares = chances * len(chances)
    short = np.flatnonzero(shares < 1).tolist()
    lenders = np.flatnonzero(shares >= 1).tolist()
    keep = shares.tolist()
    alias = list(range(len(chances)))
    for borrower in short:
        if not lenders:
            break
        alias[borrower] = lenders[-1]
        keep[lenders[-1]] += keep[borrower] - 1
        if keep[lenders[-1]] < 1:
            short.append(lenders.pop())
    return np.array(keep), np.array(alias, np.int64)


#: R's limit on the population of ``sample``.
_MAX_POPULATION = 4.5e15

_shared = Stream()


def stream_for(seed: int | None) -> Stream:
    """The shared stream for None, and otherwise a private one with the same kind of sampler."""
    return _shared if seed is None else Stream(seed, _shared.sample_kind)


_ONE_GENERATOR = "Leave it out. Only R's defaults, Mersenne-Twister and Inversion, are here."


@keywords(instead=dict.fromkeys(("kind", "normal_kind"), _ONE_GENERATOR))
def set_seed(seed: int | None, sample_kind: str | None = None) -> None:
    """Start the stream that R's ``set.seed`` starts.

    ``sample``, ``runif``, ``rnorm`` and the folds of ``rpart`` draw from it. NumPy's streams are not touched.

    Parameters
    ----------
    seed : int or None
        None starts again at random.
    sample_kind : {"Rejection", "Rounding"}, optional
        ``"Rounding"`` is the sampler of R before 3.6. As in R, the choice lasts until it is changed.

    Returns
    -------
    None

    Raises
    ------
    ValueError
        If ``seed`` is outside R's range of whole numbers.

    See Also
    --------
    sample, runif, rnorm

    References
    ----------
    Matsumoto, M. and Nishimura, T. (1998). Mersenne Twister: a 623-dimensionally equidistributed uniform
    pseudo-random number generator. ACM Transactions on Modeling and Computer Simulation 8, 3-30.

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

    Raises
    ------
    ValueError
        If there are too few items, or too few with a positive ``prob``, to draw without replacement.

    See Also
    --------
    set_seed, initial_split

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

    Raises
    ------
    ValueError
        If ``max`` is below ``min``, or either is not finite.

    See Also
    --------
    set_seed, rnorm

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

    Raises
    ------
    ValueError
        If ``sd`` is negative, or it or ``mean`` is not finite.

    See Also
    --------
    set_seed, runif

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
