"""Running independent tasks: at once, on threads, or through joblib."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Work shorter than this is done at once, as starting threads would cost more than it saves.
THREAD_SECONDS = 0.002
#: joblib polls for results a hundred times a second, so it pays only for work longer than this.
_JOBLIB_SECONDS = 1.0


def count_jobs(n_jobs: int | None) -> int:
    """The number of workers. None follows ``joblib.parallel_config``, and else means every core."""
    import joblib

    if n_jobs is None:
        n_jobs = joblib.parallel.get_active_backend()[1] or -1
    return max(1, int(joblib.effective_n_jobs(n_jobs)))


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (n_jobs == 0 or not hasattr(n_jobs, "__index__")):
        raise ValueError(f"n_jobs must be a number of workers, or -1 for every core, not {n_jobs!r}.")


def _backend_chosen() -> bool:
    import joblib

    return (
        type(joblib.parallel.get_active_backend(prefer="threads")[0]) is not joblib.parallel.ThreadingBackend
    )


def iterate_tasks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    seconds: float,
    n_jobs: int | None,
    shared_memory: bool = False,
) -> Iterator[Result]:
    """Yield ``function(task)`` for each task in order. ``seconds`` estimates the whole work.

    Long work never runs in the calling thread, which therefore stays open to Ctrl-C.
    """
    if seconds < THREAD_SECONDS:
        yield from map(function, tasks)
        return

    import joblib

    workers = min(count_jobs(n_jobs), len(tasks))
    if workers > 1 and not shared_memory and (seconds > _JOBLIB_SECONDS or _backend_chosen()):
        # Kernels are compiled for writeable arrays, which joblib's memory maps are not.
        parallel = joblib.Parallel(workers, prefer="threads", return_as="generator", max_nbytes=None)
        yield from parallel(joblib.delayed(function)(task) for task in tasks)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(function, tasks)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run_tasks(function: Callable[[Task], Result], tasks: Sequence[Task], **how: Any) -> list[Result]:
    """``iterate_tasks`` as a list."""
    return list(iterate_tasks(function, tasks, **how))
