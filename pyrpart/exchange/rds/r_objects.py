"""The objects in one of R's files: parsed by rdata, and read on demand. This needs the ``rds`` extra."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from rdata.parser import RObject, RObjectInfo, RObjectType
from rdata.parser._ascii import ParserASCII
from rdata.parser._parser import Parser
from rdata.parser._xdr import ParserXDR

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import import_extra, require
from pyrpart.exchange.model_files import MAX_BYTES
from pyrpart.rbase.numbers import as_character

NUMBER_KINDS = ("REAL", "INT", "LGL")
VECTOR_KINDS = ("VEC", "STR", *NUMBER_KINDS)

#: R's kinds of compression, by their first bytes.
_COMPRESSIONS = {b"\x1f\x8b": gzip, b"BZ": bz2, b"\xfd7": lzma}
_ZSTD = b"\x28\xb5\x2f\xfd"
#: The first line of what ``save()`` writes. What follows is an RDS file that holds a pairlist.
_SAVE_HEADERS = (b"RDX2", b"RDX3", b"RDA2", b"RDA3")
_DAMAGED = "It has been cut short or damaged."

#: The names of R's type codes: rdata's, and three that it lacks.
_KINDS = {each.value: each.name for each in RObjectType} | {248: "PACKAGE", 250: "BASE", 252: "UNBOUND"}
_SKIPPED = ("BCODE", "WEAKREF", "RAW", "PACKAGE", "BASE", "UNBOUND")
# The flags that come with the type code.
_TYPE = 0xFF
_HAS_ATTRIBUTES = 1 << 9
_HAS_TAG = 1 << 10
# The marks that R may put on a string. One with no mark is in the encoding of the R that saved it.
_LATIN1 = 1 << 2
_UTF8 = 1 << 3
#: R reads Latin-1 as its superset CP1252. In the C locale it names ASCII, but passes any bytes through.
_READ_AS = {"iso8859-1": "cp1252", "ascii": "utf-8"}


def _object(kind: str, value: Any = None, attributes: Any = None, tag: Any = None) -> RObject:
    info = RObjectInfo(RObjectType[kind], False, attributes is not None, tag is not None, 0, 0)
    return RObject(info, value, attributes, tag)


_NULL = _object("NILVALUE")


class RValue:
    """One R object. Asking for what it does not hold raises ``ValueError``."""

    def __init__(self, raw: Any = None, encoding: str = "utf-8") -> None:
        """``raw`` is one of rdata's objects, or None for NULL. ``encoding`` is that of unmarked text."""
        if raw is not None and raw.info.type is RObjectType.REF:
            raw = raw.referenced_object
        #: The same for every reference to one environment.
        self.raw = raw or _NULL
        #: R's type, as rdata names it: ``LANG``, ``SYM``, ``VEC``, ``STR``, ``REAL``, ``INT``, ``LGL``...
        self.kind: str = self.raw.info.type.name
        self._value: Any = self.raw.value
        self._attributes = self.raw.attributes
        self._encoding = encoding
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
            self._value = inner.floats()  # They become text only if they are read.
        else:
            self.kind = inner.kind
            self._value = inner._value

    def __bool__(self) -> bool:
        return self.kind not in ("NILVALUE", "NIL")

    def __len__(self) -> int:
        return len(self._value) if self.kind in VECTOR_KINDS else 0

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
            yield self._inner(cell.raw.tag).name, self._inner(head)
            cell = self._inner(tail)

    def parts(self) -> list["RValue"]:
        """The items of ``pairs``. For a call, the function and then its arguments."""
        return [item for _, item in self.pairs()]

    @property
    def name(self) -> str:
        """A symbol's name, and empty for anything else."""
        return self._text(self._value) or "" if self.kind == "SYM" else ""

    @cached_property
    def _by_name(self) -> dict[str, "RValue"]:
        """Of several items with one name, the first."""
        return dict(reversed(list(self.pairs())))

    def __getitem__(self, name: str) -> "RValue":
        """R's ``x[[name]]`` on a list or a call: NULL if there is no such item."""
        return self._by_name.get(name) or RValue()

    @cached_property
    def attributes(self) -> "RValue":
        return self._inner(self._attributes)

    @cached_property
    def names(self) -> list[str]:
        return self.attributes["names"].texts()

    @cached_property
    def classes(self) -> list[str]:
        return self.attributes["class"].texts()

    def dimnames(self, axis: int) -> list[str]:
        """The names of a matrix's rows (0) or columns (1)."""
        return self.attributes["dimnames"].items()[axis].texts()

    def items(self) -> list["RValue"]:
        """The items of a list."""
        require(self.kind == "VEC" or not self, "A list is expected where it has something else.")
        return list(map(self._inner, self._value or ()))

    def texts_or_none(self) -> list[str | None]:
        """R's ``as.character``."""
        if self.kind == "STR":
            return [
                as_character(each) if isinstance(each, float) else self._text(each) for each in self._value
            ]
        numbers = self.floats().ravel(order="F").tolist()
        if self.attributes["levels"]:
            levels = self.attributes["levels"].texts_or_none()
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
        dim = self.attributes["dim"]
        return np.ascontiguousarray(numbers.reshape(dim.ints(), order="F")) if dim else numbers

    def number(self) -> float:
        return self.floats().item()

    def ints(self) -> Ints:
        return whole_numbers(self.floats())

    def named_numbers(self) -> dict[str, float]:
        """The numbers of a named vector, or of a list of single numbers."""
        numbers = [each.number() for each in self.items()] if self.kind == "VEC" else self.floats()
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
    is_whole = (np.abs(numbers) < 2**53) & (numbers == np.floor(numbers))
    require(is_whole.all(), "A count is not a whole number.")
    return numbers.astype(np.int64)


class _FitParser(Parser):
    """rdata's parser, able to read long formulas and to step over what a tree does not need.

    A fit carries compiled functions and, if it was made inside a function, all of that function's variables.
    """

    #: Flags that were read here, and are left for rdata to read again.
    _unread: int | None = None

    def _read_int(self) -> int:
        return super().parse_int()

    def _skip_bytes(self, count: int) -> None:
        """A text file has a line for each byte."""
        for _ in range(count):
            require(self.file.readline(), _DAMAGED)  # type: ignore[attr-defined]

    def parse_int(self) -> int:
        if self._unread is None:
            return self._read_int()
        flags = self._unread
        self._unread = None
        return flags

    def parse_R_object(self, reference_list: Any = None, *_: Any, **__: Any) -> RObject:
        """rdata would recurse for each item of a call, so calls and pairlists are followed in a loop."""
        references = [] if reference_list is None else reference_list
        result: list[Any] = [None]
        due = [(result, 0)]
        while due:
            holder, slot = due.pop()
            flags = self.parse_int()
            kind = _KINDS[flags & _TYPE]
            if kind in ("LIST", "LANG"):
                attributes = self.parse_R_object(references) if flags & _HAS_ATTRIBUTES else None
                tag = self.parse_R_object(references) if flags & _HAS_TAG else None
                pair = [None, None]
                holder[slot] = _object(kind, pair, attributes, tag)
                due += [(pair, 1), (pair, 0)]
            elif kind == "CHAR" and not flags & _HAS_ATTRIBUTES:
                # As rdata reads a string, but quickly, since a saved workspace may hold millions.
                length = self.parse_int()
                info = RObjectInfo(RObjectType.CHAR, False, False, False, flags >> 12, 0)
                holder[slot] = RObject(info, None if length < 0 else self.parse_string(length), None)
            elif kind in _SKIPPED:
                holder[slot] = _object("EMPTYENV")
                self._skip(kind, references)
                if flags & _HAS_ATTRIBUTES:
                    self.parse_R_object(references)
            else:
                self._unread = flags
                holder[slot] = super().parse_R_object(references)
        return result[0]

    def _skip(self, kind: str, references: Any) -> None:
        if kind == "BCODE":
            self.parse_int()  # how many of its calls repeat
            self._skip_code(kind, references)
        elif kind == "RAW":
            self._skip_bytes(self.parse_int())
        elif kind == "PACKAGE":
            self.parse_int()
            self._parse_vector_value(references)
        if kind in ("PACKAGE", "WEAKREF"):
            references.append(_object("EMPTYENV"))

    def _skip_code(self, kind: str | None, references: Any) -> None:
        """Step over compiled code or one of its constants, each of which begins with its kind."""
        if kind == "BCREPDEF":
            self.parse_int()  # its position among the repeats
            kind = _KINDS.get(self.parse_int())
        if kind == "BCREPREF":
            self.parse_int()
            return
        if kind in ("ATTRLIST", "ATTRLANG"):
            self.parse_R_object(references)
        # The instructions come before the constants, and a cell's tag before its head and its tail.
        self.parse_R_object(references)
        n_parts = 2 if kind in ("LIST", "LANG", "ATTRLIST", "ATTRLANG") else 0
        for _ in range(self.parse_int() if kind == "BCODE" else n_parts):
            self._skip_code(_KINDS.get(self.parse_int()), references)


class _BinaryParser(_FitParser, ParserXDR):
    def _read_int(self) -> int:
        content = self.file.read(4)
        require(len(content) == 4, _DAMAGED)
        return int.from_bytes(content, "big", signed=True)

    def _skip_bytes(self, count: int) -> None:
        self.file.read(count)


class _TextParser(_FitParser, ParserASCII):
    """For ``ascii = TRUE``."""


def _decompressed(content: bytes) -> bytes:
    faults: tuple[type[Exception], ...] = (OSError, EOFError, lzma.LZMAError, zlib.error)
    library: Any = _COMPRESSIONS.get(content[:2])
    if content.startswith(_ZSTD):
        name = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
        library = import_extra(name, "rds", "A file compressed with zstd")
        faults += (library.ZstdError,)
    if library is None:
        return content
    whole = bytearray()
    try:
        with library.open(io.BytesIO(content)) as file:
            while chunk := file.read(1 << 24):
                whole += chunk
                require(len(whole) <= MAX_BYTES, f"It expands to more than the limit of {MAX_BYTES:,} bytes.")
    except faults:
        raise ValueError(_DAMAGED) from None
    return bytes(whole)


def parse_r_file(content: bytes, encoding: str | None = None) -> RValue:
    """What ``saveRDS`` wrote or, as a pairlist, the objects that ``save`` wrote. Nothing is evaluated."""
    stream = io.BytesIO(_decompressed(content))
    header = stream.readline(8).rstrip()
    if header in _SAVE_HEADERS:
        header = stream.readline(8).rstrip()
    require(header in (b"X", b"A"), "Neither saveRDS() nor save() wrote it. For JSON, use load().")
    kind = _BinaryParser if header == b"X" else _TextParser
    parser = kind(memoryview(stream.read()), expand_altrep=False, altrep_constructor_dict={})
    try:
        parsed = parser.parse_all()
    except RecursionError:
        raise ValueError("It nests too deeply. In R, set environment(fit$terms) <- NULL first.") from None
    except Exception:  # A damaged file fails inside rdata in any number of ways.
        hint = " If R reads it, save it again without ascii = TRUE." if header == b"A" else ""
        raise ValueError(_DAMAGED + hint) from None
    # R has recorded its encoding since 3.6.
    encoding = encoding or parsed.extra.encoding or "utf-8"
    with suppress(LookupError):  # An unknown one matters only if some text needs it.
        encoding = codecs.lookup(encoding).name
    return RValue(parsed.object, _READ_AS.get(encoding, encoding))
