"""What R prints for a fit: its listing, ``printcp`` and ``summary``."""

import math
import os
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import LEFT, Ints
from pyrpart.common.errors import keywords, whole_number
from pyrpart.common.writing import write_file
from pyrpart.inference.confusion_and_roc import share
from pyrpart.model.model import Model
from pyrpart.model.pruning import prune
from pyrpart.rbase.collation import sort_text
from pyrpart.rbase.numbers import as_character, check_digits, format_number, format_vector, r_round, signif
from pyrpart.rbase.printing import format_strings, matrix_lines, named_vector_lines, vector_lines
from pyrpart.rbase.sums import r_sum
from pyrpart.text import display
from pyrpart.text.extra_figures import classes
from pyrpart.text.labels import MAX_CHARACTERS, branch_labels
from pyrpart.text.rounding import each_g, format_signif


class Row(NamedTuple):
    """One node of the listing."""

    number: int
    depth: int
    split: str
    n: int
    risk: str
    value: str
    is_leaf: bool


def size_text(fit: Model) -> str:
    """The line that counts the rows used and dropped."""
    n = fit.tree.n[0]
    omitted = fit.n_omitted
    if not omitted:
        return f"n= {n} "
    return f"n={n} ({omitted} observation{'s' * (omitted > 1)} deleted due to missingness)"


def headings(fit: Model) -> list[str]:
    """The names of the listing's columns."""
    return ["node)", "split", "n", *fit.splitter.printed_columns]


def _fitted_values(fit: Model, digits: int, nsmall: int) -> list[str]:
    if own := fit.splitter.own_text("print", fit.tree, np.arange(len(fit.tree)), digits, False):
        return own
    if not fit.splitter.has_classes:
        return format_signif(fit.tree.value[:, 0].tolist(), digits)
    figures = classes(fit)
    k = len(figures.names)
    flat = figures.probabilities.ravel()
    cells = format_vector(flat, digits, nsmall) if k < 5 else each_g(flat, 2)
    return [f"{name} ({' '.join(cells[i * k : (i + 1) * k])})" for i, name in enumerate(figures.fitted_names)]


def listing_rows(
    fit: Model, minlength: int = 0, digits: int = 7, nsmall: int | None = None, times: bool = False
) -> list[Row]:
    """The listing's cells. With ``times``, a cut on a date or duration shows as one."""
    tree = fit.tree
    digits = check_digits(digits)
    decimals = min(20, digits) if nsmall is None else whole_number("nsmall", nsmall, (0, 20))
    columns = (
        tree.number.tolist(),
        tree.depth.tolist(),
        branch_labels(fit, digits, minlength, times),
        tree.n.tolist(),
        format_signif(tree.dev.tolist(), digits),
        _fitted_values(fit, digits, decimals),
        tree.is_leaf.tolist(),
    )
    return list(map(Row._make, zip(*columns, strict=True)))


def tree_text(
    fit: Model,
    minlength: int = 0,
    spaces: int = 2,
    cp: float | None = None,
    digits: int = 7,
    nsmall: int | None = None,
) -> str:
    """What ``print_rpart`` prints, without the last newline."""
    if cp is not None:
        fit = prune(fit, cp)
    step = " " * whole_number("spaces", spaces, (0, MAX_CHARACTERS))
    width = len(str(fit.tree.number.max()))
    lines = [
        f"{step * depth}{number:{width}}) {split} {n} {risk} {value} {'*' if is_leaf else ' '}"
        for number, depth, split, n, risk, value, is_leaf in listing_rows(fit, minlength, digits, nsmall)
    ]
    return "\n".join(
        [size_text(fit), "", ", ".join(headings(fit)), "      * denotes terminal node", "", *lines]
    )


@keywords()
def print_rpart(
    fit: Model,
    minlength: int = 0,
    spaces: int = 2,
    cp: float | None = None,
    digits: int = 7,
    nsmall: int | None = None,
) -> None:
    """Print a tree with the options of R's ``print.rpart``. ``print(fit)`` uses the defaults.

    Parameters
    ----------
    fit : Rpart
    minlength : int, default 0
        0 spells out factor levels, 1 shows them as a, b, c, and more abbreviates them.
    spaces : int, default 2
        The indent for each level of depth.
    cp : float, optional
        Show the tree as pruned at this complexity.
    digits : int, default 7
        Significant digits.
    nsmall : int, optional
        The fewest decimals in a class probability, by default ``digits``.

    Returns
    -------
    None
        The text is printed.

    Raises
    ------
    ValueError
        If a number of digits or of characters is out of range.

    See Also
    --------
    summary : Each node's competitors and surrogates too.
    rpart_rules : A rule for each leaf.

    Examples
    --------
    >>> from pyrpart import datasets, print_rpart, rpart
    >>> fit = rpart("Kyphosis ~ Age + Number + Start", datasets.load("kyphosis"))
    >>> print_rpart(fit, cp=0.1, digits=2)  # doctest: +NORMALIZE_WHITESPACE
    n= 81
    <BLANKLINE>
    node), split, n, loss, yval, (yprob)
          * denotes terminal node
    <BLANKLINE>
    1) root 81 17 absent (0.790 0.210)
      2) Start>=8.5 62  6 absent (0.903 0.097) *
      3) Start< 8.5 19  8 present (0.421 0.579) *
    """
    print(tree_text(fit, minlength, spaces, cp, digits, nsmall))


def cp_columns(fit: Model, digits: int) -> dict[str, list[str]]:
    """The table's formatted columns, by name."""
    columns = fit.subtrees.columns()
    cells = {name: format_vector(column.astype(np.float64), digits) for name, column in columns.items()}
    # Nothing in this table is missing. A figure is undefined, as is the spread of an infinite error.
    return {name: _with_nan(column) for name, column in cells.items()}


def _with_nan(cells: list[str]) -> list[str]:
    named = ["NaN" if cell.endswith("NA") else cell for cell in cells]
    width = max(map(len, named))
    return [cell.rjust(width) for cell in named]


def cp_table_lines(columns: dict[str, list[str]]) -> list[str]:
    numbers = list(map(str, range(1, len(columns["CP"]) + 1)))
    return matrix_lines(list(columns.values()), numbers, list(columns))


def cp_text(fit: Model, digits: int = 5) -> str:
    """What ``printcp`` prints, without the last newline."""
    tree = fit.tree
    digits = check_digits(digits)
    used = np.unique(tree.primary_vars).tolist()
    risk = tree.dev.item(0)
    n = tree.n.item(0)
    title = fit.splitter.printed_title
    lines = [
        *(["", f"{title}:"] if title else []),
        fit.printed_call,
        "",
        "Variables actually used in tree construction:",
        *vector_lines(sort_text(fit.variables[var].label for var in used)),
        "",
        f"Root node error: {format_number(risk, digits)}/{n} = {format_number(risk / n, digits)}",
        "",
        size_text(fit),
        "",
        *cp_table_lines(cp_columns(fit, digits)),
    ]
    return "\n".join(lines)


@keywords()
def printcp(fit: Model, digits: int = 5) -> None:
    """Print the table of optimal prunings, as R's ``printcp`` does. ``fit.cptable`` holds its numbers.

    Parameters
    ----------
    fit : Rpart
    digits : int, default 5
        Significant digits.

    Returns
    -------
    None
        The text is printed.

    Raises
    ------
    ValueError
        If ``digits`` is out of range.

    See Also
    --------
    plotcp : The same table as a chart.
    prune : The subtree of one of its rows.

    Examples
    --------
    >>> from pyrpart import datasets, printcp, rpart
    >>> cars = datasets.load("car.test.frame")
    >>> printcp(rpart("Mileage ~ Weight", cars, xval=0))  # doctest: +ELLIPSIS
    <BLANKLINE>
    Regression tree:
    ...
            CP nsplit rel error
    1 0.595349      0   1.00000
    2 0.134528      1   0.40465
    3 0.012828      2   0.27012
    4 0.010000      3   0.25729
    """
    print(cp_text(fit, digits))


#: The letters for ``LEFT``, ``NEITHER`` and ``RIGHT``.
_LETTERS = np.frombuffer(b"L-R", np.uint8)
#: A list of splits is lined up only if each is described in fewer characters than this.
_ALIGNED_BELOW = 25


def _split_texts(fit: Model, digits: int) -> list[str]:
    """What each split does. Cuts are filled to the width of the widest in the whole tree."""
    splits = fit.tree.splits
    cuts = {
        cut: format_number(signif(cut, digits)) for cut in set(splits.cut[~np.isnan(splits.cut)].tolist())
    }
    width = max(map(len, cuts.values()), default=0)
    letters = _LETTERS[splits.sides - LEFT].tobytes().decode()
    return [
        f"< {cuts[cut]:{width}} to the {'left, ' if ncat == LEFT else 'right,'}"
        if cut == cut
        else f"splits as  {letters[start : start + ncat]},"
        for cut, ncat, start in zip(
            splits.cut.tolist(), splits.ncat.tolist(), splits.start.tolist(), strict=True
        )
    ]


class _SplitLines:
    """Writes a run of rows of the splits table."""

    def __init__(self, fit: Model, digits: int) -> None:
        splits = fit.tree.splits
        self.digits = digits
        self.texts = _split_texts(fit, digits)
        self.var = splits.var.tolist()
        self.count = splits.count.tolist()
        self.improve = splits.improve.tolist()
        self.adj = splits.adj.tolist()
        self.names = cache(lambda var: format_strings(fit.variables[each].label for each in var))
        self.rounded = cache(lambda value: r_round(value, 3))

    def _heads(self, run: slice) -> list[str]:
        texts = self.texts[run]
        width = max(map(len, texts))
        if width >= _ALIGNED_BELOW:
            width = 0
        names = self.names(tuple(self.var[run]))
        return [f"      {name} {text.ljust(width)}" for name, text in zip(names, texts, strict=True)]

    def primary(self, run: slice, n: int) -> list[str]:
        columns = self._heads(run), format_signif(self.improve[run], self.digits), self.count[run]
        return [
            f"{head} improve={improve}, ({as_character(n - count)} missing)"
            for head, improve, count in zip(*columns, strict=True)
        ]

    def surrogate(self, run: slice) -> list[str]:
        agrees, adjs = (format_vector(map(self.rounded, column[run])) for column in (self.improve, self.adj))
        return [
            f"{head} agree={agree}, adj={adj}, ({as_character(count)} split)"
            for head, agree, adj, count in zip(self._heads(run), agrees, adjs, self.count[run], strict=True)
        ]


def _shown(fit: Model, cp: float) -> Ints:
    """Positions of the root and of the nodes whose parent is above ``cp``, in order of node number."""
    tree = fit.tree
    rows = np.flatnonzero((tree.parent < 0) | (tree.complexity[tree.parent] > cp))
    return rows[np.argsort(tree.number[rows])]


def _descriptions(fit: Model, rows: Ints, digits: int) -> list[str]:
    """What the method says about the nodes at these positions."""
    method = fit.splitter
    tree = fit.tree
    if own := method.own_text("summary", tree, rows, digits, False):
        return own
    if method.has_classes:
        return _class_descriptions(fit, rows, digits)
    fitted = each_g(tree.value[rows, 0], digits)
    risks = each_g(share(tree.dev[rows], tree.wt[rows]), digits)
    # R gives the events seven digits, whatever ``digits`` is.
    events = each_g(tree.value[rows, 1], 7) if method.has_events else [""] * len(rows)
    return [
        method.summary_pattern.format(yval=yval, risk=risk, events=count)
        for yval, risk, count in zip(fitted, risks, events, strict=True)
    ]


def _class_descriptions(fit: Model, rows: Ints, digits: int) -> list[str]:
    figures = classes(fit)
    names = format_strings(figures.names[at] for at in figures.fitted[rows].tolist())
    node_shares = fit.tree.value[rows, -1]
    risks = share(fit.tree.dev[rows], fit.tree.wt[0] * node_shares)
    risk_name = fit.splitter.error_name if fit.splitter.predicts_probabilities else "expected loss"
    k = len(figures.names)
    pattern = (
        f"  predicted class=%s  {risk_name}=%s  P(node) =%s\n"
        f"    class counts:{' %5g' * k}\n   probabilities:{' %5.3f' * k}"
    )
    heads = zip(names, each_g(risks, digits), each_g(node_shares, digits), strict=True)
    numbers = np.hstack([figures.counts[rows], figures.probabilities[rows]]).tolist()
    return [pattern % (*head, *each) for head, each in zip(heads, numbers, strict=True)]


def node_paragraphs(fit: Model, cp: float, digits: int) -> list[str]:
    """The text for each node that a summary at ``cp`` shows."""
    tree = fit.tree
    rows = _shown(fit, cp)
    lines_for = _SplitLines(fit, digits)
    n = tree.n.tolist()
    paragraphs = []
    forced = {each.node: each.text for each in fit.forced}
    for at, described in zip(rows.tolist(), _descriptions(fit, rows, digits), strict=True):
        number = tree.number.item(at)
        complexity = tree.complexity.item(at)
        inner = not tree.is_leaf[at]
        lines = [f"Node number {number}: {n[at]} observations", described + " "]
        if number in forced:
            lines[0] += f",    split set by hand: {forced[number]}"
        elif inner and complexity == math.inf:
            lines[0] += ",    kept for a split set by hand"
        elif inner and complexity >= cp:
            lines[0] += f",    complexity param={format_number(signif(complexity, digits))}"
        if inner and complexity > cp:
            first = tree.primary.item(at)
            middle = first + 1 + tree.ncompete.item(at)
            last = middle + tree.nsurrogate.item(at)
            left = n[at + 1]
            right = n[tree.right.item(at)]
            lines.append(f"  left son={2 * number} ({left} obs) right son={2 * number + 1} ({right} obs)")
            if stranded := n[at] - left - right:
                lines[-1] += f", {stranded} observation{' remains' if stranded == 1 else 's remain'}"
            lines += ["  Primary splits:", *lines_for.primary(slice(first, middle), n[at])]
            if last > middle:
                lines += ["  Surrogate splits:", *lines_for.surrogate(slice(middle, last))]
        paragraphs.append("\n".join(lines))
    return paragraphs


#: In a notebook, the nodes after this many start folded.
_OPEN_NODES = 7


@dataclass(frozen=True, repr=False)
class Summary:
    """The summary of a fit. Its ``str`` is R's text, and a notebook shows it as HTML.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, summary
    >>> summary(rpart("Kyphosis ~ .", datasets.load("kyphosis"))).importance
    {'Start': 64, 'Age': 24, 'Number': 12}
    """

    #: The call and the count of rows.
    heading: str
    #: The complexity table's formatted columns.
    cp_columns: dict[str, list[str]]
    #: Whole percentages, without those that round to 0.
    importance: dict[str, int]
    #: A paragraph for each node.
    nodes: list[str]

    def __repr__(self) -> str:
        lines = [self.heading, "", *cp_table_lines(self.cp_columns), ""]
        if self.importance:
            shares = list(map(str, self.importance.values()))
            lines += ["Variable importance", *named_vector_lines(list(self.importance), shares), ""]
        return "\n".join([*lines, *(node + "\n" for node in self.nodes)])

    def _repr_html_(self) -> str:
        cp_rows = [(str(at), *row) for at, row in enumerate(zip(*self.cp_columns.values(), strict=True), 1)]
        parts = [display.preformatted(self.heading), display.table(["", *self.cp_columns], cp_rows)]
        if self.importance:
            shares = [(name, str(percent)) for name, percent in self.importance.items()]
            parts.append(display.table(["Variable", "importance"], shares, left=[0]))
        for at, node in enumerate(self.nodes[: display.MAX_NODES]):
            title, _, text = node.partition("\n")
            parts.append(display.folded(title, text, at < _OPEN_NODES))
        parts.append(display.left_out(len(self.nodes), "Raise cp, or print the summary."))
        return f"<div>{''.join(parts)}</div>"


def _percentages(fit: Model) -> dict[str, int]:
    total = r_sum(np.array(list(fit.importance_by_var.values()), np.float64))
    shares = {
        fit.variables[var].label: 100 * value / total for var, value in fit.importance_by_var.items() if total
    }
    return {name: round(percent) for name, percent in shares.items() if 0.5 < percent < math.inf}


@keywords()
def summary(
    fit: Model, cp: float = 0, digits: int = 7, file: str | os.PathLike[str] | None = None
) -> Summary:
    """The call, the complexity table, variable importance and each node's details, as in R.

    Parameters
    ----------
    fit : Rpart
    cp : float, default 0
        Leave out what lies below splits of this complexity or less.
    digits : int, default 7
        Significant digits.
    file : path, optional
        Also write the text to this file, in UTF-8.

    Returns
    -------
    Summary
        Print it for R's text. It shows by itself at the prompt and in a notebook.

    Raises
    ------
    ValueError
        If ``cp`` is not a number, or ``digits`` is out of range.

    See Also
    --------
    print_rpart, printcp
    candidate_splits : Every cut of every predictor at one node.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, summary
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> print(summary(fit, cp=0.2, digits=3))  # doctest: +ELLIPSIS, +NORMALIZE_WHITESPACE
    Call:
    ...
    Node number 1: 60 observations,    complexity param=0.595
      mean=24.6, MSE=22.6
      left son=2 (45 obs) right son=3 (15 obs)
      Primary splits:
          Weight < 2570 to the right, improve=0.595, (0 missing)
    ...
    """
    if not isinstance(cp, Real) or cp != cp:
        raise ValueError(f"cp must be a number, not {cp!r}.")
    digits = check_digits(digits)
    heading = f"Call:\n{fit.printed_call}\n  {size_text(fit)}"
    result = Summary(heading, cp_columns(fit, digits), _percentages(fit), node_paragraphs(fit, cp, digits))
    if file is not None:
        write_file(file, f"{result}\n")
    return result


def fit_html(fit: Model) -> str:
    """The call, and the listing that ``print`` gives as a table."""
    rows = listing_rows(fit, times=True)
    cells = [
        (
            f"{row.number})",
            "\u2003" * row.depth + row.split,
            str(row.n),
            row.risk,
            row.value,
            "*" * row.is_leaf,
        )
        for row in rows[: display.MAX_NODES]
    ]
    parts = [
        display.preformatted(fit.call),
        display.paragraph(size_text(fit)),
        display.table([*headings(fit), "leaf"], cells, left=[1, 4] if fit.splitter.has_classes else [1]),
        display.left_out(len(rows), "print(fit) lists them all."),
    ]
    return f"<div>{''.join(parts)}</div>"
