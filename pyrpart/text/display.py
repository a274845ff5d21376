"""How results show at the prompt, in a notebook and in LaTeX. Users' text stays text."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyrpart.common.errors import first_few

# The pieces of HTML that notebook displays share. All text is escaped.

#: Nodes past this many are left out, so that a huge tree does not stall the notebook.
MAX_NODES = 500
_CELL_STYLE = "white-space:pre-wrap;padding:0.2em 0.6em"
#: JupyterLab gives <pre> the page's own font, in which columns made of spaces do not line up.
_PRE_STYLE = "font-family:Menlo,Consolas,monospace;white-space:pre;overflow-x:auto"


def _text(text: str) -> str:
    # MathJax reads text between dollars as a formula, unless each is in an element of its own.
    return escape(text).replace("$", "<span>$</span>")


def paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>"


def preformatted(text: str) -> str:
    return f'<pre style="{_PRE_STYLE}">{escape(text)}</pre>'


def folded(title: str, text: str, is_open: bool) -> str:
    """Preformatted text that a click on its title shows or hides."""
    return f"<details{' open' * is_open}><summary>{_text(title)}</summary>{preformatted(text)}</details>"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = ()) -> str:
    """A table whose columns are set right, but for those in ``left``."""
    aligns = ["left" if at in left else "right" for at in range(len(headings))]

    def line(tag: str, cells: Sequence[str]) -> str:
        styled = (
            f'<{tag} style="text-align:{align};{_CELL_STYLE}">{_text(cell)}</{tag}>'
            for align, cell in zip(aligns, cells, strict=True)
        )
        return f"<tr>{''.join(styled)}</tr>"

    body = "".join(line("td", row) for row in rows)
    head = line("th", headings)
    return f'<table style="margin:1em 0"><thead>{head}</thead><tbody>{body}</tbody></table>'


def left_out(total: int, remedy: str) -> str:
    """A note on the nodes past ``MAX_NODES``, if there are any."""
    return paragraph(f"{total - MAX_NODES:,} more nodes are not shown. {remedy}") if total > MAX_NODES else ""


# A DataFrame for results, in which rules are shown whole and users' text stays text.

_LATEX = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        # LaTeX's default font has other characters in these places.
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as part of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
    }
)

#: pandas cuts a cell at 50 characters, where the rules of neighbouring leaves still read alike.
_WHOLE_CELLS = ("display.max_colwidth", None)


def _for_latex(value: Any) -> Any:
    if isinstance(value, tuple | pd.Interval):
        value = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return value.translate(_LATEX) if isinstance(value, str) else value


class _Plotter(pd.plotting.PlotAccessor):
    """pandas' ``plot``, but a call that says at most where to draw gives the table's own chart."""

    def __init__(self, table: "ResultTable") -> None:
        super().__init__(table)
        self._table = table

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        chart = self._table._chart
        if chart is None or arguments or options.keys() - {"ax"}:
            return super().__call__(*arguments, **options)
        return chart(self._table, ax=options.get("ax"))


class ResultTable(pd.DataFrame):
    r"""A DataFrame whose cells are not cut short on display, and whose ``to_latex`` escapes its text.

    Examples
    --------
    >>> print(ResultTable({"rule": ["R&D_share < 5%"]}).to_latex().splitlines()[4])
    0 & R\&D\_share \textless{} 5\% \\
    """

    _chart: Callable[..., Any] | None = None

    @property
    def _constructor(self) -> type["ResultTable"]:
        return ResultTable

    @property
    def table(self) -> "ResultTable":
        """Itself, since every result has its main table under this name."""
        return self

    plot = property(_Plotter)

    @classmethod
    def with_chart(cls, table: Any, chart: Callable[..., Any]) -> "ResultTable":
        """Its ``plot()`` calls ``chart(table, ax=ax)``. Tables made from it have pandas' plots alone."""
        result = cls(table, copy=False)
        result._chart = chart
        return result

    def __repr__(self) -> str:
        with pd.option_context(*_WHOLE_CELLS):
            return super().__repr__()

    def _repr_html_(self) -> str | None:
        with pd.option_context(*_WHOLE_CELLS, "display.html.use_mathjax", False):
            return super()._repr_html_()

    def to_latex(self, buf: Any = None, *, escape: bool | None = True, **options: Any) -> Any:
        """As pandas', but ``escape`` is on unless you turn it off."""
        table = pd.DataFrame(self)
        if escape:
            if (columns := options.pop("columns", None)) is not None:
                table = table[list(columns)]
            if isinstance(formatters := options.get("formatters"), Mapping):
                options["formatters"] = {_for_latex(name): each for name, each in formatters.items()}
            table = table.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_for_latex))
            table = table.rename(index=_for_latex, columns=_for_latex)
            table = table.rename_axis(index=_for_latex, columns=_for_latex)
        return table.to_latex(buf, escape=False, **options)


# How a result made of several tables shows at the prompt and in a notebook.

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


def _texts(column: pd.Series) -> list[str]:
    return number_texts(column) if column.dtype.kind == "f" else [*map(_cell_text, column)]


class Result(ABC):
    """Subclasses are frozen dataclasses whose fields are pandas tables."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, pd.DataFrame):
                object.__setattr__(self, name, ResultTable(value))

    @abstractmethod
    def _contents(self) -> tuple[str, dict[str, pd.DataFrame | None]]:
        """A headline, and tables by their captions. Empty ones are left out."""

    def _shown(self) -> tuple[str, dict[str, pd.DataFrame]]:
        """The same, with the start of each table as text."""
        headline, tables = self._contents()
        shown = {}
        for caption, table in tables.items():
            if table is None or not table.size:
                continue
            start = table.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
            if start.shape != table.shape:
                caption += " (the start of {:,} rows and {:,} columns)".format(*table.shape)
            columns = dict(enumerate(_texts(column) for _, column in start.items()))
            shown[caption + ":"] = pd.DataFrame(columns, start.index).set_axis(start.columns, axis=1)
        return headline, shown

    def __repr__(self) -> str:
        headline, tables = self._shown()
        return "\n\n".join([headline, *(f"{name}\n{texts.to_string()}" for name, texts in tables.items())])

    def _repr_html_(self) -> str:
        headline, tables = self._shown()
        parts = [paragraph(line) for line in headline.splitlines()]
        for caption, texts in tables.items():
            headings = [str(texts.index.name or ""), *map(str, texts.columns)]
            rows = ([*map(str, row)] for row in texts.itertuples(name=None))
            parts += [paragraph(caption), table(headings, rows, left=[0])]
        return f"<div>{''.join(parts)}</div>"
