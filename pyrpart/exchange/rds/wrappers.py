"""A result of caret's ``train``, or a workflow of tidymodels, as a model that takes raw data."""

from dataclasses import replace

from pyrpart.exchange.rds.deparse import code_text
from pyrpart.exchange.rds.preparation import Preparation, raw_variable
from pyrpart.exchange.rds.r_objects import RValue
from pyrpart.exchange.rds.r_terms import response_variable
from pyrpart.exchange.rds.recipe_steps import follow_steps
from pyrpart.exchange.rds.rpart_object import read_fit
from pyrpart.formula import Variable
from pyrpart.formula.frame.recipe import variable_from_term
from pyrpart.model.model import Model

_ADJUSTED = " adjusts the predictions afterwards. predict() gives the tree's own."
#: The methods of ``preProcess`` that are computed here, and those that only drop columns.
_KNOWN_METHODS = {"center", "scale", "range", "medianImpute", "ignore", "remove", "zv", "nzv", "corr"}


def _preprocess(preparation: Preparation, learnt: RValue) -> None:
    """The methods go in the order that ``preProcess``'s help page gives."""
    methods = {method: names.texts() for method, names in learnt["method"].pairs()}
    for method in methods.keys() - _KNOWN_METHODS:
        preparation.leave_to_r(methods[method])
    if "center" in methods:
        preparation.center(learnt["mean"])
    if "scale" in methods:
        preparation.scale(learnt["std"])
    if "range" in methods:
        ranges = learnt["ranges"]
        low, high = learnt["rangeBounds"].floats() if learnt["rangeBounds"] else (0, 1)
        names = ranges.attribute("dimnames").items()[1].texts()
        for name, (least, most) in zip(names, ranges.floats().T, strict=True):
            template = "({x} - {least}) / {width} * {span} + {low}"
            preparation.compute(name, template, least=least, width=most - least, span=high - low, low=low)
    if "medianImpute" in methods:
        preparation.impute(learnt["median"])


def _raw_columns(*tables: RValue) -> Preparation:
    return Preparation(raw_variable(name, column) for table in tables for name, column in table.pairs())


def _caret_recipe(train: RValue, rows: RValue, for_training: bool) -> Preparation:
    preparation = _raw_columns(train["recipe"]["ptype"] or train["trainingData"])
    follow_steps(preparation, train["recipe"], rows, sees_new_levels=True, for_training=for_training)
    return preparation


def read_train(train: RValue) -> tuple[Model, str]:
    """The final model, and a note if ``preProcess`` or a recipe changes the columns."""
    fit = train["finalModel"]
    terms = train["terms"] or fit["terms"]
    rows = fit["call"]["data"]  # caret puts the very data frame into the call
    model = read_fit(fit, rows)
    response = response_variable(terms)

    source = "caret's preProcess" if train["preProcess"] else "caret's formula"
    if train["recipe"]:
        source = "caret's recipe"
        preparation = _caret_recipe(train, rows, for_training=False)
        columns = train["recipe"]["var_info"]
        outcome = columns["variable"].texts()[columns["role"].texts().index("outcome")]
        response = _caret_recipe(train, rows, for_training=True).over_raw_data(Variable(outcome, "number"))
    elif train["terms"]:
        preparation = _raw_columns(train["ptype"] or train["trainingData"])
        preparation.apply_formula(terms, train["xlevels"], train["contrasts"], rows)
    else:
        preparation = Preparation(model.variables)
    _preprocess(preparation, train["preProcess"])

    model, note = preparation.for_raw_data(model, response, source)
    # True stands for the range of the training rows, which no leaf's mean can leave.
    if train["control"]["predictionBounds"].kind in ("REAL", "INT"):
        note += " caret's predictionBounds" + _ADJUSTED
    recipe = replace(model.recipe, formula_text=code_text(terms))
    return replace(model, recipe=recipe, call_text=code_text(train["call"]) + "$finalModel"), note.strip()


def _molded(mold: RValue, for_training: bool) -> Preparation:
    """What a workflow makes of the raw data."""
    blueprint = mold["blueprint"]
    rows = mold["predictors"]
    preparation = _raw_columns(*blueprint["ptypes"].parts(), *blueprint["extra_role_ptypes"].parts())
    if terms := blueprint["terms"]["predictors"]:
        preparation.apply_formula(terms, blueprint["levels"], RValue(), rows)
    is_open = blueprint["allow_novel_levels"].is_true()
    follow_steps(preparation, blueprint["recipe"], rows, sees_new_levels=is_open, for_training=for_training)
    return preparation


def _workflow_response(mold: RValue, inner: Variable) -> Variable:
    """Where the raw data has the response, which parsnip calls ``..y`` unless it was given a formula."""
    if inner.label == "..y":
        if formula := mold["blueprint"]["formula"]:
            return variable_from_term(code_text(formula.parts()[1], exact=True), "numeric")
        inner = Variable(mold["outcomes"].names[0], "number")
    return _molded(mold, for_training=True).over_raw_data(inner)


def read_workflow(workflow: RValue) -> tuple[Model, str]:
    """The workflow's tree, and a note if its recipe changes the columns."""
    mold = workflow["pre"]["mold"]
    model = read_fit(workflow["fit"]["fit"]["fit"], mold["predictors"])
    response = _workflow_response(mold, model.recipe.response)
    source = "The workflow's recipe" if mold["blueprint"]["recipe"] else "The workflow's formula"
    model, note = _molded(mold, for_training=False).for_raw_data(model, response, source)
    if len(workflow["post"]["actions"]):
        note += " The workflow" + _ADJUSTED
    return model, note.strip()
