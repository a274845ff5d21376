"""R's summary of a fit."""

import math
import os
from dataclasses import dataclass
from numbers import Real

import numpy as np

from pyrpart.errors import keywords
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import check_digits
from pyrpart.rbase.printing import named_vector_lines
from pyrpart.rbase.sums import r_sum
from pyrpart.text import markup
from pyrpart.text.cp import cp_columns, cp_table_lines
from pyrpart.text.details import node_paragraphs
from pyrpart.text.listing import size_text
from pyrpart.writing import write_file

#: In a notebook, the nodes after this many start folded.
_OPEN_NODES = 7


@dataclass(frozen=True, repr=False)
class Summary:
    """The summary of a fit. Its ``str`` is R's text, and a notebook shows it as HTML.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, summary
    >>> summary(rpart("Kyphosis ~ .", datasets.load("kyphosis"))).importance
    {'Start': 64, 'Age': 24, 'Number': 12}
    """

    #: The call and the count of rows.
    heading: str
    #: The complexity table's formatted columns.
    cp_columns: dict[str, list[str]]
    #: Whole percentages, without those that round to 0.
    importance: dict[str, int]
    #: A paragraph for each node.
    nodes: list[str]

    def __repr__(self) -> str:
        lines = [self.heading, "", *cp_table_lines(self.cp_columns), ""]
        if self.importance:
            shares = list(map(str, self.importance.values()))
            lines += ["Variable importance", *named_vector_lines(list(self.importance), shares), ""]
        return "\n".join([*lines, *(node + "\n" for node in self.nodes)])

    def _repr_html_(self) -> str:
        cp_rows = [(str(at), *row) for at, row in enumerate(zip(*self.cp_columns.values(), strict=True), 1)]
        parts = [markup.preformatted(self.heading), markup.table(["", *self.cp_columns], cp_rows)]
        if self.importance:
            shares = [(name, str(share)) for name, share in self.importance.items()]
            parts.append(markup.table(["Variable", "importance"], shares, left=[0]))
        for at, node in enumerate(self.nodes[: markup.MAX_NODES]):
            title, _, text = node.partition("\n")
            parts.append(markup.folded(title, text, at < _OPEN_NODES))
        parts.append(markup.left_out(len(self.nodes), "Raise cp, or print the summary."))
        return f"<div>{''.join(parts)}</div>"


def _percentages(fit: Model) -> dict[str, int]:
    total = r_sum(np.array(list(fit.importance.values()), np.float64))
    shares = {fit.variables[var].label: 100 * value / total for var, value in fit.importance.items() if total}
    return {name: round(share) for name, share in shares.items() if 0.5 < share < math.inf}


@keywords()
def summary(
    fit: Model, cp: float = 0, digits: int = 7, file: str | os.PathLike[str] | None = None
) -> Summary:
    """The call, the complexity table, variable importance and each node's details, as in R.

    Parameters
    ----------
    fit : Rpart
    cp : float, default 0
        Leave out what lies below splits of this complexity or less.
    digits : int, default 7
        Significant digits.
    file : path, optional
        Also write the text to this file, in UTF-8.

    Returns
    -------
    Summary
        Print it for R's text. It shows by itself at the prompt and in a notebook.

    Examples
    --------
    >>> from pyrpart import datasets, rpart, summary
    >>> fit = rpart("Mileage ~ Weight", datasets.load("car.test.frame"))
    >>> print(summary(fit, cp=0.2, digits=3))  # doctest: +ELLIPSIS, +NORMALIZE_WHITESPACE
    Call:
    ...
    Node number 1: 60 observations,    complexity param=0.595
      mean=24.6, MSE=22.6
      left son=2 (45 obs) right son=3 (15 obs)
      Primary splits:
          Weight < 2570 to the right, improve=0.595, (0 missing)
    ...
    """
    if not isinstance(cp, Real) or cp != cp:
        raise ValueError(f"cp must be a number, not {cp!r}.")
    digits = check_digits(digits)
    heading = f"Call:\n{fit.printed_call}\n  {size_text(fit)}"
    result = Summary(heading, cp_columns(fit, digits), _percentages(fit), node_paragraphs(fit, cp, digits))
    if file is not None:
        write_file(file, f"{result}\n")
    return result
