"""One call of the grower, and what it leaves."""

import contextlib
import functools
import threading
from typing import Any, NamedTuple

import numpy as np

from pyrpart.arrays import Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.compiling import packed
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.growing.grower import Batch, grow_trees
from pyrpart.engine.growing.plan import Plan
from pyrpart.engine.growing.store import new_store
from pyrpart.engine.job import DEEP_CP, Job
from pyrpart.engine.records import SETTLED, Folds, Nodes, Splits
from pyrpart.engine.sums.sharing import NOTHING_SHARED, new_shared
from pyrpart.engine.teamwork import Team
from pyrpart.engine.worker import Worker

#: Handing a subtree to another thread costs about a tenth of this, so one must be expected to take as long.
_SUBTREE_SECONDS = 0.001
#: With this many subtrees for each thread, the last to finish keeps the others waiting only briefly.
_SUBTREES_A_THREAD = 8
_NOTHING_SHARED = packed(NOTHING_SHARED)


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
    #: See ``OUTCOME``.
    largest: float
    smallest: float
    is_doubtful: bool
    #: How far the complexities can be from R's.
    tolerance: float
    #: By predictor: whether some division of its levels was approximate.
    approximate: Bools


class Grower:
    """Grows any batch of a fit's trees, in any thread or process."""

    def __init__(self, job: Job, folds: Folds, needs_exact_values: bool, threads_a_tree: int = 1) -> None:
        self.job = job
        self.folds = folds
        self.needs_exact_values = needs_exact_values
        self.progress_flags = np.zeros(SETTLED + len(folds.ratio), np.int64)
        self._threads_a_tree = threads_a_tree
        self._inputs = packed(job.inputs)
        self._folds = packed(folds)
        self._shared = _NOTHING_SHARED
        #: A failure in any thread stops every tree, so none of them may be used.
        self._failures: list[BaseException] = []
        #: Left by finished batches for later ones, since fresh memory is slow to touch.
        self._idle: list[Worker] = []
        #: A user's functions need not be safe to run in two threads at once.
        self._turn: Any = threading.Lock() if job.adviser else contextlib.nullcontext()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts with memory of its own."""
        return _unpickled_grower, (self.job, tuple(self.folds), self.needs_exact_values)

    def __call__(self, trees: range, largest: float = 0.0, is_careful: bool = False) -> Grown:
        """``largest`` is the largest improvement in earlier trees. With care, risks are summed as in R."""
        inputs = self.job.inputs
        is_main = trees.start == 0
        n = inputs.data.x.shape[1]
        plan = self._plan(is_exactness_needed=is_main or is_careful or self.needs_exact_values)
        batch = Batch(trees.start, trees.stop, plan)
        n_ends = n if is_main else self.folds.end[trees.stop - 1] - self.folds.end[trees.start - 1]
        will_share = is_main and len(self.folds.rows) and len(inputs.bins.var_of_column)
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = self._new_worker()

        scale = 1
        is_complete = False
        while not is_complete:
            shared = packed(new_shared(inputs.bins, n)) if will_share else self._shared
            store = new_store(inputs, is_main, len(trees), n_ends, scale)
            worker.begin(largest)
            grow = functools.partial(
                grow_trees, self._inputs, self._folds, batch, worker.packed_work, shared, store
            )
            if plan.fewest_to_offer < n:
                with Team(self.job, plan, self._threads_a_tree, self._new_worker) as team:
                    is_complete = team.lead(worker, store, grow)
            else:
                with self._turn:
                    is_complete = grow()
            if self._failures:
                raise self._failures[0]
            scale *= 4
        if is_main:
            self._shared = shared

        n_nodes, n_splits, n_sides = store.used.tolist()
        largest, smallest, is_doubtful, _ = worker.work.outcome.item()
        grown = Grown(
            trees=trees,
            nodes=store.nodes[:n_nodes].copy(),
            values=store.values[:n_nodes].copy(),
            splits=store.splits[:n_splits].copy(),
            sides=store.sides[:n_sides].copy(),
            ends=store.ends,
            largest=largest,
            smallest=smallest,
            is_doubtful=bool(is_doubtful),
            tolerance=plan.tolerance,
            approximate=worker.work.approximate.copy(),
        )
        self._idle.append(worker)
        return grown

    def release(self) -> None:
        self._idle.clear()
        self._shared = _NOTHING_SHARED

    def _new_worker(self) -> Worker:
        return Worker(self.job, self.progress_flags, self._failures)

    def _plan(self, is_exactness_needed: bool) -> Plan:
        root = self.job.root
        n = self.job.inputs.data.x.shape[1]
        fewest_to_offer = n
        if self._threads_a_tree > 1:
            share = max(
                _SUBTREE_SECONDS / self.job.tree_seconds, 1 / (_SUBTREES_A_THREAD * self._threads_a_tree)
            )
            fewest_to_offer = int(n * share) + 1 if share < 1 / 2 else n
        from_sums = self._can_use_sums(is_exactness_needed)
        return Plan(
            tree=0,
            alpha=self.job.inputs.settings.cp * root.risk,
            shrinkage=root.shrinkage,
            risks_from_sums=from_sums,
            tolerance=root.tolerance if from_sums else 0.0,
            is_constant=root.is_constant,
            fewest_to_offer=fewest_to_offer,
        )

    def _can_use_sums(self, is_exactness_needed: bool) -> bool:
        """Whether values and risks may come from the sums, which is quicker but rounds otherwise."""
        target = self.job.inputs.target
        if has_classes(target) and self.job.inputs.units.exact_weights:
            # Then only a node's weight adjusted by the priors can round.
            return not is_exactness_needed or bool((target.prior_ratio % 1 == 0).all())
        return not is_exactness_needed and self.job.inputs.settings.cp >= DEEP_CP


def _unpickled_grower(job: Job, folds: tuple[Rows, Ints, Floats], needs_exact_values: bool) -> Grower:
    return Grower(job, Folds(*map(np.array, folds)), needs_exact_values)
