"""Growth with the rows, memory, and the time of one prediction or picture."""

import io
import subprocess
import sys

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


def memory(_r):
    if sys.platform == "linux":
        share = float(subprocess.check_output([sys.executable, "-c", _MEMORY]))
        row("Peak extra memory at 1,000,000 × 20", f"{share:.2f}× the data")


def latency(_r):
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
