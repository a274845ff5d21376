"""Reading one column, whatever its dtype and library, and bringing new data to the type of training."""

import sys
from collections.abc import Mapping, Set
from datetime import datetime, time
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray
from pandas.api.types import infer_dtype, is_scalar

from pyrpart.common.arrays import Bools
from pyrpart.formula.columns import times
from pyrpart.formula.columns.levels import as_text, from_codes, value_text
from pyrpart.formula.columns.vector import (
    CODED,
    FACTORS,
    NUMERIC,
    Vector,
    texts,
    whole_and_binary,
    wrong_kind,
)

#: Below this many rows a Python loop beats the set-up cost of ``pandas.factorize``.
_FEW = 200
#: The distinct values that a hash table starts with room for. pandas' own guess is one a row, which is slow.
_EXPECTED_VALUES = 1024
_REMEDIES = {
    "number": "Convert it with pandas.to_numeric.",
    "logical": "Give it as True and False.",
    "date": "Convert it with pandas.to_datetime.",
    "datetime": "Convert it with pandas.to_datetime.",
    "duration": "Convert it with pandas.to_timedelta.",
}


def is_polars(value: object, kind: str) -> bool:
    return type(value).__name__ == kind and type(value).__module__.startswith("polars")


def read_column(values: Any, name: str) -> Vector:
    """A column, list or single value as a vector. Numbers are not copied."""
    try:
        vector = _read(values)
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise ValueError(
            f"{name!r} cannot be used: {str(error).rstrip('.')}. Convert it to numbers, text, categories, "
            "true/false values, dates or durations."
        ) from None
    vector.all_occur = vector.kind == "text"
    return vector


def _read(values: Any) -> Vector:
    if type(values) is np.ndarray:
        return _from_numpy(values)
    if isinstance(values, ExtensionArray):
        return _from_extension(values)
    if isinstance(values, pd.Series | pd.Index):
        return _read(array_of(values))
    if isinstance(values, str):
        return texts([str(values)])
    if is_polars(values, "Series"):
        return _from_polars(values)
    if isinstance(values, np.ma.MaskedArray):
        return _from_masked(values)
    if is_scalar(values):
        values = [values]
    if isinstance(values, list | tuple | range | Set):
        return _from_numpy(np.fromiter(values, object, len(values)))
    if hasattr(values, "to_pandas"):
        return _read(values.to_pandas())
    if isinstance(values, Mapping) or not hasattr(values, "__array__") or isinstance(values, type):
        raise TypeError(f"it is a {type(values).__name__}")
    return _from_numpy(np.asarray(values))


def array_of(series: Any) -> Any:
    """The NumPy or extension array that a Series or an Index holds."""
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def _from_numpy(values: NDArray[Any]) -> Vector:
    if values.ndim != 1:
        if values.size != len(np.atleast_1d(values)):
            raise TypeError(f"it has shape {values.shape}, where one column is needed")
        values = values.reshape(-1)
    if not values.dtype.isnative:  # As FITS and NetCDF files give them.
        values = values.astype(values.dtype.newbyteorder("="))
    kind = values.dtype.kind
    if kind in "fiu":
        return Vector("number", values)
    if kind == "b":
        return Vector("logical", values)
    if kind in "Mm":
        return times.from_numpy(values)
    if kind in "OUT":
        return _from_objects(values.astype(object, copy=False))
    raise TypeError(f"its type is {values.dtype}")


def _from_masked(values: Any) -> Vector:
    """What lies under a mask may be anything, so only the other values are read."""
    present = ~np.ma.getmaskarray(values).ravel()
    if present.all() or values.size != len(np.atleast_1d(values)):
        return _from_numpy(np.asarray(values))
    return _with_gaps(_from_numpy(np.asarray(values).ravel()[present]), present)


def _with_gaps(vector: Vector, present: Bools) -> Vector:
    padded = np.full(len(present), np.nan)
    padded[present] = vector.floats
    return vector.like(padded)


def _from_extension(values: Any) -> Vector:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        names = [each if type(each) is str else value_text(each) for each in as_list(dtype.categories)]
        return from_codes("ordered" if dtype.ordered else "factor", values.codes, names, dtype.categories)
    if isinstance(dtype, pd.SparseDtype):
        return _from_numpy(np.asarray(values))
    if dtype.type is str:
        if isinstance(values, pd.arrays.ArrowExtensionArray):
            return _from_arrow_text(values.__arrow_array__())
        return _from_objects(np.asarray(values), is_text=True)
    if dtype.kind in "biuf":
        exact = dtype.kind != "f" and not values.isna().any()
        plain = values.to_numpy(dtype.numpy_dtype) if exact else values.to_numpy(float, na_value=np.nan)
        return Vector("logical" if dtype.kind == "b" else "number", plain)
    if isinstance(dtype, pd.ArrowDtype):
        return _read(values.__arrow_array__().to_pandas(date_as_object=False))
    if isinstance(dtype, pd.PeriodDtype):
        return times.from_pandas(values.to_timestamp())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return times.from_pandas(values)
    return _from_numpy(np.asarray(values))


def _from_polars(values: Any) -> Vector:
    polars = sys.modules["polars"]
    dtype = values.dtype
    if dtype in (polars.String, polars.Categorical):
        distinct = values.unique().drop_nulls().cast(polars.String)
        return _from_enum("text", values.cast(polars.Enum(distinct)))
    if dtype == polars.Enum:
        return _from_enum("factor", values)
    if dtype == polars.Boolean:
        return Vector("logical", (values.cast(polars.Float32) if values.null_count() else values).to_numpy())
    if dtype.is_decimal() or dtype == polars.Time or dtype.is_nested():
        return _read(values.to_list())
    if getattr(dtype, "time_zone", None):
        return times.from_numpy(values.to_numpy(), dtype.time_zone)
    return _from_numpy(values.to_numpy())


def _from_enum(kind: str, values: Any) -> Vector:
    codes = values.to_physical()
    codes = codes.cast(int).fill_null(-1) if codes.null_count() else codes
    return from_codes(kind, codes.to_numpy(), values.dtype.categories.to_list())


def as_list(values: Any) -> list[Any]:
    """An array or an Index as a list. For a few strings, Arrow's way is much quicker than pandas'."""
    held = values.array if isinstance(values, pd.Index) and values.dtype.type is str else values
    return (
        held.__arrow_array__().to_pylist() if isinstance(held, pd.arrays.ArrowStringArray) else held.tolist()
    )


def _from_text(values: NDArray[Any]) -> Vector:
    """Python strings, with gaps of any kind."""
    if len(values) < _FEW:
        return texts([str.__str__(item) if isinstance(item, str) else None for item in values.tolist()])
    codes, distinct = pd.factorize(values, size_hint=_EXPECTED_VALUES)
    return from_codes("text", codes, [*map(str.__str__, distinct.tolist())])


def _from_arrow_text(values: Any) -> Vector:
    if len(values) < _FEW:
        return texts(values.to_pylist())
    coded = values.dictionary_encode().combine_chunks()
    codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return from_codes("text", codes.to_numpy(), coded.dictionary.to_pylist())


def _identities(objects: NDArray[Any]) -> NDArray[np.intp]:
    """``id`` of each object, which is what the array stores."""
    return np.frombuffer(np.ascontiguousarray(objects).data, np.intp)


def _are_shared(objects: NDArray[Any]) -> bool:
    """Whether the rows point to few objects, as they do in text from ``read_csv``."""
    # Long columns repay a longer look, which finds the repeats among hundreds of levels.
    sample = objects[: min(max(len(objects) // 32, 32), 10 * _FEW)]
    return len(objects) >= _FEW and 4 * len(set(_identities(sample).tolist())) < 3 * len(sample)


def _from_objects(values: NDArray[Any], is_text: bool = False) -> Vector:
    if _are_shared(values):
        # Read each object once. Telling them apart by identity is several times faster than by their text.
        codes, identities = pd.factorize(_identities(values), size_hint=_EXPECTED_VALUES)
        row_of_each = np.empty(len(identities), np.intp)
        row_of_each[codes] = np.arange(len(codes))
        distinct = _from_objects(values[row_of_each], is_text)
        return distinct.like(distinct.values.take(codes))
    if is_text or infer_dtype(values, skipna=True) == "string":
        return _from_text(values)
    present = ~pd.isna(values)
    kept = values[present]
    vector = _from_present(kept, infer_dtype(kept))
    return vector if len(kept) == len(values) else _with_gaps(vector, present)


def _from_present(values: NDArray[Any], held: str) -> Vector:
    """Python objects, none of them missing."""
    if held in ("boolean", "empty"):
        return Vector("logical", values.astype(bool))
    if held == "integer" and max(values.max(), -int(values.min())) < 2**63:
        return Vector("number", values.astype(np.int64))
    if held in ("timedelta", "timedelta64"):
        return times.from_numpy(pd.to_timedelta(values).to_numpy())
    types = set(map(type, values))
    if all(issubclass(each, Real | Decimal | np.bool_) for each in types):
        return Vector("number", values.astype(np.float64))
    if held == "date" and not any(issubclass(each, datetime) for each in types):
        return times.from_numpy(values.astype("M8[D]"))
    if held in ("date", "datetime", "datetime64"):
        zones = {getattr(each, "tzinfo", None) for each in values}
        if len(zones) > 1 and None in zones:
            raise TypeError("some of its date-times have a time zone and some have none")
        return times.from_pandas(pd.to_datetime(values, utc=len(zones) > 1))
    if held == "period":
        return times.from_pandas(pd.PeriodIndex(values).to_timestamp())
    if types == {time}:
        return times.from_numpy(pd.to_timedelta([str(each) for each in values]).to_numpy())
    if odd := [each for each in types if not issubclass(each, str | Real | Decimal | np.bool_ | pd.Interval)]:
        raise TypeError(f"it holds values of type {' and '.join(sorted(each.__name__ for each in odd))}")
    return texts([value_text(each) for each in values])


def conform(vector: Vector, kind: str, unit: str, name: str) -> Vector:
    """The values as the kind and unit that the column had in training."""
    if vector.parts:
        raise wrong_kind(vector, kind, name, "One column is needed.")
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
    raise wrong_kind(vector, kind, name, _REMEDIES[kind])
