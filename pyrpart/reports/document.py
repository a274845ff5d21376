"""What a report says, apart from how any form shows it. No text here holds markup."""

import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pyrpart.common.caching import cached_property
from pyrpart.plots.lettering import RIGHT_TO_LEFT

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Word's XML cannot hold these characters, UTF-8 cannot hold half a surrogate pair, and TeX stops at some.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
#: The end of a Hebrew or Arabic name, before a comparison or a closing quote. Without a left-to-right mark
#: there, the signs and numbers that follow would join the name and run backwards, so that -5 reads 5-.
_END_OF_NAME = re.compile(f"[{RIGHT_TO_LEFT}][^A-Za-z\u200e{RIGHT_TO_LEFT}]*?(?=”| [<>≥≤=])")
#: The characters that fit across a page in a table's font, and those that a column's margins take.
_PAGE_CHARACTERS = 104
_MARGINS = 3
#: A longer word may be broken.
_LONGEST_WORD = 24
#: A column of text may be squeezed to this power of its length: 50 characters to 19, and 200 to 53.
_WRAPPING = 0.75
#: In inches: the width of the text on A4 with margins of 20 mm, which fits US Letter too, and the tallest
#: picture that leaves room on either page for its heading and caption.
PAGE_WIDTH = 170 / 25.4
PAGE_HEIGHT = 8.4
#: A table with no more rows than this is not split between pages.
_SHORT_TABLE = 15
#: Dots to the inch.
DOTS = 200


class Strong(str):
    """Words in bold."""


class Joint(str):
    """The word between two conditions of a rule, set apart from the users' own words."""


#: Plain text, or runs of it of which some are ``Strong`` or a ``Joint``.
Text = str | Sequence[str]


class Verbatim(str):
    """The writer's own title or notes, which may be in any language."""


def runs_from_right(text: Text) -> bool:
    """Whether these are the writer's own words, and their first letter is Hebrew, Arabic or the like."""
    return isinstance(text, Verbatim) and bool(re.match(f"[\\W\\d]*[{RIGHT_TO_LEFT}]", text))


def runs(text: Text) -> list[str]:
    """The runs of a text, each of its own class, with a mark for any character that cannot be shown."""
    pieces = [text] if isinstance(text, str) else text
    marked = "\\g<0>" if runs_from_right(text) else "\\g<0>\u200e"
    return [
        type(piece)(_END_OF_NAME.sub(marked, _UNPRINTABLE.sub("\ufffd", piece))) for piece in pieces if piece
    ]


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


def note(sentences: Iterable[str]) -> Paragraph:
    return Paragraph(" ".join(sentences), "note")


@dataclass(frozen=True)
class CodeBlock:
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
    cells: Collection[Text]
    #: Text is set left and may wrap. Numbers are set right, and break only at a newline.
    is_text: bool = False

    def widths(self) -> tuple[float, float]:
        """In characters: the least width that breaks no word or number, and that at which nothing wraps."""
        texts = [plain(cell) for cell in self.cells]
        # Headings are bold, and so wider.
        heading = 1.2 * min(_LONGEST_WORD, max(map(len, self.heading.split()), default=0))
        if not self.is_text:
            return (_MARGINS + max(heading, *map(len, "\n".join(texts).split("\n"))),) * 2
        words = (min(_LONGEST_WORD, len(word)) for text in texts for word in text.split())
        most = max(1.2 * len(self.heading), *map(len, texts))
        return _MARGINS + min(most, max(heading, most**_WRAPPING, *words)), _MARGINS + most


@dataclass(frozen=True)
class DocumentTable:
    columns: Sequence[Column]

    @cached_property
    def lines(self) -> list[tuple[Text, ...]]:
        """The headings, and then each row."""
        return list(zip(*([column.heading, *column.cells] for column in self.columns), strict=True))

    @property
    def is_short(self) -> bool:
        return len(self.columns[0].cells) <= _SHORT_TABLE

    def widths(self) -> list[float]:
        """Each column's share of a page's width. What the numbers leave goes to the text."""
        least, most = zip(*(column.widths() for column in self.columns), strict=True)
        stretch = min(1.0, max(0, _PAGE_CHARACTERS - sum(least)) / (sum(most) - sum(least) or 1))
        widths = [low + stretch * (high - low) for low, high in zip(least, most, strict=True)]
        return [width / sum(widths) for width in widths]

    def parts(self) -> list["DocumentTable"]:
        """The table in as few parts as each fit across a page. Each repeats the first column."""
        first, *others = self.columns
        room = _PAGE_CHARACTERS - first.widths()[0]
        needs = [column.widths()[0] for column in others]
        for size in (math.ceil(len(others) / count) for count in range(1, len(others) + 1)):
            starts = range(0, len(others), size)
            if all(sum(needs[at : at + size]) <= room for at in starts):
                return [DocumentTable([first, *others[at : at + size]]) for at in starts]
        return [self]


@dataclass(frozen=True)
class Picture:
    #: Its own in the report, and fit for a file's name.
    name: str
    figure: "Figure"
    caption: Text

    def png(self) -> tuple[bytes, float]:
        """The picture, fine enough to print, and its width on the page in inches."""
        image = drawn(self.figure, "png", dpi=DOTS, metadata={"Software": None})
        # A PNG file has its width and its height at these bytes.
        width = int.from_bytes(image[16:20]) / DOTS
        height = int.from_bytes(image[20:24]) / DOTS
        return image, min(width, PAGE_WIDTH, width * PAGE_HEIGHT / height)


def drawn(figure: "Figure", form: str, **options: Any) -> bytes:
    """A figure's file. It is drawn once, as it stands: ``bbox_inches="tight"`` would draw it twice."""
    file = io.BytesIO()
    figure.savefig(file, format=form, **options)
    return file.getvalue()


@dataclass(frozen=True)
class Foldout:
    """A picture too large for paper. Only a form that scrolls draws it."""

    title: str
    draw: Callable[[], "Figure"]


Block = Heading | Paragraph | CodeBlock | Tiles | DocumentTable | Picture | Foldout


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    blocks: Sequence[Block]
    #: The name of the font, or None for each form's own.
    family: str | None = None
