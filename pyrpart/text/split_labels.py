"""R's labels for splits and for nodes, and the paths that they make."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from numbers import Real
from string import ascii_letters
from typing import Any

import numpy as np

from pyrpart.common.arrays import LEFT, RIGHT
from pyrpart.common.errors import first_few, keywords, warn, whole_number
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import check_digits, format_g
from pyrpart.rbase.printing import abbreviate, format_strings
from pyrpart.text.conditions import Condition, branch_conditions, condition
from pyrpart.text.extra_figures import classes
from pyrpart.text.wording import cut_texts, each_g

#: The most characters that a printing option may ask for.
MAX_CHARACTERS = 1000
#: The significant digits of R's ``labels``, unless it is told otherwise.
_LABEL_DIGITS = 4


def _number_texts(var: int, needed: Mapping[float, int]) -> dict[float, str]:
    return {cut: format_g(cut, digits) for cut, digits in needed.items()}


class _Wording:
    """Writes conditions. With ``times``, a cut on a date or duration shows as one."""

    def __init__(self, fit: Model, digits: int | None, minlength: int, times: bool) -> None:
        self.variables = fit.variables
        self.times = times
        self.digits = _LABEL_DIGITS if digits is None else check_digits(digits)
        self.numbers = cut_texts(fit, _number_texts, self.digits, add_digits=True) if digits is None else {}
        self.minlength = whole_number("minlength", minlength, (0, MAX_CHARACTERS))
        self.level_names = cache(self._level_names)

    def _level_names(self, var: int) -> Sequence[str]:
        variable = self.variables[var]
        if self.minlength != 1:
            return abbreviate(variable.levels, self.minlength) if self.minlength else variable.levels
        if len(variable.levels) > len(ascii_letters):
            warn(
                f"{variable.label!r} has more than 52 levels, so all the later ones show as Z. "
                "Pass minlength=0 for their names."
            )
        return ascii_letters.ljust(len(variable.levels), "Z")

    def bare(self, branch: Condition) -> str:
        """Without the variable's name."""
        if branch.levels is not None:
            names = self.level_names(branch.var)
            return ("" if self.minlength == 1 else ",").join([names[level] for level in branch.levels])
        sign = ">=" if branch.high is None else "< "
        cut = branch.low if branch.high is None else branch.high
        assert cut is not None
        variable = self.variables[branch.var]
        if self.times and variable.kind in TIMES:
            return sign + variable.cut_text(cut)
        if branch.var in self.numbers:
            return sign + self.numbers[branch.var][cut]
        return sign + format_g(cut, self.digits)

    def named(self, branch: Condition) -> str:
        return self.variables[branch.var].label + "=" * (branch.levels is not None) + self.bare(branch)


def branch_labels(fit: Model, digits: int | None, minlength: int, times: bool = True) -> list[str]:
    """The label of the branch into each node."""
    return ["root", *map(_Wording(fit, digits, minlength, times).named, branch_conditions(fit))]


def plain_labels(fit: Model, digits: int = _LABEL_DIGITS, use_n: bool = False) -> list[str]:
    """The label that R's ``text.rpart`` gives each node, with its counts if ``use_n``."""
    tree = fit.tree
    digits = check_digits(digits)
    if own := fit.splitter.own_text("text", tree, np.arange(len(tree)), digits, use_n):
        return own
    if fit.splitter.has_classes:
        figures = classes(fit)
        heads = format_strings(figures.fitted_names)
        tails = ["/".join(each_g(row, digits)) for row in figures.counts]
    elif fit.splitter.has_events:
        heads = each_g(tree.value[:, 0], digits)
        # R gives the events seven digits, whatever ``digits`` is.
        tails = list(map("{}/{}".format, each_g(tree.value[:, 1], 7), tree.n.tolist()))
    else:
        heads = each_g(tree.value[:, 0], digits)
        tails = [f"n={size}" for size in tree.n.tolist()]
    return list(map("{}\n{}".format, heads, tails)) if use_n else heads


def _minlength_for(pretty: bool | int | None) -> int:
    return 1 if pretty is None else 4 if pretty is True else 0


@keywords()
def labels(
    fit: Model,
    digits: int | None = _LABEL_DIGITS,
    minlength: int | None = None,
    pretty: bool | int | None = None,
    collapse: bool = True,
) -> list[Any]:
    """The text of each node's split, as R's ``labels`` gives it.

    Parameters
    ----------
    fit : Rpart
    digits : int or None, default 4
        Significant digits of a cut. None is 4, and more for a cut that would mislead, as in pictures.
        A cut on a date or duration shows as one.
    minlength : int, optional
        0 spells out factor levels, 1 (the default) shows them as a, b, c, and more abbreviates them.
    pretty : bool or int, optional
        Used when ``minlength`` is not given: True means 4, and 0 or False means 0.
    collapse : bool, default True
        Whether to label the branch into each node, or the two branches out of it.

    Returns
    -------
    list
        An item for each row of ``fit.frame``: text, or a (left, right) pair if ``collapse`` is False.

    Raises
    ------
    ValueError
        If ``digits`` or ``minlength`` is out of range.

    See Also
    --------
    path_rpart : The labels from the root to a node.

    Examples
    --------
    >>> from pyrpart import datasets, labels, rpart
    >>> fit = rpart("Price ~ Type", datasets.load("cu.summary"), maxdepth=1)
    >>> labels(fit, minlength=3)
    ['root', 'Type=Cmp,Sml,Spr,Van', 'Type=Lrg,Mdm']
    >>> labels(fit, collapse=False)
    [('adef', 'bc'), ('<leaf>', '<leaf>'), ('<leaf>', '<leaf>')]
    """
    length = _minlength_for(pretty) if minlength is None else minlength
    if collapse:
        return branch_labels(fit, digits, length)
    bare = _Wording(fit, digits, length, times=True).bare
    return [
        ("<leaf>", "<leaf>") if leaf else (bare(condition(fit, at, LEFT)), bare(condition(fit, at, RIGHT)))
        for leaf, at in zip(fit.tree.is_leaf.tolist(), fit.tree.primary.tolist(), strict=True)
    ]


def _current_cell() -> int | None:
    """The number of the notebook cell that is running, if one is."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell and shell.execution_count


class _PrintedPaths(dict[int, list[str]]):
    """R returns the paths invisibly, so the notebook cell that printed them does not show them again."""

    def __init__(self, paths: dict[int, list[str]]) -> None:
        super().__init__(paths)
        self._cell = _current_cell()

    def _ipython_display_(self) -> None:
        if _current_cell() != self._cell:
            sys.modules["IPython.display"].display(dict(self))


@keywords()
def path_rpart(
    fit: Model, nodes: int | Iterable[int], pretty: bool | int | None = 0, print_it: bool = True
) -> dict[int, list[str]]:
    """The splits between the root and some nodes, as R's ``path.rpart`` gives them.

    Parameters
    ----------
    fit : Rpart
    nodes : int or iterable of int
        Node numbers. Any that the tree does not have are left out, with a warning.
    pretty : bool, int or None, default 0
        0 spells out factor levels, True abbreviates them, and None shows them as a, b, c.
    print_it : bool, default True
        Whether to print the paths too.

    Returns
    -------
    dict
        The labels on each node's path, by node number.

    Raises
    ------
    TypeError
        If ``nodes`` holds anything but numbers.

    See Also
    --------
    rpart_rules : Each leaf's path, with the limits on one variable merged.

    Examples
    --------
    >>> from pyrpart import datasets, path_rpart, rpart
    >>> fit = rpart("Kyphosis ~ Age + Number + Start", datasets.load("kyphosis"))
    >>> path_rpart(fit, 11, print_it=False)
    {11: ['root', 'Start>=8.5', 'Start< 14.5', 'Age>=55']}
    """
    asked = np.ravel(list(nodes) if isinstance(nodes, Iterable) else nodes).tolist()
    if not all(isinstance(node, Real) for node in asked):
        raise TypeError(
            f"nodes must be node numbers, such as those in fit.frame.index, not {first_few(asked)}."
        )
    label_of = dict(
        zip(fit.tree.number.tolist(), branch_labels(fit, _LABEL_DIGITS, _minlength_for(pretty)), strict=True)
    )
    if absent := [node for node in asked if node not in label_of]:
        warn(f"supplied nodes {first_few(absent)} are not in this tree.")
    paths = {}
    for node in (int(node) for node in asked if node in label_of):
        paths[node] = [label_of[node >> up] for up in reversed(range(node.bit_length()))]
        if print_it:
            print(f"\n node number: {node} ", *paths[node], sep="\n   ")
    return _PrintedPaths(paths) if print_it and _current_cell() is not None else paths
