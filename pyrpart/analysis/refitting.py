"""Growing a fit's tree again, many times: with seeds, in parallel, and showing progress."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Bools, Floats, FoldLabels, Ints
from pyrpart.common.errors import whole_number
from pyrpart.engine.cart.cp_sequence import nested_subtrees
from pyrpart.engine.quick_refits import QuickRefits
from pyrpart.engine.records import FORCED_SPLIT, NOTHING_GIVEN, Given
from pyrpart.formula import ModelFrame
from pyrpart.kernels.progress import progress_bar
from pyrpart.kernels.threads import check_jobs, iterate_tasks
from pyrpart.methods.base import Method
from pyrpart.model.control import DEFAULT, Control, read_folds
from pyrpart.model.cp_table import RULES
from pyrpart.model.forcing import forced_part
from pyrpart.model.growing import grow_model, quick_refit, quick_refits
from pyrpart.model.model import ForcedSplit, Model, Pruning
from pyrpart.model.pruning import prune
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


class Outline(NamedTuple):
    """A refit's shape, and nothing else. Nodes are in the order of ``Tree``."""

    #: The position of each node's parent, and -1 for the root.
    parent: Ints
    #: Whether the split that made each node was fixed in advance.
    is_given: Bools
    #: The position where each of the original rows ends, whether it was drawn or not.
    ends: Ints


@dataclass(frozen=True, eq=False)
class Procedure:
    """How a fit was made, to be followed on other rows or to another depth."""

    frame: ModelFrame
    method: Method
    control: Control
    cost: Floats
    #: The least complexity that its pruning left.
    pruned_at: float
    given: Given
    weights_are_counts: bool
    #: How its size was chosen. A snip cannot be repeated on another tree, so it counts as a limit on size.
    prunings: tuple[Pruning, ...]
    #: The fit's own, on which a rule such as ``"1se"`` chooses again.
    folds: FoldLabels | None

    @classmethod
    def of(cls, fit: Model, feature: str) -> Self:
        training = fit.require_training(feature)
        prunings = tuple(
            edit if isinstance(edit, Pruning) else fit.as_pruned("nsplit", -math.inf)
            for edit in fit.edits
            if not isinstance(edit, ForcedSplit)
        )
        control = replace(fit.control, xval=0)
        return cls(
            training.frame,
            fit.splitter,
            control,
            fit.cost,
            fit.pruning_cp,
            forced_part(fit),
            fit.weights_are_counts,
            prunings,
            training.folds,
        )

    @property
    def seconds(self) -> float:
        """A rough guess at the time that ``grow`` takes."""
        return 3e-4 + 5e-8 * self.frame.x.size

    @property
    def n_fixed(self) -> int:
        """How many splits every refit keeps just as they are."""
        return len(fixed_nodes(self.given))

    def _grown(self, folds: FoldLabels | None = None) -> Model:
        return grow_model(
            Model,
            self.frame,
            self.method,
            self.control,
            self.cost,
            given=self.given,
            fold_labels=folds,
            n_jobs=1,
            progress=False,
            weights_are_counts=self.weights_are_counts,
        )

    def grow(self) -> Model:
        """The tree, pruned at the fit's complexity."""
        fit = self._grown()
        return prune(fit, self.pruned_at) if self.pruned_at > -math.inf else fit

    def refit(self, rows: Ints) -> Model:
        """The tree of these rows, grown and pruned by the fit's rules. ``"1se"`` chooses its size anew."""
        frame = self.frame.take(rows)
        folds = None
        if self.folds is not None and any(each.rule in RULES for each in self.prunings):
            codes = pd.factorize(self.folds[rows])[0]
            has_two_folds = len(np.unique(codes[frame.weights_or_ones > 0])) > 1
            folds = codes.astype(np.int64) + 1 if has_two_folds else None
        fit = replace(self, frame=frame, method=self.method.for_rows(frame))._grown(folds)
        for each in self.prunings:
            if each.rule == "cp":
                fit = prune(fit, each.cp)
            elif each.rule in RULES and folds is not None:
                table = fit.grown_cp_table
                fit = prune(fit, float(table.cp[table.choose_row(each.rule)]))
            else:
                fit = _no_larger(fit, each.nsplit)
        return fit

    def resampled(self, repeats: Floats) -> Self:
        """The procedure on the bootstrap sample that ``draw_repeats`` gave."""
        if self.frame.groups is None and self.weights_are_counts:
            drawn = np.flatnonzero(repeats)
            counts = np.round(self.frame.weights_or_ones * repeats)[drawn]
            return replace(self, frame=replace(self.frame.take(drawn), weights=counts))
        return replace(self, frame=self.frame.take(np.arange(len(repeats)).repeat(repeats.astype(np.int64))))

    @property
    def has_something_to_fit(self) -> bool:
        """A resample may have missed every event, or every row that has any weight."""
        response = self.frame.response
        weights = self.frame.weights_or_ones
        if classes := self.method.classes:
            return bool((weights * classes.prior[response.values.astype(np.intp) - 1]).any())
        return bool(weights.any() and (response.kind != "surv" or (weights * response.values[:, -1]).any()))

    @cached_property
    def _prepared(self) -> dict[int | None, QuickRefits]:
        """By the depth of ``gains``, and None for ``outline``."""
        return {}

    def _refits(self, depth: int | None) -> QuickRefits:
        if depth not in self._prepared:
            if depth is None:
                control, given = replace(self.control, cp=max(self.control.cp, self.pruned_at)), self.given
            else:
                control, given = replace(self.control, cp=0.0, maxdepth=depth), NOTHING_GIVEN
            self._prepared[depth] = quick_refits(self.frame, self.method, control, self.cost, given)
        return self._prepared[depth]

    def outline(self, repeats: Floats, most_splits: int) -> Outline:
        """The tree of a bootstrap sample, pruned to at most this many splits.

        The method keeps its priors and its baseline hazard.
        """
        drawn = replace(self, frame=replace(self.frame, weights=self.frame.weights_or_ones * repeats))
        if not drawn.has_something_to_fit:
            return Outline(np.array([-1]), np.array([False]), np.zeros(len(repeats), np.int64))
        if self.frame.groups is None and self.weights_are_counts:
            frame, counts = replace(self.frame, weights=np.round(drawn.frame.weights_or_ones)), None
        else:
            frame, counts = self.frame, repeats.astype(np.int64)
        nodes, ends = quick_refit(self._refits(None), frame, self.method, counts).pruned(most_splits)
        is_given = (nodes["number"][:, None] // 2 == fixed_nodes(self.given)).any(axis=1)
        return Outline(nodes["parent"], is_given, ends.astype(np.int64))

    def gains(self, donors: Ints, with_weights: bool, depth: int) -> Floats:
        """The share of the risk that 1, 2, ... splits remove, when each row has its donor's outcome.

        The tree is at most this deep, has no forced split, and does not stop for ``cp``.
        """
        frame = self.frame
        shuffled = replace(
            frame,
            response=frame.response.take(donors),
            offset=None if frame.offset is None else frame.offset[donors],
            weights=frame.weights[donors] if with_weights and frame.weights is not None else frame.weights,
        )
        sizes = np.arange(1, 2**depth)
        if not replace(self, frame=shuffled).has_something_to_fit:
            return np.zeros(len(sizes))
        nodes, _ = quick_refit(self._refits(depth), shuffled, self.method, None)
        _, nsplit, risk = nested_subtrees(nodes, 0.0)
        return np.interp(sizes, nsplit, 1 - risk / risk[0]) if risk[0] > 0 else np.zeros(len(sizes))


def fixed_nodes(given: Given) -> Ints:
    """The numbers of the nodes whose very split every refit keeps."""
    return given.number[given.kind == FORCED_SPLIT]


def _no_larger(fit: Model, most_splits: int) -> Model:
    """Forced splits stay, even if they are more."""
    return prune(fit, nsplit=max(most_splits, fit.subtrees.nsplit.item(0)))
