"""The fit object: R's fields."""

from typing import Any

import numpy as np
import pandas as pd

from pyrpart.errors import suggestion
from pyrpart.model import tables
from pyrpart.verbs import Verbs


class Rpart(Verbs):
    """A fitted tree, as ``rpart``, ``load`` and ``read_rds`` return it.

    It never changes: each field is a fresh table, and verbs such as ``prune`` return a new fit. Every
    function that takes a fit is also a method.

    Examples
    --------
    >>> from pyrpart import datasets, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> fit.frame["n"].to_dict()
    {1: 81, 2: 62, 4: 29, 5: 33, 10: 12, 11: 21, 22: 14, 23: 7, 3: 19}
    """

    frame = property(
        tables.frame_table,
        doc="A row for each node, by number: var, n, wt, dev, yval, complexity, ncompete and nsurrogate.",
    )
    yval2 = property(tables.yval2_table, doc="All of each node's values, or None if it has only ``yval``.")
    splits = property(
        tables.splits_table,
        doc="Each node's primary, competing and surrogate splits: count, ncat, improve, index and adj.",
    )
    csplit = property(
        tables.csplit_table,
        doc="By factor split and level, both from 1: 1 goes left, 3 right, 2 is absent. None without any.",
    )
    variable_importance = property(tables.importance_table, doc="By variable, largest first.")

    @property
    def cptable(self) -> pd.DataFrame:
        """The nested subtrees, from 1: CP, nsplit, rel error, xerror and xstd."""
        return self.cp_table.to_frame()

    @property
    def where(self) -> pd.Series:
        """The number of the node where each training row ended."""
        training = self.require_training("where")
        return pd.Series(self.tree.number[training.position], training.frame.index)

    @property
    def parms(self) -> Any:
        """The method's parameters, with their defaults filled in."""
        return self.splitter.parms

    @property
    def x(self) -> pd.DataFrame:
        """The training predictors as numbers, with levels coded from 1."""
        frame = self.require_training("x").frame
        return pd.DataFrame(frame.x.T, frame.index, [each.label for each in self.variables], copy=True)

    @property
    def y(self) -> pd.Series | pd.DataFrame:
        """The response as the method saw it: less any offset, as class numbers, or with its exposure."""
        frame = self.require_training("y").frame
        values = self.splitter.response(frame)
        if values.ndim == 1:
            return pd.Series(values, frame.index, np.int64 if self.splitter.has_classes else None, copy=True)
        columns = ["exposure", "events"] if self.splitter.has_events else None
        return pd.DataFrame(values, frame.index, columns, copy=True)

    @property
    def model(self) -> pd.DataFrame:
        """R's model frame: the training rows' response and predictors, with factors as categories."""
        return tables.model_table(self.require_training("model").frame)

    # Like the verbs, the code that writes text is imported only once it is needed.
    def __repr__(self) -> str:
        from pyrpart.text.listing import tree_text

        return tree_text(self)

    def _repr_html_(self) -> str:
        from pyrpart.text.display import fit_html

        return fit_html(self)

    def __getattr__(self, name: str) -> Any:
        # Python also comes here when a property raises AttributeError. Asking again shows that error.
        if hasattr(type(self), name):
            return object.__getattribute__(self, name)
        public = [] if name.startswith("_") else [each for each in dir(self) if not each.startswith("_")]
        raise AttributeError(f"A fit has no field or method {name!r}.{suggestion(name, public)}")
