"""Each node's size, prediction and outcome, as the page shows them."""

from collections.abc import Collection, Container, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.cases import is_weighted
from pyrpart.analysis.leaf_report import node_table
from pyrpart.analysis.survival.curves import MEDIANS
from pyrpart.common.arrays import Floats
from pyrpart.inference.intervals import LEVEL
from pyrpart.plots.box_colours import ink_on, node_colours, probability_top
from pyrpart.reports.findings import Findings
from pyrpart.reports.phrases import columns_alike, intervals, numbers, percent, percents, quoted
from pyrpart.text.display import MISSING

_INTERVAL = f"{LEVEL:.0%} interval"
#: A node lists no more classes than this: its likeliest.
_MOST_CLASSES = 12
#: The digits that a user-written method is asked for.
_OWN_DIGITS = 3


def _bars(values: Floats, top: float | None = None) -> list[list[float]]:
    """Where a bar from 0 to each value starts and ends, in percent of an axis that holds them all."""
    values = np.where(np.isfinite(values), values, 0.0)
    low = min(values.min(), 0.0)
    span = (top or max(values.max(), 0.0)) - low or 1.0
    ends = np.column_stack([np.minimum(values, 0), np.maximum(values, 0)])
    bars: list[list[float]] = (100 * (ends - low) / span).round(1).tolist()
    return bars


def _facts(findings: Findings, tables: Collection[pd.DataFrame]) -> dict[str, list[str]]:
    """The lines of a node's table. Each has a text for every node, in one source and then the next."""
    method = findings.method
    table = pd.concat(tables)
    facts: dict[str, Iterable[str]] = {"Rows": numbers(table["n"])}
    facts["Part of the weight" if "weight" in table else "Part of the rows"] = percents(table["share"])
    if "events" in table:
        facts["Events"] = numbers(table["events"])
        if not method.is_survival:
            facts["Exposure"] = numbers(table["exposure"])
    if "observed" in table:
        texts = columns_alike(table, ("observed", "corrected", "lower", "upper"), findings.write)
        observed = f"Observed {method.estimate_name}"
        if findings.has_priors:
            facts[observed] = percents(table["unadjusted"])
            observed = "Under the priors"
        facts[observed] = texts["observed"]
        facts["Corrected estimate"] = texts["corrected"]
        facts[_INTERVAL] = intervals(texts["lower"], texts["upper"])
    if MEDIANS[0] in table:
        # A saved model has no medians of its training rows, and nor has a node without new rows.
        is_known = np.concatenate([(each["n"] > 0) & (MEDIANS[0] in each) for each in tables])
        texts = columns_alike(table, MEDIANS).to_numpy().T
        median, lower, upper = np.where(is_known & (texts == MISSING), "NR", texts)
        facts["Median time"] = median
        facts[f"Its {_INTERVAL}"] = intervals(lower, upper)
    return {label: list(texts) for label, texts in facts.items() if set(texts) != {MISSING}}


def _shows_class(findings: Findings) -> bool:
    """A probability tree may have one class in every leaf. Under a loss matrix that is a decision."""
    shows_chance_alone = findings.method.predicts_probabilities and findings.event is not None
    return findings.method.has_classes and (findings.has_losses or not shows_chance_alone)


def _predictions(findings: Findings, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """What each node's line of the tree shows, and the same as a sentence."""
    method = findings.method
    if findings.classes is None:
        values = findings.tree.value[:, 0]
        own = method.own_text("print", findings.tree, np.arange(len(values)), _OWN_DIGITS, False)
        for text, bar in zip(own or numbers(values), _bars(values), strict=True):
            yield {"chip": text, "bar": bar, "prediction": f"Predicted {method.estimate_name}: {text}"}
        return
    chances = table["probability"].to_numpy()
    top = 1.0 if findings.event is None else probability_top(findings.fit, findings.event)
    parts = zip(table["prediction"], table["class"], percents(chances), _bars(chances, top), strict=True)
    for predicted, shown, chance, bar in parts:
        sentence = f"Probability of {quoted(shown)}: {chance}"
        if _shows_class(findings):
            sentence = f"Predicted class: {quoted(predicted)}\n{sentence}"
            yield {"chip": str(predicted), "probability": chance, "bar": bar, "prediction": sentence}
        else:
            yield {"chip": chance, "bar": bar, "prediction": sentence}


def _classes(findings: Findings, at: int) -> list[tuple[str, str, list[float]]]:
    """With more than two classes, those that a node's training rows have, the likeliest first."""
    classes = findings.classes
    if classes is None or len(classes.levels) < 3:
        return []
    [chances] = classes.probabilities(findings.tree.value[at : at + 1])
    likeliest = [k for k in np.argsort(-chances, kind="stable")[:_MOST_CLASSES] if chances[k] > 0]
    bars = _bars(chances, 1.0)
    return [(classes.levels[k], percent(chances[k]), bars[k]) for k in likeliest]


def _notes(findings: Findings, table: pd.DataFrame) -> list[str]:
    count = len(table)
    if "observed" not in table:
        own = findings.method.own_text("summary", findings.tree, np.arange(count), _OWN_DIGITS, False)
        return [text.strip() for text in own or [""] * count]
    if findings.training is None and table["lower"].isna().all():
        return ["The model's file holds too little for an honest interval on its training rows."] * count
    is_outside = (table["observed"] < table["lower"]) | (table["observed"] > table["upper"])
    why = "The observed figure is outside the interval, because the splits sought out these very rows."
    return [why * outside for outside in is_outside.tolist()]


def _about(findings: Findings, facts: Container[str]) -> Iterator[str]:
    fit = findings.fit
    method = findings.method
    if "Corrected estimate" in facts:
        yield (
            "The tree chose its splits to fit the training rows, so what is observed in a node tends "
            "to be too extreme. The corrected estimate and its interval allow for that choice. They were "
            "worked out for the whole tree, so for the slider's smaller trees they are approximate. Such "
            f"intervals cover the truth about {LEVEL:.0%} of the time on average, not in each node."
        )
    if method.interval_name:
        if findings.new:
            yield f"On new data, the intervals are {method.interval_name} intervals."
        if fit.groups is None:
            yield "The rows are taken as independent."
        else:
            yield f"Rows with the same {quoted(fit.words_for(fit.groups))} count as a group."
        if fit.groups and findings.new and findings.new.frame.groups is None:
            yield "The new data lack that column, so their rows are taken as independent."
    if method.is_survival:
        yield "A relative hazard is a node's events over those expected at the training rows' hazard."
    if "Median time" in facts:
        yield "NR is not reached: the survival curve, or its limit, never falls to a half."
    if findings.has_priors:
        yield "Probabilities, corrected estimates and intervals are under the priors."
    if findings.has_losses:
        yield "A node predicts the class with the least expected loss, which need not be its likeliest."
    if method.shrink:
        yield "Predictions are shrunk toward the overall rate."
    if fit.recipe.offsets:
        yield "Values are net of the offset."
    if is_weighted(fit.tree):
        yield "Rows are counted one by one. The other figures on the training rows are weighted."
    yield "A node also holds the rows that reached it by a surrogate or with the majority."


def node_figures(findings: Findings) -> dict[str, Any]:
    """The ``nodes`` in the order of the tree, and the words that they all share."""
    fit = findings.fit
    own = node_table(fit, findings.training, LEVEL, findings.event)
    tables = {"Training": own}
    if findings.new:
        tables["New data"] = node_table(fit, findings.new, LEVEL, findings.event)
    facts = _facts(findings, tables.values())
    nodes = list(_predictions(findings, own))
    fills = node_colours(findings.original, event=findings.asked_event).nodes
    for at, (fill, note) in enumerate(zip(fills, _notes(findings, own), strict=True)):
        nodes[at] |= {
            "rows": facts["Rows"][at],
            "fill": fill,
            "ink": ink_on(fill),
            "facts": [texts[at :: len(nodes)] for texts in facts.values()],
            "classes": _classes(findings, at),
            "note": note,
        }

    shared = {"sources": list(tables), "facts": list(facts), "about": " ".join(_about(findings, facts))}
    heading = findings.method.estimate_name.capitalize()
    if _shows_class(findings):
        heading = "Predicts"
        shared["event"] = "its class" if findings.event is None else findings.event_name
    elif findings.classes:
        heading = f"Probability of {findings.event_name}"
    length = max(map(len, [*heading.split(), *(node["chip"] for node in nodes)]))
    return shared | {"nodes": nodes, "chipHeading": heading, "chipLength": length}
