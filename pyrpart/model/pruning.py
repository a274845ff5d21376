"""Cutting a tree back: ``prune`` and ``snip_rpart``."""

import math
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pyrpart.common.arrays import Bools, Floats
from pyrpart.common.errors import first_few, keywords, match_choice, warn
from pyrpart.model.cp_table import RULES
from pyrpart.model.importance import Importance
from pyrpart.model.model import AnyModel, ForcedSplit, Model, Snipping
from pyrpart.model.router import runs
from pyrpart.model.tree import Splits, Tree


def cut_below(fit: AnyModel, toss: Bools) -> AnyModel:
    """The fit without the descendants of the nodes that ``toss`` marks. Its cp table is left as it was."""
    # A node is dropped if the branch of some tossed node before it has not yet ended.
    dropped_until = np.maximum.accumulate(np.where(toss, fit.tree.ends, 0))
    kept = np.append(0, dropped_until[:-1]) <= np.arange(len(toss))
    inner = kept & ~toss & ~fit.tree.is_leaf
    has_ordered = any(fit.variables[var].kind == "ordered" for var in set(fit.tree.splits.var.tolist()))
    tree = _subtree(fit.tree, kept, inner, fit.tree.snipped or has_ordered)
    forced = tuple(each for each in fit.forced if each.node in fit.tree.number[inner])
    if forced != fit.forced:
        tree = replace(tree, complexity=_released_complexity(tree, forced, fit.control.cp))
    # A dropped node's rows go to the last kept node before it, which is the ancestor that was tossed.
    training = fit.training and replace(fit.training, position=(kept.cumsum() - 1)[fit.training.position])
    importance = Importance(tree, fit.variables, fit.splitter)
    return replace(fit, tree=tree, importance_by_var=importance, training=training, forced=forced)


def _subtree(tree: Tree, kept: Bools, inner: Bools, snipped: bool) -> Tree:
    rows = runs(tree.primary[inner], (1 + tree.ncompete + tree.nsurrogate)[inner])
    factors = rows[np.isnan(tree.splits.cut[rows])]
    sides = tree.splits.sides[runs(tree.splits.start[factors], tree.splits.ncat[factors])]
    names = "var", "count", "ncat", "improve", "cut", "adj"
    splits = Splits(**{name: getattr(tree.splits, name)[rows] for name in names}, sides=sides)
    names = "number", "n", "wt", "dev", "complexity", "value"
    by_node = {name: getattr(tree, name)[kept] for name in names}
    by_node |= {name: (getattr(tree, name) * inner)[kept] for name in ("ncompete", "nsurrogate")}
    return Tree(**by_node, splits=splits, snipped=snipped)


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
        branch = np.arange(node, tree.ends[node])
        inner = branch[~tree.is_leaf[branch]]
        inner = inner[np.argsort(-complexity[inner], kind="stable")]
        fall = tree.dev[inner] - tree.dev[inner + 1] - tree.dev[tree.right[inner]]
        per_split = fall.cumsum() / np.arange(1, len(inner) + 1)
        complexity[branch] = np.minimum(complexity[branch], per_split.max() / tree.dev[0])
    return complexity


def _cp_for_size(fit: Model, nsplit: Any) -> float:
    if not isinstance(nsplit, Real) or not float(nsplit) >= 0:
        raise ValueError(f"nsplit must be a number that is 0 or more, not {nsplit!r}.")
    small_enough = np.flatnonzero(fit.subtrees.nsplit <= float(nsplit))
    if len(small_enough):
        return float(fit.subtrees.cp[small_enough[-1]])
    # The table starts from forced splits, which may have been snipped since.
    complexities = np.sort(fit.tree.complexity[~fit.tree.is_leaf])[::-1]
    surplus = complexities[int(float(nsplit)) :]
    if math.inf in surplus:
        raise ValueError(
            f"The forced splits and the path down to them need nsplit={np.isposinf(complexities).sum()}, "
            f"more than nsplit={nsplit}. Only snip_rpart removes a forced split."
        )
    return float(surplus.max(initial=-math.inf))


def _cp_for_rule(fit: Model, rule: str) -> float:
    table = fit.grown_cp_table
    if not table.cross_validated:
        fit.splitter.require_error(f"Pruning by {rule!r}")
        fault = ", and R computed this fit's wrongly" if fit.subtrees.cross_validated else ""
        raise ValueError(
            f"Pruning by {rule!r} needs cross-validation{fault}. Fit again with xval of 2 or more."
        )
    row = table.choose_row(rule)
    if table.nsplit[row] > fit.subtrees.nsplit[-1]:
        warn(
            f"The rule {rule!r} chooses nsplit={table.nsplit[row]}, but this fit was already pruned to "
            f"{fit.subtrees.nsplit[-1]}. Prune the fit that rpart() returned to get that tree."
        )
    return float(table.cp[row])


def _chosen_cp(fit: Model, cp: Any, nsplit: int | None) -> tuple[str, float]:
    """The rule that the arguments name, and the cp that it chooses."""
    if np.ndim(cp) and np.size(cp) == 1:
        cp = np.ravel(cp).item()
    if (cp is None) == (nsplit is None):
        raise TypeError('prune needs either cp, which is a number, "min" or "1se", or nsplit.')
    if nsplit is not None:
        return "nsplit", _cp_for_size(fit, nsplit)
    if isinstance(cp, str):
        rule = match_choice("cp, unless it is a number,", cp.lower(), RULES)
        return rule, _cp_for_rule(fit, rule)
    if not isinstance(cp, Real) or (math.isnan(cp) and len(fit.subtrees) > 1):
        raise ValueError(f'cp must be one number, "min" or "1se", not {cp!r}.')
    return "cp", float(cp)


@keywords()
def prune(
    fit: AnyModel, cp: float | Literal["min", "1se"] | None = None, *, nsplit: int | None = None
) -> AnyModel:
    """The subtree without the splits whose complexity is ``cp`` or less.

    Its ``cptable`` is cut short, as R's is. It remembers the whole table, which ``plotcp``, ``report`` and
    the rules ``"min"`` and ``"1se"`` use. Forced splits, and the path down to them, are always kept.

    Parameters
    ----------
    fit : Rpart
    cp : float, "min" or "1se"
        ``"min"`` takes the row of the cp table with the least cross-validated error, and ``"1se"`` the
        smallest tree within one standard error of that. With weights that are not counts, this standard
        error is free of their unit, unlike R's ``xstd``.
    nsplit : int, optional
        Instead of ``cp``: the largest tree in the cp table that has at most this many splits.

    Returns
    -------
    Rpart
        A new fit. It remembers the rule, so that ``evaluate(fit, xval=10)`` prunes each fold in that way.

    Raises
    ------
    ValueError
        If a rule is asked of a fit that was not cross-validated.

    See Also
    --------
    snip_rpart : Remove the splits below chosen nodes.
    cross_validate : See how much the choice of size owes to chance.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984). Classification and Regression Trees, chapter 3.

    Examples
    --------
    >>> from pyrpart import datasets, prune, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> prune(fit, 0.1).frame.index.tolist()
    [1, 2, 3]
    """
    rule, cp = _chosen_cp(fit, cp, nsplit)
    # Forced splits, and those above them, have an infinite complexity, and outlast even an infinite cp.
    toss = (fit.tree.complexity <= cp) & (fit.tree.complexity < math.inf) & ~fit.tree.is_leaf
    if toss.any():
        pruned = replace(
            cut_below(fit, toss), subtrees=fit.subtrees.pruned(cp), unpruned_cp_table=fit.grown_cp_table
        )
    elif rule in RULES and len(fit.tree) > 1 and not fit.pruning_text:
        # The rule kept every split here, but might not on other rows.
        pruned = fit
    else:
        return fit
    pruning = pruned.as_pruned(rule, cp)
    if nsplit is not None:
        pruning = replace(pruning, nsplit=int(nsplit))
    return replace(pruned, recorded_edits=(*fit.edits, pruning))


@keywords()
def snip_rpart(fit: AnyModel, toss: ArrayLike) -> AnyModel:
    """The tree with these nodes made leaves. As in R, the cp table stays as it was.

    Importance is worked out afresh, where R goes on crediting the splits that were removed. Forced splits
    can be removed like any others.

    Parameters
    ----------
    fit : Rpart
    toss : int or sequence of int
        The numbers of inner nodes.

    Returns
    -------
    Rpart

    Raises
    ------
    ValueError
        If every node in ``toss`` is already a leaf.

    See Also
    --------
    prune : Remove splits by their complexity.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, snip_rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> snip_rpart(fit, 5).frame.index.tolist()
    [1, 2, 4, 5, 3]
    """
    numbers = np.ravel(np.array(list(toss) if isinstance(toss, set) else toss, object)).tolist()
    if not all(isinstance(each, Integral | float) and each % 1 == 0 for each in numbers):
        raise ValueError(f"toss must be node numbers, not {first_few(numbers)}.")
    known = set(fit.tree.number.tolist())
    if absent := [each for each in numbers if each not in known]:
        warn(f"Nodes {first_few(absent)} are not in this tree.")
    chosen = np.isin(fit.tree.number, [int(each) for each in numbers if each in known])
    if not chosen.any():
        return fit
    if fit.tree.is_leaf[chosen].all():
        raise ValueError(_only_leaves(fit.tree.number[chosen].tolist()))
    snipping = Snipping(tuple(fit.tree.number[chosen & ~fit.tree.is_leaf].tolist()))
    return replace(cut_below(fit, chosen), recorded_edits=(*fit.edits, snipping))


def _only_leaves(leaves: list[int]) -> str:
    if leaves == [1]:
        return "Node 1 is already a leaf: this tree has no split to snip."
    parents = list(dict.fromkeys(leaf // 2 for leaf in leaves))
    if len(leaves) == 1:
        return f"Node {leaves[0]} is already a leaf. To remove it, snip its parent, node {parents[0]}."
    named = f"parent, node {parents[0]}" if len(parents) == 1 else f"parents, nodes {first_few(parents)}"
    return f"Nodes {first_few(leaves)} are already leaves. To remove them, snip their {named}."
