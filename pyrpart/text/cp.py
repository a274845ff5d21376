"""The complexity table as R prints it."""

import numpy as np

from pyrpart.errors import keywords
from pyrpart.model.model import Model
from pyrpart.model.tables import CP_COLUMNS
from pyrpart.rbase.calls import wrap_call
from pyrpart.rbase.collation import sort_text
from pyrpart.rbase.numbers import check_digits, format_number, format_vector
from pyrpart.rbase.printing import matrix_lines, vector_lines
from pyrpart.text.listing import size_text

_TITLES = {
    "anova": "Regression tree:",
    "class": "Classification tree:",
    "poisson": "Rates regression tree:",
    "exp": "Survival regression tree:",
}


def cp_columns(fit: Model, digits: int) -> dict[str, list[str]]:
    """The table's formatted columns, by name."""
    columns = fit.cp_values.T
    return {name: format_vector(column, digits) for name, column in zip(CP_COLUMNS, columns, strict=False)}


def cp_table_lines(columns: dict[str, list[str]]) -> list[str]:
    numbers = list(map(str, range(1, len(columns["CP"]) + 1)))
    return matrix_lines(list(columns.values()), numbers, list(columns))


def cp_text(fit: Model, digits: int = 5) -> str:
    """What ``printcp`` prints, without the last newline."""
    tree, digits = fit.tree, check_digits(digits)
    used = np.unique(tree.splits.var[tree.primary[~tree.is_leaf]]).tolist()
    risk, n = tree.dev.item(0), tree.n.item(0)
    lines = [
        *(["", _TITLES[fit.method]] if fit.method in _TITLES else []),
        wrap_call(fit.call_text),
        "",
        "Variables actually used in tree construction:",
        *vector_lines(sort_text(fit.variables[var].label for var in used)),
        "",
        f"Root node error: {format_number(risk, digits)}/{n} = {format_number(risk / n, digits)}",
        "",
        size_text(fit),
        "",
        *cp_table_lines(cp_columns(fit, digits)),
    ]
    return "\n".join(lines)


@keywords()
def printcp(fit: Model, digits: int = 5) -> None:
    """Print the table of optimal prunings, as R's ``printcp`` does. ``fit.cptable`` holds its numbers.

    Parameters
    ----------
    fit : Rpart
    digits : int, default 5
        Significant digits.

    Examples
    --------
    >>> from pyrpart import datasets, printcp, rpart
    >>> cars = datasets.load("car.test.frame")
    >>> printcp(rpart("Mileage ~ Weight", cars, xval=0))  # doctest: +ELLIPSIS
    <BLANKLINE>
    Regression tree:
    ...
            CP nsplit rel error
    1 0.595349      0   1.00000
    2 0.134528      1   0.40465
    3 0.012828      2   0.27012
    4 0.010000      3   0.25729
    """
    print(cp_text(fit, digits))
