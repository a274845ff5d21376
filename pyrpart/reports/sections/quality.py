"""The sections that say how well the tree predicts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyrpart.analysis.quality.evaluation import Evaluation
from pyrpart.inference.confusion import share
from pyrpart.plots.canvas import figure_of
from pyrpart.reports import figures
from pyrpart.reports.document import Block, Column, DocumentTable, Heading, Paragraph, Picture, Strong
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import counts, decimals, listed, metric_texts, numbers, percent, quoted
from pyrpart.reports.sections.leaves import MOST_CHARTED

#: A table of classes by classes is no wider than this.
MOST_CLASSES = 10
#: A longer table of gains keeps only the first score to pass each twentieth of the data.
_MOST_GAINS = 20


def _unmeasured(findings: Findings) -> Paragraph:
    tree = findings.fit.tree
    ratio = share(tree.dev[tree.is_leaf].sum(), tree.dev[0])
    words = (
        f"On the training data, the tree's error is {percent(ratio)} of that with no split. "
        if tree.dev[0]
        else ""
    )
    if findings.fit.splitter.has_error:
        reason = "This model was saved without its training rows and no new data was given"
    else:
        reason = "Its method has no measure of a row's error"
    return Paragraph(f"{words}{reason}, so nothing more can be measured.")


def _metric_table(findings: Findings, evaluation: Evaluation) -> DocumentTable:
    method = findings.fit.splitter
    evaluations = [each for each in (findings.training_evaluation, evaluation) if each is not None]
    names = [*dict.fromkeys([*evaluation.headline, *evaluation.table.index])]
    *training, scored, baseline = zip(
        *(metric_texts(method, name, evaluations) for name in names), strict=True
    )
    return DocumentTable(
        [
            Column("Measure", [method.metric_labels[name].label for name in names], is_text=True),
            *(Column("Training data", texts) for texts in training),
            Column(findings.source.capitalize(), [*map(Strong, scored)]),
            Column("With no split", baseline),
        ]
    )


def _metric_notes(findings: Findings, evaluation: Evaluation) -> Iterator[str]:
    yield (
        f"The last column gives every row of the {findings.source} the same prediction, that of "
        "the tree's root."
    )
    if classes := findings.fit.splitter.classes:
        if findings.event is None:
            yield "The AUC is the mean of each class's against the rest."
        else:
            event = quoted(findings.event)
            yield f"Sensitivity is the share of {event} that is found, and specificity that of the rest."
            yield f"The AUC is the chance that a {event} row scores above another, with ties counting a half."
        yield "Balanced accuracy is the mean recall of the classes."
        loss = "follows the loss matrix" if classes.has_loss_matrix else "is 1 for each wrong class"
        yield (
            "The loss "
            f"{loss}{'' if classes.prior_from_data else ', with the classes weighted by their priors'}."
        )
    if findings.is_new and evaluation.metrics.index.isin(["r2", "deviance_explained"]).any():
        yield "The share explained is against the best single value for the new data, so it can be negative."
    if "concordance" in evaluation.metrics:
        yield (
            "Concordance is the share of comparable pairs in which the higher predicted hazard "
            "has its event first."
        )


def _confusion(confusion: pd.DataFrame, by_class: pd.DataFrame) -> Iterator[Block]:
    """The commonest classes. A class that is neither observed nor predicted is left out."""
    table = confusion.to_numpy()
    sizes = table.sum(axis=0) + table.sum(axis=1)
    n_seen = np.count_nonzero(sizes)
    kept = np.sort(np.argsort(-sizes, kind="stable")[: min(MOST_CLASSES, n_seen)])
    names = [str(label) for label in confusion.index[kept]]
    texts = np.reshape(numbers(table[np.ix_(kept, kept)]), (len(kept), -1))
    columns = [Column("Observed", [*names, "Precision"], is_text=True)]
    for at, name in enumerate(names):
        cells = [Strong(text) if row == at else text for row, text in enumerate(texts[:, at].tolist())]
        columns.append(Column(f"Predicted {name}", [*cells, percent(by_class["precision"].iloc[kept[at]])]))
    columns.append(Column("Recall", [*map(percent, by_class["recall"].iloc[kept]), ""]))
    yield Heading("Observed and predicted classes", 2)
    yield DocumentTable(columns)
    if len(kept) < n_seen:
        yield Paragraph(f"These are the {len(kept)} commonest of {n_seen:,} classes.", "note")


def quality_section(findings: Findings) -> Iterator[Block]:
    yield Heading("Quality of fit")
    if (evaluation := findings.evaluation) is None:
        yield _unmeasured(findings)
        return
    measured = ["Measured on ", Strong(evaluation.data)]
    if findings.is_new:
        yield Paragraph([*measured, "."])
    else:
        yield Paragraph(
            [*measured, ", which the tree was grown to fit. Expect it to do worse on new data."], "caution"
        )
    yield _metric_table(findings, evaluation)
    yield Paragraph(" ".join(_metric_notes(findings, evaluation)), "note")

    if evaluation.confusion is not None and evaluation.by_class is not None:
        yield from _confusion(evaluation.confusion, evaluation.by_class)
        curves = (
            "The ROC curve of each class"
            if findings.event is None
            else f"The ROC curve of {quoted(findings.event)}"
        )
        caption = f"{curves}, in the {findings.source}."
    elif "observed" in evaluation.leaves and len(evaluation.leaves) > MOST_CHARTED:
        caption = (
            f"Each leaf's outcome in the {findings.source} against its prediction. Larger "
            "points hold more rows."
        )
    else:
        return
    if findings.n_leaves > 1:
        yield Picture("quality", figure_of(evaluation.plot(ax=figures.new_axes(3.6, 3.3))), caption)


def gains_section(findings: Findings) -> Iterator[Block]:
    if (gains := findings.gains) is None:
        return
    table = gains.table
    is_class = gains.event is not None
    counted_name = "events" if "events" in table else "amount"
    if is_thinned := len(table) > _MOST_GAINS:
        table = table[~np.floor(_MOST_GAINS * table["share"]).duplicated()]
    yield Heading("Gains")
    yield Paragraph(
        f"The leaves from the highest prediction to the lowest, in {gains.data}. Down to each "
        "line, the share is "
        f"the part of all {gains.base} taken, the gain is the part of {gains.outcome} found "
        "there, and the lift "
        f"is the gain over the share. The Gini index is {decimals(gains.gini)}, where 0 is no "
        "better than chance."
    )
    write = (lambda values: [*map(percent, values)]) if is_class else numbers
    yield DocumentTable(
        [
            Column("Nodes", [listed([*map(str, nodes)], most=4) for nodes in table["nodes"]], is_text=True),
            Column("Predicted", write(table["score"])),
            Column("Observed", write(table["observed"])),
            Column("Rows", counts(table["n"])),
            Column(
                quoted(gains.event) if is_class else counted_name.capitalize(), numbers(table[counted_name])
            ),
            Column("Share", [*map(percent, table["share"])]),
            Column("Gain", [*map(percent, table["gain"])]),
            Column("Lift", [decimals(lift, 2) for lift in table["lift"]]),
        ]
    )
    notes = []
    if is_thinned:
        notes.append(
            f"These are {len(table)} of {len(gains.table):,} lines. Share, gain and lift count them all."
        )
    if (classes := findings.fit.splitter.classes) and not classes.prior_from_data:
        notes.append(
            "The predictions are under the priors, and the other columns count the rows as they are."
        )
    yield Paragraph(" ".join(notes), "note")
    curve = "gains" if is_class else "Lorenz"
    yield Picture(
        "gains", figures.gains_figure(gains), f"The {curve} curve and the lift, in the {findings.source}."
    )
