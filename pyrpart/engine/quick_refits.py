"""Growing a fit's tree again for a resample or another response, from the fit's own bins and sorted lists.

Such a tree is grown as a fold is, with the rows that were not drawn held out. It has no counterpart in R, so
a near tie is settled by the sums alone. Those are integers, and the same with any number of threads.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pyrpart.common.arrays import Ints, Rows
from pyrpart.engine.criteria.user_written import Adviser
from pyrpart.engine.job import Job
from pyrpart.engine.records import SETTLED, Folds, Nodes, Target
from pyrpart.engine.scheduling import Worker, plan_for
from pyrpart.engine.shortcuts.pilot import NO_PILOT


class QuickTree(NamedTuple):
    nodes: Nodes
    #: The position where each of the original rows ends, whether it was drawn or not.
    ends: Rows

    def pruned(self, most_splits: int) -> "QuickTree":
        """The largest nested subtree with at most this many splits, unless more than that are forced."""
        complexity = self.nodes["complexity"]
        is_inner = self.nodes["right"] > 0
        if np.count_nonzero(is_inner) <= most_splits:
            return self
        price = np.sort(complexity[is_inner])[-1 - most_splits]
        is_inner &= (complexity > price) | (complexity == math.inf)
        is_kept = is_inner[self.nodes["parent"]]
        is_kept[0] = True
        # Depth first, the last node to be kept before a dropped one is the leaf that takes its rows.
        position = is_kept.cumsum() - 1
        nodes = self.nodes[is_kept]
        nodes["parent"][1:] = position[nodes["parent"][1:]]
        nodes["right"] = position[nodes["right"]] * is_inner[is_kept]
        return QuickTree(nodes, position.astype(np.uint32).take(self.ends))


class QuickRefits:
    """Any number of threads may use it at once. The job must give every row some weight."""

    def __init__(self, job: Job) -> None:
        # A row that is drawn twice ties with itself.
        self.job = job.with_inputs(data=job.inputs.data._replace(tied=np.ones_like(job.inputs.data.tied)))
        self._idle: list[Worker] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return QuickRefits, (self.job,)

    def grow(self, counts: Ints, target: Target, adviser: Adviser | None = None) -> QuickTree:
        """Each row counts as that many rows. ``target`` is like the job's, and has weights if that has."""
        if len(target.weight):
            counts = counts * (target.weight > 0)
        n = self.job.n_rows
        rows = np.arange(n, dtype=np.uint32)
        drawn = rows.repeat(counts)
        folds = Folds(rows[counts == 0], np.array([0, n - np.count_nonzero(counts)], np.int64), np.ones(2))
        job = self.job.with_target(target, adviser, drawn)
        units = job.inputs.units._replace(exact_amounts=job.has_histograms, exact_masses=job.has_histograms)
        job = job.with_inputs(units=units, counts=counts.astype(np.uint32))
        plan = plan_for(job, is_exactness_needed=False) | {"risks_from_sums": True, "tolerance": 0.0}

        room = len(drawn) + len(folds.rows)
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = None
        if worker is None or worker.room < room:
            # A bootstrap sample and the rows that it missed come to 1.37 times the rows.
            sized = Job(self.job.inputs, job.root, adviser)
            worker = Worker(sized, max(room, 3 * n // 2), NO_PILOT, np.zeros(SETTLED + 2, np.int64))
        grown = worker.grow(job, folds, range(1, 2), plan)
        if not adviser:
            self._idle.append(worker)
        return QuickTree(grown.nodes, grown.ends)
