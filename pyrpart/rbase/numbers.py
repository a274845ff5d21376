"""R's rounding of numbers, and its ways of writing them. NaN stands for R's ``NA``."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import whole_number

#: The most significant digits that R prints.
MAX_DIGITS = 22
#: Enough digits to tell any two doubles apart.
ALL_DIGITS = 17
#: Up to this many digits R rounds in 80-bit arithmetic, and above it exactly.
_EXTENDED_DIGITS = 15
#: How many of a long vector's smallest numbers are tried as a sample that decides its layout.
_FEW = 8


def check_digits(digits: int) -> int:
    """``digits`` as an int, or an error if R could not print that many."""
    return whole_number("digits", digits, (1, MAX_DIGITS))


def to_extended(number: Fraction) -> Fraction:
    """Round to the 64 significant bits of x86's long double, ties to even."""
    power = Fraction(2) ** (number.numerator.bit_length() - number.denominator.bit_length())
    if abs(number) < power:
        power /= 2
    spacing = power / 2**63
    return round(number / spacing) * spacing


def _extended_shape(x: float, digits: int) -> tuple[int, int]:
    """``_shape`` with the errors that R's arithmetic adds when it scales ``x`` to a whole number."""
    shift = math.floor(math.log10(x)) - digits + 1
    if abs(shift) > 27:
        scaled = to_extended(Fraction(x) / to_extended(Fraction(10) ** shift))
    else:
        scale = Fraction(float(10 ** abs(shift)))
        scaled = to_extended(Fraction(x) * scale if shift < 0 else Fraction(x) / scale)
    if scaled < 10 ** (digits - 1):
        scaled = to_extended(scaled * 10)
        shift -= 1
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


def _special(x: float, nan: str = "NA") -> str:
    return nan if x != x else "Inf" if x > 0 else "-Inf"


@lru_cache(1024)
def _room(x: float, digits: int) -> tuple[int, int, int, int, int]:
    """The places that a number needs.

    They are those before and after the point if it is written out, then those of its sign, its digits and its
    exponent in scientific notation.
    """
    size = abs(x)
    power, needed = _shape(size, digits) if size else (0, 1)
    whole = power + 1 if power > 0 else 1
    if 0 < power <= MAX_DIGITS and needed == 1 and size < 10.0**power - 0.5 / 10 ** max(digits - power, 0):
        whole -= 1  # 99,999 to one digit is 1e+05, yet takes five places written out
    return (x < 0) + whole, needed - power - 1, x < 0, needed, 4 if -100 < power < 100 else 5


def _layout(numbers: list[float], digits: int, nsmall: int = 0) -> tuple[int, int, str]:
    """The width, the decimals and the narrower notation, "f" or "e", to show finite numbers to ``digits``."""
    rooms = [_room(x, digits) for x in numbers]
    left, right, sign, most, exponent = rooms[0] if len(rooms) == 1 else map(max, *rooms)
    scientific_width = sign + most + (most > 1) + exponent
    if left + max(right, 0) + (right > 0) > scientific_width:
        return scientific_width, most - 1, "e"
    right = max(right, nsmall)
    return left + right + (right > 0), right, "f"


def _format_many(numbers: Floats, digits: int, nsmall: int) -> list[str]:
    """Many finite numbers. Usually the extremes and those nearest 0 show that no other needs more room."""
    is_whole = (np.floor(numbers) == numbers).all()
    smallest = np.sort(np.abs(numbers[numbers != 0]))[:_FEW].tolist()
    few = [*smallest, float(numbers.min()), float(numbers.max())]
    width, decimals, notation = _layout(few, digits)
    if notation == "e":
        is_settled = decimals == digits - 1
    else:
        is_settled = is_whole or decimals >= digits - 1 - _shape(smallest[-1], ALL_DIGITS)[0]
    if nsmall or not is_settled:
        width, decimals, notation = _layout(few if is_settled else numbers.tolist(), digits, nsmall)
    pattern = f"%{width}.{decimals}{notation}\n"
    # Integers take a fraction of the time to write, and any of up to 15 digits is exact.
    if is_whole and pattern.endswith(".0f\n") and width < 16:
        pattern = f"%{width}d\n"
        numbers = numbers.astype(np.int64)
    return (pattern * len(numbers) % tuple(numbers.tolist())).splitlines()


def format_vector(
    values: Sequence[float] | Floats, digits: int = 7, nsmall: int = 0, nan: str = "NA"
) -> list[str]:
    """R's ``format()``: common decimals and a common width.

    >>> format_vector([1, 10.5, 1 / 3], digits=3)
    [' 1.000', '10.500', ' 0.333']
    """
    # Adding 0.0 turns -0.0 into 0.0.
    if len(values) > 4 * _FEW and np.isfinite(values).all():
        return _format_many(np.add(values, 0.0), digits, nsmall)
    numbers = [float(x) + 0.0 for x in values]
    finite = list(filter(math.isfinite, numbers))
    width, decimals, notation = _layout(finite or [0.0], digits, nsmall if finite else 0)
    if len(finite) < len(numbers):
        width = max(width, *(len(_special(x, nan)) for x in numbers if not math.isfinite(x)))
    pattern = f"%{width}.{decimals}{notation}"
    return [pattern % x if math.isfinite(x) else _special(x, nan).rjust(width) for x in numbers]


def format_number(x: float, digits: int = 7) -> str:
    """R's ``format()`` of one number.

    >>> format_number(100000), format_number(123456.789), format_number(0.00001234)
    ('1e+05', '123456.8', '1.234e-05')
    """
    return format_vector((x,), digits)[0]


def format_g(x: float, digits: int) -> str:
    """C's ``%g``, with R's words for values that are not finite.

    >>> format_g(123456.789, 4)
    '1.235e+05'
    """
    return f"{x:.{digits}g}" if math.isfinite(x) else _special(x)


def each_g(values: Floats, digits: int) -> list[str]:
    """Each number by itself, as C's ``%g`` writes it."""
    return [format_g(value, digits) for value in values.tolist()]


def as_character(x: float) -> str:
    """R's ``as.character()``, which shows up to 15 digits.

    >>> as_character(0.1 + 0.2), as_character(1e5), as_character(123456.0)
    ('0.3', '1e+05', '123456')
    """
    if -1e5 < x < 1e5 and x == int(x):
        return str(int(x))
    mantissa, e, exponent = format_number(x, 15).lstrip().partition("e")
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
