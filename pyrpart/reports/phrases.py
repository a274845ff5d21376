"""Numbers and lists as a report writes them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.common.arrays import Floats
from pyrpart.inference.confusion_and_roc import share
from pyrpart.methods.base import Method
from pyrpart.text.display import MISSING, number_texts

#: A difference this small beside the figures that it came from is rounding error.
_ROUNDING = 1e-9


def percent(part: float) -> str:
    if not np.isfinite(part):
        return MISSING
    return "<0.1%" if _ROUNDING < part < 0.0005 else f"{part:z.1%}"


def decimals(value: float, places: int = 3) -> str:
    if np.isnan(value):
        return MISSING
    return "infinite" if np.isinf(value) else f"{value:z,.{places}f}"


def numbers(values: ArrayLike, like: ArrayLike | None = None) -> list[str]:
    """Numbers on one scale, with the decimals that give three digits to a typical one, or one of ``like``."""
    flat = np.ravel(np.asarray(values, np.float64))
    finite = flat[np.isfinite(flat)]
    # Years or latitudes differ only after their third digit, so their range gets two of its own.
    if like is None and len(finite) and _ROUNDING < share(np.ptp(finite), np.abs(finite).max()) < 0.01:
        like = [10 * np.ptp(finite)]
    # The decimals are those of the median, so enough copies of the others outvote the values.
    voters = np.repeat(() if like is None else like, 2 * len(flat))
    return [text.replace("inf", "infinite") for text in number_texts([*flat, *voters], 3)[: len(flat)]]


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else decimals(p_value)


def counts(values: Iterable[Any]) -> list[str]:
    return [f"{int(value):,}" for value in values]


def columns_alike(
    table: pd.DataFrame, names: Iterable[str], as_percent: bool = False
) -> dict[str, list[str]]:
    """Those of these columns that the table has, which are on one scale, written alike."""
    present = [name for name in names if name in table]
    values = table[present].to_numpy(np.float64).T.ravel()
    texts = [*map(percent, values)] if as_percent else numbers(values)
    return {name: texts[at * len(table) : (at + 1) * len(table)] for at, name in enumerate(present)}


def intervals(lower: Sequence[str], upper: Sequence[str]) -> list[str]:
    return [MISSING if low == MISSING else f"{low} to {high}" for low, high in zip(lower, upper, strict=True)]


def counted(n: int, one: str, many: str | None = None) -> str:
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def listed(items: Sequence[str], most: int = 6, joint: str = " and ") -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    shown = [*items[: most - 1], f"{len(items) - most + 1:,} more"] if len(items) > most else items
    return joint.join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(label: Any) -> str:
    """A class's name, set off so that "bad" or "no" is not read as a word of the sentence."""
    return f"“{label}”"


def named(words: str) -> str:
    """A variable's name or label. Anything but one word is quoted, as it may be a question or hold commas."""
    return words if re.fullmatch(r"[\w.()]+", words) else quoted(words)


def nodes_text(nodes: Sequence[int]) -> str:
    return f"node{'s' * (len(nodes) > 1)} {listed([*map(str, nodes)], most=8)}"


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def in_sentence(label: str) -> str:
    """A label without its capital, unless that belongs to a name such as AUC, R² or Brier."""
    return label[0].lower() + label[1:] if label[1:2].islower() and not label.startswith("Brier") else label


def on_scale(scale: str, values: Floats) -> list[str]:
    """Values of a metric whose ``Metric.scale`` is this."""
    return numbers(values) if scale == "number" else [*map(percent if scale == "share" else decimals, values)]


def metric_texts(method: Method, table: pd.DataFrame, name: str) -> dict[str, str]:
    """One row of an evaluation's table, by column, written alike."""
    values = table.loc[name].to_numpy(np.float64)
    scale = method.metric_labels[name].scale
    if scale == "number" and method.is_least_squares:
        # The bias is 0 on the training rows, but for rounding. So all take the decimals of the headline
        # error, which is in the same unit.
        headline = table["root"][method.headline_metrics[0]]
        texts = numbers(np.where(np.abs(values) < _ROUNDING * headline, 0.0, values), like=[headline])
    else:
        texts = on_scale(scale, values)
    return dict(zip(table.columns, texts, strict=True))
