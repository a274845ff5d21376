"""A result of caret's ``train``, as a model that takes raw data."""

from dataclasses import replace

from pyrpart.exchange.rds.language import code_text
from pyrpart.exchange.rds.preparation import Preparation, raw_variable
from pyrpart.exchange.rds.r_objects import RValue
from pyrpart.exchange.rds.r_terms import response_variable
from pyrpart.exchange.rds.rpart_object import read_fit
from pyrpart.model.model import Model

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


def read_train(train: RValue) -> tuple[Model, str]:
    """The final model, and a note if ``preProcess`` changes the columns."""
    fit = train["finalModel"]
    terms = train["terms"]
    rows = fit["call"]["data"]  # caret puts the very data frame into the call
    model = read_fit(fit, rows)

    if terms:
        data = train["ptype"] or train["trainingData"]
        preparation = Preparation(raw_variable(name, column) for name, column in data.pairs())
        preparation.apply_formula(terms, train["xlevels"], train["contrasts"], rows)
    else:
        preparation = Preparation(model.variables)
    _preprocess(preparation, train["preProcess"])

    source = "caret's preProcess" if train["preProcess"] else "caret's formula"
    model, note = preparation.for_raw_data(model, response_variable(terms or fit["terms"]), source)
    recipe = replace(model.recipe, formula_text=code_text(terms or fit["terms"]))
    return replace(model, recipe=recipe, call_text=code_text(train["call"])), note
