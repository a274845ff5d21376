"""What a split says about its variable. Labels, rules, pictures and SQL all start from here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from string import ascii_letters

import numpy as np

from pyrpart.common.arrays import LEFT, RIGHT, Ints
from pyrpart.common.errors import whole_number
from pyrpart.formula import Variable
from pyrpart.model.model import Model
from pyrpart.rbase.printing import abbreviate


@dataclass(frozen=True, slots=True)
class Condition:
    """``low <= x < high`` for a number or a date, or ``x in levels`` for a factor."""

    #: Position of the predictor in ``fit.variables``.
    var: int
    #: None where there is no bound. Infinity is a bound like any other, as data may hold it.
    low: float | None = None
    high: float | None = None
    #: Positions in the variable's ``levels``, ascending. None unless it is a factor.
    levels: tuple[int, ...] | None = None

    def __and__(self, other: "Condition") -> "Condition":
        """Both conditions, which are about one variable, at once."""
        if self.levels is not None and other.levels is not None:
            return Condition(self.var, levels=tuple(filter(set(self.levels).__contains__, other.levels)))
        low = max((each for each in (self.low, other.low) if each is not None), default=None)
        high = min((each for each in (self.high, other.high) if each is not None), default=None)
        return Condition(self.var, low, high)


def condition(fit: Model, split: int, side: int) -> Condition:
    """The values that a row of ``fit.tree.splits`` sends to ``side``, ``LEFT`` or ``RIGHT``.

    A level that the split does not place is on neither side.
    """
    splits = fit.tree.splits
    var = splits.var.item(split)
    cut = splits.cut.item(split)
    if cut != cut:
        return Condition(var, levels=tuple(np.flatnonzero(splits.sides_of(split) == side).tolist()))
    return Condition(var, high=cut) if splits.ncat.item(split) == side else Condition(var, low=cut)


def branch_conditions(fit: Model) -> list[Condition]:
    """The condition on the branch into each node but the root, so item 0 is for position 1."""
    tree = fit.tree
    splits = tree.primary[tree.parent[1:]].tolist()
    sides = np.where(tree.number[1:] & 1, RIGHT, LEFT).tolist()
    return [condition(fit, split, side) for split, side in zip(splits, sides, strict=True)]


def path_conditions(fit: Model) -> list[dict[int, Condition]]:
    """For each node, the merged condition on each variable between it and the root.

    The keys are positions in ``fit.variables``, in the order that the path first meets them.
    """
    paths: list[dict[int, Condition]] = [{}]
    for parent, step in zip(fit.tree.parent[1:].tolist(), branch_conditions(fit), strict=True):
        above = paths[parent]
        paths.append({**above, step.var: above[step.var] & step if step.var in above else step})
    return paths


def by_variable(
    paths: Sequence[dict[int, Condition]], order: Iterable[int]
) -> dict[int, dict[int, Condition]]:
    """For each variable in ``order``, its conditions by the position of the path that has them."""
    tested: dict[int, dict[int, Condition]] = {var: {} for var in order}
    for position, path in enumerate(paths):
        for var, each in path.items():
            tested[var][position] = each
    return tested


def shorten(names: Sequence[str], length: int) -> list[str]:
    """Distinct names in full (0), abbreviated (above 0), or cut as short as keeps them distinct (below 0).

    >>> shorten(["setosa", "versicolor", "virginica"], -1)
    ['se', 've', 'vi']
    """
    if length >= 0:
        return abbreviate(names, length) if length else list(names)
    distinct = len(set(names))
    keep = -length
    while len({name[:keep] for name in names}) < distinct:
        keep += 1
    return [name[:keep] for name in names]


def variable_names(fit: Model, variables: Ints, varlen: int) -> dict[int, str]:
    """Names that tell these variables apart, by position in ``fit.variables``."""
    used = list(dict.fromkeys(variables.tolist()))
    names = shorten([fit.variables[var].label for var in used], whole_number("varlen", varlen))
    return dict(zip(used, names, strict=True))


def level_lister(variable: Variable, faclen: int, facsep: str) -> Callable[[Sequence[int]], str]:
    """A function that lists the levels at some positions. ``faclen=1`` gives letters, run together."""
    faclen = whole_number("faclen", faclen)
    if faclen == 1 and len(variable.levels) > len(ascii_letters):
        raise ValueError(
            f"faclen=1 writes levels as letters, but {variable.label} has {len(variable.levels)} levels "
            f"and there are {len(ascii_letters)} letters. Use another faclen."
        )
    names = ascii_letters if faclen == 1 else shorten(variable.levels, faclen)
    separator = "" if faclen == 1 else facsep
    return lambda positions: separator.join(map(names.__getitem__, positions))


def is_flag(fit: Model, var: int, roundint: bool) -> bool:
    """Whether splits read ``x = 0`` and ``x = 1``: a logical, or a number that was only ever 0 or 1."""
    variable = fit.variables[var]
    return variable.kind == "logical" or (bool(roundint) and variable.binary and variable.kind == "number")
