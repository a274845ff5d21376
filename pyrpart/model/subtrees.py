"""A fit with some of its inner nodes made leaves."""

import math
from dataclasses import replace

import numpy as np

from pyrpart.arrays import Bools, Floats
from pyrpart.control import MAX_DEPTH
from pyrpart.model.importance import Importance
from pyrpart.model.model import AnyModel, ForcedSplit
from pyrpart.model.router import runs
from pyrpart.model.tree import Splits, Tree


def cut_below(fit: AnyModel, toss: Bools) -> AnyModel:
    """The fit without the descendants of the nodes that ``toss`` marks. Its cp table is left as it was."""
    kept = ~_descendants(fit.tree, toss)
    inner = kept & ~toss & ~fit.tree.is_leaf
    has_ordered = any(fit.variables[var].kind == "ordered" for var in set(fit.tree.splits.var.tolist()))
    tree = _subtree(fit.tree, kept, inner, fit.tree.snipped or has_ordered)
    forced = tuple(each for each in fit.forced if each.node in fit.tree.number[inner])
    if forced != fit.forced:
        tree = replace(tree, complexity=_released_complexity(tree, forced, fit.control.cp))
    # A dropped node's rows go to the last kept node before it, which is the ancestor that was tossed.
    training = fit.training and replace(fit.training, position=(kept.cumsum() - 1)[fit.training.position])
    importance = Importance(tree, fit.variables, fit.splitter)
    return replace(fit, tree=tree, importance=importance, training=training, forced=forced)


def _descendants(tree: Tree, marked: Bools) -> Bools:
    ancestor = np.maximum(tree.parent, 0)
    below = marked[ancestor]
    below[0] = False
    # Each round doubles how far up the tree a node has looked for a marked ancestor.
    for _ in range(MAX_DEPTH.bit_length()):
        below = below | below[ancestor]
        ancestor = ancestor[ancestor]
    return below


def _subtree(tree: Tree, kept: Bools, inner: Bools, snipped: bool) -> Tree:
    splits = tree.splits
    rows = runs(tree.primary[inner], (1 + tree.ncompete + tree.nsurrogate)[inner])
    factors = rows[np.isnan(splits.cut[rows])]
    return Tree(
        number=tree.number[kept],
        n=tree.n[kept],
        wt=tree.wt[kept],
        dev=tree.dev[kept],
        complexity=tree.complexity[kept],
        ncompete=(tree.ncompete * inner)[kept],
        nsurrogate=(tree.nsurrogate * inner)[kept],
        value=tree.value[kept],
        splits=Splits(
            var=splits.var[rows],
            count=splits.count[rows],
            ncat=splits.ncat[rows],
            improve=splits.improve[rows],
            cut=splits.cut[rows],
            adj=splits.adj[rows],
            sides=splits.sides[runs(splits.start[factors], splits.ncat[factors])],
        ),
        snipped=snipped,
    )


def _released_complexity(tree: Tree, forced: tuple[ForcedSplit, ...], cp: float) -> Floats:
    """Complexities, with a finite one for each node that no longer leads to a forced split.

    It is the greatest fall in risk per split among the nested subtrees of that node (Breiman et al., 10.2).
    """
    held = {each.node >> up for each in forced for up in range(each.node.bit_length())}
    complexity = tree.complexity.copy()
    for node in np.flatnonzero(complexity == math.inf)[::-1]:
        if tree.number[node] in held:
            continue
        if tree.is_leaf[node]:
            complexity[node] = cp
            continue
        branch = np.append(node, np.flatnonzero(_descendants(tree, np.arange(len(tree)) == node)))
        inner = branch[~tree.is_leaf[branch]]
        inner = inner[np.argsort(-complexity[inner], kind="stable")]
        fall = tree.dev[inner] - tree.dev[inner + 1] - tree.dev[tree.right[inner]]
        per_split = fall.cumsum() / np.arange(1, len(inner) + 1)
        complexity[branch] = np.minimum(complexity[branch], per_split.max() / tree.dev[0])
    return complexity
