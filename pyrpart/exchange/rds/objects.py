"""The objects in an RDS file, read on demand."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pyrpart.arrays import Floats, Ints
from pyrpart.checks import require
from pyrpart.exchange.storage.checks import MAX_BYTES
from pyrpart.rbase.numbers import as_character

_LATIN1 = 1 << 2


class RValue:
    """One R object. Asking for what it does not hold raises ``ValueError``."""

    def __init__(self, raw: Any) -> None:
        """``raw`` is one of rdata's objects, or None for NULL."""
        self._raw = raw.referenced_object if raw is not None and raw.info.type.name == "REF" else raw
        #: R's type, as rdata names it: ``LANG``, ``SYM``, ``VEC``, ``STR``, ``REAL``, ``INT``, ``LGL``...
        self.kind: str = "NILVALUE" if self._raw is None else self._raw.info.type.name
        self._value: Any = None if self._raw is None else self._raw.value
        self._attributes = None if self._raw is None else self._raw.attributes
        if self.kind == "ALTREP":
            self._expand()

    def _expand(self) -> None:
        """R stores sequences, numbers used as text, and vectors known to be sorted in short forms."""
        info, state, self._attributes = self._value
        form, state = next(RValue(info).pairs())[1].name, RValue(state)
        if form.startswith("compact_"):
            length, start, step = state.floats()
            require(0 <= length <= MAX_BYTES // 8, "A sequence is too long.")
            self.kind, self._value = "REAL", start + step * np.arange(length)
        else:
            inner = state.items()[0] if state.kind == "VEC" else next(state.pairs())[1]
            self.kind, self._value = inner.kind, inner._value
            if form == "deferred_string":
                self.kind, self._value = "STR", list(map(as_character, inner.floats().tolist()))

    def __bool__(self) -> bool:
        return self.kind not in ("NILVALUE", "NIL")

    def __len__(self) -> int:
        return len(self._value) if self.kind in ("VEC", "STR", "REAL", "INT", "LGL") else 0

    def pairs(self) -> Iterator[tuple[str, "RValue"]]:
        """The names and items of a pairlist or a call."""
        cell = self
        while cell.kind in ("LIST", "LANG"):
            head, tail = cell._value
            yield RValue(cell._raw.tag).name if cell._raw.tag else "", RValue(head)
            cell = RValue(tail)

    @property
    def name(self) -> str:
        """A symbol's name, and empty for anything else."""
        return _text(self._value) or "" if self.kind == "SYM" else ""

    def attribute(self, name: str) -> "RValue":
        cell = RValue(self._attributes)
        while cell.kind == "LIST":
            if RValue(cell._raw.tag).name == name:
                return RValue(cell._value[0])
            cell = RValue(cell._value[1])
        return RValue(None)

    @cached_property
    def names(self) -> list[str]:
        return self.attribute("names").texts()

    def items(self) -> list["RValue"]:
        """The items of a list."""
        require(self.kind == "VEC" or not self, "A list is expected where it has something else.")
        return list(map(RValue, self._value or ()))

    def __getitem__(self, name: str) -> "RValue":
        """R's ``x[[name]]`` on a list: NULL if there is no such item."""
        found = self.kind == "VEC" and name in self.names
        return RValue(self._value[self.names.index(name)] if found else None)

    def texts(self) -> list[str]:
        """R's ``as.character``, with "NA" for a missing value."""
        if self.kind == "STR":
            texts = (each if isinstance(each, str) else _text(each) for each in self._value)
            return ["NA" if text is None else text for text in texts]
        if levels := self.attribute("levels").texts() if self else []:
            return [levels[code - 1] for code in self.ints().tolist()]
        return list(map(as_character, self.floats().tolist()))

    def floats(self) -> Floats:
        """The numbers, with NaN for a missing value, in the shape of their ``dim``."""
        if not self:
            return np.empty(0)
        require(self.kind in ("REAL", "INT", "LGL"), "Numbers are expected where it has something else.")
        numbers = np.ma.filled(self._value.astype(np.float64), np.nan)
        dim = self.attribute("dim")
        return np.ascontiguousarray(numbers.reshape(dim.ints(), order="F")) if dim else numbers

    def ints(self) -> Ints:
        return whole_numbers(self.floats())


def whole_numbers(numbers: Floats) -> Ints:
    require(
        ((np.abs(numbers) < 2**53) & (numbers == np.floor(numbers))).all(), "A count is not a whole number."
    )
    return numbers.astype(np.int64)


def _text(char: Any) -> str | None:
    if char.value is None:
        return None
    return char.value.decode("latin-1" if char.info.gp & _LATIN1 else "utf-8", "backslashreplace")
