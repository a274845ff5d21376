"""The left-hand side of a formula."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats, Ints
from pyrpart.formula.columns.levels import as_factor
from pyrpart.formula.columns.vector import CODED, DataColumn, Vector
from pyrpart.kernels.compiling import readable
from pyrpart.kernels.elementwise import count_codes


@dataclass(frozen=True, eq=False)
class Response:
    """The response as numbers.

    Examples
    --------
    >>> Response("y", "number", np.array([5.0, 2.0, 5.0])).as_factor().levels
    ('2', '5')
    """

    label: str
    kind: Literal["number", "logical", "factor", "matrix", "surv"]
    #: One value a row (codes from 1 for a factor), the columns of ``cbind``, or (start,) stop and 0/1 status.
    values: Floats
    levels: tuple[str, ...] = ()
    #: The user's own value for each level.
    labels: pd.Index | None = None
    ordered: bool = False
    #: The type that a number came in, which its class labels keep.
    dtype: np.dtype[Any] = field(default=np.dtype(np.float64), repr=False)

    @cached_property
    def counts(self) -> Ints:
        """The number of rows with each level of a factor."""
        counts = np.zeros(len(self.levels), np.int64)
        count_codes(readable(self.values, np.float64), counts)
        return counts

    def as_factor(self) -> "Response":
        """R's ``factor`` of a number or logical. A factor stays as it is."""
        if self.kind == "factor":
            return self
        if self.values.ndim > 1:
            raise ValueError(f"The response {self.label} has several columns, and classes need one.")
        codes, distinct = pd.factorize(self.values, size_hint=1024)
        if self.dtype.kind in "iu" and (np.abs(distinct) <= 2**53).all():
            distinct = distinct.astype(self.dtype)
        return response_from(DataColumn(as_factor(Vector(self.kind, distinct)), codes), self.label)

    def take(self, rows: Ints) -> "Response":
        return replace(self, values=self.values[rows])


def response_from(column: DataColumn, label: str) -> Response:
    """A response that owns its values. Text has already become a factor."""
    vector = column.entries
    if vector.parts:
        if any(part.kind in CODED for part in vector.parts.values()):
            raise ValueError(f"The columns of the response {label} must all be numbers.")
        columns = np.column_stack([part.floats for part in vector.parts.values()])
        return Response(label, "surv" if vector.kind == "surv" else "matrix", columns)
    if vector.kind not in CODED:
        kind: Any = "logical" if vector.kind == "logical" else "number"
        return Response(label, kind, vector.values.astype(np.float64), dtype=vector.values.dtype)
    labels = vector.labels
    if not isinstance(labels, pd.Index):
        labels = pd.Index(list(vector.levels) if labels is None else labels)
    values = column.spread(vector.values)
    return Response(label, "factor", values, vector.levels, labels, vector.kind == "ordered")
