"""Dividing a node by its differences from the pilot's node of the same number.

Such a node *follows* the pilot. Its rows are those of the pilot's node, less the *absent* ones, plus some of
its *own*. Only those two short lists are divided and summed. A held-out row is absent from the start. A row
that this tree sends otherwise than the pilot did is *detached*: it becomes both absent and own.
"""

from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Rows, Sides
from pyrpart.engine.growing.pilot import Pilot, find_division
from pyrpart.engine.growing.sending import find_dissenters
from pyrpart.engine.records import Record
from pyrpart.engine.rows.lists import ATTACHED, LEFT_CHILD, RIGHT_CHILD, Place, put_back
from pyrpart.engine.workspace import Inputs, Workspace, open_node, size_of, training_rows
from pyrpart.kernels.compiling import kernel

#: With its two lists at this share of a node's rows, following is as much work as dividing them all.
_MOST_DIFFERENCES = 0.7


class Followed(NamedTuple):
    #: The position of the pilot's division, or -1 if the node has stopped following.
    at: int
    #: By child: how many of the pilot's rows it lacks, and how many it has.
    n_absent: tuple[int, int]
    n_attached: tuple[int, int]


@kernel
def stop_following(work: Workspace, place: Place) -> None:
    """Make all of a node's rows its own."""
    node = open_node(work, place)
    node["n_own"] = len(training_rows(work, place))
    node["pilot_end"] = node["pilot_begin"]


@kernel
def follow(
    inputs: Inputs, work: Workspace, pilot: Pilot, place: Place, split: Record, sides: Sides
) -> Followed:
    """Leave only a node's own rows to be sent by its split, whether or not it can go on following."""
    node = open_node(work, place)
    at = find_division(pilot, place.number) if node["pilot_end"] > node["pilot_begin"] else -1
    if at >= 0 and _is_alike(pilot.divisions[at], split, node):
        _detach_dissenters(inputs, work, pilot, at, place, split, sides)
        if node["n_own"] + node["n_absent"] < _MOST_DIFFERENCES * size_of(node):
            return _divide_absent(work, pilot, at, node)
    stop_following(work, place)
    return Followed(-1, (0, 0), (0, 0))


@kernel
def _is_alike(division: Record, split: Record, node: Record) -> bool:
    """Whether the splits differ only in their cuts or levels, and the pilot summed all the node's columns."""
    is_same_way = division["var"] == split["var"] and division["low"] == split["low"]
    return is_same_way and 0 < node["columns"] <= division["columns"]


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
    inputs: Inputs, work: Workspace, pilot: Pilot, at: int, place: Place, split: Record, sides: Sides
) -> None:
    """Detach the rows that the primary split does not send the pilot's way, or cannot send at all."""
    lists = work.lists
    node = open_node(work, place)
    division = pilot.divisions[at]
    its_sides = pilot.sides[at, : inputs.data.levels[split["var"]]]
    for way in (LEFT, RIGHT):
        if not _could_dissent(division, its_sides, split, sides, way):
            continue
        begin = division["begin"] if way == LEFT else division["middle"]
        end = division["middle"] if way == LEFT else division["end"]
        for row in find_dissenters(inputs, work, split, sides, pilot.rows[begin:end], way):
            if lists.detached_at[row] == ATTACHED:
                lists.detached_at[row] = place.depth + 1
                lists.rows[node["begin"] + node["n_own"]] = row
                lists.absent[node["pilot_begin"] + node["n_absent"]] = row
                node["n_own"] += 1
                node["n_absent"] += 1
                node["is_listed"] = False


@kernel
def _divide_absent(work: Workspace, pilot: Pilot, at: int, node: Record) -> Followed:
    """Put each child's absent rows at the front of the span that it has in the pilot."""
    division = pilot.divisions[at]
    absent = work.lists.absent[division["begin"] :]
    spare = work.lists.spare
    middle = division["middle"]
    n_left = np.uint64(0)
    for i in range(np.uint64(node["n_absent"])):
        row = absent[i]
        absent[n_left] = row
        spare[i - n_left] = row
        n_left += np.uint64(pilot.place[row] < middle)
    absent_left = np.int64(n_left)
    absent_right = node["n_absent"] - absent_left
    put_back(work.lists.absent[middle : middle + absent_right], spare, 0, absent_right)
    n_attached = (middle - division["begin"] - absent_left, division["end"] - middle - absent_right)
    return Followed(at, (absent_left, absent_right), n_attached)  # type: ignore[arg-type]


@kernel
def absent_rows(work: Workspace, pilot: Pilot, followed: Followed, child: int) -> Rows:
    division = pilot.divisions[followed.at]
    begin = division["begin"] if child == LEFT_CHILD else division["middle"]
    return work.lists.absent[begin : begin + followed.n_absent[child]]


@kernel
def hand_down(
    work: Workspace, pilot: Pilot, followed: Followed, place: Place, n_own: tuple[int, int]
) -> None:
    """Give the children, whose spans are set, their own rows and their parts of the pilot's."""
    node = open_node(work, place)
    children = work.open_nodes[place.depth + 1]
    for child in (LEFT_CHILD, RIGHT_CHILD):
        children[child]["n_own"] = n_own[child]
        children[child]["n_absent"] = followed.n_absent[child]
        children[child]["is_listed"] = followed.at < 0
        children[child]["pilot_begin"] = children[child]["pilot_end"] = 0
    if followed.at < 0:
        return
    division = pilot.divisions[followed.at]
    left = children[LEFT_CHILD]
    right = children[RIGHT_CHILD]
    left["pilot_begin"] = division["begin"]
    left["pilot_end"] = right["pilot_begin"] = division["middle"]
    right["pilot_end"] = division["end"]
    # The own rows lie at the front of the node's span: the left child's, the right's, then any that stay.
    right_begin = node["begin"] + left["n_own"]
    staying_begin = right_begin + right["n_own"]
    _move_up(work.lists.rows, staying_begin, right["end"], node["end"] - right["end"])
    _move_up(work.lists.rows, right_begin, right["begin"], right["n_own"])


@kernel
def _move_up(rows: Rows, source: int, destination: int, count: int) -> None:
    """Last row first, since the two spans can overlap."""
    for i in range(count - 1, -1, -1):
        rows[destination + i] = rows[source + i]
