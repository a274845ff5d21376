"""What R prints for a fit: its listing, ``printcp`` and ``summary``."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pyrpart.common.arrays import LEFT, Floats, Ints
from pyrpart.common.errors import keywords, whole_number
from pyrpart.common.writing import write_file
from pyrpart.inference.confusion_and_roc import share
from pyrpart.model.model import Model
from pyrpart.model.pruning import prune
from pyrpart.rbase.collation import sort_text
from pyrpart.rbase.numbers import (
    as_character,
    check_digits,
    each_g,
    format_number,
    format_vector,
    r_round,
    signif,
)
from pyrpart.rbase.printing import format_strings, matrix_lines, named_vector_lines, vector_lines
from pyrpart.rbase.sums import r_sum
from pyrpart.text import display
from pyrpart.text.extra_figures import ClassFigures
from pyrpart.text.labels import MAX_CHARACTERS, branch_labels


def _format_signif(values: Floats, digits: int) -> list[str]:
    """R's ``format(signif(values, digits))``, which never shows more than 7 digits but in whole numbers."""
    return format_vector([signif(value, digits) for value in values.tolist()])


def _size_text(fit: Model) -> str:
    """The line that counts the rows used and dropped."""
    n = fit.tree.n[0]
    omitted = fit.n_omitted
    if not omitted:
        return f"n= {n} "
    return f"n={n} ({omitted} observation{'s' * (omitted > 1)} deleted due to missingness)"


def _fitted_values(fit: Model, digits: int, nsmall: int) -> list[str]:
    if own := fit.splitter.own_text("print", fit.tree, np.arange(len(fit.tree)), digits, False):
        return own
    if not fit.splitter.has_classes:
        return _format_signif(fit.tree.value[:, 0], digits)
    figures = ClassFigures(fit)
    k = len(figures.names)
    flat = figures.probabilities.ravel()
    cells = format_vector(flat, digits, nsmall) if k < 5 else each_g(flat, 2)
    return [f"{name} ({' '.join(cells[i * k : (i + 1) * k])})" for i, name in enumerate(figures.fitted_names)]


def _listing(fit: Model, minlength: int, digits: int, nsmall: int | None, times: bool) -> list[Any]:
    """Each node's number, depth, split, size, risk and value, and whether it is a leaf."""
    tree = fit.tree
    digits = check_digits(digits)
    decimals = min(20, digits) if nsmall is None else whole_number("nsmall", nsmall, (0, 20))
    columns = [tree.number.tolist(), tree.depth.tolist(), branch_labels(fit, digits, minlength, times)]
    columns += [tree.n.tolist(), _format_signif(tree.dev, digits), _fitted_values(fit, digits, decimals)]
    return list(zip(*columns, tree.is_leaf.tolist(), strict=True))


def tree_text(
    fit: Model, minlength: int = 0, spaces: int = 2, digits: int = 7, nsmall: int | None = None
) -> str:
    """What ``print_rpart`` prints, without the last newline."""
    step = " " * whole_number("spaces", spaces, (0, MAX_CHARACTERS))
    width = len(str(fit.tree.number.max()))
    headings = ", ".join(["node)", "split", "n", *fit.splitter.printed_columns])
    lines = [_size_text(fit), "", headings, "      * denotes terminal node", ""]
    for number, depth, split, n, risk, value, is_leaf in _listing(fit, minlength, digits, nsmall, False):
        lines.append(f"{step * depth}{number:{width}}) {split} {n} {risk} {value} {'*' if is_leaf else ' '}")
    return "\n".join(lines)


def fit_html(fit: Model) -> str:
    """The call, and the listing that ``print`` gives as a table."""
    rows = _listing(fit, minlength=0, digits=7, nsmall=None, times=True)[: display.MAX_NODES]
    cells = [
        (f"{number})", "\u2003" * depth + split, str(n), risk, value, "*" * is_leaf)
        for number, depth, split, n, risk, value, is_leaf in rows
    ]
    headings = ["node)", "split", "n", *fit.splitter.printed_columns, "leaf"]
    table = display.table(headings, cells, left=[1, 4] if fit.splitter.has_classes else [1])
    note = display.left_out(len(fit.tree), "print(fit) lists them all.")
    return f"<div>{display.preformatted(fit.call)}{display.paragraph(_size_text(fit))}{table}{note}</div>"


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
    print(tree_text(fit if cp is None else prune(fit, cp), minlength, spaces, digits, nsmall))


def _cp_columns(fit: Model, digits: int) -> dict[str, list[str]]:
    """The cp table's formatted columns. The spread of an infinite error is undefined, and not missing."""
    columns = fit.subtrees.columns().items()
    return {name: format_vector(column, digits, nan="NaN") for name, column in columns}


def _cp_table_lines(columns: dict[str, list[str]]) -> list[str]:
    numbers = list(map(str, range(1, len(columns["CP"]) + 1)))
    return matrix_lines(list(columns.values()), numbers, list(columns))


def cp_text(fit: Model, digits: int = 5) -> str:
    """What ``printcp`` prints, without the last newline."""
    digits = check_digits(digits)
    used = sort_text(fit.variables[var].label for var in set(fit.tree.primary_vars.tolist()))
    risk = fit.tree.dev.item(0)
    n = fit.tree.n.item(0)
    root = f"Root node error: {format_number(risk, digits)}/{n} = {format_number(risk / n, digits)}"
    title = fit.splitter.printed_title
    lines = ["", f"{title}:"] if title else []
    lines += [fit.printed_call, "", "Variables actually used in tree construction:", *vector_lines(used), ""]
    lines += [root, "", _size_text(fit), "", *_cp_table_lines(_cp_columns(fit, digits))]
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
    distinct = set(splits.cut[~np.isnan(splits.cut)].tolist())
    cuts = {cut: format_number(signif(cut, digits)) for cut in distinct}
    width = max(map(len, cuts.values()), default=0)
    letters = _LETTERS[splits.sides - LEFT].tobytes().decode()
    rows = zip(splits.cut.tolist(), splits.ncat.tolist(), splits.start.tolist(), strict=True)
    texts = []
    for cut, ncat, start in rows:
        if cut in cuts:
            texts.append(f"< {cuts[cut]:{width}} to the {'left, ' if ncat == LEFT else 'right,'}")
        else:
            texts.append(f"splits as  {letters[start : start + ncat]},")
    return texts


def _split_lines(fit: Model, at: int, texts: list[str], digits: int) -> list[str]:
    """The lists of an inner node's primary and surrogate splits, given the ``texts`` of all the tree's."""
    tree = fit.tree
    splits = tree.splits
    variables = fit.variables

    def listed(run: slice, figures: Iterable[str]) -> list[str]:
        names = format_strings([variables[var].label for var in splits.var[run].tolist()])
        widest = max(map(len, texts[run]))
        width = widest if widest < _ALIGNED_BELOW else 0
        rows = zip(names, texts[run], figures, strict=True)
        return [f"      {name} {text.ljust(width)} {figure}" for name, text, figure in rows]

    first = tree.primary.item(at)
    run = slice(first, first + 1 + tree.ncompete.item(at))
    improves = _format_signif(splits.improve[run], digits)
    missing = map(as_character, (tree.n[at] - splits.count[run]).tolist())
    lines = ["  Primary splits:", *listed(run, map("improve={}, ({} missing)".format, improves, missing))]
    if tree.nsurrogate[at]:
        run = slice(run.stop, run.stop + tree.nsurrogate[at])
        agrees = format_vector([r_round(each, 3) for each in splits.improve[run].tolist()])
        adjs = format_vector([r_round(each, 3) for each in splits.adj[run].tolist()])
        sent = map(as_character, splits.count[run].tolist())
        figures = map("agree={}, adj={}, ({} split)".format, agrees, adjs, sent)
        lines += ["  Surrogate splits:", *listed(run, figures)]
    return lines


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
    nodes = zip(fitted, risks, events, strict=True)
    return [method.summary_pattern.format(yval=yval, risk=risk, events=count) for yval, risk, count in nodes]


def _class_descriptions(fit: Model, rows: Ints, digits: int) -> list[str]:
    figures = ClassFigures(fit)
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


def _node_paragraphs(fit: Model, cp: float, digits: int) -> list[str]:
    """The text for the root and for each node whose parent is above ``cp``, in order of node number."""
    tree = fit.tree
    rows = np.flatnonzero((tree.parent < 0) | (tree.complexity[tree.parent] > cp))
    rows = rows[np.argsort(tree.number[rows])]
    texts = _split_texts(fit, digits)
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
            left = n[at + 1]
            right = n[tree.right.item(at)]
            lines.append(f"  left son={2 * number} ({left} obs) right son={2 * number + 1} ({right} obs)")
            if stranded := n[at] - left - right:
                lines[-1] += f", {stranded} observation{' remains' if stranded == 1 else 's remain'}"
            lines += _split_lines(fit, at, texts, digits)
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
        lines = [self.heading, "", *_cp_table_lines(self.cp_columns), ""]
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
    heading = f"Call:\n{fit.printed_call}\n  {_size_text(fit)}"
    importance = {fit.variables[var].label: value for var, value in fit.importance_by_var.items()}
    total = r_sum(np.array(list(importance.values()), np.float64))
    shares = {name: 100 * value / total for name, value in importance.items() if total}
    percents = {name: round(percent) for name, percent in shares.items() if 0.5 < percent < math.inf}
    result = Summary(heading, _cp_columns(fit, digits), percents, _node_paragraphs(fit, cp, digits))
    if file is not None:
        write_file(file, f"{result}\n")
    return result
