"""Evaluating R expressions over a fixed list of functions. No text ever reaches Python's ``eval``.

On training data each result comes with its frozen expression, which is what new data is given to.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pyrpart.common.errors import suggestion
from pyrpart.formula.columns import times
from pyrpart.formula.columns.data_table import DataTable
from pyrpart.formula.columns.levels import LevelCodes, first_hidden, text_list
from pyrpart.formula.columns.new_data import conform, training_codes
from pyrpart.formula.columns.vector import CODED, FACTORS, NUMERIC, TIMES, Vector, numeric, texts
from pyrpart.formula.expressions import operators
from pyrpart.formula.expressions.frozen import any_type, code_of, with_levels
from pyrpart.formula.expressions.functions import FUNCTIONS
from pyrpart.formula.expressions.functions.argument_matching import DOTS, Arguments, Function, option
from pyrpart.formula.expressions.name_lookup import BUILT_IN, Sources
from pyrpart.formula.expressions.syntax import FormulaError, Node, error_at, parse

_PATSY = {"C": "factor(x)", "Q": "`my column`", "np.log": "log(x)", "np.exp": "exp(x)", "np.sqrt": "sqrt(x)"}


def _constant(node: Node) -> Vector:
    kind = node.tags[0]
    if kind == "null":
        return Vector("logical", np.empty(0))
    if kind == "text":
        return texts([node.value])  # type: ignore[list-item]
    exact = kind == "integer" and node.value == node.value
    values = np.array([node.value], np.int64 if exact else np.float64)
    return Vector("logical" if kind == "logical" else "number", values)


def _check_lengths(operands: Iterable[Vector]) -> None:
    """R recycles a short vector along a column. That is a mistake here, unless it is a single value."""
    shapes = {(len(each), each.by_row) for each in operands if each.by_row or len(each) != 1}
    if len({length for length, _ in shapes}) > 1 or len(shapes) > 1:
        lengths = " and ".join(str(length) for length, _ in sorted(shapes))
        hint = "Each must be a column or a single value. To test against several values use %in%."
        raise ValueError(f"These cannot be matched row by row: they have {lengths} values. {hint}")


class _Evaluator:
    """What training and new data share."""

    def name(self, name: str) -> Vector:
        raise NotImplementedError

    def part(self, node: Node, subscript: Any) -> Vector:
        raise NotImplementedError

    def learning(self, what: str) -> None:
        """Called when a result is about to depend on a whole column."""

    def explain(self, node: Node, error: ValueError) -> ValueError:
        return error

    def value(self, node: Node) -> Vector:
        with np.errstate(all="ignore"):
            return self.visit(node)

    def visit(self, node: Node) -> Vector:
        try:
            match node.form:
                case "name":
                    return self.name(node.name)
                case "constant":
                    return _constant(node)
                case "call":
                    return self.call(node)
                case "chain":
                    return self.chain(node)
                case "index":
                    return self.index(node)
                case "empty":
                    raise ValueError("A subscript is missing.")
            inner = self.visit(node.args[0])
            if node.form == "group":
                return replace(inner, code=f"({inner.code})")
            return _coded(operators.unary(node.name, inner), inner.by_row, node.name + inner.code)
        except FormulaError:
            raise
        except ValueError as error:
            raise self.explain(node, error) from None

    def chain(self, node: Node) -> Vector:
        left = self.visit(node.args[0])
        for sign, arg in zip(node.tags, node.args[1:], strict=True):
            right = self.visit(arg)
            if sign == "%in%":
                right = self.constant(right, "%in%")
            else:
                _check_lengths((left, right))
            if sign in ("<", "<=", ">", ">="):
                left, right = (self.pin(each) if each.kind == "ordered" else each for each in (left, right))
            if sign == "-" and "datetime" in (left.kind, right.kind) and right.kind in ("date", "datetime"):
                left = self.apply(FUNCTIONS["difftime"], [], {"time1": left, "time2": right})
                continue
            by_row = left.by_row or right.by_row
            code = f"{code_of(left)} {sign} {code_of(right)}" if by_row else ""
            left = _coded(operators.binary(sign, left, right), by_row, code)
        return left

    def index(self, node: Node) -> Vector:
        holder, *subscripts = node.args
        if node.name == "[" and len(subscripts) == 2 and subscripts[0].form == "empty":
            del subscripts[0]
        elif node.name == "[" or len(subscripts) != 1:
            raise ValueError('Only whole columns can be picked, as in d$x or d[, "x"]. For rows use subset=.')
        if holder.form != "name":
            raise ValueError("Only a data frame's name can come before $ or [.")
        if node.name == "$":
            return self.part(node, subscripts[0].value or subscripts[0].name)
        subscript = self.visit(subscripts[0])
        return self.part(node, option(subscript, "" if subscript.kind in CODED else 0))

    def call(self, node: Node) -> Vector:
        function = FUNCTIONS.get(node.function)
        if function is None:
            name = node.function
            near = f" R writes it {_PATSY[name]}." if name in _PATSY else suggestion(name, FUNCTIONS)
            raise ValueError(
                f"{name!r} is not a function that formulas can call.{near} "
                "For anything else, compute a column first."
            )
        dots: list[Vector] = []
        arguments: Arguments = {}
        for parameter, arg in function.arguments(node):
            value = self.visit(arg)
            if parameter not in function.rows:
                value = self.constant(value, f"{function.name}()")
            elif function.codes:
                value = self.pin(value)
            elif function.any_type and value.column is not None and value.kind not in TIMES:
                value = replace(value, code=any_type(value))
            if parameter == DOTS:
                dots.append(value)
            else:
                arguments[parameter] = value
        return self.apply(function, dots, arguments)

    def apply(self, function: Function, dots: list[Vector], arguments: Arguments) -> Vector:
        operands = [value for name, value in arguments.items() if name in function.rows]
        operands += dots if DOTS in function.rows else []
        _check_lengths(operands)
        by_row = any(each.by_row for each in operands)
        if function.learn and function.required <= arguments.keys() and (learnt := function.learn(arguments)):
            if by_row and function.name != "Surv":
                self.learning(f"{function.name}()")
            arguments |= learnt
        result = function(dots, arguments)
        if not by_row:
            return _coded(result, False, "")
        given = [*map(code_of, dots), *(f"{name} = {code_of(value)}" for name, value in arguments.items())]
        return _coded(result, True, f"{function.name}({', '.join(given)})")

    def constant(self, vector: Vector, user: str) -> Vector:
        if not vector.by_row:
            return vector
        self.learning(user)
        return replace(vector, by_row=False, column=None)

    def pin(self, vector: Vector) -> Vector:
        """A factor whose codes will be the same on new data."""
        if vector.kind not in FACTORS or vector.pinned or not vector.by_row:
            return vector
        self.learning("A factor's codes")
        return replace(vector, code=with_levels(vector, vector.levels), pinned=True)


def _coded(vector: Vector, by_row: bool, code: str) -> Vector:
    return replace(vector, by_row=by_row, code=code, column=None)


class TrainingEvaluator(_Evaluator):
    """Evaluates the parts of ``source``, and points into it when one fails."""

    def __init__(self, source: str, sources: Sources) -> None:
        self.source = source
        self.sources = sources

    def name(self, name: str) -> Vector:
        return self.sources.read(name)

    def part(self, node: Node, subscript: Any) -> Vector:
        return self.sources.read_part(node, subscript)

    def explain(self, node: Node, error: ValueError) -> ValueError:
        return error_at(self.source, node.start, node.end, str(error))


class NewDataEvaluator(_Evaluator):
    """Evaluates frozen expressions, and those terms of an imported model that need no freezing."""

    def __init__(self, table: DataTable, unseen: str) -> None:
        self.table = table
        self.unseen = unseen

    def evaluate(self, code: str, label: str) -> Vector:
        try:
            vector = self.value(parse(code, True))
            if not vector.by_row:
                raise ValueError("It does not depend on any column.")
        except ValueError as error:
            raise ValueError(f"{label} cannot be computed from the new data. {error}") from None
        return vector

    def name(self, name: str) -> Vector:
        if name in BUILT_IN and name not in self.table:
            return Sources(None, {}).read(name)
        vector = self.table.read(name)
        if vector.kind in ("datetime", "duration"):
            self.learning(f"The unit of {name!r}")
        vector.by_row = True
        return vector

    def part(self, node: Node, subscript: Any) -> Vector:
        if not isinstance(subscript, str):
            raise ValueError("The model does not record which column had that position.")
        return self.name(subscript)

    def learning(self, what: str) -> None:
        raise ValueError(
            f"{what} depends on the training data, in a way that the model does not record. "
            "Add a column with the term's own label as its name, holding its values."
        )

    def call(self, node: Node) -> Vector:
        if node.name == ".withheld":
            raise ValueError(
                "The tree does not use it, so the saved model left out the values that it took from the data "
                "or from your variables. Use the default na_action, or the fit that rpart() returned."
            )
        if node.name not in (".column", ".any", ".levels", ".time") or len(node.args) != 3:
            return super().call(node)
        subject = node.args[0]
        second = self.visit(node.args[1])
        third = self.visit(node.args[2])
        if node.name == ".levels":
            vector = self.visit(subject)
            levels = tuple(dict.fromkeys(text for text in text_list(second) if text is not None))
            column = next((each.name for each in subject.walk() if each.form == "name"), "")
            hidden = first_hidden(levels)
            codes = training_codes(vector, LevelCodes(levels, hidden is None), column, self.unseen)
            if hidden is not None:
                # Any other value may be a hidden level, whose dummies are 0 and not missing.
                codes = np.where(np.isnan(codes) & ~vector.missing, hidden + 1.0, codes)
            kind = "ordered" if option(third, False) else "factor"
            return Vector(kind, codes, levels, by_row=vector.by_row, pinned=True)
        if node.name == ".any":
            return self.name(subject.name)
        kind = option(second, "")
        unit = option(third, "")
        times.check_unit(kind, unit)
        if node.name == ".time" and kind in TIMES:
            return Vector(kind, numeric(self.visit(subject)), unit=unit)
        if kind not in (*NUMERIC, *TIMES, "text"):
            raise ValueError(f"There is no kind of column called {kind!r}.")
        return _coded(conform(self.table.read(subject.name), kind, unit, subject.name), True, "")
