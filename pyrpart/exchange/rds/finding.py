"""Finding the fit among the objects of an R file."""

from collections.abc import Iterator

from pyrpart.checks import require
from pyrpart.errors import first_few, suggestion
from pyrpart.exchange.rds.objects import RValue

#: The classes of a fit, and of the objects that caret, parsnip and workflows keep one in.
_MODEL_CLASSES = {"rpart", "train", "model_fit", "workflow"}
#: Enough for a list of lists of tuning results, each with a column of workflows.
_MAX_NESTING = 6


def tree_in(model: RValue) -> RValue:
    """The fitted model inside a wrapper, or the model itself."""
    if "train" in model.classes:
        return model["finalModel"]
    if "workflow" in model.classes:
        return model["fit"]["fit"]["fit"]
    return model["fit"] if "model_fit" in model.classes else model


def _models(holder: RValue, path: str, depth: int, seen: set[int]) -> Iterator[tuple[str, RValue]]:
    """Each model, with the R code that would pick it."""
    if _MODEL_CLASSES.intersection(holder.classes):
        yield path, holder
    elif holder.kind in ("VEC", "LIST", "ENV") and depth < _MAX_NESTING and holder.identity not in seen:
        if holder.kind == "ENV":
            seen.add(holder.identity)
        for position, (name, item) in enumerate(holder.pairs(), 1):
            step = f"${name}" if name else f"[[{position}]]"
            yield from _models(item, (path + step).removeprefix("$"), depth + 1, seen)


def _description(value: RValue) -> str:
    if "train" in value.classes:
        return f"a caret model of method {first_few(value['method'].texts())!r}"
    if "workflow" in value.classes and not tree_in(value):
        return "a workflow that has not been fitted"
    classes = tree_in(value).classes
    return f"a {classes[0]} object" if classes else "another kind of object"


def _contents(saved: RValue) -> str:
    if saved.kind != "LIST":
        return _description(saved)
    return first_few([f"{name} ({_description(item)})" for name, item in saved.pairs()])


def find_fit(saved: RValue, name: str | None) -> RValue:
    """The one rpart fit in a file, or the one named, with its wrapper if it has one."""
    fits = {path: each for path, each in _models(saved, "", 0, set()) if "rpart" in tree_in(each).classes}
    if not fits:
        raise ValueError(f"It holds {_contents(saved)}, and no result of rpart().")
    listed = first_few([repr(path) for path in fits], 20)
    if name is None:
        require(len(fits) == 1, f"It holds {len(fits)} fits: {listed}. Choose one with name=.")
        return next(iter(fits.values()))
    require("" not in fits, "It holds a single fit, which has no name. Leave out name=.")
    require(name in fits, f"It has no fit named {name!r}, only {listed}.{suggestion(name, fits)}")
    return fits[name]
