"""All that the grower reads, and all the memory that it works in. Kernels cannot allocate their own."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.callback import Callback
from pyrpart.engine.criteria.terms import Boxes
from pyrpart.engine.records import ALL_ROWS, ONE, Given, Predictors, Record, Settings, Target
from pyrpart.engine.rows.lists import ATTACHED, Place, RowLists, child_of, new_row_lists, sorted_rows
from pyrpart.engine.rows.tally import Tally, new_tally
from pyrpart.engine.search.bounds import new_boxes
from pyrpart.engine.search.groups import Groups, new_groups
from pyrpart.engine.search.ranking import Found, new_found
from pyrpart.engine.search.screening import Screen, new_screen
from pyrpart.engine.sums.adding import Block, new_block
from pyrpart.engine.sums.bins import Bins
from pyrpart.engine.sums.cells import Units
from pyrpart.engine.sums.histograms import Histograms, new_histograms
from pyrpart.kernels.compiling import inner_kernel, kernel

#: Enough rows to show that a response varies, unless nearly all share one value.
_SAMPLE = 64

#: A node whose rows are known: one on the path from the root, or a right child that waits its turn.
OPEN_NODE = np.dtype(
    [
        # Its spans of ``RowLists.rows``: its training rows, and its held-out rows.
        ("begin", np.int64),
        ("end", np.int64),
        ("held_begin", np.int64),
        ("held_end", np.int64),
        # While it follows the pilot: its span of the pilot's rows, how many of those are absent, and how many
        # rows are its own. Those come first in its span, and the rest are listed only if they are asked for.
        ("pilot_begin", np.int64),
        ("pilot_end", np.int64),
        ("n_absent", np.int64),
        ("n_own", np.int64),
        ("is_listed", np.int64),
        # How many columns of its histogram are in use. With none, it is searched from sorted rows alone.
        ("columns", np.int64),
        ("weight", np.float64),
        ("risk", np.float64),
        # How far that risk can be from R's.
        ("tolerance", np.float64),
        # The most that its complexity can turn out to be, by R's reckoning, before allowing for its own risk.
        ("complexity_cap", np.float64),
        # The risk and the number of splits that its subtree reports, once that is finished.
        ("reported_risk", np.float64),
        ("reported_splits", np.int64),
        # Whether another thread has been offered its subtree to grow, or has grown it.
        ("is_offered", np.int64),
        ("is_collected", np.int64),
    ]
)

#: What the grower remembers of each node on the path from the root.
STEP = np.dtype(
    [
        # Its position in the store, and how many level sides the store held before it.
        ("node", np.int64),
        ("sides_before", np.int64),
        # See ``gain_needed``.
        ("gain_needed", np.float64),
        # Whether it will be shown, and so needs R's competitors, surrogates and figures.
        ("is_reported", np.int64),
        # Whether its split was given, and so stays whatever its complexity, and whether that was not the
        # best.
        ("is_given", np.int64),
        ("is_second_best", np.int64),
    ]
)

#: What one call of the grower has met, which tells whether its trees would have been the same in R's
#: sequence.
OUTCOME = np.dtype(
    [
        # The largest improvement so far, and the smallest of any split that the search kept.
        ("largest", np.float64),
        ("smallest", np.float64),
        # Whether risks from sums left some decision too close to call.
        ("is_doubtful", np.int64),
        # Whether some node was left unsplit only because of its cap.
        ("was_capped", np.int64),
    ]
)


class Inputs(NamedTuple):
    """What every tree of a fit is grown from. Only the sorted lists change: they are made on demand."""

    data: Predictors
    bins: Bins
    target: Target
    units: Units
    settings: Settings
    given: Given


class Workspace(NamedTuple):
    """One thread's memory, which serves one tree after another."""

    lists: RowLists
    histograms: Histograms
    block: Block
    #: By depth and child.
    open_nodes: Annotated[NDArray[np.void], 2, OPEN_NODE]
    open_values: Annotated[Floats, 3]
    #: By depth.
    path: Annotated[NDArray[np.void], 1, STEP]
    #: A single record.
    outcome: Annotated[NDArray[np.void], 1, OUTCOME]
    tally: Tally
    groups: Groups
    screen: Screen
    boxes: Boxes
    #: By bin, as in a histogram: the bound on its cuts.
    bin_bounds: Floats
    #: By bin of one predictor, or for the three outcomes of comparing with a cut: the side.
    side_of_bin: Sides
    found: Found
    #: By predictor: whether some division of its levels was approximate.
    approximate: Bools
    callback: Callback
    progress_flags: Ints


def new_workspace(inputs: Inputs, callback: Callback, progress_flags: Ints, pilot_rows: Rows) -> Workspace:
    data, bins, target, units, settings, _ = inputs
    p, n = data.x.shape
    # The root is at depth 0, and a split that is given can lie below ``maxdepth``.
    depths = 2 + max(
        settings.maxdepth, int(inputs.given.number[-1]).bit_length() if len(inputs.given.number) else 0
    )
    channels = len(target.altered_prior)
    levels = data.levels.tolist()
    most_levels = max(levels)
    most_bins = bins.value.shape[1]
    slots = max(min(n, most_levels), most_bins)
    screen = new_screen(n, p, channels)
    return Workspace(
        lists=new_row_lists(n, p, depths, pilot_rows),
        histograms=new_histograms(bins, units, depths),
        block=new_block(units),
        open_nodes=np.empty((depths, 2), OPEN_NODE),
        open_values=np.empty((depths, 2, target.width)),
        path=np.empty(depths, STEP),
        outcome=np.empty(1, OUTCOME),
        tally=new_tally(n, channels),
        groups=new_groups(slots, most_levels, channels),
        screen=screen,
        boxes=new_boxes(max(len(screen.edges), most_bins)),
        bin_bounds=np.empty(bins.start[-1] // units.width),
        side_of_bin=np.empty(most_bins + 3, np.int8),
        found=new_found(levels),
        approximate=np.zeros(p, np.bool_),
        callback=callback,
        progress_flags=progress_flags,
    )


@inner_kernel
def open_node(work: Workspace, place: Place) -> Record:
    return work.open_nodes[place.depth, child_of(place)]


@inner_kernel
def size_of(node: Record) -> int:
    return node["end"] - node["begin"]


@inner_kernel
def held_out_rows(work: Workspace, place: Place) -> Rows:
    node = open_node(work, place)
    return work.lists.rows[node["held_begin"] : node["held_end"]]


@kernel
def training_rows(work: Workspace, place: Place) -> Rows:
    """Lists those that the node has from the pilot, if need be. A root's rows are in data order."""
    lists = work.lists
    node = open_node(work, place)
    rows = lists.rows[node["begin"] : node["end"]]
    if node["is_listed"]:
        return rows
    node["is_listed"] = True
    count = np.uint64(node["n_own"])
    place_in_pilot = np.uint64(node["pilot_begin"])
    while count < np.uint64(len(rows)):
        row = lists.pilot_rows[place_in_pilot] if place.depth else np.uint32(place_in_pilot)
        rows[count] = row
        count += np.uint64(lists.detached_at[row] == ATTACHED)
        place_in_pilot += ONE
    return rows


@kernel
def some_rows(work: Workspace, place: Place) -> Rows:
    """A few evenly spaced rows of those that a node has from the pilot. None if it does not follow."""
    lists = work.lists
    begin = open_node(work, place)["pilot_begin"]
    end = open_node(work, place)["pilot_end"]
    count = 0
    for at in range(begin, end, (end - begin) // _SAMPLE + 1):
        lists.spare[count] = lists.pilot_rows[at]
        count += lists.detached_at[lists.pilot_rows[at]] == ATTACHED
    return lists.spare[:count]


@inner_kernel
def rows_by(inputs: Inputs, work: Workspace, var: int, place: Place) -> Rows:
    return sorted_rows(inputs.data, work.callback, work.lists, var, place)


@inner_kernel
def rows_for_risk(inputs: Inputs, work: Workspace, place: Place) -> Rows:
    """R sums a root in data order, and any other node in the order of the first predictor."""
    return rows_by(inputs, work, ALL_ROWS, place) if place.depth else training_rows(work, place)


@inner_kernel
def is_summed(inputs: Inputs, work: Workspace, var: int, place: Place) -> bool:
    return inputs.bins.column_of[var] < open_node(work, place)["columns"]
