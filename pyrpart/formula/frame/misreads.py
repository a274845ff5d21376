"""Signs that a file was misread: numbers left as text, labels typed two ways, row counters and totals.

Either gives a tree that looks sound and is not. Text is checked where it becomes a factor, on its
distinct values. A ``category`` or ``factor(x)`` is taken as meant, and is not checked.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, warn
from pyrpart.formula.columns.levels import DataColumn, is_number
from pyrpart.formula.columns.vector import Vector
from pyrpart.formula.frame.response import Response
from pyrpart.formula.frame.variable import Variable
from pyrpart.rbase.calls import quote_name

#: Up to this many values, such as "5%" and "10%", may well be meant as levels.
_MOST_LEVELS_MEANT = 20
#: "Nearly all" of a column's values, or one a row.
_NEARLY_ALL = 0.9
#: Fewer different numbers than this are often codes with a word among them, as in "0", "1", "2", "3+".
_MANY_NUMBERS = 5
#: Words that are in no more than this share of the rows are slips, however few the numbers are.
_RARE = 0.05
#: Fewer different values than this are too few to call a column of digits a number, or any an identifier.
_MANY_VALUES = 10

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₪₽¢]|USD|EUR|GBP|CHF|JPY|CAD|AUD)"
_GROUPED = r"[0-9]{1,3}(?:[,.'’\s][0-9]{2,3})*[,.'’\s][0-9]{3}"
_is_formatted_number = re.compile(
    rf"""['(]? [-+−]? (?:{_CURRENCY}\s?)? [-+−(]?
         (?: (?:{_GROUPED}|[0-9]+) (?:[.,][0-9]*)? | [.,][0-9]+ ) (?:[eE][-+]?[0-9]+)?
         (?:\s?(?:%|{_CURRENCY}))? [-)]?""",
    re.VERBOSE,
).fullmatch
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?:\s?[ap]m)?(?:\s?(?:z|utc|[-+][0-9:]{2,5}))?"
_is_date = re.compile(
    rf"""(?: [12][0-9]{{3}} [-/.] [01]?[0-9] [-/.] [0-3]?[0-9]                 # 2020-01-05
           | [12][0-9]{{3}} - (?:0[1-9]|1[0-2])                                # 2020-01
           | [0-3]?[0-9] [-/.] [0-3]?[0-9] [-/.] (?:[12][0-9])? [0-9]{{2}}     # 05/01/2020
           | (?:[0-3]?[0-9][-\s])? {_MONTH} [-\s] (?:[12][0-9])? [0-9]{{2}}    # 5 Jan 2020, Jan-20
           | {_MONTH} \s [0-3]?[0-9] ,? \s [12][0-9]{{3}}                      # January 5, 2020
         ) (?:[t\s]{_CLOCK})?
         | {_CLOCK}""",
    re.VERBOSE | re.IGNORECASE,
).fullmatch
#: What people and programs write for a missing number.
_is_gap = re.compile(
    r"[-–—?.*_]*|n\.?/?[ad]\.?|nan|nat|null|nil|none|missing|unknown|<na>|\\n|#[a-z/0]+[!?]?", re.IGNORECASE
).fullmatch
#: NULs, soft hyphens, zero-width spaces, and marks of direction and byte order: exports leave them in text.
_INVISIBLE = dict.fromkeys([0, 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])


@dataclass
class _Census:
    """A column's distinct values, by what they spell."""

    plain: list[str] = field(default_factory=list)
    formatted: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)

    @property
    def n_quantities(self) -> int:
        return len(self.plain) + len(self.formatted) + len(self.dates)

    @property
    def diagnosis(self) -> str:
        """What the text holds, with some entries, and how to convert it."""
        strays = self.gaps + self.words
        but = f" but for {_quoted(strays)}" if strays else ""
        if 2 * len(self.dates) > self.n_quantities:
            return (
                f"dates or times{but}, such as {_quoted(self.dates[:3])}. "
                "Convert it with pandas.to_datetime, giving its format"
            )
        if self.formatted:
            return (
                f"formatted numbers{but}, such as {_quoted(self.formatted[:3])}. Read the file with "
                "thousands= or decimal=, or strip the signs and use pandas.to_numeric"
            )
        but = f" but for {_quoted(strays + self.dates)}" if strays or self.dates else ""
        return f'numbers{but}. Convert it with pandas.to_numeric(errors="coerce")'


def _quoted(texts: Sequence[str]) -> str:
    return first_few([repr(text[:40]) for text in texts])


def _census(levels: Sequence[str]) -> _Census | None:
    """None, as soon as that is clear, for ordinary text: more than a few words, and over a third."""
    census = _Census()
    most_words = max(_MANY_NUMBERS, len(levels) // 3)
    for level in levels:
        text = level.strip()
        if is_number(text):
            census.plain.append(level)
        elif _is_date(text):
            census.dates.append(level)
        elif _is_formatted_number(text):
            census.formatted.append(level)
        elif _is_gap(text):
            census.gaps.append(level)
        else:
            census.words.append(level)
            if len(census.words) > most_words:
                return None
    return census


def _is_mostly_quantities(census: _Census, factor: DataColumn) -> bool:
    """Whether numbers or dates were kept from being read as such by their format, or by a few entries."""
    if census.n_quantities < 2 or len(census.plain) == len(factor.entries.levels):
        return False
    if census.n_quantities >= max(_MANY_NUMBERS, 2 * len(census.words)):
        return True
    if not census.words:
        # A few values such as "5%" or "$10" make sound levels. A few such as "0,5" hardly do.
        return bool(census.gaps or census.plain) or any("," in text for text in census.formatted)
    is_word = np.isin(factor.entries.levels, census.words)
    n_words = int(np.count_nonzero(factor.spread(factor.entries.per_level(is_word)) == 1))
    return len(census.words) <= census.n_quantities and n_words <= max(1, _RARE * len(factor))


def _as_read(text: str) -> str:
    """Text less what a reader overlooks: case, spacing, a full stop, and how a letter is encoded."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.split()).removesuffix(".").casefold()


def _twins(levels: Sequence[str]) -> list[str]:
    """Levels that read alike."""
    keys = list(map(_as_read, levels))
    if len(set(keys)) == len(keys):
        return []
    alike = defaultdict(list)
    for key, level in zip(keys, levels, strict=True):
        alike[key].append(level)
    return [level for group in alike.values() if len(group) > 1 for level in group]


def _if_meant(label: str) -> str:
    return f'If the values are meant as levels, write factor({quote_name(label)}) or use .astype("category").'


def _twins_message(subject: str, label: str, twins: list[str]) -> str:
    return (
        f"{subject} has values that differ only in case, spaces or the like: {_quoted(twins)}. "
        f"Merge them, as with .str.strip().str.lower(). {_if_meant(label)}"
    )


def check_response(factor: DataColumn, label: str) -> None:
    """Refuse a column of text whose classes were probably not meant. ``factor`` has its levels."""
    levels = factor.entries.levels
    census = _census(levels)
    if census and _is_mostly_quantities(census, factor):
        raise ValueError(
            f"The response {label!r} would be {len(levels)} classes, as it is text that holds "
            f"{census.diagnosis}. {_if_meant(label)}"
        )
    if twins := _twins(levels):
        raise ValueError(_twins_message(f"The response {label!r}", label, twins))
    if census and len(census.plain) > _MOST_LEVELS_MEANT:
        warn(
            f"The response {label!r} is {len(levels)} classes, as it is text that holds "
            f"{census.diagnosis}. {_if_meant(label)}"
        )


def check_predictor(factor: DataColumn, label: str) -> None:
    """Refuse a column of formatted numbers or dates, and warn of doubtful text. ``factor`` has its levels."""
    levels = factor.entries.levels
    census = _census(levels)
    if census and (len(census.plain) == len(levels) >= _MANY_VALUES or _is_mostly_quantities(census, factor)):
        holds = f"unordered levels, as it is text that holds {census.diagnosis}. {_if_meant(label)}"
        is_certain = len(levels) > _MOST_LEVELS_MEANT and len(census.words) <= (1 - _NEARLY_ALL) * len(levels)
        if is_certain and (census.formatted or census.dates):
            raise ValueError(f"{label!r} would be split as {len(levels)} {holds}")
        warn(f"{label!r} is split as {len(levels)} {holds}")
    elif twins := _twins(levels):
        warn(_twins_message(repr(label), label, twins))
    else:
        check_identifier(factor, label)


def check_identifier(factor: DataColumn, label: str) -> None:
    """Warn of text with nearly one level a row."""
    count = len(factor.entries.levels)
    if count < _MANY_VALUES:
        return
    # The first rows nearly always have too many values already.
    for part in (factor.take(slice(4 * count)), factor):
        n_present = len(part) - np.count_nonzero(part.missing)
        if count < _NEARLY_ALL * n_present:
            return
    term = label if factor.entries.column is None else quote_name(label)
    warn(
        f"{label!r} is text with {count} different values in {n_present} rows, so a tree can fit it "
        f"perfectly and learn nothing. If it is an identifier, leave it out: - {term}."
    )


#: The names that pandas, polars, Arrow and R's readr give the row labels that were saved with a table.
_is_unnamed = re.compile(r"Unnamed: 0(?:\.[0-9]+)*|__index_level_0__|\.\.\.1|").fullmatch
_says_total = re.compile(r"\s*(?:grand |sub-?)?(?:totals?|sum)\W*", re.IGNORECASE).fullmatch
#: With fewer rows, the last may be the sum of the others by chance, as in 1, 2, 3.
_ENOUGH_ROWS = 8
#: The first rows, whose sum nearly always passes the last value already.
_GLANCE = 32


def unnamed_columns(names: Sequence[str]) -> list[str]:
    """The columns that, by their names, may hold the row labels of the program that wrote the file."""
    return list(filter(_is_unnamed, names))


def refuse_row_counter(values: Vector, name: str) -> None:
    """Refuse an unnamed column of whole numbers that the user did not ask for by name."""
    if values.kind == "number" and len(values) and (np.floor(values.floats) == values.floats).all():
        shown = first_few([f"{each:.0f}" for each in values.floats[:3]])
        raise ValueError(
            f"The column {name!r} counts the rows ({shown}, ...), which on a sorted file gives a perfect "
            "tree that predicts nothing. Read the file with index_col=0, or drop the column. If it is meant "
            "as a predictor, give it a name."
        )


def _ends_in_total(values: Floats) -> bool:
    """Whether the last value is the sum of the others, to the rounding of a spreadsheet's display."""
    last = values.item(-1)
    above = values[:-1]
    if not 0 < last < np.inf or sum(above[:_GLANCE].tolist()) > 1.001 * last:
        return False
    # A column with one value and many zeros ends in its total when that value recurs.
    return bool(last > np.fmax.reduce(above) and abs(np.nansum(above) - last) <= 1e-4 * last)


def _ends_in_sign_of_totals(values: Floats, kind: str, levels: Sequence[str]) -> bool:
    if levels:
        code = values.item(-1)
        return code == code and bool(_says_total(levels[int(code) - 1]))
    return kind == "number" and _ends_in_total(values)


def refuse_total_row(response: Response, variables: Sequence[Variable], x: Floats, index: pd.Index) -> None:
    """Refuse a last row that both the response and a predictor show to be the totals of the others."""
    values = response.values
    if len(values) < _ENOUGH_ROWS or response.kind == "surv":
        return
    # The last column of a rate's response is its events.
    outcome = values if values.ndim == 1 else values[:, -1]
    if not _ends_in_sign_of_totals(outcome, "number", response.levels):
        return
    for variable, column in zip(variables, x, strict=True):
        # Two labels that say "total" may be a group like any other, so one of the signs must be a sum.
        if not (response.levels and variable.levels) and _ends_in_sign_of_totals(
            column, variable.kind, variable.levels
        ):
            raise ValueError(
                f"The last row, {index[-1]}, holds the totals of the others, as {response.label!r} and "
                f"{variable.label!r} show. Drop it, as with data[:-1]. If it is a case, move it up."
            )
