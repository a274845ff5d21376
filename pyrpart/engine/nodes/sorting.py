"""Each predictor's order of the rows.

Sums round differently in different orders, and rounding settles ties between splits. So equal values must end
up just where R's unstable quicksort leaves them. docs/contributors/contributing.md states its rule. A column
without equal values has only one order, which a radix sort finds much sooner. NumPy's sort is as quick as
that on some processors, but five times as slow on AMD's Zen 4.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.records import ALL_ROWS, ONE, Predictors
from pyrpart.kernels.compiling import entry, inner_kernel, kernel
from pyrpart.kernels.intrinsics import bit_length, copy, memory_fence

#: Ranges up to this long are sorted stably.
_SHORT = 11
#: The shorter part of a range goes first, so no more ranges wait than a row's position has bits.
_MOST_WAITING = 64
#: Steps that any sort is allowed, a few milliseconds' worth, so that short columns always get R's order.
_FREE_STEPS = 4e6
#: A key has three digits. Those of a short column are short, so that there are few counts to clear.
_DIGITS = 3
_SHORT_DIGIT_BITS = 8
_LONG_DIGIT_BITS = 11
_SHORT_COLUMN = 4000
#: Values that share a key are put in order by insertion, unless more than this many do.
_LONGEST_RUN = 32
_ROW_BITS = 31
_ROW_MASK = (1 << _ROW_BITS) - 1
_ALL_BUT_SIGN = (1 << 63) - 1


class SortingRoom(NamedTuple):
    values: Floats
    rows: Rows
    scratch: Annotated[Rows, 2]
    #: The ranges that the quicksort has yet to sort.
    waiting: Annotated[Ints, 2]


def new_sorting_room(n: int) -> SortingRoom:
    waiting = np.empty((_MOST_WAITING, 2), np.int64)
    return SortingRoom(np.empty(n), np.empty(n, np.uint32), np.empty((2, n + 1), np.uint32), waiting)


def sort_predictors(data: Predictors, weight: Floats, variables: Ints, radix_sort_from: int) -> None:
    """Fill in these predictors' orders. ``data.tied`` may say already that some have equal values."""
    n = data.x.shape[1]
    counts = np.empty((_DIGITS * (n >= radix_sort_from), 1 << _LONG_DIGIT_BITS), np.uint32)
    _sort_each(data, weight, variables, new_sorting_room(n), counts)


@entry
def _sort_each(
    data: Predictors, weight: Floats, variables: Ints, room: SortingRoom, counts: Annotated[Rows, 2]
) -> None:
    for var in variables:
        if len(counts) and not (data.levels[var] or data.tied[var]):
            _load(data.x[var], room)
            if _radix_sort(data.x[var], room, counts):
                _publish(data, weight, var, room.rows)
                continue
        sort_as_in_r(data, weight, var, room)


@kernel
def sort_as_in_r(data: Predictors, weight: Floats, var: int, room: SortingRoom) -> None:
    """Fill in one predictor's order. A factor's rows stay in data order."""
    _load(data.x[var], room)
    if not data.levels[var]:
        data.tied[var] = True
        if not quicksort(room.values, room.rows, room):
            _load(data.x[var], room)
            stable_order(room.values, room.rows, room.scratch[0])
    _publish(data, weight, var, room.rows)


@kernel
def _load(column: Floats, room: SortingRoom) -> None:
    """Missing values sort as 0, and so does -0."""
    for row in range(len(column)):
        room.values[row] = column[row] + 0.0 if column[row] == column[row] else 0.0
        room.rows[row] = row


@kernel
def _publish(data: Predictors, weight: Floats, var: int, rows: Rows) -> None:
    """Copy a finished order to where every thread reads it, and only then say that it is there.

    That needs no lock. Two threads that sort one predictor at once write the very same numbers.
    """
    if var == 0:
        copy(rows, data.order[ALL_ROWS])
    length = _drop_idle(rows, data.x[var], weight)
    copy(rows[:length], data.order[var])
    memory_fence()
    data.length[var] = length
    if var == 0:
        data.length[ALL_ROWS] = len(rows)


@kernel
def _drop_idle(rows: Rows, column: Floats, weight: Floats) -> int:
    """Keep the rows that can take part in a split, and count them."""
    idle = 0
    for row in range(len(column)):
        idle += column[row] != column[row]
    for row in range(len(weight)):
        idle += weight[row] == 0
    if not idle:
        return len(rows)
    kept = 0
    for row in rows:
        rows[kept] = row
        kept += (column[row] == column[row]) & (len(weight) == 0 or weight[row] > 0)
    return kept


@kernel
def quicksort(values: Floats, rows: Rows, room: SortingRoom) -> bool:
    """Sort ``values`` and carry ``rows`` along. Gives up, with False, after 4 n log n steps."""
    steps_left = _FREE_STEPS + 4 * len(values) * math.log2(len(values))
    _, _, stops, waiting = room
    waiting[0, 0] = 0
    waiting[0, 1] = len(values)
    n_waiting = 1
    while n_waiting:
        n_waiting -= 1
        begin = waiting[n_waiting, 0]
        end = waiting[n_waiting, 1]
        while end - begin > _SHORT:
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
            # Counting which half goes next, rather than choosing it, spares a branch that cannot be
            # predicted.
            while first < middle and second < end:
                one = order[np.uint64(first)]
                other = order[np.uint64(second)]
                is_seconds_turn = int(keys[other] < keys[one])
                spare[np.uint64(first + second - middle)] = other if is_seconds_turn else one
                first += 1 - is_seconds_turn
                second += is_seconds_turn
            for place in range(first, middle):
                spare[place + second - middle] = order[place]
            for place in range(second, end):
                spare[place] = order[place]
        copy(spare[:n], order)
        width *= 2


@kernel
def _radix_sort(column: Floats, room: SortingRoom, counts: Rows) -> bool:
    """Order the rows of a column that has been loaded. False if some values are equal, or too close."""
    values, rows, scratch, _ = room
    n = len(values)
    bits = _SHORT_DIGIT_BITS if n < _SHORT_COLUMN else _LONG_DIGIT_BITS
    items = values.view(np.int64)
    # An item is a row with its key. Each pass moves the items between these two arrays.
    spare = scratch.reshape(-1).view(np.int64)[:n]
    _make_items(items, _DIGITS * bits)
    counts[:, : 1 << bits] = 0
    for item in items:
        for digit in range(_DIGITS):
            counts[digit, _digit_of(item, digit, bits)] += 1
    for digit in range(_DIGITS):
        places = counts[digit, : 1 << bits]
        place = 0
        for each in range(len(places)):
            place, places[each] = place + places[each], place
        for item in items:
            each = _digit_of(item, digit, bits)
            spare[places[each]] = item
            places[each] += 1
        items, spare = spare, items
    return _read_rows(items, column, rows)


@inner_kernel
def _digit_of(item: int, digit: int, bits: int) -> int:
    return np.uint64((item >> (_ROW_BITS + digit * bits)) & ((1 << bits) - 1))  # type: ignore[return-value]


@kernel
def _make_items(items: np.ndarray, key_bits: int) -> None:
    """Turn each double's bits into a key that never falls as the value rises, followed by the row."""
    least = _ALL_BUT_SIGN
    greatest = -_ALL_BUT_SIGN
    for row in range(len(items)):
        # A negative double's bits run backward, so all but its sign are flipped.
        # Halving keeps the difference of any two in range.
        items[row] = (items[row] ^ ((items[row] >> 63) & _ALL_BUT_SIGN)) >> 1
        least = min(least, items[row])
        greatest = max(greatest, items[row])
    dropped = bit_length((greatest - least) >> key_bits)
    for row in range(len(items)):
        items[row] = ((items[row] - least) >> dropped << _ROW_BITS) | row


@kernel
def _read_rows(items: np.ndarray, column: Floats, rows: Rows) -> bool:
    """Take the rows from the sorted items, and order by value each run of them that shares a key."""
    for i in range(len(items)):
        rows[i] = items[i] & _ROW_MASK
    run = 0
    for i in range(1, len(items)):
        run = 0 if (items[i] ^ items[i - 1]) >> _ROW_BITS else run + 1
        if run > _LONGEST_RUN:
            return False
        for k in range(i, i - run, -1):
            if column[rows[k - 1]] < column[rows[k]]:
                break
            # A gap ties with 0, and is left to the quicksort too.
            if not column[rows[k - 1]] > column[rows[k]]:
                return False
            rows[k - 1], rows[k] = rows[k], rows[k - 1]
    return True
