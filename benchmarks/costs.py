"""Growth with the rows, memory, and the waits of first use."""

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time

import pyrpart
from benchmarks.data import make
from benchmarks.timing import duration, median_seconds, row

_MEMORY = """
import pyrpart, re
from benchmarks.data import make
def size(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
pyrpart.rpart("y ~ .", make(20_000))
data = make(1_000_000)
open("/proc/self/clear_refs", "w").write("5")
before = size("VmRSS")
pyrpart.rpart("y ~ .", data)
print((size("VmHWM") - before) / data.memory_usage().sum())
"""
_FIRST_FIT = """
import pandas, pyrpart
candidates = pandas.read_csv("data/recruitment.csv", index_col=0)
print(pyrpart.rpart("Res ~ .", candidates, method="class", minsplit=2).summary())
"""
_COMPILING = "import pyrpart; from benchmarks.data import make; pyrpart.rpart('y ~ .', make(10_000))"


def _run(code, fresh=False):
    """A new process's time and output. ``fresh`` hides the compiled code, as on a new install."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, **({"NUMBA_CACHE_DIR": folder} if fresh else {})}
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, check=True)
        return time.perf_counter() - start, done.stdout


def scaling(_r):
    for work, shape, settings in [
        ("default call", "uniform", {}),
        ("sorted, reversed, organ-pipe and constant columns", "patterns", {}),
        ("`cp=0` with 10 folds", "uniform", {"cp": 0}),
    ]:
        times = []
        for n in (10_000, 100_000, 1_000_000):
            data = make(n, shape=shape, seed=11)
            times.append(median_seconds(lambda d=data, s=settings: pyrpart.rpart("y ~ .", d, **s), least=1))
        growth = f"{times[1] / times[0]:.1f}×, then {times[2] / times[1]:.1f}×"
        row(f"Time from 10,000 to 100,000 to 1,000,000 rows: {work}", growth)


def waits(_r):
    if sys.platform == "linux":
        row("Peak extra memory at 1,000,000 × 20", f"{float(_run(_MEMORY)[1]):.2f}× the data")
    ratios = [_run("import pyrpart")[0] / _run("import pandas")[0] for _ in range(9)]
    row("`import pyrpart`", f"{statistics.median(ratios):.2f}× `import pandas`")
    row(
        "A ten-row fit and its summary on a new install, from process start",
        duration(_run(_FIRST_FIT, True)[0]),
    )
    row(
        "The first large fit on a new install, which compiles, from process start",
        duration(_run(_COMPILING, True)[0]),
    )

    data = make(10_000)
    fit, one = pyrpart.rpart("y ~ .", data, cp=0), data.iloc[:1]
    for form, case in [("data frame", one), ("dict", one.iloc[0].to_dict())]:
        row(
            f"`predict` of one row of 20 columns, as a {form}",
            duration(median_seconds(lambda c=case: fit.predict(c))),
        )

    import matplotlib.pyplot as plt

    def draw():
        fit.prune(nsplit=59).plot().figure.savefig(io.BytesIO())
        plt.close("all")

    row("Drawing and saving a 60-leaf tree", duration(median_seconds(draw)))
