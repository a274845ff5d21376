"""Growing a fit's tree again, many times: with seeds, in parallel, and showing progress."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pyrpart.common.arrays import Floats, FoldLabels
from pyrpart.common.errors import whole_number
from pyrpart.formula import ModelFrame
from pyrpart.kernels.progress import progress_bar
from pyrpart.kernels.threads import check_jobs, iterate_tasks
from pyrpart.methods.base import Method
from pyrpart.model.forcing import forced_part
from pyrpart.model.growing import grow_model
from pyrpart.model.model import Model
from pyrpart.rbase.random import Stream, stream_for

Task = TypeVar("Task")
Answer = TypeVar("Answer")

MAX_REPEATS = 100_000
_LARGEST_SEED = 2**31 - 1
#: For the draws behind default results, which must be the same every time and leave R's stream alone. Any
#: number would do that users are unlikely to give ``rpart``, whose folds would then be reused.
OWN_SEED = 19_840_101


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


def run_all(
    title: str,
    fit: Model,
    work: Callable[[Task], Answer],
    tasks: Sequence[Task],
    n_jobs: int | None = None,
    progress: bool | None = None,
    trees_each: int = 1,
) -> list[Answer]:
    """Each task's answer, in order. A task grows ``trees_each`` trees like the fit."""
    check_jobs(n_jobs)
    if not fit.splitter.is_compiled:
        n_jobs = 1  # A user's functions need be neither thread-safe nor picklable.
    # A rough guess, which only decides whether workers are worth starting.
    seconds = len(tasks) * trees_each * (3e-4 + 5e-8 * fit.tree.n.item(0) * len(fit.variables))
    answers: list[Answer] = []
    with progress_bar(title, lambda: len(answers) / len(tasks), progress):
        for answer in iterate_tasks(work, tasks, seconds=seconds, n_jobs=n_jobs):
            answers.append(answer)
    return answers


def draw_repeats(frame: ModelFrame, weights_are_counts: bool, seed: Seed) -> Floats:
    """A bootstrap sample, as the number that multiplies each row's weight. Groups are drawn whole."""
    if frame.groups is None and weights_are_counts and frame.weights is not None:
        # Each row stands for several, and it is those that are drawn. There may be too many to list.
        total = frame.weights.sum()
        drawn = np.random.default_rng(seed.number).multinomial(int(total), frame.weights / total)
        return drawn / np.maximum(frame.weights, 1)
    n_units = len(frame.index) if frame.groups is None else int(frame.groups.max()) + 1
    counts = np.bincount(seed.stream().positions(n_units, n_units, replace=True), minlength=n_units)
    return (counts if frame.groups is None else counts[frame.groups]).astype(np.float64)


def has_something_to_fit(method: Method, frame: ModelFrame) -> bool:
    """A resample may have missed every event, or every row that has any weight."""
    response = frame.response
    weights = frame.weights_or_ones
    if classes := method.classes:
        return bool((weights * classes.prior[response.values.astype(np.intp) - 1]).any())
    return bool(weights.any() and (response.kind != "surv" or (weights * response.values[:, -1]).any()))


def regrow(fit: Model, frame: ModelFrame, folds: FoldLabels | None = None, **settings: Any) -> Model:
    """The unpruned tree of these rows, with the fit's forced splits, and its settings but for those given."""
    is_own = fit.training is not None and frame is fit.training.frame
    return grow_model(
        Model,
        frame,
        fit.splitter if is_own else fit.splitter.for_rows(frame),
        replace(fit.control, xval=0, **settings),
        fit.cost,
        given=forced_part(fit),
        fold_labels=folds,
        n_jobs=1,
        progress=False,
        weights_are_counts=fit.weights_are_counts,
    )
