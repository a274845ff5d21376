"""The fit object, with R's fields and each verb as a method, and the functions that open a saved one."""

import os
from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyrpart.common.errors import import_extra, keywords, suggestion
from pyrpart.model import r_tables as tables
from pyrpart.model.model import Model


class _Verb:
    """One of the package's functions as a method, imported when it is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return getattr(import_module("pyrpart"), self._name).__get__(instance, owner)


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


# Opening saved fits: pyrpart's own, and R's. The readers are imported only once they are needed.


def _as_fit(model: Model) -> Rpart:
    return Rpart(**{each.name: getattr(model, each.name) for each in fields(model)})


@keywords()
def load(path: str | os.PathLike[str]) -> Rpart:
    """Read a fit that ``fit.save`` wrote.

    It runs no code from the file, and refuses one that has been cut short or edited.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Rpart
        It predicts, prints, prunes and plots as the saved fit did, but holds no training rows.

    Raises
    ------
    ValueError
        If the file is not a model file, is over 1 GiB, was cut short or edited, or is of a newer format.
    OSError
        If the file cannot be read.

    See Also
    --------
    save : Write the file.
    read_rds : Read a tree that R saved.

    Notes
    -----
    ``load`` checks the checksum, and then the tree's structure. A change of spacing, key order, line endings
    or Unicode encoding is not an edit. The checksum catches accidents, and is not a signature.

    Examples
    --------
    >>> import tempfile
    >>> from pyrpart import datasets, load, rpart
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rpart("Kyphosis ~ .", datasets.load("kyphosis")).save(f"{folder}/fit.json")
    ...     fit = load(f"{folder}/fit.json")
    >>> fit.predict({"Start": 5}, type="class").tolist()
    ['present']
    """
    from pyrpart.exchange.model_files import read_model

    return _as_fit(read_model(path))


@keywords()
def read_rds(
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    times: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Rpart:
    """Read a fit that R saved with ``saveRDS`` or ``save``.

    It may be a result of ``rpart`` or of caret's ``train``, or a fit or workflow of tidymodels. ``predict``
    takes the raw data, and rebuilds dummy columns. It needs the ``rds`` extra but not R, and runs no code
    from the file.

    Parameters
    ----------
    path : str or path
    name : str, optional
        Which fit to take if the file holds several: an object's name, or a path such as ``"models$tree"``.
        A tree inside another package's object, such as an mlr3 pipeline, is read only if it is named.
    times : dict, optional
        By predictor: ``"date"``, ``"datetime"``, or a duration's unit (``"secs"``, ``"mins"``, ``"hours"``,
        ``"days"`` or ``"weeks"``). R records these only with ``model = TRUE``. Dates and date-times are told
        apart by their cuts, so only a duration needs to be named.
    encoding : str, optional
        The encoding of the R that saved the file, such as ``"cp1252"``. Files from R 3.6 on record it.

    Returns
    -------
    Rpart
        It predicts, prints, prunes and plots as R's fit does, but holds no training rows.

    Raises
    ------
    ValueError
        If the file is damaged or has no tree. Also if it has several, or one inside a wrapper that may change
        the data, and ``name`` is not given. The message lists the names.

    See Also
    --------
    load : Reads pyrpart's own files.

    Notes
    -----
    The file may be compressed with gzip, bzip2, xz or zstd, and may have up to 1 GiB once decompressed. One
    saved with ``ascii = TRUE`` has only 16 digits of each number. As in R, Latin-1 is read as CP1252. A file
    from before R 3.6, or saved with ``version = 2``, names no encoding, and is read as UTF-8 by default.

    - With ``model = TRUE`` or ``x = TRUE``, R records which predictors are whole numbers, or only 0 and 1.
      Without either, rules and pictures show ``n < 2.5`` and ``flag < 0.5``, not ``n < 3`` and ``flag = 0``.
    - Date-times show in UTC.
    - In a factor from ``addNA``, missing values are a level. It prints as ``NA``, or as ``<NA>`` beside a
      level that is the text "NA".
    - The prior counts as the default if it equals the classes' shares and the call names none. Otherwise
      ``evaluate`` and ``leaf_report`` reweight new data to it.
    - The last bits of an ordered factor's contrasts are taken from the training rows in the file. If a cut
      depends on bits that the file lacks, you must compute that column in R.

    Examples
    --------
    >>> from pyrpart import read_rds
    >>> fit = read_rds("kyphosis.rds")  # doctest: +SKIP
    >>> fit.predict({"Start": 5}, type="class").tolist()  # doctest: +SKIP
    ['present']
    """
    import_extra("rdata", "rds", "read_rds()")
    from pyrpart.exchange.rds.read_rds import read_rds_model

    return _as_fit(read_rds_model(path, name, times, encoding))
