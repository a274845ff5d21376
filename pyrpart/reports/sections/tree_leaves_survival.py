"""The sections that show the tree, and what happens in its leaves: their outcomes, and their survival."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from pyrpart.analysis.node_totals import totals_of
from pyrpart.analysis.survival.compare_survival import SurvivalComparison, can_compare, compare_survival
from pyrpart.analysis.survival.curves import MEDIANS, survival_curves
from pyrpart.inference.confusion_and_roc import share
from pyrpart.methods.base import Cases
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
from pyrpart.reports.phrases import columns_alike, counted, decimals, intervals, nodes_text, numbers, percents
from pyrpart.text.display import MISSING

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


def _largest(leaves: pd.DataFrame) -> pd.DataFrame:
    """In the order of the tree."""
    return leaves[leaves.index.isin(leaves["share"].nlargest(_MOST_LEAVES).index)]


def _node_column(nodes: pd.Index) -> Column:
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
    yield Column("Rows", numbers(leaves["n"]))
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
    texts = columns_alike(leaves, (*headings, "lower", "upper"), findings.write)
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
    training = fit.training
    may_have_gaps = findings.new or training is None or np.isnan(training.frame.x[findings.splitters]).any()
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
    yield DocumentTable([_node_column(nodes), *columns])


def _chart(findings: Findings, leaves: pd.DataFrame) -> Picture:
    if findings.new:
        marks = {findings.score: "Predicted", "observed": "In the new data"}
        caption = "Each leaf's prediction, and its outcome in the new data."
    else:
        marks = {"observed": "In the training data", "corrected": "Corrected"}
        caption = "Each leaf's outcome in the training data, before and after the correction."
    subject = _subject(findings)
    label = subject[:1].upper() + subject[1:] + findings.under_priors
    return Picture("leaves", figures.leaves_figure(leaves, marks, label, bool(findings.classes)), caption)


def leaves_section(findings: Findings) -> Iterator[Block]:
    leaves = _largest(findings.leaves)
    nodes = _node_column(leaves.index)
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


# Survival: the leaves' curves, medians and hazard ratios, and survival at given times.

_MOST_CURVES = 10


def _comparison(findings: Findings, cases: Cases) -> SurvivalComparison | None:
    tree = findings.tree
    if findings.n_leaves == 1 or not can_compare(findings.fit, cases):
        return None
    reference = findings.reference
    # Every ratio to a leaf without events would be infinite.
    has_events = tree.is_leaf & (cases.total(cases.frame.response.values[:, -1], len(tree)) > 0)
    if reference is None and has_events.any():
        reference = tree.number[has_events].item(tree.value[has_events, 0].argmin())
    return compare_survival(findings.fit, cases, reference=reference)


def _ratio_columns(table: pd.DataFrame, reference: int) -> Iterator[Column]:
    """What the rows cannot support is unknown, and gets no column."""

    def texts(name: str) -> list[str]:
        # Two decimals would make a small ratio read as the 0 of a leaf with no events.
        return [f"{value:.1g}" if value < 0.005 else decimals(value, 2) for value in table[name]]

    others = table.drop(index=reference, errors="ignore")
    yield Column("Hazard ratio", texts("hazard_ratio"))
    if _has(others, "corrected"):
        yield Column("Corrected", texts("corrected"))
    if _has(others, "lower"):
        limits = intervals(texts("lower"), texts("upper"))
        yield Column("95% interval", np.where(table.index == reference, "reference", limits).tolist())
    if _has(others, "p_value"):
        yield Column("p", ["<0.001" if p < 0.001 else decimals(p) for p in table["p_value"]])


def _survival_notes(findings: Findings, cases: Cases, comparison: SurvivalComparison | None) -> Iterator[str]:
    yield "NR is not reached: the curve, or its limit, never falls to a half."
    if comparison:
        yield f"Hazard ratios are to node {comparison.reference}, from a Cox model with only the leaf in it."
        if comparison.is_robust:
            yield "Their intervals use the robust variance."
    if not cases.is_new and findings.n_leaves > 1:
        yield (
            "The tree chose its leaves to differ in these very rows, so the curves, medians and ratios are "
            "further apart than new rows would show. The intervals are corrected for that."
        )
    if findings.fit.recipe.offsets:
        yield "The offset plays no part in this section."


def _at_times(findings: Findings, nodes: pd.Index) -> Iterator[Block]:
    if findings.times is None or findings.evaluation is None or findings.evaluation.survival is None:
        return
    table = findings.evaluation.survival.reset_index("time").rename_axis("node")
    table = table[table.index.isin(nodes)]
    columns = [
        _node_column(table.index),
        Column(findings.with_unit("Time"), [f"{time:,.10g}" for time in table["time"]]),
        Column("At risk", numbers(table["at risk"])),
        Column("Predicted", percents(table["predicted"])),
        Column("Observed", percents(table["observed"])),
    ]
    if _has(table, "lower"):
        columns.append(Column("95% interval", intervals(percents(table["lower"]), percents(table["upper"]))))
    yield Heading("Survival at chosen times", 2)
    yield Paragraph(
        f"The survival that each leaf's relative hazard predicts, beside the Kaplan-Meier estimate in "
        f"the {findings.source}."
    )
    yield DocumentTable(columns)


def survival_section(findings: Findings) -> Iterator[Block]:
    if (cases := findings.cases) is None or not cases.is_survival:
        return
    curves = survival_curves(findings.fit, cases)
    ax = figures.new_axes(4.3, 2.6)
    # Marks for censoring would show single rows.
    curves.plot(mark_time=False, top=_MOST_CURVES, main="", xlab=findings.with_unit("Time"), ax=ax)
    caption = f"Kaplan-Meier curves and numbers at risk, in {cases.description}."
    yield Heading("Survival")
    yield Picture("survival", figures.framed(ax), caption)

    leaves = _largest(curves.leaves.join(findings.leaves["share"]).query("n > 0"))
    if leaves.empty:
        return
    median, lower, upper = columns_alike(leaves, MEDIANS).replace(MISSING, "NR").to_numpy().T
    columns = [
        _node_column(leaves.index),
        Column("Rows", numbers(leaves["n"])),
        Column(findings.weighted("Events"), numbers(leaves["events"])),
        Column(findings.with_unit("Median time"), median),
        Column("95% interval", intervals(lower, upper)),
    ]
    if comparison := _comparison(findings, cases):
        columns += _ratio_columns(comparison.table.loc[leaves.index], comparison.reference)
        yield Paragraph(comparison.test)
    yield DocumentTable(columns)
    yield note(_survival_notes(findings, cases, comparison))
    yield from _at_times(findings, leaves.index)
