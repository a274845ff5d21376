"""What ``rpart`` learns from its caller: variables for the formula, and names for the echoed call."""

import dis
from collections import ChainMap
from collections.abc import Mapping
from types import FrameType
from typing import Any


class Caller:
    def __init__(self, frame: FrameType) -> None:
        self._frame = frame
        self.scope: Mapping[str, Any] = ChainMap(frame.f_locals, frame.f_globals)

    def name_of(self, value: object) -> str | None:
        """The caller's variable that holds this very object."""
        code, (local, module) = self._frame.f_code, self.scope.maps  # type: ignore[attr-defined]
        used = code.co_varnames + code.co_cellvars + code.co_freevars + code.co_names
        names = {name for name in used if (local[name] if name in local else module.get(name)) is value}
        names = set(filter(str.isidentifier, names))
        if len(names) < 2:
            return next(iter(names), None)
        # Of several, the one that was read last before the call.
        chosen = min(names)
        for instruction in dis.get_instructions(code):
            if instruction.offset > self._frame.f_lasti:
                break
            if (
                "LOAD" in instruction.opname
                and "ATTR" not in instruction.opname
                and "CONST" not in instruction.opname
            ):
                read = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
                chosen = next((name for name in read if name in names), chosen)
        return chosen
