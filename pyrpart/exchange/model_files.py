"""Model files: versioned JSON with a checksum, in the layout of docs/reference/model-format.md."""

import hashlib
import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np

from pyrpart.analysis.honest.corrections import corrections_of
from pyrpart.analysis.honest.verdict import beats_no_split
from pyrpart.analysis.node_totals import subtree_totals
from pyrpart.common.arrays import Floats
from pyrpart.common.errors import field, keywords, list_field, require
from pyrpart.common.writing import write_file
from pyrpart.exchange.model_checks import MAX_BYTES, checked
from pyrpart.formula import Recipe
from pyrpart.methods.json_values import plain_array, plain_number, read_floats, read_ints, read_number
from pyrpart.methods.registry import plain_method, read_method
from pyrpart.model.control import NAMES, Control, make_control
from pyrpart.model.cp_table import RULES, CpTable
from pyrpart.model.model import Corrections, Edit, ForcedSplit, Model, Pruning, Snipping, node_moments
from pyrpart.model.tree import Splits, Tree
from pyrpart.text.wording import cut_ranges

# A model as plain values, in the layout of docs/reference/model-format.md or an older one, and back.

VERSION = 3

_NODE_INTS = ("number", "n", "ncompete", "nsurrogate")
_NODE_FLOATS = ("wt", "dev", "complexity")
_SPLIT_INTS = ("var", "count", "ncat")
_SPLIT_FLOATS = ("improve", "cut", "adj")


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
    unit_free = None if table.unit_free_xstd is None else plain_array(table.unit_free_xstd)
    return {"rows": len(table), "values": plain_array(table.to_matrix()), "unit_free_xstd": unit_free}


def _read_cp_table(saved: Any) -> CpTable:
    table = CpTable.from_matrix(read_floats(saved, "values", field(saved, "rows", int)))
    if saved.get("unit_free_xstd") is None:
        return table
    unit_free = read_floats(saved, "unit_free_xstd")
    require(unit_free.shape == table.cp.shape, "Each row of the cp table needs one standard error.")
    return replace(table, unit_free_xstd=unit_free)


def _read_importance(saved: Any) -> dict[int, float]:
    variables = list_field(saved, "var", int)
    values = read_floats(saved, "value").tolist()
    require(len(set(variables)) == len(variables) == len(values), "Each importance needs its own variable.")
    return dict(zip(variables, values, strict=True))


def _read_forced(saved: Any) -> ForcedSplit:
    return ForcedSplit(field(saved, "node", int), field(saved, "text", str), field(saved, "fixed", bool))


def _plain_edit(edit: Edit) -> dict[str, Any]:
    if isinstance(edit, ForcedSplit):
        return {"step": "force", **asdict(edit), "node": int(edit.node)}
    if isinstance(edit, Snipping):
        return {"step": "snip", "nodes": list(edit.nodes)}
    return {
        "step": "prune",
        **asdict(edit),
        "cp": plain_number(edit.cp),
        "next_cp": plain_number(edit.next_cp),
    }


def _read_edit(saved: Any) -> Edit:
    step = field(saved, "step", str)
    if step == "force":
        return _read_forced(saved)
    if step == "snip":
        return Snipping(tuple(list_field(saved, "nodes", int)))
    rule = field(saved, "rule", str)
    require(step == "prune" and rule in ("cp", "nsplit", *RULES), "A step of pruning is unknown.")
    return Pruning(
        rule, field(saved, "nsplit", int), read_number(saved.get("cp")), read_number(saved.get("next_cp"))
    )


def _plain_cut_ranges(fit: Model) -> dict[str, Any]:
    ranges = cut_ranges(fit)
    nodes = [node for node in fit.tree.number[~fit.tree.is_leaf].tolist() if node in ranges]
    return {"node": nodes, "values": plain_array(np.array([ranges[node] for node in nodes]))}


def _read_cut_ranges(saved: Any) -> dict[int, Any]:
    nodes = list_field(saved, "node", int)
    ends = read_floats(saved, "values")
    require(len(ends) == 4 * len(nodes) and np.isfinite(ends).all(), "Each cut's range needs four numbers.")
    return dict(zip(nodes, map(tuple, ends.reshape(-1, 4).tolist()), strict=True))


def _read_by_node(saved: Any, name: str, tree: Tree) -> dict[int, Floats] | None:
    if field(saved, name, list, NoneType) is None:
        return None
    return dict(zip(tree.number.tolist(), read_floats(saved, name, len(tree)), strict=True))


def _plain_design(fit: Model) -> list[Any] | None:
    has_groups = fit.training.frame.groups is not None if fit.training else fit.saved_design is not None
    if not has_groups and not fit.splitter.may_be_overdispersed:
        return None
    totals = subtree_totals(fit, None)
    return plain_array(np.column_stack([totals.design_effect, totals.freedom]))


def _plain_corrections(fit: Model) -> dict[str, Any] | None:
    corrections = corrections_of(fit)
    return corrections and {name: plain_array(each) for name, each in corrections._asdict().items()}


def _read_corrections(saved: Any) -> Corrections | None:
    return None if saved is None else Corrections(*(read_floats(saved, name) for name in Corrections._fields))


def _read_labels(saved: dict[str, Any]) -> dict[str, str]:
    return {name: field(saved, name, str) for name in saved}


def to_plain(fit: Model) -> dict[str, Any]:
    def columns(holder: object, *names: str) -> dict[str, Any]:
        return {name: plain_array(getattr(holder, name)) for name in names}

    x = fit.training.frame.x if fit.training else None
    recipe = fit.recipe.to_share(set(fit.router.needed), set(fit.tree.splits.var.tolist()), x)
    moments = node_moments(fit)
    return {
        "call": fit.call_text,
        "seed": fit.seed,
        "forced": [asdict(each) | {"node": int(each.node)} for each in fit.forced],
        "weights_are_counts": fit.weights_are_counts,
        "method": plain_method(fit.splitter),
        "control": _plain_control(fit.control),
        "recipe": recipe.to_dict(),
        "cost": plain_array(fit.cost),
        "n_omitted": int(fit.n_omitted),
        "importance": {
            "var": list(map(int, fit.importance_by_var)),
            "value": [plain_number(float(value)) for value in fit.importance_by_var.values()],
        },
        "cptable": _plain_cp_table(fit.subtrees),
        "unpruned_cptable": fit.unpruned_cp_table and _plain_cp_table(fit.unpruned_cp_table),
        "nodes": columns(fit.tree, *_NODE_INTS, *_NODE_FLOATS, "value") | {"snipped": fit.tree.snipped},
        "splits": columns(fit.tree.splits, *_SPLIT_INTS, *_SPLIT_FLOATS, "sides"),
        "cut_ranges": _plain_cut_ranges(fit),
        "moments": None if moments is None else plain_array(moments),
        "edits": list(map(_plain_edit, fit.recorded_edits)),
        "groups": fit.groups,
        "variable_labels": dict(fit.variable_labels),
        "design": _plain_design(fit),
        "corrections": _plain_corrections(fit),
        # Saving must not run a user's functions many times over.
        "p_value": plain_number(
            beats_no_split(fit).p_value if fit.splitter.is_compiled else fit.saved_p_value
        ),
    }


def from_plain(saved: Any) -> Model:
    """The model, once every part of it has been checked."""
    tree = _read_tree(field(saved, "nodes", dict), field(saved, "splits", dict))
    unpruned = field(saved, "unpruned_cptable", dict, NoneType)
    model = Model(
        tree=tree,
        subtrees=_read_cp_table(field(saved, "cptable", dict)),
        importance_by_var=_read_importance(field(saved, "importance", dict)),
        recipe=Recipe.from_dict(field(saved, "recipe", dict)),
        splitter=read_method(field(saved, "method", dict), tree.value.shape[1]),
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
        saved_moments=_read_by_node(saved, "moments", tree),
        recorded_edits=tuple(map(_read_edit, list_field(saved, "edits", dict))),
        groups=field(saved, "groups", str, NoneType),
        variable_labels=_read_labels(field(saved, "variable_labels", dict)),
        saved_design=_read_by_node(saved, "design", tree),
        saved_corrections=_read_corrections(field(saved, "corrections", dict, NoneType)),
        saved_p_value=read_number(saved.get("p_value")),
    )
    return checked(model)


def _from_version_1(model: dict[str, Any]) -> dict[str, Any]:
    """Version 2 only added to it. The method and the recipe do without their own new entries."""
    return model | {
        "seed": None,
        "weights_are_counts": False,
        "forced": [],
        "unpruned_cptable": None,
        "cut_ranges": {"node": [], "values": []},
        "moments": None,
    }


def _from_version_2(model: dict[str, Any]) -> dict[str, Any]:
    """Version 3 only added to it. The cp tables do without their own new entry."""
    return model | {
        "edits": [],
        "groups": None,
        "variable_labels": {},
        "design": None,
        "corrections": None,
        "p_value": "NaN",
    }


#: By version, the step to the next.
_STEPS = {1: _from_version_1, 2: _from_version_2}


def migrated(model: Any, version: int) -> dict[str, Any]:
    """The plain form of a model that was saved in this version, as the current version has it."""
    require(isinstance(model, dict), "It holds no model.")
    require(version >= 1, f"There is no version {version} of the format.")
    for old in range(version, VERSION):
        model = _STEPS[old](model)
    return model


# Writing and reading the file.

FORMAT = "pyrpart model"


def checksum(model: Any) -> str:
    """A digest of the content, whatever the file's spacing, key order or encoding."""
    return hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@keywords()
def save(fit: Model, path: str | os.PathLike[str]) -> None:
    """Write a fit to a JSON file that ``load`` reads.

    The file has exact numbers, and neither training rows nor code. It replaces an existing file
    only once it is complete.

    Parameters
    ----------
    fit : Rpart
    path : str or path

    Returns
    -------
    None

    Raises
    ------
    OSError
        If the folder does not exist, or the folder or the file is read-only.

    See Also
    --------
    load : Read the file.
    to_sql : The tree as an SQL expression.

    Notes
    -----
    The file keeps the corrections of the intervals. ``save`` works them out if nothing has asked for them
    yet.

    It does not keep a user-written method's functions or ``parms``. Such a tree loads and predicts, and
    describes its nodes in the default way. ``save`` warns if that changes the printout.

    Class labels keep their type if they are text, numbers, booleans, dates, date-times, durations or
    intervals. Other labels are saved as text, with a warning.

    Examples
    --------
    >>> import tempfile
    >>> from pyrpart import datasets, load, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/kyphosis.json")
    ...     str(load(f"{folder}/kyphosis.json")) == str(fit)
    True
    """
    model = to_plain(fit)
    head = json.dumps({"format": FORMAT, "version": VERSION, "sha256": checksum(model)})
    parts = ",\n".join(f' "{name}": {json.dumps(part, allow_nan=False)}' for name, part in model.items())
    content = f'{head[:-1]}, "model": {{\n{parts}\n}}}}\n'.encode()
    if len(content) > MAX_BYTES:
        raise ValueError(
            f"This model needs more than the limit of {MAX_BYTES:,} bytes. Prune it, or pickle it."
        )
    write_file(path, content)


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file's bytes, if it is within the limit."""
    file = Path(path).expanduser()
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a model.")
    return file.read_bytes()


def read_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file that ``save`` wrote."""
    content = read_file(path)
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not complete JSON ({error}). If fit.save() wrote it, it has been cut short or "
            "damaged: restore it, or save the fit again. For a fit that R saved, use read_rds()."
        ) from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT or type(saved.get("version")) is not int:
        raise ValueError(f"{path} is not a pyrpart model. load() reads the files that fit.save() writes.")
    if saved["version"] > VERSION:
        raise ValueError(
            f"{path} is in version {saved['version']} of the format, and this pyrpart reads "
            f"up to version {VERSION}. Upgrade pyrpart."
        )
    try:
        if saved.get("sha256") != checksum(saved.get("model")):
            raise ValueError("It has changed since it was saved, as its checksum shows.")
        return from_plain(migrated(saved.get("model"), saved["version"]))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is not a valid model. {error} Restore it, or save the fit again.") from None
