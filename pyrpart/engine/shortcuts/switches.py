"""The settings that switch each short cut on or off, for tests and for ``python -m benchmarks shortcuts``."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

#: A number of rows that no table has.
NEVER = 1 << 62


class Shortcuts(NamedTuple):
    """A number is the fewest rows at which the short cut pays. The defaults were tuned on public tables."""

    #: ``histograms/``: search a node's sums by bins in place of its sorted rows.
    histograms_from: int = 256
    #: ``histograms/binning.py``: give a predictor with many distinct values bins of equal size.
    quantile_bins_from: int = 12_000
    #: ``pilot.py``: grow a quick tree first, to learn which work the others can skip.
    pilot_from: int = 2000
    #: ``screening.py``: bound the cuts of sorted rows in blocks. This one counts the rows of a node.
    screening_from: int = 24
    #: ``nodes/sorting.py``: sort a predictor without equal values by its digits.
    radix_sort_from: int = 100
    #: ``following.py``: divide only the rows in which a tree differs from the pilot.
    following: bool = True
    #: ``histograms/bin_splits.py``: take a fold's values and risks from its sums.
    risks_from_sums: bool = True
    #: ``close_calls.py``: show improvements and agreements from sums, where they print as R's do.
    figures_from_sums: bool = True
    #: ``predictor_bounds.py``: search first the predictors with the highest bounds.
    best_first: bool = True
    #: ``bounds.py``: bound the cuts between bins before scoring any.
    bin_bounds: bool = True
    #: ``doomed_subtrees.py``: skip the subtrees of a fold that are sure to be pruned.
    doomed_subtrees: bool = True
    #: ``factor_subsets.py``: pass over subsets of levels that cannot win.
    subset_bounds: bool = True
    #: ``nodes/row_lists.py``: sort a predictor that has bins only if some node needs its rows.
    deferred_sorting: bool = True
    #: ``sharing.py``: grow a tree that has no folds on several threads.
    sharing: bool = True

    def without(self, *names: str) -> "Shortcuts":
        off: dict[str, Any] = {name: NEVER if name.endswith("_from") else False for name in names}
        return self._replace(**off)


_in_force = Shortcuts()


def shortcuts_in_force() -> Shortcuts:
    return _in_force


@contextlib.contextmanager
def using(shortcuts: Shortcuts) -> Iterator[None]:
    """Have every fit that starts in the meantime, in any thread, take these short cuts."""
    global _in_force
    before = _in_force
    _in_force = shortcuts
    try:
        yield
    finally:
        _in_force = before
