"""Signs that data was misread: numbers left as text, labels typed two ways, row counters and totals.

Each gives a tree that looks sound and is not. What cannot be meant is refused, and what is doubtful gets one
warning. Text is checked where it becomes a factor, on its distinct values.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, warn
from pyrpart.formula.columns.data_table import DataTable
from pyrpart.formula.columns.levels import MAX_LEVELS, NUMBER, as_factor, reorder, used_levels
from pyrpart.formula.columns.vector import Vector
from pyrpart.formula.frame.recipe import Response, Variable
from pyrpart.rbase.calls import quote_name

#: Fewer different values than this make sound levels, whatever they spell: grades, prices, time slots.
_SEVERAL = 10
#: More different numbers or dates than a month has days are no levels, unless the rows repeat them.
_MANY = 31
#: Over this many are no levels at all. It leaves room for the weeks of a year and every whole percentage.
_TOO_MANY = 101
#: A spelling is a stray if another, or all the others, have this many times its rows.
_STRAY_ODDS = 20
_NEARLY_ALL = 0.9

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₪₽¢]|USD|EUR|GBP|CHF|JPY|CAD|AUD)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]m)?(?:\s?(?:z|utc|[-+][\d:]{2,5}))?"
#: The name of the group that matches says what a value spells. ``re`` compiles this when first it is needed.
_SPELLING = rf"""(?ix)
    (?P<plain> {NUMBER} )
  | (?P<date> (?: [12]\d{{3}} [-/.] [01]?\d [-/.] [0-3]?\d                # 2020-01-05
                | [0-3]?\d [-/.] [0-3]?\d [-/.] [12]\d{{3}}               # 05.01.2020
                | [0-3]?\d / [0-3]?\d / \d\d                              # 5/1/20
                | [0-3]?\d [-\s] {_MONTH} [-\s] \d{{2,4}}                 # 5 Jan 2020
                | {_MONTH} \s [0-3]?\d ,? \s \d{{4}}                      # January 5, 2020
              ) (?:[t\s]{_CLOCK})? )
  | (?P<period> {_CLOCK} | [12]\d{{3}}-(?:0[1-9]|1[0-2]) | {_MONTH}[-\s]\d{{2,4}}  # These may well be levels,
              | [0-3]\d [-.] [0-3]\d [-.] \d\d )                                   # and this a code.
  | (?P<formatted> ['(]? [-+−]? (?:{_CURRENCY}\s?)? [-+−(]?
                   (?: (?:\d{{1,3}} (?:[,.'’\s]\d{{2,3}})* [,.'’\s]\d{{3}} | \d+) (?:[.,]\d*)? | [.,]\d+ )
                   (?:e[-+]?\d+)? (?:\s?(?:%|{_CURRENCY}))? [-)]? )
  | (?P<gap> [-–—?.*_]* | n\.?/?[ad]\.? | nan | nat | null | missing | unknown | <na>
           | \\n | \#[a-z/0]+[!?]? )
"""
_has_digit = re.compile(r"\d").search
#: NULs, soft hyphens, zero-width spaces, and marks of direction and byte order: exports leave them in text.
_INVISIBLE = dict.fromkeys([0, 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])


#: What to say of a column's levels, and whether they cannot be meant. None if they look sound.
Finding = tuple[str, bool] | None


def _quoted(texts: Sequence[str]) -> str:
    return first_few([repr(text[:40]) for text in texts])


def _row_counts(factor: Vector) -> dict[str, int]:
    counts = np.bincount(factor.slots(), minlength=1)[1:]
    return dict(zip(factor.levels, counts.tolist(), strict=True))


def _by_spelling(levels: Sequence[str]) -> defaultdict[str, list[str]]:
    spelt = defaultdict(list)
    for level in levels:
        match = re.fullmatch(_SPELLING, level.strip())
        # Digits with signs, as in "10+" or "<5", are a band, and so suggest that levels are meant.
        is_band = _has_digit(level) and not any(map(str.isalpha, level))
        spelt[str(match.lastgroup) if match else "band" if is_band else "word"].append(level)
    return spelt


def _quantities(factor: Vector, is_response: bool) -> Finding:
    """Look for levels that are mostly numbers or dates."""
    levels = factor.levels
    # Ordinary text shows in a sample, and mostly by its lack of digits.
    sample = levels[:: len(levels) // _TOO_MANY + 1]
    with_digits = list(filter(_has_digit, sample))
    if len(with_digits) < 2 or 3 * (len(with_digits) - len(_by_spelling(with_digits)["word"])) < len(sample):
        return None
    spelt = _by_spelling(levels)
    strays = spelt["gap"] + spelt["word"]
    count = len(levels) - len(strays) - len(spelt["band"])
    if count < max(2, len(spelt["word"] + spelt["band"])):
        return None
    rows = _row_counts(factor)
    n_rows = sum(rows.values())
    is_numbered_classes = is_response and len(spelt["plain"]) == len(levels)  # Such as the ten digits.
    is_doubtful = (
        count >= _SEVERAL * (2 if is_numbered_classes else 1)
        or any(re.search(r",\d\d?$", level) for level in spelt["formatted"])  # A decimal comma.
        or (spelt["gap"] and count + len(spelt["gap"]) == len(levels))
        or 0 < sum(rows[level] for level in spelt["word"]) <= max(1, n_rows / _STRAY_ODDS)
    )
    if not is_doubtful:
        return None
    is_formatted = bool(spelt["formatted"]) or 2 * len(spelt["date"]) > count
    is_quantity = is_formatted and (count > _TOO_MANY or 2 * count > n_rows)
    # Without a few entries such as "?", the response would have been a number, and the tree another kind.
    # But one such as "136A" shows that the numbers are codes.
    has_strays = 0 < len(strays) < _SEVERAL and not any(
        each.isalnum() and _has_digit(each) for each in strays
    )
    is_spoilt = is_response and has_strays and 2 * len(spelt["plain"]) > count
    is_certain = count > max(_MANY, _NEARLY_ALL * len(levels)) and (is_quantity or is_spoilt)
    return _how_to_convert(spelt, count), is_certain


def _how_to_convert(spelt: dict[str, list[str]], count: int) -> str:
    times = spelt["date"] + spelt["period"]
    if 2 * len(times) > count:
        holds = f"dates or times, such as {_quoted(times[:3])}"
        remedy = "use pandas.to_datetime with a format"
    elif spelt["formatted"]:
        holds = f"formatted numbers, such as {_quoted(spelt['formatted'][:3])}"
        remedy = "read the file with thousands= or decimal=, or strip the signs and use pandas.to_numeric"
    else:
        holds = "numbers"
        remedy = "use pandas.to_numeric"
    if others := spelt["gap"] + spelt["word"] + spelt["band"]:
        holds += f", but for {_quoted(others)}"
        remedy = f"replace each of those by its value, or by None if it means a gap. Then {remedy}"
    return f"holds {holds}. To convert it, {remedy}."


def _as_read(text: str) -> str:
    """Text less what a reader overlooks: case, spacing, a full stop, and how a letter is encoded."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.split()).removesuffix(".").casefold()


def _spellings(factor: Vector, is_response: bool) -> Finding:
    """Look for levels that read alike."""
    if len(set(map(_as_read, factor.levels))) == len(factor.levels):
        return None
    rows = _row_counts(factor)
    alike = defaultdict(list)
    for level in sorted(rows, key=rows.__getitem__, reverse=True):
        # In a genotype, such as "Aa" or "AaBb", case has a meaning.
        is_genotype = re.fullmatch(r"(?i)(?:([a-z])/?\1)+", level)
        alike[level if is_genotype else _as_read(level)].append(level)
    usual = {other: first for first, *others in alike.values() for other in others}
    if not usual:
        return None
    example = {other[:80]: first[:80] for other, first in islice(usual.items(), 3)}
    has_stray = any(_STRAY_ODDS * rows[other] <= rows[first] for other, first in usual.items())
    return (
        f"has values that differ only in case, spaces or the like. Merge them, as with .replace({example}).",
        is_response and has_stray,
    )


def _check_levels(factor: Vector, label: str, is_response: bool) -> None:
    """Refuse a column whose levels cannot be meant, and warn once if they are doubtful. All must occur."""
    found = _quantities(factor, is_response) or _spellings(factor, is_response)
    if found is None:
        if not is_response:
            _check_identifier(factor, label, quote_name(label))
        return
    fault, is_certain = found
    count = len(factor.levels)
    subject = f"The response {label!r}" if is_response else repr(label)
    message = (
        f"{subject} {'would be' if is_certain else 'is'} taken as {count} "
        f"{'classes' if is_response else 'levels'}, but it {fault} If the values are meant as they are, "
        f'write factor({quote_name(label)}), or use .astype("string").astype("category").'
    )
    if is_certain:
        raise ValueError(message)
    warn(message)


def _check_identifier(factor: Vector, label: str, term: str) -> None:
    """Warn of text with nearly one level a row. A formula calls it ``term``."""
    count = len(factor.levels)
    if count < _SEVERAL:
        return
    n_present = len(factor) - np.count_nonzero(factor.missing)
    if count >= _NEARLY_ALL * n_present:
        warn(
            f"{label!r} is text with {count} different values in {n_present} rows, so a tree can fit it "
            f"perfectly and learn nothing. If it is an identifier, leave it out: - {term}."
        )


def checked_factor(
    column: Vector, label: str, is_response: bool = False, out: Floats | None = None
) -> Vector:
    """Text or categories as a factor, with its codes in ``out`` or a new array.

    As in R, text gets its levels from these rows alone.
    """
    is_text = column.kind == "text"
    count = len(used_levels(column) if is_text and len(column.levels) > MAX_LEVELS else column.levels)
    if count > MAX_LEVELS:
        raise ValueError(
            f"{label!r} has {count:,} levels, and the limit is {MAX_LEVELS:,}. "
            "Leave it out if it is an identifier, or else group its levels."
        )
    factor = (
        as_factor(column, out) if is_text else column.like(column.per_level(range(1, count + 1), out=out))
    )
    factor.code = column.code
    factor.column = column.column
    if column.column is None:
        # Text that a term computes, as `substr(zip, 1, 3)` does, was not read from a file.
        if is_text and not is_response:
            _check_identifier(factor, label, label)
    elif is_text:
        _check_levels(factor, label, is_response)
    elif (
        column.labels is not None and column.labels.dtype == object and "mixed" in infer_dtype(column.labels)
    ):
        # So read_spss and read_stata leave numbers of which only some have a label.
        _check_levels(reorder(column, used_levels(column), "factor"), label, is_response)
    return factor


#: The names that pandas, polars, Arrow and R's readr give the row labels that were saved with a table.
_is_unnamed = re.compile(r"Unnamed: 0(?:\.[0-9]+)*|__index_level_0__|\.\.\.1|").fullmatch


def refuse_row_counters(table: DataTable, names: Iterable[str]) -> None:
    """Refuse an unnamed column of whole numbers that all differ, or that mostly go up by one."""
    for name in filter(_is_unnamed, names):
        column = table.read(name)
        values = column.floats
        if column.kind != "number" or len(values) < 2 or (np.floor(values) != values).any():
            continue
        if len(pd.unique(values)) == len(values) or np.mean(np.diff(values) == 1) > 0.5:
            shown = first_few([f"{each:.0f}" for each in values[:3]])
            raise ValueError(
                f"The column {name!r} counts the rows ({shown}, ...), which on a sorted file gives a perfect "
                "tree that predicts nothing. Read the file with index_col=0, or drop the column. If it is "
                "meant as a predictor, give it a name."
            )


#: With fewer rows, the last may be the sum of the others by chance, as in 1, 2, 3.
_ENOUGH_ROWS = 8


def _ends_in_total(values: Floats, levels: Sequence[str]) -> bool:
    """Whether the last value says "total", or is the sum of the others to a spreadsheet's rounding."""
    last = values.item(-1)
    if not 0 < last < np.inf:
        return False
    if levels:
        return levels[int(last) - 1].lower().strip(" :.*").removesuffix("s").endswith(("total", "sum"))
    largest = np.fmax.reduce(values[:-1])
    # A column of zeros ends in its sum when its one value recurs, and so does a series that doubles.
    if not largest < last or abs(2 * values.item(-2) - last) <= 0.01 * last:
        return False
    return bool(abs(np.nansum(values[:-1]) - last) <= 1e-4 * last)


def refuse_total_row(response: Response, variables: Sequence[Variable], x: Floats, index: pd.Index) -> None:
    """Refuse a last row that both the response and a predictor show to be the totals of the others."""
    # The last column of a rate's response is its events.
    outcome = response.values if response.values.ndim == 1 else response.values[:, -1]
    if len(outcome) < _ENOUGH_ROWS or response.kind == "surv" or not _ends_in_total(outcome, response.levels):
        return
    for variable, column in zip(variables, x, strict=True):
        # Two labels that say "total" may be a group like any other, so one of the signs must be a sum.
        can_tell = variable.kind == "number" or (variable.levels and not response.levels)
        if can_tell and _ends_in_total(column, variable.levels):
            raise ValueError(
                f"The last row, {index[-1]}, holds the totals of the others, as {response.label!r} and "
                f"{variable.label!r} show. Drop it, as with data[:-1]. If it is a case, move it up."
            )
