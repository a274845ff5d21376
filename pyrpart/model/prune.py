"""Cutting a tree back."""

import math
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pyrpart.arrays import Bools
from pyrpart.errors import first_few, keywords, match_choice, warn
from pyrpart.model.cp_table import RULES, CpTable, choose_row
from pyrpart.model.growing import AnyModel
from pyrpart.model.importance import Importance
from pyrpart.model.model import Model
from pyrpart.model.router import runs
from pyrpart.model.tree import Splits, Tree


def _cp_for_size(table: CpTable, nsplit: Any) -> float:
    if not isinstance(nsplit, Real) or not nsplit >= 0:
        raise ValueError(f"nsplit must be a number that is 0 or more, not {nsplit!r}.")
    if nsplit < table.nsplit[0]:
        raise ValueError(
            f"The forced splits and the path down to them make {table.nsplit[0]} splits, more than "
            f"nsplit={nsplit}. Only snip_rpart removes a forced split."
        )
    return float(table.cp[np.flatnonzero(table.nsplit <= nsplit)[-1]])


def _cp_for_rule(fit: Model, rule: str) -> float:
    table = fit.grown_cp_table
    if not table.cross_validated:
        raise ValueError(f"Pruning by {rule!r} needs cross-validation. Fit again with xval of 2 or more.")
    row = choose_row(*table.errors(), rule)
    if table.nsplit[row] > fit.cp_table.nsplit[-1]:
        warn(
            f"The rule {rule!r} chooses {table.nsplit[row]} splits, but this fit was already pruned to "
            f"{fit.cp_table.nsplit[-1]}. Prune the fit that rpart() returned to get that tree."
        )
    return float(table.cp[row])


def _chosen_cp(fit: Model, cp: Any, nsplit: int | None) -> float:
    if np.ndim(cp) and np.size(cp) == 1:
        cp = np.ravel(cp).item()
    if (cp is None) == (nsplit is None):
        raise TypeError('prune needs either cp, which is a number, "min" or "1se", or nsplit.')
    if nsplit is not None:
        return _cp_for_size(fit.cp_table, nsplit)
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
    fit = _cut_below(fit, toss)
    return replace(
        fit,
        cp_table=fit.cp_table.pruned(cp),
        unpruned_cp_table=fit.grown_cp_table,
        importance=Importance(fit.tree, fit.variables, fit.method),
    )


@keywords()
def snip_rpart(fit: AnyModel, toss: ArrayLike) -> AnyModel:
    """The tree with these nodes made leaves. As in R, the cp table and importance stay as they were.

    Parameters
    ----------
    fit : Rpart
    toss : int or sequence of int
        Node numbers.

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
    return _cut_below(fit, chosen) if chosen.any() else fit


def _cut_below(fit: AnyModel, toss: Bools) -> AnyModel:
    tree, splits = fit.tree, fit.tree.splits
    # Each round doubles how far up the tree a node has looked for a tossed ancestor.
    above = np.maximum(tree.parent, 0)
    dropped = toss[above]
    dropped[0] = False
    for _ in range(6):
        dropped, above = dropped | dropped[above], above[above]
    kept, inner = ~dropped, ~(dropped | toss | tree.is_leaf)
    rows = runs(tree.primary[inner], (1 + tree.ncompete + tree.nsurrogate)[inner])
    factors = rows[np.isnan(splits.cut[rows])]
    sides = splits.sides[runs(splits.start[factors], splits.ncat[factors])]
    columns = {
        name: getattr(splits, name)[rows] for name in ("var", "count", "ncat", "improve", "cut", "adj")
    }
    smaller = Tree(
        tree.number[kept],
        tree.n[kept],
        tree.wt[kept],
        tree.dev[kept],
        tree.complexity[kept],
        (tree.ncompete * inner)[kept],
        (tree.nsurrogate * inner)[kept],
        tree.value[kept],
        Splits(**columns, sides=sides),
        snipped=tree.snipped or any(fit.variables[at].kind == "ordered" for at in set(splits.var.tolist())),
    )
    # A dropped node's rows go to the last kept node before it, which is the ancestor that was tossed.
    training = fit.training and replace(fit.training, position=(kept.cumsum() - 1)[fit.training.position])
    forced = tuple(each for each in fit.forced if each.node in tree.number[inner])
    return replace(fit, tree=smaller, training=training, forced=forced)
