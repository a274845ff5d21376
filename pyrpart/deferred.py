"""Imports that editors and type checkers see as usual, but that happen only on first use.

A module lists them under ``if TYPE_CHECKING:``, and that one list is read at run time too.
"""

import ast
import importlib
from pathlib import Path
from typing import Any


class Deferred:
    """``from module import name``, not yet done. In a class's body, a deferred function is a method."""

    def __init__(self, module: str, name: str) -> None:
        self.module = module
        self.name = name
        self._function: Any = None

    def load(self) -> Any:
        if self.module == "pyrpart":
            return importlib.import_module(f"pyrpart.{self.name}")
        return getattr(importlib.import_module(self.module), self.name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if self._function is None:
            self._function = self.load()
        return self._function.__get__(instance, owner)


def deferred_imports(file: str) -> dict[str, Deferred]:
    """What a source file imports under ``if TYPE_CHECKING:``, by name."""
    blocks = [each for each in ast.parse(Path(file).read_bytes()).body if isinstance(each, ast.If)]
    return {
        alias.asname or alias.name: Deferred(str(statement.module), alias.name)
        for statement in blocks[0].body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }
