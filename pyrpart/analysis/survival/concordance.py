"""Harrell's concordance, for censored times with weights and late entry."""

import numpy as np

from pyrpart.analysis.survival.kaplan_meier import follow_up
from pyrpart.common.arrays import Floats
from pyrpart.engine.concordance import count_pairs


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
    late = np.flatnonzero(start > -np.inf)
    events = np.flatnonzero(status)
    rows = np.concatenate([late, events, np.arange(len(stop))])
    turn = np.concatenate([np.zeros(len(late)), np.full(len(events), 2), 1 + 2 * status])
    change = np.concatenate([-np.ones(len(late)), np.zeros(len(events)), np.ones(len(stop))])
    order = np.lexsort((turn, -np.concatenate([start[late], stop[events], stop])))
    rows = rows[order]
    agreeing, pairs = count_pairs(rank[rows], weights[rows], change[order], np.zeros(len(distinct) + 1))
    # Rows that joined and left may leave a trace of rounding where there is no pair.
    return float(agreeing / pairs) if pairs > 1e-12 * weights[events].sum() * weights.max() else np.nan
