"""Labels for splits and nodes: those of R's ``labels`` and ``text.rpart``, then those of rpart.plot."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from numbers import Real
from typing import Any

import numpy as np

from pyrpart.common.errors import first_few, keywords, warn, whole_number
from pyrpart.formula import Variable
from pyrpart.formula.columns.vector import TIMES
from pyrpart.model.model import Model
from pyrpart.rbase.numbers import as_character, check_digits, each_g, format_g
from pyrpart.rbase.printing import format_strings
from pyrpart.text.conditions import CutText, Phrasing, branch_conditions, shorten, variable_names
from pyrpart.text.extra_figures import (
    EVERY_CLASS,
    ClassFigures,
    decimals_text,
    default_decimals,
    percentages,
    read_extra,
)
from pyrpart.text.rounding import MOST_DIGITS, cut_writer, label_cut, label_digits, label_number

#: The most characters that a printing option may ask for.
MAX_CHARACTERS = 1000
#: The significant digits of R's ``labels``, unless it is told otherwise.
_LABEL_DIGITS = 4


def branch_labels(
    fit: Model, digits: int | None, minlength: int, times: bool = True, clip: bool = False
) -> list[str]:
    """The label of the branch into each node. With ``times``, a cut on a date or duration shows as one."""
    least = _LABEL_DIGITS if digits is None else check_digits(digits)

    def rounded(var: int, cut: float) -> str:
        variable = fit.variables[var]
        return variable.cut_text(cut) if times and variable.kind in TIMES else format_g(cut, least)

    cut_text: CutText = rounded
    if digits is None:
        cut_text = cut_writer(fit, lambda _, needed: list(starmap(format_g, needed.items())), least, True)
    minlength = whole_number("minlength", minlength, (0, MAX_CHARACTERS))
    names = {var: variable.label for var, variable in enumerate(fit.variables)}
    phrasing = Phrasing(fit, names, cut_text, minlength, facsep=",", eq="=", lt="< ", ge=">=", classic=True)
    return ["root", *(phrasing.label(step, clip) for step in branch_conditions(fit))]


def plain_labels(fit: Model, digits: int = _LABEL_DIGITS, use_n: bool = False) -> list[str]:
    """The label that R's ``text.rpart`` gives each node, with its counts if ``use_n``."""
    tree = fit.tree
    digits = check_digits(digits)
    if own := fit.splitter.own_text("text", tree, np.arange(len(tree)), digits, use_n):
        return own
    if fit.splitter.has_classes:
        figures = ClassFigures(fit)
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
    if minlength is None:
        minlength = 1 if pretty is None else 4 if pretty is True else 0
    into = branch_labels(fit, digits, minlength, clip=not collapse)
    if collapse:
        return into
    rights = enumerate(fit.tree.right.tolist())
    return [("<leaf>", "<leaf>") if right < 0 else (into[at + 1], into[right]) for at, right in rights]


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
    label_of = dict(zip(fit.tree.number.tolist(), labels(fit, pretty=pretty), strict=True))
    if absent := [node for node in asked if node not in label_of]:
        warn(f"supplied nodes {first_few(absent)} are not in this tree.")
    paths = {}
    for node in (int(node) for node in asked if node in label_of):
        paths[node] = [label_of[node >> up] for up in reversed(range(node.bit_length()))]
        if print_it:
            print(f"\n node number: {node} ", *paths[node], sep="\n   ")
    return _PrintedPaths(paths) if print_it and _current_cell() is not None else paths


#: Values of ``extra`` that leave out the fitted class.
_NO_CLASS = (5, 7, 11)


def _node_labels(
    fit: Model,
    extra: int | str,
    event: Any,
    under: bool,
    asked: int | None,
    varlen: int,
    xsep: str | None,
    under_percent: int,
) -> list[str]:
    """Each node's fitted value and extras. Whatever follows a blank line belongs under the box."""
    kind, percent = read_extra(fit, extra, event)
    digits = label_digits(asked)
    if under_percent not in (0, 1, 2):
        raise ValueError(f"under_percent must be 0, 1 or 2, not {under_percent!r}.")
    gap = "\n\n" if under else "\n"
    method = fit.splitter
    if method.labels_pictures:
        own = method.own_text("text", fit.tree, np.arange(len(fit.tree)), abs(digits), bool(kind or percent))
        return [label.replace("\n", gap, 1) for label in own or ()]

    if method.has_classes:
        parts = [] if kind in _NO_CLASS else [shorten(ClassFigures(fit, event).fitted_names, int(varlen))]
    else:
        parts = [[label_number(each, digits) for each in fit.tree.value[:, 0].tolist()]]
    if kind:
        decimals = default_decimals(fit, event) if asked is None else abs(digits)
        if xsep is None:
            xsep = "  " if method.has_classes and kind not in (2, 3) else " / "
        parts.append([_wrapped(row, xsep) for row in _extras(fit, kind, event, digits, decimals)])
    texts = [gap.join(row) for row in zip(*parts, strict=True)]
    if not percent:
        return texts

    is_short = under and kind in (6, 8, 10) if method.has_classes else kind and not method.has_events
    if under_percent == 0 or (under_percent == 2 and is_short):
        gap = "  "
    elif method.has_classes and len(parts) == 2:
        gap = "\n"  # Any blank line has already been written.
    decimals = max(abs(digits) - 2, 0)
    shares = percentages(fit).tolist()
    return [f"{text}{gap}{share:.{decimals}f}%" for text, share in zip(texts, shares, strict=True)]


def _extras(fit: Model, kind: int, event: Any, digits: int, decimals: int) -> list[list[str]]:
    """The figures that an ``extra`` from 1 to 11 gives each node."""
    rounded = partial(label_number, digits=digits)
    if not fit.splitter.has_classes:
        sizes = map(str if digits < 0 else rounded, fit.tree.n.tolist())
        if not fit.splitter.has_events:
            return [[f"n={size}"] for size in sizes]
        events = map(rounded, fit.tree.value[:, 1].tolist())
        return [[count] if kind == 2 else [count, size] for count, size in zip(events, sizes, strict=True)]
    figures = ClassFigures(fit, event)
    if kind == 1:
        return [list(map(rounded, row)) for row in figures.counts.tolist()]
    if kind in (2, 3):
        totals = figures.counts.sum(axis=1)
        correct = figures.of_fitted(figures.counts)
        pairs = np.column_stack([correct if kind == 2 else totals - correct, totals]).tolist()
        # A whole count is given in full, and a weighted one is rounded.
        return [[as_character(each) if each.is_integer() else rounded(each) for each in row] for row in pairs]
    if kind in EVERY_CLASS:
        return [[decimals_text(each, decimals) for each in row] for row in figures.table(kind).tolist()]
    return [[f"{each:.{decimals}f}"] for each in figures.single(kind).tolist()]


def _wrapped(items: list[str], xsep: str) -> str:
    """A figure for each class, on lines of four to seven if there are more than six."""
    count = len(items)
    if count <= 6:
        return xsep.join(items)
    if count <= 12:
        per_line = (count + 1) // 2
    else:
        uneven = 6 if count % 2 == 0 or count % 3 == 0 else 5
        per_line = next((each for each in (7, 6, 5, 4) if count % each == 0), uneven)
    return "\n".join(xsep.join(items[at : at + per_line]) for at in range(0, count, per_line))


#: Called as ``node_fun(fit, labs, digits, varlen)``. Returns a label for each node.
NodeFun = Callable[[Any, list[str], int, int], Iterable[object]]
#: Called as ``split_fun(fit, labs, digits, varlen, faclen)``, with the label of the branch into each node.
SplitFun = Callable[[Any, list[str], int, int, int], Iterable[object]]


@dataclass(frozen=True)
class Captions:
    """Text for each node, in the order of ``frame``. It is empty where nothing is drawn."""

    #: The text in the box and, after a blank line, the text under it.
    node: list[str]
    #: For types 0 to 2 the question, whose "yes" is on the left of the picture unless ``left=False``.
    #: For types 3 to 5 the label of the branch to child 2n, which ``xflip`` draws on the right.
    left: list[str]
    #: For types 3 to 5 the label of the branch to child 2n + 1.
    right: list[str]
    #: Whatever the type, the label of the branch into the node, as ``split_fun`` gets or returns it.
    branches: list[str]


def captions(
    fit: Model,
    cut_text: CutText | None = None,
    /,
    *,
    type: int = 2,
    extra: int | str = "auto",
    under: bool = False,
    event: Any = None,
    digits: int | None = None,
    varlen: int = 0,
    faclen: int = 0,
    roundint: bool = True,
    clip_right_labs: bool | Sequence[bool] = True,
    clip_left_labs: bool | Sequence[bool] | None = None,
    clip_facs: bool = False,
    facsep: str = ",",
    eq: str = " = ",
    lt: str = " < ",
    ge: str = " >= ",
    xflip: bool = False,
    left: bool = True,
    prefix: str | Sequence[str] = "",
    suffix: str | Sequence[str] = "",
    split_prefix: str = "",
    split_suffix: str = "",
    right_split_prefix: str | None = None,
    right_split_suffix: str | None = None,
    xsep: str | None = None,
    under_percent: int = 2,
    node_fun: NodeFun | None = None,
    split_fun: SplitFun | None = None,
) -> Captions:
    """The node and split labels for the arguments of R's ``prp``, with ``rpart.plot``'s defaults.

    ``clip_left_labs=None`` clips for type 5 alone, where the box already names the variable.
    ``digits=None`` is R's 2, and more for a cut that would mislead. ``event`` is the class whose
    probability stands in for that of the second class. ``cut_text(var, cut)`` replaces R's cuts.
    """
    if whole_number("type", type) not in range(6):
        raise ValueError(f"type must be 0, 1, 2, 3, 4 or 5, not {type!r}.")
    both_branches = type >= 3
    if both_branches and not left:
        raise ValueError(f"left=False needs type 0, 1 or 2, as type={type} labels both branches.")
    tree = fit.tree
    count = len(tree)
    least = label_digits(digits)
    used = tree.primary_vars
    names = variable_names(fit, used, varlen)

    nodes = _node_labels(fit, extra, event, under, digits, varlen, xsep, under_percent)
    if node_fun is not None:
        nodes = _one_per_node("node_fun", node_fun(fit, nodes, least, varlen), count)
    before, after = (np.resize(np.array(each, object), count) for each in (prefix, suffix))
    nodes = [f"{start}{label}{end}" for start, label, end in zip(before, nodes, after, strict=True)]

    # A name that is never written need not be told apart from the others.
    is_written = np.array([not (clip_facs and fit.variables[var].is_factor) for var in used.tolist()], bool)
    written = variable_names(fit, used[is_written], varlen)
    cut_text = cut_text or cut_writer(fit, partial(_picture_cuts, roundint=roundint), least, digits is None)
    phrasing = Phrasing(fit, written, cut_text, faclen, facsep, eq, lt, ge, roundint, clip_facs)
    # Each of these pairs is for the children 2n and 2n + 1. A list of clips has an entry for each split.
    starts = split_prefix, split_prefix if right_split_prefix is None else right_split_prefix
    ends = split_suffix, split_suffix if right_split_suffix is None else right_split_suffix
    clips = type == 5 if clip_left_labs is None else clip_left_labs, clip_right_labs
    is_clipped = [np.resize(np.array(each, bool), count) for each in (clips[::-1] if xflip else clips)]
    inner = np.flatnonzero(~tree.is_leaf).tolist()
    branches = ["root"] * count
    steps = branch_conditions(fit)
    for split, node in enumerate(inner):
        for side, child in enumerate((node + 1, tree.right.item(node))):
            text = phrasing.label(steps[child - 1], both_branches and is_clipped[side][split])
            branches[child] = starts[side] + text + ends[side]
    if split_fun is not None:
        branches = _one_per_node("split_fun", split_fun(fit, branches, least, varlen, faclen), count)

    lefts = [""] * count
    rights = [""] * count
    for node, var in zip(inner, used.tolist(), strict=True):
        first = branches[node + 1]
        second = branches[tree.right[node]]
        lefts[node] = first if both_branches or bool(left) != bool(xflip) else second
        rights[node] = second if both_branches else ""
        if type in (0, 3, 5):
            nodes[node] = names[var] if type == 5 else ""
    return Captions(nodes, lefts, rights, branches)


def _picture_cuts(variable: Variable, needed: dict[float, int], roundint: bool) -> list[str]:
    """Each cut by itself. One with more digits than R allows is written out."""
    return [
        label_number(label_cut(variable, cut, roundint, digits), -digits if digits > MOST_DIGITS else digits)
        for cut, digits in needed.items()
    ]


def _one_per_node(argument: str, labels: Iterable[object], count: int) -> list[str]:
    """What a user's function returned, as text. None and NaN draw nothing."""
    items = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else None
    if items is None or len(items) != count:
        got = f"a {type(labels).__name__}" if items is None else len(items)
        raise ValueError(f"{argument} must return {count} labels, one for each node, but returned {got}.")
    return ["" if each is None or (isinstance(each, float) and each != each) else str(each) for each in items]
