"""The sections that say how well the tree predicts."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyrpart.analysis.quality.evaluation import Evaluation
from pyrpart.inference.confusion_and_roc import share
from pyrpart.reports import figures
from pyrpart.reports.document import Block, Column, DocumentTable, Heading, Paragraph, Picture, Strong, note
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import (
    WRITERS,
    columns_alike,
    counted,
    decimals,
    intervals,
    listed,
    named,
    numbers,
    percent,
    percents,
)
from pyrpart.reports.sections.rows_described import FEWEST_ROWS
from pyrpart.reports.sections.tree_leaves_survival import MOST_CHARTED, MOST_CLASSES
from pyrpart.text.display import MISSING

#: A longer table of gains or of cut-offs gets one line for each tenth of the data.
_MOST_LINES = 10
_MOST_SUBGROUPS = 30
#: What judges the predicted classes, and not their probabilities.
_OF_DECISIONS = ("accuracy", "balanced_accuracy", "kappa", "sensitivity", "specificity", "loss", "flagged")


def _bands(shares: pd.Series) -> pd.Series:
    """A number for each line of a table with these rising shares of the data. It is the line's band."""
    return shares if len(shares) <= _MOST_LINES + 1 else np.ceil(_MOST_LINES * shares)


def _unmeasured(findings: Findings) -> Paragraph:
    tree = findings.tree
    ratio = share(tree.dev[tree.is_leaf].sum(), tree.dev[0])
    words = f"On the training data, the tree's error is {percent(ratio)} of that with no split. "
    if not findings.method.has_error:
        reason = "Its method has no measure of a row's error"
    elif findings.training:
        reason = "There is only one row"
    else:
        reason = "This model was saved without its training rows, and there are no new rows"
    return Paragraph(f"{words if tree.dev[0] else ''}{reason}, so nothing more can be measured.")


def _shown_metrics(findings: Findings, names: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if findings.decides or name not in _OF_DECISIONS]


def _metric_table(findings: Findings, evaluation: Evaluation) -> DocumentTable:
    measured = evaluation.table["estimate"].dropna().index
    texts = findings.metrics.loc[_shown_metrics(findings, [*evaluation.headline, *measured])]
    columns = [
        Column("Measure", texts["label"], is_text=True),
        Column("New data" if findings.new else "Cross-validated", [*map(Strong, texts["estimate"])]),
    ]
    if findings.new and evaluation.table["lower"].notna().any():
        columns.append(Column("95% interval", intervals(texts["lower"], texts["upper"])))
    columns.append(Column("With no split", texts["root"]))
    if "training" in texts:
        columns.append(Column("Training data", texts["training"]))
    return DocumentTable(columns)


def _metric_notes(findings: Findings, evaluation: Evaluation) -> Iterator[str]:
    names = evaluation.table.index
    if "expected" in names and findings.has_sampling_weights:
        yield "The deviance and the totals are weighted sums."
    if "training" in findings.metrics:
        yield "The tree was grown to fit the training data, so the last column flatters it."
    if classes := findings.classes:
        event = findings.event_name
        if findings.event is None:
            yield "The AUC is the mean of each class's against the rest."
        else:
            yield f"The AUC is the chance that a row with {event} scores above one without."
        if findings.decides:
            if findings.event is not None:
                yield f"Sensitivity is the share of {event} that is found, and specificity that of the rest."
            loss = "follows the loss matrix" if classes.has_loss_matrix else "is 1 for each wrong class"
            yield f"The loss {loss}{', with the classes weighted by their priors' * findings.has_priors}."
    if "brier" in names:
        yield "The Brier score is the mean squared error of the probabilities."
    if names.isin(["r2", "deviance_explained"]).any():
        yield "The share explained is against the best single value for these rows, so it can be negative."
    if "concordance" in names:
        yield "Concordance is the share of comparable pairs in which the higher hazard has its event first."
    if "calibration_slope" in names:
        yield "A calibration slope of 1 is ideal, and a lower one means that the predictions are too extreme."


def _confusion(findings: Findings, confusion: pd.DataFrame, by_class: pd.DataFrame) -> Iterator[Block]:
    """The commonest classes. A class that is neither observed nor predicted is left out."""
    table = confusion.to_numpy()
    sizes = table.sum(axis=0) + table.sum(axis=1)
    n_seen = np.count_nonzero(sizes)
    kept = np.sort(np.argsort(-sizes, kind="stable")[: min(MOST_CLASSES, n_seen)])
    names = [str(label) for label in confusion.index[kept]]
    shown = table[np.ix_(kept, kept)].ravel()
    # Sampling weights have no unit.
    as_shares = findings.is_weighted and not findings.fit.weights_are_counts
    texts = np.reshape(percents(shown / table.sum()) if as_shares else numbers(shown), (len(kept), -1))
    columns = [Column("Observed class", [*names, "Precision"], is_text=True)]
    for at, name in enumerate(names):
        cells = [Strong(text) if row == at else text for row, text in enumerate(texts[:, at].tolist())]
        columns.append(Column(name, [*cells, percent(by_class["precision"].iloc[kept[at]])]))
    columns.append(Column("Recall", [*map(percent, by_class["recall"].iloc[kept]), ""]))
    subject = "The shares of the weight" if as_shares else "The rows"
    words = f"{subject} {findings.where}, with a column for each predicted class."
    if len(kept) < n_seen:
        words += f" These are the {len(kept)} commonest of {n_seen:,} classes."
    yield Heading("Observed and predicted classes", 2)
    yield Paragraph(words)
    yield DocumentTable(columns)


def _cut_off_text(score: float, next_lower: float) -> str:
    """Rounded down, with as many decimals as it takes to flag this score and not the next."""
    if np.isinf(score):
        return "none"
    rounded = {places: math.floor(round(score * 10**places, 6)) / 10**places for places in range(3, 13)}
    places = next((places for places, value in rounded.items() if value > next_lower), 12)
    return f"{rounded[places]:.{places - 2}%}"


def _cut_offs(findings: Findings, thresholds: pd.DataFrame) -> Iterator[Block]:
    scores = thresholds["threshold"].tolist()
    table = thresholds.assign(text=[*map(_cut_off_text, scores, [*scores[1:], -1.0])])
    table = table[~_bands(table["flagged"]).duplicated() | table["least"]]
    texts = {"Cut-off": table["text"].tolist()}
    for name in ("flagged", "sensitivity", "specificity", "precision"):
        texts[name.capitalize()] = percents(table[name])
    texts["Mean loss"] = numbers(table["loss"])
    least = table["least"].argmax()
    for cells in texts.values():
        cells[least] = Strong(cells[least])
    yield Heading("Cut-offs", 2)
    yield Paragraph(
        f"What happens {findings.where} if a row is flagged when its predicted chance of "
        f"{findings.event_name} reaches the cut-off."
    )
    yield DocumentTable([Column(heading, cells) for heading, cells in texts.items()])
    notes = [
        "The line in bold has the least loss. It was picked on these rows, so its loss is a little too low.",
        "Cut-offs are rounded down.",
    ]
    if findings.has_priors:
        notes.append("The cut-offs and the loss are under the priors.")
    if len(table) < len(thresholds):
        notes.append(f"These are {len(table)} of {len(thresholds):,} lines.")
    yield note(notes)


def quality_section(findings: Findings) -> Iterator[Block]:
    yield Heading("Quality of the predictions")
    if (evaluation := findings.evaluation) is None:
        yield _unmeasured(findings)
        return
    if findings.new:
        yield Paragraph(f"Measured on {evaluation.data}.")
    else:
        yield Paragraph(
            f"Measured by {evaluation.data}. In each fold, a tree is grown and pruned as this one was, and "
            "judged on the rows that it did not see."
        )
    yield _metric_table(findings, evaluation)
    yield note(_metric_notes(findings, evaluation))

    caption = ""
    if evaluation.roc is not None:
        subject = "each class" if findings.event is None else findings.event_name
        caption = f"The ROC curve of {subject}, {findings.where}."
    elif findings.new and "observed" in findings.leaves and len(findings.leaves) > MOST_CHARTED:
        caption = "Each leaf's outcome in the new data against its prediction. Larger points hold more rows."
    if caption and findings.n_leaves > 1:
        yield Picture("quality", figures.framed(evaluation.plot(ax=figures.new_axes(2.5, 2.5))), caption)
    if findings.decides and evaluation.confusion is not None and evaluation.by_class is not None:
        yield from _confusion(findings, evaluation.confusion, evaluation.by_class)
    if findings.has_losses and evaluation.thresholds is not None:
        yield from _cut_offs(findings, evaluation.thresholds)


def subgroups_section(findings: Findings) -> Iterator[Block]:
    if findings.by is None or (evaluation := findings.evaluation) is None or evaluation.by_group is None:
        return
    method = findings.method
    groups = evaluation.by_group
    groups = groups[groups.index.isin(groups["n"].nlargest(_MOST_SUBGROUPS).index)]
    # The figures of a tiny subgroup would tell its rows' own outcomes.
    groups = groups[groups["n"] >= FEWEST_ROWS]
    name = str(groups.index.name or "subgroup")
    yield Heading("Subgroups")
    words = f"The quality of the predictions by {named(name)}, {findings.where}."
    if n_hidden := len(evaluation.by_group) - len(groups):
        words += f" {counted(n_hidden, 'small subgroup is', 'small subgroups are')} left out."
    yield Paragraph(words)
    if groups.empty:
        return
    columns = [Column(name, [*map(str, groups.index)], is_text=True), Column("Rows", numbers(groups["n"]))]
    outcomes = _shown_metrics(findings, ["observed", "predicted", "flagged"])
    for heading, cells in columns_alike(groups, outcomes, findings.write).items():
        columns.append(Column(heading.capitalize(), cells))
    for metric in _shown_metrics(findings, [*evaluation.headline, "sensitivity", "specificity"]):
        if metric in groups:
            label, scale = method.metric_labels[metric]
            parts = groups.reindex(columns=[metric, f"{metric}_lower", f"{metric}_upper"])
            texts = np.reshape(WRITERS[scale](parts.to_numpy().ravel()), (-1, 3)).tolist()
            cells = [value if low == MISSING else f"{value}\n({low} to {high})" for value, low, high in texts]
            columns.append(Column(label, cells))
    yield DocumentTable(columns)
    notes = ["In brackets are 95% intervals."] if findings.new else []
    if method.axis_label and "observed" in groups:
        notes.append(f"Observed and predicted are the {method.estimate_name}.")
    if "flagged" in groups:
        notes.append(f"Observed is the share with {findings.event_name}.")
        notes.append(f"Predicted is the mean of its chance{findings.under_priors}.")
        if findings.decides:
            notes.append(f"Flagged is the share whose predicted class is {findings.event_name}.")
    yield note(notes)


def _merged(table: pd.DataFrame) -> pd.DataFrame:
    """A table of gains with the lines of each band as one."""
    band = _bands(table["share"]).to_numpy()
    part = np.diff(table["share"], prepend=0)
    how = {"nodes": "sum", "n": "sum", "share": "last", "gain": "last", "lift": "last"}
    merged = table.groupby(band).agg(how)
    totals = table[["score", "observed"]].mul(part, axis="index").groupby(band).sum()
    return merged.join(totals.div(np.diff(merged["share"], prepend=0), axis="index"))


def gains_section(findings: Findings) -> Iterator[Block]:
    if (gains := findings.gains) is None:
        return
    table = _merged(gains.table)
    yield Heading("Gains")
    yield Paragraph(
        f"The leaves from the highest prediction to the lowest, in {gains.data}. Down to each line, the "
        f"share is the part of all {gains.base} taken, and the gain is the part of {gains.outcome} found "
        f"there. The lift is the gain over the share. The Gini index is {decimals(gains.gini)}, where 0 is "
        "no better than chance."
    )
    columns = [
        Column("Nodes", [listed([*map(str, nodes)], most=4) for nodes in table["nodes"]], is_text=True),
        Column("Predicted", findings.write(table["score"])),
        Column("Observed" if findings.new else "In held-out rows", findings.write(table["observed"])),
        Column("Rows", numbers(table["n"])),
        Column("Share", percents(table["share"])),
        Column("Gain", percents(table["gain"])),
        Column("Lift", [decimals(lift, 2) for lift in table["lift"]]),
    ]
    yield DocumentTable(columns)
    notes = []
    if not findings.new:
        notes.append("For each line, each fold's tree takes the same share of its held-out rows.")
    if len(table) < len(gains.table):
        notes.append("Neighbouring leaves are merged, to give about ten lines.")
    if findings.has_priors:
        notes.append("The predictions are under the priors. The other columns count the rows as they are.")
    yield note(notes)
    # A class's gains curve would repeat its ROC curve.
    if not findings.classes:
        figure = figures.framed(gains.plot(ax=figures.new_axes(2.5, 2.5)))
        yield Picture("gains", figure, f"The Lorenz curve, {findings.where}.")
