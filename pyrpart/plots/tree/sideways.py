"""A report's tree: the root at the left and a line for each leaf, so that a portrait page holds many."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pyrpart.model.model import Model
from pyrpart.model.tree import Tree
from pyrpart.plots.box_colours import WHITE, ink, ink_on, node_colours, probability_range
from pyrpart.plots.lettering import EM, Font, folded, shortened, wrapped
from pyrpart.plots.options import settled
from pyrpart.plots.tree.artists import MARGIN, Line, Mark, Pen, Piece, Scene
from pyrpart.plots.tree.boxes import ends
from pyrpart.plots.tree.client_words import OWN_WORDING, client_words
from pyrpart.plots.tree.drawing import check_size, figure_of_scene
from pyrpart.plots.tree.leaf_charts import LINE_COLOUR, ClassBars, ink_on_bar, percentage
from pyrpart.text.extra_figures import classes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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


@dataclass(frozen=True)
class _Column:
    heading: Piece
    #: By the position of the leaf.
    cells: dict[int, Piece]

    @property
    def width(self) -> float:
        return max(each.width for each in (self.heading, *self.cells.values()))


class _Sideways:
    """The pieces of one tree, which can be arranged at any depth and width."""

    def __init__(self, fit: Model, newdata: Any, options: dict[str, Any]) -> None:
        self.fit = fit
        self.family = options.get("family")
        self.event = options.get("event")
        self.words = client_words(fit, settled(OWN_WORDING), newdata)
        self.bars = ClassBars.of(classes(fit, self.event)) if fit.splitter.has_classes else None
        palette = options.get("box_palette", "auto")
        self.fill = node_colours(fit, palette, options.get("pal_thresh"), event=self.event).nodes
        if self.bars and len(self.bars.legend) > 2 and palette == "auto":
            self.fill = self.bars.fill

    def text(self, role: str, text: str, size: float = 1, face: int = 1, align: str = "center") -> Piece:
        font = Font(size * EM, face, self.family, align)
        width, height = font.measure(text)
        return Piece(role, width + 4, height + 1, text=text, font=font, colour=ink())

    def box(self, text: str, fill: str, align: str = "center") -> Piece:
        bare = self.text("node", text, align=align)
        padded = replace(bare, width=bare.width + 5, height=bare.height + 3)
        return replace(padded, fill=fill, colour=ink_on(fill), border=Pen(LINE_COLOUR), radius=4)

    def note(self, role: str, text: str, face: int = 1) -> Piece:
        return replace(self.text(role, text, 0.85, face), colour=_MUTED)

    def distribution(self, node: int, width: float) -> Piece:
        """Every class's probability as a part of one bar, with its figure where that fits."""
        assert self.bars is not None
        shares = np.nan_to_num(self.bars.pooled(self.bars.table.probabilities[[node]])[0])
        edges = (np.append(0, shares.cumsum()) - 0.5) * width
        marks = []
        labels = []
        for at in np.flatnonzero(shares).tolist():
            colour = self.bars.legend[at][1]
            marks.append(_bar("bar", edges[at], edges[at + 1], colour))
            label = replace(self.text("share", percentage(shares[at]), 0.8), colour=ink_on_bar(colour))
            if label.width - 3 <= shares[at] * width:
                labels.append(label.at((edges[at] + edges[at + 1]) / 2, _BAR_HEIGHT / 2))
        return Piece("chart", width, _BAR_HEIGHT, marks=tuple(marks), parts=tuple(labels))

    def probability(self, node: int, width: float, high: float) -> Piece:
        """The event's probability as a bar on an axis that ends at ``high``, and then as a figure."""
        assert self.bars is not None
        table = self.bars.table
        share = float(np.nan_to_num(table.probabilities[node, table.event]))
        label = self.text("share", percentage(share, high))
        start = -width / 2
        track = width - self.text("share", "100%").width - 3
        marks = (
            # A track that ended short of 100% would be read as the whole.
            _bar("track", start, start + track * (high == 1), _PALE),
            _bar("bar", start, start + track * share / high, self.bars.legend[table.event][1]),
        )
        label = label.at((width - label.width) / 2, _BAR_HEIGHT / 2)
        return Piece("chart", width, _BAR_HEIGHT, marks=marks, parts=(label,))

    def columns(self, leaves: list[int]) -> list[_Column]:
        """What is said of each leaf."""
        fit = self.fit
        boxes = {at: self.box(wrapped(self.words.value[at], 14), self.fill[at]) for at in leaves}
        widest = max(box.width for box in boxes.values())
        estimate = "Prediction" if self.bars else wrapped(fit.splitter.estimate_name.capitalize(), 10)
        cells = {
            "Node": {at: self.text("number", str(fit.tree.number[at])) for at in leaves},
            estimate: {at: replace(box, width=widest) for at, box in boxes.items()},
        }
        if self.bars and len(self.bars.legend) == 2:
            name = shortened(self.bars.table.names[self.bars.table.event], 40)
            high = probability_range(fit, self.event)[1]
            cells[wrapped(f"Probability of {name}", 12)] = {
                at: self.probability(at, 90, high) for at in leaves
            }
        elif self.bars:
            cells["Probability of each class"] = {at: self.distribution(at, 140) for at in leaves}
        cells["Rows"] = {at: self.text("rows", f"{fit.tree.n[at]:,}") for at in leaves}
        return [_Column(self.note("heading", heading, 2), each) for heading, each in cells.items()]

    def answer(self, node: int, characters: float, align: str = "center") -> Piece:
        """The levels or the cut on the branch into a node."""
        bare = self.text(
            "split", wrapped(self.words.branch[node], max(8, int(characters)), ", "), 0.95, 1, align
        )
        return replace(
            bare, width=bare.width + 2, height=bare.height + 1, fill=_PALE, colour="#000000", radius=3
        )

    def forks(self, inner: list[int], room: float) -> tuple[dict[int, float], dict[int, Piece]]:
        """Where each inner node's branches run, and the label on the corner of the branch into it."""
        tree = self.fit.tree
        for characters in (30, 24, 19, 15, 12, 8):
            answers = {node: self.answer(node, characters) for node in inner[1:]}
            x = {0: 0.0}
            for node, own in answers.items():
                # A label is centred on its parent's line, and must clear the lines on both sides of that.
                below = [
                    answers[child].width / 2 for child in (node + 1, tree.right[node]) if child in answers
                ]
                x[node] = x[tree.parent[node]] + max([own.width / 2 + _OVERHANG, *below]) + 5
            # The last fork's leaves need some of the room for their own labels.
            spare = room + _left_edge(tree, x, answers) - max(14, characters) * _CHARACTER
            if max(x.values()) <= spare:
                break
        spread = np.clip(spare / (max(x.values()) or 1), 1, 1.5)
        return {node: spread * place for node, place in x.items()}, answers

    def arranged(self, depth: int, width: float, height: float) -> Scene:
        """The top ``depth`` levels, with labels wrapped to suit ``width``, and spaced to suit ``height``."""
        tree = self.fit.tree
        is_end = ends(self.fit, depth)
        leaves = np.flatnonzero(is_end).tolist()
        inner = np.flatnonzero(~is_end & (tree.depth < depth)).tolist()
        columns = self.columns(leaves)
        width -= 2 * MARGIN
        room = width - sum(column.width + _COLUMN_GAP for column in columns)
        x, answers = self.forks(inner, room)
        left = _left_edge(tree, x, answers)

        rows: dict[int, list[Piece]] = {}
        for node in inner:
            start = x[node] - _OVERHANG
            number = self.note("number", str(tree.number[node]))
            characters = min((left + width - start - number.width - 9) / _CHARACTER, 90)
            question = self.box(folded(self.words.name[node], max(16, int(characters)), 12), WHITE, "left")
            rows[node] = [answers[node].at(x[tree.parent[node]], 0)] if node else []
            rows[node] += _in_a_line(start, [replace(question, border=_FORK), number])
        for node in leaves:
            corner = x.get(tree.parent[node], 0)
            cut = (
                []
                if tree.is_leaf[node]
                else [self.note("cut", f"{_leaves_under(self.fit, node):,} leaves", 3)]
            )
            characters = (left + room - corner - sum(each.width for each in cut)) / _CHARACTER
            answer = self.answer(node, min(characters, 70), "left")
            rows[node] = _in_a_line(corner - min(_OVERHANG, answer.width / 2), [answer, *cut]) if node else []

        edge = max((piece.bounds[2] for node in leaves for piece in rows[node]), default=0) + 8
        # A long label may reach over the columns, but not beyond them.
        edge = max([edge, *(rows[node][-1].bounds[2] - (width - room) for node in inner)])
        headings = []
        for column in columns:
            middle = edge + _COLUMN_GAP + column.width / 2
            headings.append(column.heading.at(middle, -column.heading.height / 2))
            edge += _COLUMN_GAP + column.width
            for node, cell in column.cells.items():
                rows[node].append(cell.at(edge - cell.width / 2 if cell.role == "rows" else middle, 0))

        # In this order each fork stands between its two subtrees.
        order = sorted(rows, key=lambda node: node if is_end[node] else tree.right[node] - 0.5)
        tight = _packed([rows[node] for node in order], is_end[order].tolist())
        legend = self.legend(left, max(edge, left + 300))
        margins = sum(Scene(each, []).size[1] for each in (headings, legend) if each) + 2 * EM
        loosening = np.clip((height - margins - tight[-1]) / len(order), 0, _LOOSEST)
        y = {node: tight[at] + at * loosening for at, node in enumerate(order)}
        placed = {node: [piece.at(piece.x, y[node]) for piece in rows[node]] for node in sorted(rows)}
        lines = []
        for node, (answer, *rest) in list(placed.items())[1:]:
            parent = tree.parent.item(node)
            near = answer.bounds[3] if y[node] < y[parent] else answer.bounds[1]
            lines.append(Line(np.array([(x[parent], y[parent]), (x[parent], near)]), _BRANCH))
            last, stop = (rest[0], rest[1]) if rest[0].role == "cut" else (answer, rest[0])
            lines.append(Line(np.array([(last.bounds[2], y[node]), (stop.bounds[0], y[node])]), _BRANCH))
        pieces = [*headings, *(each for row in placed.values() for each in row)]
        bottom = max(piece.bounds[3] for piece in pieces)
        return Scene(pieces + [each.at(each.x, bottom + each.y) for each in legend], lines)

    def legend(self, left: float, right: float) -> list[Piece]:
        """The names of three or more classes, in lines that start just under 0."""
        if not self.bars or len(self.bars.legend) <= 2:
            return []
        x = left
        y = 1.6 * EM
        pieces = []
        for name, colour in self.bars.legend:
            entry = [
                Piece("legend", 9, 9, fill=colour, radius=2),
                self.text("legend", shortened(name, 48), 0.9),
            ]
            if x > left and x + 9 + entry[1].width > right:
                x = left
                y += 1.4 * EM
            pieces += [each.at(each.x, y) for each in _in_a_line(x, entry)]
            x = pieces[-1].bounds[2] + _COLUMN_GAP
        return pieces


def _bar(role: str, left: float, right: float, colour: str) -> Mark:
    corners = [(left, 0), (right, 0), (right, _BAR_HEIGHT), (left, _BAR_HEIGHT)]
    return Mark(role, np.array(corners, np.float64), fill=colour)


def _left_edge(tree: Tree, x: dict[int, float], answers: dict[int, Piece]) -> float:
    return min([-_OVERHANG, *(x[tree.parent.item(node)] - each.width / 2 for node, each in answers.items())])


def _leaves_under(fit: Model, node: int) -> int:
    return (fit.tree.subtree_end(node) - node + 1) // 2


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
    origin = min(piece.bounds[0] for row in rows for piece in row) - 2
    skyline = np.zeros(int(max(piece.bounds[2] for row in rows for piece in row) - origin) + 3)
    heights: list[float] = []
    for row, leaf in zip(rows, is_leaf, strict=True):
        spans = [(each.bounds[0], each.bounds[2], each.height / 2) for each in row]
        # The line between the pieces is an obstacle too, and keeps the rows in their order.
        spans.append((spans[0][0], spans[-1][1], 1 if leaf else EM / 2))
        covers = [(slice(int(low - origin) - 1, int(high - origin) + 2), half) for low, high, half in spans]
        heights.append(max(skyline[columns].max() + half for columns, half in covers) + _LEAST_GAP)
        for columns, half in covers:
            skyline[columns] = np.maximum(skyline[columns], heights[-1] + half)
    return heights


def sideways_tree(
    fit: Model, page: tuple[float, float] | None, newdata: Any = None, **options: Any
) -> tuple["Figure", int]:
    """The tree in the client's words, and how many levels of it are shown.

    Parameters
    ----------
    fit : Model
    page : pair of float, or None
        The width and the height in inches that it may take. It shows as many levels as are legible there,
        unless ``max_depth`` says how many. With None, it shows all at full size.
    newdata : DataFrame, optional
        Rows that the cuts must be true of, besides the training rows.
    **options
        Those of `rpart_plot` that are in ``SIDEWAYS_OPTIONS``.
    """
    given = settled(options)["max_depth"]
    depth = int(min(fit.tree.depth.max(), np.inf if given is None else given))
    if page is None or given is not None:
        check_size(fit, settled(options))
    tree = _Sideways(fit, newdata, options)
    if page is None:
        return figure_of_scene(tree.arranged(depth, _FULL_WIDTH, np.inf), _TEXT_SIZES[0] / EM), depth
    width, height = (72 * inches for inches in page)
    while True:
        for size in _TEXT_SIZES:
            scale = size / EM
            is_last = size == _TEXT_SIZES[-1] and (given is not None or depth <= 1)
            if ends(fit, depth).sum() * _LEAST_PITCH * scale > height and not is_last:
                continue
            scene = tree.arranged(depth, width / scale, height / scale)
            fitting = min(width / scene.size[0], height / scene.size[1])
            # Labels are wrapped by the average character, so a few may run over a little.
            if fitting >= 0.95 * scale or is_last:
                return figure_of_scene(scene, min(scale, fitting)), depth
        depth -= 1
