"""Reading one column, whatever its dtype and whichever library holds it."""

import sys
from collections.abc import Callable, Mapping, Sequence, Set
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
from pyrpart.formula.columns.levels import relabel, value_text
from pyrpart.formula.columns.vector import DataColumn, Vector, texts

#: Below this many rows a Python loop beats the set-up cost of ``pandas.factorize``.
_FEW = 200
#: The distinct values that a hash table starts with room for. pandas' own guess is one a row, which is slow.
_EXPECTED_VALUES = 1024


def is_polars(value: object, kind: str) -> bool:
    return type(value).__name__ == kind and type(value).__module__.startswith("polars")


def read_column(values: Any, name: str) -> Vector:
    """A column, list or single value as a vector. Numbers are not copied."""
    return read_factorized(values, name).vector()


def read_factorized(values: Any, name: str) -> DataColumn:
    """As `read_column`, but text and categories stay as their distinct values and a code for each row."""
    try:
        found = _read(values)
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise ValueError(
            f"{name!r} cannot be used: {str(error).rstrip('.')}. Convert it to numbers, text, categories, "
            "true/false values, dates or durations."
        ) from None
    return found if isinstance(found, DataColumn) else DataColumn(found)


def _read(values: Any) -> Vector | DataColumn:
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


def _from_numpy(values: NDArray[Any]) -> Vector | DataColumn:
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
        objects = values.astype(object, copy=False)
        return _from_shared_objects(objects) if _are_shared(objects) else _from_objects(objects)
    raise TypeError(f"its type is {values.dtype}")


def _from_masked(values: Any) -> Vector | DataColumn:
    """What lies under a mask may be anything, so only the other values are read."""
    present = ~np.ma.getmaskarray(values).ravel()
    if present.all() or values.size != len(np.atleast_1d(values)):
        return _from_numpy(np.asarray(values))
    found = _from_numpy(np.asarray(values).ravel()[present])
    return _with_gaps(found.vector() if isinstance(found, DataColumn) else found, present)


def _with_gaps(vector: Vector, present: Bools) -> Vector:
    padded = np.full(len(present), np.nan)
    padded[present] = vector.values
    return vector.like(padded)


def _from_extension(values: Any) -> Vector | DataColumn:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return DataColumn(
            _categories(dtype.categories, "ordered" if dtype.ordered else "factor"), values.codes
        )
    if isinstance(dtype, pd.SparseDtype):
        return _from_numpy(np.asarray(values))
    if dtype.type is str:
        is_arrow = isinstance(values, pd.arrays.ArrowExtensionArray)
        return _from_arrow_text(values.__arrow_array__()) if is_arrow else _from_python_text(values)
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


def _from_polars(values: Any) -> Vector | DataColumn:
    polars = sys.modules["polars"]
    dtype = values.dtype
    if dtype in (polars.String, polars.Categorical):
        distinct = values.unique().drop_nulls().cast(polars.String)
        codes = _polars_codes(values.cast(polars.Enum(distinct)))
        return DataColumn(_one_of_each("text", distinct.to_list()), codes, all_occur=True)
    if dtype == polars.Enum:
        return DataColumn(_one_of_each("factor", dtype.categories.to_list()), _polars_codes(values))
    if dtype == polars.Boolean:
        return Vector("logical", (values.cast(polars.Float32) if values.null_count() else values).to_numpy())
    if dtype.is_decimal() or dtype == polars.Time or dtype.is_nested():
        return _read(values.to_list())
    if getattr(dtype, "time_zone", None):
        return times.from_numpy(values.to_numpy(), dtype.time_zone)
    return _from_numpy(values.to_numpy())


def _polars_codes(enum: Any) -> NDArray[Any]:
    codes = enum.to_physical()
    return (codes.cast(int).fill_null(-1) if codes.null_count() else codes).to_numpy()


def _one_of_each(kind: str, levels: Sequence[str], labels: Any = None) -> Vector:
    return Vector(kind, np.arange(1, len(levels) + 1, dtype=np.int64), tuple(levels), labels)


def as_list(values: Any) -> list[Any]:
    """An array or an Index as a list. For a few strings, Arrow's way is much quicker than pandas'."""
    held = values.array if isinstance(values, pd.Index) and values.dtype.type is str else values
    return (
        held.__arrow_array__().to_pylist() if isinstance(held, pd.arrays.ArrowStringArray) else held.tolist()
    )


def _categories(categories: pd.Index, kind: str) -> Vector:
    items = as_list(categories)
    names = [each if type(each) is str else value_text(each) for each in items]
    return relabel(_one_of_each(kind, names), names, kind, categories)


def _from_text(values: NDArray[Any]) -> Vector | DataColumn:
    """Python strings, with gaps of any kind."""
    if len(values) < _FEW:
        return texts([str.__str__(item) if isinstance(item, str) else None for item in values.tolist()])
    codes, distinct = pd.factorize(values, size_hint=_EXPECTED_VALUES)
    return DataColumn(_one_of_each("text", [*map(str.__str__, distinct.tolist())]), codes, all_occur=True)


def _from_arrow_text(values: Any) -> Vector | DataColumn:
    if len(values) < _FEW:
        return texts(values.to_pylist())
    coded = values.dictionary_encode().combine_chunks()
    codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return DataColumn(_one_of_each("text", coded.dictionary.to_pylist()), codes.to_numpy(), all_occur=True)


def _from_python_text(values: Any) -> Vector | DataColumn:
    """A column of pandas' string type that holds Python objects."""
    objects = np.asarray(values)
    found = _from_shared_objects(objects) if _are_shared(objects) else None
    # With nothing present there is no string to show that the column is text.
    return found if isinstance(found, DataColumn) else _from_text(objects)


def _identities(objects: NDArray[Any]) -> NDArray[np.intp]:
    """``id`` of each object, which is what the array stores."""
    return np.frombuffer(np.ascontiguousarray(objects).data, np.intp)


def _are_shared(objects: NDArray[Any]) -> bool:
    """Whether the rows point to few objects, as they do in text from ``read_csv``."""
    # Long columns repay a longer look, which finds the repeats among hundreds of levels.
    sample = objects[: min(max(len(objects) // 32, 32), 10 * _FEW)]
    return len(objects) >= _FEW and 4 * len(set(_identities(sample).tolist())) < 3 * len(sample)


def _from_shared_objects(objects: NDArray[Any]) -> Vector | DataColumn:
    """Read each object once. Telling them apart by identity is several times faster than by their text."""
    codes, identities = pd.factorize(_identities(objects), size_hint=_EXPECTED_VALUES)
    # Codes are given in order of first appearance, so their running maximum rises at each new object.
    first_rows = np.maximum.accumulate(codes).searchsorted(np.arange(len(identities)))
    found = _from_objects(objects[first_rows])
    entries = found.vector() if isinstance(found, DataColumn) else found
    return DataColumn(entries, codes, all_occur=True) if entries.kind == "text" else entries.take(codes)


def _from_objects(values: NDArray[Any]) -> Vector | DataColumn:
    held = infer_dtype(values, skipna=True)
    if held == "string":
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


def is_arrow_table(data: object) -> bool:
    return type(data).__name__ in ("Table", "RecordBatch") and type(data).__module__.startswith("pyarrow")


def arrow_columns(data: Any) -> tuple[list[str], Callable[[int], Any], pd.Index]:
    """An Arrow table's names, a function that fetches a column, and the row labels that pandas left in it."""
    saved = (data.schema.pandas_metadata or {}).get("index_columns", [])
    names = data.column_names
    labelling = [at for at, name in enumerate(names) if name in saved]
    kept = [at for at in range(len(names)) if at not in labelling]
    index = data.select(labelling).to_pandas().index if saved else pd.RangeIndex(data.num_rows)
    if len(index) != data.num_rows:
        index = pd.RangeIndex(data.num_rows)
    return [names[at] for at in kept], lambda at: data.column(kept[at]), index
