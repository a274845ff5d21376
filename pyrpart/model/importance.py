"""Variable importance."""

from collections.abc import Sequence

import numpy as np

from pyrpart.formula import Variable
from pyrpart.model.router import runs
from pyrpart.model.tree import Tree
from pyrpart.rbase.collation import collation_key
from pyrpart.rbase.sums import r_group_sums


def variable_importance(tree: Tree, variables: Sequence[Variable], method: str) -> dict[int, float]:
    """Each primary split's improvement, and for each of its surrogates that times the adjusted agreement."""
    inner = np.flatnonzero(~tree.is_leaf)
    primary, counts, splits = tree.primary[inner], tree.nsurrogate[inner], tree.splits
    surrogate = runs(primary + tree.ncompete[inner] + 1, counts)
    gain = splits.improve[primary] * tree.dev[inner] if method == "anova" else splits.improve[primary]
    credited = splits.var[np.concatenate([primary, surrogate])]
    credit = np.concatenate([gain, gain.repeat(counts) * splits.adj[surrogate]])
    totals = r_group_sums(credit, credited, len(variables)).tolist()
    used = set(credited.tolist())
    tied = len({totals[var] for var in used}) < len(used)
    ranked = sorted(used, key=lambda var: (-totals[var], tied and collation_key(variables[var].label)))
    return {var: totals[var] for var in ranked}
