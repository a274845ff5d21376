"""Running independent tasks: at once, on threads, or on the joblib backend that the user has chosen."""

import contextlib
import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Shorter work is done at once, as waking a thread would cost more than it saves.
THREAD_SECONDS = 0.0005
#: Longer work never runs in the main thread, which therefore stays open to Ctrl-C. It also repays the tenth
#: of a second that importing joblib takes.
LONG_SECONDS = 0.2
#: On Windows, Ctrl-C cannot break a wait, so waits are no longer than this.
_WAIT_SECONDS = 0.1

#: The inboxes of the threads that wait for work, since starting one takes as long as a small tree does.
#: This is not ``concurrent.futures``, whose locks are taken in Python code. Ctrl-C can leave one of those
#: held, and then the next fit, or Python's exit, waits for ever. A ``SimpleQueue`` acts in a single step.
_idle: list[SimpleQueue[Callable[[], None]]] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)


def _hand_over(work: Callable[[], None]) -> bool:
    """Have another thread do this. False if none can be started, as when Python is shutting down."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        try:
            threading.Thread(target=_serve, args=[inbox], name="pyrpart", daemon=True).start()
        except RuntimeError:
            return False
    inbox.put(work)
    return True


@functools.cache
def _usable_cores() -> int:
    """joblib knows of a container's quota, but is slow to read it."""
    import joblib

    return int(joblib.cpu_count())


def _joblib_if_in_use(seconds: float) -> Any:
    """Until someone has imported joblib, no one has configured it. Once the main thread ends, no one can."""
    if seconds > LONG_SECONDS and threading.main_thread().is_alive():
        import joblib  # noqa: F401
    return sys.modules.get("joblib")


def count_jobs(n_jobs: int | None, seconds: float) -> int:
    """The workers for work of this length. None follows ``joblib.parallel_config``, or else is every core."""
    if seconds < THREAD_SECONDS or n_jobs == 1:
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
    joblib: Any = workers > 1 and not shared_memory and _joblib_if_in_use(seconds)
    backend = joblib and _chosen_backend(joblib)
    caller_works = seconds <= LONG_SECONDS or threading.current_thread() is not threading.main_thread()
    if backend:
        form = "generator" if backend.supports_return_generator else "list"
        # Predictors are sorted on demand, which joblib's read-only memory maps would not allow.
        parallel = joblib.Parallel(workers, return_as=form, max_nbytes=None)
        yield from parallel(joblib.delayed(function)(task) for task in tasks)
    elif workers > 1 or not caller_works:
        yield from _on_threads(function, tasks, workers, caller_works)
    else:
        yield from map(function, tasks)


def _on_threads(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int, caller_works: bool
) -> Generator[Result, None, None]:
    waiting = deque(enumerate(tasks))
    #: Each task's place, with its result or else its error.
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()

    def do_next_task(errors: type[BaseException]) -> bool:
        try:
            place, task = waiting.popleft()
        except IndexError:
            return False
        try:
            finished.put((place, function(task), None))
        except errors as error:
            finished.put((place, None, error))
        return True

    def work() -> None:
        while do_next_task(BaseException):
            pass

    try:
        helpers = sum(_hand_over(work) for _ in range(workers - caller_works))
        early = {}
        for wanted in range(len(tasks)):
            while wanted not in early:
                # In the caller's own task, Ctrl-C is raised at once.
                if (caller_works or not helpers) and finished.empty():
                    do_next_task(Exception)
                with contextlib.suppress(Empty):
                    place, result, error = finished.get(timeout=_WAIT_SECONDS)
                    early[place] = result, error
            result, error = early.pop(wanted)
            if error is not None:
                raise error
            yield result
    finally:
        waiting.clear()


def run_tasks(function: Callable[[Task], Result], tasks: Sequence[Task], **how: Any) -> list[Result]:
    """``iterate_tasks`` as a list."""
    return list(iterate_tasks(function, tasks, **how))
