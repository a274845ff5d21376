"""Wrapping and measuring the text of labels."""

import math
import re
import textwrap
from dataclasses import dataclass
from functools import cache
from typing import Any

from pyrpart.plots.canvas import LITERAL, font_families

#: The size of ordinary text, in the units that a tree is laid out in.
EM = 10.0
#: A label longer than this many characters is cut short.
MAX_LABEL = 800

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")


@dataclass(frozen=True)
class Font:
    """A typeface at a size in layout units."""

    size: float = EM
    #: As in R: 1 plain, 2 bold, 3 italic, 4 both.
    face: int = 1
    family: str | None = None
    #: How the lines of one label line up: ``"left"``, ``"center"`` or ``"right"``.
    align: str = "center"

    def __post_init__(self) -> None:
        if self.face not in (1, 2, 3, 4):
            raise ValueError(f"A font is 1 (plain), 2 (bold), 3 (italic) or 4 (both), not {self.face!r}.")

    def keywords(self, text: str) -> dict[str, Any]:
        """The arguments of a matplotlib ``Text`` that shows ``text`` in this font."""
        return {
            "fontsize": self.size,
            "fontweight": "bold" if self.face in (2, 4) else "normal",
            "fontstyle": "italic" if self.face in (3, 4) else "normal",
            "fontfamily": font_families(self.family, text),
            "multialignment": self.align,
            **LITERAL,
        }


class Ruler:
    """Measures text on a figure of its own, so finely that hinting plays no part."""

    _ZOOM = 10

    def __init__(self) -> None:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        self._figure = Figure(figsize=(0.01, 0.01), dpi=72 * self._ZOOM)
        self._renderer = FigureCanvasAgg(self._figure).get_renderer()
        self._text = self._figure.text(0, 0, "")
        self.size = cache(self._size)

    def _size(self, text: str, font: Font) -> tuple[float, float]:
        """Width and height in layout units."""
        self._text.set_text(text)
        self._text.update(font.keywords(text))
        box = self._text.get_window_extent(self._renderer)
        return box.width / self._ZOOM, box.height / self._ZOOM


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
