"""Each node's size, prediction and outcome, as the page shows them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.analysis.leaf_report import node_table
from pyrpart.analysis.survival.curves import MEDIANS
from pyrpart.common.arrays import Floats
from pyrpart.inference.intervals import LEVEL
from pyrpart.methods.base import Cases
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import ink_on, node_colours, probability_range
from pyrpart.reports.phrases import columns_alike, counts, intervals, numbers, percent, quoted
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


@dataclass(frozen=True)
class NodeFigures:
    fit: Model
    #: The training rows, or None for a saved model.
    training: Cases | None
    new: Cases | None
    event: Any

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        """By the heading of each one's column on the page."""
        tables = {"Training": node_table(self.fit, self.training, LEVEL, self.event)}
        if self.new:
            tables["New data"] = node_table(self.fit, self.new, LEVEL, self.event)
        return tables

    @property
    def _own(self) -> pd.DataFrame:
        return self._tables["Training"]

    @cached_property
    def _event_name(self) -> str | None:
        method = self.fit.splitter
        position = method.event_position(self.event)
        return None if method.classes is None or position is None else quoted(method.classes.levels[position])

    @property
    def _shows_class(self) -> bool:
        """A probability tree may have one class in every leaf. Under a loss matrix that is a decision."""
        method = self.fit.splitter
        if method.classes is None:
            return False
        return not (method.predicts_probabilities and self._event_name) or method.classes.has_loss_matrix

    def _facts(self) -> Iterator[tuple[str, list[str]]]:
        """The lines of a node's table. Each has a text for every node, in one source and then the next."""
        method = self.fit.splitter
        table = pd.concat(self._tables.values())
        yield "Rows", counts(table["n"])
        yield (
            "Part of the weight" if "weight" in table else "Part of the rows",
            [*map(percent, table["share"])],
        )
        if "events" in table:
            yield "Events", numbers(table["events"])
            if not method.is_survival:
                yield "Exposure", numbers(table["exposure"])
        if "observed" in table:
            names = ("observed", "corrected", "lower", "upper")
            texts = columns_alike(table, names, method.has_classes)
            observed = f"Observed {method.estimate_name}"
            if "unadjusted" in table:
                yield observed, [*map(percent, table["unadjusted"])]
                observed = "Under the priors"
            yield observed, texts["observed"]
            yield "Corrected estimate", texts["corrected"]
            yield _INTERVAL, intervals(texts["lower"], texts["upper"])
        if MEDIANS[0] in table:
            # A saved model has no medians of its training rows, and nor has a node without new rows.
            is_known = np.concatenate(
                [(each["n"] > 0) & (MEDIANS[0] in each) for each in self._tables.values()]
            )
            median, lower, upper = (
                [
                    "NR" if text == MISSING and known else text
                    for text, known in zip(texts, is_known, strict=True)
                ]
                for texts in columns_alike(table, MEDIANS).values()
            )
            yield "Median time", median
            yield f"Its {_INTERVAL}", intervals(lower, upper)

    @cached_property
    def _known_facts(self) -> dict[str, list[str]]:
        return {label: texts for label, texts in self._facts() if set(texts) != {MISSING}}

    def _predictions(self) -> Iterator[dict[str, Any]]:
        """What each node's line of the tree shows, and the same as a sentence."""
        method = self.fit.splitter
        if method.classes is None:
            values = self.fit.tree.value[:, 0]
            own = method.own_text("print", self.fit.tree, np.arange(len(values)), _OWN_DIGITS, False)
            for text, bar in zip(own or numbers(values), _bars(values), strict=True):
                yield {"chip": text, "bar": bar, "prediction": f"Predicted {method.estimate_name}: {text}"}
            return
        chances = self._own["probability"].to_numpy()
        top = probability_range(self.fit, self.event)[1] if self._event_name else 1.0
        names = [method.classes.levels[at] for at in self._own["prediction"].cat.codes]
        for name, chance, bar in zip(names, map(percent, chances), _bars(chances, top), strict=True):
            sentence = f"Probability of {self._event_name or quoted(name)}: {chance}"
            if self._shows_class:
                sentence = f"Predicted class: {quoted(name)}\n{sentence}"
                yield {"chip": name, "probability": chance, "bar": bar, "prediction": sentence}
            else:
                yield {"chip": chance, "bar": bar, "prediction": sentence}

    def _classes(self, at: int) -> list[tuple[str, str, list[float]]]:
        """With more than two classes, those that a node's training rows have, the likeliest first."""
        classes = self.fit.splitter.classes
        if classes is None or len(classes.levels) < 3:
            return []
        [chances] = classes.probabilities(self.fit.tree.value[at : at + 1])
        likeliest = [k for k in np.argsort(-chances, kind="stable")[:_MOST_CLASSES] if chances[k] > 0]
        bars = _bars(chances, 1.0)
        return [(classes.levels[k], percent(chances[k]), bars[k]) for k in likeliest]

    def _notes(self) -> list[str]:
        table = self._own
        nodes = np.arange(len(table))
        if "observed" not in table:
            own = self.fit.splitter.own_text("summary", self.fit.tree, nodes, _OWN_DIGITS, False)
            return [text.strip() for text in own] if own else [""] * len(nodes)
        if self.training is None and table["lower"].isna().all():
            return ["The model's file holds too little for an honest interval on its training rows."] * len(
                nodes
            )
        is_outside = (table["observed"] < table["lower"]) | (table["observed"] > table["upper"])
        why = "The observed figure is outside the interval, because the splits sought out these very rows."
        return [why * outside for outside in is_outside.tolist()]

    def _about(self) -> Iterator[str]:
        method = self.fit.splitter
        if "Corrected estimate" in self._known_facts:
            yield (
                "The tree chose its splits to fit the training rows, so what is observed in a node tends "
                "to be too extreme. The corrected estimate and its interval allow for that choice. They were "
                "worked out for the whole tree, so for the slider's smaller trees they are approximate. Such "
                f"intervals cover the truth about {LEVEL:.0%} of the time on average, not in each node."
            )
        if method.interval_name:
            if self.new:
                yield f"On new data, the intervals are {method.interval_name} intervals."
            if self.fit.groups is None:
                yield "The rows are taken as independent."
            else:
                yield f"Rows with the same {quoted(self.fit.words_for(self.fit.groups))} count as a group."
            if self.fit.groups and self.new and self.new.frame.groups is None:
                yield "The new data lack that column, so their rows are taken as independent."
        if method.is_survival:
            yield "A relative hazard is a node's events over those expected at the training rows' hazard."
        if "Median time" in self._known_facts:
            yield "NR is not reached: the survival curve, or its limit, never falls to a half."
        if method.classes and not method.classes.prior_from_data:
            yield "Probabilities, corrected estimates and intervals are under the priors."
        if method.classes and method.classes.has_loss_matrix:
            yield "A node predicts the class with the least expected loss, which need not be its likeliest."
        if method.shrink:
            yield "Predictions are shrunk toward the overall rate."
        if self.fit.recipe.offsets:
            yield "Values are net of the offset."
        if "weight" in self._own:
            yield "Rows are counted one by one. The other figures on the training rows are weighted."
        yield "A node also holds the rows that reached it by a surrogate or with the majority."

    def nodes(self) -> list[dict[str, Any]]:
        """In the order of the tree."""
        n_nodes = len(self.fit.tree)
        fills = node_colours(self.fit, event=self.event).nodes
        parts = zip(self._predictions(), fills, self._notes(), strict=True)
        return [
            prediction
            | {
                "rows": self._known_facts["Rows"][at],
                "fill": fill,
                "ink": ink_on(fill),
                "facts": [texts[at::n_nodes] for texts in self._known_facts.values()],
                "classes": self._classes(at),
                "note": note,
            }
            for at, (prediction, fill, note) in enumerate(parts)
        ]

    def headings(self) -> dict[str, Any]:
        """The words that all the nodes share."""
        method = self.fit.splitter
        if self._shows_class:
            columns = {"chipHeading": "Predicts", "event": self._event_name or "its class"}
        elif self._event_name:
            columns = {"chipHeading": f"Probability of {self._event_name}"}
        else:
            columns = {"chipHeading": method.estimate_name.capitalize()}
        sources = list(self._tables)
        return columns | {
            "sources": sources,
            "facts": list(self._known_facts),
            "about": " ".join(self._about()),
        }
