"""Numbers and lists as a report writes them."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.inference.confusion_and_roc import share
from pyrpart.text.display import MISSING, number_texts

#: A difference this small beside the figures that it came from is rounding error.
ROUNDING = 1e-9


def percent(part: float) -> str:
    if not np.isfinite(part):
        return MISSING
    return "<0.1%" if ROUNDING < part < 0.0005 else f"{part:z.1%}"


def percents(parts: Iterable[float]) -> list[str]:
    return [*map(percent, parts)]


def decimals(value: float, places: int = 3) -> str:
    if np.isnan(value):
        return MISSING
    return "infinite" if np.isinf(value) else f"{value:z,.{places}f}"


def numbers(values: ArrayLike, like: ArrayLike | None = None) -> list[str]:
    """Numbers on one scale, with the decimals that give three digits to a typical one, or one of ``like``."""
    flat = np.ravel(np.asarray(values, np.float64))
    finite = flat[np.isfinite(flat)]
    # Years or latitudes differ only after their third digit, so their range gets two of its own.
    if like is None and len(finite) and ROUNDING < share(np.ptp(finite), np.abs(finite).max()) < 0.01:
        like = [10 * np.ptp(finite)]
    # The decimals are those of the median, so enough copies of the others outvote the values.
    voters = np.repeat(() if like is None else like, 2 * len(flat))
    return [text.replace("inf", "infinite") for text in number_texts([*flat, *voters], 3)[: len(flat)]]


def fractions(values: Iterable[float]) -> list[str]:
    return [*map(decimals, values)]


Writer = Callable[[Any], list[str]]
#: How to write the values of a metric, by its ``Metric.scale``.
WRITERS: dict[str, Writer] = {"number": numbers, "share": percents, "fraction": fractions}


def columns_alike(table: pd.DataFrame, names: Iterable[str], write: Writer = numbers) -> pd.DataFrame:
    """Those of these columns that the table has, which are on one scale, written alike."""
    values = table[[name for name in names if name in table]]
    texts = np.array(write(values.to_numpy(np.float64).ravel()), object)
    return pd.DataFrame(texts.reshape(values.shape), values.index, values.columns)


def intervals(lower: Iterable[str], upper: Iterable[str]) -> list[str]:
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
