"""Variable importance."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from pyrpart.formula import Variable
from pyrpart.methods.base import Method
from pyrpart.model.router import runs
from pyrpart.model.tree import Tree
from pyrpart.rbase.collation import collation_key
from pyrpart.rbase.sums import r_group_sums


class Importance(Mapping[int, float]):
    """By variable, largest first, and worked out on first use.

    A primary split earns its improvement, and each of its surrogates that times its adjusted agreement.
    """

    def __init__(self, tree: Tree, variables: Sequence[Variable], method: Method) -> None:
        self._source = tree, variables, method

    @cached_property
    def _totals(self) -> dict[int, float]:
        return _add_up(*self._source)

    def __getitem__(self, var: int) -> float:
        return self._totals[var]

    def __iter__(self) -> Iterator[int]:
        return iter(self._totals)

    def __len__(self) -> int:
        return len(self._totals)


def _add_up(tree: Tree, variables: Sequence[Variable], method: Method) -> dict[int, float]:
    inner = np.flatnonzero(~tree.is_leaf)
    splits = tree.splits
    primary = tree.primary[inner]
    counts = tree.nsurrogate[inner]
    surrogate = runs(primary + tree.ncompete[inner] + 1, counts)
    gain = method.importance(splits.improve[primary], tree.dev[inner])
    credited = splits.var[np.concatenate([primary, surrogate])]
    credit = np.concatenate([gain, gain.repeat(counts) * splits.adj[surrogate]])
    totals = r_group_sums(credit, credited, len(variables)).tolist()
    used = set(credited.tolist())
    tied = len({totals[var] for var in used}) < len(used)
    ranked = sorted(used, key=lambda var: (-totals[var], tied and collation_key(variables[var].label)))
    return {var: totals[var] for var in ranked}
