"""A tree as a set of rules, as R's ``rpart.rules`` prints them in its wide and tall styles."""

import inspect
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import keywords, match_choice, suggestion, warn
from pyrpart.formula import Variable
from pyrpart.formula.columns.times import UNITS
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, locate, padded, prediction_type, predictions_at
from pyrpart.rbase.numbers import format_number, format_vector
from pyrpart.rbase.printing import aligned, display_width, escape, pad
from pyrpart.text import display
from pyrpart.text.conditions import Condition, PathConditions, Phrasing, path_conditions, variable_names
from pyrpart.text.extra_figures import (
    EVERY_CLASS,
    ClassFigures,
    decimals_text,
    default_decimals,
    percentages,
    read_extra,
)
from pyrpart.text.rounding import MOST_DIGITS, cut_writer, label_cut, label_digits, nudged

_COVER_HEADING = "  cover"


def _response_heading(fit: Model) -> str:
    """R's name for the response in rules."""
    label = fit.recipe.response_label
    return "Surv" if label.startswith("Surv(") else label


def _first_rounding(x: float) -> float:
    """The ten digits that R keeps of a rule's number before it sorts and formats it."""
    return float(format_number(x, 10) if 1e10 <= abs(x) < 1e15 else f"{x:.10g}")


class _Outcomes(NamedTuple):
    """The leaves in the order of their rules, with the text of what each predicts."""

    positions: Ints
    fitted: list[str]
    #: The classes' names, over the bracketed ``probabilities``. Both are empty unless all are shown.
    heading: str = ""
    probabilities: Sequence[str] = ()


def _leaf_outcomes(fit: Model, extra: int | str, digits: int, is_asked: bool) -> _Outcomes:
    """What ``extra`` selects, for the leaves sorted by class and then by value."""
    kind, _ = read_extra(fit, extra)
    leaves = np.flatnonzero(fit.tree.is_leaf)
    if not fit.splitter.has_classes:
        values = np.array([_first_rounding(each) for each in fit.tree.value[leaves, 0].tolist()])
        rank = np.argsort(values, kind="stable")
        return _Outcomes(leaves[rank], format_vector(values[rank], digits))
    if kind < 4:
        kind, _ = read_extra(fit, "auto")
    # R's rules give a probability two decimals, whatever ``digits`` is.
    decimals = digits if is_asked and fit.splitter.predicts_probabilities else default_decimals(fit)
    figures = ClassFigures(fit)
    table = figures.table(kind).round(10)
    by_largest = kind in EVERY_CLASS and len(figures.names) != 2
    key = table.max(axis=1) if by_largest else figures.single(kind).round(10)
    ranked = leaves[np.lexsort((key[leaves], figures.fitted[leaves]))]
    if kind not in EVERY_CLASS:
        return _Outcomes(ranked, [f"{each:.{decimals}f}" for each in key[ranked].tolist()])
    # R makes room for "1.00" only if it sorts by such a probability, and fits the heading to the first leaf.
    width = decimals + (2 if key[leaves].max() >= 1 else 1)
    rows = [[decimals_text(each, decimals).rjust(width) for each in row] for row in table[ranked].tolist()]
    width = max(width, len(decimals_text(table[leaves[0], 0], decimals)))
    heading = "".join(pad(name[:width], width, right=True) + " " for name in figures.names)
    fitted = [figures.names[each] for each in figures.fitted[ranked].tolist()]
    return _Outcomes(ranked, fitted, heading, [f"[{' '.join(row)}]" for row in rows])


def _variable_order(
    fit: Model, paths: list[PathConditions], varorder: str | Sequence[str] | None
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


def _by_variable(paths: list[PathConditions], order: list[int]) -> dict[int, dict[int, Condition]]:
    """For each variable in ``order``, its conditions by the position of the path that has them."""
    tested: dict[int, dict[int, Condition]] = {var: {} for var in order}
    for position, path in enumerate(paths):
        for var, each in path.items():
            tested[var][position] = each
    return tested


def _rule_cuts(variable: Variable, needed: dict[float, int], roundint: bool) -> list[str]:
    """The cuts of one variable, with the same decimals as long as R would allow that many digits."""
    digits = max(needed.values())
    cuts = [label_cut(variable, cut, roundint, digits) for cut in needed]
    if digits > MOST_DIGITS:
        return [format_number(cut, digits) for cut in cuts]
    return format_vector([nudged(_first_rounding(cut), digits + 8) for cut in cuts], digits)


class Clause(NamedTuple):
    """One condition as cells, some of them empty, that line up with those of the other rules."""

    name: str = ""
    relation: str = ""
    first: str = ""
    to: str = ""
    second: str = ""


def _clause(condition: Condition, phrasing: Phrasing, has_ranges: bool) -> Clause:
    """If some rule ``has_ranges`` of this variable, a lower bound by itself stands under their upper ends."""
    var, low, high, _ = condition
    name = phrasing.names[var]
    values = phrasing.values(condition)
    if phrasing.clip_facs and values in ("0", "1"):
        return Clause(f"{name}    " if values == "1" else f"not {name}")
    if values is not None:
        return Clause(first=values) if phrasing.clip_facs else Clause(name, phrasing.eq.strip(), values)
    cuts = [phrasing.cut_text(var, bound) for bound in (low, high) if bound is not None]
    if low is None:
        return Clause(name, phrasing.lt.strip() + " " * (phrasing.lt == " < "), cuts[0])
    if high is not None:
        return Clause(name, phrasing.eq.strip(), cuts[0], "to", cuts[1])
    ge = phrasing.ge.strip()
    return Clause(name, ge, second=cuts[0]) if has_ranges else Clause(name, ge, first=cuts[0])


def _aligned_rows(columns: Iterable[Sequence[str]]) -> list[str]:
    """The rows of a table whose cells are set to the right, as R prints a data frame."""
    filled = []
    for column in columns:
        distinct = list(set(column))
        shown = dict(zip(distinct, aligned([escape(text) for text in distinct], right=True), strict=True))
        filled.append(map(shown.__getitem__, column))
    return [" ".join(row) for row in zip(*filled, strict=True)]


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """The result of `rpart_rules`. Its ``str`` is R's printout."""

    fit: Model
    style: str
    _outcomes: _Outcomes
    #: Each rule's node number and its cover, or nothing if they are not shown.
    _numbers: list[str]
    _cover: list[str]
    #: The path to each node, and the clause for each condition in them.
    _paths: list[PathConditions]
    _clauses: dict[Condition, Clause]
    #: The variables, from left to right.
    _order: list[int]
    _response: str
    _eq: str
    _and: str
    _when: str
    _null_model: str

    def __len__(self) -> int:
        return len(self._outcomes.positions)

    def _paths_to(self, positions: Ints) -> list[PathConditions]:
        return [self._paths[at] for at in positions.tolist()]

    def _trimmed(self, paths: list[PathConditions]) -> dict[Condition, Clause]:
        """The clauses of these paths, less a space of any padding that all the cuts in a column have."""
        clauses = {each: self._clauses[each] for path in paths for each in path.values()}
        for cell in ("first", "second"):
            unpadded = {each.var for each in clauses if getattr(clauses[each], cell)[:1] not in ("", " ")}
            for each, clause in clauses.items():
                if each.var not in unpadded and (text := getattr(clause, cell)):
                    clauses[each] = clause._replace(**{cell: text[1:]})
        return clauses

    def _cells(self, positions: Ints) -> list[Sequence[str]]:
        """The columns that follow "when" in the rules of these nodes, leaving out any that is empty."""
        paths = self._paths_to(positions)
        if not any(paths):
            return [[self._null_model] * len(paths)]
        clauses = self._trimmed(paths)
        columns: list[Sequence[str]] = []
        begun: set[int] = set()
        for conditions in _by_variable(paths, self._order).values():
            rows = [("", *Clause())] * len(paths)
            for rule, condition in conditions.items():
                rows[rule] = (self._and if rule in begun else "", *clauses[condition])
            columns += filter(any, zip(*rows, strict=True))
            begun.update(conditions)
        return columns

    def _sentences(self, positions: Ints, trim: bool = True) -> list[list[str]]:
        """The clauses of each node's rule as text that is not lined up."""
        paths = self._paths_to(positions)
        texts = {
            condition: " ".join(cell.removeprefix(" ").removesuffix(" ") for cell in clause if cell)
            for condition, clause in (self._trimmed(paths) if trim else self._clauses).items()
        }
        return [[texts[path[var]] for var in self._order if var in path] for path in paths]

    def _one_line(self, clauses: list[str]) -> str:
        return f" {self._and} ".join(clauses) or self._null_model

    def _table(self, rules: list[tuple[str, Sequence[str]]], cover_heading: str) -> list[list[str]]:
        """The columns of ``rules``, and those shown before and after them, each with its heading first."""
        _, fitted, heading, probabilities = self._outcomes
        before = [("nn", self._numbers), (self._response, fitted), (heading, probabilities)]
        return [[top, *cells] for top, cells in [*before, *rules, (cover_heading, self._cover)] if cells]

    def _wide_lines(self) -> list[str]:
        when = [self._when] * len(self) if self._when and self._order else []
        rules = [("", cells) for cells in (when, *self._cells(self._outcomes.positions))]
        return [" " + line for line in _aligned_rows(self._table(rules, _COVER_HEADING))]

    def _tall_lines(self) -> list[str]:
        """One condition on each line. In the style "tallw" they stand under the end of the fitted value."""
        positions, fitted, heading, probabilities = self._outcomes
        tags = aligned([f"[{number}] " for number in self._numbers]) or [""] * len(self)
        outcomes = aligned(fitted)
        margin = len(tags[0]) + display_width(f"{self._response} is {outcomes[0]} ")
        lines = []
        if probabilities:
            lines.append(" " * (margin + 1) + heading)
            margin += display_width(heading) + 2
            outcomes = [" ".join(pair) for pair in zip(outcomes, probabilities, strict=True)]
        if self._cover:
            outcomes = [" with cover ".join(pair) for pair in zip(outcomes, self._cover, strict=True)]
        indent = " " * (margin if self.style == "tallw" else len(tags[0]) + 4)
        for tag, outcome, clauses in zip(tags, outcomes, self._sentences(positions), strict=True):
            start = f"{tag}{self._response} {self._eq} {outcome}"
            if not clauses:  # The tree is a root alone.
                return [*lines, f"{start} {self._null_model}", indent[1:]]
            parts = clauses if self._and else [" ".join(clauses)]
            lines += [f"{start} {self._when}", *(indent + part for part in parts), ""]
        return lines[:-1]

    def __repr__(self) -> str:
        return "\n".join(self._wide_lines() if self.style == "wide" else self._tall_lines())

    def _compact(self) -> tuple[list[tuple[str, ...]], int]:
        """The headings and rows of a table that has each rule in one cell, and the column of that cell."""
        lines = [self._one_line(each) for each in self._sentences(self._outcomes.positions)]
        columns = self._table([(self._when, lines)], "cover")
        return list(zip(*columns, strict=True)), len(columns) - 1 - bool(self._cover)

    def _repr_html_(self) -> str:
        (headings, *rows), rule_column = self._compact()
        table = display.table(headings, rows[: display.MAX_NODES], left=[rule_column])
        return f"<div>{table}{display.left_out(len(self), 'print() lists every rule.')}</div>"

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        r"""The rules as a LaTeX table, with ``&``, ``_``, ``%`` and the like escaped. It needs booktabs.

        Parameters
        ----------
        buf, **options
            As in ``pandas.DataFrame.to_latex``, such as ``caption`` and ``longtable``.

        Examples
        --------
        >>> from pyrpart import datasets, rpart
        >>> fit = rpart("Kyphosis ~ Start", datasets.load("kyphosis"), maxdepth=1)
        >>> print(fit.rules(cover=True).to_latex().splitlines()[4])
        0.10 & Start \textgreater{}= 9 & 77\% \\
        """
        (headings, *rows), rule_column = self._compact()
        cells = [[" ".join(cell.split()) for cell in row] for row in rows]
        table = display.ResultTable(cells, columns=[heading.strip() for heading in headings])
        alignment = "r" * rule_column + "l" + "r" * bool(self._cover)
        usual: dict[str, Any] = {"index": False, "column_format": alignment}
        return table.to_latex(buf, **usual | options)

    def to_frame(self) -> pd.DataFrame:
        """The rules with nothing rounded, a row for each, indexed by node number.

        Returns
        -------
        DataFrame
            ``prediction``, a probability ``P(class)`` for each class, ``n`` and ``cover``. Then a number or
            date ``x`` has the bounds ``x >=`` and ``x <``, and a factor has a tuple of levels in ``x in``.
            They are missing where the rule sets no such limit.

        Examples
        --------
        >>> from pyrpart import datasets, rpart
        >>> fit = rpart("Kyphosis ~ Start", datasets.load("kyphosis"), maxdepth=1)
        >>> fit.rules().to_frame()["Start <"].to_dict()
        {2: nan, 3: 8.5}
        """
        fit = self.fit
        positions = self._outcomes.positions
        index = pd.Index(fit.tree.number[positions], name="node")
        is_class = fit.splitter.has_classes
        columns = {"prediction": predictions_at(fit, positions, index, "class" if is_class else "vector")}
        if is_class:
            probabilities = predictions_at(fit, positions, index, "prob")
            columns |= {f"P({name})": each for name, each in probabilities.items()}
        columns |= {"n": fit.tree.n[positions], "cover": fit.tree.wt[positions] / fit.tree.wt[0]}
        for var, conditions in _by_variable(self._paths_to(positions), self._order).items():
            for name, values in _limits(fit.variables[var], list(conditions.values())).items():
                columns[name] = pd.Series(values, index[list(conditions)])
        return display.ResultTable(columns, index)

    def _reasons(self, reached: Ints) -> NDArray[np.object_]:
        """By position, the rule of each node ``reached``. Those of leaves line up with each other."""
        reasons = np.full(len(self.fit.tree), "", object)
        used = np.flatnonzero(np.isin(self._outcomes.positions, reached))
        leaves = self._outcomes.positions[used]
        cover = [[self._cover[rule].rjust(len(_COVER_HEADING)) for rule in used]] if self._cover else []
        reasons[leaves] = _aligned_rows([*self._cells(leaves), *cover])
        stranded = reached[~self.fit.tree.is_leaf[reached]]
        if len(stranded):
            reasons[stranded] = [self._one_line(each) for each in self._sentences(stranded, trim=False)]
        return reasons


def _limits(variable: Variable, conditions: list[Condition]) -> dict[str, Any]:
    """One variable's columns, for the rules that test it."""
    label = variable.label
    if variable.is_factor:
        levels = [tuple(variable.levels[at] for at in each.levels or ()) for each in conditions]
        return {f"{label} in": levels}
    if variable.kind == "logical":
        return {f"{label} in": [(each.low is not None,) for each in conditions]}
    lows, highs = np.array([(each.low, each.high) for each in conditions], float).T
    return {f"{label} >=": _in_own_units(variable, lows), f"{label} <": _in_own_units(variable, highs)}


def _in_own_units(variable: Variable, cuts: Floats) -> Any:
    """Cuts as values that compare with the user's column."""
    if variable.kind == "duration":
        return pd.to_timedelta(cuts * UNITS[variable.unit], "s")
    if variable.kind not in TIMES:
        return cuts
    texts = [None if cut != cut else variable.cut_text(cut) for cut in cuts.tolist()]
    stamps = pd.to_datetime(texts, format="ISO8601", utc=bool(variable.unit))
    return stamps.tz_convert(variable.unit) if variable.unit else stamps


@keywords()
def rpart_rules(
    fit: Model,
    style: str = "wide",
    cover: bool = False,
    nn: bool = False,
    roundint: bool = True,
    clip_facs: bool = False,
    varorder: str | Sequence[str] | None = None,
    *,
    extra: int | str = "auto",
    digits: int | None = None,
    varlen: int = 0,
    faclen: int = 0,
    facsep: str = " or ",
    eq: str = " is ",
    lt: str = " < ",
    ge: str = " >= ",
    and_: str = " & ",
    when: str = " when ",
    null_model: str = "null model",
    response_name: str | None = None,
) -> Rules:
    """A rule for each leaf, sorted by fitted value.

    ``x is 1 to 2`` means ``1 <= x < 2``. Cuts are rounded; ``.to_frame()`` has them exactly.
    With classes, the rules are sorted by class first. A variable that is in more rules comes further left.

    Parameters
    ----------
    fit : Rpart
    style : {"wide", "tall", "tallw"}
        A line for each rule, a line for each condition, or that with a deeper indent.
    cover, nn : bool
        Show each rule's percentage of the observations, and its node number.
    roundint : bool
        Round cuts up to whole numbers where all the training values were whole.
    clip_facs : bool
        Write ``female`` in place of ``sex is female``.
    varorder : str or list of str, optional
        Variables to put first. The start of a name is enough.
    extra : int or "auto"
        For classes: 4 shows the class and every probability, 6 the probability of the second class, and 8
        that of the fitted class. 9 and 10 are 4 and 6 relative to all observations.
    digits : int, optional
        Significant digits of cuts and fitted values, at most 8. 0 means 7. By default 2, as in R, and more
        for a cut that would then misplace over a tenth of its node's rows or read as another on its path.
        Probabilities have two decimals, except that in a probability tree this sets their decimals.
    varlen, faclen : int
        Length of variable and level names: 0 for all of it, above 0 to abbreviate, below 0 to truncate.
        ``faclen=1`` writes levels as letters.
    facsep, eq, lt, ge, and_, when, null_model : str
        The words that rules are made of. ``null_model`` is the rule of a tree with no split.
    response_name : str, optional
        The heading of the fitted values.

    Returns
    -------
    Rules
        Prints as in R, shows as a table in a notebook, and has ``.to_frame()`` and ``.to_latex()``.

    Raises
    ------
    ValueError
        If ``extra`` does not suit the method, or ``faclen=1`` meets a factor of more than 52 levels.

    See Also
    --------
    leaf_report : Each leaf's exact rule, with its outcome and an interval.
    rpart_predict : The rule behind each prediction.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, rpart_rules
    >>> fit = rpart("survived ~ .", datasets.load("ptitanic"), cp=0.02)
    >>> print(rpart_rules(fit, cover=True))
     survived                                                cover
         0.05 when sex is   male & age <  9.5 & sibsp >= 3      2%
         0.17 when sex is   male & age >= 9.5                  61%
         0.73 when sex is female                               36%
         0.89 when sex is   male & age <  9.5 & sibsp <  3      2%
    """
    style = match_choice("style", style, ("wide", "tall", "tallw"))
    least = abs(label_digits(digits))
    if response_name == "":
        raise ValueError("response_name is empty. Give a name, or None for that of the response.")
    outcomes = _leaf_outcomes(fit, extra, least, digits is not None)
    leaves = outcomes.positions
    numbers = [str(each) for each in fit.tree.number[leaves].tolist()] if nn else []
    shares = [f"{each:.0f}%" for each in percentages(fit)[leaves].round(8).tolist()] if cover else []
    paths = path_conditions(fit)
    order = _variable_order(fit, [paths[at] for at in leaves.tolist()], varorder)

    names = variable_names(fit, fit.tree.splits.var, varlen)
    cut_text = cut_writer(fit, partial(_rule_cuts, roundint=roundint), least, digits is None)
    phrasing = Phrasing(fit, names, cut_text, faclen, facsep, eq, lt, ge, roundint, clip_facs)
    conditions = {each for path in paths for each in path.values()}
    with_ranges = {each.var for each in conditions if each.low is not None and each.high is not None}
    clauses = {each: _clause(each, phrasing, each.var in with_ranges) for each in conditions}
    words = response_name or _response_heading(fit), eq.strip(), and_.strip(), when.strip(), null_model
    return Rules(fit, style, outcomes, numbers, shares, paths, clauses, order, *words)


@keywords(*inspect.signature(rpart_rules).parameters)
def rpart_predict(
    fit: Model,
    newdata: Any = None,
    type: str | None = None,
    unseen: Unseen = "error",
    *,
    na_action: str = "pass",
    nn: bool = False,
    rules: bool = False,
    because: str = " because ",
    **options: Any,
) -> Any:
    """`predict`, with the node and the rule behind each prediction.

    A row that lacks a value may reach a node through a surrogate, and then gets that node's rule too.

    Parameters
    ----------
    fit, newdata, type, unseen, na_action
        As in `predict`.
    nn, rules : bool
        Add the column ``nn`` of node numbers, and the column ``rule``.
    because : str
        The word that starts each rule.
    **options
        Arguments of `rpart_rules`, such as ``digits`` and ``clip_facs``.

    Returns
    -------
    pandas.DataFrame
        Or what `predict` returns, if neither ``nn`` nor ``rules`` is set.

    Raises
    ------
    ValueError
        If ``newdata`` lacks a column that the tree needs, or has a new level and ``unseen="error"``.

    See Also
    --------
    predict, rpart_rules

    Examples
    --------
    >>> from pyrpart import datasets, rpart, rpart_predict
    >>> fit = rpart("Kyphosis ~ Start", datasets.load("kyphosis"), maxdepth=1)
    >>> rpart_predict(fit, {"Start": 12}, type="class", nn=True, rules=True)
        class  nn                rule
    0  absent   2  because Start >= 9
    """
    kind = prediction_type(fit, type)
    described = rpart_rules(fit, **options) if rules or options else None
    if described is not None and described.style != "wide":
        raise ValueError(f'rpart_predict puts each rule on one line. Leave out style="{described.style}".')
    positions, index = locate(fit, newdata, unseen, na_action)
    result = predictions_at(fit, positions, index, kind)
    if (nn or rules) and isinstance(result, pd.Series):
        heading = options.get("response_name") or _response_heading(fit)
        result = result.to_frame(heading if kind == "vector" else kind)
    if nn:
        result.insert(result.shape[1], "nn", fit.tree.number[positions], allow_duplicates=True)
    if rules and described is not None:
        reasons = f"{because.strip()} ".lstrip() + described._reasons(np.unique(positions))
        result.insert(result.shape[1], "rule", reasons[positions], allow_duplicates=True)
        result = display.ResultTable(result)
    return padded(result, fit.training.frame) if newdata is None and fit.training else result
