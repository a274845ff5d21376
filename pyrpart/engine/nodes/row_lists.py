"""Where the rows are while a tree grows.

A node owns one span of the tree's rows, and one span of each predictor's sorted list. A split divides the
rows at once. It divides a sorted list only when some node below it asks for that list, which most never do.
"""

from typing import Annotated, NamedTuple

import numpy as np

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.nodes.sorting import SortingRoom, new_sorting_room, sort_as_in_r
from pyrpart.engine.records import ONE, UNSORTED, Predictors, Record
from pyrpart.engine.shortcuts.pilot import Following, Pilot, list_pilot_rows, mark_pilot_sides, new_following
from pyrpart.kernels.compiling import inner_kernel, kernel
from pyrpart.kernels.intrinsics import copy, memory_fence

# The two nodes at a depth. The root counts as a right child, since its number is odd.
LEFT_CHILD = 0
RIGHT_CHILD = 1

# Places in a division's boundaries. The rows that stayed lie between the last two.
_RIGHT_END = 2
_PARENT_END = 3


class RowLists(NamedTuple):
    #: The tree's training rows, and then its held-out rows.
    rows: Rows
    #: By depth: where in ``rows`` the latest division's left child begins, its right child, and what stayed.
    boundaries: Annotated[Ints, 2]
    #: By depth and row: where it went, once ``sides_at`` has been asked. At depth 0, training rows are
    #: ``LEFT``.
    side: Annotated[Sides, 2]
    #: By depth: whether ``side`` shows the latest division.
    is_marked: Bools
    #: The tree's own copy of ``Predictors.order``.
    order: Annotated[Rows, 2]
    #: By list: the depth down to which it has been divided as the rows were, or -1 if the root lacks it.
    reached: Ints
    #: By depth and list: where the left child's span begins, where the right child's does, and where it ends.
    spans: Annotated[Ints, 3]
    spare: Rows
    sorting: SortingRoom
    following: Following


def new_row_lists(n: int, room: int, p: int, depths: int, pilot: Pilot) -> RowLists:
    """Memory that is never written costs nothing, so every list has its ``room`` at every depth."""
    return RowLists(
        rows=np.empty(room + 2, np.uint32),
        boundaries=np.empty((depths, 4), np.int64),
        side=np.empty((depths, n), np.int8),
        is_marked=np.empty(depths, np.bool_),
        order=np.empty((p + 1, room + 2), np.uint32),
        reached=np.zeros(p + 1, np.int64),
        spans=np.empty((depths, p + 1, 3), np.int64),
        spare=np.empty(room + 1, np.uint32),
        sorting=new_sorting_room(n),
        following=new_following(pilot, depths),
    )


class Sent(NamedTuple):
    """Rows of which the first go left and the next right. The rest are *unplaced*."""

    rows: Rows
    n_left: int
    n_right: int


@inner_kernel
def unplaced(sent: Sent) -> Rows:
    return sent.rows[sent.n_left + sent.n_right :]


@inner_kernel
def child_of(node: Record) -> int:
    return node["number"] & 1


@inner_kernel
def size_of(node: Record) -> int:
    return node["end"] - node["begin"]


@kernel
def training_rows(lists: RowLists, node: Record) -> Rows:
    """In no set order, except that a root's are in data order."""
    rows = lists.rows[node["begin"] : node["end"]]
    if not node["is_listed"]:
        list_pilot_rows(lists.following, node, rows)
    return rows


@inner_kernel
def note_division(lists: RowLists, depth: int, begin: int, middle: int, end: int, parent_end: int) -> None:
    """Say how a span of the rows has been divided to make the nodes at this depth."""
    lists.is_marked[depth] = False
    for var in range(len(lists.reached)):
        lists.reached[var] = min(lists.reached[var], depth - 1)
    copy((begin, middle, end, parent_end), lists.boundaries[depth])


@kernel
def sides_at(lists: RowLists, depth: int) -> Sides:
    """By row, where the latest division at this depth sent it. Later ones only shuffle a side's span."""
    side = lists.side[depth]
    if not lists.is_marked[depth]:
        lists.is_marked[depth] = True
        if not mark_pilot_sides(lists.following, depth, side):
            begin, middle, end, last = lists.boundaries[depth]
            mark_sides(Sent(lists.rows[begin:last], middle - begin, end - middle), side)
    return side


@kernel
def mark_sides(sent: Sent, side: Sides) -> None:
    for row in sent.rows[: sent.n_left]:
        side[row] = LEFT
    for row in sent.rows[sent.n_left :][: sent.n_right]:
        side[row] = RIGHT
    for row in unplaced(sent):
        side[row] = NEITHER


@kernel
def partition(rows: Rows, side: Sides, spare: Rows, some_stay: bool) -> Sent:
    """Put the rows that go left first, then those that go right, then those that stay. The order is stable.

    A row is written to both sides and counted in one, which spares a branch that could not be predicted.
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
def put_back(rows: Rows, spare: Rows, n_left: int, n_right: int) -> Sent:
    """Finish a partition. ``spare`` has the right rows first, and the rest from ``len(rows)`` back."""
    copy(spare[:n_right], rows[n_left:])
    staying = rows[n_left + n_right :]
    for i in range(len(staying)):
        staying[i] = spare[len(rows) - i]
    return Sent(rows, n_left, n_right)


@kernel
def list_root_rows(source: Rows, side: Sides, counts: Rows, kept: Rows) -> int:
    """Copy a root's training rows, each as often as any ``counts`` say, and give the number of copies."""
    length = np.uint64(0)
    if not len(counts):
        for row in source:
            kept[length] = row
            length += np.uint64(side[row] == LEFT)
        return np.int64(length)  # type: ignore[return-value]
    for row in source:
        # Most counts are under 3, and writing that many in any case spares a branch.
        kept[length] = kept[length + ONE] = row
        for each in range(2, counts[row]):
            kept[length + np.uint64(each)] = row
        length += np.uint64(counts[row])
    return np.int64(length)  # type: ignore[return-value]


@kernel
def _start_list(data: Predictors, weight: Floats, counts: Rows, lists: RowLists, var: int) -> None:
    """Give the root one sorted list. A predictor that has bins is sorted only when it first gets here."""
    if data.length[var] == UNSORTED:
        sort_as_in_r(data, weight, max(var, 0), lists.sorting)
    length = data.length[var]
    memory_fence()
    kept = list_root_rows(data.order[var, :length], lists.side[0], counts, lists.order[var])
    copy((0, 0, kept), lists.spans[0, var])
    lists.reached[var] = 0


@kernel
def _catch_up(lists: RowLists, node: Record, var: int) -> None:
    """Divide one sorted list by every split above this node that it has missed."""
    for depth in range(lists.reached[var] + 1, node["depth"] + 1):
        parent = (node["number"] >> (node["depth"] - depth + 1)) & 1
        begin, end = lists.spans[depth - 1, var, parent], lists.spans[depth - 1, var, parent + 1]
        some_stayed = lists.boundaries[depth, _RIGHT_END] < lists.boundaries[depth, _PARENT_END]
        sent = partition(lists.order[var, begin:end], sides_at(lists, depth), lists.spare, some_stayed)
        middle = begin + sent.n_left
        copy((begin, middle, middle + sent.n_right), lists.spans[depth, var])
    lists.reached[var] = node["depth"]


@inner_kernel
def sorted_rows(
    data: Predictors, weight: Floats, counts: Rows, lists: RowLists, node: Record, var: int
) -> Rows:
    """A node's rows that take part in a split on ``var``, in R's order. ``var`` may be ``ALL_ROWS``.

    Once a child has asked for a list, its parent can no longer have it.
    """
    if lists.reached[var] < 0:
        _start_list(data, weight, counts, lists, var)
    if lists.reached[var] < node["depth"]:
        _catch_up(lists, node, var)
    span = lists.spans[node["depth"], var]
    return lists.order[var, span[child_of(node)] : span[child_of(node) + 1]]
