"""The one routine that draws a tree, with the legend, axis and notes that stand beside it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pyrpart.common.errors import warn
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import ink
from pyrpart.plots.canvas import axes_or_new, figure_of, in_reading_order
from pyrpart.plots.lettering import EM, Font, wrapped
from pyrpart.plots.options import Options, shoulder
from pyrpart.plots.tree.artists import Branches, Piece, Scene, paint
from pyrpart.plots.tree.boxes import Labels, ends, skeleton
from pyrpart.plots.tree.layout import arrange
from pyrpart.rbase.colours import to_hex

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# What stands beside a tree: the legend of its classes, the axis of its charts and the subtitle.

#: The text and colour of each line.
Legend = Sequence[tuple[str, str | None]]

_CLEARANCE = 10.0
#: With more classes than this, the legend leaves out those that no node predicts.
_MOST_LISTED = 12
#: The eye loses a grid line across more charts than this.
_LONG_ROW = 12


def legend_entries(levels: list[str], colours: dict[int, str]) -> Legend:
    """The legend for these classes, given the colours of those that a node predicts."""
    return [
        (level if at in colours else f"{level} (unused)", colours.get(at))
        for at, level in enumerate(levels)
        if at in colours or (colours and len(levels) <= _MOST_LISTED)
    ]


def _legend(entries: Legend, font: Font) -> Scene:
    """The entries in columns, from the origin rightwards and downwards."""
    rows = max(_MOST_LISTED, math.isqrt(4 * len(entries)))
    pieces: list[Piece] = []
    for start in range(0, len(entries), rows):
        left = Scene(pieces, []).bounds[2] + _CLEARANCE if pieces else 0
        top = 0.0
        side = font.size
        for name, colour in entries[start : start + rows]:
            text = wrapped(name, 32)
            width, height = (each + 3 for each in font.measure(text))
            middle = top + height / 2
            pieces.append(Piece("legend", side, side, left + side / 2, middle, fill=colour, radius=2))
            pieces.append(
                Piece("legend", width, height, left + side + 3 + width / 2, middle, text, font, ink())
            )
            top += height
    return Scene(pieces, [])


def with_legend(scene: Scene, entries: Legend, options: Options) -> Scene:
    """Add a legend at the top left or where it is asked for, moved outwards until it is clear of the tree."""
    across = 0 if options["legend_x"] is None else options["legend_x"]
    down = 0 if options["legend_y"] is None else 1 - options["legend_y"]
    if not entries or not options["legend"] or math.isnan(across + down):
        return scene
    legend = _legend(entries, Font(0.9 * EM * options["legend_cex"], 1, options["family"]))
    width, height = legend.bounds[2:]
    left, top, right, bottom = scene.bounds
    x = left + across * (right - left)
    y = top + down * (bottom - top)
    level = [box for box in scene.obstacles() if box[1] < y + height + _CLEARANCE and box[3] > y - _CLEARANCE]
    if any(box[0] < x + width + _CLEARANCE and box[2] > x - _CLEARANCE for box in level):
        if across <= 0.5:
            x = min(box[0] for box in level) - _CLEARANCE - width
        else:
            x = max(box[2] for box in level) + _CLEARANCE
    return Scene(scene.pieces + [piece.at(x + piece.x, y + piece.y) for piece in legend.pieces], scene.lines)


def with_axis(scene: Scene, axis: Sequence[Piece]) -> Scene:
    """Add the labels of the charts' common axis on their left and, after a long row, on their right too."""
    if not axis:
        return scene
    charts = sorted(piece.bounds for piece in scene.pieces if piece.role == "chart")
    left, top, _, _ = charts[0]
    labels = [piece.at(left + piece.x, top + piece.y) for piece in axis]
    if len(charts) > _LONG_ROW:
        labels += [piece.at(charts[-1][2] - piece.x, top + piece.y) for piece in axis if not piece.turned]
    return Scene(scene.pieces + labels, scene.lines)


def with_subtitle(scene: Scene, options: Options) -> Scene:
    """Add ``sub`` under everything."""
    text = wrapped(str(options["sub"] or ""), 90, "")
    font = Font(EM, 1, options["family"])
    if not text.strip():
        return scene
    width, height = (each + 4 for each in font.measure(text))
    left, _, right, bottom = scene.bounds
    piece = Piece(
        "sub", width, height, (left + right) / 2, bottom + _CLEARANCE + height / 2, text, font, ink()
    )
    return Scene([*scene.pieces, piece], scene.lines)


# The one routine that draws a tree: it measures, arranges, sizes the figure or the text, and paints.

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

Size = tuple[float, float]


def check_size(fit: Model, options: Options) -> None:
    """Refuse a tree with too many leaves, before any work is done on it."""
    count = ends(fit, options["max_depth"]).sum()
    if count > MAX_LEAVES:
        depth = max(each for each in range(63) if ends(fit, each).sum() <= 64)
        raise ValueError(
            f"This picture would have {count:,} leaves, and the most that can be drawn is {MAX_LEAVES}. "
            f"Draw the top of the tree with max_depth={depth}, or prune it."
        )


def _scale_within(scene: Scene, room: Size) -> float:
    """The points for each layout unit at which a scene just fits."""
    width, height = scene.size
    return min(room[0] / width, room[1] / height)


class _Composer:
    """Arranges a tree as tightly as it goes, or more loosely where there is room."""

    def __init__(self, fit: Model, labels: Labels, options: Options, legend: Legend, roomy: bool) -> None:
        self.tree = skeleton(fit, labels, options, roomy)
        self.options = options
        self.legend = legend
        self.axis = labels.axis
        self.gap = (10 if roomy else 5) if options["gap"] is None else 1 + 5 * options["gap"]
        self.row_gap = (18 if roomy else 10) + 10 * (1 - shoulder(options))
        self.row_gap += max(stack.pen.width for stack in self.tree.stacks)
        self.tight = self._arranged(0, 1)

    def _arranged(self, taller: float, spread: float) -> Scene:
        scene = arrange(self.tree, self.options, self.gap, self.row_gap + taller, spread)
        scene = with_axis(scene, self.axis)
        scene = with_legend(scene, self.legend, self.options)
        return with_subtitle(scene, self.options)

    def filling(self, width: float, height: float) -> Scene:
        """The tree, loosened towards this size in layout units for as long as it looks right."""
        tight_width, tight_height = self.tight.size
        bare = not any(stack.pieces for stack in self.tree.stacks)
        spread = min(width / tight_width, math.inf if bare else 1.8)
        taller = (height - tight_height) / max(1, *self.tree.depth) / (1 if self.options["uniform"] else 1.5)
        taller = min(taller, math.inf if bare else max(30, tight_width / 40))
        if spread < 1.01 and taller < 1:
            return self.tight
        return self._arranged(max(0, taller), max(1, spread))


def _grown(composer: _Composer, options: Options) -> tuple[Scene, float, Size]:
    """The scene, its scale and the room that it needs, for a figure of any size."""
    width, height = composer.tight.size
    automatic = float(np.clip(_PAGE_WIDTH / width * EM, _SMALL_SIZE, FULL_SIZE))
    scale = (automatic if options["cex"] is None else FULL_SIZE * options["cex"]) * options["tweak"] / EM
    least = [each / scale for each in _LEAST_ROOM]
    scene = composer.filling(max(width, least[0]), max(height, least[1], min(width / 4, _TALL)))
    width, height = scene.size
    scale = min(scale, 72 * MAX_SIDE / max(width, height), 72 * math.sqrt(MAX_AREA / (width * height)))
    return scene, scale, (max(width * scale, _LEAST_ROOM[0] / 2), max(height * scale, _LEAST_ROOM[1] / 2))


def _fitted(composer: _Composer, options: Options, room: Size) -> tuple[Scene, float]:
    """The scene and its scale, for axes of a given size."""
    largest = FULL_SIZE / EM * (options["cex"] or 1) * options["tweak"]
    scale = min(largest, _scale_within(composer.tight, room) * min(1, options["tweak"]))
    scene = composer.filling(room[0] / scale, room[1] / scale)
    return scene, min(scale, _scale_within(scene, room))


def _room(ax: "Axes") -> Size:
    """The size of the axes in points, as laid out."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def _title(ax: "Axes", options: Options, scale: float, width: float) -> Size:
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


def _resize(figure: "Figure", room: Size, title: Size) -> None:
    """Make the figure just hold axes of this size, with their title."""
    width = room[0] + 2 * _FRAME
    height = room[1] + title[1] + 2 * _FRAME
    figure.set_size_inches(width / 72, height / 72)
    figure.set_layout_engine("tight", pad=_FRAME / 10)
    across = _FRAME / width
    up = _FRAME / height
    figure.subplots_adjust(across, up, 1 - across, up + room[1] / height)


def _show(ax: "Axes", scene: Scene, scale: float, room: Size) -> None:
    """Centre the scene in the axes. Their shape is then fixed, so that resizing scales everything alike."""
    left, top, right, bottom = scene.bounds
    x = (left + right) / 2
    y = (top + bottom) / 2
    across, down = (each / scale / 2 for each in room)
    ax.set(xlim=(x - across, x + across), ylim=(y + down, y - down))
    ax.set_axis_off()
    ax.set_aspect("equal", adjustable="box")
    ax.apply_aspect()


def figure_of_scene(scene: Scene, scale: float) -> "Figure":
    """A figure that just holds a scene, at ``scale`` points for each layout unit. Pyplot never sees it."""
    from matplotlib.figure import Figure

    width, height = (each * scale for each in scene.size)
    figure = Figure((width / 72, height / 72))
    figure.set_layout_engine("none")
    ax = figure.add_axes((0, 0, 1, 1))
    _show(ax, scene, scale, (width, height))
    paint(ax, scene)
    return figure


def draw(
    fit: Model, labels: Labels, options: Options, ax: "Axes | None", legend: Legend = ()
) -> tuple["Axes", Branches]:
    """Draw a tree on ``ax``, or on a new figure."""
    # Charts are easier to compare close together, so long lines must not push them apart.
    roomy = bool(ends(fit, options["max_depth"]).sum() <= _ROOMY_LEAVES) and not labels.charts
    composer = _Composer(fit, labels, options, legend, roomy)
    grow = ax is None and options["figsize"] is None if options["grow"] is None else options["grow"]
    fresh = ax is None
    ax = axes_or_new(ax, options["figsize"] or (6.4, 4.8))
    figure = figure_of(ax)
    if grow:
        if len(figure.axes) > 1:
            raise ValueError("grow=True resizes the whole figure, so the tree must be its only axes.")
        scene, scale, room = _grown(composer, options)
        title = _title(ax, options, scale, max(room[0], 500))
        room = (max(room[0], title[0]), room[1])
        _resize(figure, room, title)
    else:
        title = _title(ax, options, 1, _room(ax)[0])
        if fresh:
            width, height = figure.get_size_inches() * 72 - 2 * _FRAME
            _resize(figure, (width, max(height - title[1], 1)), title)
        room = _room(ax)
        if roomy and _scale_within(composer.tight, room) * EM < _SMALL_SIZE:
            composer = _Composer(fit, labels, options, legend, roomy=False)
        scene, scale = _fitted(composer, options, room)
    if scale * EM < _LEGIBLE_SIZE and any(piece.text for piece in scene.pieces):
        remedy = "Prune the tree" if grow else "Leave out ax= and figsize="
        warn(f"The text is {scale * EM:.1f} points high, too small to read. {remedy}, or use max_depth=.")
    _show(ax, scene, scale, room)
    return ax, paint(ax, scene)
