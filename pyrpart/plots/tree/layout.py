"""Where each node goes: rows from the top down, then subtrees pushed together until they nearly touch."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.plots.options import Options, shoulder
from pyrpart.plots.tree.artists import SHOULDER, Line, Piece, Scene, Stack

#: The most horizontal strips that a subtree's outline is kept in.
_STRIPS = 2000
#: The line that shows between a branch's label and what is above and below it.
_STUB = 7.0
#: How far under its label a fork is drawn, if the label would hide it.
_STEM = 3.0


@dataclass(frozen=True)
class Skeleton:
    """The nodes to draw, parents before children."""

    stacks: list[Stack]
    #: The left and right child of each node that has them, parents before children.
    children: dict[int, tuple[int, int]]
    depth: list[int]
    #: How much each split improves the fit.
    gain: Floats


@dataclass(frozen=True)
class _Heights:
    y: Floats
    #: Where the branch to each node stops sloping and drops straight down.
    entry: Floats


def _approach(stack: Stack) -> float:
    """The height that a node's branch labels take."""
    return sum(head.height + _STUB for head in stack.heads)


def _heights(tree: Skeleton, options: Options, row_gap: float) -> _Heights:
    stacks = tree.stacks
    count = len(tree.stacks)
    falls = np.array([options["fallen_leaves"] and node not in tree.children for node in range(count)], bool)
    approach = np.array([_approach(stack) for stack in stacks])
    overhead = np.array([-stack.top for stack in stacks])
    # A fallen leaf stands in the last row, so it needs no room in its sibling's.
    above = approach + np.where(falls, 0, overhead)
    below = np.array([stack.bottom for stack in stacks])
    step = np.zeros(count)
    for node, pair in tree.children.items():
        step[node] = below[node] + row_gap + above[list(pair)].max()
    if options["uniform"]:
        longest = np.zeros(max(tree.depth) + 1)
        np.maximum.at(longest, tree.depth, step)
        step = longest[tree.depth]
    elif tree.children:
        step = np.maximum(step, _in_proportion(tree, options["minbranch"], 1.5 * step.max()))

    y = np.zeros(count)
    entry = np.zeros(count)
    for node, (left, right) in tree.children.items():
        y[left] = y[right] = y[node] + step[node]
        entry[left] = entry[right] = y[left] - max(above[left], above[right])
        if shoulder(options) == 1 and approach[left] + approach[right]:
            # Square branches have no slope to make room for, so their labels hang just under the fork.
            entry[left] = entry[right] = y[node] + below[node] + row_gap
    y[falls] = max(y.max(), (entry + approach + overhead)[falls].max(initial=0))
    return _Heights(y, entry)


def _in_proportion(tree: Skeleton, minbranch: float, usual: float) -> Floats:
    """Branch lengths in proportion to the splits' gains, for a tree about ``usual`` high a level."""
    gain = np.maximum(tree.gain, minbranch * tree.gain[list(tree.children)].mean())
    total = np.zeros(len(gain))
    for node, pair in tree.children.items():
        total[list(pair)] = total[node] + gain[node]
    return gain * (usual * max(tree.depth) / total.max()) if total.max() > 0 else gain


def _placed(stack: Stack, x: float, y: float, entry: float) -> list[Piece]:
    pieces = [piece.at(x + piece.x, y + piece.y) for piece in stack.pieces]
    for head in stack.heads:
        pieces.append(head.at(x, entry + head.height / 2))
        entry += head.height + _STUB
    return pieces


class _Outline:
    """The leftmost and rightmost points of a subtree in each horizontal strip, measured from its root."""

    def __init__(self, top: float, bottom: float) -> None:
        self.top = top - 1
        self.strip = max(1.0, (bottom - top) / _STRIPS)
        count = int((bottom - top + 2) / self.strip) + 2
        self.left = np.full(count, np.inf)
        self.right = np.full(count, -np.inf)

    def cover(self, top: float, bottom: float, left: float, right: float) -> None:
        rows = slice(int((top - 1 - self.top) / self.strip), math.ceil((bottom + 1 - self.top) / self.strip))
        np.minimum(self.left[rows], left, out=self.left[rows])
        np.maximum(self.right[rows], right, out=self.right[rows])

    def absorb(self, other: "_Outline", shift: float) -> None:
        np.minimum(self.left, other.left + shift, out=self.left)
        np.maximum(self.right, other.right + shift, out=self.right)


def _offsets(tree: Skeleton, heights: _Heights, options: Options, gap: float) -> Floats:
    """How far each node's children stand to either side of it."""
    y = heights.y
    entry = heights.entry
    top = min(0, tree.stacks[0].top)
    bottom = max(y[node] + stack.bottom for node, stack in enumerate(tree.stacks))
    offset = np.zeros(len(y))
    outlines: dict[int, _Outline] = {}
    for node, stack in reversed(list(enumerate(tree.stacks))):
        outline = outlines[node] = _Outline(top, bottom)
        for piece in _placed(stack, 0, y[node], entry[node]):
            left, upper, right, lower = piece.bounds
            extra = piece.shadow_offset
            outline.cover(upper - extra, lower + extra, left - extra / 2, right + extra / 2)
            if not options["compress"] and node not in tree.children:
                outline.cover(upper, bottom, left, right)
        end = y[node] if options["compress"] or node in tree.children else bottom
        outline.cover(entry[node], end, -stack.pen.width / 2, stack.pen.width / 2)
        if node in tree.children:
            first, second = tree.children[node]
            one = outlines.pop(first)
            other = outlines.pop(second)
            half = offset[node] = max(stack.reach, (np.max(one.right - other.left) + gap) / 2)
            outline.absorb(one, -half)
            outline.absorb(other, half)
            half += max(tree.stacks[first].pen.width, tree.stacks[second].pen.width) / 2
            outline.cover(y[node] + stack.fork, entry[first], -half, half)
    return offset


def _inside(start: Floats, end: Floats, piece: Piece) -> tuple[float, float]:
    """The part of a segment that lies in a piece, as shares of its length. Empty if the first is larger."""
    enter = 0.0
    leave = 1.0
    left, top, right, bottom = piece.bounds
    for origin, run, low, high in zip(start, end - start, (left, top), (right, bottom), strict=True):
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


def _fork_height(stack: Stack, offset: float) -> float:
    """Where the branches part: behind the split's label or, if that is wider than the fork, under it."""
    for piece in stack.pieces:
        _, top, right, bottom = piece.bounds
        if piece.role == "split" and top < stack.fork < bottom and offset < right + SHOULDER:
            return stack.bottom + _STEM
    return stack.fork


def arrange(tree: Skeleton, options: Options, gap: float, row_gap: float, spread: float = 1) -> Scene:
    """Place a tree's pieces and branches.

    Parameters
    ----------
    gap, row_gap
        The least space between neighbours, and between a node and its children.
    spread
        Widens the distances between nodes by this factor of at least 1.
    """
    heights = _heights(tree, options, row_gap)
    offset = _offsets(tree, heights, options, gap) * spread
    x = np.zeros(len(offset))
    y = heights.y
    for node, (left, right) in tree.children.items():
        x[left] = x[node] - offset[node]
        x[right] = x[node] + offset[node]
    placed = [_placed(stack, x[node], y[node], heights.entry[node]) for node, stack in enumerate(tree.stacks)]

    flip = np.array([-1 if options["xflip"] else 1, -1 if options["yflip"] else 1])
    lines = []
    if not placed[0]:
        lines.append(Line(np.array([[0, -_STUB], [0, 0]]) * flip, tree.stacks[0].pen))
    for node, pair in tree.children.items():
        for child in sorted(pair, key=lambda each: tree.stacks[each].highlighted):
            stack = tree.stacks[child]
            start = y[node] + tree.stacks[node].fork
            fork = y[node] + _fork_height(tree.stacks[node], offset[node])
            end = y[child] + stack.top
            if options["branch_type"]:
                # A wide branch leaves from under the labels, and runs on beneath its node to hide its end.
                start = y[node] + tree.stacks[node].bottom
                end = y[child]
                fork = start + max(tree.stacks[each].pen.width for each in pair) / 2 + 1
            corner = x[node] + shoulder(options) * (x[child] - x[node])
            route = [(x[node], start), (x[node], fork), (corner, fork)]
            route += [(x[child], heights.entry[child]), (x[child], end)]
            # A filled box is drawn over the line, which so meets a rounded edge too. Bare text needs a gap.
            bare = [piece for piece in placed[node] + placed[child] if piece.fill is None]
            lines += [Line(run * flip, stack.pen) for run in _visible(np.array(route), bare)]
    pieces = [piece.at(piece.x * flip[0], piece.y * flip[1]) for group in placed for piece in group]
    return Scene(pieces, lines)
