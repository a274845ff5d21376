"""Whether a tree has found anything: a test that grows trees on shuffled outcomes."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from pyrpart.analysis.cases import is_weighted
from pyrpart.analysis.refitting import OWN_SEED, Seed, draw_seeds, has_something_to_fit, run_all
from pyrpart.common.arrays import Floats, Ints
from pyrpart.engine.cart.cp_sequence import nested_subtrees
from pyrpart.engine.quick_refits import QuickRefits
from pyrpart.engine.records import NOTHING_GIVEN
from pyrpart.formula import ModelFrame
from pyrpart.methods.base import Method
from pyrpart.model.growing import quick_refit, quick_refits
from pyrpart.model.model import Model, once_per_fit
from pyrpart.rbase.random import Stream

SIGNIFICANCE = 0.05
#: The least p-value is then 0.005.
N_SHUFFLES = 199
#: A user's method runs in Python, so it gets the fewest that can reach ``SIGNIFICANCE``.
_FEWEST_SHUFFLES = 19
#: Deep enough to find most interactions. Deeper trees add mostly noise, and time.
_DEPTH = 3
#: No tree of pure noise has an ``xerror`` this many standard errors below 1, so it needs no shuffles.
_DECISIVE = 4
#: Weights that are counts are spelt out as rows, up to this many. A sample of more loses only power.
_MOST_ROWS = 100_000
#: Groups exchange outcomes with at least this many others of about their size.
_FEWEST_ALIKE = 8


def _size_classes(sizes: Ints) -> Ints:
    """A class for each group. Groups of one size share a class, and rare sizes join their neighbours."""
    distinct, size_rank, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    class_of_size = np.zeros(len(distinct), np.int64)
    current = members = 0
    remaining = len(sizes)
    for rank, count in enumerate(counts.tolist()):
        if members >= _FEWEST_ALIKE <= remaining:
            current += 1
            members = 0
        class_of_size[rank] = current
        members += count
        remaining -= count
    return class_of_size[size_rank]


class _Shuffler:
    """Draws the row whose outcome each row gets. A group gets all its outcomes from one other group."""

    def __init__(self, n: int, groups: Ints | None) -> None:
        self.n = n
        self.groups = groups
        if groups is not None:
            self.sizes = np.bincount(groups)
            self.classes = _size_classes(self.sizes)
            self.members = np.argsort(groups, kind="stable")
            self.starts = self.sizes.cumsum() - self.sizes
            self.place = np.argsort(self.members) - self.starts[groups]

    def donors(self, stream: Stream) -> Ints:
        if self.groups is None:
            return stream.positions(self.n, self.n)
        count = len(self.sizes)
        giver = np.empty(count, np.int64)
        giver[np.argsort(self.classes, kind="stable")] = np.lexsort([stream.uniform(count), self.classes])
        # The rows are read in a ring from a random start, which keeps neighbours together but moves them.
        first = (stream.uniform(count) * self.sizes[giver]).astype(np.int64)
        giver = giver[self.groups]
        return self.members[self.starts[giver] + (first[self.groups] + self.place) % self.sizes[giver]]


def _as_single_rows(frame: ModelFrame) -> ModelFrame:
    """Each of the cases that a row counts must be shuffled on its own."""
    counts = frame.weights_or_ones.astype(np.int64)
    if counts.sum() > _MOST_ROWS:
        counts = np.random.default_rng(OWN_SEED).binomial(counts, _MOST_ROWS / counts.sum())
    return replace(frame, weights=None).take(np.arange(len(counts)).repeat(counts))


def _gains(refits: QuickRefits, method: Method, frame: ModelFrame) -> Floats:
    """The share of the risk that 1, 2, ... splits remove."""
    sizes = np.arange(1, 2**_DEPTH)
    if not has_something_to_fit(method, frame):
        return np.zeros(len(sizes))
    _, nsplit, risk = nested_subtrees(quick_refit(refits, frame, method, None).nodes, 0.0)
    return np.interp(sizes, nsplit, 1 - risk / risk[0]) if risk[0] > 0 else np.zeros(len(sizes))


def _shuffled_gains(
    refits: QuickRefits,
    method: Method,
    frame: ModelFrame,
    shuffler: _Shuffler,
    with_weights: bool,
    seed: Seed,
) -> Floats:
    donors = shuffler.donors(seed.stream())
    shuffled = replace(
        frame,
        response=frame.response.take(donors),
        offset=None if frame.offset is None else frame.offset[donors],
        weights=frame.weights[donors] if with_weights and frame.weights is not None else frame.weights,
    )
    return _gains(refits, method, shuffled)


def _rank_of_first(gains: Floats) -> float:
    """The share of the trees that stand out as far as the first, each at the size that suits it best."""
    spread = gains.std(axis=0)
    scores = ((gains - gains.mean(axis=0)) / np.where(spread > 0, spread, 1)).max(axis=1)
    # Trees that differ only by rounding are tied.
    return float(np.mean(scores >= scores[0] - 1e-6))


@once_per_fit
def shuffled_p_value(fit: Model) -> float:
    """For the hypothesis that no predictor bears on the outcome. NaN for a file that does not hold it."""
    if fit.training is None:
        return fit.saved_p_value
    method = fit.splitter
    frame = _as_single_rows(fit.training.frame) if fit.weights_are_counts else fit.training.frame
    # These trees have no forced split, and do not stop for cp.
    control = replace(fit.control, cp=0.0, maxdepth=_DEPTH)
    refits = quick_refits(frame, method, control, fit.cost, NOTHING_GIVEN)
    shuffler = _Shuffler(len(frame.index), frame.groups)
    seeds = draw_seeds("shuffles", N_SHUFFLES if method.is_compiled else _FEWEST_SHUFFLES, OWN_SEED)
    own = _gains(refits, method, frame)
    p_values = []
    # Weights may go with the predictors, as in a stratified survey, or with the outcome, as when they balance
    # the classes. The tree must stand out either way.
    for with_weights in (False,) if frame.weights is None else (False, True):
        work = functools.partial(_shuffled_gains, refits, method, frame, shuffler, with_weights)
        p_values.append(_rank_of_first(np.array([own, *run_all("Shuffling", fit, work, seeds)])))
    return max(p_values)


@dataclass(frozen=True)
class TreeVerdict:
    #: Whether the tree beats no split. None if that cannot be told.
    holds: bool | None
    #: Of the test of shuffled outcomes. NaN where cross-validation left no doubt, and none was run.
    p_value: float = np.nan
    #: The cross-validated error at the tree's size, relative to that of no split. NaN if it is unknown.
    xerror: float = np.nan


def folds_hold_whole_counts(fit: Model) -> bool:
    """Whether R's folds took all of a row's cases out together, which leaves none like them to learn from."""
    return fit.weights_are_counts and fit.groups is None and is_weighted(fit.tree)


def beats_no_split(fit: Model) -> TreeVerdict:
    """A tree must predict better than its root, and by more than the trees of shuffled outcomes do."""
    if len(fit.tree) == 1:
        return TreeVerdict(False)
    table = fit.grown_cp_table
    xerror = xstd = np.nan
    own_row = np.flatnonzero(table.nsplit == len(fit.tree) // 2)
    if table.cross_validated and len(own_row) and not folds_hold_whole_counts(fit):
        xerror, xstd = (column.item(own_row[0]) for column in table.errors())
    # With balanced classes the root's own xerror is above 1, so the tree is held against 1.
    if xerror >= 1:
        return TreeVerdict(False, xerror=xerror)
    if xerror + _DECISIVE * xstd < 1 and not fit.forced:
        return TreeVerdict(True, xerror=xerror)
    p_value = shuffled_p_value(fit)
    return TreeVerdict(None if np.isnan(p_value) else p_value <= SIGNIFICANCE, p_value, xerror)
