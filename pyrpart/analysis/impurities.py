"""The impurity of a set of class labels."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.errors import keywords, match_choice
from pyrpart.formula.columns import read_column
from pyrpart.formula.rows import checked_weights, read_weights
from pyrpart.formula.sources import Sources


@keywords()
def impurity(y: Any, split: str = "gini", *, base: float | None = None, weights: Any = None) -> float:
    """The Gini index or the entropy of some labels. It is 0 if they are all the same, or there are none.

    Parameters
    ----------
    y : array-like
        Labels of any kind. Missing ones are left out.
    split : {"gini", "information"}, default "gini"
        One minus the sum of the classes' squared shares, or their entropy, for which ``"entropy"`` is
        another name.
    base : float, optional
        The base of the entropy's logarithm: 2 gives bits. By default it is in nats, as in ``rpart``.
    weights : array-like, optional

    Examples
    --------
    >>> from pyrpart import impurity
    >>> impurity(["yes", "yes", "no", "no"]), impurity([0, 1, 2, 3], "information", base=2)
    (0.5, 2.0)
    """
    gini = match_choice("split", split, ("gini", "information", "entropy")) == "gini"
    if base is not None and (gini or not isinstance(base, Real) or not 1 < base < math.inf):
        raise ValueError(f'base must be a number above 1, and needs split="information". It is {base!r}.')
    if isinstance(y, str) or not hasattr(y, "__len__"):
        raise TypeError(f"y must be a sequence of labels, such as a column, not {y!r}.")
    labels = read_column(y, "y")
    if labels.parts:
        raise ValueError(f"y must be one column of labels, and it has {len(labels.parts)}.")
    present = np.flatnonzero(~labels.missing)
    if not len(present):
        return 0.0
    if weights is not None:
        index = y.index if isinstance(y, pd.Series) else pd.RangeIndex(len(labels))
        weights = checked_weights(
            read_weights(weights, Sources(None, {}), index).take(present), index[present]
        )
    counts = np.bincount(pd.factorize(labels.values[present])[0], weights)
    shares = counts[counts > 0] / counts.sum()
    if gini:
        return math.fsum(shares * (1 - shares))
    # Bits have a logarithm of their own, which rounds once where a change of base would round twice.
    log, per_unit = (math.log2, 1.0) if base == 2 else (math.log, math.log(base or math.e))
    return math.fsum(-share * log(share) for share in shares.tolist()) / per_unit + 0.0
