"""How long the page of a large tree takes to open in Chromium: ``python -m benchmarks.opening``."""

import statistics
import tempfile
import time
from pathlib import Path

import pyrpart
from benchmarks.data import make
from benchmarks.timing import duration, header, row
from tests.explorer.browser import chromium

#: The second frame begins once the first has been painted. The clock started when the file was asked for.
_PAINTED = (
    "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now()))))"
)


def opening_a_page(_r):
    """A tree of 2,000 leaves with new data, in a new tab each time."""
    data, new = (make(40_000, shape="mixed", seed=seed).drop(columns="w") for seed in (0, 1))
    fit = pyrpart.rpart("y ~ .", data, cp=0, seed=1).prune(nsplit=2000)
    n_leaves = (fit.frame["var"] == "<leaf>").sum()
    start = time.perf_counter()
    explorer = fit.explore(new)
    making = time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        file = explorer.save(Path(folder) / "tree.html")
        row(f"`explore` on {n_leaves:,} leaves", f"{duration(making)}, {file.stat().st_size / 1e6:.1f} MB")
        seconds = []
        for _ in range(5):
            with browser.new_page() as tab:
                tab.goto(file.as_uri())
                seconds.append(tab.evaluate(_PAINTED) / 1000)
    row(
        "Opening that page in Chromium",
        f"{duration(statistics.median(seconds))}, worst {duration(max(seconds))}",
    )


if __name__ == "__main__":
    header("Cost", "Measured")
    opening_a_page(None)
