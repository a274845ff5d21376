"""What a picture of a tree says, and each of its labels as a measured piece."""

from dataclasses import dataclass, field, replace
from typing import Any

from pyrpart.model.model import Model
from pyrpart.plots.highlight import Route
from pyrpart.plots.lettering import EM, Font, Ruler, wrapped
from pyrpart.plots.options import Options, line_style, per_node
from pyrpart.plots.palettes import WHITE, ink, ink_on
from pyrpart.plots.pieces import Pen, Piece
from pyrpart.rbase.colours import to_hex
from pyrpart.text.captions import Captions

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
    route: Route = field(default_factory=Route)
    #: By position: the chart under a leaf.
    charts: dict[int, Piece] = field(default_factory=dict)
    #: The labels of those charts' common axis, placed from the top left corner of the first.
    axis: tuple[Piece, ...] = ()


class LabelMaker:
    """Makes the pieces of one picture. ``roomy`` allows long lines of text."""

    def __init__(self, fit: Model, labels: Labels, options: Options, ruler: Ruler, roomy: bool) -> None:
        self.tree = fit.tree
        self.labels = labels
        self.options = options
        self.ruler = ruler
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
        width, height = self.ruler.size(text, font)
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
            self._wrap(text, 32),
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
        """What became of the highlighted case at a split that could not place it."""
        colour = self.colour("highlight_col", node)
        font = Font(0.8 * EM, 3, self.options["family"])
        look = {"colour": colour, "fill": WHITE, "border": Pen(colour), "radius": 3}
        return self._text("surrogate", self._wrap(text, 28), font, (4, 3), **look)

    def cut_mark(self, hidden: int) -> list[Piece]:
        """What stands for the leaves below ``max_depth``."""
        font = Font(0.8 * EM, 3, self.options["family"])
        count = self._text("cut", f"{hidden:,} leaves", font, (1.5, 1.5), colour=ink())
        return [Piece("cut", 16, 9, shape="triangle", fill="#BFBFBF"), count]
