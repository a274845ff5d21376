"""Parts of a file that are not data, but are read as if they were: a row counter, and a row of totals."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyrpart.arrays import Floats
from pyrpart.errors import first_few
from pyrpart.formula.response import Response
from pyrpart.formula.variable import Variable
from pyrpart.formula.vector import Vector

#: The names that pandas, polars, Arrow and R's readr give the row labels that were saved with a table.
_is_unnamed = re.compile(r"Unnamed: 0(?:\.[0-9]+)*|__index_level_0__|\.\.\.1|").fullmatch
_says_total = re.compile(r"\s*(?:grand |sub-?)?(?:totals?|sum)\W*", re.IGNORECASE).fullmatch
#: With fewer rows, the last may be the sum of the others by chance, as in 1, 2, 3.
_ENOUGH_ROWS = 8
#: The first rows, whose sum nearly always passes the last value already.
_GLANCE = 32


def unnamed_columns(names: Sequence[str]) -> list[str]:
    """The columns that, by their names, may hold the row labels of the program that wrote the file."""
    return list(filter(_is_unnamed, names))


def refuse_row_counter(values: Vector, name: str) -> None:
    """Refuse an unnamed column of whole numbers that the user did not ask for by name."""
    if values.kind == "number" and len(values) and (np.floor(values.floats) == values.floats).all():
        shown = first_few([f"{each:.0f}" for each in values.floats[:3]])
        raise ValueError(
            f"The column {name!r} counts the rows ({shown}, ...), which on a sorted file gives a perfect "
            "tree that predicts nothing. Read the file with index_col=0, or drop the column. If it is meant "
            "as a predictor, give it a name."
        )


def _ends_in_total(values: Floats) -> bool:
    """Whether the last value is the sum of the others, to the rounding of a spreadsheet's display."""
    last = values.item(-1)
    above = values[:-1]
    if not 0 < last < np.inf or sum(above[:_GLANCE].tolist()) > 1.001 * last:
        return False
    # A column with one value and many zeros ends in its total when that value recurs.
    return bool(last > np.fmax.reduce(above) and abs(np.nansum(above) - last) <= 1e-4 * last)


def _ends_in_sign_of_totals(values: Floats, kind: str, levels: Sequence[str]) -> bool:
    if levels:
        code = values.item(-1)
        return code == code and bool(_says_total(levels[int(code) - 1]))
    return kind == "number" and _ends_in_total(values)


def refuse_total_row(response: Response, variables: Sequence[Variable], x: Floats, index: pd.Index) -> None:
    """Refuse a last row that both the response and a predictor show to be the totals of the others."""
    values = response.values
    if len(values) < _ENOUGH_ROWS or response.kind == "surv":
        return
    # The last column of a rate's response is its events.
    outcome = values if values.ndim == 1 else values[:, -1]
    if not _ends_in_sign_of_totals(outcome, "number", response.levels):
        return
    for variable, column in zip(variables, x, strict=True):
        # Two labels that say "total" may be a group like any other, so one of the signs must be a sum.
        if not (response.levels and variable.levels) and _ends_in_sign_of_totals(
            column, variable.kind, variable.levels
        ):
            raise ValueError(
                f"The last row, {index[-1]}, holds the totals of the others, as {response.label!r} and "
                f"{variable.label!r} show. Drop it, as with data[:-1]. If it is a case, move it up."
            )
