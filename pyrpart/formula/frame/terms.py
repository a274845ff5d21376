"""From a formula to its list of terms, by the algebra that R's help page on ``formula`` describes."""

from dataclasses import dataclass
from functools import lru_cache

from pyrpart.formula.expressions.syntax import FormulaError, Node, error_at, parse

#: The most pairs of terms that one ``*``, ``:`` or ``^`` may multiply: enough for ``.^2`` of 75 columns.
MAX_PRODUCTS = 6000
_MAX_POWER = 10

_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}
_INTERACTION = (
    "Trees cannot handle interaction terms, and find interactions by themselves. "
    "Join the terms with +, or wrap arithmetic in I()."
)

#: A column's name, or an expression.
Term = str | Node
#: The variables that a term multiplies, by their order of first mention.
_Product = frozenset[int]
#: Products in R's order. A dict serves as an ordered set.
_Sum = dict[_Product, None]


@dataclass(frozen=True, eq=False)
class Terms:
    #: The formula as R writes it.
    text: str
    response: Node
    predictors: tuple[Term, ...]
    labels: tuple[str, ...]
    offsets: tuple[Node, ...]
    #: Terms that were removed. R still looks at them when it decides which rows to drop.
    removed: tuple[Term, ...]
    #: The predictors that only ``.`` brought in, so that the user may have overlooked them.
    unwritten: tuple[str, ...]
    #: R's terms in R's order, each as positions in ``predictors``.
    products: tuple[tuple[int, ...], ...]


def _is_algebra(node: Node) -> bool:
    signs = node.tags if node.form == "chain" else (node.name,)
    return node.form == "group" or (node.form in ("chain", "unary") and signs[0] in _OPERATORS)


class _Algebra:
    """Works out the right-hand side of a formula, and notes its variables and intercept on the way."""

    def __init__(self, source: str, columns: tuple[str, ...], interactions: bool) -> None:
        self.source = source
        self.interactions = interactions
        formula = parse(source)
        if formula.form != "chain" or formula.tags != ("~",):
            hint = "as in 'y ~ a + b' or 'y ~ .'."
            raise self.error(formula, f"A formula has the response, one ~, then the predictors, {hint}")
        self.response, self.side = formula.args
        self.columns = columns
        #: In order of first mention, so the response is number 0.
        self.variables: list[Term] = []
        self._numbers: dict[str | tuple[str], int] = {}
        self._number(self.response)
        self.written: set[int] = set()
        self.has_intercept = True
        self.sum = self._expand(self.side, is_added=True)

    def error(self, node: Node, message: str) -> FormulaError:
        return error_at(self.source, node.start, node.end, message)

    def _number(self, term: Term) -> int:
        if isinstance(term, Node) and term.form == "name":
            term = term.name
        # A column named `log(x)` is not the term log(x).
        number = self._numbers.setdefault(
            term if isinstance(term, str) else (str(term),), len(self.variables)
        )
        if number == len(self.variables):
            self.variables.append(term)
        return number

    def _leaf(self, node: Node, is_added: bool) -> _Sum:
        if node.form == "constant":
            if node.value not in (0, 1):
                hint = "A column's name goes in backticks, and arithmetic in I()."
                raise self.error(node, f"A constant cannot be a predictor. {hint}")
            self.has_intercept = is_added == (node.value == 1)
            return {}
        if node.form != "name" or node.name != ".":
            self.written.add(number := self._number(node))
            return {frozenset([number]): None}
        if not self.columns:
            raise self.error(node, "A '.' stands for the columns of data: pass data.")
        in_response = {each.name for each in self.response.walk() if each.form == "name"}
        return {frozenset([self._number(name)]): None for name in self.columns if name not in in_response}

    def _expand(self, node: Node, is_added: bool) -> _Sum:
        if not _is_algebra(node):
            return self._leaf(node, is_added)
        if node.name == "-":
            self._expand(node.args[0], not is_added)
            return {}
        left = self._expand(node.args[0], is_added)
        for sign, arg in zip(node.tags, node.args[1:], strict=True):
            if sign == "^":
                left = self._power(left, arg.value, node)
                continue
            right = self._expand(arg, is_added != (sign == "-"))
            if sign == "+":
                left |= right
            elif sign == "-":
                for product in right:
                    left.pop(product, None)
            else:
                left = self._multiply(sign, left, right, node)
        return left

    def _multiply(self, sign: str, left: _Sum, right: _Sum, node: Node) -> _Sum:
        if not left:
            return {}  # As in R, even for 1 * a.
        match sign:
            case ":":
                return self._cross(left, right, node)
            case "*":
                return left | right | self._cross(left, right, node)
            case "/":
                return left | self._cross({frozenset().union(*left): None}, right, node)
            case "%in%":
                return self._cross(left, {frozenset().union(*right): None}, node)
        raise self.error(node, f"Wrap {sign} in I().")

    def _power(self, base: _Sum, power: object, node: Node) -> _Sum:
        if not isinstance(power, float) or not 1 <= power <= _MAX_POWER:
            raise self.error(node, "For a power of a variable, wrap it in I(), as in I(x^2).")
        result = base
        for _ in range(int(power) - 1):
            result = self._cross(base, result, node)
        return result

    def _cross(self, left: _Sum, right: _Sum, node: Node) -> _Sum:
        if len(left) * len(right) > MAX_PRODUCTS:
            too_many = f"This could make over {MAX_PRODUCTS:,} terms, which is the limit."
            raise self.error(node, too_many if self.interactions else _INTERACTION)
        return {one | other: None for one in left for other in right}


def has_intercept(source: str) -> bool:
    """Whether the formula's model matrix has an intercept. The last ``1`` or ``0`` that is written decides.

    Examples
    --------
    >>> [has_intercept(each) for each in ("y ~ a", "y ~ . - 1", "y ~ 0 + a", "y ~ -1 + a + 1")]
    [True, False, False, True]
    """
    return _Algebra(source, ("any column",), interactions=True).has_intercept


@lru_cache(maxsize=128)
def expand(source: str, columns: tuple[str, ...], interactions: bool = False) -> Terms:
    """The terms of a formula, for data with these columns.

    With ``interactions``, the predictors are the variables of all the terms, in order of first mention.
    """
    algebra = _Algebra(source, columns, interactions)
    side = algebra.side
    variables = algebra.variables
    offsets = {at: t for at, t in enumerate(variables) if isinstance(t, Node) and t.function == "offset"}
    # The response and the offsets are no predictors, alone or in a product. R orders terms by degree.
    apart = {0, *offsets}
    products = sorted((each for each in algebra.sum if apart.isdisjoint(each)), key=len)
    if not interactions and any(len(each) > 1 and each.isdisjoint(offsets) for each in algebra.sum):
        culprit = next(node for node in side.walk() if _is_algebra(node) and set(node.tags) - {"+", "-"})
        raise algebra.error(culprit, _INTERACTION)
    if not products:
        hint = "Name some after the ~, or write . for all other columns."
        raise algebra.error(side, f"The formula has no predictors. {hint}")
    kept = [number for product in products for number in product]
    position = {number: at for at, number in enumerate(sorted(set(kept)) if interactions else kept)}
    predictors = tuple(variables[number] for number in position)
    return Terms(
        str(parse(source)),
        algebra.response,
        predictors,
        tuple(map(str, predictors)),
        tuple(offsets.values()),
        tuple(term for at, term in enumerate(variables) if at not in position and at not in apart),
        tuple(str(variables[number]) for number in position if number not in algebra.written),
        tuple(tuple(sorted(position[number] for number in product)) for product in products),
    )
