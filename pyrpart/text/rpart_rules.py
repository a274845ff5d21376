"""A tree as a set of rules, as R's ``rpart.rules`` prints them in its wide and tall styles."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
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
from pyrpart.rbase.numbers import format_vector
from pyrpart.rbase.printing import display_width, escape, pad
from pyrpart.text import display
from pyrpart.text.conditions import (
    Condition,
    by_variable,
    is_flag,
    level_lister,
    path_conditions,
    variable_names,
)
from pyrpart.text.display import ResultTable
from pyrpart.text.extra_figures import (
    EVERY_CLASS,
    PERCENT,
    automatic_extra,
    classes,
    decimals_text,
    default_decimals,
    percentages,
    read_extra,
)
from pyrpart.text.rounding import (
    MOST_DIGITS,
    Phrasing,
    cut_texts,
    first_rounding,
    label_cut,
    label_digits,
    long_cut,
    nudged,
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


# Rules as cells of text, laid out in R's wide and tall styles.

COVER_HEADING = "  cover"
_INDENT = 4


@dataclass(frozen=True)
class RuleTable:
    """Each list has an item for each rule, or is empty if it is not shown."""

    numbers: list[str]
    response: str
    fitted: list[str]
    #: The classes' names, over the bracketed ``probabilities``.
    classes: str
    probabilities: list[str]
    cover: list[str]
    columns: list[Column]
    eq: str
    and_: str
    when: str
    null_model: str

    def clause_cells(self, columns: Sequence[Column], count: int) -> list[list[str]]:
        """The cells that follow "when" in ``count`` rules, by column, leaving out any that is empty."""
        if not columns:
            return [[self.null_model] * count]
        cells: list[list[str]] = []
        begun: set[int] = set()
        for column in columns:
            joints = [self.and_ if rule in begun else "" for rule in column]
            begun.update(column)
            for texts in filter(any, (joints, *zip(*column.values(), strict=True))):
                cells.append(spread := [""] * count)
                for rule, text in zip(column, texts, strict=True):
                    spread[rule] = text
        return cells

    def cells(self) -> list[list[str]]:
        """The columns of the wide style, each starting with its heading."""
        when = [self.when] * len(self.fitted) if self.when and self.columns else []
        headed = [
            ("nn", self.numbers),
            (self.response, self.fitted),
            (self.classes, self.probabilities),
            ("", when),
            *(("", column) for column in self.clause_cells(self.columns, len(self.fitted))),
            (COVER_HEADING, self.cover),
        ]
        return [[heading, *column] for heading, column in headed if column]

    def wide_lines(self) -> list[str]:
        """One rule on each line."""
        return [" " + line for line in aligned_rows(self.cells())]

    def tall_lines(self, wider: bool) -> list[str]:
        """One condition on each line, ``wider`` setting them under the end of the fitted value."""
        count = len(self.fitted)
        tags = _flush_left([f"[{number}] " for number in self.numbers]) or [""] * count
        outcomes = _flush_left(self.fitted)
        margin = len(tags[0]) + display_width(f"{self.response} is {outcomes[0]} ")
        lines = []
        if self.probabilities:
            lines.append(" " * (margin + 1) + self.classes)
            margin += display_width(self.classes) + 2
            outcomes = [" ".join(pair) for pair in zip(outcomes, self.probabilities, strict=True)]
        if self.cover:
            outcomes = [f"{a} with cover {b.strip()}" for a, b in zip(outcomes, self.cover, strict=True)]
        indent = " " * (margin if wider else len(tags[0]) + _INDENT)
        for rule, clauses in enumerate(sentences(self.columns, count)):
            lines += [""] * (rule > 0)
            ending = self.when if clauses else self.null_model
            lines.append(f"{tags[rule]}{self.response} {self.eq} {outcomes[rule]} {ending}")
            if not clauses:
                lines.append(indent[1:])
            else:
                lines += [indent + clause for clause in (clauses if self.and_ else [" ".join(clauses)])]
        return lines

    def one_liners(self, columns: Sequence[Column], count: int) -> list[str]:
        """The ``count`` rules that ``columns`` hold, in this table's words but not lined up."""
        return [f" {self.and_} ".join(each) or self.null_model for each in sentences(columns, count)]

    def _compact(self) -> list[tuple[str, list[str]]]:
        """The headed columns of a table that has each rule in one cell. Only the cover comes after it."""
        headed = [
            ("nn", self.numbers),
            (self.response, self.fitted),
            (self.classes, self.probabilities),
            (self.when, self.one_liners(self.columns, len(self.fitted))),
            ("cover", self.cover),
        ]
        return [(heading, column) for heading, column in headed if column]

    def html(self) -> str:
        """The first rules as a table."""
        headings, columns = zip(*self._compact(), strict=True)
        rows = islice(zip(*columns, strict=True), display.MAX_NODES)
        table = display.table(headings, rows, left=[len(headings) - 1 - bool(self.cover)])
        return f"<div>{table}{display.left_out(len(self.fitted), 'print() lists every rule.')}</div>"

    def latex(self, buf: Any, options: dict[str, Any]) -> Any:
        """The rules as a ``tabular``, with their text escaped."""
        headings, columns = zip(*self._compact(), strict=True)
        rows = [[" ".join(cell.split()) for cell in row] for row in zip(*columns, strict=True)]
        alignment = "r" * (len(headings) - 1 - bool(self.cover)) + "l" + "r" * bool(self.cover)
        table = ResultTable(rows, columns=[heading.strip() for heading in headings])
        usual: dict[str, Any] = {"index": False, "column_format": alignment}
        return table.to_latex(buf, **usual | options)


def _flush_left(texts: Sequence[str]) -> list[str]:
    width = max(map(display_width, texts), default=0)
    return [pad(text, width) for text in texts]


def aligned_rows(columns: Sequence[Sequence[str]]) -> list[str]:
    """The rows of a table whose cells are set to the right, as R prints a data frame."""
    padded = []
    for column in columns:
        escaped = {text: escape(text) for text in set(column)}
        width = max(map(display_width, escaped.values()), default=0)
        filled = {text: pad(shown, width, right=True) for text, shown in escaped.items()}
        padded.append(map(filled.__getitem__, column))
    return [" ".join(row) for row in zip(*padded, strict=True)]


# A tree as a set of rules, as R's ``rpart.rules`` prints them.

_STYLES = ("wide", "tall", "tallw")


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """The result of `rpart_rules`. Its ``str`` is R's printout."""

    fit: Model
    #: Position in the tree of each rule's node.
    positions: Ints
    paths: list[dict[int, Condition]]
    #: The variables, from left to right.
    order: list[int]
    phrasing: Phrasing
    _cells: RuleTable
    style: str

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        table = self._cells
        return "\n".join(
            table.wide_lines() if self.style == "wide" else table.tall_lines(self.style == "tallw")
        )

    def _repr_html_(self) -> str:
        return self._cells.html()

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
        return self._cells.latex(buf, options)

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
        positions = self.positions
        index = pd.Index(fit.tree.number[positions], name="node")
        is_class = fit.splitter.has_classes
        columns = {"prediction": predictions_at(fit, positions, index, "class" if is_class else "vector")}
        if is_class:
            probabilities = predictions_at(fit, positions, index, "prob")
            columns |= {f"P({name})": each for name, each in probabilities.items()}
        columns |= {"n": fit.tree.n[positions], "cover": fit.tree.wt[positions] / fit.tree.wt[0]}
        for var, conditions in by_variable(self.paths, self.order).items():
            for name, values in _limits(fit.variables[var], list(conditions.values())).items():
                columns[name] = pd.Series(values, index[list(conditions)])
        return ResultTable(columns, index)


def _limits(variable: Variable, conditions: list[Condition]) -> dict[str, Any]:
    """One variable's columns, for the rules that test it."""
    label = variable.label
    if variable.is_factor:
        return {
            f"{label} in": [tuple(variable.levels[at] for at in each.levels or ()) for each in conditions]
        }
    if variable.kind == "logical":
        return {f"{label} in": [(each.low is not None,) for each in conditions]}
    lows, highs = (np.array(cuts, float) for cuts in zip(*((c.low, c.high) for c in conditions), strict=True))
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
    style = match_choice("style", style, _STYLES)
    phrasing = Phrasing(
        abs(label_digits(digits)), digits is None, varlen, faclen, roundint, clip_facs, facsep, eq, lt, ge
    )
    if response_name == "":
        raise ValueError("response_name is empty. Give a name, or None for that of the response.")
    positions, fitted, heading, probabilities = leaf_outcomes(fit, extra, phrasing)
    every_path = path_conditions(fit)
    paths = [every_path[at] for at in positions.tolist()]
    order = variable_order(fit, paths, varorder)
    shares = percentages(fit)[positions].round(8).tolist()
    table = RuleTable(
        numbers=[str(each) for each in fit.tree.number[positions].tolist()] if nn else [],
        response=response_name or response_heading(fit),
        fitted=fitted,
        classes=heading,
        probabilities=probabilities,
        cover=[f"{each:.0f}%" for each in shares] if cover else [],
        columns=select(clause_columns(fit, paths, order, phrasing), range(len(paths))),
        eq=eq.strip(),
        and_=and_.strip(),
        when=when.strip(),
        null_model=null_model,
    )
    return Rules(fit, positions, paths, order, phrasing, table, style)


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
        heading = options.get("response_name") or response_heading(fit)
        result = result.to_frame(heading if kind == "vector" else kind)
    if nn:
        result.insert(result.shape[1], "nn", fit.tree.number[positions], allow_duplicates=True)
    if rules and described is not None:
        reasons = _reasons(described, np.unique(positions), f"{because.strip()} ".lstrip())
        result.insert(result.shape[1], "rule", reasons[positions], allow_duplicates=True)
        result = ResultTable(result)
    return padded(result, fit.training.frame) if newdata is None and fit.training else result


def _reasons(rules: Rules, reached: Ints, start: str) -> NDArray[np.object_]:
    """By position, the rule of each node ``reached``. Those of leaves line up with each other."""
    fit = rules.fit
    table = rules._cells
    reasons = np.empty(len(fit.tree), object)
    used = np.flatnonzero(np.isin(rules.positions, reached)).tolist()
    columns = select(clause_columns(fit, rules.paths, rules.order, rules.phrasing), used)
    cover = [[table.cover[rule].rjust(len(COVER_HEADING)) for rule in used]] if table.cover else []
    lines = aligned_rows(table.clause_cells(columns, len(used)) + cover)
    reasons[rules.positions[used]] = [start + line for line in lines]
    stranded = reached[~fit.tree.is_leaf[reached]].tolist()
    if stranded:
        every_path = path_conditions(fit)
        paths = [every_path[at] for at in stranded]
        columns = clause_columns(fit, paths, rules.order, rules.phrasing)
        reasons[stranded] = [start + each for each in table.one_liners(columns, len(stranded))]
    return reasons
