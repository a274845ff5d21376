"""A tree as a set of rules, as R's ``rpart.rules`` prints them in its wide and tall styles."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import keywords, match_choice
from pyrpart.formula import Variable
from pyrpart.formula.columns.times import UNITS
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.model.predict import Unseen, locate, padded, prediction_type, predictions_at
from pyrpart.rbase.printing import display_width, escape, pad
from pyrpart.text import display
from pyrpart.text.conditions import Condition, by_variable, path_conditions
from pyrpart.text.display import ResultTable
from pyrpart.text.extra_figures import percentages
from pyrpart.text.rule_clauses import (
    Column,
    clause_columns,
    leaf_outcomes,
    response_heading,
    select,
    sentences,
    variable_order,
)
from pyrpart.text.wording import Phrasing, label_digits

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
