"""Bringing a column of new data to the form that it had in training."""

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, suggestion, warn
from pyrpart.formula.columns import times
from pyrpart.formula.columns.dtypes import read_column
from pyrpart.formula.columns.levels import LevelCodes, as_text
from pyrpart.formula.columns.vector import CODED, DESCRIPTIONS, FACTORS, NUMERIC, Vector, whole_and_binary

TREAT_AS_MISSING = 'Pass unseen="missing" to treat such values as missing.'
#: How many levels are searched for one that an unseen value may be a slip for.
_MOST_COMPARED = 2000
_REMEDIES = {
    "number": "Convert it with pandas.to_numeric.",
    "logical": "Give it as True and False.",
    "date": "Convert it with pandas.to_datetime.",
    "datetime": "Convert it with pandas.to_datetime.",
    "duration": "Convert it with pandas.to_timedelta.",
}


def _wrong_kind(vector: Vector, kind: str, name: str, remedy: str) -> ValueError:
    return ValueError(
        f"{name!r} held {DESCRIPTIONS[kind]} in training, but holds {vector.description} in the new data. "
        + remedy
    )


def conform(vector: Vector, kind: str, unit: str, name: str) -> Vector:
    """The values as the kind and unit that the column had in training."""
    if vector.parts:
        raise _wrong_kind(vector, kind, name, "One column is needed.")
    if kind in CODED:
        return as_text(vector)
    values = vector
    if vector.kind in FACTORS and vector.labels is not None:
        categories = read_column(vector.labels, name)
        values = categories.like(vector.per_level(categories.floats))
    if kind in NUMERIC:
        if values.kind in NUMERIC and (kind in ("number", values.kind) or whole_and_binary(values.floats)[1]):
            return Vector(kind, values.values)
    elif values.kind == kind or {kind, values.kind} == {"date", "datetime"}:
        try:
            return Vector(kind, times.convert(values, kind, unit), unit=unit)
        except ValueError as error:
            raise ValueError(f"{name!r} differs from training. {error}") from None
    if vector.missing.all():
        return Vector(kind, np.full(len(vector), np.nan), unit=unit)
    raise _wrong_kind(vector, kind, name, _REMEDIES[kind])


def training_codes(
    vector: Vector, known: LevelCodes, name: str, unseen: str, remedy: str = TREAT_AS_MISSING
) -> Floats:
    """The code of each value among the training levels."""
    codes, new = known.find(vector)
    if new and vector.kind in NUMERIC and known.levels and not known.by_meaning:
        raise _wrong_kind(vector, "factor", name, f"Its levels are {first_few(known.levels)}.")
    if new and unseen == "error":
        near = suggestion(new[0], known.levels[:_MOST_COMPARED])
        fault = (
            f"{name!r} has {'new levels' if len(new) > 1 else 'a new level'} not seen in training: "
            f"{first_few([repr(text) for text in new])}.{near}"
        )
        if known.is_complete:
            raise ValueError(f"{fault} {remedy}")
        warn(
            f"{fault} A saved model does not name the levels of its data that no training row had, so it "
            'takes such a value for one of those. unseen="missing" silences this.'
        )
    return codes
