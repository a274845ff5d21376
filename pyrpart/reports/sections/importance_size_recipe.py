"""The sections that say how the tree was made: its predictors, its size and its recipe."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pyrpart.analysis.honest.verdict import folds_hold_whole_counts
from pyrpart.model.control import NAMES
from pyrpart.model.model import Model
from pyrpart.reports import figures
from pyrpart.reports.document import Block, CodeBlock, Column, DocumentTable, Heading, Paragraph, Picture
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import counted, fractions, numbers, percents
from pyrpart.reports.sections.tree_leaves_survival import MOST_CLASSES
from pyrpart.text.display import MAX_NODES
from pyrpart.text.printouts import summary

_MOST_PREDICTORS = 15
#: The characters of a fixed-width font that fit across a page. LaTeX would let a longer line run off it.
_CODE_WIDTH = 110
#: A stretch of R code between spaces, with any quoted names or strings in it, which a new line would change.
_CODE_WORD = re.compile(r"""\s*(?:([`"'])(?:\\.|(?!\1).)*\1|\S)+""")
_RULE_WORDS = {"min": "least cross-validated error", "1se": "smallest within one standard error"}


def importance_section(findings: Findings) -> Iterator[Block]:
    fit = findings.fit
    importance = {var: each for var, each in fit.importance_by_var.items() if each > 0}
    if not importance:
        return
    shown = [*importance][:_MOST_PREDICTORS]
    total = sum(importance.values())
    splits = np.bincount(fit.tree.primary_vars, minlength=len(fit.variables))
    words = (
        "A predictor's importance is its part in the fit to the training rows, whether real or by chance. It "
        "also earns credit where it mimics another's split, so it can count without a split of its own."
    )
    if len(shown) < len(importance):
        words += f" These are the {len(shown)} most important of {len(importance):,}."
    yield Heading("Importance of the predictors")
    yield Paragraph(words)
    names = Column("Predictor", [fit.words_for(fit.variables[var].label) for var in shown], is_text=True)
    shares = Column("Importance", percents(importance[var] / total for var in shown))
    yield DocumentTable([names, Column("Splits", numbers(splits[shown])), shares])


def _size_words(findings: Findings) -> Iterator[str]:
    fit = findings.fit
    tree = fit.tree
    yield f"This tree has {counted(findings.n_leaves, 'leaf', 'leaves')}."
    yield f"It was {fit.pruning_text}." if fit.pruning_text else "It was not pruned after it was grown."
    if fit.own_cp_row is None:
        yield "The table describes the tree from which it was cut back."
    if not fit.grown_cp_table.has_errors:
        yield (
            "R's cross-validated errors are wrong for such a tree, and are not used."
            if fit.subtrees.cross_validated and not fit.grown_cp_table.cross_validated
            else "There are no cross-validated errors to say whether that is the right size."
        )
    elif fit.grown_table_is_lost:
        yield "Its table of sizes was cut short by the pruning, and cannot say which has the least error."
    elif any(each.fixed for each in fit.forced):
        yield "If the cuts set by hand came from these data, the cross-validated errors are too low."
    if fit.grown_cp_table.has_errors and folds_hold_whole_counts(fit):
        yield "As in R, these folds hold out a row with all of its cases, which raises the errors."
    yield "Errors are relative to that of no split."
    if stranded := int(tree.n[0] - tree.n[tree.is_leaf].sum()):
        yield f"As in R, the training error leaves out the {counted(stranded, 'row')} that no leaf takes."


def size_section(findings: Findings) -> Iterator[Block]:
    fit = findings.fit
    table = fit.grown_cp_table
    can_choose = table.has_errors and not fit.grown_table_is_lost and len(table) > 1
    own_row = fit.own_cp_row
    marks = {"this tree": own_row}
    if can_choose:
        marks |= {words: table.choose_row(rule) for rule, words in _RULE_WORDS.items()}
    if not fit.grown_table_is_lost:
        marks["as grown"] = len(table) - 1
    rows = sorted({row for row in marks.values() if row is not None})
    names = ["; ".join(words for words, marked in marks.items() if marked == row) for row in rows]
    columns = [
        Column("Tree", [name.capitalize() for name in names], is_text=True),
        Column("Leaves", numbers(table.nsplit[rows] + 1)),
        Column("Training error", fractions(table.rel_error[rows])),
    ]
    if table.cross_validated:
        for heading, errors in zip(("Cross-validated error", "Standard error"), table.errors(), strict=True):
            columns.append(Column(heading, fractions(errors[rows])))
    yield Heading("Size of the tree")
    yield Paragraph(" ".join(_size_words(findings)))
    if rows:
        yield DocumentTable(columns)
    if can_choose:
        caption = (
            "Cross-validated error against size. The band is one standard error to each side, and the dotted "
            f"line is one above the least error.{' The ring marks this tree.' * (own_row is not None)}"
        )
        yield Picture("size", figures.size_figure(table, own_row), caption)


def _settings(fit: Model) -> dict[str, str]:
    settings = {name: str(fit.control[name]).removesuffix(".0") for name in NAMES if name != "xval"}
    settings["xval"] = str(fit.control.xval) if isinstance(fit.control.xval, int) else "given folds"
    if fit.grown_cp_table.cross_validated and isinstance(fit.control.xval, int):
        settings["seed"] = "not recorded" if fit.seed is None else str(fit.seed)
    return settings | fit.splitter.settings()


def _code(text: str) -> CodeBlock:
    """With long lines broken at spaces. In a call these are all within brackets, so that it still runs."""
    lines = []
    for line in text.rstrip().split("\n"):
        lines.append("")
        for word in (match[0] for match in _CODE_WORD.finditer(line)):
            if lines[-1] and len(lines[-1] + word) > _CODE_WIDTH:
                lines.append(" " * 12 + word.lstrip())
            else:
                lines[-1] += word
    return CodeBlock("\n".join(lines))


def recipe_section(findings: Findings) -> Iterator[Block]:
    fit = findings.fit
    yield Heading("How the tree was made")
    yield Paragraph("The recipe for this tree, in R's syntax:")
    yield _code(fit.call)
    yield Paragraph(f"Settings: {'; '.join(map(' '.join, _settings(fit).items()))}.", "note")
    if (classes := findings.classes) and classes.has_loss_matrix and len(classes.levels) <= MOST_CLASSES:
        columns = [Column("Observed class", classes.levels, is_text=True)]
        for level, losses in zip(classes.levels, classes.loss.T, strict=True):
            columns.append(Column(level, [f"{loss:g}" for loss in losses]))
        yield Paragraph("The loss matrix, with a column for each predicted class:")
        yield DocumentTable(columns)


def appendix(findings: Findings) -> Iterator[Block]:
    """A huge tree's summary stops at the complexity that leaves ``MAX_NODES`` nodes."""
    fit = findings.original
    complexities = np.sort(fit.tree.complexity[~fit.tree.is_leaf])[::-1]
    cp = max(0.0, float(complexities[MAX_NODES // 2])) if len(complexities) > MAX_NODES // 2 else 0.0
    text = summary(fit, cp)
    words = "Each node's split, with its runners-up and surrogates, in the layout of R's summary()."
    if cp:
        n_rows = np.count_nonzero(fit.subtrees.cp > cp) + 1
        text = replace(text, cp_columns={name: column[:n_rows] for name, column in text.cp_columns.items()})
        words += f" Splits with a complexity of {cp:.3g} or less are left out."
    yield Heading("Appendix: R's summary")
    yield Paragraph(words, "note")
    yield _code(str(text))
