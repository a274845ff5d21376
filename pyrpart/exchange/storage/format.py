"""A model as plain values, in the layout that docs/model-files.md describes, and back."""

from dataclasses import asdict
from types import NoneType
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
from pyrpart.model.cp_table import CpTable
from pyrpart.model.model import ForcedSplit, Model
from pyrpart.model.tree import Splits, Tree
from pyrpart.text.cuts import cut_ranges

_NODE_INTS = ("number", "n", "ncompete", "nsurrogate")
_NODE_FLOATS = ("wt", "dev", "complexity")
_SPLIT_INTS = ("var", "count", "ncat")
_SPLIT_FLOATS = ("improve", "cut", "adj")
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


def _plain_cp_table(table: CpTable) -> dict[str, Any]:
    return {"rows": len(table), "values": plain_array(table.to_matrix())}


def _read_cp_table(saved: Any) -> CpTable:
    return CpTable.from_matrix(read_floats(saved, "values", field(saved, "rows", int)))


def _read_importance(saved: Any) -> dict[int, float]:
    variables = list_field(saved, "var", int)
    values = read_floats(saved, "value").tolist()
    require(len(set(variables)) == len(variables) == len(values), "Each importance needs its own variable.")
    return dict(zip(variables, values, strict=True))


def _read_forced(saved: Any) -> ForcedSplit:
    return ForcedSplit(field(saved, "node", int), field(saved, "text", str), field(saved, "fixed", bool))


def _plain_cut_ranges(fit: Model) -> dict[str, Any]:
    ranges = cut_ranges(fit)
    nodes = [node for node in fit.tree.number[~fit.tree.is_leaf].tolist() if node in ranges]
    return {"node": nodes, "values": plain_array(np.array([ranges[node] for node in nodes]))}


def _read_cut_ranges(saved: Any) -> dict[int, Any]:
    nodes = list_field(saved, "node", int)
    ends = read_floats(saved, "values")
    require(len(ends) == 4 * len(nodes) and np.isfinite(ends).all(), "Each cut's range needs four numbers.")
    return dict(zip(nodes, map(tuple, ends.reshape(-1, 4).tolist()), strict=True))


def to_plain(fit: Model) -> dict[str, Any]:
    def columns(holder: object, *names: str) -> dict[str, Any]:
        return {name: plain_array(getattr(holder, name)) for name in names}

    return {
        "call": fit.call_text,
        "seed": fit.seed,
        "forced": [asdict(each) | {"node": int(each.node)} for each in fit.forced],
        "weights_are_counts": fit.weights_are_counts,
        "method": _plain_method(fit.splitter),
        "control": _plain_control(fit.control),
        "recipe": fit.recipe.to_dict(),
        "cost": plain_array(fit.cost),
        "n_omitted": int(fit.n_omitted),
        "importance": {
            "var": list(map(int, fit.importance)),
            "value": [plain_number(float(value)) for value in fit.importance.values()],
        },
        "cptable": _plain_cp_table(fit.cp_table),
        "unpruned_cptable": fit.unpruned_cp_table and _plain_cp_table(fit.unpruned_cp_table),
        "nodes": columns(fit.tree, *_NODE_INTS, *_NODE_FLOATS, "value") | {"snipped": fit.tree.snipped},
        "splits": columns(fit.tree.splits, *_SPLIT_INTS, *_SPLIT_FLOATS, "sides"),
        "cut_ranges": _plain_cut_ranges(fit),
    }


def from_plain(saved: Any) -> Model:
    """The model, once every part of it has been checked."""
    tree = _read_tree(field(saved, "nodes", dict), field(saved, "splits", dict))
    unpruned = field(saved, "unpruned_cptable", dict, NoneType)
    model = Model(
        tree=tree,
        cp_table=_read_cp_table(field(saved, "cptable", dict)),
        importance=_read_importance(field(saved, "importance", dict)),
        recipe=Recipe.from_dict(field(saved, "recipe", dict)),
        splitter=_read_method(field(saved, "method", dict), tree.value.shape[1]),
        control=_read_control(field(saved, "control", dict)),
        cost=read_floats(saved, "cost"),
        call_text=field(saved, "call", str),
        n_omitted=field(saved, "n_omitted", int),
        training=None,
        unpruned_cp_table=None if unpruned is None else _read_cp_table(unpruned),
        weights_are_counts=field(saved, "weights_are_counts", bool),
        seed=field(saved, "seed", int, NoneType),
        forced=tuple(map(_read_forced, list_field(saved, "forced", dict))),
        cut_ranges=_read_cut_ranges(field(saved, "cut_ranges", dict)),
    )
    return checked(model)
