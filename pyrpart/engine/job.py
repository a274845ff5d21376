"""Getting ready to grow: the work that all of a fit's trees share."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.engine.callback import EVALUATE, Adviser
from pyrpart.engine.criteria.classes import has_classes
from pyrpart.engine.criteria.interface import CRITERIA
from pyrpart.engine.criteria.terms import Shrinkage
from pyrpart.engine.criteria.tweedie import without_offsets
from pyrpart.engine.records import NOTHING_GIVEN, TWEEDIE, USER, Given, Predictors, Settings, Target
from pyrpart.engine.rows.ordering import sort_predictors
from pyrpart.engine.search.groups import EXACT_LEVELS
from pyrpart.engine.search.reporting import SMALL_TABLE
from pyrpart.engine.sums.binning import Binning, bin_by_value, can_pool, lay_out_bins, new_binning, pool
from pyrpart.engine.sums.bins import no_bins
from pyrpart.engine.sums.survey import NO_UNITS, Root, survey
from pyrpart.engine.workspace import Inputs
from pyrpart.kernels.compiling import readable
from pyrpart.kernels.threads import run_tasks

# These settle only how fast a tree grows, never which tree, unless two Tweedie splits tie but for rounding.
#: With fewer rows, sorted lists alone are as quick as sums.
FEWEST_ROWS_TO_SUM = 256
#: With fewer rows, sorting every predictor at once is quicker than calling back for those that are needed.
FEWEST_ROWS_TO_DEFER = 2000
#: Below this ``cp`` a tree is mostly small nodes, full of ties, which need every predictor's sorted list
#: anyway.
DEEP_CP = 1e-4
#: The values that one task bins or sorts, about a tenth of a millisecond's work.
_VALUES_A_TASK = 1 << 15

#: A predictor is sorted by one thread while the others that need it wait. Predictors share these in turn.
_SORTING_LOCKS = [threading.Lock() for _ in range(64)]


@dataclass(frozen=True, eq=False)
class Job:
    """All that the engine needs, for any folds."""

    inputs: Inputs
    root: Root
    adviser: Adviser | None
    #: By predictor.
    is_sorted: Bools

    def sort(self, var: int) -> None:
        """See that a predictor's order is ready."""
        with _SORTING_LOCKS[var % len(_SORTING_LOCKS)]:
            if not self.is_sorted[var]:
                sort_predictors(self.inputs.data, self.inputs.target.weight, np.array([var], np.int64))
                self.is_sorted[var] = True

    def with_settings(self, **changes: Any) -> Self:
        settings = self.inputs.settings._replace(**changes)
        return replace(self, inputs=self.inputs._replace(settings=settings))

    @property
    def n_rows(self) -> int:
        return self.inputs.data.x.shape[1]

    @property
    def has_rough_figures(self) -> bool:
        """Whether the main tree's improvements and agreements could differ from R's in their last bits."""
        return len(self.inputs.bins.var_of_column) > 0 and self.n_rows >= SMALL_TABLE

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A cluster can deliver arrays that are read-only or misaligned."""
        vars(self).update({name: _own(value) for name, value in state.items()})

    @functools.cached_property
    def tree_seconds(self) -> float:
        """A rough guess at the time that one tree takes."""
        data, bins, target, _, settings, _ = self.inputs
        p, n = data.x.shape
        depth = min(settings.maxdepth, max(1, (n // settings.minsplit).bit_length()))
        if settings.cp >= 0.001:
            depth = min(depth, 6)
        # A summed predictor takes about a fifth of the time of a sorted one, except in a deep tree.
        summed = len(bins.var_of_column) if _finest_share(settings) >= DEEP_CP else 0
        seconds = 2e-9 * (n + 10) * (p - 0.8 * summed + 1) * depth
        channels = len(target.altered_prior)
        if channels > 2:
            subsets = np.exp2(np.minimum(data.levels, min(n, EXACT_LEVELS))).sum()
            seconds += channels * (seconds / 10 + 5e-9 * depth * subsets)
        return seconds


def _own(value: Any) -> Any:
    """The value, with any array in it copied unless it is contiguous, aligned and writeable."""
    if isinstance(value, np.ndarray):
        return np.require(value, requirements=["C", "A", "W"])
    return type(value)(*map(_own, value)) if isinstance(value, tuple) else value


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
    if target.criterion not in CRITERIA:
        raise ValueError(f"The engine has no criterion {target.criterion!r}.")
    fields: list[Any] = [readable(each, np.float64) if type(each) is np.ndarray else each for each in target]
    target = Target(*fields)
    x = readable(x, np.float64)
    cost = readable(cost, np.float64)
    if target.criterion == TWEEDIE:
        target = without_offsets(target)
    p, n = x.shape
    orders = np.empty((p + 1, n), np.uint32)
    data = Predictors(x, levels, cost, orders, np.empty(p + 1, np.int64), np.zeros(p, np.bool_))
    is_sorted = np.zeros(p, np.bool_)
    binning = new_binning(data) if n >= FEWEST_ROWS_TO_SUM and target.criterion != USER else None

    def look_at_response() -> Any:
        return (_user_root(adviser, target, n), NO_UNITS) if adviser else survey(target, binning is not None)

    step = max(1, _VALUES_A_TASK // n)
    batches = [np.arange(first, min(first + step, p)) for first in range(0, p, step)]
    arrange = functools.partial(_arrange, data, target, settings, binning, is_sorted)
    tasks: list[Callable[[], Any]] = [functools.partial(arrange, batch) for batch in batches]
    # The first predictor takes longest, if it is sorted, and so it starts first.
    tasks.insert(1, look_at_response)
    seconds = 5e-9 * (x.size + 2 * n)
    root, units = run_tasks(lambda task: task(), tasks, seconds=seconds, n_jobs=n_jobs, shared_memory=True)[1]

    bins = (
        lay_out_bins(binning, units.width, n, _finest_share(settings))
        if binning and units is not NO_UNITS
        else no_bins(p)
    )
    return Job(Inputs(data, bins, target, units, settings, given), root, adviser, is_sorted)


def _finest_share(settings: Settings) -> float:
    """About one over the number of nodes that a tree will search, as ``cp`` or ``maxdepth`` limits it."""
    return max(settings.cp, 0.5**settings.maxdepth)


def _arrange(
    data: Predictors,
    target: Target,
    settings: Settings,
    binning: Binning | None,
    is_sorted: Bools,
    variables: Ints,
) -> None:
    """Bin these predictors, and sort those whose order is sure to be needed."""
    n = data.x.shape[1]
    is_deep = _finest_share(settings) < DEEP_CP
    to_sort = variables
    if binning:
        bin_by_value(data, binning, variables)
        is_unbinned = binning.n_bins[variables] == 0
        if n >= FEWEST_ROWS_TO_DEFER and not is_deep:
            # Risks are summed in the first predictor's order, unless they come from counts of classes.
            is_first = (variables == 0) & (len(target.weight) > 0 or not has_classes(target))
            to_sort = variables[is_unbinned | is_first]
    if len(to_sort):
        sort_predictors(data, target.weight, to_sort)
        is_sorted[to_sort] = True
    if binning and can_pool(n, len(target.altered_prior)) and not is_deep:
        to_pool = variables[is_unbinned & (data.levels[variables] == 0)]
        if len(to_pool):
            pool(data, binning, to_pool)


def _user_root(adviser: Adviser, target: Target, n: int) -> Root:
    answer = np.zeros((2, target.width + 2))
    adviser(EVALUATE, np.arange(n, dtype=np.uint32), answer)
    return Root(answer.item(0, 0), False, 0.0, Shrinkage(0.0, 0.0))
