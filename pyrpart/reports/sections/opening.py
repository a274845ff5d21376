"""The few plain sentences that open a report: what the tree found, and how well it predicts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyrpart.analysis.results import MISSING
from pyrpart.reports.document import Block, Heading, Paragraph, Strong, Tile, Tiles
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import (
    columns_alike,
    counted,
    decimals,
    in_sentence,
    listed,
    metric_texts,
    numbers,
    percent,
    quoted,
)

#: The share of the data near which the gains are quoted.
_TOP_SHARE = 0.2
#: A longer rule is left to the table of leaves.
_LONGEST_RULE = 160
#: Errors that differ by less than this share are equal but for rounding.
_ROUNDING = 1e-9


class _Evidence(NamedTuple):
    """The tree against no split, on rows that it had not seen."""

    #: How much lower the tree's error is, and the standard error of that.
    saving: float
    standard_error: float
    words: str


def _cross_validation(findings: Findings) -> _Evidence | None:
    if findings.own_xerror is None:
        return None
    xerror, xstd = findings.own_xerror
    if np.isinf(xerror):
        return _Evidence(-np.inf, np.nan, "In cross-validation its error is infinite.")
    words = (
        f"In cross-validation the tree's error is {decimals(xerror)} times that of no split, "
        f"with a standard error of {decimals(xstd)}."
    )
    return _Evidence(1 - xerror, xstd, words)


def _new_data(findings: Findings) -> _Evidence | None:
    cases = findings.cases
    method = findings.fit.splitter
    if cases is None or not cases.is_new or not method.has_error:
        return None
    predictions = method.predictions(findings.fit.tree.value)
    weights = method.error_weights(cases.frame)
    has_weight = weights > 0
    if not has_weight.any():
        return None
    shares = weights[has_weight] / weights.sum()
    of_tree, of_root = (
        method.row_errors(cases.frame, predictions[position])[has_weight]
        for position in (cases.position, np.zeros_like(cases.position))
    )
    # Each row is scored both ways, so the difference is paired. An infinite deviance has no standard error.
    with np.errstate(divide="ignore", invalid="ignore"):
        savings = of_root - of_tree
        saving = shares @ savings
        standard_error = np.sqrt(shares @ (savings - saving) ** 2 / (cases.sampling.effective_units - 1))
    if np.isnan(saving):
        return None
    tree_text, root_text = numbers([shares @ of_tree, shares @ of_root])
    words = f"On the new data its {method.error_name} is {tree_text}, against {root_text} with no split."
    return _Evidence(saving - _ROUNDING * (shares @ of_root), standard_error, words)


def _doubt(findings: Findings) -> Paragraph | None:
    """A warning, unless the tree beats no split by a standard error somewhere and loses to it nowhere."""
    if findings.n_leaves == 1:
        words = " It uses no predictor, and gives every row the same prediction."
        return Paragraph([Strong("The tree has no split."), words], "caution")
    evidence = [each for each in (_new_data(findings), _cross_validation(findings)) if each]
    wins = [each.saving > 0 for each in evidence]
    if not evidence or (all(wins) and any(each.saving > each.standard_error for each in evidence)):
        return None
    verdict = "is not clearly better" if any(wins) else "predicts no better"
    # A tree can rank rows well and still predict the commonest class for nearly all of them.
    advice = (
        " That judges the classes that it predicts, and not how well it ranks the rows."
        if findings.fit.splitter.has_classes
        else " The differences between its leaves may be chance."
    )
    if (row := findings.chosen_rows.get("1se")) is not None and row != findings.own_row:
        table = findings.fit.grown_cp_table
        xerror, xstd = table.errors()
        if xerror[row] + xstd[row] < 1:
            advice = f" Cross-validation favours a tree of {table.nsplit[row] + 1:,} leaves."
    return Paragraph(
        [
            Strong(f"This tree {verdict} than no split, which gives every row the same prediction."),
            *(f" {each.words}" for each in evidence),
            advice,
        ],
        "caution",
    )


def _shape(findings: Findings) -> str:
    fit = findings.fit
    tree = fit.tree
    inner = np.flatnonzero(~tree.is_leaf)
    from_the_top = inner[np.argsort(tree.number[inner], kind="stable")]
    names = [*dict.fromkeys(fit.variables[var].label for var in tree.splits.var[tree.primary[from_the_top]])]
    words = (
        f"The tree divides {counted(tree.n[0], 'training row')} into {findings.n_leaves:,} "
        "groups, its leaves, "
        f"by {listed(names)}."
    )
    if len(names) > 1:
        words += f" It splits first on {names[0]}."
    if fit.forced:
        splits = listed([f"{each.text} at node {each.node}" for each in fit.forced], most=len(fit.forced))
        words += f" {counted(len(fit.forced), 'split was', 'splits were')} set by hand: {splits}."
    return words


def _extremes(findings: Findings) -> list[str]:
    """The leaves with the highest and the lowest prediction."""
    tree = findings.fit.tree
    method = findings.fit.splitter
    leaves = findings.leaves.loc[tree.number[tree.is_leaf]]
    if method.has_classes and findings.event is None:
        predicted = [quoted(label) for label in leaves["prediction"].unique().sort_values()]
        return [f" The leaves predict {listed(predicted)}."]
    score = "probability" if method.has_classes else "prediction"
    texts = columns_alike(findings.leaves, (score, "observed", "lower", "upper"), method.has_classes)
    if not leaves[score].max() > leaves[score].min():
        return []

    def describe(node: int) -> list[str]:
        rule = findings.rule(node)
        where = [", where ", *rule] if sum(map(len, rule)) <= _LONGEST_RULE else []
        at = findings.leaves.index.get_loc(node)
        # An extreme leaf is often a small one, whose prediction new data do not bear out.
        support = counted(tree.n[tree.number == node].item(), "training row")
        if findings.is_new and "observed" in texts and texts["observed"][at] != MISSING:
            support += f"; {texts['observed'][at]} observed in the new data"
        return [Strong(texts[score][at]), f" in node {node} ({support})", *where]

    subject = f"chance of {quoted(findings.event)}" if method.has_classes else method.estimate_name
    if method.interval_name and not method.has_classes and method.axis_label is None:
        subject += f" of {findings.fit.recipe.response_label}"
    if findings.fit.recipe.offsets:
        subject += ", net of the offset,"
    highest, lowest = (describe(node) for node in (leaves[score].idxmax(), leaves[score].idxmin()))
    return [f" The predicted {subject} is highest at ", *highest, ". It is lowest at ", *lowest, "."]


def _headlines(findings: Findings) -> list[tuple[str, ...]]:
    """Each headline metric that could be measured: its label, its value, and its value with no split."""
    if (evaluation := findings.evaluation) is None:
        return []
    method = findings.fit.splitter
    return [
        (method.metric_labels[name].label, *metric_texts(method, name, [evaluation]))
        for name in evaluation.headline
        if np.isfinite(evaluation[name])
    ]


def _performance(findings: Findings, is_doubted: bool) -> Iterator[str]:
    if findings.cases and (headlines := _headlines(findings)):
        (label, value, baseline), *others = headlines
        where = (
            findings.cases.description if findings.is_new else "the training data, which flatters the tree"
        )
        words = f"On {where}, the {in_sentence(label)} is {value}, against {baseline} with no split"
        yield (
            words + "".join(f", and the {in_sentence(label)} is {value}" for label, value, _ in others) + "."
        )
    if not is_doubted:
        if (gains := findings.gains) and len(gains.table) > 1:
            top = gains.table.loc[(gains.table["share"].iloc[:-1] - _TOP_SHARE).abs().idxmin()]
            yield (
                f"The {percent(top['share'])} of {gains.base} with the highest predictions "
                f"account{'s' * (gains.base != 'rows')} for {percent(top['gain'])} of {gains.outcome}."
            )
        if findings.is_new and findings.comparison and findings.comparison.df:
            yield findings.comparison.test
        if cross_validation := _cross_validation(findings):
            yield cross_validation.words
    if findings.own_xerror is None and not findings.is_new:
        yield "In this report, the tree has not been tested on rows that it did not see."


def _tiles(findings: Findings) -> Iterator[Tile]:
    fit = findings.fit
    for label, value, _ in _headlines(findings):
        yield Tile(value, label, f"on {findings.source}")
    if findings.own_xerror:
        yield Tile(decimals(findings.own_xerror[0]), "Relative error", "cross-validated")
    n_leaves = findings.n_leaves
    yield Tile(f"{n_leaves:,}", "Leaves" if n_leaves > 1 else "Leaf", f"depth {fit.tree.depth.max()}")
    yield Tile(f"{fit.tree.n[0]:,}", "Training rows", counted(len(fit.variables), "predictor"))


def opening(findings: Findings) -> Iterator[Block]:
    yield Heading("Summary")
    if doubt := _doubt(findings):
        yield doubt
    if findings.n_leaves > 1:
        yield Paragraph([_shape(findings), *_extremes(findings)])
        yield Paragraph(" ".join(_performance(findings, doubt is not None)))
    yield Tiles(list(_tiles(findings)))
