"""Running independent tasks: at once, on threads, or on the joblib backend that the user has chosen."""

import functools
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Shorter work is done at once, as waking a thread would cost more than it saves.
THREAD_SECONDS = 0.0005
#: Longer work never runs in the calling thread, which therefore stays open to Ctrl-C. It also repays the
#: tenth of a second that importing joblib takes.
LONG_SECONDS = 0.2
#: Threads are started only as they are needed, so this limits nothing but mistakes.
_MOST_THREADS = 1024


@functools.cache
def thread_pool() -> ThreadPoolExecutor:
    """Its idle threads wait for the next fit, since starting one takes as long as a small tree does."""
    return ThreadPoolExecutor(_MOST_THREADS, "pyrpart")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=thread_pool.cache_clear)


@functools.cache
def _usable_cores() -> int:
    """joblib knows of a container's quota, but is slow to read it."""
    import joblib

    return int(joblib.cpu_count())


def _joblib_if_in_use(seconds: float) -> Any:
    """Until someone has imported joblib, no one has configured it."""
    if seconds > LONG_SECONDS:
        import joblib  # noqa: F401
    return sys.modules.get("joblib")


def count_jobs(n_jobs: int | None, seconds: float) -> int:
    """The workers for work of this length. None follows ``joblib.parallel_config``, or else is every core."""
    if seconds < THREAD_SECONDS:
        return 1
    joblib = _joblib_if_in_use(seconds)
    if joblib and n_jobs is None:
        n_jobs = joblib.parallel.get_active_backend()[1]
    if joblib and _chosen_backend(joblib):
        return max(1, int(joblib.effective_n_jobs(n_jobs or -1)))
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = _usable_cores() if joblib else os.cpu_count() or 1
    return max(1, cores + 1 + (n_jobs or -1))


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (n_jobs == 0 or not hasattr(n_jobs, "__index__")):
        raise ValueError(f"n_jobs must be a number of workers, or -1 for every core, not {n_jobs!r}.")


def _chosen_backend(joblib: Any) -> Any:
    """The backend that the user has chosen in place of threads, if any."""
    backend = joblib.parallel.get_active_backend(prefer="threads")[0]
    return None if type(backend) is joblib.parallel.ThreadingBackend else backend


def iterate_tasks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    seconds: float,
    n_jobs: int | None,
    shared_memory: bool = False,
) -> Generator[Result, None, None]:
    """Yield ``function(task)`` for each task in order. ``seconds`` estimates the whole work."""
    workers = min(count_jobs(n_jobs, seconds), len(tasks))
    joblib = _joblib_if_in_use(seconds)
    backend = workers > 1 and not shared_memory and joblib and _chosen_backend(joblib)
    if backend:
        form = "generator" if backend.supports_return_generator else "list"
        # Predictors are sorted on demand, which joblib's read-only memory maps would not allow.
        parallel = joblib.Parallel(workers, return_as=form, max_nbytes=None)
        yield from parallel(joblib.delayed(function)(task) for task in tasks)
    elif workers > 1 or seconds > LONG_SECONDS:
        yield from _on_threads(function, tasks, workers, caller_works=seconds <= LONG_SECONDS)
    else:
        yield from map(function, tasks)


def _on_threads(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int, caller_works: bool
) -> Generator[Result, None, None]:
    results: deque[Future[Result]] = deque(Future() for _ in tasks)
    waiting = deque(zip(tasks, results, strict=True))

    def do_next_task() -> bool:
        try:
            task, result = waiting.popleft()
        except IndexError:
            return False
        try:
            result.set_result(function(task))
        except Exception as error:
            result.set_exception(error)
        except BaseException as interruption:
            result.set_exception(interruption)
            raise
        return True

    def work() -> None:
        while do_next_task():
            pass

    try:
        for _ in range(workers - caller_works):
            thread_pool().submit(work)
        while results:
            while caller_works and not results[0].done() and do_next_task():
                pass
            yield results.popleft().result()
    finally:
        waiting.clear()


def run_tasks(function: Callable[[Task], Result], tasks: Sequence[Task], **how: Any) -> list[Result]:
    """``iterate_tasks`` as a list."""
    return list(iterate_tasks(function, tasks, **how))
