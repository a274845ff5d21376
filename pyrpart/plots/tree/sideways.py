"""A report's tree: the root at the left and a line for each leaf, so that a portrait page holds many."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pyrpart.model.model import Model
from pyrpart.plots.box_colours import WHITE, ink, ink_on, node_colours, probability_top
from pyrpart.plots.lettering import EM, Font, folded, shortened, wrapped
from pyrpart.plots.options import Options, settled
from pyrpart.plots.tree.artists import MARGIN, Mark, Pen, Piece, Scene, moved, text_piece
from pyrpart.plots.tree.boxes import ends, leaves_under
from pyrpart.plots.tree.drawing import options_for, show
from pyrpart.plots.tree.own_style import LINE_COLOUR, OWN_WORDING, ClassBars, client_words, percentage
from pyrpart.text.extra_figures import ClassFigures

#: The options of `rpart_plot` that it takes.
SIDEWAYS_OPTIONS = frozenset({"event", "max_depth", "family", "box_palette", "pal_thresh"})

#: The sizes of text in points that are tried in turn. Journals ask for at least 6 or 7.
_TEXT_SIZES = (9.0, 8.0, 7.0)
#: All lengths are in layout units. This one is the width of an average character.
_CHARACTER = 0.56 * EM
#: The width of a tree that need not fit a page.
_FULL_WIDTH = 800.0
#: The least height of a leaf and the fork beside it.
_LEAST_PITCH = 26.0
#: The least space between a label and the one above it, and the most that is added where there is room.
_LEAST_GAP = 2.5
_LOOSEST = 4.0
_COLUMN_GAP = 9.0
#: How far a fork's box starts to the left of its branches.
_OVERHANG = 9.0
_BAR_HEIGHT = 12.0
_MUTED = "#5B6672"
_PALE = "#E9EDF2"
_FORK = Pen("#4A5663", width=0.9)
_BRANCH = Pen(LINE_COLOUR, width=1.0)


class _Sideways:
    """The pieces of one tree, which can be arranged at any depth and width."""

    def __init__(self, fit: Model, newdata: Any, options: Options) -> None:
        self.fit = fit
        self.family = options["family"]
        self.event = options["event"]
        self.names, self.splits, self.values = client_words(fit, options, newdata)
        self.bars = ClassBars(ClassFigures(fit, self.event)) if fit.splitter.has_classes else None
        self.fill = node_colours(fit, options["box_palette"], options["pal_thresh"], event=self.event).nodes
        #: The name and the colour of each class, if there are more than two.
        self.entries = self.bars.legend if self.bars and len(self.bars.legend) > 2 else []
        if self.bars and self.entries and options["box_palette"] == "auto":
            self.fill = self.bars.fill

    def text(self, role: str, text: str, size: float = 1, face: int = 1, colour: str | None = None) -> Piece:
        return text_piece(role, text, Font(size * EM, face, self.family), colour or ink(), (2, 0.5))

    def box(self, text: str, fill: str, border: Pen, align: str = "center") -> Piece:
        font = Font(EM, 1, self.family, align)
        return text_piece("node", text, font, ink_on(fill), (4.5, 2), fill=fill, border=border, radius=4)

    def answer(self, node: int, characters: float, align: str = "center") -> Piece:
        """The levels or the cut on the branch into a node."""
        text = wrapped(self.splits[node], max(8, int(characters)), ", ")
        font = Font(0.95 * EM, 1, self.family, align)
        return text_piece("split", text, font, "#000000", (3, 1), fill=_PALE, radius=3)

    def distribution(self, bars: ClassBars, node: int, width: float) -> Piece:
        """Every class's probability as a part of one bar, with its figure where that fits."""
        shares = np.nan_to_num(bars.pooled(bars.table.probabilities[[node]])[0])
        edges = (np.append(0, shares.cumsum()) - 0.5) * width
        marks = []
        labels = []
        for at in np.flatnonzero(shares).tolist():
            colour = bars.legend[at][1]
            marks.append(_bar("bar", edges[at], edges[at + 1], colour))
            label = self.text("share", percentage(shares[at]), 0.8, colour=ink_on(colour, is_bar=True))
            if label.width - 3 <= shares[at] * width:
                labels.append(label.at((edges[at] + edges[at + 1]) / 2, _BAR_HEIGHT / 2))
        return Piece("chart", width, _BAR_HEIGHT, marks=tuple(marks), parts=tuple(labels))

    def probability(self, bars: ClassBars, node: int, width: float, high: float) -> Piece:
        """The event's probability as a bar on an axis that ends at ``high``, and then as a figure."""
        share = float(np.nan_to_num(bars.table.probabilities[node, bars.table.event]))
        label = self.text("share", percentage(share, high))
        start = -width / 2
        track = width - self.text("share", "100%").width - 3
        marks = (
            # A track that ended short of 100% would be read as the whole.
            _bar("track", start, start + track * (high == 1), _PALE),
            _bar("bar", start, start + track * share / high, bars.legend[bars.table.event][1]),
        )
        label = label.at((width - label.width) / 2, _BAR_HEIGHT / 2)
        return Piece("chart", width, _BAR_HEIGHT, marks=marks, parts=(label,))

    def columns(self, leaves: list[int]) -> list[list[Piece]]:
        """What is said of the leaves. Each column is a heading, and then a cell for each leaf."""
        fit = self.fit
        bars = self.bars
        boxes = [self.box(wrapped(self.values[at], 14), self.fill[at], Pen(LINE_COLOUR)) for at in leaves]
        widest = max(box.width for box in boxes)
        estimate = "Prediction" if bars else wrapped(fit.splitter.estimate_name.capitalize(), 10)
        cells = {
            "Node": [self.text("number", str(fit.tree.number[at])) for at in leaves],
            estimate: [replace(box, width=widest) for box in boxes],
        }
        if bars and len(bars.legend) == 2:
            heading = wrapped(f"Probability of {shortened(bars.table.names[bars.table.event], 40)}", 12)
            high = probability_top(fit, self.event)
            cells[heading] = [self.probability(bars, at, 90, high) for at in leaves]
        elif bars:
            cells["Probability of each class"] = [self.distribution(bars, at, 140) for at in leaves]
        cells["Rows"] = [self.text("rows", f"{fit.tree.n[at]:,}") for at in leaves]
        return [[self.text("heading", heading, 0.85, 2, _MUTED), *each] for heading, each in cells.items()]

    def forks(self, inner: list[int], room: float) -> tuple[dict[int, float], dict[int, Piece]]:
        """Where each inner node's branches run, and the label on the corner of the branch into it."""
        tree = self.fit.tree
        for characters in (30, 24, 19, 15, 12, 8):
            answers = {node: self.answer(node, characters) for node in inner[1:]}
            x = {0: 0.0}
            for node, own in answers.items():
                # A label is centred on its parent's line, and must clear the lines on both sides of that.
                below = [answers[each].width / 2 for each in (node + 1, tree.right[node]) if each in answers]
                x[node] = x[tree.parent[node]] + max([own.width / 2 + _OVERHANG, *below]) + 5
                answers[node] = own.at(x[tree.parent[node]], 0)
            # The last fork's leaves need some of the room for their own labels.
            spare = room + _left_edge(answers) - max(14, characters) * _CHARACTER
            if max(x.values()) <= spare:
                break
        spread = np.clip(spare / (max(x.values()) or 1), 1, 1.5)
        answers = {node: answer.at(spread * answer.x, 0) for node, answer in answers.items()}
        return {node: spread * place for node, place in x.items()}, answers

    def arranged(self, depth: int, width: float, height: float) -> Scene:
        """The top ``depth`` levels, with labels wrapped to suit ``width``, and spaced to suit ``height``."""
        tree = self.fit.tree
        is_end = ends(self.fit, depth)
        leaves = np.flatnonzero(is_end).tolist()
        inner = np.flatnonzero(~is_end & (tree.depth < depth)).tolist()
        columns = self.columns(leaves)
        widths = [max(piece.width for piece in column) for column in columns]
        width -= 2 * MARGIN
        room = width - sum(each + _COLUMN_GAP for each in widths)
        x, answers = self.forks(inner, room)
        left = _left_edge(answers)

        rows: dict[int, list[Piece]] = {}
        for node in inner:
            start = x[node] - _OVERHANG
            number = self.text("number", str(tree.number[node]), 0.85, 1, _MUTED)
            characters = min((left + width - start - number.width - 9) / _CHARACTER, 90)
            name = folded(self.names[node], max(16, int(characters)), 12)
            rows[node] = [answers[node]] if node else []
            rows[node] += _in_a_line(start, [self.box(name, WHITE, _FORK, "left"), number])
        for node in leaves:
            corner = x.get(tree.parent[node], 0)
            cut = []
            if not tree.is_leaf[node]:
                cut.append(self.text("cut", leaves_under(self.fit, node), 0.85, 3, _MUTED))
            characters = (left + room - corner - sum(each.width for each in cut)) / _CHARACTER
            answer = self.answer(node, min(characters, 70), "left")
            rows[node] = _in_a_line(corner - min(_OVERHANG, answer.width / 2), [answer, *cut]) if node else []

        edge = max((piece.bounds.right for node in leaves for piece in rows[node]), default=0) + 8
        # A long label may reach over the columns, but not beyond them.
        edge = max([edge, *(rows[node][-1].bounds.right - (width - room) for node in inner)])
        headings = []
        for (heading, *cells), column_width in zip(columns, widths, strict=True):
            middle = edge + _COLUMN_GAP + column_width / 2
            headings.append(heading.at(middle, -heading.height / 2))
            edge += _COLUMN_GAP + column_width
            for node, cell in zip(leaves, cells, strict=True):
                rows[node].append(cell.at(edge - cell.width / 2 if cell.role == "rows" else middle, 0))

        # In this order each fork stands between its two subtrees.
        order = sorted(rows, key=lambda node: node if is_end[node] else tree.right[node] - 0.5)
        tight = _packed([rows[node] for node in order], is_end[order].tolist())
        legend = self.legend(left, max(edge, left + 300))
        margins = sum(Scene(each).size[1] for each in (headings, legend) if each) + 2 * EM
        loosening = np.clip((height - margins - tight[-1]) / len(order), 0, _LOOSEST)
        y = {node: tight[at] + at * loosening for at, node in enumerate(order)}
        placed = {node: moved(rows[node], 0, y[node]) for node in sorted(rows)}
        lines = []
        for node, (answer, *rest) in list(placed.items())[1:]:
            parent = tree.parent.item(node)
            near = answer.bounds.bottom if y[node] < y[parent] else answer.bounds.top
            lines.append([(x[parent], y[parent]), (x[parent], near)])
            last, stop = (rest[0], rest[1]) if rest[0].role == "cut" else (answer, rest[0])
            lines.append([(last.bounds.right, y[node]), (stop.bounds.left, y[node])])
        pieces = [*headings, *(each for row in placed.values() for each in row)]
        pieces += moved(legend, 0, max(piece.bounds.bottom for piece in pieces))
        return Scene(pieces, [Mark("branch", np.array(line), _BRANCH) for line in lines])

    def legend(self, left: float, right: float) -> list[Piece]:
        """The entries in lines that start just under 0."""
        x = left
        y = 1.6 * EM
        pieces = []
        for name, colour in self.entries:
            label = self.text("legend", shortened(name, 48), 0.9)
            if x > left and x + 9 + label.width > right:
                x = left
                y += 1.4 * EM
            pieces += moved(_in_a_line(x, [Piece("legend", 9, 9, fill=colour, radius=2), label]), 0, y)
            x = pieces[-1].bounds.right + _COLUMN_GAP
        return pieces


def _bar(role: str, left: float, right: float, colour: str) -> Mark:
    corners = [(left, 0), (right, 0), (right, _BAR_HEIGHT), (left, _BAR_HEIGHT)]
    return Mark(role, np.array(corners, np.float64), fill=colour)


def _left_edge(answers: dict[int, Piece]) -> float:
    return min([-_OVERHANG, *(answer.bounds.left for answer in answers.values())])


def _in_a_line(start: float, pieces: list[Piece]) -> list[Piece]:
    """Pieces side by side, from ``start`` rightwards."""
    placed = []
    for piece in pieces:
        placed.append(piece.at(start + piece.width / 2, 0))
        start += piece.width
    return placed


def _packed(rows: list[list[Piece]], is_leaf: list[bool]) -> list[float]:
    """The height of each row: as far up as it goes before a piece comes too near one above it."""
    # The lowest point reached so far in each column one unit wide. The headings end at 0.
    origin = min(piece.bounds.left for row in rows for piece in row) - 2
    skyline = np.zeros(int(max(piece.bounds.right for row in rows for piece in row) - origin) + 3)
    heights: list[float] = []
    for row, leaf in zip(rows, is_leaf, strict=True):
        spans = [(each.bounds.left, each.bounds.right, each.height / 2) for each in row]
        # The line between the pieces is an obstacle too, and keeps the rows in their order.
        spans.append((spans[0][0], spans[-1][1], 1 if leaf else EM / 2))
        covers = [(slice(int(low - origin) - 1, int(high - origin) + 2), half) for low, high, half in spans]
        heights.append(max(skyline[columns].max() + half for columns, half in covers) + _LEAST_GAP)
        for columns, half in covers:
            skyline[columns] = np.maximum(skyline[columns], heights[-1] + half)
    return heights


def _figure(scene: Scene, scale: float) -> Figure:
    """A figure that just holds a scene, at ``scale`` points for each layout unit. Pyplot never sees it."""
    width, height = (each * scale for each in scene.size)
    figure = Figure((width / 72, height / 72))
    figure.set_layout_engine("none")
    show(figure.add_axes((0, 0, 1, 1)), scene, scale, (width, height))
    return figure


def sideways_tree(
    fit: Model, page: tuple[float, float] | None, newdata: Any = None, **options: Any
) -> tuple[Figure, int]:
    """The tree in the client's words, and how many levels of it are shown.

    It shows as many as are legible on a ``page`` of so many inches, unless ``max_depth`` says how many.
    Without a page it shows all, at full size. The cuts are true of ``newdata`` too.
    """
    options = {"box_palette": "auto", **OWN_WORDING, **options}
    given = options.get("max_depth")
    look = settled(options) if page and given is None else options_for(fit, options)
    depth = int(min(fit.tree.depth.max(), np.inf if given is None else given))
    tree = _Sideways(fit, newdata, look)
    if page is None:
        return _figure(tree.arranged(depth, _FULL_WIDTH, np.inf), _TEXT_SIZES[0] / EM), depth
    width, height = (72 * inches for inches in page)
    while True:
        for size in _TEXT_SIZES:
            scale = size / EM
            is_last = size == _TEXT_SIZES[-1] and (given is not None or depth <= 1)
            if ends(fit, depth).sum() * _LEAST_PITCH * scale > height and not is_last:
                continue
            scene = tree.arranged(depth, width / scale, height / scale)
            fitting = scene.scale_within((width, height))
            # Labels are wrapped by the average character, so a few may run over a little.
            if fitting >= 0.95 * scale or is_last:
                return _figure(scene, min(scale, fitting)), depth
        depth -= 1
