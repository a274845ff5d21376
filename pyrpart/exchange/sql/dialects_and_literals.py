"""What differs between databases: quoting, numbers and a few functions.

sqlglot quotes names and text, and translates each snippet from DuckDB's SQL. A database has its own
version of a snippet only where the translation would not give the same values.
"""

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import cache

from pyrpart.common.errors import import_extra, match_choice

#: Date-times without a zone and with one, and durations.
_IN_SECONDS = ("clock", "instant", "duration")
#: ``$0``, ``$1`` and so on stand for the arguments. Dates are days since 1970, and times are seconds.
_SNIPPETS = {
    "double": "CAST($0 AS DOUBLE)",
    "number_column": "CAST($0 AS DOUBLE)",
    "truth_as_double": "CAST(CAST($0 AS INT) AS DOUBLE)",
    "truth_column": "(CAST($0 AS INT) <> 0)",
    "padded_text": "CAST($0 AS TEXT)",
    "is_present": "CAST($0 AS TEXT) NOT IN ('nan', 'NaN')",
    "text": "CAST($0 AS TEXT)",
    "digits": "PRINTF('%.15g', $0)",
    "integer": "CAST($0 AS BIGINT)",
    "parse_double": "TRY_CAST(CAST($0 AS TEXT) AS DOUBLE)",
    "without_nan": "NULLIF($0, CAST('NaN' AS DOUBLE))",
    "infinity": "CAST('Infinity' AS DOUBLE)",
    "floor": "FLOOR($0)",
    "remainder": "($0 % $1)",
    "least": "LEAST($0, $1)",
    "greatest": "GREATEST($0, $1)",
    "trim": "TRIM($0, $1)",
    "date": "CAST(CAST($0 AS DATE) - DATE '1970-01-01' AS DOUBLE)",
    **dict.fromkeys(_IN_SECONDS, "EPOCH($0)"),
    "year": "EXTRACT(YEAR FROM DATE '1970-01-01' + CAST($0 AS INT))",
    "month": "EXTRACT(MONTH FROM DATE '1970-01-01' + CAST($0 AS INT))",
    "day": "EXTRACT(DAY FROM DATE '1970-01-01' + CAST($0 AS INT))",
    "day_of_year": "EXTRACT(DOY FROM DATE '1970-01-01' + CAST($0 AS INT))",
}

# Any column of SQLite's may hold text, such as '' and 'NA' after a CSV import, and CAST makes that 0.
# A comparison converts only text that spells a number.
_SQLITE_NUMBER = (
    "CASE $0 WHEN CAST($0 AS NUMERIC) THEN $0 + 0.0 "
    "ELSE CASE LOWER($0) WHEN 'inf' THEN 9e999 WHEN '-inf' THEN -9e999 END END"
)
_SQLITE_TRUTH = (
    "CASE WHEN $0 = CAST($0 AS NUMERIC) THEN CAST($0 AS REAL) <> 0 "
    "WHEN LOWER($0) IN ('true', 't') THEN TRUE WHEN LOWER($0) IN ('false', 'f') THEN FALSE END"
)
# SQLite's own functions round to the millisecond, so the fraction is taken off and added back.
# They also take a bare number for a Julian day, so the year's hyphen is looked for.
_SQLITE_SECONDS = (
    "CASE SUBSTR($0, 5, 1) WHEN '-' THEN "
    "STRFTIME('%s', SUBSTR($0, 1, 19) || LTRIM(SUBSTR($0, 20), '.0123456789')) "
    "+ CASE SUBSTR($0, 20, 1) WHEN '.' THEN CAST(SUBSTR($0, 20) AS REAL) ELSE 0.0 END END"
)
_OWN = {
    "duckdb": {"number_column": "$0::DOUBLE", "without_nan": "NULLIF($0, 'NaN')"},
    "sqlite": {
        "number_column": _SQLITE_NUMBER,
        "parse_double": _SQLITE_NUMBER,
        "truth_column": _SQLITE_TRUTH,
        "is_present": "CAST($0 AS TEXT) NOT IN ('nan', 'NaN', 'NA', '')",
        "digits": "PRINTF('%.15g', $0)",
        "without_nan": "$0",
        "infinity": "9e999",
        "remainder": "MOD($0, $1)",
        "least": "MIN($0, $1)",
        "greatest": "MAX($0, $1)",
        "date": "(JULIANDAY(SUBSTR($0, 1, 10) || ' 00:00') - 2440587.5)",
        "clock": _SQLITE_SECONDS,
        "instant": _SQLITE_SECONDS,
        "duration": _SQLITE_NUMBER,
        **{
            field: f"CAST(STRFTIME('%{letter}', $0 + 2440587.5) AS INTEGER)"
            for field, letter in {"year": "Y", "month": "m", "day": "d", "day_of_year": "j"}.items()
        },
    },
    "postgres": {
        # Clients are sent a real as its shortest digits, 0.1, where a cast gives 0.10000000149.
        "number_column": "$0::TEXT::FLOAT8",
        "without_nan": "NULLIF($0, 'NaN')",
        # Clients are sent a char(n) with its trailing spaces, which a cast drops.
        "padded_text": "CASE WHEN CONCAT($0) LIKE '% ' THEN CONCAT($0) ELSE CAST($0 AS TEXT) END",
        "parse_double": (
            "CASE WHEN CAST($0 AS TEXT) ~ "
            "'^ *[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?|Inf(inity)?) *$' "
            "THEN CAST(CAST($0 AS TEXT) AS DOUBLE PRECISION) END"
        ),
        "digits": "CAST(CAST($0 AS NUMERIC) AS TEXT)",
        "remainder": "($0 - $1 * TRUNC($0 / $1))",
        **dict.fromkeys(_IN_SECONDS, "CAST(EXTRACT(EPOCH FROM $0) AS DOUBLE PRECISION)"),
    },
    "spark": {
        "digits": "CAST(CAST(FORMAT_STRING('%.14e', $0) AS DOUBLE) AS STRING)",
        "floor": "CASE WHEN ABS($0) < 9e15 THEN CAST(FLOOR($0) AS DOUBLE) ELSE $0 END",
        "date": "CAST(UNIX_DATE(CAST($0 AS DATE)) AS DOUBLE)",
        "clock": (
            "(TIMESTAMPDIFF(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', "
            "CAST($0 AS TIMESTAMP_NTZ)) / 1e6)"
        ),
        "instant": "(UNIX_MICROS(CAST($0 AS TIMESTAMP)) / 1e6)",
        "duration": "CAST(CAST(CAST($0 AS INTERVAL SECOND) AS DECIMAL(25, 6)) AS DOUBLE)",
        **{
            field: f"{field.replace('_', '').upper()}(DATE_FROM_UNIX_DATE(CAST($0 AS INT)))"
            for field in ("year", "month", "day", "day_of_year")
        },
    },
}
_ARGUMENT = re.compile(r"\$([0-9])")
#: SQLite reads very large and very small constants inexactly. A power of two brings them in, exactly.
_SCALE = 2.0**300
#: A double holds every whole number of this many digits, and every power of ten up to this one. A decimal
#: within both is one division of two exact numbers, which every database rounds correctly.
_EXACT_DIGITS = 15
_EXACT_POWER = 22
#: SQLite may divide with 11 more bits and then round again. That is wrong only within 2**-11 of a step from
#: the middle between two doubles, so digits that lie within this many steps of a double are safe.
_SAFE_STEPS = 0.499


def _sqlite_digits(value: float) -> str:
    """The shortest digits, or 18 of them where SQLite might read those one bit out."""
    text = repr(value)
    step = math.ulp(math.nextafter(value, 0))
    is_near = abs(Fraction(text) - Fraction(value)) / Fraction(step) < _SAFE_STEPS
    has_exact_power = abs(int(Decimal(text).as_tuple().exponent)) <= _EXACT_POWER
    return text if is_near and has_exact_power else f"{value:.17e}"


class Dialect:
    """Writes names, constants and snippets for one database."""

    def __init__(self, name: str) -> None:
        self.name = match_choice("dialect", str(name).lower().replace("postgresql", "postgres"), _OWN)
        self._sqlglot = import_extra("sqlglot", "sql", "to_sql")
        self._snippets = dict(_OWN[self.name])
        # A level recurs in many splits, and sqlglot is slow to quote it.
        self.string = cache(self._string)
        self._columns: dict[str, str] = {}
        self.infinity = self("infinity")

    def __call__(self, snippet: str, *arguments: str) -> str:
        if snippet not in self._snippets:
            source = _ARGUMENT.sub(r"argument\1", _SNIPPETS[snippet])
            translated = self._sqlglot.transpile(source, read="duckdb", write=self.name)[0]
            self._snippets[snippet] = translated.replace("argument", "$")
        return _ARGUMENT.sub(lambda found: arguments[int(found[1])], self._snippets[snippet])

    def identifier(self, name: str) -> str:
        if "\0" in name or (self.name == "spark" and "${" in name):
            raise ValueError(f"The name {name!r} cannot be written in this SQL. Rename it, and refit.")
        # SQLite takes an unknown name in double quotes for text, but one in backticks for an error.
        quoting = "spark" if self.name == "sqlite" else self.name
        return str(self._sqlglot.exp.to_identifier(name or '""', quoted=True).sql(quoting))

    def column_name(self, name: str) -> str:
        twin = self._columns.setdefault(name.lower(), name)
        if twin != name and self.name != "postgres":
            raise ValueError(
                f"The columns {twin!r} and {name!r} differ only in case, which {self.name} ignores. "
                "Rename one, and refit."
            )
        return self.identifier(name)

    def _string(self, value: str) -> str:
        if "\0" in value:
            raise ValueError(f"SQL text cannot hold the NUL character in {value!r}. Remove it, and refit.")
        quoted = self._sqlglot.exp.Literal.string(value).sql(self.name)
        # Spark fills in ${...} before it parses, even inside quotes.
        return quoted.replace("${", r"$\u007b") if self.name == "spark" else quoted

    def literal(self, value: float) -> str:
        """A constant that the database reads as exactly this double."""
        if math.isnan(value):
            return self("double", "NULL")
        if value < 0:
            return f"(-{self.literal(-value)})"
        if math.isinf(value):
            return self.infinity
        text = repr(value + 0.0)
        if self.name == "postgres":
            return text  # It is a decimal either way, and is rounded correctly where a double is needed.
        if self.name != "sqlite":
            return text if "e" in text else text + "e0"  # Without an exponent it would be a decimal.
        if value and not 1e-200 < value < 1e200:
            scale = _SCALE if value > 1 else 1 / _SCALE
            return f"({self.literal(value / scale)} * {self.literal(scale)})"
        return _sqlite_digits(value + 0.0)

    def cut(self, value: float) -> str:
        """The same for a constant that is only compared with a double, and so may be of any type."""
        text = self.literal(abs(value))
        plain = text.removesuffix("e0").removesuffix(".0")
        is_short = plain.replace(".", "").isdecimal() and len(plain.replace(".", "")) <= _EXACT_DIGITS
        return "-" * (value < 0) + (plain if is_short else text)
