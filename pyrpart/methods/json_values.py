"""Arrays and class labels as strict JSON values, and back."""

import datetime
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from pyrpart.common.arrays import Floats, Ints
from pyrpart.common.errors import field, list_field, require, warn
from pyrpart.formula.columns.times import check_unit, from_pandas

_WORDS = {"NaN": math.nan, "Inf": math.inf, "-Inf": -math.inf}
_PLAIN_DTYPE = re.compile(r"object|str|string|bool|boolean|(u?int|U?Int|[fF]loat)(8|16|32|64)")
_TIME_DTYPE = re.compile(r"(datetime|timedelta)64\[[mun]?s\]")


def plain_number(x: float) -> float | str:
    """JSON has no infinities and no NaN, so they become words."""
    return x if math.isfinite(x) else "NaN" if x != x else "Inf" if x > 0 else "-Inf"


def plain_array(array: np.ndarray) -> list[Any]:
    """A flat list, by rows."""
    flat = array.ravel().tolist()
    return flat if np.isfinite(array).all() else list(map(plain_number, flat))


def read_number(item: Any) -> float:
    number = _WORDS.get(item) if isinstance(item, str) else item
    if type(number) not in (int, float):
        raise ValueError(f"{item!r:.40} is not a number.")
    return number  # type: ignore[return-value]


def read_floats(holder: Any, name: str, rows: int | None = None) -> Floats:
    """A list of numbers, as a matrix if ``rows`` is given."""
    numbers = np.array(list(map(read_number, field(holder, name, list))), np.float64)
    if rows is None:
        return numbers
    require(rows and len(numbers) % rows == 0, f"{name!r} does not divide into {rows} rows.")
    return numbers.reshape(rows, -1)


def read_ints(holder: Any, name: str) -> Ints:
    return np.array(list_field(holder, name, int), np.int64)


def _plain_label(label: Any) -> Any:
    label = label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
    if type(label) is float and math.isinf(label):
        return {"number": plain_number(label)}
    if type(label) is datetime.date:
        return {"date": label.isoformat()}
    if type(label) not in (str, int, float, bool):
        warn(f"Class labels of type {type(label).__name__} are saved as text.")
        return str(label)
    return label


def plain_classes(labels: pd.Index) -> dict[str, Any]:
    """Class labels with their pandas type."""
    if isinstance(labels, pd.IntervalIndex):
        ends = {"left": plain_classes(labels.left), "right": plain_classes(labels.right)}
        return {"dtype": "interval", "closed": labels.closed, **ends}
    if isinstance(labels, pd.DatetimeIndex | pd.TimedeltaIndex):
        zone = {"zone": from_pandas(labels).unit} if getattr(labels, "tz", None) else {}
        dtype = f"{'datetime' if labels.dtype.kind == 'M' else 'timedelta'}64[{labels.unit}]"
        return {"dtype": dtype, "values": labels.asi8.tolist(), **zone}
    dtype = str(labels.dtype) if _PLAIN_DTYPE.fullmatch(str(labels.dtype)) else "object"
    return {"dtype": dtype, "values": list(map(_plain_label, labels))}


def _read_label(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    if "number" in item:
        return read_number(item["number"])
    return datetime.date.fromisoformat(field(item, "date", str))


def read_classes(saved: Any) -> pd.Index:
    dtype = field(saved, "dtype", str)
    if dtype == "interval":
        ends = (read_classes(field(saved, end, dict)) for end in ("left", "right"))
        return pd.IntervalIndex.from_arrays(*ends, closed=field(saved, "closed", str))
    if _TIME_DTYPE.fullmatch(dtype):
        labels = pd.Index(read_ints(saved, "values").view(dtype))
        if "zone" not in saved:
            return labels
        require(labels.dtype.kind == "M", "Only date-times have a zone.")
        check_unit("datetime", field(saved, "zone", str))
        return labels.tz_localize("UTC").tz_convert(saved["zone"])
    require(_PLAIN_DTYPE.fullmatch(dtype), f"Class labels cannot be of type {dtype!r:.40}.")
    values = list(map(_read_label, list_field(saved, "values", str, int, float, bool, dict)))
    return pd.Index(values, dtype=dtype)
