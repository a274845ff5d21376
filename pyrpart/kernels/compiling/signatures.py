"""What an entry's annotations say, and how its arguments and results travel.

They travel as 8-byte words, one for each scalar and one for each array. An array's word is the address of
NumPy's own description of it, where compiled code reads the data's address and the shape.
"""

import ctypes
import functools
import struct
import typing
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

#: For each type of scalar, ``struct``'s code for its word.
_SCALAR_CODES = {int: "q", float: "d", bool: "?7x"}
#: NumPy's flags for C order and for alignment.
_CONTIGUOUS_AND_ALIGNED = 0x1 | 0x100
#: NumPy's C interface describes an array straight after Python's object header, whose size varies by build.
_HEADER_SIZE = object.__basicsize__
#: The words of that description which point to the data and to the shape (``PyArrayObject_fields``).
DATA_WORD = 0
SHAPE_WORD = 2


class Packed:
    """A tuple that is an argument of many calls, and is checked and turned into words only for the first."""

    __slots__ = ("value", "words")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.words: list[Any] = []


# Slots, since these are read for every array of every call, and a tuple's fields are slower to read.
@dataclass(slots=True)
class Array:
    name: str
    dtype: np.dtype
    ndim: int


class Fields(NamedTuple):
    """A tuple, a NamedTuple, or all of a function's arguments."""

    name: str
    type: type
    fields: tuple["Form", ...]

    def append(self, values: Any, words: list[Any]) -> None:
        if type(values) is Packed:
            if not values.words:
                unpacked: list[Any] = []
                self.append(values.value, unpacked)
                values.words = unpacked
            words += values.words
            return
        name, kind, fields = self
        if not isinstance(values, kind) or len(values) != len(fields):  # type: ignore[arg-type]
            raise TypeError(f"{name} must be a {kind.__name__} of {len(fields)} values.")
        # Python is slow to look a name up in a module that, like NumPy, has its own ``__getattr__``.
        ndarray = np.ndarray
        # A small fit passes over a hundred arrays, so they are handled here and not by a call each.
        for field, value in zip(fields, values):  # type: ignore[call-overload]  # noqa: B905
            form = type(field)
            if form is type:
                words.append(value)
            elif form is Fields:
                field.append(value, words)
            elif (
                isinstance(value, ndarray)
                and (value.dtype is field.dtype or value.dtype == field.dtype)
                and value.ndim == field.ndim
                and value.flags.num & _CONTIGUOUS_AND_ALIGNED == _CONTIGUOUS_AND_ALIGNED
            ):
                words.append(id(value) + _HEADER_SIZE)
            else:
                raise TypeError(
                    f"{field.name} must be a contiguous, aligned {field.ndim}-d array of {field.dtype}, "
                    f"not {_describe(value)}."
                )


#: A scalar's form is just its type.
Form = type | Array | Fields


def _leaves(form: Form) -> list[type | Array]:
    """What each word stands for."""
    if isinstance(form, Fields):
        return [leaf for field in form.fields for leaf in _leaves(field)]
    return [form]


def _struct(leaves: list[type | Array]) -> struct.Struct:
    codes = ["q" if isinstance(leaf, Array) else _SCALAR_CODES[leaf] for leaf in leaves]
    return struct.Struct("=" + "".join(codes))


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
        return annotation
    if typing.get_origin(annotation) is tuple:
        return _fields(name, tuple, dict(enumerate(typing.get_args(annotation))))
    if hasattr(annotation, "_fields"):
        return _fields(name, annotation, _annotations(annotation))
    return _array_form(name, annotation)


@functools.cache
def _annotations(named_tuple: type) -> dict[str, Any]:
    return typing.get_type_hints(named_tuple, include_extras=True)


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
        self.result_scalars = _leaves(self.result) if self.result else []
        if any(isinstance(each, Array) for each in self.result_scalars):
            raise TypeError(f"{name} must return None, a scalar or a tuple of scalars.")

        leaves = _leaves(self.arguments)
        self._argument_words = _struct(leaves)
        self._result_words = _struct(self.result_scalars)
        self.result_buffer = ctypes.c_int64 * len(self.result_scalars)
        # Code that was compiled for other words, as after an upgrade under a running Python, is not found.
        dimensions = [leaf.ndim if isinstance(leaf, Array) else 0 for leaf in leaves]
        layout = f"{self._argument_words.format}{dimensions}{self._result_words.format}"
        self.symbol = f"{name}_{zlib.crc32(layout.encode()):08x}"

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
