"""The paragraph that R's summary gives each node: its fit, its children and its candidate splits."""

import math
from functools import cache

import numpy as np

from pyrpart.arrays import LEFT, Ints
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import as_character, format_number, format_vector, r_round, signif
from pyrpart.rbase.printing import format_strings
from pyrpart.text.nodes import format_signif, summaries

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


def node_paragraphs(fit: Model, cp: float, digits: int) -> list[str]:
    """The text for each node that a summary at ``cp`` shows."""
    tree = fit.tree
    rows = _shown(fit, cp)
    lines_for = _SplitLines(fit, digits)
    n = tree.n.tolist()
    paragraphs = []
    forced = {each.node: each.text for each in fit.forced}
    for at, described in zip(rows.tolist(), summaries(fit, rows, digits), strict=True):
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
