"""Growing a tree and the trees of its folds in parallel, with the results that R gets in sequence."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from pyrpart.common.arrays import Bools, Floats, Ints, Rows, Sides
from pyrpart.engine.cart.best_split import could_be_noise
from pyrpart.engine.cart.cp_sequence import find_openings
from pyrpart.engine.cart.grower import grow_trees
from pyrpart.engine.criteria.interface import has_classes
from pyrpart.engine.criteria.user_written import NO_QUESTIONS, Answering
from pyrpart.engine.job import DEEP_CP, Job, owned
from pyrpart.engine.nodes.store import contents, empty_store, new_store
from pyrpart.engine.nodes.workspace import PLAN, new_workspace
from pyrpart.engine.records import NO_FOLDS, SETTLED, STOP, Folds, Nodes, Splits
from pyrpart.engine.shortcuts.pilot import NO_PILOT, Forecast, Pilot, forecast_from, inner_nodes, new_pilot
from pyrpart.engine.shortcuts.sharing import graft
from pyrpart.kernels.compiling import packed
from pyrpart.kernels.progress import progress_bar
from pyrpart.kernels.threads import LONG_SECONDS, count_jobs, iterate_tasks, run_tasks

#: Above the complexity of any split that is not forced, even when scaled for a fold.
_BEYOND_ALL = 1e300
_NO_NODES = np.empty(0, np.int64)
#: Every thread of a tree splits the nodes near its root, so more threads would gain little.
_MOST_SHARES = 8
#: With less work, a thread saves no more than its workspace, the shared nodes and the grafting cost.
_SECONDS_A_SHARE = 0.002


class Grown(NamedTuple):
    """The main tree, or some folds' trees end to end."""

    trees: range
    nodes: Nodes
    values: Floats
    #: Only the main tree has these.
    splits: Splits
    sides: Sides
    #: The position where each row ended: for folds as they list their rows, and otherwise by row.
    ends: Rows
    #: As the grower left it. It tells whether the trees would have been the same in R's sequence.
    plan: dict[str, Any]
    #: By predictor: whether some division of its levels was approximate.
    approximate: Bools


class Worker:
    """One thread's workspace, which serves one call of the grower at a time."""

    def __init__(self, job: Job, room: int, pilot: Pilot, progress_flags: Ints) -> None:
        self.room = room
        questions = NO_QUESTIONS
        self._failures: list[BaseException] = []
        if job.adviser:
            self._answering = Answering(job.adviser, room, job.inputs.target.width, progress_flags)
            questions, self._failures = self._answering.questions, self._answering.failures
        self.work = new_workspace(job.inputs, room, pilot, questions, progress_flags)
        self._packed_work = packed(self.work)

    def grow(
        self, job: Job, folds: Folds, trees: range, plan: dict[str, Any], reported: Ints = _NO_NODES
    ) -> Grown:
        """``plan`` has fields of ``PLAN``. The rest are 0."""
        work = self.work
        plan = {"smallest": math.inf, "share_end": self.room, **plan}
        for scale in itertools.count():
            # The trees start again with a larger store for as long as they overflow it.
            store = new_store(job.inputs, plan.get("keeps_splits", False), len(trees), 4**scale)
            work.plan[0] = tuple(plan.get(name, 0) for name in PLAN.names or ())
            work.approximate[:] = False
            is_complete = grow_trees(
                job.packed_inputs, folds, trees.start, trees.stop, reported, self._packed_work, store
            )
            if work.progress_flags[STOP]:
                # Whatever stopped it, a tree that was cut short must never be used.
                raise self._failures[0] if self._failures else KeyboardInterrupt
            if is_complete:
                break
        is_by_row = trees.start == 0 or len(job.inputs.counts)
        ends = work.ends.copy() if is_by_row else work.ends.take(_held_out_by(folds, trees))
        plan = dict(zip(PLAN.names or (), work.plan.item(0), strict=True))
        return Grown(trees, *contents(store), ends, plan, work.approximate.copy())


def _grow_in_shares(workers: list[Worker], job: Job, plan: dict[str, Any], reported: Ints) -> Grown | None:
    """The main tree, from a thread for each worker. None if it might not be R's. See ``sharing.py``."""
    edges = [job.n_rows * each // len(workers) for each in range(len(workers) + 1)]

    def grow_share(each: int) -> Grown:
        share = {"share_begin": edges[each], "share_end": edges[each + 1]}
        return workers[each].grow(job, NO_FOLDS, range(1), plan | share, reported)

    shares = range(len(workers))
    parts = run_tasks(grow_share, shares, seconds=job.tree_seconds, n_jobs=len(shares), shared_memory=True)
    largest = max(part.plan["largest"] for part in parts)
    if could_be_noise(min(part.plan["smallest"] for part in parts), largest):
        return None

    work = workers[0].work
    sizes = np.sum([(len(part.nodes), len(part.splits), len(part.sides)) for part in parts], axis=0)
    store = empty_store(job.inputs.target.width, *sizes)
    for worker, begin, end in zip(workers, edges, edges[1:], strict=False):
        work.lists.rows[begin:end] = worker.work.lists.rows[begin:end]
    for part, begin, end in zip(parts, edges, edges[1:], strict=False):
        work.plan["share_begin"], work.plan["share_end"] = begin, end
        its_own = slice(*part.nodes["begin"].searchsorted([begin, end]))
        nodes, values = part.nodes[its_own], part.values[its_own]
        if not graft(job.packed_inputs, work, store, nodes, values, part.splits, part.sides):
            return None
    approximate = np.any([part.approximate for part in parts], axis=0)
    return Grown(range(1), *contents(store), work.ends.copy(), parts[0].plan, approximate)


def _held_out_by(folds: Folds, trees: range) -> Rows:
    return folds.rows[folds.end[trees.start - 1] : folds.end[trees.stop - 1]]


def plan_for(job: Job, is_exactness_needed: bool) -> dict[str, Any]:
    """For a tree that reports no node. With exactness, its values and risks are R's to the last bit."""
    _, _, target, units, settings, _, shortcuts, _ = job.inputs
    if has_classes(target) and units.exact_weights:
        # Then only a node's weight adjusted by the priors can round.
        from_sums = not is_exactness_needed or all(each % 1 == 0 for each in target.prior_ratio.tolist())
    else:
        from_sums = not is_exactness_needed and settings.cp >= DEEP_CP
    from_sums &= shortcuts.risks_from_sums
    alpha = settings.cp * job.root.risk
    return {
        "is_constant": job.root.is_constant,
        "alpha": alpha,
        "least_price": alpha,
        "risks_from_sums": from_sums,
        "tolerance": job.root.tolerance if from_sums else 0.0,
    }


class Batches:
    """Grows any run of a fit's trees, in any thread or process."""

    def __init__(self, job: Job, folds: Folds, exact_values: bool, forecast: Forecast | None = None) -> None:
        self.job = job
        self.folds: Folds = owned(folds)
        self.exact_values = exact_values
        self.forecast: Forecast | None = owned(forecast)
        self.progress_flags = np.zeros(SETTLED + len(folds.ratio), np.int64)
        self._pilot = NO_PILOT
        #: Left by finished batches for later ones, since fresh memory is slow to touch.
        self._idle: list[Worker] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts with memory of its own. It gets the forecast, but no pilot to follow."""
        return Batches, (self.job, self.folds, self.exact_values, self.forecast)

    def __call__(
        self, trees: range, largest: float = 0.0, is_careful: bool = False, threads: int = 1
    ) -> Grown:
        """``largest`` is the largest improvement in earlier trees. With care, risks are summed as in R.

        Only the main tree can use several ``threads``.
        """
        forecast = None if is_careful else self.forecast
        plan = plan_for(self.job, is_careful or self.exact_values or trees.start == 0) | {"largest": largest}
        if trees.start:
            if forecast:
                plan["least_price"] = max(forecast.least_price, plan["alpha"])
            return self._grow(trees, plan)
        plan |= {"least_price": 0.0, "keeps_splits": True, "reports_all": forecast is None}
        grown = self._grow(trees, plan, forecast.inner_nodes if forecast else _NO_NODES, threads)
        if forecast and not np.array_equal(inner_nodes(grown.nodes), forecast.inner_nodes):
            return self(trees, largest, is_careful=True)
        return grown

    def grow_pilot(self, has_cp_table: bool) -> None:
        """Call this before any other tree is grown. Without a cp table, folds may be pruned at any price."""
        inputs = self.job.inputs
        if inputs.shortcuts.following:
            p, n = inputs.data.x.shape
            self._pilot = new_pilot(p, n, int(inputs.data.levels.max()), inputs.bins.start.item(-1))
        plan = plan_for(self.job, is_exactness_needed=False) | {"is_pilot": True}
        nodes = self._grow(range(1), plan).nodes
        # ``is_doomed`` allows a price above alpha only if no split is forced.
        self.forecast = forecast_from(nodes, plan["alpha"], has_cp_table and not len(inputs.given.number))

    def _grow(
        self, trees: range, plan: dict[str, Any], reported: Ints = _NO_NODES, threads: int = 1
    ) -> Grown:
        workers = [self._take_worker() for _ in range(threads)]
        grown = _grow_in_shares(workers, self.job, plan, reported) if threads > 1 else None
        grown = grown or workers[0].grow(self.job, self.folds, trees, plan, reported)
        self._idle += workers
        return grown

    def _take_worker(self) -> Worker:
        try:
            return self._idle.pop()
        except IndexError:
            return Worker(self.job, self.job.n_rows, self._pilot, self.progress_flags)


def _does_pilot_pay(job: Job, folds: Folds) -> bool:
    """It saves work for folds, and for a main tree that sums each reported split again in R's order."""
    _, _, _, units, settings, _, shortcuts, _ = job.inputs
    is_possible = job.has_histograms and settings.cp >= DEEP_CP and settings.maxdepth > 0
    is_needed = len(folds.rows) > 0 or not shortcuts.figures_from_sums or not units.exact_masses
    return is_possible and is_needed and job.n_rows >= shortcuts.pilot_from


def _share_out(trees: range, workers: int, seconds_each: float) -> Iterator[range]:
    """Each batch costs some Python, so quick trees go several at a time. The last ones are the smallest."""
    most = int(LONG_SECONDS / 10 / (seconds_each + 1e-9)) + 1
    while trees:
        size = min(-(-len(trees) // workers), most)
        yield trees[:size]
        trees = trees[size:]


class Growth:
    """One fit's trees on their way. Ask for the main tree, if there is one, and then for the folds'."""

    def __init__(
        self, job: Job, folds: Folds, first_tree: int, exact_values: bool, n_jobs: int | None
    ) -> None:
        self._n_jobs = n_jobs
        self._largest = 0.0
        self._n_trees = len(folds.ratio) - first_tree
        self._start(Batches(job, folds, exact_values), first_tree)
        #: Whether it will surely end before a progress bar would appear.
        self.is_quick = not job.adviser and job.tree_seconds * self._n_trees < LONG_SECONDS / 10

    def _start(self, batches: Batches, first_tree: int) -> None:
        self._batches = batches
        # A user's functions need not be safe in threads. They run in the caller's, where Ctrl-C reaches them.
        self._seconds_each = 0.0 if batches.job.adviser else batches.job.tree_seconds
        self._grown = self._grow_all(batches, range(first_tree, len(batches.folds.ratio)))

    def _grow_all(self, batches: Batches, trees: range) -> Generator[Grown, None, None]:
        """The trees wait for the pilot, if there is one, but not for each other."""
        has_main_tree = 0 in trees
        if _does_pilot_pay(batches.job, batches.folds):
            run_tasks(batches.grow_pilot, [has_main_tree], seconds=self._seconds_each, n_jobs=1)
        seconds = self._seconds_each * len(trees)
        workers = count_jobs(self._n_jobs, seconds)
        tasks = [range(1)] * has_main_tree + [*_share_out(trees[has_main_tree:], workers, self._seconds_each)]
        inputs = batches.job.inputs
        is_alone = trees == range(1) and inputs.shortcuts.sharing and not len(inputs.given.number)
        threads = min(workers, _MOST_SHARES, int(seconds / _SECONDS_A_SHARE)) if is_alone else 1
        grow = functools.partial(batches, threads=max(threads, 1))
        yield from iterate_tasks(grow, tasks, seconds=seconds, n_jobs=self._n_jobs)

    def stop(self) -> None:
        self._batches.progress_flags[STOP] = 1
        self._grown.close()

    def share_done(self) -> float:
        return self._batches.progress_flags[SETTLED:].sum() / (self._batches.job.n_rows * self._n_trees)

    def _accept(self, grown: Grown) -> None:
        self._largest = max(self._largest, grown.plan["largest"])
        flags = self._batches.progress_flags
        flags[SETTLED + grown.trees.start : SETTLED + grown.trees.stop] = self._batches.job.n_rows

    def main_tree(self) -> Grown:
        grown = next(self._grown)
        batches = self._batches
        job = batches.job
        nodes = grown.nodes
        if len(batches.folds.rows):
            is_too_fine = (
                job.root.finest_fit > 0 and nodes["risk"][nodes["right"] == 0].sum() < job.root.finest_fit
            )
            # If the tree has no split, only the folds' roots are needed. A pilot would have told them so.
            if is_too_fine or (len(nodes) == 1 and not batches.forecast):
                self.stop()
                job = job.with_settings(maxdepth=0) if len(nodes) == 1 else job
                self._start(Batches(job, batches.folds, batches.exact_values or is_too_fine), 1)
        self._accept(grown)
        return grown

    def fold_trees(self, thresholds: Floats) -> Iterator[tuple[Grown, Rows, Ints]]:
        """The folds' trees in order, with their held-out rows and their nodes' openings at these thresholds.

        The thresholds descend, and are in the main tree's units of risk.

        R ignores an improvement that is tiny beside the largest one in any earlier tree, which a fold cannot
        know as it grows. Risks from sums can leave a decision too close to call, or mislead the pilot. All
        are rare, and then that fold is grown again with care.
        """
        folds = self._batches.folds
        forecast = self._batches.forecast
        is_misled = forecast is not None and thresholds[-1] < forecast.least_price
        thresholds = np.minimum(thresholds, _BEYOND_ALL)
        for batch in self._grown:
            waiting = [batch]
            while waiting:
                grown = waiting.pop()
                trees, plan = grown.trees, grown.plan
                ratios = folds.ratio[trees.start : trees.stop]
                opening, scaled, is_close = find_openings(grown.nodes, thresholds, ratios, plan["tolerance"])
                largest = max(self._largest, plan["largest"]) if len(trees) > 1 else self._largest
                if is_close or is_misled or plan["is_doubtful"] or could_be_noise(plan["smallest"], largest):
                    if len(trees) > 1:
                        # Each is judged alone, so that no result depends on how the trees were shared out.
                        waiting = self._grow_singly(self._batches, trees)[::-1]
                        continue
                    with_care = functools.partial(self._batches, largest=self._largest, is_careful=True)
                    [grown] = self._grow_singly(with_care, trees)
                    opening, scaled, _ = find_openings(grown.nodes, thresholds, ratios, 0.0)
                thresholds = scaled
                self._accept(grown)
                yield grown, _held_out_by(folds, trees), opening

    def _grow_singly(self, grow: Callable[[range], Grown], trees: range) -> list[Grown]:
        tasks = [range(tree, tree + 1) for tree in trees]
        return run_tasks(grow, tasks, seconds=self._seconds_each * len(trees), n_jobs=1)


@contextlib.contextmanager
def growing(
    job: Job,
    folds: Folds,
    *,
    with_main_tree: bool = True,
    exact_values: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = False,
) -> Generator[Growth, None, None]:
    """Start the trees, and stop any that are unfinished at the end.

    A fold's node values agree with R's to about twelve digits, and to the last bit with ``exact_values``.
    """
    growth = Growth(job, folds, 0 if with_main_tree else 1, exact_values, n_jobs)
    if progress is None and growth.is_quick:
        progress = False
    try:
        with progress_bar("rpart", growth.share_done, progress):
            yield growth
    finally:
        growth.stop()
