"""The things that a tree picture is made of, and the matplotlib artists that keep their relative size.

This module imports matplotlib, so import it only when drawing.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.patches import Ellipse, FancyBboxPatch, Patch, Polygon
from matplotlib.patheffects import AbstractPathEffect
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from pyrpart.common.arrays import Floats
from pyrpart.plots.canvas import in_reading_order
from pyrpart.plots.lettering import Font

#: The least length of branch that shows on either side of a label that it passes behind.
SHOULDER = 5.0
#: The blank space around a tree.
MARGIN = 5.0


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

    @property
    def size(self) -> tuple[float, float]:
        """Width and height, with a margin."""
        left, top, right, bottom = self.bounds
        return right - left + 2 * MARGIN, bottom - top + 2 * MARGIN


#: Below this many points matplotlib cannot set text at its true size.
_SMALLEST_FONT = 1.0
#: The size at which text is set before its outlines are shrunk.
_OUTLINE_FONT = 50.0


def _points_per_unit(artist: Any) -> float:
    ax = artist.axes
    pixels = min(ax.bbox.width / abs(ax.viewLim.width), ax.bbox.height / abs(ax.viewLim.height))
    return float(pixels * 72 / ax.figure.dpi)


class _Shrink(AbstractPathEffect):
    """Draws glyphs as outlines, through a transform."""

    def __init__(self, transform: Affine2D) -> None:
        super().__init__()
        self.transform = transform

    def draw_path(self, renderer: Any, gc: Any, tpath: Any, affine: Any, rgbFace: Any = None) -> None:
        renderer.draw_path(gc, tpath, affine + self.transform, rgbFace)


class Label(Text):
    """Text that stays inside its piece.

    Fonts are hinted to whole pixels and have a least size. Text that would overflow for either reason is
    drawn as outlines, which scale exactly.
    """

    def __init__(self, piece: Piece) -> None:
        super().__init__(
            piece.x,
            piece.y,
            in_reading_order(piece.text),
            color=piece.colour or "none",
            horizontalalignment="center",
            verticalalignment="center",
            rotation=90 * piece.turned,
            label=piece.role,
            zorder=3,
            **piece.font.keywords(piece.text),
        )
        self.piece = piece
        self._fitted_for: tuple[Any, ...] = ()
        self._shrink = Affine2D()

    def _fit(self, renderer: Any) -> None:
        ax: Any = self.axes
        if ax is None:
            return
        scale = _points_per_unit(self)
        dpi = ax.figure.dpi
        x, y = ax.transData.transform(self.get_position())
        if self._fitted_for == (situation := (scale, dpi, x, y, type(renderer))):
            return
        self._fitted_for = situation
        size = self.piece.font.size * scale
        self._shrink.clear()
        if size >= _SMALLEST_FONT and size * dpi / 72 >= 2:
            self.set_fontsize(size)
            box = super().get_window_extent(renderer)
            pixels = scale * dpi / 72
            if box.width <= self.piece.width * pixels and box.height <= self.piece.height * pixels:
                self.set_path_effects([])
                return
        self.set_fontsize(_OUTLINE_FONT)
        self._shrink.translate(-x, -y).scale(size / _OUTLINE_FONT).translate(x, y)
        self.set_path_effects([_Shrink(self._shrink)])

    def get_fontsize(self) -> float:
        """The size in points at which the text appears."""
        return self.piece.font.size * (1 if self.axes is None else _points_per_unit(self))

    def draw(self, renderer: Any) -> None:
        self._fit(renderer)
        super().draw(renderer)

    def get_window_extent(self, renderer: Any = None, dpi: Any = None) -> Any:
        self._fit(renderer)
        return super().get_window_extent(renderer, dpi).transformed(self._shrink)


class _Bordered(Patch):
    """A patch whose border is ``pen_width`` layout units wide."""

    pen_width = 0.0

    def draw(self, renderer: Any) -> None:
        if (width := self.pen_width * _points_per_unit(self)) != self.get_linewidth():
            self.set_linewidth(width)
        super().draw(renderer)


class _Box(_Bordered, FancyBboxPatch):
    pass


class _Ellipse(_Bordered, Ellipse):
    pass


class _Triangle(_Bordered, Polygon):
    pass


class _Stroked(Collection):
    """A collection whose lines are ``pen_widths`` layout units wide."""

    pen_widths: Sequence[float] = ()
    _scale = 0.0

    def draw(self, renderer: Any) -> None:
        if (scale := _points_per_unit(self)) != self._scale:
            self._scale = scale
            self.set_linewidth([width * scale for width in self.pen_widths] or 1)
        super().draw(renderer)


class _Marks(_Stroked, PolyCollection):
    """Marks of one role, from any number of charts."""

    def __init__(self, marks: list[Mark]) -> None:
        super().__init__(
            [mark.points for mark in marks],
            closed=False,
            facecolors=[mark.fill or "none" for mark in marks],
            edgecolors=[mark.pen.colour or "none" for mark in marks],
            linestyles=marks[0].pen.style,
            joinstyle="round",
            label=marks[0].role,
            zorder=2,
        )
        self.pen_widths = [mark.pen.width for mark in marks]


class Branches(_Stroked, LineCollection):
    """The branches of a tree, which also remember how it was drawn so that it can be redrawn."""

    def __init__(self, lines: list[Line]) -> None:
        lines = [line for line in lines if line.pen.colour and line.pen.style != "none"]
        super().__init__(
            [line.points for line in lines],
            colors=[line.pen.colour or "none" for line in lines],
            linestyles=[line.pen.style for line in lines] or "-",
            joinstyle="round",
            capstyle="butt",
            label="branches",
            zorder=1,
        )
        self.pen_widths = [line.pen.width for line in lines]
        #: The keyword arguments of the drawing.
        self.arguments: dict[str, Any] = {}
        #: Every artist of the drawing, this one included.
        self.drawing: list[Artist] = [self]


def _patch(piece: Piece, fill: str | None, pen: Pen, label: str, zorder: float) -> Patch:
    left, top, right, bottom = piece.bounds
    patch: _Bordered
    if piece.shape == "ellipse":
        patch = _Ellipse((piece.x, piece.y), piece.width, piece.height)
    elif piece.shape == "triangle":
        patch = _Triangle([(piece.x, top), (right, bottom), (left, bottom)])
    else:
        radius = min(piece.radius, piece.width / 2, piece.height / 2)
        style = f"round,pad=0,rounding_size={radius}" if radius else "square,pad=0"
        patch = _Box((left, top), piece.width, piece.height, boxstyle=style)
    patch.pen_width = pen.width
    patch.set_facecolor(fill or "none")
    patch.set_edgecolor(pen.colour or "none")
    patch.set_linestyle(pen.style)
    patch.set_label(label)
    patch.set_zorder(zorder)
    return patch


def paint(ax: Axes, scene: Scene) -> Branches:
    """Add a scene to the axes, whose data coordinates are its layout units."""
    branches = Branches(scene.lines)
    marks = defaultdict(list)
    for piece in scene.pieces:
        if piece.shadow:
            cast = piece.at(piece.x + piece.shadow_offset, piece.y + piece.shadow_offset)
            branches.drawing.append(_patch(cast, piece.shadow, Pen(), "shadow", 0.5))
        if piece.fill or piece.border.colour:
            branches.drawing.append(_patch(piece, piece.fill, piece.border, piece.role, 2))
        if piece.text:
            branches.drawing.append(Label(piece))
        top = piece.bounds[1]
        branches.drawing += [Label(part.at(piece.x + part.x, top + part.y)) for part in piece.parts]
        for mark in piece.marks:
            marks[mark.role].append(replace(mark, points=np.add(mark.points, (piece.x, top))))
    branches.drawing += map(_Marks, marks.values())
    for artist in branches.drawing:
        artist.set_in_layout(False)
        ax.add_artist(artist)
    return branches
