"""What caret or a workflow did to the raw data before the tree saw it, as frozen expressions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.checks import require
from pyrpart.common.errors import first_few
from pyrpart.exchange.rds.r_objects import RValue
from pyrpart.exchange.rds.r_terms import as_time, term_variables, time_kind, with_levels
from pyrpart.formula import Recipe, Variable
from pyrpart.formula.columns.vector import numbers
from pyrpart.formula.expressions.frozen import literal
from pyrpart.formula.expressions.parser import MAX_LENGTH, parse
from pyrpart.formula.frame.dummies import (
    Contrasts,
    levels_of,
    model_matrix_variables,
    number_code,
    polynomial_contrasts,
    r_name,
)
from pyrpart.model.model import Model
from pyrpart.rbase.calls import quote_name

#: Ends the name of a column that only R can prepare, so that the raw column is never taken for it.
PREPARED = "_prepared"
#: Two computations of one polynomial contrast differ by far less than this, and two levels by far more.
_ROUNDING = 1e-9


def make_name(text: str) -> str:
    """R's ``make.names``."""
    name = re.sub(r"[^\w.]", ".", text if re.match(r"[^\W\d_]|\.(?!\d)", text) else "X" + text)
    return name if quote_name(name) == name else name + "."


def constant(value: float) -> str:
    return literal(numbers(float(value)))


def raw_variable(name: str, column: RValue) -> Variable:
    """A column of the raw data, which need have no rows."""
    if {"Date", "POSIXct", "difftime"}.intersection(column.classes):
        return as_time(Variable(name, "date"), time_kind(column, []))
    if "factor" in column.classes or column.kind == "STR":
        variable = Variable(name, "ordered" if "ordered" in column.classes else "factor")
        return with_levels(variable, column.attribute("levels"))
    return Variable(name, "logical" if column.kind == "LGL" else "number")


def saved_polynomials(count: int, columns: Sequence[RValue]) -> Contrasts:
    """Polynomial contrasts with the last bits that they had in the training ``columns``, where those show.

    The bits depend on the BLAS, and a tree may split between two levels that differ in nothing else.
    """
    suffixes, matrix = polynomial_contrasts(count)
    if not columns[0]:
        return suffixes, matrix
    linear = matrix[:, 0].copy()
    level = np.searchsorted((linear[1:] + linear[:-1]) / 2, columns[0].floats())
    for contrast, column in zip(matrix.T, columns, strict=True):
        if column:
            saved = column.floats()
            agrees = np.abs(saved - contrast[level]) < _ROUNDING
            contrast[level[agrees]] = saved[agrees]
    return suffixes, matrix


def _contrasts(variable: Variable, given: RValue, rows: RValue) -> Contrasts | None:
    """A factor's contrasts, from a matrix or a function's name. None stands for treatment contrasts."""
    count = len(levels_of(variable))
    numbered = [str(at) for at in range(1, count)]
    if given.attribute("dim"):
        matrix = given.floats()
        names = given.attribute("dimnames")
        return (names.items()[1].texts() if names else []) or numbered[: matrix.shape[1]], matrix
    default = "contr.poly" if variable.kind == "ordered" else "contr.treatment"
    match given.texts()[0] if given else default:
        case "contr.treatment" if variable.kind != "ordered":
            return None
        case "contr.treatment":
            return variable.levels[1:], np.eye(count)[:, 1:]
        case "contr.poly":
            suffixes, _ = polynomial_contrasts(count)
            return saved_polynomials(count, [rows[r_name(variable) + suffix] for suffix in suffixes])
        case "contr.sum":
            return numbered, np.vstack([np.eye(count - 1), -np.ones(count - 1)])
        case _:
            return [], np.empty((count, 0))


class Preparation:
    """The columns that the tree saw, and how each comes from the raw data."""

    def __init__(self, raw: Iterable[Variable]) -> None:
        self.raw = {each.label: each for each in raw}
        #: By name, the columns that can be computed.
        self.columns = dict(self.raw)
        #: Those whose values were changed, as opposed to being coded as dummies by a formula.
        self.changed: set[str] = set()

    def apply_formula(self, terms: RValue, xlevels: RValue, contrasts: RValue, rows: RValue) -> None:
        """Add a formula's variables, and the columns of its model matrix. ``rows`` is that matrix."""
        predictors = [
            self.raw.get(each.label, each) if isinstance(each, Variable) and each.kind == "date" else each
            for each in term_variables(terms, xlevels).values()
        ]
        in_term = terms.attribute("factors").floats().T > 0
        listed = [[predictors[at] for at in np.flatnonzero(term)] for term in in_term]
        single = {each.label: each for term in listed for each in term if isinstance(each, Variable)}
        self.raw = {label: each for label, each in single.items() if not each.expression} | self.raw
        codings = {
            label: coding
            for label, each in single.items()
            if len(levels_of(each)) > 1 and (coding := _contrasts(each, contrasts[label], rows))
        }
        intercept = terms.attribute("intercept").ints().item() == 1
        columns = model_matrix_variables(listed, codings, intercept)
        # Some versions of caret make the names syntactic.
        self.columns |= {make_name(each.label): each for each in columns if each.label not in self.raw}
        self.columns |= single | {each.label: each for each in columns}

    def change(self, name: str, variable: Variable) -> None:
        require(len(variable.expression) <= MAX_LENGTH, f"Too many steps change the column {name!r}.")
        self.columns[name] = variable
        self.changed.add(name)

    def compute(self, name: str, template: str, **constants: float) -> None:
        """Replace a numeric column by R code in which it is ``{x}``."""
        if name in self.columns:
            codes = {key: constant(value) for key, value in constants.items()}
            expression = template.format(x=number_code(self.columns[name]), **codes)
            self.change(name, Variable(name, "number", expression=expression))

    def center(self, means: RValue) -> None:
        for name, mean in means.named_numbers().items():
            self.compute(name, "{x} - {mean}", mean=mean)

    def scale(self, deviations: RValue) -> None:
        for name, deviation in deviations.named_numbers().items():
            self.compute(name, "{x} / {deviation}", deviation=deviation)

    def impute(self, values: RValue) -> None:
        for name, value in values.named_numbers().items():
            self.compute(name, "ifelse(is.na({x}), {value}, {x})", value=value)

    def leave_to_r(self, names: Iterable[str]) -> None:
        """Note that a step that is not known here changed these columns."""
        for name in list(names):
            self.columns.pop(name, None)

    def supplied_name(self, name: str) -> str:
        """The name under which new data must hold a column that cannot be computed."""
        return name + PREPARED if name in self.raw else name

    def _code(self, name: str) -> str:
        if name not in self.columns:
            return quote_name(self.supplied_name(name))
        column = self.columns[name]
        return f"({column.expression})" if column.expression else quote_name(column.label)

    def over_raw_data(self, variable: Variable) -> Variable:
        """One of the tree's variables, computed from the raw data."""
        if variable.expression:
            expression = variable.expression
            names = [node for node in parse(expression, True).walk() if node.form == "name"]
            for node in reversed(names):
                if node.name in self.changed or node.name not in self.columns:
                    expression = expression[: node.start] + self._code(node.name) + expression[node.end :]
            return replace(variable, expression=expression)
        if variable.label not in self.columns:
            return replace(variable, label=self.supplied_name(variable.label))
        column = self.columns[variable.label]
        is_same = not column.expression and column.label == variable.label
        return variable if is_same else replace(variable, expression=self._code(variable.label))

    def _is_left_to_rounding(self, name: str, cuts: Floats) -> bool:
        """Whether a polynomial contrast is cut at a level's value, and its last bits may not be R's.

        They are taken for R's if every cut is exactly midway between two of the values.
        """
        column = self.columns.get(name)
        if column is None or column.is_factor or len(column.columns) != 1:
            return False
        factor = self.raw.get(column.columns[0])
        if factor is None or factor.kind != "ordered":
            return False
        every_level = {factor.label: [*factor.levels, None]}
        values = Recipe((column,), factor, "").encode(every_level, [0])[0].ravel()
        is_close = (np.abs(np.subtract.outer(cuts, values)) < _ROUNDING).any()
        return bool(is_close) and not np.isin(cuts, np.add.outer(values, values) / 2).all()

    def for_raw_data(self, model: Model, response: Variable, source: str) -> tuple[Model, str]:
        """The model with a recipe for raw data, and what the user must be told of ``source``'s changes.

        ``response`` says where the response is found in the raw data.
        """
        splits = model.tree.splits
        self.leave_to_r(
            variable.label
            for var, variable in enumerate(model.variables)
            if self._is_left_to_rounding(variable.label, splits.cut[splits.var == var])
        )
        inner = model.recipe
        recipe = replace(
            inner,
            variables=tuple(map(self.over_raw_data, inner.variables)),
            response=replace(inner.response, label=response.label, expression=response.expression),
            offsets=tuple(map(self.over_raw_data, inner.offsets)),
            data_columns=tuple(self.raw),
        )
        return replace(model, recipe=recipe), self._note(model, source)

    def _note(self, model: Model, source: str) -> str:
        """Empty if every column that the tree needs is raw, or a formula's dummy."""
        used = [model.variables[var] for var in model.router.needed]
        needed = dict.fromkeys(name for variable in used for name in variable.columns)
        changed = [name for name in needed if name in self.changed and name in self.columns]
        supplied = [name for name in needed if name not in self.columns]
        if not changed and not supplied:
            return ""
        sentences = [f"{source} changes the columns. The tree needs {_listed(needed)}."]
        if changed:
            which = "them" if len(changed) == len(needed) else _listed(changed)
            sentences.append(
                f"predict() computes {which} from the raw data, so give it the raw data. "
                "The tree's cuts are on the changed values."
            )
        if supplied:
            names = {name: self.supplied_name(name) for name in supplied}
            sentences.append(f"Only R can compute {_listed(names)}: add them as {_listed(names.values())}.")
        return " ".join(sentences)


def _listed(names: Iterable[str]) -> str:
    return first_few([repr(name) for name in names], 50)
