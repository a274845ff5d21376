"""R's kinds of value in SQL, and conversions between them. NULL is the only missing value."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

import numpy as np

from pyrpart.exchange.sql.dialects_and_literals import Dialect
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import TRUTHS, is_plain, text_list, text_number
from pyrpart.formula.columns.vector import CODED, TIMES, Vector, texts
from pyrpart.formula.expressions.operators import on_scale_of
from pyrpart.rbase.numbers import as_character

UNKNOWN = "(NULL = 0)"
#: Guards repeat their argument, so deep nesting multiplies the length.
MAX_LENGTH = 2_000_000
_ISO_DATE = (("year", 4), ("month", 2), ("day", 2))
_is_date = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}").fullmatch

#: Tests whether a factor is at one of some levels, given those and all that it has.
LevelTest = Callable[[Sequence[str], Sequence[str]], str]


@dataclass(frozen=True)
class Value:
    """An SQL expression, safe to use as an operand, and the kind of R value that it gives.

    A logical is a boolean, text and factors are text, and the rest are doubles. The kind ``"column"`` is
    a column whose type in the database is not known, such as that of a factor.
    """

    kind: str
    sql: str
    unit: str = ""
    #: Whether it may give NaN, which most databases take for the largest number.
    may_be_nan: bool = False
    #: Those of a factor whose levels are frozen.
    levels: tuple[str, ...] = ()
    #: For a factor made from other values, the test on those.
    test: LevelTest | None = None
    #: The values, if it is a constant. There may be several, and then ``sql`` is empty.
    constant: Vector | None = None
    #: Whether it is a column that may have held anything in training, as those of a model from R may.
    untyped: bool = False
    #: The operator, if ``sql`` is a sum or product in brackets.
    last_sign: str = ""

    def __post_init__(self) -> None:
        if len(self.sql) > MAX_LENGTH:
            raise ValueError(f"Its SQL would pass the limit of {MAX_LENGTH:,} characters.")

    @property
    def is_text(self) -> bool:
        return self.kind in CODED or (self.kind == "column" and not self.untyped)

    @property
    def sample(self) -> Vector:
        """A vector of the same kind, for asking what kind an operation gives."""
        kind = self.kind if self.kind in TIMES else "number"
        return self.constant or Vector(kind, np.ones(1), unit=self.unit)


def case(*branches: tuple[str, str], otherwise: str = "") -> str:
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in branches)
    return f"CASE {whens} ELSE {otherwise} END" if otherwise else f"CASE {whens} END"


def no_sql(what: str) -> ValueError:
    return ValueError(f"{what} has no exact SQL.")


class Database(Dialect):
    """A dialect, with the conversions between kinds."""

    def constant(self, vector: Vector) -> Value:
        if len(vector) != 1:
            return Value(vector.kind, "", constant=vector)
        if vector.kind in CODED:
            text = text_list(vector)[0]
            sql = self("text", "NULL") if text is None else self.string(text)
            return Value("text", sql, constant=vector)
        value = float(vector.floats[0])
        if vector.kind == "logical":
            return Value("logical", {0.0: "FALSE", 1.0: "TRUE"}.get(value, UNKNOWN), constant=vector)
        return Value(vector.kind, self.literal(value), vector.unit, constant=vector)

    def column(self, name: str, kind: str, unit: str) -> Value:
        """A column that had this kind and unit in training."""
        sql = self.column_name(name)
        if kind == "number":
            return Value(kind, self("number_column", sql), may_be_nan=True)
        if kind == "logical":
            return Value(kind, self("truth_column", sql))
        if kind == "duration":
            seconds = Value(kind, self("duration", sql), "secs")
            return Value(kind, self.on_scale(seconds, Vector(kind, np.ones(1), unit=unit)), unit)
        if kind in TIMES:
            snippet = "date" if kind == "date" else "instant" if unit else "clock"
            return Value(kind, self(snippet, sql), unit)
        return Value("column", sql)

    def raw_number(self, value: Value) -> str:
        """A double that may be NaN."""
        if value.kind == "logical":
            return self("truth_as_double", value.sql)
        if value.is_text:
            raise no_sql("Text in place of a number")
        if value.kind == "column":
            return self("number_column", value.sql)
        # PostgreSQL computes with bare constants as decimals.
        bare = value.constant is not None and self.name == "postgres"
        return self("double", value.sql) if bare else value.sql

    def number(self, value: Value) -> str:
        sql = self.raw_number(value)
        return self("without_nan", sql) if value.may_be_nan or value.kind == "column" else sql

    def truth(self, value: Value) -> str:
        if value.kind == "column":
            return self("truth_column", value.sql)
        return value.sql if value.kind == "logical" else f"({self.number(value)} <> 0)"

    def nullable(self, value: Value) -> str:
        """SQL that is NULL just where the value is missing."""
        if value.untyped:
            return case((self("is_present", value.sql), value.sql))
        return self.number(value) if value.may_be_nan else value.sql

    def text(self, value: Value) -> str:
        """R's ``as.character``. Very large and small numbers are as the database writes them."""
        if value.constant is not None:
            return self.constant(texts(text_list(value.constant))).sql
        if value.kind in CODED:
            return value.sql
        if value.kind == "column":
            return self("padded_text", value.sql)
        if value.kind == "logical":
            return case((value.sql, "'TRUE'"), (f"NOT {value.sql}", "'FALSE'"))
        if value.kind == "datetime":
            raise no_sql("A date-time as text")
        x = self.number(value)
        if value.kind == "date":
            return self.joined([self.padded(self(name, x), width) for name, width in _ISO_DATE], "-")
        whole = f"ABS({x}) < 1e15 AND {x} = {self('floor', x)}"
        return case(
            (whole, self("text", self("integer", x))),
            (f"{x} = {self.infinity}", "'Inf'"),
            (f"{x} = -{self.infinity}", "'-Inf'"),
            (f"{x} IS NOT NULL", self("digits", x)),
        )

    def joined(self, parts: Sequence[str], separator: str) -> str:
        return "(" + (f" || {self.string(separator)} || " if separator else " || ").join(parts) + ")"

    def padded(self, number: str, width: int) -> str:
        """The last digits of a whole number below 10,000, with leading zeros."""
        digits = self("text", self("integer", f"({number} + 10000)"))
        return f"SUBSTR({digits}, {6 - width})"

    def codes(self, value: Value) -> Value:
        """A factor with frozen levels as its codes. Anything else stays as it is."""
        if not value.levels:
            return value
        tests = [self.among(value, [level], value.levels) for level in value.levels]
        branches = [(test, str(code)) for code, test in enumerate(tests, 1)]
        return Value("number", self("double", case(*branches)))

    def on_scale(self, value: Value, scale: Vector) -> str:
        """A number or time as a number that compares with the times of ``scale``."""
        if value.constant is not None:
            return self.literal(float(on_scale_of(scale, value.constant)[0]))
        x = self.number(value)
        if value.kind == "duration" and value.unit != scale.unit:
            own, other = (self.literal(times.UNITS[each.unit]) for each in (value, scale))
            return f"({x} * {own} / {other})"
        if (value.kind, scale.kind) == ("date", "datetime"):
            require_clock(scale.unit)
            return f"({x} * {times.DAY})"
        if (value.kind, scale.kind) == ("datetime", "date"):
            require_clock(value.unit)
            return self("floor", f"({x} / {times.DAY})")
        return x

    def among(self, value: Value, levels: Sequence[str], known: Sequence[str] = ()) -> str:
        """A test that is true where R's text for the value is one of ``levels``, and else false or NULL.

        ``known`` is all the levels that the value had in training, if they were recorded.
        """
        if not levels:
            return "FALSE"
        if value.test:
            return value.test(levels, known)
        if value.kind in ("date", "datetime"):
            instants = on_scale_of(value.sample, texts(levels)).tolist()
            return self.one_of(value.sql, instants)
        if value.kind in ("number", "duration"):
            return self._among_numbers(self.number(value), levels, known)
        if value.kind == "column" and _all_numbers(tuple(known)):
            return self._among_numbers(self("parse_double", value.sql), levels, known)
        if value.kind != "column":
            return self.one_of(self.text(value), levels)
        spellings = {each for level in levels for each in _spellings(level)}.difference(known, levels)
        # A char(n) column is read with its padding only if the training levels had that too.
        is_padded = any(level.endswith(" ") for level in known or levels)
        text = self("padded_text" if is_padded else "text", value.sql)
        return self.one_of(text, [*levels, *sorted(spellings)])

    def one_of(self, sql: str, constants: Iterable[str | float]) -> str:
        listed = [self.string(each) if isinstance(each, str) else self.literal(each) for each in constants]
        if len(listed) > 1:
            return f"({sql} IN ({', '.join(listed)}))"
        return f"({sql} = {listed[0]})" if listed else "FALSE"

    def _among_numbers(self, x: str, levels: Sequence[str], known: Sequence[str]) -> str:
        wanted = [number for level in levels if not np.isnan(number := text_number(level))]
        if not wanted or _all_whole(tuple(known or levels)):
            return self.one_of(x, wanted)
        if self.name == "postgres":
            wanted += [short for number in wanted for short in _as_real(number, known)]
        ranges = [" AND ".join(map(self.literal, _written_as(number))) for number in wanted]
        return case(*((f"{x} BETWEEN {ends}", "TRUE") for ends in ranges))


def require_clock(zone: str) -> None:
    if zone not in ("", "UTC"):
        raise no_sql(f"The calendar in the time zone {zone}")


@lru_cache(maxsize=64)
def _all_numbers(levels: tuple[str, ...]) -> bool:
    numbers = {text_number(level) for level in levels if level not in TRUTHS and is_plain(level)}
    return len(numbers) == len(levels) > 0 and all(abs(number) < 2**53 for number in numbers)


@lru_cache(maxsize=64)
def _all_whole(levels: tuple[str, ...]) -> bool:
    return not any(text_number(level) % 1 > 0 for level in levels)


def _as_real(number: float, known: Sequence[str]) -> list[float]:
    """What PostgreSQL's real gives for a level that training held in single precision, if that differs."""
    with np.errstate(over="ignore"):
        single = np.float32(number)
    short = float(str(single))
    was_single = as_character(float(single)) == as_character(number)
    return [short] if was_single and short != number and as_character(short) not in known else []


def _spellings(level: str) -> list[str]:
    """Other text that a database gives for a level, if it holds the column as numbers, booleans or times."""
    if level in TRUTHS:
        same = [text for text, truth in TRUTHS.items() if truth == TRUTHS[level]]
        return [*same, f"{TRUTHS[level]:g}", f"{TRUTHS[level]:.1f}"]
    if _is_date(level):
        return [level + " 00:00:00"]
    return [level + ".0"] if level.lstrip("-").isdecimal() and is_plain(level) else []


def _written_as(number: float) -> tuple[float, float]:
    """The range of the doubles that have this number's 15 digits."""
    if number == 0 or np.isinf(number):
        return number, number
    digits = Decimal(repr(number))
    half = Decimal(5).scaleb(digits.adjusted() - 15)
    ends = float(digits - half), float(digits + half)
    low, high = (end if float(f"{end:.15g}") == number else float(np.nextafter(end, number)) for end in ends)
    return low, high
