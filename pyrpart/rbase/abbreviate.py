"""R's ``abbreviate()``."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_lowercase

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
