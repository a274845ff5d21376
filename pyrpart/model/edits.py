"""What was done to a fit after it was grown: pruning, snipping and forcing, so that it can be done again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal

from pyrpart.common.errors import first_few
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


Edit = ForcedSplit | Pruning | Snipping


def edits_as_code(edits: Sequence[Edit]) -> list[str]:
    """Each edit as a step of a pipe in R."""
    steps = []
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
    return steps


def pruning_in_words(edits: Sequence[Edit]) -> str:
    """Such as ``"pruned by the one-standard-error rule, at cp 0.03"``. Empty if nothing was cut back."""
    phrases = []
    for edit in edits:
        if isinstance(edit, Snipping):
            phrases.append(f"snipped at node{'s' * (len(edit.nodes) > 1)} {first_few(edit.nodes)}")
        elif isinstance(edit, Pruning):
            rule = f" by {RULE_NAMES[edit.rule]}," if edit.rule in RULE_NAMES else ""
            phrases.append(f"pruned{rule} at cp {edit.short_cp!r}")
    return ", then ".join(phrases)
