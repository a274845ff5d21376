"""The pilot: a quick first tree on all the rows, and what it leaves for the other trees.

R searches many nodes that it then prunes. The pilot's *forecast* says which, so that the main tree can skip
their competitors and surrogates. It also gives the least price at which the folds will be pruned, so that
they can stop early. A tree that the forecast misled is grown again, so no result depends on it.

A fold makes much the same splits as the pilot. So the pilot also leaves its rows and histograms, and a node
that *follows* it has the rows of the pilot's node, less the *absent* ones, plus some of its *own*.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import LEFT, RIGHT, Ints, Rows, Sides
from pyrpart.engine.records import ONE, Nodes, Record
from pyrpart.kernels.compiling import inner_kernel, kernel

#: The most divisions that are kept. The default ``cp`` searches about 60 nodes.
MOST_DIVISIONS = 256
#: The pilot's least price is lowered by this share, in case its complexities round otherwise than R's.
_PRICE_MARGIN = 1e-4
#: Enough rows to show that a response varies, unless nearly all share one value.
_SAMPLE = 64
#: Deeper than any node: the ``detached_at`` of a row that has gone wherever it went in the pilot.
ATTACHED = 255


class Forecast(NamedTuple):
    """What the pilot expects of the main tree. It is checked, and a tree that it misled is grown again."""

    #: The ascending numbers of the nodes that keep their splits.
    inner_nodes: Ints
    #: The least price at which the folds will be pruned for the cp table.
    least_price: float


def inner_nodes(nodes: Nodes) -> Ints:
    return np.sort(nodes["number"][nodes["right"] > 0])


def forecast_from(nodes: Nodes, alpha: float, may_raise_price: bool) -> Forecast:
    """See ``fold_thresholds``: the last is the geometric mean of alpha and the next complexity up."""
    complexity = nodes["complexity"]
    weakest = complexity.min(where=complexity > alpha, initial=math.inf)
    price = math.sqrt(alpha) * math.sqrt(weakest) * (1 - _PRICE_MARGIN) if may_raise_price else 0.0
    return Forecast(inner_nodes(nodes), price)


DIVISION = np.dtype(
    [
        ("number", np.int64),
        # The primary split, as in ``SPLIT``, and whether it left any rows to the surrogates.
        ("var", np.int64),
        ("low", np.int64),
        ("cut", np.float64),
        ("has_gaps", np.int64),
        # The left child has ``Pilot.rows[begin:middle]``, and the right child ``Pilot.rows[middle:end]``.
        ("begin", np.int64),
        ("middle", np.int64),
        ("end", np.int64),
        # The child whose histogram is kept, which is the smaller, and that histogram's columns.
        ("child", np.int64),
        ("columns", np.int64),
    ]
)


class Pilot(NamedTuple):
    divisions: Annotated[NDArray[np.void], 1, DIVISION]
    #: By division: the sides of a factor's levels, and a child's histogram.
    sides: Annotated[Sides, 2]
    histograms: Annotated[Ints, 2]
    #: A single number: how many divisions there are.
    used: Ints
    root_histogram: Ints
    #: The rows as the finished tree left them. Later splits only shuffle a span, so this serves every node.
    rows: Rows
    #: By row: its place in that list.
    place: Rows


def new_pilot(p: int, n: int, levels: int, length: int) -> Pilot:
    """Its histograms, each of this length, never take more memory than the predictors do."""
    capacity = min(MOST_DIVISIONS, p * n // length)
    return Pilot(
        divisions=np.empty(capacity, DIVISION),
        sides=np.empty((capacity, levels), np.int8),
        histograms=np.empty((capacity, length), np.int64),
        used=np.zeros(1, np.int64),
        root_histogram=np.empty(length, np.int64),
        rows=np.empty(n, np.uint32),
        place=np.empty(n, np.uint32),
    )


NO_PILOT = new_pilot(0, 0, 0, 1)

#: An open node's span of the pilot's rows, how many of those are absent, and how many rows are its own.
#: Those come first in its span of the tree's rows, and the rest are listed only if they are asked for.
FOLLOWING_FIELDS = [
    (name, np.int64) for name in ("pilot_begin", "pilot_end", "n_absent", "n_own", "is_listed")
]


class Following(NamedTuple):
    """How one tree differs from the pilot."""

    pilot: Pilot
    #: By depth: the ``begin``, ``middle`` and ``end`` of the division that was followed, or zeros.
    boundaries: Annotated[Ints, 2]
    #: By row: the first depth at which it is absent from the pilot's node.
    detached_at: NDArray[np.uint8]
    #: A node's absent rows lie at the front of the span that it has in the pilot.
    absent: Rows


def new_following(pilot: Pilot, depths: int) -> Following:
    n = len(pilot.rows)
    return Following(pilot, np.zeros((depths, 3), np.int64), np.empty(n, np.uint8), np.empty(n, np.uint32))


@inner_kernel
def n_from_pilot(node: Record) -> int:
    return node["pilot_end"] - node["pilot_begin"] - node["n_absent"]


@inner_kernel
def own_all_rows(node: Record) -> None:
    """For a node whose rows are all listed."""
    node["pilot_begin"] = node["pilot_end"] = node["n_absent"] = 0
    node["n_own"] = node["end"] - node["begin"]
    node["is_listed"] = True


@kernel
def list_pilot_rows(following: Following, node: Record, rows: Rows) -> None:
    """Fill in a node's ``rows``, after its own, with those that it has from the pilot."""
    node["is_listed"] = True
    is_root = node["depth"] == 0
    count = np.uint64(node["n_own"])
    place = np.uint64(node["pilot_begin"])
    while count < np.uint64(len(rows)):
        row = np.uint32(place) if is_root else following.pilot.rows[place]
        rows[count] = row
        count += np.uint64(following.detached_at[row] == ATTACHED)
        place += ONE


@kernel
def sample_pilot_rows(following: Following, node: Record, spare: Rows) -> Rows:
    """A few evenly spaced rows of those that a node has from the pilot. None if it does not follow."""
    count = 0
    step = (node["pilot_end"] - node["pilot_begin"]) // _SAMPLE + 1
    for place in range(node["pilot_begin"], node["pilot_end"], step):
        spare[count] = following.pilot.rows[place]
        count += following.detached_at[spare[count]] == ATTACHED
    return spare[:count]


@kernel
def mark_pilot_sides(following: Following, depth: int, side: Sides) -> bool:
    """Mark the rows that went the pilot's way to this depth. False if that division was not followed."""
    begin, middle, end = following.boundaries[depth]
    # Detached rows were marked when they were sent. Arithmetic passes over them without a branch.
    for row in following.pilot.rows[begin:middle]:
        side[row] += (LEFT - side[row]) * (following.detached_at[row] > depth)
    for row in following.pilot.rows[middle:end]:
        side[row] += (RIGHT - side[row]) * (following.detached_at[row] > depth)
    return begin < end
