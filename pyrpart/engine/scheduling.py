"""Growing a tree and the trees of its folds in parallel, with the results that R gets in sequence."""

import contextlib
import functools
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.engine.batches import Grower, Grown
from pyrpart.engine.job import DEEP_CP, Job
from pyrpart.engine.pruning_path import find_openings
from pyrpart.engine.records import SETTLED, STOP, Folds
from pyrpart.engine.search.primary import could_be_noise
from pyrpart.kernels.progress import progress_bar
from pyrpart.kernels.threads import LONG_SECONDS, THREAD_SECONDS, count_jobs, iterate_tasks, run_tasks

#: Above the complexity of any split that is not forced, even when scaled for a fold.
_BEYOND_ALL = 1e300
#: In a smaller table most of the time goes into searching, which a pilot does not spare the other trees.
_FEWEST_ROWS_TO_PILOT = 2000


class HeldOut(NamedTuple):
    """Some folds' trees, with the rows that they held out."""

    grown: Grown
    rows: Rows
    #: By node: the first of the descending thresholds that keeps its split.
    opening: Ints


def _does_pilot_pay(job: Job, folds: Folds) -> bool:
    """It saves work for folds, and for a main tree that sums each reported split again in R's order."""
    _, bins, _, units, settings, _ = job.inputs
    is_possible = len(bins.var_of_column) > 0 and settings.cp >= DEEP_CP and settings.maxdepth > 0
    is_needed = len(folds.rows) > 0 or settings.exact_figures or not units.exact_masses
    return is_possible and is_needed and job.n_rows >= _FEWEST_ROWS_TO_PILOT


class Growth:
    """One fit's trees on their way. Ask for the main tree, if there is one, and then for the folds'."""

    def __init__(
        self, job: Job, folds: Folds, first_tree: int, exact_values: bool, n_jobs: int | None
    ) -> None:
        self._n_jobs = n_jobs
        self._largest = 0.0
        self._n_trees = len(folds.ratio) - first_tree
        # With folds, each thread has trees of its own to grow.
        is_alone = not len(folds.rows) and not job.adviser
        threads_a_tree = count_jobs(n_jobs, job.tree_seconds) if is_alone else 1
        self._start(Grower(job, folds, exact_values, threads_a_tree), first_tree)

    def _start(self, grower: Grower, first_tree: int) -> None:
        """The trees wait for the pilot, if there is one, but not for each other."""
        job = grower.job
        end = len(grower.folds.ratio)
        each = job.tree_seconds
        self._seconds = each * (end - first_tree)
        self._grower = grower
        if job.adviser:
            # Ctrl-C must not land in a callback, so even quick work goes to a thread.
            self._n_jobs = 1
            self._seconds += LONG_SECONDS
        # Each batch costs some Python, so quick trees go several at a time.
        size = end if self._seconds < THREAD_SECONDS else int(THREAD_SECONDS / (each or 1)) + 1
        tasks = [range(begin, min(begin + size, end)) for begin in range(1, end, size)]
        if first_tree == 0:
            tasks.insert(0, range(1))
        self._batches = self._grow_all(grower, tasks)

    def _grow_all(self, grower: Grower, tasks: list[range]) -> Generator[Grown, None, None]:
        if _does_pilot_pay(grower.job, grower.folds):
            run_tasks(grower.grow_pilot, [tasks[0].start == 0], seconds=grower.job.tree_seconds, n_jobs=1)
        yield from iterate_tasks(grower, tasks, seconds=self._seconds, n_jobs=self._n_jobs)

    @property
    def is_quick(self) -> bool:
        """Whether it will surely end before a progress bar would appear."""
        return self._seconds < LONG_SECONDS / 10

    def stop(self) -> None:
        self._grower.progress_flags[STOP] = 1
        self._batches.close()
        self._grower.release()

    def share_done(self) -> float:
        rows = self._grower.job.n_rows * self._n_trees
        return self._grower.progress_flags[SETTLED:].sum() / rows

    def _accept(self, grown: Grown) -> None:
        self._largest = max(self._largest, grown.largest)
        flags = self._grower.progress_flags
        flags[SETTLED + grown.trees.start : SETTLED + grown.trees.stop] = self._grower.job.n_rows

    def main_tree(self) -> Grown:
        grown = next(self._batches)
        grower = self._grower
        if len(grown.nodes) == 1 and len(grower.folds.rows) and not grower.forecast:
            # Only the folds' roots are needed. A pilot would have told them so.
            self.stop()
            self._start(
                Grower(grower.job.with_settings(maxdepth=0), grower.folds, grower.needs_exact_values), 1
            )
        self._accept(grown)
        return grown

    def fold_trees(self, thresholds: Floats) -> Iterator[HeldOut]:
        """The folds' trees in order, for these descending thresholds in the main tree's units of risk.

        R ignores an improvement that is tiny beside the largest one in any earlier tree, which a fold cannot
        know as it grows. Risks from sums can leave a decision too close to call, or mislead the pilot. All
        are rare, and then the batch is grown again with care.
        """
        folds = self._grower.folds
        forecast = self._grower.forecast
        is_misled = forecast is not None and thresholds[-1] < forecast.least_price
        thresholds = np.minimum(thresholds, _BEYOND_ALL)
        for grown in self._batches:
            ratios = folds.ratio[grown.trees.start : grown.trees.stop]
            opening, scaled, is_near = find_openings(grown.nodes, thresholds, ratios, grown.tolerance)
            is_noise = could_be_noise(grown.smallest, self._largest)
            if is_near or is_noise or is_misled or grown.is_doubtful:
                grown = self._grow_with_care(grown.trees)
                opening, scaled, _ = find_openings(grown.nodes, thresholds, ratios, 0.0)
            thresholds = scaled
            self._accept(grown)
            rows = folds.rows[folds.end[grown.trees.start - 1] : folds.end[grown.trees.stop - 1]]
            yield HeldOut(grown, rows, opening)

    def _grow_with_care(self, trees: range) -> Grown:
        again = functools.partial(self._grower, largest=self._largest, is_careful=True)
        [grown] = iterate_tasks(again, [trees], seconds=self._seconds, n_jobs=1)
        return grown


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
