"""The fit object: R's fields, and each function that takes a fit as a method."""

from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.common.errors import suggestion
from pyrpart.model import r_tables as tables
from pyrpart.model.model import Model


class _Verb:
    """One of the package's functions as a method, imported when it is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _function(self) -> Any:
        return getattr(import_module("pyrpart"), self._name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._function.__get__(instance, owner)


class _Functions:
    def __getattr__(self, name: str) -> _Verb:
        return _Verb(name)


# Editors and type checkers see the functions themselves.
if TYPE_CHECKING:
    import pyrpart as functions
else:
    functions = _Functions()


class Verbs(Model):
    """A model with every verb as a method."""

    predict = functions.predict
    rpart_predict = functions.rpart_predict
    residuals = functions.residuals
    prune = functions.prune
    force_split = functions.force_split
    snip = snip_rpart = functions.snip_rpart
    xpred = xpred_rpart = functions.xpred_rpart

    print = functions.print_rpart
    summary = functions.summary
    printcp = functions.printcp
    rules = rpart_rules = functions.rpart_rules
    path = path_rpart = functions.path_rpart
    labels = functions.labels

    plot = rpart_plot = functions.rpart_plot
    prp = functions.prp
    fancy_rpart_plot = functions.fancy_rpart_plot
    plot_rpart = functions.plot_rpart
    text_rpart = functions.text_rpart
    post = functions.post
    plotcp = functions.plotcp
    rsq = rsq_rpart = functions.rsq_rpart
    meanvar = functions.meanvar
    plot_party = functions.plot_party
    plot_partition = functions.plot_partition
    plot_importance = functions.plot_importance

    candidate_splits = functions.candidate_splits
    compare_survival = functions.compare_survival
    cross_validate = functions.cross_validate
    depth_curve = functions.depth_curve
    evaluate = functions.evaluate
    explore = functions.explore
    gains = functions.gains
    leaf_report = functions.leaf_report
    plot_survival = functions.plot_survival
    report = functions.report
    stability = functions.stability
    survival_curves = functions.survival_curves

    save = functions.save
    to_dot = functions.to_dot
    to_sql = functions.to_sql


_DOCUMENTED_IN_MODEL = (
    "call",
    "call_text",
    "control",
    "forced",
    "groups",
    "grown_cp_table",
    "method",
    "seed",
    "variable_labels",
    "weights_are_counts",
)
#: What to write in place of a natural guess, or of what R does with a fit.
_INSTEAD = {
    "cp_table": "Did you mean 'cptable'?",
    "importance": "Did you mean 'variable_importance'?",
    "update": "Call rpart() again with the changed arguments. To raise cp alone, use fit.prune(cp).",
    "as_party": 'Draw it with fit.plot_party(). For each row\'s leaf, use fit.predict(data, type="node").',
    "var_imp": "Use pyrpart.caret.var_imp(fit).",
    "text": "fit.text_rpart() draws the tree with its labels, as plot(fit); text(fit) does in R.",
    **dict.fromkeys(("fitted", "fitted_values"), "fit.predict() gives the training rows' predictions."),
    **dict.fromkeys(("formula", "terms"), "fit.call has the formula, and fit.model the columns it makes."),
    **dict.fromkeys(("xlevels", "ylevels", "ordered"), "The factors in fit.model have the levels."),
    "na_action": "The rows that were dropped are data.index.difference(fit.where.index).",
    "final_model": "That is a field of a result of caret.train(). This is already the tree.",
}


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
        return self.subtrees.to_frame()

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
        from pyrpart.text.printouts import tree_text

        return tree_text(self)

    def _repr_html_(self) -> str:
        from pyrpart.text.printouts import fit_html

        return fit_html(self)

    def __dir__(self) -> list[str]:
        """What the manual documents. The rest of ``Model`` is the package's own."""
        own = [name for name in (*vars(Verbs), *vars(Rpart)) if not name.startswith("_")]
        return [*own, *_DOCUMENTED_IN_MODEL]

    def __getattr__(self, name: str) -> Any:
        # Python also comes here when a property raises AttributeError. Asking again shows that error.
        if hasattr(type(self), name):
            return object.__getattribute__(self, name)
        public = [] if name.startswith("_") else dir(self)
        hint = f" {_INSTEAD[name]}" if name in _INSTEAD else suggestion(name, public)
        # With no name of its own, Python would add its guess from the spelling to the traceback.
        raise AttributeError(f"A fit has no field or method {name!r}.{hint}", name="")
