"""Setting a split by hand. The grower is given it, with the rest of the tree, and grows what is below."""

import math
from dataclasses import replace

import numpy as np

from pyrpart.arrays import LEFT, NEITHER, RIGHT, Floats, Sides
from pyrpart.control import MAX_DEPTH
from pyrpart.engine.records import FORCED_SPLIT, GIVEN_LEAF, GIVEN_SPLIT
from pyrpart.errors import first_few, keywords
from pyrpart.model.forced_rules import read_split
from pyrpart.model.given import GivenNode, Rule, as_given, rule_at
from pyrpart.model.growing import grow_model
from pyrpart.model.model import AnyModel, ForcedSplit, Model, Training
from pyrpart.model.prune import prune
from pyrpart.model.subtrees import cut_below

#: A cost at which a predictor loses to any other that can split at all.
_PROHIBITIVE = 1e200


@keywords()
def force_split(
    fit: AnyModel, node: int, split: str, *, n_jobs: int | None = None, progress: bool | None = None
) -> AnyModel:
    """A new fit with one node's split set by hand, and all below it grown again. The rest of the tree stays.

    The split gets its real improvement, competitors and surrogates. It may break ``minsplit`` and
    ``minbucket``. It and the path down to it survive any pruning, and only ``snip_rpart`` removes them.

    The fit's own folds are grown again with those splits held fixed, so the two fits' ``xerror`` show what
    the choice cost. A cut that was chosen by looking at the data flatters ``xerror``, since no fold chooses
    anew.

    Parameters
    ----------
    fit : Rpart
        If it was pruned, the new part is pruned at the same complexity.
    node : int
        The number of an inner node or of a leaf.
    split : str
        A condition on one predictor in R's syntax, whose true rows go left: ``"Income < 100"``,
        ``"Home == 'owner'"`` or ``"Home %in% c('owner', 'parents')"``. Or a predictor's name, for its best
        split. With ``<=`` and ``>``, the cut is midway from the value to the next one in the training rows.
    n_jobs, progress
        As in ``rpart``.

    Returns
    -------
    Rpart

    Examples
    --------
    >>> from pyrpart import datasets, force_split, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), seed=1)
    >>> force_split(fit, 1, "Age < 60").frame.loc[[1, 2, 3], "n"].tolist()
    [81, 30, 51]
    """
    training = fit.require_training("force_split")
    at = fit.tree.position_of(node)
    number = fit.tree.number.item(at)
    if not isinstance(split, str):
        raise TypeError(f'split must be text, such as "Income < 100" or "Income", not {split!r}.')
    _check_node(fit, at)
    wanted = read_split(split, fit.variables, training.frame.x)
    is_fixed = isinstance(wanted, Rule)
    rule = (
        _checked_rule(fit, training, at, wanted, split)
        if isinstance(wanted, Rule)
        else _best_rule(fit, at, wanted)
    )

    stays = np.ones(len(fit.tree), bool)
    stays[at : fit.tree.subtree_end(at)] = False
    given = {**_rest_of_tree(fit, stays), **_path_to(fit, at), number: GivenNode(FORCED_SPLIT, rule)}
    grown = grow_model(
        type(fit),
        training.frame,
        fit.splitter,
        replace(fit.control, xval=0),
        fit.cost,
        given=as_given(given),
        fold_labels=training.folds,
        n_jobs=n_jobs,
        progress=progress,
    )
    forced = (*(each for each in fit.forced if each.node != number), ForcedSplit(number, split, is_fixed))
    new = replace(
        fit,
        tree=grown.tree,
        cp_table=grown.cp_table,
        unpruned_cp_table=None,
        importance=grown.importance,
        training=grown.training,
        forced=forced,
    )
    if fit.pruning_cp > -math.inf:
        new = prune(new, fit.pruning_cp)
    return _with_old_leaves(new, fit, stays)


def _check_node(fit: Model, at: int) -> None:
    tree = fit.tree
    if not tree.dev[0]:
        raise ValueError("The root already predicts every row at no loss, so there is nothing to split.")
    if tree.depth[at] >= MAX_DEPTH:
        raise ValueError(f"Node {tree.number[at]} is at depth {MAX_DEPTH}, the deepest that a tree can be.")
    descendants = tree.number[at + 1 : tree.subtree_end(at)]
    if below := [each.node for each in fit.forced if each.node in descendants]:
        raise ValueError(
            f"Another split of node {tree.number[at]} would discard the forced splits below it, at nodes "
            f"{first_few(below)}. Force splits from the top down, or first use snip_rpart on that node."
        )


def _sides(rule: Rule, values: Floats) -> Sides:
    """The side of each value, none of which is missing."""
    if rule.low == NEITHER:
        return rule.sides[values.astype(np.intp) - 1]
    return np.where(values < rule.cut, rule.low, -rule.low).astype(np.int8)


def _checked_rule(fit: Model, training: Training, at: int, rule: Rule, text: str) -> Rule:
    column = training.frame.x[rule.var]
    if rule.low == NEITHER:
        # Files and reports do not name a level that no training row has, so no split may depend on one.
        is_used = np.isin(np.arange(1, len(rule.sides) + 1), column)
        rule = rule._replace(sides=np.where(is_used, rule.sides, NEITHER).astype(np.int8))
    is_inside = (training.position >= at) & (training.position < fit.tree.subtree_end(at))
    values = column[is_inside & ~np.isnan(column) & (training.frame.weights_or_ones > 0)]
    sides = _sides(rule, values)
    for side, truth in ((LEFT, "true"), (RIGHT, "false")):
        if side not in sides:
            raise ValueError(
                f"{text!r} would leave a side of node {fit.tree.number[at]} empty: it is {truth} for "
                f"none of the {len(values)} rows there that have a value of {fit.variables[rule.var].label}."
            )
    # A grown split gives no side to a level that the node lacks. If the user asks for that very split, it
    # stays so.
    if rule.low == NEITHER and not fit.tree.is_leaf[at]:
        grown = rule_at(fit, at)
        if grown.var == rule.var and np.array_equal(grown.sides == LEFT, rule.sides == LEFT):
            return grown
    return rule


def _best_rule(fit: Model, at: int, var: int) -> Rule:
    """A predictor's best split within ``minbucket`` or, failing that, without it."""
    number = fit.tree.number.item(at)
    path = _path_to(fit, at)
    siblings = {each ^ 1: GivenNode(GIVEN_LEAF) for each in (*path, number) if each > 1}
    given = as_given({**path, **siblings})
    cost = np.full(len(fit.variables), _PROHIBITIVE)
    cost[var] = 1
    frame = fit.require_training("force_split").frame
    for minbucket in (fit.control.minbucket, 1):
        depth = number.bit_length()
        control = replace(fit.control, minsplit=2, minbucket=minbucket, cp=-math.inf, maxdepth=depth, xval=0)
        trial = grow_model(Model, frame, fit.splitter, control, cost, given=given, progress=False)
        found = trial.tree.position_of(number)
        if not trial.tree.is_leaf[found] and (rule := rule_at(trial, found)).var == var:
            return rule
    raise ValueError(
        f"No split on {fit.variables[var].label} improves node {number}. Give a condition to split it."
    )


def _path_to(fit: Model, at: int) -> dict[int, GivenNode]:
    """The splits above a node."""
    path = {}
    while (at := fit.tree.parent.item(at)) >= 0:
        path[fit.tree.number.item(at)] = GivenNode(FORCED_SPLIT, rule_at(fit, at))
    return path


def _rest_of_tree(fit: Model, stays: np.ndarray) -> dict[int, GivenNode]:
    """The nodes that stay. Leaves that pruning made are left to grow, so that the grown cp table is whole."""
    tree = fit.tree
    was_pruned = (tree.complexity > fit.control.cp) & (tree.complexity <= fit.pruning_cp)
    nodes = {}
    for at in np.flatnonzero(stays & ~was_pruned).tolist():
        if tree.is_leaf[at]:
            nodes[tree.number.item(at)] = GivenNode(GIVEN_LEAF)
        else:
            kind = FORCED_SPLIT if tree.complexity[at] == math.inf else GIVEN_SPLIT
            nodes[tree.number.item(at)] = GivenNode(kind, rule_at(fit, at))
    return nodes


def _with_old_leaves(new: AnyModel, old: Model, stays: np.ndarray) -> AnyModel:
    """The leaves that stay are leaves again, with the complexities that they had."""
    leaves = np.flatnonzero(stays & old.tree.is_leaf)
    has_grown = np.isin(new.tree.number, old.tree.number[leaves]) & ~new.tree.is_leaf
    if has_grown.any():
        new = cut_below(new, has_grown)
    places = new.tree.position(old.tree.number[leaves])
    complexity = new.tree.complexity.copy()
    complexity[places] = np.minimum(old.tree.complexity[leaves], complexity[new.tree.parent[places]])
    return replace(new, tree=replace(new.tree, complexity=complexity))
