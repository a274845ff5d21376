"""A finished run of a vignette, and what the tests ask of it."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt

from tools.gallery_pages import VIGNETTES, run_vignette

ROOT = VIGNETTES.parent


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
    return Run(*run_vignette(script, folder, start), folder / script.stem)
