"""The "then" part of rules: each one's fitted value, by which they are sorted."""

from typing import NamedTuple

import numpy as np

from pyrpart.arrays import Ints
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import format_vector
from pyrpart.rbase.printing import pad
from pyrpart.text.outcomes import EVERY_CLASS, PERCENT, automatic_extra, classes, decimals_text, read_extra
from pyrpart.text.wording import first_rounding


class Outcomes(NamedTuple):
    """The leaves in the order of their rules, with the text of what each predicts."""

    positions: Ints
    fitted: list[str]
    #: The classes' names, over the bracketed ``probabilities``. Both are empty unless all are shown.
    heading: str
    probabilities: list[str]


def response_heading(fit: Model) -> str:
    """R's name for the response in rules."""
    label = fit.recipe.response_label
    return "Surv" if label.startswith("Surv(") else label


def leaf_outcomes(fit: Model, extra: int | str, digits: int) -> Outcomes:
    """What ``extra`` selects, for the leaves sorted by class and then by value."""
    kind, _ = read_extra(fit, extra)
    leaves = np.flatnonzero(fit.tree.is_leaf)
    if fit.splitter.has_classes:
        return _class_outcomes(fit, leaves, kind if kind >= 4 else automatic_extra(fit) - PERCENT)
    values = np.array([first_rounding(each) for each in fit.tree.value[leaves, 0].tolist()])
    rank = np.argsort(values, kind="stable")
    return Outcomes(leaves[rank], format_vector(values[rank].tolist(), digits), "", [])


def _class_outcomes(fit: Model, leaves: Ints, kind: int) -> Outcomes:
    figures = classes(fit)
    table = figures.table(kind).round(10)
    by_largest = kind in EVERY_CLASS and len(figures.names) != 2
    key = table.max(axis=1) if by_largest else figures.single(kind).round(10)
    ranked = leaves[np.lexsort((key[leaves], figures.fitted[leaves]))]
    if kind not in EVERY_CLASS:
        return Outcomes(ranked, [f"{each:.2f}" for each in key[ranked].tolist()], "", [])
    # R makes room for "1.00" only if it sorts by such a probability, and fits the heading to the first leaf.
    width = 4 if key[leaves].max() >= 1 else 3
    rows = [" ".join(decimals_text(each, 2).rjust(width) for each in row) for row in table[ranked].tolist()]
    width = max(width, len(decimals_text(table[leaves[0], 0], 2)))
    heading = "".join(pad(name[:width], width, right=True) + " " for name in figures.names)
    fitted = [figures.names[each] for each in figures.fitted[ranked].tolist()]
    return Outcomes(ranked, fitted, heading, [f"[{row}]" for row in rows])
