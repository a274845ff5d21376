"""Factor levels: finding them, their text, their order, and matching new values to them."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import first_few, suggestion, warn
from pyrpart.formula.columns.times import time_text
from pyrpart.formula.columns.vector import CODED, NUMERIC, Vector, code_type, stretches, texts, wrong_kind
from pyrpart.rbase.collation import collation_key
from pyrpart.rbase.numbers import as_character

MAX_LEVELS = 100_000
#: How many levels are searched for one that an unseen value may be a slip for.
_MOST_COMPARED = 2000
#: For an unseen level, by the value of ``unseen``. A response cannot be treated as missing.
_REMEDIES = {
    "error": 'Pass unseen="missing" to treat such values as missing.',
    "response": "Drop those rows, or refit with them.",
}

TRUTHS = {"TRUE": 1.0, "True": 1.0, "true": 1.0, "FALSE": 0.0, "False": 0.0, "false": 0.0}
NUMBER = r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[iI]nf)"
_is_number = re.compile(rf"\s*{NUMBER}\s*").fullmatch


def text_number(text: str) -> float:
    """The number that text spells, or NaN."""
    return float(text) if _is_number(text) else math.nan


def value_text(value: Any) -> str:
    """R's text for one Python value."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        return as_character(float(value))
    if isinstance(value, date):
        return (value.isoformat(" ") if isinstance(value, datetime) else str(value)).removesuffix(" 00:00:00")
    return str(value)


def relabel(vector: Vector, names: Sequence[str | None], kind: str, labels: Any = None) -> Vector:
    """Coded values with a new name for each level. Equal names merge, and ``None`` is missing."""
    if None not in names and len(set(names)) == len(names):
        return Vector(kind, vector.values, tuple(names), labels)  # type: ignore[arg-type]
    merged = texts(names)
    if labels is not None:
        labels = labels[np.unique(merged.values, return_index=True)[1]]
    return Vector(kind, vector.per_level(merged.floats), merged.levels, labels)


def from_codes(kind: str, codes: Any, names: Sequence[str], labels: Any = None) -> Vector:
    """From codes as pandas gives them, which start at 0 and are -1 where missing."""
    return relabel(Vector(kind, codes.astype(code_type(names)) + 1), names, kind, labels)


def reorder(vector: Vector, order: Sequence[int], kind: str, out: Floats | None = None) -> Vector:
    """Coded values with only the levels at these positions, in this order."""
    codes = [math.nan] * len(vector.levels)
    for code, at in enumerate(order, 1):
        codes[at] = code
    labels = None if vector.labels is None else vector.labels[order]
    return Vector(kind, vector.per_level(codes, out=out), tuple(vector.levels[at] for at in order), labels)


def used_levels(vector: Vector) -> list[int]:
    """Positions of the levels that occur. It stops reading once they all have."""
    if vector.all_occur:
        return list(range(len(vector.levels)))
    occurs = np.zeros(len(vector.levels) + 1, bool)
    for stretch in stretches(len(vector)):
        occurs[vector.take(stretch).slots()] = True
        if occurs[1:].all():
            break
    return occurs[1:].nonzero()[0].tolist()


def _number_texts(distinct: Any) -> list[str]:
    items = distinct.tolist()
    if distinct.dtype.kind != "f":
        return list(map(str, items))
    # Only a whole number that ends in five zeros can be shorter in scientific notation.
    return [str(int(x)) if x.is_integer() and x % 1e5 and abs(x) < 1e15 else as_character(x) for x in items]


def as_coded(vector: Vector) -> Vector:
    """Any values as codes into their text. Levels that this makes are in ascending order of value."""
    if vector.kind in CODED:
        return vector
    codes, distinct = pd.factorize(vector.single.values, sort=True)
    if vector.kind == "logical":
        truths = distinct.astype(bool)
        return from_codes("factor", codes, list(map(value_text, truths)), truths)
    if vector.kind in ("date", "datetime"):
        return from_codes("factor", codes, [time_text(each, vector.kind, vector.unit) for each in distinct])
    return from_codes("factor", codes, _number_texts(distinct), distinct)


def as_factor(vector: Vector, out: Floats | None = None) -> Vector:
    """R's ``as.factor``: a factor stays as it is, and text gets the levels that occur, collated.

    The new codes of text go in ``out``, if that is given.
    """
    if vector.kind != "text":
        return as_coded(vector)
    order = sorted(used_levels(vector), key=lambda at: collation_key(vector.levels[at]))
    return reorder(vector, order, "factor", out)


def as_text(vector: Vector) -> Vector:
    """R's ``as.character``."""
    coded = as_coded(vector)
    return Vector("text", coded.values, coded.levels)


def text_list(vector: Vector) -> list[str | None]:
    """The text of each value."""
    coded = as_coded(vector)
    names = (None, *coded.levels)
    return [names[slot] for slot in coded.slots().tolist()]


def _meaning(text: str) -> float:
    return TRUTHS[text] if text in TRUTHS else text_number(text)


def is_plain(text: str) -> bool:
    """Whether text is just what R or Python would write for the number or truth that it spells."""
    number = _meaning(text)
    return text in TRUTHS or text in (repr(number), repr(number).removesuffix(".0"), as_character(number))


def placeholder(position: int) -> str:
    """What stands for the name of a hidden level."""
    return f"<unused level {position + 1}>"


def first_hidden(levels: Sequence[str]) -> int | None:
    """The position of the first level whose name is hidden, if any is."""
    return next((at for at, level in enumerate(levels) if level == placeholder(at)), None)


class LevelCodes:
    """Finds values among levels by their text or, when the column's type has drifted, by their meaning.

    So 1, 1.0, "1" and "1.0" find the same level, as do True, "True" and "TRUE". But "01" is not "1".
    """

    def __init__(self, levels: Sequence[str], is_complete: bool = True, dropped: Sequence[str] = ()) -> None:
        self.levels = levels
        #: False if the names of some levels, which no training row had, were left out of a saved model.
        self.is_complete = is_complete
        #: Values that the data had only in rows that were left out of the fit. They count as missing.
        self.dropped = frozenset(dropped)
        self.by_text = {level: code for code, level in enumerate(levels, 1)}

    @cached_property
    def by_meaning(self) -> dict[float, float]:
        """The code for each number that a level spells: NaN where several spell it."""
        found: dict[float, float] = {}
        for level, code in self.by_text.items():
            if not math.isnan(meaning := _meaning(level)):
                found[meaning] = math.nan if meaning in found else code
        return found

    def _drifted(self, text: str, was_text: bool) -> float:
        meaning = _meaning(text)
        code = self.by_meaning.get(meaning, math.nan)
        if code != code or abs(meaning) >= 2**53:
            return math.nan
        return code if not was_text or (is_plain(text) and is_plain(self.levels[int(code) - 1])) else math.nan

    def find(self, vector: Vector, out: Floats | None = None) -> tuple[Floats, list[str]]:
        """The code of each value, and the values that are not among the levels, which become NaN."""
        coded = as_coded(vector)
        was_text = coded.labels is None or coded.labels.dtype.kind not in "biuf"
        codes = [self.by_text.get(text) or self._drifted(text, was_text) for text in coded.levels]
        absent = any(code != code for code in codes)
        unseen = [coded.levels[at] for at in used_levels(coded) if math.isnan(codes[at])] if absent else []
        return coded.per_level(codes, out=out), [text for text in unseen if text not in self.dropped]

    def encode(self, vector: Vector, name: str, unseen: str, out: Floats | None = None) -> Floats:
        """The codes of new data. An unseen value is an error, unless ``unseen`` is ``"missing"``."""
        codes, new = self.find(vector, out)
        if new and vector.kind in NUMERIC and self.levels and not self.by_meaning:
            raise wrong_kind(vector, "factor", name, f"Its levels are {first_few(self.levels)}.")
        if not new or unseen == "missing":
            return codes
        fault = (
            f"{name!r} has {'new levels' if len(new) > 1 else 'a new level'} not seen in training: "
            f"{first_few([repr(text) for text in new])}.{suggestion(new[0], self.levels[:_MOST_COMPARED])}"
        )
        if self.is_complete:
            raise ValueError(f"{fault} {_REMEDIES[unseen]}")
        warn(
            f"{fault} A saved model does not name the levels of its data that no training row had, so it "
            'takes such a value for one of those. unseen="missing" silences this.'
        )
        return codes
