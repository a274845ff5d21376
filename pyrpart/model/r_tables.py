"""R's tables, built from a model's arrays."""

from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats, Ints
from pyrpart.formula import ModelFrame
from pyrpart.model.model import Model
from pyrpart.model.router import runs


def _labels(fit: Model) -> np.ndarray:
    return np.array([*(variable.label for variable in fit.variables), "<leaf>"], object)


def frame_table(fit: Model) -> pd.DataFrame:
    tree = fit.tree
    var = np.full(len(tree), -1)
    var[~tree.is_leaf] = tree.primary_vars
    columns = {
        "var": _labels(fit)[var],
        "n": tree.n,
        "wt": tree.wt,
        "dev": tree.dev,
        "yval": tree.value[:, 0].astype(np.int64 if fit.splitter.has_classes else np.float64),
        "complexity": tree.complexity,
        "ncompete": tree.ncompete,
        "nsurrogate": tree.nsurrogate,
    }
    return pd.DataFrame(columns, pd.Index(tree.number, copy=True))


def yval2_table(fit: Model) -> pd.DataFrame | None:
    if fit.tree.value.shape[1] == 1:
        return None
    index = pd.Index(fit.tree.number, copy=True)
    return pd.DataFrame(fit.tree.value, index, fit.splitter.value_names, copy=True)


def _csplit_order(fit: Model) -> Ints:
    """The factor splits in the order of ``csplit``. Until a tree is cut back, ordered factors come last."""
    splits = fit.tree.splits
    factors = np.flatnonzero(np.isnan(splits.cut))
    late = np.array([each.kind == "ordered" and not fit.tree.snipped for each in fit.variables])
    return factors[np.argsort(late[splits.var[factors]], kind="stable")]


def splits_table(fit: Model) -> pd.DataFrame:
    splits = fit.tree.splits
    index = splits.cut.copy()
    factors = _csplit_order(fit)
    index[factors] = np.arange(1, len(factors) + 1)
    columns = {
        "count": splits.count,
        "ncat": splits.ncat,
        "improve": splits.improve,
        "index": index,
        "adj": splits.adj,
    }
    return pd.DataFrame(columns, _labels(fit)[splits.var])


def csplit_table(fit: Model) -> pd.DataFrame | None:
    splits = fit.tree.splits
    factors = _csplit_order(fit)
    if not len(factors):
        return None
    widths = splits.ncat[factors]
    kinds = {"factor", *(fit.variables[var].kind for var in np.unique(splits.var[factors]))}
    most = max(len(each.levels) for each in fit.variables if each.kind in kinds or fit.tree.snipped)
    table = np.full((len(factors), most), 2, np.int8)
    table[np.arange(table.shape[1]) < widths[:, None]] += splits.sides[runs(splits.start[factors], widths)]
    return pd.DataFrame(table, pd.RangeIndex(1, len(table) + 1), pd.RangeIndex(1, table.shape[1] + 1))


def importance_table(fit: Model) -> pd.Series:
    importance = fit.importance_by_var
    return pd.Series(list(importance.values()), _labels(fit)[list(importance)], np.float64)


def model_table(frame: ModelFrame) -> pd.DataFrame:
    def column(values: Floats, levels: Any, ordered: bool) -> Any:
        if not len(levels):
            return values
        return pd.Categorical.from_codes(np.nan_to_num(values).astype(np.int64) - 1, levels, ordered)

    response = frame.response
    columns = {}
    for part, values in enumerate(response.values.reshape(len(frame.index), -1).T, 1):
        name = response.label if response.values.ndim == 1 else f"{response.label}[, {part}]"
        columns[name] = column(values, () if response.labels is None else response.labels, response.ordered)
    for variable, values in zip(frame.recipe.variables, frame.x, strict=True):
        columns[variable.label] = column(values, variable.levels, variable.kind == "ordered")
    extras = {"(offset)": frame.offset, "(weights)": frame.weights}
    columns.update({name: values for name, values in extras.items() if values is not None})
    return pd.DataFrame(columns, frame.index, copy=True)
