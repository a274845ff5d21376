"""R's summary of a fit, with its paragraph for each node."""

import math
import os
from dataclasses import dataclass
from functools import cache
from numbers import Real

import numpy as np

from pyrpart.common.arrays import LEFT, Ints
from pyrpart.common.errors import keywords
from pyrpart.common.writing import write_file
from pyrpart.inference.confusion_and_roc import share
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import as_character, check_digits, format_number, format_vector, r_round, signif
from pyrpart.rbase.printing import format_strings, named_vector_lines
from pyrpart.rbase.sums import r_sum
from pyrpart.text import display
from pyrpart.text.extra_figures import classes
from pyrpart.text.print_rpart import size_text
from pyrpart.text.printcp import cp_columns, cp_table_lines
from pyrpart.text.wording import each_g, format_signif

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
