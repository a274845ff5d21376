"""Bytes to rdata's tree of objects. Importing this needs the ``rds`` extra."""

import bz2
import gzip
import io
import lzma
import zlib
from typing import Any

from rdata.parser import RObject, RObjectInfo, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

from pyrpart.checks import require
from pyrpart.exchange.storage.checks import MAX_BYTES

#: ``saveRDS``'s kinds of compression, by their first bytes.
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_DAMAGED = "It has been cut short or damaged."

# Type codes of R's serialization format.
_BYTECODE, _WEAK_REFERENCE, _RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND = 21, 23, 24, 248, 250, 252
_CELL, _CELL_WITH_ATTRIBUTES, _REPEAT, _DEFINITION = (2, 6), (239, 240), 243, 244
_HAS_ATTRIBUTES, _HAS_TAG = 1 << 9, 1 << 10


def _object(kind: RObjectType, value: Any = None, attributes: Any = None, tag: Any = None) -> RObject:
    return RObject(
        RObjectInfo(kind, False, attributes is not None, tag is not None, 0, 0), value, attributes, tag
    )


class _FitParser(ParserXDR):
    """rdata's parser, able to read long formulas and to step over what a tree does not need.

    A fit carries compiled functions and, if it was made inside a function, all of that function's variables.
    """

    def parse_R_object(self, reference_list: Any = None, *_: Any, **__: Any) -> RObject:
        """rdata would recurse for each item of a call, so calls and pairlists are followed in a loop."""
        references = [] if reference_list is None else reference_list
        result: list[Any] = [None]
        due = [(result, 0)]
        while due:
            holder, slot = due.pop()
            start, flags = self.file.tell(), self.parse_int()
            if flags & 0xFF in _CELL:
                attributes = self.parse_R_object(references) if flags & _HAS_ATTRIBUTES else None
                tag = self.parse_R_object(references) if flags & _HAS_TAG else None
                pair = [None, None]
                holder[slot] = _object(RObjectType(flags & 0xFF), pair, attributes, tag)
                due += [(pair, 1), (pair, 0)]
            elif flags & 0xFF in (_BYTECODE, _WEAK_REFERENCE, _RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND):
                holder[slot] = self._skip(flags, references)
            else:
                self.file.seek(start)
                holder[slot] = super().parse_R_object(references)
        return result[0]

    def _skip(self, flags: int, references: Any) -> RObject:
        kind, skipped = flags & 0xFF, _object(RObjectType.EMPTYENV)
        if kind == _BYTECODE:
            self.parse_int()
            self._skip_bytecode(references)
        elif kind == _RAW:
            self.file.read(self.parse_int())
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
            _, kind = self.parse_int(), self.parse_int()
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


def _decompressed(content: bytes) -> bytes:
    if content[:2] not in _OPENERS:
        return content
    whole = bytearray()
    try:
        with _OPENERS[content[:2]](io.BytesIO(content)) as file:
            while chunk := file.read(1 << 24):
                whole += chunk
                require(len(whole) <= MAX_BYTES, f"It expands to more than the limit of {MAX_BYTES:,} bytes.")
    except (OSError, EOFError, lzma.LZMAError, zlib.error):
        raise ValueError(_DAMAGED) from None
    return bytes(whole)


def _parse(data: bytes) -> RObject:
    if not data.startswith(b"X\n"):
        return parse_data(data, expand_altrep=False, extension=".rds").object
    parser = _FitParser(memoryview(data)[2:], expand_altrep=False, altrep_constructor_dict={})
    return parser.parse_all().object


def parse_rds(content: bytes) -> RObject:
    """The object that ``saveRDS`` wrote. Nothing in it is evaluated."""
    data = _decompressed(content)
    require(not data.startswith(b"RD"), "R's save() wrote it. In R, load() it and use saveRDS(fit, file).")
    require(data[:2] in (b"X\n", b"A\n", b"A\r"), "It is not an RDS file. For JSON, use load().")
    try:
        return _parse(data)
    except RecursionError:
        raise ValueError("It nests too deeply. In R, set environment(fit$terms) <- NULL first.") from None
    except Exception:  # A damaged file fails inside rdata in any number of ways.
        hint = " If R reads it, save it again without ascii = TRUE." * data.startswith(b"A")
        raise ValueError(_DAMAGED + hint) from None
