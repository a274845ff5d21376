"""The tree as flat arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyrpart.common.arrays import Bools, Floats, Ints, Sides
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import first_few, whole_number


@dataclass(frozen=True, eq=False)
class Splits:
    """Every split of a tree, in the order of R's ``splits`` table.

    Each inner node has one run: its primary split, its competitors, then its surrogates.
    """

    #: Position of the predictor in ``model.variables``.
    var: Ints
    #: Rows that took part or, for a surrogate, that it sent.
    count: Ints
    #: -1 if ``x < cut`` goes left, +1 if it goes right, else the factor's number of levels.
    ncat: Ints
    #: The improvement or, for a surrogate, the agreement.
    improve: Floats
    #: NaN for a factor, ordered or not.
    cut: Floats
    adj: Floats
    #: The direction of each level of each factor split, end to end.
    sides: Sides

    @cached_property
    def start(self) -> Ints:
        """Where each factor split begins in ``sides``."""
        width = np.where(np.isnan(self.cut), self.ncat, 0)
        return np.cumsum(width) - width

    def sides_of(self, split: int) -> Sides:
        """The direction of each level of a factor split."""
        return self.sides[self.start[split] : self.start[split] + self.ncat[split]]


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in the order of R's ``frame``: depth first, left first.

    A node is addressed by its *position* in these arrays. Its left child is at the next position.
    """

    #: R's node number: 1 for the root, 2n and 2n + 1 for the children of n.
    number: Ints
    n: Ints
    wt: Floats
    dev: Floats
    #: Relative to the root's risk.
    complexity: Floats
    ncompete: Ints
    nsurrogate: Ints
    #: R's ``yval2``, a row for each node. The first column is ``yval``.
    value: Floats
    splits: Splits
    #: Whether it was cut back from a tree with ordered-factor splits, which changes R's layout of ``csplit``.
    snipped: bool = False

    def __len__(self) -> int:
        return len(self.number)

    @cached_property
    def is_leaf(self) -> Bools:
        return np.append(self.number[1:] != 2 * self.number[:-1], True)

    @cached_property
    def primary(self) -> Ints:
        """Position in ``splits`` of each inner node's primary split."""
        width = ~self.is_leaf + self.ncompete + self.nsurrogate
        return np.cumsum(width) - width

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def primary_vars(self) -> Ints:
        """The predictor that each inner node splits on. Leaves have no entry."""
        return self.splits.var[self.primary[~self.is_leaf]]

    @property
    def inner_from_the_top(self) -> Ints:
        """Positions of the inner nodes, a level at a time from the root."""
        return self._by_number[~self.is_leaf[self._by_number]]

    @cached_property
    def _by_number(self) -> Ints:
        return np.argsort(self.number)

    def position(self, numbers: Ints) -> Ints:
        """Position of each node number, or -1 where the tree has no such node."""
        rank = np.searchsorted(self.number, numbers, sorter=self._by_number)
        found = self._by_number[np.minimum(rank, len(self) - 1)]
        return np.where(self.number[found] == numbers, found, -1)

    def position_of(self, node: Any) -> int:
        """The position of the node with a number that the user gave."""
        number = whole_number("node", node)
        at = self.position(np.array([number if 0 < number < 2**63 else 0], np.int64)).item()
        if at < 0:
            listed = first_few(np.sort(self.number))
            raise ValueError(f"The tree has no node {node!r}. Its nodes are {listed}.")
        return int(at)

    @cached_property
    def ends(self) -> Ints:
        """The position after each node's last descendant. Those between are all below it."""
        last = np.where(self.is_leaf, np.arange(len(self)), self.right)
        # Each round doubles how far down its right edge a node has looked. No tree is 64 deep.
        for _ in range(6):
            last = last[last]
        return last + 1

    def rows_in(self, position: Ints, nodes: Ints, with_descendants: bool = True) -> list[Ints]:
        """For each of ``nodes``, the rows that end there or below, given the ``position`` where each ends."""
        # Nodes are in depth-first order, so in this order of the rows each node's are side by side.
        order = np.argsort(position, kind="stable")
        stops = self.ends[nodes] if with_descendants else nodes + 1
        bounds = position[order].searchsorted(np.column_stack([nodes, stops]))
        return [order[start:stop] for start, stop in bounds.tolist()]

    @cached_property
    def parent(self) -> Ints:
        """Position of each node's parent, -1 for the root."""
        return self.position(self.number // 2)

    @cached_property
    def right(self) -> Ints:
        """Position of each node's right child, -1 for a leaf."""
        children = np.flatnonzero(self.number & 1)[1:]
        right = np.full(len(self), -1)
        right[self.parent[children]] = children
        return right

    @cached_property
    def depth(self) -> Ints:
        """0 for the root."""
        return np.searchsorted(1 << np.arange(1, 63), self.number, side="right")
