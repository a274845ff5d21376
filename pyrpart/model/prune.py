"""Cutting a tree back."""

import math
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pyrpart.errors import first_few, keywords, match_choice, warn
from pyrpart.model.cp_table import RULES
from pyrpart.model.model import AnyModel, Model
from pyrpart.model.subtrees import cut_below


def _cp_for_size(fit: Model, nsplit: Any) -> float:
    if not isinstance(nsplit, Real) or not float(nsplit) >= 0:
        raise ValueError(f"nsplit must be a number that is 0 or more, not {nsplit!r}.")
    small_enough = np.flatnonzero(fit.cp_table.nsplit <= float(nsplit))
    if len(small_enough):
        return float(fit.cp_table.cp[small_enough[-1]])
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
        fault = ", and R computed this fit's wrongly" if fit.cp_table.cross_validated else ""
        raise ValueError(
            f"Pruning by {rule!r} needs cross-validation{fault}. Fit again with xval of 2 or more."
        )
    row = table.choose_row(rule)
    if table.nsplit[row] > fit.cp_table.nsplit[-1]:
        warn(
            f"The rule {rule!r} chooses nsplit={table.nsplit[row]}, but this fit was already pruned to "
            f"{fit.cp_table.nsplit[-1]}. Prune the fit that rpart() returned to get that tree."
        )
    return float(table.cp[row])


def _chosen_cp(fit: Model, cp: Any, nsplit: int | None) -> float:
    if np.ndim(cp) and np.size(cp) == 1:
        cp = np.ravel(cp).item()
    if (cp is None) == (nsplit is None):
        raise TypeError('prune needs either cp, which is a number, "min" or "1se", or nsplit.')
    if nsplit is not None:
        return _cp_for_size(fit, nsplit)
    if isinstance(cp, str):
        return _cp_for_rule(fit, match_choice("cp, unless it is a number,", cp.lower(), RULES))
    if not isinstance(cp, Real) or (math.isnan(cp) and len(fit.cp_table) > 1):
        raise ValueError(f'cp must be one number, "min" or "1se", not {cp!r}.')
    return float(cp)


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
        smallest tree within one standard error of that.
    nsplit : int, optional
        Instead of ``cp``: the largest tree in the cp table that has at most this many splits.

    Examples
    --------
    >>> from pyrpart import datasets, prune, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> prune(fit, 0.1).frame.index.tolist()
    [1, 2, 3]
    """
    cp = _chosen_cp(fit, cp, nsplit)
    # Forced splits, and those above them, have an infinite complexity, and outlast even an infinite cp.
    toss = (fit.tree.complexity <= cp) & (fit.tree.complexity < math.inf) & ~fit.tree.is_leaf
    if not toss.any():
        return fit
    return replace(
        cut_below(fit, toss), cp_table=fit.cp_table.pruned(cp), unpruned_cp_table=fit.grown_cp_table
    )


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

    Examples
    --------
    >>> from pyrpart import datasets, rpart, snip_rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"))
    >>> snip_rpart(fit, 5).frame.index.tolist()
    [1, 2, 4, 5, 3]
    """
    numbers = np.ravel(np.array(list(toss) if isinstance(toss, set) else toss, object)).tolist()
    if not all(
        isinstance(each, Integral) or (isinstance(each, float) and each.is_integer()) for each in numbers
    ):
        raise ValueError(f"toss must be node numbers, not {first_few(numbers)}.")
    found = fit.tree.position(np.array([each if 0 < each < 2**63 else 0 for each in numbers], np.int64))
    if absent := [each for each, at in zip(numbers, found, strict=True) if at < 0]:
        warn(f"Nodes {first_few(absent)} are not in this tree.")
    chosen = np.zeros(len(fit.tree), bool)
    chosen[found[found >= 0]] = True
    if not chosen.any():
        return fit
    if fit.tree.is_leaf[chosen].all():
        raise ValueError(_only_leaves(fit.tree.number[chosen].tolist()))
    return cut_below(fit, chosen)


def _only_leaves(leaves: list[int]) -> str:
    if leaves == [1]:
        return "Node 1 is already a leaf: this tree has no split to snip."
    parents = list(dict.fromkeys(leaf // 2 for leaf in leaves))
    if len(leaves) == 1:
        return f"Node {leaves[0]} is already a leaf. To remove it, snip its parent, node {parents[0]}."
    named = f"parent, node {parents[0]}" if len(parents) == 1 else f"parents, nodes {first_few(parents)}"
    return f"Nodes {first_few(leaves)} are already leaves. To remove them, snip their {named}."
