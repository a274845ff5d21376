"""The indented listing that R prints for a fit."""

from typing import NamedTuple

import numpy as np

from pyrpart.common.errors import keywords, whole_number
from pyrpart.model.model import Model
from pyrpart.model.pruning import prune
from pyrpart.rbase.numbers import check_digits, format_vector
from pyrpart.text.extra_figures import classes
from pyrpart.text.split_labels import MAX_CHARACTERS, branch_labels
from pyrpart.text.wording import each_g, format_signif


class Row(NamedTuple):
    """One node of the listing."""

    number: int
    depth: int
    split: str
    n: int
    risk: str
    value: str
    is_leaf: bool


def size_text(fit: Model) -> str:
    """The line that counts the rows used and dropped."""
    n = fit.tree.n[0]
    omitted = fit.n_omitted
    if not omitted:
        return f"n= {n} "
    return f"n={n} ({omitted} observation{'s' * (omitted > 1)} deleted due to missingness)"


def headings(fit: Model) -> list[str]:
    """The names of the listing's columns."""
    return ["node)", "split", "n", *fit.splitter.printed_columns]


def _fitted_values(fit: Model, digits: int, nsmall: int) -> list[str]:
    if own := fit.splitter.own_text("print", fit.tree, np.arange(len(fit.tree)), digits, False):
        return own
    if not fit.splitter.has_classes:
        return format_signif(fit.tree.value[:, 0].tolist(), digits)
    figures = classes(fit)
    k = len(figures.names)
    flat = figures.probabilities.ravel()
    cells = format_vector(flat, digits, nsmall) if k < 5 else each_g(flat, 2)
    return [f"{name} ({' '.join(cells[i * k : (i + 1) * k])})" for i, name in enumerate(figures.fitted_names)]


def listing_rows(
    fit: Model, minlength: int = 0, digits: int = 7, nsmall: int | None = None, times: bool = False
) -> list[Row]:
    """The listing's cells. With ``times``, a cut on a date or duration shows as one."""
    tree = fit.tree
    digits = check_digits(digits)
    decimals = min(20, digits) if nsmall is None else whole_number("nsmall", nsmall, (0, 20))
    columns = (
        tree.number.tolist(),
        tree.depth.tolist(),
        branch_labels(fit, digits, minlength, times),
        tree.n.tolist(),
        format_signif(tree.dev.tolist(), digits),
        _fitted_values(fit, digits, decimals),
        tree.is_leaf.tolist(),
    )
    return list(map(Row._make, zip(*columns, strict=True)))


def tree_text(
    fit: Model,
    minlength: int = 0,
    spaces: int = 2,
    cp: float | None = None,
    digits: int = 7,
    nsmall: int | None = None,
) -> str:
    """What ``print_rpart`` prints, without the last newline."""
    if cp is not None:
        fit = prune(fit, cp)
    step = " " * whole_number("spaces", spaces, (0, MAX_CHARACTERS))
    width = len(str(fit.tree.number.max()))
    lines = [
        f"{step * depth}{number:{width}}) {split} {n} {risk} {value} {'*' if is_leaf else ' '}"
        for number, depth, split, n, risk, value, is_leaf in listing_rows(fit, minlength, digits, nsmall)
    ]
    return "\n".join(
        [size_text(fit), "", ", ".join(headings(fit)), "      * denotes terminal node", "", *lines]
    )


@keywords()
def print_rpart(
    fit: Model,
    minlength: int = 0,
    spaces: int = 2,
    cp: float | None = None,
    digits: int = 7,
    nsmall: int | None = None,
) -> None:
    """Print a tree with the options of R's ``print.rpart``. ``print(fit)`` uses the defaults.

    Parameters
    ----------
    fit : Rpart
    minlength : int, default 0
        0 spells out factor levels, 1 shows them as a, b, c, and more abbreviates them.
    spaces : int, default 2
        The indent for each level of depth.
    cp : float, optional
        Show the tree as pruned at this complexity.
    digits : int, default 7
        Significant digits.
    nsmall : int, optional
        The fewest decimals in a class probability, by default ``digits``.

    Returns
    -------
    None
        The text is printed.

    Raises
    ------
    ValueError
        If a number of digits or of characters is out of range.

    See Also
    --------
    summary : Each node's competitors and surrogates too.
    rpart_rules : A rule for each leaf.

    Examples
    --------
    >>> from pyrpart import datasets, print_rpart, rpart
    >>> fit = rpart("Kyphosis ~ Age + Number + Start", datasets.load("kyphosis"))
    >>> print_rpart(fit, cp=0.1, digits=2)  # doctest: +NORMALIZE_WHITESPACE
    n= 81
    <BLANKLINE>
    node), split, n, loss, yval, (yprob)
          * denotes terminal node
    <BLANKLINE>
    1) root 81 17 absent (0.790 0.210)
      2) Start>=8.5 62  6 absent (0.903 0.097) *
      3) Start< 8.5 19  8 present (0.421 0.579) *
    """
    print(tree_text(fit, minlength, spaces, cp, digits, nsmall))
