"""The sums in each node that let a saved model put intervals on what its training rows showed."""

import numpy as np

from pyrpart.arrays import Floats
from pyrpart.methods.records import Cases
from pyrpart.model.model import Model


def node_moments(fit: Model) -> Floats | None:
    """The weighted sums of ``Method.moments`` over each node's training rows, or None if they are lost."""
    tree = fit.tree
    if fit.training is None:
        saved = fit.saved_moments
        return None if saved is None else np.array([saved[number] for number in tree.number.tolist()])
    cases = Cases(fit.training.frame, fit.training.position, is_new=False)
    sums = cases.totals(fit.splitter.moments(cases.frame), len(tree))
    for depth in range(tree.depth.max() - 1, -1, -1):
        parents = np.flatnonzero((tree.depth == depth) & ~tree.is_leaf)
        sums[parents] += sums[parents + 1] + sums[tree.right[parents]]
    return sums
