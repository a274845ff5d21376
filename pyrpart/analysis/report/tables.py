"""The rows of a report's tables, cut to lengths that a person would read."""

from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.evaluation import Evaluation
from pyrpart.analysis.results import MISSING, number_texts
from pyrpart.formula import Variable
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.model.prune import choose_row
from pyrpart.model.tables import cp_table

_MOST_PREDICTORS, _MOST_SIZES, _MOST_LEAVES, MOST_CLASSES = 60, 40, 200, 12

_KINDS = {"logical": "true or false", "ordered": "ordered factor", "datetime": "date and time"}
_METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "loss": "Mean loss",
    "auc": "AUC",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "r2": "R²",
    "bias": "Mean predicted less observed",
    "concordance": "Concordance",
    "deviance": "Deviance",
    "mean_deviance": "Mean deviance",
    "deviance_explained": "Deviance explained",
    "events": "Events observed",
    "expected": "Events predicted",
}
_PERCENTAGES = ("accuracy", "balanced_accuracy", "deviance_explained")
_FRACTIONS = ("auc", "r2", "concordance")

Row = dict[str, Any]


def percent(share: float) -> str:
    if not np.isfinite(share):
        return MISSING
    return "<0.1%" if 1e-12 < share < 0.0005 else f"{share:z.1%}"


def _kind(variable: Variable) -> str:
    kind = _KINDS.get(variable.kind, variable.kind)
    return f"{kind}, {len(variable.levels):,} levels" if variable.is_factor else kind


def _gaps(column: np.ndarray | None) -> str:
    if column is None:
        return MISSING
    count = np.isnan(column).sum()
    return f"{count:,} ({percent(count / len(column))})" if count else "0"


def predictor_rows(fit: Model, newdata: Any, unseen: Unseen) -> list[Row]:
    """The most important predictors first. New data need not have those that the tree never consults."""
    tree, needed = fit.tree, fit.router.needed
    splits = np.bincount(tree.splits.var[tree.primary[~tree.is_leaf]], minlength=len(fit.variables))
    new = (
        {}
        if newdata is None
        else dict(zip(needed, fit.recipe.encode(newdata, needed, unseen)[0], strict=True))
    )
    order = list(dict.fromkeys([*fit.importance, *range(len(fit.variables))]))
    return [
        {
            "name": fit.variables[var].label,
            "kind": _kind(fit.variables[var]),
            "splits": int(splits[var]),
            "is_surrogate": var in needed,
            "gaps": _gaps(fit.training.frame.x[var] if fit.training else None),
            "new_gaps": _gaps(new.get(var)),
        }
        for var in order[:_MOST_PREDICTORS]
    ]


def marked_sizes(fit: Model) -> dict[str, int]:
    """The rows of the cp table, from 0, of ``"own"``, which a snipped tree lacks, ``"min"`` and ``"1se"``."""
    table, marks = fit.cp_values, {}
    if table[-1, 1] == (~fit.tree.is_leaf).sum():
        marks["own"] = len(table) - 1
    if table.shape[1] > 3 and np.isfinite(table[:, 3]).any():
        marks |= {rule: choose_row(table[:, 3], table[:, 4], rule) for rule in ("min", "1se")}
    return marks


def size_rows(fit: Model, marks: dict[str, int]) -> list[Row]:
    """A long table is thinned, most of all among the large trees, but keeps its marked rows."""
    table = cp_table(fit)
    rows = np.arange(len(table))
    if len(rows) > _MOST_SIZES:
        rows = np.unique(
            [*(np.geomspace(1, len(rows), _MOST_SIZES).round().astype(int) - 1), *marks.values()]
        )
    return [
        {
            "cp": MISSING if np.isnan(cp) else f"{cp:#.3g}" if cp else "0",
            "splits": int(splits),
            "errors": [MISSING if np.isnan(each) else f"{each:.3f}" for each in errors],
            "marks": [name for name, marked in marks.items() if marked == row],
        }
        for row, (cp, splits, *errors) in zip(rows, table.to_numpy()[rows], strict=True)
    ]


def _together(table: pd.DataFrame, names: list[str], as_percent: bool = False) -> dict[str, list[str]]:
    """Columns on one scale, written alike."""
    values = table[names].to_numpy().T.ravel()
    texts = [*map(percent, values)] if as_percent else number_texts(values, 3)
    return {name: texts[at * len(table) : (at + 1) * len(table)] for at, name in enumerate(names)}


def _bar_places(table: pd.DataFrame, names: list[str], is_share: bool) -> np.ndarray:
    """Each value as a percentage of the way along a common axis. Long intervals run off its ends."""
    values = table[names].to_numpy()
    low, high = (0.0, 1.0) if is_share else (np.nanmin(values[:, :2]), np.nanmax(values[:, :2]))
    room = 0.0 if is_share else 0.15 * (high - low) or 1.0
    return (100 * (values - low + room) / (high - low + 2 * room)).clip(0, 100).round(1)


def leaf_rows(leaves: pd.DataFrame) -> list[Row]:
    """The largest leaves, in the order of the tree."""
    table = leaves[leaves.index.isin(leaves["share"].nlargest(_MOST_LEAVES).index)]
    is_class = "class" in leaves
    estimates = ["probability" if is_class else "prediction", "observed", "lower", "upper"]
    texts = _together(table, estimates, is_class)
    texts["estimate"] = texts.pop(estimates[0])
    for names in (["events"], ["exposure"], ["median", "median lower", "median upper"]):
        if names[0] in table:
            texts |= _together(table, names)
    for name in table.columns.intersection(["share", "adjusted"]):
        texts |= _together(table, [name], as_percent=True)
    rows = table.reset_index().assign(**texts).to_dict("records")
    for row, places in zip(rows, _bar_places(table, estimates, is_class).tolist(), strict=True):
        row["bar"] = [None if np.isnan(place) else place for place in places]
        row["clauses"] = row["rule"].replace(" >= ", " ≥ ").split(" & ")
    return rows


def _metric_texts(name: str, values: list[float], scale: float) -> list[str]:
    if name in _PERCENTAGES:
        return [*map(percent, values)]
    if name in _FRACTIONS:
        return [MISSING if np.isnan(value) else f"{value:z.3f}" for value in values]
    if name == "bias":
        # It is 0 on the training rows, but for rounding, so it takes the decimals of the RMSE.
        values = [value if abs(value) > 1e-9 * scale else 0.0 for value in values]
        return number_texts([*values, *[scale] * (len(values) + 1)], 3)[: len(values)]
    return number_texts(values, 3)


def metric_rows(evaluations: list[Evaluation]) -> dict[str, Row]:
    """By metric: its value in each evaluation, and then the root's in the last."""
    columns = [*(each.metrics for each in evaluations), evaluations[-1].baseline]
    scale = columns[-1].get("rmse", 0.0)
    return {
        name: {"label": _METRICS[name], "texts": _metric_texts(name, [each[name] for each in columns], scale)}
        for name in columns[0].index
    }


def confusion_rows(evaluation: Evaluation) -> list[Row]:
    """The commonest classes. A class that is neither observed nor predicted is left out."""
    confusion, by_class = evaluation.confusion, evaluation.by_class
    assert confusion is not None and by_class is not None
    counts = confusion.to_numpy()
    sizes = counts.sum(axis=0) + counts.sum(axis=1)
    kept = np.sort(np.argsort(-sizes, kind="stable")[: min(MOST_CLASSES, np.count_nonzero(sizes))])
    texts = np.reshape(number_texts(counts[np.ix_(kept, kept)], 3), (len(kept), -1)).tolist()
    return [
        {
            "name": confusion.index[at],
            "counts": line,
            **{name: percent(by_class[name].iloc[at]) for name in ("recall", "precision")},
        }
        for at, line in zip(kept, texts, strict=True)
    ]
