"""What an entry's annotations say, and how its arguments and results travel.

They travel as 8-byte words: one for a scalar, and for an array its address and then its shape.
"""

import ctypes
import struct
import typing
import zlib
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

#: For each type of scalar, ``struct``'s code for its word.
_SCALAR_CODES = {int: "q", float: "d", bool: "?7x"}
#: NumPy's flags for C order and for alignment.
_CONTIGUOUS_AND_ALIGNED = 0x1 | 0x100
#: NumPy's C interface puts the address of an array's data straight after Python's object header.
#: Reading it there is ten times as fast as ``array.ctypes.data``.
_DATA_OFFSET = object.__basicsize__
_address_at = ctypes.c_ssize_t.from_address


class Packed:
    """A tuple that is an argument of many calls, and is checked and turned into words only for the first."""

    __slots__ = ("value", "words")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.words: list[Any] = []


class Scalar(NamedTuple):
    type: type

    def codes(self) -> str:
        return _SCALAR_CODES[self.type]


class Array(NamedTuple):
    name: str
    dtype: np.dtype
    ndim: int

    def codes(self) -> str:
        return "q" * (1 + self.ndim)


class Fields(NamedTuple):
    """A tuple, a NamedTuple, or all of a function's arguments."""

    name: str
    type: type
    fields: tuple["Form", ...]

    def codes(self) -> str:
        return "".join(field.codes() for field in self.fields)

    def append(self, values: Any, words: list[Any]) -> None:
        if type(values) is Packed:
            if not values.words:
                unpacked: list[Any] = []
                self.append(values.value, unpacked)
                values.words = unpacked
            words += values.words
            return
        if not isinstance(values, self.type) or len(values) != len(self.fields):  # type: ignore[arg-type]
            raise TypeError(f"{self.name} must be a {self.type.__name__} of {len(self.fields)} values.")
        # A small fit passes over a hundred arrays, so they are handled here and not by a call each.
        for field, value in zip(self.fields, values):  # type: ignore[call-overload]  # noqa: B905
            form = type(field)
            if form is Scalar:
                words.append(value)
            elif form is Fields:
                field.append(value, words)
            elif (
                isinstance(value, np.ndarray)
                and (value.dtype is field.dtype or value.dtype == field.dtype)
                and value.ndim == field.ndim
                and value.flags.num & _CONTIGUOUS_AND_ALIGNED == _CONTIGUOUS_AND_ALIGNED
            ):
                words.append(_address_at(id(value) + _DATA_OFFSET).value)
                words += value.shape
            else:
                raise TypeError(
                    f"{field.name} must be a contiguous, aligned {field.ndim}-d array of {field.dtype}, "
                    f"not {_describe(value)}."
                )


Form = Scalar | Array | Fields


def _describe(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return f"a {type(value).__name__}"
    fault = "strided " if not value.flags.c_contiguous else "" if value.flags.aligned else "misaligned "
    return f"a {fault}{value.ndim}-d array of {value.dtype}"


def _array_form(name: str, annotation: Any) -> Array:
    """Read ``NDArray[scalar]``, or ``Annotated[that, ndim]``, or ``Annotated[that, ndim, dtype]``."""
    notes: Sequence[Any] = ()
    if typing.get_origin(annotation) is Annotated:
        annotation, *notes = typing.get_args(annotation)
    scalar = annotation
    while typing.get_args(scalar):
        scalar = typing.get_args(scalar)[-1]
    if scalar is annotation or not (isinstance(scalar, type) and issubclass(scalar, np.generic)):
        raise TypeError(f"{name} is annotated as {annotation!r}, which an entry cannot take.")
    dtypes = [scalar, *(note for note in notes if not isinstance(note, int))]
    dimensions = [1, *(note for note in notes if isinstance(note, int))]
    if dtypes[-1] is np.void:
        raise TypeError(f"{name} must name its records' dtype, as in Annotated[NDArray[np.void], 1, NODE].")
    return Array(name, np.dtype(dtypes[-1]), dimensions[-1])


def _form(name: str, annotation: Any) -> Form:
    if annotation in _SCALAR_CODES:
        return Scalar(annotation)
    if typing.get_origin(annotation) is tuple:
        return _fields(name, tuple, dict(enumerate(typing.get_args(annotation))))
    if hasattr(annotation, "_fields"):
        return _fields(name, annotation, typing.get_type_hints(annotation, include_extras=True))
    return _array_form(name, annotation)


def _fields(name: str, kind: type, annotations: dict[Any, Any]) -> Fields:
    return Fields(name, kind, tuple(_form(f"{name}.{key}", each) for key, each in annotations.items()))


class Signature:
    """An entry's arguments and results."""

    def __init__(self, function: Callable[..., Any]) -> None:
        name = function.__name__
        annotations = typing.get_type_hints(function, include_extras=True)
        returned = annotations.pop("return")
        self.arguments = _fields(name, tuple, annotations)
        self.result = None if returned is type(None) else _form(f"The result of {name}", returned)
        if not all(isinstance(each, Scalar) for each in self.result_scalars):
            raise TypeError(f"{name} must return None, a scalar or a tuple of scalars.")

        self._argument_words = struct.Struct("=" + self.arguments.codes())
        self._result_words = struct.Struct("=" + (self.result.codes() if self.result else ""))
        self.result_buffer = ctypes.c_int64 * len(self.result_scalars)
        # Code that was compiled for other words, as after an upgrade under a running Python, is not found.
        layout = f"{self._argument_words.format}{self._result_words.format}"
        self.symbol = f"{name}_{zlib.crc32(layout.encode()):08x}"

    @property
    def result_scalars(self) -> tuple[Any, ...]:
        if self.result is None:
            return ()
        return self.result.fields if isinstance(self.result, Fields) else (self.result,)

    def pack(self, arguments: tuple[Any, ...]) -> bytes:
        """Check the arguments and give their words. The caller must keep the arrays alive."""
        words: list[Any] = []
        self.arguments.append(arguments, words)
        try:
            return self._argument_words.pack(*words)
        except struct.error as error:
            raise TypeError(f"{self.arguments.name} was given a wrong scalar: {error}.") from None

    def unpack(self, buffer: Any) -> Any:
        if self.result is None:
            return None
        values = self._result_words.unpack(buffer)
        if not isinstance(self.result, Fields):
            return values[0]
        return values if self.result.type is tuple else self.result.type(*values)
