"""A model as plain values, in the layout that docs/model-files.md describes, and back."""

from typing import Any

import numpy as np

from pyrpart.checks import field, list_field, require
from pyrpart.control import NAMES, Control, make_control
from pyrpart.errors import warn
from pyrpart.exchange.storage.checks import checked
from pyrpart.exchange.storage.values import (
    plain_array,
    plain_classes,
    plain_number,
    read_classes,
    read_floats,
    read_ints,
    read_number,
)
from pyrpart.formula import Recipe
from pyrpart.methods.anova import Anova
from pyrpart.methods.base import Method
from pyrpart.methods.classification import Classification
from pyrpart.methods.poisson import Poisson
from pyrpart.methods.survival import Survival
from pyrpart.methods.user import UserWritten
from pyrpart.model.model import Model
from pyrpart.model.tree import Splits, Tree

_NODE_INTS, _NODE_FLOATS = ("number", "n", "ncompete", "nsurrogate"), ("wt", "dev", "complexity")
_SPLIT_INTS, _SPLIT_FLOATS = ("var", "count", "ncat"), ("improve", "cut", "adj")
RATE_METHODS = {"poisson": Poisson, "exp": Survival}


def _plain_method(method: Method) -> dict[str, Any]:
    plain: dict[str, Any] = {"name": method.name}
    if isinstance(method, Classification):
        plain |= {"levels": list(method.levels), "labels": plain_classes(method.labels)}
        plain |= {"prior": plain_array(method.prior), "loss": plain_array(method.loss), "split": method.split}
        plain |= {"ordered": bool(method.ordered), "prior_from_data": method.prior_from_data}
    elif isinstance(method, Poisson):
        plain |= {"shrink": method.shrink, "error": method.error}
    elif isinstance(method, UserWritten):
        plain["levels"] = list(method.levels)
        if method.summary or method.print or method.text:
            warn(
                "A model file holds no code, so the loaded model will describe its nodes in the default way, "
                "not with this method's summary, print or text. Pickle the fit to keep them."
            )
    return plain


def _read_method(saved: Any, width: int) -> Method:
    name = field(saved, "name", str)
    if name == "class":
        levels = tuple(list_field(saved, "levels", str))
        return Classification(
            levels,
            read_classes(field(saved, "labels", dict)),
            read_floats(saved, "prior"),
            read_floats(saved, "loss", len(levels)),
            field(saved, "split", str),
            field(saved, "ordered", bool),
            field(saved, "prior_from_data", bool),
        )
    if name in RATE_METHODS:
        require(field(saved, "error", str) in ("deviance", "sqrt"), "The error rule is unknown.")
        return RATE_METHODS[name](float(field(saved, "shrink", float, int)), saved["error"])
    if name == "user":
        require(width, "The nodes have no values.")
        return UserWritten(width, tuple(list_field(saved, "levels", str)))
    require(name == "anova", f"The method {name!r:.40} is unknown.")
    return Anova()


def _plain_control(control: Control) -> dict[str, Any]:
    """Fold labels belong to the training rows, so only their number is kept."""
    folds = len(set(control.xval)) if isinstance(control.xval, tuple) else control.xval
    return {name: control[name] for name in NAMES} | {"cp": plain_number(control.cp), "xval": folds}


def _read_control(saved: Any) -> Control:
    settings = {name: field(saved, name, int) for name in NAMES if name != "cp"}
    return make_control(settings | {"cp": read_number(saved.get("cp"))})


def _read_tree(nodes: Any, splits: Any) -> Tree:
    def columns(saved: Any, ints: tuple[str, ...], floats: tuple[str, ...]) -> dict[str, Any]:
        return {name: (read_ints if name in ints else read_floats)(saved, name) for name in ints + floats}

    sides = np.array(list_field(splits, "sides", int), np.int8)
    return Tree(
        **columns(nodes, _NODE_INTS, _NODE_FLOATS),
        value=read_floats(nodes, "value", len(nodes["number"])),
        splits=Splits(**columns(splits, _SPLIT_INTS, _SPLIT_FLOATS), sides=sides),
        snipped=field(nodes, "snipped", bool),
    )


def to_plain(fit: Model) -> dict[str, Any]:
    def columns(holder: object, *names: str) -> dict[str, Any]:
        return {name: plain_array(getattr(holder, name)) for name in names}

    return {
        "call": fit.call_text,
        "method": _plain_method(fit.splitter),
        "control": _plain_control(fit.control),
        "recipe": fit.recipe.to_dict(),
        "cost": plain_array(fit.cost),
        "n_omitted": int(fit.n_omitted),
        "importance": {
            "var": list(map(int, fit.importance)),
            "value": [plain_number(float(value)) for value in fit.importance.values()],
        },
        "cptable": {"rows": len(fit.cp_values), "values": plain_array(fit.cp_values)},
        "nodes": columns(fit.tree, *_NODE_INTS, *_NODE_FLOATS, "value") | {"snipped": fit.tree.snipped},
        "splits": columns(fit.tree.splits, *_SPLIT_INTS, *_SPLIT_FLOATS, "sides"),
    }


def from_plain(saved: Any) -> Model:
    """The model, once every part of it has been checked."""
    tree = _read_tree(field(saved, "nodes", dict), field(saved, "splits", dict))
    table, importance = field(saved, "cptable", dict), field(saved, "importance", dict)
    credited, credits = list_field(importance, "var", int), read_floats(importance, "value").tolist()
    require(len(set(credited)) == len(credited) == len(credits), "Each importance needs its own variable.")
    model = Model(
        tree=tree,
        cp_values=read_floats(table, "values", field(table, "rows", int)),
        importance=dict(zip(credited, credits, strict=True)),
        recipe=Recipe.from_dict(field(saved, "recipe", dict)),
        splitter=_read_method(field(saved, "method", dict), tree.value.shape[1]),
        control=_read_control(field(saved, "control", dict)),
        cost=read_floats(saved, "cost"),
        call_text=field(saved, "call", str),
        n_omitted=field(saved, "n_omitted", int),
        training=None,
    )
    return checked(model)
