"""R's regular expressions, matched in time proportional to the length of the text.

A pattern can come from a model file, and ``re`` can backtrack for years on one such as ``(a+)+$``. So ``re``
only tests single characters here, and an automaton follows every way through the pattern at once.
"""

import re
import string
from collections.abc import Callable, Collection
from functools import lru_cache

from pyrpart.errors import match_choice

#: The most characters in a pattern, and the most steps once its repeats are written out.
MAX_STEPS = 2000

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
_ANCHORS = {"$": r"\Z", r"\<": r"\b(?=\w)", r"\>": r"\b(?<=\w)"}
_COUNTS = {"*": "0,", "+": "1,", "?": "0,1"}
_TOKEN = re.compile(
    r"""(?P<refused> \(\?(?!:) | \\[0-9] | [*+?]\+ )
      | (?P<repeat> [*+?] | \{(?:[0-9]+,?|,)[0-9]*+\} ) \??
      | (?P<open> \((?:\?:)? )
      | \[ \^?+ \]?+ (?: \\. | \[:[a-z]+:\] | [^\]] )*+ \] | \\x\w\w | \\u\w{4} | \\. | .""",
    re.VERBOSE | re.DOTALL,
)

#: A step tests one character or one position, or else jumps by each of some offsets.
Steps = list[re.Pattern[str] | tuple[int, ...]]


def _check_size(size: int) -> None:
    if size > MAX_STEPS:
        raise re.error(f"it is longer than {MAX_STEPS:,} steps, with its repeats written out")


def _single(token: str, alphabet: Collection[str], flags: int) -> re.Pattern[str]:
    """The test of one character or position. A POSIX class becomes a list of its characters in use."""

    def spell(found: re.Match[str]) -> str:
        belongs = _CLASSES[match_choice("A class of characters", found[1], _CLASSES)]
        return re.escape("".join(filter(belongs, alphabet)))

    return re.compile(_ANCHORS.get(token) or re.sub(r"(?<!^)\[:([a-z]+):\]", spell, token), flags)


def _repeated(steps: Steps, repeat: str) -> Steps:
    low, comma, high = _COUNTS.get(repeat, repeat.strip("{}")).partition(",")
    least = int(low or 0)
    most = int(high) if high else least + len(comma)
    if most < least:
        raise re.error(f"the counts in {repeat} are in the wrong order")
    _check_size(most * max(len(steps), 1))
    optional: Steps = [*steps, (1, -len(steps))] if comma and not high else steps
    return steps * least + [(1, len(optional) + 1), *optional] * (most - least)


def _either(branches: list[list[Steps]]) -> Steps:
    """A choice of branches, each a sequence of pieces."""
    steps, *others = ([step for piece in branch for step in piece] for branch in branches)
    for other in others:
        steps = [(1, len(steps) + 2), *steps, (len(other) + 1,), *other]
    return steps


def _compile(pattern: str, alphabet: Collection[str], flags: int) -> Steps:
    _check_size(len(pattern))
    groups: list[list[list[Steps]]] = [[[]]]
    size = 0
    for token in _TOKEN.finditer(pattern):
        pieces = groups[-1][-1]
        if token["refused"]:
            raise re.error(f"{token[0]} starts a backreference, lookaround or other unsupported extension")
        if token["open"]:
            groups.append([[]])
        elif token[0] == "|":
            groups[-1].append([])
            size += 2
        elif token[0] == ")" and len(groups) > 1:
            group = _either(groups.pop())
            groups[-1][-1].append(group)
        elif token["repeat"] and pieces:
            once = pieces.pop()
            pieces.append(_repeated(once, token["repeat"]))
            size += len(pieces[-1]) - len(once)
        else:
            pieces.append([_single(token[0], alphabet, flags)])
            size += 1
        _check_size(size)
    if len(groups) > 1:
        raise re.error("a ) is missing")
    return _either(groups[0])


def _advance(steps: Steps, states: frozenset[int], before: str, char: str) -> frozenset[int] | None:
    """The steps that come after ``char``, which is empty at the end. ``None`` if the pattern has matched."""
    pending, seen = [0, *states], set()
    after: set[int] = set()
    while pending:
        at = pending.pop()
        if at == len(steps):
            return None
        if at in seen:
            continue
        seen.add(at)
        step = steps[at]
        if isinstance(step, tuple):
            pending += [at + offset for offset in step]
        elif found := step.match(before + char, len(before)):
            (after.add if found[0] else pending.append)(at + 1)
    return frozenset(after)


def matches(pattern: str, subjects: Collection[str], ignore_case: bool, perl: bool) -> list[bool]:
    """Whether the pattern occurs in each subject."""
    flags = re.IGNORECASE * (ignore_case or pattern.startswith("(?i)")) | re.DOTALL * (not perl)
    try:
        steps = _compile(pattern.removeprefix("(?i)"), set(string.printable).union(*subjects), flags)
    except re.error as error:
        raise ValueError(
            f"The pattern cannot be used: {error.msg}. "
            "For plain text add fixed = TRUE, or else compute a column first."
        ) from None

    @lru_cache(maxsize=max(1024, 1_000_000 // (len(steps) + 10)))
    def advance(states: frozenset[int], before: str, char: str) -> frozenset[int] | None:
        return _advance(steps, states, before, char)

    def search(text: str) -> bool:
        states: frozenset[int] = frozenset()
        before = ""
        for char in (*text, ""):
            if (after := advance(states, before, char)) is None:
                return True
            # Anchors ask only whether the last character was part of a word.
            states, before = after, "_" if char.isalnum() or char == "_" else " "
        return False

    return list(map(search, subjects))
