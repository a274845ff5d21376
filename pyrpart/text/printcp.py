"""The complexity table as R prints it."""

import numpy as np

from pyrpart.common.errors import keywords
from pyrpart.model.model import Model
from pyrpart.rbase.collation import sort_text
from pyrpart.rbase.numbers import check_digits, format_number, format_vector
from pyrpart.rbase.printing import matrix_lines, vector_lines
from pyrpart.text.print_rpart import size_text


def cp_columns(fit: Model, digits: int) -> dict[str, list[str]]:
    """The table's formatted columns, by name."""
    columns = fit.subtrees.columns()
    cells = {name: format_vector(column.astype(np.float64), digits) for name, column in columns.items()}
    # Nothing in this table is missing. A figure is undefined, as is the spread of an infinite error.
    return {name: _with_nan(column) for name, column in cells.items()}


def _with_nan(cells: list[str]) -> list[str]:
    named = ["NaN" if cell.endswith("NA") else cell for cell in cells]
    width = max(map(len, named))
    return [cell.rjust(width) for cell in named]


def cp_table_lines(columns: dict[str, list[str]]) -> list[str]:
    numbers = list(map(str, range(1, len(columns["CP"]) + 1)))
    return matrix_lines(list(columns.values()), numbers, list(columns))


def cp_text(fit: Model, digits: int = 5) -> str:
    """What ``printcp`` prints, without the last newline."""
    tree = fit.tree
    digits = check_digits(digits)
    used = np.unique(tree.primary_vars).tolist()
    risk = tree.dev.item(0)
    n = tree.n.item(0)
    title = fit.splitter.printed_title
    lines = [
        *(["", f"{title}:"] if title else []),
        fit.printed_call,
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

    Returns
    -------
    None
        The text is printed.

    Raises
    ------
    ValueError
        If ``digits`` is out of range.

    See Also
    --------
    plotcp : The same table as a chart.
    prune : The subtree of one of its rows.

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
