"""Finding the fit in a file that R's ``saveRDS`` or ``save`` wrote, and reading it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from pyrpart.common.checks import require
from pyrpart.common.errors import first_few, import_extra, suggestion, warn
from pyrpart.exchange.rds.r_objects import RValue, codec
from pyrpart.exchange.rds.r_terms import with_times
from pyrpart.exchange.rds.rpart_object import read_fit
from pyrpart.exchange.rds.wrappers import read_train, read_workflow
from pyrpart.exchange.storage.files import read_file
from pyrpart.model.model import Model

#: The classes of a fit, and of the objects that caret, parsnip and workflows keep one in.
_MODEL_CLASSES = {"rpart", "train", "model_fit", "workflow"}
#: With the classes that those packages put before them. Any other may have a ``predict`` of its own.
_KNOWN_CLASSES = {*_MODEL_CLASSES, "train.formula", "train.recipe", "_rpart"}
#: caret's methods that predict with the tree alone.
_CARET_METHODS = {"rpart", "rpart1SE", "rpart2", "rpartCost"}
#: Classes that only hold things. A table with a column of models does so too.
_CONTAINERS = {"list", "AsIs", "vctrs_list_of", "vctrs_vctr"}
#: Enough for a list of lists of tuning results, each with a column of workflows, or for a list of pipelines.
_MAX_NESTING = 8


class _FitInFile(NamedTuple):
    #: The R code that would pick it.
    path: str
    model: RValue
    #: The outermost object around it that may change the data or the predictions in a way that is not known.
    wrapper: str


def _tree_in(model: RValue) -> RValue:
    """The fitted model inside a known wrapper, or the model itself."""
    if "train" in model.classes:
        return model["finalModel"]
    if "workflow" in model.classes:
        return model["fit"]["fit"]["fit"]
    return model["fit"] if "model_fit" in model.classes else model


def _description(value: RValue) -> str:
    if "train" in value.classes:
        return f"a caret model of method {first_few(value['method'].texts())!r}"
    if "workflow" in value.classes and not _tree_in(value):
        return "a workflow that has not been fitted"
    classes = _tree_in(value).classes
    return f"a {classes[0]} object" if classes else "another kind of object"


def _unknown_class(model: RValue) -> str:
    """Words for the first class of a model, or of its tree, that is not known. butcher only renames them."""
    names = (name.removeprefix("butchered_") for name in (*model.classes, *_tree_in(model).classes))
    return next((f"a {name} object" for name in names if name not in _KNOWN_CLASSES), "")


def _fits(holder: RValue, path: str, wrapper: str, depth: int, seen: set[int]) -> Iterator[_FitInFile]:
    """Each tree, with its known wrapper if it has one. ``seen`` has the environments that were searched."""
    classes = set(holder.classes)
    if classes & _MODEL_CLASSES:
        if "rpart" not in _tree_in(holder).classes:
            return
        if "train" in classes and not _CARET_METHODS.issuperset(holder["method"].texts()):
            inner = f"{path}$finalModel".removeprefix("$")
            yield _FitInFile(inner, _tree_in(holder), wrapper or _description(holder))
        else:
            yield _FitInFile(path, holder, wrapper or _unknown_class(holder))
    elif holder.kind in ("VEC", "LIST", "ENV", "S4") and depth < _MAX_NESTING and holder.identity not in seen:
        if holder.kind == "ENV":
            seen.add(holder.identity)
        if classes - _CONTAINERS and "data.frame" not in classes:
            wrapper = wrapper or _description(holder)
        for position, (name, item) in enumerate(holder.pairs(), 1):
            step = f"{'@' if holder.kind == 'S4' else '$'}{name}" if name else f"[[{position}]]"
            yield from _fits(item, (path + step).lstrip("$@"), wrapper, depth + 1, seen)


def _find_fit(saved: RValue, name: str | None) -> RValue:
    """The one fit in a file, or the one named."""
    fits = {each.path: each for each in _fits(saved, "", "", 0, set())}
    if not fits:
        objects = [f"{name} ({_description(item)})" for name, item in saved.pairs() if saved.kind == "LIST"]
        raise ValueError(f"It holds {first_few(objects) or _description(saved)}, and no result of rpart().")
    listed = first_few([repr(path) for path in fits], 20)
    if name is not None:
        require(name in fits or "" not in fits, "It holds a single fit, which has no name. Leave out name=.")
        require(name in fits, f"It has no fit named {name!r}, only {listed}.{suggestion(name, fits)}")
        return fits[name].model
    if found := next((each for each in fits.values() if each.wrapper), None):
        others = f" Its {len(fits)} fits are {listed}." if len(fits) > 1 else ""
        raise ValueError(
            f"It has a tree inside {found.wrapper}, which may change the data or the predictions. To read "
            f"the tree alone, pass name={found.path!r}, and give it the data as it saw them in R.{others}"
        )
    require(len(fits) == 1, f"It holds {len(fits)} fits: {listed}. Choose one with name=.")
    return next(iter(fits.values())).model


def _model(saved: RValue) -> tuple[Model, str]:
    """The model, and what the user must be told about it."""
    if "train" in saved.classes:
        return read_train(saved)
    if "workflow" in saved.classes:
        return read_workflow(saved)
    return read_fit(_tree_in(saved)), ""


def read_rds_model(
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    times: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Model:
    """The model in one of R's files. The arguments are those of ``read_rds``."""
    import_extra("rdata", "rds", "read_rds()")
    from pyrpart.exchange.rds.unserialize import parse_r_file

    content = read_file(path)
    try:
        parsed = parse_r_file(content)
        # R has recorded its encoding since 3.6.
        saved = RValue(parsed.object, codec(encoding or parsed.extra.encoding or "utf-8"))
        model, note = _model(_find_fit(saved, name))
    except ValueError as error:
        raise ValueError(f"Cannot read an rpart fit from {path}. {error}") from None
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"Cannot read an rpart fit from {path}. Its parts do not fit together.") from error
    if note:
        warn(note)
    return replace(model, recipe=with_times(model.recipe, times)) if times else model
