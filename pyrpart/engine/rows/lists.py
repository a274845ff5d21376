"""Where the rows are while a tree grows.

A node owns one span of the tree's rows, and one span of each predictor's sorted list. A split divides the
rows at once. It divides a sorted list only when some node below it asks for that list, which most never do.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Ints, Rows, Sides
from pyrpart.engine.callback import Callback, request_sort
from pyrpart.engine.records import ONE, Predictors
from pyrpart.kernels.compiling import inner_kernel, kernel

# The two nodes at a depth. The root counts as a right child, since its number is odd.
LEFT_CHILD = 0
RIGHT_CHILD = 1

#: Deeper than any node: the ``detached_at`` of a row that has gone wherever it went in the pilot.
ATTACHED = 255

# Places in a division's boundaries. The rows that stayed lie between the last two.
LEFT_BEGIN = 0
RIGHT_BEGIN = 1
RIGHT_END = 2
_PARENT_END = 3

# Places in a span.
_BEGIN = 0
_END = 1


class Place(NamedTuple):
    """A node, on the path that is being grown or a child of its end."""

    number: int
    depth: int


class RowLists(NamedTuple):
    #: The tree's training rows, and then its held-out rows.
    rows: Rows
    #: By depth: a serial number for the division that made its two nodes.
    division: Ints
    #: By depth: the boundaries in ``rows`` of that division.
    boundaries: Annotated[Ints, 2]
    #: By depth and row: where it went, once ``sides_at`` has been asked. At depth 0, training rows are
    #: ``LEFT``.
    side: Annotated[Sides, 2]
    #: By depth: the division that ``side`` shows.
    side_shows: Ints
    #: The tree's own copy of ``Predictors.order``.
    order: Annotated[Rows, 2]
    #: By depth and list: the division to which its spans belong.
    divided_by: Annotated[Ints, 2]
    #: By depth, child and list: where the span begins and ends.
    spans: Annotated[Ints, 4]
    #: The last serial number that was given out.
    counter: Ints
    spare: Rows
    #: The rest are for ``following.py``. The pilot's rows, and by depth the boundaries in them of the
    #: division that was followed, or zeros if none was.
    pilot_rows: Rows
    pilot_boundaries: Annotated[Ints, 2]
    #: By row: the first depth at which it is absent from the pilot's node.
    detached_at: NDArray[np.uint8]
    #: A node's absent rows lie at the front of the span that it has in the pilot.
    absent: Rows


def new_row_lists(n: int, p: int, depths: int, pilot_rows: Rows) -> RowLists:
    """Memory that is never written costs nothing, so there is room for every list at every depth."""
    return RowLists(
        rows=np.empty(n, np.uint32),
        division=np.empty(depths, np.int64),
        boundaries=np.empty((depths, 4), np.int64),
        side=np.empty((depths, n), np.int8),
        side_shows=np.zeros(depths, np.int64),
        order=np.empty((p + 1, n + 1), np.uint32),
        divided_by=np.zeros((depths, p + 1), np.int64),
        spans=np.empty((depths, 2, p + 1, 2), np.int64),
        counter=np.zeros(1, np.int64),
        spare=np.empty(n + 1, np.uint32),
        pilot_rows=pilot_rows,
        pilot_boundaries=np.zeros((depths, 3), np.int64),
        detached_at=np.empty(n, np.uint8),
        absent=np.empty(n, np.uint32),
    )


@inner_kernel
def child_of(place: Place) -> int:
    return place.number & 1


@inner_kernel
def new_serial(lists: RowLists) -> int:
    lists.counter[0] += 1
    return lists.counter[0]


@inner_kernel
def note_division(lists: RowLists, depth: int, begin: int, n_left: int, n_right: int, end: int) -> None:
    """Say how a span of the rows has been divided to make the nodes at this depth."""
    lists.division[depth] = new_serial(lists)
    lists.boundaries[depth, LEFT_BEGIN] = begin
    lists.boundaries[depth, RIGHT_BEGIN] = begin + n_left
    lists.boundaries[depth, RIGHT_END] = begin + n_left + n_right
    lists.boundaries[depth, _PARENT_END] = end


@kernel
def sides_at(lists: RowLists, depth: int) -> Sides:
    """By row, where the latest division at this depth sent it. Later ones only shuffle a side's span."""
    side = lists.side[depth]
    if lists.side_shows[depth] == lists.division[depth]:
        return side
    lists.side_shows[depth] = lists.division[depth]
    followed = lists.pilot_boundaries[depth]
    if followed[LEFT_BEGIN] == followed[RIGHT_END]:
        begin, middle, end, last = lists.boundaries[depth]
        mark_sides(lists.rows[begin:last], middle - begin, end - middle, side)
        return side
    # Detached rows were marked when they were sent. Arithmetic passes over them without a branch.
    for part, way in enumerate((LEFT, RIGHT)):
        for row in lists.pilot_rows[followed[part] : followed[part + 1]]:
            side[row] += (way - side[row]) * (lists.detached_at[row] > depth)
    return side


@kernel
def mark_sides(rows: Rows, n_left: int, n_right: int, side: Sides) -> None:
    """For rows in the order that ``partition`` leaves."""
    for row in rows[:n_left]:
        side[row] = LEFT
    for row in rows[n_left : n_left + n_right]:
        side[row] = RIGHT
    for row in rows[n_left + n_right :]:
        side[row] = NEITHER


@kernel
def keep_left(source: Rows, side: Sides, kept: Rows) -> int:
    """Copy the rows marked ``LEFT``, and count them."""
    count = np.uint64(0)
    for row in source:
        kept[count] = row
        count += np.uint64(side[row] == LEFT)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def partition(rows: Rows, side: Sides, spare: Rows, some_stay: bool) -> tuple[int, int]:
    """Put the rows that go left first, then those that go right, then those that stay. The order is stable.

    Gives the numbers that go left and right. A row is written to both sides and counted in one, which spares
    a branch that could not be predicted.
    """
    n_left = np.uint64(0)
    n_right = np.uint64(0)
    last = np.uint64(len(rows))
    if some_stay:
        for row in rows:
            rows[n_left] = row
            spare[n_right] = row
            spare[last] = row
            n_left += np.uint64(side[row] == LEFT)
            n_right += np.uint64(side[row] == RIGHT)
            last -= np.uint64(side[row] == NEITHER)
    else:
        for row in rows:
            goes_left = np.uint64(side[row] < 0)
            rows[n_left] = row
            spare[n_right] = row
            n_left += goes_left
            n_right += ONE - goes_left
    return put_back(rows, spare, np.int64(n_left), np.int64(n_right))  # type: ignore[arg-type]


@inner_kernel
def put_back(rows: Rows, spare: Rows, n_left: int, n_right: int) -> tuple[int, int]:
    """Finish a partition. ``spare`` has the right rows first, and the rest from ``len(rows)`` back."""
    right = rows[n_left:]
    for i in range(n_right):
        right[i] = spare[i]
    staying = right[n_right:]
    for i in range(len(staying)):
        staying[i] = spare[len(rows) - i]
    return n_left, n_right


@kernel
def _catch_up(data: Predictors, callback: Callback, lists: RowLists, var: int, place: Place) -> None:
    """Divide one sorted list by every split above this node that it has missed."""
    known = place.depth
    while known >= 0 and lists.divided_by[known, var] != lists.division[known]:
        known -= 1
    if known < 0:
        length = data.length[var] if request_sort(callback, max(var, 0)) else 0
        root = lists.spans[0, RIGHT_CHILD, var]
        root[_BEGIN] = 0
        root[_END] = keep_left(data.order[var, :length], lists.side[0], lists.order[var])
        lists.divided_by[0, var] = lists.division[0]
        known = 0
    for depth in range(known + 1, place.depth + 1):
        parent_number = place.number >> (place.depth - depth + 1)
        parent = lists.spans[depth - 1, parent_number & 1, var]
        rows = lists.order[var, parent[_BEGIN] : parent[_END]]
        some_stayed = lists.boundaries[depth, RIGHT_END] < lists.boundaries[depth, _PARENT_END]
        n_left, n_right = partition(rows, sides_at(lists, depth), lists.spare, some_stayed)
        middle = parent[_BEGIN] + n_left
        lists.spans[depth, LEFT_CHILD, var, _BEGIN] = parent[_BEGIN]
        lists.spans[depth, LEFT_CHILD, var, _END] = middle
        lists.spans[depth, RIGHT_CHILD, var, _BEGIN] = middle
        lists.spans[depth, RIGHT_CHILD, var, _END] = middle + n_right
        lists.divided_by[depth, var] = lists.division[depth]


@inner_kernel
def sorted_rows(data: Predictors, callback: Callback, lists: RowLists, var: int, place: Place) -> Rows:
    """A node's rows that take part in a split on ``var``, in R's order. ``var`` may be ``ALL_ROWS``.

    Once a child has asked for a list, its parent can no longer have it.
    """
    if lists.divided_by[place.depth, var] != lists.division[place.depth]:
        _catch_up(data, callback, lists, var, place)
    span = lists.spans[place.depth, child_of(place), var]
    return lists.order[var, span[_BEGIN] : span[_END]]
