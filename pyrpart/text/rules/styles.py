"""Rules as cells of text, laid out in R's wide and tall styles."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pyrpart.rbase.printing import display_width, escape, pad
from pyrpart.text import notebook as markup
from pyrpart.text.result_table import ResultTable
from pyrpart.text.rules.clauses import Column, sentences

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
        rows = islice(zip(*columns, strict=True), markup.MAX_NODES)
        table = markup.table(headings, rows, left=[len(headings) - 1 - bool(self.cover)])
        return f"<div>{table}{markup.left_out(len(self.fitted), 'print() lists every rule.')}</div>"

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
