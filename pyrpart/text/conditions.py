"""What a split says about its variable, and R's words for that. Labels, rules and SQL all start from here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from pyrpart.common.arrays import LEFT, RIGHT, Ints
from pyrpart.common.errors import warn, whole_number
from pyrpart.formula import Variable
from pyrpart.model.model import Model
from pyrpart.rbase.printing import abbreviate


class Condition(NamedTuple):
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


#: By position in ``fit.variables``, in the order that the path first meets them.
PathConditions = dict[int, Condition]


def path_conditions(fit: Model) -> list[PathConditions]:
    """For each node, the merged condition on each variable between it and the root."""
    paths: list[PathConditions] = [{}]
    for parent, step in zip(fit.tree.parent[1:].tolist(), branch_conditions(fit), strict=True):
        above = paths[parent]
        paths.append({**above, step.var: above[step.var] & step if step.var in above else step})
    return paths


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


def level_lister(
    variable: Variable, faclen: int, facsep: str, classic: bool = False
) -> Callable[[Sequence[int]], str]:
    """A function that lists the levels at some positions. ``faclen=1`` gives letters, run together."""
    faclen = whole_number("faclen", faclen)
    count = len(variable.levels)
    if faclen == 1 and count > len(ascii_letters):
        if not classic:
            raise ValueError(
                f"faclen=1 writes levels as letters, but {variable.label} has {count} levels "
                f"and there are {len(ascii_letters)} letters. Use another faclen."
            )
        warn(
            f"{variable.label!r} has more than 52 levels, so all the later ones show as Z. "
            "Pass minlength=0 for their names."
        )
    names = ascii_letters.ljust(count, "Z") if faclen == 1 else shorten(variable.levels, faclen)
    separator = "" if faclen == 1 else facsep
    return lambda positions: separator.join(map(names.__getitem__, positions))


def is_flag(variable: Variable, roundint: bool = True) -> bool:
    """Whether splits read ``x = 0`` and ``x = 1``: a logical, or a number that was only ever 0 or 1."""
    return variable.kind == "logical" or (bool(roundint) and variable.binary and variable.kind == "number")


#: Given a variable's position and a cut, it returns the cut's text.
CutText = Callable[[int, float], str]


@dataclass
class Phrasing:
    """Words for conditions, by the options that rpart.plot's pictures and rules share."""

    fit: Model
    names: Mapping[int, str]
    cut_text: CutText
    faclen: int
    facsep: str
    eq: str
    lt: str
    ge: str
    roundint: bool = False
    clip_facs: bool = False
    #: Whether to write as rpart itself does, which has no flags and only warns if the letters run out.
    classic: bool = False

    def __post_init__(self) -> None:
        variables = self.fit.variables
        self._lister = cache(lambda var: level_lister(variables[var], self.faclen, self.facsep, self.classic))

    def values(self, condition: Condition) -> str | None:
        """The levels that a factor may have, or a flag's 0 or 1. None where there is a cut to show."""
        if condition.levels is not None:
            return self._lister(condition.var)(condition.levels)
        if not self.classic and is_flag(self.fit.variables[condition.var], self.roundint):
            return "0" if condition.low is None else "1"
        return None

    def label(self, side: Condition, clip: bool = False) -> str:
        """One side of a split, without the variable's name if ``clip``."""
        name = "" if clip else self.names.get(side.var, "")
        values = self.values(side)
        if values is not None:
            is_bare = side.levels is not None and (clip or self.clip_facs)
            return values if is_bare else name + self.eq + values
        relation, cut = (self.lt, side.high) if side.low is None else (self.ge, side.low)
        assert cut is not None
        return name + relation + self.cut_text(side.var, cut)
