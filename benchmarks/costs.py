"""Growth with the rows, memory, and the time of one prediction or picture."""

import functools
import io
import os
import statistics
import subprocess
import sys
import time

import numpy as np
import pandas as pd

import pyrpart
from benchmarks.data import make
from benchmarks.real_tables import HELD_BACK
from benchmarks.timing import duration, median_seconds, row

_MEMORY = """
import pyrpart, re
from benchmarks.data import make
def size(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
pyrpart.rpart("y ~ .", make(20_000))
data = make(500_000, shape="{shape}")
if "{shape}" == "integers":
    data = data.astype(dict.fromkeys(data.columns[:20], "category"))
open("/proc/self/clear_refs", "w").write("5")
before = size("VmRSS")
pyrpart.rpart("y ~ .", data)
print((size("VmHWM") - before) / (500_000 * 20))
"""
#: Has glibc hand large blocks back at once, so that memory freed in making the data cannot hide the fit's
#: own.
_NO_REUSE = {"MALLOC_MMAP_THRESHOLD_": "131072"}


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
        for kind, shape in (("categories", "integers"), ("continuous numbers", "uniform")):
            command = [sys.executable, "-c", _MEMORY.format(shape=shape)]
            size = float(subprocess.check_output(command, env={**os.environ, **_NO_REUSE}))
            row(f"Peak extra memory, default call on 500,000 × 20 {kind}", f"{size:.1f} bytes a cell")


def factors(_r):
    """Text beside categories, and the search of subsets."""
    ratios = []
    for table in HELD_BACK:
        categories, text = table.load(), table.load(text_as_category=False)
        if len(categories.select_dtypes("category").columns):
            fits = [
                functools.partial(pyrpart.rpart, table.formula, d, method=table.method)
                for d in (text, categories)
            ]
            ratios.append(median_seconds(fits[0], 0.1) / median_seconds(fits[1], 0.1))
    typical = statistics.geometric_mean(ratios)
    row(
        "Text columns against categories, on the held-back tables",
        f"{typical:.2f}× the time, at most {max(ratios):.2f}×",
    )

    rng = np.random.default_rng(0)
    for classes in (3, 5, 10):
        data = pd.DataFrame(rng.integers([classes, 26, 9], size=(2000, 3)), columns=["y", "g", "x"])
        data = data.astype({"y": "category", "g": "category"})
        start = time.process_time()
        pyrpart.rpart("y ~ .", data, cp=0.002)
        row(
            f"A 26-level factor and {classes} classes of noise, 2,000 rows",
            f"{duration(time.process_time() - start)} of CPU",
        )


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
