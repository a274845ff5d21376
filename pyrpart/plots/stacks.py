"""Each node's labels as measured pieces, stacked as the picture's ``type`` asks."""

import math
from dataclasses import replace

import numpy as np

from pyrpart.arrays import Bools, Floats
from pyrpart.model.model import Model
from pyrpart.plots.labels import LabelMaker, Labels
from pyrpart.plots.layout import Skeleton
from pyrpart.plots.lettering import Ruler
from pyrpart.plots.options import Options, shoulder
from pyrpart.plots.palettes import ink
from pyrpart.plots.pieces import SHOULDER, Piece, Stack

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
    if node in route.detours:
        heads.append(maker.remark(node, route.detours[node]))
    if route.stopped and node == route.nodes[-1]:
        heads.append(maker.remark(node, route.stopped))
    return replace(stack, pen=pen, heads=tuple(filter(None, heads)), highlighted=node in route.nodes)


def ends(fit: Model, max_depth: int | None) -> Bools:
    """Whether each node is drawn without children."""
    limit = math.inf if max_depth is None else math.floor(min(max_depth, 64))
    return (fit.tree.depth == limit) | (fit.tree.is_leaf & (fit.tree.depth < limit))


def skeleton(fit: Model, labels: Labels, options: Options, ruler: Ruler, roomy: bool) -> Skeleton:
    """The nodes down to ``max_depth``. ``roomy`` allows long lines and broad shoulders."""
    tree = fit.tree
    is_end = ends(fit, options["max_depth"])
    shown = np.flatnonzero(tree.depth <= tree.depth[is_end].max())
    leaves = np.column_stack([tree.is_leaf, is_end]).astype(np.int64)
    for depth in range(tree.depth.max(), 0, -1):
        row = tree.depth == depth
        np.add.at(leaves, tree.parent[row], leaves[row])

    maker = LabelMaker(fit, labels, options, ruler, roomy)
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
