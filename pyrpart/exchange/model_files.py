"""Model files: writing, reading and checking them. docs/reference/model-format.md has their layout."""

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
from pyrpart.analysis.node_totals import totals_of
from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Floats
from pyrpart.common.errors import field, keywords, list_field, require
from pyrpart.common.writing import write_file
from pyrpart.formula import Recipe
from pyrpart.methods.json_values import plain_array, plain_number, read_floats, read_ints, read_number
from pyrpart.methods.registry import method_named
from pyrpart.model.control import NAMES, Control, make_control
from pyrpart.model.cp_table import RULES, CpTable
from pyrpart.model.model import Corrections, Edit, ForcedSplit, Model, Pruning, Snipping, node_moments
from pyrpart.model.tree import Splits, Tree
from pyrpart.text.rounding import cut_ranges

FORMAT = "pyrpart model"
VERSION = 3
#: The most bytes in a model file, or in an R file once it is decompressed.
MAX_BYTES = 1 << 30
#: Far more rows than any data set has, yet safe to add up.
_MAX_COUNT = 1 << 48

_NODE_INTS = ("number", "n", "ncompete", "nsurrogate")
_NODE_FLOATS = ("wt", "dev", "complexity")
_SPLIT_INTS = ("var", "count", "ncat")
_SPLIT_FLOATS = ("improve", "cut", "adj")
_STEPS = {ForcedSplit: "force", Snipping: "snip", Pruning: "prune"}
#: Each version only added entries. These stand in for them in an older file. The method, the recipe and the
#: cp tables do without their own new entries.
_ADDED_IN: dict[int, dict[str, Any]] = {
    2: {
        "seed": None,
        "weights_are_counts": False,
        "forced": [],
        "unpruned_cptable": None,
        "cut_ranges": {"node": [], "values": []},
        "moments": None,
    },
    3: {
        "edits": [],
        "groups": None,
        "variable_labels": {},
        "design": None,
        "corrections": None,
        "p_value": "NaN",
    },
}


def checksum(model: Any) -> str:
    """A digest of the content, whatever the file's spacing, key order or encoding."""
    return hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


# Writing.


def _plain(value: Any) -> Any:
    """A value as JSON can hold it. An array becomes a flat list."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, np.ndarray):
        return plain_array(value)
    if isinstance(value, np.integer):
        return int(value)
    return plain_number(float(value)) if isinstance(value, float) else value


def _entries(holder: object, *names: str) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in names}


def _cp_table_entries(table: CpTable) -> dict[str, Any]:
    return {"rows": len(table), "values": table.to_matrix(), "unit_free_xstd": table.unit_free_xstd}


def _design(fit: Model) -> Floats | None:
    has_groups = fit.training.frame.groups is not None if fit.training else fit.saved_design is not None
    if not has_groups and not fit.splitter.may_be_overdispersed:
        return None
    totals = totals_of(fit, None, with_descendants=True)
    return np.column_stack([totals.design_effect, totals.freedom])


def _model_entries(fit: Model) -> dict[str, Any]:
    tree = fit.tree
    x = fit.training.frame.x if fit.training else None
    recipe = fit.recipe.to_share(set(fit.router.needed), set(tree.splits.var.tolist()), x)
    # Fold labels belong to the training rows, so only their number is kept.
    folds = len(set(fit.control.xval)) if isinstance(fit.control.xval, tuple) else fit.control.xval
    ranges = cut_ranges(fit)
    ranged = [node for node in tree.number[~tree.is_leaf].tolist() if node in ranges]
    corrections = corrections_of(fit)
    return {
        "call": fit.call_text,
        "seed": fit.seed,
        "forced": list(map(asdict, fit.forced)),
        "weights_are_counts": fit.weights_are_counts,
        "method": {"name": fit.method, **fit.splitter.to_plain()},
        "control": _entries(fit.control, *NAMES) | {"xval": folds},
        "recipe": recipe.to_dict(),
        "cost": fit.cost,
        "n_omitted": fit.n_omitted,
        "importance": {"var": list(fit.importance_by_var), "value": list(fit.importance_by_var.values())},
        "cptable": _cp_table_entries(fit.subtrees),
        "unpruned_cptable": fit.unpruned_cp_table and _cp_table_entries(fit.unpruned_cp_table),
        "nodes": _entries(tree, *_NODE_INTS, *_NODE_FLOATS, "value", "snipped"),
        "splits": _entries(tree.splits, *_SPLIT_INTS, *_SPLIT_FLOATS, "sides"),
        "cut_ranges": {"node": ranged, "values": np.array([ranges[node] for node in ranged])},
        "moments": node_moments(fit),
        "edits": [{"step": _STEPS[type(edit)], **asdict(edit)} for edit in fit.recorded_edits],
        "groups": fit.groups,
        "variable_labels": dict(fit.variable_labels),
        "design": _design(fit),
        "corrections": corrections and corrections._asdict(),
        # Saving must not run a user's functions many times over.
        "p_value": beats_no_split(fit).p_value if fit.splitter.is_compiled else fit.saved_p_value,
    }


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
    model = _plain(_model_entries(fit))
    head = json.dumps({"format": FORMAT, "version": VERSION, "sha256": checksum(model)})
    parts = ",\n".join(f' "{name}": {json.dumps(part, allow_nan=False)}' for name, part in model.items())
    content = f'{head[:-1]}, "model": {{\n{parts}\n}}}}\n'.encode()
    fault = f"This model needs more than the limit of {MAX_BYTES:,} bytes. Prune it, or pickle it."
    require(len(content) <= MAX_BYTES, fault)
    write_file(path, content)


# What a model from any file must satisfy. The kernels trust their arrays, so all of this comes first.


def _check_nodes(tree: Tree) -> None:
    columns = tree.number, tree.n, tree.wt, tree.dev, tree.complexity, tree.ncompete, tree.nsurrogate
    require(all(each.shape == (len(tree.value),) for each in columns), "The node columns differ in length.")
    # Depth first, left first: a node is followed by its left child, or by the next right child that is due.
    due = [1]
    previous = 0
    for number in tree.number.tolist():
        if previous and number == 2 * previous:
            due.append(number + 1)
        else:
            require(due and due.pop() == number, f"Node {number} is out of place.")
        previous = number
    require(not due, "The tree lacks a node.")
    for name in ("n", "ncompete", "nsurrogate"):
        counts = getattr(tree, name)
        require(((counts >= 0) & (counts < _MAX_COUNT)).all(), f"A node's {name} is out of range.")
    require(tree.n[0] > 0 and tree.wt[0] > 0, "The root is empty.")
    require((np.isfinite(tree.wt) & (tree.wt >= 0)).all(), "A node's weight is negative or not finite.")
    require(np.isfinite(tree.dev).all(), "A node's risk is not finite.")
    require(not (tree.ncompete + tree.nsurrogate)[tree.is_leaf].any(), "A leaf has splits.")


def _check_splits(model: Model) -> None:
    tree = model.tree
    splits = tree.splits
    count = sum((~tree.is_leaf + tree.ncompete + tree.nsurrogate).tolist())
    columns = splits.var, splits.count, splits.ncat, splits.improve, splits.cut, splits.adj
    require(all(each.shape == (count,) for each in columns), f"The nodes call for {count} splits.")
    require(((splits.var >= 0) & (splits.var < len(model.variables))).all(), "A split has no variable.")
    require(((splits.count >= 0) & (splits.count < _MAX_COUNT)).all(), "A split's count is out of range.")
    on_factor = np.array([each.is_factor for each in model.variables])[splits.var]
    levels = np.array([len(each.levels) for each in model.variables])[splits.var]
    suits = np.where(on_factor, (splits.ncat == levels) & (levels > 1), np.abs(splits.ncat) == 1)
    require(suits.all() and (np.isnan(splits.cut) == on_factor).all(), "A split does not suit its variable.")
    require(splits.sides.shape == (levels.sum(),), "The factor splits do not give each level one direction.")
    require(np.isin(splits.sides, (LEFT, NEITHER, RIGHT)).all(), "A level has an unknown direction.")


def _check_hidden_levels(model: Model) -> None:
    """A file leaves out a level's name only if no training row had it, and so no grown split gave it a side.

    Forced splits are exempt, since those that version 0.2.0 saved send every level one way or the other.
    """
    tree = model.tree
    is_forced = np.isin(tree.number, [each.node for each in model.forced])
    on_hidden = np.array([bool(each.hidden) for each in model.variables])[tree.splits.var]
    for split in np.setdiff1d(np.flatnonzero(on_hidden), tree.primary[is_forced]):
        variable = model.variables[tree.splits.var[split]]
        sides = tree.splits.sides_of(split).take(variable.hidden)
        require((sides == NEITHER).all(), f"A split needs a level of {variable.label!r} that has no name.")


def check_model(model: Model) -> None:
    """Raise a ``ValueError`` that names the model's first fault."""
    tree = model.tree
    _check_nodes(tree)
    _check_splits(model)
    model.splitter.check_values(tree.value)
    n_variables = len(model.variables)
    require(all(0 <= var < n_variables for var in model.importance_by_var), "An importance has no variable.")
    require(model.cost.shape == (n_variables,), "There must be a cost for each variable.")
    widths = {len(row) for row in (model.saved_moments or {}).values()}
    require(widths <= {model.splitter.n_moments}, "The moments do not suit the method.")
    require({len(row) for row in (model.saved_design or {}).values()} <= {2}, "A design effect is misshapen.")
    if model.saved_corrections:
        width = len(model.splitter.classes.labels) + 1 if model.splitter.classes else 1
        suits = all(each.shape == (width,) for each in model.saved_corrections)
        require(suits and model.splitter.interval, "The corrections do not suit the method.")
    require(model.n_omitted >= 0, "The count of omitted rows is negative.")
    forced = [each.node for each in model.forced]
    inner = set(tree.number[~tree.is_leaf].tolist())
    require(len(inner.intersection(forced)) == len(forced), "Each forced split needs its own inner node.")
    _check_hidden_levels(model)


# Reading.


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


def _read_control(saved: Any) -> Control:
    settings = {name: field(saved, name, int) for name in NAMES if name != "cp"}
    return make_control(settings | {"cp": read_number(saved.get("cp"))})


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


def _read_edit(saved: Any) -> Edit:
    step = field(saved, "step", str)
    if step == "force":
        return _read_forced(saved)
    if step == "snip":
        return Snipping(tuple(list_field(saved, "nodes", int)))
    rule = field(saved, "rule", str)
    require(step == "prune" and rule in ("cp", "nsplit", *RULES), "A step of pruning is unknown.")
    nsplit = field(saved, "nsplit", int)
    return Pruning(rule, nsplit, read_number(saved.get("cp")), read_number(saved.get("next_cp")))


def _read_cut_ranges(saved: Any) -> dict[int, Any]:
    nodes = list_field(saved, "node", int)
    ends = read_floats(saved, "values")
    require(len(ends) == 4 * len(nodes) and np.isfinite(ends).all(), "Each cut's range needs four numbers.")
    return dict(zip(nodes, map(tuple, ends.reshape(-1, 4).tolist()), strict=True))


def _read_by_node(saved: Any, name: str, tree: Tree) -> dict[int, Floats] | None:
    if field(saved, name, list, NoneType) is None:
        return None
    return dict(zip(tree.number.tolist(), read_floats(saved, name, len(tree)), strict=True))


def _read_corrections(saved: Any) -> Corrections | None:
    return None if saved is None else Corrections(*(read_floats(saved, name) for name in Corrections._fields))


def _read_entries(saved: Any, version: int) -> Model:
    require(isinstance(saved, dict), "It holds no model.")
    require(version >= 1, f"There is no version {version} of the format.")
    for later in range(version + 1, VERSION + 1):
        saved = saved | _ADDED_IN[later]
    tree = _read_tree(field(saved, "nodes", dict), field(saved, "splits", dict))
    unpruned = field(saved, "unpruned_cptable", dict, NoneType)
    labels = field(saved, "variable_labels", dict)
    method = field(saved, "method", dict)
    return Model(
        tree=tree,
        subtrees=_read_cp_table(field(saved, "cptable", dict)),
        importance_by_var=_read_importance(field(saved, "importance", dict)),
        recipe=Recipe.from_dict(field(saved, "recipe", dict)),
        splitter=method_named(field(method, "name", str)).from_plain(method, tree.value.shape[1]),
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
        variable_labels={name: field(labels, name, str) for name in labels},
        saved_design=_read_by_node(saved, "design", tree),
        saved_corrections=_read_corrections(field(saved, "corrections", dict, NoneType)),
        saved_p_value=read_number(saved.get("p_value")),
    )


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
        is_intact = saved.get("sha256") == checksum(saved.get("model"))
        require(is_intact, "It has changed since it was saved, as its checksum shows.")
        model = _read_entries(saved.get("model"), saved["version"])
        check_model(model)
        return model
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is not a valid model. {error} Restore it, or save the fit again.") from None
