"""Getting ready to grow: the work that all of a fit's trees share."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pyrpart.common.arrays import Floats, Ints, Rows
from pyrpart.common.caching import cached_property
from pyrpart.engine.criteria.interface import CRITERIA, has_classes
from pyrpart.engine.criteria.tweedie_deviance import without_offsets
from pyrpart.engine.criteria.user_written import EVALUATE, Adviser
from pyrpart.engine.histograms.binning import (
    Bins,
    bin_by_quantiles,
    bin_by_value,
    lay_out_bins,
    new_bins,
    no_bins,
)
from pyrpart.engine.histograms.cells import NO_UNITS, RootRisk, Units, survey
from pyrpart.engine.nodes.running_sums import EXACT_LEVELS
from pyrpart.engine.nodes.sorting import sort_predictors
from pyrpart.engine.nodes.workspace import Inputs
from pyrpart.engine.records import NOTHING_GIVEN, TWEEDIE, UNSORTED, Given, Predictors, Settings, Target
from pyrpart.engine.shortcuts.close_calls import SMALL_TABLE
from pyrpart.engine.shortcuts.switches import NEVER, Shortcuts, shortcuts_in_force
from pyrpart.kernels.compiling import packed, readable
from pyrpart.kernels.threads import run_tasks

#: Below this ``cp`` a tree is mostly small nodes, full of ties, which need every predictor's sorted list
#: anyway. It settles only how fast a tree grows, never which, unless two Tweedie splits tie but for rounding.
DEEP_CP = 1e-4
#: The most values that one task bins or sorts, unless one predictor has more: half a millisecond's work.
_VALUES_A_TASK = 1 << 16


@dataclass(frozen=True, eq=False)
class Job:
    """All that the engine needs, for any folds."""

    inputs: Inputs
    root: RootRisk
    adviser: Adviser | None

    def sort(self, var: int) -> None:
        """See that a predictor's order is ready."""
        if self.inputs.data.length[var] == UNSORTED:
            sort_predictors(self.inputs.data, self.inputs.target.weight, np.array([var], np.int64), NEVER)

    def with_inputs(self, **changes: Any) -> Self:
        return replace(self, inputs=self.inputs._replace(**changes))

    def with_settings(self, **changes: Any) -> Self:
        return self.with_inputs(settings=self.inputs.settings._replace(**changes))

    def with_target(self, target: Target, adviser: Adviser | None = None, rows: Rows | None = None) -> "Job":
        """The same bins and sorted lists for a like target, whose root has these rows or else all."""
        target = _readable_target(target)
        rows = np.arange(self.n_rows, dtype=np.uint32) if rows is None else rows
        root, units = _assess_root(target, adviser, rows, self.has_histograms)
        bins = no_bins(len(self.inputs.data.x)) if units is NO_UNITS else self.inputs.bins
        return Job(self.inputs._replace(bins=bins, target=target, units=units), root, adviser)

    @property
    def n_rows(self) -> int:
        return self.inputs.data.x.shape[1]

    @property
    def has_histograms(self) -> bool:
        return len(self.inputs.bins.var_of_column) > 0

    @property
    def has_rough_figures(self) -> bool:
        """Whether the main tree's improvements and agreements could differ from R's in their last bits."""
        return self.has_histograms and self.n_rows >= SMALL_TABLE

    @cached_property
    def packed_inputs(self) -> Inputs:
        return packed(self.inputs)

    def __getstate__(self) -> dict[str, Any]:
        """Another thread may be sorting. The lengths are read first, so any list that they show is whole."""
        data = self.inputs.data
        inputs = self.inputs._replace(data=data._replace(length=data.length.copy()))
        return {"inputs": inputs, "root": self.root, "adviser": self.adviser}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: owned(value) for name, value in state.items()})

    @cached_property
    def tree_seconds(self) -> float:
        """A rough guess at the time that one tree takes."""
        data, bins, target, _, settings, _, _, _ = self.inputs
        p, n = data.x.shape
        depth = min(settings.maxdepth, max(1, (n // settings.minsplit).bit_length()))
        if settings.cp >= 0.001:
            depth = min(depth, 6)
        # A summed predictor takes about a fifth of the time of a sorted one, except in a deep tree.
        summed = len(bins.var_of_column) if _finest_share(settings) >= DEEP_CP else 0
        nodes = min(n / settings.minsplit, 1 / _finest_share(settings))
        seconds = 2e-9 * n * (p - 0.8 * summed + 1) * depth + 2e-7 * (p + 5) * nodes
        channels = len(target.altered_prior)
        if channels > 2:
            subsets = np.exp2(np.minimum(data.levels, min(n, EXACT_LEVELS))).sum()
            seconds += channels * (seconds / 10 + 5e-9 * depth * subsets)
        return seconds


def owned(value: Any) -> Any:
    """The value, with any array in it copied that is misaligned or read-only, as a cluster can deliver it."""
    if isinstance(value, np.ndarray):
        return value if value.flags.carray else value.copy()
    return type(value)(*map(owned, value)) if isinstance(value, tuple) else value


def prepare(
    x: Floats,
    levels: Ints,
    cost: Floats,
    target: Target,
    settings: Settings,
    adviser: Adviser | None = None,
    given: Given = NOTHING_GIVEN,
    n_jobs: int | None = None,
) -> Job:
    """Survey the response, and bin or sort each predictor."""
    target = _readable_target(target)
    p, n = x.shape
    data = Predictors(
        readable(x, np.float64),
        levels,
        readable(cost, np.float64),
        order=np.empty((p + 1, n), np.uint32),
        length=np.array([UNSORTED] * (p + 1), np.int64),
        tied=np.zeros(p, np.bool_),
    )
    shortcuts = shortcuts_in_force()
    bins = new_bins(data) if n >= shortcuts.histograms_from and not adviser else None

    step = math.ceil(p / math.ceil(x.size / _VALUES_A_TASK))
    arrange = functools.partial(_arrange, data, target, settings, shortcuts, bins)
    tasks: list[Callable[[], Any]] = [
        functools.partial(arrange, np.arange(first, min(first + step, p))) for first in range(0, p, step)
    ]
    # The first predictor takes longest, if it is sorted, and so it starts first.
    rows = np.arange(n, dtype=np.uint32)
    tasks.insert(1, functools.partial(_assess_root, target, adviser, rows, bins is not None))
    seconds = 8e-9 * (x.size + 2 * n)
    root, units = run_tasks(operator.call, tasks, seconds=seconds, n_jobs=n_jobs, shared_memory=True)[1]

    if bins and len(target.exposure) and 2 * np.count_nonzero(bins.by_quantiles) > p:
        # A rate's bounds on wide bins are loose. They pay only beside predictors that are summed anyway.
        bins.n_bins[bins.by_quantiles] = 0
        bins.by_quantiles[:] = False
    if bins and units is not NO_UNITS:
        bins = lay_out_bins(bins, units.width, n, _finest_share(settings))
    else:
        bins = no_bins(p)
    return Job(Inputs(data, bins, target, units, settings, given, shortcuts), root, adviser)


def _readable_target(target: Target) -> Target:
    """The target as the kernels take it."""
    if target.criterion not in CRITERIA:
        raise ValueError(f"The engine has no criterion {target.criterion!r}.")
    fields: list[Any] = [readable(each, np.float64) if type(each) is np.ndarray else each for each in target]
    return without_offsets(Target(*fields)) if target.criterion == TWEEDIE else Target(*fields)


def _finest_share(settings: Settings) -> float:
    """About one over the number of nodes that a tree will search, as ``cp`` or ``maxdepth`` limits it."""
    return max(settings.cp, 0.5**settings.maxdepth)


def _arrange(
    data: Predictors,
    target: Target,
    settings: Settings,
    shortcuts: Shortcuts,
    bins: Bins | None,
    variables: Ints,
) -> None:
    """Bin these predictors, and sort those whose order is sure to be needed."""
    if not bins:
        sort_predictors(data, target.weight, variables, shortcuts.radix_sort_from)
        return
    bin_by_value(data, bins, variables)
    is_unbinned = bins.n_bins[variables] == 0
    is_deep = _finest_share(settings) < DEEP_CP
    is_needed = is_unbinned | (is_deep or not shortcuts.deferred_sorting)
    # Risks are summed in the first predictor's order, unless they come from counts of classes.
    is_needed[0] |= variables[0] == 0 and (len(target.weight) > 0 or not has_classes(target))
    if is_needed.any():
        sort_predictors(data, target.weight, variables[is_needed], shortcuts.radix_sort_from)
    # With three or more classes each strays on its own inside a wide bin, so the bounds rule out little.
    if data.x.shape[1] >= shortcuts.quantile_bins_from and len(target.altered_prior) <= 2 and not is_deep:
        bin_by_quantiles(data, bins, variables[is_unbinned & (data.levels[variables] == 0)])


def _assess_root(
    target: Target, adviser: Adviser | None, rows: Rows, for_sums: bool
) -> tuple[RootRisk, Units]:
    if not adviser:
        return survey(target, rows, for_sums)
    answer = np.zeros((2, target.width + 2))
    adviser(EVALUATE, rows, answer)
    return RootRisk(answer.item(0, 0)), NO_UNITS
