"""Growing one tree on several threads.

At a large split, the grower offers the right subtree to the other threads and goes on to the left one. When
it comes to the right child, it collects that subtree if another thread has taken it.

In R the right subtree depends on the left one in two ways: through its cap, and through the largest
improvement so far. The other thread works with the least that each can be, and notes whether that made any
difference. If it did, which is rare, the subtree is dropped and grown in its turn.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pyrpart.engine.callback import COLLECT, OFFER
from pyrpart.engine.growing.grower import grow_subtree
from pyrpart.engine.growing.pilot import NO_PILOT
from pyrpart.engine.growing.plan import Plan
from pyrpart.engine.growing.store import NODES, SIDES, SPLITS, Store, new_store
from pyrpart.engine.job import Job
from pyrpart.engine.records import STOP, Record
from pyrpart.engine.rows.lists import RIGHT_CHILD, Place
from pyrpart.engine.search.primary import could_be_noise
from pyrpart.engine.worker import Worker
from pyrpart.engine.workspace import Workspace
from pyrpart.kernels.threads import thread_pool


@dataclass(eq=False)
class _Offer:
    #: The offering grower leaves this node's part of its workspace alone until it collects.
    source: Workspace
    place: Place
    cap: float
    largest: float
    is_done: bool = False
    #: The subtree, if it was grown, with its root's open node and the outcome.
    grown: tuple[Store, Record, Record] | None = None


class Team:
    """The threads that grow one main tree. Use it as a context, around the leading thread's call."""

    def __init__(self, job: Job, plan: Plan, threads: int, new_worker: Callable[[], Worker]) -> None:
        self._job = job
        self._plan = plan
        self._threads = threads
        self._new_worker = new_worker
        self._idle: list[Worker] = []
        self._waiting: list[_Offer] = []
        self._changed = threading.Condition()
        self._is_over = False

    def __enter__(self) -> "Team":
        for _ in range(self._threads - 1):
            thread_pool().submit(self._work_until, lambda: self._is_over)
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()

    def lead(self, worker: Worker, store: Store, grow: Callable[[], bool]) -> bool:
        """Run a call of the grower, answering its offers."""
        work = worker.work
        offers: dict[Place, _Offer] = {}

        def offer(place: Place) -> None:
            cap = work.open_nodes[place.depth, RIGHT_CHILD]["complexity_cap"]
            offers[place] = _Offer(work, place, cap, work.outcome[0]["largest"])
            with self._changed:
                self._waiting.append(offers[place])
                self._changed.notify()

        def collect(place: Place) -> None:
            offered = offers.pop(place)
            self._take_back_or_await(offered)
            _graft(offered, store)

        worker.subtree_handlers.update({OFFER: offer, COLLECT: collect})
        try:
            return grow()
        finally:
            worker.subtree_handlers.clear()
            # A call that ends early must not leave another thread reading its workspace.
            for offered in offers.values():
                self._take_back_or_await(offered)

    def _take_back_or_await(self, offered: _Offer) -> None:
        with self._changed:
            if offered in self._waiting:
                self._waiting.remove(offered)
                return
        self._work_until(lambda: offered.is_done)

    def _work_until(self, is_finished: Callable[[], bool]) -> None:
        """Take the oldest offers, which are the largest."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: is_finished() or self._waiting)
                if is_finished():
                    return
                offered = self._waiting.pop(0)
            try:
                self._grow(offered)
            finally:
                with self._changed:
                    offered.is_done = True
                    self._changed.notify_all()

    def _grow(self, offered: _Offer) -> None:
        """If this fails, the subtree is left for the offering thread to grow."""
        inputs = self._job.inputs
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = self._new_worker()
        work = worker.work
        place = offered.place
        _copy_node(offered.source, work, place)
        root = work.open_nodes[place.depth, RIGHT_CHILD]
        root["complexity_cap"] = offered.cap
        worker.begin(offered.largest)
        store = new_store(inputs, is_main=True, trees=1, rows=0, scale=1)
        is_complete = self.lead(
            worker, store, lambda: grow_subtree(inputs, self._plan, place, work, NO_PILOT, store)
        )
        if is_complete and not work.progress_flags[STOP]:
            # The nodes' spans refer to the rows as this thread has arranged them.
            span = slice(root["begin"], root["end"])
            offered.source.lists.rows[span] = work.lists.rows[span]
            offered.source.approximate[work.approximate] = True
            offered.grown = store, root.copy(), work.outcome[0].copy()
        self._idle.append(worker)


def _copy_node(source: Workspace, work: Workspace, place: Place) -> None:
    """Make a right child open in another workspace, as if its ancestors had been split there."""
    at = place.depth, RIGHT_CHILD
    work.open_nodes[at] = source.open_nodes[at]
    work.open_values[at] = source.open_values[at]
    work.histograms.cells[at] = source.histograms.cells[at]
    work.histograms.total[at] = source.histograms.total[at]
    span = slice(work.open_nodes[at]["begin"], work.open_nodes[at]["end"])
    depths = place.depth + 1
    lists = work.lists
    lists.rows[span] = source.lists.rows[span]
    lists.side[:depths] = source.lists.side[:depths]
    lists.boundaries[:depths] = source.lists.boundaries[:depths]
    lists.division[:depths] = lists.counter[0] + 1 + np.arange(depths)
    lists.side_shows[:depths] = lists.division[:depths]
    lists.counter[0] += depths


def _graft(offered: _Offer, store: Store) -> None:
    """Append another thread's subtree to the store, if it is the one that would have been grown in turn."""
    if not offered.grown:
        return
    subtree, its_root, its_outcome = offered.grown
    work = offered.source
    depth = offered.place.depth
    root = work.open_nodes[depth, RIGHT_CHILD]
    outcome = work.outcome[0]
    if its_outcome["was_capped"] and root["complexity_cap"] != offered.cap:
        return
    if outcome["largest"] > offered.largest and could_be_noise(its_outcome["smallest"], outcome["largest"]):
        return
    begin = store.used.copy()
    end = begin + subtree.used
    if end[NODES] > len(store.nodes) or end[SPLITS] > len(store.splits) or end[SIDES] > len(store.sides):
        return

    nodes = subtree.nodes[: subtree.used[NODES]]
    nodes["parent"] += begin[NODES]
    nodes["parent"][0] = work.path[depth - 1]["node"]
    nodes["right"] += begin[NODES] * (nodes["right"] > 0)
    nodes["primary"] += begin[SPLITS]
    nodes["surrogate"] += begin[SPLITS]
    splits = subtree.splits[: subtree.used[SPLITS]]
    splits["start"] += begin[SIDES]
    store.nodes[begin[NODES] : end[NODES]] = nodes
    store.values[begin[NODES] : end[NODES]] = subtree.values[: len(nodes)]
    store.splits[begin[SPLITS] : end[SPLITS]] = splits
    store.sides[begin[SIDES] : end[SIDES]] = subtree.sides[: subtree.used[SIDES]]
    store.used[:] = end

    root["reported_risk"] = its_root["reported_risk"]
    root["reported_splits"] = its_root["reported_splits"]
    root["is_collected"] = True
    outcome["largest"] = max(outcome["largest"], its_outcome["largest"])
    outcome["smallest"] = min(outcome["smallest"], its_outcome["smallest"])
    outcome["was_capped"] |= its_outcome["was_capped"]
