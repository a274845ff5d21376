"""Intervals for the leaves that hold although the tree chose them.

docs/topics/growing/honest.md describes the method.

A leaf is off in the direction in which its splits pushed it, and by more the more splits lie above it. The
bootstrap measures how far: it joins Efron's correction for optimism to Loh's calibration of the level.
"""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyrpart.analysis.cases import training_cases
from pyrpart.analysis.node_totals import Outcomes, recorded_totals
from pyrpart.analysis.refitting import OWN_SEED, Seed, draw_repeats, draw_seeds, has_something_to_fit, run_all
from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.engine.quick_refits import QuickRefits
from pyrpart.engine.records import FORCED_SPLIT
from pyrpart.inference.intervals import as_normal
from pyrpart.methods.base import Method, Totals
from pyrpart.model.forcing import forced_part
from pyrpart.model.growing import quick_refit, quick_refits
from pyrpart.model.model import Corrections, Model, once_per_fit

#: Each gives a point for every leaf, and two numbers are fitted to them all.
N_RESAMPLES = 30
#: A bootstrap tree chooses among the sample's luck and its own, which have equal variances, and only its own
#: shows up as error. That is 1/sqrt(2) of the error of a tree that chooses among one sample's luck.
_UNSEEN_LUCK = math.sqrt(2)
#: Errors are clipped at three robust standard deviations, so that no leaf of a few odd rows decides alone.
#: This is that many medians of their sizes. Under 4 standard errors, none is odd.
_MEDIANS_TO_CLIP = 3 / 0.6745
_LEAST_CLIP = 4.0
#: No interval is narrowed by more than a tenth. A small tree's leaves measure the spread only that well.
_LEAST_SPREAD = 0.9


class _Resample(NamedTuple):
    """One bootstrap tree, with sums over the rows that end at each node."""

    parent: Ints
    is_given: Bools
    drawn: Totals
    #: ``Totals.sums`` for the original rows, which are the truth for the drawn ones.
    truth: Floats


def _lineages(parent: Ints) -> tuple[Ints, Ints]:
    """Every pair of a node and an ancestor, counting the node itself as one."""
    nodes = [np.arange(len(parent))]
    ancestors = [nodes[0]]
    while (has_more := parent[ancestors[-1]] >= 0).any():
        nodes.append(nodes[-1][has_more])
        ancestors.append(parent[ancestors[-1][has_more]])
    return np.concatenate(nodes), np.concatenate(ancestors)


def _collected(into: Ints, source: Ints, values: Floats) -> Floats:
    """For each node, the sum of the rows of ``values`` that are paired with it."""
    return np.column_stack([np.bincount(into, column[source], len(values)) for column in values.T])


def _pushes(method: Method, parent: Ints, is_given: Bools, sums: Floats) -> Floats:
    """By node and class: how far its splits pushed it up, in its own standard errors per unit of luck.

    A child differs from its parent by chance with a standard error in proportion to the root of
    1 / child's size - 1 / parent's size. The search keeps the splits where that chance ran high.
    """
    amount, size = method.amount_and_precision(sums)
    value = amount / size[:, None]
    steps = np.sign(value - value[parent]) * np.sqrt(1 / size - 1 / size[parent])[:, None]
    steps[(parent < 0) | is_given | ~np.isfinite(steps).all(axis=1)] = 0.0
    node, ancestor = _lineages(parent)
    return np.sqrt(size)[:, None] * _collected(node, ancestor, steps)


def _resample(refits: QuickRefits, outcomes: Outcomes, fixed: Ints, n_chosen: int, seed: Seed) -> _Resample:
    """Beside the splits at the ``fixed`` nodes, the tree chooses at most as many as the fit's data did.

    The method keeps its priors and its baseline hazard.
    """
    cases = outcomes.cases
    repeats = draw_repeats(cases.frame, cases.weights_are_counts, seed)
    weights = cases.weights * repeats
    frame = cases.frame
    counts: Ints | None = repeats.astype(np.int64)
    if frame.groups is None and cases.weights_are_counts:
        frame, counts = replace(frame, weights=np.round(weights)), None
    if has_something_to_fit(outcomes.method, replace(frame, weights=weights)):
        nodes, ends = quick_refit(refits, frame, outcomes.method, counts).pruned(len(fixed) + n_chosen)
        parent = nodes["parent"]
        is_given = (nodes["number"][:, None] // 2 == fixed).any(axis=1)
    else:
        parent, is_given, ends = np.array([-1]), np.array([False]), np.zeros(len(repeats), np.uint32)
    node = ends.astype(np.int64)
    drawn = outcomes.totals(node, len(parent), repeats)
    return _Resample(parent, is_given, drawn, outcomes.sums(node, len(parent), cases.weights))


@np.errstate(divide="ignore", invalid="ignore")
def _pushes_and_errors(method: Method, resamples: list[_Resample]) -> tuple[Floats, Floats, Floats]:
    """By bootstrap leaf and class: its push, and its error in its standard errors. Then their freedom."""
    firsts = np.cumsum([0] + [len(each.parent) for each in resamples[:-1]])
    parents, are_given, totals, truths = zip(*resamples, strict=True)
    parent = np.concatenate(
        [np.where(each < 0, -1, each + first) for each, first in zip(parents, firsts, strict=True)]
    )
    drawn = Totals(*map(np.concatenate, zip(*totals, strict=True)))

    node, ancestor = _lineages(parent)
    pushes = _pushes(method, parent, np.concatenate(are_given), _collected(ancestor, node, drawn.sums))
    amount, size = method.amount_and_precision(np.concatenate(truths))
    is_leaf = np.bincount(ancestor, minlength=len(parent)) == 1
    estimate = method.estimate(drawn.with_some_spread(is_leaf))
    errors = estimate.distance(amount / size[:, None])
    if method.classes:
        # The share of each leaf's own class is pushed by the choice of that class too, so it is fitted apart.
        own = estimate.value.argmax(axis=1, keepdims=True)
        pushes, errors = (np.hstack([each, np.take_along_axis(each, own, 1)]) for each in (pushes, errors))
    return pushes[is_leaf], errors[is_leaf], np.ravel(estimate.degrees)[is_leaf]


def _clipped(errors: Floats) -> Floats:
    # A double holds no tail beyond 37 standard errors, and so these may be infinite.
    limit = min(max(_MEDIANS_TO_CLIP * np.median(np.abs(errors)), _LEAST_CLIP), 37.0)
    return errors.clip(-limit, limit)


def _fitted(pushes: Floats, errors: Floats, degrees: Floats) -> tuple[float, float]:
    """The slope of a line through 0, by least squares, and the spread about it."""
    is_known = ~np.isnan(errors) & ~np.isnan(degrees)
    pushes = pushes[is_known]
    errors = errors[is_known]
    if not pushes.any():
        return 0.0, 1.0
    slope = max((pushes * _clipped(errors)).sum() / (pushes**2).sum(), 0.0)
    # A small leaf's errors have the long tails of t, for which its own interval already allows.
    residuals = _clipped(as_normal(errors - slope * pushes, degrees[is_known]))
    return _UNSEEN_LUCK * slope, max(math.sqrt((residuals**2).mean()), _LEAST_SPREAD)


def _typed_splits(fit: Model) -> Bools:
    """By node: whether the split that made it was typed in full, so that the data had no say in it."""
    return np.isin(fit.tree.number // 2, [each.node for each in fit.forced if each.fixed])


@once_per_fit
def corrections_of(fit: Model) -> Corrections | None:
    """None for a method without intervals, and for a file that lacks them."""
    method = fit.splitter
    if fit.training is None or method.interval is None:
        return fit.saved_corrections
    n_chosen = int(np.count_nonzero(~_typed_splits(fit))) // 2
    if not n_chosen:
        width = len(method.classes.labels) + 1 if method.classes else 1
        return Corrections(np.zeros(width), np.ones(width))
    cases = training_cases(fit, "Correcting the intervals")
    given = forced_part(fit)
    control = replace(fit.control, cp=max(fit.control.cp, fit.pruning_cp))
    refits = quick_refits(cases.frame, method, control, fit.cost, given)
    fixed = given.number[given.kind == FORCED_SPLIT]
    work = functools.partial(_resample, refits, Outcomes(method, cases), fixed, n_chosen)
    seeds = draw_seeds("resamples", N_RESAMPLES, OWN_SEED)
    resamples = run_all("Correcting the intervals", fit, work, seeds)
    pushes, errors, degrees = _pushes_and_errors(method, resamples)
    by_class = [_fitted(*columns, degrees) for columns in zip(pushes.T, errors.T, strict=True)]
    return Corrections(*np.array(by_class).T)


@np.errstate(divide="ignore", invalid="ignore")
def shifts_and_spreads(fit: Model, event: int | None = None) -> tuple[Floats, Floats]:
    """By node, in its standard errors: how much too high it is expected to be, and give or take how much.

    With classes and no ``event``, this is for the share of the class that the node predicts.
    """
    tree = fit.tree
    corrections = corrections_of(fit)
    if corrections is None:
        return np.full(len(tree), np.nan), np.full(len(tree), np.nan)
    pushes = _pushes(fit.splitter, tree.parent, _typed_splits(fit), recorded_totals(fit).sums)
    if fit.splitter.classes and event is None:
        column = -1
        push = pushes[np.arange(len(tree)), tree.value[:, 0].astype(np.int64) - 1]
    else:
        column = event or 0
        push = pushes[:, column]
    # Nothing chose the root.
    return corrections.slope[column] * push, np.where(tree.parent < 0, 1.0, corrections.spread[column])
