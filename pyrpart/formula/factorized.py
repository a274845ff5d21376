"""A column as its distinct values and a code for each row, so that work on it is done once a value."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyrpart.arrays import Bools, Floats, Ints
from pyrpart.formula.matrix import look_up, stretches
from pyrpart.formula.vector import Vector


@dataclass(slots=True, eq=False)
class Column:
    """Row ``i`` holds ``entries[codes[i]]``, or is missing if its code is -1.

    Text and categories come with codes. Other columns have none, and then an entry for each row.
    """

    entries: Vector
    codes: NDArray[Any] | None = None
    #: Whether some row is known to hold each entry.
    all_occur: bool = False

    def __len__(self) -> int:
        return len(self.entries.values if self.codes is None else self.codes)

    @property
    def missing(self) -> Bools:
        gaps = self.entries.missing
        if self.codes is None:
            return gaps
        return np.append(gaps, True)[self.codes] if np.count_nonzero(gaps) else self.codes < 0

    def take(self, rows: Any) -> "Column":
        """These rows, or all for ``None``."""
        if rows is None:
            return self
        if self.codes is None:
            return Column(self.entries.take(rows))
        return Column(self.entries, self.codes[rows])

    def narrowed(self) -> "Column":
        """With the smallest codes that will do, for a column that is to be kept a while."""
        if self.codes is None or self.codes.itemsize == 1:
            return self
        smallest = np.min_scalar_type(-1 - len(self.entries))
        return Column(self.entries, self.codes.astype(smallest, copy=False), self.all_occur)

    def occurring(self) -> Vector:
        """The entries, of which any that no row holds is made missing."""
        if self.codes is None or self.all_occur:
            return self.entries
        occurs = occurrences(self.codes, len(self.entries))
        return replace(self.entries, values=np.where(occurs, self.entries.values, np.nan))

    def spread(self, results: NDArray[Any], out: Floats | None = None) -> Floats:
        """For each row, the result for its entry: in ``out``, or else in a new array."""
        out = np.empty(len(self)) if out is None else out
        if self.codes is None:
            out[:] = results
            return out
        table = np.empty(len(results) + 1)
        table[:-1] = results
        table[-1] = np.nan
        look_up(table, self.codes, out)
        return out

    def vector(self) -> Vector:
        """With a value for each row."""
        return self.entries if self.codes is None else self.entries.like(self.spread(self.entries.values))


def occurrences(codes: Ints, count: int) -> Bools:
    """Whether each code from 0 to ``count - 1`` occurs. It stops reading once they all have."""
    occurs = np.zeros(count + 1, bool)  # The spare place is for -1.
    for stretch in stretches(len(codes)):
        occurs[codes[stretch]] = True
        if occurs[:-1].all():
            break
    return occurs[:-1]
