"""Everything that a fit knows, with the pruning, snipping and forcing that were done to it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context, Decimal
from functools import wraps
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from pyrpart.common.arrays import Floats, FoldLabels, Ints
from pyrpart.common.caching import cached_property
from pyrpart.common.errors import first_few
from pyrpart.formula import ModelFrame, Recipe, Variable
from pyrpart.methods.base import Cases, Method
from pyrpart.model.control import Control
from pyrpart.model.cp_table import CpTable
from pyrpart.model.router import Router
from pyrpart.model.tree import Tree
from pyrpart.rbase.calls import wrap_call
from pyrpart.rbase.printing import quote_text

RULE_NAMES = {"min": "the least cross-validated error", "1se": "the one-standard-error rule"}
#: A cp with no more digits than this was typed, and is shown as it was typed.
_TYPED_DIGITS = 6


@dataclass(frozen=True)
class ForcedSplit:
    """A split that the analyst set by hand."""

    node: int
    #: The condition or the predictor, as it was typed.
    text: str
    #: False if only the predictor was named, which leaves its cut to the data.
    fixed: bool


@dataclass(frozen=True)
class Pruning:
    """One call of ``prune``."""

    #: What chose the size: ``"cp"``, ``"nsplit"``, ``"min"`` or ``"1se"``.
    rule: str
    #: The most splits that were asked for or, under the other rules, those that were kept.
    nsplit: int
    #: Every complexity parameter from ``cp`` up to ``next_cp`` gives the same tree.
    cp: float
    next_cp: float

    @property
    def short_cp(self) -> float:
        """The cp with the fewest digits that gives this tree."""
        if not math.isfinite(self.cp) or float(f"{self.cp:.{_TYPED_DIGITS}g}") == self.cp:
            return self.cp
        rounded_up = (Context(digits, ROUND_CEILING).plus(Decimal(self.cp)) for digits in range(2, 17))
        return next((each for each in map(float, rounded_up) if each < self.next_cp), self.cp)


@dataclass(frozen=True)
class Snipping:
    """One call of ``snip_rpart``."""

    nodes: tuple[int, ...]


#: What was done to a fit after it was grown, so that it can be done again.
Edit = ForcedSplit | Pruning | Snipping


def _as_pipe(call: str, edits: Sequence[Edit]) -> str:
    """The call as R prints it, piped through each edit."""
    steps = [wrap_call(call)]
    for at, edit in enumerate(edits):
        if isinstance(edit, ForcedSplit):
            steps.append(f"force_split({edit.node}, {quote_text(edit.text)})")
        elif isinstance(edit, Snipping):
            steps.append(f"snip.rpart(toss = c({', '.join(map(str, edit.nodes))}))")
        else:
            # What grows below a later forced split is pruned at this very cp.
            is_reused = any(isinstance(later, ForcedSplit) for later in edits[at:])
            cp = edit.cp if is_reused else edit.short_cp
            steps.append(f"prune(cp = {repr(cp).replace('inf', 'Inf')})")
    return " |>\n    ".join(steps)


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that a model was grown on. Saved and imported models have none."""

    frame: ModelFrame
    #: Position in the tree of the node where each row ended.
    position: Ints
    #: Each row's cross-validation fold, from 1. None if the fit was not cross-validated.
    folds: FoldLabels | None = None


class Corrections(NamedTuple):
    """What the bootstrap found about the leaves' errors, which are measured in their standard errors.

    Classes have an entry each, and a last one for each leaf's own class. Other methods have one entry.
    """

    #: A leaf's expected error for each unit of its push.
    slope: Floats
    #: The standard deviation of its error about that.
    spread: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A tree with what is needed to read it and to apply it to new data."""

    tree: Tree
    #: R's table, which pruning cuts short.
    subtrees: CpTable
    #: Importance by position in ``variables``, largest first.
    importance_by_var: Mapping[int, float]
    recipe: Recipe
    splitter: Method
    #: The settings that the tree was grown with.
    control: Control
    #: What each predictor's improvements were divided by.
    cost: Floats
    #: The call in R's syntax, on one line.
    call_text: str
    #: Rows dropped for missing values.
    n_omitted: int
    training: Training | None
    #: The cp table before the first pruning, or None if there has been none.
    unpruned_cp_table: CpTable | None = None
    #: Whether the user declared each weight to be a number of identical rows.
    weights_are_counts: bool = False
    #: The seed that the folds were drawn with, if one was given.
    seed: int | None = None
    #: The splits that were set by hand and are still in the tree, in the order in which they were set.
    forced: tuple[ForcedSplit, ...] = ()
    #: Read them through ``edits``.
    recorded_edits: tuple[Edit, ...] = ()
    #: By node number, how far each cut may be rounded. Empty while the training rows can tell.
    cut_ranges: Mapping[int, tuple[float, float, float, float]] = field(default_factory=dict)
    #: By node number, the sums of ``Method.moments`` that a file holds in place of the training rows.
    saved_moments: Mapping[int, Floats] | None = None
    #: By node number, the design effect and its degrees of freedom that a file holds for a fit with groups.
    saved_design: Mapping[int, Floats] | None = None
    #: What a file holds of the refits that need the training rows.
    saved_corrections: Corrections | None = None
    saved_p_value: float = math.nan
    #: The name of the column that says which rows belong together. None if the rows are independent.
    groups: str | None = None
    #: The client's words for the response and the predictors, by their names.
    variable_labels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A seed may arrive as a NumPy integer or a whole float, and a model file takes neither.
        if self.seed is not None:
            object.__setattr__(self, "seed", int(self.seed))

    @property
    def printed_call(self) -> str:
        """The call as R prints it, then any forced splits."""
        return _as_pipe(self.call_text, self.forced)

    @property
    def call(self) -> str:
        """The R code that gives this tree: any seed, the call, then any pruning, snipping and forcing."""
        code = _as_pipe(self.call_text, self.edits)
        return code if self.seed is None else f"set.seed({self.seed})\n{code}"

    @property
    def edits(self) -> tuple[Edit, ...]:
        """What was done after growing, in order. Where a file did not record that, what the tree shows."""
        if self.recorded_edits or self.pruning_cp == -math.inf:
            return self.recorded_edits or self.forced
        return (*self.forced, self.as_pruned("cp", self.pruning_cp))

    def as_pruned(self, rule: str, cp: float) -> Pruning:
        """The pruning at ``cp`` that left this tree."""
        kept = self.tree.complexity[~self.tree.is_leaf]
        return Pruning(rule, len(kept), cp, float(kept.min(initial=math.inf)))

    @property
    def pruning_text(self) -> str:
        """Such as ``"pruned by the one-standard-error rule, at cp 0.03"``. Empty if nothing was cut."""
        phrases = []
        for edit in self.edits:
            if isinstance(edit, Snipping):
                phrases.append(f"snipped at node{'s' * (len(edit.nodes) > 1)} {first_few(edit.nodes)}")
            elif isinstance(edit, Pruning):
                rule = f" by {RULE_NAMES[edit.rule]}," if edit.rule in RULE_NAMES else ""
                phrases.append(f"pruned{rule} at cp {edit.short_cp!r}")
        return ", then ".join(phrases)

    @property
    def grown_cp_table(self) -> CpTable:
        """The cp table as it was before any pruning. Its ``to_frame()`` has the form of ``cptable``."""
        return self.unpruned_cp_table or self.subtrees

    @property
    def grown_table_is_lost(self) -> bool:
        """Whether even ``grown_cp_table`` is cut short: the fit was pruned in R, or saved in format 1."""
        return self._is_cut_short(self.grown_cp_table)

    @property
    def own_cp_row(self) -> int | None:
        """This tree's row of ``grown_cp_table``, from 0. A snipped tree has none."""
        n_splits = self.tree.n_leaves - 1
        sizes = self.grown_cp_table.nsplit.tolist()
        return sizes.index(n_splits) if self.subtrees.nsplit[-1] == n_splits and n_splits in sizes else None

    @property
    def pruning_cp(self) -> float:
        """The complexity at which it was pruned, or minus infinity if it was not."""
        return self.subtrees.cp.item(-1) if self._is_cut_short(self.subtrees) else -math.inf

    def _is_cut_short(self, table: CpTable) -> bool:
        last = table.cp.item(-1)
        return last > self.control.cp and not math.isclose(last, self.control.cp)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.recipe.variables

    def words_for(self, name: str) -> str:
        """What our own pictures, tables and reports call a variable. Copies of R's output keep its name."""
        return self.variable_labels.get(name, name)

    @property
    def response_words(self) -> str:
        return self.words_for(self.recipe.response_label)

    @property
    def method(self) -> str:
        """The method's name, such as ``"anova"``, ``"class"`` or ``"user"``."""
        return self.splitter.name

    @cached_property
    def router(self) -> Router:
        return Router(self.tree, self.control.usesurrogate)

    def require_training(self, feature: str) -> Training:
        """The training rows, or an error saying that ``feature`` needs them."""
        if self.training is None:
            raise ValueError(
                f"{feature} needs the training rows, which a saved or imported model does not hold. "
                "Use the fit that rpart() returned."
            )
        return self.training


AnyModel = TypeVar("AnyModel", bound=Model)
Answer = TypeVar("Answer")


def once_per_fit(work: Callable[[Model], Answer]) -> Callable[[Model], Answer]:
    """Remember a function's answer for as long as the fit lives. A pickle of the fit does not hold it."""
    answers: WeakKeyDictionary[Model, Answer] = WeakKeyDictionary()

    @wraps(work)
    def remembering(fit: Model) -> Answer:
        if fit not in answers:
            answers[fit] = work(fit)
        return answers[fit]

    return remembering


def node_moments(fit: Model) -> Floats | None:
    """The weighted sums of ``Method.moments`` over each node's training rows, or None if they are lost."""
    tree = fit.tree
    if fit.training is None:
        saved = fit.saved_moments
        return None if saved is None else np.array([saved[number] for number in tree.number.tolist()])
    cases = Cases(fit.training.frame, fit.training.position, is_new=False)
    sums = np.column_stack([cases.total(each, len(tree)) for each in fit.splitter.moments(cases.frame).T])
    for depth in range(tree.depth.max() - 1, -1, -1):
        parents = np.flatnonzero((tree.depth == depth) & ~tree.is_leaf)
        sums[parents] += sums[parents + 1] + sums[tree.right[parents]]
    return sums
