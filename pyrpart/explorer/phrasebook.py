"""Conditions in words. The page holds each phrase once, however many nodes use it."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pyrpart.formula.columns import times
from pyrpart.model.model import Model
from pyrpart.text.conditions import Condition
from pyrpart.text.exact_words import ExactWords, quoted

_FOR_AMOUNTS = {"is": "", "<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_FOR_MOMENTS = {"<": "before", ">=": "on or after"}
#: A double keeps every decimal number of this many digits apart from the others.
_TYPED_DIGITS = 15
#: A competitor or a surrogate is listed with no more levels than this.
_MOST_IN_BRIEF = 6


class Phrase(NamedTuple):
    """Such as age, is, under, 9.5. The answer to a question is shown by its last two parts."""

    name: str
    verb: str
    relation: str
    value: str


class Phrasebook:
    """Each method words a condition, and returns where the words are in ``phrases``."""

    def __init__(self, fit: Model, newdata: Any) -> None:
        self._fit = fit
        self._words = ExactWords(fit, newdata)
        self._positions: dict[Phrase, int] = {}
        self.unnamed_levels = cache(self._unnamed_levels)
        self.clauses = cache(self._clauses)

    @property
    def phrases(self) -> list[Phrase]:
        return list(self._positions)

    def _unnamed_levels(self, var: int) -> set[int]:
        """The levels that no training row is known to have had. An ordered split places these too."""
        variable = self._fit.variables[var]
        if self._fit.training is None:
            return set(variable.hidden)
        codes = np.arange(1, len(variable.levels) + 1)
        return set(np.flatnonzero(~np.isin(codes, self._fit.training.frame.x[var])).tolist())

    def _add(self, var: int, relation: str, value: str) -> int:
        is_moment = self._fit.variables[var].kind in ("date", "datetime")
        relations = _FOR_MOMENTS if is_moment else _FOR_AMOUNTS
        phrase = Phrase(self._words.name(var), "is", relations[relation], value)
        return self._positions.setdefault(phrase, len(self._positions))

    def _clauses(self, condition: Condition, most_levels: int | None = None) -> list[int]:
        """A phrase for each bound, or one for the levels. A cut is as short as the page's rows allow."""
        if condition.levels is not None:
            unnamed = self.unnamed_levels(condition.var)
            condition = replace(condition, levels=tuple(at for at in condition.levels if at not in unnamed))
        positions = []
        for _, relation, values in self._words.statements(condition):
            names = [*map(quoted, values)] if len(values) > 1 else [*values]
            if most_levels and len(names) > most_levels:
                names[most_levels - 1 :] = [f"{len(names) - most_levels + 1:,} more"]
            listed = " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
            positions.append(self._add(condition.var, relation, listed))
        return positions

    def in_brief(self, side: Condition) -> int:
        return self.clauses(side, _MOST_IN_BRIEF)[0]

    def answer(self, side: Condition) -> int:
        """One side of a split with its cut in full, since the reader's case may lie anywhere."""
        if self._words.statements(side)[0].relation == "is":
            return self.clauses(side)[0]
        variable = self._fit.variables[side.var]
        is_below = side.low is None
        cut = side.high if is_below else side.low
        assert cut is not None
        if variable.kind in ("date", "datetime") and np.isfinite(cut):
            text = times.cut_text(cut, variable.kind, variable.unit, whole=False)
            return self._add(side.var, "<" if is_below else ">=", text)
        text = f"{cut:z.{_TYPED_DIGITS}g}"
        # Midway from 0.2 to 0.4 is a hair over 0.3, so that 0.3 itself goes with the lower values.
        below, above = ("<=", ">") if float(text) < cut else ("<", ">=")
        unit = f" {variable.unit}" if variable.kind == "duration" else ""
        return self._add(side.var, below if is_below else above, text + unit)
