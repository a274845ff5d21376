"""Each node's labels as measured pieces, stacked as the picture's ``type`` asks."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyrpart.arrays import Bools, Floats
from pyrpart.model.model import Model
from pyrpart.plots.layout import Skeleton
from pyrpart.plots.lettering import EM, Font, Ruler, wrapped
from pyrpart.plots.options import Options, line_style, per_node, shoulder
from pyrpart.plots.palettes import WHITE, is_dark
from pyrpart.plots.pieces import Pen, Piece, Stack
from pyrpart.rbase.colours import to_hex
from pyrpart.text.captions import Captions

_LINE_WIDTH = 0.8
_WIDEST_BRANCH = 16.0


@dataclass(frozen=True)
class Labels:
    """What a picture says, with an item for each node of the whole tree. Empty text is not drawn."""

    text: Captions
    #: The colour of the node's box, or None for bare text.
    fill: list[str | None]
    #: The look of R's ``text.rpart``: ellipses for ``type`` 4, and else labels on both sides of the fork.
    classic: bool = False
    #: What parts the levels in a condition.
    separator: str = ","


def ink() -> str:
    """The colour of text and lines on the figure's background."""
    from matplotlib import colors, rcParams

    return colors.to_hex(rcParams["text.color"])


def _ink_on(fill: str | None) -> str:
    if fill is None:
        return ink()
    return WHITE if is_dark(fill) else "#000000"


def _branch_widths(fit: Model, options: Options) -> Floats | None:
    """R's wide branches: the width of the one into each node."""
    tree = fit.tree
    kind = options["branch_type"]
    if not kind:
        return None
    yval = tree.value[:, 0]
    spread = tree.dev / tree.n
    measures = (tree.dev, tree.dev**0.5, spread, spread**0.5, tree.wt, tree.complexity, abs(yval))
    measures += (yval - yval.min(), np.ones(len(tree)))  # type: ignore[assignment]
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


class _Maker:
    """Makes the pieces of one picture."""

    def __init__(self, fit: Model, labels: Labels, options: Options, ruler: Ruler, roomy: bool) -> None:
        self.tree = fit.tree
        self.labels = labels
        self.options = options
        self.ruler = ruler
        self.roomy = roomy
        self.widths = _branch_widths(fit, options)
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

    def text(self, role: str, text: str, font: Font, pad: tuple[float, float], **look: Any) -> Piece:
        width, height = self.ruler.size(text, font)
        return Piece(role, width + 2 * pad[0], height + 2 * pad[1], text=text, font=font, **look)

    def shadow(self, name: str, node: int) -> dict[str, Any]:
        colour = self.colour(name, node)
        return {"shadow": colour, "shadow_offset": 6 * self.options["shadow_offset"] if colour else 0}

    def wrap(self, text: str, usual: int) -> str:
        width = usual if self.options["wrap"] is None else int(self.options["wrap"])
        return wrapped(text, width, self.labels.separator)

    def node(self, node: int, is_end: bool) -> list[Piece]:
        """The box, then any text under it."""
        options = self.options
        fill = self.labels.fill[node]
        inside, _, under = self.labels.text.node[node].partition("\n\n")
        pieces = []
        if inside.strip():
            colour = self.colour("col", node, _ink_on(fill))
            border = self.colour("border_col", node, self.colour("col", node, ink())) if fill else None
            font = Font(EM, self.setting("font", node), options["family"])
            yspace = options["space"] if options["yspace"] is None else options["yspace"]
            pad = (1 + 3.5 * options["space"], 1 + 2.5 * yspace) if fill else (2, 2)
            look = {"colour": colour, "fill": fill, "border": self.pen("", node, border)}
            box = self.text(
                "node", self.wrap(inside, 32), font, pad, **look, **self.shadow("shadow_col", node)
            )
            pieces.append(self.shaped(box, is_end))
        if under.strip():
            face = self.setting("under_font", node) or self.setting("font", node)
            font = Font(EM * options["under_cex"], face, options["family"])
            colour = self.colour("under_col", node, ink())
            pieces.append(self.text("under", self.wrap(under, 40), font, (1.5, 1.5), colour=colour))
        return pieces

    def shaped(self, box: Piece, is_end: bool) -> Piece:
        options = self.options
        if self.labels.classic and box.fill and not is_end:
            return replace(box, shape="ellipse", width=box.width * 1.35, height=box.height * 1.35)
        roundness = (
            options["leaf_round"] if is_end and options["leaf_round"] is not None else options["round"]
        )
        if self.labels.classic or (options["type"] == 5 and not is_end):
            roundness = 0
        # The corners' curves must clear the corners of the text.
        radius = min(6 * roundness, box.height / 2)
        return replace(box, radius=radius, width=box.width + max(0.0, radius - 6) / 2)

    def split(self, node: int, text: str, leaves: int) -> Piece | None:
        """A condition, wrapped to suit the number of leaves under it."""
        text = text.strip()
        options = self.options
        if not text:
            return None
        text = self.wrap(text, 36 if self.roomy else min(36, 8 + 4 * leaves))
        font = Font(
            EM * options["split_cex"],
            self.setting("split_font", node),
            options["split_family"] or options["family"],
        )
        border = self.colour("split_border_col", node)
        shadow = self.shadow("split_shadow_col", node)
        fill = self.colour("split_box_col", node) or (WHITE if border or shadow["shadow"] else None)
        look = {
            "fill": fill,
            "border": self.pen("split_", node, border),
            "radius": 6 * options["split_round"],
        }
        colour = self.colour("split_col", node, _ink_on(fill))
        return self.text("split", text, font, (4, 3) if fill else (3, 2.5), colour=colour, **look, **shadow)

    def tag(self, role: str, text: str, node: int) -> Piece:
        options = self.options
        font = Font(
            EM * options["nn_cex"], self.setting("nn_font", node), options["nn_family"] or options["family"]
        )
        fill = self.colour("nn_box_col", node) or WHITE
        border = self.pen("nn_", node, self.colour("nn_border_col", node, self.colour("nn_col", node, ink())))
        look = {"fill": fill, "border": border, "radius": 6 * options["nn_round"]}
        return self.text(
            role, str(text), font, (2.5, 1.5), colour=self.colour("nn_col", node, _ink_on(fill)), **look
        )

    def number(self, node: int) -> list[Piece]:
        parts = [str(self.tree.number[node])] * bool(self.options["nn"]) + [f"[{node}]"] * bool(
            self.options["ni"]
        )
        return [self.tag("number", " ".join(parts), node)] if parts else []

    def cut_mark(self, hidden: int) -> list[Piece]:
        """What stands for the leaves below ``max_depth``."""
        count = self.text(
            "cut", f"{hidden:,} leaves", Font(0.8 * EM, 3, self.options["family"]), (1.5, 1.5), colour=ink()
        )
        return [Piece("cut", 16, 9, shape="triangle", fill="#BFBFBF"), count]

    def answers(self, node: int, split: Piece) -> list[Piece]:
        """The yes and no on either side of a split's label."""
        options = self.options
        if self.labels.classic or options["yesno"] < (2 if node else 1):
            return []
        side = (-1 if options["left"] else 1) * (-1 if options["xflip"] else 1)
        tags = []
        for text, direction in ((options["yes_text"], side), (options["no_text"], -side)):
            tag = self.tag("answer", text, node)
            tags.append(
                tag.at(direction * ((split.width + tag.width) / 2 + 3 + split.shadow_offset), split.y)
            )
        return tags

    def fork(self, node: int, leaves: int) -> Stack:
        """A node whose children are drawn."""
        options = self.options
        number = self.number(node)
        box = self.node(node, is_end=False)
        split = None if options["type"] > 2 else self.split(node, self.labels.text.left[node], leaves)
        if split is None:
            pieces = _column(number + box, len(number) if box else 0) if number or box else []
            beside = pieces[len(number) :]
            fork = pieces[0].bounds[1] if self.labels.classic and options["type"] < 3 and pieces else 0
        elif options["type"] == 1:
            pieces = _column([*number, split, *box], len(number) + bool(box))
            split = pieces[len(number)]
            beside = pieces[len(number) + 1 :]
            fork = split.bounds[3] if self.labels.classic else 0
        else:
            pieces = _column([*number, *box, split], len(number))
            split = pieces[-1]
            beside = pieces[-1:]
            fork = split.y
        answers = [] if split is None else self.answers(node, split)
        cleared = answers + (beside if self.roomy or options["type"] != 2 else [])
        reach = max((abs(piece.x) + piece.width / 2 + 5 for piece in cleared), default=0)
        if self.labels.classic and options["type"] < 3:
            # The shoulder runs between the labels, and must clear the lower one before it turns down.
            reach /= max(shoulder(options), 0.4)
        return Stack(pieces + answers, fork, reach)

    def end(self, node: int, hidden: int) -> Stack:
        """A leaf, or a node whose ``hidden`` leaves are left out."""
        number = self.number(node)
        box = self.node(node, is_end=True)
        pieces = number + box + (self.cut_mark(hidden) if hidden else [])
        return Stack(_column(pieces, len(number) if box else 0) if pieces else [])

    def reached(self, stack: Stack, node: int, leaves: int) -> Stack:
        """The stack with the branch that leads to it."""
        pen = self.pen(
            "branch_", node, self.colour("branch_col", node, ink() if self.widths is None else "#BEBEBE")
        )
        if self.widths is not None and node:
            pen = replace(pen, width=self.widths[node])
        if not node or self.options["type"] < 3:
            return replace(stack, pen=pen)
        side = self.labels.text.right if self.tree.number[node] & 1 else self.labels.text.left
        return replace(stack, pen=pen, head=self.split(node, side[self.tree.parent[node]], leaves))


def ends(fit: Model, max_depth: int | None) -> Bools:
    """Whether each node is drawn without children."""
    limit = math.inf if max_depth is None else math.floor(min(max_depth, 64))
    return (fit.tree.depth == limit) | (fit.tree.is_leaf & (fit.tree.depth < limit))


def skeleton(fit: Model, labels: Labels, options: Options, ruler: Ruler, roomy: bool) -> Skeleton:
    """The nodes down to ``max_depth``. ``roomy`` allows long lines and broad shoulders."""
    tree = fit.tree
    is_end = ends(fit, options["max_depth"])
    shown = np.flatnonzero(tree.depth <= tree.depth[is_end].max())
    leaves = np.column_stack([tree.is_leaf, is_end]).astype(int)
    for depth in range(tree.depth.max(), 0, -1):
        row = tree.depth == depth
        np.add.at(leaves, tree.parent[row], leaves[row])

    maker = _Maker(fit, labels, options, ruler, roomy)
    place = {node: at for at, node in enumerate(shown.tolist())}
    stacks = []
    children = {}
    gain = np.zeros(len(shown))
    for node, at in place.items():
        in_tree, drawn = leaves[node].tolist()
        if is_end[node]:
            stack = maker.end(node, 0 if tree.is_leaf[node] else in_tree)
        else:
            stack = maker.fork(node, drawn)
            right = int(tree.right[node])
            children[at] = (place[node + 1], place[right])
            gain[at] = max(0, tree.dev[node] - tree.dev[node + 1] - tree.dev[right])
        stacks.append(maker.reached(stack, node, drawn))
    return Skeleton(stacks, children, tree.depth[shown].tolist(), gain)
