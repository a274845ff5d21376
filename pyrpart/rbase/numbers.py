"""R's rounding of numbers, and its ways of writing them. NaN stands for R's ``NA``."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import whole_number

#: The most significant digits that R prints.
MAX_DIGITS = 22
#: Up to this many digits R rounds in 80-bit arithmetic, and above it exactly.
_EXTENDED_DIGITS = 15
#: How many of a long vector's smallest numbers are tried as a sample that decides its layout.
_FEW = 8


class NumberLayout(NamedTuple):
    """How R writes a set of numbers so that they line up."""

    width: int
    decimals: int
    scientific: bool


def check_digits(digits: int) -> int:
    """``digits`` as an int, or an error if R could not print that many."""
    return whole_number("digits", digits, (1, MAX_DIGITS))


def _extended(value: Fraction) -> Fraction:
    """A positive value rounded to the 64-bit significand of x86's long double."""
    scale = Fraction(2) ** (64 - value.numerator.bit_length() + value.denominator.bit_length())
    if value * scale >= 1 << 64:
        scale /= 2
    return round(value * scale) / scale


def _extended_shape(x: float, digits: int) -> tuple[int, int]:
    """``_shape`` with the errors that R's arithmetic adds when it scales ``x`` to a whole number."""
    shift = math.floor(math.log10(x)) - digits + 1
    if abs(shift) > 27:
        scaled = _extended(Fraction(x) / _extended(Fraction(10) ** shift))
    else:
        scale = Fraction(float(10 ** abs(shift)))
        scaled = _extended(Fraction(x) * scale if shift < 0 else Fraction(x) / scale)
    if scaled < 10 ** (digits - 1):
        scaled = _extended(scaled * 10)
        shift = shift - 1
    rounded = str(round(scaled))
    return shift + len(rounded) - 1, len(rounded.rstrip("0"))


def _shape(x: float, digits: int) -> tuple[int, int]:
    """The power of ten and the significant digits that a positive ``x`` needs, given at most ``digits``."""
    if digits <= _EXTENDED_DIGITS:
        # R's errors show only very near a tie, or where it scales by an inexact double, from 1e23 to 1e27.
        text = f"{x:.17e}"
        near_tie = text[digits + 1] == "5" and not text[digits + 2 : 19].strip("0")
        if near_tie or 22 <= abs(int(text[20:]) - digits + 1) <= 28:
            return _extended_shape(x, digits)
    mantissa, _, exponent = f"{x:#.{digits - 1}e}".partition("e")
    return int(exponent), len(mantissa.rstrip("0")) - 1


def _special(x: float) -> str:
    return "NA" if x != x else "Inf" if x > 0 else "-Inf"


def layout_of(values: Iterable[float], digits: int = 7, nsmall: int = 0) -> NumberLayout:
    """The narrower of fixed and scientific notation that shows each value to ``digits`` digits."""
    left = most = 1
    right = negative = special = 0
    exponent_width = 4
    finite = False
    for x in values:
        if not math.isfinite(x):
            special = max(special, len(_special(x)))
            continue
        finite = True
        if x == 0:
            continue
        size = abs(x)
        power, needed = _shape(size, digits)
        whole = power + 1 if power > 0 else 1
        if (
            0 < power <= MAX_DIGITS
            and needed == 1
            and size < 10.0**power - 0.5 / 10 ** max(digits - power, 0)
        ):
            whole -= 1  # 99,999 to one digit is 1e+05, yet takes five places written out
        if x < 0:
            negative = 1
            whole = whole + 1
        if whole > left:
            left = whole
        if needed - power - 1 > right:
            right = needed - power - 1
        if needed > most:
            most = needed
        if not -100 < power < 100:
            exponent_width = 5
    if not finite:
        return NumberLayout(special, 0, False)
    scientific_width = negative + most + (most > 1) + exponent_width
    if left + right + (right > 0) > scientific_width:
        return NumberLayout(max(scientific_width, special), most - 1, True)
    right = max(right, nsmall)
    return NumberLayout(max(left + right + (right > 0), special), right, False)


def _pattern(layout: NumberLayout, trim: bool) -> str:
    return f"%{'' if trim else layout.width}.{layout.decimals}{'e' if layout.scientific else 'f'}"


def _long_layout(numbers: Floats, digits: int, nsmall: int) -> NumberLayout:
    """``layout_of`` for many finite numbers, where usually the extremes are enough."""
    sizes = np.sort(np.abs(numbers[numbers != 0]))[:_FEW].tolist()
    few = [*sizes, float(numbers.min()), float(numbers.max())]
    layout = layout_of(few, digits)
    if layout.scientific:
        settled = layout.decimals == digits - 1
    else:
        settled = not sizes or layout.decimals >= digits - 1 - _shape(sizes[-1], 17)[0] or _are_whole(numbers)
    if not settled:
        return layout_of(numbers.tolist(), digits, nsmall)
    return layout_of(few, digits, nsmall) if nsmall else layout


def _are_whole(numbers: Floats) -> bool:
    return bool((np.floor(numbers) == numbers).all())


def _format_long(numbers: Floats, digits: int, nsmall: int, trim: bool) -> list[str]:
    """Many finite numbers, written by one use of ``%``. Integers take a fraction of the time."""
    layout = _long_layout(numbers, digits, nsmall)
    pattern = _pattern(layout, trim)
    items = numbers + 0.0
    if pattern.endswith(".0f") and layout.width < 16 and _are_whole(numbers):
        pattern = pattern.replace(".0f", "d")
        items = numbers.astype(np.int64)
    return ("\n".join([pattern] * len(items)) % tuple(items.tolist())).split("\n")


def format_vector(values: Iterable[float], digits: int = 7, nsmall: int = 0, trim: bool = False) -> list[str]:
    """R's ``format()``: common decimals and, unless ``trim``, a common width.

    >>> format_vector([1, 10.5, 1 / 3], digits=3)
    [' 1.000', '10.500', ' 0.333']
    """
    # Adding 0.0 turns -0.0 into 0.0.
    if isinstance(values, np.ndarray) and len(values) > 4 * _FEW and np.isfinite(values).all():
        return _format_long(values, digits, nsmall, trim)
    numbers = [float(x) + 0.0 for x in values]
    layout = layout_of(numbers, digits, nsmall)
    pattern = _pattern(layout, trim)
    width = 0 if trim else layout.width
    return [pattern % x if math.isfinite(x) else _special(x).rjust(width) for x in numbers]


def format_number(x: float, digits: int = 7, nsmall: int = 0) -> str:
    """R's ``format()`` of one number.

    >>> format_number(100000), format_number(123456.789), format_number(0.00001234)
    ('1e+05', '123456.8', '1.234e-05')
    """
    return format_vector((x,), digits, nsmall)[0]


def format_g(x: float, digits: int) -> str:
    """C's ``%g``, with R's words for values that are not finite.

    >>> format_g(123456.789, 4)
    '1.235e+05'
    """
    return f"{x:.{digits}g}" if math.isfinite(x) else _special(x)


def as_character(x: float) -> str:
    """R's ``as.character()``, which shows up to 15 digits.

    >>> as_character(0.1 + 0.2), as_character(1e5), as_character(123456.0)
    ('0.3', '1e+05', '123456')
    """
    if -1e5 < x < 1e5 and x == int(x):
        return str(int(x))
    mantissa, e, exponent = format_vector((x,), 15, trim=True)[0].partition("e")
    return mantissa.rstrip("0").rstrip(".") + e + exponent if e else mantissa


@cache
def _power_of_ten(n: int) -> float:
    """``10**n`` by repeated squaring, whose rounding past 1e22 shows in R's results."""
    result = 1.0
    square = 10.0
    for bit in reversed(f"{abs(n):b}"):
        if bit == "1":
            result *= square
        square *= square
    return result if n >= 0 else 1 / result


def signif(x: float, digits: int = 6) -> float:
    """R's ``signif()``, which scales by a power of ten and rounds half to even.

    >>> signif(123456, 2), signif(0.15, 1)
    (120000.0, 0.2)
    """
    if x == 0 or not math.isfinite(x) or digits > MAX_DIGITS:
        return x
    x = float(x)
    digits = max(digits, 1)
    shift = digits - 1 - math.floor(math.log10(abs(x)))
    if shift > 308 or abs(x) > 1e306:
        return float(f"{x:.{digits - 1}e}")
    scale = _power_of_ten(abs(shift))
    return round(x * scale) / scale if shift > 0 else round(x / scale) * scale


def r_round(x: float, digits: int = 0) -> float:
    """R's ``round()``: the nearer of the two candidates as doubles, and the even one on a tie.

    >>> r_round(2.5), r_round(0.15, 1), r_round(0.25, 1), r_round(1234.5, -2)
    (2.0, 0.1, 0.2, 1200.0)
    """
    if x == 0 or not math.isfinite(x):
        return x
    if digits == 0:
        return math.copysign(round(x), x)
    size = abs(float(x))
    if digits + (math.frexp(size)[1] - 0.5) * math.log10(2) > 15:
        return x
    if abs(digits) > 308:
        return round(x, digits)
    scale = _power_of_ten(digits)
    steps = math.floor(size * scale)
    down = steps / scale
    up = math.ceil(size * scale) / scale
    nearer_down = size - down < up - size or (size - down == up - size and steps % 2 == 0)
    return math.copysign(down if nearer_down else up, x)
