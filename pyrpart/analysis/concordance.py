"""Harrell's concordance, for censored times with weights and late entry."""

import numpy as np

from pyrpart.analysis.kaplan_meier import follow_up
from pyrpart.arrays import Floats, Ints
from pyrpart.rbase.jit import entry, kernel


def concordance(response: Floats, risk: Floats, weights: Floats) -> float:
    """The share of comparable pairs in which the higher risk fails first. A tie in risk counts a half.

    An event is comparable with every row at risk at its time, but for other events at that time.

    >>> concordance(np.array([[1.0, 1], [2, 1], [3, 0]]), np.array([2.0, 1, 1]), np.ones(3)) == 2.5 / 3
    True
    """
    start, stop, status = follow_up(response)
    distinct, rank = np.unique(risk, return_inverse=True)
    # Going back in time, a row joins at its stop and leaves at its start. At one time the order is: leave,
    # join if censored, be compared if an event, and only then join.
    late, events = np.flatnonzero(start > -np.inf), np.flatnonzero(status)
    rows = np.concatenate([late, events, np.arange(len(stop))])
    turn = np.concatenate([np.zeros(len(late)), np.full(len(events), 2), 1 + 2 * status])
    change = np.concatenate([-np.ones(len(late)), np.zeros(len(events)), np.ones(len(stop))])
    order = np.lexsort((turn, -np.concatenate([start[late], stop[events], stop])))
    rows, sums = rows[order], np.zeros(len(distinct) + 1)
    count = _count_pairs.pick(1e-6 * len(rows) * len(sums).bit_length())
    agreeing, pairs = count(rank[rows], weights[rows], change[order], sums)
    # Rows that joined and left may leave a trace of rounding where there is no pair.
    return float(agreeing / pairs) if pairs > 1e-12 * weights[events].sum() * weights.max() else np.nan


@kernel
def _weight_below(sums: Floats, rank: int) -> float:
    """The weight of the ranks under ``rank``, from a Fenwick tree."""
    total = 0.0
    while rank > 0:
        total, rank = total + sums[rank], rank & (rank - 1)
    return total


@entry
def _count_pairs(rank: Ints, weight: Floats, change: Floats, sums: Floats) -> tuple[float, float]:
    """Each step adds a row to the risk set, removes it or, if ``change`` is 0, compares it with the set."""
    agreeing, pairs = 0.0, 0.0
    for step in range(len(rank)):
        at = rank[step] + 1
        if change[step] == 0:
            agreeing += weight[step] * (_weight_below(sums, at - 1) + _weight_below(sums, at)) / 2
            pairs += weight[step] * _weight_below(sums, len(sums) - 1)
            continue
        while at < len(sums):
            sums[at] += change[step] * weight[step]
            at += at & -at
    return agreeing, pairs
