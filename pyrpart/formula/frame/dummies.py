"""The columns of R's model matrix, each as a numeric variable that is computed from the raw columns."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.formula.columns.vector import TIMES
from pyrpart.formula.expressions.frozen import column_code, text_code
from pyrpart.formula.frame.recipe import Variable
from pyrpart.rbase.calls import quote_name
from pyrpart.rbase.sums import r_sum

#: A predictor, or the several columns of one such as ``poly(x, 2)``.
Predictor = Variable | tuple[Variable, ...]
#: The suffix of each column's name, and a matrix with a row for each level and a column for each suffix.
Contrasts = tuple[Sequence[str], Floats]

#: R's own limit, past which the powers of the levels' scores are too inexact.
_MAX_ORDERED_LEVELS = 95


def _dot(x: Floats, y: Floats) -> float:
    """Summed in order, as the BLAS that comes with R does."""
    return float(np.cumsum(x * y)[-1])


def _reflect(normal: Floats, x: Floats) -> None:
    """Apply a Householder reflection to ``x``, in place."""
    x -= _dot(normal, x) / normal[0] * normal


def polynomial_contrasts(count: int) -> Contrasts:
    """R's ``contr.poly``, by a Householder QR decomposition of the powers of the levels' scores.

    Levels that mirror each other have contrasts that are equal but for rounding, and a tree may split
    between them. So the rounding must be R's.
    """
    if count > _MAX_ORDERED_LEVELS:
        raise ValueError(f"Polynomial contrasts take at most {_MAX_ORDERED_LEVELS} levels, not {count}.")
    scores = np.arange(count) - (count - 1) / 2
    powers = np.array([scores**degree for degree in range(count)])
    columns = np.zeros((count, count))
    normals = [powers[at, at:] for at in range(count - 1)]
    for at, normal in enumerate(normals):
        length = math.copysign(math.sqrt(_dot(normal, normal)), normal[0])
        normal *= 1 / length
        normal[0] += 1
        for later in powers[at + 1 :]:
            _reflect(normal, later[at:])
        columns[at, at] = -length
    columns[-1, -1] = powers[-1, -1]
    for column in columns:
        for at in reversed(range(count - 1)):
            _reflect(normals[at], column[at:])
        column /= math.sqrt(r_sum(column**2))
    suffixes = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count))]
    return suffixes[: count - 1], columns[1:].T


def levels_of(variable: Variable) -> tuple[str, ...]:
    """A model matrix takes a logical for a factor."""
    return ("FALSE", "TRUE") if variable.kind == "logical" else variable.levels


def r_name(variable: Variable) -> str:
    """The variable's name in a model matrix, where an odd column name has backticks."""
    return variable.label if variable.expression else quote_name(variable.label)


def factor_code(variable: Variable) -> str:
    """A frozen expression for the variable as a factor with its training levels."""
    source = variable.expression or column_code(variable.label, variable.kind, reader=".any")
    return f".levels({source}, {text_code(levels_of(variable))}, FALSE)"


def number_code(variable: Variable) -> str:
    """A frozen expression for the variable as a number, safe to use as an operand."""
    if not variable.expression:
        column = column_code(variable.label, variable.kind, variable.unit)
        return column if variable.kind == "number" else f"as.numeric({column})"
    return f"as.numeric({variable.expression})" if variable.kind in TIMES else f"({variable.expression})"


def indicators(variable: Variable, levels: Sequence[str]) -> list[Variable]:
    """A column of 0 and 1 for each of these levels."""
    factor = factor_code(variable)
    return [
        Variable(
            r_name(variable) + level,
            "number",
            expression=f"as.numeric({factor} == {text_code([level])})",
            whole=True,
            binary=True,
        )
        for level in levels
    ]


def contrast_columns(variable: Variable, contrasts: Contrasts | None = None) -> list[Variable]:
    """A factor's columns. By default, R's: polynomials if it is ordered, else all levels but the first."""
    levels = levels_of(variable)
    if contrasts is None and variable.kind != "ordered":
        return indicators(variable, levels[1:])
    suffixes, matrix = contrasts or polynomial_contrasts(len(levels))
    # Formulas cannot index a vector, so each level is relabelled with all the digits of its number.
    relabel = f"factor({factor_code(variable)}, levels = {text_code(levels)}, labels = "
    return [
        Variable(
            r_name(variable) + suffix,
            "number",
            expression=f"as.numeric(as.character({relabel}{text_code(list(map(repr, column)))})))",
        )
        for suffix, column in zip(suffixes, matrix.T.tolist(), strict=True)
    ]


def _numeric_column(variable: Variable) -> Variable:
    if variable.kind == "number" and r_name(variable) == variable.label:
        return variable
    return Variable(r_name(variable), "number", expression=number_code(variable), whole=variable.whole)


def _product(columns: Sequence[Variable]) -> Variable:
    if len(columns) == 1:
        return columns[0]
    return Variable(
        ":".join(each.label for each in columns),
        "number",
        expression=" * ".join(map(number_code, columns)),
        whole=all(each.whole for each in columns),
        binary=all(each.binary for each in columns),
    )


def model_matrix_variables(
    terms: Sequence[Sequence[Predictor]],
    contrasts: Mapping[str, Contrasts] | None = None,
    intercept: bool = True,
) -> list[Variable]:
    """R's ``model.matrix``, with its names and order, less the intercept's column.

    Each term lists the predictors that it multiplies. ``contrasts`` is by a factor's label.

    >>> size = Variable("size", "ordered", ("S", "M", "L"))
    >>> sex = Variable("sex", "factor", ("f", "m"))
    >>> [each.label for each in model_matrix_variables([[sex], [size], [sex, size]])]
    ['sexm', 'size.L', 'size.Q', 'sexm:size.L', 'sexm:size.Q']
    """
    result: list[Variable] = []
    earlier: list[set[Predictor]] = []
    has_constant = intercept
    for term in terms:
        blocks: list[Sequence[Variable]] = []
        for predictor in term:
            if isinstance(predictor, tuple):
                blocks.append(predictor)
            elif not levels_of(predictor):
                blocks.append([_numeric_column(predictor)])
            else:
                # A level is left out only if the rest of the term is in the model already.
                rest = set(term) - {predictor}
                if has_constant and (not rest or any(rest <= each for each in earlier)):
                    blocks.append(contrast_columns(predictor, (contrasts or {}).get(predictor.label)))
                else:
                    blocks.append(indicators(predictor, levels_of(predictor)))
                has_constant = True
        earlier.append(set(term))
        # The first predictor's columns vary fastest.
        result += [_product(columns[::-1]) for columns in product(*blocks[::-1])]
    return result
