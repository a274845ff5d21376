"""The few plain sentences that open a report: what the tree found, and how well it predicts.

Each must be true of a tree that was grown on pure noise.
"""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from pyrpart.analysis.cases import is_weighted
from pyrpart.analysis.honest.verdict import beats_no_split
from pyrpart.methods.base import Cases
from pyrpart.reports import validation
from pyrpart.reports.document import Block, Heading, Paragraph, Strong, Text, Tile, Tiles
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import (
    columns_alike,
    counted,
    decimals,
    listed,
    named,
    nodes_text,
    numbers,
    percent,
    quoted,
)
from pyrpart.text.display import MISSING
from pyrpart.text.no_split import probability_leaves

#: The share of the data near which the gains are quoted.
_TOP_SHARE = 0.2
#: A longer rule is left to the table of leaves.
_LONGEST_RULE = 160
_MOST_REVERSALS = 3


def _verdict(findings: Findings) -> tuple[bool | None, str]:
    """Whether the tree beats no split, or None if that is unknown, and the evidence in words."""
    fit = findings.fit
    if findings.new:
        # Rows that the tree has seen would favour it even if it were all noise.
        is_seen = findings.new.n_seen or findings.new.n_seen_groups
        if is_seen or (saving := validation.saving_over_root(fit, findings.new)) is None:
            return None, ""
        of_tree, of_root = numbers([saving.tree, saving.root])
        error = f"{fit.splitter.error_name} on the new data"
        return saving.is_clear, f"Its {error} is {of_tree}, against {of_root} with no split."
    holds, p_value, xerror = astuple(beats_no_split(fit))
    evidence = []
    if not np.isnan(xerror):
        ratio = "infinite" if np.isinf(xerror) else f"{decimals(xerror)} times that of no split"
        evidence.append(f"At this size, its cross-validated error is {ratio}.")
    if np.isinf(xerror):
        evidence.append(
            "That is because some leaves predict exactly 0, and held-out rows there are not 0. "
            "A smaller tree, or a larger minbucket, avoids such leaves."
        )
    if not np.isnan(p_value):
        evidence.append(f"Against trees grown on shuffled outcomes, p = {decimals(p_value)}.")
    return holds, " ".join(evidence)


def _no_split(findings: Findings) -> Text:
    words = " It uses no predictor, and gives every row one prediction."
    if leaves := probability_leaves(findings.fit):
        words += (
            " A classification tree keeps a split only if it changes the predicted class, which is hard when "
            'a class is rare. A probability tree (method="probability") also counts a change in the chances. '
            f"It grows {leaves:,} leaves on these rows, which would need their own test."
        )
    return [Strong("The tree has no split."), words]


def _doubt(findings: Findings) -> Text:
    """Empty if the tree beats no split."""
    if findings.n_leaves == 1:
        return _no_split(findings)
    holds, evidence = _verdict(findings)
    if holds:
        return ""
    if holds is None:
        return [Strong("This report cannot tell whether the tree predicts better than no split.")]
    advice = "The differences between its leaves may be chance."
    # A tree can rank rows well and still predict the commonest class for nearly all of them.
    if findings.classes and not findings.method.predicts_probabilities:
        advice = "The error counts wrong classes, and does not judge how well the tree ranks the rows."
    verdict = "This tree is not shown to predict better than no split, which gives every row one prediction."
    return [Strong(verdict), f" {evidence} {advice}"]


def _miscalibration(findings: Findings, cases: Cases, alarms: float) -> Iterator[str]:
    method = findings.method
    event = method.event_position(findings.event)
    events = [*range(len(method.classes.levels))] if method.classes and event is None else [event]
    for each in events:
        totals = validation.calibration(findings.fit, cases, each, alarms / len(events))
        predicted, observed, exposure, is_off = totals
        if not is_off:
            continue
        means = [predicted / exposure, observed / exposure]
        if method.classes:
            name = quoted(method.classes.levels[each or 0])
            claim, found = f"a share of {percent(means[0])} for {name}", percent(means[1])
        elif method.has_events:
            claim, found = f"{predicted:,.0f} events", f"{observed:,.0f}"
        else:
            mean, found = numbers(means, like=[10 * (means[0] - means[1])])
            claim = f"a mean of {mean}"
        yield f"It predicts {claim}, against {found} observed."


def _failures(findings: Findings, cases: Cases, alarms: float) -> Iterator[str]:
    """Each way in which the new data contradict the tree by more than chance."""
    fit = findings.fit
    if fit.splitter.interval is None:
        return
    # Priors say that the classes' shares of the rows mean nothing.
    if not findings.has_priors:
        yield from _miscalibration(findings, cases, alarms)
    leaves = findings.leaves.loc[fit.tree.number[fit.tree.is_leaf]]
    predicted = leaves[findings.score]
    outside = leaves.index[(predicted < leaves["lower"]) | (predicted > leaves["upper"])]
    changed = validation.changed_leaves(fit, cases, findings.event, alarms)
    if changed := [node for node in changed if node in outside]:
        yield (
            f"In {len(outside):,} of {counted(len(leaves), 'leaf', 'leaves')} the prediction is outside the "
            f"new data's 95% interval, and in {nodes_text(changed)} the gap is more than chance explains."
        )
    # Without an event, two leaves' shares may be of different classes.
    if findings.event is not None or not fit.splitter.has_classes:
        reversals = [*validation.reversed_splits(fit, cases, findings.event, alarms)]
        for high, low in reversals[:_MOST_REVERSALS]:
            var = fit.tree.splits.var.item(fit.tree.primary[fit.tree.number == high // 2].item())
            yield (
                f"The split of node {high // 2}, on {findings.name(var)}, is reversed: node {high} was above "
                f"node {low} in training, and is below it in the new data."
            )
        if len(reversals) > _MOST_REVERSALS:
            yield f"In all, {len(reversals):,} splits are reversed."


def _shift(findings: Findings, cases: Cases) -> Text:
    shifted = validation.shifted_shares(findings.fit, cases)
    if shifted.empty:
        return ""
    node = (shifted["new"] - shifted["old"]).abs().idxmax()
    old, new = map(percent, shifted.loc[node])
    words = f" Node {node} has {old} of the training data and {new} of the new data."
    if len(others := shifted.index.drop(node)):
        words += f" There is also a shift in {nodes_text(others.tolist())}."
    return [Strong("The leaves' shares of the rows have shifted."), words]


def _cautions(findings: Findings) -> Iterator[Text]:
    """What the reader must know of the rows that were given as new data."""
    if (cases := findings.new) is None:
        if findings.newdata is not None:
            yield "The rows that were given for validation are the training rows, so they test nothing."
        return
    if any(_failures(findings, cases, validation.FALSE_ALARMS)):
        failures = _failures(findings, cases, validation.FOLLOW_UP)
        yield [Strong("The new data do not bear out all that the tree predicts."), " " + " ".join(failures)]
    yield _shift(findings, cases)
    if cases.n_seen:
        yield (
            f"Of the {len(cases.position):,} rows of new data, {cases.n_seen:,} are training rows. "
            "So the figures for the new data flatter the tree."
        )
    elif cases.n_seen_groups:
        yield (
            f"The new data share {counted(cases.n_seen_groups, 'group')} with the training data. "
            "So their figures may flatter the tree."
        )
    if is_weighted(findings.tree) and cases.frame.weights is None:
        yield (
            "The tree was grown with weights, and the new rows have none. "
            "So the two sets of figures may describe different populations."
        )


def _shape(findings: Findings) -> str:
    fit = findings.fit
    names = [*map(findings.name, findings.splitters)]
    rows = counted(fit.tree.n[0], "training row")
    words = f"The tree divides {rows} into {findings.n_leaves:,} leaves, by {listed(names)}."
    if len(names) > 1:
        words += f" It splits first on {names[0]}."
    if fit.forced:
        splits = listed([f"{each.text} at node {each.node}" for each in fit.forced], most=len(fit.forced))
        words += f" {counted(len(fit.forced), 'split was', 'splits were')} set by hand: {splits}."
    return words


def _extremes(findings: Findings) -> list[str]:
    """The leaves with the highest and the lowest prediction."""
    tree = findings.tree
    leaves = findings.leaves.loc[tree.number[tree.is_leaf]]
    if findings.classes and findings.event is None:
        predicted = [quoted(label) for label in leaves["prediction"].unique().sort_values()]
        return [f" The leaves predict {listed(predicted)}."]
    scores = leaves[findings.score]
    if not scores.max() > scores.min():
        return []
    # An extreme leaf is often a small one, whose prediction other rows do not bear out.
    check, meaning = ("corrected", "after correction")
    if findings.new:
        check, meaning = (findings.observed, "observed in the new data")
    texts = columns_alike(findings.leaves, (findings.score, check), findings.write)

    def describe(node: int) -> list[str]:
        rule = findings.rule(node)
        where = [", where ", *rule] if sum(map(len, rule)) <= _LONGEST_RULE else []
        support = counted(tree.n[tree.number == node].item(), "training row")
        if check in texts and texts.at[node, check] != MISSING:
            support += f"; {texts.at[node, check]} {meaning}"
        return [Strong(texts.at[node, findings.score]), f" in node {node} ({support})", *where]

    subject = f"chance of {findings.event_name}" if findings.classes else findings.method.estimate_name
    if findings.has_priors:
        subject += ", under the priors,"
    if findings.fit.recipe.offsets:
        subject += ", net of the offset,"
    highest, lowest = (describe(node) for node in (scores.idxmax(), scores.idxmin()))
    return [f" The predicted {subject} is highest at ", *highest, ". It is lowest at ", *lowest, "."]


def _performance(findings: Findings) -> Iterator[str]:
    claims: list[str] = []
    for metric in findings.headlines:
        label = metric["label"]
        # A name such as AUC, R² or Brier keeps its capital.
        if label[1:2].islower() and not label.startswith("Brier"):
            label = label[0].lower() + label[1:]
        has_limits = metric.get("lower", MISSING) != MISSING
        limits = f" (95% interval {metric['lower']} to {metric['upper']})" if has_limits else ""
        is_loss = metric.name == "loss"
        priors = " under the priors" * (findings.has_priors and is_loss)
        baseline = f", against {metric['root']} with no split" * (is_loss or not claims)
        claims.append(f"the {label}{priors} is {metric['estimate']}{limits}{baseline}")
    if claims and findings.evaluation:
        yield f"{'On' if findings.new else 'In'} {findings.evaluation.data}, {', and '.join(claims)}."


def _support(findings: Findings) -> Iterator[str]:
    """What may be said only of a tree that beats no split."""
    yield "The tree predicts better than no split, by more than chance would explain."
    if (gains := findings.gains) and len(gains.table) > 1:
        top = gains.table.loc[(gains.table["share"].iloc[:-1] - _TOP_SHARE).abs().idxmin()]
        yield (
            f"{findings.where.capitalize()}, the {percent(top['share'])} of "
            f"the {gains.base} with the highest predictions account{'s' * (gains.base != 'rows')} for "
            f"{percent(top['gain'])} of {gains.outcome}."
        )


def _independence(findings: Findings) -> str:
    if findings.fit.groups is None and findings.training and findings.training.frame.groups is not None:
        return "The training rows were sampled up to balance the classes. The copies of a row count as one."
    if findings.fit.groups is None:
        return "The intervals and tests take the rows as independent."
    name = named(findings.fit.words_for(findings.fit.groups))
    if findings.new and findings.new.frame.groups is None:
        return f"The training rows are grouped by {name}. The new rows lack it, and are taken as independent."
    return f"The rows are grouped by {name}, and the intervals and tests take only the groups as independent."


def _tiles(findings: Findings) -> Iterator[Tile]:
    for metric in findings.headlines:
        yield Tile(metric["estimate"], metric["label"], "on new data" if findings.new else "cross-validated")
    n_leaves = findings.n_leaves
    yield Tile(f"{n_leaves:,}", "Leaves" if n_leaves > 1 else "Leaf", f"depth {findings.tree.depth.max()}")
    yield Tile(f"{findings.tree.n[0]:,}", "Training rows", counted(len(findings.fit.variables), "predictor"))


def summary_section(findings: Findings) -> Iterator[Block]:
    yield Heading("Summary")
    doubt = _doubt(findings)
    yield from (Paragraph(words, "caution") for words in (doubt, *_cautions(findings)))
    if findings.n_leaves > 1:
        yield Paragraph([_shape(findings), *_extremes(findings)])
        yield Paragraph(" ".join([*_performance(findings), *(() if doubt else _support(findings))]))
    yield Tiles(list(_tiles(findings)))
    yield Paragraph(_independence(findings), "note")
