"""The waits of installing and of first use, and a whole script in a new process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from benchmarks.real_tables import Table
from benchmarks.timing import duration, row

ROOT = Path(__file__).parents[1]
#: One process times both, so that a busy machine slows them alike.
_FIRST_FITS = """
import time
start = time.perf_counter()
import pandas
middle = time.perf_counter()
from pyrpart import datasets, rpart
titanic = datasets.load("ptitanic")
rpart("survived ~ .", titanic)
rpart("age ~ .", titanic)
print(middle - start, time.perf_counter() - start)
"""
_SCRIPT = """
import time
start = time.perf_counter()
import pandas, matplotlib.pyplot
middle = time.perf_counter()
import io, sys
from pyrpart import plotcp, rpart, rpart_plot
data = pandas.read_csv(sys.argv[1])
fit = rpart("Status ~ .", data)
print(fit, file=io.StringIO())
for draw in (rpart_plot, plotcp):
    matplotlib.pyplot.close("all")
    draw(fit)
    matplotlib.pyplot.savefig(io.BytesIO())
fit.predict(data)
print((time.perf_counter() - start) / (middle - start))
"""


def _run(*command, cwd):
    """A command's time and output, with nothing compiled elsewhere to draw on."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYRPART_")}
    environment.pop("PYTHONPATH", None)
    environment["PYRPART_KERNELS"] = "compiled"
    start = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - start, done.stdout


def new_install(_r):
    """Build the last commit from a fresh clone, install it without extras, and use it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clone = folder / "clone"
        _run("git", "clone", "--quiet", ROOT, clone, cwd=folder)
        for cost in ("Building from source", "Building again from the unchanged clone"):
            seconds, _ = _run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=clone)
            row(cost, duration(seconds))

        venv.create(folder / "venv", with_pip=True)
        python = folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
        _run(python, "-m", "pip", "install", "--quiet", *clone.glob("dist/*.whl"), cwd=folder)
        runs = [_run(python, "-c", _FIRST_FITS, cwd=folder)[1].split() for _ in range(9)]

    ratios = [float(whole) / float(pandas) for pandas, whole in runs]
    row(
        "Importing pandas and pyrpart and making two fits, on a new install",
        f"{duration(float(runs[0][1]))}, {ratios[0]:.2f}× `import pandas`",
    )
    row("The same in later processes", f"{statistics.median(ratios[1:]):.2f}× `import pandas`")


def script(_r):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "credit.csv"
        Table("modeldata", "credit_data", "Status").load().to_csv(path, index=False)
        command = [sys.executable, "-c", _SCRIPT, path]
        environment = {**os.environ, "MPLBACKEND": "Agg"}
        ratios = [float(subprocess.check_output(command, env=environment)) for _ in range(5)]
    row(
        "A script in a new process: read 4,454 rows, fit, print, save two pictures, predict",
        f"{statistics.median(ratios):.2f}× the import of pandas and pyplot",
    )
