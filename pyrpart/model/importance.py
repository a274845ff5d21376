"""Variable importance."""

from collections import UserDict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.caching import cached_property
from pyrpart.formula import Variable
from pyrpart.methods.base import Method
from pyrpart.model.router import runs
from pyrpart.model.tree import Tree
from pyrpart.rbase.collation import collation_key
from pyrpart.rbase.sums import r_group_sums

#: Totals closer than this share could change places, since figures from sums can be off by a tenth of it.
_CLOSE = 1e-6


class Importance(UserDict[int, float]):
    """By variable, largest first, and worked out on first use.

    A primary split earns its improvement, and each of its surrogates that times its adjusted agreement.
    """

    def __init__(self, tree: Tree, variables: Sequence[Variable], method: Method) -> None:
        self._tree = tree
        self._variables = variables
        self._method = method

    def _credits(self) -> tuple[Ints, Floats]:
        """Each credit's variable and size, in the order in which R adds them."""
        tree = self._tree
        inner = np.flatnonzero(~tree.is_leaf)
        splits = tree.splits
        primary = tree.primary[inner]
        counts = tree.nsurrogate[inner]
        surrogate = runs(primary + tree.ncompete[inner] + 1, counts)
        # As in R, a regression tree's improvement is a share of the node's sum of squares.
        gain = splits.improve[primary] * (tree.dev[inner] if self._method.is_least_squares else 1.0)
        credited = splits.var[np.concatenate([primary, surrogate])]
        return credited, np.concatenate([gain, gain.repeat(counts) * splits.adj[surrogate]])

    @cached_property
    def data(self) -> dict[int, float]:
        variables = self._variables
        credited, credit = self._credits()
        totals = r_group_sums(credit, credited, len(variables)).tolist()
        used = set(credited.tolist())
        tied = len({totals[var] for var in used}) < len(used)
        ranked = sorted(used, key=lambda var: (-totals[var], tied and collation_key(variables[var].label)))
        return {var: totals[var] for var in ranked}

    def hangs_on_rounding(self, is_weighted: bool) -> bool:
        """Whether the figures' last bits settle the order, as they can between twin predictors."""
        for upper, lower in pairwise(self):
            if self[upper] - self[lower] <= _CLOSE * self[upper]:
                credited, credit = self._credits()
                # Without weights agreements are exact, so the same credits in the same order tie in R too.
                if is_weighted or not np.array_equal(credit[credited == upper], credit[credited == lower]):
                    return True
        return False
