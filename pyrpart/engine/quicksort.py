"""A sort that leaves equal values in R's order, and a stable one."""

import math

import numpy as np

from pyrpart.arrays import Floats, Ints, Rows
from pyrpart.engine.records import ONE
from pyrpart.rbase.jit import kernel

#: Ranges up to this long are sorted stably.
SHORT = 11


@kernel
def quicksort(values: Floats, rows: Rows, ranges: Ints, stops: Rows) -> bool:
    """Sort ``values`` and carry ``rows`` along. Gives up, with False, rather than go quadratic."""
    budget = 4e6 + 4 * len(values) * math.log2(len(values))
    ranges[0, 0], ranges[0, 1], pending = 0, len(values), 1
    while pending:
        pending -= 1
        begin, end = ranges[pending, 0], ranges[pending, 1]
        while end - begin > SHORT:
            budget -= end - begin
            if budget < 0:
                return False
            below, above = _divide(values[begin:end], rows[begin:end], stops[0], stops[1])
            # The longer part waits, which keeps the stack short.
            if below > end - begin - above:
                ranges[pending, 0], ranges[pending, 1], begin = begin, begin + below, begin + above
            else:
                ranges[pending, 0], ranges[pending, 1], end = begin + above, end, begin + below
            pending += 1
        _insertion_sort(values[begin:end], rows[begin:end])
    return True


@kernel
def _divide(values: Floats, rows: Rows, low_stops: Rows, high_stops: Rows) -> tuple[int, int]:
    """Exchange entries around a pivot. What is left to sort is ``[:below]`` and ``[above:]``.

    Two cursors run inward, and stop at values on the wrong side of the pivot or equal to it. Listing
    all the stops first, and then pairing them, makes the same exchanges without unpredictable branches.
    """
    last = len(values) - 1
    a, b, c = values[0], values[last // 2], values[last]
    pivot = max(min(a, b), min(max(a, b), c))

    n_low = n_high = np.uint64(0)
    for i in range(len(values)):
        low_stops[n_low] = high_stops[n_high] = i
        n_low += np.uint64(values[i] >= pivot)
        n_high += np.uint64(values[i] <= pivot)

    low, high = 0, last
    for k in range(min(n_low, n_high)):
        left, right = low_stops[k], high_stops[n_high - ONE - np.uint64(k)]
        if left >= right:
            break
        low, high = int(left) + 1, int(right) - 1
        upper, lower = values[left], values[right]
        values[left], values[right] = lower, upper
        partner = right if upper > lower else left
        rows[left], rows[partner] = rows[partner], rows[left]

    if low < high:
        while values[low] < pivot:
            low += 1
        while values[high] > pivot:
            high -= 1
    while low > 0 and values[low] >= pivot:
        low -= 1
    while high < last and values[high] <= pivot:
        high += 1
    return low + 1, high


@kernel
def _insertion_sort(values: Floats, rows: Rows) -> None:
    for i in range(1, len(values)):
        value, row, place = values[i], rows[i], np.uint64(i)
        while place and values[place - ONE] > value:
            values[place], rows[place] = values[place - ONE], rows[place - ONE]
            place -= ONE
        values[place], rows[place] = value, row


@kernel
def stable_order(keys: Floats, order: Rows, spare: Rows) -> None:
    """Merge sort ``order`` by its entries' keys."""
    n, width = len(order), 1
    while width < n:
        for begin in range(0, n, 2 * width):
            middle, end = min(begin + width, n), min(begin + 2 * width, n)
            a, b = begin, middle
            for place in range(begin, end):
                if a < middle and (b == end or not keys[order[b]] < keys[order[a]]):
                    spare[place], a = order[a], a + 1
                else:
                    spare[place], b = order[b], b + 1
        for place in range(n):
            order[place] = spare[place]
        width *= 2
