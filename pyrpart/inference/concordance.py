"""How often the higher of two scores goes with the event: the pairs behind the AUC and Harrell's C."""

import numpy as np

from pyrpart.common.arrays import Floats, Ints


def weight_below(score: Floats, weights: Floats) -> Floats:
    """For each item, the weight of those with a lower score. A tie counts as half, itself included.

    >>> weight_below(np.array([0.1, 0.5, 0.5]), np.ones(3)).tolist()
    [0.5, 2.0, 2.0]
    """
    rank = np.unique(score, return_inverse=True)[1]
    tied = np.bincount(rank, weights)
    return (tied.cumsum() - tied / 2)[rank]


def _running_sums(key: Ints, values: Floats) -> tuple[Ints, Floats]:
    """An order that brings equal keys together, and in it each row of ``values`` summed within its key."""
    # NumPy sorts keys of up to 16 bits in linear time.
    order = np.argsort(key.astype(np.min_scalar_type(key.max())), kind="stable")
    sums = np.pad(values.take(order, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    sizes = np.bincount(key)
    return order, sums[:, 1:] - sums[:, sizes.cumsum() - sizes].repeat(sizes, axis=1)


def _running_weight_below(rank: Ints, weights: Floats) -> Floats:
    """``weight_below`` among the items up to each one, for each row of ``weights``."""
    below = np.empty_like(weights)
    order, tied = _running_sums(rank, weights)
    below[:, order] = tied / 2
    # One rank is below another if it has the 0 at the highest bit in which they differ.
    for bit in range(int(rank.max()).bit_length()):
        has_one = (rank >> bit) & 1
        order, sums = _running_sums(rank >> (bit + 1), weights * (1 - has_one))
        below[:, order] += sums * has_one[order]
    return below


def survival_pairs(
    start: Floats, stop: Floats, status: Floats, risk: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """For each row, the weight of the rows that agree with it, and of all that it can be compared with.

    An event is compared with every row at risk at its time, but for other events at that time. A pair agrees
    if the higher risk fails first, and a tie in risk counts as half.

    >>> start, stop, status = np.zeros(3), np.array([1.0, 2, 3]), np.array([1.0, 1, 0])
    >>> [each.tolist() for each in survival_pairs(start, stop, status, np.array([2, 1, 1]), np.ones(3))]
    [[2.0, 1.5, 1.5], [2.0, 2.0, 2.0]]
    """
    n = len(stop)
    events = np.flatnonzero(status)
    late = np.flatnonzero(start >= stop.min())
    # Going back in time, a row joins the risk set at its stop and leaves at its start. At one time the order
    # is: leave, join if censored, be compared if an event, and only then join.
    rows = np.concatenate([late, events, np.arange(n)])
    turn = np.concatenate([np.zeros(len(late)), np.full(len(events), 2), 1 + 2 * status])
    change = np.concatenate([-np.ones(len(late)), np.zeros(len(events)), np.ones(n)])
    order = np.lexsort((turn, -np.concatenate([start[late], stop[events], stop])))
    rows = rows[order]
    change = change[order]
    is_event = change == 0
    rank = np.unique(risk, return_inverse=True)[1]

    steps = np.array([change, is_event]) * weights[rows]
    at_risk, failed = steps.cumsum(axis=1)
    at_risk_below, failed_below = _running_weight_below(rank[rows], steps)
    # A row's partners are those at risk at its own event, and the events between its joining and leaving.
    agreeing = np.bincount(rows, is_event * at_risk_below - change * (failed - failed_below), n)
    comparable = np.bincount(rows, is_event * at_risk - change * failed, n)
    # Rows that were there from the start leave only after every event.
    never_left = start < stop.min()
    all_above = failed[-1] - weight_below(risk, weights * status)
    return agreeing + never_left * all_above, comparable + never_left * failed[-1]
