"""The section on survival: the leaves' curves, medians and hazard ratios, and survival at given times."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyrpart.analysis.survival.compare_survival import (
    SurvivalComparison,
    can_compare,
    compare_survival,
    needs_sandwich,
)
from pyrpart.analysis.survival.curves import MEDIANS, survival_curves
from pyrpart.methods.base import Cases
from pyrpart.reports import figures
from pyrpart.reports.document import Block, Column, DocumentTable, Heading, Paragraph, Picture, note
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import MISSING, columns_alike, counts, decimals, intervals, numbers, percents
from pyrpart.reports.sections.leaves import largest, node_column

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

    known = table.drop(index=reference, errors="ignore").notna().any()
    yield Column("Hazard ratio", texts("hazard_ratio"))
    if known.get("corrected"):
        yield Column("Corrected", texts("corrected"))
    if known["lower"]:
        limits = intervals(texts("lower"), texts("upper"))
        yield Column("95% interval", np.where(table.index == reference, "reference", limits).tolist())
    if known["p_value"]:
        yield Column("p", ["<0.001" if p < 0.001 else decimals(p) for p in table["p_value"]])


def _notes(findings: Findings, cases: Cases, comparison: SurvivalComparison | None) -> Iterator[str]:
    yield "NR is not reached: the curve, or its limit, never falls to a half."
    if comparison:
        yield f"Hazard ratios are to node {comparison.reference}, from a Cox model with only the leaf in it."
        if needs_sandwich(cases):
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
        node_column(table.index),
        Column(findings.with_unit("Time"), [f"{time:,.10g}" for time in table["time"]]),
        Column("At risk", numbers(table["at risk"])),
        Column("Predicted", percents(table["predicted"])),
        Column("Observed", percents(table["observed"])),
    ]
    if table["lower"].notna().any():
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

    leaves = largest(curves.leaves.join(findings.leaves["share"]).query("n > 0"))
    if leaves.empty:
        return
    median, lower, upper = columns_alike(leaves, MEDIANS).replace(MISSING, "NR").to_numpy().T
    columns = [
        node_column(leaves.index),
        Column("Rows", counts(leaves["n"])),
        Column(findings.weighted("Events"), numbers(leaves["events"])),
        Column(findings.with_unit("Median time"), median),
        Column("95% interval", intervals(lower, upper)),
    ]
    if comparison := _comparison(findings, cases):
        columns += _ratio_columns(comparison.table.loc[leaves.index], comparison.reference)
        yield Paragraph(comparison.test)
    yield DocumentTable(columns)
    yield note(_notes(findings, cases, comparison))
    yield from _at_times(findings, leaves.index)
