"""The text of labels: its fonts, its measurements, and its wrapping."""

import math
import re
import textwrap
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pyrpart.common.errors import suggestion, warn

if TYPE_CHECKING:
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path

#: Keywords that stop matplotlib from reading ``$`` and ``_`` in users' text as mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
#: The size of ordinary text, in the units that a tree is laid out in.
EM = 10.0
#: A label longer than this many characters is cut short.
MAX_LABEL = 800

#: For a size of 1: the least height of a line above its baseline, and the space between lines. They are
#: those of matplotlib's own font.
_ASCENT = 0.76
_LEADING = 0.2
#: How many lines of text are remembered: enough for the largest picture.
_REMEMBERED = 4096
#: The weight and the style of each of R's fonts.
_FACES = {1: ("normal", "normal"), 2: ("bold", "normal"), 3: ("normal", "italic"), 4: ("bold", "italic")}
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")

#: Fonts of Windows, macOS and Linux for the scripts of Asia, which matplotlib's own font lacks.
_ASIAN_FONTS = (
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "PingFang SC",
    "Hiragino Sans GB",
    "Apple SD Gothic Neo",
    "Arial Unicode MS",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "Nirmala UI",
    "Leelawadee UI",
)
#: Where those scripts are in Unicode.
_ASIAN = re.compile("[\u0900-\u1cff\u2e80-\U0010ffff]")
_R_FAMILIES = {"sans": "sans-serif", "mono": "monospace"}
#: Hebrew, Arabic and the other scripts that run from right to left.
RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
#: A negative number, an exponent or a date, whose parts would change places among such letters.
_SIGNED = re.compile(r"(?<![\w\u202a])-\.?\d[\d.]*(e[-+]\d+)?|(?<![\w.\u202a-])\d[\d.]*(e[-+]\d+|-\d\d-\d\d)")


def font_families(family: str | None, text: str) -> list[str]:
    """The fonts for some text. Matplotlib takes each character from the first that has it."""
    from matplotlib import font_manager, rcParams

    families = list(rcParams["font.family"])
    if family:
        wanted = [_R_FAMILIES.get(family, family)]
        try:
            font_manager.findfont(font_manager.FontProperties(family=wanted), fallback_to_default=False)
            families = wanted + [name for name in families if name not in wanted]
        except ValueError:
            hint = suggestion(family, font_manager.get_font_names())
            warn(f"The font {family!r} is not installed, so pictures use the default one.{hint}")
    if letters := _ASIAN.findall(text):
        # A letter's name starts with that of its script, after which the Noto fonts are named.
        noto = sorted({f"Noto Sans {unicodedata.name(each, '?').split()[0].title()}" for each in letters})
        installed = font_manager.get_font_names()
        families += [name for name in (*noto, *_ASIAN_FONTS) if name in installed]
    return families


def in_reading_order(text: str) -> str:
    """Text in which -5 stays -5 beside Hebrew or Arabic, by Unicode's invisible marks for left to right."""
    return _SIGNED.sub("\u202a\\g<0>\u202c", text) if re.search(f"[{RIGHT_TO_LEFT}]", text) else text


class Typeface(NamedTuple):
    """A font at no particular size. Matplotlib searches all the installed fonts anew for each size."""

    families: tuple[str, ...]
    weight: Any
    style: Any
    #: The fonts that a family such as ``"serif"`` stands for, so that a change of them is not overlooked.
    meanings: tuple[str, ...]

    @property
    def properties(self) -> "FontProperties":
        from matplotlib.font_manager import FontProperties

        return FontProperties(family=list(self.families), style=self.style, weight=self.weight, size=EM)


def typeface(families: list[str], weight: Any, style: Any) -> Typeface:
    from matplotlib import rcParams

    settings: Any = rcParams
    meanings = tuple(name for each in families for name in settings.get(f"font.{each}", ()))
    return Typeface(tuple(families), weight, style, meanings)


@dataclass(frozen=True)
class Font:
    """A typeface at a size in layout units."""

    size: float = EM
    face: int = 1
    family: str | None = None
    #: How the lines of one label line up: ``"left"`` or ``"center"``.
    align: str = "center"

    def __post_init__(self) -> None:
        if self.face not in (1, 2, 3, 4):
            raise ValueError(f"A font is 1 (plain), 2 (bold), 3 (italic) or 4 (both), not {self.face!r}.")

    def keywords(self, text: str) -> dict[str, Any]:
        """The arguments of a matplotlib ``Text`` that shows ``text`` in this font."""
        weight, style = _FACES[self.face]
        font = {"size": self.size, "weight": weight, "style": style, "multialignment": self.align}
        return {**font, "family": font_families(self.family, text), **LITERAL}

    def measure(self, text: str) -> tuple[float, float]:
        """The width and the height of some text, in layout units."""
        width, height, _ = typeset(text, typeface(font_families(self.family, text), *_FACES[self.face]))
        return width * self.size, height * self.size


@lru_cache(_REMEMBERED)
def _extent(line: str, face: Typeface) -> tuple[float, float, float]:
    """A line's width, and its reach above and below the baseline."""
    from matplotlib.textpath import text_to_path

    found = text_to_path.get_text_width_height_descent(line, face.properties, False) if line else (0, 0, 0)
    width, height, descent = (each / EM for each in found)
    return width, max(height - descent, _ASCENT), max(descent, 1 - _ASCENT)


@lru_cache(_REMEMBERED)
def outline(line: str, face: Typeface) -> "Path":
    """The shapes of a line's letters for a size of 1, from the start of its baseline."""
    from matplotlib.path import Path
    from matplotlib.textpath import text_to_path

    vertices, codes = text_to_path.get_text_path(face.properties, line)
    return Path(np.reshape(vertices, (-1, 2)) / text_to_path.FONT_SCALE, codes if len(codes) else None)


def typeset(text: str, face: Typeface) -> tuple[float, float, list[tuple[str, float, float]]]:
    """For a size of 1: the width, the height, and each line with its width and the depth of its baseline.

    There is no hinting, so that the text's shape is the same at every size and in every kind of file.
    """
    parts = text.split("\n")
    leading = _LEADING * (len(parts) > 1)
    lines = []
    height = 0.0
    for line in parts:
        width, ascent, descent = _extent(line, face)
        lines.append((line, width, height + leading / 2 + ascent))
        height += leading + ascent + descent
    return max(width for _, width, _ in lines), height, lines


def wrapped(text: str, width: int, separator: str = ",") -> str:
    """Break lines of more than ``width`` characters, after a ``separator`` where there is one.

    A very long text gets longer lines, so that it does not become a tower. A ``width`` of 0 breaks nothing.

    >>> print(wrapped("Country = Brazil,France,Japan,Korea", 18))
    Country = Brazil,
    France,Japan,Korea
    """
    text = _cut_short(_CONTROLS.sub(" ", text), separator)
    if not width:
        return text
    return "\n".join(
        piece
        for line in text.split("\n")
        for piece in _broken(line, max(width, math.isqrt(4 * len(line))), separator)
    )


def _cut_short(text: str, separator: str) -> str:
    if len(text) <= MAX_LABEL:
        return text
    head = text[:MAX_LABEL].rpartition(separator)[0] if separator else ""
    if not head:
        return text[:MAX_LABEL] + "…"
    return f"{head}{separator}… {text.count(separator, len(head))} more"


def _broken(line: str, width: int, separator: str) -> list[str]:
    if len(line) <= width:
        return [line]
    items = re.split(f"(?<={re.escape(separator)})", line) if separator else [line]
    # A little overhang reads better than a break inside a name.
    longest = max(width * 3 // 2, 24)
    if len(items[0]) > longest:
        items[:1] = re.split("(?<= = )", items[0], maxsplit=1)
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) <= width:
            lines[-1] += item
        else:
            lines += textwrap.wrap(item, longest, break_on_hyphens=False) if len(item) > longest else [item]
    return [line.rstrip() for line in lines] or [""]


def folded(name: str, width: int, lines: int = 2) -> str:
    """A variable's name or label on a few lines of about ``width`` characters.

    >>> print(folded("Should abortion be banned?", 16))
    Should abortion
    be banned?
    """
    # The last words of a line may not fit, so the lines hold a little less than their full length.
    return textwrap.fill(shortened(name, width * lines - 6 * (lines - 1)), width, break_on_hyphens=False)


def shortened(name: str, length: int) -> str:
    """A name on one line of at most ``length`` characters, with its middle left out if need be.

    >>> shortened("years_in_current_job", 12)
    'years_…t_job'
    """
    name = _CONTROLS.sub(" ", name).replace("\n", " ")
    return name if len(name) <= length else f"{name[: length // 2]}…{name[-((length - 1) // 2) :]}"
