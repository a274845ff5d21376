"""A DataFrame for results, in which rules are shown whole and users' text stays text."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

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
            table = table.apply(
                lambda column: column if column.dtype.kind in "biuf" else column.map(_for_latex)
            )
            table = table.rename(index=_for_latex, columns=_for_latex)
            table = table.rename_axis(index=_for_latex, columns=_for_latex)
        return table.to_latex(buf, escape=False, **options)
