"""Cross-validation: the folds, and their trees' errors and predictions at each row of the cp table.

Everything here is in units of risk. ``scheduling.py`` grows the folds' trees.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, FoldLabels, Ints, Rows
from pyrpart.engine.cart.cp_sequence import add_to_range, new_sums, parents_opening, read_sums
from pyrpart.engine.criteria.amounts import weight_of
from pyrpart.engine.criteria.interface import held_out_error
from pyrpart.engine.nodes.sorting import stable_order
from pyrpart.engine.records import Folds, Matrix, Nodes, Record, Target
from pyrpart.engine.scheduling import Growth
from pyrpart.kernels.compiling import entry, readable


def make_folds(label: FoldLabels, weight: Floats) -> Folds:
    """Folds from labels that run from 1 without a gap. ``weight`` is empty if every row weighs 1."""
    count = int(label.max())
    rows = np.empty(len(label), np.uint32)
    end = np.zeros(count + 1, np.int64)
    ratio = np.empty(count + 1)
    if not _sort_by_fold(readable(label, np.uint32), readable(weight, np.float64), rows, end, ratio):
        raise ValueError(
            "Cross-validation needs rows of positive weight in at least two folds. Give more data, or xval=0."
        )
    return Folds(rows, end, ratio)


@entry
def _sort_by_fold(label: Rows, weight: Floats, rows: Rows, end: Ints, ratio: Floats) -> bool:
    """A counting sort of the rows by fold. False if some tree would have no weight."""
    # A kernel cannot allocate, so the weights borrow the ratios' array until the last loop.
    training_weight = ratio
    for fold in label:
        end[fold] += 1
    begin = 0
    for fold in range(len(end)):
        size = end[fold]
        training_weight[fold] = 0 if len(weight) else len(label) - size
        end[fold] = begin
        begin += size
    for row in range(len(label)):
        rows[end[label[row]]] = row
        end[label[row]] += 1
    # Each tree's weight is summed in data order, as R does.
    for row in range(len(weight)):
        for tree in range(len(training_weight)):
            training_weight[tree] += weight[row] if tree != label[row] else 0.0
    for tree in range(len(ratio) - 1, 0, -1):
        if not training_weight[tree] > 0:
            return False
        ratio[tree] = training_weight[tree] / training_weight[tree - 1]
    ratio[0] = 1.0
    return True


def fold_thresholds(nodes: Nodes, complexity: Floats) -> Floats:
    """Where R prunes the folds for each subtree: well above the first complexity, then between neighbours."""
    has_free_splits = len(complexity) > 1 and nodes["complexity"].item(0) < math.inf
    first = 10 * complexity.item(0) if has_free_splits else math.inf
    scale = _error_scale(nodes[0])
    scaled = complexity * scale
    with np.errstate(invalid="ignore"):
        means = np.sqrt(scaled[:-1] * scaled[1:]) / scale
    # A row never goes back up the tree, and a NaN moves it no further.
    return np.fmin.accumulate(np.concatenate([[first], means]))


def _error_scale(root: Record) -> float:
    """A power of two changes no rounding, and keeps the squares of huge or tiny errors in range."""
    return math.ldexp(1.0, -math.frexp(root["risk"] / root["weight"])[1])


class HeldOutErrors(NamedTuple):
    """By threshold."""

    total: Floats
    #: R's standard error, which takes the weights as counts and the rows as independent.
    xstd: Floats
    #: The root of the sum over clusters of (the sum within one of weight × (error - mean error))².
    robust_xstd: Floats | None


def held_out_errors(
    growth: Growth, target: Target, root: Record, thresholds: Floats, clusters: Ints | None, is_robust: bool
) -> HeldOutErrors:
    """At descending thresholds. Without ``clusters`` each row is its own, and a cluster lies in one fold."""
    count = len(thresholds)
    scale = _error_scale(root)
    # Like that scale, this keeps the squares of weights in range.
    per_weight = math.ldexp(1.0, -math.frexp(root["weight"])[1])
    sums = new_sums(count)
    robust = new_sums(count) if is_robust else sums[:0]
    by_row = robust if clusters is None else sums[:0]
    for grown, rows, opening in growth.fold_trees(thresholds):
        scoring = _Scoring(target, grown.nodes, grown.values, opening, count, scale, per_weight)
        _sum_errors(scoring, rows, grown.ends, sums, by_row)
        if is_robust and clusters is not None:
            order = clusters[rows].argsort(kind="stable")
            room = _Room(np.zeros(count), np.full(count, -1.0), *np.empty((2, count), np.uint32))
            _sum_clusters(scoring, rows[order], grown.ends[order], clusters[rows][order], room, robust)

    errors, squares = read_sums(sums, count).T
    xstd = standard_errors(errors, squares, root["weight"]) / scale
    if not is_robust:
        return HeldOutErrors(errors / scale, xstd, None)
    weights = (target.weight if len(target.weight) else np.ones(len(target.y))) * per_weight
    sizes = weights if clusters is None else np.bincount(clusters, weights)
    products, squares = read_sums(robust, count).T
    mean = errors / root["weight"]
    with np.errstate(invalid="ignore"):
        variance = squares - 2 * mean * products + mean * mean * np.square(sizes).sum()
        return HeldOutErrors(errors / scale, xstd, np.sqrt(np.maximum(variance, 0)) / scale / per_weight)


def standard_errors(errors: Floats, squares: Floats, weight: float) -> Floats:
    """Of weighted sums of errors, from the sums of their squares."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.maximum(squares - errors * errors / weight, 0))


class _Scoring(NamedTuple):
    """Some folds' trees. Errors are taken times ``scale``, and robust sums' weights times ``per_weight``."""

    target: Target
    nodes: Nodes
    values: Matrix
    opening: Ints
    n_thresholds: int
    scale: float
    per_weight: float


@entry
def _sum_errors(scoring: _Scoring, rows: Rows, ends: Rows, sums: Matrix, robust: Matrix) -> None:
    """Add up w e and w e² for each threshold and, unless ``robust`` is empty, w² e and w² e²."""
    for i in range(len(rows)):
        weight = weight_of(scoring.target.weight, rows[i])
        size = weight * scoring.per_weight
        at = int(ends[i])
        end = scoring.n_thresholds if weight > 0 else 0
        while end > 0:
            begin = parents_opening(scoring.nodes, scoring.opening, at)
            if begin < end:
                error = held_out_error(scoring.target, rows[i], scoring.values[at]) * scoring.scale
                add_to_range(sums, begin, end, error * weight, error * error * weight)
                if len(robust):
                    add_to_range(robust, begin, end, error * size * size, error * size * error * size)
            at = scoring.nodes[at]["parent"]
            end = begin


class _Room(NamedTuple):
    #: By threshold: how a cluster's error changes there, and the threshold's own number once it is listed.
    change: Floats
    key: Floats
    #: The thresholds at which it changes, and room to sort them.
    listed: Rows
    spare: Rows


@entry
def _sum_clusters(
    scoring: _Scoring, rows: Rows, ends: Rows, clusters: Ints, room: _Room, robust: Matrix
) -> None:
    """Add up S W and S², for each cluster's weighted error S and weight W. Rows come cluster by cluster."""
    n_listed = 0
    size = 0.0
    for i in range(len(rows)):
        weight = weight_of(scoring.target.weight, rows[i]) * scoring.per_weight
        size += weight
        at = int(ends[i])
        end = scoring.n_thresholds if weight > 0 else 0
        while end > 0:
            begin = parents_opening(scoring.nodes, scoring.opening, at)
            if begin < end:
                error = held_out_error(scoring.target, rows[i], scoring.values[at]) * scoring.scale * weight
                room.change[begin] += error
                if end < scoring.n_thresholds:
                    room.change[end] -= error
                if room.key[begin] < 0:
                    room.key[begin] = begin
                    room.listed[n_listed] = begin
                    n_listed += 1
            at = scoring.nodes[at]["parent"]
            end = begin
        if i + 1 < len(rows) and clusters[i + 1] == clusters[i]:
            continue

        stable_order(room.key, room.listed[:n_listed], room.spare)
        total = 0.0
        for k in range(n_listed):
            begin = int(room.listed[k])
            end = int(room.listed[k + 1]) if k + 1 < n_listed else scoring.n_thresholds
            total += room.change[begin]
            add_to_range(robust, begin, end, total * size, total * total)
            room.change[begin] = 0.0
            room.key[begin] = -1.0
        n_listed = 0
        size = 0.0


def held_out_values(growth: Growth, n: int, thresholds: Floats, columns: int) -> Floats:
    """By row and threshold, in any order: the first ``columns`` values of the row's held-out node."""
    rank = np.argsort(-thresholds, kind="stable")
    original_order = np.argsort(rank)
    values = np.empty((n, len(thresholds), columns))
    for grown, rows, opening in growth.fold_trees(thresholds[rank]):
        stops = np.empty((len(rows), len(thresholds)), np.int64)
        _trace_stops(grown.nodes, opening, grown.ends, stops)
        values[rows] = np.ascontiguousarray(grown.values[:, :columns]).take(
            stops.take(original_order, axis=1), axis=0
        )
    return values


@entry
def _trace_stops(nodes: Nodes, opening: Ints, ends: Rows, stops: Annotated[Ints, 2]) -> None:
    """Fill in the position where each row stops, for each of the descending thresholds."""
    for i in range(len(ends)):
        at = int(ends[i])
        for column in range(stops.shape[1] - 1, -1, -1):
            while parents_opening(nodes, opening, at) > column:
                at = nodes[at]["parent"]
            stops[i, column] = at
