"""What stands beside a tree: the legend of its classes, the axis of its charts and the subtitle."""

import math
from collections.abc import Sequence

from pyrpart.plots.lettering import EM, Font, wrapped
from pyrpart.plots.options import Options
from pyrpart.plots.palettes import ink
from pyrpart.plots.tree.artists import Piece, Scene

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
