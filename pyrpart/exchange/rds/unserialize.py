"""Bytes to rdata's tree of objects. Importing this needs the ``rds`` extra."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from typing import Any

from rdata.parser import RData, RObject, RObjectInfo, RObjectType
from rdata.parser._ascii import ParserASCII
from rdata.parser._parser import Parser
from rdata.parser._xdr import ParserXDR

from pyrpart.common.errors import import_extra, require
from pyrpart.exchange.model_files import MAX_BYTES

#: R's kinds of compression, by their first bytes.
_COMPRESSIONS = {b"\x1f\x8b": gzip, b"BZ": bz2, b"\xfd7": lzma}
_ZSTD = b"\x28\xb5\x2f\xfd"
#: The first line of what ``save()`` writes. What follows is an RDS file that holds a pairlist.
_SAVE_HEADERS = (b"RDX2", b"RDX3", b"RDA2", b"RDA3")
_DAMAGED = "It has been cut short or damaged."

# Type codes of R's serialization format.
_STRING = 9
_BYTECODE = 21
_WEAK_REFERENCE = 23
_RAW = 24
_REPEAT = 243
_DEFINITION = 244
_PACKAGE = 248
_BASE_NAMESPACE = 250
_UNBOUND = 252
_CELL = (2, 6)
_CELL_WITH_ATTRIBUTES = (239, 240)
_SKIPPED = (_BYTECODE, _WEAK_REFERENCE, _RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND)

# The flags that come with the type code.
_TYPE = 0xFF
_HAS_ATTRIBUTES = 1 << 9
_HAS_TAG = 1 << 10


def _object(kind: RObjectType, value: Any = None, attributes: Any = None, tag: Any = None) -> RObject:
    return RObject(
        RObjectInfo(kind, False, attributes is not None, tag is not None, 0, 0), value, attributes, tag
    )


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
            if flags & _TYPE in _CELL:
                attributes = self.parse_R_object(references) if flags & _HAS_ATTRIBUTES else None
                tag = self.parse_R_object(references) if flags & _HAS_TAG else None
                pair = [None, None]
                holder[slot] = _object(RObjectType(flags & _TYPE), pair, attributes, tag)
                due += [(pair, 1), (pair, 0)]
            elif flags & _TYPE == _STRING and not flags & _HAS_ATTRIBUTES:
                holder[slot] = self._string(flags)
            elif flags & _TYPE in _SKIPPED:
                holder[slot] = self._skip(flags, references)
            else:
                self._unread = flags
                holder[slot] = super().parse_R_object(references)
        return result[0]

    def _string(self, flags: int) -> RObject:
        """As rdata reads it, but quickly, since a saved workspace may hold millions."""
        length = self.parse_int()
        info = RObjectInfo(RObjectType.CHAR, False, False, False, flags >> 12, 0)
        return RObject(info, None if length < 0 else self.parse_string(length), None)

    def _skip(self, flags: int, references: Any) -> RObject:
        kind = flags & _TYPE
        skipped = _object(RObjectType.EMPTYENV)
        if kind == _BYTECODE:
            self.parse_int()
            self._skip_bytecode(references)
        elif kind == _RAW:
            self._skip_bytes(self.parse_int())
        elif kind == _PACKAGE:
            self.parse_int()
            self._parse_vector_value(references)
        if kind in (_PACKAGE, _WEAK_REFERENCE):
            references.append(skipped)
        if flags & _HAS_ATTRIBUTES:
            self.parse_R_object(references)
        return skipped

    def _skip_bytecode(self, references: Any) -> None:
        self.parse_R_object(references)
        for _ in range(self.parse_int()):
            self._skip_constant(references)

    def _skip_constant(self, references: Any) -> None:
        kind = self.parse_int()
        if kind == _DEFINITION:
            self.parse_int()  # its position among the repeats
            kind = self.parse_int()
        if kind == _BYTECODE:
            self._skip_bytecode(references)
        elif kind == _REPEAT:
            self.parse_int()
        elif kind in _CELL + _CELL_WITH_ATTRIBUTES:
            if kind in _CELL_WITH_ATTRIBUTES:
                self.parse_R_object(references)
            self.parse_R_object(references)  # the tag, then the head and the tail
            self._skip_constant(references)
            self._skip_constant(references)
        else:
            self.parse_R_object(references)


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


def parse_r_file(content: bytes) -> RData:
    """What ``saveRDS`` wrote or, as a pairlist, the objects that ``save`` wrote. Nothing is evaluated."""
    stream = io.BytesIO(_decompressed(content))
    header = stream.readline(8).rstrip()
    if header in _SAVE_HEADERS:
        header = stream.readline(8).rstrip()
    require(header in (b"X", b"A"), "Neither saveRDS() nor save() wrote it. For JSON, use load().")
    parser = _BinaryParser if header == b"X" else _TextParser
    try:
        return parser(memoryview(stream.read()), expand_altrep=False, altrep_constructor_dict={}).parse_all()
    except RecursionError:
        raise ValueError("It nests too deeply. In R, set environment(fit$terms) <- NULL first.") from None
    except Exception:  # A damaged file fails inside rdata in any number of ways.
        hint = " If R reads it, save it again without ascii = TRUE." if header == b"A" else ""
        raise ValueError(_DAMAGED + hint) from None
