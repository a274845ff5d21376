"""Growing a fit's tree again, many times: with seeds, in parallel, and showing progress."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

from pyrpart.common.arrays import Floats
from pyrpart.common.checks import whole_number
from pyrpart.engine.records import Given
from pyrpart.formula import ModelFrame
from pyrpart.kernels.progress import progress_bar
from pyrpart.kernels.threads import check_jobs, iterate_tasks
from pyrpart.methods.base import Method
from pyrpart.model.control import DEFAULT, Control, read_folds
from pyrpart.model.given_splits import forced_part
from pyrpart.model.growing import grow_model
from pyrpart.model.model import Model
from pyrpart.model.pruning import prune
from pyrpart.rbase.random import Stream, stream_for

Task = TypeVar("Task")
Answer = TypeVar("Answer")

MAX_REPEATS = 100_000
_LARGEST_SEED = 2**31 - 1


class Seed(NamedTuple):
    """All that a worker in another process needs to make one repeat's draws."""

    number: int
    sample_kind: str

    def stream(self) -> Stream:
        return Stream(self.number, self.sample_kind)


def draw_seeds(argument: str, count: Any, seed: int | None) -> list[Seed]:
    """R's ``sample(.Machine$integer.max, count, replace = TRUE)``."""
    count = whole_number(argument, count, (1, MAX_REPEATS))
    stream = stream_for(seed)
    numbers = stream.positions(_LARGEST_SEED, count, replace=True) + 1
    return [Seed(number, stream.sample_kind) for number in numbers.tolist()]


def chosen_folds(fit: Model, xval: Any) -> int | tuple[Any, ...]:
    """``xval``, or else the fit's own, or else the default if the fit was not cross-validated."""
    if xval is None:
        return DEFAULT.xval if fit.control.xval in (0, 1) else fit.control.xval
    return read_folds(xval)


def usable_jobs(fit: Model, n_jobs: int | None) -> int | None:
    """A user's functions need be neither thread-safe nor picklable, so they get one worker."""
    check_jobs(n_jobs)
    return n_jobs if fit.splitter.is_compiled else 1


def run_all(
    title: str,
    work: Callable[[Task], Answer],
    tasks: Sequence[Task],
    seconds_each: float,
    n_jobs: int | None,
    progress: bool | None,
) -> list[Answer]:
    """Each task's answer, in order."""
    check_jobs(n_jobs)
    answers: list[Answer] = []
    with progress_bar(title, lambda: len(answers) / len(tasks), progress):
        for answer in iterate_tasks(work, tasks, seconds=seconds_each * len(tasks), n_jobs=n_jobs):
            answers.append(answer)
    return answers


@dataclass(frozen=True, eq=False)
class Procedure:
    """How a fit was made, to be followed on other rows or to another depth."""

    frame: ModelFrame
    method: Method
    control: Control
    cost: Floats
    pruned_at: float
    given: Given

    @classmethod
    def of(cls, fit: Model, feature: str) -> Self:
        frame = fit.require_training(feature).frame
        return cls(
            frame, fit.splitter, replace(fit.control, xval=0), fit.cost, fit.pruning_cp, forced_part(fit)
        )

    @property
    def seconds(self) -> float:
        """A rough guess at the time that ``grow`` takes."""
        return 3e-4 + 5e-8 * self.frame.x.size

    def grow(self) -> Model:
        fit = grow_model(
            Model,
            self.frame,
            self.method,
            self.control,
            self.cost,
            given=self.given,
            n_jobs=1,
            progress=False,
        )
        return prune(fit, self.pruned_at) if self.pruned_at > -math.inf else fit
