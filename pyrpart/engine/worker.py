"""One thread's workspace, with the Python that answers its grower's callbacks."""

import math
from collections.abc import Callable

import numpy as np

from pyrpart.common.arrays import Ints, Rows
from pyrpart.engine.callback import ADVISE, SORT, Callback, CallbackServer
from pyrpart.engine.job import Job
from pyrpart.engine.rows.lists import Place
from pyrpart.engine.workspace import new_workspace
from pyrpart.kernels.compiling import packed


class Worker:
    """It serves one call of the grower at a time."""

    def __init__(
        self, job: Job, pilot_rows: Rows, progress_flags: Ints, failures: list[BaseException]
    ) -> None:
        # A copy of its own, so that the grower learns of another thread's sort only after taking its lock.
        is_sorted = job.is_sorted.copy()
        size = job.inputs.data.x.shape[1] if job.adviser else 0
        rows = np.empty(size, np.uint32)
        answer = np.zeros((2, max(size, job.inputs.target.width) + 2))
        #: What answers an offer, or a collection, of a subtree. It is cleared after each call.
        self.subtree_handlers: dict[int, Callable[[Place], None]] = {}
        handlers = self.subtree_handlers

        # This refers to no worker, so that a worker's memory is freed at once, without the cycle collector.
        def respond(request: int, first: int, second: int) -> None:
            if request == SORT:
                job.sort(first)
                is_sorted[first] = True
            elif request == ADVISE and job.adviser:
                job.adviser(first, rows[:second], answer)
            else:
                handlers[request](Place(first, second))

        self._server = CallbackServer(respond, progress_flags, failures)
        callback = Callback(self._server.address, is_sorted, rows, answer)
        self.work = new_workspace(job.inputs, callback, progress_flags, pilot_rows)
        self.packed_work = packed(self.work)

    def begin(self, largest: float) -> None:
        """Start a call, after trees whose largest improvement was this."""
        self.work.outcome[0] = (largest, math.inf, False, False)
