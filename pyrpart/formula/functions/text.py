"""Functions of text. Each works on the distinct values only."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pyrpart.formula.functions.patterns import matches
from pyrpart.formula.functions.registry import function, option
from pyrpart.formula.levels import as_text, relabel
from pyrpart.formula.vector import Vector, numbers, texts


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
