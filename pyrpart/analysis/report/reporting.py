"""One HTML page that describes a fit."""

import datetime
import os
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from pyrpart.analysis.cases import Cases, is_weighted, refuse_lone_weights
from pyrpart.analysis.evaluation import evaluate_cases
from pyrpart.analysis.leaves import cases_if_any, leaf_table, rules_at
from pyrpart.analysis.report import figures
from pyrpart.analysis.report import tables as report_tables
from pyrpart.analysis.resampling import pruning_cp
from pyrpart.analysis.results import number_texts
from pyrpart.analysis.survival import estimate_curves
from pyrpart.checks import file_to_write
from pyrpart.control import NAMES
from pyrpart.errors import keywords
from pyrpart.methods.classification import Classification
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen
from pyrpart.text.markup import MAX_NODES
from pyrpart.text.summary import summary

_LEVEL = 0.95
_KINDS = {
    "class": "Classification tree",
    "anova": "Regression tree",
    "poisson": "Rate tree",
    "exp": "Survival tree",
    "user": "Tree",
}
#: The metrics that head the page.
_HEADLINES = ("accuracy", "auc", "rmse", "r2", "concordance", "deviance_explained")


def _settings(fit: Model) -> dict[str, str]:
    settings = {name: f"{fit.control[name]:g}" for name in NAMES if name != "xval"}
    settings["xval"] = str(fit.control.xval) if isinstance(fit.control.xval, int) else "given folds"
    method = fit.splitter
    if isinstance(method, Classification):
        settings["split"] = method.split
        if not method.prior_from_data:
            pairs = zip(method.levels, method.prior, strict=True)
            settings["priors"] = ", ".join(f"{level} {prior:.3g}" for level, prior in pairs)
    elif fit.method != "user":
        settings |= {name: str(value).removesuffix(".0") for name, value in (method.parms or {}).items()}
    if (cp := pruning_cp(fit)) > -np.inf:
        settings["pruned at cp"] = f"{cp:.3g}"
    return settings


def _data_part(fit: Model, newdata: Any, unseen: Unseen) -> dict[str, Any]:
    method, tree = fit.splitter, fit.tree
    part = {
        "predictors": report_tables.predictor_rows(fit, newdata, unseen),
        "settings": _settings(fit),
        "total_weight": number_texts(tree.wt[0])[0] if is_weighted(tree) else None,
        "incomplete": fit.training and int(np.isnan(fit.training.frame.x).any(axis=0).sum()),
    }
    if isinstance(method, Classification) and len(method.levels) <= report_tables.MOST_CLASSES:
        part["classes"] = dict(zip(method.levels, tree.value[0, 1:] / tree.wt[0], strict=False))
        if (method.loss != 1 - np.eye(len(method.loss))).any():
            part["losses"] = dict(zip(method.levels, method.loss, strict=True))
    return part


def _tree_part(fit: Model) -> dict[str, Any]:
    top, depth, whole = figures.tree_pictures(fit)
    marks = report_tables.marked_sizes(fit)
    return {
        "tree_picture": top,
        "depth_drawn": depth,
        "whole_picture": whole,
        "marks": marks,
        "stranded": int(fit.tree.n[0] - fit.tree.n[fit.tree.is_leaf].sum()),
        "sizes": report_tables.size_rows(fit, marks),
        "size_picture": figures.size_picture(fit, marks.get("own")) if "min" in marks else None,
        "importance_picture": figures.importance_picture(fit) if any(fit.importance.values()) else None,
    }


def _leaf_part(fit: Model, cases: Cases | None) -> dict[str, Any]:
    if fit.method == "user":
        shown = np.flatnonzero(fit.tree.is_leaf)
        table = rules_at(fit, shown).to_frame()
        table["n"], table["share"] = fit.tree.n[shown], fit.tree.wt[shown] / fit.tree.wt[0]
        table = table.assign(prediction=fit.tree.value[shown, 0], observed=np.nan, lower=np.nan, upper=np.nan)
    else:
        table = leaf_table(fit, cases, _LEVEL, None)
    part = {"leaves": report_tables.leaf_rows(table), "leaf_count": len(table), "cases": cases}
    if cases is not None and cases.frame.response.kind == "surv":
        part["survival_picture"] = figures.survival_picture(estimate_curves(fit, cases))
    return part


def _quality_part(fit: Model, cases: Cases) -> dict[str, Any]:
    scored = [cases]
    if cases.is_new and fit.training:
        scored.insert(0, Cases(fit.training.frame, fit.training.position, is_new=False))
    evaluations = [evaluate_cases(fit, each) for each in scored]
    metrics = report_tables.metric_rows(evaluations)
    return {
        "scored": scored,
        "metrics": metrics,
        "headlines": [metrics[name] for name in _HEADLINES if name in metrics],
        "confusion": fit.method == "class" and report_tables.confusion_rows(evaluations[-1]),
        "quality_picture": figures.quality_picture(evaluations[-1]),
    }


def _summary_part(fit: Model) -> dict[str, Any]:
    """A huge tree's summary stops at the complexity that leaves ``MAX_NODES`` nodes."""
    complexities = np.sort(fit.tree.complexity[~fit.tree.is_leaf])[::-1]
    cp = max(0.0, float(complexities[MAX_NODES // 2])) if len(complexities) > MAX_NODES // 2 else 0.0
    text = summary(fit, cp)
    if cp:
        rows = np.count_nonzero(fit.cp_values[:, 0] > cp) + 1
        text = replace(text, cp_columns={name: column[:rows] for name, column in text.cp_columns.items()})
    return {"summary": str(text).rstrip().split("\n\n"), "summary_cp": cp}


def _render(context: dict[str, Any]) -> str:
    import jinja2

    environment = jinja2.Environment(autoescape=True, lstrip_blocks=True)
    environment.filters |= {"percent": report_tables.percent, "commas": "{:,}".format}
    files = resources.files(__package__) / "templates"
    page, style = (files.joinpath(name).read_text("utf-8") for name in ("report.html", "report.css"))
    return environment.from_string(page).render(context, style=style).lstrip()


@keywords()
def report(
    fit: Model,
    path: str | os.PathLike[str],
    newdata: Any = None,
    *,
    title: str | None = None,
    notes: str | None = None,
    weights: Any = None,
    unseen: Unseen = "error",
) -> Path:
    """Write one HTML file that describes a fit, for someone who will not run any code.

    It has the call and the data's size and gaps, the tree, its leaves and rules, the quality of the fit,
    the choice of size, importance, and R's summary. It needs no network, prints well, and holds no rows.

    Parameters
    ----------
    fit : Rpart
    path : str or path
        The file to write or replace.
    newdata : DataFrame, optional
        Rows with their response, on which to judge the fit and its leaves. By default the training rows
        are used, and the report says so.
    title : str, optional
    notes : str, optional
        Your own words, shown under the title as plain text. A blank line starts a paragraph.
    weights, unseen
        For ``newdata``, as in ``evaluate``.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> import tempfile
    >>> from pyrpart import datasets, report, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     "Classification tree for Kyphosis" in report(fit, f"{folder}/fit.html").read_text("utf-8")
    True
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"path must name the file to write, not be a {type(path).__name__}. Data goes in newdata=."
        )
    file = file_to_write(path)
    refuse_lone_weights(newdata, weights)
    if fit.method == "user" and newdata is not None:
        raise ValueError("A user-written method does not say how to score newdata. Leave it out.")
    cases = None if fit.method == "user" else cases_if_any(fit, newdata, weights, unseen)

    context = {"fit": fit, "kind": _KINDS[fit.method], "title": title, "date": datetime.date.today()}
    context["notes"] = str(notes).split("\n\n") if notes else []
    with figures.house_style():
        context |= _data_part(fit, newdata, unseen) | _tree_part(fit) | _leaf_part(fit, cases)
        context |= _summary_part(fit) | (_quality_part(fit, cases) if cases else {})
    file.write_bytes(_render(context).encode())
    return file
