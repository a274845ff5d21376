"""What each of the engine's short cuts buys: the time of fits without it, over that with it."""

import statistics
import time

import pyrpart
from benchmarks.data import make
from benchmarks.real_tables import EVERYDAY_HELD_BACK, HELD_BACK
from benchmarks.timing import row
from pyrpart.engine.shortcuts.switches import Shortcuts, using


def _seconds(shortcuts, name, formula, data, method):
    """A default call on one thread. Only a tree without folds is shared among threads."""
    arguments = {"xval": 0, "cp": 0} if name == "sharing" else {"n_jobs": 1}
    with using(shortcuts):
        start = time.perf_counter()
        pyrpart.rpart(formula, data, method=method, seed=1, **arguments)
        return time.perf_counter() - start


def shortcuts(_r):
    kinds = [
        [(table.formula, table.load(), table.method) for table in each]
        for each in (EVERYDAY_HELD_BACK, HELD_BACK)
    ]
    kinds.append([("y ~ .", make(n, seed=11), "anova") for n in (10_000, 50_000)])
    # Only three classes and a factor of many levels need the search of subsets.
    levels = make(2000, 5, 3, seed=11).assign(x0=lambda d: (16 * d["x0"]).astype(int).astype("category"))
    kinds.append([("y ~ .", levels, "class")])
    for name in Shortcuts._fields:
        ways = Shortcuts(), Shortcuts().without(name)
        cells = []
        for fits in kinds:
            # The two ways take turns, so that a busy machine slows them alike.
            times = [[[_seconds(way, name, *fit) for way in ways] for _ in range(4)] for fit in fits]
            ratios = [min(off for _, off in each) / min(on for on, _ in each) for each in times]
            cells.append(f"{statistics.geometric_mean(ratios):.2f} ({max(ratios):.1f})")
        row(f"`{name}`", *cells)
