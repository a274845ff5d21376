"""The sections that show the tree and what happens in its leaves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from pyrpart.analysis.node_totals import totals_of
from pyrpart.inference.confusion_and_roc import share
from pyrpart.reports import figures
from pyrpart.reports.document import (
    Block,
    Column,
    DocumentTable,
    Foldout,
    Heading,
    Paragraph,
    Picture,
    Strong,
    note,
    plain,
)
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import (
    capitalised,
    columns_alike,
    counted,
    counts,
    intervals,
    nodes_text,
    numbers,
    percents,
)

#: The most leaves in a table, in a chart with a line for each, and in the tree that scrolls.
_MOST_LEAVES = 200
MOST_CHARTED = 25
_MOST_SCROLLED = 150
#: No table has columns for more classes than this.
MOST_CLASSES = 10
#: Longer rules would be squeezed beside the numbers, and get a table of their own.
_LONGEST_RULE_BESIDE = 45


def tree_section(findings: Findings) -> Iterator[Block]:
    draw = partial(figures.tree_figure, findings.fit, newdata=findings.newdata)
    figure, depth = draw(findings.picture, on_a_page=True)
    deepest = findings.tree.depth.max()
    caption = [
        Strong(f"The top {counted(depth, 'level')} of {deepest}.") if depth < deepest else "The tree.",
        " Read it from the left." * (findings.n_leaves > 1 and figures.is_sideways(findings.picture)),
        f" Its figures are those of the training data{findings.under_priors}.",
    ]
    yield Heading("The tree")
    yield Picture("tree", figure, caption)
    if depth < deepest and findings.n_leaves <= _MOST_SCROLLED:
        whole = {**findings.picture, "max_depth": None}
        yield Foldout("Show the whole tree", lambda: draw(whole, on_a_page=False)[0])


def largest(leaves: pd.DataFrame) -> pd.DataFrame:
    """In the order of the tree."""
    return leaves[leaves.index.isin(leaves["share"].nlargest(_MOST_LEAVES).index)]


def node_column(nodes: pd.Index) -> Column:
    return Column("Node", [*map(str, nodes)])


def _has(leaves: pd.DataFrame, column: str) -> bool:
    """A saved model may lack what a column needs."""
    return column in leaves and bool(leaves[column].notna().any())


def _subject(findings: Findings) -> str:
    """What the figures of a leaf are."""
    method = findings.method
    if method.has_classes:
        name = "the leaf's own class" if findings.event is None else findings.event_name
        return f"share of {name}"
    is_of_outcome = method.interval is not None and method.axis_label is None
    return f"{method.estimate_name} of {findings.outcome_name}" if is_of_outcome else method.estimate_name


def _outcome_columns(findings: Findings, leaves: pd.DataFrame) -> Iterator[Column]:
    method = findings.method
    yield Column("Rows", counts(leaves["n"]))
    if "weight" in leaves and findings.fit.weights_are_counts:
        yield Column("Cases", numbers(leaves["weight"]))
    yield Column("Part of weight" if "weight" in leaves else "Part of data", percents(leaves["share"]))
    if "events" in leaves and not method.is_survival:
        yield Column(findings.weighted("Events"), numbers(leaves["events"]))
        yield Column(findings.with_unit(findings.weighted("Exposure")), numbers(leaves["exposure"]))
    if findings.decides:
        yield Column("Predicted class", [*map(str, leaves["prediction"])])

    priors = ", under priors" * findings.has_priors
    headings = {findings.score: f"Predicted{priors}", findings.observed: "Observed"}
    if findings.new and findings.has_priors:
        headings["observed"] = "The same, under priors"
    headings["corrected"] = f"Corrected{priors}"
    texts = columns_alike(leaves, (*headings, "lower", "upper"), method.has_classes)
    # On its own rows, a leaf mostly predicts just what was observed.
    if not findings.new and texts[findings.score].equals(texts.get(findings.observed)):
        del headings[findings.score]
    yield from (Column(heading, texts[name]) for name, heading in headings.items() if _has(leaves, name))
    if _has(leaves, "lower"):
        yield Column(f"95% interval{priors}", intervals(texts["lower"], texts["upper"]))


def _interval_notes(findings: Findings, leaves: pd.DataFrame) -> Iterator[str]:
    method = findings.method
    if not _has(leaves, "lower"):
        if "lower" in leaves and not findings.new:
            yield "There are no intervals, because the model's file does not hold what they need."
        return
    if findings.new or findings.n_leaves == 1:
        allowance = " for the effective number of rows" * findings.has_sampling_weights
        if findings.cases and findings.cases.frame.groups is not None:
            allowance = ", made cluster-robust"
        yield f"The intervals are {method.interval_name} intervals{allowance}."
        return
    yield (
        "The tree chose its leaves for being extreme in these very rows. So the values and their "
        f"{method.interval_name} intervals are corrected, by growing trees on bootstrap samples."
    )
    outside = leaves.index[(leaves["observed"] < leaves["lower"]) | (leaves["observed"] > leaves["upper"])]
    if len(outside):
        value = "the prediction" if findings.has_priors else "the observed value"
        yield (
            f"In {nodes_text(outside.tolist())} the interval leaves out {value}, which probably owes much to "
            "chance. Expect new rows to be nearer the corrected value."
        )


def _leaf_notes(findings: Findings, leaves: pd.DataFrame) -> Iterator[str]:
    fit = findings.fit
    method = fit.splitter
    if "observed" in leaves and not (findings.new or method.shrink or findings.has_priors):
        yield "A leaf predicts what was observed in it."
    if method.is_survival:
        yield "A relative hazard is a leaf's events over those expected at the overall training hazard."
    yield from _interval_notes(findings, leaves)
    if findings.has_priors:
        yield "A share under priors is what it would be if the classes were as common as the priors say."
    if findings.has_losses:
        yield "A leaf's class is the one with the least expected loss, which need not be its commonest."
    if method.shrink:
        yield "Predictions are shrunk toward the overall rate."
    if fit.recipe.offsets:
        yield "Values are net of the offset."
    may_have_gaps = (
        findings.new or fit.training is None or np.isnan(fit.training.frame.x[findings.splitters]).any()
    )
    if fit.control.usesurrogate and findings.splitters and may_have_gaps:
        yield "A row that lacks a rule's variable is placed by a surrogate split, where there is one."


def _distribution(findings: Findings, nodes: pd.Index) -> Iterator[Block]:
    """With three or more classes, the share of each in each leaf."""
    classes = findings.classes
    if classes is None or len(classes.levels) < 3:
        return
    weights = totals_of(findings.fit, findings.cases).sums[findings.tree.position(nodes.to_numpy())]
    shares = share(weights, weights.sum(axis=1, keepdims=True))
    totals = weights.sum(axis=0)
    kept = np.sort(np.argsort(-totals, kind="stable")[: min(MOST_CLASSES, np.count_nonzero(totals))])
    columns = [Column(str(classes.labels[at]), percents(shares[:, at])) for at in kept]
    if n_others := int(np.count_nonzero(totals)) - len(kept):
        others = np.delete(shares, kept, axis=1).sum(axis=1)
        columns.append(Column(counted(n_others, "other class", "other classes"), percents(others)))
    yield Heading("The classes in each leaf", 2)
    yield Paragraph(f"The shares observed in the {findings.source}.")
    yield DocumentTable([node_column(nodes), *columns])


def _chart(findings: Findings, leaves: pd.DataFrame) -> Picture:
    if findings.new:
        marks = {findings.score: "Predicted", "observed": "In the new data"}
        caption = "Each leaf's prediction, and its outcome in the new data."
    else:
        marks = {"observed": "In the training data", "corrected": "Corrected"}
        caption = "Each leaf's outcome in the training data, before and after the correction."
    label = capitalised(_subject(findings)) + findings.under_priors
    return Picture("leaves", figures.leaves_figure(leaves, marks, label, bool(findings.classes)), caption)


def leaves_section(findings: Findings) -> Iterator[Block]:
    leaves = largest(findings.leaves)
    nodes = node_column(leaves.index)
    rules = Column("Rule", [*map(findings.rule, leaves.index)], is_text=True)
    beside = [rules]
    yield Heading("Leaves and rules")
    if len(leaves) < len(findings.leaves):
        yield Paragraph(f"These are the {len(leaves)} largest of {len(findings.leaves):,} leaves.")
    outcomes = list(_outcome_columns(findings, leaves))
    is_long = max(len(plain(rule)) for rule in rules.cells) > _LONGEST_RULE_BESIDE
    if is_long or len(DocumentTable([nodes, rules, *outcomes]).parts()) > 1:
        yield DocumentTable([nodes, rules])
        beside = []
    rows = findings.cases.description if findings.cases else "the training data"
    yield Paragraph(f"The {_subject(findings)}, by leaf, in {rows}.")
    yield DocumentTable([nodes, *beside, *outcomes])
    yield note(_leaf_notes(findings, leaves))
    if _has(leaves, "lower") and 1 < len(leaves) <= MOST_CHARTED:
        yield _chart(findings, leaves)
    yield from _distribution(findings, leaves.index)
