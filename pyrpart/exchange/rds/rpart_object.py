"""One of R's rpart objects, as a model."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.checks import require
from pyrpart.exchange.rds.deparse import code_text
from pyrpart.exchange.rds.r_objects import NUMBER_KINDS, RValue, whole_numbers
from pyrpart.exchange.rds.r_terms import level_names, read_recipe
from pyrpart.exchange.storage.consistency import checked
from pyrpart.methods.base import Method, RFit
from pyrpart.methods.registry import method_named
from pyrpart.model.control import NAMES, Control, make_control
from pyrpart.model.cp_table import CpTable
from pyrpart.model.model import Model
from pyrpart.model.r_tables import csplit_table, splits_table
from pyrpart.model.tree import Splits, Tree
from pyrpart.rbase.numbers import as_character


def _splits(table: Floats, var: list[int], csplit: Floats) -> Splits:
    count, ncat, improve, index, adj = table.T.copy()
    widths = whole_numbers(ncat)
    on_factor = ncat > 1
    rows = whole_numbers(index[on_factor])
    require(((rows >= 1) & (rows <= len(csplit))).all(), "A factor split has no row in csplit.")
    # R's codes are 1 for left, 2 for neither and 3 for right.
    runs = [csplit[row - 1, :width] - 2 for row, width in zip(rows, widths[on_factor], strict=True)]
    sides = whole_numbers(np.concatenate([[], *runs])).clip(-2, 2).astype(np.int8)
    cut = np.where(on_factor, np.nan, index)
    return Splits(np.array(var, np.int64), whole_numbers(count), widths, improve, cut, adj, sides)


def _tree(frame: RValue, splits: Splits) -> Tree:
    value = (frame["yval2"] or frame["yval"]).floats()
    numbers = np.array(frame.attribute("row.names").texts(), np.str_)
    # R stores the row names 1 to n, which trees of up to three nodes have, as NA and n.
    number = np.arange(1, len(value) + 1) if numbers[0] == "NA" else whole_numbers(numbers.astype(np.float64))
    return Tree(
        number=number,
        n=frame["n"].ints(),
        wt=frame["wt"].floats(),
        dev=frame["dev"].floats(),
        complexity=frame["complexity"].floats(),
        ncompete=frame["ncompete"].ints(),
        nsurrogate=frame["nsurrogate"].ints(),
        value=value.reshape(len(value), -1),
        splits=splits,
    )


def _class_labels(levels: list[str], r_class: str) -> pd.Index:
    """The classes in the type that the response had."""
    if r_class == "logical":
        return pd.Index([level == "TRUE" for level in levels])
    with suppress(ValueError):
        numbers = pd.Index(pd.to_numeric(levels))
        if r_class == "numeric" and [as_character(number) for number in numbers] == levels:
            return numbers
    return pd.Index(levels)


def _parms(parms: RValue) -> dict[str, Floats]:
    """R keeps ``parms`` as a list for some methods, and as named numbers for others."""
    if parms.kind in NUMBER_KINDS:
        return {name: np.array([value]) for name, value in zip(parms.names, parms.floats(), strict=False)}
    return {name: each.floats().ravel(order="F") for name, each in parms.pairs() if each.kind in NUMBER_KINDS}


def _method(fit: RValue, root: Floats) -> Method:
    """``root`` is the first row of ``tree.value``."""
    (name,) = fit["method"].texts()
    levels = level_names(fit.attribute("ylevels"))
    r_class = fit["terms"].attribute("dataClasses").texts()[0]
    typed = fit["call"]["parms"]
    described = RFit(
        parms=_parms(fit["parms"]),
        root=root,
        levels=levels,
        labels=_class_labels(list(levels), r_class),
        ordered=r_class == "ordered",
        typed_parms=tuple(typed.names or dict(typed.pairs())),
    )
    return method_named(name).from_r(described)


def _control(control: RValue) -> Control:
    given = {name: control[name].floats() for name in NAMES if control[name]}
    return make_control({name: x.item() if x.size == 1 else len(np.unique(x)) for name, x in given.items()})


def read_fit(fit: RValue, rows: RValue | None = None) -> Model:
    """``rows`` is the training data frame, where something other than the fit kept it."""
    for part in ("frame", "terms", "cptable", "method", "control"):
        require(fit[part], f"It has no fit${part}. Save the fit with that part in place.")
    table = fit["splits"].floats().reshape(-1, 5)
    split_names = fit["splits"].attribute("dimnames").items()[0].texts() if len(table) else []
    cuts = defaultdict(list)
    for name, index in zip(split_names, table[:, 3].tolist(), strict=True):
        cuts[name].append(index)
    recipe = read_recipe(fit, cuts, fit["model"] or rows or RValue())
    place = {variable.label: at for at, variable in enumerate(recipe.variables)}
    csplit = fit["csplit"].floats()
    tree = _tree(fit["frame"], _splits(table, [place[name] for name in split_names], csplit))
    importance = fit["variable.importance"].named_numbers()
    model = Model(
        tree=tree,
        subtrees=CpTable.from_matrix(fit["cptable"].floats()),
        importance_by_var={place[name]: x for name, x in importance.items() if name in place},
        recipe=recipe,
        splitter=_method(fit, tree.value[0]),
        control=_control(fit["control"]),
        cost=np.ones(len(recipe.variables)),
        call_text=code_text(fit["call"]),
        n_omitted=len(fit["na.action"]),
        training=None,
    )
    model = _laid_out_as(checked(model), csplit, table[:, 3])
    if _has_false_xerror(model):
        # R's printouts keep its numbers. Reports, plots and the choice rules read this table instead.
        return replace(model, unpruned_cp_table=replace(model.subtrees, xerror=None, xstd=None))
    return model


def _has_false_xerror(model: Model) -> bool:
    """R's is wrong with an asymmetric loss, with rows that stop short of a leaf, and with no split."""
    if model.subtrees.xerror is None:
        return False
    classes = model.splitter.classes
    tree = model.tree
    is_transposed = classes is not None and not np.array_equal(classes.loss, classes.loss.T)
    strands_rows = model.control.usesurrogate < 2 and tree.n[tree.is_leaf].sum() < tree.n[0]
    is_skipped = len(tree) == 1 and not model.subtrees.xerror.any()
    return bool(is_transposed or strands_rows or is_skipped)


def _laid_out_as(model: Model, csplit: Floats, index: Floats) -> Model:
    """R does not record that a tree was cut back from one with ordered splits. Its ``csplit`` shows it."""
    ours = csplit_table(model)
    if ours is None or (ours.shape == csplit.shape and np.array_equal(splits_table(model)["index"], index)):
        return model
    return replace(model, tree=replace(model.tree, snipped=True))
