"""The things that a tree picture is made of, and the matplotlib artists that keep their relative size."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import BoxStyle, Ellipse, FancyBboxPatch, Patch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox

from pyrpart.common.arrays import Floats
from pyrpart.common.caching import cached_property
from pyrpart.plots.lettering import Font, Typeface, in_reading_order, outline, typeface, typeset

#: The blank space around a tree.
MARGIN = 5.0


class Bounds(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Pen(NamedTuple):
    colour: str | None = None
    style: Any = "-"
    width: float = 0.8


class Mark(NamedTuple):
    """A line or, if it has a fill, an area."""

    #: What it shows, such as ``"branch"``, ``"bar"`` or ``"median"``.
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
    def bounds(self) -> Bounds:
        across = self.width / 2
        down = self.height / 2
        return Bounds(self.x - across, self.y - down, self.x + across, self.y + down)


def text_piece(
    role: str, text: str, font: Font, colour: str | None, pad: tuple[float, float], **look: Any
) -> Piece:
    """Text with a ``pad`` of space on either side, and above and below."""
    width, height = font.measure(text)
    return Piece(role, width + 2 * pad[0], height + 2 * pad[1], text=text, font=font, colour=colour, **look)


def moved(pieces: Iterable[Piece], across: float, down: float) -> list[Piece]:
    return [piece.at(piece.x + across, piece.y + down) for piece in pieces]


@dataclass(frozen=True)
class Scene:
    """A finished arrangement."""

    pieces: list[Piece]
    #: The unbroken stretches of the branches.
    lines: list[Mark] = field(default_factory=list)

    def plus(self, pieces: list[Piece]) -> "Scene":
        return Scene(self.pieces + pieces, self.lines) if pieces else self

    def obstacles(self) -> list[Bounds]:
        """The bounds of every piece, shadow and straight segment."""
        found = []
        for piece in self.pieces:
            left, top, right, bottom = piece.bounds
            found.append(Bounds(left, top, right + piece.shadow_offset, bottom + piece.shadow_offset))
        for line in self.lines:
            half = line.pen.width / 2
            for (x0, y0), (x1, y1) in pairwise(line.points.tolist()):
                left, right = sorted((x0, x1))
                top, bottom = sorted((y0, y1))
                found.append(Bounds(left - half, top - half, right + half, bottom + half))
        return found

    @cached_property
    def bounds(self) -> Bounds:
        lefts, tops, rights, bottoms = zip(*self.obstacles(), strict=True)
        return Bounds(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def size(self) -> tuple[float, float]:
        """Width and height, with a margin."""
        left, top, right, bottom = self.bounds
        return right - left + 2 * MARGIN, bottom - top + 2 * MARGIN

    def scale_within(self, room: tuple[float, float]) -> float:
        """The points for each layout unit at which it just fits a width and a height in points."""
        return min(room[0] / self.size[0], room[1] / self.size[1])


#: Below this many points matplotlib cannot set text at its true size.
_SMALLEST_FONT = 1.0


def _points_per_unit(artist: Any) -> float:
    ax = artist.axes
    pixels = min(ax.bbox.width / abs(ax.viewLim.width), ax.bbox.height / abs(ax.viewLim.height))
    return float(pixels * 72 / ax.figure.dpi)


class Label(Text):
    """Text that keeps its size relative to the tree, and so stays inside its piece.

    A font in pixels is hinted to a width that varies with its size, so there the letters are shapes.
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

    def get_fontsize(self) -> float:
        """The size in points at which the text appears."""
        return self.piece.font.size * (1 if self.axes is None else _points_per_unit(self))

    def _face(self) -> Typeface:
        return typeface(self.get_fontfamily(), self.get_fontweight(), self.get_fontstyle())

    def _placed(self, size: float) -> Affine2D:
        """From the units of `typeset`, about the middle of the text, to pixels."""
        pixels = size * cast(Axes, self.axes).figure.dpi / 72
        x, y = self.get_transform().transform(self.get_position())
        return Affine2D().scale(pixels).rotate_deg(self.get_rotation()).translate(x, y)

    def draw(self, renderer: Any) -> None:
        if not self.get_visible():
            return
        size = self.get_fontsize()
        font = self.get_fontproperties()
        font.set_size(max(size, _SMALLEST_FONT))
        if self.get_path_effects() or self.get_bbox_patch():
            # Effects that the user has added need matplotlib's own drawing, which is slower.
            super().draw(renderer)
            return
        face = self._face()
        width, height, lines = typeset(self.get_text(), face)
        placed = self._placed(size)
        colour = to_rgba(self.get_color(), self.get_alpha())
        context = renderer.new_gc()
        context.set_foreground(colour, isRGBA=True)
        context.set_linewidth(0)
        context.set_snap(False)
        context.set_clip_rectangle(self.get_clip_box() if self.get_clip_on() else None)
        renderer.open_group("text", self.get_gid())
        for line, length, baseline in lines:
            left = -(length if self.piece.font.align == "center" else width) / 2
            start = Affine2D().translate(left, height / 2 - baseline) + placed
            if isinstance(renderer, RendererAgg) or size < _SMALLEST_FONT:
                renderer.draw_path(context, outline(line, face), start, colour)
            elif line:
                x, y = start.transform((0, 0))
                y = renderer.get_canvas_width_height()[1] - y if renderer.flipy() else y
                renderer.draw_text(context, x, y, line, font, self.get_rotation())
        renderer.close_group("text")
        context.restore()
        self.stale = False

    def get_window_extent(self, renderer: Any = None, dpi: Any = None) -> Bbox:
        width, height, _ = typeset(self.get_text(), self._face())
        block = Path.unit_rectangle().transformed(Affine2D().translate(-0.5, -0.5).scale(width, height))
        return block.get_extents(self._placed(self.get_fontsize()))


class Branches(LineCollection):
    """The branches of a tree. They are drawn first, and keep every line's width in proportion to the tree."""

    def __init__(self, lines: list[Mark]) -> None:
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
        #: The keyword arguments of the drawing, so that `text_rpart` can redraw it.
        self.arguments: dict[str, Any] = {}
        #: Every artist of the drawing, this one included, with the width of its lines in layout units.
        self.drawing: dict[Artist, Any] = {self: np.array([line.pen.width for line in lines] or [1])}
        self._scale = 0.0

    def draw(self, renderer: Any) -> None:
        if (scale := _points_per_unit(self)) != self._scale:
            self._scale = scale
            for artist, width in self.drawing.items():
                if isinstance(artist, Patch | Collection):
                    artist.set_linewidth(width * scale)
        super().draw(renderer)


def _marks(marks: list[Mark]) -> PolyCollection:
    """Marks of one role, from any number of charts."""
    return PolyCollection(
        [mark.points for mark in marks],
        closed=False,
        facecolors=[mark.fill or "none" for mark in marks],
        edgecolors=[mark.pen.colour or "none" for mark in marks],
        linestyles=marks[0].pen.style,
        joinstyle="round",
        label=marks[0].role,
        zorder=2,
    )


def _patch(piece: Piece, fill: str | None, pen: Pen, label: str, zorder: float) -> Patch:
    left, top, right, bottom = piece.bounds
    look: dict[str, Any] = {
        "facecolor": fill or "none",
        "edgecolor": pen.colour or "none",
        "linestyle": pen.style,
        "label": label,
        "zorder": zorder,
    }
    if piece.shape == "ellipse":
        return Ellipse((piece.x, piece.y), piece.width, piece.height, **look)
    if piece.shape == "triangle":
        return Polygon([(piece.x, top), (right, bottom), (left, bottom)], **look)
    radius = min(piece.radius, piece.width / 2, piece.height / 2)
    style = BoxStyle.Round(0, radius) if radius else BoxStyle.Square(0)
    return FancyBboxPatch((left, top), piece.width, piece.height, boxstyle=style, **look)


def paint(ax: Axes, scene: Scene) -> Branches:
    """Add a scene to the axes, whose data coordinates are its layout units."""
    branches = Branches(scene.lines)
    drawing = branches.drawing
    marks = defaultdict(list)
    for piece in scene.pieces:
        if piece.shadow:
            shadow = piece.at(piece.x + piece.shadow_offset, piece.y + piece.shadow_offset)
            drawing[_patch(shadow, piece.shadow, Pen(), "shadow", 0.5)] = 0
        if piece.fill or piece.border.colour:
            drawing[_patch(piece, piece.fill, piece.border, piece.role, 2)] = piece.border.width
        origin = (piece.x, piece.bounds.top)
        for each in [piece] if piece.text else moved(piece.parts, *origin):
            drawing[Label(each)] = 0
        for mark in piece.marks:
            marks[mark.role].append(mark._replace(points=mark.points + origin))
    for alike in marks.values():
        drawing[_marks(alike)] = np.array([mark.pen.width for mark in alike])
    for artist in drawing:
        artist.set_in_layout(False)
        ax.add_artist(artist)
    return branches
