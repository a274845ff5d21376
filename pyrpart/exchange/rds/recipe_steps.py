"""The trained steps of a ``recipes`` recipe, as changes to the columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pyrpart.exchange.rds.preparation import Preparation, make_name, saved_polynomials
from pyrpart.exchange.rds.r_objects import RValue
from pyrpart.exchange.rds.r_terms import with_levels
from pyrpart.formula import Variable
from pyrpart.formula.expressions.frozen import column_code, text_code
from pyrpart.formula.frame.dummies import contrast_columns, factor_code, indicators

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
#: The parts of a step that do not name the columns that it changes.
_COMMON_PARTS = {"terms", "role", "id"}
_MAX_NESTING = 4


def _mentions(value: RValue, depth: int = 0) -> Iterator[str]:
    yield from value.names
    if value.kind == "STR":
        yield from value.texts()
    elif value.kind == "VEC" and depth < _MAX_NESTING:
        for item in value.items():
            yield from _mentions(item, depth + 1)
    yield from (text for names in value.attribute("dimnames").items() for text in names.texts())


class _Baker:
    """Follows the trained steps of a recipe, as ``bake`` would."""

    def __init__(self, preparation: Preparation, rows: RValue, sees_new_levels: bool) -> None:
        self.preparation = preparation
        self.rows = rows
        self.sees_new_levels = sees_new_levels

    def apply(self, step: RValue) -> None:
        kind = step.classes[0].removeprefix("step_")
        if kind.startswith("check_") or kind in _KEEP_VALUES:
            return
        if kind in _ADD_COLUMNS and step["keep_original_cols"].is_true():
            return
        if kind in _BALANCE and step["skip"].is_true():
            return
        method: Callable[[RValue], None] = getattr(self, f"step_{kind}", self.unknown)
        method(step)

    def unknown(self, step: RValue) -> None:
        """A trained step names the columns that it changes, unless it holds code such as ``across()``."""
        parts = [part for name, part in step.pairs() if name not in _COMMON_PARTS]
        named = {text for part in parts for text in _mentions(part)}
        hidden = not named or any(not name or "(" in name for name, _ in step["inputs"].pairs())
        self.preparation.leave_to_r(self.preparation.columns if hidden else named)

    def step_center(self, step: RValue) -> None:
        self.preparation.center(step["means"])

    def step_scale(self, step: RValue) -> None:
        self.preparation.scale(step["sds"])

    def step_normalize(self, step: RValue) -> None:
        self.step_center(step)
        self.step_scale(step)

    def step_range(self, step: RValue) -> None:
        ranges = step["ranges"]
        low = step["min"].floats().item()
        high = step["max"].floats().item()
        names = ranges.attribute("dimnames").items()[1].texts() if len(ranges) else []
        for name, (least, most) in zip(names, ranges.floats().T, strict=False):
            template = "({x} - {least}) * {span} / {width} + {low}"
            if not step["clipping"] or step["clipping"].is_true():
                template = f"pmin(pmax({template}, {{low}}), {{high}})"
            self.preparation.compute(
                name, template, least=least, width=most - least, span=high - low, low=low, high=high
            )

    def step_log(self, step: RValue) -> None:
        if step["signed"].is_true():
            self.unknown(step)
            return
        offset = step["offset"].floats().sum()
        for name in step["columns"].texts():
            template = "log({x} + {offset}, base = {base})"
            self.preparation.compute(name, template, offset=offset, base=step["base"].floats().item())

    def step_sqrt(self, step: RValue) -> None:
        for name in step["columns"].texts():
            self.preparation.compute(name, "sqrt({x})")

    def step_impute_mean(self, step: RValue) -> None:
        self.preparation.impute(step["means"])

    def step_impute_median(self, step: RValue) -> None:
        self.preparation.impute(step["medians"])

    def recode(self, name: str, template: str, **texts: list[str]) -> None:
        """Replace a factor by R code in which its text is ``{x}``."""
        if name not in self.preparation.columns:
            return
        column = self.preparation.columns[name]
        source = column.expression or column_code(column.label, "text", reader=".any")
        if column.levels and not self.sees_new_levels:
            source = factor_code(column)
        codes = {key: text_code(each) for key, each in texts.items()}
        expression = template.format(x=f"as.character({source})", **codes)
        self.preparation.change(name, Variable(name, "factor", expression=expression))

    def step_string2factor(self, step: RValue) -> None:
        """A value outside the levels becomes missing."""
        for name in step["ordered"].names:
            levels = step["levels"][name] if step["levels"].kind == "VEC" else step["levels"]
            self.recode(name, "as.character(factor({x}, levels = {levels}))", levels=levels.texts())

    def step_impute_mode(self, step: RValue) -> None:
        for name, mode in zip(step["modes"].names, step["modes"].texts(), strict=True):
            self.recode(name, "ifelse(is.na({x}), {mode}, {x})", mode=[mode])

    def step_unknown(self, step: RValue) -> None:
        for name, levels in step["objects"].pairs():
            template = "ifelse(is.na({x}), {new}, as.character(factor({x}, levels = {levels})))"
            self.recode(name, template, new=step["new_level"].texts(), levels=levels.texts())

    def pool(self, name: str, kept: RValue, rest: RValue) -> None:
        template = "ifelse({x} %in% c({kept}, NA), {x}, {rest})"
        self.recode(name, template, kept=kept.texts(), rest=rest.texts())

    def step_novel(self, step: RValue) -> None:
        for name, levels in step["objects"].pairs():
            self.pool(name, levels, step["new_level"])

    def step_other(self, step: RValue) -> None:
        for name, learnt in step["objects"].pairs():
            if learnt["collapse"].is_true():
                self.pool(name, learnt["keep"], learnt["other"])

    def step_dummy(self, step: RValue) -> None:
        """Columns that the user named or coded in another way are not found, and so are left to R."""
        usual = [each.texts() for each in step["contrasts"].parts() if each.kind == "STR"]
        if step["contrasts"] and usual != [["contr.treatment"], ["contr.poly"]]:
            return
        for name, terms in step["levels"].pairs():
            if name not in self.preparation.columns:
                continue
            factor = self.preparation.columns[name]
            factor = with_levels(replace(factor, kind="factor"), terms.attribute("values"))
            is_ordered = terms.attribute("dataClasses").texts() == ["ordered"]
            levels = factor.levels if step["one_hot"].is_true() else factor.levels[1:]
            if is_ordered:
                width = len(str(len(levels)))
                names = [f"{name}_{at:0{width}}" for at in range(1, len(levels) + 1)]
            else:
                names = [f"{name}_{make_name(level)}" for level in levels]
            if is_ordered and not step["one_hot"].is_true():
                contrasts = saved_polynomials(len(factor.levels), [self.rows[each] for each in names])
                columns = contrast_columns(factor, contrasts)
            else:
                columns = indicators(factor, levels)
            for each, column in zip(names, columns, strict=True):
                if names.count(each) == 1:
                    self.preparation.change(each, column)


def follow_steps(
    preparation: Preparation, recipe: RValue, rows: RValue, *, sees_new_levels: bool, for_training: bool
) -> None:
    """Change the columns as the recipe does. ``rows`` is what it made of the training data.

    Steps with ``skip = TRUE``, as those on the response are, change only the training data. A workflow makes
    a factor's new levels missing before any step sees them, unless it was told not to. caret does not.
    """
    baker = _Baker(preparation, rows, sees_new_levels)
    for step in recipe["steps"].items():
        if for_training or not step["skip"].is_true():
            baker.apply(step)
