"""The example data of R's rpart and rpart.plot. The README beside this file gives sources and terms."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from pyrpart.common.errors import keywords, suggestion

__all__ = ["load", "names"]

_FOLDER = Path(__file__).parent


def _column_types() -> dict[str, dict[str, Any]]:
    return json.loads((_FOLDER / "columns.json").read_bytes())


def names() -> list[str]:
    """The names that ``load`` accepts.

    Returns
    -------
    list of str

    See Also
    --------
    load : Read a data set.

    Examples
    --------
    >>> from pyrpart import datasets
    >>> "kyphosis" in datasets.names()
    True
    """
    return list(_column_types())


@keywords()
def load(name: str) -> pd.DataFrame:
    """A fresh copy of one of R's example data sets.

    Parameters
    ----------
    name : str
        ``"kyphosis"``, ``"cu.summary"``, ``"car.test.frame"``, ``"car90"``, ``"solder"``,
        ``"solder.balance"``, ``"stagec"`` or ``"ptitanic"``. Underscores may stand for the dots.

    Returns
    -------
    pandas.DataFrame
        Factors are categorical, with R's levels in R's order. The index holds R's row names,
        so numbered rows start at 1.

    Raises
    ------
    ValueError
        If there is no data set of that name.

    See Also
    --------
    names : The names of the data sets.

    Notes
    -----
    ``ptitanic`` comes from R's package rpart.plot, and the others from rpart. They keep those packages'
    licence, the GPL. The ``README.md`` beside them gives each one's source.

    Examples
    --------
    >>> from pyrpart import datasets
    >>> datasets.load("kyphosis").head(3)
      Kyphosis  Age  Number  Start
    1   absent   71       3      5
    2   absent  158       3     14
    3  present  128       4      5
    """
    known = _column_types()
    r_name = str(name).replace("_", ".")
    if r_name not in known:
        raise ValueError(
            f"There is no data set {name!r}.{suggestion(name, known)} Choose from {', '.join(known)}."
        )
    dtypes = {
        column: kind if isinstance(kind, str) else pd.CategoricalDtype(kind["levels"], kind["ordered"])
        for column, kind in known[r_name].items()
    }
    # Python reads every double exactly, which the default parser of some versions of pandas does not.
    doubles = [column for column, kind in dtypes.items() if kind == "float64"]
    data = pd.read_csv(
        _FOLDER / f"{r_name}.csv",
        index_col=0,
        dtype=dtypes | dict.fromkeys(doubles, object),
        keep_default_na=False,
        na_values=["NA"],
    )
    return data.astype(dict.fromkeys(doubles, float))
