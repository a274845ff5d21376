"""The order in which R sorts text in an English locale, whatever this machine's locale is.

It follows the Unicode collation algorithm: letters decide first, then accents, then case. Spaces,
punctuation and symbols come before digits, and digits before letters. Scripts other than Latin are
in code point order.
"""

import unicodedata
from collections.abc import Iterable
from functools import cache

_SIGNS = (
    "\t\n\v\f\r\x85\u2028\u2029 _-‐‒–—―,、;:!¡?¿.。·'‘’‚‹›\"“”„«»()[]{}§¶@*/\\&#%‰†‡•′`´¨^¯¸°©®←→↑↓"
    "+±÷×<=>¬|¦~−⁄√∞≈≤≥¤¢$£¥₩₪₫€₹₽0123456789"
)
_ALPHABET = "abcdeəɛfƒghiıjkĸlmnŋoɔpqrstŧuvwxyzʒþ"
_PRIMARY = {char: rank for rank, char in enumerate(_SIGNS + _ALPHABET, 1)}
#: Combining marks, lightest first.
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335"
#: Letters that sort as variants of others, though Unicode does not decompose them.
_VARIANTS = {
    "æ": "a\u036fe",
    "œ": "o\u036fe",
    "ß": "s\u036fs",
    "ð": "d\u036f",
    "đ": "d\u0335",
    "ħ": "h\u0335",
    "ł": "l\u0335",
    "ø": "o\u0338",
    "ς": "σ",
}


def _primary(char: str) -> str:
    """The weight of a base character, as text that compares in the right order."""
    if char.isdecimal():
        char = str(int(char))
    if char in _PRIMARY:
        return chr(_PRIMARY[char])
    if char.isalnum():
        return "\xff" + char
    # Other symbols go just before the currency signs.
    return chr(_PRIMARY["≥"]) + "\U0010ffff" + char


@cache
def _weights(char: str) -> tuple[str, str, str]:
    """A character's weights for letter, accent and case."""
    if char not in _PRIMARY and unicodedata.category(char) in ("Cc", "Cf"):
        return "", "", ""
    parts = char if char in _PRIMARY else unicodedata.normalize("NFKD", char)
    variant = parts != unicodedata.normalize("NFD", char) and char not in _PRIMARY
    letters = accents = cases = ""
    for part in parts:
        for piece in _VARIANTS.get(part.lower(), part.lower()):
            if unicodedata.combining(piece):
                accents += chr(2 + _ACCENTS.index(piece)) if piece in _ACCENTS else piece
            else:
                letters += _primary(piece)
                accents += "\x01"
                cases += chr(1 + 2 * part.isupper() + variant)
    return letters, accents, cases


_ASCII_LETTERS, _ASCII_CASES = (
    {code: _weights(chr(code))[level] or None for code in range(128)} for level in (0, 2)
)


def collation_key(text: str) -> tuple[str, str, str, str]:
    """A key that sorts text as R does.

    >>> sorted(["B", "a", "10", "9", "A", "_x"], key=collation_key)
    ['_x', '10', '9', 'a', 'A', 'B']
    """
    if text.isascii():
        letters = text.translate(_ASCII_LETTERS)
        return letters, "\x01" * len(letters), text.translate(_ASCII_CASES), text
    letters, accents, cases = map("".join, zip(*map(_weights, text), strict=True))
    return letters, accents, cases, text


def sort_text(texts: Iterable[str]) -> list[str]:
    """R's ``sort`` of text.

    >>> sort_text(["Z", "é", "b"])
    ['b', 'é', 'Z']
    """
    return sorted(texts, key=collation_key)
