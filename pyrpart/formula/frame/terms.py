"""From a formula to its list of terms. This is the only module that touches formulaic.

formulaic is slow to import, so it gets only the formulas that multiply terms. It does their algebra alone:
it sees placeholders, never the user's names or calls.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from pyrpart.formula.expressions.parser import parse
from pyrpart.formula.expressions.syntax import FormulaError, Node, error_at
from pyrpart.formula.frame.misreads import unnamed_columns

#: The most terms that ``*``, ``:`` and ``^`` may make, for the formula to remove again.
MAX_PRODUCTS = 1000
#: The most that they may make where interactions are allowed: enough for ``.^2`` of 75 columns.
MAX_INTERACTIONS = 6000
#: The most terms that may be written out in a formula that is more than a sum.
MAX_WRITTEN = 2000

_ALGEBRA = {"+", "-", "*", "/", ":", "^", "%in%"}
_INTERACTION = (
    "Trees cannot handle interaction terms, and find interactions by themselves. "
    "Join the terms with +, or wrap arithmetic in I()."
)

#: A column's name, or an expression.
Term = str | Node


@dataclass(frozen=True, eq=False)
class Terms:
    source: str
    #: The formula as R writes it.
    text: str
    response: Node
    response_label: str
    predictors: tuple[Term, ...]
    labels: tuple[str, ...]
    offsets: tuple[Node, ...]
    #: Terms that were removed. R still looks at them when it decides which rows to drop.
    removed: tuple[Term, ...]
    #: Predictors that only ``.`` brought in, and whose names suggest that they may just count the rows.
    unnamed: tuple[str, ...]
    #: If interactions were allowed: R's terms in R's order, each as positions in ``predictors``.
    products: tuple[tuple[int, ...], ...] = ()


def _is_algebra(node: Node) -> bool:
    signs = node.tags if node.form == "chain" else (node.name,)
    return node.form == "group" or (node.form in ("chain", "unary") and signs[0] in _ALGEBRA)


def _is_intercept(node: Node) -> bool:
    return node.form == "constant" and node.value in (0, 1)


def _is_dot(node: Node) -> bool:
    return node.form == "name" and node.name == "."


def _signed(node: Node) -> Iterator[tuple[str, Node]]:
    """Each operand of a piece of algebra, with the sign before it."""
    return zip(("+", *node.tags) if node.form == "chain" else (node.name,), node.args, strict=True)


def _leaves(node: Node) -> Iterator[Node]:
    """The variables of the right-hand side, in the order written."""
    if not _is_algebra(node):
        if not _is_intercept(node):
            yield node
    else:
        for arg in node.args[:1] if node.tags == ("^",) else node.args:
            yield from _leaves(arg)


def _is_sum(node: Node) -> bool:
    """Whether ``node`` only adds terms, so that there is no algebra to do."""
    if node.form != "chain" or not _is_algebra(node):
        return not _is_algebra(node)
    return all(
        _is_sum(arg) if sign == "+" else sign == "-" and _is_intercept(arg) for sign, arg in _signed(node)
    )


def _multiplies(node: Node) -> bool:
    """Whether ``node`` does more than add, remove and group terms."""
    return _is_algebra(node) and (bool(set(node.tags) - {"+", "-"}) or any(map(_multiplies, node.args)))


def _term(node: Node) -> Term:
    return node.name if node.form == "name" else node


def _key(term: Term) -> str | tuple[str]:
    """Equal for equal terms. A column named ``log(x)`` is not the term ``log(x)``."""
    return term if isinstance(term, str) else (str(term),)


def _left_after_removals(node: Node, dot: list[str]) -> dict[str | tuple[str], Term]:
    """The terms of a side that only adds, removes and groups them, as ``. - id`` does."""
    if not _is_algebra(node):
        terms = dot if _is_dot(node) else [] if _is_intercept(node) else [_term(node)]
        return {_key(term): term for term in terms}
    kept: dict[str | tuple[str], Term] = {}
    for sign, arg in _signed(node):
        for key, term in _left_after_removals(arg, dot).items():
            if sign == "-":
                kept.pop(key, None)
            else:
                kept.setdefault(key, term)
    return kept


def _too_many_terms() -> FormulaError:
    return FormulaError(
        f"A formula that removes or groups terms may write out {MAX_WRITTEN:,} of them at most. "
        "Select the columns first, and write y ~ . for all of them."
    )


class _Algebra:
    """The right-hand side in formulaic's syntax, with a placeholder for each run of terms."""

    def __init__(self, source: str, written: list[Term], dot: list[str], interactions: bool) -> None:
        self.source = source
        self.interactions = interactions
        if interactions:
            written = [*written, *dot]
        self.runs: dict[str, list[Term]] = {"none": []}
        self.holders = {key: self.hold([term]) for key, term in {_key(t): t for t in written}.items()}
        self.dot: list[str] = []
        for is_written, group in groupby(dot, self.holders.__contains__):
            names: list[Term] = list(group)
            if is_written:
                self.dot += [self.holders[_key(name)] for name in names]
            else:
                # Two placeholders, so that a product of the run with itself shows as an interaction.
                self.dot += [self.hold(run) for run in (names[:1], names[1:]) if run]

    def hold(self, run: list[Term]) -> str:
        holder = f"v{len(self.runs)}"
        self.runs[holder] = run
        return holder

    def spell(self, node: Node) -> tuple[str, int]:
        """The text for formulaic, and a bound on the number of terms that it makes."""
        if _is_dot(node):
            return f"({'+'.join(self.dot) or 'none'})", len(self.dot) + 1
        if not _is_algebra(node):
            return "none" if _is_intercept(node) else self.holders[_key(_term(node))], 1
        text, count = self.spell(node.args[0])
        if node.form != "chain":
            return f"(none-{text})" if node.name == "-" else text, count
        for sign, arg in zip(node.tags, node.args[1:], strict=True):
            if sign == "^":
                power = arg.value
                if not isinstance(power, float) or not 1 <= power <= 10:
                    raise self.error(node, "For a power of a variable, wrap it in I(), as in I(x^2).")
                text = f"{text}**{int(power)}"
                count = count ** int(power)
            elif sign in _ALGEBRA:
                right, more = self.spell(arg)
                # formulaic cannot nest within nothing.
                text = (
                    f"(none+{text}) {sign} (none+{right})"
                    if sign in ("/", "%in%")
                    else f"{text} {sign} {right}"
                )
                count += more + (0 if sign in "+-" else count * more)
            else:
                raise self.error(node, f"Wrap {sign} in I().")
            if sign not in "+-" and self.interactions and count > MAX_INTERACTIONS:
                raise self.error(
                    node, f"This could make over {MAX_INTERACTIONS:,} terms, which is the limit."
                )
            if sign not in "+-" and not self.interactions and count > MAX_PRODUCTS:
                raise self.error(node, _INTERACTION)
        return f"({text})", count

    def error(self, node: Node, message: str) -> FormulaError:
        return error_at(self.source, node.start, node.end, message)

    def solve(self, side: Node) -> list[list[Term]]:
        """The terms that are kept, each as the variables that it multiplies."""
        from formulaic.parser import DefaultFormulaParser

        text, count = self.spell(side)
        if count > 3 * MAX_WRITTEN:
            raise _too_many_terms()
        kept: list[list[Term]] = []
        for product in DefaultFormulaParser(include_intercept=False).get_terms(text).root:
            factors = [self.runs[factor.expr] for factor in product.factors if factor.expr != "none"]
            if len(factors) == 1:
                kept += [[term] for term in factors[0]]
            elif factors and self.interactions:
                kept.append([term for (term,) in factors])
            elif factors:
                products = (n for n in side.walk() if _is_algebra(n) and set(n.tags) - {"+", "-"})
                raise self.error(next(products, side), _INTERACTION)
        return kept


def _sides(source: str) -> tuple[Node, Node]:
    node = parse(source)
    if node.form != "chain" or node.tags != ("~",):
        message = "A formula has the response, one ~, then the predictors, as in 'y ~ a + b' or 'y ~ .'."
        raise error_at(source, node.start, node.end, message)
    return node.args[0], node.args[1]


def has_intercept(source: str) -> bool:
    """Whether the formula's model matrix has an intercept. The last ``1`` or ``0`` that is written decides.

    Examples
    --------
    >>> [has_intercept(each) for each in ("y ~ a", "y ~ . - 1", "y ~ 0 + a", "y ~ -1 + a + 1")]
    [True, False, False, True]
    """

    def verdicts(node: Node, is_added: bool) -> Iterator[bool]:
        if _is_intercept(node):
            yield is_added == (node.value == 1)
        elif _is_algebra(node):
            for sign, arg in _signed(node):
                if sign != "^":
                    yield from verdicts(arg, is_added != (sign == "-"))

    return [True, *verdicts(_sides(source)[1], True)][-1]


@lru_cache(maxsize=128)
def expand(source: str, columns: tuple[str, ...], interactions: bool = False) -> Terms:
    """The terms of a formula, for data with these columns.

    With ``interactions``, the predictors are the variables of all the terms, in order of first mention.
    """
    response, side = _sides(source)
    leaves = list(_leaves(side))
    for leaf in leaves:
        if leaf.form == "constant":
            hint = "A column's name goes in backticks, and arithmetic in I()."
            raise error_at(source, leaf.start, leaf.end, f"A constant cannot be a predictor. {hint}")
        if _is_dot(leaf) and not columns:
            raise error_at(source, leaf.start, leaf.end, "A '.' stands for the columns of data: pass data.")
    in_response = {node.name for node in response.walk() if node.form == "name"}
    dot = [name for name in columns if name not in in_response] if any(map(_is_dot, leaves)) else []
    written = [_term(leaf) for leaf in leaves if not _is_dot(leaf)]
    first_dot = next((at for at, leaf in enumerate(leaves) if _is_dot(leaf)), 0)
    mentioned = {_key(term): term for term in (*written[:first_dot], *dot, *written[first_dot:])}
    if _is_sum(side):
        products = [[term] for term in mentioned.values()]
    elif len(leaves) > MAX_WRITTEN:
        raise _too_many_terms()
    elif not _multiplies(side):
        products = [[term] for term in _left_after_removals(side, dot).values()]
    else:
        products = _Algebra(source, written, dot, interactions).solve(side)
    kept = {_key(term): term for product in products for term in product}
    if interactions:
        kept = {key: term for key, term in mentioned.items() if key in kept}

    offsets = {key: t for key, t in mentioned.items() if isinstance(t, Node) and t.function == "offset"}
    apart = {_key(_term(response)), *offsets}
    predictors = tuple(term for key, term in kept.items() if key not in apart)
    if not predictors:
        message = "The formula has no predictors. Name some after the ~, or write . for all other columns."
        raise error_at(source, side.start, side.end, message)
    return Terms(
        source,
        str(parse(source)),
        response,
        response.label,
        predictors,
        tuple(map(str, predictors)),
        tuple(offsets.values()),
        tuple(term for key, term in mentioned.items() if key not in kept and key not in apart),
        tuple(name for name in unnamed_columns(dot) if name in kept and name not in written),
        _as_positions(products, predictors) if interactions else (),
    )


def _as_positions(products: list[list[Term]], predictors: tuple[Term, ...]) -> tuple[tuple[int, ...], ...]:
    """By degree, as R orders terms. One with the response or an offset in it is left out."""
    position = {_key(term): at for at, term in enumerate(predictors)}
    usable = (product for product in products if all(_key(term) in position for term in product))
    numbered = (tuple(sorted(position[_key(term)] for term in product)) for product in usable)
    return tuple(sorted(dict.fromkeys(numbered), key=len))
