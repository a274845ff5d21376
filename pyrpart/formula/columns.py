"""Reading one column, in whatever form the user holds it."""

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

from pyrpart.formula import times
from pyrpart.formula.levels import relabel, value_text
from pyrpart.formula.vector import Vector, texts

#: Below this many rows a Python loop beats the set-up cost of ``pandas.factorize``.
_FEW = 200


def is_polars(value: object, kind: str) -> bool:
    return type(value).__name__ == kind and type(value).__module__.startswith("polars")


def read_column(values: Any, name: str) -> Vector:
    """A column, list or single value as a vector. Numbers are not copied."""
    try:
        return _read(values)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"{name!r} cannot be used: {str(error).rstrip('.')}. Convert it to numbers, text, categories, "
            "true/false values, dates or durations."
        ) from None


def _read(values: Any) -> Vector:
    if type(values) is np.ndarray:
        return _from_numpy(values)
    if isinstance(values, pd.Series | pd.Index):
        values = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
        return _read(values)
    if isinstance(values, ExtensionArray):
        return _from_extension(values)
    if isinstance(values, str):
        return texts([str(values)])
    if is_polars(values, "Series"):
        return _from_polars(values)
    if isinstance(values, np.ma.MaskedArray):
        return _from_objects(np.where(np.ma.getmaskarray(values), None, values.data))  # type: ignore[call-overload]
    if is_scalar(values):
        values = [values]
    if isinstance(values, list | tuple | range | Set):
        return _from_objects(np.fromiter(values, object, len(values)))
    if hasattr(values, "to_pandas"):
        return _read(values.to_pandas())
    if isinstance(values, Mapping) or not hasattr(values, "__array__") or isinstance(values, type):
        raise TypeError(f"it is a {type(values).__name__}")
    return _from_numpy(np.asarray(values))


def _from_numpy(values: NDArray[Any]) -> Vector:
    if values.ndim != 1:
        if values.size != len(np.atleast_1d(values)):
            raise TypeError(f"it has shape {values.shape}, where one column is needed")
        values = values.reshape(-1)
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


def _from_extension(values: Any) -> Vector:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categories(values.codes, dtype.categories, "ordered" if dtype.ordered else "factor")
    if isinstance(dtype, pd.SparseDtype):
        return _from_numpy(np.asarray(values))
    if dtype.type is str:
        return _from_text(values)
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
    polars, dtype = sys.modules["polars"], values.dtype
    if dtype in (polars.String, polars.Categorical):
        values = values.cast(polars.String)
        coded = _from_polars(values.cast(polars.Enum(values.drop_nulls().unique())))
        return Vector("text", coded.values, coded.levels)
    if dtype == polars.Enum:
        codes = values.to_physical().cast(polars.Float64).to_numpy() + 1
        return Vector("factor", codes, tuple(dtype.categories))
    if dtype == polars.Boolean:
        return Vector("logical", values.cast(polars.Float64).to_numpy())
    if dtype.is_decimal() or dtype == polars.Time or dtype.is_nested():
        return _read(values.to_list())
    if getattr(dtype, "time_zone", None):
        return times.from_numpy(values.to_numpy(), dtype.time_zone)
    return _from_numpy(values.to_numpy())


def _one_based(codes: NDArray[Any]) -> NDArray[Any]:
    """pandas' codes, where -1 is missing, as ours."""
    values = np.add(codes, 1, dtype=np.int32)
    return values if values.all() else np.where(values, values, np.nan)


def _from_categories(codes: NDArray[Any], categories: Any, kind: str) -> Vector:
    held = categories.array
    # For a few levels, pandas' own way from Arrow to a list is several times slower than Arrow's.
    direct = isinstance(held, pd.arrays.ArrowStringArray)
    items = held.__arrow_array__().to_pylist() if direct else categories.tolist()
    names = [each if type(each) is str else value_text(each) for each in items]
    return relabel(Vector(kind, _one_based(codes)), names, kind, categories)


def _from_text(values: Any) -> Vector:
    if len(values) < _FEW:
        items = values.tolist() if isinstance(values, np.ndarray) else np.asarray(values).tolist()
        return texts([str.__str__(item) if isinstance(item, str) else None for item in items])
    codes, distinct = pd.factorize(values)
    return Vector("text", _one_based(codes), tuple(map(str.__str__, distinct.tolist())))


def _from_objects(values: NDArray[Any]) -> Vector:
    held = infer_dtype(values, skipna=True)
    if held == "string":
        return _from_text(values)
    absent = pd.isna(values)
    present = values[~absent]
    vector = _from_present(present, infer_dtype(present))
    if len(present) < len(values):
        padded = np.full(len(values), np.nan)
        padded[~absent] = vector.values
        vector.values = padded
    return vector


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
    return _from_text(np.array([value_text(each) for each in values], object))
