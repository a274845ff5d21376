"""Each node's labels as measured boxes, stacked as the picture's ``type`` asks."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pyrpart.common.arrays import Bools, Floats
from pyrpart.model.model import Model
from pyrpart.plots.box_colours import WHITE, ink, ink_on
from pyrpart.plots.lettering import EM, Font, wrapped
from pyrpart.plots.options import Options, line_style, per_node, shoulder
from pyrpart.plots.tree.artists import SHOULDER, Pen, Piece, Stack
from pyrpart.plots.tree.highlight import CasePath
from pyrpart.plots.tree.layout import Skeleton
from pyrpart.rbase.colours import to_hex
from pyrpart.text.labels import Captions

#: In layout units: the width of a line for ``lwd=1``, and the radius of a corner for ``round=1``.
_LINE_WIDTH = 0.8
_RADIUS = 6
#: How much wider the lines on a highlighted path are.
_EMPHASIS = 1.6


@dataclass(frozen=True)
class Labels:
    """What a picture says, with an item for each node of the whole tree. Empty text is not drawn."""

    text: Captions
    #: The colour of the node's box, or None for bare text.
    fill: list[str | None]
    #: The look of R's ``text.rpart``: ellipses for ``type`` 4, and else labels on both sides of the fork.
    classic: bool = False
    route: CasePath = field(default_factory=CasePath)
    #: By position: the chart under a leaf.
    charts: dict[int, Piece] = field(default_factory=dict)
    #: The labels of those charts' common axis, placed from the top left corner of the first.
    axis: tuple[Piece, ...] = ()


class LabelMaker:
    """Makes the pieces of one picture. ``roomy`` allows long lines of text."""

    def __init__(self, fit: Model, labels: Labels, options: Options, roomy: bool) -> None:
        self.tree = fit.tree
        self.labels = labels
        self.options = options
        self.roomy = roomy
        self._lookups: dict[str, Any] = {}

    def setting(self, name: str, node: int) -> Any:
        if name not in self._lookups:
            self._lookups[name] = per_node(self.options.get(name))
        return self._lookups[name](node)

    def colour(self, name: str, node: int, default: str | None = None) -> str | None:
        given = self.setting(name, node)
        return default if given is None else to_hex(given, name)

    def pen(self, prefix: str, node: int, colour: str | None) -> Pen:
        style = self.setting(f"{prefix}lty", node)
        width = self.setting(f"{prefix}lwd", node)
        return Pen(colour, line_style(style), _LINE_WIDTH * float(width))

    def emphasised(self, pen: Pen, node: int) -> Pen:
        """The pen for a node's border or branch, which stands out if the highlighted case goes that way."""
        if node not in self.labels.route.nodes:
            return pen
        return Pen(self.colour("highlight_col", node), "-", pen.width + _EMPHASIS)

    def _text(self, role: str, text: str, font: Font, pad: tuple[float, float], **look: Any) -> Piece:
        width, height = font.measure(text)
        return Piece(role, width + 2 * pad[0], height + 2 * pad[1], text=text, font=font, **look)

    def _shadow(self, name: str, node: int) -> dict[str, Any]:
        colour = self.colour(name, node)
        return {"shadow": colour, "shadow_offset": 6 * self.options["shadow_offset"] if colour else 0}

    def _wrap(self, text: str, usual: int) -> str:
        width = self.options["wrap"]
        return wrapped(text, usual if width is None else int(width), self.options["facsep"])

    def node(self, node: int, is_end: bool) -> list[Piece]:
        """The box, then any text under it."""
        inside, _, under = self.labels.text.node[node].partition("\n\n")
        pieces = [self._shaped(self._box(node, inside), is_end)] if inside.strip() else []
        if under.strip():
            face = self.setting("under_font", node) or self.setting("font", node)
            font = Font(EM * self.options["under_cex"], face, self.options["family"])
            colour = self.colour("under_col", node, ink())
            pieces.append(self._text("under", self._wrap(under, 40), font, (1.5, 1.5), colour=colour))
        return pieces

    def _box(self, node: int, text: str) -> Piece:
        options = self.options
        fill = self.labels.fill[node]
        border = self.colour("border_col", node, self.colour("col", node, ink())) if fill else None
        yspace = options["space"] if options["yspace"] is None else options["yspace"]
        return self._text(
            "node",
            self._wrap(text, 18 if self.labels.charts else 32),
            Font(EM, self.setting("font", node), options["family"]),
            (1 + 3.5 * options["space"], 1 + 2.5 * yspace) if fill else (2, 2),
            colour=self.colour("col", node, ink_on(fill)),
            fill=fill,
            border=self.emphasised(self.pen("", node, border), node),
            **self._shadow("shadow_col", node),
        )

    def _shaped(self, box: Piece, is_end: bool) -> Piece:
        if self.labels.classic and box.fill and not is_end:
            return replace(box, shape="ellipse", width=box.width * 1.35, height=box.height * 1.35)
        roundness = self.options["leaf_round"]
        if roundness is None or not is_end:
            roundness = self.options["round"]
        if self.labels.classic or (self.options["type"] == 5 and not is_end and not self.labels.charts):
            roundness = 0
        # The corners' curves must clear the corners of the text.
        radius = min(_RADIUS * roundness, box.height / 2)
        return replace(box, radius=radius, width=box.width + max(0.0, radius - _RADIUS) / 2)

    def split(self, node: int, text: str, leaves: int) -> Piece | None:
        """A condition, wrapped to suit the number of leaves under it."""
        options = self.options
        if not text.strip():
            return None
        family = options["split_family"] or options["family"]
        border = self.colour("split_border_col", node)
        shadow = self._shadow("split_shadow_col", node)
        fill = self.colour("split_box_col", node) or (WHITE if border or shadow["shadow"] else None)
        return self._text(
            "split",
            self._wrap(text.strip(), 36 if self.roomy else min(36, 8 + 4 * leaves)),
            Font(EM * options["split_cex"], self.setting("split_font", node), family),
            (4, 3) if fill else (3, 2.5),
            colour=self.colour("split_col", node, ink_on(fill)),
            fill=fill,
            border=self.pen("split_", node, border),
            radius=_RADIUS * options["split_round"],
            **shadow,
        )

    def tag(self, role: str, text: str, node: int) -> Piece:
        options = self.options
        family = options["nn_family"] or options["family"]
        fill = self.colour("nn_box_col", node) or WHITE
        border = self.colour("nn_border_col", node, self.colour("nn_col", node, ink()))
        return self._text(
            role,
            str(text),
            Font(EM * options["nn_cex"], self.setting("nn_font", node), family),
            (2.5, 1.5),
            colour=self.colour("nn_col", node, ink_on(fill)),
            fill=fill,
            border=self.pen("nn_", node, border),
            radius=_RADIUS * options["nn_round"],
        )

    def number(self, node: int) -> list[Piece]:
        parts = [str(self.tree.number[node])] if self.options["nn"] else []
        if self.options["ni"]:
            parts.append(f"[{node}]")
        return [self.tag("number", " ".join(parts), node)] if parts else []

    def remark(self, node: int, text: str) -> Piece:
        """Why the highlighted case takes a branch, or stops."""
        colour = self.colour("highlight_col", node)
        font = Font(0.8 * EM, 3, self.options["family"])
        look = {"colour": colour, "fill": WHITE, "border": Pen(colour), "radius": 3}
        return self._text("remark", self._wrap(text, 28), font, (4, 2), **look)

    def cut_mark(self, hidden: int) -> list[Piece]:
        """What stands for the leaves below ``max_depth``."""
        font = Font(0.8 * EM, 3, self.options["family"])
        count = self._text("cut", f"{hidden:,} leaves", font, (1.5, 1.5), colour=ink())
        return [Piece("cut", 16, 9, shape="triangle", fill="#BFBFBF"), count]


_WIDEST_BRANCH = 16.0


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


def _column(pieces: list[Piece], anchor: int) -> list[Piece]:
    """Pieces one under another, with the one at ``anchor`` centred on 0."""
    ends = np.cumsum([piece.height + piece.shadow_offset for piece in pieces])
    centres = [end - piece.shadow_offset - piece.height / 2 for end, piece in zip(ends, pieces, strict=True)]
    return [piece.at(0, y - centres[anchor]) for piece, y in zip(pieces, centres, strict=True)]


def _answers(maker: LabelMaker, node: int, split: Piece) -> list[Piece]:
    """The yes and no on either side of a split's label."""
    options = maker.options
    if maker.labels.classic or options["yesno"] < (2 if node else 1):
        return []
    side = (-1 if options["left"] else 1) * (-1 if options["xflip"] else 1)
    tags = []
    for text, direction in ((options["yes_text"], side), (options["no_text"], -side)):
        tag = maker.tag("answer", text, node)
        tags.append(tag.at(direction * ((split.width + tag.width) / 2 + 3 + split.shadow_offset), split.y))
    return tags


def _inner(maker: LabelMaker, node: int, leaves: int) -> Stack:
    """A node whose children are drawn."""
    kind = maker.options["type"]
    dendrogram = maker.labels.classic and kind < 3
    number = maker.number(node)
    box = maker.node(node, is_end=False)
    split = None if kind > 2 else maker.split(node, maker.labels.text.left[node], leaves)
    if split is None:
        pieces = _column(number + box, len(number) if box else 0) if number or box else []
        beside = pieces[len(number) :]
        fork = pieces[0].bounds[1] if dendrogram and pieces else 0
    elif kind == 1:
        pieces = _column([*number, split, *box], len(number) + bool(box))
        split = pieces[len(number)]
        beside = pieces[len(number) + 1 :]
        fork = split.bounds[3] if dendrogram else 0
    else:
        pieces = _column([*number, *box, split], len(number))
        split = pieces[-1]
        beside = pieces[-1:]
        fork = split.y
    answers = [] if split is None else _answers(maker, node, split)
    cleared = answers + (beside if maker.roomy or kind != 2 else [])
    reach = max((abs(piece.x) + piece.width / 2 + SHOULDER for piece in cleared), default=0)
    if dendrogram:
        # The shoulder runs between the labels, and must clear the lower one before it turns down.
        reach /= max(shoulder(maker.options), 0.4)
    return Stack(pieces + answers, fork, reach)


def _end(maker: LabelMaker, node: int, hidden: int) -> Stack:
    """A leaf, or a node whose ``hidden`` leaves are left out."""
    number = maker.number(node)
    box = maker.node(node, is_end=True)
    mark = maker.cut_mark(hidden) if hidden else []
    if node in maker.labels.charts:
        # Charts line up with each other, whatever stands above them.
        return Stack(_column([*number, *box, maker.labels.charts[node], *mark], len(number) + len(box)))
    pieces = number + box + mark
    return Stack(_column(pieces, len(number) if box else 0) if pieces else [])


def _reached(maker: LabelMaker, stack: Stack, node: int, leaves: int, widths: Floats | None) -> Stack:
    """The stack with the branch that leads to it."""
    tree = maker.tree
    text = maker.labels.text
    route = maker.labels.route
    pen = maker.pen("branch_", node, maker.colour("branch_col", node, ink() if widths is None else "#BEBEBE"))
    pen = maker.emphasised(pen, node)
    if widths is not None and node:
        pen = replace(pen, width=widths[node])
    heads = []
    if node and maker.options["type"] >= 3:
        side = text.right if tree.number[node] & 1 else text.left
        heads.append(maker.split(node, side[tree.parent[node]], leaves))
    if node in route.reasons:
        heads.append(maker.remark(node, route.reasons[node]))
    if route.stopped and node == route.nodes[-1]:
        heads.append(maker.remark(node, route.stopped))
    return replace(stack, pen=pen, heads=tuple(filter(None, heads)), highlighted=node in route.nodes)


def ends(fit: Model, max_depth: int | None) -> Bools:
    """Whether each node is drawn without children."""
    limit = math.inf if max_depth is None else math.floor(min(max_depth, 64))
    return (fit.tree.depth == limit) | (fit.tree.is_leaf & (fit.tree.depth < limit))


def skeleton(fit: Model, labels: Labels, options: Options, roomy: bool) -> Skeleton:
    """The nodes down to ``max_depth``. ``roomy`` allows long lines and broad shoulders."""
    tree = fit.tree
    is_end = ends(fit, options["max_depth"])
    shown = np.flatnonzero(tree.depth <= tree.depth[is_end].max())
    leaves = np.column_stack([tree.is_leaf, is_end]).astype(np.int64)
    for depth in range(tree.depth.max(), 0, -1):
        row = tree.depth == depth
        np.add.at(leaves, tree.parent[row], leaves[row])

    maker = LabelMaker(fit, labels, options, roomy)
    widths = _branch_widths(fit, options)
    place = {node: at for at, node in enumerate(shown.tolist())}
    stacks = []
    children = {}
    gain = np.zeros(len(shown))
    for node, at in place.items():
        in_tree, drawn = leaves[node].tolist()
        if is_end[node]:
            stack = _end(maker, node, 0 if tree.is_leaf[node] else in_tree)
        else:
            stack = _inner(maker, node, drawn)
            right = int(tree.right[node])
            children[at] = (place[node + 1], place[right])
            gain[at] = max(0, tree.dev[node] - tree.dev[node + 1] - tree.dev[right])
        stacks.append(_reached(maker, stack, node, drawn, widths))
    return Skeleton(stacks, children, tree.depth[shown].tolist(), gain)
