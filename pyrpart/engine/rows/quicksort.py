"""A sort that leaves equal values in R's order, and a stable one. docs/contributing.md states R's rule."""

import math

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.records import ONE
from pyrpart.kernels.compiling import kernel

#: Ranges up to this long are sorted stably.
SHORT = 11
#: The shorter part of a range goes first, so no more ranges wait than a row's position has bits.
MOST_WAITING = 64
#: Steps that any sort is allowed, a few milliseconds' worth, so that short columns always get R's order.
_FREE_STEPS = 4e6


@kernel
def quicksort(values: Floats, rows: Rows, waiting: Ints, stops: Rows) -> bool:
    """Sort ``values`` and carry ``rows`` along. Gives up, with False, after 4 n log n steps."""
    steps_left = _FREE_STEPS + 4 * len(values) * math.log2(len(values))
    waiting[0, 0] = 0
    waiting[0, 1] = len(values)
    n_waiting = 1
    while n_waiting:
        n_waiting -= 1
        begin = waiting[n_waiting, 0]
        end = waiting[n_waiting, 1]
        while end - begin > SHORT:
            steps_left -= end - begin
            if steps_left < 0:
                return False
            below, above = _divide(values[begin:end], rows[begin:end], stops[0], stops[1])
            if below > end - begin - above:
                waiting[n_waiting, 0] = begin
                waiting[n_waiting, 1] = begin + below
                begin += above
            else:
                waiting[n_waiting, 0] = begin + above
                waiting[n_waiting, 1] = end
                end = begin + below
            n_waiting += 1
        _insertion_sort(values[begin:end], rows[begin:end])
    return True


@kernel
def _divide(values: Floats, rows: Rows, low_stops: Rows, high_stops: Rows) -> tuple[int, int]:
    """Exchange entries around a pivot. What is left to sort is ``[:below]`` and ``[above:]``.

    Two cursors run inward, and stop at values on the wrong side of the pivot or equal to it. Listing
    all the stops first, and then pairing them, makes the same exchanges without unpredictable branches.
    """
    last = len(values) - 1
    smaller = min(values[0], values[last // 2])
    larger = max(values[0], values[last // 2])
    pivot = max(smaller, min(larger, values[last]))

    n_low = np.uint64(0)
    n_high = np.uint64(0)
    for i in range(len(values)):
        value = values[i]
        low_stops[n_low] = i
        high_stops[n_high] = i
        n_low += np.uint64(value >= pivot)
        n_high += np.uint64(value <= pivot)
    if n_low == n_high and n_low == np.uint64(len(values)):
        return 0, len(values)  # All are equal, and so none would move.

    low = 0
    high = last
    for k in range(min(n_low, n_high)):
        left = low_stops[k]
        right = high_stops[n_high - ONE - np.uint64(k)]
        if left >= right:
            break
        low = int(left) + 1
        high = int(right) - 1
        partner = right if values[left] > values[right] else left
        values[left], values[right] = values[right], values[left]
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
        value = values[i]
        row = rows[i]
        place = np.uint64(i)
        while place and values[place - ONE] > value:
            values[place] = values[place - ONE]
            rows[place] = rows[place - ONE]
            place -= ONE
        values[place] = value
        rows[place] = row


@kernel
def stable_order(keys: Floats, order: Rows, spare: Rows) -> None:
    """Merge sort ``order`` by its entries' keys."""
    n = len(order)
    width = 1
    while width < n:
        for begin in range(0, n, 2 * width):
            middle = min(begin + width, n)
            end = min(begin + 2 * width, n)
            first = begin
            second = middle
            for place in range(begin, end):
                if first < middle and (second == end or not keys[order[second]] < keys[order[first]]):
                    spare[place] = order[first]
                    first += 1
                else:
                    spare[place] = order[second]
                    second += 1
        for place in range(n):
            order[place] = spare[place]
        width *= 2
