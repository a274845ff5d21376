"""Imports inside the package run one way."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pyrpart"
#: From the bottom up. A module may import from its own layer and those below.
LAYERS = [
    ("common",),
    ("kernels",),
    ("engine",),
    ("rbase", "datasets", "inference"),
    ("formula.columns",),
    ("formula.expressions",),
    ("formula.frame", "formula"),
    ("model.tree",),
    ("methods",),
    ("model",),
    ("text",),
    ("plots",),
    ("analysis", "exchange"),
    ("plots.tree.plot_party", "plots.tree.leaf_panels"),
    ("reports", "explorer"),
    ("api", "sklearn", "caret", ""),
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
}


def part_of(module):
    inner = module.removeprefix("pyrpart").removeprefix(".")
    return max((part for part in RANK if f"{inner}.".startswith(f"{part}.")), key=len)


def imported_by(source):
    """The package's modules that the source imports, in functions and for annotations too."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in FILES else node.module for name in inner}
    return {name for name in names if name.partition(".")[0] == "pyrpart"}


@pytest.fixture(scope="module")
def imports():
    return {module: imported_by(path.read_text("utf-8")) for module, path in FILES.items()}


def test_every_form_of_import_is_seen():
    source = "import os, pyrpart.api\nfrom pyrpart import rpart\ndef f():\n from pyrpart.text import labels"
    assert imported_by(source) == {"pyrpart.api", "pyrpart", "pyrpart.text.labels"}


def test_every_part_has_a_layer():
    assert set(map(part_of, FILES)) == set(RANK)


def test_nothing_imports_from_a_higher_layer(imports):
    upward = [
        f"{module} imports {name}"
        for module, names in imports.items()
        for name in sorted(names)
        if RANK[part_of(name)] > RANK[part_of(module)]
    ]
    assert upward == []


def test_there_are_no_cycles(imports):
    assert set(graphlib.TopologicalSorter(imports).static_order()) == set(FILES)
