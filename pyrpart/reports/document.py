"""What a report says, apart from how any form shows it. No text here holds markup."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Word's XML cannot hold these characters, UTF-8 cannot hold half a surrogate pair, and TeX stops at some.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
#: The characters that fit across a page in a table's font, and those that a column's margins take.
_PAGE_CHARACTERS = 104
_MARGINS = 3
#: A column of text may be squeezed to this many characters, if its words allow.
_NARROWEST = 8
#: In inches: the width of the text on A4 with margins of 20 mm, which fits US Letter too, and the tallest
#: picture that leaves room on its page for some text.
PAGE_WIDTH = 170 / 25.4
_TALLEST = 5.0
#: A table with no more rows than this is not split between pages.
_SHORT_TABLE = 15


class Strong(str):
    """Words in bold."""


class Joint(str):
    """The word between two conditions of a rule, set apart from the users' own words."""


#: Plain text, or runs of it of which some are ``Strong`` or a ``Joint``.
Text = str | Sequence[str]


def runs(text: Text) -> list[str]:
    """The runs of a text, each of its own class, with a mark for any character that cannot be shown."""
    pieces = [text] if isinstance(text, str) else text
    return [type(piece)(_UNPRINTABLE.sub("\ufffd", piece)) for piece in pieces if piece]


def plain(text: Text) -> str:
    return "".join(runs(text))


@dataclass(frozen=True)
class Heading:
    text: str
    #: 1 for a section, and 2 within one.
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    #: A newline in it breaks the line.
    text: Text
    style: Literal["body", "note", "caution"] = "body"


@dataclass(frozen=True)
class Code:
    """Lines in a fixed-width font."""

    text: str


class Tile(NamedTuple):
    value: str
    label: str
    detail: str


@dataclass(frozen=True)
class Tiles:
    """The few figures that head the report."""

    tiles: Sequence[Tile]


class Column(NamedTuple):
    heading: str
    cells: Sequence[Text]
    #: Text is set left and may wrap. Numbers are set right and do not.
    is_text: bool = False


@dataclass(frozen=True)
class DocumentTable:
    columns: Sequence[Column]

    @property
    def rows(self) -> list[tuple[Text, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @property
    def is_short(self) -> bool:
        return len(self.columns[0].cells) <= _SHORT_TABLE

    def widths(self) -> list[float]:
        """Each column's share of a page's width. What the numbers leave goes to the text."""
        least = []
        most = []
        for heading, cells, is_text in self.columns:
            texts = [plain(cell) for cell in cells]
            unbroken = [word[:20] for text in texts for word in text.split()] if is_text else texts
            # Headings are bold, and so wider.
            heading_width = 1.2 * max(map(len, heading.split()), default=0)
            most.append(_MARGINS + max(1.2 * len(heading) if is_text else heading_width, *map(len, texts)))
            least.append(
                min(most[-1], _MARGINS + max(heading_width, _NARROWEST * is_text, *map(len, unbroken)))
            )
        stretch = min(1.0, max(0, _PAGE_CHARACTERS - sum(least)) / (sum(most) - sum(least) or 1))
        widths = [low + stretch * (high - low) for low, high in zip(least, most, strict=True)]
        return [width / sum(widths) for width in widths]


@dataclass(frozen=True)
class Picture:
    #: Its own in the report, and fit for a file's name.
    name: str
    figure: "Figure"
    caption: Text

    def png(self) -> tuple[bytes, float]:
        """The picture, fine enough to print, and its width on the page in inches."""
        dots = 200
        file = io.BytesIO()
        self.figure.savefig(
            file, format="png", dpi=dots, bbox_inches="tight", pad_inches=0.05, metadata={"Software": None}
        )
        image = file.getvalue()
        # A PNG file has its width and its height at these bytes.
        width = int.from_bytes(image[16:20]) / dots
        height = int.from_bytes(image[20:24]) / dots
        return image, min(width, PAGE_WIDTH, width * _TALLEST / height)


@dataclass(frozen=True)
class Foldout:
    """A picture too large for paper. Only a form that scrolls draws it."""

    title: str
    draw: Callable[[], "Figure"]


Block = Heading | Paragraph | Code | Tiles | DocumentTable | Picture | Foldout


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    blocks: Sequence[Block]
    #: The name of the font, or None for each form's own.
    family: str | None = None
