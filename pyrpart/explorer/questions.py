"""The splits in words: each node's branch and rule, its competitors and surrogates, and its questions."""

from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from pyrpart.common.arrays import LEFT, NEITHER, RIGHT
from pyrpart.formula.columns import times
from pyrpart.model.model import Model
from pyrpart.reports.phrases import counted, listed, percent
from pyrpart.text.conditions import Condition, branch_conditions, condition, path_conditions
from pyrpart.text.display import number_texts
from pyrpart.text.exact_words import ExactWords, quoted

# Conditions in words. The page holds each phrase once, however many nodes use it.

_FOR_AMOUNTS = {"is": "", "<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_FOR_MOMENTS = {"<": "before", ">=": "on or after"}
#: A double keeps every decimal number of this many digits apart from the others.
_TYPED_DIGITS = 15
#: A competitor or a surrogate is listed with no more levels than this.
_MOST_IN_BRIEF = 6


class Phrasebook:
    """Each method words a condition, and returns where the words are in ``phrases``."""

    def __init__(self, fit: Model, newdata: Any) -> None:
        self._fit = fit
        self._words = ExactWords(fit, newdata)
        #: Such as age, is, under, 9.5. The answer to a question is shown by its last two parts.
        self.phrases: dict[tuple[str, str, str, str], int] = {}
        self.unnamed_levels = cache(self._unnamed_levels)
        self.clauses = cache(self._clauses)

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
        phrase = self._words.name(var), "is", relations[relation], value
        return self.phrases.setdefault(phrase, len(self.phrases))

    def _clauses(self, condition: Condition, most_levels: int | None = None) -> list[int]:
        """A phrase for each bound, or one for the levels. A cut is as short as the page's rows allow."""
        if condition.levels is not None:
            unnamed = self.unnamed_levels(condition.var)
            named = tuple(at for at in condition.levels if at not in unnamed)
            condition = Condition(condition.var, levels=named)
        positions = []
        for _, relation, values in self._words.statements(condition):
            names = [*map(quoted, values)] if len(values) > 1 else [*values]
            words = listed(names, most_levels or len(names), " or ")
            positions.append(self._add(condition.var, relation, words))
        return positions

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


# The splits: each node's branch and rule, its competitors and surrogates, and the questions that it asks.

_ROLES = ("split", "competitor", "surrogate")


def _splits_by_role(fit: Model, at: int) -> dict[str, range]:
    """An inner node's positions in ``tree.splits``."""
    first = fit.tree.primary.item(at)
    middle = first + 1 + fit.tree.ncompete.item(at)
    last = middle + fit.tree.nsurrogate.item(at)
    spans = range(first, first + 1), range(first + 1, middle), range(middle, last)
    return dict(zip(_ROLES, spans, strict=True))


def _question(fit: Model, split: int, book: Phrasebook) -> dict[str, Any]:
    splits = fit.tree.splits
    var = splits.var.item(split)
    question: dict[str, Any] = {
        "variable": var,
        "words": fit.words_for(fit.variables[var].label),
        "answers": [book.answer(condition(fit, split, side)) for side in (LEFT, RIGHT)],
    }
    if not fit.variables[var].is_factor:
        return question
    sides = splits.sides_of(split)
    if (sides == NEITHER).any():
        question["hasOthers"] = True
    if fit.variables[var].kind == "ordered" and book.unnamed_levels(var):
        n_low = np.count_nonzero(sides == sides[0])
        question["note"] = (
            f"Levels that no training row had are not named. Of the scale's {len(sides)} levels, "
            f"the lowest {'takes' if n_low == 1 else f'{n_low} take'} "
            f"the {'first' if sides[0] == LEFT else 'second'} answer."
        )
    return question


def _last_resort(fit: Model, at: int, side: int) -> dict[str, Any]:
    """Where a case goes that no question has placed."""
    tree = fit.tree
    if side == NEITHER:
        # Only usesurrogate=2 follows the majority.
        why = ", and neither branch has the majority" if fit.control.usesurrogate == 2 else ""
        return {"child": None, "words": f"Nothing places the case{why}, so it stops here"}
    child = at + 1 if side == LEFT else tree.right.item(at)
    return {"child": child, "words": "With the majority: "}


def _split_note(fit: Model, at: int) -> str:
    tree = fit.tree
    notes = ["The split in bold was set by hand."] * any(each.node == tree.number[at] for each in fit.forced)
    if tree.ncompete[at]:
        notes.append("The competitors are the best splits here on other variables.")
    if fit.splitter.is_least_squares:
        notes.append("An improvement is a share of the node's sum of squares.")
    if stopped := tree.n.item(at) - tree.n.item(at + 1) - tree.n.item(tree.right[at]):
        notes.append(f"Nothing could place {counted(stopped, 'training row')}, which stopped here.")
    return " ".join(notes)


def _surrogate_note(fit: Model, at: int, last_resort: int) -> str:
    end = "stops here" if last_resort == NEITHER else "goes with the majority"
    if not fit.tree.nsurrogate[at]:
        return f"There are none. A case that the split cannot place {end}."
    if not fit.control.usesurrogate:
        return f"This tree does not use them: a case that the split cannot place {end}."
    return f"A case that the split cannot place follows the first of these that can. Otherwise it {end}."


def _inner_node(fit: Model, at: int, book: Phrasebook) -> dict[str, Any]:
    improve = fit.tree.splits.improve
    roles = _splits_by_role(fit, at)
    rivals = [*roles["split"], *roles["competitor"]]
    consulted, last_resort = fit.router.consulted(at)

    def listing(split: int, figure: str) -> tuple[int, str]:
        return book.clauses(condition(fit, split, LEFT), _MOST_IN_BRIEF)[0], figure

    return {
        "children": [at + 1, fit.tree.right.item(at)],
        "competitors": [*map(listing, rivals, number_texts(improve[rivals], 3))],
        "surrogates": [listing(split, percent(improve[split])) for split in roles["surrogate"]],
        "splitNote": _split_note(fit, at),
        "surrogateNote": _surrogate_note(fit, at, last_resort),
        "questions": [_question(fit, split, book) for split in consulted],
        "lastResort": _last_resort(fit, at, last_resort),
    }


def node_splits(fit: Model, book: Phrasebook) -> list[dict[str, Any]]:
    """For each node, how a case gets there and how it goes on. Conditions are positions in the ``book``."""
    branches = [None, *(book.clauses(each)[0] for each in branch_conditions(fit))]
    return [
        {"branch": branches[at], "rule": [*chain.from_iterable(map(book.clauses, path.values()))]}
        | ({"children": []} if fit.tree.is_leaf[at] else _inner_node(fit, at, book))
        for at, path in enumerate(path_conditions(fit))
    ]


def variable_uses(fit: Model) -> list[dict[str, Any]]:
    """The predictors that some split has, the most important first, with their nodes in each role."""
    tree = fit.tree
    total = sum(fit.importance_by_var.values())
    variables: dict[int, dict[str, Any]] = {}
    for var in dict.fromkeys([*fit.importance_by_var, *tree.splits.var.tolist()]):
        name = fit.variables[var].label
        importance = fit.importance_by_var.get(var, 0.0)
        variables[var] = {
            "words": fit.words_for(name),
            "name": "" if fit.words_for(name) == name else name,
            "importance": f"importance {percent(importance / total)}" if 0 < importance <= total else "",
        } | {role: [] for role in _ROLES}
    for at in tree.inner_from_the_top.tolist():
        for role, splits in _splits_by_role(fit, at).items():
            for split in splits:
                variables[tree.splits.var.item(split)][role].append(at)
    return list(variables.values())
