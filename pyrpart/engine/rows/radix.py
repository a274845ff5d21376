"""A radix sort for columns without equal values.

NumPy's sort is as quick on some processors, but five times as slow on AMD's Zen 4.
"""

import numpy as np

from pyrpart.common.arrays import Floats, Rows
from pyrpart.kernels.compiling import inner_kernel, kernel

#: With fewer values, clearing the counts takes longer than a quicksort does.
FEWEST_VALUES = 100
#: A key has three digits. Those of a short column are short, so that there are few counts to clear.
_DIGITS = 3
_SHORT_DIGIT_BITS = 8
_LONG_DIGIT_BITS = 11
_SHORT_COLUMN = 4000
COUNTS_SHAPE = (_DIGITS, 1 << _LONG_DIGIT_BITS)
#: Values that share a key are put in order by insertion, unless more than this many do.
_LONGEST_RUN = 32
_ROW_BITS = 31
_ROW_MASK = (1 << _ROW_BITS) - 1
_ALL_BUT_SIGN = (1 << 63) - 1


@kernel
def radix_sort(column: Floats, values: Floats, rows: Rows, scratch: Rows, counts: Rows) -> bool:
    """Write the rows in order of their ``values``, which are used up. False if some are equal, or too close.

    ``values`` is ``column`` with 0 for its gaps.
    """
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
    dropped = 0
    while (greatest - least) >> dropped >> key_bits:
        dropped += 1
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
