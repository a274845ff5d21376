"""What ``rpart`` learns from its caller: variables for the formula, and names for the echoed call."""

from collections import ChainMap
from collections.abc import Mapping
from types import FrameType
from typing import Any


class Caller:
    def __init__(self, frame: FrameType) -> None:
        self._code = frame.f_code
        self._locals = frame.f_locals
        self._globals = frame.f_globals
        self.scope: Mapping[str, Any] = ChainMap(self._locals, self._globals)

    def name_of(self, value: object) -> str | None:
        """A variable of the calling code that holds this very object: of several, the last to appear."""
        code = self._code
        for name in reversed(code.co_names + code.co_freevars + code.co_cellvars + code.co_varnames):
            held = self._locals[name] if name in self._locals else self._globals.get(name)
            # Python and pytest keep temporaries under names such as ".0".
            if held is value and name.isidentifier():
                return name
        return None
