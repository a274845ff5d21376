"""The sections that show the tree and what happens in its leaves."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.results import MISSING
from pyrpart.analysis.survival.curves import estimate_curves
from pyrpart.analysis.survival.kaplan_meier import MEDIANS, needs_robust_variance
from pyrpart.plots.canvas import figure_of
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
    plain,
)
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import (
    columns_alike,
    counted,
    counts,
    decimals,
    intervals,
    listed,
    numbers,
    percent,
    quoted,
)

#: The most leaves in a table, in a chart with a line for each, and in the tree that scrolls.
_MOST_LEAVES = 200
MOST_CHARTED = 25
_MOST_SCROLLED = 150
_MOST_CURVES = 10
#: Longer rules would be squeezed beside the numbers, and get a table of their own.
_LONGEST_RULE_BESIDE = 50
#: With any of these options, the boxes or the branches may not be what the caption would say.
_BOX_OPTIONS = ("type", "extra", "event", "node_fun", "add_labs")
_BRANCH_OPTIONS = ("type", "left", "split_fun", "add_labs")


def _box_contents(findings: Findings) -> str:
    method = findings.fit.splitter
    contents = [method.estimate_phrase]
    if classes := method.classes:
        if findings.event is not None:
            contents.append(f"the probability of {quoted(findings.event)}")
        elif len(classes.levels) <= figures.MOST_PROBABILITIES:
            contents.append(f"the probabilities of {', '.join(map(quoted, classes.levels))}")
        else:
            contents.append("its probability")
    elif method.has_events:
        contents.append("the events over the rows")
    under_priors = ", under the priors" if classes and not classes.prior_from_data else ""
    return listed([*contents, f"the share of the training data{under_priors}"])


def tree_section(findings: Findings, picture: Mapping[str, Any]) -> Iterator[Block]:
    fit = findings.fit
    options = figures.tree_options(fit, findings.event, picture)
    figure, depth = figures.tree_on_a_page(fit, options)
    is_cut = depth < fit.tree.depth.max()
    caption = [
        Strong(f"The top {counted(depth, 'level')} of {fit.tree.depth.max()}.") if is_cut else "The tree."
    ]
    if findings.n_leaves > 1 and picture.keys().isdisjoint(_BRANCH_OPTIONS):
        caption.append(" A case goes left where a condition holds, and right where it does not.")
    if picture.keys().isdisjoint(_BOX_OPTIONS) and not fit.splitter.labels_pictures:
        caption.append(f" Each box gives {_box_contents(findings)}.")
    yield Heading("The tree")
    yield Picture("tree", figure, caption)
    if is_cut and findings.n_leaves <= _MOST_SCROLLED:
        yield Foldout("Show the whole tree", lambda: figures.tree_figure(fit, options, None))


def _largest(leaves: pd.DataFrame) -> pd.DataFrame:
    """In the order of the tree."""
    return leaves[leaves.index.isin(leaves["share"].nlargest(_MOST_LEAVES).index)]


def _estimate_name(findings: Findings) -> str:
    method = findings.fit.splitter
    return method.estimate_name if findings.event is None else f"share of {quoted(findings.event)}"


def _leaf_columns(findings: Findings, leaves: pd.DataFrame, score: str) -> Iterator[Column]:
    method = findings.fit.splitter
    yield Column("Rows", counts(leaves["n"]))
    yield Column("Part of weight" if "weight" in leaves else "Part of data", [*map(percent, leaves["share"])])
    if "events" in leaves:
        yield Column("Events", numbers(leaves["events"]))
        if not method.is_survival:
            yield Column("Exposure", numbers(leaves["exposure"]))
    if method.has_classes:
        yield Column("Predicted class", [*map(str, leaves["prediction"])], is_text=True)
    texts = columns_alike(leaves, (score, "observed", "lower", "upper"), method.has_classes)
    yield Column(f"Predicted {_estimate_name(findings)}", texts[score])
    if "observed" in texts:
        yield Column(f"Observed {_estimate_name(findings)}", texts["observed"])
        yield Column("95% interval", intervals(texts["lower"], texts["upper"]))
    if "unadjusted" in leaves:
        yield Column("Observed without priors", [*map(percent, leaves["unadjusted"])])


def _leaf_notes(findings: Findings) -> Iterator[str]:
    fit = findings.fit
    method = fit.splitter
    if method.interval_name:
        yield f"The intervals are {method.interval_name} intervals."
        if not findings.is_new and findings.n_leaves > 1:
            yield (
                "The leaves were chosen to fit these very rows, so the intervals understate the uncertainty."
            )
    if method.is_survival:
        yield (
            "A relative hazard is a leaf's events over those expected at the whole training sample's hazard."
        )
    if classes := method.classes:
        if not classes.prior_from_data:
            yield "Shares and intervals are those that the classes would have under the priors."
        if classes.has_loss_matrix:
            yield "A leaf predicts the class with the least expected loss, which need not be its commonest."
    if method.is_shrunk:
        yield "Predictions are shrunk toward the overall rate."
    if fit.recipe.offsets:
        yield "Values are net of the offset."
    if "weight" in findings.leaves:
        yield (
            "The weights are "
            f"{'counts of rows' if fit.weights_are_counts else 'relative: their unit does not matter'}."
        )
    if fit.control.usesurrogate and findings.n_leaves > 1:
        yield "A row that lacks a rule's variable is placed by a surrogate split, where there is one."


def leaves_section(findings: Findings) -> Iterator[Block]:
    method = findings.fit.splitter
    leaves = _largest(findings.leaves)
    score = "probability" if method.has_classes else "prediction"
    words = "What each leaf predicts"
    if "observed" in leaves:
        words += (
            ", beside what was observed in "
            f"{findings.cases.description if findings.cases else 'the training data'}"
        )
    if method.has_classes and findings.event is None:
        words += ". The shares are those of the leaf's own class"

    nodes = Column("Node", [*map(str, leaves.index)])
    rules = Column("Rule", [*map(findings.rule, leaves.index)], is_text=True)
    outcomes = list(_leaf_columns(findings, leaves, score))
    yield Heading("Leaves and rules")
    if len(leaves) < len(findings.leaves):
        yield Paragraph(f"These are the {len(leaves)} largest of {len(findings.leaves):,} leaves.")
    if max(len(plain(rule)) for rule in rules.cells) > _LONGEST_RULE_BESIDE:
        predicted = next(column for column in outcomes if column.heading.startswith("Predicted"))
        yield DocumentTable([nodes, rules, predicted])
        yield Paragraph(words + ".")
        yield DocumentTable([nodes, *outcomes])
    else:
        yield Paragraph(words + ".")
        yield DocumentTable([nodes, rules, *outcomes])
    yield Paragraph(" ".join(_leaf_notes(findings)), "note")
    if "observed" in leaves and 1 < len(leaves) <= MOST_CHARTED:
        label = _estimate_name(findings)
        if not method.has_classes and method.axis_label is None:
            label += f" of {findings.fit.recipe.response_label}"
        figure = figures.leaves_figure(leaves, score, label[0].upper() + label[1:], method.has_classes)
        yield Picture("leaves", figure, f"Each leaf's prediction, and its outcome in the {findings.source}.")


def _median_columns(leaves: pd.DataFrame) -> Iterator[Column]:
    median, lower, upper = (
        ["NR" if text == MISSING else text for text in texts]
        for texts in columns_alike(leaves, MEDIANS).values()
    )
    yield Column("Median time", median)
    yield Column("95% interval", intervals(lower, upper))


def _ratio_columns(table: pd.DataFrame, reference: int) -> Iterator[Column]:
    ratio, lower, upper = (
        # Two decimals would make a small ratio read as the 0 of a leaf with no events.
        [f"{value:.1g}" if value < 0.005 else decimals(value, 2) for value in table[name]]
        for name in ("hazard_ratio", "lower", "upper")
    )
    limits = np.where(table.index == reference, "reference", intervals(lower, upper)).tolist()
    yield Column("Hazard ratio", ratio)
    yield Column("95% interval", limits)
    yield Column("p", ["<0.001" if p < 0.001 else decimals(p) for p in table["p_value"]])


def _survival_notes(findings: Findings) -> Iterator[str]:
    yield "NR is not reached: the curve, or its limit, never falls to a half."
    if (comparison := findings.comparison) and findings.cases:
        yield "Expected events are those of the log-rank test, if all the leaves had one curve."
        yield (
            f"Hazard ratios are to node {comparison.reference}, from a Cox model with the leaf "
            "as its only term."
        )
        if needs_robust_variance(findings.cases):
            yield "Because of the weights, the test and the intervals use the robust variance."
    if findings.fit.recipe.offsets:
        yield "The offset plays no part in this section."


def survival_section(findings: Findings) -> Iterator[Block]:
    if (cases := findings.survival_cases) is None:
        return
    curves = estimate_curves(findings.fit, cases)
    n_curves = min(len(curves.leaves), _MOST_CURVES)
    # Marks for censoring would show single rows.
    ax = curves.plot(
        mark_time=False, top=_MOST_CURVES, main="", ax=figures.new_axes(7.6, 3.2 + 0.25 * n_curves)
    )
    yield Heading("Survival")
    yield Picture(
        "survival", figure_of(ax), f"Kaplan-Meier curves and numbers at risk, in {cases.description}."
    )

    leaves = _largest(findings.leaves.query("n > 0").filter(curves.leaves.index, axis="index"))
    if leaves.empty:
        return
    columns = [
        Column("Node", [*map(str, leaves.index)]),
        Column("Rows", counts(leaves["n"])),
        Column("Events", numbers(curves.leaves.loc[leaves.index, "events"])),
        *_median_columns(leaves),
    ]
    if comparison := findings.comparison:
        table = comparison.table.loc[leaves.index]
        columns.insert(3, Column("Expected", numbers(table["expected"])))
        columns += _ratio_columns(table, comparison.reference)
        yield Paragraph(comparison.test)
    yield DocumentTable(columns)
    yield Paragraph(" ".join(_survival_notes(findings)), "note")
