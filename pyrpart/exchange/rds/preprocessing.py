"""What caret's ``preProcess`` or the steps of a ``recipes`` recipe did to the data before the tree saw it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pyrpart.common.arrays import Floats
from pyrpart.common.errors import first_few, require, warn
from pyrpart.exchange.rds.r_objects import RValue
from pyrpart.exchange.rds.r_terms import as_time, term_variables, time_kind, with_levels
from pyrpart.formula import Recipe, Variable
from pyrpart.formula.columns.vector import numbers
from pyrpart.formula.expressions.frozen import column_code, literal, text_code
from pyrpart.formula.expressions.syntax import MAX_LENGTH, parse
from pyrpart.formula.frame.dummies import (
    Contrasts,
    contrast_columns,
    factor_code,
    indicators,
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
# R code for a change to the column ``{x}`` by one ``{value}`` that was learnt from it.
_CENTER = "{x} - {value}"
_SCALE = "{x} / {value}"
_IMPUTE = "ifelse(is.na({x}), {value}, {x})"
#: The methods of ``preProcess`` that are computed here, and those that only drop columns.
_KNOWN_METHODS = {"center", "scale", "range", "medianImpute", "ignore", "remove", "zv", "nzv", "corr"}


def make_name(text: str) -> str:
    """R's ``make.names``."""
    name = re.sub(r"[^\w.]", ".", text if re.match(r"[^\W\d_]|\.(?!\d)", text) else "X" + text)
    return name if quote_name(name) == name else name + "."


def raw_columns(*tables: RValue) -> list[Variable]:
    """The columns of the raw data, which need have no rows."""
    return [_raw_column(name, column) for table in tables for name, column in table.pairs()]


def _raw_column(name: str, column: RValue) -> Variable:
    if {"Date", "POSIXct", "difftime"}.intersection(column.classes):
        return as_time(Variable(name, "date"), time_kind(column, []))
    if "factor" in column.classes or column.kind == "STR":
        variable = Variable(name, "ordered" if "ordered" in column.classes else "factor")
        return with_levels(variable, column.attributes["levels"])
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
    if given.attributes["dim"]:
        matrix = given.floats()
        names = given.dimnames(1) if given.attributes["dimnames"] else []
        return names or numbered[: matrix.shape[1]], matrix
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

    def __init__(self, raw: Iterable[Variable], rows: RValue) -> None:
        #: What R made of the training data, if the file kept that.
        self.rows = rows
        self.raw = {each.label: each for each in raw}
        #: By name, the columns that can be computed.
        self.columns = dict(self.raw)
        #: Those whose values were changed, as opposed to being coded as dummies by a formula.
        self.changed: set[str] = set()

    def apply_formula(self, terms: RValue, xlevels: RValue, contrasts: RValue) -> None:
        """Add a formula's variables, and the columns of its model matrix."""
        predictors = [
            self.raw.get(each.label, each) if isinstance(each, Variable) and each.kind == "date" else each
            for each in term_variables(terms, xlevels).values()
        ]
        in_term = terms.attributes["factors"].floats().T > 0
        listed = [[predictors[at] for at in np.flatnonzero(term)] for term in in_term]
        single = {each.label: each for term in listed for each in term if isinstance(each, Variable)}
        self.raw = {label: each for label, each in single.items() if not each.expression} | self.raw
        codings = {
            label: coding
            for label, each in single.items()
            if len(levels_of(each)) > 1 and (coding := _contrasts(each, contrasts[label], self.rows))
        }
        intercept = terms.attributes["intercept"].number() == 1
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
            codes = {key: literal(numbers(value)) for key, value in constants.items()}
            expression = template.format(x=number_code(self.columns[name]), **codes)
            self.change(name, Variable(name, "number", expression=expression))

    def compute_each(self, template: str, values: RValue) -> None:
        """The same for each column that has one of these named ``values``."""
        for name, value in values.named_numbers().items():
            self.compute(name, template, value=value)

    def rescale(self, template: str, ranges: RValue, low: float, high: float) -> None:
        """The same for each column that has its least and greatest value in the matrix ``ranges``."""
        for name, (least, most) in zip(ranges.dimnames(1), ranges.floats().T, strict=True):
            self.compute(name, template, least=least, width=most - least, span=high - low, low=low, high=high)

    def apply_preprocess(self, learnt: RValue) -> None:
        """caret's methods go in the order that ``preProcess``'s help page gives."""
        methods = {method: names.texts() for method, names in learnt["method"].pairs()}
        for method in methods.keys() - _KNOWN_METHODS:
            self.leave_to_r(methods[method])
        if "center" in methods:
            self.compute_each(_CENTER, learnt["mean"])
        if "scale" in methods:
            self.compute_each(_SCALE, learnt["std"])
        if "range" in methods:
            low, high = learnt["rangeBounds"].floats() if learnt["rangeBounds"] else (0, 1)
            self.rescale("({x} - {least}) / {width} * {span} + {low}", learnt["ranges"], low, high)
        if "medianImpute" in methods:
            self.compute_each(_IMPUTE, learnt["median"])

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

    def for_raw_data(self, model: Model, response: Variable, source: str, adjuster: str) -> Model:
        """The model with a recipe for raw data, where ``response`` says how the response is found.

        It warns of ``source``'s changes to the columns, and of any ``adjuster`` of the predictions.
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
        sentences = self._changes_in_words(model, source)
        if adjuster:
            sentences += [f"{adjuster} adjusts the predictions afterwards. predict() gives the tree's own."]
        if sentences:
            warn(" ".join(sentences))
        return replace(model, recipe=recipe)

    def _changes_in_words(self, model: Model, source: str) -> list[str]:
        """Empty if every column that the tree needs is raw, or a formula's dummy."""
        used = [model.variables[var] for var in model.router.needed]
        needed = dict.fromkeys(name for variable in used for name in variable.columns)
        changed = [name for name in needed if name in self.changed and name in self.columns]
        supplied = [name for name in needed if name not in self.columns]
        if not changed and not supplied:
            return []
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
        return sentences


def _listed(names: Iterable[str]) -> str:
    return first_few([repr(name) for name in names], 50)


# The trained steps of a ``recipes`` recipe, as changes to the columns.

# The tests hold each step of these two kinds against R's ``bake``.
_KEEP_VALUES = {
    *("naomit", "filter", "sample", "slice", "arrange"),  # They drop or reorder rows,
    *("zv", "nzv", "corr", "lincomb", "rm", "filter_missing"),  # drop columns,
    *("factor2string", "relevel"),  # or leave a factor's text as it is.
}
#: These leave the columns that they read as they are, if they keep them at all.
_ADD_COLUMNS = {"interact", "ratio", "indicate_na", "date", "time", "holiday", "pca", "poly", "ns", "bs"}
#: themis' steps, which balance the classes of the training rows and are skipped for new data.
_BALANCE = {"downsample", "upsample", "smote", "rose"}
#: The steps that change numbers by what they learnt: each part that holds that, and the change.
_LEARNT = {
    "center": {"means": _CENTER},
    "scale": {"sds": _SCALE},
    "normalize": {"means": _CENTER, "sds": _SCALE},
    "impute_mean": {"means": _IMPUTE},
    "impute_median": {"medians": _IMPUTE},
}
#: R code that keeps some levels of a factor, and pools the rest.
_POOL = "ifelse({x} %in% c({kept}, NA), {x}, {rest})"
#: The parts of a step that do not name the columns that it changes.
_COMMON_PARTS = {"terms", "role", "id"}
_MAX_NESTING = 4


def _keeps_values(kind: str, step: RValue) -> bool:
    if kind in _ADD_COLUMNS:
        return step["keep_original_cols"].is_true()
    if kind in _BALANCE:
        return step["skip"].is_true()
    return kind in _KEEP_VALUES or kind.startswith("check_")


def _mentions(value: RValue, depth: int = 0) -> Iterator[str]:
    yield from value.names
    if value.kind == "STR":
        yield from value.texts()
    elif value.kind == "VEC" and depth < _MAX_NESTING:
        for item in value.items():
            yield from _mentions(item, depth + 1)
    yield from (text for names in value.attributes["dimnames"].items() for text in names.texts())


def _columns_changed(step: RValue, columns: Iterable[str]) -> Iterable[str]:
    """A trained step names the columns that it changes, unless it holds code such as ``across()``."""
    parts = [part for name, part in step.pairs() if name not in _COMMON_PARTS]
    named = {text for part in parts for text in _mentions(part)}
    is_hidden = not named or any(not name or "(" in name for name, _ in step["inputs"].pairs())
    return columns if is_hidden else named


def _step_dummy(preparation: Preparation, step: RValue) -> None:
    """Columns that the user named or coded in another way are not found, and so are left to R."""
    usual = [each.texts() for each in step["contrasts"].parts() if each.kind == "STR"]
    if step["contrasts"] and usual != [["contr.treatment"], ["contr.poly"]]:
        return
    is_one_hot = step["one_hot"].is_true()
    for name, terms in step["levels"].pairs():
        if name not in preparation.columns:
            continue
        factor = with_levels(replace(preparation.columns[name], kind="factor"), terms.attributes["values"])
        is_ordered = terms.attributes["dataClasses"].texts() == ["ordered"]
        levels = factor.levels if is_one_hot else factor.levels[1:]
        if is_ordered:
            names = [f"{name}_{at:0{len(str(len(levels)))}}" for at in range(1, len(levels) + 1)]
        else:
            names = [f"{name}_{make_name(level)}" for level in levels]
        if is_ordered and not is_one_hot:
            contrasts = saved_polynomials(len(factor.levels), [preparation.rows[each] for each in names])
            columns = contrast_columns(factor, contrasts)
        else:
            columns = indicators(factor, levels)
        for each, column in zip(names, columns, strict=True):
            if names.count(each) == 1:
                preparation.change(each, column)


def _follow_step(preparation: Preparation, step: RValue, sees_new_levels: bool) -> None:
    def recode(name: str, template: str, **texts: list[str]) -> None:
        """Replace a factor by R code in which its text is ``{x}``."""
        if column := preparation.columns.get(name):
            source = column.expression or column_code(column.label, "text", reader=".any")
            if column.levels and not sees_new_levels:
                source = factor_code(column)
            codes = {key: text_code(each) for key, each in texts.items()}
            expression = template.format(x=f"as.character({source})", **codes)
            preparation.change(name, Variable(name, "factor", expression=expression))

    match kind := step.classes[0].removeprefix("step_"):
        case _ if kind in _LEARNT:
            for part, template in _LEARNT[kind].items():
                preparation.compute_each(template, step[part])
        case "range":
            template = "({x} - {least}) * {span} / {width} + {low}"
            if not step["clipping"] or step["clipping"].is_true():
                template = f"pmin(pmax({template}, {{low}}), {{high}})"
            if len(step["ranges"]):
                preparation.rescale(template, step["ranges"], step["min"].number(), step["max"].number())
        case "log" if not step["signed"].is_true():
            constants = {"offset": step["offset"].floats().sum(), "base": step["base"].number()}
            for name in step["columns"].texts():
                preparation.compute(name, "log({x} + {offset}, base = {base})", **constants)
        case "sqrt":
            for name in step["columns"].texts():
                preparation.compute(name, "sqrt({x})")
        case "string2factor":
            for name in step["ordered"].names:
                levels = step["levels"][name] if step["levels"].kind == "VEC" else step["levels"]
                # A value outside the levels becomes missing.
                recode(name, "as.character(factor({x}, levels = {levels}))", levels=levels.texts())
        case "impute_mode":
            for name, mode in zip(step["modes"].names, step["modes"].texts(), strict=True):
                recode(name, _IMPUTE, value=[mode])
        case "unknown":
            template = "ifelse(is.na({x}), {new}, as.character(factor({x}, levels = {levels})))"
            for name, levels in step["objects"].pairs():
                recode(name, template, new=step["new_level"].texts(), levels=levels.texts())
        case "novel":
            for name, levels in step["objects"].pairs():
                recode(name, _POOL, kept=levels.texts(), rest=step["new_level"].texts())
        case "other":
            for name, learnt in step["objects"].pairs():
                if learnt["collapse"].is_true():
                    recode(name, _POOL, kept=learnt["keep"].texts(), rest=learnt["other"].texts())
        case "dummy":
            _step_dummy(preparation, step)
        case _ if not _keeps_values(kind, step):
            preparation.leave_to_r(_columns_changed(step, preparation.columns))


def follow_steps(preparation: Preparation, recipe: RValue, sees_new_levels: bool, for_training: bool) -> None:
    """Change the columns as the recipe's trained steps do in ``bake``.

    Steps with ``skip = TRUE``, as those on the response are, change only the training data. A workflow makes
    a factor's new levels missing before any step sees them, unless it was told not to. caret does not.
    """
    for step in recipe["steps"].items():
        if for_training or not step["skip"].is_true():
            _follow_step(preparation, step, sees_new_levels)
