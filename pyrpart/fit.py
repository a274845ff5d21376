"""The fit object: R's fields, and each verb as a method."""

from typing import Any

import numpy as np
import pandas as pd

from pyrpart.model import tables
from pyrpart.model.model import Model
from pyrpart.model.predict import predict, residuals
from pyrpart.model.prune import prune, snip_rpart
from pyrpart.model.xpred import xpred_rpart
from pyrpart.rbase.calls import wrap_call


class Rpart(Model):
    """A fitted tree, as ``rpart``, ``load`` and ``read_rds`` return it.

    It never changes: each field is a fresh table, and verbs such as ``prune`` return a new fit. Every
    function that takes a fit is also a method.

    Examples
    --------
    >>> from pyrpart import datasets, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> fit.frame.loc[1, ["var", "n"]].tolist()
    ['Start', 81]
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
        doc="For each factor split and level, both from 1: 1 goes left, 3 right, 2 is absent. None if there is none.",
    )
    cptable = property(
        tables.cp_table, doc="The nested subtrees, from 1: CP, nsplit, rel error, xerror and xstd."
    )
    variable_importance = property(tables.importance_table, doc="By variable, largest first.")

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
    def call(self) -> str:
        """The call in R's syntax, with R's line breaks."""
        return wrap_call(self.call_text)

    @property
    def x(self) -> pd.DataFrame:
        """The training predictors as numbers, with levels coded from 1."""
        frame = self.require_training("x").frame
        return pd.DataFrame(frame.x.T, frame.index, [each.label for each in self.variables], copy=True)

    @property
    def y(self) -> pd.Series | pd.DataFrame:
        """The training response as the method saw it: less any offset, as class numbers, or with its exposure."""
        frame = self.require_training("y").frame
        values = self.splitter.response(frame)
        if values.ndim == 1:
            return pd.Series(values, frame.index, np.int64 if self.method == "class" else None, copy=True)
        return pd.DataFrame(
            values, frame.index, None if self.method == "user" else ["exposure", "events"], copy=True
        )

    predict = predict
    residuals = residuals
    prune = prune
    snip = snip_rpart
    xpred = xpred_rpart

    def __getattr__(self, name: str) -> Any:
        import functools

        import pyrpart

        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(
            getattr(pyrpart, {"rules": "rpart_rules", "plot": "rpart_plot"}.get(name, name)), self
        )

    def __repr__(self) -> str:
        from pyrpart.text.listing import tree_text

        return tree_text(self)
