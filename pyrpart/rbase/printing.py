"""R's console layout for text, vectors and matrices, at its defaults, and its ``abbreviate()``."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from string import ascii_lowercase

WIDTH = 80

#: The character that each letter stands for after a backslash.
ESCAPES = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\", strict=True))
_LETTERS = {char: letter for letter, char in ESCAPES.items()}
_SUSPECT = re.compile(r"[^ -\[\]-~]")


def _char_width(char: str) -> int:
    if unicodedata.category(char) in ("Mn", "Me", "Cf", "Cc") and char != "\xad":
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def display_width(text: str) -> int:
    """The columns that text takes in a terminal: two for a wide character, none for an accent.

    >>> display_width("größe"), display_width("年齢")
    (5, 4)
    """
    return len(text) if text.isascii() else sum(map(_char_width, text))


def _escaped(match: re.Match[str]) -> str:
    char = match[0]
    if char in _LETTERS:
        return "\\" + _LETTERS[char]
    if char.isascii():
        return f"\\{ord(char):03o}"
    return f"\\u{ord(char):04x}" if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char


def escape(text: str) -> str:
    """Text as R's ``print()`` shows it, with control characters and backslashes escaped."""
    return _SUSPECT.sub(_escaped, text)


def quote_text(text: str, mark: str = '"') -> str:
    """Text as an R string."""
    return mark + escape(text).replace(mark, "\\" + mark) + mark


def pad(text: str, width: int, right: bool = False) -> str:
    """Text filled with spaces to a display width, and set to the left or the ``right``."""
    fill = " " * (width - display_width(text))
    return fill + text if right else text + fill


def format_strings(texts: Iterable[str]) -> list[str]:
    """R's ``format()`` of text: each filled to the width of the widest, as measured when escaped."""
    texts = list(texts)
    if not _SUSPECT.search("".join(texts)):
        return aligned(texts)
    widths = [display_width(escape(text)) for text in texts]
    widest = max(widths)
    return [text + " " * (widest - width) for text, width in zip(texts, widths, strict=True)]


def aligned(texts: Sequence[str], right: bool = False) -> list[str]:
    """Each text filled to the display width of the widest."""
    if "".join(texts).isascii():
        return list(map(str.rjust if right else str.ljust, texts, repeat(max(map(len, texts), default=0))))
    width = max(map(display_width, texts), default=0)
    return [pad(text, width, right) for text in texts]


def vector_lines(items: Sequence[str]) -> list[str]:
    """A character vector as ``print(items, quote=FALSE)`` shows it.

    >>> vector_lines(["Age", "Start"])
    ['[1] Age   Start']
    """
    if not items:
        return ["character(0)"]
    cells = aligned([escape(item) for item in items])
    margin = len(str(len(cells))) + 2
    per_line = max(1, (WIDTH - margin) // (display_width(cells[0]) + 1))
    return [
        " ".join([f"[{start + 1}]".rjust(margin), *cells[start : start + per_line]])
        for start in range(0, len(cells), per_line)
    ]


def named_vector_lines(names: Sequence[str], values: Sequence[str]) -> list[str]:
    """Formatted values under their names, as R prints a named vector.

    >>> named_vector_lines(["Dip", "Test"], ["67", "20"])
    [' Dip Test ', '  67   20 ']
    """
    cells = aligned([*map(escape, names), *values], right=True)
    rows = cells[: len(names)], cells[len(names) :]
    per_line = max(1, WIDTH // (display_width(cells[0]) + 1))
    return [
        " ".join(row[start : start + per_line]) + " "
        for start in range(0, len(names), per_line)
        for row in rows
    ]


def matrix_lines(
    columns: Sequence[Sequence[str]], row_names: Sequence[str], column_names: Sequence[str]
) -> list[str]:
    """Columns from ``format_vector`` as R prints a matrix, in as many blocks as the width needs.

    >>> matrix_lines([["0.80", "0.01"], ["0", "1"]], ["1", "2"], ["CP", "nsplit"])
    ['    CP nsplit', '1 0.80      0', '2 0.01      1']
    """
    margin = aligned(["", *(map(escape, row_names) if _SUSPECT.search("".join(row_names)) else row_names)])
    blocks: list[list[Iterable[str]]] = []
    used = WIDTH
    for name, column in zip(map(escape, column_names), columns, strict=True):
        # The cells share one width, so a longer name needs the same fill before each.
        width = max(display_width(name), len(column[0]))
        fill = " " * (width - len(column[0]))
        if used + width + 1 >= WIDTH:
            blocks.append([margin])
            used = display_width(margin[0])
        blocks[-1].append([pad(name, width, right=True), *(map(fill.__add__, column) if fill else column)])
        used += width + 1
    return [line for block in blocks for line in map(" ".join, zip(*block, strict=True))]


def with_nan(texts: Sequence[str], is_nan: Sequence[bool]) -> list[str]:
    """Formatted numbers in which these gaps are R's NaN, the result of 0 / 0, rather than its NA."""
    return aligned(["NaN" if flag else text for text, flag in zip(texts, is_nan, strict=True)], right=True)


_VOWELS = "aeiouàáãäåèéêëìíîïòóôõöøùúûüāăąēĕėĘěĩīĭįıōŏőũūŭůűų"
#: What is dropped, in order, and whether only at the end of a word. None is any character.
_PASSES = (
    (_VOWELS, True),
    (_VOWELS, False),
    (ascii_lowercase, True),
    (ascii_lowercase, False),
    (None, False),
)


def _shorten(name: str, length: int) -> str:
    chars = list(name)
    spaces = sum(map(str.isspace, chars))
    for droppable, only_last in _PASSES:
        for i in range(len(chars) - 1, 0, -1):
            if len(chars) - spaces <= length:
                break
            last = i + 1 == len(chars) or chars[i + 1].isspace()
            inside = not (chars[i].isspace() or chars[i - 1].isspace())  # a word keeps its first letter
            if inside and (droppable is None or chars[i] in droppable) and (last or not only_last):
                del chars[i]
    short = "".join(chars)
    return "".join(short.split()) if len(short) > length else short


def abbreviate(names: Sequence[str], minlength: int = 4) -> list[str]:
    """Names cut to ``minlength`` characters, or to more where they would otherwise be alike.

    >>> abbreviate(["Compact", "Japan/USA", "Much better", "Van"], 3)
    ['Cmp', 'J/U', 'Mcb', 'Van']
    """
    if minlength <= 0:
        return [""] * len(names)
    trimmed = [name.strip(" ") for name in names]
    short = {name: name for name in trimmed}
    alike = list(short)
    while alike and minlength <= max(map(len, alike)):
        short.update({name: _shorten(name, minlength) for name in alike})
        uses = Counter(short.values())
        alike = [name for name in short if uses[short[name]] > 1]
        minlength += 1
    return [short[name] for name in trimmed]
