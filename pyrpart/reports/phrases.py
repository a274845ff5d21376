"""Numbers and lists as a report writes them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.analysis.quality.evaluation import Evaluation
from pyrpart.analysis.results import MISSING, number_texts
from pyrpart.methods.base import Method

#: A difference this small beside the figures that it came from is rounding error.
_ROUNDING = 1e-9


def percent(share: float) -> str:
    if not np.isfinite(share):
        return MISSING
    return "<0.1%" if _ROUNDING < share < 0.0005 else f"{share:z.1%}"


def decimals(value: float, places: int = 3) -> str:
    if np.isnan(value):
        return MISSING
    return "infinite" if np.isinf(value) else f"{value:z,.{places}f}"


def numbers(values: ArrayLike) -> list[str]:
    """Numbers on one scale, with the decimals that give a typical one three digits."""
    return [text.replace("inf", "infinite") for text in number_texts(values, 3)]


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


def listed(items: Sequence[str], most: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    shown = [*items[: most - 1], f"{len(items) - most + 1:,} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(label: Any) -> str:
    """A class's name, set off so that "bad" or "no" is not read as a word of the sentence."""
    return f"“{label}”"


def in_sentence(label: str) -> str:
    """A label without its capital, unless that belongs to a name such as AUC or R²."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def metric_texts(method: Method, name: str, evaluations: Sequence[Evaluation]) -> list[str]:
    """A metric in each evaluation, and then that of no split in the last."""
    baseline = evaluations[-1].baseline
    values = [*(each[name] for each in evaluations), baseline[name]]
    scale = method.metric_labels[name].scale
    if scale != "number":
        return [*map(percent if scale == "share" else decimals, values)]
    if not method.is_least_squares:
        return numbers(values)
    # The bias is 0 on the training rows, but for rounding. So all take the decimals of the headline error,
    # which is in the same unit.
    headline = baseline[method.headline_metrics[0]]
    values = [0.0 if abs(value) < _ROUNDING * headline else value for value in values]
    return numbers([*values, *[headline] * (len(values) + 1)])[: len(values)]
