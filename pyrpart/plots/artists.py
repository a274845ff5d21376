"""Matplotlib artists whose text and lines keep their size relative to the tree, whatever its axes' size.

This module imports matplotlib, so import it only when drawing.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.patches import Ellipse, FancyBboxPatch, Patch, Polygon
from matplotlib.patheffects import AbstractPathEffect
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from pyrpart.plots.pieces import Line, Mark, Pen, Piece, Scene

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
            piece.text,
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
