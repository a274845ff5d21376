"""Reading a model from a file that R's ``saveRDS`` or ``save`` wrote."""

import os
from collections.abc import Mapping
from dataclasses import replace

from pyrpart.common.errors import import_extra, warn
from pyrpart.exchange.rds.caret_train import read_train
from pyrpart.exchange.rds.r_objects import RValue, codec
from pyrpart.exchange.rds.r_terms import with_times
from pyrpart.exchange.rds.rpart_object import find_fit, read_fit, tree_in
from pyrpart.exchange.rds.tidymodels import read_workflow
from pyrpart.exchange.storage.files import read_file
from pyrpart.model.model import Model


def _model(saved: RValue) -> tuple[Model, str]:
    """The model, and what the user must be told about it."""
    if "train" in saved.classes:
        return read_train(saved)
    if "workflow" in saved.classes:
        return read_workflow(saved)
    return read_fit(tree_in(saved)), ""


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
        model, note = _model(find_fit(saved, name))
    except ValueError as error:
        raise ValueError(f"Cannot read an rpart fit from {path}. {error}") from None
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"Cannot read an rpart fit from {path}. Its parts do not fit together.") from error
    if note:
        warn(note)
    return replace(model, recipe=with_times(model.recipe, times)) if times else model
