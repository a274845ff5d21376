"""How R writes names, levels, numbers and cuts: mostly as rpart.plot does, in pictures and rules alike."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from string import ascii_letters

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.checks import whole_number
from pyrpart.formula import Variable
from pyrpart.model.model import Model
from pyrpart.rbase.abbreviate import abbreviate
from pyrpart.rbase.numbers import MAX_DIGITS, format_g, format_number, format_vector, signif

#: The significant digits of R's labels and rules, unless it is told otherwise, and the most that it allows.
USUAL_DIGITS = 2
MOST_DIGITS = 8
CONSOLE_DIGITS = 7


@dataclass(frozen=True)
class Phrasing:
    """R's arguments for the wording of a condition."""

    digits: int
    #: Whether a cut gets more digits where it would mislead, as it does unless the user gave ``digits``.
    add_digits: bool
    varlen: int
    faclen: int
    roundint: bool
    clip_facs: bool
    facsep: str
    eq: str
    lt: str
    ge: str


def format_signif(values: Iterable[float], digits: int) -> list[str]:
    """R's ``format(signif(values, digits))``, which never shows more than 7 digits but in whole numbers."""
    return format_vector(np.array([signif(value, digits) for value in values]))


def each_g(values: Floats, digits: int) -> list[str]:
    """Each number by itself, as C's ``%g`` writes it."""
    return [format_g(value, digits) for value in values.tolist()]


def label_digits(digits: int | None) -> int:
    """The digits that labels use. A negative number asks for R's plain ``format()``, and 0 for seven."""
    if digits is None:
        return USUAL_DIGITS
    digits = whole_number("digits", digits, (-MAX_DIGITS, MAX_DIGITS))
    return max(-MOST_DIGITS, min(digits or CONSOLE_DIGITS, MOST_DIGITS))


def label_number(x: float, digits: int) -> str:
    """A number in a picture. Outside 0.001 to 9999 its exponent is a multiple of three.

    >>> label_number(15743.46, 2), label_number(15743.46, -2), label_number(0.0585, 2)
    ('16e+3', '15743', '0.059')
    """
    if digits < 0 or x == 0 or 0.001 <= abs(x) <= 9999 or not 1e-300 < abs(x) < math.inf:
        return format_number(x, abs(digits))
    exponent = 3 * (Decimal(str(x)).adjusted() // 3)
    if exponent > 0 and abs(x) == float(f"1e{exponent}"):
        exponent -= 3  # R writes a million as 1000e+3
    return f"{format_number(x / 10.0**exponent, digits)}e{exponent:+d}"


def shorten(names: Sequence[str], length: int) -> list[str]:
    """Distinct names in full (0), abbreviated (above 0), or cut as short as keeps them distinct (below 0).

    >>> shorten(["setosa", "versicolor", "virginica"], -1)
    ['se', 've', 'vi']
    """
    if length >= 0:
        return abbreviate(names, length) if length else list(names)
    distinct = len(set(names))
    keep = -length
    while len({name[:keep] for name in names}) < distinct:
        keep += 1
    return [name[:keep] for name in names]


def variable_names(fit: Model, variables: Ints, varlen: int) -> dict[int, str]:
    """Names that tell these variables apart, by position in ``fit.variables``."""
    used = list(dict.fromkeys(variables.tolist()))
    names = shorten([fit.variables[var].label for var in used], whole_number("varlen", varlen))
    return dict(zip(used, names, strict=True))


def level_lister(variable: Variable, faclen: int, facsep: str) -> Callable[[Sequence[int]], str]:
    """A function that lists the levels at some positions. ``faclen=1`` gives letters, run together."""
    faclen = whole_number("faclen", faclen)
    if faclen == 1 and len(variable.levels) > len(ascii_letters):
        raise ValueError(
            f"faclen=1 writes levels as letters, but {variable.label} has {len(variable.levels)} levels "
            f"and there are {len(ascii_letters)} letters. Use another faclen."
        )
    names = ascii_letters if faclen == 1 else shorten(variable.levels, faclen)
    separator = "" if faclen == 1 else facsep
    return lambda positions: separator.join(map(names.__getitem__, positions))


def is_flag(fit: Model, var: int, roundint: bool) -> bool:
    """Whether splits read ``x = 0`` and ``x = 1``: a logical, or a number that was only ever 0 or 1."""
    variable = fit.variables[var]
    return variable.kind == "logical" or (bool(roundint) and variable.binary and variable.kind == "number")


def whole_cut(cut: float) -> float:
    """The whole number that divides whole numbers as the cut does."""
    return float(np.ceil(cut)) + 0.0


def nudged(cut: float, place: int = 10) -> float:
    """A hair more than the cut, so that a final 5 rounds up: ``x < 12.5`` shows as ``x < 13``.

    The hair is 1 in this decimal ``place``, and shrinks with a cut below 1 so that it never shows.
    """
    if cut == 0 or not math.isfinite(cut):
        return cut
    return cut + 10.0 ** (min(math.floor(math.log10(abs(cut))), 0) - place)


def label_cut(variable: Variable, cut: float, roundint: bool) -> float:
    """The number that R rounds to make a cut's text."""
    return whole_cut(cut) if roundint and variable.whole else nudged(cut)


def long_cut(variable: Variable, cut: float, roundint: bool, digits: int) -> str:
    """A cut with more digits than R allows. Its nudge would show here, so there is none."""
    return format_number(whole_cut(cut) if roundint and variable.whole else cut, digits)


def first_rounding(x: float) -> float:
    """The ten digits that R keeps of a rule's number before it sorts and formats it."""
    return float(format_number(x, 10) if 1e10 <= abs(x) < 1e15 else f"{x:.10g}")
