"""All that the grower reads, and all the memory that it works in. Kernels cannot allocate their own."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import NEITHER, Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.criteria.amounts import CutBoxes
from pyrpart.engine.criteria.interface import gain_unit
from pyrpart.engine.criteria.user_written import Questions
from pyrpart.engine.histograms.binning import Bins
from pyrpart.engine.histograms.cells import Units
from pyrpart.engine.nodes.row_lists import (
    LEFT_CHILD,
    RIGHT_CHILD,
    RowLists,
    child_of,
    new_row_lists,
    size_of,
    sorted_rows,
    training_rows,
)
from pyrpart.engine.nodes.running_sums import Groups, RunningSums, SortedRows, new_groups, new_running_sums
from pyrpart.engine.records import ALL_ROWS, SPLIT, USER, Given, Predictors, Record, Settings, Splits, Target
from pyrpart.engine.shortcuts.bounds import new_boxes
from pyrpart.engine.shortcuts.pilot import FOLLOWING_FIELDS, Pilot
from pyrpart.engine.shortcuts.screening import Screen, new_screen
from pyrpart.engine.shortcuts.switches import Shortcuts
from pyrpart.kernels.compiling import inner_kernel

#: A block's cells stay in the processor's nearest cache.
BLOCK_ROWS = 512

#: A node whose rows are known: one on the path from the root, or a right child that waits its turn.
OPEN_NODE = np.dtype(
    [
        ("number", np.int64),
        ("depth", np.int64),
        # Its position in the store, and how many level sides the store held before it.
        ("at", np.int64),
        ("sides_before", np.int64),
        # Its spans of ``RowLists.rows``: its training rows, and its held-out rows.
        ("begin", np.int64),
        ("end", np.int64),
        ("held_begin", np.int64),
        ("held_end", np.int64),
        ("weight", np.float64),
        ("risk", np.float64),
        # See ``complexity.py``. A branch's risk and splits are known once it is finished.
        ("cap", np.float64),
        ("branch_risk", np.float64),
        ("branch_splits", np.int64),
        # Whether the user will see it, so that it needs R's competitors, surrogates and figures.
        ("is_reported", np.int64),
        # Whether its split was given, and so stays at any complexity, and whether that was not the best.
        ("is_given", np.int64),
        ("is_second_best", np.int64),
        # The rest is for the short cuts. How many columns of its histogram are in use, and how far its risk
        # can be from R's.
        ("columns", np.int64),
        ("tolerance", np.float64),
        # See ``doomed_subtrees.py``.
        ("gain_needed", np.float64),
        *FOLLOWING_FIELDS,
    ]
)

#: What holds for the tree that is being grown.
PLAN = np.dtype(
    [
        # 0 for a tree on all the rows, which is the main tree or its pilot.
        ("fold", np.int64),
        ("is_pilot", np.int64),
        # The part of the list of rows whose nodes this thread grows. See ``sharing.py``.
        ("share_begin", np.int64),
        ("share_end", np.int64),
        # Only the main tree keeps its splits once they have been applied.
        ("keeps_splits", np.int64),
        ("reports_all", np.int64),
        # Whether every row has the same response, so that any risk is rounding noise.
        ("is_constant", np.int64),
        # The price of a split, in units of risk.
        ("alpha", np.float64),
        # The tree is used only as pruned at this price or more. It is 0 for the main tree, which shows even
        # the complexity of a node that ends as a leaf.
        ("least_price", np.float64),
        # Each tree draws its rates toward that of its own root.
        ("root_rate", np.float64),
        # Whether a node's value and risk may come from its sums, and how far that risk can then be from R's.
        ("risks_from_sums", np.int64),
        ("tolerance", np.float64),
        # The largest improvement so far, and the smallest of any split that was kept. See ``NOISE``.
        ("largest", np.float64),
        ("smallest", np.float64),
        # Whether risks from sums have left some decision too close to call.
        ("is_doubtful", np.int64),
    ]
)


class Inputs(NamedTuple):
    """What every tree of a fit is grown from. Only the sorted lists change: some are made on demand."""

    data: Predictors
    bins: Bins
    target: Target
    units: Units
    settings: Settings
    given: Given
    shortcuts: Shortcuts
    #: For a resample, how often each row was drawn. Empty if each is there once.
    counts: Rows = np.empty(0, np.uint32)


class Found(NamedTuple):
    """Each predictor's best split at one node. One whose ``improve`` is 0 does not count."""

    splits: Splits
    sides: Sides
    #: The number that it is ranked by, how far R's can be from that, and an upper bound on R's.
    merit: Floats
    error: Floats
    bound: Floats
    #: Whether its place in the ranking is too close to call.
    is_close: Bools
    #: The best merits so far, descending, each as low as it could be.
    leaders: Floats
    #: Scratch: a list of predictors, and a factor's weight and count by level and side.
    listed: Ints
    by_level: Annotated[Floats, 3]


class RowBlock(NamedTuple):
    """Rows on their way into a histogram."""

    #: By row of the block: what it adds to its channel's part of a cell, and where that part begins.
    part: Annotated[Ints, 2]
    offset: Rows
    #: By row, as a part of length 1.
    spread: Annotated[Ints, 2]


class Workspace(NamedTuple):
    """One thread's memory, which serves one tree after another."""

    #: A single record.
    plan: Annotated[NDArray[np.void], 1, PLAN]
    #: By depth and child: the node, its value, its histogram, and the total of all its rows.
    open_nodes: Annotated[NDArray[np.void], 2, OPEN_NODE]
    open_values: Annotated[Floats, 3]
    histograms: Annotated[Ints, 3]
    totals: Annotated[Ints, 3]
    lists: RowLists
    running: RunningSums
    groups: Groups
    found: Found
    spare_total: Ints
    block: RowBlock
    screen: Screen
    boxes: CutBoxes
    #: By bin, as in a histogram: the bound on its cuts.
    bin_bounds: Floats
    #: By bin of one predictor, or for the three outcomes of comparing with a cut: the side.
    side_of_bin: Sides
    #: By predictor: whether some division of its levels was approximate.
    approximate: Bools
    #: By row: the position of the node where it ended. See ``close_tree``.
    ends: Rows
    questions: Questions
    progress_flags: Ints


def new_workspace(
    inputs: Inputs, room: int, pilot: Pilot, questions: Questions, progress_flags: Ints
) -> Workspace:
    """``room`` is the most rows that a tree will list, repeated and held-out ones included."""
    data, bins, target, units, settings, given, _, _ = inputs
    p, n = data.x.shape
    # The root is at depth 0, and a split that is given can lie below ``maxdepth``.
    depths = 2 + max(settings.maxdepth, int(given.number[-1]).bit_length() if len(given.number) else 0)
    channels = len(target.altered_prior)
    levels = data.levels.tolist()
    most_levels = max(levels)
    most_bins = bins.value.shape[1]
    screen = new_screen(n, room, p, channels)
    splits = np.zeros(p, SPLIT)
    splits["var"] = np.arange(p)
    splits["start"] = data.levels.cumsum() - data.levels
    found = Found(
        splits,
        np.empty(sum(levels), np.int8),
        merit=np.empty(p),
        error=np.empty(p),
        bound=np.empty(p),
        is_close=np.empty(p, np.bool_),
        leaders=np.empty(p),
        listed=np.empty(p, np.int64),
        by_level=np.empty((most_levels, 3, 2)),
    )
    parts = np.empty((BLOCK_ROWS, units.channel_width), np.int64)
    return Workspace(
        plan=np.zeros(1, PLAN),
        open_nodes=np.empty((depths, 2), OPEN_NODE),
        open_values=np.empty((depths, 2, target.width)),
        histograms=np.empty((depths, 2, bins.start.item(-1)), np.int64),
        totals=np.empty((depths, 2, units.width + 1), np.int64),
        lists=new_row_lists(n, room, p, depths, pilot),
        running=new_running_sums(room, channels),
        groups=new_groups(max(min(n, most_levels), most_bins), most_levels, channels),
        found=found,
        spare_total=np.empty(units.width + 1, np.int64),
        block=RowBlock(parts, np.zeros(BLOCK_ROWS, np.uint32), np.empty((BLOCK_ROWS, 1), np.int64)),
        screen=screen,
        boxes=new_boxes(max(len(screen.edges), most_bins)),
        bin_bounds=np.empty(bins.start.item(-1) // units.width),
        side_of_bin=np.empty(most_bins + 3, np.int8),
        approximate=np.zeros(p, np.bool_),
        ends=np.empty(n, np.uint32),
        questions=questions,
        progress_flags=progress_flags,
    )


@inner_kernel
def children_of(work: Workspace, node: Record) -> tuple[Record, Record]:
    return work.open_nodes[node["depth"] + 1, LEFT_CHILD], work.open_nodes[node["depth"] + 1, RIGHT_CHILD]


@inner_kernel
def parent_of(work: Workspace, node: Record) -> Record:
    return work.open_nodes[node["depth"] - 1, (node["number"] >> 1) & 1]


@inner_kernel
def value_of(work: Workspace, node: Record) -> Floats:
    return work.open_values[node["depth"], child_of(node)]


@inner_kernel
def histogram_of(work: Workspace, node: Record) -> Ints:
    return work.histograms[node["depth"], child_of(node)]


@inner_kernel
def total_of(work: Workspace, node: Record) -> Ints:
    return work.totals[node["depth"], child_of(node)]


@inner_kernel
def rows_by(inputs: Inputs, work: Workspace, node: Record, var: int) -> Rows:
    return sorted_rows(inputs.data, inputs.target.weight, inputs.counts, work.lists, node, var)


@inner_kernel
def search_by(inputs: Inputs, work: Workspace, node: Record, var: int) -> SortedRows:
    rows = rows_by(inputs, work, node, var)
    return SortedRows(inputs.target, work.running, inputs.data.x[var], inputs.data.tied[var], rows)


@inner_kernel
def rows_for_risk(inputs: Inputs, work: Workspace, node: Record) -> Rows:
    """R sums a root in data order, and any other node in the order of the first predictor."""
    return rows_by(inputs, work, node, ALL_ROWS) if node["depth"] else training_rows(work.lists, node)


@inner_kernel
def is_summed(inputs: Inputs, node: Record, var: int) -> bool:
    """Whether the node's histogram holds this predictor."""
    return inputs.bins.column_of[var] < node["columns"]


@inner_kernel
def rows_in_share(work: Workspace, node: Record) -> int:
    plan = work.plan[0]
    return max(0, min(node["end"], plan["share_end"]) - max(node["begin"], plan["share_begin"]))


@inner_kernel
def is_shared(work: Workspace, node: Record) -> bool:
    """Whether other threads grow some or all of this node's branch."""
    return rows_in_share(work, node) < size_of(node)


@inner_kernel
def improvement_unit(inputs: Inputs, risk: float) -> float:
    return 1.0 if inputs.target.criterion == USER else gain_unit(inputs.target, risk)


@inner_kernel
def cleared_sides(found: Found, var: int, levels: int) -> Sides:
    """A factor's part of ``found.sides``, with no level placed."""
    start = found.splits[var]["start"]
    sides = found.sides[start : start + levels]
    sides[:] = NEITHER
    return sides
