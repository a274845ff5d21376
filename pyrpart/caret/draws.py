"""How caret draws its partitions, folds and bootstrap samples from a stream of R's random numbers."""

import math
from collections.abc import Iterator

import numpy as np

from pyrpart.arrays import Ints
from pyrpart.checks import require
from pyrpart.formula.functions.factors import cut
from pyrpart.formula.functions.summaries import evenly_spaced
from pyrpart.formula.levels import as_factor
from pyrpart.formula.vector import Vector, logicals, numbers
from pyrpart.rbase.collation import collation_key
from pyrpart.rbase.stream import Stream
from pyrpart.rbase.sums import r_quantiles
from pyrpart.splitting import rows_by_code

#: caret cuts a number into at most four groups, at its quartiles, unless told otherwise.
QUARTILE_BREAKS = 5


def numbered(prefix: str, count: int) -> list[str]:
    """Names from 1, with leading zeros so that they sort."""
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def other_rows(rows: Ints, n: int) -> Ints:
    return np.flatnonzero(np.bincount(rows, minlength=n) == 0)


def _strata(y: Vector, n_breaks: int) -> dict[str | None, Ints]:
    """The rows of each class, or of each group between quantiles, by its label. Gaps come last."""
    if y.kind == "number":
        require(np.isfinite(y.values).all(), "y has missing or infinite numbers. Drop those rows first.")
        breaks = np.unique(r_quantiles(y.floats, evenly_spaced(0, 1, max(n_breaks, 2))))
        if len(breaks) > 1:
            y = cut(y, numbers(breaks), include_lowest=logicals(True))
    factor = as_factor(y)
    gaps, *groups = rows_by_code(factor.slots().astype(np.int64), len(factor.levels) + 1)
    labelled = zip((*factor.levels, None), (*groups, gaps), strict=True)
    return {label: rows for label, rows in labelled if len(rows)}


def partitions(stream: Stream, y: Vector, times: int, p: float, groups: int) -> dict[str, Ints]:
    """Training rows: the share ``p`` of each stratum, rounded up."""
    strata = _strata(y, groups).values()

    def part_of(rows: Ints) -> Ints:
        return rows if len(rows) == 1 else rows[stream.positions(len(rows), math.ceil(len(rows) * p))]

    return {
        name: np.sort(np.concatenate([part_of(rows) for rows in strata]))
        for name in numbered("Resample", times)
    }


def fold_numbers(stream: Stream, y: Vector, k: int) -> Ints:
    """Each row's fold from 1, with every stratum spread evenly over the folds."""
    require(not y.missing.any(), "y has missing values. Drop those rows first.")
    if k >= len(y):
        return np.arange(1, len(y) + 1)
    strata = _strata(y, min(len(y) // k, QUARTILE_BREAKS))
    folds = np.empty(len(y), np.int64)
    # caret takes the strata in the order of their labels as text, whatever the order of the levels.
    for label in sorted(strata, key=collation_key):  # type: ignore[arg-type]
        rows = strata[label]
        rounds, spare = divmod(len(rows), k)
        dealt = np.append(np.tile(np.arange(k), rounds), stream.positions(k, spare))
        folds[rows] = 1 + (dealt[stream.positions(len(rows), len(rows))] if rounds else dealt)
    return folds


def folds(stream: Stream, y: Vector, k: int) -> dict[str, Ints]:
    """The rows of each fold that has any."""
    distinct, codes = np.unique(fold_numbers(stream, y, k), return_inverse=True)
    return dict(zip(numbered("Fold", len(distinct)), rows_by_code(codes, len(distinct)), strict=True))


def repeated_folds(stream: Stream, y: Vector, k: int, times: int) -> Iterator[tuple[str, Ints]]:
    for repeat in numbered("Rep", times):
        for name, rows in folds(stream, y, k).items():
            yield f"{name}.{repeat}", rows


def bootstrap_samples(stream: Stream, n: int, times: int) -> dict[str, Ints]:
    return {name: np.sort(stream.positions(n, n, replace=True)) for name in numbered("Resample", times)}
