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
from pyrpart.formula.columns.levels import as_text, from_codes, relabel
from pyrpart.formula.columns.vector import Vector, texts
from pyrpart.formula.expressions.argument_matching import function, offer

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


def _recased(x: Vector, change: Callable[[str], str]) -> Vector:
    """R never changes the length of text: the upper case of ß is ß."""
    return _each(x, lambda text: "".join(new if len(new := change(char)) == 1 else char for char in text))


offer("as.character", lambda x: as_text(x))
offer("toupper", lambda x: _recased(x, str.upper))
offer("tolower", lambda x: _recased(x, str.lower))
offer("trimws", lambda x: _each(x, lambda text: text.strip(" \t\r\n")))
offer("nchar", lambda x: _measure(x, "number", len))


@function("substr")
def substr(x: Vector, start: int, stop: int) -> Vector:
    return _each(x, lambda text: text[max(start, 1) - 1 : max(stop, 0)])


@function("substring", rows="text")
def substring(text: Vector, first: int, last: int = 10**6) -> Vector:
    return substr(text, first, last)


@function("startsWith")
def starts_with(x: Vector, prefix: str) -> Vector:
    return _measure(x, "logical", lambda text: text.startswith(prefix))


@function("endsWith")
def ends_with(x: Vector, suffix: str) -> Vector:
    return _measure(x, "logical", lambda text: text.endswith(suffix))


@function("grepl")
def grepl(
    pattern: str, x: Vector, ignore_case: bool = False, perl: bool = False, fixed: bool = False
) -> Vector:
    """As in R, a missing value does not match."""
    text = as_text(x)
    levels = text.levels
    found = [pattern in level for level in levels] if fixed else matches(pattern, levels, ignore_case, perl)
    return Vector("logical", text.per_level(found, missing=0))


@function("paste", rows="...")
def paste(*vectors: Vector, sep: str = " ") -> Vector:
    """As in R, a missing value becomes the text NA."""
    joined = texts([""])
    separator = ""
    for text in map(as_text, vectors):
        names = ("NA", *text.levels)
        codes, pairs = pd.factorize((joined.slots() - 1) * len(names) + text.slots())
        firsts, seconds = np.divmod(pairs, len(names))
        levels = [joined.levels[i] + separator + names[j] for i, j in zip(firsts, seconds, strict=True)]
        joined = from_codes("text", codes, levels)
        separator = sep
    return joined


offer("paste0", lambda *vectors: paste(*vectors, sep=""), rows="...")
