"""The waits of installing and of first use, and the smallest fits: ``python -m benchmarks.waits``."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import pyrpart
from benchmarks.timing import duration, header, median_seconds, r_seconds, row
from tests.oracle.session import RSCRIPT, Session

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
_SMALL_FITS = {
    "kyphosis": "Kyphosis ~ Age + Number + Start",
    "cu.summary": "Price ~ Mileage + Type + Country",
}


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


def small_fits(r):
    for name, formula in _SMALL_FITS.items():
        data = pyrpart.datasets.load(name)
        ours = median_seconds(lambda formula=formula, data=data: pyrpart.rpart(formula, data))
        theirs = r_seconds(r, f"rpart({formula}, {name})")
        row(
            f"The default call on `{name}`",
            f"{duration(ours)}, {theirs / ours:.1f}× as fast as R",
        )


if __name__ == "__main__":
    header("Cost", "Measured")
    new_install(None)
    if RSCRIPT:
        session = Session()
        small_fits(session)
        session.close()
