"""How a result made of several tables shows at the prompt and in a notebook."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.common.errors import first_few
from pyrpart.text import notebook as markup
from pyrpart.text.result_table import ResultTable

#: The rows and columns of a table that are shown. Its field has them all.
_MOST_ROWS = 50
_MOST_COLUMNS = 20
MISSING = "–"


def number_texts(values: ArrayLike, digits: int = 4) -> list[str]:
    """Numbers with the same decimals: enough to give a typical one ``digits`` digits."""
    numbers = np.ravel(np.asarray(values, np.float64))
    sizes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    if len(sizes) and not 1e-5 < np.median(sizes) <= sizes.max() < 1e15:
        layout = f".{digits - 1}e"
    elif (sizes == np.floor(sizes)).all():
        layout = ",.0f"
    else:
        layout = f",.{max(0, digits - 1 - math.floor(math.log10(np.median(sizes))))}f"
    return [MISSING if math.isnan(number) else format(number, "z" + layout) for number in numbers.tolist()]


def _cell_text(value: Any) -> str:
    if isinstance(value, tuple):
        return first_few(value)
    if isinstance(value, float):
        return number_texts(value)[0]
    return MISSING if value is None else str(value)


def _texts(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    columns = [
        number_texts(column) if column.dtype.kind == "f" else [*map(_cell_text, column)]
        for _, column in shown.items()
    ]
    return pd.DataFrame(dict(enumerate(columns)), shown.index).set_axis(shown.columns, axis=1)


def _caption(caption: str, table: pd.DataFrame) -> str:
    rows, columns = table.shape
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        caption += f" (the start of {rows:,} rows and {columns:,} columns)"
    return caption + ":"


class Result(ABC):
    """Subclasses are frozen dataclasses whose fields are pandas tables."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, pd.DataFrame):
                object.__setattr__(self, name, ResultTable(value))

    @abstractmethod
    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        """A headline, and tables by their captions. Empty ones are left out."""

    def _shown(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        headline, tables = self._contents()
        filled = {caption: table for caption, table in tables.items() if table is not None and table.size}
        return headline, [(_caption(caption, table), _texts(table)) for caption, table in filled.items()]

    def __repr__(self) -> str:
        headline, tables = self._shown()
        return "\n\n".join([headline, *(f"{caption}\n{texts.to_string()}" for caption, texts in tables)])

    def _repr_html_(self) -> str:
        headline, tables = self._shown()
        parts = [markup.paragraph(line) for line in headline.splitlines()]
        for caption, texts in tables:
            headings = [str(texts.index.name or ""), *map(str, texts.columns)]
            rows = ([*map(str, row)] for row in texts.itertuples(name=None))
            parts += [markup.paragraph(caption), markup.table(headings, rows, left=[0])]
        return f"<div>{''.join(parts)}</div>"
