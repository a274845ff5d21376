"""The fit in one of R's files, as a model: an rpart object, or one that caret or a workflow holds."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, require, suggestion
from pyrpart.exchange.model_files import check_model, read_file
from pyrpart.exchange.rds.preprocessing import Preparation, follow_steps, raw_columns
from pyrpart.exchange.rds.r_objects import NUMBER_KINDS, RValue, parse_r_file, whole_numbers
from pyrpart.exchange.rds.r_terms import code_text, level_names, read_recipe, response_variable, with_times
from pyrpart.formula import Variable
from pyrpart.formula.frame.recipe import variable_from_term
from pyrpart.methods.base import Method, RFit
from pyrpart.methods.registry import method_named
from pyrpart.model.control import NAMES, Control, make_control
from pyrpart.model.cp_table import CpTable
from pyrpart.model.model import Model
from pyrpart.model.r_tables import csplit_table, splits_table
from pyrpart.model.tree import Splits, Tree
from pyrpart.rbase.numbers import as_character

# One of R's rpart objects, as a model.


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
    numbers = np.array(frame.attributes["row.names"].texts(), np.str_)
    # R stores the row names 1 to n, which trees of up to three nodes have, as NA and n.
    number = np.arange(1, len(value) + 1) if numbers[0] == "NA" else whole_numbers(numbers.astype(np.float64))
    columns: dict[str, Any] = {name: frame[name].ints() for name in ("n", "ncompete", "nsurrogate")}
    columns |= {name: frame[name].floats() for name in ("wt", "dev", "complexity")}
    return Tree(number, **columns, value=value.reshape(len(value), -1), splits=splits)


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
    levels = level_names(fit.attributes["ylevels"])
    r_class = fit["terms"].attributes["dataClasses"].texts()[0]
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


def _read_fit(fit: RValue, rows: RValue) -> Model:
    """``rows`` is the training data frame if something other than the fit kept it, and else NULL."""
    for part in ("frame", "terms", "cptable", "method", "control"):
        require(fit[part], f"It has no fit${part}. Save the fit with that part in place.")
    table = fit["splits"].floats().reshape(-1, 5)
    split_names = fit["splits"].dimnames(0) if len(table) else []
    cuts = defaultdict(list)
    for name, index in zip(split_names, table[:, 3].tolist(), strict=True):
        cuts[name].append(index)
    recipe = read_recipe(fit, cuts, fit["model"] or rows)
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
    check_model(model)
    model = _laid_out_as(model, csplit, table[:, 3])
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


# A result of caret's ``train``, or a workflow of tidymodels, as a model that takes raw data.


def _caret_recipe(train: RValue, rows: RValue, for_training: bool) -> Preparation:
    preparation = Preparation(raw_columns(train["recipe"]["ptype"] or train["trainingData"]), rows)
    follow_steps(preparation, train["recipe"], sees_new_levels=True, for_training=for_training)
    return preparation


def _read_train(train: RValue) -> Model:
    fit = train["finalModel"]
    terms = train["terms"] or fit["terms"]
    rows = fit["call"]["data"]  # caret puts the very data frame into the call
    model = _read_fit(fit, rows)
    response = response_variable(terms)

    source = "caret's preProcess" if train["preProcess"] else "caret's formula"
    if train["recipe"]:
        source = "caret's recipe"
        preparation = _caret_recipe(train, rows, for_training=False)
        columns = train["recipe"]["var_info"]
        outcome = columns["variable"].texts()[columns["role"].texts().index("outcome")]
        response = _caret_recipe(train, rows, for_training=True).over_raw_data(Variable(outcome, "number"))
    elif train["terms"]:
        preparation = Preparation(raw_columns(train["ptype"] or train["trainingData"]), rows)
        preparation.apply_formula(terms, train["xlevels"], train["contrasts"])
    else:
        preparation = Preparation(model.variables, rows)
    preparation.apply_preprocess(train["preProcess"])

    recipe = replace(model.recipe, formula_text=code_text(terms))
    model = replace(model, recipe=recipe, call_text=code_text(train["call"]) + "$finalModel")
    # True stands for the range of the training rows, which no leaf's mean can leave.
    has_bounds = train["control"]["predictionBounds"].kind in ("REAL", "INT")
    return preparation.for_raw_data(model, response, source, "caret's predictionBounds" if has_bounds else "")


def _molded(mold: RValue, for_training: bool) -> Preparation:
    """What a workflow makes of the raw data."""
    blueprint = mold["blueprint"]
    raw = raw_columns(*blueprint["ptypes"].parts(), *blueprint["extra_role_ptypes"].parts())
    preparation = Preparation(raw, mold["predictors"])
    if terms := blueprint["terms"]["predictors"]:
        preparation.apply_formula(terms, blueprint["levels"], RValue())
    follow_steps(preparation, blueprint["recipe"], blueprint["allow_novel_levels"].is_true(), for_training)
    return preparation


def _workflow_response(mold: RValue, inner: Variable) -> Variable:
    """Where the raw data has the response, which parsnip calls ``..y`` unless it was given a formula."""
    if inner.label == "..y":
        if formula := mold["blueprint"]["formula"]:
            return variable_from_term(code_text(formula.parts()[1], exact=True), "numeric")
        inner = Variable(mold["outcomes"].names[0], "number")
    return _molded(mold, for_training=True).over_raw_data(inner)


def _read_workflow(workflow: RValue) -> Model:
    mold = workflow["pre"]["mold"]
    model = _read_fit(_tree_in(workflow), mold["predictors"])
    response = _workflow_response(mold, model.recipe.response)
    source = "The workflow's recipe" if mold["blueprint"]["recipe"] else "The workflow's formula"
    adjuster = "The workflow" if len(workflow["post"]["actions"]) else ""
    return _molded(mold, for_training=False).for_raw_data(model, response, source, adjuster)


# Finding the fit in a file that R's ``saveRDS`` or ``save`` wrote, and reading it.

#: The classes of a fit, and of the objects that caret, parsnip and workflows keep one in.
_MODEL_CLASSES = {"rpart", "train", "model_fit", "workflow"}
#: With the classes that those packages put before them. Any other may have a ``predict`` of its own.
_KNOWN_CLASSES = {*_MODEL_CLASSES, "train.formula", "train.recipe", "_rpart"}
#: caret's methods that predict with the tree alone.
_CARET_METHODS = {"rpart", "rpart1SE", "rpart2", "rpartCost"}
#: Classes that only hold things. A table with a column of models does so too.
_CONTAINERS = {"list", "AsIs", "vctrs_list_of", "vctrs_vctr"}
#: Enough for a list of lists of tuning results, each with a column of workflows, or for a list of pipelines.
_MAX_NESTING = 8


class _FitInFile(NamedTuple):
    #: The R code that would pick it.
    path: str
    model: RValue
    #: The outermost object around it that may change the data or the predictions in a way that is not known.
    wrapper: str


def _tree_in(model: RValue) -> RValue:
    """The fitted model inside a known wrapper, or the model itself."""
    if "train" in model.classes:
        return model["finalModel"]
    if "workflow" in model.classes:
        return model["fit"]["fit"]["fit"]
    return model["fit"] if "model_fit" in model.classes else model


def _description(value: RValue) -> str:
    if "train" in value.classes:
        return f"a caret model of method {first_few(value['method'].texts())!r}"
    if "workflow" in value.classes and not _tree_in(value):
        return "a workflow that has not been fitted"
    classes = _tree_in(value).classes
    return f"a {classes[0]} object" if classes else "another kind of object"


def _unknown_class(model: RValue) -> str:
    """Words for the first class of a model, or of its tree, that is not known. butcher only renames them."""
    names = (name.removeprefix("butchered_") for name in (*model.classes, *_tree_in(model).classes))
    return next((f"a {name} object" for name in names if name not in _KNOWN_CLASSES), "")


def _fits(holder: RValue, path: str, wrapper: str, depth: int, seen: set[int]) -> Iterator[_FitInFile]:
    """Each tree, with its known wrapper if it has one. ``seen`` has the environments that were searched."""
    classes = set(holder.classes)
    if classes & _MODEL_CLASSES:
        if "rpart" not in _tree_in(holder).classes:
            return
        if "train" in classes and not _CARET_METHODS.issuperset(holder["method"].texts()):
            inner = f"{path}$finalModel".removeprefix("$")
            yield _FitInFile(inner, _tree_in(holder), wrapper or _description(holder))
        else:
            yield _FitInFile(path, holder, wrapper or _unknown_class(holder))
    elif holder.kind in ("VEC", "LIST", "ENV", "S4") and depth < _MAX_NESTING and id(holder.raw) not in seen:
        if holder.kind == "ENV":
            seen.add(id(holder.raw))
        if classes - _CONTAINERS and "data.frame" not in classes:
            wrapper = wrapper or _description(holder)
        for position, (name, item) in enumerate(holder.pairs(), 1):
            step = f"{'@' if holder.kind == 'S4' else '$'}{name}" if name else f"[[{position}]]"
            yield from _fits(item, (path + step).lstrip("$@"), wrapper, depth + 1, seen)


def _find_fit(saved: RValue, name: str | None) -> RValue:
    """The one fit in a file, or the one named."""
    fits = {each.path: each for each in _fits(saved, "", "", 0, set())}
    if not fits:
        objects = [f"{name} ({_description(item)})" for name, item in saved.pairs() if saved.kind == "LIST"]
        raise ValueError(f"It holds {first_few(objects) or _description(saved)}, and no result of rpart().")
    listed = first_few([repr(path) for path in fits], 20)
    if name is not None:
        require(name in fits or "" not in fits, "It holds a single fit, which has no name. Leave out name=.")
        require(name in fits, f"It has no fit named {name!r}, only {listed}.{suggestion(name, fits)}")
        return fits[name].model
    if found := next((each for each in fits.values() if each.wrapper), None):
        others = f" Its {len(fits)} fits are {listed}." if len(fits) > 1 else ""
        raise ValueError(
            f"It has a tree inside {found.wrapper}, which may change the data or the predictions. To read "
            f"the tree alone, pass name={found.path!r}, and give it the data as it saw them in R.{others}"
        )
    require(len(fits) == 1, f"It holds {len(fits)} fits: {listed}. Choose one with name=.")
    return next(iter(fits.values())).model


def read_rds_model(
    path: str | os.PathLike[str], name: str | None, times: Mapping[str, str] | None, encoding: str | None
) -> Model:
    """The model in one of R's files. The arguments are those of ``read_rds``."""
    content = read_file(path)
    try:
        saved = _find_fit(parse_r_file(content, encoding), name)
        if "train" in saved.classes:
            model = _read_train(saved)
        elif "workflow" in saved.classes:
            model = _read_workflow(saved)
        else:
            model = _read_fit(_tree_in(saved), RValue())
    except ValueError as error:
        raise ValueError(f"Cannot read an rpart fit from {path}. {error}") from None
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"Cannot read an rpart fit from {path}. Its parts do not fit together.") from error
    return replace(model, recipe=with_times(model.recipe, times)) if times else model
