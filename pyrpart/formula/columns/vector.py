"""R's vectors, which columns become when they are read, and writing them into one matrix."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.arrays import Bools, Floats, Ints
from pyrpart.kernels.compiling import readable
from pyrpart.kernels.elementwise import look_up_by_bytes, look_up_floats, look_up_integers, rule_out

#: Rows handled at a time: few enough for the processor's cache, and enough to repay a call of NumPy.
_STRETCH = 1 << 14
#: With fewer rows, NumPy has looked them up before a kernel has started.
_FEW = 1000

#: Kinds whose values are codes from 1 into ``levels``.
CODED = ("text", "factor", "ordered")
FACTORS = ("factor", "ordered")
NUMERIC = ("number", "logical")
TIMES = ("date", "datetime", "duration")

DESCRIPTIONS = {
    "number": "numbers",
    "logical": "true/false values",
    "text": "text",
    "factor": "categories",
    "ordered": "ordered categories",
    "date": "dates",
    "datetime": "date-times",
    "duration": "durations",
    "matrix": "several columns",
    "surv": "survival times",
}


@dataclass(slots=True, eq=False)
class Vector:
    """Values of any kind, as numbers with NaN for missing. They may be the user's own: never write to them.

    Dates are days since 1970, and date-times are seconds. Text and categories are codes from 1. Where those
    are held as integers, 0 is missing, so read them through ``floats`` or ``slots``.
    """

    kind: str
    #: Integers and booleans stay as they came, so that reading a column copies nothing.
    values: NDArray[Any]
    #: Those of text are in no particular order.
    levels: tuple[str, ...] = ()
    #: The user's own value for each level, where it is not that text.
    labels: Any = None
    #: A duration's unit, or a date-time's zone (none for clock time without one).
    unit: str = ""
    #: The columns of a ``"matrix"`` or a ``"surv"``.
    parts: dict[str, "Vector"] | None = None
    #: An expression that gives these values, row by row, with all that was learnt from the data spelt out.
    code: str = ""
    #: Whether there is a value for each row, rather than a constant.
    by_row: bool = False
    #: Whether the levels are the same whatever the rows.
    pinned: bool = False
    #: The name of the column, if this is one as it stands.
    column: str | None = None
    #: Whether some row is known to hold each level.
    all_occur: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def floats(self) -> Floats:
        if self.kind in CODED and self.values.dtype.kind != "f":
            return self.per_level(range(1, len(self.levels) + 1))
        return self.values.astype(np.float64, copy=False)

    @property
    def exact(self) -> NDArray[Any]:
        """As ``floats``, but whole numbers lose no digit."""
        return self.floats if self.kind in CODED else self.values

    @property
    def missing(self) -> Bools:
        if self.parts:
            return np.logical_or.reduce([part.missing for part in self.parts.values()])
        if self.values.dtype.kind == "f":
            return np.isnan(self.values)
        return self.values == 0 if self.kind in CODED else np.zeros(len(self.values), bool)

    @property
    def description(self) -> str:
        return DESCRIPTIONS[self.kind]

    @property
    def single(self) -> "Vector":
        """Itself, where one column is needed."""
        if self.parts:
            raise ValueError("One column is needed here, not several.")
        return self

    def take(self, rows: NDArray[Any] | slice | None) -> "Vector":
        """These rows, or all for ``None``."""
        if rows is None:
            return self
        parts = self.parts and {name: part.take(rows) for name, part in self.parts.items()}
        return replace(self, values=self.values[rows], parts=parts, all_occur=False)

    def like(self, values: Any) -> "Vector":
        """Other values of the same kind."""
        return Vector(self.kind, values, self.levels, self.labels, self.unit, pinned=self.pinned)

    def slots(self) -> NDArray[np.intp]:
        """The codes as integers, with 0 for missing."""
        values = np.fmax(self.values, 0) if self.values.dtype.kind == "f" else self.values
        return values.astype(np.intp, copy=False)

    def per_level(
        self, results: Iterable[float], missing: float = np.nan, out: Floats | None = None
    ) -> Floats:
        """For each row, the result for its level: in ``out``, or else in a new array."""
        table = np.array([missing, *results], np.float64)
        codes = self.slots() if self.values.dtype.kind == "f" else self.values
        out = np.empty(len(codes)) if out is None else out
        if len(codes) < _FEW:
            out[:] = table[codes]
        else:
            look_up(table, codes, out)
        return out


def numbers(values: Any) -> Vector:
    return Vector("number", np.array(values, np.float64, ndmin=1, copy=None))


def logicals(truth: Any, missing: Any = False) -> Vector:
    return Vector("logical", np.atleast_1d(np.where(missing, np.nan, truth)))


def code_type(levels: Sized) -> np.dtype[Any]:
    """The smallest type that will do, as the codes of many columns may be kept at once."""
    return np.min_scalar_type(-1 - len(levels))


def texts(items: Sequence[str | None]) -> Vector:
    """A short list of text."""
    codes: dict[str, int] = {}
    values = [0 if item is None else codes.setdefault(item, len(codes) + 1) for item in items]
    return Vector("text", np.array(values, code_type(codes)), tuple(codes))


def side_by_side(kind: str, parts: dict[str, Vector]) -> Vector:
    """Columns of equal length as one vector. A single column stays as it is."""
    first, *others = parts.values()
    return Vector(kind, first.values, parts=parts) if others else first


def numeric(vector: Vector) -> Floats:
    """The values of an argument that must be numbers."""
    if vector.kind not in NUMERIC:
        raise ValueError(f"Numbers are needed here, not {vector.description}. Convert with as.numeric().")
    return vector.floats


def wrong_kind(vector: Vector, kind: str, name: str, remedy: str) -> ValueError:
    return ValueError(
        f"{name!r} held {DESCRIPTIONS[kind]} in training, but holds {vector.description} in the new data. "
        + remedy
    )


# Columns into one matrix, with one copy and no large temporaries.


def stretches(n: int) -> Iterator[slice]:
    """Slices that cover ``n`` rows."""
    for start in range(0, n, _STRETCH):
        yield slice(start, start + _STRETCH)


def look_up(table: NDArray[Any], places: NDArray[Any], out: Floats) -> None:
    """``out[:] = table[places]``. The commonest types of column are read as they stand."""
    if len(places) != len(out) or (len(out) and not len(table)):
        raise IndexError(f"{len(places)} places among {len(table)} values cannot fill {len(out)} rows.")
    if places.dtype == np.int8:
        look_up_by_bytes(readable(table, np.float64), readable(places, np.int8), out)
    elif table.dtype == np.int64:
        look_up_integers(readable(table, np.int64), readable(places, np.int64), out)
    else:
        look_up_floats(readable(table, np.float64), readable(places, np.int64), out)


class Matrix:
    """A row for each of ``width`` columns of ``n`` values, keeping only ``rows``."""

    def __init__(self, width: int, n: int, rows: Ints | None = None) -> None:
        self.x = np.empty((width, n if rows is None else len(rows)))
        self._rows = rows
        self._is_long = n > _STRETCH
        self._interleaved: list[tuple[int, NDArray[Any]]] = []

    def put(self, at: int, values: Any) -> None:
        """Set a row. If all rows are kept, a single value will do."""
        if self._is_long and np.size(values) > 1 and values.strides[0] > values.itemsize:
            self._interleaved.append((at, values))
        elif self._rows is None:
            self.x[at] = values
        else:
            look_up(values, self._rows, self.x[at])

    def finish(self) -> Floats:
        """The matrix. The columns of a row-major array share cache lines, so they are copied together."""
        for stretch in stretches(self.x.shape[1]) if self._interleaved else ():
            source = stretch if self._rows is None else self._rows[stretch]
            for at, values in self._interleaved:
                self.x[at, stretch] = values[source]
        return self.x


def whole_and_binary(values: Floats) -> tuple[bool, bool]:
    """Whether the values that are present are all whole, and whether they are all 0 or 1."""
    whole = np.ones(1, bool)
    binary = np.ones(1, bool)
    rule_out(readable(values, np.float64).reshape(1, -1), whole, binary)
    return whole.item(), binary.item()
