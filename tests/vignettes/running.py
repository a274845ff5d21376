"""Run a vignette as a notebook does: cell by cell, and without ``__file__``."""

import contextlib
import io
import re
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
VIGNETTES = ROOT / "vignettes"


@dataclass
class Run:
    variables: dict
    printed: str
    output: Path

    def __getitem__(self, name):
        return self.variables[name]

    def pictures(self):
        """The names of the PNG files that are not blank."""
        return {path.stem for path in self.output.glob("*.png") if plt.imread(path).std() > 0.01}

    def shows(self, text):
        """Whether these words were printed in this order, however they were spaced."""
        return f" {' '.join(text.split())} " in f" {' '.join(self.printed.split())} "


def run(script, folder, start=VIGNETTES):
    variables = {"__name__": "__main__"}
    with (
        pytest.MonkeyPatch.context() as patch,
        pd.option_context("display.precision", 6),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        patch.setenv("PYRPART_OUTPUT", str(folder))
        patch.chdir(start)
        for number, cell in enumerate(re.split(r"(?m)^# %%.*$", script.read_text("utf-8"))):
            exec(compile(cell, f"<{script.name}, cell {number}>", "exec"), variables)
            plt.close("all")
    return Run(variables, printed.getvalue(), folder / script.stem)
