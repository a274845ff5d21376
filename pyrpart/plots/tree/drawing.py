"""The one routine that draws a tree: it arranges it, sizes the figure or the text, and paints."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyrpart.common.errors import require, warn
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import ink
from pyrpart.plots.canvas import axes_or_new, figure_of
from pyrpart.plots.lettering import EM, Font, in_reading_order, wrapped
from pyrpart.plots.options import Options, settled, shoulder
from pyrpart.plots.tree.artists import Branches, Piece, Scene, moved, paint, text_piece
from pyrpart.plots.tree.boxes import Labels, Stacker, ends
from pyrpart.plots.tree.layout import arrange
from pyrpart.rbase.colours import to_hex

MAX_LEAVES = 500
#: The longest side and the area that a figure grows to, in inches.
MAX_SIDE = 200
MAX_AREA = 4000

#: A tree of at most this many leaves is given long lines of text and broad shoulders, if they fit.
_ROOMY_LEAVES = 12
#: Text sizes in points: for ``cex=1``, for a crowded tree, and the least that is legible.
FULL_SIZE = 11.0
_SMALL_SIZE = 8.0
_LEGIBLE_SIZE = 3.0
#: In points: the width beyond which a growing figure uses smaller text, and the least room that it has.
_PAGE_WIDTH = 900.0
_LEAST_ROOM = (400.0, 260.0)
#: A wide tree is loosened to a quarter of its width, but to no more than this height in layout units.
_TALL = 800.0
#: Blank space around the axes, in points.
_FRAME = 6.0
#: In layout units: the space between the tree and its legend or subtitle.
_CLEARANCE = 10.0
#: A legend of more lines than this has several columns.
MOST_LISTED = 12
#: The eye loses a grid line across more charts than this.
_LONG_ROW = 12

Size = tuple[float, float]


def options_for(fit: Model, given: Mapping[str, Any]) -> Options:
    """Every option, checked against the tree before any work is done on it."""
    options = settled(given)
    count = ends(fit, options["max_depth"]).sum()
    if count > MAX_LEAVES:
        depth = max(each for each in range(63) if ends(fit, each).sum() <= 64)
        raise ValueError(
            f"This picture would have {count:,} leaves, and the most that can be drawn is {MAX_LEAVES}. "
            f"Draw the top of the tree with max_depth={depth}, or prune it."
        )
    fit.splitter.event_position(options["event"])  # Refuses one that is no class of this tree.
    return options


def _legend(scene: Scene, entries: Sequence[tuple[str, str | None]], options: Options) -> list[Piece]:
    """A legend at the top left or where it is asked for, moved outwards until it is clear of the tree."""
    across = 0 if options["legend_x"] is None else options["legend_x"]
    down = 0 if options["legend_y"] is None else 1 - options["legend_y"]
    if not entries or not options["legend"] or math.isnan(across + down):
        return []
    font = Font(0.9 * EM * options["legend_cex"], 1, options["family"])
    side = font.size
    rows = max(MOST_LISTED, math.isqrt(4 * len(entries)))
    pieces: list[Piece] = []
    for at, (name, colour) in enumerate(entries):
        if at % rows == 0:
            x = Scene(pieces).bounds.right + _CLEARANCE if pieces else 0
            y = 0.0
        label = text_piece("legend", wrapped(name, 32), font, ink(), (1.5, 1.5))
        swatch = Piece("legend", side, side, side / 2, fill=colour, radius=2)
        pieces += moved([swatch, label.at(side + 3 + label.width / 2, 0)], x, y + label.height / 2)
        y += label.height

    width, height = Scene(pieces).bounds[2:]
    left, top, right, bottom = scene.bounds
    x = left + across * (right - left)
    y = top + down * (bottom - top)
    level = [
        box for box in scene.obstacles() if box.top < y + height + _CLEARANCE and box.bottom > y - _CLEARANCE
    ]
    if any(box.left < x + width + _CLEARANCE and box.right > x - _CLEARANCE for box in level):
        if across <= 0.5:
            x = min(box.left for box in level) - _CLEARANCE - width
        else:
            x = max(box.right for box in level) + _CLEARANCE
    return moved(pieces, x, y)


def _axis(scene: Scene, axis: Sequence[Piece]) -> list[Piece]:
    """The labels of the charts' common axis on their left and, after a long row, on their right too."""
    charts = sorted(piece.bounds for piece in scene.pieces if piece.role == "chart")
    labels = moved(axis, charts[0].left, charts[0].top) if charts else []
    if len(charts) > _LONG_ROW:
        labels += [
            tick.at(charts[-1].right - tick.x, charts[0].top + tick.y) for tick in axis if not tick.turned
        ]
    return labels


def _subtitle(scene: Scene, options: Options) -> list[Piece]:
    text = wrapped(str(options["sub"] or ""), 90, "")
    if not text.strip():
        return []
    label = text_piece("sub", text, Font(EM, 1, options["family"]), ink(), (2, 2))
    left, _, right, bottom = scene.bounds
    return [label.at((left + right) / 2, bottom + _CLEARANCE + label.height / 2)]


class _Composer:
    """Arranges a tree as tightly as it goes, or more loosely where there is room."""

    def __init__(self, fit: Model, labels: Labels, options: Options, roomy: bool) -> None:
        self.stacks = Stacker(fit, labels, options, roomy).stacks()
        self.labels = labels
        self.options = options
        self.gap = (10 if roomy else 5) if options["gap"] is None else 1 + 5 * options["gap"]
        self.row_gap = (18 if roomy else 10) + 10 * (1 - shoulder(options))
        self.row_gap += max(stack.pen.width for stack in self.stacks)
        self.tight = self._arranged(0, 1)

    def _arranged(self, taller: float, spread: float) -> Scene:
        scene = arrange(self.stacks, self.options, self.gap, self.row_gap + taller, spread)
        scene = scene.plus(_axis(scene, self.labels.axis))
        scene = scene.plus(_legend(scene, self.labels.legend, self.options))
        return scene.plus(_subtitle(scene, self.options))

    def _filling(self, width: float, height: float) -> Scene:
        """The tree, loosened towards this size in layout units for as long as it looks right."""
        tight_width, tight_height = self.tight.size
        bare = not any(stack.pieces for stack in self.stacks)
        spread = min(width / tight_width, math.inf if bare else 1.8)
        levels = max(1, *(stack.depth for stack in self.stacks))
        taller = (height - tight_height) / levels / (1 if self.options["uniform"] else 1.5)
        taller = min(taller, math.inf if bare else max(30, tight_width / 40))
        return self.tight if spread < 1.01 and taller < 1 else self._arranged(max(0, taller), max(1, spread))

    def grown(self) -> tuple[Scene, float]:
        """The scene and its scale, for a figure of any size."""
        cex = self.options["cex"]
        width, height = self.tight.size
        automatic = float(np.clip(_PAGE_WIDTH / width * EM, _SMALL_SIZE, FULL_SIZE))
        scale = (automatic if cex is None else FULL_SIZE * cex) * self.options["tweak"] / EM
        least = [each / scale for each in _LEAST_ROOM]
        scene = self._filling(max(width, least[0]), max(height, least[1], min(width / 4, _TALL)))
        width, height = scene.size
        return scene, min(
            scale, 72 * MAX_SIDE / max(width, height), 72 * math.sqrt(MAX_AREA / (width * height))
        )

    def fitted(self, room: Size) -> tuple[Scene, float]:
        """The scene and its scale, for axes of a given size."""
        tweak = self.options["tweak"]
        largest = FULL_SIZE / EM * (self.options["cex"] or 1) * tweak
        scale = min(largest, self.tight.scale_within(room) * min(1, tweak))
        scene = self._filling(room[0] / scale, room[1] / scale)
        return scene, min(scale, scene.scale_within(room))


def _room(ax: Axes) -> Size:
    """The size of the axes in points, as laid out."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def _title(ax: Axes, options: Options, scale: float, width: float) -> Size:
    """Set the title, wrapped to about ``width`` points, and give the size of whatever title there now is."""
    if options["main"] is not None:
        font = Font(options["cex_main"] * max(FULL_SIZE, EM * scale), 2, options["family"])
        text = wrapped(str(options["main"]).rstrip(), max(24, int(width / font.size / 0.7) * 2 // 3), "")
        colour = ink() if options["col_main"] is None else to_hex(options["col_main"], "col_main")
        ax.set_title(in_reading_order(text), color=colour or "none", pad=_FRAME, **font.keywords(text))
    if not ax.get_title():
        return 0, 0
    size = Font(float(ax.title.get_fontsize()), 2, options["family"]).measure(ax.get_title())
    return size[0] * 1.05, size[1] + _FRAME


def _resize(figure: Figure, room: Size, title: Size) -> None:
    """Make the figure just hold axes of this size, with their title."""
    width = room[0] + 2 * _FRAME
    height = room[1] + title[1] + 2 * _FRAME
    figure.set_size_inches(width / 72, height / 72)
    figure.set_layout_engine("tight", pad=_FRAME / 10)
    across = _FRAME / width
    up = _FRAME / height
    figure.subplots_adjust(across, up, 1 - across, up + room[1] / height)


def show(ax: Axes, scene: Scene, scale: float, room: Size) -> Branches:
    """Centre the scene in the axes. Their shape is then fixed, so that resizing scales everything alike."""
    left, top, right, bottom = scene.bounds
    x = (left + right) / 2
    y = (top + bottom) / 2
    across, down = (each / scale / 2 for each in room)
    ax.set(xlim=(x - across, x + across), ylim=(y + down, y - down))
    ax.set_axis_off()
    ax.set_aspect("equal", adjustable="box")
    ax.apply_aspect()
    return paint(ax, scene)


def draw(fit: Model, labels: Labels, options: Options, ax: Axes | None) -> tuple[Axes, Branches]:
    """Draw a tree on ``ax``, or on a new figure."""
    # Charts are easier to compare close together, so long lines must not push them apart.
    roomy = bool(ends(fit, options["max_depth"]).sum() <= _ROOMY_LEAVES) and not labels.charts
    composer = _Composer(fit, labels, options, roomy)
    fresh = ax is None
    grow = fresh and options["figsize"] is None if options["grow"] is None else options["grow"]
    ax = axes_or_new(ax, options["figsize"] or (6.4, 4.8))
    figure = figure_of(ax)
    if grow:
        require(
            len(figure.axes) <= 1, "grow=True resizes the whole figure, so the tree must be its only axes."
        )
        scene, scale = composer.grown()
        width, height = np.maximum(np.multiply(scene.size, scale), np.divide(_LEAST_ROOM, 2))
        title = _title(ax, options, scale, max(width, 500))
        room = (max(width, title[0]), height)
        _resize(figure, room, title)
    else:
        title = _title(ax, options, 1, _room(ax)[0])
        if fresh:
            width, height = figure.get_size_inches() * 72 - 2 * _FRAME
            _resize(figure, (width, max(height - title[1], 1)), title)
        room = _room(ax)
        if roomy and composer.tight.scale_within(room) * EM < _SMALL_SIZE:
            composer = _Composer(fit, labels, options, roomy=False)
        scene, scale = composer.fitted(room)
    if scale * EM < _LEGIBLE_SIZE and any(piece.text for piece in scene.pieces):
        remedy = "Prune the tree" if grow else "Leave out ax= and figsize="
        warn(f"The text is {scale * EM:.1f} points high, too small to read. {remedy}, or use max_depth=.")
    return ax, show(ax, scene, scale, room)
