"""From a formula to its list of terms, by the algebra that R's help page on ``formula`` describes."""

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

#: A variable: a name, or an expression's text in a tuple, as a column named `log(x)` is not the term log(x).
_Key = str | tuple[str]
#: The products of variables that make up a formula, in R's order. A dict serves as an ordered set.
_Sum = dict[frozenset[_Key], None]


def _is_algebra(node: Node) -> bool:
    signs = node.tags if node.form == "chain" else (node.name,)
    return node.form == "group" or (node.form in ("chain", "unary") and signs[0] in _OPERATORS)


class Terms:
    """The terms of a formula, for data with these columns.

    With ``interactions``, the predictors are the variables of all the terms, in order of first mention.

    Examples
    --------
    >>> terms = Terms("y ~ . - b + log(b) - 1", ("y", "a", "b"))
    >>> terms.labels, terms.has_intercept
    (['a', 'log(b)'], False)
    """

    def __init__(self, source: str, columns: tuple[str, ...], interactions: bool = False) -> None:
        self._source = source
        self._columns = columns
        self._interactions = interactions
        formula = parse(source)
        if formula.form != "chain" or formula.tags != ("~",):
            hint = "as in 'y ~ a + b' or 'y ~ .'."
            raise self.error(formula, f"A formula has the response, one ~, then the predictors, {hint}")
        #: The formula as R writes it.
        self.text = str(formula)
        self.response, side = formula.args
        #: The last ``1`` or ``0`` that is written decides.
        self.has_intercept = True
        self._variables: dict[_Key, Node] = {}
        self._written: set[_Key] = set()
        response = self._note(self.response)
        expanded = self._expand(side, is_added=True)

        offsets = {key: node for key, node in self._variables.items() if node.function == "offset"}
        if not interactions and any(len(each) > 1 and each.isdisjoint(offsets) for each in expanded):
            culprit = next(node for node in side.walk() if _is_algebra(node) and set(node.tags) - {"+", "-"})
            raise self.error(culprit, _INTERACTION)
        # The response and the offsets are no predictors, alone or in a product. R orders terms by degree.
        apart = {response, *offsets}
        products = sorted(filter(apart.isdisjoint, expanded), key=len)
        if not products:
            hint = "Name some after the ~, or write . for all other columns."
            raise self.error(side, f"The formula has no predictors. {hint}")
        kept = {key: None for product in products for key in product}
        order = [key for key in self._variables if key in kept] if interactions else kept
        position = {key: at for at, key in enumerate(order)}
        self.predictors = [self._variables[key] for key in order]
        self.labels = [node.label for node in self.predictors]
        #: R's terms in R's order, each as positions in ``predictors``.
        self.products = [sorted(map(position.__getitem__, product)) for product in products]
        self.offsets = list(offsets.values())
        #: Terms that were removed. R still looks at them when it decides which rows to drop.
        self.removed = [node for key, node in self._variables.items() if key not in kept and key not in apart]
        #: The predictors that only ``.`` brought in, so that the user may have overlooked them.
        self.unwritten = [str(key) for key in order if key not in self._written]

    def error(self, node: Node, message: str) -> FormulaError:
        return error_at(self._source, node.start, node.end, message)

    def _note(self, node: Node) -> _Key:
        key = node.name if node.form == "name" else (str(node),)
        self._variables.setdefault(key, node)
        return key

    def _leaf(self, node: Node, is_added: bool) -> _Sum:
        if node.form == "constant":
            if node.value not in (0, 1):
                hint = "A column's name goes in backticks, and arithmetic in I()."
                raise self.error(node, f"A constant cannot be a predictor. {hint}")
            self.has_intercept = is_added == (node.value == 1)
            return {}
        if node.form != "name" or node.name != ".":
            self._written.add(key := self._note(node))
            return {frozenset([key]): None}
        if not self._columns:
            raise self.error(node, "A '.' stands for the columns of data: pass data.")
        in_response = {each.name for each in self.response.walk() if each.form == "name"}
        names = (
            Node("name", node.start, node.end, name) for name in self._columns if name not in in_response
        )
        return {frozenset([self._note(each)]): None for each in names}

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
            raise self.error(node, too_many if self._interactions else _INTERACTION)
        return {one | other: None for one in left for other in right}


#: `Terms`, kept for the next fit.
expand = lru_cache(maxsize=128)(Terms)
