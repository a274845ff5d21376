"""The parts of a rule: its fitted value, which sorts the rules, and its clauses on each variable."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyrpart.common.arrays import Ints
from pyrpart.common.errors import suggestion, warn
from pyrpart.formula import Variable
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import format_vector
from pyrpart.rbase.printing import pad
from pyrpart.text.conditions import Condition, by_variable
from pyrpart.text.extra_figures import (
    EVERY_CLASS,
    PERCENT,
    automatic_extra,
    classes,
    decimals_text,
    default_decimals,
    read_extra,
)
from pyrpart.text.wording import (
    MOST_DIGITS,
    Phrasing,
    cut_texts,
    first_rounding,
    is_flag,
    label_cut,
    level_lister,
    long_cut,
    nudged,
    variable_names,
)


class FittedColumn(NamedTuple):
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


def leaf_outcomes(fit: Model, extra: int | str, phrasing: Phrasing) -> FittedColumn:
    """What ``extra`` selects, for the leaves sorted by class and then by value."""
    kind, _ = read_extra(fit, extra)
    leaves = np.flatnonzero(fit.tree.is_leaf)
    if fit.splitter.has_classes:
        # R's rules give a probability two decimals, whatever ``digits`` is.
        follows_digits = fit.splitter.predicts_probabilities and not phrasing.add_digits
        decimals = phrasing.digits if follows_digits else default_decimals(fit)
        return _class_outcomes(fit, leaves, kind if kind >= 4 else automatic_extra(fit) - PERCENT, decimals)
    values = np.array([first_rounding(each) for each in fit.tree.value[leaves, 0].tolist()])
    rank = np.argsort(values, kind="stable")
    return FittedColumn(leaves[rank], format_vector(values[rank].tolist(), phrasing.digits), "", [])


def _class_outcomes(fit: Model, leaves: Ints, kind: int, decimals: int) -> FittedColumn:
    figures = classes(fit)
    table = figures.table(kind).round(10)
    by_largest = kind in EVERY_CLASS and len(figures.names) != 2
    key = table.max(axis=1) if by_largest else figures.single(kind).round(10)
    ranked = leaves[np.lexsort((key[leaves], figures.fitted[leaves]))]
    if kind not in EVERY_CLASS:
        return FittedColumn(ranked, [f"{each:.{decimals}f}" for each in key[ranked].tolist()], "", [])
    # R makes room for "1.00" only if it sorts by such a probability, and fits the heading to the first leaf.
    width = decimals + (2 if key[leaves].max() >= 1 else 1)
    rows = [
        " ".join(decimals_text(each, decimals).rjust(width) for each in row) for row in table[ranked].tolist()
    ]
    width = max(width, len(decimals_text(table[leaves[0], 0], decimals)))
    heading = "".join(pad(name[:width], width, right=True) + " " for name in figures.names)
    fitted = [figures.names[each] for each in figures.fitted[ranked].tolist()]
    return FittedColumn(ranked, fitted, heading, [f"[{row}]" for row in rows])


class Clause(NamedTuple):
    """One condition as cells, some of them empty, that line up with those of the other rules."""

    name: str = ""
    relation: str = ""
    first: str = ""
    to: str = ""
    second: str = ""


#: A variable's clauses, by the position of the rule that has them.
Column = dict[int, Clause]


def variable_order(
    fit: Model, paths: Sequence[dict[int, Condition]], varorder: str | Sequence[str] | None
) -> list[int]:
    """The variables that ``varorder`` names, then the rest by the number of rules they are in."""
    uses = Counter(var for path in paths for var in path)
    ranked = sorted(dict.fromkeys(fit.tree.splits.var.tolist()), key=uses.__getitem__, reverse=True)
    labels = {var: fit.variables[var].label for var in ranked if var in uses}
    first = []
    for name in [varorder] if isinstance(varorder, str) else () if varorder is None else varorder:
        matches = [var for var, label in labels.items() if label == name]
        matches = matches or [var for var, label in labels.items() if label.startswith(str(name))]
        if len(matches) == 1:
            first += matches
        else:
            problem = "several variables" if matches else "no variable"
            warn(f"varorder: {name!r} matches {problem} in the rules.{suggestion(name, labels.values())}")
    return list(dict.fromkeys([*first, *labels]))


def clause_columns(
    fit: Model, paths: Sequence[dict[int, Condition]], order: Sequence[int], phrasing: Phrasing
) -> list[Column]:
    """A column for each variable in ``order``, with a clause for each of the paths that tests it."""
    names = variable_names(fit, fit.tree.splits.var, phrasing.varlen)
    numbers = _number_texts(fit, phrasing)
    columns = []
    for var, conditions in by_variable(paths, order).items():
        variable = fit.variables[var]
        distinct = set(conditions.values())
        if variable.is_factor:
            clauses = _level_clauses(variable, names[var], distinct, phrasing)
        elif is_flag(fit, var, phrasing.roundint):
            clauses = {each: _flag_clause(names[var], each.low is not None, phrasing) for each in distinct}
        else:
            write = variable.cut_text if variable.kind in TIMES else numbers.get(var, {}).__getitem__
            clauses = _range_clauses(names[var], distinct, write, phrasing)
        columns.append({rule: clauses[condition] for rule, condition in conditions.items()})
    return columns


def _level_clauses(
    variable: Variable, name: str, conditions: set[Condition], phrasing: Phrasing
) -> dict[Condition, Clause]:
    listed = level_lister(variable, phrasing.faclen, phrasing.facsep)

    def clause(text: str) -> Clause:
        if not phrasing.clip_facs:
            return Clause(name, phrasing.eq.strip(), text)
        return _flag_clause(name, text == "1", phrasing) if text in ("0", "1") else Clause(first=text)

    return {each: clause(listed(each.levels or ())) for each in conditions}


def _flag_clause(name: str, holds: bool, phrasing: Phrasing) -> Clause:
    if phrasing.clip_facs:
        return Clause(f"{name}    " if holds else f"not {name}")
    return Clause(name, phrasing.eq.strip(), str(int(holds)))


def _number_texts(fit: Model, phrasing: Phrasing) -> dict[int, dict[float, str]]:
    """The text of each cut on a number. Those of one variable have the same decimals."""

    def write(var: int, needed: Mapping[float, int]) -> dict[float, str]:
        variable = fit.variables[var]
        digits = max(needed.values())
        if digits > MOST_DIGITS:
            return {cut: long_cut(variable, cut, phrasing.roundint, digits) for cut in needed}
        rounded = (first_rounding(label_cut(variable, cut, phrasing.roundint)) for cut in needed)
        texts = format_vector((nudged(cut, digits + 8) for cut in rounded), digits)
        return dict(zip(needed, texts, strict=True))

    return cut_texts(fit, write, phrasing.digits, phrasing.add_digits)


def _range_clauses(
    name: str, conditions: set[Condition], write: Callable[[Any], str], phrasing: Phrasing
) -> dict[Condition, Clause]:
    eq = phrasing.eq.strip()
    ge = phrasing.ge.strip()
    lt = phrasing.lt.strip() + " " * (phrasing.lt == " < ")
    ranges = any(each.low is not None and each.high is not None for each in conditions)
    clauses = {}
    for each in conditions:
        if each.low is None:
            clauses[each] = Clause(name, lt, write(each.high))
        elif each.high is not None:
            clauses[each] = Clause(name, eq, write(each.low), "to", write(each.high))
        elif ranges:
            clauses[each] = Clause(name, ge, second=write(each.low))
        else:
            clauses[each] = Clause(name, ge, write(each.low))
    return clauses


def select(columns: Sequence[Column], rules: Sequence[int]) -> list[Column]:
    """The columns of these rules alone, less a space of any padding that all their cuts have."""
    renumbered = {rule: at for at, rule in enumerate(rules)}
    kept = (
        {renumbered[rule]: each for rule, each in column.items() if rule in renumbered} for column in columns
    )
    return [_trimmed(_trimmed(column, "first"), "second") for column in kept if column]


def _trimmed(column: Column, cell: str) -> Column:
    distinct = set(column.values())
    if {getattr(clause, cell)[:1] for clause in distinct} - {""} != {" "}:
        return column
    shorter = {clause: clause._replace(**{cell: getattr(clause, cell)[1:]}) for clause in distinct}
    return {rule: shorter[clause] for rule, clause in column.items()}


def sentences(columns: Sequence[Column], count: int) -> list[list[str]]:
    """The clauses of each of ``count`` rules as text, a space trimmed from each end of each cell."""
    rules: list[list[str]] = [[] for _ in range(count)]
    for column in columns:
        texts = {
            clause: " ".join(cell.removeprefix(" ").removesuffix(" ") for cell in clause if cell)
            for clause in set(column.values())
        }
        for rule, clause in column.items():
            rules[rule].append(texts[clause])
    return rules
