"""The manual's Python blocks run as written, and every public name has an example."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import pyrpart

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = [
    *(("pyrpart", name) for name in pyrpart.__all__ if not inspect.ismodule(getattr(pyrpart, name))),
    *(("pyrpart.caret", name) for name in pyrpart.caret.__all__),
    *(("pyrpart.datasets", name) for name in pyrpart.datasets.__all__),
    ("pyrpart.sklearn", "RpartClassifier"),
    ("pyrpart.sklearn", "RpartRegressor"),
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, variables = page.read_text("utf-8"), {"__name__": "__main__"}
    blocks = list(re.finditer(r"(?ms)^```python\n(.*?)^```$", text))
    assert len(blocks) == len(re.findall(r"(?m)^\s*```py", text)), "a block is indented or not closed"
    try:
        for block in blocks:
            # Blank lines in front make a traceback point at the page's own line.
            source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
            exec(compile(source, str(page), "exec"), variables)
    finally:
        plt.close("all")


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_public_name_has_a_docstring_with_an_example(module, name):
    docstring = getattr(importlib.import_module(module), name).__doc__
    assert doctest.DocTestParser().get_examples(docstring or "")
