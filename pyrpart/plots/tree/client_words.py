"""What our own pictures of a tree say: the client's labels, and exact cuts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrpart.model.model import Model
from pyrpart.plots.options import Options
from pyrpart.text.conditions import (
    Condition,
    branch_conditions,
    level_lister,
    path_conditions,
    variable_names,
)
from pyrpart.text.exact_words import ExactWords, quoted
from pyrpart.text.labels import captions
from pyrpart.text.rounding import label_digits

#: R's options for conditions, as our own pictures set them.
OWN_WORDING = {"facsep": ", ", "ge": " ≥ "}


@dataclass(frozen=True)
class Words:
    """Each list has an item for each node, in the order of ``fit.frame``."""

    #: The variable that an inner node splits on.
    name: list[str]
    #: The levels or the cut on the branch into a node.
    branch: list[str]
    #: What it predicts.
    value: list[str]


def client_words(fit: Model, options: Options, newdata: Any = None) -> Words:
    """The words of a tree whose cuts are true of the training rows, and of ``newdata``.

    ``digits`` is the least that a cut gets. ``varlen`` and ``faclen`` ask for R's short names.
    """
    tree = fit.tree
    digits = options["digits"]
    exact = (
        ExactWords(fit, newdata) if digits is None else ExactWords(fit, newdata, abs(label_digits(digits)))
    )
    signs = {"is": options["eq"], ">=": options["ge"], "<": options["lt"]}

    def branch(step: Condition) -> str:
        variable = fit.variables[step.var]
        if step.levels is not None and options["faclen"]:
            return level_lister(variable, options["faclen"], options["facsep"])(step.levels)
        [(_, relation, values)] = exact.statements(step)
        if variable.is_factor or variable.kind == "logical":
            return values[0] if len(values) == 1 else options["facsep"].join(map(quoted, values))
        if variable.kind == "number" and variable.whole and not options["roundint"]:
            relation, cut = ("<", step.high) if step.low is None else (">=", step.low)
            values = (variable.cut_text(cut or 0),)
        return signs[relation].lstrip() + values[0]

    inner = np.flatnonzero(~tree.is_leaf)
    used = tree.primary_vars
    names = variable_names(fit, used, options["varlen"])
    name = [""] * len(tree)
    for node, var in zip(inner.tolist(), used.tolist(), strict=True):
        name[node] = names[var] if options["varlen"] else fit.words_for(names[var])
    values = captions(fit, type=1, extra=0, digits=-3 if digits is None else digits, varlen=options["varlen"])
    # An ordered factor's split has a side for every level, even those that a split above has sent elsewhere.
    steps = [
        path[step.var] if fit.variables[step.var].kind == "ordered" else step
        for step, path in zip(branch_conditions(fit), path_conditions(fit)[1:], strict=True)
    ]
    return Words(name, ["", *map(branch, steps)], values.node)
