"""R's regular expressions, matched in time proportional to the length of the text.

A pattern can come from a model file, and ``re`` can backtrack for years on one such as ``(a+)+$``. So
Rust's ``regex`` does the matching, through pydantic-core. RE2 would not do: its letters and word boundaries
are ASCII, and R's are not.
"""

import re
from collections.abc import Iterable

from pyrpart.errors import match_choice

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
