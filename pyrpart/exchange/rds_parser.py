"""Bytes to rdata's tree of objects. Importing this needs the ``rds`` extra."""

import bz2
import gzip
import io
import lzma
import sys
import threading
import zlib
from typing import Any

from rdata.parser import RObject, RObjectInfo, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

from pyrpart.exchange.storage_checks import MAX_BYTES, require

#: ``saveRDS``'s kinds of compression, by their first bytes.
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_DAMAGED = "It has been cut short or damaged."
#: rdata recurses once for each item of a call or term of a formula, in frames that use no C stack.
_MAX_DEPTH = 100_000
_depth_lock = threading.Lock()

# Type codes of R's serialization format.
_BYTECODE, _WEAK_REFERENCE, _RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND = 21, 23, 24, 248, 250, 252
_CELL, _CELL_WITH_ATTRIBUTES, _REPEAT, _DEFINITION = (2, 6), (239, 240), 243, 244
_HAS_ATTRIBUTES = 1 << 9


class _SkippingParser(ParserXDR):
    """Steps over what rdata cannot read and a tree does not need.

    A fit carries compiled functions and, if it was made inside a function, all of that function's variables.
    """

    def parse_R_object(self, reference_list: Any = None, *rest: Any, **named: Any) -> RObject:
        start, flags = self.file.tell(), self.parse_int()
        kind = flags & 0xFF
        if kind not in (_BYTECODE, _WEAK_REFERENCE, _RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND):
            self.file.seek(start)
            return super().parse_R_object(reference_list, *rest, **named)
        skipped = RObject(RObjectInfo(RObjectType.EMPTYENV, False, False, False, 0, 0), None, None)
        if kind == _BYTECODE:
            self.parse_int()
            self._skip_bytecode(reference_list)
        elif kind == _RAW:
            self.file.read(self.parse_int())
        elif kind == _PACKAGE:
            self.parse_int()
            self._parse_vector_value(reference_list)
        if kind in (_PACKAGE, _WEAK_REFERENCE):
            reference_list.append(skipped)
        if flags & _HAS_ATTRIBUTES:
            self.parse_R_object(reference_list)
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
    parser = _SkippingParser(memoryview(data)[2:], expand_altrep=False, altrep_constructor_dict={})
    return parser.parse_all().object


def parse_rds(content: bytes) -> RObject:
    """The object that ``saveRDS`` wrote. Nothing in it is evaluated."""
    data = _decompressed(content)
    require(not data.startswith(b"RD"), "R's save() wrote it. In R, load() it and use saveRDS(fit, file).")
    require(data[:2] in (b"X\n", b"A\n", b"A\r"), "It is not an RDS file. For JSON, use load().")
    with _depth_lock:
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(max(usual, _MAX_DEPTH))
        try:
            return _parse(data)
        except Exception:  # A damaged file fails inside rdata in any number of ways.
            hint = " If R reads it, save it again without ascii = TRUE." * data.startswith(b"A")
        finally:
            sys.setrecursionlimit(usual)
    raise ValueError(_DAMAGED + hint)
