"""One call of the grower: its memory, its callbacks, and what it leaves."""

import contextlib
import math
import threading
from typing import Any, NamedTuple

import numpy as np

from pyrpart.arrays import Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.callback import SORT, Callback, CallbackServer
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.growing.grower import Batch, Outcome, grow_trees
from pyrpart.engine.growing.store import NODES, SIDES, SPLITS, Store, new_store
from pyrpart.engine.job import DEEP_CP, Job
from pyrpart.engine.records import SETTLED, Folds, Nodes, Splits
from pyrpart.engine.sums.bins import no_bins
from pyrpart.engine.sums.sharing import new_shared
from pyrpart.engine.workspace import Workspace, new_workspace

_NOTHING_SHARED = new_shared(no_bins(0), 0, 0)
#: The most level sides that a store starts with room for. Each factor split takes one for every level.
_FIRST_SIDES = 1 << 26


class Grown(NamedTuple):
    """The main tree, or some folds' trees end to end."""

    trees: range
    nodes: Nodes
    values: Floats
    #: Only the main tree has these.
    splits: Splits
    sides: Sides
    #: The position where each row ended: for the main tree by row, and for folds as they list their rows.
    ends: Rows
    outcome: Outcome
    #: How far the complexities can be from R's.
    tolerance: float
    #: By predictor: whether some division of its levels was approximate.
    approximate: Bools


class Grower:
    """Grows any batch of a fit's trees, in any thread or process."""

    def __init__(self, job: Job, folds: Folds, needs_exact_values: bool) -> None:
        self.job = job
        self.folds = folds
        self.needs_exact_values = needs_exact_values
        self.progress_flags = np.zeros(SETTLED + len(folds.ratio), np.int64)
        self._shared = _NOTHING_SHARED
        #: Left by finished batches for later ones, since fresh memory is slow to touch.
        self._idle: list[tuple[Workspace, CallbackServer]] = []
        #: A user's functions need not be safe to run in two threads at once.
        self._turn: Any = threading.Lock() if job.adviser else contextlib.nullcontext()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts with memory of its own."""
        return _unpickled_grower, (self.job, tuple(self.folds), self.needs_exact_values)

    def __call__(self, trees: range, largest: float = 0.0, is_careful: bool = False) -> Grown:
        """``largest`` is the largest improvement in earlier trees. With care, risks are summed as in R."""
        job = self.job
        is_main = trees.start == 0
        from_sums = self._can_use_sums(is_exactness_needed=is_main or is_careful or self.needs_exact_values)
        tolerance = job.root.tolerance if from_sums else 0.0
        alpha = job.inputs.settings.cp * job.root.risk
        batch = Batch(trees.start, trees.stop, alpha, largest, from_sums, tolerance, job.root.is_constant)
        will_share = is_main and len(self.folds.rows) and len(job.inputs.bins.var_of_column)
        shared = new_shared(job.inputs.bins, len(self.folds.rows)) if will_share else self._shared
        try:
            work, server = self._idle.pop()
        except IndexError:
            work, server = self._new_workspace()

        scale = 1
        while True:
            store = self._new_store(trees, scale)
            with self._turn:
                outcome = grow_trees(job.inputs, self.folds, batch, work, shared, store)
            if server.failures:
                raise server.failures[0]
            if outcome.is_complete:
                break
            scale *= 4
            if is_main:
                shared.used[0] = 0
        self._shared = shared if is_main else self._shared
        approximate = work.approximate.copy()
        self._idle.append((work, server))
        n_nodes, n_splits, n_sides = store.used[[NODES, SPLITS, SIDES]].tolist()
        return Grown(
            trees,
            store.nodes[:n_nodes].copy(),
            store.values[:n_nodes].copy(),
            store.splits[:n_splits].copy(),
            store.sides[:n_sides].copy(),
            store.ends,
            outcome,
            tolerance,
            approximate,
        )

    def release(self) -> None:
        self._idle.clear()
        self._shared = _NOTHING_SHARED

    def _can_use_sums(self, is_exactness_needed: bool) -> bool:
        """Whether values and risks may come from the sums, which is quicker but rounds otherwise."""
        target = self.job.inputs.target
        if has_classes(target) and self.job.inputs.units.exact_weights:
            # Then only a node's weight adjusted by the priors can round.
            return not is_exactness_needed or bool((target.prior_ratio % 1 == 0).all())
        return not is_exactness_needed and self.job.inputs.settings.cp >= DEEP_CP

    def _new_workspace(self) -> tuple[Workspace, CallbackServer]:
        job = self.job
        # A copy of its own, so that the grower learns of another thread's sort only after taking its lock.
        is_sorted = job.is_sorted.copy()
        size = job.inputs.data.x.shape[1] if job.adviser else 0
        rows = np.empty(size, np.uint32)
        answer = np.zeros((2, max(size, job.inputs.target.width) + 2))

        def respond(request: int, var: int, count: int) -> None:
            if request == SORT:
                job.sort(var)
                is_sorted[var] = True
            elif job.adviser:
                job.adviser(var, rows[:count], answer)

        server = CallbackServer(respond, self.progress_flags)
        callback = Callback(server.address, is_sorted, rows, answer)
        return new_workspace(job.inputs, callback, self.progress_flags), server

    def _new_store(self, trees: range, scale: int) -> Store:
        """With room for what the trees are likely to need, times ``scale``."""
        data, _, target, _, settings, given = self.job.inputs
        p, n = data.x.shape
        most_splits = min(n // settings.minbucket, 1 << settings.maxdepth)
        if settings.cp > 0:
            # A split that is kept gains cp of the root's risk, and those on the path are yet to be judged.
            most_splits = min(most_splits, math.ceil(min(1 / settings.cp, n)) + 2 * settings.maxdepth)
        most_splits = scale * (most_splits + len(given.number) + 1)
        splits_a_node = min(2 * p, 1 + settings.maxcompete + settings.maxsurrogate)
        sides_a_node = min(splits_a_node * int(data.levels.max()), 2 * int(data.levels.sum()))
        is_main = trees.start == 0
        nodes_with_splits = most_splits if is_main else 1
        return new_store(
            nodes=len(trees) * 2 * most_splits,
            width=target.width,
            splits=nodes_with_splits * splits_a_node,
            sides=min(nodes_with_splits * sides_a_node, scale * _FIRST_SIDES + sides_a_node),
            rows=n if is_main else self.folds.end[trees.stop - 1] - self.folds.end[trees.start - 1],
            per_node=(splits_a_node, sides_a_node),
        )


def _unpickled_grower(job: Job, folds: tuple[Rows, Ints, Floats], needs_exact_values: bool) -> Grower:
    return Grower(job, Folds(*map(np.array, folds)), needs_exact_values)  # type: ignore[arg-type]
