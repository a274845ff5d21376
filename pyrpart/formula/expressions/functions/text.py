"""Functions of text, and R's regular expressions. Each works on the distinct values only.

A pattern can come from a model file, and ``re`` can backtrack for years on one such as ``(a+)+$``. So
Rust's ``regex`` does the matching, through pydantic-core. RE2 would not do: its letters and word boundaries
are ASCII, and R's are not.
"""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from pyrpart.common.errors import match_choice
from pyrpart.formula.columns.levels import as_text, relabel
from pyrpart.formula.columns.vector import Vector, numbers, texts
from pyrpart.formula.expressions.functions.argument_matching import function, option

MAX_PATTERN_LENGTH = 2000

#: POSIX's classes of characters, as in ``[[:alpha:]]``. Rust's own are ASCII.
_CLASSES = {
    "alpha": r"\p{L}",
    "digit": "0-9",
    "xdigit": "0-9A-Fa-f",
    "alnum": r"\p{L}\p{N}",
    "upper": r"\p{Uppercase}",
    "lower": r"\p{Lowercase}",
    "space": r"\s",
    "blank": r" \t",
    "punct": r"\p{P}\p{S}",
    "print": r"[^\p{C}]",
    "graph": r"[^\p{C}\s]",
    "cntrl": r"\p{Cc}",
}
_TOKEN = re.compile(
    r"""(?P<opening> \[ \^?+ ) (?P<members> \]?+ (?: \\. | \[:[a-z]+:\] | [^\]] )*+ ) \]
      | \{ (?P<counts> [0-9]+,?[0-9]*+ | ,[0-9]*+ ) \}
      | (?P<possessive> [*+?]\+ )
      | \\[pP]\{\w+\} | \\. | .""",
    re.VERBOSE | re.DOTALL,
)
_MEMBER = re.compile(r"\[:(?P<name>[a-z]+):\]|\\.|(?P<sign>[][&~]|(?<=-)-|-(?=-\Z))", re.DOTALL)
#: Where Rust's spelling of a token is not R's.
_RESPELT = {"{": r"\{", r"\Z": r"\z"}


def _member(found: re.Match[str]) -> str:
    """Between brackets, Rust has nested sets and set operators where R has plain characters."""
    if found["name"]:
        return _CLASSES[match_choice("A class of characters", found["name"], _CLASSES)]
    return "\\" + found[0] if found["sign"] else found[0]


def _token(found: re.Match[str]) -> str:
    if found["possessive"]:
        raise _refusal(f"the possessive repeat {found[0]} is not supported")
    if found["opening"]:
        return f"{found['opening']}{_MEMBER.sub(_member, found['members'])}]"
    if found["counts"]:
        return f"{{0{found['counts']}}}"
    return _RESPELT.get(found[0], found[0])


def _refusal(reason: str) -> ValueError:
    return ValueError(
        f"The pattern cannot be used: {reason}. "
        "For plain text add fixed = TRUE, or else compute a column first."
    )


def matches(pattern: str, subjects: Iterable[str], ignore_case: bool, perl: bool) -> list[bool]:
    """Whether the pattern occurs in each subject."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    if len(pattern) > MAX_PATTERN_LENGTH:
        raise _refusal(f"it is longer than {MAX_PATTERN_LENGTH:,} characters")
    # Only without `perl` does R's dot match a line break.
    flags = "(?i)" * ignore_case + "(?s)" * (not perl)
    schema = core_schema.str_schema(pattern=flags + _TOKEN.sub(_token, pattern), regex_engine="rust-regex")
    try:
        has_match = SchemaValidator(schema).isinstance_python
    except SchemaError as error:
        raise _refusal(str(error).splitlines()[-1].rpartition("rror: ")[2].rstrip(".")) from None
    return [has_match(subject) for subject in subjects]


def _each(x: Vector, change: Callable[[str], str]) -> Vector:
    text = as_text(x)
    return relabel(text, [change(level) for level in text.levels], "text")


def _measure(x: Vector, kind: str, run: Callable[[str], float]) -> Vector:
    text = as_text(x)
    return Vector(kind, text.per_level([run(level) for level in text.levels]))


def _letter_by_letter(change: Callable[[str], str]) -> Callable[[str], str]:
    """R never changes the length of text: the upper case of ß is ß."""
    return lambda text: "".join(new if len(new := change(char)) == 1 else char for char in text)


@function("as.character")
def as_character(x: Vector) -> Vector:
    return as_text(x)


@function("toupper")
def toupper(x: Vector) -> Vector:
    return _each(x, _letter_by_letter(str.upper))


@function("tolower")
def tolower(x: Vector) -> Vector:
    return _each(x, _letter_by_letter(str.lower))


@function("trimws")
def trimws(x: Vector) -> Vector:
    return _each(x, lambda text: text.strip(" \t\r\n"))


@function("substr")
def substr(x: Vector, start: Vector, stop: Vector) -> Vector:
    part = slice(max(option(start, 0), 1) - 1, max(option(stop, 0), 0))
    return _each(x, lambda text: text[part])


@function("substring", rows="text")
def substring(text: Vector, first: Vector, last: Vector | None = None) -> Vector:
    return substr(text, first, numbers(10**6) if last is None else last)


@function("nchar")
def nchar(x: Vector) -> Vector:
    return _measure(x, "number", len)


@function("startsWith")
def starts_with(x: Vector, prefix: Vector) -> Vector:
    wanted = option(prefix, "")
    return _measure(x, "logical", lambda text: text.startswith(wanted))


@function("endsWith")
def ends_with(x: Vector, suffix: Vector) -> Vector:
    wanted = option(suffix, "")
    return _measure(x, "logical", lambda text: text.endswith(wanted))


@function("grepl")
def grepl(
    pattern: Vector,
    x: Vector,
    ignore_case: Vector | None = None,
    perl: Vector | None = None,
    fixed: Vector | None = None,
) -> Vector:
    """As in R, a missing value does not match."""
    text = as_text(x)
    wanted = option(pattern, "")
    if option(fixed, False):
        found = [wanted in level for level in text.levels]
    else:
        found = matches(wanted, text.levels, option(ignore_case, False), option(perl, False))
    return Vector("logical", text.per_level(found, missing=0))


@function("paste", rows="...")
def paste(*vectors: Vector, sep: Vector | None = None) -> Vector:
    """As in R, a missing value becomes the text NA."""
    joined = texts([""])
    separator = ""
    for text in map(as_text, vectors):
        names = ("NA", *text.levels)
        codes, pairs = pd.factorize((joined.slots() - 1) * len(names) + text.slots())
        firsts, seconds = np.divmod(pairs, len(names))
        levels = [joined.levels[i] + separator + names[j] for i, j in zip(firsts, seconds, strict=True)]
        joined = relabel(Vector("text", codes + 1), levels, "text")
        separator = option(sep, " ")
    return joined


@function("paste0", rows="...")
def paste0(*vectors: Vector) -> Vector:
    return paste(*vectors, sep=texts([""]))
