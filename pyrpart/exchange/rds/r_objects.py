"""The objects in one of R's files, read on demand."""

import codecs
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.checks import require
from pyrpart.exchange.storage.consistency import MAX_BYTES
from pyrpart.rbase.numbers import as_character

NUMBER_KINDS = ("REAL", "INT", "LGL")
VECTOR_KINDS = ("VEC", "STR", *NUMBER_KINDS)

# The marks that R may put on a string. One with no mark is in the encoding of the R that saved it.
_LATIN1 = 1 << 2
_UTF8 = 1 << 3
#: R reads Latin-1 as its superset CP1252. In the C locale it names ASCII, but passes any bytes through.
_READ_AS = {"iso8859-1": "cp1252", "ascii": "utf-8"}


def codec(encoding: str) -> str:
    """Python's name for the encoding that R would read."""
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return encoding  # It matters only if some text needs it.
    return _READ_AS.get(name, name)


class RValue:
    """One R object. Asking for what it does not hold raises ``ValueError``."""

    def __init__(self, raw: Any = None, encoding: str = "utf-8") -> None:
        """``raw`` is one of rdata's objects, or None for NULL. ``encoding`` is that of unmarked text."""
        self._raw = raw.referenced_object if raw is not None and raw.info.type.name == "REF" else raw
        self._encoding = encoding
        #: R's type, as rdata names it: ``LANG``, ``SYM``, ``VEC``, ``STR``, ``REAL``, ``INT``, ``LGL``...
        self.kind: str = "NILVALUE" if self._raw is None else self._raw.info.type.name
        self._value: Any = None if self._raw is None else self._raw.value
        self._attributes = None if self._raw is None else self._raw.attributes
        if self.kind == "ALTREP":
            self._expand()

    def _inner(self, raw: Any) -> "RValue":
        return RValue(raw, self._encoding)

    def _expand(self) -> None:
        """R stores sequences, numbers used as text, and vectors known to be sorted in short forms."""
        info, raw_state, self._attributes = self._value
        form = self._inner(info).parts()[0].name
        state = self._inner(raw_state)
        if form.startswith("compact_"):
            length, start, step = state.floats()
            require(0 <= length <= MAX_BYTES // 8, "A sequence is too long.")
            self.kind = "REAL"
            self._value = start + step * np.arange(length)
            return
        inner = state.items()[0] if state.kind == "VEC" else state.parts()[0]
        if form == "deferred_string":
            self.kind = "STR"
            self._value = list(map(as_character, inner.floats().tolist()))
        else:
            self.kind = inner.kind
            self._value = inner._value

    def __bool__(self) -> bool:
        return self.kind not in ("NILVALUE", "NIL")

    def __len__(self) -> int:
        return len(self._value) if self.kind in VECTOR_KINDS else 0

    @property
    def identity(self) -> int:
        """The same for every reference to one environment."""
        return id(self._raw)

    def pairs(self) -> Iterator[tuple[str, "RValue"]]:
        """The names and items of a pairlist, a call, a list, an environment or an S4 object."""
        if self.kind == "VEC":
            yield from zip(self.names or [""] * len(self), self.items(), strict=True)
        elif self.kind == "ENV":
            for chain in [self._inner(self._value.frame), *self._inner(self._value.hash_table).items()]:
                yield from chain.pairs()
        cell = self._inner(self._attributes) if self.kind == "S4" else self
        while cell.kind in ("LIST", "LANG"):
            head, tail = cell._value
            yield self._inner(cell._raw.tag).name, self._inner(head)
            cell = self._inner(tail)

    def parts(self) -> list["RValue"]:
        """The items of ``pairs``. For a call, the function and then its arguments."""
        return [item for _, item in self.pairs()]

    @property
    def name(self) -> str:
        """A symbol's name, and empty for anything else."""
        return self._text(self._value) or "" if self.kind == "SYM" else ""

    def attribute(self, name: str) -> "RValue":
        cell = self._inner(self._attributes)
        while cell.kind == "LIST":
            if self._inner(cell._raw.tag).name == name:
                return self._inner(cell._value[0])
            cell = self._inner(cell._value[1])
        return RValue()

    @cached_property
    def names(self) -> list[str]:
        return self.attribute("names").texts()

    @cached_property
    def classes(self) -> list[str]:
        return self.attribute("class").texts()

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in reversed(list(enumerate(self.names)))}

    def items(self) -> list["RValue"]:
        """The items of a list."""
        require(self.kind == "VEC" or not self, "A list is expected where it has something else.")
        return list(map(self._inner, self._value or ()))

    def __getitem__(self, name: str) -> "RValue":
        """R's ``x[[name]]`` on a list or a call: NULL if there is no such item."""
        if self.kind != "VEC":
            return next((item for tag, item in self.pairs() if tag == name), RValue())
        return self._inner(self._value[self._positions[name]] if name in self._positions else None)

    def texts_or_none(self) -> list[str | None]:
        """R's ``as.character``."""
        if self.kind == "STR":
            return [each if isinstance(each, str) else self._text(each) for each in self._value]
        numbers = self.floats().ravel(order="F").tolist()
        if self.attribute("levels"):
            levels = self.attribute("levels").texts_or_none()
            return [levels[int(code) - 1] if code == code else None for code in numbers]
        return list(map(as_character, numbers))

    def texts(self) -> list[str]:
        """R's ``as.character``, with "NA" for a missing value."""
        return ["NA" if text is None else text for text in self.texts_or_none()]

    def floats(self) -> Floats:
        """The numbers, with NaN for a missing value, in the shape of their ``dim``."""
        if not self:
            return np.empty(0)
        require(self.kind in NUMBER_KINDS, "Numbers are expected where it has something else.")
        numbers = np.ma.filled(self._value.astype(np.float64), np.nan)
        numbers[np.isnan(numbers)] = np.nan  # R's NA is a signalling NaN, at which NumPy warns.
        dim = self.attribute("dim")
        return np.ascontiguousarray(numbers.reshape(dim.ints(), order="F")) if dim else numbers

    def ints(self) -> Ints:
        return whole_numbers(self.floats())

    def named_numbers(self) -> dict[str, float]:
        """The numbers of a named vector, or of a list of single numbers."""
        numbers = [each.floats().item() for each in self.items()] if self.kind == "VEC" else self.floats()
        return dict(zip(self.names, map(float, numbers), strict=True))

    def is_true(self) -> bool:
        """R's ``isTRUE``."""
        return self.kind == "LGL" and self.floats().tolist() == [1]

    def _text(self, string: Any) -> str | None:
        if string.value is None:
            return None
        if string.info.gp & _LATIN1:
            return string.value.decode("cp1252", "backslashreplace")
        encoding = "utf-8" if string.info.gp & _UTF8 or string.value.isascii() else self._encoding
        try:
            return string.value.decode(encoding)
        except (UnicodeError, LookupError):
            raise ValueError(
                f"Its text {string.value[:40]!r} cannot be read as {encoding}. Give the encoding of the R "
                'that saved it, such as encoding="cp1252" for Windows in western Europe or the Americas.'
            ) from None


def whole_numbers(numbers: Floats) -> Ints:
    require(
        ((np.abs(numbers) < 2**53) & (numbers == np.floor(numbers))).all(), "A count is not a whole number."
    )
    return numbers.astype(np.int64)
