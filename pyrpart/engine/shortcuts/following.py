"""Dividing a node by its differences from the pilot's node of the same number. ``pilot.py`` has the words.

Only a node's absent rows and its own are divided and summed. A held-out row is absent from the start. A row
that this tree sends otherwise than the pilot did is *detached*: it becomes both absent and own.
"""

import numpy as np

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Rows, Sides
from pyrpart.engine.histograms.adding import add_rows
from pyrpart.engine.nodes.row_lists import LEFT_CHILD, child_of, size_of, training_rows
from pyrpart.engine.nodes.sending import find_dissenters
from pyrpart.engine.nodes.workspace import Inputs, Workspace, children_of, histogram_of
from pyrpart.engine.records import Record
from pyrpart.engine.shortcuts.pilot import ATTACHED, MOST_DIVISIONS, Following, Pilot, own_all_rows
from pyrpart.kernels.compiling import kernel
from pyrpart.kernels.intrinsics import copy

#: With its two lists at this share of a node's rows, following is as much work as dividing them all.
_MOST_DIFFERENCES = 0.7
NOT_FOLLOWED = -1


@kernel
def follow_root(inputs: Inputs, work: Workspace, root: Record, held_out: Rows) -> bool:
    """Give a root the pilot's rows and histogram, less the held-out rows. False if there is no pilot."""
    following = work.lists.following
    if not len(following.pilot.rows) or work.plan[0]["is_pilot"]:
        return False
    following.detached_at[:] = ATTACHED
    for i, row in enumerate(held_out):
        following.detached_at[row] = 0
        following.absent[i] = row
    root["pilot_begin"] = root["n_own"] = 0
    root["pilot_end"] = len(following.pilot.rows)
    root["n_absent"] = len(held_out)
    root["is_listed"] = False
    copy(following.pilot.root_histogram, histogram_of(work, root))
    add_rows(inputs, work, root["columns"], held_out, -1, histogram_of(work, root))
    # A surrogate's cut looks among all of a node's rows for those of no weight, so they must be listed.
    if inputs.units.has_weightless_rows:
        _stop_following(work, root)
    return True


@kernel
def follow(inputs: Inputs, work: Workspace, node: Record, split: Record, sides: Sides) -> int:
    """Give the children their parts of the pilot's rows, which leaves only the node's own to be sent.

    Gives the child whose histogram now holds its part, or ``NOT_FOLLOWED`` if all the rows are the node's
    own.
    """
    following = work.lists.following
    pilot = following.pilot
    left, right = children_of(work, node)
    at = _find_division(pilot, node, split)
    if at >= 0:
        _detach_dissenters(inputs, work, at, node, split, sides)
    if at < 0 or node["n_own"] + node["n_absent"] >= _MOST_DIFFERENCES * size_of(node):
        _stop_following(work, node)
        own_all_rows(left)
        own_all_rows(right)
        following.boundaries[left["depth"], :] = 0
        return NOT_FOLLOWED

    division = pilot.divisions[at]
    left["pilot_begin"] = following.boundaries[left["depth"], 0] = division["begin"]
    left["pilot_end"] = right["pilot_begin"] = following.boundaries[left["depth"], 1] = division["middle"]
    right["pilot_end"] = following.boundaries[left["depth"], 2] = division["end"]
    left["is_listed"] = right["is_listed"] = False
    left["n_absent"] = _divide_absent(following, division, node["n_absent"], work.lists.spare)
    right["n_absent"] = node["n_absent"] - left["n_absent"]

    child = left if division["child"] == LEFT_CHILD else right
    copy(pilot.histograms[at, : inputs.bins.start[node["columns"]]], histogram_of(work, child))
    absent = following.absent[child["pilot_begin"] :][: child["n_absent"]]
    add_rows(inputs, work, node["columns"], absent, -1, histogram_of(work, child))
    return division["child"]


@kernel
def _stop_following(work: Workspace, node: Record) -> None:
    training_rows(work.lists, node)
    own_all_rows(node)


@kernel
def _find_division(pilot: Pilot, node: Record, split: Record) -> int:
    """The position of the pilot's division of this node, or -1 unless it can be followed.

    The two splits may differ only in their cuts or levels, and the pilot must have summed the node's columns.
    """
    for at in range(pilot.used[0] if node["pilot_end"] > node["pilot_begin"] else 0):
        division = pilot.divisions[at]
        if division["number"] == node["number"]:
            is_same_way = division["var"] == split["var"] and division["low"] == split["low"]
            return at if is_same_way and 0 < node["columns"] <= division["columns"] else -1
    return -1


@kernel
def _could_dissent(division: Record, its_sides: Sides, split: Record, sides: Sides, way: int) -> bool:
    """Whether a split might place otherwise some row that the pilot sent this way."""
    if division["has_gaps"]:
        return True
    if split["low"] != NEITHER:
        return split["cut"] < division["cut"] if way == split["low"] else split["cut"] > division["cut"]
    differs = False
    for level in range(len(its_sides)):
        differs |= its_sides[level] == way and sides[split["start"] + level] != way
    return differs


@kernel
def _detach_dissenters(
    inputs: Inputs, work: Workspace, at: int, node: Record, split: Record, sides: Sides
) -> None:
    """Detach the rows that the primary split does not send the pilot's way, or cannot send at all."""
    following = work.lists.following
    pilot = following.pilot
    division = pilot.divisions[at]
    its_sides = pilot.sides[at, : inputs.data.levels[split["var"]]]
    for way in (LEFT, RIGHT):
        if not _could_dissent(division, its_sides, split, sides, way):
            continue
        begin = division["begin"] if way == LEFT else division["middle"]
        end = division["middle"] if way == LEFT else division["end"]
        for row in find_dissenters(inputs, work, split, sides, pilot.rows[begin:end], way):
            if following.detached_at[row] == ATTACHED:
                following.detached_at[row] = node["depth"] + 1
                work.lists.rows[node["begin"] + node["n_own"]] = row
                following.absent[node["pilot_begin"] + node["n_absent"]] = row
                node["n_own"] += 1
                node["n_absent"] += 1
                node["is_listed"] = False


@kernel
def _divide_absent(following: Following, division: Record, n_absent: int, spare: Rows) -> int:
    """Put each child's absent rows at the front of the span that it has in the pilot. Counts the left's."""
    absent = following.absent[division["begin"] :]
    middle = division["middle"]
    left = np.uint64(0)
    for i in range(np.uint64(n_absent)):
        row = absent[i]
        absent[left] = row
        spare[i - left] = row
        left += np.uint64(following.pilot.place[row] < middle)
    n_left = np.int64(left)
    copy(spare[: n_absent - n_left], following.absent[middle:])
    return n_left  # type: ignore[return-value]


@kernel
def hand_down(work: Workspace, node: Record) -> None:
    """Move the own rows, which lie at the front of a node's span, to the front of its children's."""
    left, right = children_of(work, node)
    if left["is_listed"]:
        return
    right_begin = node["begin"] + left["n_own"]
    staying_begin = right_begin + right["n_own"]
    _move_up(work.lists.rows, staying_begin, right["end"], node["end"] - right["end"])
    _move_up(work.lists.rows, right_begin, right["begin"], right["n_own"])


@kernel
def _move_up(rows: Rows, source: int, destination: int, count: int) -> None:
    """Last row first, since the two spans can overlap."""
    for i in range(count - 1, -1, -1):
        rows[destination + i] = rows[source + i]


# What the pilot records as it grows


@kernel
def record_root(work: Workspace, root: Record) -> None:
    pilot = work.lists.following.pilot
    if work.plan[0]["is_pilot"] and len(pilot.rows):
        # It starts again if it overflows its store.
        pilot.used[:] = 0
        copy(histogram_of(work, root), pilot.root_histogram)


@kernel
def record_division(
    inputs: Inputs, work: Workspace, node: Record, split: Record, sides: Sides, has_gaps: bool
) -> None:
    """Keep a division whose children are open, if there is room and following it would pay."""
    pilot = work.lists.following.pilot
    left, right = children_of(work, node)
    length = inputs.bins.start[node["columns"]]
    at = pilot.used[0]
    some_stayed = right["end"] < node["end"]
    if not work.plan[0]["is_pilot"] or at == len(pilot.divisions) or some_stayed:
        return
    # A tree has about twice as many nodes of some size as that size goes into the rows. Smaller ones would
    # take the room of large ones that come later. And summing must be more work than copying the sums.
    if size_of(node) * MOST_DIVISIONS < 2 * len(pilot.rows) or size_of(node) * node["columns"] < length:
        return
    smaller = left if size_of(left) <= size_of(right) else right
    division = pilot.divisions[at]
    division["number"] = node["number"]
    division["var"] = split["var"]
    division["low"] = split["low"]
    division["cut"] = split["cut"]
    division["has_gaps"] = has_gaps
    division["begin"] = left["begin"]
    division["middle"] = right["begin"]
    division["end"] = right["end"]
    division["child"] = child_of(smaller)
    division["columns"] = node["columns"]
    copy(sides[split["start"] :][: inputs.data.levels[split["var"]]], pilot.sides[at])
    copy(histogram_of(work, smaller)[:length], pilot.histograms[at])
    pilot.used[0] += 1


@kernel
def record_rows(pilot: Pilot, rows: Rows) -> None:
    for place in range(len(pilot.rows)):
        pilot.rows[place] = rows[place]
        pilot.place[rows[place]] = place
