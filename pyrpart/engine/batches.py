"""One call of the grower, and what it leaves."""

import contextlib
import functools
import math
import threading
from typing import Any, NamedTuple

import numpy as np

from pyrpart.common.arrays import Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.growing.grower import Batch, grow_trees
from pyrpart.engine.growing.pilot import NO_PILOT, Pilot, new_pilot
from pyrpart.engine.growing.plan import Plan
from pyrpart.engine.growing.store import new_store
from pyrpart.engine.job import DEEP_CP, Job
from pyrpart.engine.records import SETTLED, Folds, Nodes, Splits
from pyrpart.engine.teamwork import Team
from pyrpart.engine.worker import Worker
from pyrpart.kernels.compiling import packed

#: A subtree goes to another thread if its share of ``Job.tree_seconds`` is this long. The main tree takes
#: about twice that guess, and handing over costs about a third of it.
_SUBTREE_SECONDS = 0.0003
#: With this many subtrees for each thread, the last to finish keeps the others waiting only briefly.
_SUBTREES_A_THREAD = 16
_NO_PILOT = packed(NO_PILOT)
_NO_NODES = np.empty(0, np.int64)
#: The pilot's least price is lowered by this share, in case its complexities round otherwise than R's.
_PRICE_MARGIN = 1e-4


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


class Forecast(NamedTuple):
    """What the pilot expects of the main tree. It is checked, and a tree that it misled is grown again."""

    #: The ascending numbers of the nodes that keep their splits.
    inner_nodes: Ints
    #: The least price at which the folds will be pruned for the cp table.
    least_price: float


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
        self._pilot = _NO_PILOT
        self._pilot_rows = NO_PILOT.rows
        self.forecast: Forecast | None = None
        #: A failure in any thread stops every tree, so none of them may be used.
        self._failures: list[BaseException] = []
        #: Left by finished batches for later ones, since fresh memory is slow to touch.
        self._idle: list[Worker] = []
        #: A user's functions need not be safe to run in two threads at once.
        self._turn: Any = threading.Lock() if job.adviser else contextlib.nullcontext()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts with memory of its own. It gets the forecast, but no pilot to follow."""
        return _unpickled_grower, (self.job, tuple(self.folds), self.needs_exact_values, self.forecast)

    def __call__(self, trees: range, largest: float = 0.0, is_careful: bool = False) -> Grown:
        """``largest`` is the largest improvement in earlier trees. With care, risks are summed as in R."""
        forecast = None if is_careful else self.forecast
        if trees.start:
            plan = self._plan(is_exactness_needed=is_careful or self.needs_exact_values)
            if forecast:
                plan = plan._replace(least_price=max(forecast.least_price, plan.alpha))
            n_ends = self.folds.end[trees.stop - 1] - self.folds.end[trees.start - 1]
            return self._grow(trees, plan, self._pilot, largest, n_ends)
        plan = self._plan(is_exactness_needed=True)._replace(
            least_price=0.0,
            reports_all=forecast is None,
            reported=forecast.inner_nodes if forecast else _NO_NODES,
            fewest_to_offer=self._fewest_to_offer(),
        )
        grown = self._grow(trees, plan, self._pilot, largest, self.job.n_rows)
        if forecast and not np.array_equal(_inner_nodes(grown.nodes), forecast.inner_nodes):
            return self(trees, largest, is_careful=True)
        return grown

    def grow_pilot(self, has_cp_table: bool) -> None:
        """Call this before any other tree is grown. Without a cp table, folds may be pruned at any price."""
        pilot = new_pilot(self.job.inputs)
        self._pilot_rows = pilot.rows
        # ``release`` can clear the attribute from another thread, and the pilot must still have its arrays.
        self._pilot = pilot = packed(pilot)
        plan = self._plan(is_exactness_needed=False)._replace(is_pilot=True)
        nodes = self._grow(range(1), plan, pilot, largest=0.0, n_ends=0).nodes
        price = 0.0
        # ``gain_needed`` allows a price above alpha only if no split is forced.
        if has_cp_table and not len(self.job.inputs.given.number):
            # See ``fold_thresholds``: the last is the geometric mean of alpha and the next complexity up.
            weakest = nodes["complexity"].min(where=nodes["complexity"] > plan.alpha, initial=math.inf)
            price = math.sqrt(plan.alpha) * math.sqrt(weakest) * (1 - _PRICE_MARGIN)
        self.forecast = Forecast(_inner_nodes(nodes), price)

    def _grow(self, trees: range, plan: Plan, pilot: Pilot, largest: float, n_ends: int) -> Grown:
        """Start again with a larger store for as long as the trees overflow it."""
        inputs = self.job.inputs
        is_main = trees.start == 0 and not plan.is_pilot
        batch = Batch(trees.start, trees.stop, plan)
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = self._new_worker()

        scale = 1
        is_complete = False
        while not is_complete:
            store = new_store(inputs, is_main, len(trees), n_ends, scale)
            worker.begin(largest)
            grow = functools.partial(
                grow_trees, self._inputs, self._folds, batch, worker.packed_work, pilot, store
            )
            if plan.fewest_to_offer < self.job.n_rows:
                with Team(self.job, plan, self._threads_a_tree, self._new_worker) as team:
                    is_complete = team.lead(worker, store, grow)
            else:
                with self._turn:
                    is_complete = grow()
            if self._failures:
                raise self._failures[0]
            scale *= 4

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
        self._pilot = _NO_PILOT
        self._pilot_rows = NO_PILOT.rows

    def _new_worker(self) -> Worker:
        return Worker(self.job, self._pilot_rows, self.progress_flags, self._failures)

    def _fewest_to_offer(self) -> int:
        n = self.job.n_rows
        if self._threads_a_tree == 1:
            return n
        share = max(_SUBTREE_SECONDS / self.job.tree_seconds, 1 / (_SUBTREES_A_THREAD * self._threads_a_tree))
        return int(n * share) + 1 if share < 1 / 2 else n

    def _plan(self, is_exactness_needed: bool) -> Plan:
        """For a tree with no node to report, which one thread grows."""
        root = self.job.root
        alpha = self.job.inputs.settings.cp * root.risk
        from_sums = self._can_use_sums(is_exactness_needed)
        return Plan(
            tree=0,
            is_pilot=False,
            alpha=alpha,
            least_price=alpha,
            reports_all=False,
            reported=_NO_NODES,
            shrinkage=root.shrinkage,
            risks_from_sums=from_sums,
            tolerance=root.tolerance if from_sums else 0.0,
            is_constant=root.is_constant,
            fewest_to_offer=self.job.n_rows,
        )

    def _can_use_sums(self, is_exactness_needed: bool) -> bool:
        """Whether values and risks may come from the sums, which is quicker but rounds otherwise."""
        target = self.job.inputs.target
        if has_classes(target) and self.job.inputs.units.exact_weights:
            # Then only a node's weight adjusted by the priors can round.
            return not is_exactness_needed or bool((target.prior_ratio % 1 == 0).all())
        return not is_exactness_needed and self.job.inputs.settings.cp >= DEEP_CP


def _inner_nodes(nodes: Nodes) -> Ints:
    return np.sort(nodes["number"][nodes["right"] > 0])


def _unpickled_grower(
    job: Job, folds: tuple[Rows, Ints, Floats], needs_exact_values: bool, forecast: Forecast | None
) -> Grower:
    grower = Grower(job, Folds(*map(np.array, folds)), needs_exact_values)
    grower.forecast = forecast and forecast._replace(inner_nodes=np.array(forecast.inner_nodes))
    return grower
