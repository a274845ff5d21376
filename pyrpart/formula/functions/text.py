"""Functions of text. Each works on the distinct values only."""

import re
import string
from collections.abc import Callable

import numpy as np
import pandas as pd

from pyrpart.errors import match_choice
from pyrpart.formula.functions.registry import function, option
from pyrpart.formula.levels import as_text, relabel
from pyrpart.formula.vector import Vector, numbers, texts

#: POSIX's classes of characters, as in ``[[:alpha:]]``.
_CLASSES: dict[str, Callable[[str], bool]] = {
    "alpha": str.isalpha,
    "digit": string.digits.__contains__,
    "xdigit": string.hexdigits.__contains__,
    "alnum": str.isalnum,
    "upper": str.isupper,
    "lower": str.islower,
    "space": str.isspace,
    "blank": " \t".__contains__,
    "punct": lambda char: char.isprintable() and not (char.isalnum() or char.isspace()),
    "print": str.isprintable,
}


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


def _python_pattern(pattern: str, subjects: tuple[str, ...]) -> str:
    """R's regular expression for ``re``. A POSIX class becomes a list of its characters in use."""

    def translate(found: re.Match[str]) -> str:
        if not found[1]:
            return {"\\<": r"\b(?=\w)", "\\>": r"\b(?<=\w)"}.get(found[0], found[0])
        belongs = _CLASSES[match_choice("A class of characters", found[1], _CLASSES)]
        return re.escape("".join(filter(belongs, set("".join(subjects) + string.printable))))

    return re.sub(r"\\.|(?<!^)\[:([a-z]+):\]", translate, pattern)


@function("grepl")
def grepl(
    pattern: Vector,
    x: Vector,
    ignore_case: Vector | None = None,
    perl: Vector | None = None,
    fixed: Vector | None = None,
) -> Vector:
    """As in R, a missing value does not match."""
    text, wanted, is_fixed = as_text(x), option(pattern, ""), option(fixed, False)
    flags = re.IGNORECASE if option(ignore_case, False) and not is_fixed else re.NOFLAG
    try:
        search = re.compile(
            re.escape(wanted) if is_fixed else _python_pattern(wanted, text.levels), flags
        ).search
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"The pattern cannot be read: {error}. For plain text add fixed = TRUE.") from None
    return Vector("logical", text.per_level([bool(search(level)) for level in text.levels], missing=0))


@function("paste", rows="...")
def paste(*vectors: Vector, sep: Vector | None = None) -> Vector:
    """As in R, a missing value becomes the text NA."""
    joined, separator = texts([""]), ""
    for text in map(as_text, vectors):
        names = ("NA", *text.levels)
        codes, pairs = pd.factorize((joined.slots() - 1) * len(names) + text.slots())
        firsts, seconds = np.divmod(pairs, len(names))
        levels = [joined.levels[i] + separator + names[j] for i, j in zip(firsts, seconds, strict=True)]
        joined, separator = relabel(Vector("text", codes + 1), levels, "text"), option(sep, " ")
    return joined


@function("paste0", rows="...")
def paste0(*vectors: Vector) -> Vector:
    return paste(*vectors, sep=texts([""]))
