"""``force_split``: setting a split by hand. The grower is given it, and grows what is below."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Bools, Floats, Sides
from pyrpart.common.errors import first_few, keywords, suggestion
from pyrpart.engine.cart.numeric_splits import midpoint
from pyrpart.engine.records import (
    FORCED_PREDICTOR,
    FORCED_SPLIT,
    GIVEN_LEAF,
    GIVEN_SPLIT,
    NOTHING_GIVEN,
    SPLIT,
    Given,
)
from pyrpart.formula import Variable
from pyrpart.formula.columns.data_table import as_table
from pyrpart.formula.columns.levels import as_text, text_list
from pyrpart.formula.columns.vector import Vector
from pyrpart.formula.expressions.syntax import Node, parse
from pyrpart.model.control import MAX_DEPTH
from pyrpart.model.growing import grow_model
from pyrpart.model.model import AnyModel, ForcedSplit, Model, Training
from pyrpart.model.pruning import cut_below, prune


class Rule(NamedTuple):
    """How a split divides rows. An ordered factor is cut like a number, by its levels' codes from 1."""

    var: int
    #: The side of x < cut, or ``NEITHER`` for an unordered factor, which has a side for each level.
    low: int
    cut: float
    sides: Sides = NOTHING_GIVEN.sides
    #: What the grower is told of the node.
    kind: int = FORCED_SPLIT


_LEAF = Rule(0, NEITHER, math.nan, kind=GIVEN_LEAF)


def _level_rule(var: int, variable: Variable, sides: Sides) -> Rule:
    if variable.kind != "ordered":
        return Rule(var, NEITHER, math.nan, sides)
    return Rule(var, int(sides[0]), np.count_nonzero(sides == sides[0]) + 0.5)


def _rule_at(fit: Model, at: int) -> Rule:
    """The primary split of the inner node at this position."""
    splits = fit.tree.splits
    split = fit.tree.primary[at]
    var = int(splits.var[split])
    if fit.variables[var].is_factor:
        return _level_rule(var, fit.variables[var], splits.sides_of(split))
    return Rule(var, int(splits.ncat[split]), float(splits.cut[split]))


def _given_nodes(fit: Model, chosen: Bools, is_forced: Bools) -> dict[int, Rule]:
    """The chosen nodes by number. Where only a forced split's predictor was named, a tree finds its cut."""
    free = {each.node for each in fit.forced if not each.fixed}
    nodes = {}
    for at in np.flatnonzero(chosen).tolist():
        number = fit.tree.number.item(at)
        kind = FORCED_PREDICTOR if number in free else FORCED_SPLIT if is_forced[at] else GIVEN_SPLIT
        nodes[number] = _LEAF if fit.tree.is_leaf[at] else _rule_at(fit, at)._replace(kind=kind)
    return nodes


def _as_given(nodes: dict[int, Rule]) -> Given:
    if not nodes:
        return NOTHING_GIVEN
    numbers, rules = zip(*sorted(nodes.items()), strict=True)
    splits = np.zeros(len(numbers), SPLIT)
    splits["var"], splits["low"], splits["cut"], sides, kinds = zip(*rules, strict=True)
    levels = np.array(list(map(len, sides)), np.int64)
    splits["start"] = levels.cumsum() - levels
    return Given(np.array(numbers, np.int64), np.array(kinds, np.int64), splits, np.concatenate(sides))


def forced_part(fit: Model) -> Given:
    """The forced splits and the paths down to them, which every refit keeps."""
    is_forced = fit.tree.complexity == math.inf
    return _as_given(_given_nodes(fit, is_forced, is_forced)) if fit.forced else NOTHING_GIVEN


#: Each comparison's negation, and its meaning with the two sides exchanged.
_NEGATED = {"<": ">=", "<=": ">", "==": "!=", "%in%": "!%in%"}
_NEGATED |= {negation: sign for sign, negation in _NEGATED.items()}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
#: The most names that an error lists.
_MOST_LISTED = 20


def _read_split(text: str, variables: Sequence[Variable], x: Floats) -> Rule | int:
    """The rule that sends rows left where ``text`` is true, or the position of a predictor that it names."""
    position = {variable.label: var for var, variable in enumerate(variables)}
    if text in position:
        return position[text]
    node = _ungrouped(parse(text))
    if node.label in position:
        return position[node.label]
    var = _only_predictor(text, node, position)
    variable = variables[var]

    is_negated = False
    while node.form == "unary" and node.name == "!":
        is_negated = not is_negated
        node = _ungrouped(node.args[0])
    if node.label == variable.label and variable.kind == "logical":
        return Rule(var, LEFT if is_negated else RIGHT, 0.5)
    sign, values = _comparison(text, node, variable)
    if is_negated:
        sign = _NEGATED[sign]
    if not variable.is_factor:
        return _cut_rule(var, variable, sign, _number(variable, values), x[var])
    sides = np.where(_true_levels(variable, sign, values), LEFT, RIGHT).astype(np.int8)
    if variable.kind == "ordered" and np.count_nonzero(np.diff(sides)) > 1:
        raise ValueError(
            f"{variable.label} is ordered, so a split parts its lower levels from its higher ones. "
            "To set apart levels in the middle, force two splits, or make it unordered."
        )
    return _level_rule(var, variable, sides)


def _ungrouped(node: Node) -> Node:
    while node.form == "group":
        node = node.args[0]
    return node


def _only_predictor(text: str, node: Node, position: dict[str, int]) -> int:
    from pyrpart.formula.expressions.evaluator import BUILT_IN  # Slow to load, and no refit needs it.

    predictors: dict[str, None] = {}
    unknown: list[str] = []
    waiting = [node]
    while waiting:
        part = waiting.pop()
        if part.label in position and part.form != "constant":
            predictors[part.label] = None
        elif part.form == "name" and part.name not in BUILT_IN:
            unknown.append(part.name)
        else:
            waiting.extend(reversed(part.args))
    if len(predictors) > 1:
        raise ValueError(f"A split is on one predictor, and {text!r} uses {first_few(predictors)}.")
    if not predictors:
        hint = suggestion(unknown[0], position) if unknown else ""
        listed = first_few(position, _MOST_LISTED)
        raise ValueError(f"{text!r} is on no predictor.{hint} The predictors are {listed}.")
    if unknown:
        raise ValueError(
            f"{unknown[0]!r} in {text!r} is not a predictor. Write a value out, and quote a level."
        )
    return position[next(iter(predictors))]


def _comparison(text: str, node: Node, variable: Variable) -> tuple[str, Vector]:
    """The sign and the values that the predictor is compared with, taking it to stand on the left."""
    from pyrpart.formula.expressions.evaluator import NewDataEvaluator

    if node.form == "chain" and len(node.tags) == 1 and node.tags[0] in _NEGATED:
        sign = node.tags[0]
        subject, values = map(_ungrouped, node.args)
        if subject.label != variable.label and sign in _MIRRORED:
            sign = _MIRRORED[sign]
            subject, values = values, subject
        is_constant = all(part.label != variable.label or part.form == "constant" for part in values.walk())
        if subject.label == variable.label and is_constant:
            return sign, NewDataEvaluator().value(values)
    example = "%in% c('a', 'b')" if variable.kind == "factor" else "< a value"
    raise ValueError(
        f"A split compares the predictor itself with a value, once: {variable.label} {example}, "
        f"not {text!r}. For a range, force a second split below the first."
    )


def _true_levels(variable: Variable, sign: str, values: Vector) -> Bools:
    names = text_list(as_text(values))
    for name in names:
        if name not in variable.levels:
            hint = suggestion(name, variable.levels)
            listed = first_few(variable.levels, _MOST_LISTED)
            raise ValueError(f"{variable.label} has no level {name!r}.{hint} Its levels are {listed}.")
    if len(names) != 1 and "%in%" not in sign:
        raise ValueError(f"{sign} takes one level. For several, write {variable.label} %in% c(...).")
    codes = np.arange(len(variable.levels))
    chosen = [variable.levels.index(name) for name in names]
    if sign not in _ORDERINGS:
        return np.isin(codes, chosen, invert=sign.startswith("!"))
    if variable.kind != "ordered":
        raise ValueError(f"The levels of {variable.label} have no order. Use == or %in%, not {sign}.")
    return _ORDERINGS[sign](codes, chosen[0])


def _number(variable: Variable, values: Vector) -> float:
    """One value on the predictor's scale. A date may be written as text, and a duration as a number."""
    if len(values.missing) != 1 or values.missing.any():
        raise ValueError(f"{variable.label} must be compared with one value, which is not missing.")
    if values.kind == "text" and variable.kind in ("date", "datetime"):
        moment = pd.Timestamp(text_list(values)[0])
        if variable.kind == "datetime" and variable.unit and moment.tz is None:
            moment = moment.tz_localize(variable.unit)
        values = as_table({"value": [moment]}, "split").read("value")
    elif values.kind == "text":
        raise ValueError(f"{variable.label} holds numbers, so it cannot be compared with text.")
    elif values.kind in ("number", "integer") and variable.kind == "duration":
        return float(values.floats[0])
    return float(variable.conform(values, "error")[0])


def _cut_rule(var: int, variable: Variable, sign: str, value: float, column: Floats) -> Rule:
    if sign not in _ORDERINGS:
        if not (variable.binary or variable.kind == "logical") or value not in (0, 1):
            raise ValueError(f"{variable.label} is split by a cut, so use <, <=, > or >=.")
        is_one_true = (value == 1) != sign.startswith("!")
        return Rule(var, RIGHT if is_one_true else LEFT, 0.5)
    # A tree asks only whether x < cut. To take the value in, the cut goes midway to the next, as if grown.
    if sign in ("<=", ">"):
        value = midpoint(value, float(column[column > value].min(initial=math.inf)))
    return Rule(var, LEFT if sign.startswith("<") else RIGHT, value)


#: A cost at which a predictor loses to any other that can split at all.
_PROHIBITIVE = 1e200


@keywords()
def force_split(
    fit: AnyModel, node: int, split: str, *, n_jobs: int | None = None, progress: bool | None = None
) -> AnyModel:
    """A new fit with one node's split set by hand, and all below it grown again. The rest of the tree stays.

    The split gets its real improvement, competitors and surrogates. It may break ``minsplit`` and
    ``minbucket``. It and the path down to it survive any pruning, and only ``snip_rpart`` removes them.

    The fit's own folds are grown again with those splits, so the two fits' ``xerror`` show what the choice
    cost. Where only a predictor is named, each fold finds its own best split on it. A condition is the same
    in every fold, so one that was chosen by looking at the data flatters ``xerror``.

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

    Raises
    ------
    ValueError
        If there is no such node, a side would be empty, or the model has no training rows. Also if the node
        has forced splits below it: snip it first.
    FormulaError
        If ``split`` cannot be read.

    See Also
    --------
    candidate_splits : What each cut at a node would gain.
    snip_rpart : Remove a forced split.

    Notes
    -----
    A predictor's best split respects ``minbucket`` if any split of it can. A forced split may also break
    ``maxdepth``. If it leaves a side empty in a fold, that side predicts as its parent does. ``stability``,
    ``cross_validate``, ``depth_curve`` and ``xpred_rpart`` treat forced splits as the folds do.

    With a factor, every other level goes right, and one that no training row has counts as missing. If the
    grown split sends just those levels left, it is kept as it is. With an ordered factor, the true levels
    must be the lowest or the highest ones.

    The split and those above it have an infinite ``complexity``, so the cp table starts from the smallest
    tree that holds them. Importance credits what the split gains. Rules and pictures show the cut as you
    typed it, unless you give ``digits``. On whole numbers, ``x < 2.5`` reads ``x < 3``, as in any tree.

    Examples
    --------
    >>> from pyrpart import datasets, force_split, rpart
    >>> fit = rpart("Kyphosis ~ .", datasets.load("kyphosis"), seed=1)
    >>> force_split(fit, 1, "Age < 60").frame.loc[[1, 2, 3], "n"].tolist()
    [81, 30, 51]
    """
    training = fit.require_training("force_split")
    tree = fit.tree
    at = tree.position_of(node)
    number = tree.number.item(at)
    if not isinstance(split, str):
        raise TypeError(f'split must be text, such as "Income < 100" or "Income", not {split!r}.')
    if not tree.dev[0]:
        raise ValueError("The root already predicts every row at no loss, so there is nothing to split.")
    if tree.depth[at] >= MAX_DEPTH:
        raise ValueError(f"Node {number} is at depth {MAX_DEPTH}, the deepest that a tree can be.")
    if below := [each.node for each in fit.forced if each.node in tree.number[at + 1 : tree.ends[at]]]:
        raise ValueError(
            f"Another split of node {number} would discard the forced splits below it, at nodes "
            f"{first_few(below)}. Force splits from the top down, or first use snip_rpart on that node."
        )

    positions = np.arange(len(tree))
    is_above = (positions < at) & (tree.ends > at)
    stays = (positions < at) | (positions >= tree.ends[at])
    # Leaves that pruning made are left to grow, so that the grown cp table is whole.
    was_pruned = (tree.complexity > fit.control.cp) & (tree.complexity <= fit.pruning_cp)
    given = _given_nodes(fit, is_above | (stays & ~was_pruned), is_above | (tree.complexity == math.inf))
    wanted = _read_split(split, fit.variables, training.frame.x)
    if isinstance(wanted, Rule):
        given[number] = _checked_rule(fit, training, at, wanted, split)
    else:
        path = _given_nodes(fit, is_above, is_above)
        given[number] = _best_rule(fit, training, number, wanted, path)._replace(kind=FORCED_PREDICTOR)
    grown = grow_model(
        Model,
        training.frame,
        fit.splitter,
        replace(fit.control, xval=0),
        fit.cost,
        given=_as_given(given),
        fold_labels=training.folds,
        weights_are_counts=fit.weights_are_counts,
        n_jobs=n_jobs,
        progress=progress,
    )
    edit = ForcedSplit(number, split, isinstance(wanted, Rule))
    forced = (*(each for each in fit.forced if each.node != number), edit)
    regrown = {name: getattr(grown, name) for name in ("tree", "subtrees", "importance_by_var", "training")}
    new = replace(fit, **regrown, unpruned_cp_table=None, forced=forced)
    if fit.pruning_cp > -math.inf:
        new = prune(new, fit.pruning_cp)
    return replace(_with_old_leaves(new, fit, stays), recorded_edits=(*fit.edits, edit))


def _checked_rule(fit: Model, training: Training, at: int, rule: Rule, text: str) -> Rule:
    column = training.frame.x[rule.var]
    is_inside = (training.position >= at) & (training.position < fit.tree.ends[at])
    values = column[is_inside & ~np.isnan(column) & (training.frame.weights_or_ones > 0)]
    if rule.low == NEITHER:
        # Files and reports do not name a level that no training row has, so no split may depend on one.
        is_used = np.isin(np.arange(1, len(rule.sides) + 1), column)
        rule = rule._replace(sides=np.where(is_used, rule.sides, NEITHER).astype(np.int8))
        sides = rule.sides[values.astype(np.intp) - 1]
    else:
        sides = np.where(values < rule.cut, rule.low, -rule.low)
    for side, truth in ((LEFT, "true"), (RIGHT, "false")):
        if side not in sides:
            raise ValueError(
                f"{text!r} would leave a side of node {fit.tree.number[at]} empty: it is {truth} for "
                f"none of the {len(values)} rows there that have a value of {fit.variables[rule.var].label}."
            )
    # A grown split gives no side to a level that the node lacks. It stays so if that very split is asked for.
    if rule.low == NEITHER and not fit.tree.is_leaf[at]:
        grown = _rule_at(fit, at)
        if grown.var == rule.var and np.array_equal(grown.sides == LEFT, rule.sides == LEFT):
            return grown
    return rule


def _best_rule(fit: Model, training: Training, number: int, var: int, path: dict[int, Rule]) -> Rule:
    """A predictor's best split at the end of a path, within ``minbucket`` or, failing that, without it."""
    siblings = {each ^ 1: _LEAF for each in (*path, number) if each > 1}
    given = _as_given(path | siblings)
    cost = np.full(len(fit.variables), _PROHIBITIVE)
    cost[var] = 1
    for minbucket in (fit.control.minbucket, 1):
        depth = number.bit_length()
        control = replace(fit.control, minsplit=2, minbucket=minbucket, cp=-math.inf, maxdepth=depth, xval=0)
        trial = grow_model(Model, training.frame, fit.splitter, control, cost, given=given, progress=False)
        found = trial.tree.position_of(number)
        if not trial.tree.is_leaf[found] and (rule := _rule_at(trial, found)).var == var:
            return rule
    raise ValueError(
        f"No split on {fit.variables[var].label} improves node {number}. Give a condition to split it."
    )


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
