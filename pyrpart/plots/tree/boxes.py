"""Each node's labels as measured boxes, stacked as the picture's ``type`` asks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from pyrpart.common.arrays import Bools, Floats
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import WHITE, ink, ink_on
from pyrpart.plots.lettering import EM, Font, wrapped
from pyrpart.plots.options import Options, line_type, recycled, shoulder
from pyrpart.plots.tree.artists import Pen, Piece, text_piece
from pyrpart.plots.tree.layout import SHOULDER, Stack
from pyrpart.rbase.colours import to_hex

#: In layout units: the width of a line for ``lwd=1``, and the radius of a corner for ``round=1``.
_LINE_WIDTH = 0.8
_RADIUS = 6
#: How much wider the lines on a highlighted path are.
_EMPHASIS = 1.6
_WIDEST_BRANCH = 16.0


@dataclass(frozen=True)
class Labels:
    """What a picture says, with an item for each node of the whole tree. Empty text is not drawn."""

    #: The text in the node's box and, after a blank line, under it.
    nodes: Sequence[str]
    #: The condition on the branch into the node. Types 0 to 2 write the left child's at the fork.
    splits: Sequence[str]
    #: The colour of the node's box, or None for bare text.
    fill: Sequence[str | None]
    #: The look of R's ``text.rpart``: ellipses for ``type`` 4, and else labels on both sides of the fork.
    classic: bool = False
    #: The remarks at each node that a highlighted case passes through.
    route: dict[int, list[str]] = field(default_factory=dict)
    #: The text and colour of each line.
    legend: Sequence[tuple[str, str | None]] = ()
    #: By position: the chart under a leaf.
    charts: dict[int, Piece] = field(default_factory=dict)
    #: The labels of those charts' common axis, placed from the top left corner of the first.
    axis: Sequence[Piece] = ()


def ends(fit: Model, max_depth: int | None) -> Bools:
    """Whether each node is drawn without children."""
    limit = math.inf if max_depth is None else math.floor(min(max_depth, 64))
    return (fit.tree.depth == limit) | (fit.tree.is_leaf & (fit.tree.depth < limit))


def leaves_under(fit: Model, node: int) -> str:
    """What stands for the subtree of a node at ``max_depth``."""
    return f"{(fit.tree.ends[node] - node + 1) // 2:,} leaves"


class Stacker:
    """Makes the stacks of one picture. ``roomy`` allows long lines of text and broad shoulders."""

    def __init__(self, fit: Model, labels: Labels, options: Options, roomy: bool) -> None:
        self.fit = fit
        self.labels = labels
        self.options = options
        self.roomy = roomy
        self.is_end = ends(fit, options["max_depth"])
        self.widths = _branch_widths(fit, options)
        self.ink = ink()
        self.note_font = Font(0.8 * EM, 3, options["family"])
        #: An option's value for each node.
        self.each = cache(lambda name: recycled(options.get(name), len(fit.tree)))

    def colour(self, name: str, node: int, default: str | None = None) -> str | None:
        given = self.each(name)[node]
        return default if given is None else to_hex(given, name)

    def pen(self, prefix: str, node: int, colour: str | None) -> Pen:
        """A node's border or its branch stands out if the highlighted case goes that way."""
        style = line_type(self.each(f"{prefix}lty")[node])
        width = _LINE_WIDTH * float(self.each(f"{prefix}lwd")[node])
        if prefix in ("", "branch_") and node in self.labels.route:
            return Pen(self.colour("highlight_col", node), "-", width + _EMPHASIS)
        return Pen(colour, style, width)

    def wrap(self, text: str, usual: int) -> str:
        width = self.options["wrap"]
        return wrapped(text, usual if width is None else int(width), self.options["facsep"])

    def label(
        self, role: str, prefix: str, node: int, text: str, pad: tuple[float, float], fill: str | None
    ) -> Piece:
        """Text in a box, with the look of the options that have this prefix, as ``split_font`` has."""
        options: Any = self.options
        size = options[f"{prefix}cex"] if prefix else 1
        font = Font(
            EM * size, self.each(f"{prefix}font")[node], options.get(f"{prefix}family") or options["family"]
        )
        usual_border = None if role == "split" else self.colour(f"{prefix}col", node, self.ink)
        border = self.colour(f"{prefix}border_col", node, usual_border)
        shadow = self.colour(f"{prefix}shadow_col", node)
        return text_piece(
            role,
            text,
            font,
            self.colour(f"{prefix}col", node, ink_on(fill)),
            pad,
            fill=fill,
            border=self.pen(prefix, node, border if fill else None),
            radius=_RADIUS * options[f"{prefix}round"],
            shadow=shadow,
            shadow_offset=6 * options["shadow_offset"] if shadow else 0,
        )

    def box(self, node: int, text: str) -> Piece:
        options = self.options
        labels = self.labels
        fill = labels.fill[node]
        is_end = self.is_end[node]
        yspace = options["space"] if options["yspace"] is None else options["yspace"]
        pad = (1 + 3.5 * options["space"], 1 + 2.5 * yspace) if fill else (2, 2)
        box = self.label("node", "", node, self.wrap(text, 18 if labels.charts else 32), pad, fill)
        if labels.classic and fill and not is_end:
            return replace(box, shape="ellipse", width=box.width * 1.35, height=box.height * 1.35)
        radius = (
            _RADIUS * options["leaf_round"] if is_end and options["leaf_round"] is not None else box.radius
        )
        is_square = labels.classic or (options["type"] == 5 and not is_end and not labels.charts)
        radius = 0 if is_square else min(radius, box.height / 2)
        # The corners' curves must clear the corners of the text.
        return replace(box, radius=radius, width=box.width + max(0.0, radius - _RADIUS) / 2)

    def node(self, node: int) -> list[Piece]:
        """The box, then any text under it."""
        inside, _, under = self.labels.nodes[node].partition("\n\n")
        pieces = [self.box(node, inside)] if inside.strip() else []
        if under.strip():
            face = self.each("under_font")[node] or self.each("font")[node]
            font = Font(EM * self.options["under_cex"], face, self.options["family"])
            colour = self.colour("under_col", node, self.ink)
            pieces.append(text_piece("under", self.wrap(under, 40), font, colour, (1.5, 1.5)))
        return pieces

    def split(self, node: int, child: int, leaves: int) -> list[Piece]:
        """A child's condition, if it has one, wrapped to suit the number of leaves under it."""
        text = self.labels.splits[child].strip()
        if not text:
            return []
        is_framed = self.colour("split_border_col", node) or self.colour("split_shadow_col", node)
        fill = self.colour("split_box_col", node) or (WHITE if is_framed else None)
        text = self.wrap(text, 36 if self.roomy else min(36, 8 + 4 * leaves))
        return [self.label("split", "split_", node, text, (4, 3) if fill else (3, 2.5), fill)]

    def tag(self, role: str, node: int, text: str) -> Piece:
        return self.label(role, "nn_", node, str(text), (2.5, 1.5), self.colour("nn_box_col", node) or WHITE)

    def number(self, node: int) -> list[Piece]:
        parts = [str(self.fit.tree.number[node])] if self.options["nn"] else []
        if self.options["ni"]:
            parts.append(f"[{node}]")
        return [self.tag("number", node, " ".join(parts))] if parts else []

    def answers(self, node: int, split: Piece) -> list[Piece]:
        """The yes and no on either side of a split's label."""
        options = self.options
        if self.labels.classic or options["yesno"] < (2 if node else 1):
            return []
        side = (-1 if options["left"] else 1) * (-1 if options["xflip"] else 1)
        tags = []
        for text, direction in ((options["yes_text"], side), (options["no_text"], -side)):
            tag = self.tag("answer", node, text)
            tags.append(
                tag.at(direction * ((split.width + tag.width) / 2 + 3 + split.shadow_offset), split.y)
            )
        return tags

    def inner(self, node: int, leaves: int) -> Stack:
        """A node whose children are drawn."""
        kind = self.options["type"]
        dendrogram = self.labels.classic and kind < 3
        box = self.node(node)
        # A dendrogram's label is true of the branch that is drawn on the left.
        child = self.fit.tree.right.item(node) if dendrogram and self.options["xflip"] else node + 1
        question = [] if kind > 2 else self.split(node, child, leaves)
        pieces = _column(self.number(node) + (question + box if kind == 1 else box + question))
        split = next((piece for piece in pieces if piece.role == "split"), None)
        fork = 0.0
        beside = [piece for piece in pieces if piece.role in ("node", "under")]
        if split and kind != 1:
            fork = split.y
            beside = [split]
        elif dendrogram and pieces:
            fork = split.bounds.bottom if split else pieces[0].bounds.top
        answers = self.answers(node, split) if split else []
        cleared = answers + (beside if self.roomy or kind != 2 else [])
        reach = max((abs(piece.x) + piece.width / 2 + SHOULDER for piece in cleared), default=0)
        if dendrogram:
            # The shoulder runs between the labels, and must clear the lower one before it turns down.
            reach /= max(shoulder(self.options), 0.4)
        return Stack(pieces + answers, fork, reach)

    def end(self, node: int) -> Stack:
        """A leaf, or a node at ``max_depth``."""
        pieces = self.number(node) + self.node(node)
        if node in self.labels.charts:
            pieces.append(self.labels.charts[node])
        if not self.fit.tree.is_leaf[node]:
            pieces.append(Piece("cut", 16, 9, shape="triangle", fill="#BFBFBF"))
            pieces.append(
                text_piece("cut", leaves_under(self.fit, node), self.note_font, self.ink, (1.5, 1.5))
            )
        return Stack(_column(pieces))

    def lead_to(self, stack: Stack, node: int, leaves: int) -> None:
        """Give a stack the branch that leads to it."""
        stack.highlighted = node in self.labels.route
        colour = self.colour("branch_col", node, self.ink if self.widths is None else "#BEBEBE")
        stack.pen = self.pen("branch_", node, colour)
        if node and self.widths is not None:
            stack.pen = stack.pen._replace(width=self.widths[node])
        if node and self.options["type"] >= 3:
            stack.heads += self.split(node, node, leaves)
        for remark in self.labels.route.get(node, ()):
            colour = self.colour("highlight_col", node)
            label = text_piece("remark", self.wrap(remark, 28), self.note_font, colour, (4, 2), fill=WHITE)
            stack.heads.append(replace(label, border=Pen(colour), radius=3))

    def stacks(self, node: int = 0) -> list[Stack]:
        """Those of a subtree down to ``max_depth``, in the order of ``fit.frame``."""
        tree = self.fit.tree
        right = tree.right.item(node)
        first, second = ([], []) if self.is_end[node] else (self.stacks(node + 1), self.stacks(right))
        leaves = len(first + second) // 2 + 1
        stack = self.inner(node, leaves) if first else self.end(node)
        stack.depth = tree.depth.item(node)
        if first:
            stack.children = (first[0], second[0])
            stack.gain = max(0, tree.dev[node] - tree.dev[node + 1] - tree.dev[right])
        self.lead_to(stack, node, leaves)
        return [stack, *first, *second]


def _branch_widths(fit: Model, options: Options) -> Floats | None:
    """R's wide branches: the width of the one into each node."""
    tree = fit.tree
    kind = options["branch_type"]
    if not kind:
        return None
    yval = tree.value[:, 0]
    spread = tree.dev / tree.n
    # A forced split is never pruned, so its complexity is infinite. It is drawn as wide as the widest other.
    complexity = tree.complexity.clip(max=tree.complexity[np.isfinite(tree.complexity)].max(initial=0))
    measures = [tree.dev, tree.dev**0.5, spread, spread**0.5, tree.wt, complexity]
    measures += [abs(yval), yval - yval.min(), np.ones(len(tree))]
    if not callable(kind) and kind not in range(1, len(measures) + 1):
        raise ValueError(f"branch_type must be a whole number from 0 to 9 or a function, not {kind!r}.")
    widths = np.asarray(kind(fit) if callable(kind) else measures[int(kind) - 1], float)
    if widths.shape != (len(tree),) or not np.isfinite(widths).all():
        raise ValueError(f"branch_type must give a finite width for each of the {len(tree)} nodes.")
    widest = widths[1:].max(initial=0) or 1
    return np.maximum(widths / widest * _WIDEST_BRANCH * options["branch_tweak"], 0.4)


def _column(pieces: list[Piece]) -> list[Piece]:
    """Pieces one under another, with the chief one centred on 0, so that it lines up with its row."""
    ends = np.cumsum([piece.height + piece.shadow_offset for piece in pieces])
    centres = [end - piece.shadow_offset - piece.height / 2 for end, piece in zip(ends, pieces, strict=True)]
    roles = [piece.role for piece in pieces]
    chief = next((roles.index(role) for role in ("chart", "node", "under", "split") if role in roles), 0)
    return [piece.at(0, y - centres[chief]) for piece, y in zip(pieces, centres, strict=True)]
