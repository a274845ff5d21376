"""Intervals for the leaves that hold although the tree chose them. docs/honest.md describes the method.

A leaf is off in the direction in which its splits pushed it, and by more the more splits lie above it. The
bootstrap measures how far: it joins Efron's correction for optimism to Loh's calibration of the level.
"""

import functools
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pyrpart.analysis.cases import observe
from pyrpart.analysis.node_totals import Outcomes, recorded_totals
from pyrpart.analysis.refitting import OWN_SEED, Procedure, Seed, draw_repeats, draw_seeds, run_all
from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.inference.intervals import normal_quantile
from pyrpart.methods.base import Method, Totals
from pyrpart.model.model import Corrections, Model

#: Each gives a point for every leaf, and two numbers are fitted to them all.
N_RESAMPLES = 30
#: A leaf whose resampled rows are all alike is infinitely far from its truth, and must not decide alone.
_FARTHEST = 6.0

_WORKED_OUT: WeakKeyDictionary[Model, Corrections] = WeakKeyDictionary()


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


def _resample(procedure: Procedure, outcomes: Outcomes, most_splits: int, seed: Seed) -> _Resample:
    repeats = draw_repeats(procedure.frame, procedure.weights_are_counts, seed)
    parent, is_given, ends = procedure.outline(repeats, most_splits)
    drawn = outcomes.totals(ends, len(parent), repeats)
    return _Resample(parent, is_given, drawn, outcomes.sums(ends, len(parent), outcomes.weights))


@np.errstate(divide="ignore", invalid="ignore")
def _pushes_and_errors(method: Method, resamples: list[_Resample]) -> tuple[Floats, Floats]:
    """By bootstrap leaf and class: its push, and how many standard errors it is above its truth."""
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
    errors = estimate.distance(amount / size[:, None]).clip(-_FARTHEST, _FARTHEST)
    if method.classes:
        # The share of each leaf's own class is pushed by the choice of that class too, so it is fitted apart.
        own = estimate.value.argmax(axis=1, keepdims=True)
        pushes, errors = (np.hstack([each, np.take_along_axis(each, own, 1)]) for each in (pushes, errors))
    return pushes[is_leaf], errors[is_leaf]


def _fitted(pushes: Floats, errors: Floats) -> Corrections:
    """The line through 0 by least squares, and the spread about it. Neither may narrow an interval."""
    is_known = np.isfinite(errors)
    pushes = np.where(is_known, pushes, 0.0)
    errors = np.where(is_known, errors, 0.0)
    squares = (pushes**2).sum(axis=0)
    slope = np.maximum((pushes * errors).sum(axis=0) / np.where(squares > 0, squares, 1), 0)
    variance = ((errors - slope * pushes) ** 2).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    return Corrections(slope, np.sqrt(np.maximum(variance, 1)))


def _typed_splits(fit: Model) -> Bools:
    """By node: whether the split that made it was typed in full, so that the data had no say in it."""
    return np.isin(fit.tree.number // 2, [each.node for each in fit.forced if each.fixed])


def _calibrate(fit: Model) -> Corrections:
    method = fit.splitter
    n_chosen = int(np.count_nonzero(~_typed_splits(fit))) // 2
    if not n_chosen:
        width = len(method.classes.labels) + 1 if method.classes else 1
        return Corrections(np.zeros(width), np.ones(width))
    procedure = Procedure.of(fit, "Correcting the intervals")
    outcomes = Outcomes(method, observe(fit, None, None, "error", "Correcting the intervals"))
    # Beside the splits that it must keep, a refit chooses as many as the data chose in the fit.
    work = functools.partial(_resample, procedure, outcomes, procedure.n_fixed + n_chosen)
    seeds = draw_seeds("resamples", N_RESAMPLES, OWN_SEED)
    resamples = run_all("Correcting the intervals", work, seeds, procedure.seconds, None, None)
    return _fitted(*_pushes_and_errors(method, resamples))


def corrections_of(fit: Model) -> Corrections | None:
    """Worked out once for a fit. None for a method without intervals, and for a file that lacks them."""
    if fit.training is None or fit.splitter.interval is None:
        return fit.saved_corrections
    if fit not in _WORKED_OUT:
        _WORKED_OUT[fit] = _calibrate(fit)
    return _WORKED_OUT[fit]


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


def corrected_margins(fit: Model, level: float, event: int | None = None) -> dict[str, Floats]:
    """By node: how many standard errors below the observed value its corrected estimate and limits lie."""
    shift, spread = shifts_and_spreads(fit, event)
    half_width = normal_quantile(level) * spread
    return {"corrected": shift, "lower": shift + half_width, "upper": shift - half_width}
