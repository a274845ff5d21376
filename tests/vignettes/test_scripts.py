import os
import shutil
import subprocess
import sys

import pytest

from tests.vignettes.running import ROOT, VIGNETTES, run


def test_every_vignette_has_tests():
    for script in VIGNETTES.glob("*.py"):
        assert (ROOT / "tests" / "vignettes" / f"test_{script.name}").exists()


def test_a_first_run_by_path_from_elsewhere_needs_no_display(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name not in ("MPLBACKEND", "DISPLAY")}
    environment["PYRPART_OUTPUT"] = str(tmp_path)
    if os.name == "nt":
        # There matplotlib always expects a desktop, which Wine does not have.
        environment["MPLBACKEND"] = "Agg"
    command = [sys.executable, VIGNETTES / "recruitment.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "33 0.0000e+00     58   0.12790 0.79958 0.15735" in done.stdout


def test_a_notebook_at_the_top_of_the_project_without_graphviz(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert run(VIGNETTES / "past_hires.py", tmp_path, ROOT).pictures() == {"tree", "tree-text"}


def test_a_copy_runs_beside_its_data(tmp_path):
    shutil.copy(VIGNETTES / "past_hires.py", tmp_path)
    with pytest.raises(FileNotFoundError, match=r"PastHires\.csv"):
        run(tmp_path / "past_hires.py", tmp_path, tmp_path)
    shutil.copy(ROOT / "data" / "PastHires.csv", tmp_path)
    assert {"tree", "tree-text"} <= run(tmp_path / "past_hires.py", tmp_path, tmp_path).pictures()
