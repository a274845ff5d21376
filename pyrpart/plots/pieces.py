"""The things that a tree picture is made of. Lengths are in layout units, and y grows downwards."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from pyrpart.arrays import Floats
from pyrpart.plots.lettering import Font

#: The least length of branch that shows on either side of a label that it passes behind.
SHOULDER = 5.0


@dataclass(frozen=True)
class Pen:
    """A line's look."""

    colour: str | None = None
    style: Any = "-"
    width: float = 0.8


@dataclass(frozen=True)
class Mark:
    """A line or, if it has a fill, an area of a chart."""

    #: What it shows, such as ``"bar"`` or ``"median"``.
    role: str
    points: Floats
    pen: Pen = Pen()
    fill: str | None = None


@dataclass(frozen=True)
class Piece:
    """A rectangle that nothing else may enter, with centred text, a visible box, or both."""

    #: What it shows, such as ``"node"`` or ``"split"``. Its artists get this as their label.
    role: str
    width: float
    height: float
    x: float = 0
    y: float = 0
    text: str = ""
    font: Font = field(default_factory=Font)
    colour: str | None = None
    fill: str | None = None
    border: Pen = field(default_factory=Pen)
    #: ``"box"``, ``"ellipse"`` or ``"triangle"``.
    shape: str = "box"
    radius: float = 0
    shadow: str | None = None
    shadow_offset: float = 0
    #: Whether the text runs upwards.
    turned: bool = False
    #: The drawing and the text of a chart, placed from the middle of its top edge.
    marks: tuple[Mark, ...] = ()
    parts: tuple["Piece", ...] = ()

    def at(self, x: float, y: float) -> "Piece":
        return replace(self, x=x, y=y)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        return (
            self.x - self.width / 2,
            self.y - self.height / 2,
            self.x + self.width / 2,
            self.y + self.height / 2,
        )


@dataclass(frozen=True)
class Stack:
    """All that is drawn for one node, placed around the point that lines up with the rest of its row."""

    pieces: list[Piece]
    #: The height at which its branches leave.
    fork: float = 0
    #: The least sideways distance to its children.
    reach: float = 0
    #: The labels on the branch that leads here, from the top down.
    heads: tuple[Piece, ...] = ()
    #: How the branch that leads here is drawn.
    pen: Pen = field(default_factory=Pen)
    #: Whether that branch is drawn over its sibling, where the two run together.
    highlighted: bool = False

    @property
    def top(self) -> float:
        return min((piece.bounds[1] for piece in self.pieces), default=0)

    @property
    def bottom(self) -> float:
        return max([self.fork, *(piece.bounds[3] + piece.shadow_offset for piece in self.pieces)])


@dataclass(frozen=True)
class Line:
    """An unbroken stretch of a branch."""

    points: Floats
    pen: Pen


@dataclass(frozen=True)
class Scene:
    """A finished arrangement."""

    pieces: list[Piece]
    lines: list[Line]

    def obstacles(self) -> list[tuple[float, float, float, float]]:
        """The bounds of every piece, shadow and straight segment."""
        found = []
        for piece in self.pieces:
            left, top, right, bottom = piece.bounds
            found.append((left, top, right + piece.shadow_offset, bottom + piece.shadow_offset))
        for line in self.lines:
            points = line.points.tolist()
            half = line.pen.width / 2
            for (x0, y0), (x1, y1) in pairwise(points):
                found.append((min(x0, x1) - half, min(y0, y1) - half, max(x0, x1) + half, max(y0, y1) + half))
        return found

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of everything."""
        lefts, tops, rights, bottoms = zip(*self.obstacles(), strict=True)
        return min(lefts), min(tops), max(rights), max(bottoms)
