"""Opening nodes: their rows and their histograms, and the surrogates that those rows need."""

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT, Ints, Rows
from pyrpart.engine.growing.following import Followed, absent_rows, follow, hand_down, stop_following
from pyrpart.engine.growing.pilot import Pilot, keep_division
from pyrpart.engine.growing.plan import ROOT, Plan
from pyrpart.engine.growing.sending import join_left, send_by_primary, send_by_surrogates
from pyrpart.engine.growing.store import Store, forget_displaced, keep_best
from pyrpart.engine.records import Record
from pyrpart.engine.rows.lists import (
    ATTACHED,
    LEFT_BEGIN,
    LEFT_CHILD,
    RIGHT_BEGIN,
    RIGHT_CHILD,
    RIGHT_END,
    Place,
    child_of,
    mark_sides,
    new_serial,
    note_division,
)
from pyrpart.engine.search.surrogates import find_surrogates
from pyrpart.engine.sums.adding import add_rows
from pyrpart.engine.sums.cells import is_precise
from pyrpart.engine.sums.histograms import add_up_total, columns_for, copy_cells, subtract_cells
from pyrpart.engine.workspace import Inputs, Workspace, held_out_rows, open_node, size_of, training_rows
from pyrpart.kernels.compiling import inner_kernel, kernel


@inner_kernel
def _add(inputs: Inputs, work: Workspace, columns: int, rows: Rows, sign: int, histogram: Ints) -> None:
    add_rows(inputs.target, inputs.units, inputs.bins, work.block, columns, rows, sign, histogram)


@kernel
def open_root(inputs: Inputs, work: Workspace, pilot: Pilot, plan: Plan, held_out: Rows) -> None:
    """Give the root its training rows, its held-out rows, and its histogram."""
    lists = work.lists
    n = len(lists.rows)
    n_training = n - len(held_out)
    lists.side[0, :] = LEFT
    lists.detached_at[:] = ATTACHED
    for i, row in enumerate(held_out):
        lists.side[0, row] = RIGHT
        lists.detached_at[row] = 0
        lists.rows[n_training + i] = row
        lists.absent[i] = row
    lists.division[0] = lists.side_shows[0] = new_serial(lists)
    root = open_node(work, ROOT)
    root["begin"] = 0
    root["end"] = root["held_begin"] = n_training
    root["held_end"] = n
    root["pilot_begin"] = 0
    root["pilot_end"] = n
    root["n_absent"] = len(held_out)
    root["n_own"] = 0
    root["is_listed"] = False
    has_pilot = len(pilot.rows) > 0 and not plan.is_pilot
    # A surrogate's cut looks among all of a node's rows for those of no weight, so they must be listed.
    if not has_pilot or inputs.units.has_weightless_rows:
        stop_following(work, ROOT)

    bins = inputs.bins
    columns = len(bins.var_of_column) if inputs.settings.maxdepth else 0
    histogram = work.histograms.cells[0, child_of(ROOT)]
    if has_pilot:
        copy_cells(pilot.root_histogram, histogram)
        _add(inputs, work, columns, held_out, -1, histogram)
    elif columns:
        histogram[:] = 0
        _add(inputs, work, columns, training_rows(work, ROOT), 1, histogram)
    if plan.is_pilot:
        # It starts again if it overflows its store.
        pilot.used[0] = 0
        copy_cells(histogram, pilot.root_histogram)
    choose_columns(inputs, work, ROOT, columns)


@kernel
def choose_columns(inputs: Inputs, work: Workspace, place: Place, summed: int) -> None:
    """Decide how many of the ``summed`` columns of its histogram a node will use."""
    node = open_node(work, place)
    node["columns"] = 0
    if summed:
        total = work.histograms.total[place.depth, child_of(place)]
        add_up_total(inputs.bins, inputs.units, work.histograms.cells[place.depth, child_of(place)], total)
        if is_precise(inputs.target, inputs.units, total, work.tally.total):
            node["columns"] = columns_for(inputs.bins, size_of(node), summed)


@inner_kernel
def _heavier(left: float, right: float) -> int:
    return LEFT if left > right else RIGHT if right > left else NEITHER


@kernel
def divide(
    inputs: Inputs, work: Workspace, pilot: Pilot, store: Store, plan: Plan, node: Record, place: Place
) -> None:
    """Open the children of a node whose primary split is in the store."""
    settings = inputs.settings
    lists = work.lists
    parent = open_node(work, place)
    below = place.depth + 1
    primary = store.splits[node["primary"]]
    followed = follow(inputs, work, pilot, place, primary, store.sides)
    rows = lists.rows[parent["begin"] : parent["begin"] + parent["n_own"]]
    held_out = held_out_rows(work, place)
    n_left, n_right = send_by_primary(inputs, work, primary, store.sides, rows)
    n_held_left, n_held_right = send_by_primary(inputs, work, primary, store.sides, held_out)
    unplaced = rows[n_left + n_right :]
    held_unplaced = held_out[n_held_left + n_held_right :]
    if followed.at >= 0:
        # ``sides_at`` will mark only the rows that come from the pilot.
        mark_sides(rows, n_left, n_right, lists.side[below])
    _set_spans(work, pilot, followed, place, n_left, n_right)
    if parent["columns"]:
        _sum_children(inputs, work, pilot, followed, place, rows, n_left, n_right)

    # A node that is not reported needs surrogates only where some row must use them.
    is_reported = work.path[place.depth]["is_reported"] > 0
    are_needed = len(unplaced) + len(held_unplaced) > 0 and settings.usesurrogate > 0
    n_surrogates = 0
    if settings.maxsurrogate > 0 and (is_reported or are_needed):
        sent = find_surrogates(inputs, work, place, primary["var"], is_reported)
        forget_displaced(work.found.splits, settings.maxsurrogate)
        n_surrogates = keep_best(work.found, inputs.data.levels, settings.maxsurrogate, store)
        if settings.usesurrogate == 2:
            node["last_resort"] = _heavier(sent.left, sent.right)
    # With usesurrogate=0, the surrogates are hidden while rows are sent, and restored below to be reported.
    node["n_surrogate"] = n_surrogates if settings.usesurrogate > 0 else 0

    if len(unplaced):
        more_left, more_right = send_by_surrogates(
            inputs.data.x, store, node, unplaced, True, lists.side[below], lists.spare
        )
        if parent["columns"]:
            _sum_joining(inputs, work, place, unplaced, more_left, more_right)
        join_left(rows[n_left:], n_right, more_left)
        n_left += more_left
        n_right += more_right
        _set_spans(work, pilot, followed, place, n_left, n_right)
    hand_down(work, pilot, followed, place, (n_left, n_right))

    # R sends held-out rows right if the children tie. With maxsurrogate=0, they go to the one with more rows.
    left = work.open_nodes[below, LEFT_CHILD]
    right = work.open_nodes[below, RIGHT_CHILD]
    if settings.usesurrogate == 2 and settings.maxsurrogate == 0:
        node["last_resort"] = _heavier(size_of(left), size_of(right))
    elif settings.usesurrogate == 2 and node["last_resort"] == NEITHER:
        node["last_resort"] = RIGHT
    if len(held_unplaced):
        more_left, more_right = send_by_surrogates(
            inputs.data.x, store, node, held_unplaced, False, lists.side[below], lists.spare
        )
        join_left(held_out[n_held_left:], n_held_right, more_left)
        n_held_left += more_left
        n_held_right += more_right
    node["n_surrogate"] = n_surrogates

    left["held_begin"] = parent["held_begin"]
    left["held_end"] = right["held_begin"] = left["held_begin"] + n_held_left
    right["held_end"] = right["held_begin"] + n_held_right
    for child in (LEFT_CHILD, RIGHT_CHILD):
        choose_columns(inputs, work, Place(2 * place.number + child, below), parent["columns"])
    if plan.is_pilot:
        keep_division(inputs, work, pilot, place, primary, store.sides, len(unplaced) > 0)


@kernel
def _set_spans(
    work: Workspace, pilot: Pilot, followed: Followed, place: Place, n_own_left: int, n_own_right: int
) -> None:
    """Give the children spans for the rows that have been sent so far."""
    parent = open_node(work, place)
    below = place.depth + 1
    left = work.open_nodes[below, LEFT_CHILD]
    right = work.open_nodes[below, RIGHT_CHILD]
    left["begin"] = parent["begin"]
    left["end"] = right["begin"] = left["begin"] + n_own_left + followed.n_attached[LEFT_CHILD]
    right["end"] = right["begin"] + n_own_right + followed.n_attached[RIGHT_CHILD]
    note_division(work.lists, below, parent["begin"], size_of(left), size_of(right), parent["end"])
    in_pilot = work.lists.pilot_boundaries[below]
    in_pilot[:] = 0
    if followed.at >= 0:
        division = pilot.divisions[followed.at]
        in_pilot[LEFT_BEGIN] = division["begin"]
        in_pilot[RIGHT_BEGIN] = division["middle"]
        in_pilot[RIGHT_END] = division["end"]


@kernel
def _sum_children(
    inputs: Inputs,
    work: Workspace,
    pilot: Pilot,
    followed: Followed,
    place: Place,
    own_rows: Rows,
    n_left: int,
    n_right: int,
) -> None:
    """Make the histograms of the rows that the primary split placed: one child's, and the other's from it."""
    bins = inputs.bins
    columns = open_node(work, place)["columns"]
    length = bins.start[columns]
    children = work.histograms.cells[place.depth + 1]
    if followed.at >= 0:
        child = pilot.divisions[followed.at]["child"]
        copy_cells(pilot.histograms[followed.at, :length], children[child])
        _add(inputs, work, columns, absent_rows(work, pilot, followed, child), -1, children[child])
    else:
        child = LEFT_CHILD if n_left <= n_right else RIGHT_CHILD
        children[child, :length] = 0
    rows = own_rows[:n_left] if child == LEFT_CHILD else own_rows[n_left : n_left + n_right]
    _add(inputs, work, columns, rows, 1, children[child])
    sibling = children[1 - child]
    subtract_cells(work.histograms.cells[place.depth, child_of(place)], children[child, :length], sibling)
    _add(inputs, work, columns, own_rows[n_left + n_right :], -1, sibling)
    for each in (LEFT_CHILD, RIGHT_CHILD):
        add_up_total(bins, inputs.units, children[each], work.histograms.total[place.depth + 1, each])


@kernel
def _sum_joining(
    inputs: Inputs, work: Workspace, place: Place, unplaced: Rows, n_left: int, n_right: int
) -> None:
    """Add the rows that the surrogates placed. Most go one way, and that child comes by subtraction."""
    columns = open_node(work, place)["columns"]
    children = work.histograms.cells[place.depth + 1]
    child = LEFT_CHILD if n_left <= n_right else RIGHT_CHILD
    joining = unplaced[:n_left] if child == LEFT_CHILD else unplaced[n_left : n_left + n_right]
    _add(inputs, work, columns, joining, 1, children[child])
    parent = work.histograms.cells[place.depth, child_of(place)]
    subtract_cells(parent, children[child, : inputs.bins.start[columns]], children[1 - child])
    _add(inputs, work, columns, unplaced[n_left + n_right :], -1, children[1 - child])
