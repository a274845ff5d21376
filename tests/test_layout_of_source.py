"""A reader can find things by name: no name recurs, and no folder is too large to take in."""

import ast
from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "pyrpart"
MODULES = [path for path in sorted(PACKAGE.rglob("*.py")) if not path.name.startswith("__")]
MOST_IN_A_FOLDER = 12


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_file_name_recurs():
    assert len(MODULES) > 100
    assert repeated(path.name for path in MODULES) == []


def test_no_two_classes_share_a_name():
    nodes = (node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    names = [node.name for node in nodes if isinstance(node, ast.ClassDef)]
    assert "Rpart" in names
    assert repeated(names) == []


def test_no_folder_has_more_than_about_a_dozen_modules():
    sizes = Counter(path.parent.relative_to(PACKAGE) for path in MODULES)
    assert {folder: size for folder, size in sizes.items() if size > MOST_IN_A_FOLDER} == {}
