"""The sections that say how the tree was made: its predictors, its size, its data and its settings."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from pyrpart.analysis.cases import is_weighted
from pyrpart.analysis.results import MISSING
from pyrpart.common.arrays import Floats
from pyrpart.formula import Variable
from pyrpart.model.control import NAMES
from pyrpart.model.model import Model
from pyrpart.plots.canvas import figure_of
from pyrpart.plots.charts.importance_and_meanvar import plot_importance
from pyrpart.plots.charts.plotcp import plotcp
from pyrpart.reports import figures
from pyrpart.reports.document import Block, Code, Column, DocumentTable, Heading, Paragraph, Picture, Strong
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import counted, counts, decimals, listed, numbers, percent, quoted
from pyrpart.reports.sections.quality import MOST_CLASSES
from pyrpart.text.notebook import MAX_NODES
from pyrpart.text.summary import summary

_MOST_PREDICTORS = 60
_MOST_BARS = 15
_MOST_SIZES = 40
#: The characters of a fixed-width font that fit across a page. LaTeX would let a longer line run off it.
_CODE_WIDTH = 110
_KINDS = {"logical": "true or false", "ordered": "ordered factor", "datetime": "date and time"}
_MARKS = {"own": "this tree", "min": "least error", "1se": "1-SE choice"}


def _kind(variable: Variable) -> str:
    kind = _KINDS.get(variable.kind, variable.kind)
    return f"{kind}, {counted(len(variable.levels), 'level')}" if variable.is_factor else kind


def _gaps(column: Floats | None) -> str:
    if column is None:
        return MISSING
    count = np.isnan(column).sum()
    return f"{count:,} ({percent(count / len(column))})" if count else "0"


def _predictor_columns(findings: Findings, shown: list[int]) -> Iterator[Column]:
    fit = findings.fit
    tree = fit.tree
    needed = fit.router.needed
    splits = np.bincount(tree.splits.var[tree.primary[~tree.is_leaf]], minlength=len(fit.variables))
    uses = [
        counted(splits[var], "split") if splits[var] else "surrogate only" if var in needed else "not used"
        for var in shown
    ]
    yield Column("Predictor", [fit.variables[var].label for var in shown], is_text=True)
    yield Column("Type", [_kind(fit.variables[var]) for var in shown], is_text=True)
    yield Column("Use in the tree", uses, is_text=True)
    if total := sum(fit.importance_by_var.values()):
        yield Column("Importance", [percent(fit.importance_by_var.get(var, np.nan) / total) for var in shown])
    if fit.training:
        yield Column("Missing in training data", [_gaps(fit.training.frame.x[var]) for var in shown])
    if findings.is_new:
        # New data need not have the predictors that the tree never consults.
        new = dict(zip(needed, fit.recipe.encode(findings.newdata, needed, findings.unseen)[0], strict=True))
        yield Column("Missing in new data", [_gaps(new.get(var)) for var in shown])


def _is_empty_dummy(fit: Model, var: int) -> bool:
    """Whether this is the dummy column of a level that no training row had, and so must not be named."""
    variable = fit.variables[var]
    if not (fit.training and variable.expression and variable.binary):
        return False
    return not (fit.training.frame.x[var] == 1).any()


def predictors_section(findings: Findings) -> Iterator[Block]:
    fit = findings.fit
    ranked = dict.fromkeys([*fit.importance_by_var, *range(len(fit.variables))])
    shown = [*islice((var for var in ranked if not _is_empty_dummy(fit, var)), _MOST_PREDICTORS)]
    is_helped = any(fit.importance_by_var.values())
    words = (
        "A predictor's importance is the improvement from its own splits, plus credit where it "
        "mimics another's "
        "as a surrogate. So it can matter without appearing in the tree."
        if is_helped
        else "No predictor improves the fit."
    )
    if 0 < len(shown) < len(fit.variables):
        words += f" These are the {len(shown)} most important of {len(fit.variables):,} predictors."
    yield Heading("Predictors")
    yield Paragraph(words)
    if shown:
        yield DocumentTable(list(_predictor_columns(findings, shown)))
    if is_helped and len(fit.importance_by_var) > 1:
        ax = figures.new_axes(6, 0.7 + 0.21 * min(len(fit.importance_by_var), _MOST_BARS))
        plot_importance(fit, _MOST_BARS, percent=True, ax=ax)
        yield Picture("importance", figure_of(ax), "The most important predictors.")


def _size_words(findings: Findings) -> Iterator[str]:
    fit = findings.fit
    tree = fit.tree
    sizes = {
        rule: counted(fit.grown_cp_table.nsplit[row] + 1, "leaf", "leaves")
        for rule, row in findings.chosen_rows.items()
    }
    yield f"This tree has {counted(findings.n_leaves, 'leaf', 'leaves')}."
    if findings.own_row is None:
        yield "It was cut back by hand, and the table describes the tree that it was cut from."
    if sizes:
        yield (
            f"The cross-validated error is least with {sizes['min']}, and the smallest tree "
            "within one standard "
            f"error of that has {sizes['1se']}."
        )
    elif findings.is_cross_validated:
        yield (
            "The table was cut short when the tree was pruned, so it cannot say which size has "
            "the least error."
        )
    elif fit.subtrees.cross_validated and not fit.grown_cp_table.cross_validated:
        yield "R's cross-validated errors, in the appendix, are wrong for such a tree and are not used."
    else:
        yield "There are no cross-validated errors to say whether that is the right size."
    if fit.forced:
        yield "The table starts from the smallest tree that holds the splits that were set by hand."
        if findings.is_cross_validated:
            yield "If those were chosen by looking at these data, the cross-validated errors are too low."
    yield "Errors are relative to that of the tree with no split."
    if stranded := int(tree.n[0] - tree.n[tree.is_leaf].sum()):
        yield (
            "As in R, the training errors leave out rows that stop short of a leaf: "
            f"{stranded:,} in this tree."
        )


def _size_table(findings: Findings) -> DocumentTable:
    """A long table is thinned, most of all among the large trees, but keeps its marked rows."""
    table = findings.fit.grown_cp_table
    marks = (
        findings.chosen_rows
        if findings.own_row is None
        else {"own": findings.own_row, **findings.chosen_rows}
    )
    rows = np.arange(len(table))
    if len(rows) > _MOST_SIZES:
        spread = np.geomspace(1, len(rows), _MOST_SIZES).round().astype(np.int64) - 1
        rows = np.unique([*spread, *marks.values()])
    texts = {
        "Leaves": counts(table.nsplit[rows] + 1),
        "Splits": counts(table.nsplit[rows]),
        "Complexity (cp)": [
            MISSING if np.isnan(cp) else f"{cp:#.3g}" if cp else "0" for cp in table.cp[rows]
        ],
        "Training error": [*map(decimals, table.rel_error[rows])],
    }
    if table.cross_validated:
        for heading, errors in zip(("Cross-validated error", "Standard error"), table.errors(), strict=True):
            texts[heading] = [*map(decimals, errors[rows])]
    texts[""] = [", ".join(_MARKS[name] for name, marked in marks.items() if marked == row) for row in rows]
    looks = [Strong if row == findings.own_row else str for row in rows]
    return DocumentTable(
        [
            Column(
                heading, [look(cell) for look, cell in zip(looks, cells, strict=True)], is_text=not heading
            )
            for heading, cells in texts.items()
        ]
    )


def size_section(findings: Findings) -> Iterator[Block]:
    n_sizes = len(findings.fit.grown_cp_table)
    yield Heading("Size of tree")
    yield Paragraph(" ".join(_size_words(findings)))
    yield (table := _size_table(findings))
    if len(table.rows) < n_sizes:
        yield Paragraph(f"These are {len(table.rows)} of the table's {n_sizes:,} rows.", "note")
    if findings.chosen_rows and n_sizes > 1:
        ax = plotcp(findings.fit, ylab="Cross-validated relative error", ax=figures.new_axes(6.8, 3.1))
        caption = (
            "Error against size. Bars are one standard error, and the dotted line is one above "
            "the least error."
        )
        if legend := ax.get_legend():  # The caption says it instead.
            legend.remove()
            caption += " The ring marks this tree."
        yield Picture("size", figure_of(ax), caption)


def _data_words(fit: Model) -> Iterator[str]:
    tree = fit.tree
    weights = f", with weights that total {numbers(tree.wt[0])[0]}" if is_weighted(tree) else ""
    yield f"The tree was grown on {counted(tree.n[0], 'row')}{weights}."
    if fit.n_omitted:
        yield f"Missing values ruled out {counted(fit.n_omitted, 'more row')}."
    if fit.training and (incomplete := int(np.isnan(fit.training.frame.x).any(axis=0).sum())):
        yield (
            f"At least one predictor is missing in {incomplete:,} of the rows used "
            f"({percent(incomplete / tree.n[0])})."
        )
    elif fit.training:
        yield "No predictor is missing in the rows used."
    if (classes := fit.splitter.classes) and len(classes.levels) <= MOST_CLASSES:
        shares = zip(classes.levels, classes.counts(tree.value)[0] / tree.wt[0], strict=True)
        named = [f"{quoted(level)} ({percent(share)})" for level, share in shares]
        yield f"The classes of {fit.recipe.response_label} are {listed(named, MOST_CLASSES)}."


def _settings(fit: Model) -> dict[str, str]:
    settings = {name: f"{fit.control[name]:g}" for name in NAMES if name != "xval"}
    settings["xval"] = str(fit.control.xval) if isinstance(fit.control.xval, int) else "given folds"
    if fit.grown_cp_table.cross_validated and isinstance(fit.control.xval, int):
        settings["seed"] = "not recorded" if fit.seed is None else str(fit.seed)
    settings |= fit.splitter.settings()
    if (cp := fit.pruning_cp) > -np.inf:
        settings["pruned at cp"] = f"{cp:.3g}"
    return settings


def _code(text: str) -> Code:
    lines = [
        textwrap.fill(line, _CODE_WIDTH, subsequent_indent=" " * 12) if len(line) > _CODE_WIDTH else line
        for line in text.rstrip().split("\n")
    ]
    return Code("\n".join(lines))


def model_section(findings: Findings) -> Iterator[Block]:
    fit = findings.fit
    yield Heading("Model and data")
    yield Paragraph(" ".join(_data_words(fit)))
    if (classes := fit.splitter.classes) and classes.has_loss_matrix and len(classes.levels) <= MOST_CLASSES:
        by_prediction = zip(classes.levels, classes.loss.T, strict=True)
        yield DocumentTable(
            [
                Column("Loss", [f"Observed {level}" for level in classes.levels], is_text=True),
                *(
                    Column(f"Predicted {level}", [f"{loss:g}" for loss in losses])
                    for level, losses in by_prediction
                ),
            ]
        )
    yield Paragraph("The call, as R would write it:")
    yield _code(fit.call)
    yield Paragraph(f"Settings: {'; '.join(map(' '.join, _settings(fit).items()))}.", "note")


def appendix(findings: Findings) -> Iterator[Block]:
    """A huge tree's summary stops at the complexity that leaves ``MAX_NODES`` nodes."""
    fit = findings.fit
    complexities = np.sort(fit.tree.complexity[~fit.tree.is_leaf])[::-1]
    cp = max(0.0, float(complexities[MAX_NODES // 2])) if len(complexities) > MAX_NODES // 2 else 0.0
    text = summary(fit, cp)
    words = "Each node's split, with its runners-up and surrogates, in the layout of R's summary()."
    if cp:
        n_rows = np.count_nonzero(fit.subtrees.cp > cp) + 1
        text = replace(text, cp_columns={name: column[:n_rows] for name, column in text.cp_columns.items()})
        words += f" Splits with a complexity of {cp:.3g} or less are left out."
    yield Heading("Appendix: full summary")
    yield Paragraph(words, "note")
    yield _code(str(text))
