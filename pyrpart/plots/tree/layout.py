"""Where each node goes: rows from the top down, then subtrees pushed together until they nearly touch."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.plots.options import Options, shoulder
from pyrpart.plots.tree.artists import Mark, Pen, Piece, Scene, moved

#: The least length of branch that shows on either side of a label that it passes behind.
SHOULDER = 5.0
#: Things that come nearer than this in height count as side by side, and must not overlap in width.
_LEVEL = 3.0
#: The line that shows between a branch's label and what is above and below it.
_STUB = 7.0
#: How far under its label a fork is drawn, if the label would hide it.
_STEM = 3.0


@dataclass(eq=False)
class Stack:
    """All that is drawn for one node, placed around the point that lines up with the rest of its row."""

    pieces: list[Piece]
    #: The height at which its branches leave, and the least sideways distance to its children.
    fork: float = 0
    reach: float = 0
    #: The left one and the right one, unless it is drawn as a leaf.
    children: tuple["Stack", ...] = ()
    depth: int = 0
    #: How much its split improves the fit.
    gain: float = 0
    #: The branch that leads here: its labels from the top down, its look, and whether it covers its sibling.
    heads: list[Piece] = field(default_factory=list)
    pen: Pen = field(default_factory=Pen)
    highlighted: bool = False
    #: `arrange` sets its place, the height from which that branch drops straight down, and how far its
    #: children stand to either side.
    x: float = 0
    y: float = 0
    entry: float = 0
    offset: float = 0

    @property
    def top(self) -> float:
        return min((piece.bounds.top for piece in self.pieces), default=0)

    @property
    def bottom(self) -> float:
        return max([self.fork, *(piece.bounds.bottom + piece.shadow_offset for piece in self.pieces)])

    @property
    def approach(self) -> float:
        """The height that its branch's labels take."""
        return sum(head.height + _STUB for head in self.heads)

    def placed(self, x: float) -> list[Piece]:
        pieces = moved(self.pieces, x, self.y)
        entry = self.entry
        for head in self.heads:
            pieces.append(head.at(x, entry + head.height / 2))
            entry += head.height + _STUB
        return pieces


def _set_heights(stacks: list[Stack], options: Options, row_gap: float) -> None:
    forks = [stack for stack in stacks if stack.children]
    fallen = {stack for stack in stacks if options["fallen_leaves"] and not stack.children}
    # A fallen leaf stands in the last row, so it needs no room in its sibling's.
    above = {stack: stack.approach - (0 if stack in fallen else stack.top) for stack in stacks}
    headroom = [max(above[child] for child in stack.children) for stack in forks]
    steps = np.add([stack.bottom + row_gap for stack in forks], headroom)
    if options["uniform"]:
        depths = np.array([stack.depth for stack in forks])
        steps = np.array([steps[depths == depth].max() for depth in depths])
    elif forks:
        steps = np.maximum(steps, _in_proportion(forks, options["minbranch"], 1.5 * steps.max()))

    for stack, step, room in zip(forks, steps.tolist(), headroom, strict=True):
        # Square branches have no slope to make room for, so their labels hang just under the fork.
        hangs = shoulder(options) == 1 and any(child.heads for child in stack.children)
        for child in stack.children:
            child.y = stack.y + step
            child.entry = stack.y + stack.bottom + row_gap if hangs else child.y - room
    lowest = max([stack.y for stack in stacks] + [leaf.entry + leaf.approach - leaf.top for leaf in fallen])
    for leaf in fallen:
        leaf.y = lowest


def _in_proportion(forks: list[Stack], minbranch: float, usual: float) -> Floats:
    """Branch lengths in proportion to the splits' gains, for a tree about ``usual`` high a level."""
    gains = np.array([stack.gain for stack in forks])
    gains = np.maximum(gains, minbranch * gains.mean())
    total = {forks[0]: 0.0}
    for stack, gain in zip(forks, gains, strict=True):
        total |= dict.fromkeys(stack.children, total[stack] + gain)
    levels = max(stack.depth for stack in total)
    return gains * (usual * levels / (max(total.values()) or 1))


def _set_offsets(stack: Stack, compress: bool, gap: float) -> Floats:
    """Push a subtree together from its leaves up, and give the bounds of all in it, across from its root."""
    half = stack.pen.width / 2
    taken = [(-half, stack.entry, half, stack.y)]
    for piece in stack.placed(0):
        left, top, right, bottom = piece.bounds
        extra = piece.shadow_offset
        taken.append((left - extra / 2, top - extra, right + extra / 2, bottom + extra))
    if not stack.children:
        # Without compression, a leaf keeps clear all that is below it.
        return np.add(taken, (0, 0, 0, 0 if compress else np.inf))
    first, second = (_set_offsets(child, compress, gap) for child in stack.children)
    # Every rectangle of the first is set against each of the second's that is level with it.
    _, tops, rights, bottoms = first.T[:, :, None]
    their_lefts, their_tops, _, their_bottoms = second.T
    is_level = (tops < their_bottoms + _LEVEL) & (bottoms > their_tops - _LEVEL)
    stack.offset = max(stack.reach, ((rights - their_lefts)[is_level].max() + gap) / 2)
    half = stack.offset + max(child.pen.width for child in stack.children) / 2
    taken.append((-half, stack.y + stack.fork, half, stack.children[0].entry))
    shift = np.array([1, 0, 1, 0]) * stack.offset
    return np.vstack([taken, first - shift, second + shift])


def _inside(start: Floats, end: Floats, piece: Piece) -> tuple[float, float]:
    """The part of a segment that lies in a piece, as shares of its length. Empty if the first is larger."""
    enter = 0.0
    leave = 1.0
    for origin, run, low, high in zip(start, end - start, piece.bounds[:2], piece.bounds[2:], strict=True):
        if run:
            near, far = sorted(((low - origin) / run, (high - origin) / run))
            enter = max(enter, near)
            leave = min(leave, far)
        elif not low < origin < high:
            return 1, 0
    return enter, leave


def _visible(points: Floats, pieces: list[Piece]) -> list[Floats]:
    """The stretches of a line that are outside all the pieces."""
    runs: list[list[Floats]] = []
    for start, end in pairwise(points):
        hidden = sorted(span for piece in pieces if (span := _inside(start, end, piece))[0] < span[1])
        length = math.dist(start, end)
        shown = 0.0
        for enter, leave in [*hidden, (1, 1)]:
            if (enter - shown) * length > 1e-6:
                first = start + shown * (end - start)
                last = start + enter * (end - start)
                if runs and math.dist(runs[-1][-1], first) < 1e-6:
                    runs[-1].append(last)
                else:
                    runs.append([first, last])
            shown = max(shown, leave)
    return [np.array(run) for run in runs]


def _route(stack: Stack, child: Stack, options: Options) -> Floats:
    """The corners of the branch to a child."""
    start = fork = stack.y + stack.fork
    end = child.y + child.top
    for split in (piece.bounds for piece in stack.pieces if piece.role == "split"):
        # The branches part behind the split's label or, if that is wider than the fork, under it.
        if split.top < stack.fork < split.bottom and stack.offset < split.right + SHOULDER:
            fork = stack.y + stack.bottom + _STEM
    if options["branch_type"]:
        # A wide branch leaves from under the labels, and runs on beneath its node to hide its end.
        start = stack.y + stack.bottom
        fork = start + max(each.pen.width for each in stack.children) / 2 + 1
        end = child.y
    corner = stack.x + shoulder(options) * (child.x - stack.x)
    across = [stack.x, stack.x, corner, child.x, child.x]
    return np.column_stack([across, [start, fork, fork, child.entry, end]])


def arrange(stacks: list[Stack], options: Options, gap: float, row_gap: float, spread: float) -> Scene:
    """Place the nodes, which come in the order of ``fit.frame``, and their branches.

    ``gap`` is the least space between neighbours, and ``row_gap`` between a node and its children. The
    distances between neighbours are then widened by ``spread``, a factor of at least 1.
    """
    root = stacks[0]
    _set_heights(stacks, options, row_gap)
    _set_offsets(root, options["compress"], gap)
    for stack in stacks:
        stack.offset *= spread
        for child, side in zip(stack.children, (-1, 1), strict=False):
            child.x = stack.x + side * stack.offset
    placed = {stack: stack.placed(stack.x) for stack in stacks}

    flip = np.array([-1 if options["xflip"] else 1, -1 if options["yflip"] else 1])
    lines = [] if placed[root] else [Mark("branch", np.array([[0, -_STUB], [0, 0]]) * flip, root.pen)]
    for stack in stacks:
        for child in sorted(stack.children, key=lambda each: each.highlighted):
            # A filled box is drawn over the line, which so meets a rounded edge too. Bare text needs a gap.
            bare = [piece for piece in placed[stack] + placed[child] if piece.fill is None]
            runs = _visible(_route(stack, child, options), bare)
            lines += [Mark("branch", run * flip, child.pen) for run in runs]
    pieces = [piece.at(piece.x * flip[0], piece.y * flip[1]) for group in placed.values() for piece in group]
    return Scene(pieces, lines)
